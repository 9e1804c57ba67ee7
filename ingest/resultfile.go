package ingest

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"textsql/engine"
)

// ReadResultFile returns the header and the rows of a query's result, cut into cells as pandas.read_csv
// cuts them. encoding/csv differs on text after a closing quote, on lines of spaces and on quoted line ends.
func ReadResultFile(path string) (header []string, rows [][]string, err error) {
	text, err := readText(path, engine.DefaultBytes)
	if err != nil {
		return nil, nil, err
	}
	if !utf8.ValidString(text) {
		return nil, nil, errors.New("the text is not UTF-8: save the file as UTF-8")
	}
	// labels counts the columns that have no name. Pandas takes those for the rows' labels.
	labels := 0
	for text != "" {
		if rest := strings.TrimLeft(text, " \t"); rest == "" || rest[0] == '\n' || rest[0] == '\r' {
			text = strings.TrimLeft(rest, "\r\n")
			continue
		}
		var cells []string
		if cells, text, err = cutResultRow(text); err != nil {
			return nil, nil, err
		}
		if header == nil {
			header = cells
			continue
		}
		if rows == nil {
			labels = max(0, len(cells)-len(header))
		}
		missing := labels + len(header) - len(cells)
		if missing < 0 {
			return nil, nil, fmt.Errorf("row %d has %d cells, and the header %d", len(rows)+1, len(cells), len(header))
		}
		rows = append(rows, append(cells, make([]string, missing)...)[labels:])
	}
	if header == nil {
		return nil, nil, errors.New("the file is empty, without even a header")
	}
	return header, rows, nil
}

func cutResultRow(text string) (cells []string, rest string, err error) {
	for {
		var quoted strings.Builder
		for strings.HasPrefix(text, `"`) {
			inside, after, closed := strings.Cut(text[1:], `"`)
			if !closed {
				return nil, "", errors.New("a quote is not closed")
			}
			quoted.WriteString(inside)
			text = after
			if strings.HasPrefix(text, `"`) {
				quoted.WriteByte('"')
			}
		}
		end := strings.IndexAny(text, ",\r\n")
		if end < 0 {
			return append(cells, quoted.String()+text), "", nil
		}
		cells = append(cells, quoted.String()+text[:end])
		if text[end] != ',' {
			return cells, text[end+1:], nil
		}
		text = text[end+1:]
	}
}
