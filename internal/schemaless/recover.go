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
	quoted := form
	if found := find(question.text, form); found.likeness >= mentioned {
		quoted = question.text[found.start:found.end]
	}
	for _, sought := range []string{quoted, form} {
		nearest, likeness := k.nearest(sought)
		if likeness >= sameLikeness || !k.complete && k.novelty < closedNovelty && likeness >= closedLikeness {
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

// Penalties, in nats, against a candidate's log probability.
const (
	misplacedPenalty = 2
	unaskedPenalty   = 4
)

// doubt weighs against a value that belongs to another column, or that the question does not hint at.
func (c *Codec) doubt(value term, question folded) float64 {
	known, doubt := c.known(value.column), 0.0
	if known.byForm[value.text] == nil && c.isKnownAnywhere(value.text) {
		doubt += misplacedPenalty
	}
	// A column with few values is asked about in other words, as with "women" for F.
	if known.novelty >= closedNovelty {
		doubt += unaskedPenalty * (1 - find(question.text, value.text).likeness)
	}
	return doubt
}

// isKnownAnywhere looks only at training values, so that an answer does not depend on the questions before it.
func (c *Codec) isKnownAnywhere(form string) bool {
	if c.trainingForms == nil {
		c.trainingForms = map[string]bool{}
		for _, values := range c.Values {
			for value := range values {
				c.trainingForms[c.alphabet.fold(value).text] = true
			}
		}
	}
	return c.trainingForms[form] && !isDigits(form)
}
