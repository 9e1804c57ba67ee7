// Package jolt is JOLT-SQL (Song et al. 2025): Train tunes one model to link a
// schema and to write SQL, and Open answers with it. The files follow the paper:
//
//	example.go         3.1       prompts with a marker after each schema item
//	mask.go, model.go  3.2, 3.3  the attention mask, the linking head and the two losses
//	loss.go, noise.go  3.4       the joint loss, and noisy schema sampling
//	link.go, write.go            inference: link, prune and write
//	train.go, data.go            the settings of Table 10, and the baselines of Table 6
//
// A prompt has three parts. The prefix holds the question, the schema has a
// marker after each item, and the query is all that follows. The first two, here
// called the context, never attend to the query. So one pass over the context
// gives the items' probabilities, and the query then runs against its keys and
// values: the paper's extra pass, to choose the noise, is not needed.
package jolt

import "slices"

// contextMask says, row by row from first on, which of the context's tokens
// each of them may see (the paper's equation 3).
func (e *encodedExample) contextMask(first int, bidirectional bool) []bool {
	start, end := int(e.Schema.Start), int(e.Schema.End)
	all := slices.Repeat([]bool{true}, end)
	unmarked := slices.Clone(all)
	for _, marker := range e.Markers {
		unmarked[marker] = false
	}
	mask := make([]bool, (end-first)*end)
	for row := first; row < end; row++ {
		visible, reach := unmarked, row+1
		if !unmarked[row] {
			visible = all
		}
		if bidirectional && row >= start {
			reach = end
		}
		copy(mask[(row-first)*end:], visible[:reach])
	}
	return mask
}

// keptRows lists the context's tokens that remain when the schema is pruned to
// the selected items, and its markers are dropped. They are what the query may
// see in training (equation 4), and all that it is given in prediction.
func (e *encodedExample) keptRows(selected []bool) []int {
	dropped := make([]bool, e.Schema.End)
	for i, keep := range e.Block.Keep(selected) {
		for row := e.Elements[i].Start; row < e.Elements[i].End && !keep; row++ {
			dropped[row] = true
		}
	}
	for _, marker := range e.Markers {
		dropped[marker] = true
	}
	var rows []int
	for row, drop := range dropped {
		if !drop {
			rows = append(rows, row)
		}
	}
	return rows
}

// Pruned returns the prompt with only the selected items and no markers. It
// deletes tokens and does not tokenize again, so the rest are as in training.
func (e *encodedExample) Pruned(selected []bool) []int32 {
	var tokens []int32
	for _, row := range e.keptRows(selected) {
		tokens = append(tokens, e.IDs[row])
	}
	return append(tokens, e.IDs[e.Schema.End:]...)
}

// Everything selects all of the example's items.
func (e *encodedExample) Everything() []bool { return slices.Repeat([]bool{true}, len(e.Block.Items)) }
