package reports

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"textsql/evaluate"
)

// Besides the metrics of package evaluate, a table can show these totals, the
// count of each verdict, and any key of an entry's Values.
const (
	metricExamples         = "examples"
	metricVacuous          = "vacuous"
	metricOverturned       = "overturned"
	metricSeconds          = "seconds"
	metricPromptTokens     = "prompt_tokens"
	metricCompletionTokens = "completion_tokens"
	// The prefixes of the F1 of each part of exact set match, and of MIMICSQL's breakdown.
	componentPrefix = "em."
	breakdownPrefix = "breakdown."
)

// defaultMetrics are shown where the runs have them.
var defaultMetrics = []evaluate.Metric{
	evaluate.EX, evaluate.EXStrict, evaluate.EXWitness, evaluate.EM, evaluate.LFA, evaluate.ROCAUC, evaluate.PRAUC,
}

var linkMetrics = []evaluate.Metric{evaluate.LinkPrecision, evaluate.LinkRecall, evaluate.LinkF1, evaluate.ROCAUC, evaluate.PRAUC}

func isLinkMetric(metric string) bool { return slices.Contains(linkMetrics, evaluate.Metric(metric)) }

func isPercent(metric string) bool {
	return slices.Contains(evaluate.Metrics, evaluate.Metric(metric)) ||
		strings.HasPrefix(metric, componentPrefix) || strings.HasPrefix(metric, breakdownPrefix)
}

func isCount(metric string) bool {
	return slices.Contains([]string{metricExamples, metricVacuous, metricOverturned}, metric) ||
		slices.Contains(evaluate.Verdicts, evaluate.Verdict(metric))
}

// direction is 1 if more is better, -1 if less is, and 0 if the metric is not ranked.
func direction(metric string) float64 {
	switch {
	case isPercent(metric):
		return 1
	case strings.HasSuffix(metric, "seconds"), strings.HasSuffix(metric, "tokens"):
		return -1
	}
	return 0
}

// title makes a heading of the name of a metric or label.
func title(name string, given map[string]string) string {
	if title := given[name]; title != "" {
		return title
	}
	if title := evaluate.Metric(name).Title(); title != "" {
		return title
	}
	name = strings.TrimPrefix(strings.TrimPrefix(name, componentPrefix), breakdownPrefix)
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + strings.NewReplacer("_", " ", ".", " ").Replace(name[size:])
}

// score returns the entry's number under a metric, in the unit it is shown in.
func (e *Entry) score(metric string) (float64, bool) {
	if value, given := e.Values[metric]; given {
		return value, true
	}
	score, found := e.measure()[metric]
	return score.Value, found
}

// interval returns the confidence interval of a measured metric, if it has one.
func (e *Entry) interval(metric string) (low, high float64, found bool) {
	// The intervals of link metrics cost far more than all else, so they wait until they are asked for.
	if isLinkMetric(metric) && !e.resampled && e.Run != nil {
		e.total(e.Run.Summarize(e.Records))
		e.resampled = true
	}
	score := e.measure()[metric]
	return score.Low, score.High, score.Count > 0
}

// measure totals the records, once.
func (e *Entry) measure() map[string]evaluate.Score {
	if e.Run != nil && e.scores == nil {
		e.total(e.Run.SummarizeQuickly(e.Records))
	}
	return e.scores
}

func (e *Entry) total(summary evaluate.Summary) {
	records := e.Records
	e.scores = map[string]evaluate.Score{metricExamples: {Value: float64(summary.Count)}}
	percent := func(metric string, score evaluate.Score) {
		e.scores[metric] = evaluate.Score{Value: 100 * score.Value, Low: 100 * score.Low, High: 100 * score.High, Count: score.Count}
	}
	for metric, score := range summary.Scores {
		percent(string(metric), score)
	}
	for name, score := range evaluate.ComponentScores(records) {
		percent(componentPrefix+name, evaluate.Score{Value: score.F1})
	}
	for name, score := range evaluate.BreakdownScores(records) {
		percent(breakdownPrefix+name, score)
	}
	for _, verdict := range evaluate.Verdicts {
		e.scores[string(verdict)] = evaluate.Score{Value: float64(summary.Verdicts[verdict])}
	}
	e.scores[metricVacuous] = evaluate.Score{Value: float64(summary.Vacuous)}
	e.scores[metricOverturned] = evaluate.Score{Value: float64(summary.Overturned)}
	var totals [3]float64
	for i := range records {
		totals[0] += records[i].Seconds
		totals[1] += float64(records[i].PromptTokens)
		totals[2] += float64(records[i].CompletionTokens)
	}
	for i, metric := range []string{metricSeconds, metricPromptTokens, metricCompletionTokens} {
		if totals[i] > 0 {
			e.scores[metric] = evaluate.Score{Value: totals[i] / float64(len(records))}
		}
	}
}

// anyHas reports whether some entry has a number under the metric.
func anyHas(entries []*Entry, metric string) bool {
	return slices.ContainsFunc(entries, func(entry *Entry) bool {
		_, found := entry.score(metric)
		return found
	})
}

// builtInMetrics lists the metrics that need no entry to be known.
func builtInMetrics() []string {
	return slices.Concat(names(evaluate.Metrics), names(evaluate.Verdicts),
		[]string{metricExamples, metricVacuous, metricOverturned, metricSeconds, metricPromptTokens, metricCompletionTokens})
}

// CheckMetric rejects a name that is no metric of any run.
func CheckMetric(name string) error {
	if known := builtInMetrics(); !slices.Contains(known, name) && !isPercent(name) {
		return fmt.Errorf("unknown metric %q: use %s", name, strings.Join(known, ", "))
	}
	return nil
}

// resolveMetrics expands each "prefix.*" and rejects names that mean nothing.
func resolveMetrics(entries []*Entry, wanted []string) ([]string, error) {
	if len(wanted) == 0 {
		return names(defaultMetrics), nil
	}
	found := map[string]bool{}
	for _, entry := range entries {
		for _, metric := range slices.AppendSeq(slices.Collect(maps.Keys(entry.Values)), maps.Keys(entry.measure())) {
			found[metric] = true
		}
	}
	known := distinct(slices.Concat(builtInMetrics(), slices.Sorted(maps.Keys(found))))
	var metrics []string
	for _, metric := range wanted {
		prefix, family := strings.CutSuffix(metric, "*")
		if members := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !strings.HasPrefix(name, prefix) }); family && len(members) > 0 {
			metrics = append(metrics, members...)
		} else if CheckMetric(metric) == nil || slices.Contains(known, metric) || anyFailed(entries) { // which might have had any value
			metrics = append(metrics, metric)
		} else {
			return nil, fmt.Errorf("unknown metric %q: use %s", metric, strings.Join(known, ", "))
		}
	}
	return distinct(metrics), nil
}
