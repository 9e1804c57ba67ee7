package jolt

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/labels"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

var schema = &dataset.Schema{Tables: []dataset.Table{
	{Name: "pet", PrimaryKey: []string{"name"}, Columns: []dataset.Column{{Name: "name", Type: "text"}, {Name: "age", Type: "int"}}},
	{Name: "owner", Columns: []dataset.Column{{Name: "name", Type: "text"}, {Name: "city", Type: "text"}}},
}}

var questions = []dataset.Example{
	{Question: "Oldest age?", SQL: "SELECT max(age) FROM pet"},
	{Question: "How many owners?", SQL: "SELECT count(*) FROM owner"},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encoderOf(t *testing.T, name string, settings modelSettings) *promptEncoder {
	t.Helper()
	vocabulary := must(tokenizer.Load(t.Context(), must(hub.Open(t.Context(), name))))
	return must(newEncoder(t.Context(), vocabulary, settings, dataset.SQLite))
}

func examplesOf(t *testing.T, encoder *promptEncoder) (examples []*encodedExample) {
	t.Helper()
	for _, question := range questions {
		example, _, err := encoder.Training(linkAndWrite, encoder.Block(schema), question, must(labels.Links(question.SQL, schema, dataset.SQLite)))
		if err != nil {
			t.Fatal(err)
		}
		examples = append(examples, example)
	}
	return examples
}

// trainedModel has an adapter that, unlike a new one, changes the output.
func trainedModel(t *testing.T, name string, settings modelSettings, deviation float64) *network {
	t.Helper()
	decoder := must(model.Load(t.Context(), must(hub.Open(t.Context(), name)), torchtest.Require(t), model.NewDecoder))
	var m *network
	torchtest.Run(t, func() (err error) {
		torch.Seed(2)
		if err := decoder.AddLoRA(model.LoRA{Rank: 4, Alpha: 8}); err != nil {
			return err
		}
		for _, parameter := range decoder.Trainable() {
			parameter.Tensor.Detach().CopyFrom(torch.Normal(deviation, parameter.Tensor.Shape()...))
		}
		m, err = newNetwork(decoder, settings)
		return err
	})
	t.Cleanup(m.Close)
	return m
}

// paperMask is equations 3 and 4 as they are written, over the prompt and the answer.
func paperMask(e *encodedExample, selected []bool, bidirectional bool) []bool {
	isMarker := func(i int) bool { return slices.Contains(e.Markers, int32(i)) }
	inPrefix := func(i int) bool { return i < int(e.Schema.Start) }
	inQuery := func(i int) bool { return i >= int(e.Schema.End) }
	attended := func(i int) bool {
		element := slices.IndexFunc(e.Elements, func(span labels.Span) bool { return int(span.Start) <= i && i < int(span.End) })
		return element < 0 || e.Block.Keep(selected)[element]
	}
	var mask []bool
	for i := range e.Length() - 1 {
		for j := range e.Length() - 1 {
			switch {
			case inPrefix(i):
				mask = append(mask, j <= i)
			case inQuery(i):
				mask = append(mask, j <= i && attended(j) && !isMarker(j))
			default:
				mask = append(mask, !inQuery(j) && (isMarker(i) || !isMarker(j)) && (bidirectional || j <= i))
			}
		}
	}
	return mask
}

func TestMaskCellByCell(t *testing.T) {
	encoder := encoderOf(t, tinyModel(t), modelSettings{Variant: Joint, MaxLength: 999})
	e := examplesOf(t, encoder)[0]
	length, end := e.Length()-1, int(e.Schema.End)
	if text := encoder.Tokenizer.Decode(e.IDs[e.Schema.Start:end], false); text != "<schema>\n"+e.Block.Text+"</schema>\n" {
		t.Errorf("the schema part is %q", text)
	}
	for choice := range 1 << len(e.Markers) {
		selected := make([]bool, len(e.Markers))
		for item := range selected {
			selected[item] = choice>>item&1 == 1
		}
		bidirectional, first := choice%3 > 0, choice%4
		want, context, kept := paperMask(e, selected, bidirectional), e.contextMask(first, bidirectional), e.keptRows(selected)
		for i := first; i < length; i++ {
			for j := range length {
				got := j < end && i < end && context[(i-first)*end+j] || i >= end && (slices.Contains(kept, j) || end <= j && j <= i)
				if got != want[i*length+j] {
					t.Fatalf("with %v selected, row %d sees column %d: %v", selected, i, j, got)
				}
			}
		}
	}
	want := "<schema>\nCREATE TABLE pet (  age INTEGER\n  PRIMARY KEY (name)\n);\n\n</schema>\n<|im_end|>\n<|im_start|>assistant\n"
	if text := encoder.Tokenizer.Decode(e.Pruned(e.Gold), false); !strings.HasSuffix(text, want) {
		t.Errorf("the pruned prompt is %q", text)
	}
}

// likeliest adds the item that the model most wrongly believes in, so that the mask depends on the probabilities.
func likeliest(e *encodedExample, probabilities []float32) []bool {
	selected, best := slices.Clone(e.Gold), slices.Index(e.Gold, false)
	for item, probability := range probabilities {
		if !e.Gold[item] && probability > probabilities[best] {
			best = item
		}
	}
	selected[best] = true
	return selected
}

// twoPassLosses is the paper's way: a pass to choose the noise, then one over the whole sequence.
func twoPassLosses(m *network, e *encodedExample) (link, answer *torch.Tensor) {
	pass := func(selected []bool) []*torch.Tensor {
		sequence := model.Sequence{Tokens: slices.Concat(e.IDs, e.Target)[:e.Length()-1], Mask: paperMask(e, selected, !m.Settings.Causal), Rows: model.Indices(e.Markers)}
		for row := range e.Target {
			sequence.Rows = append(sequence.Rows, len(e.IDs)-1+row)
		}
		states := m.Forward(sequence).Split(0, len(e.Markers), len(e.Target))
		return []*torch.Tensor{torch.Call("linear", states[0], m.head).Squeeze(1), m.Logits(states[1])}
	}
	var probabilities []float32
	torch.NoGrad(func() { probabilities = pass(e.Everything())[0].Sigmoid().Floats() })
	logits := pass(likeliest(e, probabilities))
	return linkLoss([]*encodedExample{e}, logits[0]), torch.CrossEntropy(logits[1], model.Indices(e.Target))
}

func takeGradients(m *network) map[string][]float32 {
	gradients := map[string][]float32{}
	for _, parameter := range append(m.Trainable(), m.Head()...) {
		gradients[parameter.Name] = parameter.Tensor.Grad().Floats()
		parameter.Tensor.SetGrad(nil)
	}
	return gradients
}

func TestOnePassEqualsTwo(t *testing.T) {
	folder := tinyModel(t)
	for _, causal := range []bool{false, true} {
		settings := modelSettings{Variant: Joint, Causal: causal, MaxLength: 999}
		m, examples := trainedModel(t, folder, settings, 0.3), examplesOf(t, encoderOf(t, folder, settings))
		torchtest.Run(t, func() error {
			want := make([]float32, 2)
			for _, example := range examples {
				link, answer := twoPassLosses(m, example)
				link.Add(answer).Backward()
				want[0], want[1] = want[0]+link.Floats()[0], want[1]+answer.Floats()[0]
			}
			wantGradients := takeGradients(m)
			for _, m.Checkpointing = range []bool{false, true} {
				check := func(link, answer *torch.Tensor) {
					link.Add(answer).Backward()
					torchtest.Near(t, "link loss", link.Floats(), want[:1], 1e-5)
					torchtest.Near(t, "answer loss", answer.Floats(), want[1:], 1e-5)
					for name, gradient := range takeGradients(m) {
						torchtest.Near(t, name, gradient, wantGradients[name], 1e-4)
					}
				}
				selected := make([][]bool, len(examples))
				check(m.Losses(examples, func(i int, probabilities []float32) []bool {
					selected[i] = likeliest(examples[i], probabilities)
					return selected[i]
				}))
				check(m.LossesGiven(examples, selected))
			}
			return nil
		})
	}
}

func TestNoiseFollowsEquation7(t *testing.T) {
	const draws = 20000
	gold := []bool{true, false, false, false, false, false, false, false, false, false}
	weights := []float32{0.9, 0.6, 0.3, 0.1, 0, 0, 0, 0, 0, 0}
	random := rand.New(rand.NewPCG(1, 1))
	seen := map[string]float64{}
	for range draws {
		var drawn []int
		for item, selected := range withNoise(gold, weights, 0.29, random) {
			if selected {
				drawn = append(drawn, item)
			}
		}
		seen[fmt.Sprint(drawn)] += 1.0 / draws
	}
	// 0, 1 or 2 items, equally often; a pair is drawn in either order.
	pair := func(a, b float64) float64 { return a*b/(1-a) + b*a/(1-b) }
	want := map[string]float64{"[0]": 1, "[0 1]": 0.6, "[0 2]": 0.3, "[0 3]": 0.1, "[0 1 2]": pair(0.6, 0.3), "[0 1 3]": pair(0.6, 0.1), "[0 2 3]": pair(0.3, 0.1)}
	for drawn, share := range seen {
		if want[drawn] == 0 || math.Abs(share-want[drawn]/3) > 0.01 {
			t.Errorf("%s was drawn %.3f of the time, not %.3f", drawn, share, want[drawn]/3)
		}
	}
}

func TestTheLengthLimitPrunesAndNeverCuts(t *testing.T) {
	folder := tinyModel(t)
	encoder := encoderOf(t, folder, modelSettings{Variant: Joint, MaxLength: 999})
	whole := examplesOf(t, encoder)[0]
	sizes := map[int]bool{}
	for limit := whole.Length(); limit > 0; limit-- {
		encoder.settings.MaxLength = limit
		example, pruned, err := encoder.Training(linkAndWrite, whole.Block, questions[0], []string{"pet.age"})
		if errors.Is(err, errTooLong) {
			break
		}
		gold := slices.Index(example.Gold, true)
		if err != nil || example.Length() > limit || pruned != (limit < whole.Length()) || !slices.Equal(example.Target, whole.Target) ||
			example.Block.Items[gold] != "pet.age" || len(example.Markers) != len(example.Gold) {
			t.Fatalf("at %d tokens: %+v, %v", limit, example, err)
		}
		sizes[len(example.Gold)] = true
	}
	if len(sizes) != 4 || !sizes[2] {
		t.Errorf("the examples had these numbers of items: %v", sizes)
	}

	encoder.settings.MaxLength = len(whole.IDs) - 1
	var items []string
	for _, part := range must(encoder.Parts(linkAndWrite, whole.Block, questions[0])) {
		if items = append(items, part.Block.Items...); part.Length() >= len(whole.IDs) {
			t.Errorf("a part has %d tokens", part.Length())
		}
	}
	if !slices.Equal(items, whole.Block.Items) {
		t.Errorf("the parts have %v", items)
	}
}
