package labels

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// Items names every item of a schema in the order of its markers: a table's
// columns as lower-case table.column, then the table itself.
func Items(schema *dataset.Schema) []string {
	var items []string
	for i := range schema.Tables {
		table := &schema.Tables[i]
		for position := range len(table.Columns) + 1 {
			items = append(items, item{table, position}.name())
		}
	}
	return items
}

// Links returns the items that a query uses, sorted by name. A column is linked
// where the query names it, in any clause, or joins on it by USING or NATURAL.
// A table is linked under a star, or where the query names none of its columns.
func Links(sql string, schema *dataset.Schema, dialect dataset.Dialect) ([]string, error) {
	query, err := sqlparse.ParseResolved(sql, schema, dialect)
	if err != nil {
		return nil, err
	}
	return LinksOf(query), nil
}

// LinksOf is Links for a query that is already resolved.
func LinksOf(query *sqlparse.Query) []string {
	l := linker{items: make([]item, 0, 16), tables: make([]*dataset.Table, 0, 8)}
	sqlparse.Walk(query, l.visit)
	for _, table := range l.tables {
		if !slices.ContainsFunc(l.items, func(linked item) bool { return linked.table == table }) {
			l.add(item{table, len(table.Columns)})
		}
	}
	links := make([]string, len(l.items))
	for i, linked := range l.items {
		links[i] = linked.name()
	}
	slices.Sort(links)
	return links
}

// An item is a table's column, or at the position after the last the table itself.
type item struct {
	table    *dataset.Table
	position int
}

func (i item) name() string {
	if i.position == len(i.table.Columns) {
		return strings.ToLower(i.table.Name)
	}
	return strings.ToLower(i.table.Name + "." + i.table.Columns[i.position].Name)
}

type linker struct {
	items  []item
	tables []*dataset.Table
	// followed keeps a recursive common table from being followed for ever.
	followed map[passage]bool
}

type passage struct {
	query    *sqlparse.Query
	position int
}

func (l *linker) add(linked item) {
	if !slices.Contains(l.items, linked) {
		l.items = append(l.items, linked)
	}
}

func (l *linker) visit(node sqlparse.Node) bool {
	switch node := node.(type) {
	case *sqlparse.CommonTable:
		return node.Used
	case *sqlparse.TableName:
		if table := node.Relation.Table; table != nil && !slices.Contains(l.tables, table) {
			l.tables = append(l.tables, table)
		}
	case *sqlparse.Column:
		l.link(node.Target)
	case *sqlparse.Join:
		for _, pair := range node.Shared {
			l.link(pair[0].Target)
			l.link(pair[1].Target)
		}
	case *sqlparse.Star:
		for _, column := range node.Columns {
			if table := column.Target.Relation.Table; table != nil {
				l.add(item{table, len(table.Columns)})
			}
		}
	}
	return true
}

// link follows a column through derived tables, since one that a star passed on is named only outside.
func (l *linker) link(target sqlparse.Target) {
	switch relation := target.Relation; {
	case relation == nil || target.Position < 0:
	case relation.Table != nil:
		l.add(item{relation.Table, target.Position})
	case relation.Query != nil && !l.followed[passage{relation.Query, target.Position}]:
		if l.followed == nil {
			l.followed = map[passage]bool{}
		}
		l.followed[passage{relation.Query, target.Position}] = true
		for _, arm := range sqlparse.Arms(relation.Query) {
			if outputs := sqlparse.Outputs(arm); target.Position < len(outputs) {
				if column, ok := outputs[target.Position].Expression.(*sqlparse.Column); ok {
					l.link(column.Target)
				}
			}
		}
	}
}
