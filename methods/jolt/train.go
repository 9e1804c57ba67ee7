package jolt

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/labels"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/train"
)

// TrainOptions set up a run of JOLT-SQL. Start from Preset.
type TrainOptions struct {
	train.Options
	Recipe
}

// A Recipe is what the method adds to the shared options.
type Recipe struct {
	// Preset names what the other fields started from.
	Preset  string  `option:"preset" help:"the settings: paper, released (those of its code) or cpu (a small model in two hours)"`
	Variant Variant `option:"variant" help:"joint, or a baseline: sft (plain fine-tuning) or two-stage (generative linking)"`

	// Section 3.2 and 3.3: the attention.
	Causal           bool `option:"no-bidirectional" help:"keep the schema's attention causal"`
	FullAttention    bool `option:"no-selective" help:"let the query see the whole schema, which leaves no noise to draw"`
	FullAttentionFor int  `option:"selective-after" help:"begin selective attention after <N> examples"`

	// Section 3.4: the noise and the losses.
	Noise      string  `option:"noise" help:"how noisy items are drawn: confusion, random or none"`
	Beta       float64 `option:"beta" help:"the largest <share> of a schema's items that is drawn as noise"`
	LinkWeight float64 `option:"link-weight" help:"the <weight> of the linking loss"`
	SQLWeight  float64 `option:"sql-weight" help:"the <weight> of the SQL loss"`

	// The examples.
	ValidationShare float64 `option:"validation-share" help:"hold out whole databases with about this <share> of the examples"`
	Fraction        float64 `option:"fraction" help:"train on a random <share> of the examples"`
	MaxLength       int     `option:"max-length" help:"prune the schema of an example with more <tokens>"`
	Marker          string  `option:"marker" help:"the special <token> after each schema item (default: the model's padding token)"`
	NoEvidence      bool    `option:"no-evidence" help:"leave the evidence out of the prompt"`
	Descriptions    bool    `option:"descriptions" help:"put the columns' descriptions in the prompt"`
	ShortSQL        bool    `option:"short-sql" help:"learn the golds without the joins that follow from the keys"`
	labels.Layout

	GradientCheckpointing string `option:"gradient-checkpointing,operational" help:"recompute activations: on, off, or auto when memory demands it"`
}

// cpuLayout fills in what the options of the preset cpu leave open.
var cpuLayout = labels.Layout{Template: "{question}\n{schema}", SchemaFormat: labels.Compact, Values: labels.QuestionValues, System: "Write SQL."}

// Preset returns the settings of the paper (its Table 10), which differ a
// little for BIRD, those of its released code, or those for a CPU.
func Preset(name string, benchmark dataset.Benchmark) (TrainOptions, error) {
	o := TrainOptions{
		Options: train.Options{
			Model: "Qwen/Qwen2.5-Coder-7B-Instruct", Epochs: 3, BatchSize: 6, LearningRate: 1.8e-5, Schedule: "cosine",
			WeightDecay: 1e-4, Clip: 1, LoRARank: 64, LoRAAlpha: 512, LoRADropout: 0.08,
		},
		Recipe: Recipe{
			Preset: name, Variant: Joint, Noise: "confusion", Beta: 0.2, LinkWeight: 1, SQLWeight: 1,
			ValidationShare: 0.02, Fraction: 1, MaxLength: paperMaxLength, GradientCheckpointing: "auto",
		},
	}
	switch name {
	case "paper":
	case "released":
		o.LinkWeight, o.SQLWeight, o.Beta, o.FullAttentionFor = 0.8, 0.2, 0.25, 300
		o.Beta2, o.FinalLearningRate, o.ScheduleSteps = 0.98, 6e-6, 8000
	case "cpu":
		// Time goes by the token, so prompts are short and schemas pruned.
		o.Model, o.MaxSteps, o.BatchSize, o.MaxLength = "HuggingFaceTB/SmolLM2-135M-Instruct", 1300, 4, 152
		o.LearningRate, o.Warmup, o.Schedule, o.Beta2 = 7e-4, 0.03, "linear", 0.98
		o.LoRARank, o.LoRAAlpha, o.LoRADropout = 16, 64, 0
		o.Causal, o.ShortSQL, o.LinkWeight, o.Beta = true, true, 3, 0.5
		if benchmark != dataset.Spider { // Other sets have evidence, and longer golds.
			o.MaxSteps, o.MaxLength = 800, 304
		}
		return o, nil
	default:
		return o, options.Mistakef("unknown preset %q: use paper, released or cpu", name)
	}
	if benchmark == dataset.BIRD {
		o.Epochs, o.Beta = 2, 0.1
	}
	return o, nil
}

// Check reports an option that is out of range.
func (o TrainOptions) Check() error {
	switch {
	case !o.Variant.known():
		return options.Mistakef("unknown variant %q: use joint, sft or two-stage", o.Variant)
	case o.Noise != "confusion" && o.Noise != "random" && o.Noise != "none":
		return options.Mistakef("unknown noise %q: use confusion, random or none", o.Noise)
	case o.GradientCheckpointing != "auto" && o.GradientCheckpointing != "on" && o.GradientCheckpointing != "off":
		return options.Mistakef("gradient checkpointing is auto, on or off, not %q", o.GradientCheckpointing)
	case o.Beta > 1 || o.Fraction == 0 || o.Fraction > 1 || o.ValidationShare > 0.5:
		return options.Mistakef("beta lies between 0 and 1, the fraction above 0 and up to 1, and the validation share between 0 and 0.5")
	case o.LinkWeight == 0 && o.SQLWeight == 0:
		return options.Mistakef("the losses' weights cannot both be 0")
	case o.MaxLength < 1:
		return options.Mistakef("the length limit must be at least 1")
	}
	return cmp.Or(options.Check(&o.Recipe), o.Layout.Check(), o.Options.Check())
}

// Train fine-tunes a Llama, Qwen2 or Qwen3 model on the sources' examples, and writes a
// PEFT adapter with the linking head to options.Out.
func Train(ctx context.Context, options TrainOptions, sources ...*ingest.Source) (train.Result, error) {
	if err := options.Check(); err != nil {
		return train.Result{}, err
	}
	options.Progress = cmp.Or(options.Progress, io.Discard)
	if options.Preset == "cpu" {
		var err error
		if options.Layout, err = options.Resolve(cpuLayout); err != nil {
			return train.Result{}, err
		}
	}
	// The template is read once, and a fault in it is reported before any long work.
	layout, err := options.Resolve(labels.Layout{})
	if err != nil {
		return train.Result{}, err
	}
	options.Template = layout.Template
	data, err := readData(ctx, options, sources)
	if err != nil {
		return train.Result{}, err
	}
	switch options.Variant {
	case Joint:
		return fitModel(ctx, options, linkAndWrite, data)
	case Plain:
		return fitModel(ctx, options, writeFromAll, data)
	}
	return fitTwoStages(ctx, options, data)
}

func fitTwoStages(ctx context.Context, options TrainOptions, data *trainingData) (train.Result, error) {
	linkerOptions := options
	linkerOptions.Out = filepath.Join(options.Out, linkerFolder)
	if options.Restart {
		// An earlier run's first stage must not pass for this one's while the other is trained.
		if err := train.Discard(linkerOptions.Out); err != nil {
			return train.Result{}, err
		}
	}
	result, err := fitModel(ctx, options, writeFromLinks, data)
	if err != nil || !result.Finished {
		return result, err
	}
	fmt.Fprintln(options.Progress, "the stage that writes SQL is trained; now the one that lists links")
	linker, err := fitModel(ctx, linkerOptions, listLinks, data)
	result.Finished = linker.Finished
	result.Steps += linker.Steps
	result.TotalSteps += linker.TotalSteps
	result.Seconds += linker.Seconds
	return result, err
}

func fitModel(ctx context.Context, options TrainOptions, kind objective, data *trainingData) (train.Result, error) {
	placement, err := options.Prepare()
	if err != nil {
		return train.Result{}, err
	}
	repository, err := hub.Open(ctx, options.Model)
	if err != nil {
		return train.Result{}, err
	}
	task := &trainingTask{TrainOptions: options, sources: data.sources}
	if task.vocabulary, err = tokenizer.Load(ctx, repository); err != nil {
		return train.Result{}, err
	}
	decoder, err := model.Load(ctx, repository, placement, model.NewDecoder)
	if err != nil {
		return train.Result{}, err
	}
	defer decoder.Close()
	settings, err := modelSettings{
		Variant: options.Variant, Marker: options.Marker, Causal: options.Causal, ShortSQL: options.ShortSQL,
		NoEvidence: options.NoEvidence, Descriptions: options.Descriptions, MaxLength: min(options.MaxLength, decoder.MaxPositions),
	}.withLayout(options.Layout)
	if err != nil {
		return train.Result{}, err
	}
	encoder, err := newEncoder(ctx, task.vocabulary, settings, data.dialect)
	if err != nil {
		return train.Result{}, err
	}
	settings.Marker = encoder.Marker()
	if task.examples, err = encodeAll(ctx, encoder, kind, data.training, "training", options.Progress); err != nil {
		return train.Result{}, err
	}
	if task.heldOut, err = encodeAll(ctx, encoder, kind, data.validation, "validation", options.Progress); err != nil {
		return train.Result{}, err
	}
	if err := options.MakeTrainable(decoder.Weights); err != nil {
		return train.Result{}, err
	}
	if task.model, err = newNetwork(decoder, settings); err != nil {
		return train.Result{}, err
	}
	defer task.model.Close()
	return train.Fit(ctx, task, options.Options)
}
