package model

import (
	"golang.org/x/sys/cpu"

	"textsql/model/torch"
)

// A Linear layer computes x·Weightᵀ + Bias, plus its LoRA adapter's term if it has one.
type Linear struct {
	Weight *Parameter // [outputs, inputs]
	Bias   *Parameter // [outputs], or nil

	name    string
	weights *Weights
	tied    bool          // Weight is an embedding's
	packed  *torch.Tensor // Weight in oneDNN's layout, after Freeze
	adapter *adapter
}

// Linear loads name.weight and, if asked, name.bias.
func (w *Weights) Linear(name string, inputs, outputs int, bias bool) *Linear {
	linear := &Linear{Weight: w.Parameter(name+".weight", outputs, inputs), name: name, weights: w}
	if bias {
		linear.Bias = w.Parameter(name+".bias", outputs)
	}
	w.linears = append(w.linears, linear)
	return linear
}

// TiedLinear returns the output layer of a model that shares it with its embedding.
func (w *Weights) TiedLinear(embedding *Embedding) *Linear {
	linear := &Linear{Weight: embedding.Weight, weights: w, tied: true}
	w.linears = append(w.linears, linear)
	return linear
}

// Forward maps [..., inputs] to [..., outputs].
func (l *Linear) Forward(x *torch.Tensor) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor {
		shape := x.Shape()
		if last := len(shape) - 1; last != 1 {
			y := l.Forward(x.Reshape(-1, shape[last]))
			shape[last] = y.Size(1)
			return y.Reshape(shape...)
		}
		var y *torch.Tensor
		if bias := l.Bias.as(x); l.packed != nil {
			y = oneDNNLinear(x, l.packed, bias)
		} else {
			y = product(x, l.Weight.as(x), bias)
		}
		if l.adapter != nil {
			y = l.adapter.addTo(y, x, l.weights.Training)
		}
		return y
	})
}

// as returns the parameter in the type of x, or nil for a nil parameter.
func (p *Parameter) as(x *torch.Tensor) *torch.Tensor {
	if p == nil {
		return nil
	}
	if dtype := x.DType(); dtype != p.Tensor.DType() {
		return p.Tensor.To(dtype)
	}
	return p.Tensor
}

// preferOneDNN picks the route of fp32 products on the CPU. With AVX2, MKL (libtorch's own
// choice) is as fast as oneDNN; but it uses AVX-512 on Intel's processors only. This is a rule
// and not a timing, so that a resumed run rounds as it did before.
var preferOneDNN = cpu.X86.HasAVX512F

// product computes x·weightᵀ + bias for a matrix x.
func product(x, weight, bias *torch.Tensor) *torch.Tensor {
	if !preferOneDNN || x.DType() != torch.Float32 || x.Device() != torch.CPU || x.Size(0) == 0 || !torch.HasOneDNN() {
		return torch.Call("linear", x, weight, bias)
	}
	inputs := []*torch.Tensor{x, weight}
	if bias != nil {
		inputs = append(inputs, bias)
	}
	forInput, forWeight, forBias := x.RequiresGrad(), weight.RequiresGrad(), bias != nil && bias.RequiresGrad()
	forward := func() (outputs, saved []*torch.Tensor) {
		saved = []*torch.Tensor{weight}
		if forWeight {
			saved = append(saved, x)
		}
		return []*torch.Tensor{oneDNNLinear(x, weight, bias)}, saved
	}
	return torch.Custom(inputs, forward, func(outputGradients, saved []*torch.Tensor) []*torch.Tensor {
		gradient, results := outputGradients[0], make([]*torch.Tensor, 3)
		if gradient == nil {
			return nil
		}
		if forInput {
			results[0] = oneDNNLinear(gradient, saved[0].T(), nil)
		}
		if forWeight {
			results[1] = oneDNNLinear(gradient.T(), saved[1].T(), nil)
		}
		if forBias {
			results[2] = gradient.Sum(0)
		}
		return results
	})[0]
}

func oneDNNLinear(x, weight, bias *torch.Tensor) *torch.Tensor {
	return torch.Call("mkldnn::_linear_pointwise", x, weight, bias, "none", []int{}, "")
}

// pack lays the weight out for oneDNN once. For the few rows of a decoding
// step, repacking it in every product costs as much as the arithmetic.
func (l *Linear) pack() {
	if l.packed != nil {
		return
	}
	l.packed = torch.Call("mkldnn::_reorder_linear_weight", l.Weight.Tensor, defaultBatchSize).Keep()
	if !l.tied {
		l.Weight.replace(nil)
	}
}
