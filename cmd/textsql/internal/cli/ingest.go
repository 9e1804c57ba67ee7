package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"textsql/ingest"
)

func init() { commands = append(commands, ingestCommand) }

func ingestCommand() *cobra.Command {
	var data datasetFlags
	var options struct {
		Out string `option:"out,operational" help:"the <folder> to write"`
	}
	command := &cobra.Command{
		Use:   "ingest DATASET --out DIR",
		Short: "Store a dataset's examples and schemas as Parquet",
		Long: "Store a dataset's examples, and its schemas with example values and descriptions, as Parquet.\n" +
			"Every command takes the folder as its DATASET. Databases stay where they are.",
		Example: "  textsql ingest spider/dev.json --out spider-dev\n  textsql ingest questions.csv --databases data --out mine",
		Args:    cobra.ExactArgs(1),
		RunE: data.withSource(func(command *cobra.Command, source *ingest.Source, _ []string) error {
			summary, err := source.WriteFolder(command.Context(), options.Out)
			printWarnings(command, source.Warnings())
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Wrote %d examples and %d schemas to %s\n", summary.Examples, summary.Schemas, options.Out)
			return err
		}),
	}
	data.register(command)
	addOptions(command, &options)
	cobra.CheckErr(command.MarkFlagRequired("out"))
	return command
}
