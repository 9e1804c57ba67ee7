package reports

import (
	"slices"

	"textsql/evaluate"
)

// The names of the flags, which are metrics too.
const (
	flagVacuous         = "vacuous"
	flagOverturned      = "overturned"
	flagStrictGoldError = "strict_gold_error"
	flagTiesUnknown     = "ties_unknown"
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

// meanings explains the other metrics in a line each.
var meanings = map[string]string{
	string(evaluate.EX):            "execution accuracy, the share of predictions that give the gold's result under the run's rule.",
	string(evaluate.EXStrict):      "the same with both queries run as written, counting repeated rows and the gold's order.",
	string(evaluate.EXWitness):     "EX that also holds on generated witness databases.",
	string(evaluate.EM):            "Spider's exact set match, which compares the clauses and ignores values.",
	string(evaluate.LFA):           "logical form accuracy, the share of predictions that have the gold's tokens.",
	string(evaluate.SoftF1):        "BIRD's overlap between the cells of the two results.",
	string(evaluate.VES):           "EX weighted by the prediction's speed against the gold's.",
	string(evaluate.RVES):          "EX weighted by a reward that rises in steps with that speed.",
	string(evaluate.LinkPrecision): "the share of the linked schema items that the gold uses.",
	string(evaluate.LinkRecall):    "the share of the gold's schema items that are linked.",
	string(evaluate.LinkF1):        "the harmonic mean of link precision and recall.",
	string(evaluate.ROCAUC):        "the chance that a schema item which the gold uses scores above one which it does not.",
	string(evaluate.PRAUC):         "the area under link precision against recall, over all thresholds.",
	string(evaluate.Match):         "the prediction gives the gold's answer.",
	string(evaluate.Mismatch):      "it gives another answer.",
	string(evaluate.Failed):        "the engine rejects it, or its result passes a cap.",
	string(evaluate.Timeout):       "it runs out of time.",
	string(evaluate.Refused):       "it is not one read-only query, and is not run.",
	string(evaluate.NoAnswer):      "the reply holds no SQL.",
	string(evaluate.GoldError):     "no gold runs, which counts as wrong.",
}
