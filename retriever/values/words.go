package values

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A phrase is a text reduced to its letters and digits, in lower case and without
// accents. So "São Paulo", "SAO-PAULO" and "SaoPaulo" have one key.
type phrase struct {
	key   []rune
	words []word
}

type word struct {
	start, end int // in the key
	// marked says that the word has a capital or follows a quote, and is not the text's first.
	marked bool
}

// plainLetters are those that Unicode does not take apart, and a case that it does not fold.
var plainLetters = strings.NewReplacer(
	"ß", "ss", "æ", "ae", "Æ", "Ae", "œ", "oe", "Œ", "Oe", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D", "ı", "i", "ς", "σ")

// unspaced scripts set no space after a word, so each of their characters counts as one.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// withoutAccents leaves case, spaces and signs as they are.
func withoutAccents(text string) string {
	if !strings.ContainsFunc(text, func(character rune) bool { return character >= utf8.RuneSelf }) {
		return text
	}
	return plainLetters.Replace(norm.NFC.String(strings.Map(func(character rune) rune {
		if unicode.Is(unicode.Mn, character) {
			return -1
		}
		return character
	}, norm.NFKD.String(text))))
}

// read reuses the phrase's memory.
func (p *phrase) read(text string) {
	p.key, p.words = p.key[:0], p.words[:0]
	inWord, previous := false, ' '
	for _, character := range withoutAccents(text) {
		if !unicode.IsLetter(character) && !unicode.IsDigit(character) {
			inWord, previous = false, character
			continue
		}
		alone := character >= utf8.RuneSelf && unicode.In(character, unspaced...)
		if !inWord || alone {
			marked := len(p.words) > 0 && (unicode.IsUpper(character) || strings.ContainsRune(`'"‘“`, previous))
			p.words = append(p.words, word{start: len(p.key), marked: marked})
		}
		inWord, previous = !alone, character
		p.key = append(p.key, unicode.ToLower(character))
		p.words[len(p.words)-1].end = len(p.key)
	}
}

// run returns the key of the words from first to last.
func (p *phrase) run(first, last int) []rune { return p.key[p.words[first].start:p.words[last].end] }

// fillers are words that a question has whatever it is about.
var fillers = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`a about all an and any are as at be by did do does each find for from give has have how i in is it its
		list many me more most much no not of on or refers return s show than that the their them there these they this those to was were
		what when where which who whose with`) {
		words[word] = true
	}
	return words
}()

func isFiller(word []rune) bool { return len(word) <= len("return") && fillers[string(word)] }

// isTelling reports whether a word is worth finding a longer cell by.
func isTelling(word []rune) bool { return len(word) > 2 && !isFiller(word) }

// maySlip reports whether a key is still recognised after a typing error. Two numbers that look alike are different things.
func maySlip(key []rune) bool { return len(key) > 2 && slices.ContainsFunc(key, unicode.IsLetter) }

func wholeHash(key []rune) uint32 { return hashOf(0, key, nil) }
func wordHash(word []rune) uint32 { return hashOf(1, word, nil) }

// slipHashes hashes a key three times, each time without one third of the given length. A text that is one
// slip from a key of that length has one of these hashes too. The thirds overlap, for two letters that changed places.
func slipHashes(key []rune, length int) (hashes [3]uint32) {
	for part := range hashes {
		before, after := max(0, length*part/3-1), length-length*(part+1)/3
		hashes[part] = hashOf(2+3*length+part, key[:before], key[len(key)-after:])
	}
	return hashes
}

// hashOf is the same in every process, as the hashes are stored.
func hashOf(kind int, start, end []rune) uint32 {
	const multiplier = 0x9e3779b97f4a7c15
	hash := uint64(kind+1) * multiplier
	for _, part := range [][]rune{start, end} {
		for _, character := range part {
			hash = (hash ^ hash>>32 ^ uint64(character)) * multiplier
		}
	}
	return uint32(hash >> 32)
}
