package evaluate

import (
	"math"
)

// A Metric names a score. Every one is a fraction, which tables show in percent.
type Metric string

// The metrics.
const (
	EX            Metric = "ex"
	EXStrict      Metric = "ex_strict"
	EXWitness     Metric = "ex_witness"
	EM            Metric = "em"
	LFA           Metric = "lfa"
	SoftF1        Metric = "soft_f1"
	VES           Metric = "ves"
	RVES          Metric = "r_ves"
	LinkPrecision Metric = "link_precision"
	LinkRecall    Metric = "link_recall"
	LinkF1        Metric = "link_f1"
	ROCAUC        Metric = "roc_auc"
	PRAUC         Metric = "pr_auc"
)

// Metrics lists every metric, in the order of display.
var Metrics = []Metric{EX, EXStrict, EXWitness, EM, LFA, SoftF1, VES, RVES, LinkPrecision, LinkRecall, LinkF1, ROCAUC, PRAUC}

var metricTitles = map[Metric]string{
	EX: "EX", EXStrict: "Strict EX", EXWitness: "Witness EX", EM: "EM", LFA: "LFA", SoftF1: "Soft F1", VES: "VES", RVES: "R-VES",
	LinkPrecision: "Link precision", LinkRecall: "Link recall", LinkF1: "Link F1", ROCAUC: "ROC-AUC", PRAUC: "PR-AUC",
}

// Title returns the metric's name as a column heading.
func (m Metric) Title() string { return metricTitles[m] }

// Value returns the record's own score under a metric that is a mean over
// examples. It reports false for link metrics, and where the score does not apply.
func (r *Record) Value(metric Metric) (float64, bool) {
	switch metric {
	case EX:
		return optional(r.EX, fraction)
	case EXStrict:
		return optional(r.EXStrict, fraction)
	case EXWitness:
		return optional(r.EXWitness, fraction)
	case EM:
		return optional(r.EM, fraction)
	case LFA:
		return fraction(r.LFA), true
	case SoftF1:
		return optional(r.SoftF1, func(score float64) float64 { return score })
	case VES:
		return optional(r.TimeRatio, math.Sqrt)
	case RVES:
		return optional(r.TimeRatio, func(ratio float64) float64 { return math.Sqrt(reward(ratio)) })
	}
	return 0, false
}

// allOrNothing reports whether each example scores 0 or 1.
func (m Metric) allOrNothing() bool { return m != SoftF1 && m != VES && m != RVES }

func optional[T any](value *T, score func(T) float64) (float64, bool) {
	if value == nil {
		return 0, false
	}
	return score(*value), true
}

func fraction(hit bool) float64 {
	if hit {
		return 1
	}
	return 0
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

// A Score is an estimate over Count examples with its 95% confidence interval.
type Score struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Count int     `json:"count"`
}

// A Summary is the totals of some records.
type Summary struct {
	Count    int
	Verdicts map[Verdict]int
	// Vacuous counts matches of two empty results, and Overturned those that a witness database refutes.
	Vacuous, Overturned int
	// Scores lacks the metrics that do not apply or are undefined.
	Scores map[Metric]Score
}

// Summarize totals any of the run's records, such as a system's or a slice's.
func (r *Run) Summarize(records []Record) Summary {
	return r.summarize(records, linkResamples)
}

// SummarizeQuickly skips the resampling behind the intervals of link metrics, which it leaves without width.
func (r *Run) SummarizeQuickly(records []Record) Summary { return r.summarize(records, 0) }

func (r *Run) summarize(records []Record, resamples int) Summary {
	summary := Summary{Count: len(records), Verdicts: map[Verdict]int{}, Scores: linkScores(records, r.LinkThreshold, resamples)}
	for i := range records {
		record := &records[i]
		summary.Verdicts[record.Verdict]++
		if record.Vacuous {
			summary.Vacuous++
		}
		if record.Verdict == Match && record.EXWitness != nil && !*record.EXWitness {
			summary.Overturned++
		}
	}
	var values []float64
	for _, metric := range Metrics {
		values = values[:0]
		for i := range records {
			if value, ok := records[i].Value(metric); ok {
				values = append(values, value)
			}
		}
		if len(values) > 0 {
			summary.Scores[metric] = meanScore(metric, values)
		}
	}
	return summary
}

// A ComponentScore is one row of the table of Spider's partial matches: of the
// examples that have the component in the prediction (Precision) or in the gold
// (Recall), the share on which it agrees.
type ComponentScore struct {
	Precision, Recall Score
	F1                float64
}

// ComponentScores totals the components of exact set match, by name.
func ComponentScores(records []Record) map[string]ComponentScore {
	type tally struct{ predictedHits, predicted, goldHits, gold float64 }
	tallies := map[string]tally{}
	for i := range records {
		for name, component := range records[i].EMComponents {
			sum := tallies[name]
			sum.predictedHits += fraction(component.InPredicted && component.Match)
			sum.predicted += fraction(component.InPredicted)
			sum.goldHits += fraction(component.InGold && component.Match)
			sum.gold += fraction(component.InGold)
			tallies[name] = sum
		}
	}
	scores := map[string]ComponentScore{}
	for name, sum := range tallies {
		precision, recall := Proportion(int(sum.predictedHits), int(sum.predicted)), Proportion(int(sum.goldHits), int(sum.gold))
		scores[name] = ComponentScore{precision, recall, harmonicMean(precision.Value, recall.Value)}
	}
	return scores
}

// BreakdownScores totals MIMICSQL's breakdown by the name of each part, and under "mean".
func BreakdownScores(records []Record) map[string]Score {
	hits, counts := map[string]int{}, map[string]int{}
	var means []float64
	for i := range records {
		right := 0.0
		for name, hit := range records[i].Breakdown {
			hits[name] += int(fraction(hit))
			counts[name]++
			right += fraction(hit)
		}
		if parts := len(records[i].Breakdown); parts > 0 {
			means = append(means, right/float64(parts))
		}
	}
	scores := map[string]Score{}
	if len(means) > 0 {
		scores[partsMean] = meanShare(means)
	}
	for name, count := range counts {
		scores[name] = Proportion(hits[name], count)
	}
	return scores
}

func harmonicMean(a, b float64) float64 { return ratio(2*a*b, a+b) }

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
