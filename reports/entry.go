package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/evaluate"
)

// The labels that have a meaning of their own. Any other is the user's.
const (
	LabelSystem  = "system"
	LabelDataset = "dataset"
	LabelEngine  = "engine"
	LabelRule    = "rule"
	// LabelSeed tells repeats apart: entries that differ in it alone are averaged.
	LabelSeed = "seed"
	// labelThreshold, where it agrees with the run, spares a note on the link threshold.
	labelThreshold = "threshold"
)

// wholeSlice names the slice that holds every example.
const wholeSlice = "all"

// An Entry is the result of one system on one data set and engine: measured,
// reported in a publication, or failed.
type Entry struct {
	Labels map[string]string
	// Run and Records are set if the entry was measured.
	Run     *evaluate.Run
	Records []evaluate.Record
	// Values are numbers that do not come from records, in the unit they are shown in.
	Values map[string]float64
	// Citation is set if the values are taken from a publication.
	Citation string
	// Failure is set if the result could not be produced, and says why.
	Failure string

	engine dataset.Dialect
	// linksOnly marks a system that scores links and writes no SQL, and so has no verdicts.
	linksOnly bool
	scores    map[evaluate.Metric]evaluate.Score
	parts     map[string]evaluate.Score
	resampled bool
}

// Entries returns an entry for each system of the runs. Parts of a system's
// name such as ",seed=2" become labels, and so do the labels of an experiment.
func Entries(runs ...*evaluate.Run) []*Entry {
	var entries []*Entry
	for _, run := range runs {
		for _, system := range run.Systems {
			labels := map[string]string{LabelDataset: run.Dataset.Name}
			maps.Copy(labels, labelsInName(system.Name))
			maps.Copy(labels, system.Labels)
			labels[LabelRule] = string(run.Rule)
			// Under Spider 2.0's rule, result files and queries share one leaderboard.
			if system.Engine != "" && run.Rule != evaluate.Spider2 {
				labels[LabelEngine] = string(system.Engine)
			}
			entries = append(entries, &Entry{Labels: labels, Run: run, Records: system.Records, engine: system.Engine, linksOnly: system.LinksOnly()})
		}
	}
	distinguishDatasets(entries)
	seen := map[string]int{}
	for _, entry := range entries {
		key := fmt.Sprintf("%q", entry.Labels)
		if seen[key]++; seen[key] > 1 {
			entry.Labels[LabelSystem] += fmt.Sprintf(" (%d)", seen[key])
		}
	}
	return entries
}

// hasResultFiles reports whether the system gave results, and no SQL to run.
func (e *Entry) hasResultFiles() bool { return e.engine == "" && e.Run.Rule == evaluate.Spider2 }

// listsLinks reports whether the system names its links, so that no threshold bears on them.
func (e *Entry) listsLinks() bool {
	i := slices.IndexFunc(e.Records, func(record evaluate.Record) bool { return record.LinkOutcome != nil })
	return i >= 0 && e.Records[i].LinksListed
}

func labelsInName(name string) map[string]string {
	parts := strings.Split(name, ",")
	labels, kept := map[string]string{}, parts[:1:1]
	for _, part := range parts[1:] {
		if label, value, found := strings.Cut(part, "="); found && label != "" && value != "" {
			labels[strings.TrimSpace(label)] = value
		} else {
			kept = append(kept, part)
		}
	}
	labels[LabelSystem] = strings.Join(kept, ",")
	return labels
}

// distinguishDatasets renames selections that share a name but not their
// examples, so that one name always means the same questions. The largest keeps it.
func distinguishDatasets(entries []*Entry) {
	names, taken := map[[2]string]string{}, map[string]bool{}
	for _, entry := range slices.SortedStableFunc(slices.Values(entries), func(a, b *Entry) int {
		return cmp.Compare(len(b.Records), len(a.Records))
	}) {
		name, digest := entry.Labels[LabelDataset], entry.Run.Dataset.Digest
		key := [2]string{name, digest}
		for _, candidate := range []string{
			name,
			fmt.Sprintf("%s (%s)", name, counted(len(entry.Records), "example")),
			fmt.Sprintf("%s (digest %.8s)", name, digest),
		} {
			if names[key] == "" && !taken[candidate] {
				names[key], taken[candidate] = candidate, true
			}
		}
		entry.Labels[LabelDataset] = names[key]
	}
}

// labelsOf lists the labels in use: the system, the user's own by name, then those of the data.
func labelsOf(entries []*Entry) []string {
	used := map[string]string{}
	for _, entry := range entries {
		maps.Copy(used, entry.Labels)
	}
	place := map[string]int{LabelSystem: -1, LabelDataset: 1, LabelEngine: 2, LabelRule: 3, LabelSeed: 4}
	return slices.SortedFunc(maps.Keys(used), func(a, b string) int {
		return cmp.Or(cmp.Compare(place[a], place[b]), cmp.Compare(a, b))
	})
}

// valuesOf lists a label's values in the order of their first use.
func valuesOf(entries []*Entry, label string) []string {
	return distinct(mapped(entries, func(entry *Entry) string { return entry.Labels[label] }))
}

// key is equal for entries that agree on the labels.
func (e *Entry) key(labels ...string) string {
	return strings.Join(mapped(labels, func(label string) string { return e.Labels[label] }), "\x00")
}

func measuredOf(entries []*Entry) []*Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool { return entry.Run == nil })
}

func anyFailed(entries []*Entry) bool {
	return slices.ContainsFunc(entries, func(entry *Entry) bool { return entry.Failure != "" })
}

// shownValue writes the value of a label that the entries share.
func shownValue(entries []*Entry, label string) string {
	value := entries[0].Labels[label]
	if label == LabelEngine && slices.Contains(dataset.Dialects, dataset.Dialect(value)) {
		return dataset.Dialect(value).Title()
	}
	sizes := distinct(mapped(measuredOf(entries), func(entry *Entry) int { return len(entry.Records) }))
	if isSlice(label) && len(sizes) == 1 {
		return fmt.Sprintf("%s (%s)", value, thousands(sizes[0]))
	}
	return value
}

// shownValues joins the values of several labels into one name.
func shownValues(entries []*Entry, labels []string) string {
	return joinNames(mapped(labels, func(label string) string { return shownValue(entries, label) }))
}

func joinNames(names []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }), ", ")
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return thousands(count) + " " + noun
}

func thousands(count int) string {
	if count < 1000 {
		return fmt.Sprint(count)
	}
	return fmt.Sprintf("%s,%03d", thousands(count/1000), count%1000)
}
