package evaluate

import (
	"fmt"
	"slices"
)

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
	metrics := slices.Clone(Metrics)
	for k := range MostCandidates(records) {
		metrics = append(metrics, PassAt(k+1))
	}
	for _, metric := range metrics {
		definition := metric.Definition()
		values = values[:0]
		for i := 0; i < len(records) && definition.value != nil; i++ {
			if value, applies := definition.value(&records[i]); applies {
				values = append(values, value)
			}
		}
		if len(values) > 0 {
			summary.Scores[metric] = definition.interval(values)
		}
	}
	return summary
}

// PairedTest compares two systems' records under a metric that is a mean over examples.
func PairedTest(metric Metric, first, second []Record) (Comparison, error) {
	if len(first) != len(second) {
		return Comparison{}, fmt.Errorf("a paired test needs the same examples, and got %d and %d", len(first), len(second))
	}
	var firstValues, secondValues []float64
	for i := range first {
		if first[i].Index != second[i].Index {
			return Comparison{}, fmt.Errorf("a paired test needs the same examples, and got index %d beside %d", first[i].Index, second[i].Index)
		}
		a, hasFirst := first[i].Value(metric)
		b, hasSecond := second[i].Value(metric)
		if hasFirst && hasSecond {
			firstValues = append(firstValues, a)
			secondValues = append(secondValues, b)
		}
	}
	if len(firstValues) == 0 {
		return Comparison{}, fmt.Errorf("the two systems have no example with a value of %s", metric.Title())
	}
	return metric.Definition().test(firstValues, secondValues), nil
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
		scores[partsMean] = meanOfShares(means)
	}
	for name, count := range counts {
		scores[name] = Proportion(hits[name], count)
	}
	return scores
}
