package model

import (
	"math"
	"testing"

	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

func TestDropoutZeroesElementsIndependently(t *testing.T) {
	torchtest.Run(t, func() error {
		torch.Seed(1)
		for _, share := range []float64{0.08, 0.5} {
			x := torch.Ones(torch.Float32, torch.CPU, 200, 500).RequireGrad()
			y := (&Weights{Training: true}).Dropout(x, share)
			y.Sum().Backward()
			torchtest.Near(t, "gradient", x.Grad().Floats(), y.Floats(), 0)
			zero := torch.Call("eq.Scalar", y, 0).To(torch.Float32)
			zeros, pairs := zero.Mean().Float(), zero.Narrow(1, 0, 499).Mul(zero.Narrow(1, 1, 499)).Mean().Float()
			if mean := y.Mean().Float(); math.Abs(zeros/share-1) > 0.04 || math.Abs(pairs/share/share-1) > 0.15 || math.Abs(mean-1) > 0.01 {
				t.Errorf("at %v: %v zeros, %v pairs of zeros, mean %v", share, zeros, pairs, mean)
			}
			if (&Weights{}).Dropout(x, share) != x {
				t.Error("dropout acted outside training")
			}
		}
		return nil
	})
}
