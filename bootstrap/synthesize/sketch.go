package synthesize

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"textsql/sqlparse"
)

// A sketch is a SELECT that is being written. Its constants are blanks, which finish fills.
type sketch struct {
	*writer
	subject   *member
	members   []*member
	selection *sqlparse.Select
	query     *sqlparse.Query
	// taken holds the columns that it has used, so that none is both asked for and given.
	taken map[*column]bool
	// broad says that the subject's rows are to be counted or ranked, so no condition may single one out.
	broad bool
}

// anyTable prefers tables that have much to ask about.
func (w *writer) anyTable(fits func(*table) bool) *table {
	return pickBy(w.dice, w.filled, func(t *table) float64 {
		if fits != nil && !fits(t) {
			return 0
		}
		weight := 0.2 + math.Sqrt(float64(len(those(t.columns, (*column).isPlain))+2*len(t.label)))
		if t.bridge && t.key == nil || strings.HasSuffix(t.noun, " record") {
			return weight / 2
		}
		return weight
	})
}

// having returns a test for tables with a column that fits.
func having(fits func(*column) bool) func(*table) bool {
	return func(t *table) bool { return slices.ContainsFunc(t.columns, fits) }
}

func (w *writer) sketch(t *table) *sketch {
	k := &sketch{writer: w, subject: w.add(nil, t), selection: &sqlparse.Select{}, taken: map[*column]bool{}}
	k.members = []*member{k.subject}
	k.query = &sqlparse.Query{Body: k.selection}
	return k
}

func (k *sketch) done() *sqlparse.Query {
	k.selection.From = k.from(k.members)
	return k.query
}

func liveParents(t *table) []*link  { return those(t.parents, (*link).isLive) }
func liveChildren(t *table) []*link { return those(t.children, (*link).isLive) }

// follow joins the table at the other end of a link, unless it is joined already.
func (k *sketch) follow(m *member, l *link, up bool) *member {
	for _, e := range m.edges {
		if e.link == l && e.up == up {
			return e.other
		}
	}
	t := l.child
	if up {
		t = l.parent
	}
	isThere := slices.ContainsFunc(k.members, func(other *member) bool { return other.table == t })
	require(!isThere || l.role != "" && up && m == k.subject, "it would join a table twice")
	other := k.add(k.members, t)
	k.members = append(k.members, other)
	if up {
		connect(m, other, l)
	} else {
		connect(other, m, l)
	}
	for _, c := range slices.Concat(l.from, l.to) {
		k.taken[c] = k.taken[c] || !c.isLabel()
	}
	return other
}

func (k *sketch) parent(m *member) *member {
	return k.follow(m, pick(k.dice, liveParents(m.table)), true)
}

// beyond joins a child, and of a bridge mostly the table on its far side too. It returns the last.
func (k *sketch) beyond(m *member, l *link) *member {
	return k.crossing(k.follow(m, l, false), l)
}

func (k *sketch) crossing(child *member, l *link) *member {
	if l.isBridged() && l.across().isLive() && (k.chance(0.7) || !having((*column).isPlain)(l.child)) {
		return k.follow(child, l.across(), true)
	}
	return child
}

// choose takes a column that fits, by its weight.
func (k *sketch) choose(m *member, weight func(*column) float64) *column {
	chosen := pickBy(k.dice, m.columns, func(c *column) float64 {
		switch {
		case k.taken[c]:
			return 0
		case k.unused[c]:
			return 2 * weight(c) * c.interest()
		}
		return weight(c) * c.interest()
	})
	k.taken[chosen] = true
	return chosen
}

func (k *sketch) any(m *member, fits func(*column) bool) expression {
	return k.reference(m, k.choose(m, func(c *column) float64 {
		switch {
		case !fits(c):
			return 0
		case c.quality != nil:
			return 2
		}
		return 1
	}))
}

func (k *sketch) show(items ...expression) {
	k.selection.Items = append(k.selection.Items, selectList(items...)...)
}

func (k *sketch) showIdentity(m *member) {
	require(m.identity() != nil, "its rows have no name")
	for _, c := range m.identity() {
		require(!k.taken[c] || c == m.key, "it would ask for what it is given")
		k.taken[c] = true
		k.show(k.reference(m, c))
	}
}

// showOthers selects up to count further columns, and at least one.
func (k *sketch) showOthers(m *member, count int) {
	for i := range count {
		if i > 0 && !slices.ContainsFunc(m.columns, func(c *column) bool { return !k.taken[c] && c.isPlain() }) {
			return
		}
		k.show(k.reference(m, k.choose(m, func(c *column) float64 {
			switch {
			case c.role == opaque && !c.varied:
				return 0
			case c == m.key:
				return 0.5
			case c.role == identifier:
				return 0.15
			}
			return 1
		})))
	}
}

// ask selects what people want to know of a row: mostly its name, or a few of its columns.
func (k *sketch) ask(m *member) {
	named := 0.6
	if m.label == nil {
		named = 0.3
	}
	if m.identity() == nil || k.taken[m.identity()[0]] && m.label != nil || !k.chance(named) {
		k.showOthers(m, 1+k.index(6, 3, 1))
		return
	}
	k.showIdentity(m)
	if k.chance(0.4) {
		k.showOthers(m, 1+k.index(4, 1))
	}
}

func (k *sketch) where(conditions ...expression) {
	k.selection.Where = and(append([]expression{k.selection.Where}, conditions...)...)
}

func (k *sketch) sort(key expression, descending bool) {
	k.query.OrderBy = append(k.query.OrderBy, &sqlparse.Ordering{Expression: key, Descending: descending})
}

// top keeps the first row by a key, or the first few.
func (k *sketch) top(key expression) {
	k.sort(key, k.chance(0.68))
	k.query.Limit = integer([]int{1, 3, 5, 2, 10}[k.index(16, 3, 1.5, 0.7, 0.5)])
}

// blankMark starts a constant that has no value yet. No cell that a question quotes has it.
const blankMark = "\x00"

func (w *writer) blank() expression {
	w.blanks++
	return quoted(blankMark + strconv.Itoa(w.blanks))
}

func (d dice) inequality() sqlparse.Operator {
	return []sqlparse.Operator{sqlparse.Greater, sqlparse.Less, sqlparse.GreaterOrEqual, sqlparse.LessOrEqual}[d.index(5, 3, 1.3, 0.7)]
}

// filterWeight says how often people narrow by a column.
func (k *sketch) filterWeight(m *member) func(*column) float64 {
	return func(c *column) float64 {
		switch {
		case len(c.values) == 0, c.role == opaque:
			return 0
		case c.isOrdered():
			return 3
		case c.isKind():
			return 4
		case k.broad && m == k.subject && (!c.shared || c.isLabel()) || c.role >= ordinal:
			return 0
		case c.isLabel() && m != k.subject:
			return 8
		case c.role == text:
			return 1.5
		}
		return 0.3
	}
}

// condition narrows a member by one of its columns. A plain one is no negation, and has no OR.
func (k *sketch) condition(m *member, plain bool) expression {
	return k.conditionOn(m, k.choose(m, k.filterWeight(m)), plain)
}

func (k *sketch) conditionOn(m *member, c *column, plain bool) expression {
	operand := func() expression { return k.reference(m, c) }
	equal := func() expression { return binary(operand(), sqlparse.Equal, k.blank()) }
	form := k.Float64()
	switch {
	case c.role == date:
		return k.dateCondition(m, c)
	case c.isOrdered() && form < 0.1:
		return &sqlparse.Between{Operand: operand(), Low: k.blank(), High: k.blank()}
	case c.isOrdered() && form < 0.13 && !plain:
		return binary(binary(operand(), sqlparse.Less, k.blank()), sqlparse.Or, binary(operand(), sqlparse.Greater, k.blank()))
	case c.isOrdered() && (!c.whole || c.unique && c.role != year || form < 0.6 || form < 0.9 && c.role == measure):
		return binary(operand(), k.inequality(), k.blank())
	case c.role == flag:
		return equal()
	case c.isLabel() && len(m.label) == 2 && form < 0.6 && !k.taken[m.label[0]] != !k.taken[m.label[1]]:
		k.taken[m.label[0]], k.taken[m.label[1]] = true, true
		return and(binary(k.reference(m, m.label[0]), sqlparse.Equal, k.blank()), binary(k.reference(m, m.label[1]), sqlparse.Equal, k.blank()))
	}
	switch form = k.Float64(); {
	case c.isWords() && len(spell(c.values[0])) > 3 && form < 0.2 && (!c.isKind() || len(spell(c.values[0])) > 12):
		return &sqlparse.Like{Operator: "LIKE", Operand: operand(), Pattern: quoted(k.say("{%word%|%word%|%word%|word%|w%|%w%|%word}"))}
	case plain || form < 0.8 || c.role == identifier || c.role == measure:
		return equal()
	case form < 0.88:
		return binary(equal(), sqlparse.Or, equal())
	case form < 0.98 || !c.nullable:
		return binary(operand(), sqlparse.NotEqual, k.blank())
	}
	return binary(operand(), pick(k.dice, []sqlparse.Operator{sqlparse.Is, sqlparse.IsNot}), null())
}

// yearOf takes the year of a date, and says whether that is text.
func (k *sketch) yearOf(m *member, c *column) (e expression, isText bool) {
	switch declared := c.declaredType(); {
	case dialects[k.dialect].typesByCell:
		return call("STRFTIME", quoted("%Y"), k.reference(m, c)), true
	case strings.Contains(declared, "date") || strings.Contains(declared, "time"):
		return &sqlparse.Extract{Field: "YEAR", Operand: k.reference(m, c)}, false
	}
	return call("SUBSTR", k.reference(m, c), integer(1), integer(4)), true
}

func (k *sketch) dateCondition(m *member, c *column) expression {
	operand := k.reference(m, c)
	switch form := k.Float64(); {
	case form < 0.3:
		year, isText := k.yearOf(m, c)
		value := k.blank().(*sqlparse.Literal)
		if !isText {
			value.Kind = sqlparse.NumberLiteral
		}
		return binary(year, []sqlparse.Operator{sqlparse.Equal, sqlparse.Greater, sqlparse.Less}[k.index(4, 1, 1)], value)
	case c.timed: // Only these two mean the same for a day and for its moments.
		return binary(operand, pick(k.dice, []sqlparse.Operator{sqlparse.GreaterOrEqual, sqlparse.Less}), k.blank())
	case form < 0.4:
		return &sqlparse.Between{Operand: operand, Low: k.blank(), High: k.blank()}
	case form < 0.5:
		return binary(operand, sqlparse.Equal, k.blank())
	}
	return binary(operand, k.inequality(), k.blank())
}

// narrow adds conditions on a member, on its parents, or on the far side of a bridge. The weights are those of none, one, two and so on.
func (k *sketch) narrow(m *member, weights ...float64) {
	count := k.index(weights...)
	if count == 2 && k.chance(0.2) {
		k.where(binary(k.condition(m, true), sqlparse.Or, k.condition(m, true)))
		return
	}
	for i := range count {
		bridges := those(liveChildren(m.table), func(l *link) bool { return l.isBridged() && l.child.pairsOnce && l.across().isLive() })
		own := 0.05 + 2*float64(min(2, len(those(m.columns, (*column).isPlain))))
		switch k.index(own, 1.1*float64(min(1, len(liveParents(m.table)))), 0.6*float64(min(1, len(bridges)))) {
		case 0:
			k.where(k.condition(m, i > 0))
		case 1:
			parent := k.parent(m)
			if len(liveParents(parent.table)) > 0 && k.chance(0.15) {
				parent = k.parent(parent)
			}
			k.where(k.condition(parent, false))
		default:
			l := pick(k.dice, bridges)
			k.single(k.follow(k.follow(m, l, false), l.across(), true))
		}
	}
}

// single narrows a member to one row, by its name or its key.
func (k *sketch) single(m *member) {
	columns := m.identity()
	if m.key != nil && k.chance(0.12) {
		columns = []*column{m.key}
	}
	require(columns != nil, "its rows have no name")
	for _, c := range columns {
		require(len(c.values) > 0 && (!k.taken[c] || c == m.key), "it would be given what it asks for")
		k.taken[c] = true
		k.where(binary(k.reference(m, c), sqlparse.Equal, k.blank()))
	}
}

// statistic returns an aggregate that makes sense of a column.
func (k *sketch) statistic(m *member, c *column) expression {
	weights := []float64{2, 1.3, 0, 0}
	if c.isMeasure() {
		weights[2] = 4
	}
	if c.isSummable() {
		weights[3] = 3
	}
	return call([]string{"MAX", "MIN", "AVG", "SUM"}[k.index(weights...)], k.reference(m, c))
}

func (k *sketch) quantity(m *member) *column {
	return k.choose(m, func(c *column) float64 {
		switch {
		case !c.isOrdered():
			return 0
		case c.isMeasure():
			return 4
		}
		return 1
	})
}

// showStatistics selects one aggregate or several, mostly of one column.
func (k *sketch) showStatistics(m *member) {
	c := k.quantity(m)
	for range 1 + k.index(6, 3, 1.3) {
		next := k.statistic(m, c)
		if !slices.ContainsFunc(selected(k.selection), func(item expression) bool { return sqlparse.Print(item, k.dialect) == sqlparse.Print(next, k.dialect) }) {
			k.show(next)
		}
		if k.chance(0.2) {
			c = k.quantity(m)
		}
	}
}
