package jolt

import (
	"slices"
	"testing"

	"textsql/internal/testenv"
	"textsql/labels"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// The oracle loads the saved adapter and head, so this tests the files too.
func TestAPretrainedModelEqualsTransformersAndPEFT(t *testing.T) {
	torchtest.Python(t)
	name, folder := testenv.Model(t, "HuggingFaceTB/SmolLM2-135M-Instruct"), t.TempDir()
	settings := modelSettings{Variant: Joint, Marker: labels.DefaultMarker, MaxLength: 999}
	encoder, m := encoderOf(t, name, settings), trainedModel(t, name, settings, 0.01)
	e := examplesOf(t, encoder)[0]
	if err := m.Save(folder, false); err != nil {
		t.Fatal(err)
	}
	selected := e.Block.Select([]string{"pet.age", "owner.city"})
	const answerTokens = 8
	var want struct {
		Prompt, Answer        []int32
		Probabilities, Losses []float32
		Gradients             map[string][]float32
	}
	torchtest.Oracle(t, "testdata/oracle.py", map[string]any{
		"model": name, "adapter": folder, "user": must(labels.NewBuilder(labels.Options{})).Prompt(e.Block, questions[0].Question, "").Text, "sql": questions[0].SQL, "labels": e.Gold,
		"mask": paperMask(e, selected, true), "pruned": e.Pruned(selected), "answer_tokens": answerTokens,
	}, &want)
	if !slices.Equal(slices.Concat(e.IDs, e.Target), want.Prompt) {
		t.Fatalf("the chat template gives %v, not %v then %v", want.Prompt, e.IDs, e.Target)
	}
	torchtest.Run(t, func() error {
		link, answer := m.Losses([]*encodedExample{e}, func(_ int, probabilities []float32) []bool {
			torchtest.Near(t, "probabilities", probabilities, want.Probabilities, 1e-4)
			return selected
		})
		answer = answer.Div(len(e.Target))
		torchtest.Near(t, "losses", torch.Stack(0, link, answer).Floats(), want.Losses, 1e-4)
		link.Add(answer).Backward()
		for name, gradient := range takeGradients(m) {
			torchtest.Near(t, name, gradient[:len(want.Gradients[name])], want.Gradients[name], 2e-3)
		}
		return nil
	})

	repository := must(hub.Open(t.Context(), folder))
	loaded := must(loadNetwork(t.Context(), repository, must(readSettings(t.Context(), repository)), m.Placement))
	defer loaded.Close()
	if err := loaded.Freeze(); err != nil {
		t.Fatal(err)
	}
	torchtest.Near(t, "merged probabilities", must(loaded.Link(t.Context(), []*encodedExample{e}))[0], want.Probabilities, 1e-3)
	answers := must(model.Generate(t.Context(), loaded, [][]int32{e.Pruned(selected)}, model.GenerateOptions{MaxTokens: answerTokens, Stop: loaded.StopTokens()}))
	if !slices.Equal(answers[0].Tokens, want.Answer) || len(want.Answer) == 0 {
		t.Errorf("the greedy answer is %v, not %v", answers[0].Tokens, want.Answer)
	}
}

func TestTheDefaultMarkerIsThePaddingToken(t *testing.T) {
	encoder := encoderOf(t, testenv.Model(t, "HuggingFaceTB/SmolLM2-135M-Instruct"), modelSettings{Variant: Joint, MaxLength: 999})
	e := examplesOf(t, encoder)[0]
	// Here it also ends turns, and those must not count as markers.
	if encoder.Marker() != "<|im_end|>" || len(e.Markers) != len(e.Gold) || e.Markers[0] < e.Schema.Start || slices.Max(e.Markers) >= e.Schema.End {
		t.Errorf("the marker %s is at %v, and the schema at %v", encoder.Marker(), e.Markers, e.Schema)
	}
}
