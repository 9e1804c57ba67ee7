package transpile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"textsql/sqlparse"
)

// A usage is the place where a query stands.
type usage uint8

const (
	outermost usage = iota
	derived         // in FROM or WITH, where an order may show through
	nested          // where only the set of rows counts
	firstRow        // as a value, for which SQLite takes the first row and the others fail on a second
)

// A result is a translated query.
type result struct {
	query *sqlparse.Query
	// outputs are the expressions of first, the block that names the columns.
	outputs []value
	first   *sqlparse.Select
}

func newResult(block *sqlparse.Select, outputs []value) result {
	for i := range outputs {
		outputs[i].floatMark = nil // it has a meaning only inside the block
	}
	r := result{&sqlparse.Query{Body: block}, outputs, block}
	r.store()
	return r
}

// store writes outputs into the select list.
func (r result) store() {
	for i, output := range r.outputs {
		if i == len(r.first.Items) {
			r.first.Items = append(r.first.Items, new(sqlparse.SelectItem))
		}
		r.first.Items[i].Expression = output.Expression
	}
}

func (t *translation) query(query *sqlparse.Query, use usage) result {
	if query.Percent || query.WithTies {
		t.unsupported("a limit in percent or with ties")
	}
	var translated result
	if block, ok := query.Body.(*sqlparse.Select); ok {
		if use == firstRow && block.GroupBy == nil && isGrouped(block) {
			use = nested // one row at most
		}
		translated = t.selectBlock(block, query.OrderBy, query.Limit != nil || query.Offset != nil || use == firstRow)
	} else {
		translated = t.compound(query, use)
	}
	t.limit(translated.query, query, use)
	return translated
}

func (t *translation) compound(query *sqlparse.Query, use usage) result {
	combined := t.setOperation(query.Body, nil)
	cuts := query.Limit != nil || query.Offset != nil || use == firstRow
	if query.OrderBy == nil && !cuts {
		return combined
	}
	outer := t.wrap(combined, len(combined.outputs))
	var keys []sortKey
	for _, ordering := range query.OrderBy {
		key, stated := ordering.Expression, noCollation
		if collate, ok := key.(*sqlparse.Collate); ok {
			key, stated = collate.Operand, statedCollation(collate)
		}
		position, _ := constantInteger(key)
		if column, ok := key.(*sqlparse.Column); ok && column.Target.Relation == nil {
			position = column.Target.Position + 1
		}
		output := nth(outer.outputs, position)
		keys = append(keys, sortKey{t.foldIf(t.ignoresCase(stated, output.collation), output), ordering.Descending, ordering.Nulls})
	}
	if operation, ok := query.Body.(*sqlparse.SetOperation); ok && cuts && !operation.All {
		for _, output := range outer.outputs { // SQLite sorts rows to remove the duplicates
			keys = append(keys, sortKey{value: output})
		}
	}
	outer.query.OrderBy = t.orderings(keys)
	return outer
}

// nth returns what a number in GROUP BY or ORDER BY stands for.
func nth[T any](outputs []T, position int) T {
	if position < 1 || position > len(outputs) {
		invalid("the result has no column %d to sort or group by", position)
	}
	return outputs[position-1]
}

// setOperation gives each column one type across the arms. If recursive is
// set, it is called with the first arm, which then fixes the types.
func (t *translation) setOperation(body sqlparse.Body, recursive func(first result)) result {
	var arms []result
	combined := t.arms(body, func(arm result) {
		if len(arms) > 0 && len(arm.outputs) != len(arms[0].outputs) {
			invalid("the arms of a set operation have %d and %d columns", len(arms[0].outputs), len(arm.outputs))
		}
		arms = append(arms, arm)
		if len(arms) == 1 && recursive != nil {
			recursive(arm)
		}
	})
	width := len(arms[0].outputs)
	for column := range width {
		cells := make([]*value, len(arms))
		for i := range arms {
			cells[i] = &arms[i].outputs[column]
		}
		// In SQLite 1 never equals '1'. A further column keeps them apart once both are text.
		hasNumber := slices.ContainsFunc(cells, func(cell *value) bool { return cell.kind.isNumeric() })
		hasText := slices.ContainsFunc(cells, func(cell *value) bool { return cell.kind == text })
		if recursive == nil && hasNumber && hasText {
			for i := range arms {
				arms[i].outputs = append(arms[i].outputs, of(integer, t.form("if_any", *cells[i], t.storageClass(*cells[i]))))
				cells[i] = &arms[i].outputs[column]
			}
		}
		affinity, collation := cells[0].affinity, noCollation
		for _, cell := range cells {
			collation = cmp.Or(collation, cell.collation)
		}
		if dropsRepeats(body) && t.ignoresCase(collation) {
			t.unsupported("a set operation on a column with COLLATE NOCASE")
		}
		common := t.unify(cells...)
		common.collation = collation
		for _, cell := range cells {
			if recursive != nil {
				cell.Expression = t.widest(value{cell.Expression, common})
			}
		}
		cells[0].traits, cells[0].affinity = common, affinity
	}
	for _, arm := range arms {
		arm.store()
	}
	whole := result{&sqlparse.Query{Body: combined}, arms[0].outputs, arms[0].first}
	if len(whole.outputs) > width {
		return t.wrap(whole, width)
	}
	return whole
}

func dropsRepeats(body sqlparse.Body) bool {
	operation, ok := body.(*sqlparse.SetOperation)
	return ok && (!operation.All || dropsRepeats(operation.Left) || dropsRepeats(operation.Right))
}

func (t *translation) storageClass(v value) value {
	switch {
	case v.kind.isNumeric():
		return integerValue(1)
	case v.kind == mixed:
		return of(integer, t.form("truth", value{Expression: t.form("is_number", v)}))
	}
	return integerValue(0)
}

// widest casts to a kind's widest type, since a recursive column must have the very same in each arm.
func (t *translation) widest(v value) sqlparse.Expression {
	switch v.kind {
	case integer:
		return t.form("integer", v)
	case float, number:
		return t.form("double", v)
	case text, mixed:
		return t.form("long_text", v)
	}
	return v.Expression
}

// arms translates the blocks of a body from left to right, and passes each to found.
func (t *translation) arms(body sqlparse.Body, found func(result)) sqlparse.Body {
	var arm result
	switch body := body.(type) {
	case *sqlparse.SetOperation:
		return &sqlparse.SetOperation{Operator: body.Operator, All: body.All, Left: t.arms(body.Left, found), Right: t.arms(body.Right, found)}
	case *sqlparse.Values:
		var rows sqlparse.Body
		for _, row := range body.Rows {
			arm = newResult(&sqlparse.Select{From: t.noTable()}, t.values(row))
			found(arm)
			if rows == nil {
				rows = arm.first
			} else {
				rows = &sqlparse.SetOperation{Operator: sqlparse.Union, All: true, Left: rows, Right: arm.first}
			}
		}
		return rows
	case *sqlparse.Query:
		inner := t.query(body, derived)
		arm = t.wrap(inner, len(inner.outputs))
	case *sqlparse.Select:
		arm = t.selectBlock(body, nil, false)
	}
	found(arm)
	return arm.first
}

// noTable is the FROM of a query that has none.
func (t *translation) noTable() sqlparse.Source {
	if t.needsDual {
		return &sqlparse.TableName{Name: sqlparse.Name{Text: "DUAL"}}
	}
	return nil
}

// wrap selects the first columns of a query from it, as a derived table.
func (t *translation) wrap(inner result, width int) result {
	alias := t.name(t.freeAlias("result"))
	wanted := make([]string, len(inner.outputs))
	for i, item := range inner.first.Items {
		wanted[i] = item.Name()
	}
	names := t.nameColumns(inner, wanted)
	outputs := make([]value, width)
	for i := range outputs {
		outputs[i] = value{&sqlparse.Column{Table: alias, Name: names[i]}, inner.outputs[i].traits}
	}
	return newResult(&sqlparse.Select{From: &sqlparse.DerivedTable{Query: inner.query, Alias: alias}}, outputs)
}

// nameColumns gives each column a name of its own, as a derived table needs, and if it can the wanted one.
func (t *translation) nameColumns(r result, wanted []string) []sqlparse.Name {
	taken := map[string]bool{}
	names := make([]sqlparse.Name, len(wanted))
	for i, name := range wanted {
		const longest = 30 // Oracle's old limit, and the lowest
		for suffix := i + 1; name == "" || len(name) > longest || taken[strings.ToLower(name)]; suffix++ {
			name = fmt.Sprintf("column_%d", suffix)
		}
		taken[strings.ToLower(name)] = true
		names[i] = t.name(name)
		item := r.first.Items[i]
		if column, ok := item.Expression.(*sqlparse.Column); !ok || column.Name != names[i] || item.Alias != (sqlparse.Name{}) {
			item.Alias = names[i]
		}
	}
	return names
}

// A commonTable is a translated WITH definition.
type commonTable struct {
	name    sqlparse.Name
	columns []value
}

func (t *translation) commonTable(relation *sqlparse.Relation) *commonTable {
	source := relation.Common
	if known := t.commons[source]; known != nil {
		return known
	}
	name := source.Name.Text
	for suffix := 2; t.schema.Table(name) != nil || t.hasCommonTable(name); suffix++ {
		name = fmt.Sprintf("%s_%d", source.Name.Text, suffix)
	}
	table := &commonTable{name: t.name(name)}
	t.commons[source] = table
	definition := &sqlparse.CommonTable{Name: table.name}
	describe := func(r result) { table.columns, definition.Columns = t.derivedColumns(r, relation) }

	user := t.block
	t.block = nil
	var translated result
	if !source.SelfReferring {
		translated = t.query(source.Query, derived)
	} else if source.Query.Limit != nil || source.Query.OrderBy != nil {
		t.unsupported("a recursive table with ORDER BY or LIMIT")
	} else {
		t.recursive = true
		translated = t.setOperation(source.Query.Body, describe)
		// The later arms were translated for the first one's kinds, which they may have widened.
		for !slices.EqualFunc(table.columns, translated.outputs, t.keepsKind) {
			describe(translated)
			translated = t.setOperation(source.Query.Body, func(result) {})
		}
	}
	t.block = user
	describe(translated)
	definition.Query = translated.query
	t.with = append(t.with, definition)
	return table
}

// keepsKind reports whether a recursive column is the kind of number that it was taken for, if it is one.
func (t *translation) keepsKind(assumed, found value) bool {
	if assumed.kind.isNumeric() != found.kind.isNumeric() {
		t.unsupported("a recursive column whose type differs from its first arm's")
	}
	return !found.kind.isNumeric() || assumed.kind == found.kind
}

func (t *translation) hasCommonTable(name string) bool {
	for _, table := range t.commons {
		if strings.EqualFold(table.name.Text, name) {
			return true
		}
	}
	return false
}

// derivedColumns returns unqualified references to the columns of a query in FROM.
func (t *translation) derivedColumns(r result, relation *sqlparse.Relation) ([]value, []sqlparse.Name) {
	wanted := make([]string, len(r.outputs))
	for i := range wanted {
		if name := relation.ColumnName(i); !strings.Contains(name, "(") {
			wanted[i] = name
		}
	}
	names := t.nameColumns(r, wanted)
	columns := make([]value, len(names))
	for i, name := range names {
		columns[i] = value{&sqlparse.Column{Name: name}, r.outputs[i].traits}
		columns[i].notNull = false // an outer join may add a NULL
	}
	return columns, names
}
