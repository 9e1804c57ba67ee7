package schemaless

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"textsql/retriever/values"
)

const (
	swapChance      = 0.5
	recombineChance = 0.15
	maxRepeats      = 3
	// openNovelty is the novelty from which a column's values are also made up.
	openNovelty = 0.3
)

// Balanced returns the index of every pair, repeated where its query has a rare word.
// Each column then gets enough of a short run.
func (c *corpus) Balanced() []int {
	frequency := tally{}
	words := make([][]string, len(c.examples))
	for i, e := range c.examples {
		// A column is a different thing to learn before and after WHERE.
		clause := "select "
		for _, t := range c.abridge(e.statement, e.terms) {
			if t.is("where") {
				clause = "where "
			}
			if t.kind == wordTerm {
				words[i] = append(words[i], clause+strings.ToLower(t.text))
				frequency[clause+strings.ToLower(t.text)]++
			}
		}
	}
	rarest := make([]int, len(words))
	for i := range words {
		rarest[i] = frequency[slices.MinFunc(words[i], func(a, b string) int { return frequency[a] - frequency[b] })]
	}
	typical := slices.Sorted(slices.Values(rarest))[len(rarest)/2]
	var indices []int
	for i := range rarest {
		repeats := int(math.Round(math.Sqrt(float64(typical) / float64(rarest[i]))))
		indices = append(indices, slices.Repeat([]int{i}, min(max(repeats, 1), maxRepeats))...)
	}
	return indices
}

// Varied returns a pair that may have other values, or another pair's last condition.
func (c *corpus) Varied(index int, random *rand.Rand) textPair {
	e := c.examples[index]
	if len(c.withTail) > 0 && random.Float64() < recombineChance {
		e = c.recombine(e, c.withTail[random.IntN(len(c.withTail))])
	}
	for i := range e.conditions {
		if random.Float64() < swapChance {
			e = c.swapValue(e, i, random)
		}
	}
	if !c.departs {
		return c.pair(e)
	}
	return textPair{c.reworded(e, random), c.target(e)}
}

func (e *example) clone() *example {
	s := *e.statement
	s.terms, s.conditions = slices.Clone(s.terms), slices.Clone(s.conditions)
	return &example{e.question, &s, slices.Clone(e.mentions)}
}

// swapValue puts another value of the column into both question and query.
func (c *corpus) swapValue(e *example, condition int, random *rand.Rand) *example {
	old, literal := e.mentions[condition], *e.literal(e.conditions[condition])
	known := c.known(literal.column)
	overlapping := 0
	for _, other := range e.mentions {
		if other.Likeness >= values.Mentioned && other.Start < old.End && old.Start < other.End {
			overlapping++
		}
	}
	uses := 0
	for _, t := range e.terms {
		if t.kind != wordTerm && t.text == literal.text {
			uses++
		}
	}
	// Where a value stands twice, in either text, it is unclear which goes with which.
	if old.Likeness < 1 || overlapping > 1 || uses > 1 || values.FindExactly(e.question[old.End:], e.question[old.Start:old.End]).Likeness > 0 {
		return e
	}
	next := known.values[random.IntN(len(known.values))]
	if c.departs && literal.kind == textTerm && known.novelty > openNovelty && !known.vocabulary.Complete && random.Float64() < known.novelty/2 {
		next = known.madeUp(next, random)
	}
	// A lone letter or digit is a code, which people put into words.
	if len(next.form) < 2 && (literal.equality || !isDigits(next.form)) || literal.kind == numberTerm && !startsNumber(next.value) {
		return e
	}
	varied := e.clone()
	varied.question = e.question[:old.Start] + next.form + e.question[old.End:]
	varied.literal(e.conditions[condition]).text = next.value
	shift := len(next.form) - (old.End - old.Start)
	for i, other := range e.mentions {
		if other.Start > old.Start {
			varied.mentions[i].Start += shift
		}
		if other.End >= old.End {
			varied.mentions[i].End += shift
		}
	}
	return varied
}

// madeUp joins the start of a value to the end of another. The model cannot know it by heart, and so learns to copy.
func (k *knownValues) madeUp(first knownValue, random *rand.Rand) knownValue {
	start, end := strings.Fields(first.form), strings.Fields(k.values[random.IntN(len(k.values))].form)
	if len(start) < 2 || len(end) == 0 {
		return first
	}
	form := strings.Join(slices.Concat(start[:1+random.IntN(len(start)-1)], end[len(end)/2:]), " ")
	return knownValue{form, form}
}

// tail finds a question that ends "... VALUE and ... VALUE": it returns the last condition and where its clause starts.
func (e *example) tail() (condition, start int, ok bool) {
	if len(e.mentions) < 2 || slices.ContainsFunc(e.mentions, func(m values.Mention) bool { return m.Likeness < 1 }) {
		return 0, 0, false
	}
	inOrder := slices.SortedFunc(slices.Values(e.mentions), func(a, b values.Mention) int { return a.Start - b.Start })
	previous, last := inOrder[len(inOrder)-2], inOrder[len(inOrder)-1]
	ok = strings.HasPrefix(e.question[previous.End:], " and ") && previous.End < last.Start && !strings.ContainsFunc(e.question[last.End:], values.IsWordCharacter)
	return slices.Index(e.mentions, last), previous.End, ok
}

// recombine gives e the last clause of donor, if the FROM clause can serve it.
func (c *corpus) recombine(e, donor *example) *example {
	own, cut, ok := e.tail()
	given, start, _ := donor.tail()
	if !ok {
		return e
	}
	replaced, incoming := e.conditions[own], donor.terms[donor.conditions[given].start:donor.conditions[given].end]
	sameColumn := func(condition slot) bool { return e.literal(condition).column == incoming[len(incoming)-1].column }
	if len(incoming) != replaced.end-replaced.start || slices.ContainsFunc(e.conditions, sameColumn) {
		return e
	}
	varied := e.clone()
	copy(varied.terms[replaced.start:], incoming)
	from := func(e *example) string { return c.print(e.terms[e.from.start:e.from.end]) }
	if join, ok := c.join(varied.withoutFrom()); ok && c.impliesFrom(e.statement) && c.impliesFrom(donor.statement) {
		// The clause is left out of the target, so one term can stand for it.
		varied.terms = slices.Replace(varied.terms, e.from.start, e.from.end, word(join.SQL))
		varied.from.end = e.from.start + 1
		for i, condition := range e.conditions {
			varied.conditions[i] = slot{condition.start + varied.from.end - e.from.end, condition.end + varied.from.end - e.from.end}
		}
	} else if from(e) == "" || from(e) != from(donor) || c.impliesFrom(e.statement) {
		return e
	}
	varied.question = e.question[:cut] + donor.question[start:]
	varied.mentions[own] = values.Mention{Start: donor.mentions[given].Start + cut - start, End: donor.mentions[given].End + cut - start, Likeness: 1}
	return varied
}
