package labels

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/retriever/values"
	"textsql/sqlparse"
)

// A schemaWriter holds what the formats share, and collects the elements of one schema.
type schemaWriter struct {
	builder *Builder
	dialect dataset.Dialect
	schema  *dataset.Schema
	tables  []schemaTable
	// spoken holds the cells that the question speaks of.
	spoken map[*dataset.Column][]string
	// commas says that the lines within a table form a list.
	commas   bool
	elements []Element
}

// A schemaTable is a table with its items.
type schemaTable struct {
	*dataset.Table
	// number counts from 1. It is 0 for an element of no table.
	number  int
	item    string
	columns []string
}

func (b *Builder) render(schema *dataset.Schema, matches []values.Match) *Block {
	items := Items(schema)
	w := &schemaWriter{
		builder: b, dialect: b.options.Dialect, schema: schema, spoken: byColumn(schema, matches),
		elements: make([]Element, 0, len(items)+3*len(schema.Tables)),
	}
	for i := range schema.Tables {
		width := len(schema.Tables[i].Columns)
		w.tables = append(w.tables, schemaTable{&schema.Tables[i], i + 1, items[width], items[:width]})
		items = items[width+1:]
	}
	style := styles[b.options.SchemaFormat]
	style.write(w)
	return assemble(schema, w.elements, b.marker, style)
}

func byColumn(schema *dataset.Schema, matches []values.Match) map[*dataset.Column][]string {
	cells := map[*dataset.Column][]string{}
	for _, match := range matches {
		if table := schema.Table(match.Table); table != nil {
			column := table.Column(match.Column)
			cells[column] = append(cells[column], match.Cell)
		}
	}
	return cells
}

func (w *schemaWriter) add(kind Kind, table schemaTable, text string) {
	listed := w.commas && kind != Header && kind != Footer
	w.elements = append(w.elements, Element{Kind: kind, Name: table.item, table: table.number, listed: listed, text: w.builder.escape(text)})
}

func (w *schemaWriter) addColumn(table schemaTable, position int, text, comment string) {
	table.item = table.columns[position]
	w.add(Column, table, text)
	w.elements[len(w.elements)-1].comment = w.builder.escape(comment)
}

func (w *schemaWriter) addPrimaryKey(table schemaTable, indent string, spell speller) {
	if len(table.PrimaryKey) > 0 {
		w.add(PrimaryKey, table, indent+"PRIMARY KEY ("+spell.list(table.PrimaryKey)+")")
	}
}

// A speller writes a name as a query has to.
type speller func(name string) string

func (w *schemaWriter) spell(name string) string { return engine.SpellName(w.dialect, name) }

func (spell speller) list(names []string) string {
	spelt := make([]string, len(names))
	for i, name := range names {
		spelt[i] = spell(name)
	}
	return strings.Join(spelt, ", ")
}

func (spell speller) table(schema, name string) string {
	if schema == "" {
		return spell(name)
	}
	return spell(schema) + "." + spell(name)
}

// opening begins a table's statement, below any comment on the table.
func (w *schemaWriter) opening(table schemaTable, spell speller) string {
	return joined("\n", prefixed("-- ", w.description(table.Description)), "CREATE "+w.kind(table)+" "+spell.table(table.Schema, table.Name)+" (")
}

// kind shows SQLite's views as tables, as the papers' data does.
func (w *schemaWriter) kind(table schemaTable) string {
	switch {
	case table.Materialized:
		return "MATERIALIZED VIEW"
	case table.View && w.schema.Server != "":
		return "VIEW"
	}
	return "TABLE"
}

// foreignKey puts gap before the parent's columns.
func foreignKey(key dataset.ForeignKey, gap string, spell speller) string {
	line := "FOREIGN KEY (" + spell.list(key.Columns) + ") REFERENCES " + spell.table(key.ParentSchema, key.Parent)
	if len(key.ParentColumns) > 0 {
		line += gap + "(" + spell.list(key.ParentColumns) + ")"
	}
	return line
}

// description always keeps a server's comments, which are part of its schema.
func (w *schemaWriter) description(text string) string {
	if !w.builder.options.Descriptions && w.schema.Server == "" {
		return ""
	}
	return tidy(text)
}

// notes gives a column's description, and what the name of its type does not say.
func (w *schemaWriter) notes(column *dataset.Column, shownType string) string {
	var labels []string
	if !strings.Contains(shownType, "'") {
		for _, label := range column.Labels {
			labels = append(labels, sqlparse.QuoteString(lineEnds.Replace(label), w.dialect))
		}
	}
	return joined("; ", w.description(column.Description), prefixed("base type ", column.BaseType), prefixed("labels ", strings.Join(labels, ", ")))
}

// cells returns a column's cells that the question speaks of, and those of its first few that are not among them.
func (w *schemaWriter) cells(column *dataset.Column, few int) (spoken []string, first []dataset.Value) {
	if w.builder.options.Values == NoValues {
		return nil, nil
	}
	return w.spoken[column], otherValues(column, few, w.spoken[column])
}

func otherValues(column *dataset.Column, few int, spoken []string) []dataset.Value {
	return slices.DeleteFunc(slices.Clone(column.Examples[:min(few, len(column.Examples))]), func(value dataset.Value) bool {
		text, isText := value.(string)
		return isText && slices.Contains(spoken, text)
	})
}

// tidy puts text on one line, with single spaces.
func tidy(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, " ")), " ")
}

// joined leaves out the empty parts.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// prefixed leaves empty text empty.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
