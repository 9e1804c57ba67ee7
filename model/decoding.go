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
	cache   Cache
	length  int   // of the cache
	padding []int // for each row
}

// Start makes a Decoder a Generator. It reads the prompts without padding, and what they begin with in common once.
func (d *Decoder) Start(prompts [][]int32) (Decoding, *torch.Tensor) {
	state := &decoding{Decoder: d}
	for _, prompt := range prompts {
		if len(prompt) == 0 || len(prompt) > d.MaxPositions {
			torch.Fail("a prompt has %d tokens, and the model takes from 1 to %d", len(prompt), d.MaxPositions)
		}
		state.length = max(state.length, len(prompt))
	}
	for _, prompt := range prompts {
		state.padding = append(state.padding, state.length-len(prompt))
	}
	return state, torch.Scoped(func() *torch.Tensor {
		pasts, hidden := d.prefill(prompts)
		logits := d.Logits(hidden)
		for layer := range d.Layers {
			torch.Scope(func() {
				padded := torch.Zeros(d.DType, d.Device, 2, len(prompts), d.KeyHeads, state.length, d.HeadWidth)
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
	return torch.Scoped(func() *torch.Tensor {
		s.length++
		// Columns that are padding in every remaining row are left out.
		skipped := slices.Min(s.padding)
		width := s.length - skipped
		positions, visible := make([]int, len(tokens)), make([]bool, len(tokens)*width)
		for row, padding := range s.padding {
			positions[row] = s.length - 1 - padding
			for column := padding - skipped; column < width; column++ {
				visible[row*width+column] = true
			}
		}
		attention := Attention{Mask: s.AdditiveMask(visible, len(tokens), 1, 1, width)}
		return s.Logits(s.run(tokens, positions, nil, func(layer int, query, key, value *torch.Tensor) *torch.Tensor {
			keys, values := s.cache.Append(layer, key.Unsqueeze(2), value.Unsqueeze(2))
			return attention.Attend(query.Unsqueeze(2), keys.Narrow(2, skipped, width), values.Narrow(2, skipped, width))
		}))
	})
}

func (s *decoding) Select(rows []int) {
	s.cache.Select(rows)
	padding := make([]int, len(rows))
	for index, row := range rows {
		padding[index] = s.padding[row]
	}
	s.padding = padding
}

func (s *decoding) Free() { s.cache.Free() }
