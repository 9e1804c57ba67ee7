package schemaless

import (
	"slices"
	"strings"
	"unicode"
)

// Likenesses, chosen on held-out MIMICSQL dev questions.
const (
	// sameLikeness takes in a typing error in a word or two, but not Berlin for Bern.
	sameLikeness = 0.8
	// sameUnlistedLikeness applies where the column has other values than the known ones, some of them much alike.
	sameUnlistedLikeness = 0.85
	// closedLikeness applies to a column whose training values seem to be all that it has.
	closedLikeness = 0.5
	closedNovelty  = 0.15
)

// recover returns the folded value that the model most likely meant by form.
// A value that is like nothing known is taken from the question as it stands.
func (k *knownValues) recover(form string, question folded) string {
	if k.byForm[form] != nil {
		return form
	}
	quoted := quote(question.text, form)
	spelledOut := findExactly(question.text, quoted).likeness > 0
	for _, sought := range []string{quoted, form} {
		nearest, likeness := k.nearest(sought)
		same := likeness >= sameLikeness && (k.complete || likeness >= sameUnlistedLikeness)
		if !same && (k.complete || k.novelty >= closedNovelty || likeness < closedLikeness) {
			continue
		}
		// A value that is nearly the same may have a word more or less, but none in place of another.
		kept, nothingAdded := hasWordsOf(nearest, quoted), hasWordsOf(quoted, nearest)
		if !spelledOut || kept && nothingAdded || same && (kept || nothingAdded) {
			return nearest
		}
	}
	if k.complete {
		holds := func(known knownValue) bool { return findExactly(known.form, quoted).likeness > 0 }
		if i := slices.IndexFunc(k.values, holds); i >= 0 && !isDigits(quoted) && !slices.ContainsFunc(k.values[i+1:], holds) {
			return k.values[i].form
		}
	}
	return quoted
}

// hasWordsOf reports whether text has each word of other, but for typing errors and spaces.
func hasWordsOf(text, other string) bool {
	split := func(text string) []string {
		return strings.FieldsFunc(text, func(character rune) bool { return !isWordCharacter(character) })
	}
	words, sought := split(text), split(other)
	return strings.Join(words, "") == strings.Join(sought, "") || !slices.ContainsFunc(sought, func(word string) bool {
		return !slices.ContainsFunc(words, func(candidate string) bool { return isSlip([]rune(word), []rune(candidate), len(sought) > 1) })
	})
}

// isSlip reports whether two words differ by no more than a typing error, or two in a long word. Short words
// that stand alone, and those with another first letter, are too often both real: Iran and Iraq, Gambia and Zambia.
func isSlip(a, b []rune, inPhrase bool) bool {
	const short, long = 4, 9
	slips := 1
	switch {
	case a[0] != b[0] && min(len(a), len(b)) < long, max(len(a), len(b)) <= short && !inPhrase:
		slips = 0
	case min(len(a), len(b)) >= long:
		slips = 2
	}
	return withinSlips(a, b, slips)
}

// withinSlips counts a letter that is added, dropped, changed, or swapped with the next as one slip.
func withinSlips(a, b []rune, slips int) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 || slips == 0 {
		return len(a)+len(b) <= slips
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinSlips(a[1:], b, slips-1) || withinSlips(a, b[1:], slips-1) || withinSlips(a[1:], b[1:], slips-1) ||
		swapped && withinSlips(a[2:], b[2:], slips-1)
}

// quote returns the part of the question that form is a copy of, or else form.
func quote(question, form string) string {
	found := find(strings.TrimRight(question, ".?! "), form)
	if found.likeness < mentioned {
		return form
	}
	// A run of words stops short of the bracket that closes it.
	quoted, rest := question[found.start:found.end], question[found.end:]
	for _, pair := range []string{"()", "[]"} {
		if strings.Count(quoted, pair[:1]) > strings.Count(quoted, pair[1:]) && strings.HasPrefix(rest, pair[1:]) {
			return quoted + pair[1:]
		}
	}
	return quoted
}

// nearest returns the known form that is most like form. Codes and dates that look alike
// are different things, so the digits must be the same.
func (k *knownValues) nearest(form string) (nearest string, likeness float64) {
	want, digits := bigramsOf(form), digitsOf(form)
	for _, known := range k.values {
		if next := want.likeness(known.bigrams); next > likeness && digitsOf(known.form) == digits {
			nearest, likeness = known.form, next
		}
	}
	return nearest, likeness
}

func digitsOf(text string) string {
	return strings.Map(func(character rune) rune {
		if unicode.IsDigit(character) {
			return character
		}
		return -1
	}, text)
}
