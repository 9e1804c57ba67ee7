// Package english compares English words.
package english

import (
	"strings"
	"unicode"
)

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

// Stems splits prose, snake_case and camelCase into lower-case stems. Each Han
// character is a word, as such text has no spaces.
func Stems(text string) []string {
	var result []string
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(field)
		start := 0
		for i := 1; i <= len(letters); i++ {
			if i == len(letters) || startsWord(letters, i) {
				result = append(result, Stem(strings.ToLower(string(letters[start:i]))))
				start = i
			}
		}
	}
	return result
}

func startsWord(letters []rune, i int) bool {
	previous, current := letters[i-1], letters[i]
	// The F of "HTMLFile" starts a word, but the D of "IDs" does not.
	endsAcronym := i+2 < len(letters) && unicode.IsLower(letters[i+1])
	return unicode.IsDigit(previous) != unicode.IsDigit(current) ||
		unicode.IsUpper(current) && (unicode.IsLower(previous) || endsAcronym) ||
		unicode.Is(unicode.Han, previous) || unicode.Is(unicode.Han, current)
}
