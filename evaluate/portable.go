package evaluate

import (
	"strconv"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/engine"
)

// normalize returns a query's result in the form in which the judge compares it.
func (j Judge) normalize(result *engine.Result) *engine.Result {
	if j.AcrossEngines {
		return portableResult(result.Canonical())
	}
	return j.byType(result)
}

// portableResult gives one form to values that engines type differently.
func portableResult(result *engine.Result) *engine.Result {
	rows := make([]row, len(result.Rows))
	for i, cells := range result.Rows {
		rows[i] = portableRow(cells)
	}
	return &engine.Result{Columns: result.Columns, Rows: rows, Float32: result.Float32}
}

// portableRow returns cells itself where nothing changes.
func portableRow(cells row) row {
	changed := cells
	for i, cell := range cells {
		if value, ok := portableCell(cell); ok {
			if &changed[0] == &cells[0] {
				changed = append(row(nil), cells...)
			}
			changed[i] = value
		}
	}
	return changed
}

func portableCell(cell dataset.Value) (value dataset.Value, changed bool) {
	switch cell := cell.(type) {
	case string:
		return portableText(cell)
	case []byte:
		// A server holds text that is not UTF-8, and the rest of its column, as blobs.
		if value, ok := portableText(string(cell)); ok {
			return value, true
		}
		return string(cell), true
	}
	return nil, false
}

// portableText reads text that is exactly how a number or a moment is written.
// SQLite keeps dates as text, and a column of mixed types is text on a server.
// Other spellings, such as the code 007, stay as they are.
func portableText(text string) (dataset.Value, bool) {
	if text == "" || len(text) > len(time.RFC3339Nano) || text[0] != '-' && (text[0] < '0' || text[0] > '9') {
		return nil, false
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, strconv.FormatInt(whole, 10) == text
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number, strings.Contains(text, ".") && strconv.FormatFloat(number, 'f', -1, 64) == strings.TrimSuffix(text, ".0")
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock.Format("15:04:05.999999999"), true
		}
	}
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04", time.DateTime + "Z07:00", time.DateTime + "Z07"} {
		if moment, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return strings.TrimSuffix(moment.UTC().Format(time.DateTime+".999999999"), " 00:00:00"), true
		}
	}
	return nil, false
}
