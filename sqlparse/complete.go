package sqlparse

// A Completer has no grammar of its own. It hands the text to the parser, the
// resolver and the engine, mends the first fault that they report by writing
// after the end, and hands it in again. So each completion that it returns has
// passed all three. The mending is a bounded depth-first search:
//
//   - complete_word.go finishes the last token, which may be half a word.
//   - This file gives the parser what it expects at the end of the text.
//   - complete_repair.go adds the tables, columns and arguments that are missing.
//
// Almost any name in a select list can still turn out right, as in
// SELECT x FROM (SELECT 1 AS x). A completion that needs such a device is far-fetched.

import (
	"iter"
	"slices"
	"strings"

	"textsql/dataset"
)

// A Completer finishes the beginnings of queries on one schema. It is safe for concurrent use if Check is.
type Completer struct {
	Schema  *dataset.Schema
	Dialect dataset.Dialect
	// Functions are those known to exist, by their names in upper case.
	Functions map[string]Function
	// Check, unless nil, has the last word on a query that resolves.
	Check func(query string) error
	// Fill, unless nil, adds to a parsed query what its text leaves out. The new nodes have no span.
	Fill func(query *Query)
	// Joins, unless nil, returns the text that joins the nearest of some tables to a FROM clause, or "". Mend uses it.
	Joins func(from Source, tables []*dataset.Table, alias Name) string
}

func (c *Completer) parse(text string) (*Query, error) {
	query, err := Parse(text, c.Dialect)
	if err == nil && c.Fill != nil {
		c.Fill(query)
	}
	return query, err
}

// A Function says what a call needs.
type Function struct {
	LeastArguments int
	NeedsWindow    bool
}

// A Completion makes a beginning into a whole query.
type Completion struct {
	// Text is empty if the query is whole already.
	Text string
	// FarFetched says that the text fits only by a device such as a subquery that makes up a column.
	FarFetched bool
}

// maxAttempts bounds the texts that one search hands in.
const maxAttempts = 600

// Complete returns a short completion of beginning, if it finds one. If plainOnly, it returns none that is far-fetched.
func (c *Completer) Complete(beginning string, plainOnly bool) (Completion, bool) {
	s := &completing{Completer: c, syntax: syntaxOf(c.Dialect), beginning: beginning}
	s.tokens = scan(nil, beginning, s.syntax)
	whole, found := s.search()
	if !found && !plainOnly && !s.hopeless {
		s.farFetched, s.attempts = true, 0
		whole, found = s.search()
	}
	if !found {
		return Completion{}, false
	}
	completion := Completion{Text: s.withRealTable(whole)[len(beginning):], FarFetched: s.farFetched}
	if completion.Text == "\n" { // A comment may run to the end of a query.
		completion.Text = ""
	}
	return completion, true
}

// Accepts reports whether text needs no completion.
func (c *Completer) Accepts(text string) bool {
	s := &completing{Completer: c, syntax: syntaxOf(c.Dialect), fixed: len(text), lastEnd: len(text) + 1}
	fault, _ := s.examine(text)
	return fault == nil
}

// completing is the state of one search.
type completing struct {
	*Completer
	*syntax
	beginning  string
	tokens     []Token
	farFetched bool

	// fixed is the length of the beginning with its last token finished, and lastEnd is where that token ends.
	fixed, lastEnd int
	attempts       int
	// hopeless says that the syntax fails so early that no completion can matter.
	hopeless bool
	// tableMattered says that the latest dead end may be due to a table that the search chose.
	tableMattered bool
	// rowWidth is that of a row value that the engine refused.
	rowWidth int
}

func (s *completing) search() (string, bool) {
	for text := range s.finishedWords() {
		if whole, found := s.solve(text, nil); found {
			return whole, true
		}
		if s.hopeless || s.attempts > maxAttempts {
			break
		}
	}
	return "", false
}

// solve mends text until it passes. A repair that leaves its fault as it was is a dead end.
func (s *completing) solve(text string, mended *Error) (string, bool) {
	s.attempts++
	fault, repairs := s.examine(text)
	if fault == nil {
		return text, true
	}
	if mended != nil && fault.Offset == mended.Offset && fault.Message == mended.Message {
		return "", false
	}
	for repaired := range repairs {
		if s.attempts > maxAttempts {
			break
		}
		if whole, found := s.solve(repaired, fault); found {
			return whole, true
		}
	}
	return "", false
}

// examine returns the first fault of text, and the texts in which it may be mended.
//
//nolint:errorlint // Parse and Resolve return an *Error bare
func (s *completing) examine(text string) (*Error, iter.Seq[string]) {
	query, err := s.parse(text)
	if err != nil {
		return err.(*Error), s.fill(text, err.(*Error))
	}
	d := draft{s, text, query}
	if err := Resolve(query, s.Schema, s.Dialect); err != nil {
		return err.(*Error), d.mendName(err.(*Error))
	}
	if fault, repaired := d.mendShape(); fault != nil {
		return fault, slices.Values(repaired)
	}
	if s.Check == nil {
		return nil, nil
	}
	if s.Fill != nil {
		text = Print(query, s.Dialect)
	}
	if err := s.Check(text); err != nil {
		return &Error{Message: err.Error()}, d.mendRefusal
	}
	return nil, nil
}

// lookahead is the most tokens that the parser reads before it chooses.
const lookahead = 4

// fill appends what the parser expected at the end of text.
func (s *completing) fill(text string, fault *Error) iter.Seq[string] {
	return func(yield func(string) bool) {
		expected, atEnd := strings.CutSuffix(strings.TrimPrefix(fault.Message, "expected "), ", found the end of the query")
		if !atEnd {
			s.hopeless = fault.Offset < s.startOfLast(lookahead)
			return
		}
		for filler := range s.fillers(text, expected) {
			if !yield(joined(text, filler)) {
				return
			}
		}
	}
}

const (
	// anyTable stands where a table is needed, until a column asks for a particular one.
	anyTable = "(SELECT 1)"
	// anyMember stands after a dot, until the resolver has found what is before it.
	anyMember = "_"
)

func (s *completing) fillers(text, expected string) iter.Seq[string] {
	tokens := scan(make([]Token, 2, 16), text[s.startOfLast(2):], s.syntax)
	beforeLast, last := tokens[len(tokens)-2], tokens[len(tokens)-1]
	var fillers []string
	switch {
	case expected == "an expression":
		return s.values(beforeLast, last)
	case expected == "a table":
		fillers = []string{anyTable}
	case expected == "a type":
		fillers = []string{"INT"}
	case expected == "a size":
		fillers = []string{"1"}
	case expected == "a name" && last.Is("COLLATE"):
		fillers = []string{"BINARY"}
	case expected == "a name" && last.Is("."):
		fillers = []string{anyMember}
	case expected == "a name" && last.Kind == TokenSymbol && s.mentions("USING"):
		for _, name := range s.names("") {
			fillers = append(fillers, s.nameSQL(name))
		}
	case expected == "a name":
		fillers = append(s.awaitedAliases(), "x")
	default: // The message names the words themselves, as in "PRECEDING or FOLLOWING".
		fillers = slices.DeleteFunc(strings.Fields(strings.ReplaceAll(expected, ", ", " ")), func(word string) bool { return word != strings.ToUpper(word) })
	}
	return slices.Values(fillers)
}

// values yields what may stand for an expression after two tokens.
func (s *completing) values(beforeLast, last Token) iter.Seq[string] {
	return func(yield func(string) bool) {
		function, isFunction := s.Functions[upper(&beforeLast)]
		switch {
		case !yield("1"):
		case last.Is("(") && isFunction && function.LeastArguments == 0 && !yield(")"):
		case (last.Is("BY") && beforeLast.Is("GROUP") || last.Is(",") && s.mentions("GROUP")) && !yield("NULL"): // In GROUP BY, 1 may be an aggregate.
		case s.rowWidth > 0 && yield(rowOfOnes(s.rowWidth)):
			yield("SELECT 1")
		}
	}
}

func rowOfOnes(width int) string { return "(1" + strings.Repeat(", 1", width-1) + ")" }

// joined puts a space between text and more, where one is usual.
func joined(text, more string) string {
	if text == "" || more == "" || strings.IndexByte(" \n(.", text[len(text)-1]) >= 0 && !endsInNumber(text) || more[0] == ')' || more[0] == ',' {
		return text + more
	}
	return text + " " + more
}

// endsInNumber tells 1. from T1.
func endsInNumber(text string) bool {
	digits, dotted := strings.CutSuffix(text, ".")
	rest := strings.TrimRight(digits, "0123456789")
	return dotted && rest != digits && (rest == "" || !continuesWord(rest[len(rest)-1]))
}

// withRealTable puts the table with the shortest name in the place of anyTable, if the query then still passes.
func (s *completing) withRealTable(whole string) string {
	if !strings.Contains(whole[s.fixed:], anyTable) || len(s.Schema.Tables) == 0 {
		return whole
	}
	table := slices.MinFunc(s.Schema.Tables, func(a, b dataset.Table) int { return len(a.FullName()) - len(b.FullName()) })
	replaced := whole[:s.fixed] + strings.ReplaceAll(whole[s.fixed:], anyTable, s.tableSQL(&table))
	if fault, _ := s.examine(replaced); fault == nil {
		return replaced
	}
	return whole
}

func (s *completing) tableSQL(table *dataset.Table) string {
	return Print(TableNameOn(s.Schema, table, s.Dialect), s.Dialect)
}

func (s *completing) nameSQL(name string) string {
	return NameOn(s.Schema, name, s.Dialect).SQL(s.Dialect)
}
