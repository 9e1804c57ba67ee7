package schemaless

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"textsql/model/tokenizer"
	"textsql/retriever/values"
	"textsql/sqlparse/short"
)

// inputPrefix starts every input, as in the paper.
const inputPrefix = "transform: "

// A codec writes and reads a Notation. It is not safe for concurrent use.
type codec struct {
	*notation
	alphabet *alphabet
	form     *short.Form            // nil unless the notation is Short
	entries  map[string]phraseEntry // By phraseKey.
	phraseOf map[string]string      // By SQL in lower case.
	calls    []phraseEntry
	longest  int // The most pieces in a phrase.
	columns  map[place]*knownValues
	// columnsByValue lists the columns that have each folded training value, once it is needed.
	columnsByValue map[string][]place
	columnWords    map[place]term
	// cells are the database's, once a value has been needed.
	cells *values.Index
}

// newCodec returns the codec of a stored notation.
func newCodec(stored *notation, tokenizer *tokenizer.Tokenizer) *codec {
	c := &codec{
		notation: stored, alphabet: newAlphabet(tokenizer),
		entries: map[string]phraseEntry{}, phraseOf: map[string]string{}, columns: map[place]*knownValues{}, columnWords: map[place]term{},
	}
	if stored.Short {
		c.form = short.New(stored.Schema, stored.Dialect)
	}
	for phrase, entry := range stored.Phrases {
		c.index(phrase, entry)
	}
	return c
}

func (c *codec) index(phrase string, entry phraseEntry) {
	c.entries[phraseKey(phrase)], c.phraseOf[strings.ToLower(entry.SQL)] = entry, phrase
	c.longest = max(c.longest, len(lex(phrase)))
	if entry.Call != nil {
		c.calls = append(c.calls, entry)
	}
}

// Input returns the model's input for a question, which may have evidence appended.
func (c *codec) Input(question string) string {
	text := c.alphabet.fold(question).text
	return c.hinted(text, c.hints(text))
}

// abridge shortens terms, which are those of s with at most its conditions
// changed: it drops a FROM clause that follows from the rest, and joins the usual calls.
func (c *codec) abridge(s *statement, terms []term) []term {
	if c.impliesFrom(s) {
		terms = slices.Concat(terms[:s.from.start], terms[s.from.end:])
	}
	var joined []term
	for len(terms) > 0 {
		next, size := terms[0], 1
		for _, entry := range c.calls {
			if slices.EqualFunc(terms[:min(len(terms), len(entry.Call))], entry.Call, term.is) {
				next, size = term{text: entry.SQL, table: entry.Table}, len(entry.Call)
			}
		}
		joined = append(joined, next)
		terms = terms[size:]
	}
	return joined
}

// write returns the model's target for abridged terms.
func (c *codec) write(terms []term) string {
	var target strings.Builder
	for i, t := range terms {
		// T5 spends a token on the space before most punctuation, and after an opening bracket.
		if i > 0 && !t.is(",") && !t.is(")") && !t.is(".") && !terms[i-1].is(".") {
			target.WriteByte(' ')
		}
		switch t.kind {
		case textTerm:
			// With spaces inside the quotes, a value has the tokens that it has in the question.
			target.WriteString(strings.Join(strings.Fields(`" `+c.known(t.column).written(t.text)+` "`), " "))
		case numberTerm:
			target.WriteString(strings.ToLower(t.text))
		default:
			target.WriteString(c.phraseOf[strings.ToLower(t.text)])
		}
	}
	return target.String()
}

// read turns the model's text into a query that resolves against the schema. Its values are still folded.
func (c *codec) read(target string) (*statement, error) {
	draft, err := c.readTerms(target)
	if err != nil {
		return nil, err
	}
	c.implyFrom(draft)
	return c.analyze(c.print(draft.terms))
}

// readTerms turns the model's text into terms, which need not be a query.
func (c *codec) readTerms(target string) (*statement, error) {
	parts := strings.Split(target, `"`)
	if len(parts)%2 == 0 {
		return nil, errors.New("a value is never closed")
	}
	draft := &statement{}
	for i, part := range parts {
		if i%2 == 1 {
			draft.terms = append(draft.terms, term{kind: textTerm, text: strings.TrimSpace(part)})
			continue
		}
		for pieces := lex(part); len(pieces) > 0; {
			next, size := c.readTerm(pieces)
			if size == 0 {
				return nil, fmt.Errorf("%q is no word of the schema or the training queries", pieces[0])
			}
			draft.terms = append(draft.terms, next)
			pieces = pieces[size:]
		}
	}
	return draft, nil
}

// implyFrom puts in the FROM clause that the notation leaves out.
func (c *codec) implyFrom(draft *statement) {
	if from := draft.fromClause(); from.start == from.end {
		if join, ok := c.join(draft.terms); ok {
			draft.terms = slices.Insert(draft.terms, from.start, word(join.SQL))
		}
	}
}

// readTerm takes the longest phrase that starts pieces.
func (c *codec) readTerm(pieces []string) (term, int) {
	if startsNumber(pieces[0]) {
		return term{kind: numberTerm, text: pieces[0]}, 1
	}
	for size := min(c.longest, len(pieces)); size > 0; size-- {
		if entry, ok := c.entries[strings.Join(pieces[:size], " ")]; ok {
			return term{text: entry.SQL, table: entry.Table}, size
		}
	}
	return term{}, 0
}

// finish prints a statement with its parts in the order that the training queries keep.
func (c *codec) finish(s *statement) string {
	sorted := *s
	if c.SortItems {
		sorted.terms = sorted.arranged(s.items, sorted.bySchema)
	}
	if c.ConditionOrder != nil {
		rank := func(condition slot) int {
			return slices.Index(c.ConditionOrder, c.columnName(s.literal(condition).column))
		}
		sorted.terms = sorted.arranged(s.conditions, func(a, b slot) int { return rank(a) - rank(b) })
	}
	return c.print(sorted.terms)
}

// abridged returns a query as the statements hold it.
func (c *codec) abridged(sql string) string {
	if c.form == nil {
		return sql
	}
	return c.form.Abridge(sql)
}

// expanded undoes abridged.
func (c *codec) expanded(text string) string {
	if c.form == nil {
		return text
	}
	return c.form.Expand(text)
}
