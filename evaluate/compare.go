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
}

// Compare judges two results that are already at hand. Ordered says whether
// the order of the rows counts; BIRD ignores it. A Judge does more: it decides
// that from the gold's SQL, rewrites queries as the rule demands, and knows ties.
func Compare(rule Rule, gold, predicted *engine.Result, ordered bool) Outcome {
	return comparison{rule: rule, tolerance: Judge{Rule: rule}.tolerance(), gold: gold, predicted: predicted}.outcome(ordered)
}

type comparison struct {
	rule            Rule
	tolerance       float64
	gold, predicted *engine.Result
	// terse spares the search for a specific reason, where nobody will read it.
	terse bool
}

func (c comparison) width() int { return len(c.gold.Columns) }

func (c comparison) sameShape() bool {
	return len(c.predicted.Columns) == c.width() && len(c.predicted.Rows) == len(c.gold.Rows)
}

func (c comparison) outcome(ordered bool) Outcome {
	if reason := c.difference(ordered); reason != "" {
		return Outcome{Verdict: Mismatch, Reason: reason, Result: c.predicted}
	}
	return c.match()
}

func (c comparison) match() Outcome {
	return Outcome{Verdict: Match, Vacuous: len(c.gold.Rows) == 0, Result: c.predicted}
}

// difference returns nothing for a match.
func (c comparison) difference(ordered bool) string {
	gold, predicted := c.gold.Rows, c.predicted.Rows
	switch {
	case len(gold)+len(predicted) == 0 && c.rule != Strict:
		return ""
	case len(c.predicted.Columns) != c.width():
		return fmt.Sprintf("returns %s, the gold %d", counted(len(c.predicted.Columns), "column"), c.width())
	case sameList(gold, predicted, c.tolerance):
		return ""
	case len(gold) == 0 || len(predicted) == 0, c.terse && c.rule != BIRD && !c.sameShape():
		return c.rowCounts()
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
		return ""
	case rows:
		return "returns the right rows in the wrong order"
	case c.terse:
		return "returns other rows than the gold"
	case m.gaveUp():
		return "no pairing of the columns and rows was found within the search limit"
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
			_, isFloat := cell.(float64)
			return isFloat
		})
	})
}

// explain names the most specific cause of a mismatch between results of one width.
func (c comparison) explain(m *matcher) string {
	gold, predicted := c.gold.Rows, c.predicted.Rows
	goldContents, predictedContents := sortHashes(m.gold.contents(c.width())), sortHashes(m.predicted.contents(c.width()))
	extra, missing := firstAbsent(predictedContents, goldContents), firstAbsent(goldContents, predictedContents)
	switch {
	case extra >= 0 && missing >= 0:
		reason := fmt.Sprintf("returns %s where the gold has %s", rowLiteral(predicted[extra]), rowLiteral(gold[missing]))
		if len(gold) != len(predicted) {
			return c.rowCounts() + "; " + reason
		}
		return reason + nearMiss(gold[missing], predicted[extra])
	case extra >= 0:
		return fmt.Sprintf("%s; %s is not in the gold", c.rowCounts(), rowLiteral(predicted[extra]))
	case missing >= 0:
		return fmt.Sprintf("%s; %s is missing", c.rowCounts(), rowLiteral(gold[missing]))
	}

	distinctGold, distinctPredicted := distinctRows(gold), distinctRows(predicted)
	switch {
	case len(distinctGold) != len(distinctPredicted) || !newMatcher(anyOrder(distinctGold), distinctPredicted, c.width(), c.tolerance).matchesPermuted():
		return fmt.Sprintf("returns other rows than the gold: the first is %s, the gold's %s", rowLiteral(predicted[0]), rowLiteral(gold[0]))
	case c.rule == BIRD:
		return "the column order differs from the gold's"
	default:
		return "duplicate rows differ: " + c.rowCounts()
	}
}

func (c comparison) rowCounts() string {
	return fmt.Sprintf("returns %s, the gold %d", counted(len(c.predicted.Rows), "row"), len(c.gold.Rows))
}

func nearMiss(gold, predicted row) string {
	switch {
	case sameRow(gold, predicted, Tolerance):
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
