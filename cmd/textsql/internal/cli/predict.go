package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"textsql/engine"
	"textsql/predict"
)

func init() { commands = append(commands, predictCommand) }

func predictCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "predict DATASET --method M --out FILE",
		Short: "Answer a data set's questions",
		Long: `Answer a data set's questions, and write the predictions as JSON Lines.
A run that was stopped resumes when the same command is run again.`,
		Example: `  textsql predict spider/dev.json --method lexical --out lexical.jsonl
  textsql predict spider/dev.json --method jolt --model runs/jolt --out jolt.jsonl`,
	}
	var data datasetFlags
	data.register(command)
	data.registerShard(command)
	var o predict.Options
	o.Limits.Timeout = engine.DefaultTimeout
	addOnly(command, &o, "method", "out", "restart", "engine", "no-evidence", "descriptions", "timeout")
	runWithMethod(command, 1, func(command *cobra.Command, method predict.MethodOptions, arguments []string) error {
		if isStandardOutput(o.Out) {
			o.Out = "" // No journal can lie beside it.
		}
		o.Dataset = data.options
		o.Progress = command.ErrOrStderr()
		result, err := predict.Dataset(command.Context(), arguments[0], method, o)
		if err != nil {
			return err
		}
		if result.DryRun != "" {
			return printDryRun(command, result.DryRun)
		}
		printPredictSummary(command, o.Out, result)
		return nil
	})
	return command
}

func printDryRun(command *cobra.Command, report string) error {
	_, err := fmt.Fprint(command.OutOrStdout(), printable(report, "\n\t"))
	return err
}

func printPredictSummary(command *cobra.Command, path string, result *predict.Result) {
	var failed, attempts, prompt, completion int
	var seconds float64
	for _, answer := range result.Answers {
		attempts += answer.Attempts
		seconds += answer.Seconds
		prompt += answer.PromptTokens
		completion += answer.CompletionTokens
		if answer.Error != "" {
			failed++
		}
	}
	out := command.OutOrStdout()
	fmt.Fprintf(out, "Wrote %s\n  answers   %d\n  failed    %d\n", path, len(result.Answers), failed)
	if result.Resumed > 0 {
		fmt.Fprintf(out, "  resumed   %d\n", result.Resumed)
	}
	if prompt+completion > 0 {
		fmt.Fprintf(out, "  attempts  %d\n  tokens    %d prompt, %d completion\n  latency   %.2f s on average\n",
			attempts, prompt, completion, seconds/float64(len(result.Answers)))
	}
	if !strings.HasSuffix(path, ".jsonl") {
		printWarnings(command, []string{path + " holds JSON Lines; `textsql export` writes the other formats"})
	}
}
