package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/methods/jolt"
)

func init() { trainers = append(trainers, trainJOLTCommand, trainMergeCommand) }

func trainJOLTCommand() *cobra.Command {
	data := datasetFlags{options: ingest.Options{QuestionsNeeded: true}}
	given, _ := jolt.Preset("paper", dataset.Spider)
	command := &cobra.Command{
		Use:   "jolt DATASET... --model MODEL --out DIR",
		Short: "Train JOLT-SQL: schema linking and SQL generation in one model",
		Long: `Train JOLT-SQL on a Llama, Qwen2 or Qwen3 model. The defaults shown are the paper's for Spider;
for BIRD it has 2 epochs and a beta of 0.1. A flag that is given overrides the preset.`,
		Example: `  textsql train jolt spider/train_spider.json --out runs/jolt
  textsql train jolt spider/train_spider.json --preset released --noise random --out runs/random`,
		Args: cobra.MinimumNArgs(1),
	}
	data.register(command)
	addTrainerOptions(command, &given)
	command.RunE = func(command *cobra.Command, paths []string) error {
		var sources []*ingest.Source
		for _, path := range paths {
			source, err := data.open(command.Context(), path)
			if err != nil {
				return err
			}
			defer source.Close()
			sources = append(sources, source)
		}
		o, err := jolt.Preset(given.Preset, sources[0].Benchmark)
		if err != nil {
			return err
		}
		if err := options.Overlay(command.Flags(), &o); err != nil {
			return err
		}
		o.Progress = trainingProgress(command)
		result, err := jolt.Train(command.Context(), o, sources...)
		if err != nil {
			return err
		}
		return printTrainingResult(command, result)
	}
	return command
}

func trainMergeCommand() *cobra.Command {
	var o jolt.MergeOptions
	o.Hardware.DType = "auto"
	command := &cobra.Command{
		Use:     "merge MODEL --out DIR",
		Short:   "Export a JOLT model with its adapter merged into the base model",
		Example: "  textsql train merge runs/jolt --out runs/jolt-merged",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if err := jolt.Merge(command.Context(), arguments[0], o); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "The merged model is in %s.\n", o.Out)
			return nil
		},
	}
	addOptions(command, &o)
	return command
}
