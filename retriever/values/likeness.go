package values

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsWordCharacter reports whether a character can be part of a word.
func IsWordCharacter(character rune) bool {
	return unicode.IsLetter(character) || unicode.IsDigit(character) || character == '_'
}

// A Mention is a range of a folded question, and how like some value it is, from 0 to 1.
type Mention struct {
	Start, End int
	Likeness   float64
}

// FindExactly returns the first place where value stands in text without cutting a word, or no mention.
func FindExactly(text, value string) Mention {
	cutsWord := func(position int) bool {
		before, _ := utf8.DecodeLastRuneInString(text[:position])
		after, _ := utf8.DecodeRuneInString(text[position:])
		return IsWordCharacter(before) && IsWordCharacter(after)
	}
	for start := 0; value != ""; start++ {
		next := strings.Index(text[start:], value)
		if next < 0 {
			break
		}
		start += next
		if !cutsWord(start) && !cutsWord(start+len(value)) {
			return Mention{start, start + len(value), 1}
		}
	}
	return Mention{}
}

// Find returns the run of words in text that is most like value.
func Find(text, value string) Mention {
	best := FindExactly(text, value)
	if best.Likeness == 1 {
		return best
	}
	const almost = 0.99 // Only an exact mention scores 1.
	want, words := bigramsOf(value), wordRanges(text)
	longest := len(wordRanges(value)) + 3
	for i, first := range words {
		for _, last := range words[i:min(len(words), i+longest)] {
			if likeness := min(almost, want.likeness(bigramsOf(text[first.Start:last.End]))); likeness > best.Likeness {
				best = Mention{first.Start, last.End, likeness}
			}
		}
	}
	return best
}

func wordRanges(text string) []Mention {
	var words []Mention
	for position, character := range text {
		if end, last := position+utf8.RuneLen(character), len(words)-1; !IsWordCharacter(character) {
			continue
		} else if last >= 0 && words[last].End == position {
			words[last].End = end
		} else {
			words = append(words, Mention{Start: position, End: end})
		}
	}
	return words
}

// bigrams are the sorted pairs of neighbouring characters in a text's words. They
// make likeness blind to punctuation and word order, and mild on typing errors and abbreviations.
type bigrams []uint64

func bigramsOf(text string) bigrams {
	pairs, previous := make(bigrams, 0, len(text)+1), ' '
	for _, character := range text + " " {
		if !IsWordCharacter(character) {
			character = ' '
		}
		if character != ' ' || previous != ' ' {
			pairs = append(pairs, uint64(previous)<<32|uint64(character))
		}
		previous = character
	}
	slices.Sort(pairs)
	return pairs
}

// likeness is Dice's coefficient.
func (b bigrams) likeness(other bigrams) float64 {
	shared := 0
	for i, j := 0, 0; i < len(b) && j < len(other); {
		switch {
		case b[i] < other[j]:
			i++
		case b[i] > other[j]:
			j++
		default:
			shared, i, j = shared+1, i+1, j+1
		}
	}
	return 2 * float64(shared) / float64(max(1, len(b)+len(other)))
}
