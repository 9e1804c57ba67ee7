package schemaless

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/retriever/values"
)

// mostHinted is the most columns that a hint names. A value that more have says little.
const mostHinted = 2

// A hint says which columns have a cell that a folded question mentions.
type hint struct {
	values.Mention
	columns []place
}

// hints returns those of a question in its order. Of two that overlap, the longer stays. There are none
// without the database, since a training value may be only a part of the value that is meant.
func (c *codec) hints(question string) (hints []hint) {
	if !c.Hints {
		return nil
	}
	found := map[values.Mention][]place{}
	for _, match := range c.cells.Search(question) {
		form := c.alphabet.fold(match.Cell).text
		mention := cmp.Or(values.FindExactly(question, form), values.FindExactly(question, form+"s"))
		table := dataset.IndexOfName(c.Schema.Tables, match.Table, (*dataset.Table).FullName)
		if mention.Likeness == 0 || startsNumber(form) || table < 0 {
			continue
		}
		for _, position := range c.Schema.Tables[table].Positions([]string{match.Column}) {
			if column := (place{table + 1, position + 1}); !slices.Contains(found[mention], column) {
				found[mention] = append(found[mention], column)
			}
		}
	}
	longestFirst := func(a, b values.Mention) int { return cmp.Or(b.End-b.Start-a.End+a.Start, a.Start-b.Start) }
	for _, mention := range slices.SortedFunc(maps.Keys(found), longestFirst) {
		if !slices.ContainsFunc(hints, func(other hint) bool { return overlap(mention, other.Mention) }) {
			hints = append(hints, hint{mention, slices.SortedFunc(slices.Values(found[mention]), place.compare)})
		}
	}
	hints = slices.DeleteFunc(hints, func(h hint) bool { return len(h.columns) > mostHinted })
	slices.SortFunc(hints, func(a, b hint) int { return a.Start - b.Start })
	return hints
}

func overlap(a, b values.Mention) bool { return a.Start < b.End && b.Start < a.End }

// hinted returns the model's input: a folded question, with each hint's columns in brackets after its value.
func (c *codec) hinted(question string, hints []hint) string {
	for _, h := range slices.Backward(hints) {
		var phrases []string
		for _, column := range h.columns {
			phrases = append(phrases, c.phraseOf[strings.ToLower(c.columnWord(column).text)])
		}
		if strings.HasPrefix(question[h.End:], "'") && strings.HasSuffix(question[:h.Start], "'") {
			h.End++
		}
		question = question[:h.End] + " [" + strings.Join(slices.Compact(phrases), ", ") + "]" + question[h.End:]
	}
	return inputPrefix + question
}
