package sqlparse

import (
	"strings"

	"textsql/dataset"
)

// Print writes a node on one line in a dialect's syntax: its quotes, row limits
// and operator spellings. Parsing the text gives the tree back. It does not
// make up for engines that give one tree different meanings; package transpile does.
func Print(node Node, dialect dataset.Dialect) string {
	p := printer{syntax: syntaxOf(dialect)}
	p.Grow(256)
	switch node := node.(type) {
	case Expression:
		p.expression(node)
	case *Query:
		p.query(node)
	case Body:
		p.body(node, nil)
	case Source:
		p.source(node)
	case *SelectItem:
		p.selectItem(node)
	case *Ordering:
		p.ordering(node)
	case *CommonTable:
		p.commonTable(node)
	case *Window:
		p.window(node)
	}
	return p.String()
}

type printer struct {
	*syntax
	strings.Builder
	// resolved writes columns by what they mean, however they were spelled.
	resolved bool
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

func (p *printer) writeIf(condition bool, text string) {
	if condition {
		p.WriteString(text)
	}
}

// separated writes prefix and the items with commas, or nothing if there are none.
func separated[T any](p *printer, prefix string, items []T, item func(*printer, T)) {
	for _, one := range items {
		p.WriteString(prefix)
		item(p, one)
		prefix = ", "
	}
}

// clause writes prefix and the expression, or nothing if there is none.
func (p *printer) clause(prefix string, expression Expression) {
	if expression != nil {
		p.WriteString(prefix)
		p.expression(expression)
	}
}

func (p *printer) name(name Name) {
	if name.Quote == 0 {
		p.WriteString(name.Text)
		return
	}
	opening := name.Quote
	if strings.IndexByte(p.nameQuotes, opening) < 0 || opening == '[' && strings.Contains(name.Text, "]") {
		opening = p.nameQuotes[0]
		if p.namesAsStrings && name.Quote != '\'' {
			opening = '`' // which, like the quote that it replaces, never makes a string
		}
	}
	closing := string(closingQuote(opening))
	p.WriteByte(opening)
	p.write(strings.ReplaceAll(name.Text, closing, closing+closing), closing)
}

// qualifier writes a name and a dot, if there is a name.
func (p *printer) qualifier(name Name) {
	if name != (Name{}) {
		p.name(name)
		p.WriteByte('.')
	}
}

func (p *printer) names(prefix string, names []Name) {
	separated(p, prefix, names, (*printer).name)
	p.writeIf(len(names) > 0, ")")
}

func (p *printer) query(query *Query) {
	with := "WITH "
	if query.Recursive {
		with = "WITH RECURSIVE "
	}
	separated(p, with, query.With, (*printer).commonTable)
	p.writeIf(len(query.With) > 0, " ")

	var top *Query
	if _, isSelect := query.Body.(*Select); isSelect && p.limit == topOrFetch && query.Limit != nil &&
		(query.Offset == nil || query.Percent || query.WithTies) {
		top = query
	}
	p.body(query.Body, top)
	separated(p, " ORDER BY ", query.OrderBy, (*printer).ordering)

	if p.limit == limitClause && !query.WithTies {
		p.clause(" LIMIT ", query.Limit)
		p.writeIf(query.Limit == nil && query.Offset != nil && p.noLimit != "", " LIMIT "+p.noLimit)
		p.clause(" OFFSET ", query.Offset)
		return
	}
	p.clause(" OFFSET ", query.Offset)
	p.writeIf(query.Offset != nil, " ROWS")
	if query.Limit != nil && top == nil {
		p.clause(" FETCH FIRST ", query.Limit)
		p.writeIf(query.Percent, " PERCENT")
		p.writeIf(query.WithTies, " ROWS WITH TIES")
		p.writeIf(!query.WithTies, " ROWS ONLY")
	}
}

func (p *printer) parenthesizedQuery(query *Query) {
	p.WriteByte('(')
	p.query(query)
	p.WriteByte(')')
}

func (p *printer) commonTable(table *CommonTable) {
	p.name(table.Name)
	p.names("(", table.Columns)
	p.write(" AS ")
	p.parenthesizedQuery(table.Query)
	p.writeIf(table.Clauses != "", " "+table.Clauses)
}

func (p *printer) body(body Body, top *Query) {
	switch body := body.(type) {
	case *Query:
		p.parenthesizedQuery(body)
	case *Select:
		p.selectBlock(body, top)
	case *Values:
		separated(p, "VALUES ", body.Rows, func(p *printer, row []Expression) {
			p.writeIf(p.valuesSayRow, "ROW")
			p.expressions("(", row, ")")
		})
	case *SetOperation:
		left, leftIsOperation := body.Left.(*SetOperation)
		p.arm(body.Left, leftIsOperation && !p.flatSetOperations && body.Operator == Intersect && left.Operator != Intersect)
		if body.Operator == Except && p.exceptIsMinus {
			p.write(" MINUS ")
		} else {
			p.write(" ", string(body.Operator), " ")
		}
		p.writeIf(body.All, "ALL ")
		_, rightIsOperation := body.Right.(*SetOperation)
		p.arm(body.Right, rightIsOperation)
	}
}

func (p *printer) arm(body Body, parenthesized bool) {
	p.writeIf(parenthesized, "(")
	p.body(body, nil)
	p.writeIf(parenthesized, ")")
}

func (p *printer) selectBlock(block *Select, top *Query) {
	p.write("SELECT ")
	p.writeIf(block.Distinct, "DISTINCT ")
	if len(block.DistinctOn) > 0 {
		p.expressions("ON (", block.DistinctOn, ") ")
	}
	if top != nil {
		p.expressions("TOP (", []Expression{top.Limit}, ") ")
		p.writeIf(top.Percent, "PERCENT ")
		p.writeIf(top.WithTies, "WITH TIES ")
	}
	separated(p, "", block.Items, (*printer).selectItem)
	if block.From != nil {
		p.write(" FROM ")
		p.source(block.From)
	}
	p.clause(" WHERE ", block.Where)
	separated(p, " GROUP BY ", block.GroupBy, (*printer).expression)
	p.writeIf(block.Rollup, " WITH ROLLUP")
	p.clause(" HAVING ", block.Having)
	separated(p, " WINDOW ", block.Windows, func(p *printer, window *Window) {
		p.name(window.Name)
		p.write(" AS ")
		p.window(window)
	})
}

func (p *printer) selectItem(item *SelectItem) {
	if p.aliasByEquals {
		p.operand(item.Expression, powerPattern) // a bare a = b would name a column
	} else {
		p.expression(item.Expression)
	}
	if item.Alias != (Name{}) {
		p.write(" AS ")
		p.name(item.Alias)
	}
}

func (p *printer) ordering(ordering *Ordering) {
	p.expression(ordering.Expression)
	p.writeIf(ordering.Descending, " DESC")
	if ordering.Nulls != NullsDefault {
		p.write(" ", string(ordering.Nulls))
	}
}

func (p *printer) source(source Source) {
	switch source := source.(type) {
	case *TableName:
		p.writeIf(source.Only, "ONLY ")
		p.qualifier(source.Schema)
		p.name(source.Name)
		p.names(" PARTITION (", source.Partitions)
		p.tableAlias(source.Alias, source.Columns)
		if source.Sample != nil {
			p.clause(" TABLESAMPLE ", source.Sample)
			p.clause(" REPEATABLE (", source.Seed)
			p.writeIf(source.Seed != nil, ")")
		}
	case *DerivedTable:
		p.writeIf(source.Lateral && (p.lateral || !p.apply), "LATERAL ")
		p.parenthesizedQuery(source.Query)
		p.tableAlias(source.Alias, source.Columns)
	case *TableFunction:
		p.call(source.Call)
		p.writeIf(source.Ordinality, " WITH ORDINALITY")
		if source.Types == nil {
			p.tableAlias(source.Alias, source.Columns)
		} else {
			p.definitions(source)
		}
	case *Join:
		p.join(source)
	}
}

func (p *printer) definitions(function *TableFunction) {
	p.write(" AS ")
	p.name(function.Alias)
	separator := "("
	for i, column := range function.Columns {
		p.write(separator)
		p.name(column)
		p.write(" ", function.Types[i])
		separator = ", "
	}
	p.write(")")
}

func (p *printer) tableAlias(alias Name, columns []Name) {
	if alias == (Name{}) {
		return
	}
	if p.tableAliasWithoutAs && lookUpWord(alias.Text).key == "" {
		p.write(" ")
	} else {
		p.write(" AS ")
	}
	p.name(alias)
	p.names("(", columns)
}

func (p *printer) join(join *Join) {
	left, leftIsJoin := join.Left.(*Join)
	p.joined(join.Left, leftIsJoin && left.Kind == CommaJoin && join.Kind != CommaJoin && !p.flatJoins)
	switch {
	case join.Kind == CommaJoin:
		p.write(", ")
	case p.apply && isApply(join) && join.Kind == CrossJoin:
		p.write(" CROSS APPLY ")
	case p.apply && isApply(join) && join.Kind == LeftJoin:
		p.write(" OUTER APPLY ")
	default:
		p.writeIf(join.Natural, " NATURAL")
		p.write(" ", string(join.Kind), " ")
	}
	right, rightIsJoin := join.Right.(*Join)
	p.joined(join.Right, rightIsJoin && (join.Kind != CommaJoin || right.Kind == CommaJoin || p.flatJoins))
	p.clause(" ON ", join.On)
	p.names(" USING (", join.Using)
}

func isApply(join *Join) bool {
	derived, isDerived := join.Right.(*DerivedTable)
	_, isFunction := join.Right.(*TableFunction)
	return (isFunction || isDerived && derived.Lateral) && join.On == nil && join.Using == nil && !join.Natural
}

func (p *printer) joined(source Source, parenthesized bool) {
	p.writeIf(parenthesized, "(")
	p.source(source)
	p.writeIf(parenthesized, ")")
}
