package evaluate

import "math"

// BIRD's metrics of efficiency.
const (
	VES  Metric = "ves"
	RVES Metric = "r_ves"
)

func init() {
	define(Definition{
		Name: VES, Title: "VES", interval: meanOfPositives, test: PairedTTest,
		Meaning: "EX weighted by the prediction's speed against the gold's.",
		value:   func(r *Record) (float64, bool) { return optional(r.TimeRatio, math.Sqrt) },
	}, Definition{
		Name: RVES, Title: "R-VES", interval: meanOfPositives, test: PairedTTest,
		Meaning: "EX weighted by a reward that rises in steps with that speed.",
		value: func(r *Record) (float64, bool) {
			return optional(r.TimeRatio, func(ratio float64) float64 { return math.Sqrt(reward(ratio)) })
		},
	})
}

// reward is R-VES's step function of the gold's time over the prediction's.
func reward(ratio float64) float64 {
	switch {
	case ratio >= 2:
		return 1.25
	case ratio >= 1:
		return 1
	case ratio >= 0.5:
		return 0.75
	case ratio >= 0.25:
		return 0.5
	case ratio > 0:
		return 0.25
	}
	return 0
}
