package reports

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"textsql/evaluate"
)

func isSlice(label string) bool {
	return slices.Contains(evaluate.Dimensions, evaluate.Dimension(label))
}

func comesFromRun(label string) bool {
	return isSlice(label) || label == LabelEngine || label == LabelRule
}

// sliced returns the entry's parts along a dimension of the examples, then the whole.
func (e *Entry) sliced(label string) []*Entry {
	if _, given := e.Labels[label]; given {
		return []*Entry{e}
	}
	labelled := func(part Entry, name string) *Entry {
		part.Labels = maps.Clone(e.Labels)
		part.Labels[label] = name
		return &part
	}
	var parts []*Entry
	for _, slice := range evaluate.SliceBy(evaluate.Dimension(label), e.Records) {
		parts = append(parts, labelled(e.withRecords(slice.Records), slice.Name))
	}
	return append(parts, labelled(*e, wholeSlice))
}

// withRecords returns the entry for a part of its records, without the numbers of the whole.
func (e *Entry) withRecords(records []evaluate.Record) Entry {
	part := *e
	part.Records, part.Values, part.scores, part.parts, part.resampled = records, nil, nil, nil, false
	return part
}

// narrowed keeps the entries that the filter allows, each with its records in any of the chosen slices.
func (f Filter) narrowed(entries []*Entry) []*Entry {
	var kept []*Entry
	for _, entry := range entries {
		allowed := true
		for label, values := range f {
			parts := []*Entry{entry}
			if isSlice(label) {
				parts = entry.sliced(label)
			}
			parts = slices.DeleteFunc(parts, func(part *Entry) bool { return !slices.Contains(values, part.Labels[label]) })
			allowed = allowed && len(parts) > 0
			if chosen, _ := examplesOf(parts); len(chosen) < len(entry.Records) {
				part := entry.withRecords(recordsOf(parts))
				entry = &part
			}
		}
		if allowed {
			kept = append(kept, entry)
		}
	}
	return kept
}

// recordsOf returns the records of an entry's slices in order, each once.
func recordsOf(parts []*Entry) []evaluate.Record {
	records := slices.Concat(mapped(parts, func(part *Entry) []evaluate.Record { return part.Records })...)
	slices.SortFunc(records, func(a, b evaluate.Record) int { return a.Index - b.Index })
	return slices.CompactFunc(records, func(a, b evaluate.Record) bool { return a.Index == b.Index })
}

// examplesOf returns the indexes of the entries' examples, and of those whose gold does not run.
func examplesOf(entries []*Entry) (all, broken map[int]bool) {
	all, broken = map[int]bool{}, map[int]bool{}
	for _, entry := range distinct(entries) {
		for i := range entry.Records {
			record := &entry.Records[i]
			all[record.Index] = true
			if record.Verdict == evaluate.GoldError && !entry.linksOnly {
				broken[record.Index] = true
			}
		}
	}
	return all, broken
}

// A Filter keeps the entries whose labels each have one of the listed values,
// in the order of the lists. An absent label has the empty value.
type Filter map[string]List

// Set adds a condition, given as LABEL=VALUE.
func (f *Filter) Set(condition string) error {
	label, value, found := strings.Cut(condition, "=")
	if !found {
		return errors.New("write LABEL=VALUE")
	}
	if *f == nil {
		*f = Filter{}
	}
	(*f)[label] = append((*f)[label], value)
	return nil
}

func (f Filter) keeps(labels map[string]string) bool {
	for label, values := range f {
		if !slices.Contains(values, labels[label]) {
			return false
		}
	}
	return true
}

// keepsEntry keeps a failed entry unless a label that it does know rules it out.
func (f Filter) keepsEntry(entry *Entry) bool {
	if entry.Failure != "" {
		f = maps.Clone(f)
		maps.DeleteFunc(f, func(label string, _ List) bool {
			return comesFromRun(label) && (entry.Labels[label] == "" || isSlice(label))
		})
	}
	return f.keeps(entry.Labels)
}

// choose slices the entries along the labels that need it, and filters them.
func choose(entries []*Entry, labels []string, where Filter) ([]*Entry, error) {
	known := labelsOf(entries)
	for _, label := range slices.Concat(labels, slices.Sorted(maps.Keys(where))) {
		if isSlice(label) {
			entries = slices.Concat(mapped(entries, func(entry *Entry) []*Entry { return entry.sliced(label) })...)
		} else if !slices.Contains(known, label) && !comesFromRun(label) {
			return nil, fmt.Errorf("no result has the label %q: use %s", label, strings.Join(append(known, names(evaluate.Dimensions)...), ", "))
		}
	}
	// What has not run yet, or has failed, could have had any slice, engine or rule.
	unsure := anyFailed(entries)
	for _, label := range slices.Sorted(maps.Keys(where)) {
		if unsure && comesFromRun(label) {
			continue
		}
		values := valuesOf(entries, label)
		for _, value := range where[label] {
			if !slices.Contains(values, value) && value != "" {
				return nil, fmt.Errorf("no result has the %s %q: use one of %q", label, value, values)
			}
		}
	}
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool { return !where.keepsEntry(entry) })
	if len(kept) == 0 {
		return nil, errors.New("no result meets all the conditions")
	}
	return kept, nil
}
