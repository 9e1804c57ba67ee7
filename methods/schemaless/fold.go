package schemaless

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"textsql/model/tokenizer"
)

// An alphabet folds text to what the model can read and write: lower case, single
// spaces, and a stand-in for each character that the tokenizer would lose.
type alphabet struct {
	tokenizer *tokenizer.Tokenizer
	spellings map[rune]string
}

func newAlphabet(tokenizer *tokenizer.Tokenizer) *alphabet {
	// The double quote is kept for the two ends of a literal.
	return &alphabet{tokenizer, map[rune]string{'<': " less than ", '"': "'"}}
}

func (a *alphabet) spell(character rune) string {
	spelling, ok := a.spellings[character]
	if !ok {
		const guard = "a" // Keeps white space from being trimmed.
		ids := a.tokenizer.EncodeText(guard + string(unicode.ToLower(character)) + guard).IDs
		spelling = strings.TrimSuffix(strings.TrimPrefix(a.tokenizer.Decode(ids, true), guard), guard)
		if slices.ContainsFunc(ids, a.tokenizer.IsSpecial) || strings.Contains(spelling, `"`) {
			spelling = "/"
		}
		spelling = strings.ToLower(spelling)
		a.spellings[character] = spelling
	}
	return spelling
}

// folded is a text after folding, with the way back.
type folded struct {
	text, original string
	origins        []int // For each byte of text, where its character starts in original.
}

func (a *alphabet) fold(original string) folded {
	var text []byte
	var origins []int
	for position, character := range original {
		for _, next := range []byte(a.spell(character)) {
			if next != ' ' || len(text) > 0 && text[len(text)-1] != ' ' {
				text = append(text, next)
				origins = append(origins, position)
			}
		}
	}
	return folded{strings.TrimRight(string(text), " "), original, origins}
}

// source returns the original of a non-empty range of the text.
func (f folded) source(start, end int) string {
	_, size := utf8.DecodeRuneInString(f.original[f.origins[end-1]:])
	return f.original[f.origins[start] : f.origins[end-1]+size]
}

func isWordCharacter(character rune) bool {
	return unicode.IsLetter(character) || unicode.IsDigit(character) || character == '_'
}

// A mention is a range of a folded question, and how like some value it is, from 0 to 1.
type mention struct {
	start, end int
	likeness   float64
}

// findExactly returns the first place where value stands in text without cutting a word, or no mention.
func findExactly(text, value string) mention {
	cutsWord := func(position int) bool {
		before, _ := utf8.DecodeLastRuneInString(text[:position])
		after, _ := utf8.DecodeRuneInString(text[position:])
		return isWordCharacter(before) && isWordCharacter(after)
	}
	for start := 0; value != ""; start++ {
		next := strings.Index(text[start:], value)
		if next < 0 {
			break
		}
		start += next
		if !cutsWord(start) && !cutsWord(start+len(value)) {
			return mention{start, start + len(value), 1}
		}
	}
	return mention{}
}

// find returns the run of words in text that is most like value.
func find(text, value string) mention {
	best := findExactly(text, value)
	if best.likeness == 1 {
		return best
	}
	const almost = 0.99 // Only an exact mention scores 1.
	want, words := bigramsOf(value), wordRanges(text)
	longest := len(wordRanges(value)) + 3
	for i, first := range words {
		for _, last := range words[i:min(len(words), i+longest)] {
			if likeness := min(almost, want.likeness(bigramsOf(text[first.start:last.end]))); likeness > best.likeness {
				best = mention{first.start, last.end, likeness}
			}
		}
	}
	return best
}

func wordRanges(text string) []slot {
	var words []slot
	for position, character := range text {
		if end, last := position+utf8.RuneLen(character), len(words)-1; !isWordCharacter(character) {
			continue
		} else if last >= 0 && words[last].end == position {
			words[last].end = end
		} else {
			words = append(words, slot{position, end})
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
		if !isWordCharacter(character) {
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
