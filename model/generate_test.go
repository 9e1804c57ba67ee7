package model

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// tinyPrompts differ in length, share beginnings, repeat, and fill more than one pass.
func tinyPrompts() [][]int32 {
	shared := randomTokens(0, 9)
	prompts := [][]int32{shared, shared, shared[:4], {7}, randomTokens(1, prefillTokens)}
	for seed := range uint64(8) {
		prompts = append(prompts, slices.Concat(shared[:seed], randomTokens(seed+2, 3+int(seed%3))))
	}
	return prompts
}

func generate(t *testing.T, decoder *Decoder, prompts [][]int32, options GenerateOptions) []Answer {
	t.Helper()
	before := torch.LiveTensors()
	answers, err := Generate(t.Context(), decoder, prompts, options)
	if err != nil {
		t.Fatal(err)
	}
	if leaked := torch.LiveTensors() - before; leaked != 0 {
		t.Errorf("%d tensors leaked", leaked)
	}
	return answers
}

func TestGreedyEqualsRunningTheWholeTextEachTime(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("qwen2", `, "tie_word_embeddings": false`))
	addTrainedLoRA(t, decoder, 0)
	options, prompts := GenerateOptions{MaxTokens: spareLength + 5, Stop: decoder.StopTokens()}, tinyPrompts()
	want := make([]Answer, len(prompts))
	torchtest.Run(t, func() error {
		for index, prompt := range prompts {
			answer := Answer{Tokens: []int32{}, Cut: true}
			for answer.Cut && len(answer.Tokens) < options.MaxTokens {
				text := slices.Concat(prompt, answer.Tokens)
				torch.Scope(func() {
					token := int32(decoder.Logits(decoder.Forward(Sequence{Tokens: text, Rows: []int{len(text) - 1}})).ArgMax(1).Float())
					if answer.Cut = !slices.Contains(options.Stop, token); answer.Cut {
						answer.Tokens = append(answer.Tokens, token)
					}
				})
			}
			want[index] = answer
		}
		return decoder.Freeze()
	})
	if !slices.ContainsFunc(want, func(a Answer) bool { return a.Cut }) || !slices.ContainsFunc(want, func(a Answer) bool { return !a.Cut }) {
		t.Fatal("the test needs answers that stop and answers that are cut")
	}
	for _, options.BatchSize = range []int{0, 3} {
		if got := generate(t, decoder, prompts, options); !reflect.DeepEqual(got, want) {
			t.Errorf("in batches of %d:\ngot  %v\nwant %v", options.BatchSize, got, want)
		}
	}
}

func TestSamplesFollowTheDistribution(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	prompt := randomTokens(1, 2)
	var probabilities []float32
	var likeliest []int
	torchtest.Run(t, func() error {
		values, indices := decoder.Logits(decoder.Forward(Sequence{Tokens: prompt, Rows: []int{1}})).Div(0.5).Softmax(1).TopK(2)
		probabilities, likeliest = values.Floats(), indices.Ints()
		return nil
	})
	first, second := float64(probabilities[0]), float64(probabilities[1])
	for _, c := range []struct {
		options GenerateOptions
		want    float64
	}{{GenerateOptions{}, first}, {GenerateOptions{TopK: 2}, first / (first + second)}, {GenerateOptions{TopP: first + second/2}, first / (first + second)}, {GenerateOptions{TopP: first / 2}, 1}} {
		c.options.Temperature, c.options.MaxTokens = 0.5, 1
		const draws = 600
		share := 0.0
		for _, answer := range generate(t, decoder, slices.Repeat([][]int32{prompt}, draws), c.options) {
			if int(answer.Tokens[0]) == likeliest[0] {
				share += 1.0 / draws
			}
		}
		if math.Abs(share-c.want) > 0.06 {
			t.Errorf("%+v: the likeliest token came in %.2f of the draws, want %.2f", c.options, share, c.want)
		}
	}
}

func TestASampleDependsOnItsSeedAndNotOnItsBatch(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	options, prompts := GenerateOptions{MaxTokens: 8, Temperature: 1, TopK: 10, Seed: 1}, tinyPrompts()[5:]
	together := generate(t, decoder, prompts, options)
	if alone := generate(t, decoder, prompts[3:4], options); !reflect.DeepEqual(alone[0], together[3]) {
		t.Errorf("alone %v, in a batch %v", alone[0], together[3])
	}
	options.Seed++
	if reflect.DeepEqual(generate(t, decoder, prompts, options), together) {
		t.Error("another seed gave the same samples")
	}
}

func TestHooksBindEverySearch(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	for _, options := range []GenerateOptions{{}, {Temperature: 2}, {Temperature: 2, TopK: 5}, {Beams: 3}} {
		options.MaxTokens = 9
		options.Allow = func(prompt int, answer []int32) []int32 { return []int32{int32(10*prompt + len(answer))} }
		options.Complete = func(prompt int, answer []int32) bool { return len(answer) == 3-prompt }
		answers := generate(t, decoder, [][]int32{{5}, {6, 7}}, options)
		if !slices.Equal(answers[0].Tokens, []int32{0, 1, 2}) || !slices.Equal(answers[1].Tokens, []int32{10, 11}) || answers[0].Cut {
			t.Errorf("%+v: got %v", options, answers)
		}
	}
}

func TestGenerateRefusesBadRequests(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	for name, prompt := range map[string][]int32{"empty": {}, "too long": randomTokens(1, 2049), "unknown token": {tinyVocabulary}} {
		if _, err := Generate(t.Context(), decoder, [][]int32{prompt}, GenerateOptions{MaxTokens: 1}); err == nil {
			t.Errorf("a prompt that is %s was accepted", name)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	options := GenerateOptions{MaxTokens: 9, Complete: func(int, []int32) bool { cancel(); return false }}
	if _, err := Generate(ctx, decoder, [][]int32{{5}}, options); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func TestBeamMarginSpansGreedyToFullSearch(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	search := func(beams int, margin float64) (texts [][]int32) {
		for _, answer := range generate(t, decoder, tinyPrompts()[5:], GenerateOptions{MaxTokens: 12, Stop: decoder.StopTokens(), Beams: beams, BeamMargin: margin}) {
			texts = append(texts, answer.Tokens)
		}
		return texts
	}
	greedy, full := search(1, 0), search(4, 0)
	if reflect.DeepEqual(greedy, full) || !reflect.DeepEqual(search(4, 1e-9), greedy) || !reflect.DeepEqual(search(4, 1e9), full) {
		t.Errorf("greedy %v, full %v, narrow %v, wide %v", greedy, full, search(4, 1e-9), search(4, 1e9))
	}
}
