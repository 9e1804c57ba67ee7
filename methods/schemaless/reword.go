package schemaless

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"textsql/internal/english"
	"textsql/retriever/values"
)

// A model learns the wording of a few thousand questions by heart. These changes stand for the ways in which people depart from it.
const (
	shortenChance = 0.3
	unnameChance  = 0.3
	strayChance   = 0.3
	unhintChance  = 0.2
)

// strayWords mostly say nothing of a query. Real questions have many such, and rules write few.
var strayWords = strings.Fields(`associated available based belonging called coming corresponding currently ever existing featuring given held here
	included involved kept known listed living located made offered owned participating played present recorded registered related respective stored
	taking used using working`)

// queryWords ask for something else than a column when they stand alone.
var queryWords = english.NewSet(strings.Join(stems("a amount average by count first highest in last lowest max maximum min minimum no num number of per sum the to total"), " "))

var (
	wordPattern = regexp.MustCompile(`[\pL\pN]+`)
	// naming matches the words that give the column of the value after them, as in "whose city is".
	naming = regexp.MustCompile(`\b(?:whose|with|having|(?:that|which|who) ha(?:s|ve)) ((?:[a-z0-9]+ ){1,4}?)(?:is |are |of |(?:is |are )?equal to )?'?$`)
	// telling matches words that such a clause cannot lose.
	telling = regexp.MustCompile(`\b(?:and|or|but|not?|both|either|than|least|most|\d+)\b`)
)

// reworded returns the input for a question that may say less, or more, and still asks for the same query.
func (c *corpus) reworded(e *example, random *rand.Rand) string {
	question := e.question
	for _, h := range slices.Backward(c.hints(question)) {
		// The clause that a later value has lost may have held this one.
		if random.Float64() < unnameChance && strings.HasPrefix(question, e.question[:h.End]) {
			question = c.withoutColumnName(question, h, e, random)
		}
	}
	var shortened []place
	for _, t := range e.terms {
		if t.kind == wordTerm && c.spareWords[t.column] != nil && !slices.Contains(shortened, t.column) {
			shortened = append(shortened, t.column)
			if random.Float64() < shortenChance {
				question = c.withShorterName(question, t.column, e, random)
			}
		}
	}
	if random.Float64() < strayChance {
		question = c.withStrayWord(question, e, random)
	}
	return c.hinted(question, slices.DeleteFunc(c.hints(question), func(hint) bool { return random.Float64() < unhintChance }))
}

// touchesValue reports whether a range of the question has a part of one of the query's values.
func (c *corpus) touchesValue(question string, start, end int, e *example) bool {
	return slices.ContainsFunc(e.terms, func(t term) bool {
		if t.kind == wordTerm {
			return false
		}
		mention := values.Find(question, strings.Trim(c.known(t.column).written(t.text), "%"))
		return mention.Likeness >= values.Mentioned && overlap(mention, values.Mention{Start: start, End: end})
	})
}

// withoutColumnName turns "whose city is bern" into "in bern", where the value alone tells the column.
func (c *corpus) withoutColumnName(question string, h hint, e *example, random *rand.Rand) string {
	isEqual := false
	for i, t := range e.terms {
		isEqual = isEqual || t.kind == textTerm && e.terms[i-1].is("=") && slices.Equal(h.columns, []place{t.column}) &&
			c.known(t.column).written(t.text) == question[h.Start:h.End]
	}
	words := naming.FindStringSubmatchIndex(question[:h.Start])
	if !isEqual || words == nil || telling.MatchString(question[words[2]:words[3]]) || c.touchesValue(question, words[0], words[1], e) {
		return question
	}
	rest := question[h.End:]
	if strings.HasSuffix(question[:h.Start], "'") {
		rest = strings.TrimPrefix(rest, "'")
	}
	prepositions := []string{"in ", "from ", "with ", "of ", "for ", "at ", "that have "}
	return question[:words[0]] + prepositions[random.IntN(len(prepositions))] + question[h.Start:h.End] + rest
}

func stems(text string) []string {
	words := wordPattern.FindAllString(strings.ToLower(text), -1)
	for i, word := range words {
		words[i] = english.Stem(word)
	}
	return words
}

// learnWording finds the changes that cannot mislead on these examples.
func (c *corpus) learnWording() {
	askedIn := map[string][]*example{}
	for _, e := range c.examples {
		for stem := range english.NewSet(strings.Join(stems(e.question), " ")) {
			askedIn[stem] = append(askedIn[stem], e)
		}
	}
	c.nameStems, c.spareWords = map[place][]string{}, map[place][]int{}
	named := map[string][]place{}
	for _, column := range c.places() {
		table := &c.Schema.Tables[column.table-1]
		c.nameStems[column] = stems(plainWords(table.Columns[column.column-1].Name))
		// A table's name stands for the table.
		for _, stem := range slices.Concat(c.nameStems[column], stems(plainWords(table.Name))) {
			named[stem] = append(named[stem], column)
		}
	}
	for column, name := range c.nameStems {
		tells := func(stem string) bool {
			return !queryWords[stem] && !slices.ContainsFunc(named[stem], func(other place) bool { return other != column }) && mostlyUse(askedIn[stem], column)
		}
		for dropped := range name {
			if slices.ContainsFunc(slices.Delete(slices.Clone(name), dropped, dropped+1), tells) {
				c.spareWords[column] = append(c.spareWords[column], dropped)
			}
		}
	}
	for _, word := range strayWords {
		if askedIn[english.Stem(word)] == nil && named[english.Stem(word)] == nil {
			c.strays = append(c.strays, word)
		}
	}
}

// mostlyUse reports whether nine in ten of the examples' queries have a column.
func mostlyUse(examples []*example, column place) bool {
	using := 0
	for _, e := range examples {
		if slices.ContainsFunc(e.terms, func(t term) bool { return t.column == column }) {
			using++
		}
	}
	return 10*using >= 9*len(examples)
}

// withShorterName turns "student capacity" into "capacity", where a word is left that means nothing else.
func (c *corpus) withShorterName(question string, column place, e *example, random *rand.Rand) string {
	name, dropped := c.nameStems[column], c.spareWords[column][random.IntN(len(c.spareWords[column]))]
	asked, places := stems(question), wordPattern.FindAllStringIndex(question, -1)
	for first := len(asked) - len(name); first >= 0; first-- {
		start, end := places[first+dropped][0], places[first+dropped][1]
		if slices.Equal(asked[first:first+len(name)], name) && !c.touchesValue(question, start, end, e) {
			question = strings.TrimSpace(strings.TrimRight(question[:start], " ") + question[end:])
			first -= len(name) - 1
		}
	}
	return question
}

// withStrayWord puts one before a preposition, where a participle would stand.
func (c *corpus) withStrayWord(question string, e *example, random *rand.Rand) string {
	var starts []int
	for _, word := range wordPattern.FindAllStringIndex(question, -1) {
		if word[0] > 0 && english.Prepositions[question[word[0]:word[1]]] && !c.touchesValue(question, word[0], word[1], e) {
			starts = append(starts, word[0])
		}
	}
	if starts == nil || c.strays == nil {
		return question
	}
	start := starts[random.IntN(len(starts))]
	return question[:start] + c.strays[random.IntN(len(c.strays))] + " " + question[start:]
}
