package sqlparse

import (
	"fmt"
	"slices"
	"strings"
)

// printedPower is a binding power on which all five dialects agree. Where they
// do not, as for || beside +, an expression is loose enough to get parentheses.
func printedPower(expression Expression) int {
	switch expression := expression.(type) {
	case *Binary:
		switch operator := expression.Operator; {
		case operator == Or:
			return powerOr
		case operator == against:
			return powerPrimary
		case operator == "XOR":
			return powerXor
		case operator == And:
			return powerAnd
		case operator.IsComparison() || operator == Is || operator == IsNot:
			return powerPattern
		case operator == Add || operator == Subtract:
			return powerSum
		case operator == Multiply || operator == Divide || operator == Modulo || operator == "DIV":
			return powerProduct
		}
		return powerShift
	case *Unary:
		switch expression.Operator {
		case Subtract, Add, "~":
			return powerUnary
		}
		return powerNot
	case *Like, *Between, *In:
		return powerPattern
	case *Collate:
		return powerPostfix
	}
	return powerPrimary
}

// operand writes an expression, in parentheses unless it binds tighter than floor.
func (p *printer) operand(expression Expression, floor int) {
	parenthesized := printedPower(expression) <= floor
	p.writeIf(parenthesized, "(")
	p.expression(expression)
	p.writeIf(parenthesized, ")")
}

func (p *printer) expressions(opening string, expressions []Expression, closing string) {
	p.WriteString(opening)
	separated(p, "", expressions, (*printer).expression)
	p.WriteString(closing)
}

func (p *printer) expression(expression Expression) {
	switch e := expression.(type) {
	case *Column:
		p.column(e)
	case *Star:
		p.qualifier(e.Schema)
		p.qualifier(e.Table)
		p.write("*")
	case *Literal:
		p.literal(e)
	case *TypedLiteral:
		p.write(e.Type, " ", QuoteString(e.Value, p.dialect))
	case *Interval:
		p.write("INTERVAL ")
		p.operand(e.Value, powerPostfix)
		p.writeIf(e.Unit != "", " "+e.Unit)
	case *Keyword:
		p.write(e.Text)
	case *Parameter:
		p.write(e.Text)
	case *Unary:
		p.write(string(e.Operator))
		p.writeIf(printedPower(e) == powerNot, " ")
		if e.Operator == Not {
			p.operand(e.Operand, powerAnd)
		} else {
			p.operand(e.Operand, powerUnary) // two minus signs would open a comment
		}
	case *Binary:
		p.binary(e)
	case *Like:
		p.predicate(e.Operand, e.Not, e.Operator)
		p.operand(e.Pattern, powerPattern)
		if e.Escape != nil {
			p.write(" ESCAPE ")
			p.operand(e.Escape, powerPattern)
		}
	case *Between:
		p.predicate(e.Operand, e.Not, "BETWEEN")
		p.writeIf(e.Symmetric, "SYMMETRIC ")
		p.operand(e.Low, powerPattern)
		p.write(" AND ")
		p.operand(e.High, powerPattern)
	case *In:
		p.predicate(e.Operand, e.Not, "IN")
		if e.Query != nil {
			p.parenthesizedQuery(e.Query)
		} else {
			p.expressions("(", e.List, ")")
		}
	case *Exists:
		p.write("EXISTS ")
		p.parenthesizedQuery(e.Query)
	case *Subquery:
		p.parenthesizedQuery(e.Query)
	case *Quantified:
		p.quantified(e)
	case *Case:
		p.write("CASE")
		p.clause(" ", e.Operand)
		for _, when := range e.Whens {
			p.clause(" WHEN ", when.Condition)
			p.clause(" THEN ", when.Result)
		}
		p.clause(" ELSE ", e.Else)
		p.write(" END")
	case *Cast:
		p.writeIf(e.Try, "TRY_")
		p.clause("CAST(", e.Operand)
		p.write(" AS ", e.Type, ")")
	case *Collate:
		p.operand(e.Operand, powerUnary)
		p.write(" COLLATE ")
		p.name(e.Collation)
	case *Extract:
		p.clause("EXTRACT("+e.Field+" FROM ", e.Operand)
		p.write(")")
	case *Call:
		p.call(e)
	case *Tuple:
		p.expressions("(", e.Items, ")")
	case *Array:
		p.expressions("ARRAY[", e.Items, "]")
	case *Subscript:
		p.subscript(e)
	case *Field:
		p.operand(e.Operand, powerPrimary)
		p.write(".")
		p.name(e.Name)
		p.writeIf(e.Name == Name{}, "*")
	}
}

func (p *printer) subscript(subscript *Subscript) {
	switch subscript.Operand.(type) {
	case *Column, *Subscript: // (a[1])[2] would not be a cell of a matrix
		p.expression(subscript.Operand)
	default:
		p.operand(subscript.Operand, powerPrimary)
	}
	p.write("[")
	p.clause("", subscript.Index)
	p.writeIf(subscript.Slice, ":")
	p.clause("", subscript.Upper)
	p.write("]")
}

func (p *printer) column(column *Column) {
	if target := column.Target; p.resolved && target.Position >= 0 {
		fmt.Fprintf(p, "%p.%d.%p", target.Relation, target.Position, target.Item)
		return
	}
	p.qualifier(column.Schema)
	p.qualifier(column.Table)
	p.name(column.Name)
}

func (p *printer) literal(literal *Literal) {
	switch literal.Kind {
	case NullLiteral:
		p.write("NULL")
	case StringLiteral:
		p.write(QuoteString(literal.Value, p.dialect))
	case BlobLiteral:
		p.write("x'", literal.Value, "'")
	default:
		p.write(literal.Value)
	}
}

func (p *printer) predicate(operand Expression, negated bool, operator string) {
	p.operand(operand, powerPattern)
	p.writeIf(negated, " NOT")
	p.write(" ", operator, " ")
}

func (p *printer) quantified(quantified *Quantified) {
	p.writeIf(quantified.All, "ALL ")
	p.writeIf(!quantified.All, "ANY ")
	switch quantified.Operand.(type) {
	case *Subquery, *Tuple:
		p.expression(quantified.Operand)
	default:
		p.operand(quantified.Operand, powerPrimary)
	}
}

func (p *printer) binary(binary *Binary) {
	power := printedPower(binary)
	leftFloor, rightFloor := power-1, power
	operator := string(binary.Operator)
	switch {
	case binary.Operator == namedArgument:
		rightFloor = powerNone
	case binary.Operator == against:
		leftFloor, rightFloor = powerNone, powerNone
	case power == powerPattern:
		leftFloor = power
	case power == powerShift:
		leftFloor, rightFloor = powerPostfix, powerPostfix
		if left, ok := binary.Left.(*Binary); ok && left.Operator == binary.Operator {
			leftFloor = powerNone
		}
		if p.power(operator) == powerPrimary {
			leftFloor, rightFloor = powerUnary, powerUnary
		}
	}
	if (binary.Operator == Is || binary.Operator == IsNot) && !followsIs(binary.Right) {
		switch {
		case p.isComparesAnything:
		case p.nullSafeEqual != "" && binary.Operator == Is:
			operator = p.nullSafeEqual
		case binary.Operator == Is:
			operator = "IS NOT DISTINCT FROM"
		default:
			operator = "IS DISTINCT FROM"
		}
	}
	p.operand(binary.Left, leftFloor)
	p.write(" ", operator, " ")
	p.operand(binary.Right, rightFloor)
}

// followsIs reports whether an expression is one of the words that IS takes in every dialect that has them.
func followsIs(expression Expression) bool {
	switch expression := expression.(type) {
	case *Literal:
		return expression.Kind <= BooleanLiteral
	case *Keyword:
		return strings.HasPrefix(expression.Text, "JSON")
	}
	return false
}

func (p *printer) call(call *Call) {
	p.write(call.Name, "(")
	p.writeIf(call.Distinct, "DISTINCT ")
	p.writeIf(call.Star, "*")
	for i, argument := range call.Arguments {
		if i < len(call.Words) && call.Words[i] != "" {
			p.writeIf(i > 0, " ")
			p.write(call.Words[i], " ")
		} else {
			p.writeIf(i > 0, ", ")
		}
		if subquery, ok := argument.(*Subquery); ok && call.Name == "ARRAY" && len(call.Arguments) == 1 && call.OrderBy == nil {
			p.query(subquery.Query)
		} else if i == 0 && p.mistakesForUnit(call.Name, argument) {
			p.operand(argument, powerPrimary)
		} else if len(call.Words) > 0 || call.Name == "" || strings.HasSuffix(call.Name, "POSITION") {
			p.operand(argument, powerPattern)
		} else {
			p.expression(argument)
		}
	}
	if !call.WithinGroup {
		separated(p, " ORDER BY ", call.OrderBy, (*printer).ordering)
	}
	if call.Separator != nil {
		p.write(" SEPARATOR ")
		p.operand(call.Separator, powerUnary)
	}
	p.writeIf(call.Clauses != "", " "+call.Clauses)
	if call.WithinGroup {
		separated(p, ") WITHIN GROUP (ORDER BY ", call.OrderBy, (*printer).ordering)
	}
	p.write(")")
	p.writeIf(call.IgnoreNulls, " IGNORE NULLS")
	p.clause(" FILTER (WHERE ", call.Filter)
	p.writeIf(call.Filter != nil, ")")
	if over := call.Over; over != nil {
		p.write(" OVER ")
		if over.Base != (Name{}) && over.Base.Quote != '\'' && over.PartitionBy == nil && over.OrderBy == nil && over.Frame == nil &&
			lookUpWord(over.Base.Text).role == anyName {
			p.name(over.Base)
		} else {
			p.window(over)
		}
	}
}

// mistakesForUnit reports whether a function's first argument, without parentheses, could be read as a unit such as DAY.
func (p *printer) mistakesForUnit(function string, argument Expression) bool {
	_, isUnit := argument.(*Keyword)
	return !isUnit && slices.Contains(p.unitFunctions, function)
}

func (p *printer) window(window *Window) {
	p.write("(")
	start := p.Len()
	spaced := func(word string) string {
		if p.Len() > start {
			return " " + word
		}
		return word
	}
	p.name(window.Base)
	separated(p, spaced("PARTITION BY "), window.PartitionBy, (*printer).expression)
	separated(p, spaced("ORDER BY "), window.OrderBy, (*printer).ordering)
	if frame := window.Frame; frame != nil {
		p.write(spaced(frame.Unit), " BETWEEN ")
		p.bound(frame.Start)
		p.write(" AND ")
		p.bound(frame.End)
		p.writeIf(frame.Exclude != "", " EXCLUDE "+frame.Exclude)
	}
	p.write(")")
}

func (p *printer) bound(bound Bound) {
	if bound.Offset != nil {
		p.operand(bound.Offset, powerPattern)
		p.write(" ")
	} else if bound.Side != "CURRENT ROW" {
		p.write("UNBOUNDED ")
	}
	p.write(bound.Side)
}
