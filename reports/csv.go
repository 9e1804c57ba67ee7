package reports

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
)

// WriteCSV writes one header row and one number a field. Spreads, intervals
// and differences get columns of their own, and each row ends with its notes.
func (t *Table) WriteCSV(writer io.Writer) error {
	records := make([][]string, 1+len(t.Rows))
	add := func(heading string, value func(Row) string) {
		records[0] = append(records[0], spreadsheetText(heading))
		for i, row := range t.Rows {
			records[i+1] = append(records[i+1], value(row))
		}
	}
	addIfUsed := func(heading string, value func(Row) string) {
		if slices.ContainsFunc(t.Rows, func(row Row) bool { return value(row) != "" }) {
			add(heading, value)
		}
	}
	addIfUsed("Group", func(row Row) string { return spreadsheetText(row.Group) })
	for i, stub := range t.Stubs {
		add(stub, func(row Row) string { return spreadsheetText(row.Names[i]) })
	}
	for i, column := range t.Columns {
		heading := column.heading()
		add(heading, func(row Row) string {
			if row.Cells[i].Text == absent {
				return ""
			}
			return row.Cells[i].Text
		})
		addIfUsed(heading+" SD", func(row Row) string { return row.Cells[i].Spread })
		addIfUsed(heading+" low", func(row Row) string { return row.Cells[i].Low })
		addIfUsed(heading+" high", func(row Row) string { return row.Cells[i].High })
		addIfUsed(heading+" difference", func(row Row) string { return strings.TrimPrefix(row.Cells[i].Difference, "+") })
	}
	addIfUsed("Notes", func(row Row) string { return spreadsheetText(t.notesOn(row)) })
	return csv.NewWriter(writer).WriteAll(records)
}

// notesOn spells out the notes that apply to a row, each with the columns that it marks.
func (t *Table) notesOn(row Row) string {
	var texts []string
	for _, note := range t.Notes {
		var headings []string
		for i, cell := range row.Cells {
			if slices.Contains(cell.Marks, note.Mark) {
				headings = append(headings, t.Columns[i].heading())
			}
		}
		if note.Mark == "" {
			texts = append(texts, note.Text)
		} else if len(headings) > 0 {
			texts = append(texts, "("+strings.Join(headings, "; ")+") "+note.Text)
		}
	}
	return strings.Join(texts, " ")
}

// spreadsheetText keeps a spreadsheet from taking text for a formula.
func spreadsheetText(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
