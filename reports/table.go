// Package reports turns scored runs into tables, figures and an HTML report.
//
// Every result is an [Entry] with labels such as system, dataset and engine. A
// [TableSpec] or a [FigureSpec] chooses among the labels and the metrics; the
// [Table] or [Figure] that comes of it is written in any of the formats.
package reports

import (
	"slices"
	"strings"
	"unicode"
)

// A Table is laid out and ready to write. All its strings are plain text,
// which each format escapes in its own way.
type Table struct {
	// Name identifies the table in a file name and a LaTeX label.
	Name    string
	Caption string
	// Stubs are the headings of the leading columns, which name the rows.
	Stubs   []string
	Columns []Column
	Rows    []Row
	// Notes say where the numbers come from.
	Notes []Note
	// Legend explains spreads, intervals and differences.
	Legend []string
}

// A Column has a name, under a heading that neighbours with the same Group share.
type Column struct{ Group, Name string }

// A Row has one name for each stub and one cell for each column. Neighbours
// with the same Group form a block under that heading.
type Row struct {
	Group string
	Names []string
	Cells []Cell

	// details are further fields, which only JSON has room for.
	details map[string]any
}

// A Rank is a cell's place within its column and block.
type Rank int

// The ranks that are shown.
const (
	Best Rank = iota + 1
	Second
)

// A Cell is one formatted number, and what qualifies it. Only Text is always set.
type Cell struct {
	Text string
	// Spread is the standard deviation over seeds.
	Spread string
	// Low and High bound the confidence interval.
	Low, High string
	// Difference is the signed distance from the baseline row.
	Difference string
	// Marks refer to the table's notes.
	Marks []string
	Rank  Rank

	metric string
	// labels place the number, whatever the headings call them.
	labels map[string]string
	// entry is set if the number is that of one entry.
	entry *Entry
}

// A Note applies to the cells that carry its Mark, or to all if it has none.
type Note struct{ Mark, Text string }

// The texts of cells that hold no number.
const (
	absent = "-"
	failed = "failed"
)

func (c Cell) isNumber() bool { return c.Text != absent && c.Text != failed }

// qualifiers returns what follows a cell's number and marks.
func (c Cell) qualifiers() string {
	var text string
	if c.Spread != "" {
		text += " ± " + c.Spread
	}
	if c.Low != "" {
		text += " [" + c.Low + ", " + c.High + "]"
	}
	if c.Difference != "" {
		text += " (" + c.Difference + ")"
	}
	return text
}

// heading is the column's name in formats that have a single header row.
func (c Column) heading() string {
	if c.Group != "" && c.Name != "" {
		return c.Group + ": " + c.Name
	}
	return c.Group + c.Name
}

// A span is a run of neighbouring columns under one heading.
type span struct {
	heading      string
	first, count int
}

// spans returns the upper header row, or nothing if no column has a group.
func (t *Table) spans() []span {
	if !slices.ContainsFunc(t.Columns, func(column Column) bool { return column.Group != "" }) {
		return nil
	}
	var spans []span
	for i, column := range t.Columns {
		if i == 0 || column.Group != t.Columns[i-1].Group {
			spans = append(spans, span{heading: column.Group, first: i})
		}
		spans[len(spans)-1].count++
	}
	return spans
}

// startsBlock reports whether a block's heading goes before row i.
func (t *Table) startsBlock(i int) bool {
	if i == 0 {
		return t.Rows[0].Group != ""
	}
	return t.Rows[i].Group != t.Rows[i-1].Group
}

// footnotes returns what is written under the table.
func (t *Table) footnotes() []Note {
	notes := slices.Clone(t.Notes)
	if len(t.Legend) > 0 {
		notes = append(notes, Note{Text: strings.Join(t.Legend, " ")})
	}
	return notes
}

// oneLine replaces line breaks and other control characters, which would
// break a row or drive a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}
