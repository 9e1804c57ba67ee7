package jolt

import (
	"cmp"
	"slices"

	"textsql/model"
	"textsql/model/torch"
	"textsql/train"
)

// planMemory decides which passes recompute their activations, and returns the size of pass that suits that.
func (t *trainingTask) planMemory(lengths []int) (passTokens int) {
	if len(lengths) == 0 {
		return 0
	}
	usual := cmp.Or(t.PassTokens, train.PassBudget(t.model.Device))
	longest := max(usual, slices.Max(lengths))
	switch t.GradientCheckpointing {
	case "off":
		t.roomyTokens = longest
	case "auto":
		fixed, perToken := t.memoryNeeded()
		room := model.Room(t.model.Device, fixed+perToken*float64(longest+1))
		t.roomyTokens = int(max(0, room-fixed) / perToken)
	}
	// Recomputing costs a third more, so smaller passes are better as long as most examples fit one.
	if median := slices.Sorted(slices.Values(lengths))[len(lengths)/2]; median <= t.roomyTokens {
		return min(usual, t.roomyTokens)
	}
	return usual
}

// memoryNeeded estimates the bytes that training needs, beyond the weights, for a pass that keeps all its activations.
func (t *trainingTask) memoryNeeded() (fixed, perToken float64) {
	m := t.model
	size := float64(m.DType.Size())
	perLayer := size * float64(10*m.Width+3*m.InnerWidth)
	if t.LoRADropout > 0 { // Each adapter keeps its own dropped input, and a byte of mask.
		perLayer += (size + 1) * float64(6*m.Width+m.InnerWidth)
	} else {
		perLayer += size * float64(2*m.Width+m.InnerWidth)
	}
	for _, parameter := range m.Trainable() {
		// The gradient, AdamW's two moments, and the copies in the model's type.
		fixed += float64(4 * parameter.Tensor.Count() * torch.Float32.Size())
	}
	// The targets' logits are held four times over: as they come, normalised, and as two gradients.
	const targets = 256
	fixed += float64(4 * targets * m.Vocabulary * torch.Float32.Size())
	const margin = 1.15 // for masks and the allocator's waste
	return fixed, margin * perLayer * float64(m.Layers)
}

// economize turns recomputing on for an example that the estimate was wrong about.
func (t *trainingTask) economize(tokens int) bool {
	if t.GradientCheckpointing != "auto" || tokens > t.roomyTokens {
		return false
	}
	t.roomyTokens = tokens * 3 / 4
	return true
}
