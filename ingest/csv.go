package ingest

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// titleLines is how far down a header is looked for.
const titleLines = 100

// A header is the row of column names in a CSV file or a sheet.
type header struct {
	offset, line int
	separator    rune
	names        []string
	fields       []field
	ranks        []int8
}

// findHeader returns the first row that passes the test, under
// whichever separator makes it do so. Whatever stands above it is a title.
func (t *textFile) findHeader(wanted headerTest) *header {
	offset, number := 0, 0
	for line := range bytes.Lines(t.head()) {
		if number++; number > titleLines {
			break
		}
		for _, separator := range ",;\t|" {
			if !bytes.ContainsRune(line, separator) && (separator != ',' || bytes.ContainsAny(line, ";\t|")) {
				continue
			}
			candidate := header{offset: offset, line: number, separator: separator}
			if candidate.read(line, t.fields) && wanted(&candidate) {
				return &candidate
			}
		}
		offset += len(line)
	}
	return nil
}

func (h *header) read(line []byte, fields fieldMap) bool {
	names, err := h.reader(bytes.NewReader(line)).Read()
	h.name(names, fields)
	return err == nil
}

func (h *header) name(names []string, fields fieldMap) {
	for _, name := range names {
		f, rank := fields.named(name)
		h.names, h.fields, h.ranks = append(h.names, strings.TrimSpace(name)), append(h.fields, f), append(h.ranks, rank)
	}
}

func (h *header) has(wanted field) bool {
	for i, f := range h.fields {
		if h.ranks[i] > 0 && f == wanted {
			return true
		}
	}
	return false
}

// A headerTest tells a file's header from the lines above it.
type headerTest func(*header) bool

func naming(wanted ...field) headerTest {
	return func(h *header) bool { return !slices.ContainsFunc(wanted, func(f field) bool { return !h.has(f) }) }
}

func (h *header) reader(text io.Reader) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma = h.separator
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true // People type WHERE a = "x" in a cell without quoting the cell.
	reader.TrimLeadingSpace = h.separator != '\t'
	return reader
}

func (h *header) checkRepeats() error {
	for i := range h.names {
		for j := range i {
			if h.ranks[i] > 0 && h.fields[i] == h.fields[j] && h.ranks[i] == h.ranks[j] {
				return atLine(h.line, fmt.Errorf("the columns %q and %q mean the same: rename or remove one", h.names[j], h.names[i]))
			}
		}
	}
	return nil
}

// A rowBuffer keeps what has been read and not yet taken, up to the limit on a record.
type rowBuffer struct{ bytes.Buffer }

func (b *rowBuffer) Write(data []byte) (int, error) {
	if b.Len() > MaxRecordBytes {
		return 0, errRecordTooLong
	}
	return b.Buffer.Write(data)
}

// csvRecords yields the rows below the header that has the wanted fields, which
// columns spells out for the message that there is none. It calls misshapen
// for a row that does not fit the header, and stops if that returns an error.
// Empty rows are skipped, but in a file of one column they are empty cells.
func csvRecords(text *textFile, columns string, misshapen func(error) error, wanted headerTest) iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		header := text.findHeader(wanted)
		if header == nil {
			first, _, _ := strings.Cut(strings.TrimSpace(string(text.head())), "\n")
			hint := ""
			if text.fields != nil {
				hint = " (--field ROLE=NAME maps other names)"
			}
			return fmt.Errorf("found no header row that names %s; the file starts with %.80q%s", columns, first, hint)
		}
		if err := header.checkRepeats(); err != nil {
			return err
		}
		if _, err := text.Discard(header.offset); err != nil {
			return err
		}
		var raw rowBuffer
		reader := header.reader(io.TeeReader(&quoteMender{text: text.Reader, separator: byte(header.separator)}, &raw))
		for {
			start := reader.InputOffset()
			cells, err := reader.Read()
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			written := raw.Next(int(reader.InputOffset() - start))
			for range header.emptyCellsBefore(written) {
				if !emit(header.newRow(0)) {
					return nil
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			line, _ := reader.FieldPos(0)
			row := header.newRow(header.line + line - 1)
			if err := header.checkRow(cells, written); err != nil {
				if err := misshapen(row.errorf("%w", err)); err != nil {
					return err
				}
			}
			if header.fill(row, cells) && !emit(row) {
				return nil
			}
		}
	})
}

// emptyCellsBefore counts the blank lines that encoding/csv passed over on its way to a row of one column.
func (h *header) emptyCellsBefore(written []byte) int {
	if len(h.names) > 1 {
		return 0
	}
	return bytes.Count(bytes.TrimSuffix(written, bytes.TrimLeft(written, "\r\n")), []byte("\n"))
}

// newRow returns a row that has the header's fields, all empty.
func (h *header) newRow(line int) *record {
	row := &record{unit: "line", place: line, names: h.names, loneCell: len(h.names) == 1}
	for i, f := range h.fields {
		row.ranks[f] = max(row.ranks[f], h.ranks[i])
		row.cells = append(row.cells, cell{path: h.names[i]})
	}
	return row
}

func stopAtMisshapenRow(err error) error { return err }

func (h *header) checkRow(cells []string, raw []byte) error {
	// Lenient quoting would let one stray quote swallow the rows below it.
	if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
		strict := h.reader(bytes.NewReader(raw))
		strict.LazyQuotes = false
		if _, err := strict.Read(); errors.Is(err, csv.ErrQuote) {
			return errors.New(`a quoted cell is not closed: write a quote within it as ""`)
		}
	}
	for i, cell := range cells {
		if i >= len(h.names) && strings.TrimSpace(cell) != "" {
			return fmt.Errorf("the row has %d cells and the header %d: put quotes around a cell that holds %q", len(cells), len(h.names), h.separator)
		}
	}
	return nil
}

// fill reports false for an empty row of several cells and for the header, which joined files repeat.
func (h *header) fill(row *record, cells []string) bool {
	empty, isHeader := true, true
	for i, name := range h.names {
		cell := ""
		if i < len(cells) {
			cell = strings.TrimSpace(cells[i])
		}
		empty, isHeader = empty && cell == "", isHeader && strings.TrimPrefix(cell, "\ufeff") == name
		row.cells[i].text = cell
		if h.ranks[i] > 0 {
			row.set(h.fields[i], h.ranks[i], cell)
		}
	}
	return (!empty || len(h.names) == 1) && !isHeader
}
