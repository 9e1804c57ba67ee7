package labels

import (
	"slices"
	"strings"
	"sync"

	"textsql/dataset"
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
	// Heading is a line of M-Schema that belongs to no table.
	Heading Kind = "heading"
)

// An Element is a piece of the schema text that is kept or pruned as a whole.
type Element struct {
	Kind Kind
	// Name is a column's item, and for any other kind its table's item.
	Name string
	// Item is the position in Block.Items of a column's or a footer's item, else -1.
	Item int

	// text and comment come before the marker and the line's end, and between them the comma of a listed element.
	text, comment string
	listed        bool
	table         int // counted from 1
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

	style     style
	marker    string // empty in a block without markers
	spans     []Span // of Elements, in Text
	markers   []Span // of the markers, in Text
	positions map[string][]int

	tokenize sync.Once
	core     tokenizer.Encoding // of Text, from the first marker to the last
}

// assemble joins elements, which it takes over and numbers, into a block.
func assemble(schema *dataset.Schema, elements []Element, marker string, style style) *Block {
	block := &Block{
		Schema: schema, Items: []string{}, Elements: elements, marker: marker, style: style,
		spans: make([]Span, len(elements)), positions: make(map[string][]int, len(elements)),
	}
	var text strings.Builder
	for i := range elements {
		element := &elements[i]
		start := text.Len()
		text.WriteString(element.text)
		if element.listed && elements[i+1].Kind != Footer {
			text.WriteString(",")
		}
		text.WriteString(element.comment)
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
		switch {
		case i == len(elements)-1 && !style.endsLastLine:
		case element.Kind == Header:
			text.WriteString(style.afterHeader)
		case element.Kind == Footer:
			text.WriteString(style.afterFooter)
		case !style.oneLine:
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
	used, whole := map[int]bool{}, map[int]bool{}
	for _, element := range b.Elements {
		if element.Item >= 0 && selected[element.Item] {
			used[element.table] = true
			whole[element.table] = element.Kind == Footer // It is the table's last item.
		}
	}
	keep := make([]bool, len(b.Elements))
	followed := false
	for i, element := range slices.Backward(b.Elements) {
		switch element.Kind {
		case Heading:
			keep[i] = followed
		case Column:
			keep[i] = selected[element.Item] || whole[element.table]
		default:
			keep[i] = used[element.table]
		}
		followed = followed || keep[i]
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
	return assemble(b.Schema, elements, b.marker, b.style)
}
