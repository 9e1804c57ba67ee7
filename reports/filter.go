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
	part := func(name string) *Entry {
		part := *e
		part.Labels = maps.Clone(e.Labels)
		part.Labels[label] = name
		return &part
	}
	var parts []*Entry
	for _, slice := range evaluate.SliceBy(evaluate.Dimension(label), e.Records) {
		entry := part(slice.Name)
		entry.Records, entry.Values, entry.scores, entry.resampled = slice.Records, nil, nil, false
		parts = append(parts, entry)
	}
	return append(parts, part(wholeSlice))
}

// A Filter keeps the entries whose labels each have one of the listed values,
// in the order of the lists. An absent label has the empty value.
type Filter map[string]List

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
