package model

import (
	"context"
	"slices"

	"textsql/model/torch"
)

// Generate answers each input, and stops at the model's own stop tokens. With a
// vocabulary, an answer may hold only its tokens and those of its own input.
func (m *T5) Generate(ctx context.Context, inputs [][]int32, vocabulary []int32, options GenerateOptions) ([]Answer, error) {
	generator := t5Generator{T5: m}
	options.Stop = m.StopTokens()
	if vocabulary == nil {
		return Generate(ctx, generator, inputs, options)
	}
	// The search runs on positions among the tokens that any answer may hold.
	generator.tokens = tokenSet(vocabulary, options.Stop, slices.Concat(inputs...))
	options.Stop = positionsIn(generator.tokens, options.Stop)
	generator.common = append(positionsIn(generator.tokens, vocabulary), options.Stop...)
	if options.Guide != nil {
		options.Guide = &Guide{Spelling: options.Guide.Spelling.among(generator.tokens, generator.common), Languages: options.Guide.Languages}
	}
	answers, err := Generate(ctx, generator, inputs, options)
	for i := range answers {
		answers[i].Tokens = generator.tokensAt(answers[i].Tokens)
		for j, other := range answers[i].Others {
			answers[i].Others[j].Tokens = generator.tokensAt(other.Tokens)
		}
	}
	return answers, err
}

type t5Generator struct {
	*T5
	tokens []int32 // Those that are scored; nil for all.
	common []int32 // The positions in tokens that every answer may use.
}

func (g t5Generator) tokensAt(positions []int32) []int32 {
	if g.tokens == nil {
		return positions
	}
	tokens := make([]int32, len(positions))
	for i, position := range positions {
		tokens[i] = g.tokens[position]
	}
	return tokens
}

// t5Decoding is the state of one batch.
type t5Decoding struct {
	t5Generator
	self, cross Cache
	length      int   // of self
	inputOf     []int // for each row
	// padding [inputs, 1, 1, length] and allowed [inputs, tokens] are additive masks.
	padding, allowed, output *torch.Tensor
}

func (g t5Generator) Start(inputs [][]int32) (Decoding, *torch.Tensor) {
	d := &t5Decoding{t5Generator: g, inputOf: countFrom(0, len(inputs))}
	torch.Scope(func() {
		source := g.newPacking(inputs)
		encoded, padding := g.encode(inputs, source)
		for layer, block := range g.decoder.blocks {
			torch.Scope(func() {
				d.cross.Append(layer, source.pad(block.cross.key.Forward(encoded), g.Heads), source.pad(block.cross.value.Forward(encoded), g.Heads))
			})
		}
		d.padding, d.output = padding.Keep(), g.outputLayer(g.tokens).Keep()
		if g.tokens != nil {
			allowed := make([]bool, len(inputs)*len(g.tokens))
			for row, input := range inputs {
				for _, position := range slices.Concat(g.common, positionsIn(g.tokens, input)) {
					allowed[row*len(g.tokens)+int(position)] = true
				}
			}
			d.allowed = g.AdditiveMask(allowed, len(inputs), len(g.tokens)).Keep()
		}
	})
	return d, d.step(slices.Repeat([]int32{g.StartToken}, len(inputs)))
}

func (d *t5Decoding) Step(positions []int32) *torch.Tensor { return d.step(d.tokensAt(positions)) }

func (d *t5Decoding) step(tokens []int32) *torch.Tensor {
	d.length++
	heads := func(x *torch.Tensor) *torch.Tensor { return x.Reshape(len(tokens), d.Heads, 1, d.HeadWidth) }
	return torch.Scoped(func() *torch.Tensor {
		backward, across := d.attention(d.positionBias(d.decoder, 1, d.length)), d.attention(d.padding.Rows(d.inputOf))
		self := func(layer int, a *t5Attention, x *torch.Tensor) *torch.Tensor {
			keys, values := d.self.Append(layer, heads(a.key.Forward(x)), heads(a.value.Forward(x)))
			return backward.Attend(heads(a.query.Forward(x)), keys, values).Reshape(len(tokens), -1)
		}
		cross := func(layer int, a *t5Attention, x *torch.Tensor) *torch.Tensor {
			keys, values := d.cross.Layer(layer)
			return across.Attend(heads(a.query.Forward(x)), keys, values).Reshape(len(tokens), -1)
		}
		logits := d.score(d.run(d.decoder, tokens, self, cross), d.output)
		if d.allowed != nil {
			logits = logits.Add(d.allowed.Rows(d.inputOf))
		}
		return logits
	})
}

func (d *t5Decoding) Select(rows []int) {
	d.self.Select(rows)
	// Beams of one input have the same cross keys, so a row that stays with its input needs no copy.
	inputOf, crossRows := make([]int, len(rows)), slices.Clone(rows)
	for row, source := range rows {
		inputOf[row] = d.inputOf[source]
		if row < len(d.inputOf) && d.inputOf[row] == inputOf[row] {
			crossRows[row] = row
		}
	}
	d.cross.Select(crossRows)
	d.inputOf = inputOf
}

func (d *t5Decoding) Free() {
	d.self.Free()
	d.cross.Free()
	d.padding.Free()
	d.allowed.Free()
	d.output.Free()
}
