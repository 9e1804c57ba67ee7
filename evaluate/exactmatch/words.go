package exactmatch

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Spider splits SQL with a tokenizer for English, and what that does decides
// what its grammar can read: a = 1 is three words, but a=1 is one.

// alone holds the characters that are always a word of their own.
const alone = "()[]{}<>;@#$%&?!*`«»“”‘’„"

// splitWords returns lower-case words. A string keeps its case, in double quotes.
func splitWords(sql string) []string {
	words := make([]string, 0, min(len(sql)/4+1, 256))
	add := func(word string) {
		switch last := len(words) - 1; {
		case word == "":
		case word == "=" && last >= 0 && (words[last] == "!" || words[last] == "<" || words[last] == ">"):
			words[last] += word
		case isQuote(word[0]) && strings.IndexAny(word[1:], `'"`) == len(word)-2:
			words = append(words, `"`+word[1:len(word)-1]+`"`)
		case strings.ContainsAny(word, `'"`):
			words = append(words, "?"+word) // a string joined to something else is neither a string nor a name
		default:
			words = append(words, strings.ToLower(word))
		}
	}
	start := 0
	for at := 0; at < len(sql); {
		character, size := utf8.DecodeRuneInString(sql[at:])
		switch {
		case character == '_' || 'a' <= character|0x20 && character|0x20 <= 'z':
		case isQuote(sql[at]):
			// Either kind of quote closes a string.
			length := strings.IndexAny(sql[at+1:], `'"`)
			if length < 0 {
				refuse("a quote is not closed")
			}
			size = length + 2
		case unicode.IsSpace(character):
			add(sql[start:at])
			start = at + size
		default:
			if length := separateLength(sql[at:], character, size); length > 0 {
				add(sql[start:at])
				add(sql[at : at+length])
				size, start = length, at+length
			}
		}
		at += size
	}
	add(sql[start:])
	return words
}

func isQuote(c byte) bool { return c == '\'' || c == '"' }

// separateLength returns the length of the punctuation that opens rest, if that is a word of its own.
func separateLength(rest string, character rune, size int) int {
	switch next := rest[size:]; {
	case strings.ContainsRune(alone, character):
		return size
	case (character == ',' || character == ':') && (next == "" || next[0] < '0' || next[0] > '9'):
		return 1
	case strings.HasPrefix(rest, "--"):
		return 2
	case strings.HasPrefix(rest, ".."):
		return len(rest) - len(strings.TrimLeft(rest, "."))
	case character == '.' && strings.TrimSpace(strings.TrimLeft(next, "])}> ")) == "":
		return 1 // the full stop of a sentence
	}
	return 0
}
