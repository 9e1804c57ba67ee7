package sqlparse

import (
	"slices"
	"strings"
)

// startsCall reports whether [schema.]name( is at hand.
func (p *parser) startsCall() bool {
	isPart := func(token *Token) bool {
		return token.Kind == TokenWord || p.qualifiedCalls && token.Kind == TokenQuotedName
	}
	switch next := p.peek(1); next.key {
	case "(":
		return isPart(p.token) && p.token.role != reserved
	case ".":
		return p.qualifiedCalls && p.peek(3).key == "(" && isPart(p.token) && p.token.role != reserved && isPart(p.peek(2))
	}
	return false
}

// catalogName = word [. word], the name of a function or a type. A part keeps its quotes.
func (p *parser) catalogName() string {
	part := func() string {
		if p.token.Kind == TokenQuotedName {
			return p.next().Text
		}
		if p.token.Kind != TokenWord {
			p.expected("a name")
		}
		return upper(p.next())
	}
	name := part()
	if p.qualifiedCalls && p.accept(".") {
		name += "." + part()
	}
	return name
}

// call = [schema.]name([DISTINCT] (* | arguments) [ORDER BY ...] [SEPARATOR string] [clauses])
// [WITHIN GROUP (ORDER BY ...)] [IGNORE NULLS] [FILTER (WHERE ...)] [OVER (name | window)]
func (p *parser) call() *Call {
	start := p.token.Start
	return p.callOf(p.catalogName(), start)
}

// callOf reads what follows a function's name.
func (p *parser) callOf(name string, start int) *Call {
	call := &Call{Name: name}
	p.expect("(")
	call.Distinct = p.accept("DISTINCT")
	_ = call.Distinct || p.accept("ALL")
	call.Star = p.accept("*")
	if !call.Star && !p.is(")") {
		p.arguments(call)
		p.nullTreatment(call)
		call.OrderBy = p.orderBy()
		if p.separatorClause && p.accept("SEPARATOR") {
			call.Separator = p.primary()
		}
		if p.isStandardJSON(call) && p.token.Kind == TokenWord && slices.Contains(jsonClauses, upper(p.token)) {
			call.Clauses = p.clauses()
		}
	}
	p.expect(")")
	if call.OrderBy == nil && p.acceptAll("WITHIN", "GROUP", "(") {
		call.WithinGroup, call.OrderBy = true, p.orderBy()
		if call.OrderBy == nil {
			p.expected("ORDER BY")
		}
		p.expect(")")
	}
	_ = call.Name == "NTH_VALUE" && p.acceptAll("FROM", "FIRST")
	p.nullTreatment(call)
	if p.acceptAll("FILTER", "(", "WHERE") {
		call.Filter = p.expression()
		p.expect(")")
	}
	if next := p.peek(1); p.is("OVER") && (next.key == "(" || next.Kind == TokenQuotedName || next.Kind == TokenWord && next.role == anyName) {
		p.next()
		if p.is("(") {
			call.Over = p.window()
		} else {
			call.Over = &Window{Span: p.token.Span, Base: p.name()}
		}
	}
	call.Span = p.from(start)
	return call
}

// isStandardJSON reports whether the call may have the standard's clauses, as JSON_VALUE and JSON_TABLE do.
func (p *parser) isStandardJSON(call *Call) bool {
	return !p.fewKeywords && strings.HasPrefix(call.Name, "JSON")
}

// jsonClauses are the words that open such a clause.
var jsonClauses = []string{
	"COLUMNS", "RETURNING", "DEFAULT", "NULL", "ABSENT", "ERROR", "EMPTY", "TRUE", "FALSE", "UNKNOWN", "WITH", "WITHOUT", "KEEP", "OMIT", "FORMAT",
}

// clauses returns the text up to the parenthesis that closes a call.
func (p *parser) clauses() string {
	first := p.index
	for depth := 0; depth > 0 || !p.is(")"); p.next() {
		switch {
		case p.token.Kind == tokenEnd, p.token.Kind == TokenInvalid, p.is(";"):
			p.expected(")")
		case p.is("("):
			depth++
		case p.is(")"):
			depth--
		}
	}
	return p.written(first)
}

// against = AGAINST (expression [clauses]), after MySQL's MATCH(columns)
func (p *parser) against(match *Call) Expression {
	start := p.token.Start
	p.expect("(")
	search := &Call{Arguments: []Expression{p.above(powerPattern)}, Clauses: p.clauses()}
	p.next()
	search.Span = p.from(start)
	return &Binary{p.from(match.Start), against, match, search}
}

const against Operator = "AGAINST"

func (p *parser) nullTreatment(call *Call) {
	if !p.acceptAll("RESPECT", "NULLS") && p.acceptAll("IGNORE", "NULLS") {
		call.IgnoreNulls = true
	}
}

// arguments = [side] argument {(, | FROM | FOR | IN | PLACING | USING) argument}
// The standard's JSON functions also have VALUE, a colon, PASSING and AS between them.
func (p *parser) arguments(call *Call) {
	word := ""
	if call.Name == "TRIM" && !p.fewKeywords {
		if p.is("LEADING") || p.is("TRAILING") || p.is("BOTH") {
			word = p.next().key
		}
		if p.accept("FROM") {
			word = strings.TrimSpace(word + " FROM")
		}
	}
	for {
		if word != "" {
			call.Words = append(call.Words, make([]string, len(call.Arguments)-len(call.Words))...)
		}
		if word != "" || call.Words != nil {
			call.Words = append(call.Words, word)
		}
		call.Arguments = append(call.Arguments, p.argument(call, word))
		word = p.token.key
		switch {
		case word == ",":
			word = ""
		case p.isStandardJSON(call) && (word == ":" || word == "AS" || p.token.Is("VALUE") || p.token.Is("PASSING")):
			word = upper(p.token)
		case p.fewKeywords || word != "FROM" && word != "FOR" && word != "IN" && word != "PLACING" && word != "USING":
			return
		}
		p.next()
	}
}

func (p *parser) argument(call *Call, word string) Expression {
	start, position := p.token.Start, len(call.Arguments)
	converts := call.Name == "CONVERT" || call.Name == "TRY_CONVERT"
	switch {
	case word == "AS":
		text := p.catalogName()
		return &Keyword{p.from(start), text}
	case word == "USING", call.Name == "NORMALIZE" && position == 1 && p.typedStrings,
		converts && position+1 == p.convertTypePlace,
		position == 0 && p.token.Kind == TokenWord && slices.Contains(p.unitFunctions, call.Name):
		text := p.typeName(true)
		return &Keyword{p.from(start), text}
	case call.Name == "GROUPING SETS" && p.acceptAll("(", ")"):
		return &Tuple{Span: p.from(start)}
	case p.startsQuery() && position == 0 && call.Name == "ARRAY":
		query := p.query()
		return &Subquery{p.from(start), query}
	case call.Name == "POSITION" && position == 0:
		return p.above(powerPattern)
	case p.token.Kind == TokenWord && (p.peek(1).key == "=>" || p.anyOperators && p.peek(1).key == ":="):
		name := &Keyword{p.token.Span, upper(p.next())}
		p.next()
		value := p.expression()
		return &Binary{p.from(start), namedArgument, name, value}
	case p.anyOperators && p.acceptWord("VARIADIC"):
		array := p.expression()
		return &Unary{p.from(start), variadic, array}
	}
	return p.expression()
}

const variadic Operator = "VARIADIC"

const namedArgument Operator = "=>"

// window = ([name] [PARTITION BY list] [ORDER BY ...] [frame])
func (p *parser) window() *Window {
	start := p.token.Start
	p.expect("(")
	window := new(Window)
	if p.isName() && !p.is("PARTITION") && !p.startsFrame() {
		window.Base = p.name()
	}
	if p.acceptAll("PARTITION", "BY") {
		window.PartitionBy = p.expressions()
	}
	window.OrderBy = p.orderBy()
	if p.startsFrame() {
		window.Frame = p.frame()
	}
	p.expect(")")
	window.Span = p.from(start)
	return window
}

func (p *parser) startsFrame() bool { return p.is("ROWS") || p.is("RANGE") || p.is("GROUPS") }

// frame = (ROWS | RANGE | GROUPS) (bound | BETWEEN bound AND bound) [EXCLUDE ...]
func (p *parser) frame() *Frame {
	frame := &Frame{Unit: p.next().key, End: Bound{Side: "CURRENT ROW"}}
	between := p.accept("BETWEEN")
	frame.Start = p.bound()
	if between {
		p.expect("AND")
		frame.End = p.bound()
	}
	if !p.accept("EXCLUDE") {
		return frame
	}
	switch {
	case p.acceptAll("CURRENT", "ROW"):
		frame.Exclude = "CURRENT ROW"
	case p.is("GROUP") || p.is("TIES"):
		frame.Exclude = p.next().key
	case p.token.Is("NO") && p.peek(1).Is("OTHERS"):
		p.next()
		p.next()
	default:
		p.expected("CURRENT ROW, GROUP, TIES or NO OTHERS")
	}
	return frame
}

// bound = CURRENT ROW | (UNBOUNDED | expression) (PRECEDING | FOLLOWING)
func (p *parser) bound() (bound Bound) {
	if p.acceptAll("CURRENT", "ROW") {
		return Bound{Side: "CURRENT ROW"}
	}
	if !p.accept("UNBOUNDED") {
		bound.Offset = p.above(powerNot)
	}
	if !p.is("PRECEDING") && !p.is("FOLLOWING") {
		p.expected("PRECEDING or FOLLOWING")
	}
	bound.Side = p.next().key
	return bound
}
