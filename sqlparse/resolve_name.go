package sqlparse

import (
	"slices"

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
	return r.schema.Server == "" || r.stored(source.called()) == wanted ||
		!slices.ContainsFunc(relation.Select.Relations, func(other *Relation) bool {
			source, isTable := other.Source.(*TableName)
			return isTable && r.stored(source.called()) == wanted
		})
}

func (t *TableName) called() Name {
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
