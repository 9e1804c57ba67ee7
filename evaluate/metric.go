package evaluate

// A Metric names a score. Every one is a fraction, which tables show in percent.
type Metric string

// A Definition is all that is known about one metric. Summaries, tables, figures
// and experiment files work from it, so a new metric is one metric_*.go file that calls define.
type Definition struct {
	Name Metric
	// Title is a column heading, and Meaning completes the line "Title: ...".
	Title, Meaning string
	// Usual metrics are shown where none is asked for.
	Usual bool
	// LessIsBetter turns the ranking round.
	LessIsBetter bool
	// These say which of a run's settings the score depends on, besides the rule.
	UsesStrictRule, UsesWitnesses, UsesLinkThreshold bool

	// A metric that is a mean over examples has these three. Value must not read
	// a record's texts or rows, which a large run drops.
	value    func(*Record) (score float64, applies bool)
	interval func(values []float64) Score
	test     func(first, second []float64) Comparison

	// A metric of the pooled link scores has this instead. It gets a bootstrap interval and no test.
	ofLinks func(linkTotals) (score float64, defined bool)
	// linking marks a mean over examples that scores schema links.
	linking bool
}

// OfLinks reports whether the metric scores schema links, and not SQL.
func (d Definition) OfLinks() bool { return d.ofLinks != nil || d.linking }

// Metrics lists every metric but pass@k, in the order of display, which is that of their files' names.
var Metrics []Metric

var definitions = map[Metric]Definition{}

func define(metrics ...Definition) {
	for _, definition := range metrics {
		Metrics = append(Metrics, definition.Name)
		definitions[definition.Name] = definition
	}
}

// Definition returns the zero Definition for a name that is no metric.
func (m Metric) Definition() Definition {
	if definition, found := definitions[m]; found {
		return definition
	}
	return passDefinition(m)
}

// Title returns the metric's name as a column heading.
func (m Metric) Title() string { return m.Definition().Title }

// Value returns the record's own score under a metric that is a mean over
// examples. It reports false for pooled link metrics, and where the score does not apply.
func (r *Record) Value(metric Metric) (float64, bool) {
	if value := metric.Definition().value; value != nil {
		return value(r)
	}
	return 0, false
}

func optional[T any](value *T, score func(T) float64) (float64, bool) {
	if value == nil {
		return 0, false
	}
	return score(*value), true
}
