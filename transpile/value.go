package transpile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A kind says what SQLite holds in an expression, and how the target holds that.
type kind uint8

const (
	null      kind = iota // always NULL
	integer               // an integer in both
	float                 // a float in both
	number                // in SQLite an integer in some rows and a float in others
	text                  // text in both
	mixed                 // in SQLite a number where it looks like one, else text; text in the target
	date                  // text in SQLite, a date in the target
	timestamp             // text in SQLite, a timestamp in the target
	foreign               // a type that SQLite lacks, such as UUID, taken as its text
	boolean               // a server's own boolean column, until it is read as an integer
	blob
)

func (k kind) isNumeric() bool { return k == integer || k == float || k == number || k == boolean }

// An affinity is the conversion that SQLite applies to the other side of a comparison.
type affinity uint8

const (
	noAffinity affinity = iota
	blobAffinity
	textAffinity
	numericAffinity
)

func affinityOf(declared dataset.Affinity) affinity {
	switch declared {
	case dataset.Text:
		return textAffinity
	case dataset.Blob:
		return blobAffinity
	}
	return numericAffinity
}

type traits struct {
	kind     kind
	affinity affinity
	// double says that the target computes it in binary floating point, not in decimal.
	double  bool
	notNull bool
	// floatMark builds the result of translation.floatMark, for a number whose origin is known.
	floatMark func() value
	// wholeIsInteger says that a number without a fraction is never a float, as in a NUMERIC column.
	wholeIsInteger bool

	collation collation
	// oneSpelling says that no two of a column's texts differ in case alone, and accented that one has engine.HasAccents.
	oneSpelling, accented bool
	// origin is set where the value is a cell of a table.
	origin *origin
	// source is the SQLite expression that computed it, unless that is a column.
	source sqlparse.Expression
	// texts are what a mixed value was put together from, beside numbers. One of them may look like a number.
	texts []value
}

// A value is a translated expression.
type value struct {
	sqlparse.Expression
	traits
}

func of(kind kind, expression sqlparse.Expression) value {
	return value{expression, traits{kind: kind}}
}

func ofDouble(kind kind, expression sqlparse.Expression) value {
	return value{expression, traits{kind: kind, double: true}}
}

func nullValue() value { return of(null, &sqlparse.Literal{}) }

func textValue(content string) value {
	return value{&sqlparse.Literal{Kind: sqlparse.StringLiteral, Value: content}, traits{kind: text, notNull: true}}
}

// numberValue takes a decimal number as SQLite writes it, with or without a sign.
func numberValue(digits string) value {
	found := value{traits: traits{kind: float, notNull: true}}
	if _, err := strconv.ParseInt(digits, 10, 64); err == nil {
		found.kind = integer
	}
	parsed, _ := strconv.ParseFloat(digits, 64)
	found.wholeIsInteger = parsed != math.Trunc(parsed)
	found.Expression = &sqlparse.Literal{Kind: sqlparse.NumberLiteral, Value: strings.TrimLeft(digits, "+-")}
	if digits[0] == '-' {
		found.Expression = &sqlparse.Unary{Operator: sqlparse.Subtract, Operand: found.Expression}
	}
	return found
}

func integerValue(n int) value { return numberValue(strconv.Itoa(n)) }

// constantText returns the content of a string literal.
func constantText(v value) (string, bool) {
	literal, ok := v.Expression.(*sqlparse.Literal)
	if !ok || literal.Kind != sqlparse.StringLiteral {
		return "", false
	}
	return literal.Value, true
}

// becomesNull reports whether v is the empty string, on a target that takes it for NULL.
func (t *translation) becomesNull(v value) bool {
	content, isConstant := constantText(v)
	return t.emptyIsNull && isConstant && content == ""
}

// constantNumber returns the digits of a number literal, with its sign.
func constantNumber(expression sqlparse.Expression) (string, bool) {
	sign := ""
	if unary, ok := expression.(*sqlparse.Unary); ok && unary.Operator == sqlparse.Subtract {
		sign, expression = "-", unary.Operand
	}
	literal, ok := expression.(*sqlparse.Literal)
	if !ok || literal.Kind != sqlparse.NumberLiteral {
		return "", false
	}
	return sign + literal.Value, true
}

func constantInteger(expression sqlparse.Expression) (int, bool) {
	digits, _ := constantNumber(expression)
	n, err := strconv.Atoi(digits)
	return n, err == nil
}

// These patterns read alike in Go and in the engines that have regular expressions.
const (
	integerPattern = `[+-]?[0-9]+`
	numberPattern  = `[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,2})?`
)

var leadingNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + numberPattern) })

// numberIn returns the number that content starts with, or 0, and whether that is all of it.
func numberIn(content string) (found value, whole bool) {
	content = strings.TrimSpace(content)
	if digits := leadingNumber().FindString(content); digits != "" {
		return numberValue(digits), digits == content
	}
	return integerValue(0), false
}

// asNumber converts as SQLite does for arithmetic: text gives the number that it starts with.
func (t *translation) asNumber(v value) value {
	if content, ok := constantText(v); ok {
		found, _ := numberIn(content)
		return found
	}
	switch {
	case v.kind.isNumeric():
		return v
	case v.kind == null:
		return of(integer, t.form("integer", v))
	case v.kind == date || v.kind == timestamp:
		return of(integer, t.form("year", v))
	}
	t.noteExponents(v)
	v = t.asText(v)
	return t.readFrom(v, t.form("leading_number", v))
}

// readFrom returns a number that was read from text, whose point or exponent makes it a float.
func (t *translation) readFrom(source value, read sqlparse.Expression) value {
	found := ofDouble(number, read)
	found.floatMark = func() value { return of(integer, t.form("truth", value{Expression: t.form("spells_float", source)})) }
	return found
}

func (t *translation) asDouble(v value) value {
	v = t.asNumber(v)
	if v.double {
		return ofDouble(float, v.Expression)
	}
	return ofDouble(float, t.form("double", v))
}

func (t *translation) asInteger(v value) value {
	if content, isConstant := constantText(v); isConstant {
		content, _, _ = strings.Cut(strings.ToLower(content), "e") // a cast reads no exponent
		v = textValue(content)
	} else if v.kind == text || v.kind == mixed {
		return of(integer, t.form("leading_integer", v))
	}
	v = t.asNumber(v)
	if v.kind == integer {
		return v
	}
	return of(integer, t.form("integer", of(v.kind, t.form("truncate", v))))
}

// floatMark is above 0 where SQLite holds any of the numbers as a float, and so
// would not truncate a quotient. The target cannot tell 4 from 4.0 by itself.
func (t *translation) floatMark(numbers ...value) value {
	var sum sqlparse.Expression
	for _, v := range numbers {
		switch {
		case v.kind == float:
			return integerValue(1)
		case v.kind != number:
		case v.floatMark != nil:
			sum = join(sqlparse.Add, sum, v.floatMark().Expression)
		case v.wholeIsInteger:
			sum = join(sqlparse.Add, sum, t.form("has_fraction", v))
		default:
			t.unsupported("a division of what may be an integer, such as 4, or a float, such as 4.0: multiply it by 1.0")
		}
	}
	if sum == nil {
		return integerValue(0)
	}
	return of(integer, sum)
}

// floatMarkIfAny is NULL where the number is.
func (t *translation) floatMarkIfAny(v value) value {
	return of(integer, t.form("if_any", v, t.floatMark(v)))
}

// asCount converts to the 32-bit integer that string functions take.
func (t *translation) asCount(v value) value {
	v = t.asInteger(v)
	if _, isConstant := constantInteger(v.Expression); isConstant {
		return v
	}
	return of(integer, t.form("count", v))
}

func (t *translation) asText(v value) value {
	if digits, ok := constantNumber(v.Expression); ok {
		return textValue(numberText(digits, v.kind))
	}
	switch v.kind {
	case text, mixed:
		return value{v.Expression, traits{kind: text, notNull: v.notNull}}
	case float:
		return of(text, t.form("float_text", v))
	case number:
		return of(text, t.form("number_text", v))
	case date:
		return t.formatMoment(v, "%F")
	case timestamp:
		return t.formatMoment(v, "%F %T")
	case blob:
		t.unsupported("a blob used as text or as a number")
	}
	return of(text, t.form("text", v))
}

// numberText writes a constant as SQLite does, with 15 digits and a point in every float.
func numberText(digits string, kind kind) string {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil && kind == integer {
		return strconv.FormatInt(n, 10)
	}
	parsed, _ := strconv.ParseFloat(digits, 64) // out of range gives infinity, as in SQLite
	mantissa, exponent, scientific := strings.Cut(strconv.FormatFloat(parsed, 'g', 15, 64), "e")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	if scientific {
		return mantissa + "e" + exponent
	}
	return mantissa
}

// unify gives one kind to the arms of a CASE, a COALESCE or a set operation.
func (t *translation) unify(arms ...*value) traits {
	common := traits{double: true, wholeIsInteger: true}
	hasFloat := slices.ContainsFunc(arms, func(arm *value) bool { return arm.kind == float })
	for _, arm := range arms {
		next := arm.kind
		if hasFloat && isZero(arm) {
			next = float // COALESCE(price, 0) divides as a float does
		}
		common.double = common.double && (arm.double || arm.kind == null)
		common.wholeIsInteger = common.wholeIsInteger && (arm.kind == null || arm.kind == integer || arm.kind == number && arm.wholeIsInteger || isConstant(*arm) && arm.wholeIsInteger)
		switch a, b := common.kind, next; {
		case a == b || b == null:
		case a == null:
			common.kind = b
		case a.isNumeric() && b.isNumeric():
			common.kind = number
		case a.isNumeric() || b.isNumeric() || a == mixed || b == mixed:
			common.kind = mixed
		default:
			common.kind = text
		}
	}
	for _, arm := range arms {
		switch {
		case common.kind != mixed:
		case arm.kind == text:
			common.texts = append(common.texts, *arm)
		default:
			common.texts = append(common.texts, arm.texts...)
		}
		if arm.kind != null && (common.kind == text || common.kind == mixed) {
			*arm = t.asText(*arm)
		}
	}
	common.double = common.double && common.kind.isNumeric()
	return common
}

func isZero(v *value) bool {
	n, ok := constantInteger(v.Expression)
	return ok && n == 0
}
