package train

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"textsql/model"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// countingTask teaches a tiny decoder to count. It uses every service of the
// loop: the examples' random numbers, notes, an extra parameter and validation.
type countingTask struct {
	decoder *model.Decoder
	offset  model.Parameter
	// beforePass, unless nil, lets a test interfere.
	beforePass  func(*Update)
	validations []float64 // if set, the scores to report in turn
}

const countingExamples = 10

func newCountingTask(options Options) (*countingTask, error) {
	placement, err := options.Prepare()
	if err != nil {
		return nil, err
	}
	const config = `{"model_type": "llama", "vocab_size": 24, "hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}`
	task := &countingTask{}
	if task.decoder, err = model.Random([]byte(config), placement, model.NewDecoder); err != nil {
		return nil, err
	}
	return task, torch.Run(func() error {
		task.offset = model.Parameter{Name: "offset", Tensor: torch.Zeros(torch.Float32, placement.Device, 24).RequireGrad().Keep()}
		return options.MakeTrainable(task.decoder.Weights)
	})
}

func (c *countingTask) Describe() Description {
	lengths := make([]int, countingExamples)
	for example := range lengths {
		lengths[example] = 3 + example%4
	}
	return Description{Weights: c.decoder.Weights, Extra: []model.Parameter{c.offset}, Lengths: lengths}
}

func (c *countingTask) countFrom(first, length int) *torch.Tensor {
	var sequence model.Sequence
	var targets []int
	for row := range length {
		sequence.Tokens, sequence.Rows, targets = append(sequence.Tokens, int32(first+row)), append(sequence.Rows, row), append(targets, first+row+1)
	}
	return torch.CrossEntropy(c.decoder.Logits(c.decoder.Forward(sequence)).Add(c.offset.Tensor), targets).Div(length)
}

func (c *countingTask) Loss(u *Update, examples []int) (*torch.Tensor, Metrics) {
	if c.beforePass != nil {
		c.beforePass(u)
	}
	var losses []*torch.Tensor
	for _, example := range examples {
		// An example starts where it did in the epoch before, give or take.
		first := u.Random(example).IntN(3)
		if note := u.Notes[example]; note != nil {
			first += int(note[0])
		}
		u.NewNotes[example] = []float32{float32((first + example) % 12)}
		losses = append(losses, c.countFrom(first, 3+example%4))
	}
	return torch.Stack(0, losses...).Sum().Div(len(u.Examples)), Metrics{"examples": float64(len(examples))}
}

func (c *countingTask) Validate(context.Context) (Metrics, error) {
	metrics := Metrics{"loss": c.countFrom(2, 6).Float(), "undefined": math.NaN()}
	if c.validations != nil {
		metrics["score"], c.validations = c.validations[0], c.validations[1:]
	}
	return metrics, nil
}

func (c *countingTask) Save(_ context.Context, folder string) error {
	return errors.Join(model.WriteTensors(filepath.Join(folder, "trained.safetensors"), append(c.decoder.Trainable(), c.offset), nil),
		os.WriteFile(filepath.Join(folder, "config.json"), []byte("{}"), 0o666))
}

func countingOptions(t testing.TB) Options {
	torchtest.Require(t)
	return Options{Model: "tiny", Out: filepath.Join(t.TempDir(), "run"), Seed: 7, Epochs: 4, BatchSize: 4, LearningRate: 0.02, Warmup: 0.1,
		WeightDecay: 0.01, Clip: 1, LoRARank: 4, LoRAAlpha: 8, LoRADropout: 0.1, Hardware: torch.Options{Device: "cpu", DType: "fp32", Threads: 1}}
}

// count trains the counting task, after adjust has had its way with it.
func count(ctx context.Context, options Options, adjust func(*countingTask)) (Result, error) {
	task, err := newCountingTask(options)
	if err != nil {
		return Result{}, err
	}
	defer task.decoder.Close()
	if adjust != nil {
		adjust(task)
	}
	return Fit(ctx, task, options)
}

func mustCount(t *testing.T, options Options, adjust func(*countingTask)) Result {
	t.Helper()
	result, err := count(t.Context(), options, adjust)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// trainedValues returns all parameters of a saved counting model.
func trainedValues(t *testing.T, folder string) (values []float32) {
	t.Helper()
	torchtest.Run(t, func() error {
		tensors, _, err := model.ReadTensors(filepath.Join(folder, "trained.safetensors"))
		for _, name := range slices.Sorted(maps.Keys(tensors)) {
			values = append(values, tensors[name].Floats()...)
		}
		return err
	})
	return values
}

// loggedMetrics returns the log without its times.
func loggedMetrics(t *testing.T, folder string) (lines []Metrics) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(folder, metricsFile))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(content) {
		var metrics Metrics
		if err := json.Unmarshal(line, &metrics); err != nil {
			t.Fatal(err)
		}
		delete(metrics, "seconds")
		lines = append(lines, metrics)
	}
	return lines
}

func sameRun(t *testing.T, got, want string) {
	t.Helper()
	torchtest.Near(t, "parameters", trainedValues(t, got), trainedValues(t, want), 0)
	if a, b := loggedMetrics(t, got), loggedMetrics(t, want); !reflect.DeepEqual(a, b) {
		t.Errorf("the logs differ:\n%v\n%v", a, b)
	}
}

func TestTrainingLearnsAndLogs(t *testing.T) {
	for _, dtype := range []string{"fp32", "bf16"} {
		options := countingOptions(t)
		var shown strings.Builder
		options.Epochs, options.LoRARank, options.Progress, options.Hardware.DType = 20, 0, &shown, dtype
		result := mustCount(t, options, nil)
		lines := loggedMetrics(t, options.Out)
		if first := lines[0]; first["step"] != 1 || first["examples"] != 4 || first["loss"] < 3 || len(lines) != 60+20 {
			t.Errorf("%s: the log has %d lines, and the first is %v", dtype, len(lines), first)
		}
		if !result.Finished || result.Steps != 60 || result.Validation["loss"] > 0.5 || result.Validation["loss"] != lines[79]["validation_loss"] {
			t.Errorf("%s: got %+v", dtype, result)
		}
		if !strings.Contains(shown.String(), "step 1 of 60: loss 3.") || !strings.Contains(shown.String(), "left") {
			t.Errorf("%s: the progress was %q", dtype, &shown)
		}
	}
}

func TestAccumulationChangesNothing(t *testing.T) {
	whole, split := countingOptions(t), countingOptions(t)
	whole.LoRADropout, split.LoRADropout, split.PassTokens = 0, 0, 1
	passCount := 0
	mustCount(t, whole, nil)
	mustCount(t, split, func(c *countingTask) { c.beforePass = func(*Update) { passCount++ } })
	torchtest.Near(t, "parameters", trainedValues(t, split.Out), trainedValues(t, whole.Out), 1e-3)
	if passCount != 4*countingExamples {
		t.Errorf("there were %d passes, want one for each example", passCount)
	}
}

func TestInterruptedAndPausedRunsResumeToTheSameResult(t *testing.T) {
	straight, broken := countingOptions(t), countingOptions(t)
	straight.PassTokens, broken.PassTokens, straight.KeepBest, broken.KeepBest = 8, 8, "loss", "loss"
	mustCount(t, straight, nil)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := count(ctx, broken, func(c *countingTask) {
		c.beforePass = func(u *Update) {
			if u.Step == 4 {
				cancel()
			}
		}
	})
	if _, missing := os.Stat(filepath.Join(broken.Out, "config.json")); !errors.Is(err, context.Canceled) || missing == nil {
		t.Fatalf("got %v, and a model: %v", err, missing == nil)
	}
	broken.TimeLimit = time.Nanosecond
	if paused := mustCount(t, broken, nil); paused.Finished || paused.Steps != 5 || len(trainedValues(t, paused.Folder)) == 0 {
		t.Errorf("got %+v at the time limit", paused)
	}
	broken.TimeLimit = 0
	mustCount(t, broken, nil)
	sameRun(t, broken.Out, straight.Out)
	if entries, _ := os.ReadDir(broken.Out); len(entries) != 4 {
		t.Errorf("the finished folder holds %v", entries)
	}
}

func TestKeepBest(t *testing.T) {
	best, short := countingOptions(t), countingOptions(t)
	best.KeepBest, best.ScheduleSteps, short.ScheduleSteps, short.MaxSteps = "score", 12, 12, 6
	result := mustCount(t, best, func(c *countingTask) { c.validations = []float64{0.1, 0.9, 0.5, 0.2} })
	mustCount(t, short, nil)
	torchtest.Near(t, "parameters", trainedValues(t, best.Out), trainedValues(t, short.Out), 0)
	if result.ValidationStep != 6 || result.Validation["score"] != 0.9 {
		t.Errorf("got %+v", result)
	}
}

func TestOutputFolderIsGuarded(t *testing.T) {
	options := countingOptions(t)
	refused := func(options Options, want string) {
		t.Helper()
		if _, err := count(t.Context(), options, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	first := mustCount(t, options, func(c *countingTask) {
		c.beforePass = func(*Update) {
			if _, err := openRunFolder(options, runRecord{}); err == nil || !strings.Contains(err.Error(), "another run") {
				t.Errorf("got %v for a second run in the folder", err)
			}
		}
	})
	if again := mustCount(t, options, func(c *countingTask) { c.beforePass = func(*Update) { t.Error("a finished run trained again") } }); !reflect.DeepEqual(again, first) {
		t.Errorf("got %+v, then %+v", first, again)
	}
	notes := filepath.Join(options.Out, "notes.txt")
	if err := os.WriteFile(notes, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	options.Epochs = 1
	refused(options, `--epochs is "4" against "1"`)
	options.Restart = true
	if result := mustCount(t, options, nil); result.Steps != 3 || len(loggedMetrics(t, options.Out)) != 4 {
		t.Errorf("got %+v after a restart", result)
	}
	if _, err := os.Stat(notes); err != nil {
		t.Errorf("a restart lost the user's file: %v", err)
	}
	options.Model = options.Out
	refused(options, "also an input")
	options.Model, options.Out = "tiny", filepath.Dir(options.Out)
	refused(options, "not empty")
}

func TestARunDoesNotResumeOnOtherBaseWeights(t *testing.T) {
	options, path := countingOptions(t), filepath.Join(t.TempDir(), "model.safetensors")
	options.TimeLimit = time.Nanosecond
	for sitting, content := range []string{"first", "first", "second"} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := count(t.Context(), options, func(c *countingTask) { c.decoder.Files = []string{path} })
		if refused := err != nil && strings.Contains(err.Error(), "the weights of"); refused != (sitting == 2) || !refused && err != nil {
			t.Errorf("sitting %d: got %v", sitting, err)
		}
	}
}

func TestDivergenceIsAnErrorAndWritesNoModel(t *testing.T) {
	options := countingOptions(t)
	options.LearningRate, options.LoRARank = 1e30, 0
	_, err := count(t.Context(), options, nil)
	if _, missing := os.Stat(filepath.Join(options.Out, "config.json")); err == nil || !strings.Contains(err.Error(), "diverged") || missing == nil {
		t.Errorf("got %v, and a model: %v", err, missing == nil)
	}
}

func TestSchedule(t *testing.T) {
	for schedule, want := range map[string][]float64{
		"cosine":   {0.5, 1, 1, 0.8828, 0.6, 0.3172, 0.2, 0.2},
		"linear":   {0.5, 1, 1, 0.8, 0.6, 0.4, 0.2, 0.2},
		"constant": {0.5, 1, 1, 1, 1, 1, 1, 1},
	} {
		options := Options{LearningRate: 1, FinalLearningRate: 0.2, Warmup: 0.3, Schedule: schedule, ScheduleSteps: 6}
		for step, rate := range want {
			if got := options.rate(step, 8); math.Abs(got-rate) > 1e-4 {
				t.Errorf("%s: the rate of step %d is %v, want %v", schedule, step, got, rate)
			}
		}
	}
}

func TestEveryExampleComesOnceInAnEpoch(t *testing.T) {
	lengths := randomStream(1, 0, 0, 0).Perm(333)
	for _, grouped := range []bool{false, true} {
		options := Options{BatchSize: 5, GroupByLength: grouped}
		var seen []int
		for _, examples := range epochPlan(options, lengths, 0) {
			for rank := range 3 {
				seen = append(seen, slices.Concat(passes(examples, lengths, rank, 3, 300)...)...)
			}
		}
		if slices.Sort(seen); !slices.Equal(seen, slices.Sorted(slices.Values(lengths))) {
			t.Errorf("grouped %v: saw %v", grouped, seen)
		}
		if reflect.DeepEqual(epochPlan(options, lengths, 0), epochPlan(options, lengths, 1)) {
			t.Errorf("grouped %v: two epochs have one order", grouped)
		}
	}
}
