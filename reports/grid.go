package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// A grid is the entries arranged by labels, behind both a table and a chart.
type grid struct {
	entries []*Entry
	// The block labels lead the rows' own.
	blockLabels, rowLabels, columnLabels []string
	rows                                 []gridRow
	columns                              []gridColumn
}

// A gridRow holds measured entries or reported ones, never both.
type gridRow struct {
	entries []*Entry
	cells   []gridCell
}

type gridColumn struct {
	entries []*Entry
	metric  string
	// averaged holds the places of the columns that this one is the mean of.
	averaged []int
}

// A gridCell is one metric of entries that differ in nothing but the seed.
type gridCell struct {
	// entries have a number, and failures have none.
	entries, failures []*Entry
	// spread is the standard deviation over several entries.
	value, spread float64
}

func (c gridCell) filled() bool { return len(c.entries) > 0 }

// interval is that of a lone entry. Several seeds have their spread instead.
func (c gridCell) interval(metric string) (low, high float64, found bool) {
	if len(c.entries) != 1 {
		return 0, 0, false
	}
	return c.entries[0].interval(metric)
}

func arrange(entries []*Entry, spec TableSpec) (*grid, error) {
	entries, err := choose(entries, slices.Concat(spec.Group, spec.Rows, spec.Columns), spec.Where)
	if err != nil {
		return nil, err
	}
	metrics, err := resolveMetrics(entries, spec.Metrics)
	if err != nil {
		return nil, err
	}
	g := &grid{entries: entries, blockLabels: spec.Group, rowLabels: spec.Rows, columnLabels: spec.Columns}
	if spec.Columns == nil {
		g.columnLabels = slices.DeleteFunc(defaultColumns(entries), g.shows)
	}
	if len(spec.Rows) == 0 && !g.shows(LabelSystem) {
		g.rowLabels = []string{LabelSystem}
	}
	if len(g.rowLabels) == 0 {
		g.columnLabels = slices.DeleteFunc(slices.Clone(g.columnLabels), func(label string) bool { return label == LabelDataset })
		g.rowLabels = []string{LabelDataset}
	}
	g.separateUnlikeEntries(spec.Where)

	for _, group := range ordered(entries, g.columnLabels, spec.Where, func(*Entry) bool { return false }) {
		allFailed := len(measuredOf(group)) == 0 && anyFailed(group)
		for i, metric := range metrics {
			if anyHas(group, metric) || (allFailed && (i == 0 || len(spec.Metrics) > 0)) {
				g.columns = append(g.columns, gridColumn{entries: group, metric: metric})
			}
		}
	}
	if len(g.columns) == 0 {
		return nil, fmt.Errorf("none of the results has a value for %s", strings.Join(metrics, " or "))
	}
	reported := func(entry *Entry) bool { return entry.Citation != "" }
	for _, group := range ordered(entries, slices.Concat(g.blockLabels, g.rowLabels), spec.Where, reported) {
		row := gridRow{group, g.cells(group)}
		// A publication is quoted only for what it has of this table.
		if !reported(group[0]) || slices.ContainsFunc(row.cells, gridCell.filled) {
			g.rows = append(g.rows, row)
		}
	}
	g.rows = slices.Concat(g.blocks()...)
	return g, nil
}

// defaultColumns keeps apart what cannot be compared: data sets, and the engines and rules of one data set.
func defaultColumns(entries []*Entry) []string {
	var labels []string
	if len(valuesOf(entries, LabelDataset)) > 1 {
		labels = append(labels, LabelDataset)
	}
	for _, label := range []string{LabelEngine, LabelRule} {
		known := slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool { return entry.Run == nil && entry.Labels[label] == "" })
		datasets := groupBy(known, func(entry *Entry) string { return entry.Labels[LabelDataset] })
		if slices.ContainsFunc(datasets, func(group []*Entry) bool { return len(valuesOf(group, label)) > 1 }) {
			labels = append(labels, label)
		}
	}
	return labels
}

func (g *grid) labels() []string { return slices.Concat(g.blockLabels, g.rowLabels, g.columnLabels) }

func (g *grid) shows(label string) bool { return slices.Contains(g.labels(), label) }

// separateUnlikeEntries adds to the rows each label in which the entries of one
// cell would differ, so that nothing but seeds is ever averaged.
func (g *grid) separateUnlikeEntries(where Filter) {
	for _, label := range labelsOf(g.entries) {
		cells := groupBy(g.entries, func(entry *Entry) string {
			return fmt.Sprint(entry.Citation != "", entry.key(g.labels()...))
		})
		differ := func(cell []*Entry) bool {
			// A failed entry need not know the rule and engine that it would have had.
			if label == LabelRule || label == LabelEngine {
				cell = slices.DeleteFunc(slices.Clone(cell), func(entry *Entry) bool { return entry.Failure != "" && entry.Labels[label] == "" })
			}
			return len(valuesOf(cell, label)) > 1
		}
		// A table of one slice says which.
		hiddenSlice := isSlice(label) && where[label] != nil && !g.shows(label)
		if label != LabelSeed && (hiddenSlice || slices.ContainsFunc(cells, differ)) {
			g.rowLabels = append(slices.Clip(g.rowLabels), label)
		}
	}
}

// ordered groups the entries that agree on the labels and on apart. Values come
// in the filter's order, else in that of first use; the whole follows its slices.
func ordered(entries []*Entry, labels []string, where Filter, apart func(*Entry) bool) [][]*Entry {
	groups := groupBy(entries, func(entry *Entry) string { return fmt.Sprint(apart(entry), entry.key(labels...)) })
	orders := mapped(labels, func(label string) []string {
		if where[label] != nil {
			return where[label]
		} else if !isSlice(label) {
			return valuesOf(entries, label)
		}
		return append(slices.DeleteFunc(valuesOf(entries, label), func(value string) bool { return value == wholeSlice }), wholeSlice)
	})
	places := mapped(orders, func(order []string) map[string]int {
		places := map[string]int{}
		for place, value := range slices.Backward(order) {
			places[value] = place + 1
		}
		return places
	})
	slices.SortStableFunc(groups, func(a, b []*Entry) int {
		for i, label := range labels {
			if order := cmp.Compare(places[i][a[0].Labels[label]], places[i][b[0].Labels[label]]); order != 0 {
				return order
			}
		}
		return 0
	})
	return groups
}

func (g *grid) cells(row []*Entry) []gridCell {
	byColumn := map[string][]*Entry{}
	for _, entry := range row {
		key := entry.key(g.columnLabels...)
		byColumn[key] = append(byColumn[key], entry)
	}
	return mapped(g.columns, func(column gridColumn) gridCell {
		return newCell(byColumn[column.entries[0].key(g.columnLabels...)], column.metric)
	})
}

func newCell(entries []*Entry, metric string) gridCell {
	var cell gridCell
	var values []float64
	for _, entry := range entries {
		if entry.Failure != "" {
			cell.failures = append(cell.failures, entry)
		} else if score, found := entry.score(metric); found {
			cell.entries, cell.value, values = append(cell.entries, entry), score, append(values, score)
		}
	}
	if len(values) > 1 {
		cell.value, cell.spread = stat.MeanStdDev(values, nil)
	}
	return cell
}

func (g *grid) blocks() [][]gridRow {
	return groupBy(g.rows, func(row gridRow) string { return row.entries[0].key(g.blockLabels...) })
}

// sortBy orders each block from best to worst in the first column that has the metric.
func (g *grid) sortBy(metric string) error {
	column := slices.IndexFunc(g.columns, func(column gridColumn) bool { return column.metric == metric })
	if column < 0 {
		return fmt.Errorf("cannot sort by %q: the table has no such column", metric)
	}
	blocks, sign := g.blocks(), cmp.Or(direction(metric), 1)
	for _, block := range blocks {
		slices.SortStableFunc(block, func(a, b gridRow) int {
			first, second := a.cells[column], b.cells[column]
			return cmp.Or(
				cmp.Compare(min(1, len(second.entries)), min(1, len(first.entries))),
				cmp.Compare(sign*second.value, sign*first.value))
		})
	}
	g.rows = slices.Concat(blocks...)
	return nil
}

// addAverages appends a column for each metric that has several: the mean of a
// row's numbers, where it has them all.
func (g *grid) addAverages() {
	var places []int
	for i, column := range g.columns {
		if !slices.ContainsFunc(g.columnLabels, func(label string) bool { return isSlice(label) && column.entries[0].Labels[label] == wholeSlice }) {
			places = append(places, i)
		}
	}
	for _, group := range groupBy(places, func(i int) string { return g.columns[i].metric }) {
		if len(group) < 2 {
			continue
		}
		g.columns = append(g.columns, gridColumn{metric: g.columns[group[0]].metric, averaged: group})
		for r := range g.rows {
			cells := mapped(group, func(i int) gridCell { return g.rows[r].cells[i] })
			var average gridCell
			if !slices.ContainsFunc(cells, func(cell gridCell) bool { return !cell.filled() }) {
				for _, cell := range cells {
					average.entries, average.failures = append(average.entries, cell.entries...), append(average.failures, cell.failures...)
					average.value += cell.value / float64(len(cells))
				}
			}
			g.rows[r].cells = append(g.rows[r].cells, average)
		}
	}
}

func (c gridColumn) isAverage() bool { return c.averaged != nil }
