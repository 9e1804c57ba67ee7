// Package train fine-tunes models: JOLT on a decoder, and schema-less T5. Both
// run on one loop, whose output folder holds the model, a log of metrics and,
// until the run ends, a checkpoint. Running a job again resumes it, to the
// result that it would have had without the break.
package train

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"textsql/dataset"
	"textsql/internal/atomicfile"
	"textsql/model"
	"textsql/model/torch"
)

// Options are what all trainers share. A run resumes only with the same values
// of the fields that are stored with it, which are those with a JSON name.
type Options struct {
	// Model is the Hugging Face id or the folder of the model to start from.
	Model string `json:"model"`
	// Out is the output folder.
	Out  string `json:"-"`
	Seed int64  `json:"seed"`

	Epochs int `json:"epochs"`
	// MaxSteps, unless 0, ends the run and its schedule after that many updates.
	MaxSteps int `json:"max_steps"`
	// BatchSize is the number of examples in one update, over all processes.
	BatchSize int `json:"batch_size"`
	// GroupByLength puts examples of like length into one update, for models that pad.
	GroupByLength bool `json:"group_by_length"`

	// The learning rate rises to LearningRate over the share Warmup of the
	// schedule, then falls to FinalLearningRate. Schedule is cosine (the default),
	// linear or constant. ScheduleSteps, unless 0, is its length whatever the run's.
	LearningRate      float64 `json:"learning_rate"`
	FinalLearningRate float64 `json:"final_learning_rate"`
	Warmup            float64 `json:"warmup"`
	Schedule          string  `json:"schedule"`
	ScheduleSteps     int     `json:"schedule_steps"`
	// Beta1 and Beta2 are AdamW's; 0 means 0.9 and 0.999. Biases and norms get no WeightDecay.
	Beta1       float64 `json:"beta1"`
	Beta2       float64 `json:"beta2"`
	WeightDecay float64 `json:"weight_decay"`
	// Clip, unless 0, is the largest norm of an update's gradient.
	Clip float64 `json:"clip"`

	// LoRARank 0 trains every weight.
	LoRARank    int     `json:"lora_rank"`
	LoRAAlpha   float64 `json:"lora_alpha"`
	LoRADropout float64 `json:"lora_dropout"`

	// ValidateEvery is the number of updates between validations; 0 means each epoch.
	ValidateEvery int `json:"validate_every"`
	// KeepBest names a validation metric. The model is then the one at its best value, and not
	// the last one. Higher is better, unless the name ends in "loss".
	KeepBest string `json:"keep_best"`

	// Hardware has the fields Device, DType and Threads.
	Hardware torch.Options `json:"-"`
	// PassTokens bounds the tokens of one forward pass, and so the memory: a larger
	// update accumulates its gradient over several. 0 chooses by the device.
	PassTokens int `json:"-"`
	// CheckpointEvery is the time between checkpoints; 0 means five minutes.
	CheckpointEvery time.Duration `json:"-"`
	// TimeLimit, unless 0, pauses the run after that long, with the model so far in Out/snapshot.
	TimeLimit time.Duration `json:"-"`
	// Restart discards an earlier run in Out.
	Restart bool `json:"-"`
	// Progress, unless nil, is told the loss and the time left.
	Progress io.Writer `json:"-"`
	// Provenance is stored with the model.
	Provenance dataset.Provenance `json:"-"`
}

// Check reports an option that is out of range.
func (o Options) Check() error {
	inUnit := func(value float64) bool { return value >= 0 && value < 1 }
	for _, rule := range []struct {
		holds   bool
		message string
	}{
		{o.Model != "" && o.Out != "", "a model and an output folder are needed"},
		{o.Epochs > 0 && o.BatchSize > 0, "the epochs and the batch size must be at least 1"},
		{min(o.MaxSteps, o.ScheduleSteps, o.ValidateEvery, o.PassTokens, o.LoRARank) >= 0, "counts of steps and tokens, and the LoRA rank, cannot be negative"},
		{min(o.CheckpointEvery, o.TimeLimit) >= 0, "times cannot be negative"},
		{o.LearningRate > 0, "the learning rate must be above 0"},
		{min(o.FinalLearningRate, o.WeightDecay, o.Clip) >= 0, "the final learning rate, the weight decay and the clipping norm cannot be negative"},
		{inUnit(o.Warmup) && inUnit(o.Beta1) && inUnit(o.Beta2) && inUnit(o.LoRADropout), "the warm-up, the betas and the dropout are shares, from 0 to below 1"},
		{o.LoRARank == 0 || o.LoRAAlpha > 0, "the LoRA alpha must be above 0"},
		{o.Schedule == "" || o.Schedule == "cosine" || o.Schedule == "linear" || o.Schedule == "constant", "the schedule is cosine, linear or constant"},
	} {
		if !rule.holds {
			return errors.New(rule.message)
		}
	}
	return o.Hardware.Check()
}

// prepare is a trainer's first step. It makes the refusals that need no model,
// starts the runtime, and seeds the parameters that the trainer goes on to make.
func (o Options) prepare() (torch.Placement, error) {
	if err := cmp.Or(o.Check(), atomicfile.CheckFolder(o.Out, recordFile), atomicfile.CheckNotInput(o.Out, o.Model)); err != nil {
		return torch.Placement{}, err
	}
	if _, err := os.Stat(o.Model); err == nil && atomicfile.CheckNotInput(filepath.Join(o.Out, snapshotFolder), o.Model) != nil {
		return torch.Placement{}, fmt.Errorf("the model %s would be overwritten by a run in %s: choose another folder", o.Model, o.Out)
	}
	placement, err := o.Hardware.Apply()
	if err != nil {
		return placement, err
	}
	return placement, torch.Run(func() error { torch.Seed(uint64(o.Seed)); return nil })
}

// makeTrainable adds LoRA to a model, or opens all its weights to training.
func (o Options) makeTrainable(weights *model.Weights) error {
	if o.LoRARank == 0 {
		return weights.TrainAll()
	}
	return weights.AddLoRA(model.LoRA{Rank: o.LoRARank, Alpha: o.LoRAAlpha, Dropout: o.LoRADropout})
}

// rate returns the learning rate of an update, counted from 0, in a run of total updates.
func (o Options) rate(step, total int) float64 {
	total = cmp.Or(o.ScheduleSteps, total)
	warmup := int(math.Ceil(o.Warmup * float64(total)))
	if step < warmup {
		return o.LearningRate * float64(step+1) / float64(warmup)
	}
	left := max(0, 1-float64(step-warmup)/float64(max(1, total-warmup)))
	switch o.Schedule {
	case "constant":
		left = 1
	case "", "cosine":
		left = (1 - math.Cos(math.Pi*left)) / 2
	}
	// A lower rate than a preset's must not make the schedule rise.
	final := min(o.FinalLearningRate, o.LearningRate)
	return final + (o.LearningRate-final)*left
}
