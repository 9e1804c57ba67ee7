package sqlparse

// Resolution follows SQLite, the most lenient of the five engines, so that
// what any of them accepts resolves:
//
//   - Names are compared without regard to case, quoted or not. Where a server has
//     two that differ only in case, the one that it would read wins.
//   - A table without a schema is the first of its name on the search path.
//   - A bare name is a column of the innermost block that has one of that name.
//     Within a block, columns come before the aliases of the select list, which
//     the select list itself cannot see.
//   - A whole ORDER BY key is an alias first. That of a set operation must match
//     a result column of one of the arms.
//   - A column that two tables of a block have is ambiguous, unless USING or
//     NATURAL merged them.
//   - An ON clause looks first in the tables that it joins, except in SQLite.
//   - A derived table sees the blocks around its own, and only if it is lateral
//     the tables beside it.

import (
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
)

// Resolve binds every name in query, filling in the fields that say so. In
// SQLite it replaces a double-quoted name that matches nothing by the string
// that it is. A tree may be resolved again after a change. The error is an *Error.
func Resolve(query *Query, schema *dataset.Schema, dialect dataset.Dialect) error {
	r := resolver{syntax: syntaxOf(dialect), schema: schema}
	return r.resolve(query)
}

// ResolveAccepted is Resolve for a query that the engine has run. A server may have
// tables that its schema does not show, and any name may be a column of those.
func ResolveAccepted(query *Query, schema *dataset.Schema, dialect dataset.Dialect) error {
	r := resolver{syntax: syntaxOf(dialect), schema: schema, anyTable: schema.Server != ""}
	return r.resolve(query)
}

func (r *resolver) resolve(query *Query) (err error) {
	defer catch(&err, "")
	r.query(query, nil)
	return nil
}

// ParseResolved is Parse and then Resolve, with line and column in every error.
func ParseResolved(text string, schema *dataset.Schema, dialect dataset.Dialect) (*Query, error) {
	query, err := Parse(text, dialect)
	if err != nil {
		return nil, err
	}
	if err := Resolve(query, schema, dialect); err != nil {
		return nil, err.(*Error).Locate(text) //nolint:errorlint // catch returns it bare
	}
	return query, nil
}

type resolver struct {
	*syntax
	schema *dataset.Schema
	// anyTable takes a table that the schema lacks for one whose columns are unknown.
	anyTable bool
	// expanded counts the columns that stars stood for. Common tables can double it at each step.
	expanded int
}

const maxExpanded = 1 << 20

// A scope is what one block, or one WITH clause, makes visible.
type scope struct {
	outer *scope
	block *Select
	// aliases says that the select list is resolved, and its aliases can be used.
	aliases bool
	// grouped says that the clauses from GROUP BY on are being resolved.
	grouped bool
	with    *Query
	// active holds the common tables that are being resolved.
	active []*CommonTable
}

// sameName is strings.EqualFold, made quick for names of different lengths.
func sameName(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

func (r *resolver) query(query *Query, outer *scope) {
	if len(query.With) > 0 {
		for _, table := range query.With {
			table.Used, table.SelfReferring = false, false
		}
		outer = &scope{outer: outer, with: query}
	}
	if block, ok := query.Body.(*Select); ok {
		within := r.selectBlock(block, outer)
		for _, ordering := range query.OrderBy {
			r.key(&ordering.Expression, within)
		}
	} else {
		arms := r.body(query.Body, outer, nil)
		for _, ordering := range query.OrderBy {
			r.resultKey(&ordering.Expression, query, arms)
		}
	}
	r.expression(&query.Limit, outer)
	r.expression(&query.Offset, outer)
}

// body appends the scope of each SELECT block to arms.
func (r *resolver) body(body Body, outer *scope, arms []*scope) []*scope {
	switch body := body.(type) {
	case *Select:
		return append(arms, r.selectBlock(body, outer))
	case *SetOperation:
		return r.body(body.Right, outer, r.body(body.Left, outer, arms))
	case *Query:
		r.query(body, outer)
		for _, arm := range Arms(body) {
			if block, ok := arm.(*Select); ok {
				arms = append(arms, &scope{block: block, aliases: true})
			}
		}
	default:
		r.parts(body, outer)
	}
	return arms
}

func (r *resolver) selectBlock(block *Select, outer *scope) *scope {
	within := &scope{outer: outer, block: block}
	block.Relations = nil
	r.source(block.From, within)
	for _, item := range block.Items {
		if star, ok := item.Expression.(*Star); ok {
			r.star(star, within)
		} else {
			r.expression(&item.Expression, within)
		}
	}
	within.aliases = true
	r.conditions(block.From, block.Relations, within)
	for i := range block.DistinctOn {
		r.key(&block.DistinctOn[i], within)
	}
	r.expression(&block.Where, within)
	within.grouped = true
	for i := range block.GroupBy {
		r.expression(&block.GroupBy[i], within)
	}
	r.expression(&block.Having, within)
	for _, window := range block.Windows {
		r.parts(window, within)
	}
	return within
}

// conditions resolves the ON clauses, which may name any table of the block.
// Relations starts with those of source, and it returns how many these are.
func (r *resolver) conditions(source Source, relations []*Relation, within *scope) int {
	join, ok := source.(*Join)
	if !ok {
		return 1
	}
	count := r.conditions(join.Left, relations, within)
	count += r.conditions(join.Right, relations[count:], within)
	if !r.flatJoins && count < len(within.block.Relations) {
		within = &scope{outer: within, block: &Select{Relations: relations[:count]}}
	}
	r.expression(&join.On, within)
	return count
}

func (r *resolver) parts(node Node, within *scope) {
	Children(node, func(operand *Expression) { r.expression(operand, within) }, func(part Node) {
		if query, ok := part.(*Query); ok {
			r.query(query, within)
		} else {
			r.parts(part, within)
		}
	})
}

func (r *resolver) expression(field *Expression, within *scope) {
	switch expression := (*field).(type) {
	case nil, *Literal:
	case *Column:
		if r.bind(expression, within) {
			return
		}
		if !r.namesAsStrings || expression.Name.Quote != '"' || expression.Table != (Name{}) {
			fail(expression.Start, "no such column: %s", expression.spelling())
		}
		*field = &Literal{expression.Span, StringLiteral, expression.Name.Text}
	case *Star:
		if !r.starAsRow {
			fail(expression.Start, "%s.* can only stand alone in a select list", expression.Table.Text)
		}
		r.star(expression, within)
	case *Field:
		r.field(field, expression, within)
	default:
		r.parts(expression, within)
	}
}

// field replaces (t).a by t.a, where t is a table.
func (r *resolver) field(place *Expression, field *Field, within *scope) {
	r.expression(&field.Operand, within)
	if row, ok := field.Operand.(*Column); ok && row.Target.Row && field.Name != (Name{}) {
		*place = &Column{Span: field.Span, Table: row.Name, Name: field.Name}
		r.expression(place, within)
	}
}

func (c *Column) spelling() string { return spelling(c.Schema, c.Table, c.Name) }

// spelling joins the parts of a name that are there, for a message.
func spelling(parts ...Name) string {
	var texts []string
	for _, part := range parts {
		if part != (Name{}) {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, ".")
}

// bind sets the column's target, looking from the innermost block outwards.
func (r *resolver) bind(column *Column, within *scope) bool {
	var undeclared *Relation
	for s := within; s != nil; s = s.outer {
		if s.block == nil {
			continue
		}
		column.Target = Target{}
		exact := r.hasExactColumn(s.block, column)
		for _, relation := range s.block.Relations {
			qualified := column.Table != (Name{})
			if qualified && !r.isCalled(relation, column.Schema, column.Table) {
				continue
			}
			position := relation.find(column.Name.Text)
			if exact && position >= 0 {
				position = r.findExactly(relation, column.Name)
			}
			switch {
			case position < 0:
				if undeclared == nil && (relation.open || relation.Table != nil && r.isSystemColumn(column.Name.Text)) {
					undeclared = relation
				}
			case column.Target.Relation == nil:
				column.Target = Target{Relation: relation, Position: position}
			case relation.isMerged(position):
			case r.groupsBySelectedName && s.grouped && (bindAlias(column, s.block) || r.bindSelected(column, s.block)):
				return true
			default:
				fail(column.Start, "ambiguous column name: %s", column.spelling())
			}
		}
		if column.Target.Relation != nil || s.aliases && (s.grouped || !r.lateAliases) && bindAlias(column, s.block) {
			return true
		}
		if undeclared != nil && !undeclared.open {
			break
		}
	}
	if r.bindRow(column, within) || within != nil && within.grouped && r.bindImplied(column, within.block) {
		return true
	}
	if undeclared == nil {
		// The server would refuse an alias here, but what was meant is plain.
		for s := within; s != nil && r.lateAliases; s = s.outer {
			if s.aliases && bindAlias(column, s.block) {
				return true
			}
		}
		return false
	}
	column.Target = Target{Relation: undeclared, Position: -1}
	if r.rowID {
		column.Target.Position = undeclared.rowIDPosition()
	}
	return true
}

func (r *resolver) isSystemColumn(name string) bool {
	return slices.ContainsFunc(r.systemColumns, func(system string) bool { return sameName(system, name) })
}

func bindAlias(column *Column, block *Select) bool {
	if column.Table != (Name{}) {
		return false
	}
	for _, item := range block.Items {
		if item.Alias != (Name{}) && sameName(item.Alias.Text, column.Name.Text) {
			column.Target = Target{Item: item}
			return true
		}
	}
	return false
}

// withoutCollation returns the field that holds a sort key less its COLLATE.
func withoutCollation(field *Expression) *Expression {
	for {
		collate, ok := (*field).(*Collate)
		if !ok {
			return field
		}
		field = &collate.Operand
	}
}

// key resolves an ORDER BY key, for which an alias wins over a column.
func (r *resolver) key(field *Expression, within *scope) {
	field = withoutCollation(field)
	if column, ok := (*field).(*Column); ok && (bindAlias(column, within.block) || r.bindImplied(column, within.block) || r.bindSelected(column, within.block)) {
		return
	}
	r.expression(field, within)
}

// bindSelected lets a bare key mean the selected column of that name, even if
// several tables have one. Only SQLite calls that ambiguous, and not under a star.
func (r *resolver) bindSelected(column *Column, block *Select) bool {
	if column.Table != (Name{}) || len(block.Relations) < 2 {
		return false
	}
	for _, output := range Outputs(block) {
		selected, isColumn := output.Expression.(*Column)
		_, underStar := output.Item.Expression.(*Star)
		if isColumn && output.Item.Alias == (Name{}) && (underStar || r.sortsBySelectedName) && sameName(output.Name, column.Name.Text) {
			column.Target = selected.Target
			return true
		}
	}
	return false
}

// resultKey resolves an ORDER BY key of a set operation to a column of the
// result. A key that is not a name becomes that column's number.
func (r *resolver) resultKey(field *Expression, query *Query, arms []*scope) {
	field = withoutCollation(field)
	if _, isNumber := (*field).(*Literal); isNumber {
		return
	}
	column, isColumn := (*field).(*Column)
	for _, arm := range arms {
		outputs := r.outputs(arm.block)
		position := -1
		if isColumn && column.Table == (Name{}) {
			position = slices.IndexFunc(outputs, func(output Output) bool { return sameName(output.Name, column.Name.Text) })
		}
		if position < 0 && r.resolves(field, arm) {
			position = slices.IndexFunc(outputs, func(output Output) bool { return Same(output.Expression, *field) })
		}
		switch {
		case position < 0:
		case isColumn:
			column.Target = Target{Position: position, Item: outputs[position].Item}
			return
		default:
			*field = &Literal{(*field).Position(), NumberLiteral, strconv.Itoa(position + 1)}
			return
		}
	}
	if _, isOperation := query.Body.(*SetOperation); !isOperation && len(arms) == 1 {
		r.expression(field, arms[0])
		return
	}
	fail((*field).Position().Start, "the ORDER BY key %s is not a column of the result", Print(*field, r.dialect))
}

// resolves tries an expression in a scope where it need not belong.
func (r *resolver) resolves(field *Expression, within *scope) bool {
	attempt := func() (err error) {
		defer catch(&err, "")
		expression := *field
		r.expression(&expression, within)
		return nil
	}
	return attempt() == nil
}

// Same reports whether two resolved expressions are the same but for spelling.
func Same(a, b Expression) bool {
	first, aIsColumn := a.(*Column)
	second, bIsColumn := b.(*Column)
	if aIsColumn || bIsColumn {
		return aIsColumn && bIsColumn && first.Target == second.Target && (first.Target.Position >= 0 || sameName(first.Name.Text, second.Name.Text))
	}
	return Fingerprint(a) == Fingerprint(b)
}

// Fingerprint returns a text that is equal for resolved expressions of one block that are the Same.
func Fingerprint(expression Expression) string {
	p := printer{syntax: &sqliteSyntax, resolved: true}
	p.expression(expression)
	return p.String()
}

// Outputs returns the columns of a resolved body, with stars expanded. A set
// operation has those of its first arm.
func Outputs(body Body) []Output {
	var outputs []Output
	switch body := body.(type) {
	case *Query:
		return Outputs(body.Body)
	case *SetOperation:
		return Outputs(body.Left)
	case *Values:
		for i, cell := range body.Rows[0] {
			outputs = append(outputs, Output{Name: "column" + strconv.Itoa(i+1), Expression: cell})
		}
	case *Select:
		for _, item := range body.Items {
			star, isStar := item.Expression.(*Star)
			if !isStar {
				outputs = append(outputs, Output{item.Name(), item.Expression, item})
				continue
			}
			for _, column := range star.Columns {
				outputs = append(outputs, Output{column.Name.Text, column, item})
			}
		}
	}
	return outputs
}

// Name returns the alias, else the column's name, else the expression as written.
func (s *SelectItem) Name() string {
	if s.Alias != (Name{}) {
		return s.Alias.Text
	}
	if column, ok := (*withoutCollation(&s.Expression)).(*Column); ok {
		return column.Name.Text
	}
	return s.Text
}
