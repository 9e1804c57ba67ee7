package reports

import (
	"slices"
	"strings"

	"textsql/evaluate"
	"textsql/evaluate/cause"
)

// causePrefix makes a metric of a cause: the count of the wrong answers that have it.
const causePrefix = "cause."

var causeMetrics = mapped(cause.All, func(name cause.Cause) string { return causePrefix + string(name) })

// causeNamed returns "" for any other metric.
func causeNamed(metric string) cause.Cause {
	if !slices.Contains(causeMetrics, metric) {
		return ""
	}
	return cause.Cause(strings.TrimPrefix(metric, causePrefix))
}

// countCause knows no count for a system whose wrong answers were given no cause, as in a set without schemas.
func (e *Entry) countCause(wanted cause.Cause) (count int, known bool) {
	var explained, wrong bool
	for i := range e.Records {
		record := &e.Records[i]
		explained = explained || record.Cause != ""
		wrong = wrong || record.Verdict == evaluate.Mismatch || record.Verdict == evaluate.Failed
		if record.Cause == wanted {
			count++
		}
	}
	return count, !e.linksOnly && (explained || !wrong)
}

// occurring keeps the counts that are above zero for some entry.
func occurring(entries []*Entry, counts []string) []string {
	return slices.DeleteFunc(slices.Clone(counts), func(metric string) bool {
		return !slices.ContainsFunc(entries, func(entry *Entry) bool {
			count, _ := entry.score(metric)
			return count > 0
		})
	})
}
