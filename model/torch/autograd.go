package torch

import (
	"slices"
	"unsafe"
)

// A Gradient computes the gradients of a custom operation's inputs from those
// of its outputs and the tensors that it saved. On either side nil stands for zero.
type Gradient func(outputGradients, saved []*Tensor) []*Tensor

type customStep struct {
	gradient Gradient
	outputs  int
}

var (
	gradDisabled  bool
	customSteps   map[int]customStep // those that a graph still refers to
	lastCustomID  int
	backwardFault any // a panic on its way through libtorch's frames
)

// GradEnabled reports whether operations are being recorded for Backward.
func GradEnabled() bool { return !gradDisabled }

// NoGrad calls work without recording its operations. It opens no scope.
func NoGrad(work func()) { withGrad(false, work) }

func withGrad(enabled bool, work func()) {
	set := func(enabled bool) {
		gradDisabled = !enabled
		Do("textsql::set_grad_mode", enabled)
	}
	defer set(GradEnabled())
	set(enabled)
	work()
}

// RequireGrad makes t a parameter, whose gradient Backward accumulates.
func (t *Tensor) RequireGrad() *Tensor {
	Do("textsql::require_grad", t)
	return t
}

// RequiresGrad reports whether t is a parameter or was computed from one.
func (t *Tensor) RequiresGrad() bool {
	t.describe()
	return description.requiresGrad != 0
}

// Grad returns the gradient accumulated for a parameter, or nil.
func (t *Tensor) Grad() *Tensor { return Call("textsql::grad", t) }

// SetGrad replaces a parameter's gradient; nil clears it.
func (t *Tensor) SetGrad(gradient *Tensor) { Do("textsql::set_grad", t, gradient) }

// Backward adds the gradient of the number t to every parameter that it depends on.
func (t *Tensor) Backward() { Do("textsql::backward", []*Tensor{t}, []*Tensor{}) }

// Custom runs forward without recording it, and lets gradient stand for it in the
// backward pass. Gradient runs after forward's scope has ended, so the only tensors
// that it may use are kept ones and those that forward returns as saved.
func Custom(inputs []*Tensor, forward func() (outputs, saved []*Tensor), gradient Gradient) []*Tensor {
	return ScopedAll(func() []*Tensor {
		var outputs, saved []*Tensor
		NoGrad(func() { outputs, saved = forward() })
		if !GradEnabled() {
			return outputs
		}
		if customSteps == nil {
			customSteps = map[int]customStep{}
		}
		lastCustomID++
		customSteps[lastCustomID] = customStep{gradient, len(outputs)}
		return CallAll("textsql::custom", lastCustomID, inputs, outputs, saved)
	})
}

// runBackward is called by libtorch. It takes over the given handles and hands over those in results.
func runBackward(id, givenCount int, given *uintptr, inputCount int, results *uintptr) (failed int) {
	// Libtorch has switched recording off for the length of this call.
	wasDisabled := gradDisabled
	gradDisabled = true
	defer func() {
		gradDisabled = wasDisabled
		if fault := recover(); fault != nil {
			backwardFault, failed = fault, 1
		}
	}()
	Scope(func() {
		tensors := make([]*Tensor, givenCount)
		for index, handle := range unsafe.Slice(given, givenCount) {
			tensors[index] = adopt(handle)
		}
		step := customSteps[id]
		for index, gradient := range step.gradient(tensors[:step.outputs], tensors[step.outputs:]) {
			if gradient != nil {
				unsafe.Slice(results, inputCount)[index] = gradient.shareHandle()
			}
		}
	})
	return 0
}

func releaseBackward(id int) { delete(customSteps, id) }

// Recompute returns work(inputs) but keeps none of its activations: the backward
// pass runs work again, with the same random numbers. Work may use parameters and
// other kept tensors freely; every other tensor must reach it through inputs.
func Recompute(inputs []*Tensor, work func(inputs []*Tensor) []*Tensor) []*Tensor {
	if !GradEnabled() {
		return ScopedAll(func() []*Tensor { return work(inputs) })
	}
	device := inputs[0].Device()
	forward := func() (outputs, saved []*Tensor) {
		saved = append([]*Tensor{RandomState(device)}, inputs...)
		return work(inputs), saved
	}
	gradient := func(outputGradients, saved []*Tensor) []*Tensor {
		leaves := make([]*Tensor, len(saved)-1)
		for index, input := range saved[1:] {
			leaves[index] = input.Detach()
			if input.RequiresGrad() {
				leaves[index].RequireGrad()
			}
		}
		defer SetRandomState(device, RandomState(device))
		SetRandomState(device, saved[0])
		var outputs, roots, seeds []*Tensor
		withGrad(true, func() { outputs = ScopedAll(func() []*Tensor { return work(leaves) }) })
		for index, output := range outputs {
			if outputGradients[index] != nil && output.RequiresGrad() {
				roots = append(roots, output)
				seeds = append(seeds, outputGradients[index])
			}
		}
		if len(roots) > 0 {
			Do("textsql::backward", roots, seeds)
		}
		for index, leaf := range leaves {
			leaves[index] = leaf.Grad()
		}
		return leaves
	}
	// The parameters inside work need their gradients even if no input does.
	anchor := Empty(Float32, CPU, 0).RequireGrad()
	defer anchor.Free()
	return Custom(append(slices.Clone(inputs), anchor), forward, gradient)
}
