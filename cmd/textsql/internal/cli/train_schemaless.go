package cli

import (
	"io"

	"github.com/spf13/cobra"

	"textsql/internal/atomicfile"
	"textsql/train"
)

func init() { trainers = append(trainers, trainSchemalessCommand) }

func trainSchemalessCommand() *cobra.Command {
	var (
		data           datasetFlags
		shared         trainFlags
		preset, export string
	)
	given, _ := train.SchemalessPreset("default")
	command := &cobra.Command{
		Use:   "schemaless DATASET",
		Short: "Fine-tune a T5 to write one database's SQL from the question alone",
		Example: `  textsql train schemaless questions.csv --databases shop.sqlite --out shop-model
  textsql train schemaless questions.csv --databases shop.sqlite --preset paper --export-csv pairs.csv`,
		Args: cobra.ExactArgs(1),
	}
	data.options.QuestionsNeeded = true
	data.register(command)
	shared.register(command, given.Options)
	flags := command.Flags()
	flags.StringVar(&preset, "preset", "default", "the settings that other flags change: default or paper")
	flags.StringVar(&export, "export-csv", "", "write the preprocessed pairs to this `file`, and do not train")
	flags.BoolVar(&given.Augment, "augment", given.Augment, "swap values and conditions between examples")
	flags.Float64Var(&given.Dropout, "dropout", given.Dropout, "the `share` of activations that is dropped")
	flags.Float64Var(&given.Validation, "validation", given.Validation, "the `share` of the queries that is held out and scored")
	flags.BoolVar(&given.NoEvidence, "no-evidence", false, "leave each example's evidence out of the input")

	command.RunE = func(command *cobra.Command, arguments []string) error {
		options, err := train.SchemalessPreset(preset)
		if err != nil {
			return usageError{err}
		}
		if flags.Changed("augment") {
			options.Augment = given.Augment
		}
		if flags.Changed("dropout") {
			options.Dropout = given.Dropout
		}
		options.Validation, options.NoEvidence, options.Out = given.Validation, given.NoEvidence, export
		if export != "" && !flags.Changed("validation") {
			options.Validation = 0
		}
		ctx := command.Context()
		source, err := data.open(ctx, arguments[0])
		if err != nil {
			return err
		}
		defer source.Close()
		defer func() { printWarnings(command, source.Warnings()) }()
		if options.Options, err = shared.resolve(command, options.Options, source.Catalog.Inputs()...); err != nil {
			return err
		}
		if err := options.Check(); err != nil {
			return usageError{err}
		}
		if export != "" {
			if err := source.CheckOutput(export); err != nil {
				return err
			}
			return atomicfile.Write(export, func(output io.Writer) error { return train.WriteSchemalessPairs(ctx, output, source, options) })
		}
		result, err := train.Schemaless(ctx, source, options)
		if err != nil {
			return err
		}
		return printTrainingResult(command, result)
	}
	return command
}
