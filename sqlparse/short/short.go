// Package short is a form of SQL for small models, which spend most of their tokens and make most of
// their mistakes on joins. Each column names its table, and the joins follow from the schema's keys:
//
//	SELECT author.name GROUP BY author.id ORDER BY COUNT(book.*) DESC LIMIT 1
//
// What does not follow is written out, so ordinary SQL is short SQL too.
package short

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A Form writes and reads the short SQL of one schema. It is safe for concurrent use.
type Form struct {
	schema  *dataset.Schema
	dialect dataset.Dialect
	// tables is by name in lower case. A name that two schemas share is left out.
	tables map[string]*dataset.Table
	// keys lists, for each table, the keys that it has or that refer to it.
	keys map[*dataset.Table][]*key
}

// New returns the form of a schema.
func New(schema *dataset.Schema, dialect dataset.Dialect) *Form {
	f := &Form{schema: schema, dialect: dialect, tables: map[string]*dataset.Table{}, keys: map[*dataset.Table][]*key{}}
	for i := range schema.Tables {
		name := strings.ToLower(schema.Tables[i].Name)
		if _, taken := f.tables[name]; taken {
			f.tables[name] = nil
		} else {
			f.tables[name] = &schema.Tables[i]
		}
	}
	f.findKeys()
	return f
}

func (f *Form) table(name sqlparse.Name) *dataset.Table { return f.tables[strings.ToLower(name.Text)] }

// Expand returns the ordinary SQL of a short query. A text that is no query on the schema comes back as it is.
func (f *Form) Expand(text string) string {
	query, err := sqlparse.Parse(text, f.dialect)
	if err != nil {
		return text
	}
	f.Fill(query)
	if sqlparse.Resolve(query, f.schema, f.dialect) != nil {
		return text
	}
	return sqlparse.Print(f.renamed(query, ordinary), f.dialect)
}

// Fill adds to an unresolved tree what short SQL leaves out. The new nodes have no span.
func (f *Form) Fill(query *sqlparse.Query) {
	eachBlock(query, nil, f.fill)
}

// A block is one SELECT with the ordering that applies to it alone.
type block struct {
	*sqlparse.Select
	orderBy []*sqlparse.Ordering
	// outer holds the tables that the blocks around it list.
	outer []*sqlparse.TableName
}

// eachBlock visits inner blocks before those around them.
func eachBlock(node sqlparse.Node, outer []*sqlparse.TableName, visit func(block)) {
	var own block
	switch node := node.(type) {
	case *sqlparse.Query:
		own.Select, _ = node.Body.(*sqlparse.Select)
		own.orderBy = node.OrderBy
	case *sqlparse.Select:
		own.Select = node
	}
	within := outer
	if own.Select != nil {
		within = slices.Concat(outer, listed(own.From))
	}
	var descend func(part sqlparse.Node)
	children := func(of sqlparse.Node) {
		sqlparse.Children(of, func(operand *sqlparse.Expression) { descend(*operand) }, descend)
	}
	descend = func(part sqlparse.Node) {
		if selection, isBlock := part.(*sqlparse.Select); isBlock && selection == own.Select {
			children(part)
		} else {
			eachBlock(part, within, visit)
		}
	}
	children(node)
	if own.Select != nil {
		own.outer = outer
		visit(own)
	}
}

// listed returns the tables that a FROM clause names.
func listed(source sqlparse.Source) []*sqlparse.TableName {
	switch source := source.(type) {
	case *sqlparse.TableName:
		return []*sqlparse.TableName{source}
	case *sqlparse.Join:
		return append(listed(source.Left), listed(source.Right)...)
	}
	return nil
}

// own lists a block's nodes of one type, without those of its subqueries.
func own[T sqlparse.Node](b block) (found []T) {
	visit := func(node sqlparse.Node) bool {
		if typed, ok := node.(T); ok {
			found = append(found, typed)
		}
		_, isQuery := node.(*sqlparse.Query)
		return !isQuery
	}
	sqlparse.Walk(b.Select, visit)
	for _, ordering := range b.orderBy {
		sqlparse.Walk(ordering, visit)
	}
	return found
}

// mentioned lists the schema's tables that stand before a dot in a block, in the order of the text.
func (f *Form) mentioned(b block) (tables []*dataset.Table) {
	for _, expression := range own[sqlparse.Expression](b) {
		var table *dataset.Table
		switch expression := expression.(type) {
		case *sqlparse.Column:
			table = f.table(expression.Table)
		case *sqlparse.Star:
			table = f.table(expression.Table)
		}
		if table != nil && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}

// isTaken reports whether a FROM clause has an item of a name.
func isTaken(source sqlparse.Source, name string) bool {
	switch source := source.(type) {
	case *sqlparse.TableName:
		return strings.EqualFold(source.Called().Text, name)
	case *sqlparse.DerivedTable:
		return strings.EqualFold(source.Alias.Text, name)
	case *sqlparse.TableFunction:
		return strings.EqualFold(source.Alias.Text, name)
	case *sqlparse.Join:
		return isTaken(source.Left, name) || isTaken(source.Right, name)
	}
	return false
}

func (f *Form) fill(b block) {
	wanted := slices.DeleteFunc(f.mentioned(b), func(table *dataset.Table) bool {
		// A block with a FROM of its own sees the tables of those around it, as in ordinary SQL.
		isOuter := slices.ContainsFunc(b.outer, func(source *sqlparse.TableName) bool { return isTaken(source, table.Name) })
		return isTaken(b.From, table.Name) || isOuter && b.From != nil
	})
	if b.From == nil && len(wanted) > 0 {
		b.From = sqlparse.TableNameOn(f.schema, wanted[0], f.dialect)
	}
	present, called := f.present(b.From)
	for _, next := range f.route(present, wanted) {
		b.From = f.join(b.From, next, sqlparse.Name{}, called)
	}
	for _, call := range own[*sqlparse.Call](b) {
		if call.Name != "COUNT" || len(call.Arguments) != 1 || call.Distinct {
			continue
		}
		if rows, ok := call.Arguments[0].(*sqlparse.Star); ok && isTaken(b.From, rows.Table.Text) {
			call.Star, call.Arguments = true, nil
		}
	}
	if b.GroupBy == nil && needsGroups(b) {
		for _, item := range b.Items {
			if column, ok := item.Expression.(*sqlparse.Column); ok {
				b.GroupBy = append(b.GroupBy, &sqlparse.Column{Schema: column.Schema, Table: column.Table, Name: column.Name})
			}
		}
	}
}

// needsGroups reports an aggregate that makes no sense beside a plain column. In SQLite, one beside MIN or MAX comes from that row.
func needsGroups(b block) bool {
	return b.Having != nil ||
		slices.ContainsFunc(b.orderBy, func(ordering *sqlparse.Ordering) bool { return sqlparse.HasAggregate(ordering) }) ||
		slices.ContainsFunc(b.Items, func(item *sqlparse.SelectItem) bool {
			call, ok := item.Expression.(*sqlparse.Call)
			return ok && call.IsAggregate() && call.Name != "MIN" && call.Name != "MAX"
		})
}
