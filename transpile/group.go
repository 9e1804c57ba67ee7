package transpile

import (
	"fmt"
	"slices"

	"textsql/sqlparse"
)

// SQLite lets a grouped query select a bare column, one that is neither a key
// nor inside an aggregate. If the keys determine the column, it becomes a
// further key. Otherwise SQLite takes it from one row of the group: that of a
// min() or max() if there is one, else the first that it reads. The
// translation numbers the rows of each group in a derived table, and takes
// every bare column from row 1.
type grouping struct {
	// grouped says that the expression at hand has one value a group.
	grouped bool
	keys    []sqlparse.Expression
	// computed holds the fingerprints of the keys that are not columns.
	computed   map[string]bool
	determined map[sqlparse.Target]bool
	// added are the determined columns that are used, and bare the others.
	added []value
	bare  []sqlparse.Target
	// numbered is the derived table, once one is known to be needed.
	numbered *numberedRows
}

type numberedRows struct {
	alias   sqlparse.Name
	block   *sqlparse.Select
	columns map[sqlparse.Target]sqlparse.Name
}

func isGrouped(block *sqlparse.Select) bool {
	return block.GroupBy != nil || block.Having != nil ||
		slices.ContainsFunc(block.Items, func(item *sqlparse.SelectItem) bool { return sqlparse.HasAggregate(item) })
}

// perRow runs translate for expressions that see single rows of the block.
func (t *translation) perRow(translate func()) {
	b, grouped := t.block, t.block.grouped
	b.grouped = false
	translate()
	b.grouped = grouped
}

// group calls project, which sets translated, for a grouped block over rows.
func (t *translation) group(rows *sqlparse.Select, outputs []sqlparse.Output, orderBy []*sqlparse.Ordering, project func(sqlparse.Select), translated *result) {
	b := t.block
	b.computed, b.determined = map[string]bool{}, map[sqlparse.Target]bool{}
	for _, key := range b.source.GroupBy {
		key = byNumber(key, outputs)
		if v := t.value(key); !v.oneSpelling && t.ignoresCase(v.collation) {
			// The column itself is then bare, and takes the spelling of its group's first row.
			key = &sqlparse.Call{Name: "LOWER", Arguments: []sqlparse.Expression{key}}
		}
		b.keys = append(b.keys, key)
		if column, ok := key.(*sqlparse.Column); ok && (b.merged[column.Target] == nil || column.Table != (sqlparse.Name{})) {
			b.determined[column.Target] = true
		} else {
			b.computed[sqlparse.Fingerprint(key)] = true
		}
	}
	t.determine()

	b.grouped = true
	project(*rows)
	if len(b.bare) > 0 {
		t.perRow(func() { t.number(rows, orderBy) })
		b.added = nil
		project(sqlparse.Select{From: &sqlparse.DerivedTable{Query: &sqlparse.Query{Body: rows}, Alias: b.numbered.alias}})
	}
	b.grouped = false
	groups := translated.first
	groups.GroupBy = t.variableKeys(append(t.values(b.keys), b.added...))
	if groups.GroupBy == nil && b.keys != nil {
		// Grouping by constants gives one group, or none of no rows.
		count := &sqlparse.Call{Name: "COUNT", Star: true}
		groups.Having = join(sqlparse.And, groups.Having, join(sqlparse.Greater, count, integerValue(0).Expression))
	}
}

// variableKeys drops constants, which the engines read as numbers of columns or refuse, and repeats.
func (t *translation) variableKeys(keys []value) (kept []sqlparse.Expression) {
	seen := map[string]bool{}
	for _, key := range keys {
		if spelling := t.spelling(key); !isConstant(key) && !seen[spelling] {
			seen[spelling], kept = true, append(kept, key.Expression)
		}
	}
	return kept
}

// determine adds the columns that follow from the keys, through primary keys and equalities.
func (t *translation) determine() {
	b := t.block
	for known := 0; len(b.determined) > known; {
		known = len(b.determined)
		for _, source := range b.source.Relations {
			isOpen := func(position int) bool { return !b.determined[sqlparse.Target{Relation: source, Position: position}] }
			if key := t.relations[source].key; key != nil && !slices.ContainsFunc(key, isOpen) {
				for position := range source.Width() {
					b.determined[sqlparse.Target{Relation: source, Position: position}] = true
				}
			}
		}
		for _, filter := range b.filters {
			if left, right, ok := t.equatedColumns(filter); ok && (b.determined[left] || b.determined[right]) {
				b.determined[left], b.determined[right] = true, true
			}
		}
	}
}

// equatedColumns reads a = b for columns of one kind. A number equals both '1' and '01'.
func (t *translation) equatedColumns(condition sqlparse.Expression) (left, right sqlparse.Target, ok bool) {
	equality, ok := condition.(*sqlparse.Binary)
	if !ok || equality.Operator != sqlparse.Equal {
		return left, right, false
	}
	a, aIsColumn := equality.Left.(*sqlparse.Column)
	b, bIsColumn := equality.Right.(*sqlparse.Column)
	if !aIsColumn || !bIsColumn || a.Target.Relation == nil || b.Target.Relation == nil {
		return left, right, false
	}
	first, second := t.column(a), t.column(b)
	return a.Target, b.Target, first.kind == second.kind && !t.ignoresCase(first.collation)
}

// number adds the row numbers to rows, which from then on is read as a derived table.
func (t *translation) number(rows *sqlparse.Select, orderBy []*sqlparse.Ordering) {
	b := t.block
	var keys []sortKey
	if extreme := lastExtreme(b.source, orderBy); extreme != nil {
		keys = append(keys, sortKey{t.filtered(t.value(extreme.Arguments[0]), extreme.Filter), extreme.Name == "MAX", sqlparse.NullsLast})
	}
	keys = append(keys, t.scanOrder()...)
	for _, target := range b.bare {
		keys = append(keys, sortKey{value: t.column(target.Relation.Reference(target.Position))})
	}
	over := &sqlparse.Window{PartitionBy: t.variableKeys(t.values(b.keys)), OrderBy: t.orderings(keys)}
	rows.Items = []*sqlparse.SelectItem{{Expression: &sqlparse.Call{Name: "ROW_NUMBER", Over: over}, Alias: t.name("place")}}
	b.numbered = &numberedRows{t.name(t.claimAlias("numbered")), rows, map[sqlparse.Target]sqlparse.Name{}}
}

func lastExtreme(block *sqlparse.Select, orderBy []*sqlparse.Ordering) (last *sqlparse.Call) {
	visit := func(node sqlparse.Node) bool {
		if call, ok := node.(*sqlparse.Call); ok && call.IsAggregate() && (call.Name == "MIN" || call.Name == "MAX") {
			last = call
		}
		_, isSubquery := node.(*sqlparse.Query)
		return !isSubquery
	}
	for _, item := range block.Items {
		sqlparse.Walk(item, visit)
	}
	for _, ordering := range orderBy {
		sqlparse.Walk(ordering, visit)
	}
	sqlparse.Walk(block.Having, visit)
	return last
}

// inGroup adapts a reference to a column of b to the way that b is grouped.
func (t *translation) inGroup(b *block, target sqlparse.Target, column value) value {
	if rows := b.numbered; rows != nil {
		if _, passed := rows.columns[target]; !passed {
			rows.columns[target] = t.name(fmt.Sprintf("column_%d", len(rows.columns)+1))
			rows.block.Items = append(rows.block.Items, &sqlparse.SelectItem{Expression: column.Expression, Alias: rows.columns[target]})
		}
		column.Expression = &sqlparse.Column{Table: rows.alias, Name: rows.columns[target]}
	}
	switch {
	case !b.grouped:
	case b.determined[target]:
		b.added = append(b.added, column)
	case b.numbered == nil:
		b.bare = append(b.bare, target)
	default:
		first := join(sqlparse.Equal, &sqlparse.Column{Table: b.numbered.alias, Name: t.name("place")}, integerValue(1).Expression)
		if column.kind == foreign {
			column = t.asText(column)
		}
		column.Expression = call("MAX", of(column.kind, t.form("only_if", value{Expression: first}, column)))
	}
	return column
}

// computedKey translates an expression that repeats a key of the GROUP BY.
func (t *translation) computedKey(expression sqlparse.Expression) (key value, ok bool) {
	if t.block == nil || !t.block.grouped || len(t.block.computed) == 0 || !t.block.computed[sqlparse.Fingerprint(expression)] {
		return key, false
	}
	t.perRow(func() { key = t.value(expression) })
	key.floatMark = nil // it would read single rows
	if t.forgetsComputedKey && !isConstant(key) {
		key.Expression = call("MIN", key)
	}
	return key, true
}
