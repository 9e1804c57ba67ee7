package synthesize

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A member is one table of a FROM clause. The members of a block form a tree.
type member struct {
	*table
	edges []edge
	// name qualifies its columns, in a block that is being written.
	name sqlparse.Name

	// The rest is for a block that was read.
	relation *sqlparse.Relation
	// noun is the table's, or that of the role in which it is joined.
	noun       string
	conditions []expression
	// optional marks the right side of a LEFT JOIN.
	optional bool
	// shown says that a column of it is selected, grouped or sorted by, and told that it has been put into words.
	shown, told bool
}

// An edge leads along a link: up to the parent, or down to the child.
type edge struct {
	*link
	other *member
	up    bool
}

func connect(child, parent *member, l *link) {
	child.edges = append(child.edges, edge{l, parent, true})
	parent.edges = append(parent.edges, edge{l, child, false})
}

// path returns the edges that lead to another member, and whether any do.
func (m *member) path(to, from *member) ([]edge, bool) {
	if m == to {
		return nil, true
	}
	for _, e := range m.edges {
		if e.other == from {
			continue
		}
		if rest, found := e.other.path(to, m); found {
			return append([]edge{e}, rest...), true
		}
	}
	return nil, false
}

// multiplies reports whether a row may meet several along the edge.
func (e edge) multiplies() bool { return e.loose || !e.up && !e.oneToOne }

// determines reports whether a row of the member has one row of the other.
func (m *member) determines(other *member) bool {
	path, _ := m.path(other, nil)
	return !slices.ContainsFunc(path, edge.multiplies)
}

// A block is a resolved SELECT, read as tables that links join and conditions narrow.
type block struct {
	*sqlparse.Select
	members []*member
	// filters are the conditions other than joins, and loose those of them that are not about one member.
	filters, loose []expression
	// correlation is the equality that ties a subquery to the query around it.
	correlation *correlation
}

type correlation struct {
	inner  *member
	column *column
	outer  *sqlparse.Column
}

func (c *catalog) readBlock(selection *sqlparse.Select) *block {
	b := &block{Select: selection}
	require(len(selection.Relations) > 0, "it reads no table")
	for _, relation := range selection.Relations {
		t := c.declared[relation.Table]
		if t == nil {
			t = c.tableOfQuery(relation)
		}
		b.members = append(b.members, &member{table: t, relation: relation, noun: t.noun})
	}
	var conditions []expression
	for _, join := range findOwn[*sqlparse.Join](selection.From) {
		require(join.Kind != sqlparse.RightJoin && join.Kind != sqlparse.FullJoin, "it has a right or full join")
		for _, m := range b.members {
			m.optional = m.optional || join.Kind == sqlparse.LeftJoin && m.relation.Source == join.Right
		}
		conditions = append(conditions, operands(join.On, sqlparse.And)...)
		for _, pair := range join.Shared {
			conditions = append(conditions, binary(pair[0], sqlparse.Equal, pair[1]))
		}
	}
	for _, condition := range append(conditions, operands(selection.Where, sqlparse.And)...) {
		if b.readJoin(condition) {
			continue
		}
		b.filters = append(b.filters, condition)
		if b.readCorrelation(condition) {
			continue
		}
		if owners := b.owners(condition); len(owners) == 1 {
			owners[0].conditions = append(owners[0].conditions, condition)
		} else {
			b.loose = append(b.loose, condition)
		}
	}
	for _, m := range b.members {
		_, joined := b.members[0].path(m, nil)
		require(joined, "it joins tables without an equality")
	}
	return b
}

// tableOfQuery stands for a derived or a common table.
func (c *catalog) tableOfQuery(relation *sqlparse.Relation) *table {
	require(relation.Query != nil, "it reads from a function")
	declared := &dataset.Table{Name: "result"}
	if relation.Common != nil && len(relation.Common.Name.Text) > len("cte1") {
		declared.Name = relation.Common.Name.Text
	}
	for position := range relation.Width() {
		declared.Columns = append(declared.Columns, dataset.Column{Name: cmp.Or(relation.ColumnName(position), "value")})
	}
	return c.newTable(declared, declared.Name)
}

// equated returns the two columns of a condition a = b.
func equated(condition expression) (left, right *sqlparse.Column) {
	if equality, ok := condition.(*sqlparse.Binary); ok && equality.Operator == sqlparse.Equal {
		left, _ = equality.Left.(*sqlparse.Column)
		right, _ = equality.Right.(*sqlparse.Column)
	}
	if left == nil || right == nil {
		return nil, nil
	}
	return left, right
}

func (b *block) readJoin(condition expression) bool {
	left, right := equated(condition)
	if left == nil {
		return false
	}
	child, from := b.locate(left)
	parent, to := b.locate(right)
	if child == nil || parent == nil || child == parent {
		return false
	}
	l := linkBetween(from, to)
	if path, joined := child.path(parent, nil); joined {
		return len(path) == 1 && path[0].link == l // the second column of one key
	}
	if l != nil && !slices.Contains(l.from, from) || l == nil && (from.singles() || from.table.rows == nil && !to.singles()) {
		child, from, parent, to = parent, to, child, from
	}
	if l == nil {
		l = newLink([]*column{from}, []*column{to})
	}
	connect(child, parent, l)
	parent.noun = cmp.Or(l.role, parent.noun)
	return true
}

func (b *block) readCorrelation(condition expression) bool {
	inner, outer := equated(condition)
	if inner == nil || b.correlation != nil {
		return false
	}
	if b.memberOf(outer) != nil {
		inner, outer = outer, inner
	}
	m, c := b.locate(inner)
	if m == nil || b.memberOf(outer) != nil || outer.Target.Relation == nil {
		return false
	}
	b.correlation = &correlation{m, c, outer}
	return true
}

func (b *block) memberOf(reference *sqlparse.Column) *member {
	for _, m := range b.members {
		if m.relation == reference.Target.Relation {
			return m
		}
	}
	return nil
}

// locate returns the member and the column that an expression is, if it is one of this block's.
func (b *block) locate(e expression) (*member, *column) {
	reference, ok := meaning(e).(*sqlparse.Column)
	if !ok || reference.Target.Position < 0 {
		return nil, nil
	}
	if m := b.memberOf(reference); m != nil {
		return m, m.columns[reference.Target.Position]
	}
	return nil, nil
}

func (b *block) column(e expression) *column {
	_, c := b.locate(e)
	return c
}

// columnOf returns the table's column that a reference means, in whichever block, or nil.
func (c *catalog) columnOf(e expression) *column {
	if reference, ok := e.(*sqlparse.Column); ok && reference.Target.Declaration() != nil {
		return c.declared[reference.Target.Relation.Table].columns[reference.Target.Position]
	}
	return nil
}

// meaning follows an alias of the select list.
func meaning(e expression) expression {
	if reference, ok := e.(*sqlparse.Column); ok && reference.Target.Relation == nil && reference.Target.Item != nil {
		return reference.Target.Item.Expression
	}
	return e
}

// key is meaning for a key of GROUP BY or ORDER BY, which may also be a position.
func (b *block) key(e expression) expression {
	if position := wholeNumber(e); position > 0 && position <= len(b.Items) {
		return b.Items[position-1].Expression
	}
	return meaning(e)
}

// owners lists the members whose columns the expressions use.
func (b *block) owners(expressions ...expression) (owners []*member) {
	for _, e := range expressions {
		for _, reference := range find[*sqlparse.Column](meaning(e)) {
			if m := b.memberOf(reference); m != nil && !slices.Contains(owners, m) {
				owners = append(owners, m)
			}
		}
	}
	return owners
}

// same reports whether two expressions are one, however their columns are qualified.
func (b *block) same(one, other expression) bool {
	if m, c := b.locate(one); m != nil {
		otherMember, otherColumn := b.locate(other)
		return m == otherMember && c == otherColumn
	}
	return strings.EqualFold(sqlparse.Print(meaning(one), dataset.SQLite), sqlparse.Print(meaning(other), dataset.SQLite))
}

// pinned returns the column and the value of a condition that equates the two.
func (b *block) pinned(condition expression) (*column, expression) {
	if equality, ok := condition.(*sqlparse.Binary); ok && equality.Operator == sqlparse.Equal {
		if _, isConstant := constant(equality.Right); isConstant {
			return b.column(equality.Left), equality.Right
		}
	}
	return nil, nil
}

// isSingle reports whether a member's conditions leave one row of it.
func (b *block) isSingle(m *member) bool {
	labels := 0
	for _, condition := range m.conditions {
		c, _ := b.pinned(condition)
		if c != nil && c.singles() && (len(m.label) < 2 || !c.isLabel()) {
			return true
		}
		if c != nil && c.isLabel() {
			labels++
		}
	}
	return labels == 2
}

// isNamed reports whether a condition gives a member's whole name, which few rows share.
func (b *block) isNamed(m *member) bool {
	return len(m.label) == 1 && !m.label[0].shared && slices.ContainsFunc(m.conditions, func(condition expression) bool {
		c, _ := b.pinned(condition)
		return c == m.label[0]
	})
}

// isPinpointed reports whether a condition leaves one row in effect: by a value that no two rows share, or by one of its children.
func (b *block) isPinpointed(m *member) bool {
	return slices.ContainsFunc(m.edges, func(e edge) bool { return !e.up && b.isSingle(e.other) }) ||
		slices.ContainsFunc(m.conditions, func(condition expression) bool {
			c, _ := b.pinned(condition)
			return c != nil && c.unique && c.role == text && !c.isKind()
		})
}

// repeats reports whether the joins may give a member's row more than once.
func (b *block) repeats(m, from *member) bool {
	return slices.ContainsFunc(m.edges, func(e edge) bool {
		if e.other == from {
			return false
		}
		// One row on the far side of a bridge meets each of this side's once.
		toOne := !e.up && e.isBridged() && e.child.pairsOnce &&
			slices.ContainsFunc(e.other.edges, func(far edge) bool { return far.link == e.across() && b.isSingle(far.other) })
		return e.multiplies() && !toOne && !b.isSingle(e.other) || b.repeats(e.other, m)
	})
}

// grain returns a member of which the joins give each row once, the preferred ones first.
func (b *block) grain(preferred ...*member) *member {
	for _, m := range slices.Concat(preferred, those(b.members, func(m *member) bool { return !m.bridge }), b.members) {
		if !b.repeats(m, nil) {
			return m
		}
	}
	refuse("its joins count rows more than once")
	return nil
}

// grouped returns the member of which each group is one row, or nil where the groups are values.
func (b *block) grouped() *member {
	keys := each(b.GroupBy, b.key)
	for _, key := range keys {
		m, c := b.locate(key)
		if m == nil {
			return nil
		}
		for _, e := range m.edges {
			if e.up && !e.loose && len(e.from) == 1 && e.from[0] == c {
				m, c = e.other, e.to[0]
			}
		}
		isWhole := !slices.ContainsFunc(b.owners(keys...), func(owner *member) bool { return owner != b.owners(key)[0] && !m.determines(owner) })
		if c.singles() && isWhole {
			return m
		}
	}
	return nil
}

// add names a new member of a block that is being written.
func (c *catalog) add(members []*member, t *table) *member {
	m := &member{table: t, name: sqlparse.NameIn(t.Name, c.dialect)}
	if slices.ContainsFunc(members, func(other *member) bool { return strings.EqualFold(other.Name, t.Name) }) {
		m.name = sqlparse.Name{Text: "T" + strconv.Itoa(len(members)+1)}
	}
	return m
}

func (c *catalog) reference(m *member, column *column) *sqlparse.Column {
	return &sqlparse.Column{Table: m.name, Name: sqlparse.NameIn(column.Name, c.dialect)}
}

// from writes the joins of a block. The same tables always come in the same order, so a model need not guess it.
func (c *catalog) from(members []*member) sqlparse.Source {
	source := func(m *member) *sqlparse.TableName {
		name := sqlparse.TableNameIn(m.Table, c.dialect)
		if name.Name != m.name {
			name.Alias = m.name
		}
		return name
	}
	required := those(members, func(m *member) bool { return !m.optional })
	first := slices.MinFunc(required, func(one, other *member) int { return one.position - other.position })
	var joined sqlparse.Source = source(first)
	var visit func(m, from *member)
	visit = func(m, from *member) {
		edges := those(m.edges, func(e edge) bool { return e.other != from })
		slices.SortStableFunc(edges, func(one, other edge) int { return one.other.position - other.other.position })
		for _, e := range edges {
			join := &sqlparse.Join{Kind: sqlparse.InnerJoin, Left: joined, Right: source(e.other)}
			if e.other.optional {
				join.Kind = sqlparse.LeftJoin
			}
			near, far := e.to, e.from
			if e.up {
				near, far = far, near
			}
			for i := range near {
				join.On = and(join.On, binary(c.reference(m, near[i]), sqlparse.Equal, c.reference(e.other, far[i])))
			}
			joined = join
			visit(e.other, m)
		}
	}
	visit(first, nil)
	return joined
}
