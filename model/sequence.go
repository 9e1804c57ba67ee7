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

// A pack is the sequences of one pass.
type pack struct {
	*Decoder
	sequences          []packedSequence
	lengths, rowCounts []int
	// given are the pasts that earlier passes left, and remembered those that this one leaves.
	given, remembered []*Past
}

// Forward runs the sequences side by side, and returns the final states of
// their Rows, in order, as [rows, width]. Logits turns those into scores.
// With Checkpointing, Backward must come before the caller's scope ends.
func (d *Decoder) Forward(sequences ...Sequence) *torch.Tensor {
	p := &pack{Decoder: d}
	var tokens []int32
	var positions []int
	rows := []int{}
	for _, sequence := range sequences {
		packed := d.prepare(sequence)
		for _, row := range sequence.Rows {
			rows = append(rows, len(tokens)+row)
		}
		tokens = append(tokens, sequence.Tokens...)
		positions = append(positions, packed.Positions...)
		p.add(packed)
	}
	return torch.Scoped(func() *torch.Tensor {
		hidden := d.runLayers(tokens, positions, rows, p.throughLayer)
		for _, past := range p.remembered {
			for _, tensor := range slices.Concat(past.keys, past.values) {
				tensor.Escape()
			}
		}
		return hidden
	})
}

func (p *pack) add(sequence packedSequence) {
	p.sequences = append(p.sequences, sequence)
	p.lengths = append(p.lengths, len(sequence.Tokens))
	p.rowCounts = append(p.rowCounts, len(sequence.Rows))
	if past := sequence.Past; past != nil && !slices.Contains(p.remembered, past) && !slices.Contains(p.given, past) {
		p.given = append(p.given, past)
	}
	if sequence.Remember != nil {
		p.remembered = append(p.remembered, sequence.Remember)
	}
}

// A keysAndValues is one layer's part of a Past.
type keysAndValues struct{ keys, values *torch.Tensor }

// throughLayer makes the whole layer, attention too, a function of its input and the
// given keys and values. Those are then all that checkpointing has to keep.
func (p *pack) throughLayer(hidden *torch.Tensor, pass layerPass) *torch.Tensor {
	inputs := []*torch.Tensor{hidden, pass.rotation.cosines, pass.rotation.sines}
	for _, past := range p.given {
		inputs = append(inputs, past.keys[pass.layer], past.values[pass.layer])
	}
	work := func(inputs []*torch.Tensor) []*torch.Tensor {
		pass.rotation = rotation{inputs[1], inputs[2]}
		pasts := map[*Past]keysAndValues{}
		for index, past := range p.given {
			pasts[past] = keysAndValues{inputs[3+2*index], inputs[4+2*index]}
		}
		outputs := []*torch.Tensor{p.layers[pass.layer].Forward(inputs[0], pass, p.attender(pasts))}
		for _, past := range p.remembered {
			outputs = append(outputs, pasts[past].keys, pasts[past].values)
		}
		return outputs
	}
	var outputs []*torch.Tensor
	if p.Checkpointing {
		outputs = torch.Recompute(inputs, work)
	} else {
		outputs = torch.ScopedAll(func() []*torch.Tensor { return work(inputs) })
	}
	for index, past := range p.remembered {
		past.keys = append(past.keys, outputs[1+2*index])
		past.values = append(past.values, outputs[2+2*index])
	}
	return outputs[0]
}

// attender reads and adds to one layer's pasts.
func (p *pack) attender(pasts map[*Past]keysAndValues) attender {
	return func(layer int, query, key, value *torch.Tensor) *torch.Tensor {
		last, queryCounts := layer == p.Layers-1, p.lengths
		if last {
			queryCounts = p.rowCounts
		}
		results, keys, values := query.Split(0, queryCounts...), key.Split(0, p.lengths...), value.Split(0, p.lengths...)
		for index := range p.sequences {
			results[index] = p.sequences[index].attend(pasts, last, results[index], keys[index], values[index])
		}
		return torch.Cat(0, results...)
	}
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

func (s *packedSequence) attend(pasts map[*Past]keysAndValues, last bool, query, key, value *torch.Tensor) *torch.Tensor {
	if s.Past != nil {
		join := func(past, own *torch.Tensor) *torch.Tensor {
			if s.pastRows != nil {
				past = past.IndexSelect(0, s.pastRows)
			}
			return torch.Cat(0, past, own)
		}
		key, value = join(pasts[s.Past].keys, key), join(pasts[s.Past].values, value)
	}
	if s.Remember != nil {
		pasts[s.Remember] = keysAndValues{key, value}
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
