package reports

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"strconv"
)

// WriteJSON writes an array of objects, keyed by label and metric name. A row gives one object
// for each value of the columns' labels, so a key is the same whatever the table's shape.
func (t *Table) WriteJSON(writer io.Writer) error {
	objects := []map[string]any{}
	for _, row := range t.Rows {
		byLabels := map[string]map[string]any{}
		for i, cell := range row.Cells {
			labels := cell.labels
			if labels == nil {
				labels = t.namesOf(row)
			}
			key := fmt.Sprintf("%q", labels)
			if byLabels[key] == nil {
				byLabels[key] = t.newObject(row, labels)
				objects = append(objects, byLabels[key])
			}
			cell.addTo(byLabels[key], cmp.Or(cell.metric, t.Columns[i].heading()))
		}
	}
	encoder := json.NewEncoder(writer)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(objects)
}

// namesOf stands in for the labels of a table that no TableSpec built.
func (t *Table) namesOf(row Row) map[string]string {
	labels := map[string]string{}
	for i, stub := range t.Stubs {
		labels[stub] = row.Names[i]
	}
	return labels
}

func (t *Table) newObject(row Row, labels map[string]string) map[string]any {
	object := map[string]any{}
	for label, value := range labels {
		object[label] = value
	}
	if notes := t.notesOn(row); notes != "" {
		object["notes"] = notes
	}
	maps.Copy(object, row.details)
	return object
}

// addTo gives a cell without a number the value null.
func (c Cell) addTo(object map[string]any, key string) {
	object[key] = nil
	for suffix, text := range map[string]string{"": c.Text, "_sd": c.Spread, "_low": c.Low, "_high": c.High, "_difference": c.Difference} {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			object[key+suffix] = number
		}
	}
}

// commonLabels returns the labels on which all the entries agree.
func commonLabels(entries []*Entry) map[string]string {
	labels := maps.Clone(entries[0].Labels)
	for _, entry := range entries {
		maps.DeleteFunc(labels, func(label, value string) bool { return entry.Labels[label] != value })
	}
	return labels
}

// labelsOfCell adds the labels that place a cell to those of the whole table.
func (g *grid) labelsOfCell(common map[string]string, row gridRow, column gridColumn) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, common)
	for _, label := range g.labels() {
		labels[label] = row.entries[0].Labels[label]
	}
	for _, label := range g.columnLabels {
		labels[label] = "average"
		if !column.isAverage() {
			labels[label] = column.entries[0].Labels[label]
		}
	}
	return labels
}
