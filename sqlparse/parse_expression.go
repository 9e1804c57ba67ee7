package sqlparse

import (
	"slices"
	"strings"
)

func (p *parser) expression() Expression { return p.above(powerNone) }

func (p *parser) expressions() []Expression { return list(p, (*parser).expression) }

// above reads an expression whose operators all bind tighter than floor.
func (p *parser) above(floor int) Expression {
	p.enter()
	start := p.token.Start
	left := p.prefixed()
	for {
		key := p.token.key
		negated := key == "NOT"
		if negated {
			key = p.negatedOperator()
		}
		power := p.power(key)
		if power <= floor || key == "AT" && p.peek(1).key != "TIME" {
			p.leave()
			return left
		}
		p.countOperator()
		if negated {
			p.next()
		}
		p.next()
		left = p.infix(left, start, key, negated, power)
	}
}

// negatedOperator returns the operator that follows an infix NOT, if there is one.
func (p *parser) negatedOperator() string {
	switch key := p.peek(1).key; key {
	case "IN", "BETWEEN", "LIKE", "ILIKE", "GLOB", "REGEXP", "RLIKE", "MATCH", "SIMILAR":
		return key
	case "NULL":
		return "NOTNULL"
	}
	return ""
}

// infix reads what follows the operator key.
func (p *parser) infix(left Expression, start int, key string, negated bool, power int) Expression {
	operator := Operator(key)
	switch key {
	case "IS":
		return p.isTest(left, start, power)
	case "ISNULL":
		return &Binary{p.from(start), Is, left, &Literal{}}
	case "NOTNULL":
		return &Binary{p.from(start), IsNot, left, &Literal{}}
	case "IN":
		return p.in(left, start, negated)
	case "BETWEEN":
		between := &Between{Not: negated, Operand: left, Low: p.above(powerNot)}
		p.expect("AND")
		between.High = p.above(power)
		between.Span = p.from(start)
		return between
	case "LIKE", "ILIKE", "GLOB", "REGEXP", "RLIKE", "MATCH", "SIMILAR":
		return p.like(left, start, key, negated, power)
	case "COLLATE":
		collation := p.name()
		return &Collate{p.from(start), left, collation}
	case "::":
		name := p.typeName(false)
		return &Cast{Span: p.from(start), Operand: left, Type: name}
	case "[":
		index := p.expression()
		p.expect("]")
		return &Subscript{p.from(start), left, index}
	case "(+)":
		fail(start, "the (+) form of outer join is not supported: write LEFT JOIN")
	case "AT":
		p.expect("TIME")
		p.expect("ZONE")
		operator = "AT TIME ZONE"
	case "==":
		operator = Equal
	case "!=", "^=":
		operator = NotEqual
	case "<=>":
		operator = Is
	case "MOD":
		operator = Modulo
	case "||", "&&":
		// In MySQL these are the logical operators.
		switch power {
		case powerOr:
			operator = Or
		case powerAnd:
			operator = And
		}
	}
	right := p.above(power)
	return &Binary{p.from(start), operator, left, right}
}

// isTest = IS [NOT] [DISTINCT FROM] expression
func (p *parser) isTest(left Expression, start, power int) Expression {
	operator := Is
	if p.accept("NOT") != p.acceptAll("DISTINCT", "FROM") {
		operator = IsNot
	}
	var right Expression = &Literal{Span: p.token.Span}
	if p.fewKeywords || !p.accept("UNKNOWN") {
		right = p.above(power)
	}
	return &Binary{p.from(start), operator, left, right}
}

// in = [NOT] IN ((query) | ([list]) | table)
func (p *parser) in(left Expression, start int, negated bool) Expression {
	in := &In{Not: negated, Operand: left}
	switch {
	case p.inTable && p.isName():
		table := &TableName{Span: p.token.Span, Name: p.name()}
		all := &Select{Span: table.Span, Items: []*SelectItem{{Expression: &Star{}}}, From: table}
		in.Query = &Query{Span: table.Span, Body: all}
	case p.acceptAll("(", ")"):
	default:
		in.Query, in.List = p.parenthesized()
		if len(in.List) == 1 {
			if subquery, ok := in.List[0].(*Subquery); ok {
				in.Query, in.List = subquery.Query, nil
			}
		}
	}
	in.Span = p.from(start)
	return in
}

// like = [NOT] (LIKE | ILIKE | GLOB | REGEXP | MATCH | SIMILAR TO) pattern [ESCAPE character]
func (p *parser) like(left Expression, start int, key string, negated bool, power int) Expression {
	switch key {
	case "RLIKE":
		key = "REGEXP"
	case "SIMILAR":
		p.expect("TO")
		key = "SIMILAR TO"
	}
	like := &Like{Operator: key, Not: negated, Operand: left, Pattern: p.above(power)}
	if p.accept("ESCAPE") {
		like.Escape = p.above(power)
	}
	like.Span = p.from(start)
	return like
}

// prefixed = (NOT | - | + | ~) expression | primary
func (p *parser) prefixed() Expression {
	start, operator, floor := p.token.Start, Operator(p.token.key), powerPostfix
	switch operator {
	case "NOT":
		floor = powerNot
	case "!":
		operator = Not
	case "-", "+", "~":
	default:
		return p.primary()
	}
	p.next()
	operand := p.above(floor)
	return &Unary{p.from(start), operator, operand}
}

func (p *parser) primary() Expression {
	token := p.token
	switch token.Kind {
	case TokenNumber:
		return p.literal(NumberLiteral, token.Text)
	case TokenBlob:
		return p.literal(BlobLiteral, token.Value)
	case TokenParameter:
		return &Parameter{token.Span, p.next().Text}
	case TokenString:
		if p.stringsAsNames && p.peek(1).key == "." {
			return p.column()
		}
		return p.stringLiteral()
	case TokenQuotedName:
		return p.column()
	case TokenWord:
		if token.key != "" && p.peek(1).key != "." {
			if special := p.specialForm(); special != nil {
				return special
			}
		}
		if token.role == reserved {
			break
		}
		if p.peek(1).key == "(" {
			return p.call()
		}
		return p.column()
	}
	if !p.is("(") {
		p.expected("an expression")
	}
	query, items := p.parenthesized()
	switch {
	case query != nil:
		return &Subquery{p.from(token.Start), query}
	case len(items) > 1:
		return &Tuple{p.from(token.Start), items}
	}
	return items[0]
}

func (p *parser) literal(kind LiteralKind, value string) *Literal {
	return &Literal{p.next().Span, kind, value}
}

func (p *parser) stringLiteral() *Literal {
	literal := p.literal(StringLiteral, p.token.Value)
	if p.adjacentStrings && p.token.Kind == TokenString {
		parts := []string{literal.Value}
		for p.token.Kind == TokenString {
			parts = append(parts, p.next().Value)
		}
		literal.Span, literal.Value = p.from(literal.Start), strings.Join(parts, "")
	}
	return literal
}

// parenthesized = (query) | (expression {, expression})
func (p *parser) parenthesized() (query *Query, items []Expression) {
	p.expect("(")
	if p.startsQuery() {
		query = p.query()
	} else if items = p.expressions(); len(items) == 1 && p.continuesQuery() {
		if first, ok := items[0].(*Subquery); ok {
			query, items = p.finishQuery(&Query{Span: first.Span}, first.Query.asBody()), nil
		}
	}
	p.expect(")")
	return query, items
}

// column = [[schema.]table.](name | *)
func (p *parser) column() Expression {
	start := p.token.Start
	column := &Column{Name: p.anyName()}
	for p.accept(".") {
		if p.accept("*") {
			return &Star{Span: p.from(start), Schema: column.Table, Table: column.Name}
		}
		if p.token.Kind == TokenWord && p.peek(1).key == "(" && column.Name.Quote == 0 && p.qualifiedCalls {
			call := p.call()
			call.Span, call.Name = p.from(start), upper(&Token{Text: column.Name.Text})+"."+call.Name
			return call
		}
		column.Schema, column.Table, column.Name = column.Table, column.Name, p.anyName()
	}
	column.Span = p.from(start)
	return column
}

// specialForm reads an expression that a word of the grammar opens. It returns
// nil where the word is only a name.
func (p *parser) specialForm() Expression {
	start, key, next := p.token.Start, p.token.key, p.peek(1)
	opens := next.key == "("
	switch key {
	case "NULL":
		return p.literal(NullLiteral, "")
	case "TRUE", "FALSE":
		return p.literal(BooleanLiteral, key)
	case "CASE":
		return p.caseExpression()
	case "EXISTS":
		p.next()
		query := p.parenthesizedQuery()
		return &Exists{p.from(start), query}
	case "CAST", "TRY_CAST":
		if opens {
			return p.cast()
		}
	case "EXTRACT":
		if opens && p.peek(2).Kind != TokenSymbol && p.peek(3).key == "FROM" {
			return p.extract()
		}
	case "ALL", "ANY", "SOME":
		if opens && !p.fewKeywords {
			p.next()
			operand := p.primary()
			return &Quantified{p.from(start), key == "ALL", operand}
		}
	case "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP", "SYSDATE", "SYSTIMESTAMP", "ROWNUM":
		if !opens && p.hasKeyword(key) {
			return &Keyword{p.next().Span, key}
		}
	case "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ":
		if next.Kind == TokenString && !p.stringAliasAfterType {
			p.next()
			value := p.next().Value
			return &TypedLiteral{p.from(start), key, value}
		}
	case "INTERVAL":
		return p.interval()
	case "BINARY":
		if p.binaryPrefix {
			p.next()
			operand := p.above(powerPostfix)
			return &Cast{Span: p.from(start), Operand: operand, Type: key}
		}
	case "ARRAY":
		if p.acceptAll("ARRAY", "[") {
			var items []Expression
			if !p.is("]") {
				items = p.expressions()
			}
			p.expect("]")
			return &Array{p.from(start), items}
		}
	case "GROUPING":
		if next.key == "SETS" && p.peek(2).key == "(" {
			p.next()
			call := p.call()
			call.Span, call.Name = p.from(start), "GROUPING SETS"
			return call
		}
	}
	return nil
}

func (s *syntax) hasKeyword(key string) bool {
	switch {
	case strings.HasPrefix(key, "CURRENT_"):
		return true
	case strings.HasPrefix(key, "LOCAL"):
		return s.localTime
	}
	return s.pseudoColumns
}

// case = CASE [expression] WHEN expression THEN expression {WHEN ...} [ELSE expression] END
func (p *parser) caseExpression() Expression {
	start := p.next().Start
	choice := new(Case)
	if !p.is("WHEN") {
		choice.Operand = p.expression()
	}
	for len(choice.Whens) == 0 || p.is("WHEN") {
		p.expect("WHEN")
		condition := p.expression()
		p.expect("THEN")
		choice.Whens = append(choice.Whens, When{condition, p.expression()})
	}
	if p.accept("ELSE") {
		choice.Else = p.expression()
	}
	p.expect("END")
	choice.Span = p.from(start)
	return choice
}

// cast = (CAST | TRY_CAST) (expression AS type)
func (p *parser) cast() Expression {
	word := p.next()
	p.next()
	cast := &Cast{Try: word.key == "TRY_CAST", Operand: p.expression()}
	p.expect("AS")
	cast.Type = p.typeName(true)
	p.expect(")")
	cast.Span = p.from(word.Start)
	return cast
}

// typeContinuations are the words that extend a type after ::, where another word is an alias.
var typeContinuations = []string{"PRECISION", "VARYING", "WITH", "WITHOUT", "TIME", "ZONE"}

// typeName = word {word | (sizes) | []}
func (p *parser) typeName(enclosed bool) string {
	isWord := func() bool { return p.token.Kind == TokenWord && p.token.role != reserved }
	if enclosed && p.emptyTypes && p.is(")") {
		return ""
	}
	if !isWord() && (p.token.Kind != TokenQuotedName || !IsPlainName(p.token.Value) || lookUpWord(p.token.Value).role == reserved) {
		p.expected("a type")
	}
	var name strings.Builder
	name.WriteString(upper(&Token{Text: p.next().Value}))
	for {
		switch {
		case isWord() && (enclosed || slices.Contains(typeContinuations, upper(p.token))):
			name.WriteString(" " + upper(p.next()))
		case p.accept("("):
			sizes := list(p, (*parser).typeSize)
			p.expect(")")
			name.WriteString("(" + strings.Join(sizes, ", ") + ")")
		case p.acceptAll("[", "]"):
			name.WriteString("[]")
		default:
			return name.String()
		}
	}
}

// typeSize = [-] (number | MAX) [CHAR | BYTE]
func (p *parser) typeSize() (size string) {
	if p.accept("-") {
		size = "-"
	}
	if p.token.Kind != TokenNumber && !p.is("MAX") {
		p.expected("a size")
	}
	size += upper(p.next())
	if p.token.Is("CHAR") || p.token.Is("BYTE") {
		size += " " + upper(p.next())
	}
	return size
}

// extract = EXTRACT(field FROM expression)
func (p *parser) extract() Expression {
	start := p.next().Start
	p.next()
	if !IsPlainName(p.token.Value) {
		p.expected("a part of a date, such as YEAR")
	}
	field := upper(&Token{Text: p.next().Value})
	p.next()
	operand := p.expression()
	p.expect(")")
	return &Extract{p.from(start), field, operand}
}

var intervalUnits = []string{"MICROSECOND", "SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR"}

// interval = INTERVAL string [unit [TO unit]], and in MySQL INTERVAL expression unit
func (p *parser) interval() Expression {
	interval := &Interval{Span: p.token.Span}
	switch {
	case p.computedIntervals:
		p.next()
		interval.Value = p.expression()
		interval.Unit = p.intervalUnit()
		if interval.Unit == "" {
			p.expected("a unit of time, such as DAY")
		}
	case p.peek(1).Kind == TokenString && !p.stringAliasAfterType:
		p.next()
		interval.Value, interval.Unit = p.stringLiteral(), p.intervalUnit()
		if interval.Unit != "" && p.accept("TO") {
			interval.Unit += " TO " + p.typeName(false)
		}
	default:
		return nil
	}
	interval.Span = p.from(interval.Start)
	return interval
}

func (p *parser) intervalUnit() string {
	if p.token.Kind != TokenWord {
		return ""
	}
	for part := range strings.SplitSeq(upper(p.token), "_") { // MySQL has YEAR_MONTH and the like
		if !slices.Contains(intervalUnits, part) {
			return ""
		}
	}
	return p.typeName(false)
}
