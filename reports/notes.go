package reports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"textsql/evaluate"
)

// A basis is what a measured number depends on besides the system. Only
// numbers on one basis are ranked, subtracted or tested against each other.
type basis struct {
	dataset, engine, rule string
	ruleVersion           int
	// versions has those of the steps that bear on the metric.
	versions [len(scoringSteps)]int
	// setting is the option of the run that bears on the metric, if any.
	setting string
}

// A scoringStep is logic besides the rule whose version a run stores.
type scoringStep struct {
	name string
	// version is 0 for an entry that has not been through the step. A run that stores none has 1.
	version func(*Entry) int
	bearsOn func(metric string) bool
}

var scoringSteps = [...]scoringStep{
	{
		"strict rule",
		func(entry *Entry) int {
			return versionIf(entry.engine != "" && entry.Run.Rule != evaluate.Strict, entry.Run.StrictVersion)
		},
		func(metric string) bool {
			return definitionOf(metric).UsesStrictRule || metric == flagStrictGoldError || metric == flagTiesUnknown
		},
	},
	{"witnesses", func(entry *Entry) int { return versionIf(entry.Run.Witnesses > 0, entry.Run.WitnessVersion) }, usesWitnesses},
	{
		"SQL extraction",
		func(entry *Entry) int { return versionIf(!entry.linksOnly, entry.Run.Extraction.Version) },
		func(metric string) bool {
			return (isPercent(metric) && !isLinkMetric(metric)) || slices.Contains(countedMetrics, metric)
		},
	},
}

func versionIf(applies bool, stored int) int {
	if !applies {
		return 0
	}
	return max(1, stored)
}

func usesWitnesses(metric string) bool {
	return definitionOf(metric).UsesWitnesses || metric == flagOverturned
}

func basisOf(entry *Entry, metric string) basis {
	basis := basis{dataset: entry.Labels[LabelDataset], engine: entry.Labels[LabelEngine], rule: entry.Labels[LabelRule], ruleVersion: entry.Run.RuleVersion}
	for i, step := range scoringSteps {
		if step.bearsOn(metric) {
			basis.versions[i] = step.version(entry)
		}
	}
	switch {
	case usesWitnesses(metric):
		basis.setting = counted(entry.Run.Witnesses, "witness database")
	case definitionOf(metric).UsesLinkThreshold && !entry.listsLinks():
		basis.setting = fmt.Sprintf("links from a score of %g", entry.Run.LinkThreshold)
	}
	return basis
}

// versionsOf lists the versions in use, from the oldest.
func versionsOf(measured []*Entry, version func(*Entry) int) []int {
	return slices.DeleteFunc(slices.Sorted(slices.Values(distinct(mapped(measured, version)))), func(version int) bool { return version == 0 })
}

// versionNotes says in which versions the runs differ, whether or not they share a column.
func versionNotes(measured []*Entry) []Note {
	var differences []string
	add := func(name string, versions []int) {
		if len(versions) > 1 {
			differences = append(differences, fmt.Sprintf("the %s (%s)", name, strings.Join(mapped(versions, strconv.Itoa), " and ")))
		}
	}
	for _, entries := range groupBy(measured, func(entry *Entry) evaluate.Rule { return entry.Run.Rule }) {
		add(string(entries[0].Run.Rule)+" rule", versionsOf(entries, func(entry *Entry) int {
			return versionIf(entry.engine != "" || entry.hasResultFiles(), entry.Run.RuleVersion)
		}))
	}
	for _, step := range scoringSteps {
		add(step.name, versionsOf(measured, step.version))
	}
	if len(differences) == 0 {
		return nil
	}
	return []Note{{Text: "These runs differ in the version of " + joinNames(distinct(differences)) + ". Score them again with one textsql to compare them."}}
}

// comparable returns a key that is equal for cells of a column whose numbers
// may be compared. It is empty for reported ones.
func (c gridCell) comparable(metric string) string {
	return strings.Join(distinct(mapped(measuredOf(c.entries), func(entry *Entry) string {
		return fmt.Sprint(basisOf(entry, metric), entry.key(names(evaluate.Dimensions)...))
	})), "\n")
}

// mixed reports whether the chosen columns have numbers on different bases, beyond what the headings say.
func (g *grid) mixed(columns ...int) bool {
	var bases []basis
	for _, i := range columns {
		for _, row := range g.rows {
			for _, entry := range measuredOf(row.cells[i].entries) {
				bases = append(bases, g.unsaid(entry, g.columns[i].metric))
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
	examples, broken := examplesOf(entries)
	parts := []string{counted(len(examples), "example")}
	switch {
	case !slices.ContainsFunc(entries, func(entry *Entry) bool { return !entry.linksOnly }):
		parts = append(parts, "scored on links alone")
	case entries[0].engine == "" && !entries[0].hasResultFiles():
		parts = append(parts, "scored on text alone")
	default:
		engines := distinct(mapped(entries, func(entry *Entry) string {
			if entry.hasResultFiles() {
				return "result files"
			}
			versions := entry.Run.Provenance.Engines
			return strings.TrimSpace(entry.engine.Title() + " " + versions[string(entry.engine)])
		}))
		parts = append(parts, fmt.Sprintf("rule %s (version %d)", run.Rule, run.RuleVersion), "on "+strings.Join(engines, " and "))
	}
	parts = append(parts, slices.DeleteFunc(distinct(settings), func(setting string) bool { return setting == "" })...)
	text := entries[0].Labels[LabelDataset] + ": " + strings.Join(parts, ", ") + "."
	if len(broken) > 0 {
		text += fmt.Sprintf(" The gold does not run for %s, counted as wrong.", counted(len(broken), "example"))
	}
	return text
}

// A notebook hands out marks and collects the notes of one table or figure.
type notebook struct {
	marked []Note
	// unmarked holds the numbers whose basis the headings make plain.
	unmarked []measurement
	// letters holds the mark of each basis that the headings do not make plain.
	letters  map[basis]string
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
			marks = append(marks, n.letterOf(g, basisOf(entry, metric), metric))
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

// letterOf returns the mark of the note on a basis, which speaks of all the grid's numbers on it.
func (n *notebook) letterOf(g *grid, own basis, metric string) string {
	if letter, found := n.letters[own]; found {
		return letter
	}
	measured := measuredOf(g.entries)
	settings := []string{own.setting}
	for i, step := range scoringSteps {
		if own.versions[i] > 0 && len(versionsOf(measured, step.version)) > 1 {
			settings = append(settings, fmt.Sprintf("version %d of the %s", own.versions[i], step.name))
		}
	}
	if n.letters == nil {
		n.letters = map[basis]string{}
	}
	alike := slices.DeleteFunc(measured, func(entry *Entry) bool { return basisOf(entry, metric) != own })
	n.letters[own] = n.mark(describe(alike, settings), n.nextLetter)
	return n.letters[own]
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

func (n *notebook) notes(entries []*Entry) []Note {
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
	return slices.Concat(notes, n.marked, versionNotes(measuredOf(entries)))
}
