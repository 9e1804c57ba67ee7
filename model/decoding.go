package model

import (
	"slices"

	"textsql/model/torch"
)

// prefillTokens bounds the tokens of one pass over prompts, and so its activations.
const prefillTokens = 1024

// decoding is a Decoder's state during generation. In its cache the prompts are padded on the left.
type decoding struct {
	*Decoder
	cache        Cache
	promptLength int     // of the longest prompt
	padding      []int   // for each row
	columns      [][]int // for each row, where the cache has the tokens of its answer
}

// Start makes a Decoder a Generator. It reads the prompts without padding, and what they begin with in common once.
func (d *Decoder) Start(prompts [][]int32) (Decoding, *torch.Tensor) {
	state := &decoding{Decoder: d, columns: make([][]int, len(prompts))}
	for _, prompt := range prompts {
		if len(prompt) == 0 || len(prompt) > d.MaxPositions {
			torch.Fail("a prompt has %d tokens, and the model takes from 1 to %d", len(prompt), d.MaxPositions)
		}
		state.promptLength = max(state.promptLength, len(prompt))
	}
	for _, prompt := range prompts {
		state.padding = append(state.padding, state.promptLength-len(prompt))
	}
	return state, torch.Scoped(func() *torch.Tensor {
		pasts, hidden := d.prefill(prompts)
		logits := d.Logits(hidden)
		for layer := range d.Layers {
			torch.Scope(func() {
				padded := torch.Zeros(d.DType, d.Device, 2, len(prompts), d.KeyHeads, state.promptLength, d.HeadWidth)
				for row, past := range pasts {
					for part, tensor := range []*torch.Tensor{past.keys[layer], past.values[layer]} {
						padded.Select(0, part).Select(0, row).Narrow(1, state.padding[row], past.length).CopyFrom(tensor.Transpose(0, 1))
						tensor.Free()
					}
				}
				state.cache.Append(layer, padded.Select(0, 0), padded.Select(0, 1))
			})
		}
		return logits
	})
}

// prefill returns each prompt's keys and values, and the state of its last token.
// In dictionary order, a prompt's longest shared beginning is with the one before it.
func (d *Decoder) prefill(prompts [][]int32) ([]Past, *torch.Tensor) {
	order := countFrom(0, len(prompts))
	slices.SortFunc(order, func(a, b int) int { return slices.Compare(prompts[a], prompts[b]) })
	pasts, ranks := make([]Past, len(prompts)), make([]int, len(prompts))
	var states []*torch.Tensor
	var pass []Sequence
	tokens := 0
	for rank, row := range order {
		ranks[row] = rank
		sequence := Sequence{Tokens: prompts[row], Remember: &pasts[row]}
		if rank > 0 {
			// The last token is always run, for its state.
			if shared := sharedLength(prompts[order[rank-1]], prompts[row][:len(prompts[row])-1]); shared > 0 {
				sequence.Tokens, sequence.Past, sequence.PastRows = prompts[row][shared:], &pasts[order[rank-1]], countFrom(0, shared)
			}
		}
		sequence.Rows = []int{len(sequence.Tokens) - 1}
		pass = append(pass, sequence)
		tokens = tokens + len(sequence.Tokens)
		if tokens >= prefillTokens || rank == len(order)-1 {
			states = append(states, d.Forward(pass...))
			pass = nil
			tokens = 0
		}
	}
	return pasts, torch.Cat(0, states...).Rows(ranks)
}

func sharedLength(a, b []int32) int {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func (s *decoding) Step(tokens []int32) *torch.Tensor {
	kept := make([]int, len(tokens))
	for row, columns := range s.columns {
		kept[row] = len(columns)
	}
	return s.revise(kept, slices.Collect(slices.Chunk(tokens, 1)))
}

// revise gives every row as many new columns as the longest needs. Those that a row does not use, or takes back, are masked.
func (s *decoding) revise(kept []int, tokens [][]int32) *torch.Tensor {
	used, added := s.promptLength, 0
	for row := range tokens {
		s.columns[row] = slices.Clip(s.columns[row][:kept[row]])
		if kept[row] > 0 {
			used = max(used, s.columns[row][kept[row]-1]+1)
		}
		added = max(added, len(tokens[row]))
	}
	s.cache.truncate(used)
	// Columns that are padding in every remaining row are left out.
	skipped := slices.Min(s.padding)
	width := used + added - skipped
	visible := make([]bool, len(tokens)*added*width)
	// A cell is a place in the grid of rows and new columns. A spare one repeats its row's last token.
	var positions, cellOfToken, tokenOfCell []int
	for row, padding := range s.padding {
		for offset := range added {
			if offset < len(tokens[row]) {
				positions = append(positions, s.promptLength-padding+len(s.columns[row]))
				cellOfToken = append(cellOfToken, len(tokenOfCell))
				s.columns[row] = append(s.columns[row], used+offset)
			}
			line := visible[len(tokenOfCell)*width:]
			tokenOfCell = append(tokenOfCell, len(positions)-1)
			for column := padding; column < s.promptLength; column++ {
				line[column-skipped] = true
			}
			for _, column := range s.columns[row] {
				line[column-skipped] = true
			}
		}
	}
	return torch.Scoped(func() *torch.Tensor {
		attention := Attention{Mask: s.AdditiveMask(visible, len(tokens), 1, added, width)}
		ragged := len(cellOfToken) < len(tokenOfCell)
		grid := func(x *torch.Tensor) *torch.Tensor { // [tokens, heads, head width] to [rows, heads, added, head width]
			if ragged {
				x = x.Rows(tokenOfCell)
			}
			return x.Reshape(len(tokens), added, -1, s.HeadWidth).Transpose(1, 2)
		}
		return s.Logits(s.run(slices.Concat(tokens...), positions, nil, func(layer int, query, key, value *torch.Tensor) *torch.Tensor {
			keys, values := s.cache.Append(layer, grid(key), grid(value))
			keys, values = keys.Narrow(2, skipped, width), values.Narrow(2, skipped, width)
			if len(tokenOfCell)-len(cellOfToken) > mostSpareCells {
				return attendByRow(tokens, attention.Mask, grid(query), keys, values)
			}
			attended := attention.Attend(grid(query), keys, values).Transpose(1, 2).Reshape(len(tokenOfCell), -1)
			if ragged {
				return attended.Rows(cellOfToken)
			}
			return attended
		}))
	})
}

// mostSpareCells cost less than a call for each row. There are many more when one row of a batch reads a mended answer.
const mostSpareCells = 64

// attendByRow leaves out the spare cells of a grid. It returns [tokens, heads × head width].
func attendByRow(tokens [][]int32, mask, queries, keys, values *torch.Tensor) *torch.Tensor {
	rows := make([]*torch.Tensor, len(tokens))
	for row := range tokens {
		own := func(x *torch.Tensor) *torch.Tensor { return x.Narrow(0, row, 1) }
		count := len(tokens[row])
		attended := Attention{Mask: own(mask).Narrow(2, 0, count)}.Attend(own(queries).Narrow(2, 0, count), own(keys), own(values))
		rows[row] = attended.Transpose(1, 2).Reshape(count, -1)
	}
	return torch.Cat(0, rows...)
}

func (s *decoding) Select(rows []int) {
	s.cache.Select(rows)
	padding, columns := make([]int, len(rows)), make([][]int, len(rows))
	for index, row := range rows {
		padding[index], columns[index] = s.padding[row], s.columns[row]
	}
	s.padding, s.columns = padding, columns
}

func (s *decoding) Free() { s.cache.Free() }
