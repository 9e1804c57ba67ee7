package synthesize

import (
	"maps"
	"slices"

	"textsql/sqlparse"
)

// A use is something that a query does with a column.
type use uint16

const (
	shown use = 1 << iota
	joined
	matched  // equal to a constant, or not
	searched // by a pattern
	compared // greater or less, or an extreme
	sorted
	averaged
	summed
	groupedBy
	tallied // counted, or listed without repeats
)

// A move takes one query from its own database to another.
type move struct {
	*writer
	source *catalog
	query  *sqlparse.Query
	blocks []*block
	// used lists the source's columns in the order of the text, and links the links that tie its tables.
	used  []*column
	uses  map[*column]use
	links []*link
	// compounds holds the links that may become ones of several columns, because they only join.
	compounds map[*link]bool
	// counts are the constants that stay.
	counts []string

	tableFor  map[*table]*table
	linkFor   map[*link]*link
	columnFor map[*column]*column
}

func newMove(w *writer, source *catalog, query *sqlparse.Query) *move {
	m := &move{
		writer: w, source: source, query: query, uses: map[*column]use{}, compounds: map[*link]bool{},
		tableFor: map[*table]*table{}, linkFor: map[*link]*link{}, columnFor: map[*column]*column{},
	}
	require(query.With == nil, "it has common tables")
	for _, selection := range find[*sqlparse.Select](query) {
		b := source.readBlock(selection)
		m.blocks = append(m.blocks, b)
		m.readBlock(b)
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		m.readNode(node)
		return true
	})
	for _, item := range selected(m.blocks[0].Select) {
		m.note(item, shown)
		if m.blocks[0].Distinct && len(m.blocks[0].members) == 1 {
			m.note(item, tallied)
		}
	}
	return m
}

func (m *move) note(e expression, how use) {
	if c := m.source.columnOf(e); c != nil {
		if _, known := m.uses[c]; !known {
			m.used = append(m.used, c)
		}
		m.uses[c] |= how
	}
}

func (m *move) readBlock(b *block) {
	for _, member := range b.members {
		require(!member.optional, "it has an outer join")
		for _, e := range member.edges {
			require(slices.Contains(e.child.parents, e.link), "it joins unrelated columns")
			if !slices.Contains(m.links, e.link) {
				m.links, m.compounds[e.link] = append(m.links, e.link), true
			}
		}
	}
	for _, key := range b.GroupBy {
		require(m.source.columnOf(key) != nil, "it groups by an expression")
		m.note(key, groupedBy)
	}
	for _, condition := range b.filters {
		if left, right := equated(condition); left != nil {
			m.tie(left, right)
		}
	}
}

// tie notes that two columns are compared with each other, so that they must be one, or the ends of a link.
func (m *move) tie(left, right expression) {
	if called := aggregate(right); called != nil && !called.Star {
		right = called.Arguments[0]
	}
	one, other := m.source.columnOf(left), m.source.columnOf(right)
	if one == other {
		m.note(left, 0)
		return
	}
	require(one != nil && other != nil, "it compares a column with a figure")
	l := linkBetween(one, other)
	require(l != nil && len(l.from) == 1, "it compares unrelated columns")
	m.note(left, joined)
	m.note(right, joined)
	m.compounds[l] = false
	if !slices.Contains(m.links, l) {
		m.links = append(m.links, l)
	}
}

func firstResult(query *sqlparse.Query) expression { return sqlparse.Outputs(query)[0].Expression }

func (m *move) readNode(node sqlparse.Node) {
	switch node := node.(type) {
	case *sqlparse.Query:
		for _, ordering := range node.OrderBy {
			require(wholeNumber(ordering.Expression) < 0, "it sorts by position")
			m.note(ordering.Expression, sorted)
		}
		m.keep(node.Limit)
		m.keep(node.Offset)
	case *sqlparse.SetOperation:
		left, right := sqlparse.Outputs(node.Left), sqlparse.Outputs(node.Right)
		require(len(left) == len(right), "its arms differ")
		for i := range left {
			m.tie(left[i].Expression, right[i].Expression)
			m.note(left[i].Expression, tallied)
		}
	case *sqlparse.Column:
		require(m.source.columnOf(node) != nil, "it refers to a result")
	case *sqlparse.Call:
		require(aggregate(node) != nil && (node.Star || m.source.columnOf(node.Arguments[0]) != nil), "it calls a function")
		if !node.Star {
			m.note(node.Arguments[0], map[string]use{"AVG": averaged, "SUM": summed, "MIN": compared, "MAX": compared}[node.Name])
		}
		if node.Distinct {
			m.note(node.Arguments[0], tallied)
		}
	case *sqlparse.Binary:
		m.readBinary(node)
	case *sqlparse.Between:
		m.note(node.Operand, compared)
	case *sqlparse.Like:
		m.note(node.Operand, searched)
	case *sqlparse.In:
		if node.Query != nil {
			m.tie(node.Operand, firstResult(node.Query))
			m.note(node.Operand, tallied)
		} else {
			m.note(node.Operand, matched)
		}
	case *sqlparse.Case, *sqlparse.Cast, *sqlparse.Extract:
		refuse("it computes with columns")
	}
}

func (m *move) keep(e expression) {
	if value, isConstant := constant(e); isConstant {
		m.counts = append(m.counts, value)
	}
}

func (m *move) readBinary(node *sqlparse.Binary) {
	require(arithmetic[node.Operator] == "", "it computes with columns")
	_, isConstant := constant(node.Right)
	isEquality := node.Operator == sqlparse.Equal || node.Operator == sqlparse.NotEqual
	if subquery, ok := node.Right.(*sqlparse.Subquery); ok {
		m.tie(node.Left, firstResult(subquery.Query))
	}
	switch called := aggregate(node.Left); {
	case called != nil && called.Name == "COUNT":
		m.keep(node.Right)
	case isEquality && isConstant, isNull(node.Right):
		m.note(node.Left, matched)
	case node.Operator.IsComparison() && !isEquality:
		require(m.source.columnOf(node.Right) == nil, "it compares two columns")
		m.note(node.Left, compared)
	}
}

// placeTables finds tables that are linked as the query's are.
func (m *move) placeTables() {
	var tables []*table
	for _, b := range m.blocks {
		for _, member := range b.members {
			if member.relation.Table != nil && !slices.Contains(tables, member.table) {
				tables = append(tables, member.table)
			}
		}
	}
	m.tableFor[tables[0]] = m.anyTable(func(t *table) bool { return m.suits(tables[0], t) })
	for range m.links {
		next := slices.IndexFunc(m.links, func(l *link) bool {
			return m.linkFor[l] == nil && (m.tableFor[l.child] != nil || m.tableFor[l.parent] != nil)
		})
		require(next >= 0, "its tables are unrelated")
		m.placeLink(m.links[next])
	}
	require(len(m.tableFor) == len(tables), "its tables are unrelated")
}

// suits reports whether a table has a column for each that the query uses, and links on the same sides.
func (m *move) suits(own, t *table) bool {
	for _, l := range m.links {
		if l.child == own && len(liveParents(t)) == 0 || l.parent == own && !hasChildren(t) {
			return false
		}
	}
	return !slices.ContainsFunc(m.used, func(c *column) bool {
		return c.table == own && !m.isLinked(c) && !slices.ContainsFunc(t.columns, func(other *column) bool { return m.fits(c, other) })
	})
}

func (m *move) isLinked(c *column) bool {
	return slices.ContainsFunc(m.links, func(l *link) bool { return l.from[0] == c || l.to[0] == c })
}

func (m *move) placeLink(own *link) {
	child, parent := m.tableFor[own.child], m.tableFor[own.parent]
	isFree := func(source, t *table) bool {
		if placed := m.tableFor[source]; placed != nil {
			return placed == t
		}
		return !slices.Contains(slices.Collect(maps.Values(m.tableFor)), t) && m.suits(source, t)
	}
	var candidates []*link
	if child != nil {
		candidates = liveParents(child)
	} else {
		candidates = liveChildren(parent)
	}
	l := pick(m.dice, those(candidates, func(l *link) bool {
		return isFree(own.child, l.child) && isFree(own.parent, l.parent) && (l.child == l.parent) == (own.child == own.parent) &&
			(len(l.from) == 1 || m.compounds[own])
	}))
	m.linkFor[own], m.tableFor[own.child], m.tableFor[own.parent] = l, l.child, l.parent
	for _, pair := range [][2]*column{{own.from[0], l.from[0]}, {own.to[0], l.to[0]}} {
		require(m.columnFor[pair[0]] == nil || m.columnFor[pair[0]] == pair[1], "its links share a column")
		m.columnFor[pair[0]] = pair[1]
	}
}

// fits reports whether a column of the database can do what the query does with one of its own.
func (m *move) fits(own, c *column) bool {
	uses := m.uses[own]
	has := func(some use) bool { return uses&some != 0 }
	switch {
	case has(summed) && !c.isSummable(), has(averaged) && !c.isMeasure(), has(searched) && !c.isWords(), has(matched) && len(c.values) == 0:
		return false
	case own.isTime() && has(compared|sorted):
		return c.role == own.role && c.varied
	case has(compared), has(sorted) && own.role != text:
		return c.isOrdered() && !c.isTime()
	case has(summed | averaged):
		return true
	case has(sorted) && !c.isWords():
		return false
	case own.isLabel() && len(own.table.label) == len(c.table.label):
		return c == c.table.label[slices.Index(own.table.label, own)]
	case own.isLabel() && len(own.table.label) == 1 && has(groupedBy|matched|tallied):
		return false
	case own == own.table.key:
		return c == c.table.key
	case has(groupedBy | tallied):
		return c.isKind() && (c.role != flag || !has(tallied))
	case has(matched):
		return c.isKind() || c.role == text || c.whole && c.isOrdered() && !c.unique
	}
	return c.isPlain()
}

func (m *move) placeColumns() {
	taken := map[*column]bool{}
	for own, c := range m.columnFor {
		taken[c] = true
		require(m.uses[own]&(summed|averaged|compared|sorted|searched) == 0, "it computes with a key")
	}
	// A label has one place, which no other column may take first.
	for _, own := range slices.Concat(those(m.used, (*column).isLabel), m.used) {
		if m.columnFor[own] != nil {
			continue
		}
		c := pickBy(m.dice, m.tableFor[own.table].columns, func(c *column) float64 {
			weight := weightOf(!taken[c] && m.fits(own, c)) * c.interest()
			if m.unused[c] || c.short == own.short {
				return 4 * weight
			}
			return weight
		})
		m.columnFor[own], taken[c] = c, true
	}
}

// rewrite changes the query's names to the database's, and writes its joins anew.
func (m *move) rewrite() {
	memberFor := map[*sqlparse.Relation]*member{}
	for _, b := range m.blocks {
		b.Where = and(b.filters...)
		for _, item := range b.Items {
			item.Alias = sqlparse.Name{}
		}
		if b.members[0].relation.Table == nil {
			derived, ok := b.From.(*sqlparse.DerivedTable)
			require(ok, "it joins a subquery")
			derived.Alias = sqlparse.Name{Text: "T1"}
			continue
		}
		var members []*member
		for _, own := range b.members {
			require(own.relation.Table != nil, "it joins a subquery")
			memberFor[own.relation] = m.add(members, m.tableFor[own.table])
			members = append(members, memberFor[own.relation])
		}
		for _, own := range b.members {
			for _, e := range those(own.edges, func(e edge) bool { return e.up }) {
				connect(memberFor[own.relation], memberFor[e.other.relation], m.linkFor[e.link])
			}
		}
		b.From = m.from(members)
	}
	sqlparse.Rewrite(m.query, func(e expression) expression {
		if star, ok := e.(*sqlparse.Star); ok {
			require(star.Table.Text == "", "its star names a table")
		}
		own := m.source.columnOf(e)
		if own == nil {
			return e
		}
		require(m.columnFor[own] != nil, "it uses a column in a way that cannot be moved")
		return m.reference(memberFor[e.(*sqlparse.Column).Target.Relation], m.columnFor[own])
	})
}
