package sqlparse

import (
	"slices"
	"strings"
)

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

// typeContinuation counts the words at an offset that extend a type after ::, where another word is an alias.
func (p *parser) typeContinuation(offset int) int {
	switch word := p.peek(offset); {
	case word.Is("PRECISION"), word.Is("VARYING"):
		return 1
	case (word.Is("WITH") || word.Is("WITHOUT")) && p.peek(offset+1).key == "TIME" && p.peek(offset+2).key == "ZONE":
		return 3
	}
	return 0
}

// typeName = word {word | (sizes) | []}
func (p *parser) typeName(enclosed bool) string {
	isWord := func() bool { return p.token.Kind == TokenWord && p.token.role != reserved }
	if enclosed && p.emptyTypes && p.is(")") {
		return ""
	}
	var name strings.Builder
	switch quoted := p.token.Kind == TokenQuotedName; {
	case p.composites && (quoted || isWord()): // Users make types of their own.
		name.WriteString(p.catalogName())
	case isWord(), quoted && IsPlainName(p.token.Value) && lookUpWord(p.token.Value).role != reserved:
		name.WriteString(upper(&Token{Text: p.next().Value}))
	default:
		p.expected("a type")
	}
	for {
		switch {
		case isWord() && (enclosed || p.typeContinuation(0) > 0 || continuesInterval(name.String(), upper(p.token))):
			for range max(1, p.typeContinuation(0)) {
				name.WriteString(" " + upper(p.next()))
			}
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

// continuesInterval reports whether a word extends a type such as INTERVAL DAY TO HOUR.
func continuesInterval(name, word string) bool {
	isUnit := slices.Contains(intervalUnits, word)
	return strings.HasPrefix(name, "INTERVAL") && (word == "TO" || isUnit && (name == "INTERVAL" || strings.HasSuffix(name, " TO")))
}

// typeSize = [-] (number | word) [CHAR | BYTE]
func (p *parser) typeSize() (size string) {
	if p.accept("-") {
		size = "-"
	}
	if p.token.Kind != TokenNumber && !p.is("MAX") && (!p.composites || p.token.Kind != TokenWord) {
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
		if numbers, isFunction := interval.Value.(*Tuple); isFunction && interval.Unit == "" {
			return &Call{Span: p.from(interval.Start), Name: "INTERVAL", Arguments: numbers.Items}
		}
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
