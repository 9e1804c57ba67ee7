package orm

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"textsql/orm/internal/python"
)

// This file holds Python's own operators, for values that are not SQL.

func (in *interpreter) text(v value) string {
	text, ok := v.(string)
	if !ok {
		in.fail("expected a string, found %s", describe(v))
	}
	return in.spendOn(text)
}

func (in *interpreter) integer(v value) int {
	whole, ok := v.(int64)
	if !ok {
		in.fail("expected a whole number, found %s", describe(v))
	}
	return int(whole)
}

func asFloat(v value) (float64, bool) {
	switch v := v.(type) {
	case int64:
		return float64(v), true
	case float64:
		return v, true
	case decimal:
		number, err := strconv.ParseFloat(string(v), 64)
		return number, err == nil
	}
	return 0, false
}

func (in *interpreter) float(v value) float64 {
	number, ok := asFloat(v)
	if !ok {
		in.fail("expected a number, found %s; to convert a column, use cast()", describe(v))
	}
	return number
}

func (in *interpreter) finite(number float64) float64 {
	if math.IsInf(number, 0) || math.IsNaN(number) {
		in.fail("the number is out of range, or divides by zero")
	}
	return number
}

// whole refuses a result that a float may have rounded.
func (in *interpreter) whole(number float64) int64 {
	if math.Abs(in.finite(number)) >= 1<<53 {
		in.fail("the number is out of range")
	}
	return int64(number)
}

// formatFloat writes a number as Python does, so that it never reads as a whole one.
func formatFloat(number float64) string {
	if size := math.Abs(number); size >= 1e16 || size != 0 && size < 1e-4 {
		return strconv.FormatFloat(number, 'e', -1, 64)
	}
	text := strconv.FormatFloat(number, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// format is Python's str.
func (in *interpreter) format(v value) string {
	switch v := v.(type) {
	case string:
		return in.spendOn(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return formatFloat(v)
	case decimal:
		return string(v)
	case moment:
		return v.text(" ")
	case uuid:
		return string(v)
	}
	in.fail("%s cannot be made a Python string; in SQL, use cast() or concat()", describe(v))
	return ""
}

// interpolate replaces each {name} of an f-string or of str.format.
func (in *interpreter) interpolate(template string, lookUp func(string) value) string {
	var out strings.Builder
	for template = in.spendOn(template); ; {
		brace := strings.IndexAny(template, "{}")
		if brace < 0 {
			return out.String() + template
		}
		out.WriteString(template[:brace])
		if rest, doubled := strings.CutPrefix(template[brace+1:], template[brace:brace+1]); doubled {
			out.WriteByte(template[brace])
			template = rest
			continue
		}
		name, rest, closed := strings.Cut(template[brace+1:], "}")
		if !closed || name != "" && identifier(name) != name {
			in.fail("only a plain name may stand between the braces of a string")
		}
		in.spend(1)
		out.WriteString(in.format(lookUp(name)))
		template = rest
	}
}

func (in *interpreter) stringMethod(text string, call arguments) value {
	in.spendOn(text)
	switch call.name {
	case "lower":
		return strings.ToLower(text)
	case "upper":
		return strings.ToUpper(text)
	case "strip":
		in.match(call, 0)
		return strings.TrimSpace(text)
	case "format":
		return in.interpolate(text, func(name string) (next value) {
			in.spend(len(call.keywords))
			if i := slices.IndexFunc(call.keywords, func(k keyword) bool { return k.name == name }); i >= 0 {
				return call.keywords[i].value
			}
			next, call = in.shift(call)
			return next
		})
	}
	in.fail("a string has no method '%s'; to use it as a column, wrap it in literal()", call.name)
	return nil
}

// truth is Python's bool. SQLAlchemy lets it succeed on a class's column, and on ==
// and !=, where it compares the two objects rather than the values in the database.
func (in *interpreter) truth(v value) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case string:
		return v != ""
	case *list:
		return len(v.items) > 0
	case dictionary:
		return len(v) > 0
	case *statement:
		if v.run {
			in.fail("the rows of a query are not known here; build one query, with case() for a choice")
		}
	case *element:
		const advice = "use and_(), or_(), not_(), between() or case() in place of Python's and, or, not, a < b < c or if"
		isAttribute := v.source != nil && v.source.mapped
		if !isAttribute && (v.kind != comparisonElement || v.name != "=" && v.name != "<>") {
			in.fail("an SQL condition has no truth value in Python; %s, and put parentheses around each side of & and |", advice)
		}
		in.warn("Python drops one of these conditions; " + advice)
		return isAttribute || v.operands[0].same(v.operands[1]) == (v.name == "=")
	}
	number, isNumber := asFloat(v)
	return !isNumber || number != 0
}

func isSQL(v value) bool {
	switch v.(type) {
	case *element, *statement, *source:
		return true
	}
	return false
}

func (in *interpreter) unary(operator string, operand value) value {
	switch {
	case operator == "not":
		return !in.truth(operand)
	case operator == "~" && isSQL(operand):
		return in.negate(in.element(operand))
	case operator == "-" && isSQL(operand):
		return in.minus(in.element(operand))
	case operator == "-":
		return in.arithmetic("*", operand, int64(-1))
	case operator == "+" && !isSQL(operand):
		return operand
	}
	in.fail("unary %s does not apply to %s", operator, describe(operand))
	return nil
}

func (in *interpreter) binary(node *python.Node) value {
	operator, left := node.Text, in.evaluate(node.Children[0])
	if operator == "and" || operator == "or" {
		in.offset = node.Offset
		if in.truth(left) == (operator == "or") {
			return left
		}
		return in.evaluate(node.Children[1])
	}
	right := in.evaluate(node.Children[1])
	in.offset = node.Offset
	switch {
	case operator == "is" || operator == "is not":
		if isSQL(left) {
			in.warn("Python's 'is' does not reach the database; use .is_(None) or .is_not(None)")
		}
		_, isBool := right.(bool)
		return ((right == nil || isBool) && left == right) == (operator == "is")
	case operator == "in" || operator == "not in":
		return in.contains(right, left) == (operator == "in")
	case isSQL(left) || isSQL(right):
		first, second := in.sides(left, right)
		return in.operate(operator, first, second)
	case comparisonOperator(operator) != "":
		return in.compareValues(operator, left, right)
	}
	return in.arithmetic(operator, left, right)
}

func (in *interpreter) contains(container, item value) bool {
	const advice = "Python's 'in' does not reach the database; use .in_(), .not_in() or .contains()"
	if _, isList := container.(*list); isSQL(item) && isList {
		in.warn(advice)
		return false
	} else if isSQL(item) || isSQL(container) {
		in.fail(advice)
	}
	if text, isText := container.(string); isText {
		return strings.Contains(in.spendOn(text), in.text(item))
	}
	return slices.ContainsFunc(in.iterate(container), func(each value) bool { return in.compareValues("==", each, item) })
}

// order compares two numbers, strings or moments.
func (in *interpreter) order(left, right value) (order int, comparable bool) {
	switch left := left.(type) {
	case string:
		right, ok := right.(string)
		return cmp.Compare(in.spendOn(left), right), ok
	case moment:
		right, ok := right.(moment)
		return left.Compare(right.Time), ok
	case nil, bool:
		return 0, left == right
	}
	a, leftOK := asFloat(left)
	b, rightOK := asFloat(right)
	return cmp.Compare(a, b), leftOK && rightOK
}

func (in *interpreter) compareValues(operator string, left, right value) bool {
	order, comparable := in.order(left, right)
	switch {
	case operator == "==" || operator == "!=":
		return (comparable && order == 0) == (operator == "==")
	case !comparable:
		in.fail("cannot compare %s with %s", describe(left), describe(right))
	case order == 0:
		return len(operator) == 2
	}
	return (order < 0) == (operator[0] == '<')
}

func (in *interpreter) arithmetic(operator string, left, right value) value {
	switch left := left.(type) {
	case string:
		if right, isText := right.(string); isText && operator == "+" {
			return in.spendOn(left + right)
		}
	case *list:
		if operator == "+" {
			return &list{slices.Concat(in.iterate(left), in.iterate(right))}
		}
	case moment:
		if span, isSpan := right.(time.Duration); isSpan && (operator == "+" || operator == "-") {
			return left.shifted(operator, span)
		}
		if earlier, isMoment := right.(moment); isMoment && operator == "-" && left.zoned == earlier.zoned && left.layout == earlier.layout {
			return in.microseconds(float64(left.UnixMicro() - earlier.UnixMicro()))
		}
	}
	if span := in.spanArithmetic(operator, left, right); span != nil {
		return span
	}
	if in.native {
		if exact := in.decimalArithmetic(operator, left, right); exact != nil {
			return exact
		}
	}
	a, leftOK := asFloat(left)
	b, rightOK := asFloat(right)
	result, known := calculate(operator, a, b)
	if !leftOK || !rightOK || !known {
		in.fail("%s does not apply to %s and %s", operator, describe(left), describe(right))
	}
	leftWhole, leftIsWhole := left.(int64)
	if _, rightIsWhole := right.(int64); !leftIsWhole || !rightIsWhole || operator == "/" || operator == "**" && b < 0 {
		return in.finite(result)
	}
	if operator == "*" && b == -1 {
		return -leftWhole
	}
	in.whole(a)
	in.whole(b)
	return in.whole(result)
}

func calculate(operator string, a, b float64) (result float64, known bool) {
	switch operator {
	case "+":
		return a + b, true
	case "-":
		return a - b, true
	case "*":
		return a * b, true
	case "/":
		return a / b, true
	case "//":
		return math.Floor(a / b), true
	case "%":
		return a - b*math.Floor(a/b), true
	case "**":
		return math.Pow(a, b), true
	}
	return 0, false
}
