package sqlparse

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/internal/english"
)

// leastSharedWords lets a name of one word gain another, but not first_name become last_name.
const leastSharedWords = 0.5

// nearestName turns dorm_capacity into student_capacity. It returns "" unless one name stands out.
func nearestName(written string, names []string, schema *dataset.Schema) string {
	// A table's name says nothing of which column is meant.
	var tableWords []string
	for _, table := range schema.Tables {
		tableWords = append(tableWords, english.Stems(table.Name)...)
	}
	telling := func(name string) []string {
		return slices.DeleteFunc(english.Stems(name), func(word string) bool { return slices.Contains(tableWords, word) })
	}
	words := telling(written)
	var nearest []string
	best := leastSharedWords
	for _, name := range names {
		if share := sharedWords(words, telling(name)); share > best {
			nearest, best = []string{name}, share
		} else if share == best {
			nearest = append(nearest, name)
		}
	}
	// Fname is as near to name as LName is, although it does not fall into words.
	isRival := func(name string) bool {
		return !sameName(name, nearest[0]) && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(name), word) })
	}
	if len(slices.CompactFunc(nearest, sameName)) != 1 || best < 1 && slices.ContainsFunc(names, isRival) {
		return ""
	}
	return nearest[0]
}

// sharedWords is the share of all the words that both lists have.
func sharedWords(one, other []string) float64 {
	shared := len(slices.DeleteFunc(slices.Clone(one), func(word string) bool { return !slices.Contains(other, word) }))
	return float64(shared) / float64(max(1, len(one)+len(other)-shared))
}
