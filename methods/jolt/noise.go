package jolt

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// withNoise returns the gold items and up to beta times all items more (the
// paper's equation 7). The others are drawn without replacement, in proportion
// to weights, or evenly if that is nil. One of weight 0 is never drawn.
func withNoise(gold []bool, weights []float32, beta float64, random *rand.Rand) []bool {
	// The small addend keeps a product such as 0.29 × 100 from rounding down to 28.
	count := random.IntN(int(beta*float64(len(gold))+1e-9) + 1)
	// In a race of exponential clocks, the order of arrival is such a draw.
	var candidates []int
	arrivals := make([]float64, len(gold))
	for item, isGold := range gold {
		weight := 1.0
		if weights != nil {
			weight = float64(weights[item])
		}
		// Every item takes a number, so that rounding in one weight cannot shift the others'.
		arrivals[item] = random.ExpFloat64() / weight
		if !isGold && weight > 0 {
			candidates = append(candidates, item)
		}
	}
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(arrivals[a], arrivals[b]) })
	selected := slices.Clone(gold)
	for _, item := range candidates[:min(count, len(candidates))] {
		selected[item] = true
	}
	return selected
}
