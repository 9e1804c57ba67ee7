package witness

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A filler makes the rows of one witness.
type filler struct {
	*Plan
	*rand.Rand
	rows map[*table][][]dataset.Value
	// taken holds the value of each unique key of each row.
	taken map[keyValue]bool
	// further is how far from the real values the last new key of each column lies.
	further map[*column]int
}

type keyValue struct {
	table *table
	key   int
	value string
}

// blank marks a cell that nothing has decided yet.
type blank struct{}

func newFiller(plan *Plan, random *rand.Rand) *filler {
	return &filler{Plan: plan, Rand: random, rows: map[*table][][]dataset.Value{}, taken: map[keyValue]bool{}, further: map[*column]int{}}
}

func (t *table) blankRow() []dataset.Value {
	return slices.Repeat([]dataset.Value{blank{}}, len(t.columns))
}

// spell is equal for all cells that some affinity or collation makes equal. It
// reports false if one is NULL or blank, as such a key equals no other.
func spell(row []dataset.Value, positions []int) (string, bool) {
	var text strings.Builder
	for _, position := range positions {
		switch cell := row[position].(type) {
		case nil, blank:
			return "", false
		case string:
			if number, ok := readNumber(cell); ok {
				fmt.Fprint(&text, number)
			} else {
				text.WriteString(strings.ToLower(cell))
			}
		case int64:
			fmt.Fprint(&text, float64(cell))
		default:
			fmt.Fprint(&text, cell)
		}
		text.WriteByte(0)
	}
	return text.String(), true
}

// plant adds a world of the query, repeated if the query counts the rows of a group.
func (f *filler) plant(query *sqlparse.Query, mischief float64) {
	w := &world{filler: f, mischief: mischief, classOf: map[sqlparse.Target]*class{}, visited: map[sqlparse.Body]bool{}}
	w.body(query)
	copies := 1 + f.IntN(4)/3
	if len(f.sizes) > 0 {
		if size := pick(f.Rand, f.sizes) + f.IntN(3) - 1; mischief == 0 || size < 10 || f.IntN(3) == 0 {
			copies = max(size, 1)
		}
	}
	values := map[*class]dataset.Value{}
	for repeat := range copies {
		rows := map[*sqlparse.Relation][]dataset.Value{}
		for _, relation := range w.relations {
			rows[relation] = f.byOrigin[relation.Table].blankRow()
		}
		for _, class := range w.classes {
			if len(class.members) > 0 && (repeat == 0 || !class.grouped) {
				values[class] = w.choose(class)
			}
			for _, cell := range class.members {
				if row := rows[cell.Relation]; row != nil {
					row[cell.Position] = f.held(f.columnOf(cell), values[class])
				}
			}
		}
		for i, relation := range w.relations {
			for _, other := range w.relations[i+1:] {
				if other.Table == relation.Table {
					f.byOrigin[relation.Table].merge(rows[relation], rows[other])
				}
			}
			f.insert(f.byOrigin[relation.Table], rows[relation])
		}
	}
}

// merge fills the blanks of a row from another that has the same key, and so is the same row.
func (t *table) merge(row, other []dataset.Value) {
	for _, key := range t.keys {
		mine, known := spell(row, key)
		if theirs, _ := spell(other, key); known && mine == theirs {
			for position, cell := range row {
				if cell == (blank{}) {
					row[position] = other[position]
				}
			}
		}
	}
}

// choose returns a value that meets as many of the class's demands as any does.
func (w *world) choose(c *class) dataset.Value {
	root := w.roots[w.columnOf(c.members[0])]
	if len(c.demands) == 0 {
		// A new value cannot run into the rows of other worlds.
		if w.mischief == 0 && (w.sizes != nil || w.IntN(4) > 0) || w.IntN(2) == 0 {
			return w.invent(root, root.isKey)
		}
		return pick(w.Rand, root.samples)
	}
	mayBeNull := !slices.ContainsFunc(c.members, func(cell sqlparse.Target) bool { return !w.columnOf(cell).hasNulls })
	var best []dataset.Value
	most := -1
	// A long condition makes many demands of one column.
	tried := map[*column]choice{}
	for _, demand := range c.demands {
		own, known := tried[demand.column]
		if !known {
			own = c.bestOf(w.candidates(demand.column), mayBeNull)
			tried[demand.column] = own
		}
		if own.met > most {
			best, most = best[:0], own.met
		}
		if own.met == most {
			best = append(best, own.values...)
		}
	}
	return pick(w.Rand, best)
}

// A choice is the values that meet the most demands, and how many that is.
type choice struct {
	values []dataset.Value
	met    int
}

func (c *class) bestOf(candidates []dataset.Value, mayBeNull bool) choice {
	best := choice{met: -1}
	for _, value := range candidates {
		met := 0
		for _, demand := range c.demands {
			if demand.holds[value] == demand.want {
				met++
			}
		}
		switch {
		case value == nil && !mayBeNull, met < best.met:
		case met > best.met:
			best = choice{append(best.values[:0], value), met}
		default:
			best.values = append(best.values, value)
		}
	}
	return best
}

// held returns the value, or a blank if the column could not hold it, as when a join equates an id with a date.
func (p *Plan) held(c *column, value dataset.Value) dataset.Value {
	root := p.roots[c]
	if value == nil || slices.Contains(root.samples, value) || slices.Contains(p.constants[root], value) {
		return value
	}
	if fitted, ok := root.form.fit(spellOut(value)); ok {
		return fitted
	}
	return blank{}
}

func (p *Plan) findRoots() {
	p.roots = map[*column]*column{}
	for _, t := range p.tables {
		for position, c := range t.columns {
			p.roots[c] = p.root(t, position)
		}
	}
}

// root follows foreign keys to the column whose values a column shares.
func (p *Plan) root(t *table, position int) *column {
	for range maxHops {
		index := slices.IndexFunc(t.references, func(r reference) bool { return slices.Contains(r.columns, position) })
		if index < 0 {
			break
		}
		r := t.references[index]
		t, position = p.byOrigin[r.parent], r.parentColumns[slices.Index(r.columns, position)]
	}
	return t.columns[position]
}

// invent makes a value like the real ones. If it must be new, it may lie beyond them.
func (f *filler) invent(root *column, mustBeNew bool) dataset.Value {
	if !mustBeNew {
		return root.form.invent(f.Rand, 0)
	}
	f.further[root]++
	return root.form.invent(f.Rand, f.further[root])
}

// draw takes from a small pool, so that values repeat and groups form, but not for a rank, which a tie would leave open.
func (f *filler) draw(c *column) dataset.Value {
	switch root := f.roots[c]; {
	case c.hasNulls && f.IntN(6) == 0:
		return nil
	case len(f.constants[root]) > 0 && f.IntN(2) == 0:
		return pick(f.Rand, f.constants[root])
	case root == c && (f.ranked[c] || f.IntN(6) == 0):
		return f.invent(c, c.isKey)
	default:
		return pick(f.Rand, root.samples)
	}
}

// Filling a row is tried several times, as is finding it a key that no other row has.
const (
	rowTries = 6
	keyTries = 6
)

// complete fills the blanks of a row. Each further try takes more of them from one real row, which passes the checks.
func (f *filler) complete(t *table, given []dataset.Value, try int) []dataset.Value {
	row := slices.Clone(given)
	model := given
	if try > 0 && len(t.real) > 0 {
		model = pick(f.Rand, t.real)
	}
	for _, position := range t.kept {
		if row[position] == (blank{}) && f.IntN(rowTries-2) < try && (!f.ranked[t.columns[position]] || try == rowTries-1) {
			row[position] = model[position]
		}
		if row[position] == (blank{}) {
			row[position] = f.draw(t.columns[position])
		}
	}
	for key, positions := range t.keys {
		for try := 0; try < keyTries && f.isTaken(t, key, row); try++ {
			for _, position := range positions {
				if root := f.roots[t.columns[position]]; given[position] == (blank{}) && f.isTaken(t, key, row) {
					row[position] = f.invent(root, root.isKey || try >= keyTries/2)
				}
			}
		}
	}
	return row
}

func (f *filler) isTaken(t *table, key int, row []dataset.Value) bool {
	value, known := spell(row, t.keys[key])
	return known && f.taken[keyValue{t, key, value}]
}

// insert fills the blanks of a row and adds it, unless what it was given breaks a key or a check.
func (f *filler) insert(t *table, given []dataset.Value) {
	for try := range rowTries {
		if row := f.complete(t, given, try); t.accepts(row) {
			f.add(t, row)
			return
		}
	}
}

func (f *filler) add(t *table, row []dataset.Value) {
	for key := range t.keys {
		if f.isTaken(t, key, row) {
			return
		}
	}
	for key, positions := range t.keys {
		if value, known := spell(row, positions); known {
			f.taken[keyValue{t, key, value}] = true
		}
	}
	f.rows[t] = append(f.rows[t], row)
}

// completeParents adds the rows that foreign keys lack, then drops the rows whose parent could not be added.
func (f *filler) completeParents() {
	for round, changed := 0, true; changed; round++ {
		changed = false
		for _, t := range f.tables {
			for _, r := range t.references {
				parent := f.byOrigin[r.parent]
				orphans := f.orphans(t, r)
				changed = changed || len(orphans) > 0
				if round > maxHops {
					f.rows[t] = slices.DeleteFunc(f.rows[t], func(row []dataset.Value) bool {
						return slices.ContainsFunc(orphans, func(orphan []dataset.Value) bool { return exactly(orphan, r.columns) == exactly(row, r.columns) })
					})
					continue
				}
				for _, orphan := range orphans {
					row := parent.blankRow()
					for i, position := range r.parentColumns {
						row[position] = orphan[r.columns[i]]
					}
					f.insert(parent, row)
				}
			}
		}
	}
}

// orphans returns one row for each value of the foreign key that no parent has.
func (f *filler) orphans(t *table, r reference) (orphans [][]dataset.Value) {
	present := map[string]bool{}
	for _, row := range f.rows[f.byOrigin[r.parent]] {
		present[exactly(row, r.parentColumns)] = true
	}
	for _, row := range f.rows[t] {
		if _, known := spell(row, r.columns); known && !present[exactly(row, r.columns)] {
			present[exactly(row, r.columns)], orphans = true, append(orphans, row)
		}
	}
	return orphans
}

// exactly is equal only for cells that are written alike.
func exactly(row []dataset.Value, positions []int) (text string) {
	for _, position := range positions {
		text += fmt.Sprint(row[position], "\x00")
	}
	return text
}
