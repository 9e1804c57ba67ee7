package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/evaluate"
)

// Besides the metrics of package evaluate, a table can show these totals, the
// count of each verdict, flag and cause, and any key of an entry's Values.
const (
	metricExamples         = "examples"
	metricSeconds          = "seconds"
	metricPromptTokens     = "prompt_tokens"
	metricCompletionTokens = "completion_tokens"
	// metricCost is the price of costQuestions answers.
	metricCost    = "cost"
	costQuestions = 1000
	// The prefixes of the F1 of each part of exact set match, and of MIMICSQL's breakdown.
	componentPrefix = "em."
	breakdownPrefix = "breakdown."
)

// definitionOf returns the zero Definition for any name but a metric of package evaluate.
func definitionOf(metric string) evaluate.Definition { return evaluate.Metric(metric).Definition() }

func isLinkMetric(metric string) bool { return definitionOf(metric).OfLinks() }

// usualMetrics are shown where the runs have them. A system that only links brings in all link metrics.
func usualMetrics(entries []*Entry) []string {
	allLinks := slices.ContainsFunc(entries, func(entry *Entry) bool { return entry.linksOnly })
	usual := slices.DeleteFunc(names(evaluate.Metrics), func(metric string) bool {
		return !definitionOf(metric).Usual && (!allLinks || !isLinkMetric(metric))
	})
	return slices.Concat(usual, passMetrics(entries), []string{metricCost})
}

// passMetrics has pass@k for some round k, and for all the candidates of each entry.
func passMetrics(entries []*Entry) []string {
	var sizes []int
	for _, entry := range entries {
		most := evaluate.MostCandidates(entry.Records)
		sizes = append(sizes, slices.DeleteFunc([]int{1, 5, 10, most}, func(k int) bool { return k > most || k == 0 })...)
	}
	slices.Sort(sizes)
	return names(mapped(slices.Compact(sizes), evaluate.PassAt))
}

func isPercent(metric string) bool {
	return definitionOf(metric).Name != "" ||
		strings.HasPrefix(metric, componentPrefix) || strings.HasPrefix(metric, breakdownPrefix)
}

func isCount(metric string) bool {
	return metric == metricExamples || slices.Contains(countedMetrics, metric) || causeNamed(metric) != ""
}

// direction is 1 if more is better, -1 if less is, and 0 if the metric is not ranked.
func direction(metric string) float64 {
	switch {
	case definitionOf(metric).LessIsBetter:
		return -1
	case isPercent(metric):
		return 1
	case strings.HasSuffix(metric, "seconds"), strings.HasSuffix(metric, "tokens"), metric == metricCost:
		return -1
	}
	return 0
}

// title makes a heading of the name of a metric or label.
func title(name string, given map[string]string) string {
	if title := given[name]; title != "" {
		return title
	}
	if title := cmp.Or(evaluate.Metric(name).Title(), flagNamed(name).title); title != "" {
		return title
	}
	if name == metricCost {
		return "Cost per " + thousands(costQuestions)
	}
	for _, prefix := range []string{componentPrefix, breakdownPrefix, causePrefix} {
		name = strings.TrimPrefix(name, prefix)
	}
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + strings.NewReplacer("_", " ", ".", " ").Replace(name[size:])
}

// score returns the entry's number under a metric, in the unit it is shown in.
func (e *Entry) score(metric string) (float64, bool) {
	if value, given := e.Values[metric]; given {
		return value, true
	}
	switch {
	case e.Run == nil:
		return 0, false
	case metric == metricExamples:
		return float64(len(e.Records)), true
	case causeNamed(metric) != "":
		count, known := e.countCause(causeNamed(metric))
		return float64(count), known
	case isCount(metric):
		positions, known := e.positions(metric)
		return float64(len(positions)), known
	case costs[metric] != nil:
		return e.meanCost(metric)
	}
	score, found := e.measure(metric)
	return score.Value, found
}

var costs = map[string]func(dataset.Cost) float64{
	metricSeconds:          func(cost dataset.Cost) float64 { return cost.Seconds },
	metricCost:             func(cost dataset.Cost) float64 { return costQuestions * cost.Price },
	metricPromptTokens:     func(cost dataset.Cost) float64 { return float64(cost.PromptTokens) },
	metricCompletionTokens: func(cost dataset.Cost) float64 { return float64(cost.CompletionTokens) },
}

// meanCost leaves out the answers whose cost is unknown.
func (e *Entry) meanCost(metric string) (float64, bool) {
	part := costs[metric]
	var total, count float64
	for i := range e.Records {
		if value := part(e.Records[i].Cost); value > 0 || metric == metricCost && e.Records[i].Free {
			total += value
			count++
		}
	}
	return total / max(1, count), count > 0
}

// interval returns the confidence interval of a measured metric, if it has one.
func (e *Entry) interval(metric string) (low, high float64, found bool) {
	// The intervals of link metrics cost far more than all else, so they wait until they are asked for.
	if isLinkMetric(metric) && !e.resampled && e.Run != nil {
		e.scores = e.Run.Summarize(e.Records).Scores
		e.resampled = true
	}
	score, _ := e.measure(metric)
	return score.Low, score.High, score.Count > 0
}

// measure returns a percentage. The records are totalled once.
func (e *Entry) measure(metric string) (evaluate.Score, bool) {
	if e.Run == nil || (e.linksOnly && !isLinkMetric(metric)) {
		return evaluate.Score{}, false
	}
	if definitionOf(metric).Name == "" {
		score, found := e.partScores()[metric]
		return inPercent(score), found
	}
	if e.scores == nil {
		e.scores = e.Run.SummarizeQuickly(e.Records).Scores
	}
	score, found := e.scores[evaluate.Metric(metric)]
	return inPercent(score), found
}

// partScores has the parts of exact set match and of MIMICSQL's breakdown.
func (e *Entry) partScores() map[string]evaluate.Score {
	if e.parts == nil {
		e.parts = map[string]evaluate.Score{}
		for name, score := range evaluate.ComponentScores(e.Records) {
			e.parts[componentPrefix+name] = evaluate.Score{Value: score.F1}
		}
		for name, score := range evaluate.BreakdownScores(e.Records) {
			e.parts[breakdownPrefix+name] = score
		}
	}
	return e.parts
}

func inPercent(score evaluate.Score) evaluate.Score {
	return evaluate.Score{Value: 100 * score.Value, Low: 100 * score.Low, High: 100 * score.High, Count: score.Count}
}

// anyHas reports whether some entry has a number under the metric.
func anyHas(entries []*Entry, metric string) bool {
	return slices.ContainsFunc(entries, func(entry *Entry) bool {
		_, found := entry.score(metric)
		return found
	})
}

// having keeps the entries that have a number under the metric.
func having(entries []*Entry, metric string) []*Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool { return !anyHas([]*Entry{entry}, metric) })
}

// builtInMetrics lists the metrics that need no entry to be known.
func builtInMetrics() []string {
	return slices.Concat(names(evaluate.Metrics), countedMetrics, causeMetrics,
		[]string{metricExamples, metricSeconds, metricPromptTokens, metricCompletionTokens, metricCost})
}

// CheckMetric rejects a name that is no metric of any run.
func CheckMetric(name string) error {
	if known := builtInMetrics(); !slices.Contains(known, name) && !isPercent(name) && familyOf(name, known) == nil {
		return fmt.Errorf("unknown metric %q: use %s", name, strings.Join(known, ", "))
	}
	return nil
}

// familyOf returns the known names that a pattern such as "cause.*" stands for.
func familyOf(pattern string, known []string) (members []string) {
	prefix, isPattern := strings.CutSuffix(pattern, "*")
	for _, name := range known {
		if isPattern && strings.HasPrefix(name, prefix) {
			members = append(members, name)
		}
	}
	return members
}

// resolveMetrics expands each "prefix.*" and rejects names that mean nothing.
func resolveMetrics(entries []*Entry, wanted []string) ([]string, error) {
	switch {
	case len(wanted) == 0:
		return usualMetrics(entries), nil
	case !slices.ContainsFunc(wanted, func(metric string) bool { return !slices.Contains(builtInMetrics(), metric) }):
		return distinct(wanted), nil
	}
	found := map[string]bool{}
	for _, entry := range entries {
		for _, metric := range slices.AppendSeq(slices.Collect(maps.Keys(entry.Values)), maps.Keys(entry.partScores())) {
			found[metric] = true
		}
	}
	known := distinct(slices.Concat(builtInMetrics(), slices.Sorted(maps.Keys(found))))
	var metrics []string
	for _, metric := range wanted {
		if members := familyOf(metric, known); members != nil {
			metrics = append(metrics, members...)
		} else if CheckMetric(metric) == nil || slices.Contains(known, metric) || anyFailed(entries) { // which might have had any value
			metrics = append(metrics, metric)
		} else {
			return nil, fmt.Errorf("unknown metric %q: use %s", metric, strings.Join(known, ", "))
		}
	}
	return distinct(metrics), nil
}
