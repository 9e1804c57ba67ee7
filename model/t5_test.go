package model

import (
	"math"
	"slices"
	"strings"
	"testing"

	"textsql/internal/testenv"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

const tinyT5Config = `{"model_type": "t5", "is_encoder_decoder": true, "vocab_size": 40, "d_model": 32, "d_kv": 8, "d_ff": 48,
	"num_heads": 3, "num_layers": 2, "eos_token_id": 1, "pad_token_id": 0, "decoder_start_token_id": 0}`

func randomT5(t *testing.T) *T5 {
	t.Helper()
	var m *T5
	placement := torchtest.Require(t)
	torchtest.Run(t, func() (err error) {
		torch.Seed(1)
		if m, err = Random([]byte(tinyT5Config), placement, NewT5); err != nil {
			return err
		}
		for _, linear := range m.linears {
			torch.Do("mul_.Tensor", linear.Weight.Tensor, 4)
		}
		return nil
	})
	t.Cleanup(m.Close)
	return m
}

// compareT5 saves the model, and has transformers compute with the saved copy. It checks every stride-th number.
func compareT5(t *testing.T, m *T5, inputs, targets [][]int32, stride int) {
	const maxTokens = 12
	folder := t.TempDir()
	if err := m.Save(folder); err != nil {
		t.Fatal(err)
	}
	var want struct {
		Loss          float32
		Logits        []float32
		Gradients     map[string][]float32
		Greedy, Beams [][]int32
	}
	torchtest.Oracle(t, "testdata/t5_oracle.py", map[string]any{
		"model": folder, "inputs": inputs, "targets": targets, "stride": stride, "max_tokens": maxTokens,
	}, &want)
	sample := func(x *torch.Tensor) []float32 {
		return torch.Call("slice.Tensor", x.Reshape(-1), 0, 0, x.Count(), stride).Floats()
	}
	torchtest.Run(t, func() error {
		if err := m.TrainAll(); err != nil {
			return err
		}
		torchtest.Near(t, "logits", sample(m.Logits(inputs, targets, nil)), want.Logits, 1e-4)
		loss := m.Loss(inputs, targets, nil).Div(len(slices.Concat(targets...)))
		torchtest.Near(t, "loss", loss.Floats(), []float32{want.Loss}, 1e-5)
		loss.Backward()
		if len(m.Trainable()) != len(want.Gradients) {
			t.Errorf("%d parameters, want %d", len(m.Trainable()), len(want.Gradients))
		}
		for _, parameter := range m.Trainable() {
			torchtest.Near(t, "the gradient of "+parameter.Name, sample(parameter.Tensor.Grad()), want.Gradients[parameter.Name], 2e-3)
		}
		return m.Freeze()
	})
	for beams, want := range map[int][][]int32{1: want.Greedy, 3: want.Beams} {
		answers, err := m.Generate(t.Context(), inputs, nil, GenerateOptions{MaxTokens: maxTokens, Beams: beams})
		if err != nil {
			t.Fatal(err)
		}
		for i, answer := range answers {
			if !slices.Equal(answer.Tokens, want[i]) {
				t.Errorf("answer %d with %d beams: got %v, want %v", i, beams, answer.Tokens, want[i])
			}
		}
	}
}

func TestFlanT5EqualsTransformers(t *testing.T) {
	placement := torchtest.Require(t)
	repository, err := hub.Open(t.Context(), testenv.Model(t, "google/flan-t5-small"))
	if err != nil {
		t.Fatal(err)
	}
	words, err := tokenizer.Load(t.Context(), repository)
	if err != nil {
		t.Fatal(err)
	}
	m, err := Load(t.Context(), repository, placement, NewT5)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	encode := func(texts ...string) (ids [][]int32) {
		for _, text := range texts {
			ids = append(ids, words.Wrap(words.Encode(text).IDs))
		}
		return ids
	}
	compareT5(t, m, encode("Translate to German: The house by the river is old.", "What colour is grass?"),
		encode("select count", "select name from plant where age greater than 3"), 1009)
}

// The inputs are long enough to reach every bucket of distance.
func TestFirstT5EqualsTransformers(t *testing.T) {
	compareT5(t, randomT5(t), [][]int32{randomTokens(1, 150), randomTokens(2, 4), randomTokens(3, 9)},
		[][]int32{randomTokens(4, 3), randomTokens(5, 140), randomTokens(6, 1)}, 1)
}

func TestT5KeepsToItsVocabulary(t *testing.T) {
	m := randomT5(t)
	vocabulary, inputs := []int32{30, 7, 12}, [][]int32{{3, 4, 5}, {20, 21, 22, 23, 24}, {9}}
	for _, beams := range []int{1, 3} {
		options := GenerateOptions{MaxTokens: 6, Beams: beams}
		before := torch.LiveTensors()
		together, err := m.Generate(t.Context(), inputs, vocabulary, options)
		if err != nil || torch.LiveTensors() != before {
			t.Fatalf("%d tensors leaked: %v", torch.LiveTensors()-before, err)
		}
		for i, input := range inputs {
			alone, err := m.Generate(t.Context(), inputs[i:i+1], vocabulary, options)
			if err != nil || !slices.Equal(alone[0].Tokens, together[i].Tokens) {
				t.Errorf("input %d gives %v alone and %v in a batch: %v", i, alone, together[i].Tokens, err)
			}
			for _, answer := range append(together[i].Others, together[i]) {
				if allowed := tokenSet(vocabulary, input); !slices.Equal(tokenSet(allowed, answer.Tokens), allowed) {
					t.Errorf("input %v gives %v", input, answer.Tokens)
				}
			}
		}
	}
	torchtest.Run(t, func() error {
		targets := [][]int32{{8}, {30}, {1}}
		logits := m.Logits(inputs, targets, nil).Floats()
		var want float64
		for row, target := range targets {
			var total float64
			for _, token := range tokenSet(vocabulary, slices.Concat(targets...)) {
				total += math.Exp(float64(logits[row*m.Vocabulary+int(token)]))
			}
			want += math.Log(total) - float64(logits[row*m.Vocabulary+int(target[0])])
		}
		torchtest.Near(t, "loss", m.Loss(inputs, targets, vocabulary).Floats(), []float32{float32(want)}, 1e-5)
		return nil
	})
}

func TestFlanT5AsTransformers5SavesIt(t *testing.T) {
	placement, folder := torchtest.Require(t), t.TempDir()
	with := func(settings string) []byte { return []byte(strings.Replace(tinyT5Config, "{", "{"+settings+",", 1)) }
	original, err := Random(with(`"tie_word_embeddings": false`), placement, NewT5)
	if err != nil {
		t.Fatal(err)
	}
	defer original.Close()
	original.config = with(`"tie_word_embeddings": true, "scale_decoder_outputs": false`)
	torchtest.Run(t, func() error {
		if err := original.Save(folder); err != nil {
			return err
		}
		repository, err := hub.Open(t.Context(), folder)
		if err != nil {
			return err
		}
		loaded, err := Load(t.Context(), repository, placement, NewT5)
		if err != nil {
			return err
		}
		defer loaded.Close()
		tokens := [][]int32{{5, 7, 1}}
		torchtest.Near(t, "logits", loaded.Logits(tokens, tokens, nil).Floats(), original.Logits(tokens, tokens, nil).Floats(), 1e-6)
		return nil
	})
}
