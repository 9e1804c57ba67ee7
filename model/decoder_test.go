package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

const tinyVocabulary = 40

func tinyConfig(kind, more string) []byte {
	return fmt.Appendf(nil, `{"model_type": %q, "vocab_size": %d, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3,
		"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 2048, "eos_token_id": [1, 2] %s}`, kind, tinyVocabulary, more)
}

// tinyDecoder has weights large enough that its output depends on all of its input.
func tinyDecoder(t testing.TB, placement torch.Placement, config []byte) *Decoder {
	t.Helper()
	var decoder *Decoder
	torchtest.Run(t, func() (err error) {
		torch.Seed(1)
		if decoder, err = Random(config, placement, NewDecoder); err != nil {
			return err
		}
		for _, linear := range decoder.linears {
			torch.Do("mul_.Tensor", linear.Weight.Tensor, 4)
		}
		return nil
	})
	t.Cleanup(decoder.Close)
	return decoder
}

// addTrainedLoRA attaches an adapter that, unlike a new one, changes the output.
func addTrainedLoRA(t testing.TB, decoder *Decoder, dropout float64) {
	t.Helper()
	torchtest.Run(t, func() error {
		torch.Seed(2)
		err := decoder.AddLoRA(LoRA{Rank: 4, Alpha: 8, Dropout: dropout})
		for _, parameter := range decoder.Trainable() {
			parameter.Tensor.Detach().CopyFrom(torch.Normal(0.6/float64(decoder.HeadWidth), parameter.Tensor.Shape()...))
		}
		return err
	})
}

func randomTokens(seed uint64, count int) []int32 {
	random, tokens := rand.New(rand.NewPCG(seed, 0)), make([]int32, count)
	for index := range tokens {
		tokens[index] = 3 + random.Int32N(tinyVocabulary-3)
	}
	return tokens
}

// gradients returns the logits of what forward computes, then all gradients of a loss on them.
func gradients(decoder *Decoder, forward func() *torch.Tensor) (logits, all []float32) {
	torch.Scope(func() {
		torch.Seed(3)
		scores := decoder.Logits(forward())
		torch.CrossEntropy(scores, Indices(randomTokens(9, scores.Size(0)))).Backward()
		logits = scores.Floats()
		for _, parameter := range decoder.Trainable() {
			all = append(all, parameter.Tensor.Grad().Floats()...)
			parameter.Tensor.SetGrad(nil)
		}
	})
	return logits, all
}

func sameResults(t *testing.T, decoder *Decoder, tolerance float64, got, want func() *torch.Tensor) {
	t.Helper()
	torchtest.Run(t, func() error {
		before := torch.LiveTensors()
		wantLogits, wantGradients := gradients(decoder, want)
		gotLogits, gotGradients := gradients(decoder, got)
		torchtest.Near(t, "logits", gotLogits, wantLogits, tolerance)
		torchtest.Near(t, "gradients", gotGradients, wantGradients, tolerance)
		if leaked := torch.LiveTensors() - before; leaked != 0 {
			t.Errorf("%d tensors leaked", leaked)
		}
		return nil
	})
}

func TestPackingAndChoosingRowsChangeNothing(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("qwen2", ""))
	addTrainedLoRA(t, decoder, 0)
	sequences := []Sequence{{Tokens: randomTokens(1, 9), Rows: []int{8, 2}}, {Tokens: randomTokens(2, 4)}, {Tokens: randomTokens(3, 6), Rows: []int{4}}}
	sameResults(t, decoder, 1e-4, func() *torch.Tensor { return decoder.Forward(sequences...) }, func() *torch.Tensor {
		alone := func(s Sequence) *torch.Tensor {
			return decoder.Forward(Sequence{Tokens: s.Tokens, Rows: countFrom(0, len(s.Tokens))}).Rows(s.Rows)
		}
		return torch.Cat(0, alone(sequences[0]), alone(sequences[2]))
	})
}

func TestSecondPassOverAPastEqualsOneMaskedPass(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	addTrainedLoRA(t, decoder, 0)
	tokens, kept := randomTokens(1, 12), []int{0, 1, 5, 7}
	mask := make([]bool, 12*12)
	for cell := range mask {
		row, column := cell/12, cell%12
		mask[cell] = column <= row && (row < 8 || column >= 8 || slices.Contains(kept, column))
	}
	for _, checkpointing := range []bool{false, true} {
		sameResults(t, decoder, 1e-4, func() *torch.Tensor {
			decoder.Checkpointing = checkpointing
			var past Past
			decoder.Forward(Sequence{Tokens: tokens[:8], Remember: &past})
			return decoder.Forward(Sequence{Tokens: tokens[8:], Positions: countFrom(8, 4), Past: &past, PastRows: kept, Rows: []int{1, 3}})
		}, func() *torch.Tensor {
			decoder.Checkpointing = false
			return decoder.Forward(Sequence{Tokens: tokens, Mask: mask, Rows: []int{9, 11}})
		})
	}
}

func TestCheckpointingReplaysDropout(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	addTrainedLoRA(t, decoder, 0.3)
	decoder.Training = true
	with := func(checkpointing bool) func() *torch.Tensor {
		return func() *torch.Tensor {
			decoder.Checkpointing = checkpointing
			return decoder.Forward(Sequence{Tokens: randomTokens(1, 12), Rows: []int{3, 11}})
		}
	}
	sameResults(t, decoder, 1e-5, with(true), with(false))
}

func TestBothProductRoutesAgree(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("qwen2", `, "tie_word_embeddings": true`))
	if err := decoder.TrainAll(); err != nil {
		t.Fatal(err)
	}
	addTrainedLoRA(t, decoder, 0)
	defer func(before bool) { preferOneDNN = before }(preferOneDNN)
	through := func(oneDNN bool) func() *torch.Tensor {
		return func() *torch.Tensor {
			preferOneDNN = oneDNN
			return decoder.Forward(Sequence{Tokens: randomTokens(1, 12), Rows: []int{3, 11}})
		}
	}
	sameResults(t, decoder, 1e-4, through(true), through(false))
}
