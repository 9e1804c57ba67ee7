package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"textsql/evaluate"
	"textsql/internal/percent"
)

// significance is the p-value under which a difference is marked.
const significance = 0.05

// The choices of TableSpec.Rank.
const (
	RankMeasured = "measured"
	RankAll      = "all"
	RankNone     = "none"
)

// A TableSpec chooses the shape of a table. The zero value gives a row for each
// system and the usual metrics under each data set.
type TableSpec struct {
	Name    string `yaml:"name" option:"label" help:"the LaTeX label, after tab: (default: from the caption)"`
	Caption string `yaml:"caption" option:"caption" help:"the table's caption"`
	// Rows, Columns and Group are labels, or dimensions of the examples such as
	// hardness. Group cuts the rows into blocks, each with its own best.
	Rows      List   `yaml:"rows" option:"rows" help:"the <LABELS> of the rows (default system)"`
	Columns   List   `yaml:"columns" option:"columns" help:"the <LABELS> of the columns (default: dataset, engine and rule where they differ)"`
	Group     List   `yaml:"group" option:"group" help:"cut the rows into blocks by these <LABELS>, each with its own best"`
	Metrics   List   `yaml:"metrics" option:"metrics" help:"the <METRICS> to show (default: the main ones that the runs have)"`
	Where     Filter `yaml:"where" option:"where" help:"keep the results with <LABEL=VALUE>; repeat it to allow more values, in that order"`
	Baseline  string `yaml:"baseline" option:"baseline" help:"show differences from the row of this <NAME>, with a paired test"`
	Intervals bool   `yaml:"intervals" option:"intervals" help:"show 95% confidence intervals"`
	Average   bool   `yaml:"average" option:"average" help:"add the mean over each metric's columns"`
	Sort      string `yaml:"sort" option:"sort" help:"order the rows by this <METRIC>, the best first"`
	// Digits is the number of decimals of a percentage, 1 if nil.
	Digits *int `yaml:"digits"`
	// Rank says which numbers compete for bold; RankMeasured if empty.
	Rank string `yaml:"rank" option:"rank" help:"which numbers compete for bold: measured, all or none"`
	// Titles replaces the headings of labels and metrics.
	Titles map[string]string `yaml:"titles"`
}

// Check finds the mistakes in a spec that need no results to be seen.
func (s TableSpec) Check() error {
	if !slices.Contains([]string{"", RankMeasured, RankAll, RankNone}, s.Rank) {
		return fmt.Errorf("rank is %q: use measured, all or none", s.Rank)
	}
	if s.Digits != nil && (*s.Digits < 0 || *s.Digits > 6) {
		return fmt.Errorf("digits is %d: use 0 to 6", *s.Digits)
	}
	if labels := slices.Concat(s.Group, s.Rows, s.Columns); len(distinct(labels)) < len(labels) {
		return fmt.Errorf("a label is used twice among the group, rows and columns: %s", strings.Join(labels, ", "))
	}
	return nil
}

func (s TableSpec) digits() int {
	if s.Digits == nil {
		return 1
	}
	return *s.Digits
}

// Build lays out the entries as the spec asks. Entries that differ only in
// their seed share a cell; any other label in which they differ is added to the rows.
func (s TableSpec) Build(entries []*Entry) (*Table, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	g, err := arrange(entries, s)
	if err != nil {
		return nil, err
	}
	if s.Sort != "" {
		if err := g.sortBy(s.Sort); err != nil {
			return nil, err
		}
	}
	if s.Average {
		g.addAverages()
	}
	b := &builder{spec: s, grid: g, table: &Table{Name: cmp.Or(s.Name, s.Caption), Caption: s.Caption}}
	b.writeHeadings()
	common := commonLabels(g.entries)
	for column := range g.columns {
		b.writeNumbers(column, common)
		b.rank(column)
	}
	if s.Baseline != "" {
		if err := b.compare(); err != nil {
			return nil, err
		}
	}
	b.table.Notes = b.notebook.notes(g.entries)
	b.writeLegend()
	return b.table, nil
}

// A builder turns a grid's numbers into a table's text.
type builder struct {
	spec     TableSpec
	grid     *grid
	table    *Table
	notebook notebook
	// seeds holds the number of seeds behind each mean.
	seeds []int
}

func (b *builder) writeHeadings() {
	g, titled := b.grid, func(name string) string { return title(name, b.spec.Titles) }
	b.table.Stubs = mapped(g.rowLabels, titled)
	oneMetric := len(distinct(mapped(g.columns, func(column gridColumn) string { return column.metric }))) == 1
	for _, column := range g.columns {
		heading := Column{"Average", titled(column.metric)}
		if !column.isAverage() {
			heading.Group = shownValues(column.entries, g.columnLabels)
		}
		if oneMetric && heading.Group != "" {
			heading = Column{heading.Name, heading.Group}
		}
		b.table.Columns = append(b.table.Columns, heading)
	}
	for _, row := range g.rows {
		b.table.Rows = append(b.table.Rows, Row{
			Group: shownValues(row.entries, g.blockLabels),
			Names: mapped(g.rowLabels, func(label string) string { return shownValue(row.entries, label) }),
			Cells: make([]Cell, len(g.columns)),
		})
	}
}

// formatter returns how the numbers of a column are written.
func (b *builder) formatter(column int) func(float64) string {
	metric, digits := b.grid.columns[column].metric, 2
	whole := !slices.ContainsFunc(b.grid.rows, func(row gridRow) bool {
		cell := row.cells[column]
		return cell.value != math.Trunc(cell.value) || cell.spread != 0
	})
	switch {
	case isPercent(metric):
		digits = b.spec.digits()
	case whole, strings.HasSuffix(metric, "tokens"):
		digits = 0
	case isCount(metric):
		digits = 1
	case metric == metricCost: // The cheapest keeps two figures.
		for _, row := range b.grid.rows {
			if price := row.cells[column].value; price > 0 {
				digits = max(digits, min(6, 1-int(math.Floor(math.Log10(price)))))
			}
		}
	}
	return func(value float64) string { return strconv.FormatFloat(value, 'f', digits, 64) }
}

func (b *builder) writeNumbers(column int, common map[string]string) {
	format, heading := b.formatter(column), b.grid.columns[column]
	share := format
	if isPercent(heading.metric) {
		share = func(value float64) string { return percent.Format(value, b.spec.digits()) }
	}
	mixed := b.grid.mixed(column)
	for r, row := range b.grid.rows {
		source, cell := row.cells[column], Cell{Text: absent, metric: heading.metric, labels: b.grid.labelsOfCell(common, row, heading)}
		if !heading.isAverage() {
			cell.Marks = b.notebook.marksOf(b.grid, source, heading.metric, mixed)
		} else if source.filled() {
			cell.Marks = distinct(slices.Concat(mapped(heading.averaged, func(part int) []string { return b.table.Rows[r].Cells[part].Marks })...))
		}
		if len(source.entries) == 1 {
			cell.entry = source.entries[0]
		}
		if source.filled() {
			cell.Text = share(source.value)
		} else if len(source.failures) > 0 {
			cell.Text = failed
		}
		if len(source.entries) > 1 && !heading.isAverage() {
			cell.Spread = format(source.spread)
			b.seeds = append(b.seeds, len(source.entries))
		}
		if b.spec.Intervals {
			if low, high, found := source.interval(heading.metric); found {
				cell.Low, cell.High = share(low), share(high)
			}
		}
		b.table.Rows[r].Cells[column] = cell
	}
}

// rank marks the best and second best of each block. It compares the numbers as
// printed, so that two that read the same look the same.
func (b *builder) rank(column int) {
	metric := b.grid.columns[column].metric
	if b.spec.Rank == RankNone || direction(metric) == 0 {
		return
	}
	var rivals []int
	for r, row := range b.grid.rows {
		if row.cells[column].filled() && (row.entries[0].Citation == "" || b.spec.Rank == RankAll) {
			rivals = append(rivals, r)
		}
	}
	merit := func(r int) float64 {
		value, _ := strconv.ParseFloat(b.table.Rows[r].Cells[column].Text, 64)
		return value * direction(metric)
	}
	for _, contest := range groupBy(rivals, func(r int) [2]string {
		if b.spec.Rank == RankAll {
			return [2]string{b.table.Rows[r].Group}
		}
		return [2]string{b.table.Rows[r].Group, b.grid.rows[r].cells[column].comparable(metric)}
	}) {
		merits := distinct(mapped(contest, merit))
		slices.SortFunc(merits, func(a, b float64) int { return cmp.Compare(b, a) })
		for _, r := range contest {
			// The last is never singled out: of two, only the better is.
			if place := Rank(slices.Index(merits, merit(r)) + 1); place <= Second && int(place) < len(merits) {
				b.table.Rows[r].Cells[column].Rank = place
			}
		}
	}
}

// compare writes each number's difference from the baseline, and marks the significant ones.
func (b *builder) compare() error {
	var baselines []int
	for r, row := range b.grid.rows {
		if slices.ContainsFunc(b.grid.rowLabels, func(label string) bool { return row.entries[0].Labels[label] == b.spec.Baseline }) {
			baselines = append(baselines, r)
		}
	}
	if len(baselines) == 0 {
		return fmt.Errorf("the baseline %q names no row: use one of %q", b.spec.Baseline, valuesOf(b.grid.entries, b.grid.rowLabels[0]))
	}
	for column, heading := range b.grid.columns {
		format := b.formatter(column)
		for r, row := range b.grid.rows {
			source, cell := row.cells[column], &b.table.Rows[r].Cells[column]
			base, found := b.baselineOf(r, column, baselines)
			if !found || direction(heading.metric) == 0 {
				continue
			}
			cell.Difference = signed(format, source.value-base.value)
			if !heading.isAverage() && differsSignificantly(heading.metric, source.entries, base.entries) {
				text := fmt.Sprintf("Differs from %s with p < %g in a paired test on the same examples", b.spec.Baseline, significance)
				cell.Marks = append(cell.Marks, b.notebook.mark(text, func() string { return "*" }))
			}
		}
	}
	return nil
}

// baselineOf picks, of the baseline cells that a cell can be compared with, the
// one whose row shares the most labels with it.
func (b *builder) baselineOf(r, column int, baselines []int) (best gridCell, found bool) {
	row, metric := b.grid.rows[r], b.grid.columns[column].metric
	if !row.cells[column].filled() || slices.Contains(baselines, r) {
		return best, false
	}
	most := -1
	for _, candidate := range baselines {
		other := b.grid.rows[candidate]
		if cell := other.cells[column]; cell.filled() && cell.comparable(metric) == row.cells[column].comparable(metric) {
			shared := slices.DeleteFunc(b.grid.labels(), func(label string) bool {
				return slices.Contains(b.grid.columnLabels, label) || other.entries[0].Labels[label] != row.entries[0].Labels[label]
			})
			if len(shared) > most {
				best, most = cell, len(shared)
			}
		}
	}
	return best, most >= 0
}

func signed(format func(float64) string, value float64) string {
	switch text := format(math.Abs(value)); {
	case text == format(0):
		return text
	case value < 0:
		return "-" + text
	default:
		return "+" + text
	}
}

// differsSignificantly is false where no paired test applies, as to areas under curves.
func differsSignificantly(name string, first, second []*Entry) bool {
	metric := evaluate.Metric(name)
	if len(first) == 1 && len(second) == 1 {
		comparison, err := evaluate.PairedTest(metric, first[0].Records, second[0].Records)
		return err == nil && comparison.P < significance
	}
	// Means over seeds are fractions under any metric. Cells that are compared have the same examples.
	var firstMeans, secondMeans []float64
	for position := range first[0].Records {
		a, hasFirst := meanOverSeeds(metric, first, position)
		b, hasSecond := meanOverSeeds(metric, second, position)
		if hasFirst && hasSecond {
			firstMeans = append(firstMeans, a)
			secondMeans = append(secondMeans, b)
		}
	}
	return len(firstMeans) > 0 && evaluate.PairedTTest(firstMeans, secondMeans).P < significance
}

func meanOverSeeds(metric evaluate.Metric, entries []*Entry, position int) (mean float64, applies bool) {
	for _, entry := range entries {
		if position >= len(entry.Records) {
			return 0, false
		}
		value, applies := entry.Records[position].Value(metric)
		if !applies {
			return 0, false
		}
		mean += value / float64(len(entries))
	}
	return mean, true
}

func (b *builder) writeLegend() {
	add := func(text string) { b.table.Legend = append(b.table.Legend, text) }
	if len(b.seeds) > 0 {
		count := strconv.Itoa(slices.Max(b.seeds))
		if fewest := slices.Min(b.seeds); fewest != slices.Max(b.seeds) {
			count = fmt.Sprintf("%d to %s", fewest, count)
		}
		add("Mean ± standard deviation over " + count + " seeds.")
	}
	if b.spec.Intervals {
		add("In brackets: the 95% confidence interval.")
	}
	if b.spec.Baseline != "" {
		add("In parentheses: the difference from " + b.spec.Baseline + ".")
	}
}
