package reports

import (
	"cmp"
	"slices"

	"textsql/evaluate"
)

// The names of the flags, which are metrics too.
const (
	flagVacuous         = "vacuous"
	flagOverturned      = "overturned"
	flagStrictGoldError = "strict_gold_error"
	flagTiesUnknown     = "ties_unknown"
	flagUndecided       = "undecided"
	flagNewerSQLite     = "newer_sqlite"
)

// A flag qualifies a verdict, and is counted beside the verdicts.
type flag struct {
	name, title, meaning string
	raised               func(*evaluate.Record) bool
	// checked reports whether the run looked for it. If not, it has no count, which is not 0.
	checked func(*evaluate.Run) bool
}

var flags = []flag{
	{
		flagVacuous, "Vacuous", "a match of two empty results, which proves little.",
		func(record *evaluate.Record) bool { return record.Vacuous },
		func(*evaluate.Run) bool { return true },
	},
	{
		flagOverturned, "Overturned", "a match that differs from the gold on a generated witness database.",
		func(record *evaluate.Record) bool {
			return record.Verdict == evaluate.Match && record.EXWitness != nil && !*record.EXWitness
		},
		func(run *evaluate.Run) bool { return run.Witnesses > 0 },
	},
	{
		flagStrictGoldError, "Strict gold error", "the gold runs only as the rule rewrites it, so strict EX counts the example as wrong.",
		func(record *evaluate.Record) bool { return record.StrictGoldError }, isDetailed,
	},
	{
		flagTiesUnknown, "Ties unknown", "the gold's tied rows could not be fetched, so strict may have rejected a right answer.",
		func(record *evaluate.Record) bool { return record.TiesUnknown }, isDetailed,
	},
	{
		flagUndecided, "Undecided", "counted as wrong, but it may be right: an alternative gold ran out of time, or the rows could not be paired within the search limit.",
		func(record *evaluate.Record) bool { return record.Undecided }, isDetailed,
	},
	{
		flagNewerSQLite, "Newer SQLite", "a match that uses a function which SQLite 3.40 lacks, so an official scorer may reject it.",
		func(record *evaluate.Record) bool { return record.NewerSQLite }, isDetailed,
	},
}

// isDetailed reports whether a run has every flag, and the rows behind each reason.
// These are stored by every textsql that stores the strict rule's version.
func isDetailed(run *evaluate.Run) bool { return run.StrictVersion > 0 }

// countedMetrics are the verdicts and the flags.
var countedMetrics = append(names(evaluate.Verdicts), mapped(flags, func(flag flag) string { return flag.name })...)

// flagNamed returns the zero flag for any other metric.
func flagNamed(metric string) flag {
	if i := slices.IndexFunc(flags, func(flag flag) bool { return flag.name == metric }); i >= 0 {
		return flags[i]
	}
	return flag{}
}

// positions lists the records with a verdict or flag, for both the count and the page's filter.
func (e *Entry) positions(metric string) (positions []int, known bool) {
	if e.linksOnly {
		return nil, false
	}
	flag := flagNamed(metric)
	for i := range e.Records {
		if record := &e.Records[i]; string(record.Verdict) == metric || (flag.raised != nil && flag.raised(record)) {
			positions = append(positions, i)
		}
	}
	return positions, flag.checked == nil || flag.checked(e.Run) || len(positions) > 0
}

// meaningOf explains a metric, a flag, a cause or a verdict in a line, or returns "".
func meaningOf(metric string) string {
	return cmp.Or(definitionOf(metric).Meaning, flagNamed(metric).meaning, causeNamed(metric).Meaning(), verdictMeanings[evaluate.Verdict(metric)])
}

var verdictMeanings = map[evaluate.Verdict]string{
	evaluate.Match:     "the prediction gives the gold's answer.",
	evaluate.Mismatch:  "it gives another answer.",
	evaluate.Failed:    "the engine rejects it, or its result passes a cap.",
	evaluate.Timeout:   "it runs out of time.",
	evaluate.Refused:   "it is not one read-only query, and is not run.",
	evaluate.NoAnswer:  "the reply holds no SQL.",
	evaluate.GoldError: "no gold runs, which counts as wrong.",
}
