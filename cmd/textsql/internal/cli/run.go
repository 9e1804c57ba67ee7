package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"textsql/experiment"
	"textsql/internal/options"
)

func init() { commands = append(commands, runCommand) }

type runFlags struct {
	options   experiment.Options
	variables []string
	planOnly  bool
}

func runCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run EXPERIMENT.yaml",
		Short: "Run a grid of systems, data sets and engines through to tables and figures",
		Long: `Run a grid of systems, data sets and engines through to tables and figures.

The plan comes first. Steps whose flags and inputs have not changed are skipped,
and one that was stopped resumes. A step that fails fails only its own cells: the
tables mark them, and the exit status is 1.`,
		Example: `  textsql run experiments/sample.yaml
  textsql run experiments/jolt-sql.yaml --set data=$HOME/data --profile cpu --plan`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringVar(&f.options.Out, "out", "", "the `folder` for all outputs (default out/NAME, or out/NAME-PROFILE)")
	flags.StringVar(&f.options.Profile, "profile", "", "use the variables of the file's profile of this `name`")
	flags.StringArrayVar(&f.variables, "set", nil, "give a variable another value, as `NAME=VALUE` (repeatable)")
	flags.BoolVar(&f.planOnly, "plan", false, "check the file and print each step's command line, but run nothing")
	return command
}

func (f *runFlags) run(command *cobra.Command, arguments []string) error {
	f.options.Variables = map[string]string{}
	for _, assignment := range f.variables {
		name, value, found := strings.Cut(assignment, "=")
		if !found {
			return options.Mistakef("--set takes NAME=VALUE")
		}
		// A path typed here starts from here, and not from the experiment file's folder.
		if _, err := os.Stat(value); err == nil {
			if value, err = filepath.Abs(value); err != nil {
				return err
			}
		}
		f.options.Variables[name] = value
	}
	ctx, stdout, stderr := command.Context(), command.OutOrStdout(), command.ErrOrStderr()
	plan, err := experiment.NewPlan(ctx, arguments[0], Tool{}, f.options)
	if err != nil {
		return err
	}
	if f.planOnly {
		return plan.Write(stdout, true)
	}
	if err := plan.Write(stderr, false); err != nil {
		return err
	}
	result, err := plan.Run(ctx, stderr)
	if err != nil {
		return err
	}
	if result.Ran == 0 {
		fmt.Fprintln(stderr, "Nothing has changed, so nothing was run.")
	}
	if _, err := fmt.Fprintf(stdout, "%s\nReport: %s\n", result.Tables, result.Page); err != nil {
		return err
	}
	if len(result.Problems) > 0 {
		return fmt.Errorf("the report is incomplete:\n  %s", strings.Join(result.Problems, "\n  "))
	}
	return nil
}
