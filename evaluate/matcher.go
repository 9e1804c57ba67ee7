package evaluate

import (
	"cmp"
	"slices"
)

// An expectation describes the right answers. Its rows fall into consecutive
// groups, and an answer gives, group after group, any take of a group's rows in
// any order. One group makes a multiset; a group for each row makes a list.
type expectation struct {
	rows   []row
	groups []group
}

type group struct{ size, take int32 }

func anyOrder(rows []row) expectation {
	return expectation{rows, []group{{int32(len(rows)), int32(len(rows))}}}
}

func inOrder(rows []row) expectation {
	return expectation{rows, slices.Repeat([]group{{1, 1}}, len(rows))}
}

// A matcher's work, in cells looked at, is bounded by searchFloor plus
// searchFactor times the cells of the results. Matching columns is as hard as
// graph isomorphism, so some bound is needed; only constructed inputs reach it.
const (
	searchFloor  = 100_000_000
	searchFactor = 20
)

// A matcher compares two results of the same width.
type matcher struct {
	gold, predicted side
	width           int
	tolerance       float64
	// hasNearNumbers tells that rows with one hash may still differ.
	hasNearNumbers bool
	budget         int
}

type side struct {
	rows []row
	// cells holds the hash of every cell, row after row.
	cells []uint64
	// group is each row's group, and cut tells whether the answer takes only a part of it.
	group []int32
	cut   []bool
}

func newMatcher(expected expectation, predicted []row, width int, tolerance float64) *matcher {
	hasher := newHasher(tolerance, expected.rows, predicted)
	hash := func(rows []row) side {
		s := side{rows, make([]uint64, 0, len(rows)*width), make([]int32, len(rows)), make([]bool, len(rows))}
		for _, cells := range rows {
			s.cells = hasher.cells(s.cells, cells)
		}
		return s
	}
	m := &matcher{gold: hash(expected.rows), predicted: hash(predicted), width: width, tolerance: tolerance, hasNearNumbers: len(hasher.stretches) > 0}
	m.budget = searchFloor + searchFactor*(len(m.gold.cells)+len(m.predicted.cells))
	m.regroup(expected.groups)
	return m
}

func (m *matcher) regroup(groups []group) {
	var gold, predicted int
	for number, group := range groups {
		gold = m.gold.assign(gold, int(group.size), number, group.take < group.size)
		predicted = m.predicted.assign(predicted, int(group.take), number, group.take < group.size)
	}
}

func (s side) assign(from, count, group int, cut bool) (end int) {
	end = min(from+count, len(s.rows))
	for i := from; i < end; i++ {
		s.group[i], s.cut[i] = int32(group), cut
	}
	return end
}

func (m *matcher) gaveUp() bool { return m.budget < 0 }

func (m *matcher) identity() []int {
	columns := make([]int, m.width)
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// contents hashes each row without regard to the order of its cells.
func (s side) contents(width int) []uint64 {
	sums := make([]uint64, len(s.rows))
	for i := range sums {
		for _, cell := range s.cells[i*width:][:width] {
			sums[i] += cell
		}
	}
	return sums
}

// matchesPermuted reports whether some order of the predicted columns makes a
// right answer. The prediction must have as many rows as the groups take.
func (m *matcher) matchesPermuted() bool {
	if m.width == 1 {
		return m.pairsRows(m.identity())
	}
	gold, predicted := m.gold.contents(m.width), m.predicted.contents(m.width)
	for i := range gold {
		gold[i] = mix(uint64(m.gold.group[i]), gold[i])
	}
	for i := range predicted {
		predicted[i] = mix(uint64(m.predicted.group[i]), predicted[i])
	}
	return m.search(gold, predicted)
}

// search is partition refinement. Rows have classes that any solution must
// preserve; columns can stand for each other only if they spread the same values
// over the same classes. Nearly always that settles every column at once.
// Otherwise one pair of columns is tried, which splits the classes further.
func (m *matcher) search(goldClasses, predictedClasses []uint64, fixed ...[2]int) bool {
	if m.budget -= len(m.gold.cells) + len(m.predicted.cells); m.gaveUp() {
		return false
	}
	// Profiles do not see the groups that are cut.
	if len(goldClasses) > len(predictedClasses) && !contains(goldClasses, predictedClasses) {
		return false
	}
	goldColumns, predictedColumns := m.gold.profile(goldClasses, m.width), m.predicted.profile(predictedClasses, m.width)
	for number, pair := range fixed {
		goldColumns[pair[0]], predictedColumns[pair[1]] = uint64(number+1), uint64(number+1)
	}
	candidates := map[uint64][]int{}
	for column, profile := range predictedColumns {
		candidates[profile] = append(candidates[profile], column)
	}
	order, used, open := make([]int, m.width), map[uint64]int{}, -1
	for column, profile := range goldColumns {
		choices := candidates[profile]
		if used[profile] == len(choices) {
			return false
		}
		order[column] = choices[used[profile]]
		used[profile]++
		if len(choices) > 1 && (open < 0 || len(choices) < len(candidates[goldColumns[open]])) {
			open = column
		}
	}
	if matched := m.pairsRows(order); matched || open < 0 {
		return matched
	}

	known := len(fixed)
	for column, profile := range goldColumns {
		if pair := [2]int{column, order[column]}; len(candidates[profile]) == 1 && !slices.Contains(fixed, pair) {
			fixed = append(fixed, pair)
			goldClasses, predictedClasses = m.gold.split(goldClasses, pair[0], m.width), m.predicted.split(predictedClasses, pair[1], m.width)
		}
	}
	if len(fixed) > known {
		// What follows from the settled columns comes before any guess.
		return m.search(goldClasses, predictedClasses, fixed...)
	}
	goldClasses = m.gold.split(goldClasses, open, m.width)
	choices := candidates[goldColumns[open]]
	for i, choice := range choices {
		if slices.ContainsFunc(choices[:i], func(tried int) bool { return m.predicted.sameColumns(tried, choice) }) {
			continue
		}
		if m.search(goldClasses, m.predicted.split(predictedClasses, choice, m.width), append(fixed, [2]int{open, choice})...) {
			return true
		} else if m.gaveUp() {
			break
		}
	}
	return false
}

// profile hashes each column over the groups that an answer takes whole.
func (s side) profile(classes []uint64, width int) []uint64 {
	profiles := make([]uint64, width)
	for i, class := range classes {
		if !s.cut[i] {
			for column, cell := range s.cells[i*width:][:width] {
				profiles[column] += mix(class, cell)
			}
		}
	}
	return profiles
}

func (s side) split(classes []uint64, column, width int) []uint64 {
	finer := make([]uint64, len(classes))
	for i, class := range classes {
		finer[i] = mix(class, s.cells[i*width+column])
	}
	return finer
}

func (s side) sameColumns(a, b int) bool {
	return !slices.ContainsFunc(s.rows, func(cells row) bool { return !sameCell(cells[a], cells[b], 0) })
}

// contains reports whether part is a sub-multiset of whole.
func contains(whole, part []uint64) bool {
	whole, part = slices.Clone(whole), slices.Clone(part)
	slices.Sort(whole)
	slices.Sort(part)
	for _, value := range whole {
		if len(part) > 0 && part[0] == value {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// A bucket holds the rows of both sides that have one hash. The predicted
// column order[i] stands for the gold column i.
type bucket struct {
	*matcher
	order                   []int
	goldRows, predictedRows []hashed
}

// allBuckets reports whether every bucket passes test or, if it has one row of each side, holds equal rows.
func (m *matcher) allBuckets(order []int, test func(bucket) bool) bool {
	gold, predicted := m.sortRows(m.gold, m.identity()), m.sortRows(m.predicted, order)
	// Those pairs are compared last, in the order of the rows: in that of the hashes, each would wait for memory.
	partners := slices.Repeat([]int32{-1}, len(gold))
	for len(gold)+len(predicted) > 0 {
		next := gold
		if len(gold) == 0 || len(predicted) > 0 && predicted[0].hash < gold[0].hash {
			next = predicted
		}
		b := bucket{matcher: m, order: order}
		b.goldRows, gold = cutRun(gold, next[0].hash)
		b.predictedRows, predicted = cutRun(predicted, next[0].hash)
		if len(b.goldRows) == 1 && len(b.predictedRows) == 1 {
			partners[b.goldRows[0].position] = int32(b.predictedRows[0].position)
		} else if !test(b) {
			return false
		}
	}
	for row, partner := range partners {
		if partner >= 0 && !m.sameRows(row, int(partner), order) {
			return false
		}
	}
	return true
}

// sortRows orders rows by hash and then by their numbers, so that partners face each other.
func (m *matcher) sortRows(s side, order []int) []hashed {
	hashes := make([]uint64, len(s.rows))
	for i := range hashes {
		hashes[i] = uint64(s.group[i])
		for _, column := range order {
			hashes[i] = mix(hashes[i], s.cells[i*m.width+column])
		}
	}
	rows := sortHashes(hashes)
	byNumbers := func(a, b hashed) int {
		for _, column := range order {
			first, _ := asNumber(s.rows[a.position][column])
			second, _ := asNumber(s.rows[b.position][column])
			if difference := cmp.Compare(first, second); difference != 0 {
				return difference
			}
		}
		return 0
	}
	for rest := rows; m.hasNearNumbers && len(rest) > 0; {
		var run []hashed
		run, rest = cutRun(rest, rest[0].hash)
		slices.SortFunc(run, byNumbers)
	}
	return rows
}

func (b bucket) same(gold, predicted int) bool {
	return b.sameRows(b.goldRows[gold].position, b.predictedRows[predicted].position, b.order)
}

func (m *matcher) sameRows(gold, predicted int, order []int) bool {
	m.budget -= m.width
	for column, cell := range m.gold.rows[gold] {
		if !sameCell(cell, m.predicted.rows[predicted][order[column]], m.tolerance) {
			return false
		}
	}
	return true
}

// pairsRows reports whether each predicted row has a gold row of its own.
func (m *matcher) pairsRows(order []int) bool {
	return m.allBuckets(order, func(b bucket) bool {
		if len(b.predictedRows) > len(b.goldRows) {
			return false
		}
		paired := 0
		for gold := range b.goldRows {
			if paired < len(b.predictedRows) && b.same(gold, paired) {
				paired++
			}
		}
		return paired == len(b.predictedRows) || b.pairsByAugmenting()
	})
}

// pairsByAugmenting is Kuhn's bipartite matching, for rows whose numbers lie so
// close together that sorting does not bring partners face to face.
func (b bucket) pairsByAugmenting() bool {
	count := len(b.goldRows)
	partner, visitedBy := slices.Repeat([]int{-1}, count), slices.Repeat([]int{-1}, count)
	var place func(predicted, round int) bool
	place = func(predicted, round int) bool {
		for step := 0; step < count && !b.gaveUp(); step++ {
			b.budget--
			// Nearest first: 0, -1, +1, -2, ...
			gold := (predicted + count + (step+1)/2*(1-step%2*2)) % count
			if visitedBy[gold] != round && b.same(gold, predicted) {
				if visitedBy[gold] = round; partner[gold] < 0 || place(partner[gold], round) {
					partner[gold] = predicted
					return true
				}
			}
		}
		return false
	}
	for predicted := range b.predictedRows {
		if !place(predicted, predicted) {
			return false
		}
	}
	return true
}

// sameSets reports whether every row of each side is on the other, with the columns as they are.
func (m *matcher) sameSets() bool {
	return m.allBuckets(m.identity(), func(b bucket) bool {
		return b.covers(len(b.goldRows), len(b.predictedRows), b.same) &&
			b.covers(len(b.predictedRows), len(b.goldRows), func(predicted, gold int) bool { return b.same(gold, predicted) })
	})
}

// covers looks for each row's equal from where the last was found.
func (b bucket) covers(count, otherCount int, same func(row, other int) bool) bool {
	other := 0
	for row := range count {
		for tried := 0; tried == otherCount || !same(row, other); tried++ {
			if tried == otherCount || b.gaveUp() {
				return false
			}
			other = (other + 1) % otherCount
		}
	}
	return true
}
