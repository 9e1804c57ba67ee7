package synthesize

import (
	"slices"

	"textsql/sqlparse"
)

// A recipe writes one kind of query. The weights follow what people ask, as in Spider's training questions.
type recipe struct {
	weight float64
	write  func(*writer) *sqlparse.Query
}

var recipes = []recipe{
	{13, (*writer).listing}, {5, (*writer).sorted}, {5, (*writer).lookup}, {3, (*writer).distinctValues},
	{9, (*writer).count}, {8, (*writer).statistics}, {9, (*writer).superlative},
	{13, (*writer).groupsOfValues}, {11, (*writer).groupsOfChildren},
	{6, (*writer).withParents}, {6, (*writer).withChildren}, {5, (*writer).withoutChildren},
	{4, (*writer).comparedWithOthers}, {5, (*writer).setOperation},
}

// listing: the names of singers from France.
func (w *writer) listing() *sqlparse.Query {
	k := w.sketch(w.anyTable(nil))
	k.narrow(k.subject, 1.5, 6, 2.2, 0.2)
	if k.chance(0.04) && len(k.members) == 1 {
		k.show(&sqlparse.Star{})
	} else {
		k.ask(k.subject)
	}
	return k.done()
}

// covering shows a column that no pair has yet.
func (w *writer) covering(c *column) *sqlparse.Query {
	k := w.sketch(c.table)
	k.taken[c] = true
	if k.chance(0.3) && c.table.identity() != nil {
		k.single(k.subject)
	} else {
		k.narrow(k.subject, 1, 2)
	}
	if !c.varied || k.chance(0.3) {
		k.ask(k.subject)
	}
	k.show(k.reference(k.subject, c))
	return k.done()
}

// sorted: the names of singers, from the oldest to the youngest.
func (w *writer) sorted() *sqlparse.Query {
	k := w.sketch(w.anyTable(nil))
	k.broad = true
	k.narrow(k.subject, 7, 3, 0.3)
	k.ask(k.subject)
	for range 1 + k.index(12, 1) {
		key := pickBy(k.dice, k.subject.columns, func(c *column) float64 {
			isShown := slices.ContainsFunc(selected(k.selection), func(item expression) bool { return item.(*sqlparse.Column).Name.Text == c.Name })
			if c.isOrdered() || c.isWords() && c.varied && (isShown || c.isLabel()) {
				return 1
			}
			return 0
		})
		k.sort(k.reference(k.subject, key), k.chance(0.45))
	}
	return k.done()
}

// lookup: the age of the singer named Joe Sharp.
func (w *writer) lookup() *sqlparse.Query {
	k := w.sketch(w.anyTable(func(t *table) bool { return t.identity() != nil }))
	k.single(k.subject)
	if len(liveParents(k.subject.table)) > 0 && k.chance(0.3) {
		k.ask(k.parent(k.subject))
	} else {
		k.showOthers(k.subject, 1+k.index(6, 3, 0.5))
	}
	return k.done()
}

// distinctValues: the different countries of singers, or their number.
func (w *writer) distinctValues() *sqlparse.Query {
	k := w.sketch(w.anyTable(having((*column).isKind)))
	k.broad = true
	kind := k.any(k.subject, (*column).isKind)
	k.narrow(k.subject, 5, 4, 0.5)
	if k.chance(0.5) {
		k.show(countDistinct(kind))
		return k.done()
	}
	k.selection.Distinct = true
	k.show(kind)
	if k.chance(0.15) {
		k.sort(kind, k.chance(0.3))
	}
	return k.done()
}

// count: how many singers are older than 30.
func (w *writer) count() *sqlparse.Query {
	k := w.sketch(w.anyTable(nil))
	k.broad = true
	k.narrow(k.subject, 2.5, 6, 2, 0.1)
	k.show(countAll())
	return k.done()
}

// statistics: the average and the highest age of singers from France.
func (w *writer) statistics() *sqlparse.Query {
	k := w.sketch(w.anyTable(having((*column).isOrdered)))
	k.broad = true
	if k.chance(0.07) {
		k.show(countAll())
	}
	k.showStatistics(k.subject)
	k.narrow(k.subject, 5, 5, 0.7)
	return k.done()
}

// superlative: the name of the oldest singer, or of the author of the longest book.
func (w *writer) superlative() *sqlparse.Query {
	k := w.sketch(w.anyTable(having((*column).isOrdered)))
	k.broad = true
	key := k.any(k.subject, (*column).isOrdered)
	k.top(key)
	k.narrow(k.subject, 7.5, 2.5, 0.2)
	if len(liveParents(k.subject.table)) > 0 && k.chance(0.25) {
		k.ask(k.parent(k.subject))
	} else {
		k.ask(k.subject)
	}
	if k.chance(0.15) {
		k.show(key)
	}
	return k.done()
}

// groupsOfValues: the number of singers in each country, or the most common country.
func (w *writer) groupsOfValues() *sqlparse.Query {
	k := w.sketch(w.anyTable(nil))
	k.broad = true
	var key expression
	switch form := k.Float64(); {
	case form < 0.17:
		key = k.any(k.parent(k.subject), (*column).isKind)
	case form < 0.23:
		key, _ = k.yearOf(k.subject, k.choose(k.subject, func(c *column) float64 { return weightOf(c.role == date) }))
	case form < 0.28:
		key = k.any(k.subject, func(c *column) bool { return c.role == identifier && !c.unique && c.varied })
	default:
		key = k.any(k.subject, (*column).isKind)
	}
	k.show(key)
	k.selection.GroupBy = []expression{key}
	if k.chance(0.03) {
		second := k.any(k.subject, (*column).isKind)
		k.show(second)
		k.selection.GroupBy = append(k.selection.GroupBy, second)
	}
	k.summarize(k.subject)
	k.narrow(k.subject, 8, 2, 0.1)
	return k.done()
}

func weightOf(fits bool) float64 {
	if fits {
		return 1
	}
	return 0
}

// groupsOfChildren: the number of books of each author, or the author with the most.
func (w *writer) groupsOfChildren() *sqlparse.Query {
	k := w.sketch(w.anyTable(hasChildren))
	k.broad = true
	l := pick(k.dice, those(liveChildren(k.subject.table), func(l *link) bool { return !l.oneToOne && len(l.to) == 1 }))
	child := k.follow(k.subject, l, false)
	k.selection.GroupBy = []expression{k.reference(k.subject, l.to[0])}
	if k.chance(0.85) {
		k.showIdentity(k.subject)
	}
	if len(k.selection.Items) == 0 || k.chance(0.22) {
		k.taken[l.to[0]] = k.subject.label == nil
		k.showOthers(k.subject, 1)
	}
	if k.chance(0.03) {
		child.optional = true
		k.show(call("COUNT", k.reference(child, l.from[0])))
		return k.done()
	}
	k.summarize(child)
	switch k.index(16, 2.5, 1.5) {
	case 1:
		k.where(k.condition(child, false))
	case 2:
		k.where(k.condition(k.subject, false))
	}
	return k.done()
}

func hasChildren(t *table) bool { return len(liveChildren(t)) > 0 }

// summarize lists, filters or ranks the groups, by the number of a member's rows or by a statistic.
func (k *sketch) summarize(m *member) {
	key := countAll()
	isCount := k.chance(0.68) || !having((*column).isMeasure)(m.table) && k.chance(0.7) || !having((*column).isOrdered)(m.table)
	form := k.index(3.6, 3.4, 2.4, 0.8)
	if !isCount && form == 0 {
		if k.chance(0.15) {
			k.show(key)
		}
		k.showStatistics(m)
		return
	}
	if !isCount {
		c := k.quantity(m)
		require(c.isMeasure(), "only measures compare groups")
		key = call("AVG", k.reference(m, c))
		if c.isSummable() && k.chance(0.5) {
			key = call("SUM", k.reference(m, c))
		}
	} else if form == 0 && k.chance(0.08) {
		key = countDistinct(k.any(m, (*column).isKind))
	}
	switch form {
	case 1:
		k.top(key)
	case 2:
		k.selection.Having = k.threshold(key, isCount)
	case 3:
		k.sort(key, k.chance(0.7))
	}
	if form == 0 || k.chance(0.25) || form == 3 && k.chance(0.6) {
		k.show(key)
	} else if form == 2 && isCount && k.chance(0.12) {
		k.showStatistics(m)
	}
}

func (k *sketch) threshold(key expression, isCount bool) expression {
	if !isCount {
		return binary(key, k.inequality(), k.blank())
	}
	count := []int{1, 2, 3, 4, 5, 10, 20, 50}[k.index(4, 6, 3, 1, 1.5, 1, 0.3, 0.3)]
	operator := []sqlparse.Operator{sqlparse.Greater, sqlparse.GreaterOrEqual, sqlparse.Less, sqlparse.Equal, sqlparse.LessOrEqual}[k.index(5, 5, 0.8, 0.8, 0.3)]
	if count == 1 && operator == sqlparse.GreaterOrEqual {
		count++
	}
	return binary(key, operator, integer(count))
}

// withParents: the titles of books and the names of their authors.
func (w *writer) withParents() *sqlparse.Query {
	k := w.sketch(w.anyTable(func(t *table) bool { return len(liveParents(t)) > 0 }))
	k.broad = true
	first, parents := k.subject, liveParents(k.subject.table)
	if len(parents) > 1 && (k.chance(0.2) || k.subject.bridge && k.chance(0.7)) {
		first = k.parent(k.subject)
	}
	second := k.parent(k.subject)
	require(first != second, "it has one parent twice")
	if k.chance(0.35) {
		first, second = second, first
	}
	for _, m := range []*member{first, second} {
		if m.label != nil && k.chance(0.75) {
			k.showIdentity(m)
		} else {
			k.showOthers(m, 1+k.index(4, 1))
		}
	}
	switch k.index(5, 3.5, 1.5) {
	case 1:
		k.where(k.condition(pick(k.dice, k.members), false))
	case 2:
		k.sort(k.any(pick(k.dice, k.members), (*column).isOrdered), k.chance(0.5))
	}
	return k.done()
}

// withChildren: the authors who have a crime book, or their number.
func (w *writer) withChildren() *sqlparse.Query {
	k := w.sketch(w.anyTable(hasChildren))
	k.broad = true
	far := k.beyond(k.subject, pick(k.dice, liveChildren(k.subject.table)))
	if k.chance(0.85) {
		k.where(k.condition(far, true))
	}
	if k.chance(0.2) {
		k.where(k.condition(k.subject, false))
	}
	if k.subject.key != nil && k.chance(0.15) {
		k.show(countDistinct(k.reference(k.subject, k.subject.key)))
		return k.done()
	}
	k.ask(k.subject)
	k.selection.Distinct = true
	return k.done()
}

// withoutChildren: the authors who have no book, and more rarely those who have.
func (w *writer) withoutChildren() *sqlparse.Query {
	k := w.sketch(w.anyTable(hasChildren))
	k.broad = true
	l := pick(k.dice, those(liveChildren(k.subject.table), func(l *link) bool { return len(l.to) == 1 }))
	inner := w.sketch(l.child)
	inner.show(inner.reference(inner.subject, l.from[0]))
	inner.taken[l.from[0]] = true
	if k.chance(0.4) {
		inner.where(inner.condition(inner.crossing(inner.subject, l), true))
	}
	switch k.index(7, 2, 1) {
	case 0:
		k.ask(k.subject)
	case 1:
		k.show(countAll())
	default:
		k.show(k.statistic(k.subject, k.quantity(k.subject)))
	}
	if k.chance(0.15) {
		k.where(k.condition(k.subject, true))
	}
	k.where(&sqlparse.In{Not: k.chance(0.85), Operand: k.reference(k.subject, l.to[0]), Query: inner.done()})
	return k.done()
}

// comparedWithOthers: the singers who are older than the average, or than any from France.
func (w *writer) comparedWithOthers() *sqlparse.Query {
	k := w.sketch(w.anyTable(having((*column).isOrdered)))
	k.broad = true
	c := k.quantity(k.subject)
	inner := w.sketch(c.table)
	inner.taken[c] = true
	operand := inner.reference(inner.subject, c)
	operator := []sqlparse.Operator{sqlparse.Greater, sqlparse.Less}[k.index(2, 1)]
	extreme := call(k.say("{MAX|MIN}"), operand)
	switch k.index(6*weightOf(c.isMeasure()), 1.5, 1.5, 1) {
	case 0:
		inner.broad = true
		inner.show(call("AVG", operand))
		inner.narrow(inner.subject, 6, 1)
	case 1:
		inner.show(extreme)
		operator = sqlparse.Equal
	case 2:
		inner.broad = true
		inner.show(extreme)
		inner.where(inner.condition(inner.subject, true))
	default:
		inner.single(inner.subject)
		inner.show(operand)
	}
	if operator != sqlparse.Equal && k.chance(0.2) {
		k.show(countAll())
	} else {
		k.ask(k.subject)
	}
	if operator != sqlparse.Equal {
		k.narrow(k.subject, 6, 1)
	}
	k.where(binary(k.reference(k.subject, c), operator, &sqlparse.Subquery{Query: inner.done()}))
	return k.done()
}

// setOperation: the countries with both an old and a young singer, or the authors with a crime book but no poetry.
func (w *writer) setOperation() *sqlparse.Query {
	t := w.anyTable(nil)
	left, right := w.sketch(t), w.sketch(t)
	operator := []sqlparse.SetOperator{sqlparse.Intersect, sqlparse.Except, sqlparse.Union}[w.index(4.5, 4, 1.5)]
	left.broad, right.broad = true, true
	one, other := left.subject, right.subject
	var shown []*column
	if hasChildren(t) && w.chance(0.55) {
		shown = t.identity()
		require(shown != nil && shown[0].unique, "its rows have no name")
		l := pick(w.dice, those(liveChildren(t), func(l *link) bool { return !l.oneToOne }))
		other = right.beyond(right.subject, l)
		if operator == sqlparse.Intersect || w.chance(0.3) {
			one = left.follow(left.subject, l, false)
			if other.table != one.table {
				one = left.follow(one, l.across(), true)
			}
		}
	} else {
		require(operator != sqlparse.Union, "OR says the same")
		shown = []*column{left.choose(one, func(c *column) float64 { return weightOf(c.isKind() && c.role != flag) })}
	}
	for _, c := range shown {
		left.show(left.reference(left.subject, c))
		right.show(right.reference(right.subject, c))
		left.taken[c], right.taken[c] = true, true
	}
	isNarrowed := one != left.subject || operator != sqlparse.Except || w.chance(0.25)
	if isNarrowed || other == right.subject || w.chance(0.6) {
		c := right.choose(other, right.filterWeight(other))
		switch {
		case !isNarrowed:
			right.where(right.conditionOn(other, c, true))
		case one.table != other.table:
			left.where(left.condition(one, true))
			right.where(right.conditionOn(other, c, true))
		case c.isOrdered() && c.role != year && !c.timed: // Two bounds on one side would say the same.
			left.where(binary(left.reference(one, c), sqlparse.Greater, w.blank()))
			right.where(binary(right.reference(other, c), sqlparse.Less, w.blank()))
		default:
			require(!c.timed || c.role != date, "nobody asks for two moments")
			left.where(binary(left.reference(one, c), sqlparse.Equal, w.blank()))
			right.where(binary(right.reference(other, c), sqlparse.Equal, w.blank()))
		}
	}
	return &sqlparse.Query{Body: &sqlparse.SetOperation{Operator: operator, Left: left.done().Body, Right: right.done().Body}}
}
