package evaluate

import (
	"fmt"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/engine"
)

// How much of a result a preview and a reason show.
const (
	previewRows    = 5
	previewColumns = 20
	reasonColumns  = 6
	cellLength     = 60
	reasonLength   = 300
)

func newPreview(result *engine.Result) *Preview {
	width := min(len(result.Columns), previewColumns)
	preview := &Preview{Rows: [][]string{}, RowCount: len(result.Rows)}
	for _, name := range result.Columns[:width] {
		preview.Columns = append(preview.Columns, shorten(name, cellLength))
	}
	for _, cells := range result.Rows[:min(len(result.Rows), previewRows)] {
		preview.Rows = append(preview.Rows, literals(cells[:width]))
	}
	return preview
}

func rowLiteral(cells row) string {
	if len(cells) == 1 {
		return literal(cells[0])
	}
	shown := literals(cells[:min(len(cells), reasonColumns)])
	if len(shown) < len(cells) {
		shown = append(shown, "…")
	}
	return "(" + strings.Join(shown, ", ") + ")"
}

func literals(cells row) []string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = literal(cell)
	}
	return texts
}

// literal shows a cell's type as well as its value, since 1 is not '1'.
func literal(cell dataset.Value) string {
	switch cell := cell.(type) {
	case nil:
		return "NULL"
	case float64:
		if whole, ok := asInteger(cell); ok {
			return fmt.Sprint(whole, ".0")
		}
		return strconv.FormatFloat(cell, 'g', -1, 64)
	case string:
		return "'" + shorten(cell, cellLength) + "'"
	case []byte:
		return "x'" + shorten(fmt.Sprintf("%.*x", cellLength, cell), cellLength) + "'"
	}
	return fmt.Sprint(cell)
}

// shorten returns valid UTF-8 that shares no memory with text, which may be part of a huge result.
func shorten(text string, length int) string {
	var short []rune
	for _, character := range text {
		if len(short) == length {
			return string(short) + "…"
		}
		short = append(short, character)
	}
	return string(short)
}
