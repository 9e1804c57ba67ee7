// Package percent writes shares so that rounding never makes some look like all or none.
package percent

import (
	"math"
	"strconv"
)

// noise is how far from 0 or 100 the arithmetic of a mean may leave none or all.
const noise = 1e-9

// Format writes a percentage with the given decimals, and without the sign.
// Only all is written as 100.0, and only none as 0.0.
func Format(value float64, digits int) string {
	if value > noise && value < 100-noise {
		step := math.Pow10(-digits)
		value = min(max(value, step), 100-step)
	}
	return strconv.FormatFloat(value, 'f', digits, 64)
}

// Of writes a fraction as, say, 99.9%.
func Of(fraction float64) string { return Format(100*fraction, 1) + "%" }
