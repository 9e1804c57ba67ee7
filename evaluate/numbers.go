package evaluate

import (
	"math"
	"math/bits"
	"slices"

	"textsql/dataset"
)

// Tolerance is the relative difference within which two numbers are equal under
// Strict and across engines. Two whole numbers must be the same: neighbouring
// identifiers are not rounding errors.
const Tolerance = 1e-10

const (
	// singleTolerance replaces Tolerance where a cell was a 32-bit float.
	singleTolerance = 1e-6
	// lastBits covers a float's last two digits. Sort keys tie within it.
	lastBits = 1e-14
	// From sparseFloats on, every float is whole, and being so says nothing of it.
	sparseFloats = 1 << 53
	// residueLimit is the rounding noise of sums in the millions.
	residueLimit = 1e-9
)

// A single is a cell that the server held as a 32-bit float. It exists only inside a comparison.
type single float64

// markSingles returns rows with the floats of those columns as singles.
func markSingles(rows []row, columns []int) []row {
	if len(columns) == 0 {
		return rows
	}
	marked := make([]row, len(rows))
	for i, cells := range rows {
		marked[i] = slices.Clone(cells)
		for _, column := range columns {
			if number, ok := cells[column].(float64); ok {
				marked[i][column] = single(number)
			}
		}
	}
	return marked
}

func isSingle(cell dataset.Value) bool {
	_, ok := cell.(single)
	return ok
}

func asFloat(cell dataset.Value) (float64, bool) {
	if number, ok := cell.(single); ok {
		return float64(number), true
	}
	number, ok := cell.(float64)
	return number, ok
}

func asNumber(cell dataset.Value) (float64, bool) {
	if whole, ok := cell.(int64); ok {
		return float64(whole), true
	}
	return asFloat(cell)
}

func asInteger(number float64) (int64, bool) {
	return int64(number), number == math.Trunc(number) && number >= math.MinInt64 && number < math.MaxInt64
}

// sameNumber compares a, which is a float, with any cell.
func sameNumber(a, b dataset.Value, tolerance float64) bool {
	first, _ := asFloat(a)
	second, isFloat := asFloat(b)
	if integer, ok := b.(int64); ok {
		if whole, isWhole := asInteger(first); isWhole && whole == integer {
			return true
		}
		second = float64(integer)
	} else if !isFloat {
		return false
	} else if first == second || math.IsNaN(first) && math.IsNaN(second) {
		return true
	}
	bothWhole := first == math.Trunc(first) && second == math.Trunc(second)
	switch hasSingle := isSingle(a) || isSingle(b); {
	case tolerance == 0:
		return false
	case bothWhole && hasSingle:
		return float32(first) == float32(second)
	case bothWhole:
		return isFloat && math.Abs(first) >= sparseFloats && near(first, second, lastBits)
	case hasSingle:
		tolerance = singleTolerance
	}
	return near(first, second, tolerance) ||
		first == 0 && nearZero(second) || second == 0 && nearZero(first) || isResidue(first) && isResidue(second)
}

func near(a, b, tolerance float64) bool {
	return math.Abs(a-b) < tolerance*max(math.Abs(a), math.Abs(b))
}

// nearZero stands in for a relative tolerance, which reaches nothing from 0.
func nearZero(number float64) bool { return math.Abs(number) < 1e-15 || isResidue(number) }

// isResidue recognises what is left when nearly equal numbers are subtracted, as in
// 0.1 + 0.2 - 0.3: it is tiny and, unlike a small measurement, has at most 20 significant bits.
func isResidue(number float64) bool {
	return math.Abs(number) < residueLimit && bits.TrailingZeros64(math.Float64bits(number)) >= 53-20
}

// neighbourhood spans every number that may equal a float.
func neighbourhood(cell dataset.Value, tolerance float64) stretch {
	number, _ := asFloat(cell)
	if isSingle(cell) {
		tolerance = singleTolerance
	}
	// The tolerance is relative to the larger of two numbers, so it reaches a little further than this one's share.
	reach := math.Abs(number) * tolerance * 1.01
	if nearZero(number) {
		return stretch{min(number-reach, 0), max(number+reach, 0)}
	}
	return stretch{number - reach, number + reach}
}
