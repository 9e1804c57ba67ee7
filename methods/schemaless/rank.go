package schemaless

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"textsql/internal/english"
	"textsql/retriever/values"
	"textsql/sqlparse"
)

// Penalties, in nats, against a candidate's log probability. They were chosen on held-out questions of MIMICSQL dev and Spider train.
const (
	// misplacedPenalty is for a value that only another column is known to have.
	misplacedPenalty = 2
	// unaskedPenalty is for a value that the question does not hint at.
	unaskedPenalty = 4
	// askedCredit is for one that it states, lest a query gain by leaving a condition out.
	askedCredit = 1.5
	// repeatedPenalty is for a second equality on one column, which is idle or impossible.
	repeatedPenalty = 3
	// movedPenalty is for a condition that the model itself put on another column.
	movedPenalty = 2.5
	// unusedPenalty is for a known value or a number that the question gives and the query leaves out.
	unusedPenalty = 1.5
	// unreadPenalty is for a word of a column's name that the question has and the query lacks.
	unreadPenalty = 2
	// shownTwicePenalty is for an item that the select list repeats.
	shownTwicePenalty = 5
)

// penalty sums what speaks against a query whose values are recovered.
func (c *codec) penalty(s *statement, question folded, hints []hint) float64 {
	penalty := 0.0
	for _, t := range s.terms {
		if t.kind != textTerm || !t.equality {
			continue
		}
		known := c.known(t.column)
		if known.byForm[t.text] == nil {
			penalty -= math.Log(known.novelty * known.lengthShare(t.text))
			if c.columnsWith(t.text) != nil {
				penalty += misplacedPenalty
			}
		}
		// A column with few values is also asked about in other words, as with "women" for F.
		if likeness := values.Find(question.text, t.text).Likeness; known.novelty >= closedNovelty || likeness == 1 {
			penalty += unaskedPenalty*(1-likeness) - askedCredit
		}
	}
	var fixed []place
	for _, condition := range s.conditions {
		if column := s.literal(condition).column; s.terms[condition.end-2].is("=") {
			if slices.Contains(fixed, column) {
				penalty += repeatedPenalty
			}
			fixed = append(fixed, column)
		}
	}
	penalty += unreadPenalty * float64(c.unreadWords(s, question.text))
	return penalty + shownTwicePenalty*float64(s.repeatedItems) + unusedPenalty*float64(unusedValues(s, question.text, hints))
}

// unreadWords counts the words of the question that only columns outside the query have in their names.
func (c *codec) unreadWords(s *statement, question string) int {
	asked := english.NewSet(strings.Join(english.Stems(question), " "))
	var used strings.Builder
	for _, t := range s.terms {
		used.WriteString(strings.Join(english.Stems(t.text), ""))
	}
	for _, table := range c.Schema.Tables {
		used.WriteString(strings.Join(english.Stems(table.Name), ""))
	}
	unread := english.Set{}
	for _, table := range c.Schema.Tables {
		for _, column := range table.Columns {
			for _, word := range english.Stems(column.Name) {
				if asked[word] && !queryWords[word] && !strings.Contains(used.String(), word) {
					unread[word] = true
				}
			}
		}
	}
	return len(unread)
}

var number = regexp.MustCompile(`\b\d+\b`)

func unusedValues(s *statement, question string, hints []hint) (count int) {
	given := number.FindAllString(question, -1)
	for _, h := range hints {
		given = append(given, strings.TrimSuffix(question[h.Start:h.End], "s"))
	}
	for _, value := range given {
		if !slices.ContainsFunc(s.terms, func(t term) bool { return strings.Contains(strings.ToLower(t.text), value) }) {
			count++
		}
	}
	return count
}

// lengthShare estimates the share of the column's values that are about as long as form.
// It tells a short title from a long one, and a code from a name.
func (k *knownValues) lengthShare(form string) float64 {
	alike := 0
	for _, known := range k.values {
		if gap := len(known.form) - len(form); max(gap, -gap) <= 1+len(form)/5 {
			alike++
		}
	}
	return (float64(alike) + 0.5) / (float64(len(k.values)) + 1)
}

// columnsWith returns the columns that have a text value. It looks only at the training
// values, so that an answer does not depend on the questions before it.
func (c *codec) columnsWith(form string) []place {
	if c.columnsByValue == nil {
		c.columnsByValue = map[string][]place{}
		for _, column := range c.places() {
			for value := range c.Values[c.columnName(column)] {
				if form := c.known(column).written(value); !startsNumber(form) && !slices.Contains(c.columnsByValue[form], column) {
					c.columnsByValue[form] = append(c.columnsByValue[form], column)
				}
			}
		}
	}
	return c.columnsByValue[form]
}

// withValueMoved returns the variants of a query in which one value is tested against a column that is known to have it.
func (c *codec) withValueMoved(s *statement) []*statement {
	var variants []*statement
	for _, condition := range s.conditions {
		literal := s.literal(condition)
		columns := c.columnsWith(literal.text)
		if !literal.equality || condition.end-condition.start != 3 || slices.Contains(columns, literal.column) {
			continue
		}
		for _, column := range columns {
			terms := slices.Clone(s.terms)
			terms[condition.start] = c.columnWord(column)
			// A column that the query's tables lack does not resolve.
			if variant, err := c.read(c.write(c.abridge(s, terms))); err == nil {
				variants = append(variants, variant)
			}
		}
	}
	return variants
}

// columnWord returns the word that names a column, preferring one that is qualified by its table.
func (c *codec) columnWord(column place) term {
	table := c.Schema.Tables[column.table-1]
	found, known := c.columnWords[column]
	if known {
		return found
	}
	for _, phrase := range slices.Sorted(maps.Keys(c.Phrases)) {
		entry := c.Phrases[phrase]
		tokens, err := sqlparse.Tokenize(entry.SQL, c.Dialect)
		if err == nil && len(tokens) > 0 && strings.EqualFold(tokens[len(tokens)-1].Value, table.Columns[column.column-1].Name) &&
			(entry.Table == table.Name || entry.Table == "" && found.text == "") {
			found = term{text: entry.SQL, table: entry.Table}
		}
	}
	c.columnWords[column] = found
	return found
}
