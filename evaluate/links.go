package evaluate

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// linkResamples is the number of bootstrap draws behind a link metric's interval.
const linkResamples = 500

// A CurvePoint is the state of linking when every item with a score of at least
// Threshold is kept. Recall is also the true positive rate.
type CurvePoint struct {
	Threshold, Precision, Recall, FalsePositiveRate float64
}

// LinkCurve pools the items of all records and returns a point for each
// distinct score, from the highest down.
func LinkCurve(records []Record) []CurvePoint {
	pool := poolLinks(records)
	var curve []CurvePoint
	pool.walk(pool.equalWeights(), func(point CurvePoint) { curve = append(curve, point) })
	return curve
}

// LinkErrors returns the gold links that score under threshold, and the other items that reach it.
func (r *Record) LinkErrors(threshold float64) (missed, extra []string) {
	for item, score := range r.LinkScores {
		switch gold := slices.Contains(r.Example.GoldLinks, item); {
		case gold && score < threshold:
			missed = append(missed, item)
		case !gold && score >= threshold:
			extra = append(extra, item)
		}
	}
	slices.Sort(missed)
	slices.Sort(extra)
	return missed, extra
}

type scoredItem struct {
	score   float64
	example int32
	gold    bool
}

// A linkPool holds the items of many examples, from the highest score down.
type linkPool struct {
	items []scoredItem
	// positives and negatives count each example's items.
	positives, negatives []float64
}

func poolLinks(records []Record) linkPool {
	var pool linkPool
	for i := range records {
		record := &records[i]
		if len(record.LinkScores) == 0 {
			continue
		}
		positives := 0.0
		for item, score := range record.LinkScores {
			gold := slices.Contains(record.Example.GoldLinks, item)
			pool.items = append(pool.items, scoredItem{score, int32(len(pool.positives)), gold})
			positives += fraction(gold)
		}
		pool.positives = append(pool.positives, positives)
		pool.negatives = append(pool.negatives, float64(len(record.LinkScores))-positives)
	}
	slices.SortFunc(pool.items, func(a, b scoredItem) int { return cmp.Compare(b.score, a.score) })
	return pool
}

func (p linkPool) equalWeights() []float64 { return slices.Repeat([]float64{1}, len(p.positives)) }

// walk visits the curve with each example counted weights times, and reports
// whether both classes are present. Tied scores make one point.
func (p linkPool) walk(weights []float64, visit func(CurvePoint)) (bothClasses bool) {
	var positives, negatives, hits, falseAlarms float64
	for example, weight := range weights {
		positives += weight * p.positives[example]
		negatives += weight * p.negatives[example]
	}
	for i, item := range p.items {
		if item.gold {
			hits += weights[item.example]
		} else {
			falseAlarms += weights[item.example]
		}
		if i+1 == len(p.items) || p.items[i+1].score != item.score {
			visit(CurvePoint{item.score, ratio(hits, hits+falseAlarms), ratio(hits, positives), ratio(falseAlarms, negatives)})
		}
	}
	return positives > 0 && negatives > 0
}

// measure leaves out the areas when there is one class only, where they are undefined.
func (p linkPool) measure(weights []float64, threshold float64) map[Metric]float64 {
	var previous, atThreshold CurvePoint
	var rocArea, averagePrecision float64
	bothClasses := p.walk(weights, func(point CurvePoint) {
		rocArea += (point.FalsePositiveRate - previous.FalsePositiveRate) * (point.Recall + previous.Recall) / 2
		averagePrecision += (point.Recall - previous.Recall) * point.Precision
		if previous = point; point.Threshold >= threshold {
			atThreshold = point
		}
	})
	values := map[Metric]float64{
		LinkPrecision: atThreshold.Precision,
		LinkRecall:    atThreshold.Recall,
		LinkF1:        harmonicMean(atThreshold.Precision, atThreshold.Recall),
	}
	if bothClasses {
		values[ROCAUC], values[PRAUC] = rocArea, averagePrecision
	}
	return values
}

// linkScores resamples whole examples for its intervals, because the items of
// one example are not independent.
func linkScores(records []Record, threshold float64, resamples int) map[Metric]Score {
	scores := map[Metric]Score{}
	pool := poolLinks(records)
	if len(pool.items) == 0 {
		return scores
	}
	weights := pool.equalWeights()
	estimates := pool.measure(weights, threshold)
	draws := map[Metric][]float64{}
	random := rand.New(rand.NewPCG(0, 0))
	for range resamples {
		clear(weights)
		for range weights {
			weights[random.IntN(len(weights))]++
		}
		for metric, value := range pool.measure(weights, threshold) {
			draws[metric] = append(draws[metric], value)
		}
	}
	for metric, value := range estimates {
		sorted := slices.Sorted(slices.Values(append(draws[metric], value)))
		scores[metric] = Score{value, stat.Quantile(tail, stat.Empirical, sorted, nil), stat.Quantile(1-tail, stat.Empirical, sorted, nil), len(weights)}
	}
	return scores
}
