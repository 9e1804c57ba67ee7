package short

import (
	"cmp"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// Abridge returns the short SQL of a query, which Expand turns into one with the same rows. A text that is no query comes back as it is.
func (f *Form) Abridge(sql string) string {
	query, err := sqlparse.ParseResolved(sql, f.schema, f.dialect)
	if err != nil {
		return sql
	}
	query = f.renamed(query, qualified)
	whole := sqlparse.Print(query, f.dialect)
	if isCorrelated(query) {
		return whole
	}
	eachBlock(query, nil, f.abridge)
	abridged := sqlparse.Print(query, f.dialect)
	// A table that one block lists can capture another block's mention of it.
	if again, err := sqlparse.ParseResolved(f.Expand(abridged), f.schema, f.dialect); err != nil || isCorrelated(again) {
		return whole
	}
	return abridged
}

func isCorrelated(query *sqlparse.Query) (found bool) {
	eachBlock(query, nil, func(b block) {
		for _, column := range own[*sqlparse.Column](b) {
			found = found || column.Target.Relation != nil && column.Target.Relation.Select != b.Select
		}
	})
	return found
}

// A place is a column of the schema.
type place struct {
	table *dataset.Table
	name  string
}

func (p place) compare(other place) int {
	return cmp.Or(strings.Compare(p.table.FullName(), other.table.FullName()), strings.Compare(p.name, other.name))
}

func placeOf(expression sqlparse.Expression) (place, bool) {
	column, ok := expression.(*sqlparse.Column)
	if !ok || column.Target.Declaration() == nil {
		return place{}, false
	}
	return place{column.Target.Relation.Table, column.Target.Declaration().Name}, true
}

// An equality is a join's condition, with its sides in a fixed order.
type equality [2]place

func equate(one, other place) equality {
	if one.compare(other) > 0 {
		return equality{other, one}
	}
	return equality{one, other}
}

func (k *key) equalities() (equalities []equality) {
	for i := range k.from {
		equalities = append(equalities, equate(place{k.child, k.child.Column(k.from[i]).Name}, place{k.parent, k.parent.Column(k.to[i]).Name}))
	}
	return equalities
}

// joinsOf returns the conditions of a resolved FROM clause. It is plain if it has nothing else than inner joins on those.
func joinsOf(node sqlparse.Node) (equalities []equality, plain bool) {
	var parts []sqlparse.Node
	switch node := node.(type) {
	case *sqlparse.TableName:
		return nil, true
	case *sqlparse.Join:
		plain = node.Kind == sqlparse.InnerJoin && !node.Natural && node.Using == nil
		parts = []sqlparse.Node{node.Left, node.Right}
		if node.On != nil {
			parts = append(parts, node.On)
		}
	case *sqlparse.Binary:
		left, isLeft := placeOf(node.Left)
		right, isRight := placeOf(node.Right)
		if node.Operator == sqlparse.Equal && isLeft && isRight {
			return []equality{equate(left, right)}, true
		}
		if plain = node.Operator == sqlparse.And; plain {
			parts = []sqlparse.Node{node.Left, node.Right}
		}
	}
	for _, part := range parts {
		more, isPlain := joinsOf(part)
		equalities, plain = append(equalities, more...), plain && isPlain
	}
	return equalities, plain
}

// tablesOf returns a block's tables, if it reads each whole and under its own name.
func (f *Form) tablesOf(b block) (tables []*dataset.Table) {
	for _, relation := range b.Relations {
		source, isTable := relation.Source.(*sqlparse.TableName)
		if !isTable || relation.Table == nil || relation.Partial || source.Only || source.Alias.Text != "" || f.table(source.Name) != relation.Table {
			return nil
		}
		tables = append(tables, relation.Table)
	}
	return tables
}

func (f *Form) abridge(b block) {
	tables := f.tablesOf(b)
	equalities, plain := joinsOf(b.From)
	// The order of a star's columns is that of the FROM clause.
	hasStar := slices.ContainsFunc(own[*sqlparse.Star](b), func(star *sqlparse.Star) bool { return star.Table.Text == "" })
	if tables == nil || !plain || hasStar {
		return
	}
	f.groupByParents(b, tables, equalities)
	written := b.From
	b.From = nil
	counts := slices.DeleteFunc(own[*sqlparse.Call](b), func(call *sqlparse.Call) bool { return call.Name != "COUNT" || !call.Star })
	count := func(table *dataset.Table) {
		for _, call := range counts {
			call.Star, call.Arguments = false, []sqlparse.Expression{&sqlparse.Star{Table: f.spell(table.Name, qualified)}}
		}
	}
	counted := f.likeliestCounted(tables, f.mentioned(b))
	for _, start := range append([]*dataset.Table{nil}, counted...) {
		for _, table := range counted {
			count(table)
			if f.implies(start, f.mentioned(b), tables, equalities) {
				if start != nil {
					b.From = b.Relations[slices.Index(tables, start)].Source
				}
				return
			}
		}
	}
	count(counted[0])
	b.From = written
}

// likeliestCounted orders a block's tables by how likely COUNT(*) is to mean their rows:
// first those that are there for nothing else, and a child before its parent.
func (f *Form) likeliestCounted(tables, mentioned []*dataset.Table) []*dataset.Table {
	rank := func(table *dataset.Table) (rank int) {
		if slices.Contains(mentioned, table) {
			rank += 2
		}
		if slices.ContainsFunc(f.keys[table], func(k *key) bool { return k.parent == table && slices.Contains(tables, k.child) }) {
			rank++
		}
		return rank
	}
	return slices.SortedStableFunc(slices.Values(tables), func(a, b *dataset.Table) int { return rank(a) - rank(b) })
}

// implies reports whether Fill, given a FROM of one table or none, joins just these tables in just this way.
// A choice among several keys is never left to it.
func (f *Form) implies(start *dataset.Table, mentioned, tables []*dataset.Table, equalities []equality) bool {
	if start == nil && len(mentioned) == 0 {
		return false
	} else if start == nil {
		start = mentioned[0]
	}
	steps := f.route([]*dataset.Table{start}, mentioned)
	var implied []equality
	for _, next := range steps {
		if len(f.keysBetween(next.child, next.parent)) > 1 {
			return false
		}
		implied = append(implied, next.equalities()...)
	}
	return len(steps)+1 == len(tables) && containsAll(implied, equalities) && containsAll(equalities, implied)
}

func containsAll(list, items []equality) bool {
	return !slices.ContainsFunc(items, func(item equality) bool { return !slices.Contains(list, item) })
}

// groupByParents writes a key that is grouped by in one way, as the parent's column.
func (f *Form) groupByParents(b block, tables []*dataset.Table, equalities []equality) {
	for i, grouped := range b.GroupBy {
		column, isColumn := placeOf(grouped)
		if !isColumn || shows(b, column.table) {
			continue
		}
		for _, k := range f.keys[column.table] {
			if k.child == column.table && len(k.from) == 1 && strings.EqualFold(k.from[0], column.name) && containsAll(equalities, k.equalities()) {
				parent := b.Relations[slices.Index(tables, k.parent)].Reference(k.parent.Positions(k.to)[0])
				parent.Table, parent.Name = f.spell(k.parent.Name, qualified), f.spell(k.to[0], qualified)
				b.GroupBy[i] = parent
			}
		}
	}
}

// shows reports whether a block uses a table's column after grouping, outside an aggregate.
func shows(b block, table *dataset.Table) bool {
	var aggregated []sqlparse.Expression
	for _, call := range own[*sqlparse.Call](b) {
		if call.IsAggregate() {
			aggregated = append(aggregated, call.Arguments...)
		}
	}
	afterGrouping := block{Select: &sqlparse.Select{Items: b.Items, Having: b.Having}, orderBy: b.orderBy}
	return slices.ContainsFunc(own[*sqlparse.Column](afterGrouping), func(column *sqlparse.Column) bool {
		shown, _ := placeOf(column)
		return shown.table == table && !slices.Contains(aggregated, sqlparse.Expression(column))
	})
}
