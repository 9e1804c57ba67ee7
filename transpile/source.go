package transpile

import (
	"fmt"
	"slices"
	"strings"

	"textsql/sqlparse"
)

// A relation is a translated item of a FROM clause.
type relation struct {
	block *block
	alias sqlparse.Name
	// columns are unqualified references.
	columns []value
	key     []int
}

// freeAlias returns a name that no visible table has. SQLite lets tables share
// one, and an alias that is written out may land under a block that hides it.
func (t *translation) freeAlias(wanted string) string {
	name := wanted
	for suffix := 2; ; suffix++ {
		taken := false
		for b := t.block; b != nil; b = b.outer {
			taken = taken || slices.Contains(b.aliases, strings.ToLower(name))
		}
		if !taken {
			return name
		}
		name = fmt.Sprintf("%s_%d", wanted, suffix)
	}
}

func (t *translation) claimAlias(wanted string) string {
	if wanted == "" {
		wanted = "derived"
	}
	name := t.freeAlias(wanted)
	t.block.aliases = append(t.block.aliases, strings.ToLower(name))
	return name
}

// source translates a FROM clause from left to right.
func (t *translation) source(source sqlparse.Source) sqlparse.Source {
	switch source := source.(type) {
	case *sqlparse.TableName:
		return t.table(source.Relation)
	case *sqlparse.DerivedTable:
		inner := t.query(source.Query, derived)
		columns, _ := t.derivedColumns(inner, source.Relation)
		alias := t.name(t.claimAlias(source.Relation.Name))
		t.relations[source.Relation] = &relation{block: t.block, alias: alias, columns: columns}
		return &sqlparse.DerivedTable{Lateral: source.Lateral, Query: inner.query, Alias: alias}
	case *sqlparse.Join:
		return t.joinSources(source)
	case *sqlparse.TableFunction:
		t.unsupported("the table function %s", strings.ToLower(source.Call.Name))
	}
	return t.noTable()
}

func (t *translation) table(source *sqlparse.Relation) sqlparse.Source {
	translated, table := &relation{block: t.block}, new(sqlparse.TableName)
	switch {
	case source.Common != nil:
		common := t.commonTable(source)
		table.Name, translated.columns = common.name, common.columns
	case source.Table != nil:
		stored := t.stored(source.Table)
		table.Name, translated.key = t.storedName(source.Table.Name), stored.key
		translated.columns = make([]value, len(stored.columns))
		for position, traits := range stored.columns {
			translated.columns[position].traits = traits
		}
	default:
		t.unsupported("SQLite's own table %s", source.Name)
	}
	translated.alias = table.Name
	if alias := t.claimAlias(source.Name); !strings.EqualFold(alias, table.Name.Text) {
		table.Alias, translated.alias = t.name(alias), t.name(alias)
	}
	t.relations[source] = translated
	return table
}

// joinSources spells out every condition, since SQL Server lacks USING and NATURAL.
func (t *translation) joinSources(source *sqlparse.Join) sqlparse.Source {
	translated := &sqlparse.Join{Kind: source.Kind, Left: t.source(source.Left), Right: t.source(source.Right)}
	isInner := source.Kind == sqlparse.InnerJoin || source.Kind == sqlparse.CrossJoin || source.Kind == sqlparse.CommaJoin
	if source.Kind == sqlparse.FullJoin && t.lacksFullJoin {
		t.unsupported("FULL JOIN")
	}
	var conditions []sqlparse.Expression
	for _, pair := range source.Shared {
		conditions = append(conditions, join(sqlparse.Equal, pair[0], pair[1]))
		if !isInner && source.Kind != sqlparse.LeftJoin {
			t.block.merged[pair[0].Target] = append(t.block.merged[pair[0].Target], pair[1])
		}
	}
	for _, condition := range append(conditions, conjuncts(source.On)...) {
		if isInner {
			t.block.filters = append(t.block.filters, condition)
		}
		switch {
		case !t.looksAhead(condition):
			translated.On = join(sqlparse.And, translated.On, t.condition(condition))
		case isInner:
			t.block.deferred = append(t.block.deferred, condition)
		default:
			invalid("the ON clause of an outer join names a table to its right")
		}
	}
	switch {
	case isInner && translated.On == nil:
		translated.Kind = sqlparse.CrossJoin
	case isInner:
		translated.Kind = sqlparse.InnerJoin
	case translated.On == nil:
		translated.On = constantCondition(true)
	}
	return translated
}

func conjuncts(condition sqlparse.Expression) []sqlparse.Expression {
	if both, ok := condition.(*sqlparse.Binary); ok && both.Operator == sqlparse.And {
		return append(conjuncts(both.Left), conjuncts(both.Right)...)
	}
	if condition == nil {
		return nil
	}
	return []sqlparse.Expression{condition}
}

// looksAhead reports whether a join condition may name a later table, which only SQLite allows.
func (t *translation) looksAhead(condition sqlparse.Expression) (found bool) {
	sqlparse.Walk(condition, func(node sqlparse.Node) bool {
		if column, ok := node.(*sqlparse.Column); ok {
			switch source := column.Target.Relation; {
			case source == nil:
				found = found || slices.Contains(t.block.source.Items, column.Target.Item)
			case source.Select == t.block.source:
				found = found || t.relations[source] == nil || t.relations[source].block != t.block
			}
		}
		return !found
	})
	return found
}

// column translates a reference. An alias is written out, since the others see one only in ORDER BY.
func (t *translation) column(column *sqlparse.Column) value {
	target := column.Target
	if target.Relation == nil {
		return t.value(target.Item.Expression)
	}
	source := t.relations[target.Relation]
	if target.Position < 0 {
		t.unsupported("%s, which is no declared column", column.Name.Text)
	}
	if !t.sees(source.block) {
		t.unsupported("a common table that refers to the query around it")
	}
	if others := source.block.merged[target]; others != nil && column.Table == (sqlparse.Name{}) {
		// Under a right or full join, a USING column is that of whichever side has a row.
		sides := []value{t.column(target.Relation.Reference(target.Position))}
		for _, other := range others {
			sides = append(sides, t.column(other))
		}
		return t.choiceFunction("COALESCE", sides)
	}
	found := source.columns[target.Position]
	reference := &sqlparse.Column{Table: source.alias}
	if declared := target.Declaration(); declared != nil {
		reference.Name = t.storedName(declared.Name)
	} else {
		reference.Name = found.Expression.(*sqlparse.Column).Name
	}
	found.Expression = reference
	if found.kind == boolean {
		found.Expression, found.kind = t.form("count", found), integer
	}
	return t.inGroup(source.block, target, found)
}

func (t *translation) sees(wanted *block) bool {
	b := t.block
	for b != nil && b != wanted {
		b = b.outer
	}
	return b != nil
}
