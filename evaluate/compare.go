package evaluate

import (
	"fmt"
	"slices"

	"textsql/dataset"
	"textsql/engine"
)

// An Outcome is the verdict on one prediction under one rule.
type Outcome struct {
	Verdict Verdict
	// Reason says why the verdict is not Match.
	Reason string
	// Vacuous marks a match of two empty results.
	Vacuous bool
	// Result is what the prediction returned, if it ran.
	Result *engine.Result
	// TiesUnknown marks a mismatch that the gold's ties, which could not be fetched, might have excused.
	TiesUnknown bool
	// Undecided marks a mismatch that a time limit or the search limit kept from being proved.
	Undecided bool

	// The rest is for showing the rows. Gold is nil if nothing was compared.
	gold *reference
	// ran is the prediction as it ran, where the rule changed it.
	ran   string
	focus focus
}

// A focus is the row of each result that a reason speaks of.
type focus struct{ gold, predicted int }

const (
	wrongOrder  = "returns the right rows in the wrong order"
	searchLimit = "no pairing of the columns and rows was found within the search limit"
)

// Compare judges two results that are already at hand. Ordered says whether
// the order of the rows counts; BIRD ignores it. A Judge does more: it decides
// that from the gold's SQL, rewrites queries as the rule demands, and knows ties.
func Compare(rule Rule, gold, predicted *engine.Result, ordered bool) Outcome {
	outcome := Judge{Rule: rule}.newComparison(gold, predicted).outcome(ordered)
	outcome.Result = predicted
	return outcome
}

func (j Judge) newComparison(gold, predicted *engine.Result) comparison {
	gold, predicted = j.byType(gold), j.byType(predicted)
	c := comparison{rule: j.Rule, tolerance: j.tolerance()}.of(gold, predicted)
	if gold.Written() != gold || predicted.Written() != predicted {
		c.written = [2]*engine.Result{gold.Written(), predicted.Written()}
	}
	return c
}

// byType gives the values of a server's types one spelling, under the rules that are not exact.
func (j Judge) byType(result *engine.Result) *engine.Result {
	if j.tolerance() == 0 {
		return result
	}
	return result.Canonical()
}

// of returns the same comparison of other results.
func (c comparison) of(gold, predicted *engine.Result) comparison {
	marked := func(result *engine.Result) *engine.Result {
		return &engine.Result{Columns: result.Columns, Rows: markSingles(result.Rows, result.Float32)}
	}
	return comparison{rule: c.rule, tolerance: c.tolerance, terse: c.terse, gold: marked(gold), predicted: marked(predicted)}
}

type comparison struct {
	rule            Rule
	tolerance       float64
	gold, predicted *engine.Result
	// written holds both as the server wrote them, if that differs.
	written [2]*engine.Result
	// terse spares the search for a specific reason, where nobody will read it.
	terse bool
}

func (c comparison) width() int { return len(c.gold.Columns) }

func (c comparison) sameShape() bool {
	return len(c.predicted.Columns) == c.width() && len(c.predicted.Rows) == len(c.gold.Rows)
}

func (c comparison) outcome(ordered bool) Outcome {
	reason, focus := c.difference(ordered)
	if reason == "" || c.matchesAsWritten(ordered) {
		return c.match()
	}
	return Outcome{Verdict: Mismatch, Reason: reason, Undecided: reason == searchLimit, focus: focus}
}

// matchesAsWritten lets a value equal the very text that the server writes for it, as a cast to text gives.
func (c comparison) matchesAsWritten(ordered bool) bool {
	if c.written[0] == nil || !c.sameShape() {
		return false
	}
	c.terse = true
	reason, _ := c.of(c.written[0], c.written[1]).difference(ordered)
	return reason == ""
}

func (c comparison) match() Outcome { return Outcome{Verdict: Match, Vacuous: len(c.gold.Rows) == 0} }

// difference returns no reason for a match.
func (c comparison) difference(ordered bool) (string, focus) {
	gold, predicted := c.gold.Rows, c.predicted.Rows
	switch {
	case len(gold)+len(predicted) == 0 && c.rule != Strict:
		return "", focus{}
	case len(c.predicted.Columns) != c.width():
		return fmt.Sprintf("returns %s, the gold %d", counted(len(c.predicted.Columns), "column"), c.width()), focus{}
	case sameList(gold, predicted, c.tolerance):
		return "", focus{}
	case len(gold) == 0 || len(predicted) == 0, c.terse && c.rule != BIRD && !c.sameShape():
		return c.rowCounts(), focus{}
	}

	// Most right answers are exact, and that is much cheaper to show.
	m := newMatcher(anyOrder(gold), predicted, c.width(), 0)
	rows, order := c.agreement(m, ordered)
	// With another number of rows the tolerance can only improve the reason, which is not worth much time.
	const manyRows = 10_000
	hopeless := c.rule != BIRD && !c.sameShape() && len(gold)+len(predicted) > manyRows
	if !order && !hopeless && c.tolerance > 0 && (hasFloat(gold) || hasFloat(predicted)) {
		m = newMatcher(anyOrder(gold), predicted, c.width(), c.tolerance)
		rows, order = c.agreement(m, ordered)
	}
	switch {
	case order:
		return "", focus{}
	case m.gaveUp():
		return searchLimit, focus{}
	case rows:
		return wrongOrder, c.firstMisplaced(m)
	case c.terse:
		return "returns other rows than the gold", focus{}
	}
	return c.explain(m)
}

// agreement reports whether the rows are right, and whether their order is too.
func (c comparison) agreement(m *matcher, ordered bool) (rows, order bool) {
	if c.rule == BIRD {
		rows = m.sameSets()
		return rows, rows
	}
	if rows = c.sameShape() && m.matchesPermuted(); !rows || !ordered {
		return rows, rows
	}
	m.regroup(inOrder(c.gold.Rows).groups)
	return true, m.matchesPermuted()
}

func hasFloat(rows []row) bool {
	return slices.ContainsFunc(rows, func(cells row) bool {
		return slices.ContainsFunc(cells, func(cell dataset.Value) bool {
			_, isFloat := asFloat(cell)
			return isFloat
		})
	})
}

// firstMisplaced finds the first position at which the results hold different cells, in whatever columns.
func (c comparison) firstMisplaced(m *matcher) focus {
	gold, predicted := m.gold.contents(c.width()), m.predicted.contents(c.width())
	for at := range min(len(gold), len(predicted)) {
		if gold[at] != predicted[at] {
			return focus{at, at}
		}
	}
	return c.firstUnequal()
}

// firstUnequal is firstMisplaced with the columns as they are.
func (c comparison) firstUnequal() focus {
	for at := range min(len(c.gold.Rows), len(c.predicted.Rows)) {
		if !sameRow(c.gold.Rows[at], c.predicted.Rows[at], c.tolerance) {
			return focus{at, at}
		}
	}
	return focus{}
}

// explain names the most specific cause of a mismatch between results of one width.
func (c comparison) explain(m *matcher) (string, focus) {
	gold, predicted := c.gold.Rows, c.predicted.Rows
	goldContents, predictedContents := sortHashes(m.gold.contents(c.width())), sortHashes(m.predicted.contents(c.width()))
	extra, missing := firstAbsent(predictedContents, goldContents), firstAbsent(goldContents, predictedContents)
	switch {
	case extra >= 0 && missing >= 0:
		reason := contrast(gold[missing], predicted[extra])
		if len(gold) != len(predicted) {
			return c.rowCounts() + "; " + reason, focus{missing, extra}
		}
		return reason + nearMiss(gold[missing], predicted[extra]), focus{missing, extra}
	case extra >= 0:
		return fmt.Sprintf("%s; %s is not in the gold", c.rowCounts(), rowLiteral(predicted[extra])), focus{predicted: extra}
	case missing >= 0:
		return fmt.Sprintf("%s; %s is missing", c.rowCounts(), rowLiteral(gold[missing])), focus{gold: missing}
	}

	distinctGold, distinctPredicted := distinctRows(gold), distinctRows(predicted)
	switch {
	case len(distinctGold) != len(distinctPredicted) || !newMatcher(anyOrder(distinctGold), distinctPredicted, c.width(), c.tolerance).matchesPermuted():
		at := c.firstUnequal()
		return fmt.Sprintf("returns other rows than the gold: row %d %s", at.gold+1, contrast(gold[at.gold], predicted[at.predicted])), at
	case c.rule == BIRD:
		return "the column order differs from the gold's", focus{}
	}
	at, goldCount, predictedCount := firstRepeated(goldContents, predictedContents)
	if goldCount == predictedCount {
		return "duplicate rows differ: " + c.rowCounts(), focus{}
	}
	return fmt.Sprintf("duplicate rows differ: %s; %s comes %s, in the gold %d",
		c.rowCounts(), rowLiteral(predicted[at.predicted]), counted(predictedCount, "time"), goldCount), at
}

// firstRepeated finds the first row that the sides hold a different number of times, and points at its
// last copies. Both are sorted, and hold the same hashes.
func firstRepeated(gold, predicted []hashed) (at focus, goldCount, predictedCount int) {
	first := len(gold)
	for len(gold) > 0 {
		var goldRun, predictedRun []hashed
		predictedRun, predicted = cutRun(predicted, gold[0].hash)
		goldRun, gold = cutRun(gold, gold[0].hash)
		if len(goldRun) != len(predictedRun) && goldRun[0].position < first {
			first, goldCount, predictedCount = goldRun[0].position, len(goldRun), len(predictedRun)
			at = focus{goldRun[goldCount-1].position, predictedRun[predictedCount-1].position}
		}
	}
	return at, goldCount, predictedCount
}

func (c comparison) rowCounts() string {
	return fmt.Sprintf("returns %s, the gold %d", counted(len(c.predicted.Rows), "row"), len(c.gold.Rows))
}

func nearMiss(gold, predicted row) string {
	switch {
	case sameRow(gold, predicted, singleTolerance):
		return ": only the last digits differ"
	case sameRow(portableRow(gold), portableRow(predicted), Tolerance):
		return ": only the type or format differs"
	}
	return ""
}

// firstAbsent returns the lowest position of values that others lack, or -1. Both are sorted.
func firstAbsent(values, others []hashed) int {
	first := -1
	for _, value := range values {
		for len(others) > 0 && others[0].hash < value.hash {
			others = others[1:]
		}
		if (len(others) == 0 || others[0].hash != value.hash) && (first < 0 || value.position < first) {
			first = value.position
		}
	}
	return first
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// softF1 is BIRD's partial credit. It pairs the distinct rows by position, and
// counts the cells of each pair that the other row holds anywhere.
func softF1(gold, predicted []row, tolerance float64) float64 {
	if sameList(gold, predicted, tolerance) {
		return 1
	}
	gold, predicted = distinctRows(gold), distinctRows(predicted)
	pairs := min(len(gold), len(predicted))
	hasher := newHasher(tolerance, gold[:pairs], predicted[:pairs])
	var hits, extra, missing float64
	var goldHashes, predictedHashes []uint64
	for i := range pairs {
		goldHashes, predictedHashes = hasher.cells(goldHashes[:0], gold[i]), hasher.cells(predictedHashes[:0], predicted[i])
		found := countShared(predicted[i], predictedHashes, gold[i], goldHashes, tolerance)
		width := float64(len(gold[i]))
		hits += float64(found) / width
		extra += float64(len(predicted[i])-found) / width
		missing += float64(len(gold[i])-countShared(gold[i], goldHashes, predicted[i], predictedHashes, tolerance)) / width
	}
	extra += float64(len(predicted) - pairs)
	missing += float64(len(gold) - pairs)
	return harmonicMean(ratio(hits, hits+extra), ratio(hits, hits+missing))
}

// manyColumns is the width from which sorting a row's hashes beats trying each.
const manyColumns = 64

// countShared counts the cells that others holds too.
func countShared(cells row, hashes []uint64, others row, otherHashes []uint64, tolerance float64) (count int) {
	holds := func(i int) bool {
		for j, other := range otherHashes {
			if hashes[i] == other && sameCell(cells[i], others[j], tolerance) {
				return true
			}
		}
		return false
	}
	if len(others) >= manyColumns {
		sorted := sortHashes(otherHashes)
		holds = func(i int) bool {
			at, _ := slices.BinarySearchFunc(sorted, hashes[i], compareHash)
			for ; at < len(sorted) && sorted[at].hash == hashes[i]; at++ {
				if sameCell(cells[i], others[sorted[at].position], tolerance) {
					return true
				}
			}
			return false
		}
	}
	for i := range cells {
		if holds(i) {
			count++
		}
	}
	return count
}
