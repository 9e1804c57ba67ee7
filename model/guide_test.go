package model

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// languageOf makes a Language of a function.
type languageOf func(text string, plainOnly bool) (Ending, bool)

func (l languageOf) Finish(text string, plainOnly bool) (Ending, bool) { return l(text, plainOnly) }

// letters spells each token as one character.
func letters(tokens ...int32) string {
	var text strings.Builder
	for _, token := range tokens {
		text.WriteRune('A' + token)
	}
	return text.String()
}

func guideOf(language languageOf) *Guide {
	pieces := make([]string, tinyVocabulary)
	for token := range pieces {
		pieces[token] = letters(int32(token))
	}
	return &Guide{Spelling: NewSpelling(pieces), Languages: []Language{language}}
}

func TestAFarFetchedStartIsTakenBackOnlyIfItFails(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	prompts := [][]int32{randomTokens(3, 6)}
	answer := func(language languageOf) string {
		options := GenerateOptions{MaxTokens: 12, Stop: []int32{tinyVocabulary}, Guide: guideOf(language)}
		return letters(generate(t, decoder, prompts, options)[0].Tokens...)
	}
	own := []rune(answer(func(string, bool) (Ending, bool) { return Ending{Free: true}, true }))
	slip, failure := string(own[:3]), string(own[:7])
	// farFetched doubts the model's own third token, and refuses the texts that start with refused.
	farFetched := func(refused string) languageOf {
		return func(text string, plainOnly bool) (Ending, bool) {
			doubted := strings.HasPrefix(text, slip)
			return Ending{FarFetched: doubted, Free: true}, !strings.HasPrefix(text, refused) && (!doubted || !plainOnly)
		}
	}
	if got := answer(farFetched("never")); got != string(own) {
		t.Errorf("a far-fetched answer that came right was changed from %s to %s", string(own), got)
	}
	// The cache must be as if the slip had never been written.
	if got, want := answer(farFetched(failure)), answer(farFetched(slip)); got != want || strings.HasPrefix(got, slip) {
		t.Errorf("taken back, the answer is %s; refused at once, %s", got, want)
	}
}

// censor refuses the texts that start with a slip, and mends them by an edit.
type censor struct {
	slip string
	edit Edit
}

func (c censor) Finish(text string, _ bool) (Ending, bool) {
	return Ending{Free: true}, !strings.HasPrefix(text, c.slip)
}

func (c censor) Mend(string, bool) []Edit { return []Edit{c.edit} }

func TestAMendedAnswerGoesOnAsIfItWereWrittenSo(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	prompts := [][]int32{randomTokens(3, 6), randomTokens(4, 9)}
	options := GenerateOptions{MaxTokens: 16, Stop: []int32{tinyVocabulary}}
	own := generate(t, decoder, prompts, options)
	mended := slices.Concat(own[0].Tokens[:1], []int32{7, 8}, own[0].Tokens[2:6])
	options.MaxTokens -= len(mended)
	rest := generate(t, decoder, [][]int32{slices.Concat(prompts[0], mended)}, options)[0].Tokens

	options.MaxTokens, options.Guide = 16, guideOf(nil)
	slip := censor{letters(own[0].Tokens[:6]...), Edit{len(letters(own[0].Tokens[:1]...)), len(letters(own[0].Tokens[:2]...)), letters(7, 8)}}
	// Beside many other rows, the mended one is read by another route.
	for _, others := range []int{1, 24} {
		options.Guide.Languages = append([]Language{slip}, make([]Language, others)...)
		got := generate(t, decoder, slices.Concat(prompts[:1], slices.Repeat(prompts[1:], others)), options)
		if want := slices.Concat(mended, rest); !slices.Equal(got[0].Tokens, want) || !slices.Equal(got[others].Tokens, own[1].Tokens) {
			t.Errorf("got %v, want %v and %v", got, want, own[1].Tokens)
		}
	}
}

func TestCorrectionsThatLeadBackToTheSlipEnd(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	prompts, options := [][]int32{randomTokens(3, 6)}, GenerateOptions{MaxTokens: 16, Stop: []int32{tinyVocabulary}}
	own := generate(t, decoder, prompts, options)[0].Tokens
	for _, kept := range []int{5, 3} {
		slip := censor{letters(own[:6]...), Edit{len(letters(own[:kept]...)), len(letters(own[:6]...)), ""}}
		options.Guide = guideOf(nil)
		options.Guide.Languages = []Language{slip}
		if got := generate(t, decoder, prompts, options)[0].Tokens; !slices.Equal(got[:5], own[:5]) || got[5] == own[5] {
			t.Errorf("got %v in place of %v", got, own)
		}
	}
}

// stepwise hides a decoding's revise, so that it gets no drafts, and counts the steps of either kind.
type stepwise struct {
	*Decoder
	drafts bool
	steps  *int
}

type countedDecoding struct {
	Decoding
	steps *int
}

type countedReviser struct{ countedDecoding }

func (s stepwise) Start(prompts [][]int32) (Decoding, *torch.Tensor) {
	decoding, logits := s.Decoder.Start(prompts)
	if s.drafts {
		return countedReviser{countedDecoding{decoding, s.steps}}, logits
	}
	return countedDecoding{decoding, s.steps}, logits
}

func (c countedDecoding) Step(tokens []int32) *torch.Tensor {
	*c.steps++
	return c.Decoding.Step(tokens)
}

func (c countedReviser) revise(kept []int, tokens [][]int32) *torch.Tensor {
	*c.steps++
	return c.Decoding.(reviser).revise(kept, tokens)
}

func TestDraftsSaveStepsAndChangeNoAnswer(t *testing.T) {
	decoder := tinyDecoder(t, torchtest.Require(t), tinyConfig("llama", ""))
	// The second of two equal prompts can copy the first one's answer.
	prompts := slices.Repeat(tinyPrompts()[5:8], 2)
	for _, options := range []GenerateOptions{{BatchSize: 1}, {BatchSize: 3}, {BatchSize: 3, Temperature: 0.2, TopK: 2}} {
		options.MaxTokens, options.Stop = 30, decoder.StopTokens()
		var plainSteps, draftedSteps int
		plain, err := Generate(t.Context(), stepwise{decoder, false, &plainSteps}, prompts, options)
		drafted, draftedErr := Generate(t.Context(), stepwise{decoder, true, &draftedSteps}, prompts, options)
		if err != nil || draftedErr != nil || !reflect.DeepEqual(plain, drafted) {
			t.Errorf("%+v: drafts changed %v (%v) to %v (%v)", options, plain, err, drafted, draftedErr)
		}
		if options.BatchSize == 1 && draftedSteps >= plainSteps {
			t.Errorf("%d steps with drafts, and %d without", draftedSteps, plainSteps)
		}
	}
}

func TestAnEditMayAddToTheEndButNotPassIt(t *testing.T) {
	spelling := NewSpelling([]string{"a", "b", "c"})
	if got, ok := spelling.edited([]int32{0, 1}, Edit{2, 2, "c"}); !ok || !slices.Equal(got, []int32{0, 1, 2}) {
		t.Errorf("got %v, %v", got, ok)
	}
	if got, ok := spelling.edited([]int32{0, 1}, Edit{1, 3, "c"}); ok {
		t.Errorf("got %v", got)
	}
}
