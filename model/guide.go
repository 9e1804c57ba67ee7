package model

import (
	"math"
	"slices"
	"strings"

	"textsql/model/torch"
)

// A Language says which texts a model may write.
type Language interface {
	// Finish returns what would make text a whole answer, and false if nothing can.
	// If plainOnly, it returns no ending that is far-fetched.
	Finish(text string, plainOnly bool) (Ending, bool)
}

// An Ending is a short way to finish a text.
type Ending struct {
	// Text is empty where the answer may stop.
	Text string
	// FarFetched marks a text that can still come right, but is more likely a slip. The model may
	// go on with it. If the guide then has to overrule it, the answer is taken back to before the slip.
	FarFetched bool
	// Free marks a text that the language does not govern, which may run into the limit on tokens.
	Free bool
}

// A Mender is a Language that can correct an earlier slip in a text that it refuses.
type Mender interface {
	// Mend returns the edits, in order, after which text is allowed or, if it is to be whole, may stop.
	Mend(text string, whole bool) []Edit
}

// An Edit puts Text in the place of the bytes from Start to End.
type Edit struct {
	Start, End int
	Text       string
}

// Apply returns text with the edit made.
func (e Edit) Apply(text string) string { return text[:e.Start] + e.Text + text[e.End:] }

// A Guide keeps answers within their languages. It always holds an ending that fits
// into the tokens that are left, so an answer is finished in time, whatever the model prefers.
type Guide struct {
	Spelling *Spelling
	// Languages has an entry for each prompt. Nil leaves that answer alone.
	Languages []Language
	// Positions, unless 0, is the most tokens of a prompt and its answer together.
	Positions int
}

// A Spelling relates a model's tokens to text.
type Spelling struct {
	pieces []string
	tokens map[string]int32
}

// NewSpelling takes the bytes that each token adds to a text, as Tokenizer.Pieces gives them.
func NewSpelling(pieces []string) *Spelling {
	s := &Spelling{pieces: pieces, tokens: make(map[string]int32, len(pieces))}
	for token, piece := range pieces {
		s.tokens[piece] = int32(token)
	}
	return s
}

// among renumbers the spelling for a search on positions in tokens, of which endings may use only the common ones.
func (s *Spelling) among(tokens, common []int32) *Spelling {
	fewer := &Spelling{tokens: map[string]int32{}}
	for _, token := range tokens {
		fewer.pieces = append(fewer.pieces, s.piece(token))
	}
	for _, position := range common {
		fewer.tokens[fewer.pieces[position]] = position
	}
	return fewer
}

// piece is empty for the rows that pad a model's vocabulary.
func (s *Spelling) piece(token int32) string {
	if int(token) >= len(s.pieces) {
		return ""
	}
	return s.pieces[token]
}

// spell returns the fewest tokens that make up text. The tokenizer will not do, as text may start within a word.
func (s *Spelling) spell(text string) (tokens []int32, ok bool) {
	const longest = 16
	type choice struct{ count, end int }
	best := make([]choice, len(text)+1)
	for start := len(text) - 1; start >= 0; start-- {
		best[start].count = len(text) + 1
		for end := min(len(text), start+longest); end > start; end-- {
			if best[end].count+1 >= best[start].count {
				continue
			}
			if _, found := s.tokens[text[start:end]]; found {
				best[start] = choice{best[end].count + 1, end}
			}
		}
	}
	if best[0].count > len(text) {
		return nil, false
	}
	for start := 0; start < len(text); start = best[start].end {
		tokens = append(tokens, s.tokens[text[start:best[start].end]])
	}
	return tokens, true
}

// edited makes an edit in tokens, and spells anew only those that it touches.
func (s *Spelling) edited(tokens []int32, edit Edit) ([]int32, bool) {
	first, start := 0, 0
	// What is added at the end goes with the last token.
	for ; first < len(tokens)-1 && start+len(s.piece(tokens[first])) <= edit.Start; first++ {
		start += len(s.piece(tokens[first]))
	}
	last, touched := first, ""
	for ; start+len(touched) < edit.End || last == first; last++ {
		if last == len(tokens) {
			return nil, false
		}
		touched += s.piece(tokens[last])
	}
	spelled, ok := s.spell(touched[:edit.Start-start] + edit.Text + touched[edit.End-start:])
	return slices.Concat(tokens[:first], spelled, tokens[last:]), ok
}

// guidance is what the guide knows of a hypothesis.
type guidance struct {
	language Language // nil for an answer that is not guided
	text     string
	ending   []int32
	free     bool
	// beforeSlip is the last hypothesis that was not far-fetched, while this one is.
	beforeSlip *hypothesis
	// plainUntil is the number of tokens up to which nothing far-fetched is allowed.
	plainUntil int
	mends      int
}

// mostMends bounds the corrections of one answer. They need not lengthen it, so the limit on tokens does not.
const mostMends = 32

// likeliest is the most tokens that are checked for one place in an answer.
const likeliest = 32

func (g *generation) startGuidance(prompt int) guidance {
	if g.Guide == nil || g.Guide.Languages[prompt] == nil {
		return guidance{}
	}
	language := g.Guide.Languages[prompt]
	ending, found := language.Finish("", false)
	tokens, spelled := g.Guide.Spelling.spell(ending.Text)
	if !found || !spelled {
		return guidance{} // No answer could be promised.
	}
	return guidance{language: language, ending: tokens, free: ending.Free}
}

// budget is the most tokens of a prompt's answer, its stop token included.
func (g *generation) budget(prompt int) int {
	if g.Guide.Positions == 0 {
		return g.MaxTokens
	}
	return min(g.MaxTokens, g.Guide.Positions-len(g.prompts[prompt]))
}

// admit extends the hypothesis in a row by a token, if the guide allows that.
func (g *generation) admit(h hypothesis, row int, token int32, plainOnly bool) (hypothesis, bool) {
	next := h.extended(row, token)
	if h.language == nil {
		return next, true
	}
	piece := g.Guide.Spelling.piece(token)
	if slices.Contains(g.Stop, token) {
		return next, len(h.ending) == 0
	} else if piece == "" {
		return next, h.free
	}
	next.text += piece
	if farFetched, found := g.findEnding(&next, plainOnly || len(h.tokens) < h.plainUntil); found {
		if !farFetched {
			next.beforeSlip = nil
		} else if h.beforeSlip == nil {
			next.beforeSlip = new(h)
		}
		return next, true
	}
	// The ending in hand stays good, even where a new search finds only a longer one.
	if len(h.ending) == 0 || token != h.ending[0] {
		return next, false
	}
	next.ending = h.ending[1:]
	return next, true
}

// findEnding gives h an ending for its text, if there is one that fits its budget.
func (g *generation) findEnding(h *hypothesis, plainOnly bool) (farFetched, found bool) {
	ending, found := h.language.Finish(h.text, plainOnly)
	tokens, spelled := g.Guide.Spelling.spell(ending.Text)
	if !found || !spelled || !ending.Free && len(h.tokens)+len(tokens) >= g.budget(h.prompt) {
		return false, false
	}
	h.ending, h.free = tokens, ending.Free
	return ending.FarFetched, true
}

// mend lets a refused token stand, if the language can correct what came before it.
func (g *generation) mend(h hypothesis, row int, token int32) (hypothesis, bool) {
	mender, mends := h.language.(Mender)
	if !mends || !g.revises || h.mends == mostMends {
		return h, false
	}
	next, stops := h.extended(row, token), slices.Contains(g.Stop, token)
	if stops { // The model is asked again.
		next.tokens = h.tokens
	} else {
		next.text += g.Guide.Spelling.piece(token)
	}
	edits := mender.Mend(next.text, stops)
	for _, edit := range edits {
		var spelled bool
		if next.tokens, spelled = g.Guide.Spelling.edited(next.tokens, edit); !spelled {
			return h, false
		}
		next.text = edit.Apply(next.text)
	}
	// A correction that only takes the token away would have the model choose it again.
	if next.text == h.text || edits == nil {
		return h, false
	}
	next.mends++
	next.beforeSlip, next.unread = nil, len(next.tokens)-1-sharedLength(h.tokens, next.tokens[:len(next.tokens)-1])
	_, found := g.findEnding(&next, true)
	return next, found
}

// steering returns the token that brings a hypothesis nearer to its end, or -1 if it is not guided.
func (g *generation) steering(h hypothesis) int32 {
	switch {
	case h.language == nil:
		return -1
	case len(h.ending) == 0:
		return g.Stop[0]
	}
	return h.ending[0]
}

// overrule returns what follows h when the guide has refused the model's choice. scores are those of all tokens.
func (g *generation) overrule(h hypothesis, row int, choice int32, scores *torch.Tensor) hypothesis {
	if next, mended := g.mend(h, row, choice); mended {
		return next
	}
	if h.beforeSlip != nil && len(h.beforeSlip.tokens) > 0 && g.revises {
		back := *h.beforeSlip
		back.parent, back.unread, back.plainUntil, back.mends = row, 0, len(h.tokens)+1, h.mends
		return back
	}
	wanted := 1
	if g.Temperature > 0 {
		wanted = likeliest
	}
	if g.TopK > 0 {
		wanted = min(wanted, g.TopK)
	}
	values, indices := scores.TopK(min(likeliest, scores.Size(0)))
	logits := values.Floats()
	var allowed []hypothesis
	var allowedLogits []float32
	for rank, token := range indices.Ints() {
		if len(allowed) == wanted || math.IsInf(float64(logits[rank]), -1) {
			break
		} else if g.stalls(h, int32(token)) {
			continue
		}
		if next, ok := g.admit(h, row, int32(token), h.beforeSlip == nil); ok {
			allowed = append(allowed, next)
			allowedLogits = append(allowedLogits, logits[rank])
		}
	}
	switch len(allowed) {
	case 0:
		next, _ := g.admit(h, row, g.steering(h), false)
		return next
	case 1:
		return allowed[0]
	}
	return allowed[g.draw(torch.FromFloats(allowedLogits).Div(g.Temperature).Softmax(0).Floats(), h.prompt)]
}

// stalls reports more white space after some, which is always allowed and only puts the choice off.
func (g *generation) stalls(h hypothesis, token int32) bool {
	const blank = " \t\r\n"
	return strings.TrimRight(h.text, blank) != h.text && strings.Trim(g.Guide.Spelling.piece(token), blank) == "" && !slices.Contains(g.Stop, token)
}
