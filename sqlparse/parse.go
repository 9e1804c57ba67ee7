package sqlparse

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"textsql/dataset"
)

// Parse reads one SELECT query, which semicolons may follow. The error is an *Error.
func Parse(text string, dialect dataset.Dialect) (query *Query, err error) {
	if len(text) > MaxLength {
		return nil, &Error{Message: fmt.Sprintf("the query has %d bytes, and the limit is %d", len(text), MaxLength), cause: ErrLimit}
	}
	p := parsers.Get().(*parser)
	defer p.release()
	defer catch(&err, text)
	p.syntax, p.text = syntaxOf(dialect), text
	p.tokens = append(scan(p.tokens, text, p.syntax), Token{Span: Span{len(text), len(text)}})
	p.token = &p.tokens[0]

	parsed := p.query()
	if p.is(";") {
		for p.accept(";") {
		}
		if p.token.Kind != tokenEnd {
			fail(p.token.Start, "expected one statement, found a second")
		}
	}
	if p.token.Kind != tokenEnd {
		p.expected("the end of the query")
	}
	return parsed, nil
}

// A parser descends recursively, with no backtracking.
type parser struct {
	*syntax
	text   string
	tokens []Token
	token  *Token
	index  int
	// depth and operators count towards the limits.
	depth, operators int
	// top is the TOP clause of the block just parsed, until its query takes it.
	top *Query
}

// parsers keeps token buffers, the largest allocation of a parse.
var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) release() {
	if cap(p.tokens) <= 1<<12 {
		*p = parser{tokens: p.tokens[:0]}
		parsers.Put(p)
	}
}

func (p *parser) next() *Token {
	token := p.token
	if token.Kind != tokenEnd {
		p.index++
		p.token = &p.tokens[p.index]
	}
	return token
}

func (p *parser) peek(offset int) *Token { return &p.tokens[min(p.index+offset, len(p.tokens)-1)] }

func (p *parser) is(key string) bool { return p.token.key == key }

func (p *parser) accept(key string) bool {
	if p.token.key != key {
		return false
	}
	p.next()
	return true
}

// acceptAll moves past the keys only if all of them follow.
func (p *parser) acceptAll(keys ...string) bool {
	for offset, key := range keys {
		if p.peek(offset).key != key {
			return false
		}
	}
	for range keys {
		p.next()
	}
	return true
}

func (p *parser) expect(key string) {
	if !p.accept(key) {
		p.expected(key)
	}
}

func (p *parser) expected(what string) {
	switch p.token.Kind {
	case tokenEnd:
		fail(p.token.Start, "expected %s, found the end of the query", what)
	case TokenInvalid:
		fail(p.token.Start, "%s", describeInvalid(p.token))
	}
	fail(p.token.Start, "expected %s, found %s", what, excerpt(p.token.Text))
}

// from returns the span from start to the end of the last token read.
func (p *parser) from(start int) Span { return Span{start, p.tokens[p.index-1].End} }

func (p *parser) enter() {
	p.depth++
	if p.depth > MaxDepth {
		failAtLimit(p.token.Start, "the query nests deeper than the limit of %d levels", MaxDepth)
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) countOperator() {
	p.operators++
	if p.operators > MaxOperators {
		failAtLimit(p.token.Start, "the query has more than the limit of %d operators, joins and set operations", MaxOperators)
	}
}

// list reads one or more items that commas separate.
func list[T any](p *parser, item func(*parser) T) []T {
	first := item(p)
	if !p.is(",") {
		return []T{first}
	}
	items := append(make([]T, 0, 4), first)
	for p.accept(",") {
		items = append(items, item(p))
	}
	return items
}

func (p *parser) startsQuery() bool {
	switch next := p.peek(1); p.token.key {
	case "SELECT":
		return true
	case "WITH": // which may also be a column's name
		return next.Kind != TokenSymbol && next.role != reserved
	case "VALUES":
		return !p.valuesSayRow || next.key == "ROW"
	}
	return p.startsTableQuery()
}

func (p *parser) startsTableQuery() bool {
	next := p.peek(1)
	return p.tableQueries && p.token.Is("TABLE") && (next.Kind == TokenQuotedName || next.Kind == TokenWord && next.role == anyName && p.power(next.key) == powerNone)
}

// acceptWord is accept for a word that the grammar does not list.
func (p *parser) acceptWord(word string) bool {
	if !p.token.Is(word) {
		return false
	}
	p.next()
	return true
}

// written returns the tokens from first up to the one at hand, without comments.
func (p *parser) written(first int) string {
	var text strings.Builder
	for i := first; i < p.index; i++ {
		if i > first && p.tokens[i-1].End < p.tokens[i].Start {
			text.WriteByte(' ')
		}
		text.WriteString(p.tokens[i].Text)
	}
	return text.String()
}

// continuesQuery reports whether the token at hand extends a query that was in parentheses.
func (p *parser) continuesQuery() bool {
	return p.setOperator() != "" || p.is("ORDER") || p.is("LIMIT") || p.startsLimit()
}

// query = [WITH [RECURSIVE] commonTable {, commonTable}] body [ORDER BY ...] [limit]
func (p *parser) query() *Query {
	p.enter()
	defer p.leave()
	query := &Query{Span: p.token.Span}
	if p.accept("WITH") {
		query.Recursive = p.accept("RECURSIVE")
		query.With = list(p, (*parser).commonTable)
	}
	return p.finishQuery(query, p.block())
}

// finishQuery reads what follows the first block of a query.
func (p *parser) finishQuery(query *Query, first Body) *Query {
	if p.setOperator() != "" {
		first = p.setOperations(p.withTop(first), false)
	} else if top := p.top; top != nil {
		query.Limit, query.Percent, query.WithTies, p.top = top.Limit, top.Percent, top.WithTies, nil
	}
	query.Body = first
	query.OrderBy = p.orderBy()
	p.limitClauses(query)
	query.Span = p.from(query.Start)
	if inner, ok := first.(*Query); ok && !query.hasClauses() {
		return inner
	}
	return query
}

func (q *Query) hasClauses() bool {
	return q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil
}

// asBody drops a query that adds nothing to its body.
func (q *Query) asBody() Body {
	if q.hasClauses() {
		return q
	}
	return q.Body
}

// withTop makes an arm of a set operation into a query if it had a TOP.
func (p *parser) withTop(block Body) Body {
	top := p.top
	if top == nil {
		return block
	}
	top.Span, top.Body, p.top = block.Position(), block, nil
	return top
}

// commonTable = name [(names)] AS [[NOT] MATERIALIZED] (query) [search] [cycle]
func (p *parser) commonTable() *CommonTable {
	start := p.token.Start
	table := &CommonTable{Name: p.name(), Columns: p.names()}
	p.expect("AS")
	_ = p.accept("MATERIALIZED") || p.acceptAll("NOT", "MATERIALIZED")
	table.Query = p.parenthesizedQuery()
	p.searchAndCycle(table)
	table.Span = p.from(start)
	return table
}

// search = SEARCH (DEPTH | BREADTH) FIRST BY names SET name
// cycle = CYCLE names SET name [TO value DEFAULT value] USING name
func (p *parser) searchAndCycle(table *CommonTable) {
	first := p.index
	setsColumn := func() {
		list(p, (*parser).name)
		if !p.acceptWord("SET") {
			p.expected("SET")
		}
		table.Added = append(table.Added, p.name())
	}
	if p.acceptWord("SEARCH") {
		p.name()
		p.expect("FIRST")
		p.expect("BY")
		setsColumn()
	}
	if p.acceptWord("CYCLE") {
		setsColumn()
		if p.accept("TO") {
			p.primary()
			p.name()
			p.primary()
		}
		p.expect("USING")
		table.Added = append(table.Added, p.name())
	}
	table.Clauses = p.written(first)
}

func (p *parser) parenthesizedQuery() *Query {
	p.expect("(")
	query := p.query()
	p.expect(")")
	return query
}

func (p *parser) setOperator() SetOperator {
	switch p.token.key {
	case "UNION", "INTERSECT", "EXCEPT":
		return SetOperator(p.token.key)
	case "MINUS":
		if p.exceptIsMinus {
			return Except
		}
	}
	return ""
}

// body = block {(UNION | INTERSECT | EXCEPT) [ALL | DISTINCT] block}
func (p *parser) setOperations(left Body, onlyIntersect bool) Body {
	for {
		operator := p.setOperator()
		if operator == "" || onlyIntersect && operator != Intersect {
			return left
		}
		p.countOperator()
		p.next()
		operation := &SetOperation{Operator: operator, Left: left, All: p.accept("ALL")}
		_ = operation.All || p.accept("DISTINCT")
		operation.Right = p.withTop(p.block())
		if operator != Intersect && !p.flatSetOperations {
			operation.Right = p.setOperations(operation.Right, true)
		}
		operation.Span = p.from(left.Position().Start)
		left = operation
	}
}

// block = select | VALUES (row) {, (row)} | TABLE name | (query)
func (p *parser) block() Body {
	start := p.token.Start
	switch {
	case p.is("SELECT"):
		return p.selectBlock()
	case p.accept("VALUES"):
		rows := list(p, func(p *parser) []Expression {
			p.accept("ROW")
			p.expect("(")
			row := p.expressions()
			p.expect(")")
			return row
		})
		return &Values{p.from(start), rows}
	case p.startsTableQuery():
		p.next()
		table := p.tableName()
		return &Select{Span: p.from(start), Items: []*SelectItem{{Expression: &Star{}}}, From: table}
	case !p.is("("):
		p.expected("SELECT")
	}
	return p.parenthesizedQuery().asBody()
}

// select = SELECT [ALL | DISTINCT [ON (list)]] [top] items [FROM sources] [WHERE ...]
// [GROUP BY list [WITH ROLLUP]] [HAVING ...] [WINDOW windows]
func (p *parser) selectBlock() *Select {
	start := p.next().Start
	p.skipModifiers()
	block := &Select{Distinct: p.accept("DISTINCT") || p.selectModifiers != nil && p.acceptWord("DISTINCTROW")}
	if !block.Distinct {
		p.accept("ALL")
	} else if p.distinctOn && p.acceptAll("ON", "(") {
		block.DistinctOn = p.expressions()
		p.expect(")")
	}
	top := p.topClause()
	p.skipModifiers()
	if p.emptySelectLists && p.is("FROM") {
		// Such a list is of use only under EXISTS or count(*), where any other would do.
		block.Items = []*SelectItem{{Expression: &Literal{}}}
	} else {
		block.Items = list(p, (*parser).selectItem)
	}
	if p.accept("FROM") {
		block.From = p.sources(p.source())
	}
	if p.accept("WHERE") {
		block.Where = p.expression()
	}
	if p.accept("GROUP") {
		p.expect("BY")
		block.GroupBy = list(p, (*parser).groupingKey)
		block.Rollup = p.acceptAll("WITH", "ROLLUP")
	}
	if p.accept("HAVING") {
		block.Having = p.expression()
	}
	if p.accept("WINDOW") {
		block.Windows = list(p, func(p *parser) *Window {
			name := p.name()
			p.expect("AS")
			window := p.window()
			window.Name = name
			return window
		})
	}
	block.Span, p.top = p.from(start), top
	return block
}

func (p *parser) skipModifiers() {
	for slices.ContainsFunc(p.selectModifiers, p.acceptWord) {
	}
}

// groupingKey = () | expression
func (p *parser) groupingKey() Expression {
	if start := p.token.Start; !p.fewKeywords && p.acceptAll("(", ")") {
		return &Tuple{Span: p.from(start)}
	}
	return p.expression()
}

// top = TOP (number | (expression)) [PERCENT] [WITH TIES]
func (p *parser) topClause() *Query {
	if p.limit != topOrFetch || !p.accept("TOP") {
		return nil
	}
	top := &Query{Limit: p.primary()}
	top.Percent, top.WithTies = p.accept("PERCENT"), p.acceptAll("WITH", "TIES")
	return top
}

// item = * | name.* | expression [[AS] name], and in SQL Server name = expression
func (p *parser) selectItem() *SelectItem {
	start := p.token.Start
	item := new(SelectItem)
	switch {
	case p.accept("*"):
		item.Expression = &Star{Span: p.from(start)}
	case p.aliasByEquals && p.isName() && p.peek(1).key == "=":
		item.Alias = p.name()
		p.next()
		item.Expression = p.expression()
	default:
		item.Expression = p.expression()
		item.Text = p.text[start:p.tokens[p.index-1].End]
		if _, isStar := item.Expression.(*Star); !isStar {
			item.Alias = p.alias()
		}
	}
	item.Span = p.from(start)
	return item
}

func (p *parser) orderBy() []*Ordering {
	if !p.accept("ORDER") {
		return nil
	}
	p.expect("BY")
	return list(p, (*parser).ordering)
}

// ordering = expression [ASC | DESC | USING (< | >)] [NULLS (FIRST | LAST)]
func (p *parser) ordering() *Ordering {
	start := p.token.Start
	ordering := &Ordering{Expression: p.expression(), Descending: p.accept("DESC")}
	ordering.Descending = ordering.Descending || p.anyOperators && p.acceptAll("USING", ">")
	_ = ordering.Descending || p.accept("ASC") || p.anyOperators && p.acceptAll("USING", "<")
	if p.acceptAll("NULLS", "FIRST") {
		ordering.Nulls = NullsFirst
	} else if p.acceptAll("NULLS", "LAST") {
		ordering.Nulls = NullsLast
	}
	ordering.Span = p.from(start)
	return ordering
}

// startsLimit tells OFFSET and FETCH from aliases of those names.
func (p *parser) startsLimit() bool {
	next := p.peek(1)
	return p.is("FETCH") && (next.key == "FIRST" || next.key == "NEXT") ||
		p.is("OFFSET") && p.noLimit == ""
}

// limit = LIMIT (count | ALL | offset, count) | OFFSET offset [ROWS]
// | FETCH (FIRST | NEXT) [count] [PERCENT] ROWS (ONLY | WITH TIES), in any order
func (p *parser) limitClauses(query *Query) {
	for {
		switch {
		case query.Limit == nil && p.limit == limitClause && p.accept("LIMIT"):
			if p.accept("ALL") {
				continue
			}
			query.Limit = p.expression()
			if query.Offset == nil && p.accept(",") {
				query.Offset, query.Limit = query.Limit, p.expression()
			}
		case query.Offset == nil && (p.noLimit == "" || query.Limit != nil) && p.accept("OFFSET"):
			query.Offset = p.expression()
			_ = p.accept("ROWS") || p.accept("ROW")
		case query.Limit == nil && p.noLimit == "" && (p.acceptAll("FETCH", "FIRST") || p.acceptAll("FETCH", "NEXT")):
			query.Limit = &Literal{Kind: NumberLiteral, Value: "1"}
			if !p.is("ROW") && !p.is("ROWS") {
				query.Limit = p.expression()
			}
			query.Percent = p.fetchPercent && p.accept("PERCENT")
			if !p.accept("ROW") {
				p.expect("ROWS")
			}
			query.WithTies = p.limit != topOrFetch && p.acceptAll("WITH", "TIES")
			if !query.WithTies {
				p.expect("ONLY")
			}
		default:
			if query.Limit != nil && query.Offset != nil && Print(query.Limit, p.dialect) == p.noLimit {
				query.Limit = nil
			}
			return
		}
	}
}

func (p *parser) isName() bool {
	switch p.token.Kind {
	case TokenWord:
		return p.token.role != reserved
	case TokenString:
		return p.stringsAsNames && (p.token.Text[0] == '\'' || p.token.Text[0] == '"')
	}
	return p.token.Kind == TokenQuotedName
}

func (p *parser) name() Name {
	if !p.isName() {
		p.expected("a name")
	}
	return p.anyName()
}

// anyName takes even a reserved word, as is right after a dot.
func (p *parser) anyName() Name {
	if p.token.Kind == TokenWord {
		return Name{Text: p.next().Text}
	}
	if !p.isName() {
		p.expected("a name")
	}
	token := p.next()
	return Name{token.Value, token.Text[0]}
}

// names = [(name {, name})]
func (p *parser) names() []Name {
	if !p.accept("(") {
		return nil
	}
	names := list(p, (*parser).name)
	p.expect(")")
	return names
}

// alias = [[AS] name]
func (p *parser) alias() Name {
	if p.accept("AS") {
		if p.reservedAliases {
			return p.anyName()
		}
		return p.name()
	}
	if p.token.role == anyName && p.isName() && !p.startsClause() {
		return p.name()
	}
	return Name{}
}

// startsClause reports whether a word that could be an alias opens a clause here.
func (p *parser) startsClause() bool {
	next := p.peek(1)
	switch p.token.key {
	case "WINDOW":
		return p.peek(2).key == "AS"
	case "INDEXED":
		return next.key == "BY"
	case "USE", "FORCE", "IGNORE":
		return next.key == "INDEX" || next.key == "KEY"
	case "STRAIGHT_JOIN":
		return p.optimizerHints
	case "FOR":
		return !p.fewKeywords
	}
	return p.setOperator() != "" || p.startsLimit() || p.tableSamples && p.token.Is("TABLESAMPLE")
}

// upper returns a word in upper case, without allocating for the common ones.
func upper(token *Token) string {
	if token.key != "" {
		return token.key
	}
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r - ('a' - 'A')
		}
		return r
	}, token.Text)
}
