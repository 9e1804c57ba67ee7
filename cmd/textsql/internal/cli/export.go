package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"textsql/ingest"
)

func init() { commands = append(commands, exportCommand) }

func exportCommand() *cobra.Command {
	var data datasetFlags
	options := ingest.ExportOptions{Format: ingest.JSONLines}
	command := &cobra.Command{
		Use:   "export DATASET PREDICTIONS... [--format spider|bird|jsonl] [--out FILE]",
		Short: "Write predictions in a submission format, or merge their shards",
		Long: "Write one system's predictions for Spider's or BIRD's official scorer, or as JSON Lines.\n" +
			"Several files are the shards of one system; a missing or repeated index is an error.",
		Example: "  textsql export bird/dev.json mine.jsonl --format bird --out predict_dev.json\n" +
			"  textsql export spider/dev.json shards/*.jsonl --out mine.jsonl",
		Args: cobra.MinimumNArgs(2),
		RunE: data.withSource(func(command *cobra.Command, source *ingest.Source, paths []string) error {
			if isStandardOutput(options.Out) {
				options.Out = ""
			}
			count, err := source.Export(command.OutOrStdout(), paths, options)
			printWarnings(command, source.Warnings())
			if err != nil || options.Out == "" {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Wrote %d predictions to %s\n", count, options.Out)
			return err
		}),
	}
	data.options.GoldsOptional = true
	data.register(command)
	data.registerPredictions(command)
	addOptions(command, &options)
	return command
}
