package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/methods/jolt"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
)

// JOLTOptions set up a run of JOLT-SQL. Start from JOLTPreset.
type JOLTOptions struct {
	Options
	JOLTRecipe
}

// A JOLTRecipe is what the method adds to the shared options.
type JOLTRecipe struct {
	// Variant is joint, or for the paper's baselines sft or two-stage.
	Variant string `json:"variant"`
	// Causal takes the local bidirectional attention from the schema.
	Causal bool `json:"causal"`
	// FullAttention lets the query see the whole schema: always, or for the first FullAttentionFor examples.
	FullAttention    bool `json:"full_attention"`
	FullAttentionFor int  `json:"full_attention_for"`
	// Noise is confusion, random or none. It shows the query up to Beta times all items besides the gold ones.
	Noise string  `json:"noise"`
	Beta  float64 `json:"beta"`
	// LinkWeight and SQLWeight scale the two losses.
	LinkWeight float64 `json:"link_weight"`
	SQLWeight  float64 `json:"sql_weight"`

	// ValidationShare of the examples are held out, and Fraction of the rest are trained on.
	ValidationShare float64 `json:"validation_share"`
	Fraction        float64 `json:"fraction"`
	// An example over MaxLength tokens loses columns that its gold does not use.
	MaxLength    int    `json:"max_length"`
	Marker       string `json:"marker"`
	NoEvidence   bool   `json:"no_evidence"`
	Descriptions bool   `json:"descriptions"`
	NoValues     bool   `json:"no_values,omitempty"`

	// GradientCheckpointing is on, off, or auto for the passes that would not fit otherwise.
	GradientCheckpointing string `json:"-"`
}

// JOLTPreset returns the settings of the paper (its Table 10), which differ a
// little for BIRD, or those of its released code.
func JOLTPreset(name string, benchmark dataset.Benchmark) (JOLTOptions, error) {
	o := JOLTOptions{
		Options: Options{
			Model: "Qwen/Qwen2.5-Coder-7B-Instruct", Epochs: 3, BatchSize: 6, LearningRate: 1.8e-5, Schedule: "cosine",
			WeightDecay: 1e-4, Clip: 1, LoRARank: 64, LoRAAlpha: 512, LoRADropout: 0.08,
		},
		JOLTRecipe: JOLTRecipe{
			Variant: string(jolt.Joint), Noise: "confusion", Beta: 0.2, LinkWeight: 1, SQLWeight: 1,
			ValidationShare: 0.02, Fraction: 1, MaxLength: jolt.PaperMaxLength, GradientCheckpointing: "auto",
		},
	}
	switch name {
	case "paper":
	case "released":
		o.LinkWeight, o.SQLWeight, o.Beta, o.FullAttentionFor = 0.8, 0.2, 0.25, 300
		o.Beta2, o.FinalLearningRate, o.ScheduleSteps = 0.98, 6e-6, 8000
	default:
		return o, fmt.Errorf("unknown preset %q: use paper or released", name)
	}
	if benchmark == dataset.BIRD {
		o.Epochs, o.Beta = 2, 0.1
	}
	return o, nil
}

// Check reports an option that is out of range.
func (r JOLTRecipe) Check() error {
	_, err := jolt.ParseVariant(r.Variant)
	switch {
	case r.Noise != "confusion" && r.Noise != "random" && r.Noise != "none":
		return fmt.Errorf("unknown noise %q: use confusion, random or none", r.Noise)
	case r.GradientCheckpointing != "auto" && r.GradientCheckpointing != "on" && r.GradientCheckpointing != "off":
		return fmt.Errorf("gradient checkpointing is auto, on or off, not %q", r.GradientCheckpointing)
	case !(r.Beta >= 0 && r.Beta <= 1 && r.Fraction > 0 && r.Fraction <= 1 && r.ValidationShare >= 0 && r.ValidationShare <= 0.5):
		return errors.New("beta lies between 0 and 1, the fraction above 0 and up to 1, and the validation share between 0 and 0.5")
	case !(min(r.LinkWeight, r.SQLWeight) >= 0 && r.LinkWeight+r.SQLWeight > 0):
		return errors.New("the losses' weights cannot be negative, nor both 0")
	case r.MaxLength < 1 || r.FullAttentionFor < 0:
		return errors.New("the length limit must be at least 1, and the examples with full attention at least 0")
	}
	return err
}

// JOLT fine-tunes a Llama or Qwen2 model on the sources' examples, and writes a
// PEFT adapter with the linking head to options.Out.
func JOLT(ctx context.Context, options JOLTOptions, sources ...*ingest.Source) (Result, error) {
	if err := cmp.Or(options.Options.Check(), options.JOLTRecipe.Check()); err != nil {
		return Result{}, err
	}
	options.Progress = cmp.Or(options.Progress, io.Discard)
	data, err := readJOLTData(ctx, options, sources)
	if err != nil {
		return Result{}, err
	}
	switch jolt.Variant(options.Variant) {
	case jolt.Joint:
		return fitJOLT(ctx, options, jolt.LinkAndWrite, data)
	case jolt.Plain:
		return fitJOLT(ctx, options, jolt.WriteFromAll, data)
	}
	// An earlier run's first stage must not pass for this one's while the other is trained.
	linkerFolder := filepath.Join(options.Out, jolt.LinkerFolder)
	if options.Restart {
		if err := Discard(linkerFolder); err != nil {
			return Result{}, err
		}
	}
	writer, err := fitJOLT(ctx, options, jolt.WriteFromLinks, data)
	if err != nil || !writer.Finished {
		return writer, err
	}
	fmt.Fprintln(options.Progress, "the stage that writes SQL is trained; now the one that lists links")
	options.Out = linkerFolder
	linker, err := fitJOLT(ctx, options, jolt.ListLinks, data)
	writer.Finished = linker.Finished
	writer.Steps, writer.TotalSteps, writer.Seconds = writer.Steps+linker.Steps, writer.TotalSteps+linker.TotalSteps, writer.Seconds+linker.Seconds
	return writer, err
}

func fitJOLT(ctx context.Context, options JOLTOptions, kind jolt.Task, data *joltData) (Result, error) {
	placement, err := options.prepare()
	if err != nil {
		return Result{}, err
	}
	repository, err := hub.Open(ctx, options.Model)
	if err != nil {
		return Result{}, err
	}
	task := &joltTask{JOLTOptions: options}
	if task.vocabulary, err = tokenizer.Load(ctx, repository); err != nil {
		return Result{}, err
	}
	decoder, err := model.Load(ctx, repository, placement, model.NewDecoder)
	if err != nil {
		return Result{}, err
	}
	defer decoder.Close()
	settings := jolt.Settings{
		Variant: jolt.Variant(options.Variant), Marker: options.Marker, Causal: options.Causal, NoValues: options.NoValues,
		NoEvidence: options.NoEvidence, Descriptions: options.Descriptions, MaxLength: min(options.MaxLength, decoder.MaxPositions),
	}
	encoder, err := jolt.NewEncoder(ctx, task.vocabulary, settings, data.dialect)
	if err != nil {
		return Result{}, err
	}
	settings.Marker = encoder.Marker()
	if task.examples, err = encodeJOLT(ctx, encoder, kind, data.training, "training", options.Progress); err != nil {
		return Result{}, err
	}
	if task.heldOut, err = encodeJOLT(ctx, encoder, kind, data.validation, "validation", options.Progress); err != nil {
		return Result{}, err
	}
	if err := options.makeTrainable(decoder.Weights); err != nil {
		return Result{}, err
	}
	if task.model, err = jolt.New(decoder, settings); err != nil {
		return Result{}, err
	}
	defer task.model.Close()
	return fit(ctx, task, options.Options)
}

// mergedFile marks a folder that MergeJOLT wrote.
const mergedFile = "merged.json"

// MergeJOLT writes a trained model with its adapter merged in, as a folder that
// transformers, vLLM and the JOLT method all load without the base model.
func MergeJOLT(ctx context.Context, trained, out string, hardware torch.Options, record dataset.Provenance) error {
	if err := atomicfile.CheckNotInput(out, trained); err != nil {
		return err
	}
	placement, err := hardware.Apply()
	if err != nil {
		return err
	}
	return atomicfile.WriteFolder(out, mergedFile, func(folder string) error {
		variant, err := mergeOne(ctx, trained, folder, placement)
		if err == nil && variant == jolt.TwoStage {
			_, err = mergeOne(ctx, filepath.Join(trained, jolt.LinkerFolder), filepath.Join(folder, jolt.LinkerFolder), placement)
		}
		return cmp.Or(err, atomicfile.WriteJSON(filepath.Join(folder, mergedFile), map[string]any{"format_version": 1, "provenance": record}))
	})
}

func mergeOne(ctx context.Context, trained, folder string, placement torch.Placement) (jolt.Variant, error) {
	repository, err := hub.Open(ctx, trained)
	if err != nil {
		return "", err
	}
	settings, err := jolt.ReadSettings(ctx, repository)
	if err != nil {
		return "", err
	}
	vocabulary, err := tokenizer.Load(ctx, repository)
	if err != nil {
		return "", err
	}
	loaded, err := jolt.Load(ctx, repository, settings, placement)
	if err != nil {
		return "", err
	}
	defer loaded.Close()
	return settings.Variant, cmp.Or(vocabulary.Save(ctx, folder), loaded.Save(folder, true))
}
