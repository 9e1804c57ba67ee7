// Package english compares English words.
package english

import "strings"

// Stem gives a lower-case noun's singular and plural one spelling: city and cities, address and addresses.
func Stem(word string) string {
	if len(word) > 2 && !strings.HasSuffix(word, "ss") {
		word = strings.TrimSuffix(word, "s")
	}
	if len(word) > 3 {
		word = strings.TrimSuffix(word, "e")
		if base, found := strings.CutSuffix(word, "y"); found {
			word = base + "i"
		}
	}
	return word
}
