package sqlparse

import (
	"slices"
	"strings"

	"textsql/dataset"
)

// Items names every item of a schema in the order of its markers: a table's
// columns as lower-case table.column, then the table itself. A table outside the
// default schema is schema.table. Names that differ only in case keep their case.
func Items(schema *dataset.Schema) []string {
	var items []string
	tables := lowerNames(schema.Tables, (*dataset.Table).FullName, schema.Server != "")
	for i := range schema.Tables {
		for _, column := range lowerNames(schema.Tables[i].Columns, columnName, schema.Server != "") {
			items = append(items, tables[i]+"."+column)
		}
		items = append(items, tables[i])
	}
	return items
}

func columnName(column *dataset.Column) string { return column.Name }

// lowerNames is lowerName for all items, in linear time.
func lowerNames[T any](items []T, nameOf func(*T) string, mayCollide bool) []string {
	names := make([]string, len(items))
	first := map[string]int{}
	for i := range items {
		names[i] = strings.ToLower(nameOf(&items[i]))
		if other, taken := first[names[i]]; taken {
			names[other], names[i] = nameOf(&items[other]), nameOf(&items[i])
		} else if mayCollide {
			first[names[i]] = i
		}
	}
	return names
}

// lowerName returns a name in lower case, unless another of the items would then have it too.
func lowerName[T any](name string, items []T, nameOf func(*T) string, mayCollide bool) string {
	lower := strings.ToLower(name)
	for i := 0; mayCollide && i < len(items); i++ {
		if other := nameOf(&items[i]); other != name && strings.ToLower(other) == lower {
			return name
		}
	}
	return lower
}

// Links returns the items that a query uses, sorted by name. A column is linked
// where the query names it, in any clause, or joins on it by USING or NATURAL.
// A table is linked under a star, as a whole row, or where the query names none of its columns.
func Links(sql string, schema *dataset.Schema, dialect dataset.Dialect) ([]string, error) {
	query, err := ParseResolved(sql, schema, dialect)
	if err != nil {
		return nil, err
	}
	return LinksOf(query), nil
}

// LinksOf is Links for a query that is already resolved.
func LinksOf(query *Query) []string {
	l := linker{items: make([]schemaItem, 0, 16), tables: make([]*dataset.Table, 0, 8)}
	Walk(query, l.visit)
	for _, table := range l.tables {
		if !slices.ContainsFunc(l.items, func(linked schemaItem) bool { return linked.table == table }) {
			l.add(schemaItem{table, len(table.Columns)})
		}
	}
	links := make([]string, len(l.items))
	for i, linked := range l.items {
		links[i] = linked.name(l.schema)
	}
	slices.Sort(links)
	return links
}

// A schemaItem is a table's column, or at the position after the last the table itself.
type schemaItem struct {
	table    *dataset.Table
	position int
}

func (i schemaItem) name(schema *dataset.Schema) string {
	name := lowerName(i.table.FullName(), schema.Tables, (*dataset.Table).FullName, schema.Server != "")
	if i.position == len(i.table.Columns) {
		return name
	}
	return name + "." + lowerName(i.table.Columns[i.position].Name, i.table.Columns, columnName, schema.Server != "")
}

type linker struct {
	schema *dataset.Schema
	items  []schemaItem
	tables []*dataset.Table
	// followed keeps a recursive common table from being followed for ever.
	followed map[outputColumn]bool
}

type outputColumn struct {
	query    *Query
	position int
}

func (l *linker) add(linked schemaItem) {
	if !slices.Contains(l.items, linked) {
		l.items = append(l.items, linked)
	}
}

func (l *linker) visit(node Node) bool {
	switch node := node.(type) {
	case *CommonTable:
		return node.Used
	case *TableName:
		if table := node.Relation.Table; table != nil && !slices.Contains(l.tables, table) {
			l.schema = node.Relation.schema
			l.tables = append(l.tables, table)
		}
	case *Column:
		l.link(node.Target)
	case *Join:
		for _, pair := range node.Shared {
			l.link(pair[0].Target)
			l.link(pair[1].Target)
		}
	case *Star:
		for _, column := range node.Columns {
			if table := column.Target.Relation.Table; table != nil {
				l.add(schemaItem{table, len(table.Columns)})
			}
		}
	}
	return true
}

// link follows a column through derived tables, since one that a star passed on is named only outside.
func (l *linker) link(target Target) {
	switch relation := target.Relation; {
	case target.Row && relation.Table != nil:
		l.add(schemaItem{relation.Table, len(relation.Table.Columns)})
	case relation == nil || target.Position < 0:
	case relation.Table != nil:
		l.add(schemaItem{relation.Table, target.Position})
	case relation.Query != nil && !l.followed[outputColumn{relation.Query, target.Position}]:
		if l.followed == nil {
			l.followed = map[outputColumn]bool{}
		}
		l.followed[outputColumn{relation.Query, target.Position}] = true
		for _, arm := range Arms(relation.Query) {
			if outputs := Outputs(arm); target.Position < len(outputs) {
				if column, ok := outputs[target.Position].Expression.(*Column); ok {
					l.link(column.Target)
				}
			}
		}
	}
}
