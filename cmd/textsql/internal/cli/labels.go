package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"textsql/internal/options"
	"textsql/labels"
)

func init() { commands = append(commands, labelsCommand) }

type labelsFlags struct {
	dataset datasetFlags
	Options labels.FileOptions
	Merge   bool `option:"merge" help:"join the given files, which --shard wrote, into the unsharded one"`
}

func labelsCommand() *cobra.Command {
	var f labelsFlags
	command := &cobra.Command{
		Use:   "labels DATASET --out FILE",
		Short: "Write training data: prompts with links and spans, or chat messages",
		Example: `  textsql labels spider/train_spider.json --out train.parquet --tokenizer Qwen/Qwen2.5-Coder-7B-Instruct
  textsql labels bird/dev.json --out chat.jsonl --chat --descriptions
  textsql labels spider/train_spider.json --out grpo.parquet --trainer trl --template prompt.txt --values question
  textsql labels --merge part-0.parquet part-1.parquet --out train.parquet`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	f.dataset.options.QuestionsNeeded = true
	f.dataset.register(command)
	f.dataset.registerShard(command)
	addOptions(command, &f)
	return command
}

func (f *labelsFlags) run(command *cobra.Command, arguments []string) error {
	if err := f.Options.Check(); err != nil {
		return err
	}
	if f.Merge {
		return f.mergeShards(command, arguments)
	}
	if len(arguments) > 1 {
		return options.Mistakef("labels takes one DATASET, not %d", len(arguments))
	}
	source, err := f.dataset.open(command.Context(), arguments[0])
	if err != nil {
		return err
	}
	defer source.Close()
	f.Options.Progress = command.ErrOrStderr()
	summary, err := labels.WriteFile(command.Context(), source, f.Options)
	if err != nil {
		return err
	}
	printWarnings(command, source.Warnings())
	printLabelsSummary(command, f.Options.Out, summary)
	return nil
}

func printLabelsSummary(command *cobra.Command, path string, summary labels.Summary) {
	out := command.OutOrStdout()
	fmt.Fprintf(out, "Wrote %s\n  examples     %d\n  databases    %d\n  gold errors  %d\n", path, summary.Examples, len(summary.Databases), summary.Failed)
	if linked := float64(summary.Examples - summary.Failed); linked > 0 {
		fmt.Fprintf(out, "  links        %.1f of %.1f items on average\n", float64(summary.Links)/linked, float64(summary.Items)/linked)
	}
	if summary.Tokens > 0 {
		fmt.Fprintf(out, "  tokens       %d on average, %d at most\n", summary.Tokens/summary.Examples, summary.LongestPrompt)
	}
	var warnings []string
	for _, failure := range summary.Failures {
		warnings = append(warnings, fmt.Sprintf("the gold at index %d has no links: %s", failure.Index, printable(failure.Error, "")))
	}
	if more := summary.Failed - len(summary.Failures); more > 0 {
		warnings = append(warnings, fmt.Sprintf("%d more rows have their error set", more))
	}
	printWarnings(command, warnings)
}

func (f *labelsFlags) mergeShards(command *cobra.Command, shards []string) error {
	if command.Flags().NFlag() > 2 {
		return options.Mistakef("--merge takes no other option than --out")
	}
	rows, err := labels.Merge(command.Context(), f.Options.Out, shards)
	if err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "Wrote %s: %d examples from %d shards\n", f.Options.Out, rows, len(shards))
	return nil
}
