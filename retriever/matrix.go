package retriever

/*
#cgo CFLAGS: -O3
#include <stdint.h>
#include <stdlib.h>

// The compiler turns this loop into vector instructions, which Go's cannot.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((target_clones("avx2", "default")))
#endif
static void products(const int8_t *rows, size_t count, size_t width, const int16_t *query, int32_t *out) {
	for (size_t row = 0; row < count; row++, rows += width) {
		int32_t sum = 0;
		for (size_t i = 0; i < width; i++) sum += rows[i] * query[i];
		out[row] = sum;
	}
}
*/
import "C"

import (
	"math"

	"gonum.org/v1/gonum/blas/gonum"
)

// roundingSlack covers the error of float32 arithmetic in a product of unit vectors.
const roundingSlack = 1e-4

// A matrix searches unit vectors. Reading them takes longer than multiplying
// them, so it scans a copy with one byte for each number, whose error it knows,
// and computes in full only the rows that may be among the best.
type matrix struct {
	vectors [][]float32
	coarse  []int8
	// A row is about its coarse copy times its scale, and its distance from that is its error.
	scales, errors []float32
}

func newMatrix(vectors [][]float32) *matrix {
	m := &matrix{vectors: vectors, scales: make([]float32, len(vectors)), errors: make([]float32, len(vectors))}
	for row, vector := range vectors {
		if row == 0 {
			m.coarse = make([]int8, len(vectors)*len(vector))
		}
		m.scales[row], m.errors[row] = quantise(vector, m.coarse[row*len(vector):], math.MaxInt8)
	}
	return m
}

func quantise[Integer int8 | int16](vector []float32, out []Integer, largest int) (scale, distance float32) {
	for _, value := range vector {
		scale = max(scale, value, -value)
	}
	scale /= float32(largest)
	for i, value := range vector {
		out[i] = Integer(math.RoundToEven(float64(value / scale)))
		gap := value - float32(out[i])*scale
		distance += gap * gap
	}
	return scale, float32(math.Sqrt(float64(distance)))
}

func dot(a, b []float32) float32 { return gonum.Implementation{}.Sdot(len(a), a, 1, b, 1) }

func (m *matrix) search(query []float32, k int) []hit {
	coarse, products := make([]int16, len(query)), make([]int32, len(m.vectors))
	scale, queryError := quantise(query, coarse, min(math.MaxInt16, math.MaxInt32/math.MaxInt8/len(query)))
	C.products((*C.int8_t)(&m.coarse[0]), C.size_t(len(m.vectors)), C.size_t(len(query)), (*C.int16_t)(&coarse[0]), (*C.int32_t)(&products[0]))
	best := make([]hit, 0, k)
	for row, product := range products {
		// By Cauchy and Schwarz, the true product is at most this.
		ceiling := float32(product)*scale*m.scales[row] + m.errors[row] + queryError*(1+m.errors[row]) + roundingSlack
		if len(best) < k || ceiling > best[k-1].score {
			best = offer(best, row, dot(m.vectors[row], query))
		}
	}
	return best
}
