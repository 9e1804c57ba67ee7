package sqlparse

import (
	"slices"
	"strings"

	"textsql/dataset"
)

// A Relation is one item of a FROM clause, as Resolve found it.
type Relation struct {
	Source Source
	// Select is the block whose FROM holds the item.
	Select *Select
	// Name is what qualifies its columns: the alias, else the table's name.
	Name string
	// Table is set for a table or view of the schema.
	Table *dataset.Table
	// Partial says that only some of Table's rows are read: a partition or a sample.
	Partial bool
	// Query is set for a derived or common table, and Common for the latter.
	Query  *Query
	Common *CommonTable

	// schema holds Table.
	schema *dataset.Schema
	// names overrides the table's column names, or holds those of the query.
	names []string
	// open says that any name may be a column, as for an unknown table function.
	open bool
	// merged marks the columns that USING or NATURAL merged into an earlier relation's.
	merged []bool
	// positions indexes the columns by upper-case name, once searches reaches manySearches.
	positions map[string]int
	searches  int
}

// Width returns the number of columns that are known.
func (r *Relation) Width() int {
	if r.names == nil && r.Table != nil {
		return len(r.Table.Columns)
	}
	return len(r.names)
}

// ColumnName returns the name of the column at position, as declared.
func (r *Relation) ColumnName(position int) string {
	if r.names == nil {
		return r.Table.Columns[position].Name
	}
	return r.names[position]
}

// Reference returns a resolved reference to the column at position.
func (r *Relation) Reference(position int) *Column {
	column := &Column{Table: NameOf(r.Name), Name: NameOf(r.ColumnName(position)), Target: Target{Relation: r, Position: position}}
	if table, ok := r.Source.(*TableName); ok && table.Alias == (Name{}) && r.hasNamesake() {
		column.Schema = table.Schema
	}
	return column
}

// hasNamesake reports whether the block also reads a table of this name from another schema.
func (r *Relation) hasNamesake() bool {
	return r.Table != nil && len(r.schema.SearchPath) > 0 &&
		slices.ContainsFunc(r.Select.Relations, func(other *Relation) bool { return other != r && sameName(other.Name, r.Name) })
}

// manySearches cost about as much as an index, which keeps a query that names every column of a wide table linear.
const manySearches = 64

func (r *Relation) find(name string) int {
	r.searches++
	if r.searches == manySearches {
		r.positions = make(map[string]int, r.Width())
		for position := r.Width() - 1; position >= 0; position-- { // the first of a name wins
			r.positions[strings.ToUpper(r.ColumnName(position))] = position
		}
	}
	if r.positions != nil {
		if position, found := r.positions[strings.ToUpper(name)]; !found {
			return -1
		} else if sameName(r.ColumnName(position), name) { // i and ı share a capital, and are not the same
			return position
		}
	}
	for position := range r.Width() {
		if sameName(r.ColumnName(position), name) {
			return position
		}
	}
	return -1
}

func (r *Relation) isMerged(position int) bool { return r.merged != nil && r.merged[position] }

// rowIDPosition returns the position of the column that SQLite's rowid is another name for, or -1.
func (r *Relation) rowIDPosition() int {
	if r.Table == nil || len(r.Table.PrimaryKey) != 1 {
		return -1
	}
	if key := r.Table.Column(r.Table.PrimaryKey[0]); key == nil || !sameName(key.Type, "INTEGER") {
		return -1
	}
	return r.find(r.Table.PrimaryKey[0])
}

// A Target is what a column reference means: a column of Relation, or else
// the select-list entry Item.
type Target struct {
	Relation *Relation
	// Position counts from 0 among the relation's columns. It is -1 for a column
	// that is not declared, such as rowid. In the ORDER BY of a set operation,
	// where Relation is nil, it counts among the result's columns.
	Position int
	Item     *SelectItem
	// Row says that the name is the relation's own, and stands for its whole row. Position is then -1.
	Row bool
}

// Declaration returns the schema's column, or nil if the target is not one directly.
func (t Target) Declaration() *dataset.Column {
	if t.Relation == nil || t.Relation.Table == nil || t.Position < 0 {
		return nil
	}
	return &t.Relation.Table.Columns[t.Position]
}

// An Output is one column of a result.
type Output struct {
	// Name is the alias, else the column's name, else the expression as written.
	Name       string
	Expression Expression
	// Item is the select-list entry behind it, which may be a star. VALUES has none.
	Item *SelectItem
}

// Arms returns the *Select and *Values blocks that a body combines, from left to right.
func Arms(body Body) []Body {
	return appendArms(nil, body)
}

func appendArms(arms []Body, body Body) []Body {
	switch body := body.(type) {
	case *Query:
		return appendArms(arms, body.Body)
	case *SetOperation:
		return appendArms(appendArms(arms, body.Left), body.Right)
	}
	return append(arms, body)
}
