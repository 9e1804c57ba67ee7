package model

import (
	"math"
	"math/rand/v2"

	"textsql/model/torch"
)

// Dropout zeroes a share of x and scales up the rest while the model is training, and otherwise returns x itself.
func (w *Weights) Dropout(x *torch.Tensor, share float64) *torch.Tensor {
	if !w.Training || share == 0 {
		return x
	}
	return torch.Scoped(func() *torch.Tensor {
		dropped, scale := drop(x, share)
		if scale != 1 {
			torch.Do("mul_.Tensor", dropped, scale)
		}
		return dropped.Reshape(x.Shape()...)
	})
}

// drop returns the elements of x with a share zeroed, and the factor that they still lack.
//
// On a CPU libtorch draws a number for each element, on one thread, and keeps a mask of
// floats for the gradient. Drawing the gaps between zeros takes a tenth of both.
func drop(x *torch.Tensor, share float64) (dropped *torch.Tensor, scale float64) {
	if x.Device() != torch.CPU {
		return torch.Call("dropout", x, share, true), 1
	}
	// Seeded from libtorch's generator, whose state Recompute restores.
	seed := torch.Call("randint", math.MaxInt64, []int{1}).Ints()[0]
	random, count := rand.New(rand.NewPCG(uint64(seed), 0)), float64(x.Count())
	// The whole part of an exponential number is geometric.
	meanGap := -1 / math.Log1p(-share)
	zeros := make([]int, 0, int(1.1*share*count))
	for index := math.Floor(meanGap * random.ExpFloat64()); index < count; index += 1 + math.Floor(meanGap*random.ExpFloat64()) {
		zeros = append(zeros, int(index))
	}
	return torch.Call("index_fill.int_Scalar", x.Reshape(-1), 0, torch.FromInts(zeros), 0), 1 / (1 - share)
}
