package orm

import (
	"slices"
	"strconv"
	"strings"

	"textsql/sqlparse"
)

// A lowering turns a finished statement into a tree that shares no nodes.
type lowering struct {
	*interpreter
	scope *scope
	depth int
	// with collects the common tables, each after those that it uses; defined includes those under way.
	with      []*sqlparse.CommonTable
	defined   []*commonTable
	recursive bool
}

// A scope is a SELECT under way, inside those whose columns it can see.
type scope struct {
	outer     *scope
	statement *statement
	sources   []*source
}

// A placement says how a query stands in the one around it.
type placement struct {
	outer *scope
	// direct is set for a subquery in an expression, which correlates by itself.
	direct bool
	// names, if set, are the names that the columns must have.
	names []field
}

func (in *interpreter) lower(answer value) *sqlparse.Query {
	l := &lowering{interpreter: in}
	if e, ok := answer.(*element); ok && e.kind == fragmentElement {
		return l.parseFragment("", e)
	}
	s := queryOf(answer)
	if subquery, ok := answer.(*source); ok {
		s = subquery.query
	}
	if s == nil {
		in.fail("stmt must be a select(), but is %s", describe(answer))
	}
	query := l.query(s, placement{})
	query.With, query.Recursive = l.with, l.recursive
	return query
}

func (l *lowering) descend(levels int) {
	l.spend(1)
	l.depth += levels
	if l.depth > MaxDepth {
		l.fail("the query is nested more than %d deep", MaxDepth)
	}
}

func (l *lowering) visible(from *scope, s *source) bool {
	for ; from != nil; from = from.outer {
		if l.anyHolds(from.sources, s) {
			return true
		}
	}
	return false
}

func (l *lowering) expression(e *element) sqlparse.Expression {
	if e == nil {
		return nil
	}
	l.offset = e.offset
	l.descend(1)
	l.spendOn(e.name)
	if e.source != nil {
		l.spendOn(e.source.name)
	}
	node := e.build(l, e)
	l.depth--
	return node
}

func (l *lowering) expressions(elements []*element) []sqlparse.Expression {
	if len(elements) == 0 {
		return nil
	}
	nodes := make([]sqlparse.Expression, len(elements))
	for i, e := range elements {
		nodes[i] = l.expression(e)
	}
	return nodes
}

// chain joins conditions from the left. It returns nil for none.
func (l *lowering) chain(operator sqlparse.Operator, conditions []*element) (node sqlparse.Expression) {
	l.descend(len(conditions) / 4)
	for _, condition := range conditions {
		if len(conditions) == 1 {
			node = l.expression(condition)
		} else {
			node = combine(operator, node, l.operand(condition, operator))
		}
	}
	l.depth -= len(conditions) / 4
	return node
}

func combine(operator sqlparse.Operator, left, right sqlparse.Expression) sqlparse.Expression {
	if left == nil {
		return right
	}
	return &sqlparse.Binary{Operator: operator, Left: left, Right: right}
}

func (l *lowering) subquery(s *statement) *sqlparse.Query {
	return l.query(s, placement{outer: l.scope, direct: true})
}

func (l *lowering) query(s *statement, place placement) *sqlparse.Query {
	l.offset = s.offset
	l.descend(2)
	saved, query := l.scope, &sqlparse.Query{}
	if s.compound != nil {
		query.Body = l.setOperation(s.compound, place)
		query.OrderBy = l.orderings(s.orderBy, func(key *element) sqlparse.Expression { return l.position(s, key) })
	} else {
		l.scope = &scope{place.outer, s, l.correlate(s, l.fromClause(s), place.outer, place.direct)}
		block := l.block(s, place.names)
		query.Body = block
		query.OrderBy = l.orderings(s.orderBy, func(key *element) sqlparse.Expression { return l.sortKey(block, key) })
	}
	l.scope = &scope{statement: s}
	query.Limit, query.Offset = l.expression(s.limit), l.expression(s.skip)
	query.WithTies = s.withTies
	l.scope = saved
	l.depth -= 2
	return query
}

func (l *lowering) setOperation(c *compound, place placement) (body sqlparse.Body) {
	l.descend(len(c.arms))
	for i, arm := range c.arms {
		// SQLite takes no brackets around an arm, so one that would need them becomes a subquery.
		nested := arm.limit != nil || arm.skip != nil || arm.orderBy != nil || arm.compound != nil && i > 0
		if nested && place.names == nil && !l.native {
			place.names = l.outputs(arm)
		}
		query := l.query(arm, place)
		place.names = nil
		if nested && l.native {
			query = &sqlparse.Query{Body: query}
		} else if nested {
			table := &sqlparse.DerivedTable{Query: query, Alias: l.sqlName(l.aliasName(nil, "anon"))}
			query = &sqlparse.Query{Body: &sqlparse.Select{Items: []*sqlparse.SelectItem{{Expression: &sqlparse.Star{}}}, From: table}}
		}
		if body == nil {
			body = query.Body
		} else {
			body = &sqlparse.SetOperation{Operator: c.operator, All: c.all, Left: body, Right: query.Body}
		}
	}
	l.depth -= len(c.arms)
	return body
}

func (l *lowering) block(s *statement, names []field) *sqlparse.Select {
	if len(s.columns) == 0 {
		l.offset = s.offset
		l.fail("select() needs a column")
	}
	block := &sqlparse.Select{Distinct: s.distinct, Items: make([]*sqlparse.SelectItem, 0, len(s.columns))}
	for _, from := range l.scope.sources {
		if node := l.from(from); block.From == nil {
			block.From = node
		} else {
			block.From = &sqlparse.Join{Kind: sqlparse.CommaJoin, Left: block.From, Right: node}
		}
	}
	for i, column := range s.columns {
		name := ""
		if names != nil {
			name = names[i].name
		} else if column.kind == labelElement {
			name = column.name
		}
		column = column.unlabelled()
		if i == 0 && column.kind == distinctElement {
			block.Distinct, column = true, column.operands[0].unlabelled()
		}
		block.Items = l.appendItems(block.Items, column, name)
	}
	block.Where = l.chain(sqlparse.And, s.where)
	groups := s.groupBy
	if last := len(groups) - 1; l.rollupClause && last >= 0 && groups[last].kind == functionElement && groups[last].name == "rollup" {
		groups, block.Rollup = slices.Concat(groups[:last], groups[last].operands), true
	}
	block.GroupBy, block.DistinctOn = l.groupKeys(groups), l.groupKeys(s.distinctOn)
	block.Having = l.chain(sqlparse.And, s.having)
	return block
}

func (l *lowering) groupKeys(keys []*element) (nodes []sqlparse.Expression) {
	for _, key := range keys {
		switch {
		case key.kind == fragmentElement:
			for _, item := range l.fragmentItems(key) {
				nodes = append(nodes, item.Expression)
			}
		case key.kind == referenceElement && l.native && l.referent(key).kind == labelElement:
			// SQLAlchemy writes the name, which in GROUP BY means a table's column if there is one.
			nodes = append(nodes, &sqlparse.Column{Name: l.sqlName(key.name)})
		default:
			node := l.expression(key)
			if l.typedParameters {
				markConstants(key, node)
			}
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// markConstants keeps a number in a grouping set, which the driver sends as a parameter, from being read as a position.
func markConstants(key *element, node sqlparse.Expression) {
	parts := groupingParts(node)
	for i, part := range parts[:min(len(parts), len(key.operands))] {
		if _, isNumber := sqlparse.WholeNumber(part); isNumber && key.operands[i].kind == literalElement {
			parts[i] = &sqlparse.Cast{Operand: part, Type: "INTEGER"}
		}
		markConstants(key.operands[i], part)
	}
}

func (l *lowering) appendItems(items []*sqlparse.SelectItem, column *element, name string) []*sqlparse.SelectItem {
	switch {
	case column.kind == starElement || column.kind == columnElement && column.name == "*":
		return append(items, &sqlparse.SelectItem{Expression: &sqlparse.Star{}})
	case column.kind == fragmentElement && (name == "" || name == column.name):
		return append(items, l.fragmentItems(column)...)
	case column.kind == columnElement && name == column.name:
		name = ""
	}
	return append(items, &sqlparse.SelectItem{Expression: l.expression(column), Alias: l.sqlName(l.spendOn(name))})
}

func (l *lowering) from(s *source) sqlparse.Source {
	l.descend(1)
	defer func() { l.depth-- }()
	table := &sqlparse.TableName{}
	l.spendOn(s.name)
	switch {
	case s.join != nil:
		return &sqlparse.Join{Kind: s.join.kind, Left: l.from(s.join.left), Right: l.from(s.join.right), On: l.expression(s.join.on)}
	case s.class != nil:
		table = sqlparse.TableNameIn(s.class.table, l.dialect)
	case s.function != nil:
		return l.tableFunction(s)
	case s.lateral:
		query := l.query(s.query, placement{outer: l.scope, direct: true, names: s.fields})
		return &sqlparse.DerivedTable{Lateral: true, Query: query, Alias: l.sqlName(s.name)}
	case s.common != nil:
		table.Name = l.sqlName(l.spendOn(s.common.name))
		l.define(s)
	default:
		return &sqlparse.DerivedTable{Query: l.query(s.query, placement{outer: l.scope.outer, names: s.fields}), Alias: l.sqlName(s.name)}
	}
	if s.name != table.Name.Text {
		table.Alias = l.sqlName(s.name)
	}
	return table
}

// define adds a common table to the outermost query, where SQLAlchemy puts them all.
func (l *lowering) define(s *source) {
	l.spend(len(l.defined))
	for _, other := range l.defined {
		if other == s.common {
			return
		} else if strings.EqualFold(other.name, s.common.name) {
			l.fail("two different CTEs are called '%s'", other.name)
		}
	}
	l.defined = append(l.defined, s.common)
	l.recursive = l.recursive || s.common.recursive
	query := l.query(s.query, placement{outer: l.scope.outer, names: s.fields})
	l.with = append(l.with, &sqlparse.CommonTable{Name: l.sqlName(s.common.name), Query: query})
}

// orderings peels the directions off each key, and leaves the rest to lowerKey.
func (l *lowering) orderings(keys []*element, lowerKey func(*element) sqlparse.Expression) (orderings []*sqlparse.Ordering) {
	for _, key := range keys {
		ordering := &sqlparse.Ordering{}
		for ; key.unlabelled().kind == orderingElement; key = key.operands[0] {
			l.spend(1)
			key = key.unlabelled()
			switch key.name {
			case "desc":
				ordering.Descending = true
			case "nulls_first", "nullsfirst":
				ordering.Nulls = sqlparse.NullsFirst
			case "nulls_last", "nullslast":
				ordering.Nulls = sqlparse.NullsLast
			}
		}
		if key.kind != fragmentElement {
			ordering.Expression = lowerKey(key)
			orderings = append(orderings, ordering)
			continue
		}
		parsed := l.parseFragment("SELECT 1 ORDER BY ", key)
		if parsed.Limit != nil {
			l.fail("the SQL text must hold sort keys only; use .limit()")
		}
		orderings = append(orderings, parsed.OrderBy...)
		if last := orderings[len(orderings)-1]; *ordering != (sqlparse.Ordering{}) {
			last.Descending, last.Nulls = last.Descending || ordering.Descending, ordering.Nulls
		}
	}
	return orderings
}

// sortKey refers to a label of the select list by its name.
func (l *lowering) sortKey(block *sqlparse.Select, key *element) sqlparse.Expression {
	if key.kind == referenceElement {
		key = l.referent(key)
	}
	columns := l.scope.statement.columns
	l.spend(len(columns) / 16)
	if position := slices.Index(columns, key); position >= 0 && key.kind == labelElement &&
		position == slices.IndexFunc(block.Items, func(item *sqlparse.SelectItem) bool { return strings.EqualFold(item.Alias.Text, key.name) }) {
		return &sqlparse.Column{Name: block.Items[position].Alias}
	}
	return l.expression(key)
}

// referent finds what a string in order_by or group_by names: a label, else a column of the last source that has one.
func (l *lowering) referent(reference *element) *element {
	l.offset = reference.offset
	var labels []string
	for _, column := range slices.Backward(l.scope.statement.columns) {
		l.spend(1)
		if column.kind == labelElement {
			labels = append(labels, column.name)
			if column.name == reference.name {
				return column
			}
		}
	}
	for _, from := range slices.Backward(l.scope.sources) {
		for _, leaf := range slices.Backward(l.appendLeaves(nil, from)) {
			if position := leaf.field(reference.name); position >= 0 {
				return l.column(leaf, position)
			}
		}
	}
	l.fail("'%.40s' names no label or column; pass the expression itself, or one of the labels: %s", reference.name, suggest(reference.name, labels))
	return nil
}

// position finds a set operation's sort key among its columns, by name as SQL does.
func (l *lowering) position(s *statement, key *element) sqlparse.Expression {
	for pending := []*statement{s}; len(pending) > 0; {
		arm := pending[0]
		pending = pending[1:]
		if arm.compound != nil {
			l.spend(len(pending) + len(arm.compound.arms))
			pending = slices.Concat(arm.compound.arms, pending)
			continue
		}
		position := slices.IndexFunc(arm.columns, key.same)
		if position < 0 && (key.kind == referenceElement || key.kind == columnElement || key.kind == labelElement) {
			position = findField(l.outputs(arm), key.name)
		}
		if position >= 0 {
			return numberNode(strconv.Itoa(position + 1))
		}
		l.spend(len(arm.columns))
	}
	l.offset = key.offset
	l.fail("a set operation can only be ordered by one of its columns; label the column and pass the label's name")
	return nil
}
