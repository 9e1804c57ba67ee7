package values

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
	// Mentioned is the likeness from which a range of a question counts as a value's mention.
	Mentioned = 0.6
)

// A Vocabulary holds the values that one column is known to have, folded in some way that its questions are too.
type Vocabulary struct {
	// Complete says that the column has no other value, and Closed that it seems so.
	Complete, Closed bool
	forms            []knownForm
	known            map[string]bool
}

type knownForm struct {
	form    string
	bigrams bigrams
}

// Add makes a folded value known. Of two that are equally near, the one that was added first wins.
func (v *Vocabulary) Add(form string) {
	if v.known == nil {
		v.known = map[string]bool{}
	}
	if !v.known[form] {
		v.known[form] = true
		v.forms = append(v.forms, knownForm{form, bigramsOf(form)})
	}
}

// Recover returns the folded value that a model most likely meant by form.
// A value that is like nothing known is taken from the question as it stands.
func (v *Vocabulary) Recover(form, question string) string {
	if v.known[form] {
		return form
	}
	quoted := quote(question, form)
	spelledOut := FindExactly(question, quoted).Likeness > 0
	for _, sought := range []string{quoted, form} {
		nearest, likeness := v.nearest(sought)
		same := likeness >= sameLikeness && (v.Complete || likeness >= sameUnlistedLikeness)
		if !same && (v.Complete || !v.Closed || likeness < closedLikeness) {
			continue
		}
		// A value that is nearly the same may have a word more or less, but none in place of another.
		kept, nothingAdded := hasWordsOf(nearest, quoted), hasWordsOf(quoted, nearest)
		if !spelledOut || kept && nothingAdded || same && (kept || nothingAdded) {
			return nearest
		}
	}
	if v.Complete && digitsOf(quoted) != quoted {
		holds := func(known knownForm) bool { return FindExactly(known.form, quoted).Likeness > 0 }
		if i := slices.IndexFunc(v.forms, holds); i >= 0 && !slices.ContainsFunc(v.forms[i+1:], holds) {
			return v.forms[i].form
		}
	}
	return quoted
}

// spellings are a column's cells by their folded forms.
type spellings struct {
	Vocabulary
	cells map[string][]string
}

func fold(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(withoutAccents(text))), " ")
}

func newSpellings(cells []string, complete bool) *spellings {
	s := &spellings{Vocabulary{Complete: complete}, map[string][]string{}}
	for _, cell := range cells {
		form := fold(cell)
		s.Add(form)
		s.cells[form] = append(s.cells[form], cell)
	}
	return s
}

// Recover returns the cell of a column that a model most likely meant by a constant, or else the constant.
func (x *Index) Recover(table, name, written, question string) string {
	position := x.find(table, name)
	if position < 0 {
		return written
	}
	known, _ := x.vocabularies.Get(position, func() (*spellings, error) { return newSpellings(x.Column(table, name)), nil })
	if slices.Contains(known.cells[fold(written)], written) {
		return written
	}
	if !known.Complete {
		if !x.Columns[position].Complete {
			return written // It may be one of the cells that were not read.
		}
		known = newSpellings(x.searchColumn(table, name, written, question), false)
	}
	cells := known.cells[known.Recover(fold(written), fold(question))]
	if len(cells) == 0 || slices.Contains(cells, written) {
		return written
	}
	// Of several that differ only in case, the question may show which is meant.
	asked := func(cell string) bool { return FindExactly(question, cell).Likeness > 0 }
	return cells[max(0, slices.IndexFunc(cells, asked))]
}

// searchColumn returns the cells of one column that any of the texts speaks of.
func (x *Index) searchColumn(table, name string, texts ...string) (cells []string) {
	for _, text := range texts {
		for _, match := range x.Search(text) {
			if strings.EqualFold(match.Table, table) && strings.EqualFold(match.Column, name) {
				cells = append(cells, match.Cell)
			}
		}
	}
	return cells
}

// hasWordsOf reports whether text has each word of other, but for typing errors and spaces.
func hasWordsOf(text, other string) bool {
	split := func(text string) []string {
		return strings.FieldsFunc(text, func(character rune) bool { return !IsWordCharacter(character) })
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
	found := Find(strings.TrimRight(question, ".?! "), form)
	if found.Likeness < Mentioned {
		return form
	}
	// A run of words stops short of the bracket that closes it.
	quoted, rest := question[found.Start:found.End], question[found.End:]
	for _, pair := range []string{"()", "[]"} {
		if strings.Count(quoted, pair[:1]) > strings.Count(quoted, pair[1:]) && strings.HasPrefix(rest, pair[1:]) {
			return quoted + pair[1:]
		}
	}
	return quoted
}

// nearest returns the known form that is most like form. Codes and dates that look alike
// are different things, so the digits must be the same.
func (v *Vocabulary) nearest(form string) (nearest string, likeness float64) {
	want, digits := bigramsOf(form), digitsOf(form)
	for _, known := range v.forms {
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
