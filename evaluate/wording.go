package evaluate

import (
	"hash/fnv"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"textsql/internal/english"
	"textsql/internal/hashkey"
)

// fillers are the words that a question can gain, lose or swap, and still ask the same.
var fillers = english.NewSet(`a about also an and any answer are as at be been by can could data database db did display do does fetch
	find following for from get give has have hello help here hey hi how i identify in is it its just kindly know let like list me my need
	now of ok okay on our out please provide query question quick quickly retrieve return see show so sql table tell thank thanks that the their
	them there these this those to us want was we were what whats which who will with would write you your all`)

// negations within a question change its meaning, whatever its gold.
var negations = hashedWords("no not never without except dont doesnt didnt isnt arent")

// A word is the hash of a word's stem. Its lowest bit is set for a filler.
type word uint32

func (w word) isFiller() bool { return w&1 == 1 }

// plainWords splits a text without regard to case, accents and punctuation.
func plainWords(text string) (words []string) {
	add := func(next string) {
		switch last := len(words) - 1; {
		case next == "":
		// Whether a mark is kept, dropped or made a space, "singer's" and "1,000" are one word.
		case last >= 0 && (next == "s" || next == "t" || isNumber(next) && isNumber(words[last])) && len(words[last]) < 64:
			words[last] += next
		default:
			words = append(words, next)
		}
	}
	text = strings.Map(func(letter rune) rune {
		if letter >= utf8.RuneSelf && unicode.In(letter, unicode.Mn, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(letter)
	}, norm.NFKD.String(text))
	words = make([]string, 0, 32)
	start := 0
	for at, letter := range text {
		// These scripts have no spaces.
		isWord := letter >= utf8.RuneSelf && unicode.In(letter, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
		if isWord || !unicode.IsLetter(letter) && !unicode.IsDigit(letter) {
			add(text[start:at])
			start = at + utf8.RuneLen(letter)
		}
		if isWord {
			add(text[at:start])
		}
	}
	add(text[start:])
	return words
}

func isNumber(text string) bool {
	return !strings.ContainsFunc(text, func(letter rune) bool { return letter < '0' || letter > '9' })
}

func hashedWords(text string) []word { return newWording(text).words }

// A wording is a question, ready to be compared.
type wording struct {
	words []word
	// letters is the hash of all its letters and digits, which is 0 if it has none.
	letters uint64
	// signature has one bit for each of the words that are no fillers, and size counts those.
	signature uint64
	size      int
}

func newWording(question string) (w wording) {
	plain := plainWords(question)
	if len(plain) == 0 {
		return w
	}
	w.letters = hashkey.Quick(strings.Join(plain, ""))
	w.words = make([]word, len(plain))
	for i, text := range plain {
		hash := fnv.New32a()
		hash.Write([]byte(english.Stem(text)))
		w.words[i] = word(hash.Sum32() << 1)
		if fillers[text] {
			w.words[i] |= 1
		} else {
			w.signature |= 1 << (w.words[i] >> 8 % 64)
			w.size++
		}
	}
	return w
}

// wordingsOf also reads "first-name" as one word, which it is in a copy that has lost its punctuation.
func wordingsOf(question string) []wording {
	wordings := []wording{newWording(question)}
	inner := strings.TrimRightFunc(question, isMark)
	if strings.ContainsFunc(inner, func(letter rune) bool { return letter != ',' && isMark(letter) }) {
		if joined := newWording(strings.Join(strings.FieldsFunc(inner, isMark), "")); len(joined.words) < len(wordings[0].words) {
			wordings = append(wordings, joined)
		}
	}
	return wordings
}

func isMark(letter rune) bool { return unicode.IsPunct(letter) || unicode.IsSymbol(letter) }

func (w *wording) content() []word { return slices.DeleteFunc(slices.Clone(w.words), word.isFiller) }

// added returns the words of long that short lacks, if long has all of short's in their order.
// Within are those of them that stand between two of short's.
func added(short, long []word) (more, within []word, found bool) {
	rest := short
	for _, next := range long {
		if len(rest) > 0 && rest[0] == next {
			rest = rest[1:]
			continue
		}
		more = append(more, next)
		if 0 < len(rest) && len(rest) < len(short) {
			within = append(within, next)
		}
	}
	return more, within, len(rest) == 0
}

const (
	// addedWords is how many words, other than fillers, a rewording may add, unless it only surrounds a telling question.
	addedWords = 6
	// tellingWords is the size from which a question is known by its other words, whatever its fillers are.
	tellingWords = 4
)

// An asking is a question with its gold.
type asking struct {
	wording
	sql string
	// gold is the goldKey of sql.
	gold uint64
}

// rewords reports whether one question is the other with other fillers, and at most a few words more.
func rewords(short, long *asking) bool {
	if short.size > long.size {
		short, long = long, short
	}
	if short.size == 0 || short.signature&^long.signature != 0 {
		return false
	}
	more, within, found := added(short.content(), long.content())
	if !found || len(more) == 0 {
		return found
	}
	if len(more) > addedWords && (len(within) > 0 || short.size < tellingWords) {
		return false
	}
	if _, amongFillers, isWhole := added(short.words, long.words); isWhole {
		within = amongFillers
	} else if short.size < tellingWords {
		return false
	}
	if short.gold == long.gold && short.gold != 0 {
		return true
	}
	// "How many singers are there from France?" asks more, as the gold with 'France' shows.
	inShort, inLong := hashedWords(short.sql), hashedWords(long.sql)
	return !slices.ContainsFunc(within, func(w word) bool { return slices.Contains(negations, w) }) &&
		!slices.ContainsFunc(more, func(w word) bool { return slices.Contains(inLong, w) && !slices.Contains(inShort, w) })
}

// resembles reports whether most words of the shorter question are in the longer, in any order.
// That is enough between two questions that have the same gold.
func resembles(short, long *asking) bool {
	if short.size > long.size {
		short, long = long, short
	}
	shared := 0
	for _, next := range short.content() {
		if slices.Contains(long.words, next) {
			shared++
		}
	}
	return shared >= 2 && 3*shared >= 2*short.size
}
