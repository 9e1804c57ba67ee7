package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"textsql/ingest"
)

func init() { commands = append(commands, exportCommand) }

func exportCommand() *cobra.Command {
	var data datasetFlags
	var out string
	format := ingest.JSONLines
	command := &cobra.Command{
		Use:   "export DATASET PREDICTIONS... [--format spider|bird|jsonl] [--out FILE]",
		Short: "Write predictions in a submission format, or merge their shards",
		Long: "Write one system's predictions for Spider's or BIRD's official scorer, or as JSON Lines.\n" +
			"Several files are the shards of one system; a missing or repeated index is an error.",
		Example: "  textsql export bird/dev.json mine.jsonl --format bird --out predict_dev.json\n" +
			"  textsql export spider/dev.json shards/*.jsonl --out mine.jsonl",
		Args: cobra.MinimumNArgs(2),
		RunE: data.withSource(func(command *cobra.Command, source *ingest.Source, paths []string) error {
			if err := source.CheckOutput(out, paths...); err != nil {
				return err
			}
			selection, err := source.Load()
			if err != nil {
				return err
			}
			printWarnings(command, source.Warnings())
			system, err := ingest.MergePredictions(paths, selection)
			if err != nil {
				return err
			}
			write := func(writer io.Writer) error {
				return ingest.WritePredictions(writer, format, selection, system, source.Dialect)
			}
			if err := writeOutput(command, out, write); err != nil || isStandardOutput(out) {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Wrote %d predictions to %s\n", len(system.Predictions), out)
			return err
		}),
	}
	data.options.GoldsOptional = true
	data.register(command)
	data.registerPredictions(command)
	command.Flags().Var(parsedFlag[ingest.PredictionFormat]{&format, ingest.ParsePredictionFormat}, "format", "the `layout` to write: spider, bird or jsonl")
	command.Flags().StringVar(&out, "out", "", "the `file` to write (default: standard output)")
	return command
}
