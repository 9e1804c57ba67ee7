package model

import (
	"slices"

	"textsql/model/torch"
)

// A Sequence is one example's part in a pass through a Decoder.
type Sequence struct {
	Tokens []int32
	// Positions has one entry for each token. Nil counts on from the number of past rows in use.
	Positions []int
	// Rows are the indices of the tokens whose final states are wanted, in that order.
	Rows []int

	// Past holds earlier tokens to attend to, or is nil. Gradients flow back through it.
	// It may be what an earlier sequence of the same pass remembers.
	Past *Past
	// PastRows chooses among the past's tokens. Nil means all of them.
	PastRows []int
	// Mask says, row by row, what each token may see: the past rows in use, then the
	// sequence's own tokens. Nil means all of those past rows, and its own tokens causally.
	Mask []bool
	// Remember, unless nil, receives the keys and values of the past rows in use and of the tokens.
	Remember *Past
}

// A Past is the keys and values that a pass has left. Its tensors belong to the scope in which Forward was called.
type Past struct {
	length       int
	keys, values []*torch.Tensor // for each layer, [tokens, key heads, head width]
}

// packedSequence is a Sequence with what its attention needs in every layer.
type packedSequence struct {
	Sequence
	pastRows   *torch.Tensor
	every, few Attention // for all tokens, and in the last layer for Rows
}

// Forward runs the sequences side by side, and returns the final states of
// their Rows, in order, as [rows, width]. Logits turns those into scores.
func (d *Decoder) Forward(sequences ...Sequence) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor {
		var tokens []int32
		var positions, lengths, rowCounts []int
		rows, packed := []int{}, make([]packedSequence, len(sequences))
		for index, sequence := range sequences {
			packed[index] = d.prepare(sequence)
			for _, row := range sequence.Rows {
				rows = append(rows, len(tokens)+row)
			}
			tokens = append(tokens, sequence.Tokens...)
			positions = append(positions, packed[index].Positions...)
			lengths = append(lengths, len(sequence.Tokens))
			rowCounts = append(rowCounts, len(sequence.Rows))
		}
		hidden := d.run(tokens, positions, rows, func(layer int, query, key, value *torch.Tensor) *torch.Tensor {
			last, queryCounts := layer == d.Layers-1, lengths
			if last {
				queryCounts = rowCounts
			}
			results, keys, values := query.Split(0, queryCounts...), key.Split(0, lengths...), value.Split(0, lengths...)
			for index := range packed {
				results[index] = packed[index].attend(layer, last, results[index], keys[index], values[index])
			}
			return torch.Cat(0, results...)
		})
		for _, sequence := range sequences {
			if past := sequence.Remember; past != nil {
				for _, tensor := range slices.Concat(past.keys, past.values) {
					tensor.Escape()
				}
			}
		}
		return hidden
	})
}

func (d *Decoder) prepare(sequence Sequence) packedSequence {
	s, count, past := packedSequence{Sequence: sequence}, len(sequence.Tokens), 0
	if s.Past != nil {
		past = s.Past.length
		if s.PastRows != nil {
			checkRows(s.PastRows, past)
			past, s.pastRows = len(s.PastRows), torch.FromInts(s.PastRows).On(d.Device)
		}
	}
	if s.Positions == nil {
		s.Positions = countFrom(past, count)
	}
	checkRows(s.Rows, count)
	width := past + count
	if count == 0 || len(s.Positions) != count || s.Mask != nil && len(s.Mask) != count*width {
		torch.Fail("a sequence of %d tokens after %d has %d positions and a mask of %d cells", count, past, len(s.Positions), len(s.Mask))
	}
	maskOf := func(rows []int) Attention {
		visible := make([]bool, len(rows)*width)
		for index, row := range rows {
			if s.Mask != nil {
				copy(visible[index*width:], s.Mask[row*width:][:width])
				continue
			}
			for column := range past + row + 1 {
				visible[index*width+column] = true
			}
		}
		return Attention{Mask: d.AdditiveMask(visible, len(rows), width)}
	}
	s.every.Causal = s.Mask == nil && past == 0
	if !s.every.Causal {
		s.every = maskOf(countFrom(0, count))
	}
	s.few = maskOf(s.Rows)
	if s.Remember != nil {
		*s.Remember = Past{length: width}
	}
	return s
}

func (s *packedSequence) attend(layer int, last bool, query, key, value *torch.Tensor) *torch.Tensor {
	if s.Past != nil {
		join := func(past, own *torch.Tensor) *torch.Tensor {
			if s.pastRows != nil {
				past = past.IndexSelect(0, s.pastRows)
			}
			return torch.Cat(0, past, own)
		}
		key, value = join(s.Past.keys[layer], key), join(s.Past.values[layer], value)
	}
	if past := s.Remember; past != nil {
		past.keys = append(past.keys, key.Escape())
		past.values = append(past.values, value.Escape())
	}
	attention := s.every
	if last {
		attention = s.few
		if len(s.Rows) == 0 {
			return query
		}
	}
	batched := func(x *torch.Tensor) *torch.Tensor { return x.Unsqueeze(0).Transpose(1, 2) }
	return attention.Attend(batched(query), batched(key), batched(value)).Transpose(1, 2).Squeeze(0)
}

func checkRows(rows []int, count int) {
	if len(rows) > 0 && (slices.Min(rows) < 0 || slices.Max(rows) >= count) {
		torch.Fail("rows from %d to %d were chosen among %d tokens", slices.Min(rows), slices.Max(rows), count)
	}
}

func countFrom(first, count int) []int {
	numbers := make([]int, count)
	for index := range numbers {
		numbers[index] = first + index
	}
	return numbers
}
