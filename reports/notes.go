package reports

import (
	"fmt"
	"slices"
	"strings"

	"textsql/evaluate"
)

// A basis is what a measured number depends on besides the system. Only
// numbers on one basis are ranked, subtracted or tested against each other.
type basis struct {
	dataset, engine, rule string
	ruleVersion           int
	// setting is the option of the run that bears on the metric, if any.
	setting string
}

func basisOf(entry *Entry, metric string) basis {
	basis := basis{entry.Labels[LabelDataset], entry.Labels[LabelEngine], entry.Labels[LabelRule], entry.Run.RuleVersion, ""}
	switch evaluate.Metric(metric) {
	case evaluate.LinkPrecision, evaluate.LinkRecall, evaluate.LinkF1:
		basis.setting = fmt.Sprintf("links from a score of %g", entry.Run.LinkThreshold)
	case evaluate.EXWitness:
		basis.setting = counted(entry.Run.Witnesses, "witness database")
	}
	return basis
}

// comparable returns a key that is equal for cells of a column whose numbers
// may be compared. It is empty for reported ones.
func (c gridCell) comparable(metric string) string {
	return strings.Join(distinct(mapped(measuredOf(c.entries), func(entry *Entry) string {
		return fmt.Sprint(basisOf(entry, metric), entry.key(names(evaluate.Dimensions)...))
	})), "\n")
}

// mixed reports whether the chosen columns have numbers on different bases, beyond what the headings say.
func (g *grid) mixed(chosen func(column int) bool) bool {
	var bases []basis
	for i, column := range g.columns {
		if !chosen(i) {
			continue
		}
		for _, row := range g.rows {
			for _, entry := range measuredOf(row.cells[i].entries) {
				bases = append(bases, g.unsaid(entry, column.metric))
			}
		}
	}
	return len(distinct(bases)) > 1
}

// unsaid returns the parts of an entry's basis that no heading gives.
func (g *grid) unsaid(entry *Entry, metric string) basis {
	basis := basisOf(entry, metric)
	if isLinkMetric(metric) && g.shows(labelThreshold) && number(entry.Labels[labelThreshold]) == entry.Run.LinkThreshold {
		basis.setting = ""
	}
	for label, part := range map[string]*string{LabelDataset: &basis.dataset, LabelEngine: &basis.engine, LabelRule: &basis.rule} {
		if g.shows(label) {
			*part = ""
		}
	}
	return basis
}

// describe says what entries of one data set and rule were scored on.
func describe(entries []*Entry, settings []string) string {
	run := entries[0].Run
	parts := []string{counted(len(run.Examples), "example")}
	if entries[0].engine == "" {
		parts = append(parts, "scored on text alone")
	} else {
		engines := distinct(mapped(entries, func(entry *Entry) string {
			versions := entry.Run.Provenance.Engines
			return strings.TrimSpace(entry.engine.Title() + " " + versions[string(entry.engine)])
		}))
		parts = append(parts, fmt.Sprintf("rule %s (version %d)", run.Rule, run.RuleVersion), "on "+strings.Join(engines, " and "))
	}
	parts = append(parts, slices.DeleteFunc(distinct(settings), func(setting string) bool { return setting == "" })...)
	text := entries[0].Labels[LabelDataset] + ": " + strings.Join(parts, ", ") + "."
	broken := 0
	for _, record := range run.Systems[0].Records {
		if record.Verdict == evaluate.GoldError {
			broken++
		}
	}
	if broken > 0 {
		text += fmt.Sprintf(" The gold does not run for %s, counted as wrong.", counted(broken, "example"))
	}
	return text
}

// A notebook hands out marks and collects the notes of one table or figure.
type notebook struct {
	marked []Note
	// unmarked holds the numbers whose basis the headings make plain.
	unmarked []measurement
	lettered int
	cited    int
}

type measurement struct {
	entry   *Entry
	setting string
}

// marksOf returns the marks of a cell, and takes note of its sources.
func (n *notebook) marksOf(g *grid, cell gridCell, metric string, mixed bool) []string {
	var marks []string
	for _, entry := range cell.entries {
		switch {
		case entry.Citation != "":
			marks = append(marks, n.mark("Reported, not measured here: "+entry.Citation, n.nextDagger))
		case entry.Run != nil && mixed:
			marks = append(marks, n.mark(describe([]*Entry{entry}, []string{basisOf(entry, metric).setting}), n.nextLetter))
		case entry.Run != nil:
			n.unmarked = append(n.unmarked, measurement{entry, g.unsaid(entry, metric).setting})
		}
	}
	for _, entry := range cell.failures {
		text := "Failed: " + entry.Failure
		if cell.filled() {
			text = "Leaves out a seed that failed: " + entry.Failure
		}
		marks = append(marks, n.mark(text, n.nextLetter))
	}
	return distinct(marks)
}

// mark returns the mark of the note with this text, which is added if it is new.
func (n *notebook) mark(text string, next func() string) string {
	if !strings.HasSuffix(text, ".") {
		text += "."
	}
	if i := slices.IndexFunc(n.marked, func(note Note) bool { return note.Text == text }); i >= 0 {
		return n.marked[i].Mark
	}
	n.marked = append(n.marked, Note{next(), text})
	return n.marked[len(n.marked)-1].Mark
}

func (n *notebook) nextLetter() string {
	n.lettered++
	return strings.Repeat(string(rune('a'+(n.lettered-1)%26)), 1+(n.lettered-1)/26)
}

func (n *notebook) nextDagger() string {
	if n.cited++; n.cited > 1 {
		return fmt.Sprint("†", n.cited)
	}
	return "†"
}

func (n *notebook) notes() []Note {
	var notes []Note
	for _, group := range groupBy(n.unmarked, func(m measurement) basis {
		basis := basisOf(m.entry, "")
		if basis.engine != "" {
			basis.engine = "any"
		}
		return basis
	}) {
		notes = append(notes, Note{Text: describe(
			mapped(group, func(m measurement) *Entry { return m.entry }),
			mapped(group, func(m measurement) string { return m.setting }))})
	}
	return append(notes, n.marked...)
}
