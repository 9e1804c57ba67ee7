package schemaless

import (
	"errors"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

type termKind uint8

const (
	wordTerm termKind = iota // A keyword, name or symbol.
	textTerm
	numberTerm
)

// A term is one token of a query, or a run of tokens that is written as one phrase.
type term struct {
	kind termKind
	// text is the SQL as written. For a textTerm it is the value, and quote is what enclosed it.
	text  string
	quote byte
	span  sqlparse.Span
	// column is the column that a word names or that a literal is compared with.
	column place
	// table is set where a word is qualified by a table's own name.
	table string
	// equality marks a literal that is compared by =, <> or IN.
	equality bool
}

func word(text string) term { return term{text: text} }

func (t term) is(text string) bool { return t.kind == wordTerm && strings.EqualFold(t.text, text) }

// A place is a column's position in the schema, counted from 1. Zero is no column.
type place struct{ table, column int }

func (p place) compare(other place) int {
	return slices.Compare([]int{p.table, p.column}, []int{other.table, other.column})
}

// A slot is a half-open range of terms.
type slot struct{ start, end int }

// A statement is a query as terms, with the parts of its outer block that may be moved or left out.
type statement struct {
	terms []term
	// from includes its keyword. It is empty unless the query is a single block.
	from slot
	// conditions are the comparisons of a column with a literal that AND joins in WHERE.
	conditions []slot
	// items is the select list, if it has only columns and nothing can refer to their positions.
	items []slot
	// repeatedItems counts the items that a select list has already had.
	repeatedItems int
}

// analyze splits a query into terms, and binds its names and literals to the schema.
func (c *codec) analyze(sql string) (*statement, error) {
	query, err := sqlparse.Parse(sql, c.Dialect)
	if err != nil {
		return nil, err
	}
	found := binder{sql: sql, schema: c.Schema, terms: map[int]term{}}
	if c.form != nil {
		sqlparse.Walk(query, found.visitRows)
		c.form.Fill(query)
	}
	if fault, failed := errors.AsType[*sqlparse.Error](sqlparse.Resolve(query, c.Schema, c.Dialect)); failed {
		return nil, fault.Locate(sql)
	}
	tokens, err := sqlparse.Tokenize(sql, c.Dialect)
	if err != nil {
		return nil, err
	}
	sqlparse.Walk(query, found.visit)
	s, done := &statement{repeatedItems: found.repeatedItems}, 0
	for _, token := range tokens {
		if token.Start < done || token.Is(";") {
			continue
		}
		next, ok := found.terms[token.Start]
		if !ok {
			next = term{text: token.Text, span: token.Span}
		}
		switch {
		case token.Kind == sqlparse.TokenString || next.kind == textTerm:
			next.kind, next.text, next.quote = textTerm, token.Value, token.Text[0]
		case token.Kind == sqlparse.TokenNumber:
			next.kind, next.text = numberTerm, token.Text
		}
		s.terms = append(s.terms, next)
		done = next.span.End
	}
	if block, ok := query.Body.(*sqlparse.Select); ok {
		s.findConditions(block.Where)
		if found.blocks == 1 && block.From != nil {
			s.from = s.fromClause()
		}
		if query.OrderBy == nil && block.GroupBy == nil {
			s.findItems(block.Items)
		}
	}
	return s, nil
}

// binder collects what the tree knows of terms, by the byte at which each starts.
type binder struct {
	sql    string
	schema *dataset.Schema
	terms  map[int]term
	blocks int

	repeatedItems int
}

// visitRows makes one term of table.*.
func (b *binder) visitRows(node sqlparse.Node) bool {
	if star, ok := node.(*sqlparse.Star); ok && star.Table.Text != "" {
		b.terms[star.Start] = term{text: b.sql[star.Start:star.End], span: star.Span}
	}
	return true
}

func (b *binder) visit(node sqlparse.Node) bool {
	switch node := node.(type) {
	case *sqlparse.Select:
		b.blocks++
		for i, item := range node.Items {
			if slices.ContainsFunc(node.Items[:i], func(earlier *sqlparse.SelectItem) bool { return earlier.Text == item.Text }) {
				b.repeatedItems++
			}
		}
	case *sqlparse.Column:
		if column := b.place(node); column != (place{}) && node.End > 0 { // What short SQL leaves out has no span.
			name := term{text: b.sql[node.Start:node.End], span: node.Span, column: column}
			if table := b.schema.Tables[column.table-1].Name; strings.EqualFold(node.Table.Text, table) {
				name.table = table
			} else if node.Table.Text != "" {
				break // An alias stays a term of its own, so that it combines with any column.
			}
			b.terms[node.Start] = name
		}
	case *sqlparse.Literal:
		if _, bound := b.terms[node.Start]; !bound {
			b.bind(nil, false, node)
		}
	case *sqlparse.Binary:
		if node.Operator.IsComparison() {
			equality := node.Operator == sqlparse.Equal || node.Operator == sqlparse.NotEqual
			b.bind(node.Left, equality, node.Right)
			b.bind(node.Right, equality, node.Left)
		}
	case *sqlparse.In:
		b.bind(node.Operand, true, node.List...)
	case *sqlparse.Between:
		b.bind(node.Operand, false, node.Low, node.High)
	}
	return true
}

func (b *binder) bind(operand sqlparse.Expression, equality bool, values ...sqlparse.Expression) {
	column := b.place(operand)
	for _, value := range values {
		literal, ok := value.(*sqlparse.Literal)
		if !ok || literal.Kind != sqlparse.StringLiteral && literal.Kind != sqlparse.NumberLiteral {
			continue
		}
		kind := numberTerm
		if literal.Kind == sqlparse.StringLiteral {
			kind = textTerm
		}
		b.terms[literal.Start] = term{kind: kind, span: literal.Span, column: column, equality: equality && column != place{}}
	}
}

func (b *binder) place(expression sqlparse.Expression) place {
	if column, ok := expression.(*sqlparse.Column); ok && column.Target.Declaration() != nil {
		for i := range b.schema.Tables {
			if column.Target.Relation.Table == &b.schema.Tables[i] {
				return place{i + 1, column.Target.Position + 1}
			}
		}
	}
	return place{}
}

func (s *statement) slotOf(node sqlparse.Node) slot {
	index := func(position int) int {
		i, _ := slices.BinarySearchFunc(s.terms, position, func(t term, position int) int { return t.span.Start - position })
		return i
	}
	return slot{index(node.Position().Start), index(node.Position().End)}
}

func (s *statement) findConditions(where sqlparse.Expression) {
	binary, ok := where.(*sqlparse.Binary)
	if !ok {
		return
	}
	if binary.Operator == sqlparse.And {
		s.findConditions(binary.Left)
		s.findConditions(binary.Right)
	} else if condition := s.slotOf(binary); s.literal(condition).kind != wordTerm && s.literal(condition).column != (place{}) && binary.Operator.IsComparison() {
		s.conditions = append(s.conditions, condition)
	}
}

func (s *statement) findItems(items []*sqlparse.SelectItem) {
	for _, item := range items {
		position := s.slotOf(item)
		if position.end != position.start+1 || s.terms[position.start].column == (place{}) {
			s.items = nil
			return
		}
		s.items = append(s.items, position)
	}
}

// literal returns the last term of a condition.
func (s *statement) literal(condition slot) *term { return &s.terms[condition.end-1] }

// fromClause returns the outer FROM clause or, if there is none, the empty slot where it belongs.
func (s *statement) fromClause() slot {
	clause, depth := slot{-1, len(s.terms)}, 0
	for i, t := range s.terms {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case depth == 0 && t.is("from") && clause.start < 0:
			clause.start = i
		case depth == 0 && slices.ContainsFunc([]string{"where", "group", "having", "order", "limit", "fetch"}, t.is):
			clause.end = min(clause.end, i)
		}
	}
	if clause.start < 0 || clause.start > clause.end {
		clause.start = clause.end
	}
	return clause
}

// arranged returns the terms with the contents of slots put in order.
func (s *statement) arranged(slots []slot, order func(a, b slot) int) []term {
	sorted := slices.Clone(slots)
	slices.SortStableFunc(sorted, order)
	var terms []term
	done := 0
	for i, position := range slots {
		terms = append(append(terms, s.terms[done:position.start]...), s.terms[sorted[i].start:sorted[i].end]...)
		done = position.end
	}
	return append(terms, s.terms[done:]...)
}

// bySchema orders items as the schema orders their columns.
func (s *statement) bySchema(a, b slot) int {
	return s.terms[a.start].column.compare(s.terms[b.start].column)
}

// tablesOf names the tables that qualify the terms, in sorted order.
func tablesOf(terms []term) []string {
	var tables []string
	for _, t := range terms {
		if t.table != "" {
			tables = append(tables, t.table)
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}
