package jolt

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/labels"
	"textsql/model"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
	"textsql/train"
)

// wideExamples returns examples of about the given lengths.
func wideExamples(t *testing.T, lengths ...int) (examples []*encodedExample) {
	table := dataset.Table{Name: "pet"}
	for i := range 1000 {
		table.Columns = append(table.Columns, dataset.Column{Name: fmt.Sprint("c", i), Type: "TEXT"})
	}
	wide, folder := &dataset.Schema{Tables: []dataset.Table{table}}, tinyModel(t)
	for i, length := range lengths {
		encoder := encoderOf(t, folder, modelSettings{Variant: Joint, MaxLength: length})
		question := dataset.Example{Index: i, Question: "Which?", SQL: "SELECT c1 FROM pet" + strings.Repeat(" ", length/20) + ";"}
		example, _, err := encoder.Training(linkAndWrite, encoder.Block(wide), question, must(labels.Links(question.SQL, wide, dataset.SQLite)))
		if err != nil {
			t.Fatal(err)
		}
		examples = append(examples, example)
	}
	return examples
}

// A watchedTask writes no weights.
type watchedTask struct {
	*trainingTask
	afterPlanning func()
}

func (w watchedTask) Describe() train.Description {
	defer w.afterPlanning()
	return w.trainingTask.Describe()
}

func (w watchedTask) Save(_ context.Context, folder string) error {
	return w.model.Settings.write(folder)
}

// fitOnPretendGPU makes two updates of all the examples, and returns the mean loss and what was said.
func fitOnPretendGPU(t *testing.T, config string, dtype torch.DType, options TrainOptions, examples []*encodedExample, afterPlanning func()) (float64, string, error) {
	var said strings.Builder
	options.Out, options.Progress, options.Epochs, options.BatchSize = t.TempDir(), &said, 2, len(examples)
	must(options.Prepare())
	decoder := must(model.Random([]byte(config), torch.Placement{Device: torchtest.PretendGPU, DType: dtype}, model.NewDecoder))
	if err := options.MakeTrainable(decoder.Weights); err != nil {
		t.Fatal(err)
	}
	task := &trainingTask{TrainOptions: options, model: must(newNetwork(decoder, modelSettings{Variant: Joint})), examples: examples}
	defer task.model.Close()
	result, err := train.Fit(t.Context(), watchedTask{task, afterPlanning}, options.Options)
	return result.Loss, said.String(), err
}

func TestThePapersRecipeFitsA24GBCard(t *testing.T) {
	if !torchtest.OnPretendGPU(t) {
		return
	}
	const qwen7B = `{"model_type": "qwen2", "vocab_size": 152064, "hidden_size": 3584, "intermediate_size": 18944,
		"num_hidden_layers": 28, "num_attention_heads": 28, "num_key_value_heads": 4}`
	torchtest.SkipValues(t)
	torchtest.SetMemory(t, 23.3e9)
	options := must(Preset("paper", dataset.BIRD))
	_, said, err := fitOnPretendGPU(t, qwen7B, torch.BFloat16, options, wideExamples(t, paperMaxLength, paperMaxLength, 2000, 2000), func() {})
	peak := float64(torchtest.TakePeak(t)) / 1e9
	if t.Logf("the peak is %.2f GB", peak); err != nil || peak < 17.8 || peak > 21.5 || strings.Contains(said, "out of memory") {
		t.Errorf("%v\n%s", err, said)
	}
}

func TestPassesFitTheMemoryThatIsThere(t *testing.T) {
	if !torchtest.OnPretendGPU(t) {
		return
	}
	const small = `{"model_type": "qwen2", "vocab_size": 128, "hidden_size": 32, "intermediate_size": 160,
		"num_hidden_layers": 8, "num_attention_heads": 4, "num_key_value_heads": 2}`
	examples := wideExamples(t, 200, 200, 190, 180)
	options := must(Preset("paper", dataset.Spider))
	options.LoRARank, options.LoRADropout, options.LearningRate = 2, 0, 1e-3
	want, said, err := fitOnPretendGPU(t, small, torch.Float32, options, examples, func() {})
	if err != nil || !strings.Contains(said, "computing on cuda:0 in float32") {
		t.Fatal(err, said)
	}
	whole := torchtest.TakePeak(t)
	for _, test := range []struct {
		name           string
		planned, later int // the memory before and after the passes are sized
		said           string
	}{
		{"smaller passes", whole * 2 / 3, whole * 2 / 3, ""},
		{"a split pass", 2 * whole, whole * 2 / 3, "ran out of memory"},
		{"a pass that fails near its end", 2 * whole, whole - 1, "ran out of memory"},
		{"recomputing", 2 * whole, whole / 6, "ran out of memory"},
	} {
		torchtest.SetMemory(t, test.planned)
		loss, said, err := fitOnPretendGPU(t, small, torch.Float32, options, examples, func() { torchtest.SetMemory(t, test.later) })
		if err != nil || strings.Contains(said, "ran out") != (test.said != "") {
			t.Errorf("%s: %v\n%s", test.name, err, said)
		}
		torchtest.Near(t, test.name, []float32{float32(loss)}, []float32{float32(want)}, 1e-5)
	}
	torchtest.SetMemory(t, 2*whole)
	_, _, err = fitOnPretendGPU(t, small, torch.Float32, options, examples, func() { torchtest.SetMemory(t, whole/20) })
	if err == nil || !strings.Contains(err.Error(), "tokens does not fit") {
		t.Errorf("without room for one example: %v", err)
	}
}
