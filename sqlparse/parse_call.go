package sqlparse

import "slices"

// call = name([DISTINCT] (* | arguments) [ORDER BY ...] [SEPARATOR string])
// [WITHIN GROUP (ORDER BY ...)] [IGNORE NULLS] [FILTER (WHERE ...)] [OVER (name | window)]
func (p *parser) call() *Call {
	start := p.token.Start
	call := &Call{Name: upper(p.next())}
	p.next()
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
	}
	p.expect(")")
	if call.OrderBy == nil && p.acceptAll("WITHIN", "GROUP", "(") {
		call.WithinGroup, call.OrderBy = true, p.orderBy()
		if call.OrderBy == nil {
			p.expected("ORDER BY")
		}
		p.expect(")")
	}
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

func (p *parser) nullTreatment(call *Call) {
	if !p.acceptAll("RESPECT", "NULLS") && p.acceptAll("IGNORE", "NULLS") {
		call.IgnoreNulls = true
	}
}

// arguments = [side] argument {(, | FROM | FOR | IN | PLACING | USING) argument}
func (p *parser) arguments(call *Call) {
	word := ""
	if call.Name == "TRIM" && !p.fewKeywords {
		if p.is("LEADING") || p.is("TRAILING") || p.is("BOTH") {
			word = p.next().key
		}
		if word != "" && p.accept("FROM") {
			word += " FROM"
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
	case word == "USING",
		converts && position+1 == p.convertTypePlace,
		position == 0 && p.token.Kind == TokenWord && slices.Contains(p.unitFunctions, call.Name):
		text := p.typeName(true)
		return &Keyword{p.from(start), text}
	case call.Name == "SETS" && p.acceptAll("(", ")"):
		return &Tuple{Span: p.from(start)}
	case p.startsQuery() && position == 0 && call.Name == "ARRAY":
		query := p.query()
		return &Subquery{p.from(start), query}
	case call.Name == "POSITION" && position == 0:
		return p.above(powerPattern)
	case p.token.Kind == TokenWord && p.peek(1).key == "=>":
		name := &Keyword{p.token.Span, upper(p.next())}
		p.next()
		value := p.expression()
		return &Binary{p.from(start), namedArgument, name, value}
	}
	return p.expression()
}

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
