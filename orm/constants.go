package orm

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"textsql/sqlparse"
)

// This file turns Python's values into SQL. On a server they are written as the driver would send them,
// since a constant's type can change an answer: round(2.5) is 3, but 2 if the 2.5 is a float.

// A uuid holds the text of a uuid.UUID.
type uuid string

// constant returns nil for a value that is no constant.
func (in *interpreter) constant(v value) *element {
	switch v := v.(type) {
	case nil:
		return in.newElement(literalElement, untyped, "NULL", func(*lowering, *element) sqlparse.Expression { return &sqlparse.Literal{} })
	case bool:
		if v {
			return in.newElement(literalElement, booleanType, "1", buildBoolean)
		}
		return in.newElement(literalElement, booleanType, "0", buildBoolean)
	case int64:
		return in.newElement(literalElement, integerType, in.format(v), buildNumber)
	case float64:
		return in.newElement(literalElement, doubleType, in.format(v), buildFloat)
	case decimal:
		return in.newElement(literalElement, decimalType, string(v), buildDecimal)
	case string:
		return in.newElement(literalElement, textType, v, buildString)
	case uuid:
		in.require(in.typedParameters, "a UUID; write it as a string")
		return in.newElement(literalElement, typeOfClass("Uuid"), string(v), buildTyped)
	case moment:
		text, result := v.literal(in.meaning)
		return in.newElement(literalElement, result, text, buildTyped)
	case time.Duration:
		return in.interval(v)
	case *list:
		if in.arrays {
			return in.listConstant(v)
		}
	}
	return nil
}

func buildNumber(_ *lowering, e *element) sqlparse.Expression { return numberNode(e.name) }

func numberNode(text string) sqlparse.Expression {
	if digits, negative := strings.CutPrefix(text, "-"); negative {
		return &sqlparse.Unary{Operator: sqlparse.Subtract, Operand: numberNode(digits)}
	}
	return &sqlparse.Literal{Kind: sqlparse.NumberLiteral, Value: text}
}

func buildBoolean(l *lowering, e *element) sqlparse.Expression {
	if !l.native {
		return numberNode(e.name)
	}
	return &sqlparse.Literal{Kind: sqlparse.BooleanLiteral, Value: strings.ToUpper(strconv.FormatBool(e.name == "1"))}
}

func buildFloat(l *lowering, e *element) sqlparse.Expression {
	switch {
	case l.typedParameters:
		return &sqlparse.Cast{Operand: numberNode(e.name), Type: l.castName(doubleType)}
	case l.native && !strings.Contains(e.name, "e"):
		return numberNode(e.name + "e0")
	}
	return numberNode(e.name)
}

func buildDecimal(l *lowering, e *element) sqlparse.Expression {
	if l.typedParameters && !strings.Contains(e.name, ".") {
		return &sqlparse.Cast{Operand: numberNode(e.name), Type: l.castName(decimalType)}
	}
	return numberNode(e.name)
}

func buildString(l *lowering, e *element) sqlparse.Expression {
	if strings.IndexByte(e.name, 0) >= 0 {
		l.fail("a string in a query cannot hold a NUL character")
	}
	return &sqlparse.Literal{Kind: sqlparse.StringLiteral, Value: e.name}
}

// buildTyped writes a constant that is text to an engine whose parameters have no types.
func buildTyped(l *lowering, e *element) sqlparse.Expression {
	if !l.typedParameters {
		return buildString(l, e)
	}
	own := *e.valueType
	if own.family == datetimes {
		own.zoned = own.zoned || zoneOffset.MatchString(e.name)
	}
	return &sqlparse.Cast{Operand: buildString(l, e), Type: l.castName(&own)}
}

var zoneOffset = regexp.MustCompile(`[+-]\d\d:\d\d$`)

// interval keeps whole days apart from the rest, as Python does: across a change of the clocks a day is not 24 hours.
func (in *interpreter) interval(span time.Duration) *element {
	if !in.native {
		in.fail("a timedelta cannot be part of a query; write func.date(column, '+3 days')")
	}
	in.require(in.intervals, "SQLAlchemy sends a timedelta as a date in 1970; write func.adddate(column, 3) or func.date_add(column, text('INTERVAL 3 HOUR'))")
	days, rest := splitDays(span)
	text := fmt.Sprint(days, " days")
	if rest != 0 {
		text += " " + strconv.FormatFloat(rest.Seconds(), 'f', -1, 64) + " seconds"
	}
	return in.newElement(literalElement, intervalType, text, func(l *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Interval{Value: buildString(l, e)}
	})
}

// listConstant is a list whose type nothing tells. One of strings takes the type of its place.
func (in *interpreter) listConstant(items *list) *element {
	values := in.iterate(items)
	if slices.ContainsFunc(values, isSQL) {
		in.fail("a list in a query can only hold constants; write array([...])")
	}
	quoted := make([]string, len(values))
	for i, item := range values {
		text, isText := item.(string)
		if !isText {
			return in.retypedElement(in.array(values), untyped)
		}
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(in.spendOn(text)) + `"`
	}
	return in.newElement(otherElement, untyped, "{"+strings.Join(quoted, ",")+"}", buildString)
}

func (in *interpreter) retypedElement(e *element, to *valueType) *element {
	changed := *e
	changed.valueType = to
	return &changed
}

// constantAs is an element of a value that, if it is a constant, is sent as the type given.
func (in *interpreter) constantAs(v value, to *valueType) *element {
	if isSQL(v) || !in.native || v == nil {
		return in.element(v)
	}
	if to.family == documents {
		if in.typedParameters {
			return in.cast(v, to)
		}
		return in.document(v)
	}
	if items, isList := v.(*list); isList && to.family == arrays {
		return in.cast(in.array(in.iterate(items)), to)
	}
	e := in.element(v)
	sentAsItIs := to.family == unknown || to.family == floats || to.family == decimals || e.family == texts && (to.family == texts || to.family == others)
	if !in.typedParameters || sentAsItIs || e.family == to.family && (to.zoned || !e.zoned) && to.sizes == "" {
		return e
	}
	if to.family == texts {
		to = textType
	}
	return in.cast(e, to)
}

// typeBeside is the type that SQLAlchemy gives a constant that meets an expression of another type.
func (in *interpreter) typeBeside(v value, other *valueType) *valueType {
	switch v.(type) {
	case *list, dictionary:
		return other
	}
	if own := in.element(v).valueType; own.family != other.family {
		return own
	}
	return other
}

// beside converts the operand of an operator whose other side is known.
func (in *interpreter) beside(v value, other *element) *element {
	if e, ok := v.(*element); ok && e.kind == arrayElement && other.family == arrays && e.item.family == texts && other.item.family == texts {
		// PostgreSQL compares no varchar[] with a text[].
		return in.cast(e, other.valueType)
	}
	if isSQL(v) || !in.native || v == nil {
		return in.element(v)
	}
	to := in.typeBeside(v, other.valueType)
	e := in.constantAs(v, to)
	if e.family.isNumber() || e.family == datetimes && to.zoned {
		return in.retypedElement(e, to)
	}
	return e
}

// document is a value as JSON text.
func (in *interpreter) document(v value) *element {
	return in.element(in.dumps(v, 0))
}

// dumps is Python's json.dumps. MySQL compares the text, so the spaces and escapes count.
func (in *interpreter) dumps(v value, depth int) string {
	if depth > MaxDepth {
		in.fail("the value is nested more than %d deep", MaxDepth)
	}
	var parts []string
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(v)
	case int64, float64:
		return in.format(v)
	case string:
		return in.spendOn(quoteJSON(v))
	case *list:
		for _, item := range in.iterate(v) {
			parts = append(parts, in.dumps(item, depth+1))
		}
		return in.spendOn("[" + strings.Join(parts, ", ") + "]")
	case dictionary:
		in.spend(len(v))
		for i := 0; i+1 < len(v); i += 2 {
			parts = append(parts, quoteJSON(in.format(v[i]))+": "+in.dumps(v[i+1], depth+1))
		}
		return in.spendOn("{" + strings.Join(parts, ", ") + "}")
	}
	in.fail("%s cannot be written as JSON", describe(v))
	return ""
}

func quoteJSON(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if position := strings.IndexRune("\"\\\n\r\t\b\f", rune(unit)); position >= 0 {
			out.WriteString(`\` + `"\nrtbf`[position:position+1])
		} else if unit < ' ' || unit > '~' {
			fmt.Fprintf(&out, `\u%04x`, unit)
		} else {
			out.WriteByte(byte(unit))
		}
	}
	return `"` + out.String() + `"`
}

var plainDecimal = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// newDecimal keeps the digits as they are written, which a float would not.
func (in *interpreter) newDecimal(v value) decimal {
	if text, isText := v.(string); isText && plainDecimal.MatchString(in.spendOn(text)) {
		return decimal(text)
	}
	switch number := in.parsed(v).(type) {
	case float64:
		if _, isText := v.(string); isText || !in.native {
			return decimal(strconv.FormatFloat(number, 'f', -1, 64) + map[bool]string{true: ".0"}[number == float64(int64(number))])
		}
		// Decimal(0.1) has every digit of the float.
		exact := new(big.Rat).SetFloat64(number)
		places, _ := exact.FloatPrec()
		return decimal(in.spendOn(exact.FloatString(places)))
	default:
		return decimal(in.format(number))
	}
}

// decimalDigits is the precision of Python's decimals.
const decimalDigits = 28

// decimalArithmetic calculates exactly where one side is a Decimal and the other no float. It returns nil elsewhere.
func (in *interpreter) decimalArithmetic(operator string, left, right value) value {
	var sides [2]*big.Rat
	var places [2]int
	found := false
	for i, side := range []value{left, right} {
		_, isDecimal := side.(decimal)
		if _, isWhole := side.(int64); !isDecimal && !isWhole {
			return nil
		}
		text := in.format(side)
		in.require(len(text) <= 10*decimalDigits, "a Decimal of so many digits")
		_, fraction, _ := strings.Cut(text, ".")
		sides[i], _ = new(big.Rat).SetString(text)
		places[i] = len(fraction)
		found = found || isDecimal
	}
	result, scale := new(big.Rat), max(places[0], places[1])
	switch {
	case !found:
		return nil
	case operator == "+":
		result.Add(sides[0], sides[1])
	case operator == "-":
		result.Sub(sides[0], sides[1])
	case operator == "*":
		result.Mul(sides[0], sides[1])
		scale = places[0] + places[1]
	case operator == "/" && sides[1].Sign() != 0:
		needed, exact := result.Quo(sides[0], sides[1]).FloatPrec()
		scale = max(needed, places[0]-places[1])
		if !exact {
			scale = decimalDigits
		}
	default:
		in.unsupported("%s of these Decimals; calculate in the query, with literal()", operator)
	}
	return decimal(result.FloatString(scale))
}
