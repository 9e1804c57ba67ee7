package demopool

import (
	"slices"
	"strings"
	"unicode"

	"textsql/dataset"
)

// Without returns the entries that give away no answer of a split. An entry
// does if an example on its database has its question or its gold. So the split
// is known by content, also when renamed, or reworded as in Spider-Syn.
func Without(entries []Entry, split []dataset.Example) []Entry {
	taken := map[[2]string]bool{}
	for _, example := range split {
		for _, text := range append(example.Golds(), example.Question) {
			taken[[2]string{example.DatabaseID, squeeze(text)}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool {
		return taken[[2]string{entry.DatabaseID, squeeze(entry.Question)}] || taken[[2]string{entry.DatabaseID, squeeze(entry.SQL)}]
	})
}

// squeeze drops what differs between two copies of one text.
func squeeze(text string) string {
	return strings.Map(func(letter rune) rune {
		if unicode.IsSpace(letter) || strings.ContainsRune("'\"`;?.", letter) {
			return -1
		}
		return unicode.ToLower(letter)
	}, text)
}
