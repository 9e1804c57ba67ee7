// Package train is the loop on which the methods fine-tune their models: see Fit
// and Task. Its output folder holds the model, a log of metrics and,
// until the run ends, a checkpoint. Running a job again resumes it, to the
// result that it would have had without the break.
package train

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"textsql/internal/atomicfile"
	"textsql/internal/options"
	"textsql/model"
	"textsql/model/torch"
)

// Options are what all trainers share. A run resumes only with the same values of those
// that are not marked operational. An option without help has no flag: presets set it.
type Options struct {
	Model string `option:"model,input" help:"Hugging Face id or folder of the <model> to start from"`
	Out   string `option:"out,operational" help:"the <folder> for the model, its log and its checkpoint"`
	Seed  int64  `option:"seed,signed" help:"seed of all random choices"`

	Epochs    int `option:"epochs" help:"passes over the examples"`
	MaxSteps  int `option:"max-steps" help:"end the run and its schedule after <N> updates"`
	BatchSize int `option:"batch-size" help:"examples in one update, over all processes"`
	// GroupByLength puts examples of like length into one update, for models that pad.
	GroupByLength bool `option:"group-by-length"`

	LearningRate      float64 `option:"learning-rate" help:"the highest learning <rate>"`
	FinalLearningRate float64 `option:"final-learning-rate" help:"the <rate> at the end of the schedule"`
	Warmup            float64 `option:"warmup" help:"the <share> of the schedule over which the rate rises"`
	Schedule          string  `option:"schedule" help:"how the rate falls: cosine, linear or constant"`
	// ScheduleSteps, unless 0, is the schedule's length whatever the run's.
	ScheduleSteps int `option:"schedule-steps"`
	// Beta1 and Beta2 are AdamW's; 0 means 0.9 and 0.999. Biases and norms get no WeightDecay.
	Beta1       float64 `option:"beta1"`
	Beta2       float64 `option:"beta2"`
	WeightDecay float64 `option:"weight-decay" help:"AdamW's weight decay"`
	Clip        float64 `option:"clip" help:"the largest gradient <norm>; 0 clips nothing"`

	LoRARank    int     `option:"lora-rank" help:"the <rank> of LoRA; 0 trains every weight"`
	LoRAAlpha   float64 `option:"lora-alpha" help:"LoRA's <alpha>: an adapter's term is scaled by alpha/rank"`
	LoRADropout float64 `option:"lora-dropout" help:"the <share> of an adapter's inputs that is dropped"`

	ValidateEvery int `option:"validate-every" help:"validate every <N> updates; 0 means each epoch"`
	// For KeepBest higher is better, unless the metric's name ends in "loss".
	KeepBest string `option:"keep-best" help:"keep the model with the best value of this validation <metric>, not the last"`

	Hardware torch.Options
	// PassTokens bounds the memory: a larger update accumulates its gradient over several passes.
	PassTokens      int           `option:"pass-tokens,operational" help:"the most <tokens> in one forward pass (default 1024 on a CPU, 4096 on a GPU, or what fits)"`
	CheckpointEvery time.Duration `option:"checkpoint-every,operational" help:"the <time> between checkpoints (default 5m)"`
	TimeLimit       time.Duration `option:"time-limit,operational" help:"pause after this <time>, with the model so far in OUT/snapshot"`
	Restart         bool          `option:"restart,operational" help:"discard an earlier run in the output folder"`
	// Progress, unless nil, is told warnings, the loss and the time left.
	Progress io.Writer
}

// Check reports an option that is out of range.
func (o Options) Check() error {
	switch {
	case o.Out == "":
		return options.Mistakef("--out is needed")
	case o.Model == "":
		return options.Mistakef("--model is needed")
	case o.Epochs < 1 || o.BatchSize < 1:
		return options.Mistakef("the epochs and the batch size must be at least 1")
	case o.LearningRate == 0:
		return options.Mistakef("the learning rate must be above 0")
	case max(o.Warmup, o.Beta1, o.Beta2, o.LoRADropout) >= 1:
		return options.Mistakef("the warm-up, the betas and the dropout are shares, from 0 to below 1")
	case o.LoRARank > 0 && o.LoRAAlpha == 0:
		return options.Mistakef("the LoRA alpha must be above 0")
	case o.Schedule != "" && o.Schedule != "cosine" && o.Schedule != "linear" && o.Schedule != "constant":
		return options.Mistakef("the schedule is cosine, linear or constant")
	}
	return cmp.Or(options.Check(&o), o.Hardware.Check())
}

// Prepare is a trainer's first step. It makes the refusals that need no model,
// starts the runtime, and seeds the parameters that the trainer goes on to make.
func (o Options) Prepare() (torch.Placement, error) {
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
	return placement, torch.Run(func() error {
		torch.Seed(uint64(o.Seed))
		return nil
	})
}

// PassBudget returns the most tokens of a pass with several examples. A CPU is busy
// with about one example, and more would only cost memory; a GPU needs thousands of tokens.
func PassBudget(device torch.Device) int {
	if device == torch.CPU {
		return 1024
	}
	return 4096
}

// MakeTrainable adds LoRA to a model, or opens all its weights to training.
func (o Options) MakeTrainable(weights *model.Weights) error {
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
