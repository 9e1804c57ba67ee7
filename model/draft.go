package model

import "slices"

// A step of few rows is bound by reading the weights, so further tokens in it cost little.
// They are drafts: guesses at how an answer goes on. One is kept only if it is what the search
// then chooses anyway, so drafts change the time and not the answers.
const (
	// draftsInStep are shared among the rows, so that a large batch gets none.
	draftsInStep = 8
	// rememberedTokens bounds the finished answers that drafts are also taken from.
	rememberedTokens = 4096
)

// draft guesses at most limit tokens: those that followed where the end of the answer
// stood before. That finds the schema's names in the prompt, and the model's habits in its other answers.
func (g *generation) draft(h hypothesis, limit int) []int32 {
	if limit < 1 {
		return nil
	}
	own := slices.Concat(g.prompts[h.prompt], h.tokens)
	var following []int32
	matched := 0
	for _, source := range [][]int32{own, g.written} {
		for end := len(source) - 1; end > 0; end-- {
			length := 0
			for length < min(end, len(own), draftsInStep) && source[end-1-length] == own[len(own)-1-length] {
				length++
			}
			if length > matched {
				following, matched = source[end:], length
			}
		}
	}
	// The longer the match, the likelier it goes on.
	return following[:min(len(following), limit, matched+1)]
}

func (g *generation) remember(answer []int32) {
	g.written = append(g.written, answer...)
	g.written = g.written[max(0, len(g.written)-rememberedTokens):]
}
