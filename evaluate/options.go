package evaluate

import (
	"cmp"
	"io"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/options"
)

// DefaultLinkThreshold is the score from which an item counts as linked.
const DefaultLinkThreshold = 0.5

// Options says how to score. The zero value scores by the benchmark's own rule on its own databases.
type Options struct {
	Rule   Rule `option:"rule" help:"the <rule> behind EX: spider, spider-distinct, bird, strict or spider2 (default: the benchmark's own, else strict)"`
	Limits engine.Limits
	// Engines holds the URLs of servers to run the predictions on, and "sqlite"
	// for the dataset's own files. Of several engines, a system whose name ends in
	// a dialect, as gpt4_mysql does, runs on that one alone.
	Engines       []string `option:"engine" help:"run the predictions on the server at <URL>, or with sqlite on the dataset's files (repeatable)"`
	LinkThreshold float64  `option:"link-threshold,positive" help:"the <score> from which an item counts as linked"`
	// Witnesses applies to the predictions that run on SQLite.
	Witnesses int `option:"witnesses" help:"check each match again on <N> generated databases"`
	Timings   int `option:"ves" help:"add VES and R-VES, timing each right answer and its gold <N> times (BIRD uses 100)"`
	Workers   int `option:"workers,operational" help:"run <N> queries at once (default: one for each core)"`
	// Out is checked before the scoring. The run in it has previews, and the digests of its inputs.
	Out string `option:"out,operational" help:"write the run to this <folder>, for report"`
	// Previews keeps the first rows of each result.
	Previews bool
	// Progress shows a bar, if it is a terminal.
	Progress io.Writer
	// Retention can keep the memory of a large run small.
	Retention Retention

	// batchRecords replaces BatchRecords in tests.
	batchRecords int
}

// WithDefaults fills in the options whose default is the same for every benchmark.
func (o Options) WithDefaults() Options {
	o.Limits.Timeout = cmp.Or(o.Limits.Timeout, engine.DefaultTimeout)
	o.Limits.Rows = cmp.Or(o.Limits.Rows, engine.DefaultRows)
	o.LinkThreshold = cmp.Or(o.LinkThreshold, DefaultLinkThreshold)
	o.Previews = o.Previews || o.Out != ""
	if o.Out != "" && o.Retention == KeepScores {
		o.Retention = KeepOnDisk
	}
	return o
}

// Check finds the mistakes that need no dataset to be seen.
func (o Options) Check() error {
	if _, err := ParseRule(string(cmp.Or(o.Rule, Strict))); err != nil {
		return options.Mistake{Err: err}
	}
	for _, name := range o.Engines {
		if _, err := dataset.ParseDialect(name); err != nil && !engine.IsURL(name) {
			return options.Mistakef("--engine takes a server's URL, or sqlite for the dataset's own files")
		}
	}
	if o.LinkThreshold > 1 {
		return options.Mistakef("--link-threshold must be above 0 and at most 1")
	}
	return options.Check(&o)
}
