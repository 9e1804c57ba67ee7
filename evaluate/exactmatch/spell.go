package exactmatch

import (
	"slices"
	"strings"
)

// A speller writes parts of a query as text that is equal where the metric
// calls them equal. How much it forgets depends on where the part stands.
type speller struct {
	strings.Builder
	// keys maps a column to the first of its foreign-key group, if its table is among outerTables.
	keys        map[string]string
	outerTables []table
}

// A leniency says what a comparison overlooks.
type leniency uint8

const (
	exact    leniency = iota // in a subquery in FROM
	noValues                 // in a subquery in a condition
	lenient                  // in the outer query and its set operations: DISTINCT and foreign keys as well
)

func (s *speller) words(words ...string) {
	for _, word := range words {
		s.WriteString(word)
		s.WriteByte(0)
	}
}

func (s *speller) flag(set bool) {
	if set {
		s.WriteByte('+')
	}
	s.WriteByte(0)
}

// take returns what has been written, and starts anew.
func (s *speller) take() string {
	text := s.String()
	s.Reset()
	return text
}

func (s *speller) canonical(name string) string {
	owner, _, _ := strings.Cut(name, ".")
	if first, isKey := s.keys[name]; isKey && slices.Contains(s.outerTables, table{name: owner}) {
		return first
	}
	return name
}

func (s *speller) column(c column, level leniency) {
	if level == lenient {
		c.name, c.distinct = s.canonical(c.name), false
	}
	s.words(c.aggregate, c.name)
	s.flag(c.distinct)
}

func (s *speller) amount(a amount, level leniency) {
	s.column(a.left, level)
	s.words(a.operator)
	s.column(a.right, level)
}

func (s *speller) terms(terms []term, level leniency) {
	for _, t := range terms {
		s.words(t.connective, t.operator)
		s.flag(t.negated)
		s.amount(t.amount, level)
		for _, operand := range t.operands {
			if operand.query != nil {
				s.block(operand.query, min(level, noValues))
			} else if level == exact {
				s.words(operand.text)
			}
			s.words("and")
		}
	}
	s.words(";")
}

func (s *speller) table(t table) {
	if s.words(t.name); t.query != nil {
		s.block(t.query, exact)
	}
}

// block writes a subquery, which is compared whole and in order.
func (s *speller) block(b *block, level leniency) {
	s.words("(")
	s.flag(b.distinct)
	for _, selected := range b.selected {
		s.words(selected.aggregate)
		s.amount(selected.amount, level)
	}
	s.words("from")
	for _, t := range b.tables {
		s.table(t)
	}
	for _, terms := range [...][]term{b.on, b.where, b.having} {
		s.terms(terms, level)
	}
	for _, key := range b.groupBy {
		s.column(key, level)
	}
	s.words("order", b.direction)
	for _, key := range b.orderBy {
		s.amount(key, level)
	}
	s.flag(b.limited)
	if s.words(b.operator); b.next != nil {
		s.block(b.next, level)
	}
	s.words(")")
}
