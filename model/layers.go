package model

import (
	"slices"

	"textsql/model/torch"
)

// An Embedding is a table with one vector for each token.
type Embedding struct {
	Weight *Parameter // [tokens, width]
	dtype  torch.DType
}

// Embedding loads name.weight.
func (w *Weights) Embedding(name string, tokens, width int) *Embedding {
	return &Embedding{w.Parameter(name+".weight", tokens, width), w.DType}
}

// Forward returns [len(tokens), width], in the type in which the model computes.
func (e *Embedding) Forward(tokens []int32) *torch.Tensor {
	rows, size := Indices(tokens), e.Weight.Tensor.Size(0)
	for _, row := range rows {
		// On a GPU a bad index would end the process.
		if row < 0 || row >= size {
			torch.Fail("the index %d is outside %s, which has %d rows: does the tokenizer belong to this model?", row, e.Weight.Name, size)
		}
	}
	return torch.Scoped(func() *torch.Tensor {
		return torch.Call("embedding", e.Weight.Tensor, torch.FromInts(rows).On(e.Weight.Tensor.Device())).To(e.dtype)
	})
}

// Indices widens tokens to the integers that tensors take.
func Indices(tokens []int32) []int {
	indices := make([]int, len(tokens))
	for position, token := range tokens {
		indices[position] = int(token)
	}
	return indices
}

// An RMSNorm scales each vector to a root mean square of 1, and then by a gain.
type RMSNorm struct {
	gain    *Parameter
	epsilon float64
}

// RMSNorm loads name.weight.
func (w *Weights) RMSNorm(name string, width int, epsilon float64) *RMSNorm {
	return &RMSNorm{w.Parameter(name+".weight", width), epsilon}
}

// Forward normalises the last dimension.
func (n *RMSNorm) Forward(x *torch.Tensor) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor { return torch.Call("rms_norm", x, x.Size(-1), n.gain.as(x), n.epsilon) })
}

// A LayerNorm gives each vector a mean of 0 and a variance of 1, and then a gain and a bias.
type LayerNorm struct {
	gain, bias *Parameter
	epsilon    float64
}

// LayerNorm loads name.weight and name.bias.
func (w *Weights) LayerNorm(name string, width int, epsilon float64) *LayerNorm {
	return &LayerNorm{w.Parameter(name+".weight", width), w.Parameter(name+".bias", width), epsilon}
}

// Forward normalises the last dimension.
func (n *LayerNorm) Forward(x *torch.Tensor) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor {
		return torch.Call("layer_norm", x, x.Size(-1), n.gain.as(x), n.bias.as(x), n.epsilon)
	})
}

// An Attention says how queries look at keys.
type Attention struct {
	// Mask broadcasts to [batch, heads, queries, keys]. It is true where a query
	// may look or, in the type of the queries, it is added to the scores.
	Mask *torch.Tensor
	// Causal, in place of a mask, lets query i look at keys 0 to i.
	Causal bool
	// Scale multiplies the scores; 0 means 1/√width.
	Scale   float64
	Dropout float64
}

// Attend takes queries [batch, heads, queries, width] and keys and values
// [batch, key heads, keys, width], and returns the shape of the queries. Where
// there are fewer key heads, each serves a group of neighbouring heads.
func (a Attention) Attend(query, key, value *torch.Tensor) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor {
		shape, keyHeads := query.Shape(), key.Size(1)
		group := shape[1] / keyHeads
		switch {
		case group == 1:
		case shape[2] == 1 && !a.Causal && (a.Mask == nil || len(a.Mask.Shape()) < 3 || a.Mask.Size(-3) == 1):
			// In a decoding step a group's heads can pass for queries, so that its keys are read once.
			return a.Attend(query.Reshape(shape[0], keyHeads, group, shape[3]), key, value).Reshape(shape...)
		case query.Device() != torch.CPU && (a.Mask != nil || query.DType() == torch.Float32):
			// Of CUDA's fused kernels, the one that takes groups takes neither a mask nor fp32.
			key, value, group = torch.Call("repeat_interleave.self_int", key, group, 1), torch.Call("repeat_interleave.self_int", value, group, 1), 1
		}
		var scale any
		if a.Scale != 0 {
			scale = a.Scale
		}
		return torch.Call("scaled_dot_product_attention", query, key, value, a.Mask, a.Dropout, a.Causal, scale, group > 1)
	})
}

// maskAlignment must divide the stride of a mask's rows, or CUDA's attention makes a padded copy.
const maskAlignment = 16

// AdditiveMask turns what is visible into a mask for Attention. Made once, it
// saves every layer from converting, and keeping, a copy of its own.
func (w *Weights) AdditiveMask(visible []bool, shape ...int) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor {
		mask := torch.FromBools(visible, shape...).On(w.Device).To(w.DType).Log()
		if w.Device == torch.CPU {
			return mask
		}
		last := len(shape) - 1
		wider := slices.Clone(shape)
		wider[last] += -shape[last] & (maskAlignment - 1)
		aligned := torch.Zeros(w.DType, w.Device, wider...).Narrow(last, 0, shape[last])
		aligned.CopyFrom(mask)
		return aligned
	})
}
