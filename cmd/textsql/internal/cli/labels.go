package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"textsql/dataset"
	"textsql/internal/atomicfile"
	"textsql/internal/progress"
	"textsql/internal/provenance"
	"textsql/labels"
)

func init() { commands = append(commands, labelsCommand) }

type labelsFlags struct {
	dataset                datasetFlags
	prompt                 promptFlags
	out, tokenizer, marker string
	chat, merge, noValues  bool
}

const noValuesUsage = "leave the columns' example values out of the prompt"

func labelsCommand() *cobra.Command {
	var f labelsFlags
	command := &cobra.Command{
		Use:   "labels DATASET --out FILE",
		Short: "Write JOLT-SQL training data: prompts, links, labels and spans",
		Example: `  textsql labels spider/train_spider.json --out train.parquet --tokenizer Qwen/Qwen2.5-Coder-7B-Instruct
  textsql labels bird/dev.json --out chat.jsonl --chat --descriptions
  textsql labels --merge part-0.parquet part-1.parquet --out train.parquet`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	f.dataset.options.QuestionsNeeded = true
	f.dataset.register(command)
	f.dataset.registerShard(command)
	f.prompt.register(command)
	flags := command.Flags()
	flags.StringVar(&f.out, "out", "", "the .parquet or .jsonl `file` to write")
	flags.StringVar(&f.tokenizer, "tokenizer", "", "add the ids and token spans of this `model`, a Hugging Face id or a folder")
	flags.StringVar(&f.marker, "marker", "", "the `text` after each schema item (default: the tokenizer's padding token, or "+labels.DefaultMarker+")")
	flags.BoolVar(&f.noValues, "no-values", false, noValuesUsage)
	flags.BoolVar(&f.chat, "chat", false, "write chat messages without markers, for other trainers")
	flags.BoolVar(&f.merge, "merge", false, "join the given files, which --shard wrote, into the unsharded one")
	return command
}

func (f *labelsFlags) run(command *cobra.Command, arguments []string) error {
	format, err := labels.FormatOf(f.out)
	switch {
	case f.out == "":
		return usageErrorf("--out is needed")
	case err != nil:
		return usageError{err}
	case f.merge:
		return f.mergeShards(command, arguments)
	case len(arguments) > 1:
		return usageErrorf("labels takes one DATASET, not %d", len(arguments))
	case f.chat && (format != labels.JSONLines || f.tokenizer != "" || f.marker != ""):
		return usageErrorf("--chat writes a .jsonl file, and takes no --tokenizer or --marker")
	case f.chat:
		format = labels.Chat
	}
	return f.write(command, arguments[0], format)
}

func (f *labelsFlags) write(command *cobra.Command, path string, format labels.Format) error {
	ctx := command.Context()
	source, err := f.dataset.open(ctx, path)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.CheckOutput(f.out); err != nil {
		return err
	}
	options := labels.Options{
		Dialect: source.Dialect, NoEvidence: f.prompt.noEvidence, Descriptions: f.prompt.descriptions,
		NoValues: f.noValues, Marker: f.marker, NoMarkers: f.chat,
	}
	if f.tokenizer != "" {
		if options.Tokenizer, err = labels.LoadTokenizer(ctx, f.tokenizer); err != nil {
			return err
		}
	}
	builder, err := labels.NewBuilder(options)
	if err != nil {
		return err
	}
	var summary labels.Summary
	err = provenance.WriteFile(f.out, func(out io.Writer) (record dataset.Provenance, err error) {
		bar := progress.New(command.ErrOrStderr(), "labelling", progress.Unknown)
		defer bar.Close()
		if summary, err = builder.Write(ctx, out, format, source, bar.Add); err != nil {
			return record, err
		}
		record = newProvenance(command, 0)
		record.Options["dataset"] = source.Name
		record.Inputs, err = provenance.Hash(ctx, source.Inputs()...)
		return record, err
	})
	if err != nil {
		return err
	}
	printWarnings(command, source.Warnings())
	printLabelsSummary(command, f.out, summary)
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
		return usageErrorf("--merge takes no other option than --out")
	}
	if err := atomicfile.CheckNotInput(f.out, shards...); err != nil {
		return err
	}
	rows, err := labels.Merge(command.Context(), f.out, shards)
	if err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "Wrote %s: %d examples from %d shards\n", f.out, rows, len(shards))
	return nil
}
