package sqlparse

import (
	"cmp"
	"slices"
	"strings"

	"textsql/dataset"
)

// stored returns the text that the engine looks for under a name.
func (r *resolver) stored(name Name) string {
	if name.Quote != 0 || r.foldName == nil {
		return name.Text
	}
	return r.foldName(name.Text)
}

// schemaTable finds a table as the server does, and failing that in any case.
func (r *resolver) schemaTable(table *TableName) *Relation {
	path := r.schema.SearchPath
	if len(path) == 0 {
		return r.listedTable(table)
	}
	if table.Schema != (Name{}) {
		path = []string{r.stored(table.Schema)}
	}
	name := r.stored(table.Name)
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, sameName} {
		for _, schema := range path {
			for i := range r.schema.Tables {
				found := &r.schema.Tables[i]
				partial := slices.ContainsFunc(found.Partitions, func(partition dataset.Partition) bool {
					return same(partition.Name, name) && same(r.schemaName(partition.Schema), schema)
				})
				if partial || same(found.Name, name) && same(r.schemaName(found.Schema), schema) {
					return &Relation{Name: table.Name.Text, Table: found, Partial: partial, schema: r.schema}
				}
			}
		}
	}
	return nil
}

// listedTable finds a table where the default schema's name is not known, so that any name may be its.
func (r *resolver) listedTable(table *TableName) *Relation {
	var best *dataset.Table
	for i := range r.schema.Tables {
		found := &r.schema.Tables[i]
		if !sameName(found.Name, table.Name.Text) {
			continue
		}
		if sameName(found.Schema, table.Schema.Text) {
			best = found
			break
		}
		if best == nil && (found.Schema == "" || table.Schema == Name{}) {
			best = found
		}
	}
	if best == nil {
		return nil
	}
	return &Relation{Name: table.Name.Text, Table: best, schema: r.schema}
}

// whereabouts says why a server's table may not have been found.
func (r *resolver) whereabouts(table *TableName) string {
	if r.schema.Server == "" {
		return ""
	}
	for i := range r.schema.Tables {
		if other := &r.schema.Tables[i]; sameName(other.Name, table.Name.Text) && table.Schema == (Name{}) {
			return " (" + other.FullName() + " is not on the search path)"
		} else if sameName(r.schemaName(other.Schema), table.Schema.Text) {
			return ""
		}
	}
	if table.Schema == (Name{}) {
		return ""
	}
	return " (the db_id names another schema, or the login can read nothing in this one)"
}

// schemaName spells out the Schema of a table.
func (r *resolver) schemaName(schema string) string {
	if schema == "" && len(r.schema.SearchPath) > 0 {
		return r.schema.SearchPath[0]
	}
	return schema
}

// isCalled reports whether [schema.]table, before a column or a star, means the relation.
func (r *resolver) isCalled(relation *Relation, schema, table Name) bool {
	if !sameName(relation.Name, table.Text) {
		return false
	}
	source, isTable := relation.Source.(*TableName)
	if !isTable || relation.Table == nil {
		return true
	}
	if schema != (Name{}) && !relation.Partial {
		if own := r.schemaName(relation.Table.Schema); own != "" && !sameName(own, schema.Text) {
			return false
		}
	}
	wanted := r.stored(table)
	return r.schema.Server == "" || r.stored(source.Called()) == wanted ||
		!slices.ContainsFunc(relation.Select.Relations, func(other *Relation) bool {
			source, isTable := other.Source.(*TableName)
			return isTable && r.stored(source.Called()) == wanted
		})
}

// Called returns the name that qualifies the table's columns.
func (t *TableName) Called() Name {
	if t.Alias != (Name{}) {
		return t.Alias
	}
	return t.Name
}

// hasExactColumn reports whether a table of the block has the column as the server spells it.
// It is false where the case of a column's name never matters.
func (r *resolver) hasExactColumn(block *Select, column *Column) bool {
	return r.schema.Server != "" && r.foldName != nil && slices.ContainsFunc(block.Relations, func(relation *Relation) bool {
		return (column.Table == Name{} || r.isCalled(relation, column.Schema, column.Table)) && r.findExactly(relation, column.Name) >= 0
	})
}

func (r *resolver) findExactly(relation *Relation, name Name) int {
	first, wanted := relation.find(name.Text), r.stored(name)
	if first < 0 {
		return -1
	}
	for position := first; position < relation.Width(); position++ {
		if relation.ColumnName(position) == wanted {
			return position
		}
	}
	// Names that the query itself gave are kept as written, without their quotes.
	if relation.names != nil {
		return first
	}
	return -1
}

// bindRow lets a name that is no column's mean the whole row of a table, as in to_jsonb(c).
func (r *resolver) bindRow(column *Column, within *scope) bool {
	for s := within; s != nil && r.starAsRow; s = s.outer {
		if s.block == nil {
			continue
		}
		for _, relation := range s.block.Relations {
			if column.Table == (Name{}) && r.isCalled(relation, Name{}, column.Name) {
				column.Target = Target{Relation: relation, Position: -1, Row: true}
				return true
			}
		}
	}
	return false
}

// bindImplied is bindAlias for the names that PostgreSQL gives, as in SELECT count(*) ... ORDER BY count.
func (r *resolver) bindImplied(column *Column, block *Select) bool {
	if !r.impliedNames || column.Table != (Name{}) {
		return false
	}
	for _, item := range block.Items {
		if _, isColumn := item.Expression.(*Column); !isColumn && item.Alias == (Name{}) && sameName(impliedName(item.Expression), column.Name.Text) {
			column.Target = Target{Item: item}
			return true
		}
	}
	return false
}

// outputs is Outputs with the names that the dialect gives.
func (r *resolver) outputs(body Body) []Output {
	outputs := Outputs(body)
	for i, output := range outputs {
		if r.impliedNames && output.Item != nil && output.Item.Alias == (Name{}) {
			outputs[i].Name = cmp.Or(impliedName(output.Expression), output.Name)
		}
	}
	return outputs
}

// impliedName follows PostgreSQL's FigureColname. It is empty where that gives ?column? or a type's inner name.
func impliedName(expression Expression) string {
	switch e := expression.(type) {
	case *Column:
		return e.Name.Text
	case *Field:
		return e.Name.Text
	case *Call:
		return strings.Trim(e.Name[strings.LastIndexByte(e.Name, '.')+1:], `"`)
	case *Cast:
		return cmp.Or(impliedName(e.Operand), e.Type)
	case *Collate:
		return impliedName(e.Operand)
	case *Subscript:
		return impliedName(e.Operand)
	case *Case:
		return cmp.Or(impliedName(e.Else), "case")
	case *Subquery:
		if block, ok := Arms(e.Query)[0].(*Select); ok {
			return cmp.Or(block.Items[0].Alias.Text, impliedName(block.Items[0].Expression))
		}
	case *Keyword:
		return e.Text
	case *Extract:
		return "extract"
	case *Array:
		return "array"
	case *Exists:
		return "exists"
	}
	return ""
}
