package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"textsql/bootstrap"
	"textsql/engine"
	"textsql/internal/options"
	"textsql/internal/parallel"
	"textsql/internal/percent"
)

func init() { commands = append(commands, bootstrapCommand) }

// poolFlags are the flags of the commands that add to a pool.
type poolFlags struct {
	data     datasetFlags
	Log      string `option:"log" help:"write the coverage after each round to this JSON Lines <file>"`
	Failures string `option:"failures" help:"write the examples that stay out, each with its cause, to this JSON Lines <file>"`
}

func (f *poolFlags) register(command *cobra.Command, o *bootstrap.ImportOptions) {
	o.Limits.Timeout = engine.DefaultTimeout
	f.data.register(command)
	addOnly(command, f, "failures")
	addOnly(command, o, "timeout", "engine")
	command.Flags().Lookup("engine").Usage = "also verify on the server at this `URL`, which holds the migrated databases"
}

// apply completes the options once the flags are parsed.
func (f *poolFlags) apply(command *cobra.Command, o *bootstrap.ImportOptions) {
	o.Dataset = f.data.options
	o.Progress = command.ErrOrStderr()
	for _, output := range []string{f.Log, f.Failures} {
		if output != "" {
			o.Outputs = append(o.Outputs, output)
		}
	}
}

func (f *poolFlags) print(command *cobra.Command, pool string, result *bootstrap.Result) error {
	out, status := command.OutOrStdout(), result.Status
	if result.Stop != "" {
		fmt.Fprintf(out, "Stopped: %s.\n", result.Stop)
	}
	fmt.Fprintf(out, "%s has %d entries, and covers %d of %d examples: %s of the %d whose gold runs.\n",
		pool, status.Pool, status.Covered, status.Examples, percent.Of(status.Coverage), status.Runnable)
	if len(result.Failures) > 0 {
		fmt.Fprintln(out, "Left out:")
	}
	for _, group := range bootstrap.ByCause(result.Failures) {
		reason := printable(fmt.Sprintf("%.100s", group[0].Reason), "")
		fmt.Fprintf(out, "  %6d  %-24s  such as example %d: %s\n", len(group), group[0].Cause, group[0].Index, reason)
	}
	if f.Failures == "" {
		return nil
	}
	return writeJSONLines(command, f.Failures, parallel.Values(result.Failures))
}

func bootstrapCommand() *cobra.Command {
	var f poolFlags
	o := bootstrap.DefaultRunOptions()
	command := &cobra.Command{
		Use:   "bootstrap DATASET --pool FILE [--llm MODEL --base-url U] [--no-llm]",
		Short: "Grow a pool of verified demonstrations",
		Long: `Grow a pool of questions with SQLAlchemy code that gives their gold's result.
Golds are first converted by rule; with --llm, a model is then asked for the rest, in rounds.
A run that was stopped resumes when the same command is run again.`,
		Example: `  textsql bootstrap spider/train_spider.json --pool pool.db --no-llm
  textsql bootstrap spider/train_spider.json --pool pool.db --llm gpt-4o --base-url https://api.openai.com/v1`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			return f.bootstrap(command, arguments[0], o)
		},
	}
	f.register(command, &o.ImportOptions)
	f.data.registerShard(command)
	addOnly(command, &f, "log")
	addOnly(command, &o, "pool", "no-llm", "no-convert", "no-evidence", "descriptions")
	addOptions(command, &o.Loop, &o.Models)
	return command
}

func (f *poolFlags) bootstrap(command *cobra.Command, path string, o bootstrap.RunOptions) error {
	if f.Log != "" && filepath.Clean(f.Log) == filepath.Clean(f.Failures) {
		return options.Mistakef("--log and --failures must be two files")
	}
	f.apply(command, &o.ImportOptions)
	var history []bootstrap.Status
	o.Loop.Report = func(status bootstrap.Status) error {
		if !o.ConvertsOnly() {
			fmt.Fprintf(command.OutOrStdout(), "round %d: %d covered (%s)\n", status.Round, status.Covered, percent.Of(status.Coverage))
		}
		history = append(history, status)
		if f.Log == "" {
			return nil
		}
		return writeJSONLines(command, f.Log, parallel.Values(history))
	}
	result, err := bootstrap.Run(command.Context(), path, o)
	if err != nil {
		return err
	}
	if result.DryRun != "" {
		return printDryRun(command, result.DryRun)
	}
	return f.print(command, o.Pool, result)
}
