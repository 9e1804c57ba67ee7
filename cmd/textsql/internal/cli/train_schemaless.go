package cli

import (
	"github.com/spf13/cobra"

	"textsql/ingest"
	"textsql/internal/options"
	"textsql/methods/schemaless"
)

func init() { trainers = append(trainers, trainSchemalessCommand) }

func trainSchemalessCommand() *cobra.Command {
	data := datasetFlags{options: ingest.Options{QuestionsNeeded: true}}
	given, _ := schemaless.Preset("default")
	var export struct {
		Path string `option:"export-csv" help:"write the preprocessed pairs to this <file>, and do not train"`
	}
	command := &cobra.Command{
		Use:   "schemaless DATASET",
		Short: "Fine-tune a T5 to write one database's SQL from the question alone",
		Example: `  textsql train schemaless questions.csv --databases shop.sqlite --out shop-model
  textsql train schemaless questions.csv --databases shop.sqlite --preset paper --export-csv pairs.csv`,
		Args: cobra.ExactArgs(1),
	}
	data.register(command)
	addTrainerOptions(command, &given)
	addOptions(command, &export)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		o, err := schemaless.Preset(given.Preset)
		if err != nil {
			return err
		}
		if export.Path != "" {
			o.Validation = 0 // All pairs are written, unless --validation is given.
		}
		if err := options.Overlay(command.Flags(), &o); err != nil {
			return err
		}
		o.Progress = trainingProgress(command)
		source, err := data.open(command.Context(), arguments[0])
		if err != nil {
			return err
		}
		defer source.Close()
		if export.Path != "" {
			return schemaless.ExportPairs(command.Context(), export.Path, source, o)
		}
		result, err := schemaless.Train(command.Context(), source, o)
		if err != nil {
			return err
		}
		return printTrainingResult(command, result)
	}
	return command
}
