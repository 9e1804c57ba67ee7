package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/model/torch"
	"textsql/train"
)

func init() { trainers = append(trainers, trainJOLTCommand, trainMergeCommand) }

type trainJOLTFlags struct {
	dataset datasetFlags
	prompt  promptFlags
	shared  trainFlags
	preset  string
}

func trainJOLTCommand() *cobra.Command {
	var f trainJOLTFlags
	command := &cobra.Command{
		Use:   "jolt DATASET... --model MODEL --out DIR",
		Short: "Train JOLT-SQL: schema linking and SQL generation in one model",
		Long: `Train JOLT-SQL on a Llama or Qwen2 model. The defaults shown are the paper's for Spider;
for BIRD it has 2 epochs and a beta of 0.1. A flag that is given overrides the preset.`,
		Example: `  textsql train jolt spider/train_spider.json --out runs/jolt
  textsql train jolt spider/train_spider.json --preset released --noise random --out runs/random`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	defaults, _ := train.JOLTPreset("paper", dataset.Spider)
	f.dataset.options.QuestionsNeeded = true
	f.dataset.register(command)
	f.prompt.register(command)
	f.shared.register(command, defaults.Options)
	command.Flags().StringVar(&f.preset, "preset", "paper", "the settings of the paper, or of its released code: paper or released")
	command.Flags().AddFlagSet(recipeFlags(&defaults.JOLTRecipe))
	return command
}

func recipeFlags(r *train.JOLTRecipe) *pflag.FlagSet {
	flags := pflag.NewFlagSet("jolt", pflag.ContinueOnError)
	flags.StringVar(&r.Variant, "variant", r.Variant, "joint, or a baseline: sft (plain fine-tuning) or two-stage (generative linking)")
	flags.BoolVar(&r.Causal, "no-bidirectional", r.Causal, "keep the schema's attention causal")
	flags.BoolVar(&r.FullAttention, "no-selective", r.FullAttention, "let the query see the whole schema, which leaves no noise to draw")
	flags.IntVar(&r.FullAttentionFor, "selective-after", r.FullAttentionFor, "begin selective attention after `N` examples")
	flags.StringVar(&r.Noise, "noise", r.Noise, "how noisy items are drawn: confusion, random or none")
	flags.Float64Var(&r.Beta, "beta", r.Beta, "the largest `share` of a schema's items that is drawn as noise")
	flags.Float64Var(&r.LinkWeight, "link-weight", r.LinkWeight, "the `weight` of the linking loss")
	flags.Float64Var(&r.SQLWeight, "sql-weight", r.SQLWeight, "the `weight` of the SQL loss")
	flags.Float64Var(&r.Fraction, "fraction", r.Fraction, "train on a random `share` of the examples")
	flags.Float64Var(&r.ValidationShare, "validation-share", r.ValidationShare, "hold out whole databases with about this `share` of the examples")
	flags.IntVar(&r.MaxLength, "max-length", r.MaxLength, "prune the schema of an example with more `tokens`")
	flags.BoolVar(&r.NoValues, "no-values", r.NoValues, noValuesUsage)
	flags.StringVar(&r.Marker, "marker", r.Marker, "the special `token` after each schema item (default: the model's padding token)")
	flags.StringVar(&r.GradientCheckpointing, "gradient-checkpointing", r.GradientCheckpointing, "recompute activations: on, off, or auto when memory demands it")
	return flags
}

func (f *trainJOLTFlags) run(command *cobra.Command, paths []string) error {
	var sources []*ingest.Source
	var inputs []string
	for _, path := range paths {
		source, err := f.dataset.open(command.Context(), path)
		if err != nil {
			return err
		}
		defer source.Close()
		// Reading the schemas now names every input file, and brings warnings before hours of work.
		for example, err := range source.Examples() {
			if err == nil {
				_, err = source.SampledSchema(command.Context(), example.DatabaseID)
			}
			if err != nil {
				return err
			}
		}
		printWarnings(command, source.Warnings())
		sources, inputs = append(sources, source), append(inputs, source.Inputs()...)
	}
	options, err := f.resolve(command, sources[0].Benchmark)
	if err != nil {
		return usageError{err}
	}
	if options.Options, err = f.shared.resolve(command, options.Options, inputs...); err != nil {
		return err
	}
	recipeFlags(&options.JOLTRecipe).VisitAll(func(flag *pflag.Flag) { options.Provenance.Options[flag.Name] = flag.Value.String() })
	result, err := train.JOLT(command.Context(), options, sources...)
	if err != nil {
		return err
	}
	return printTrainingResult(command, result)
}

// resolve lays the recipe's flags that the user gave over the preset.
func (f *trainJOLTFlags) resolve(command *cobra.Command, benchmark dataset.Benchmark) (train.JOLTOptions, error) {
	options, err := train.JOLTPreset(f.preset, benchmark)
	if err != nil {
		return options, err
	}
	options.NoEvidence, options.Descriptions = f.prompt.noEvidence, f.prompt.descriptions
	recipeFlags(&options.JOLTRecipe).VisitAll(func(flag *pflag.Flag) {
		if given := command.Flags().Lookup(flag.Name); given.Changed {
			_ = flag.Value.Set(given.Value.String()) // It has been parsed once already.
		}
	})
	return options, options.JOLTRecipe.Check()
}

func trainMergeCommand() *cobra.Command {
	var out string
	var hardware torch.Options
	command := &cobra.Command{
		Use:     "merge MODEL --out DIR",
		Short:   "Export a JOLT model with its adapter merged into the base model",
		Example: "  textsql train merge runs/jolt --out runs/jolt-merged",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if out == "" {
				return usageErrorf("--out is needed")
			} else if err := hardware.Check(); err != nil {
				return usageError{err}
			}
			record := newProvenance(command, 0)
			record.Options["model"] = arguments[0]
			if err := train.MergeJOLT(command.Context(), arguments[0], out, hardware, record); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "The merged model is in %s.\n", out)
			return nil
		},
	}
	command.Flags().StringVar(&out, "out", "", "the `folder` to write")
	registerHardwareFlags(command.Flags(), &hardware)
	return command
}
