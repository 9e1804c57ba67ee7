package evaluate

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// The metrics of schema linking, which pool the items of all examples.
const (
	LinkPrecision Metric = "link_precision"
	LinkRecall    Metric = "link_recall"
	LinkF1        Metric = "link_f1"
	ROCAUC        Metric = "roc_auc"
	PRAUC         Metric = "pr_auc"
)

// The metrics of schema linking that are means over examples.
const (
	ColumnsComplete Metric = "no_column_missed"
	TablesComplete  Metric = "no_table_missed"
	SchemaKept      Metric = "schema_kept"
)

func ofOutcome(score func(LinkOutcome) float64) func(*Record) (float64, bool) {
	return func(r *Record) (float64, bool) { return optional(r.LinkOutcome, score) }
}

func init() {
	define(Definition{
		Name: LinkPrecision, Title: "Link precision", UsesLinkThreshold: true,
		Meaning: "the share of the linked schema items that the gold uses.",
		ofLinks: func(t linkTotals) (float64, bool) { return t.Precision, true },
	}, Definition{
		Name: LinkRecall, Title: "Link recall", UsesLinkThreshold: true,
		Meaning: "the share of the gold's schema items that are linked.",
		ofLinks: func(t linkTotals) (float64, bool) { return t.Recall, true },
	}, Definition{
		Name: LinkF1, Title: "Link F1", UsesLinkThreshold: true,
		Meaning: "the harmonic mean of link precision and recall.",
		ofLinks: func(t linkTotals) (float64, bool) { return harmonicMean(t.Precision, t.Recall), true },
	}, Definition{
		Name: ColumnsComplete, Title: "No column missed", Usual: true, UsesLinkThreshold: true, linking: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "the share of questions for which every column of the gold is linked.",
		value:   ofOutcome(func(o LinkOutcome) float64 { return fraction(len(o.LinksMissed) == 0) }),
	}, Definition{
		Name: TablesComplete, Title: "No table missed", UsesLinkThreshold: true, linking: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "the same for the gold's tables.",
		value:   ofOutcome(func(o LinkOutcome) float64 { return fraction(len(o.TablesMissed) == 0) }),
	}, Definition{
		Name: SchemaKept, Title: "Schema kept", Usual: true, LessIsBetter: true, UsesLinkThreshold: true, linking: true, interval: meanOfShares, test: PairedTTest,
		Meaning: "the mean share of a database's columns that are linked.",
		value:   ofOutcome(func(o LinkOutcome) float64 { return o.SchemaKept }),
	}, Definition{
		Name: ROCAUC, Title: "ROC-AUC", Usual: true,
		Meaning: "the chance that a schema item which the gold uses scores above one which it does not.",
		ofLinks: func(t linkTotals) (float64, bool) { return t.rocArea, t.hasCurve },
	}, Definition{
		Name: PRAUC, Title: "PR-AUC", Usual: true,
		Meaning: "the area under link precision against recall, over all thresholds.",
		ofLinks: func(t linkTotals) (float64, bool) { return t.averagePrecision, t.hasCurve },
	})
}

// linkTotals are the curve's point at the threshold, and the areas under it.
type linkTotals struct {
	CurvePoint
	rocArea, averagePrecision float64
	// hasCurve tells that the items have scores, and that some are gold and some are not. Else the areas are undefined.
	hasCurve bool
}

// MeasureLinks returns the link metrics of items with these scores, of which gold marks
// the right ones. It leaves out ROC-AUC and PR-AUC where all items or none are gold.
func MeasureLinks(scores []float64, gold []bool, threshold float64) map[Metric]float64 {
	var pool linkPool
	pool.add(scores, gold)
	pool.sort()
	return pool.measure(pool.equalWeights(), threshold)
}

// linkResamples is the number of bootstrap draws behind a link metric's interval.
const linkResamples = 500

// A CurvePoint is the state of linking when every item with a score of at least
// Threshold is kept. Recall is also the true positive rate.
type CurvePoint struct {
	Threshold, Precision, Recall, FalsePositiveRate float64
}

// LinkCurve pools the items of all records and returns a point for each
// distinct score, from the highest down. Lists have no curve.
func LinkCurve(records []Record) []CurvePoint {
	pool := poolLinks(records)
	if pool.listed {
		return nil
	}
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
	// listed marks items from lists, which have no order among them.
	listed bool
}

// add takes the items of one example.
func (p *linkPool) add(scores []float64, gold []bool) {
	positives := 0.0
	for i, score := range scores {
		p.items = append(p.items, scoredItem{score, int32(len(p.positives)), gold[i]})
		positives += fraction(gold[i])
	}
	p.positives = append(p.positives, positives)
	p.negatives = append(p.negatives, float64(len(scores))-positives)
}

func (p *linkPool) sort() {
	slices.SortFunc(p.items, func(a, b scoredItem) int { return cmp.Compare(b.score, a.score) })
}

func poolLinks(records []Record) *linkPool {
	pool := new(linkPool)
	var scores []float64
	var gold []bool
	for i := range records {
		scores, gold = scores[:0], gold[:0]
		for item, score := range records[i].LinkScores {
			scores = append(scores, score)
			gold = append(gold, slices.Contains(records[i].Example.GoldLinks, item))
		}
		pool.listed = pool.listed || records[i].LinkOutcome != nil && records[i].LinksListed
		if len(scores) > 0 {
			pool.add(scores, gold)
		}
	}
	pool.sort()
	return pool
}

func (p *linkPool) equalWeights() []float64 { return slices.Repeat([]float64{1}, len(p.positives)) }

// walk visits the curve with each example counted weights times, and reports
// whether both classes are present. Tied scores make one point.
func (p *linkPool) walk(weights []float64, visit func(CurvePoint)) (bothClasses bool) {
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

func (p *linkPool) measure(weights []float64, threshold float64) map[Metric]float64 {
	var totals linkTotals
	var previous CurvePoint
	bothClasses := p.walk(weights, func(point CurvePoint) {
		totals.rocArea += (point.FalsePositiveRate - previous.FalsePositiveRate) * (point.Recall + previous.Recall) / 2
		totals.averagePrecision += (point.Recall - previous.Recall) * point.Precision
		if point.Threshold >= threshold {
			totals.CurvePoint = point
		}
		previous = point
	})
	totals.hasCurve = bothClasses && !p.listed
	values := map[Metric]float64{}
	for metric, definition := range definitions {
		if definition.ofLinks == nil {
			continue
		}
		if value, defined := definition.ofLinks(totals); defined {
			values[metric] = value
		}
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
