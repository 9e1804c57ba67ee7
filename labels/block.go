package labels

import (
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/engine"
	"textsql/model/tokenizer"
)

// A Kind says which part of a table's definition an element is.
type Kind string

// The kinds, in the order in which a table has them.
const (
	Header     Kind = "header"
	Column     Kind = "column"
	PrimaryKey Kind = "primary_key"
	ForeignKey Kind = "foreign_key"
	Footer     Kind = "footer"
)

// An Element is a piece of the schema text that is kept or pruned as a whole.
type Element struct {
	Kind Kind
	// Name is a column's item, and for any other kind its table's item.
	Name string
	// Item is the position in Block.Items of a column's or a footer's item, else -1.
	Item int
	text string // what comes before the marker and the line's end
}

// A Block is a rendered schema, which all of a database's prompts share. It is
// safe for concurrent use, and callers must not change its slices.
type Block struct {
	Schema *dataset.Schema
	// Items names the columns and tables that the text shows, in marker order.
	Items []string
	// Elements tile Text.
	Elements []Element
	Text     string

	marker    string // empty in a block without markers
	spans     []Span // of Elements, in Text
	markers   []Span // of the markers, in Text
	positions map[string][]int

	tokenize sync.Once
	core     tokenizer.Encoding // of Text, from the first marker to the last
}

// render lays a schema out as JOLT-SQL's released data does.
func (b *Builder) render(schema *dataset.Schema) *Block {
	items := Items(schema)
	elements := make([]Element, 0, len(items)+3*len(schema.Tables))
	next := 0
	add := func(kind Kind, name, text string) {
		elements = append(elements, Element{Kind: kind, Name: name, text: b.escape(text)})
	}
	for _, table := range schema.Tables {
		tableItem := items[next+len(table.Columns)]
		add(Header, tableItem, "CREATE TABLE "+b.names(table.Name)+" (")
		for i, column := range table.Columns {
			add(Column, items[next+i], b.columnLine(column))
		}
		if len(table.PrimaryKey) > 0 {
			add(PrimaryKey, tableItem, "  PRIMARY KEY ("+b.names(table.PrimaryKey...)+")")
		}
		for _, key := range table.ForeignKeys {
			line := "  FOREIGN KEY (" + b.names(key.Columns...) + ") REFERENCES " + b.names(key.Parent)
			if len(key.ParentColumns) > 0 {
				line += "(" + b.names(key.ParentColumns...) + ")"
			}
			add(ForeignKey, tableItem, line)
		}
		add(Footer, tableItem, ");")
		next += len(table.Columns) + 1
	}
	return assemble(schema, elements, b.marker)
}

func (b *Builder) columnLine(column dataset.Column) string {
	line := "  " + b.names(column.Name)
	switch {
	case column.Type == "": // Its affinity, BLOB, would mislead: such columns hold anything.
	case b.options.Dialect == dataset.SQLite:
		line += " " + string(dataset.AffinityOf(column.Type))
	default:
		line += " " + strings.ToUpper(column.Type)
	}
	if b.options.Descriptions && column.Description != "" {
		line += ", Description: " + strings.Join(strings.Fields(column.Description), " ")
	}
	if len(column.Examples) > 0 && !b.options.NoValues {
		line += ", Example: " + exampleList(column.Examples)
	}
	return line
}

// names lists names as a query has to spell them.
func (b *Builder) names(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = engine.SpellName(b.options.Dialect, name)
	}
	return strings.Join(quoted, ", ")
}

// assemble joins elements, which it takes over and numbers, into a block.
func assemble(schema *dataset.Schema, elements []Element, marker string) *Block {
	block := &Block{
		Schema: schema, Items: []string{}, Elements: elements, marker: marker,
		spans: make([]Span, len(elements)), positions: make(map[string][]int, len(elements)),
	}
	var text strings.Builder
	for i := range elements {
		element := &elements[i]
		start := text.Len()
		text.WriteString(element.text)
		element.Item = -1
		if element.Kind == Column || element.Kind == Footer {
			element.Item = len(block.Items)
			block.Items = append(block.Items, element.Name)
			// Two items may share a name: the table "a.b" and the column b of a.
			block.positions[element.Name] = append(block.positions[element.Name], element.Item)
			if marker != "" {
				block.markers = append(block.markers, newSpan(text.Len(), text.Len()+len(marker)))
				text.WriteString(marker)
			}
		}
		switch element.Kind {
		case Header: // The first column shares its line.
		case Footer:
			text.WriteString("\n\n")
		default:
			text.WriteString("\n")
		}
		block.spans[i] = newSpan(start, text.Len())
	}
	block.Text = text.String()
	return block
}

// Select says for each of Items whether it is among the given items.
func (b *Block) Select(items []string) []bool {
	selected := make([]bool, len(b.Items))
	for _, item := range items {
		for _, position := range b.positions[item] {
			selected[position] = true
		}
	}
	return selected
}

// Keep says for each of Elements whether it stays when the schema is pruned to
// the selected Items. A column keeps its table's header, key lines and footer,
// and a table item keeps the whole table.
func (b *Block) Keep(selected []bool) []bool {
	keep := make([]bool, len(b.Elements))
	header, anyColumn := 0, false
	for i, element := range b.Elements {
		switch element.Kind {
		case Header:
			header, anyColumn = i, false
		case Column:
			keep[i] = selected[element.Item]
			anyColumn = anyColumn || keep[i]
		case Footer:
			for j := header; j <= i; j++ {
				keep[j] = keep[j] || selected[element.Item] || anyColumn && b.Elements[j].Kind != Column
			}
		}
	}
	return keep
}

// Pruned returns the block with only the elements that Keep keeps.
func (b *Block) Pruned(selected []bool) *Block {
	var elements []Element
	for i, keep := range b.Keep(selected) {
		if keep {
			elements = append(elements, b.Elements[i])
		}
	}
	return assemble(b.Schema, elements, b.marker)
}
