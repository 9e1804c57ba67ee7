package retriever

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/internal/english"
)

// A Mask says what is hidden in a question before it is compared, so that
// questions match by what they ask for and not by their subject.
type Mask string

// The masks.
const (
	MaskNone Mask = "none"
	// MaskValues hides quoted text, numbers and capitalised names.
	MaskValues Mask = "values"
	// MaskAll also hides the words of the database's table and column names.
	MaskAll Mask = "all"

	// DefaultMask finds the gold's query shape most often on databases that the pool lacks.
	DefaultMask = MaskAll
)

// ParseMask reads a mask's name.
func ParseMask(name string) (Mask, error) {
	if mask := Mask(name); mask == MaskNone || mask == MaskValues || mask == MaskAll {
		return mask, nil
	}
	return "", fmt.Errorf("unknown mask %q: use none, values or all", name)
}

// Set makes a Mask the value of a flag.
func (m *Mask) Set(name string) (err error) {
	*m, err = ParseMask(name)
	return err
}

// The words that stand for what is hidden. Plain words suit an encoder better than symbols.
const valueWord, schemaWord = "value", "item"

// structureWords say what kind of query is wanted, and stay even where a name has them.
const structureWords = " a all an and any are as at average avg be between both by count different distinct do does each first for from" +
	" has have highest how i in is it last least less list lowest many max maximum min minimum more most much no not number of on or order" +
	" per show sum than that the to total was were what when where which who with "

type masker struct {
	mask         Mask
	vocabularies sync.Map // from *dataset.Schema to its stems
}

// text returns what is compared of a query.
func (m *masker) text(query Query) string {
	question, mask := query.Question, m.mask
	if mask == MaskNone {
		return question
	}
	var names map[string]bool
	if mask == MaskAll && query.Schema != nil {
		names = m.vocabulary(query.Schema)
	}
	var out strings.Builder
	end, previous := 0, ""
	for _, word := range words(question) {
		if word.start < end {
			continue
		}
		text, gap := question[word.start:word.end], question[end:word.start]
		lower, hidden := strings.ToLower(text), ""
		first, _ := utf8.DecodeRuneInString(text)
		startsSentence := end == 0 || strings.ContainsAny(gap, ".?!")
		if opening, closing := quotation(question, end, word.start); closing > 0 {
			gap, word.end, hidden = question[end:opening], closing, valueWord
		} else if strings.Contains(structureWords, " "+lower+" ") {
			hidden = ""
		} else if names[english.Stem(lower)] {
			hidden = schemaWord
		} else if unicode.IsDigit(first) || unicode.IsUpper(first) && !startsSentence {
			hidden = valueWord
		}
		// A name or a value of several words becomes one.
		if hidden == "" || hidden != previous || len(gap) > 1 {
			out.WriteString(gap + cmp.Or(hidden, text))
		}
		end, previous = word.end, hidden
	}
	return out.String() + question[end:]
}

// quotation returns the span of a quotation that opens just before the word at start, and not before from.
func quotation(text string, from, start int) (opening, closing int) {
	mark, size := utf8.DecodeLastRuneInString(text[from:start])
	closer := map[rune]string{'"': `"`, '\'': "'", '“': "”", '‘': "’"}[mark]
	// A mark straight after a word is an apostrophe.
	if closer == "" || start-size == from && from > 0 {
		return 0, 0
	}
	for end := start; ; {
		length := strings.Index(text[end:], closer)
		if length < 0 {
			return 0, 0
		}
		end += length + len(closer)
		if next, _ := utf8.DecodeRuneInString(text[end:]); !unicode.IsLetter(next) {
			return start - size, end
		}
	}
}

func (m *masker) vocabulary(schema *dataset.Schema) map[string]bool {
	if known, found := m.vocabularies.Load(schema); found {
		return known.(map[string]bool)
	}
	stems := map[string]bool{}
	add := func(name string) {
		var spaced strings.Builder
		previous := ' '
		for _, letter := range name {
			if unicode.IsUpper(letter) && unicode.IsLower(previous) {
				spaced.WriteByte(' ')
			}
			spaced.WriteRune(letter)
			previous = letter
		}
		for _, part := range strings.FieldsFunc(name+" "+spaced.String(), func(letter rune) bool { return !unicode.IsLetter(letter) }) {
			stems[english.Stem(strings.ToLower(part))] = len(part) > 1
		}
	}
	for _, table := range schema.Tables {
		add(table.Name)
		for _, column := range table.Columns {
			add(column.Name)
		}
	}
	m.vocabularies.Store(schema, stems)
	return stems
}

type span struct{ start, end int }

// words finds runs of letters and digits. A Chinese or Japanese character is a word by itself.
func words(text string) (found []span) {
	open := false
	for position, letter := range text {
		alone := letter > unicode.MaxASCII && unicode.In(letter, unicode.Han, unicode.Hiragana, unicode.Katakana)
		inWord := unicode.IsLetter(letter) || unicode.IsDigit(letter) || unicode.IsMark(letter)
		if inWord && open && !alone {
			found[len(found)-1].end = position + utf8.RuneLen(letter)
		} else if inWord {
			found = append(found, span{position, position + utf8.RuneLen(letter)})
		}
		open = inWord && !alone
	}
	return found
}
