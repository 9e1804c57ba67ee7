package train

import (
	"cmp"
	"fmt"

	"textsql/model"
	"textsql/model/torch"
)

// An optimizer is AdamW over fp32 parameters. Its tensors belong to the scope in which it was made.
type optimizer struct {
	options    Options
	parameters []model.Parameter
	// Each of these is one vector for all parameters, so that clearing it, saving it
	// or summing it over processes is one operation.
	gradient, firstMoment, secondMoment *torch.Tensor
	// Per parameter: the value, and views of the three vectors.
	values, gradients, firstMoments, secondMoments []*torch.Tensor
}

const adamEpsilon = 1e-8

func newOptimizer(parameters []model.Parameter, options Options) (*optimizer, error) {
	o := &optimizer{options: options, parameters: parameters}
	device := parameters[0].Tensor.Device()
	count := 0
	for _, parameter := range parameters {
		if parameter.Tensor.DType() != torch.Float32 {
			return nil, fmt.Errorf("the trained parameter %s is not in fp32", parameter.Name)
		}
		o.values = append(o.values, parameter.Tensor.Detach())
		count += parameter.Tensor.Count()
	}
	if err := model.CheckMemory(device, float64(3*count*torch.Float32.Size())); err != nil {
		return nil, fmt.Errorf("there is no room for the optimiser: %w; use a lower --lora-rank or a smaller model", err)
	}
	vector := func() (*torch.Tensor, []*torch.Tensor) {
		whole := torch.Zeros(torch.Float32, device, count)
		return whole, o.views(whole)
	}
	o.gradient, o.gradients = vector()
	o.firstMoment, o.firstMoments = vector()
	o.secondMoment, o.secondMoments = vector()
	for index, parameter := range parameters {
		parameter.Tensor.SetGrad(o.gradients[index])
	}
	return o, nil
}

// views cuts a vector into the parameters' shapes.
func (o *optimizer) views(vector *torch.Tensor) []*torch.Tensor {
	return torch.ScopedAll(func() (views []*torch.Tensor) {
		start := 0
		for _, value := range o.values {
			views = append(views, vector.Narrow(0, start, value.Count()).Reshape(value.Shape()...))
			start += value.Count()
		}
		return views
	})
}

// copyValues returns all parameters as one vector on the CPU.
func (o *optimizer) copyValues() *torch.Tensor {
	vector := torch.Empty(torch.Float32, torch.CPU, o.gradient.Count())
	torch.Scope(func() {
		for index, view := range o.views(vector) {
			view.CopyFrom(o.values[index])
		}
	})
	return vector
}

// setValues undoes copyValues.
func (o *optimizer) setValues(vector *torch.Tensor) {
	torch.Scope(func() {
		for index, view := range o.views(vector) {
			o.values[index].CopyFrom(view)
		}
	})
}

// gradientNorm goes by parameter, because one fp32 sum over millions of squares drifts.
func (o *optimizer) gradientNorm() float64 {
	norms := torch.Stack(0, torch.CallAll("_foreach_norm.Scalar", o.gradients)...)
	return torch.Call("linalg_vector_norm", norms).Float()
}

// apply makes the update numbered step, from 0, and clears the gradient.
func (o *optimizer) apply(step int, rate, norm float64) {
	device := o.gradient.Device()
	steps := torch.Full(float64(step+1), torch.Float32, device)
	// The kernel divides the gradient by this as it goes, which saves a pass.
	var divisor *torch.Tensor
	if clip := o.options.Clip; clip > 0 && norm > clip {
		divisor = torch.Full(norm/clip, torch.Float32, device)
	}
	for _, matrices := range []bool{true, false} {
		var lists [5][]*torch.Tensor
		for index, value := range o.values {
			if matrices == (len(value.Shape()) > 1) {
				for list, tensor := range [5]*torch.Tensor{value, o.gradients[index], o.firstMoments[index], o.secondMoments[index], steps} {
					lists[list] = append(lists[list], tensor)
				}
			}
		}
		decay := 0.0
		if matrices {
			decay = o.options.WeightDecay
		}
		if len(lists[0]) > 0 {
			torch.Do("_fused_adamw_", lists[0], lists[1], lists[2], lists[3], []*torch.Tensor{}, lists[4],
				rate, cmp.Or(o.options.Beta1, 0.9), cmp.Or(o.options.Beta2, 0.999), decay, adamEpsilon, false, false, divisor)
		}
	}
	torch.Do("zero_", o.gradient)
}

// release lets go of the gradient, which the parameters would otherwise keep in memory.
func (o *optimizer) release() {
	for _, parameter := range o.parameters {
		parameter.Tensor.SetGrad(nil)
	}
}
