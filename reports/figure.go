package reports

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"textsql/evaluate"
	"textsql/internal/percent"
)

// The kinds of figure.
const (
	// Bars and Lines show metrics against a label, such as the engine or K.
	Bars  = "bars"
	Lines = "lines"
	// ROC, PR and Threshold show the link scores.
	ROC       = "roc"
	PR        = "pr"
	Threshold = "threshold"
	// Loss and Coverage show the logs of training and of bootstrapping.
	Loss     = "loss"
	Coverage = "coverage"
	// Lengths shows how long the questions and their golds are.
	Lengths = "lengths"
	// Candidates shows the first candidate, the vote and pass@k against k.
	Candidates = "candidates"
	// Cost shows a score against the cost of 1,000 answers.
	Cost = "cost"
)

// FigureKinds lists every kind of figure.
var FigureKinds = []string{Bars, Lines, ROC, PR, Threshold, Loss, Coverage, Lengths, Candidates, Cost}

// A FigureSpec chooses what a figure shows.
type FigureSpec struct {
	Name    string `yaml:"name"`
	Caption string `yaml:"caption"`
	Kind    string `yaml:"kind" option:"figure" help:"draw a figure of this <KIND>: bars, lines, roc, pr, threshold, loss, coverage, lengths, candidates, cost"`
	// X is the label along the axis of bars and lines, or the field of a log.
	X string `yaml:"x" option:"x" help:"the <LABEL> along a figure's axis (default system)"`
	// Series are the labels that tell bars or lines apart. Others are added where they must be.
	Series List `yaml:"series" option:"series" help:"the <LABELS> that tell a figure's bars or lines apart"`
	// Metrics are the metrics of bars and lines, or the fields of a log.
	Metrics List              `yaml:"metrics"`
	Where   Filter            `yaml:"where"`
	Titles  map[string]string `yaml:"titles"`
}

// A Figure is ready to write: panels side by side, under one legend.
type Figure struct {
	Name, Caption string
	Notes         []Note
	panels        []panel
}

type panel struct {
	xTitle, yTitle string
	// categories name the places 0, 1, ... of the x axis, if it is not numeric.
	categories []string
	series     []series
	bars       bool
	// dots marks each point, which suits a few measurements and not a curve.
	dots bool
	// scatter leaves out the lines, and starts the x axis at 0.
	scatter bool
	// unit fixes both axes to run from 0 to 1.
	unit bool
	// narrow fits the panel to a phone.
	narrow bool
}

type series struct {
	name   string
	points []point
}

// A point's low and high are equal if it has no interval.
type point struct{ x, y, low, high float64 }

// Check finds the mistakes in a spec that need no results to be seen.
func (s FigureSpec) Check() error {
	switch {
	case !slices.Contains(FigureKinds, s.Kind):
		return fmt.Errorf("unknown kind of figure %q: use %s", s.Kind, strings.Join(FigureKinds, ", "))
	case s.Kind == Lines && s.X == "":
		return errors.New("a figure of lines needs x, the label along its axis")
	case slices.Contains(s.Series, s.X):
		return fmt.Errorf("%s is both x and a series", s.X)
	}
	return nil
}

// Build draws up the figure from the entries, or for loss and coverage from the logs.
func (s FigureSpec) Build(entries []*Entry, logs []*Log) (*Figure, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	figure := &Figure{Name: cmp.Or(s.Name, s.Kind), Caption: s.Caption}
	var err error
	switch s.Kind {
	case Bars, Lines:
		err = s.chart(figure, entries)
	case ROC, PR, Threshold:
		err = s.curves(figure, entries)
	case Loss:
		err = s.history(figure, logs, "step", "loss")
	case Coverage:
		err = s.history(figure, logs, "round", "coverage")
	case Lengths:
		err = s.lengths(figure, entries)
	case Candidates:
		err = s.candidates(figure, entries)
	case Cost:
		err = s.cost(figure, entries)
	}
	if err != nil {
		return nil, err
	}
	return figure, nil
}

func (s FigureSpec) axisTitle(metric string) string {
	if isPercent(metric) {
		return title(metric, s.Titles) + " (%)"
	}
	return title(metric, s.Titles)
}

// seriesNames names each entry by the given labels, and by those others that
// are needed to tell the entries apart.
func seriesNames(entries []*Entry, labels []string) []string {
	if len(labels) == 0 {
		labels = []string{LabelSystem}
	}
	count := func(labels []string) int {
		return len(distinct(mapped(entries, func(entry *Entry) string { return entry.key(labels...) })))
	}
	for _, label := range labelsOf(entries) {
		wider := append(slices.Clip(labels), label)
		if !slices.Contains(labels, label) && (count(wider) > count(labels) || (label == LabelDataset && len(valuesOf(entries, label)) > 1)) {
			labels = wider
		}
	}
	return mapped(entries, func(entry *Entry) string {
		return joinNames(mapped(labels, func(label string) string {
			value := shownValue([]*Entry{entry}, label)
			if !math.IsNaN(number(value)) && label != LabelSystem {
				return label + " " + value
			}
			return value
		}))
	})
}

func (s FigureSpec) curves(figure *Figure, entries []*Entry) error {
	entries, err := choose(entries, s.Series, s.Where)
	if err != nil {
		return err
	}
	area := string(evaluate.PRAUC)
	if s.Kind == ROC {
		area = string(evaluate.ROCAUC)
	}
	entries = having(measuredOf(entries), area)
	if len(entries) == 0 {
		return errors.New("no system has link scores for both used and unused items")
	}
	var notes notebook
	curves := mapped(entries, func(entry *Entry) []evaluate.CurvePoint {
		notes.unmarked = append(notes.unmarked, measurement{entry: entry})
		return evaluate.LinkCurve(entry.Records)
	})
	labels := seriesNames(entries, s.Series)
	add := func(xTitle, yTitle string, trace func([]evaluate.CurvePoint) []point) {
		drawn := panel{xTitle: xTitle, yTitle: yTitle, unit: true}
		for i, entry := range entries {
			name := labels[i]
			if score, _ := entry.score(area); s.Kind != Threshold {
				name += fmt.Sprintf(" (%s %s)", title(area, nil), percent.Format(score, 1))
			}
			drawn.series = append(drawn.series, series{name, thinned(trace(curves[i]))})
		}
		figure.panels = append(figure.panels, drawn)
	}
	type curvePoint = evaluate.CurvePoint
	precision, recall := func(p curvePoint) float64 { return p.Precision }, func(p curvePoint) float64 { return p.Recall }
	threshold := func(p curvePoint) float64 { return p.Threshold }
	switch s.Kind {
	case ROC:
		add("False positive rate", "True positive rate", func(curve []curvePoint) []point {
			return append([]point{{}}, mapped(curve, func(p curvePoint) point { return point{x: p.FalsePositiveRate, y: p.Recall} })...)
		})
	case PR:
		add("Recall", "Precision", func(curve []curvePoint) []point { return steps(curve, recall, precision) })
	case Threshold:
		add("Threshold", "Precision", func(curve []curvePoint) []point { return steps(reversed(curve), threshold, precision) })
		add("Threshold", "Recall", func(curve []curvePoint) []point { return steps(reversed(curve), threshold, recall) })
	}
	figure.Notes = notes.notes(entries)
	return nil
}

// steps holds each y from the x before up to its own. Joining the points of a
// PR curve with slopes would promise precisions that no threshold gives.
func steps(curve []evaluate.CurvePoint, x, y func(evaluate.CurvePoint) float64) []point {
	var points []point
	from := 0.0
	for _, p := range curve {
		points = append(points, point{x: from, y: y(p)}, point{x: x(p), y: y(p)})
		from = x(p)
	}
	return points
}

// thinned drops the points of a unit curve that lie too close to the last to be seen.
func thinned(points []point) []point {
	const visible = 0.001
	kept := points[:1]
	for i, p := range points[1:] {
		if last := kept[len(kept)-1]; math.Abs(p.x-last.x)+math.Abs(p.y-last.y) >= visible || i == len(points)-2 {
			kept = append(kept, p)
		}
	}
	return kept
}

// mostLogPoints is the number of points that a long log is averaged down to.
const mostLogPoints = 200

func (s FigureSpec) history(figure *Figure, logs []*Log, x, y string) error {
	x, fields := cmp.Or(s.X, x), s.Metrics
	if len(fields) == 0 {
		fields = List{y}
	}
	trace := func(log *Log, field string) (points []point) {
		for _, line := range log.Lines {
			at, hasX := line[x]
			if value, hasY := line[field]; hasX && hasY {
				points = append(points, point{x: at, y: value})
			}
		}
		return points
	}
	logs = slices.DeleteFunc(slices.Clone(logs), func(log *Log) bool {
		return !s.Where.keeps(log.Labels) || !slices.ContainsFunc(fields, func(field string) bool { return trace(log, field) != nil })
	})
	if len(logs) == 0 {
		return fmt.Errorf("no log has lines with %s and %s", x, strings.Join(fields, " or "))
	}
	labels := seriesNames(mapped(logs, func(log *Log) *Entry { return &Entry{Labels: log.Labels} }), s.Series)
	averaged := false
	for _, field := range fields {
		drawn := panel{xTitle: title(x, s.Titles), yTitle: title(field, s.Titles), dots: s.Kind == Coverage}
		scale := 1.0
		if field == "coverage" {
			scale, drawn.yTitle = 100, drawn.yTitle+" (%)"
		}
		for i, log := range logs {
			line, points := series{name: labels[i]}, trace(log, field)
			for window := range slices.Chunk(points, 1+max(0, len(points)-1)/mostLogPoints) {
				var mean point
				for _, p := range window {
					mean.x += p.x / float64(len(window))
					mean.y += scale * p.y / float64(len(window))
				}
				line.points, averaged = append(line.points, mean), averaged || len(window) > 1
			}
			drawn.series = append(drawn.series, line)
		}
		figure.panels = append(figure.panels, drawn)
	}
	if averaged {
		figure.Notes = []Note{{Text: "Each point is the mean of neighbouring lines of the log."}}
	}
	return nil
}

func (s FigureSpec) lengths(figure *Figure, entries []*Entry) error {
	entries, err := choose(entries, nil, s.Where)
	if err != nil {
		return err
	}
	datasets := groupBy(measuredOf(entries), func(entry *Entry) string { return entry.Labels[LabelDataset] })
	if len(datasets) == 0 {
		return errors.New("there is no run to take the examples from")
	}
	add := func(xTitle string, text func(*evaluate.Example) string) {
		drawn := panel{xTitle: xTitle, yTitle: "Examples (%)"}
		for _, group := range datasets {
			records := group[0].Records
			lengths := mapped(records, func(record evaluate.Record) int { return len(strings.Fields(text(record.Example))) })
			shares := make([]float64, slices.Max(append(lengths, 0))+2)
			for _, length := range lengths {
				shares[length] += 100 / float64(len(records))
			}
			line := series{name: group[0].Labels[LabelDataset]}
			for length, share := range shares {
				line.points = append(line.points, point{x: max(0, float64(length)-0.5), y: share}, point{x: float64(length) + 0.5, y: share})
			}
			drawn.series = append(drawn.series, line)
		}
		figure.panels = append(figure.panels, drawn)
	}
	add("Words in the question", func(example *evaluate.Example) string { return example.Question })
	add("Words in the gold SQL", func(example *evaluate.Example) string { return example.Gold })
	return nil
}
