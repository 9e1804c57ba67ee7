package labels

import (
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// writeCompact spends the fewest tokens, for a model that is trained on a CPU. A table is one
// line of names. It has no types, and of the keys only each column's parent.
func writeCompact(w *schemaWriter) {
	spell := speller(func(name string) string { return w.spell(sqlparse.LowerName(name, w.dialect)) })
	for _, table := range w.tables {
		w.add(Header, table, spell.table(table.Schema, table.Name)+":")
		for i := range table.Columns {
			column := &table.Columns[i]
			notes := w.notes(column, "")
			if notes != "" {
				notes = "(" + notes + ")"
			}
			w.addColumn(table, i, " "+joined(" ",
				spell(column.Name), prefixed("-> ", parentOf(table.Table, column, spell)), notes, prefixed("= ", w.fewestCells(column))), "")
		}
		w.add(Footer, table, ";")
	}
}

// parentOf names the table that a column refers to, and the column there if its name is another.
func parentOf(table *dataset.Table, column *dataset.Column, spell speller) string {
	for _, key := range table.ForeignKeys {
		for i, name := range key.Columns {
			if !strings.EqualFold(name, column.Name) {
				continue
			}
			parent := spell.table(key.ParentSchema, key.Parent)
			if i < len(key.ParentColumns) && !strings.EqualFold(key.ParentColumns[i], name) {
				parent += "." + spell(key.ParentColumns[i])
			}
			return parent
		}
	}
	return ""
}

// fewestCells shows either the cells that the question speaks of or the first, and never both.
func (w *schemaWriter) fewestCells(column *dataset.Column) string {
	const longest = 40
	spoken, first := w.cells(column, 1)
	if w.builder.options.Values != FirstValues {
		first = nil
	}
	return w.sqlList(spoken, first, longest)
}
