package evaluate

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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
	// leadLength is how many equal bytes stand before the place where two long values part.
	leadLength = 20
)

func newPreview(result *engine.Result) *Preview { return previewAt(result, 0, nil) }

// previewAt shows the first rows and the one at position, which it sets against other.
func previewAt(result *engine.Result, position int, other row) *Preview {
	preview := &Preview{Rows: [][]string{}, RowCount: len(result.Rows)}
	var focused row
	if position < len(result.Rows) {
		focused = result.Rows[position]
	}
	columns := window(len(result.Columns), previewColumns, firstDiffering(focused, other))
	for _, column := range columns {
		preview.Columns = append(preview.Columns, shorten(result.Columns[column], cellLength))
	}
	positions := window(len(result.Rows), previewRows, position)
	if position >= previewRows {
		preview.Positions = positions
	}
	for _, at := range positions {
		var against row
		if at == position {
			against = other
		}
		preview.Rows = append(preview.Rows, literalsAgainst(result.Rows[at], against, columns))
	}
	return preview
}

// window returns the first size of count positions, of which the last gives way to a later wanted one.
func window(count, size, wanted int) []int {
	positions := make([]int, min(count, size))
	for i := range positions {
		positions[i] = i
	}
	if wanted >= size {
		positions[size-1] = wanted
	}
	return positions
}

// rows returns what the outcome's reason speaks of, or nil if nothing was compared.
func (o Outcome) rows() *ComparedRows {
	if o.gold == nil {
		return nil
	}
	var goldRow, predictedRow row
	if o.Verdict != Match && len(o.gold.result.Rows) > 0 && len(o.Result.Rows) > 0 {
		goldRow, predictedRow = o.gold.result.Rows[o.focus.gold], o.Result.Rows[o.focus.predicted]
	}
	rows := &ComparedRows{o.gold.position, previewAt(o.gold.result, o.focus.gold, predictedRow), previewAt(o.Result, o.focus.predicted, goldRow)}
	rows.GoldResult.Ran, rows.Result.Ran = o.gold.ran, o.ran
	return rows
}

func contrast(gold, predicted row) string {
	return fmt.Sprintf("returns %s where the gold has %s", rowAgainst(predicted, gold), rowAgainst(gold, predicted))
}

func rowLiteral(cells row) string { return rowAgainst(cells, nil) }

// rowAgainst writes a row so that its difference from other shows.
func rowAgainst(cells, other row) string {
	columns := window(len(cells), reasonColumns, firstDiffering(cells, other))
	shown := literalsAgainst(cells, other, columns)
	if len(cells) == 1 {
		return shown[0]
	}
	last := len(columns) - 1
	if columns[last] > last {
		shown = slices.Insert(shown, last, "…")
	}
	if columns[last] < len(cells)-1 {
		shown = append(shown, "…")
	}
	return "(" + strings.Join(shown, ", ") + ")"
}

// firstDiffering returns the first column whose cell other lacks, or else the first at which the two differ.
func firstDiffering(cells, other row) int {
	if other == nil {
		return 0
	}
	if column := slices.IndexFunc(cells, func(cell dataset.Value) bool { return !holds(other, cell) }); column >= 0 {
		return column
	}
	for column := range min(len(cells), len(other)) {
		if !sameCell(cells[column], other[column], 0) {
			return column
		}
	}
	return 0
}

func holds(cells row, cell dataset.Value) bool {
	return slices.ContainsFunc(cells, func(other dataset.Value) bool { return sameCell(cell, other, 0) })
}

func literalsAgainst(cells, other row, columns []int) []string {
	texts := make([]string, len(columns))
	for i, column := range columns {
		texts[i] = literalAgainst(cells[column], other)
	}
	return texts
}

// literalAgainst leaves out the start of a value, where a cell of other starts alike for longer than is shown.
func literalAgainst(cell dataset.Value, other row) string {
	if other == nil || holds(other, cell) {
		return literal(cell)
	}
	text, shared := content(cell), 0
	for _, otherCell := range other {
		otherText, length := content(otherCell), 0
		for length < min(len(text), len(otherText)) && text[length] == otherText[length] {
			length++
		}
		shared = max(shared, length)
	}
	if utf8.RuneCountInString(text[:shared]) < cellLength {
		return literal(cell)
	}
	start := shared - leadLength
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	opening, _, _ := strings.Cut(literal(cell), "'")
	return opening + "'…" + shorten(text[start:], cellLength) + "'"
}

// content is what stands between a literal's quotes.
func content(cell dataset.Value) string {
	if blob, ok := cell.([]byte); ok {
		return hex.EncodeToString(blob)
	}
	text, _ := cell.(string)
	return text
}

// literal shows a cell's type as well as its value, since 1 is not '1'.
func literal(cell dataset.Value) string {
	switch cell := cell.(type) {
	case nil:
		return "NULL"
	case single:
		return literal(float64(cell))
	case float64:
		if whole, ok := asInteger(cell); ok {
			return fmt.Sprint(whole, ".0")
		}
		if size := math.Abs(cell); size >= 1 && size < 1e15 {
			return strconv.FormatFloat(cell, 'f', -1, 64)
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
