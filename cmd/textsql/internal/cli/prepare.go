package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/internal/percent"
)

func init() { commands = append(commands, prepareCommand) }

func prepareCommand() *cobra.Command {
	options := evaluate.PrepareOptions{ValidationShare: evaluate.DefaultValidationShare, Limits: engine.Limits{Timeout: engine.DefaultTimeout}}
	command := &cobra.Command{
		Use:   "prepare DATASET... --out DIR [--against DATASET]",
		Short: "Join, clean and split training data",
		Long: "Join data sets, drop the examples whose gold fails, that repeat, or that a test set also has, and hold\n" +
			"out whole databases. Every command reads train.jsonl and validation.jsonl; dropped.jsonl lists the rest.",
		Example: "  textsql prepare gretel.parquet spider/train_spider.json --against spider/dev.json --out clean\n" +
			"  textsql prepare mine.csv --field sql=answer --drop empty,tie --validation-share 0.1 --out clean",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			options.Progress = command.ErrOrStderr()
			summary, err := evaluate.Prepare(command.Context(), paths, options)
			if err != nil {
				return err
			}
			printWarnings(command, summary.Warnings)
			return printPrepared(command.OutOrStdout(), summary, options.Out)
		},
	}
	addOnly(command, &options, append([]string{"out", "against", "drop", "validation-share", "timeout"}, ingest.SelectionOptions...)...)
	cobra.CheckErr(command.MarkFlagRequired("out"))
	return command
}

func printPrepared(out io.Writer, summary *evaluate.PrepareSummary, folder string) error {
	kept := summary.Train.Examples + summary.Validation.Examples
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Kept %d of %d examples, in %s\n\n", kept, summary.Read, folder)
	fmt.Fprintf(table, "file\texamples\tdatabases\n")
	fmt.Fprintf(table, "%s\t%d\t%d\n", evaluate.TrainFile, summary.Train.Examples, summary.Train.Databases)
	fmt.Fprintf(table, "%s\t%d\t%d\n", evaluate.ValidationFile, summary.Validation.Examples, summary.Validation.Databases)
	fmt.Fprintf(table, "%s\t%d\n\ndropped for\texamples\n", evaluate.DroppedFile, summary.Read-kept)
	for _, dropped := range summary.Dropped {
		if dropped.Count > 0 || dropped.Reason != evaluate.NoQuestion {
			fmt.Fprintf(table, "%s\t%d\n", dropped.Reason, dropped.Count)
		}
	}
	if len(summary.Features) > 0 {
		fmt.Fprintf(table, "\nkept golds with\texamples\t%%\n")
	}
	byCount := func(a, b string) int { return cmp.Or(summary.Features[b]-summary.Features[a], cmp.Compare(a, b)) }
	for _, feature := range slices.SortedFunc(maps.Keys(summary.Features), byCount) {
		count := summary.Features[feature]
		fmt.Fprintf(table, "%s\t%d\t%s\n", feature, count, percent.Format(100*float64(count)/float64(kept), 1))
	}
	return table.Flush()
}
