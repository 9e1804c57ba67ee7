package reports

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A chart draws a table's numbers as bars or lines, so that a figure and a table always agree.
type chart struct {
	grid *grid
	x    string
	// places are the groups of entries along the x axis.
	places   [][]*Entry
	notebook notebook
	// whiskers says what the whiskers so far stand for.
	whiskers []string
}

func (s FigureSpec) chart(figure *Figure, entries []*Entry) error {
	x, metrics := cmp.Or(s.X, LabelSystem), s.Metrics
	if len(metrics) == 0 {
		metrics = List{string(mainMetric(entries))}
	}
	g, err := arrange(entries, TableSpec{Rows: s.Series, Columns: List{x}, Metrics: metrics, Where: s.Where})
	if err != nil {
		return err
	}
	c := &chart{grid: g, x: x, places: ordered(g.entries, []string{x}, s.Where, func(*Entry) bool { return false })}
	along := func(place []*Entry) float64 { return number(place[0].Labels[x]) }
	if s.Where[x] == nil && !slices.ContainsFunc(mapped(c.places, along), math.IsNaN) {
		slices.SortFunc(c.places, func(a, b []*Entry) int { return cmp.Compare(along(a), along(b)) })
	}
	metrics = distinct(mapped(g.columns, func(column gridColumn) string { return column.metric }))
	// One system's percentages share a panel, as precision, recall and EX do in a sweep.
	shared := len(g.rows) == 1 && len(metrics) > 1 && !slices.ContainsFunc(metrics, func(metric string) bool { return !isPercent(metric) })
	for _, metric := range metrics {
		if !shared || len(figure.panels) == 0 {
			figure.panels = append(figure.panels, panel{
				xTitle: title(x, s.Titles), yTitle: s.axisTitle(metric), bars: s.Kind == Bars, dots: true,
				categories: mapped(c.places, func(place []*Entry) string { return shownValue(place, x) }),
			})
		}
		target := &figure.panels[len(figure.panels)-1]
		for _, row := range g.rows {
			line := c.series(row, metric, target.categories)
			if shared {
				line.name, target.yTitle = title(metric, s.Titles), "%"
			}
			target.series = append(target.series, line)
		}
	}
	figure.Notes = c.notebook.notes(g.entries)
	if s.Kind == Bars && len(c.whiskers) > 0 {
		figure.Notes = append(figure.Notes, Note{Text: "Whiskers: " + strings.Join(distinct(c.whiskers), ", else ") + "."})
	}
	return nil
}

// series traces one row. Its marks go on its name, or on the categories if there is no other row.
func (c *chart) series(row gridRow, metric string, categories []string) series {
	g := c.grid
	var columns []int
	for i, column := range g.columns {
		if column.metric == metric {
			columns = append(columns, i)
		}
	}
	mixed := g.mixed(columns...)
	var points []point
	var marks []string
	for place, entries := range c.places {
		column := slices.IndexFunc(g.columns, func(column gridColumn) bool {
			return column.metric == metric && column.entries[0].key(c.x) == entries[0].key(c.x)
		})
		if column < 0 {
			continue
		}
		cell := row.cells[column]
		if own := c.notebook.marksOf(g, cell, metric, mixed); len(g.rows) == 1 {
			categories[place] = withMarks(categories[place], own)
		} else {
			marks = append(marks, own...)
		}
		if !cell.filled() {
			continue
		}
		at := point{float64(place), cell.value, cell.value - cell.spread, cell.value + cell.spread}
		if len(cell.entries) > 1 {
			c.whiskers = slices.Insert(c.whiskers, 0, "the standard deviation where there are several seeds")
		} else if low, high, found := cell.interval(metric); found {
			at.low, at.high, c.whiskers = low, high, append(c.whiskers, "the 95% confidence interval")
		}
		points = append(points, at)
	}
	return series{withMarks(shownValues(row.entries, g.rowLabels), distinct(marks)), points}
}

// number is NaN for text that is no number.
func number(text string) float64 {
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value
	}
	return math.NaN()
}

func withMarks(name string, marks []string) string {
	if suffix := " " + bracketed(marks); len(marks) > 0 && !strings.HasSuffix(name, suffix) {
		return name + suffix
	}
	return name
}
