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
		if power <= floor || !p.completesOperator(key) {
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

// completesOperator tells an operator of two words from an alias that is its first.
func (p *parser) completesOperator(key string) bool {
	switch key {
	case "AT":
		return p.peek(1).key == "TIME" || p.anyOperators && p.peek(1).Is("LOCAL")
	case "MEMBER":
		return p.peek(1).Is("OF")
	case "SOUNDS":
		return p.peek(1).key == "LIKE"
	}
	return true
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
		between := &Between{Not: negated, Symmetric: p.anyOperators && p.acceptWord("SYMMETRIC"), Operand: left, Low: p.above(powerNot)}
		p.expect("AND")
		between.High = p.above(power)
		between.Span = p.from(start)
		return between
	case "LIKE", "ILIKE", "GLOB", "REGEXP", "RLIKE", "MATCH", "SIMILAR":
		return p.like(left, start, key, negated, power)
	case "COLLATE":
		collation := p.name()
		if p.accept(".") { // after pg_catalog, which is always searched
			collation = p.anyName()
		}
		return &Collate{p.from(start), left, collation}
	case "::":
		name := p.typeName(false)
		return &Cast{Span: p.from(start), Operand: left, Type: name}
	case "[":
		return p.fields(p.subscript(left, start), start)
	case "MEMBER":
		p.next()
		array := p.callOf("", p.token.Start)
		return &Binary{p.from(start), "MEMBER OF", left, array}
	case "SOUNDS":
		p.next()
		operator = "SOUNDS LIKE"
	case ":=":
		power = powerNone
	case "(+)":
		fail(start, "the (+) form of outer join is not supported: write LEFT JOIN")
	case "AT":
		if p.acceptWord("LOCAL") {
			return &Call{Span: p.from(start), Name: "TIMEZONE", Arguments: []Expression{left}}
		}
		p.expect("TIME")
		p.expect("ZONE")
		operator = "AT TIME ZONE"
	case "==":
		operator = Equal
	case "!=", "^=":
		operator = NotEqual
	case p.nullSafeEqual:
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

// subscript = [index] | [[lower]:[upper]]
func (p *parser) subscript(array Expression, start int) Expression {
	subscript := &Subscript{Operand: array}
	if !p.is(":") {
		subscript.Index = p.expression()
	}
	subscript.Slice = p.accept(":")
	if subscript.Slice && !p.is("]") {
		subscript.Upper = p.expression()
	}
	p.expect("]")
	subscript.Span = p.from(start)
	return subscript
}

// fields = {.(name | *)}
func (p *parser) fields(value Expression, start int) Expression {
	for p.composites && p.accept(".") {
		p.countOperator()
		field := &Field{Operand: value}
		if !p.accept("*") {
			field.Name = p.anyName()
		}
		field.Span, value = p.from(start), field
	}
	return value
}

// isTest = IS [NOT] ([DISTINCT FROM] expression | JSON [kind])
func (p *parser) isTest(left Expression, start, power int) Expression {
	operator := Is
	negated, distinct := p.accept("NOT"), p.acceptAll("DISTINCT", "FROM")
	if negated != distinct {
		operator = IsNot
	}
	if first := p.index; !distinct && !p.isComparesAnything && p.acceptWord("JSON") {
		_ = slices.ContainsFunc([]string{"VALUE", "SCALAR", "ARRAY", "OBJECT"}, p.acceptWord)
		return &Binary{p.from(start), operator, left, &Keyword{p.from(p.tokens[first].Start), strings.ToUpper(p.written(first))}}
	}
	var right Expression = &Literal{Span: p.token.Span}
	switch {
	case !p.isComparesAnything && !distinct && (p.is("NULL") || p.is("TRUE") || p.is("FALSE")):
		right = p.primary() // The test ends here, so a IS NULL = b compares its result.
	case p.fewKeywords || !p.accept("UNKNOWN"):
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
		if p.anyOperators {
			p.expected("an expression")
		}
		operator = Not
	case "-", "+", "~":
	case "@", "|/", "||/", "!!":
		floor = powerShift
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
		if p.startsCall() {
			return p.call()
		}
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
		return p.word()
	}
	if !p.is("(") {
		p.expected("an expression")
	}
	query, items := p.parenthesized()
	switch {
	case query != nil:
		return p.fields(&Subquery{p.from(token.Start), query}, token.Start)
	case len(items) > 1:
		return &Tuple{p.from(token.Start), items}
	}
	return p.fields(items[0], token.Start)
}

// word reads an expression that opens with a word which is not of the grammar.
func (p *parser) word() Expression {
	token, next := p.token, p.peek(1)
	switch {
	case p.startsCall():
		call := p.call()
		if p.fullTextMatch && call.Name == "MATCH" && p.acceptWord("AGAINST") {
			return p.against(call)
		}
		return call
	case p.typedStrings && p.startsTypedString(), p.introducers && token.Text[0] == '_' && next.Kind == TokenString:
		name := p.typeName(false)
		value := p.next().Value
		return &TypedLiteral{p.from(token.Start), name, value}
	case next.key != "." && slices.ContainsFunc(p.valueWords, token.Is):
		return &Keyword{token.Span, upper(p.next())}
	}
	return p.column()
}

// startsTypedString looks past the further words of a type, as in timestamp with time zone '2020-01-31'.
func (p *parser) startsTypedString() bool {
	return p.peek(1+p.typeContinuation(1)).Kind == TokenString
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
		if next.key == "[" {
			p.next()
			return p.array(start)
		}
	case "GROUPING":
		if next.key == "SETS" && p.peek(2).key == "(" {
			p.next()
			p.next()
			return p.callOf("GROUPING SETS", start)
		}
	}
	return nil
}

// array = [[(expression | array) {, (expression | array)}]]
func (p *parser) array(start int) Expression {
	p.enter()
	defer p.leave()
	p.expect("[")
	var items []Expression
	if !p.is("]") {
		items = list(p, func(p *parser) Expression {
			if p.is("[") {
				return p.array(p.token.Start)
			}
			return p.expression()
		})
	}
	p.expect("]")
	return &Array{p.from(start), items}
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
