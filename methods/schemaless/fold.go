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
