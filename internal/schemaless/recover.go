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
	for _, sought := range []string{quoted, form} {
		nearest, likeness := k.nearest(sought)
		if likeness >= sameLikeness && (k.complete || likeness >= sameUnlistedLikeness) || !k.complete && k.novelty < closedNovelty && likeness >= closedLikeness {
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
