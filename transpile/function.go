package transpile

import (
	"slices"
	"strings"

	"textsql/sqlparse"
)

// A plainFunction is a form whose operands are all converted alike.
type plainFunction struct {
	form      string
	arguments int
	result    kind
}

var textFunctions = map[string][]plainFunction{
	"LOWER": {{"lower", 1, text}}, "UPPER": {{"upper", 1, text}}, "LENGTH": {{"length", 1, integer}},
	"REPLACE": {{"replace", 3, text}}, "INSTR": {{"instr", 2, integer}},
	"TRIM":  {{"trim", 1, text}, {"trim_characters", 2, text}},
	"LTRIM": {{"ltrim", 1, text}, {"ltrim_characters", 2, text}},
	"RTRIM": {{"rtrim", 1, text}, {"rtrim_characters", 2, text}},
}

var floatFunctions = map[string][]plainFunction{
	"SQRT": {{"sqrt", 1, float}}, "EXP": {{"exp", 1, float}}, "LN": {{"ln", 1, float}},
	"LOG": {{"log10", 1, float}, {"log", 2, float}}, "LOG10": {{"log10", 1, float}}, "LOG2": {{"log2", 1, float}},
	"POW": {{"power", 2, float}}, "POWER": {{"power", 2, float}}, "MOD": {{"mod", 2, float}},
	"PI": {{"pi", 0, float}}, "RADIANS": {{"radians", 1, float}}, "DEGREES": {{"degrees", 1, float}},
	"SIN": {{"sin", 1, float}}, "COS": {{"cos", 1, float}}, "TAN": {{"tan", 1, float}},
	"ASIN": {{"asin", 1, float}}, "ACOS": {{"acos", 1, float}}, "ATAN": {{"atan", 1, float}}, "ATAN2": {{"atan2", 2, float}},
	"RANDOM": {{"random", 0, integer}},
}

func (t *translation) call(c *sqlparse.Call) value {
	switch count := len(c.Arguments); {
	case c.Over != nil:
		return t.windowCall(c)
	case c.IsAggregate():
		return t.groupCall(c)
	case (c.Name == "IIF" || c.Name == "IF") && count == 3:
		return t.choice(&sqlparse.Case{Whens: []sqlparse.When{{Condition: c.Arguments[0], Result: c.Arguments[1]}}, Else: c.Arguments[2]})
	}
	arguments := t.values(c.Arguments)
	for _, function := range textFunctions[c.Name] {
		if function.arguments == len(arguments) {
			return of(function.result, t.form(function.form, convertAll(arguments, t.asText)...))
		}
	}
	for _, function := range floatFunctions[c.Name] {
		if function.arguments == len(arguments) {
			return value{t.form(function.form, convertAll(arguments, t.asMathOperand)...), traits{kind: function.result, double: function.result == float}}
		}
	}
	for _, translate := range []func(string, []value) value{t.numberFunction, t.choiceFunction, t.textFunction, t.momentFunction} {
		if found := translate(c.Name, arguments); found.Expression != nil {
			return found
		}
	}
	t.unsupported("the function %s with %d arguments", strings.ToLower(c.Name), len(arguments))
	return value{}
}

// asMathOperand is stricter than arithmetic: text that is not wholly a number gives NULL.
func (t *translation) asMathOperand(v value) value {
	if content, isConstant := constantText(v); isConstant {
		number, isWhole := numberIn(content)
		v = number
		if !isWhole {
			v = nullValue()
		}
	}
	if v.kind.isNumeric() || v.kind == null {
		return t.asDouble(v)
	}
	return ofDouble(float, t.form("if_number", t.asText(v)))
}

func convertAll(values []value, convert func(value) value) []value {
	for i := range values {
		values[i] = convert(values[i])
	}
	return values
}

// numberFunction and its fellows return a zero value for a function that is not theirs.
func (t *translation) numberFunction(name string, arguments []value) value {
	if name == "ROUND" && (len(arguments) == 1 || len(arguments) == 2) {
		digits := integerValue(0)
		if len(arguments) == 2 {
			digits = t.asCount(arguments[1])
		}
		if n, ok := constantInteger(digits.Expression); !ok {
			digits = of(integer, t.form("not_negative", digits))
		} else if n < 0 {
			digits = integerValue(0)
		}
		return t.asDouble(of(float, t.form("round", t.asNumber(arguments[0]), digits)))
	}
	if len(arguments) != 1 {
		return value{}
	}
	// Like a math operand, but a number keeps its kind.
	strictly := func(v value) value {
		if v.kind == text || v.kind == mixed {
			t.noteExponents(v)
			return t.readFrom(v, t.asMathOperand(v).Expression)
		}
		return t.asNumber(v)
	}
	keeping := func(operand value, build func(value) sqlparse.Expression) value {
		return value{build(operand), traits{kind: operand.kind, double: operand.double, floatMark: func() value { return t.floatMark(operand) }}}
	}
	switch name {
	case "ABS":
		if arguments[0].kind == text {
			arguments[0] = t.asDouble(arguments[0]) // abs('4') is 4.0
		}
		return keeping(t.asNumber(arguments[0]), func(v value) sqlparse.Expression { return call(name, v) })
	case "SIGN":
		return of(integer, t.form("integer", value{Expression: call(name, strictly(arguments[0]))}))
	case "FLOOR", "CEIL", "CEILING", "TRUNC":
		return keeping(strictly(arguments[0]), func(v value) sqlparse.Expression {
			switch {
			case v.kind == integer:
				return v.Expression
			case name == "FLOOR":
				return call(name, v)
			case name == "TRUNC":
				return t.form("truncate", v)
			}
			return t.form("ceiling", v)
		})
	}
	return value{}
}

func (t *translation) choiceFunction(name string, arguments []value) value {
	if len(arguments) < 2 {
		return value{}
	}
	switch name {
	case "COALESCE", "IFNULL":
		common := t.unify(pointers(arguments)...)
		common.floatMark = func() value {
			return of(integer, call("COALESCE", convertAll(slices.Clone(arguments), t.floatMarkIfAny)...))
		}
		return value{call("COALESCE", arguments...), common}
	case "NULLIF":
		ignoresCase := t.ignoresCase(arguments[0].collation, arguments[1].collation)
		first, second := withoutAffinity(arguments[0]), withoutAffinity(arguments[1])
		a, b := t.comparable(first, second)
		a, b = t.foldIf(ignoresCase, a), t.foldIf(ignoresCase, b)
		first.notNull = false
		if a.Expression == first.Expression && b.Expression == second.Expression {
			first.Expression = call(name, first, second)
		} else {
			first.Expression = &sqlparse.Case{
				Whens: []sqlparse.When{{Condition: join(sqlparse.Equal, a.Expression, b.Expression), Result: nullValue().Expression}},
				Else:  first.Expression,
			}
		}
		return first
	case "MAX", "MIN":
		t.requireBinary(strings.ToLower(name), arguments...)
		// GREATEST and LEAST skip a NULL on some engines.
		best := withoutAffinity(arguments[0])
		for _, next := range arguments[1:] {
			a, b := t.comparable(best, withoutAffinity(next))
			if name == "MIN" {
				a, b = b, a
			}
			common := t.unify(&best, &next)
			first := best
			common.floatMark = func() value { return of(integer, t.form("larger", a, b, t.floatMark(first), t.floatMark(next))) }
			best = value{t.form("larger", a, b, first, next), common}
		}
		return best
	}
	return value{}
}

func withoutAffinity(v value) value {
	v.affinity = noAffinity
	return v
}

func pointers(values []value) []*value {
	all := make([]*value, len(values))
	for i := range values {
		all[i] = &values[i]
	}
	return all
}

func (t *translation) textFunction(name string, arguments []value) value {
	switch {
	case (name == "SUBSTR" || name == "SUBSTRING") && (len(arguments) == 2 || len(arguments) == 3):
		return of(text, t.substring(t.asText(arguments[0]), convertAll(arguments[1:], t.asCount)))
	case name == "CONCAT" && len(arguments) > 0:
		parts := convertAll(arguments, func(v value) value { return of(text, call("COALESCE", t.asText(v), textValue(""))) })
		return t.concatenate(parts)
	}
	return value{}
}

func (t *translation) concatenate(parts []value) value {
	whole := parts[0]
	for _, part := range parts[1:] {
		whole = of(text, t.form("join", whole, part))
	}
	return whole
}

// substring allows what SQLite does: a start from the end or of 0, and a length backwards.
func (t *translation) substring(whole value, bounds []value) sqlparse.Expression {
	start, length := bounds[0], integerValue(1_000_000_000)
	if len(bounds) == 2 {
		length = bounds[1]
	}
	first, startIsConstant := constantInteger(start.Expression)
	count, lengthIsConstant := constantInteger(length.Expression)
	forwards := lengthIsConstant && count >= 0
	switch {
	case startIsConstant && first > 0 && len(bounds) == 1:
		return t.form("rest", whole, start)
	case startIsConstant && first > 0 && forwards:
		return t.form("substring", whole, start, length)
	case !startIsConstant || first < 0:
		start = t.asCount(of(integer, t.form("start_from_either_end", whole, start)))
	}
	if forwards {
		return t.form("slice", whole, start, length)
	}
	return t.form("slice_either_way", whole, start, length)
}
