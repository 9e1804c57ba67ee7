package transpile

import (
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// value translates an expression that stands where a value does.
func (t *translation) value(expression sqlparse.Expression) value {
	v := t.compute(expression)
	if !keepsCollation(expression) {
		v.collation = noCollation
	}
	if _, isColumn := expression.(*sqlparse.Column); !isColumn {
		v.source = expression
	}
	content, _ := constantText(v)
	t.accented = t.accented || v.accented || engine.HasAccents(content)
	return v
}

func (t *translation) compute(expression sqlparse.Expression) value {
	t.spend()
	if key, ok := t.computedKey(expression); ok {
		return key
	}
	if condition := t.predicate(expression); condition != nil {
		return of(integer, t.form("truth", value{Expression: condition}))
	}
	switch e := expression.(type) {
	case *sqlparse.Column:
		return t.column(e)
	case *sqlparse.Literal:
		return t.literal(e)
	case *sqlparse.Keyword:
		formats := map[string]string{"CURRENT_DATE": "%F", "CURRENT_TIME": "%T", "CURRENT_TIMESTAMP": "%F %T"}
		if format, ok := formats[e.Text]; ok {
			return t.formatMoment(t.moment(nil), format)
		}
	case *sqlparse.Unary:
		return t.unary(e)
	case *sqlparse.Binary:
		return t.arithmetic(e.Operator, t.value(e.Left), t.value(e.Right))
	case *sqlparse.Case:
		return t.choice(e)
	case *sqlparse.Cast:
		return t.cast(t.value(e.Operand), e.Type)
	case *sqlparse.Call:
		return t.call(e)
	case *sqlparse.Subquery:
		result := t.query(e.Query, firstRow)
		if len(result.outputs) != 1 {
			invalid("a subquery used as a value returns %d columns", len(result.outputs))
		}
		found := value{&sqlparse.Subquery{Query: result.query}, result.outputs[0].traits}
		found.notNull = false
		return found
	}
	t.unsupported("%.60s", sqlparse.Print(expression, dataset.SQLite))
	return value{}
}

func (t *translation) values(list []sqlparse.Expression) []value {
	values := make([]value, len(list))
	for i, expression := range list {
		values[i] = t.value(expression)
	}
	return values
}

func (t *translation) literal(literal *sqlparse.Literal) value {
	switch literal.Kind {
	case sqlparse.BooleanLiteral:
		if literal.Value == "TRUE" {
			return integerValue(1)
		}
		return integerValue(0)
	case sqlparse.NumberLiteral:
		digits := strings.ReplaceAll(literal.Value, "_", "")
		if hexadecimal, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
			bits, err := strconv.ParseUint(hexadecimal, 16, 64)
			if err != nil {
				invalid("the number %s is too large", digits)
			}
			digits = strconv.FormatInt(int64(bits), 10)
		}
		return numberValue(digits)
	case sqlparse.StringLiteral:
		return textValue(literal.Value)
	case sqlparse.BlobLiteral:
		return of(blob, t.form("blob", textValue(literal.Value)))
	}
	return nullValue()
}

func (t *translation) unary(unary *sqlparse.Unary) value {
	operand := t.value(unary.Operand)
	switch unary.Operator {
	case sqlparse.Subtract:
		operand = t.asNumber(operand)
		operand.Expression = &sqlparse.Unary{Operator: sqlparse.Subtract, Operand: operand.Expression}
	case "~":
		return t.arithmetic(sqlparse.Subtract, integerValue(-1), t.asInteger(operand))
	}
	operand.affinity = noAffinity
	return operand
}

func (t *translation) arithmetic(operator sqlparse.Operator, left, right value) value {
	switch operator {
	case sqlparse.Concatenate:
		left, right = t.asText(left), t.asText(right)
		switch {
		case t.becomesNull(left):
			return right
		case t.becomesNull(right):
			return left
		}
		return of(text, t.form("concat", left, right))
	case sqlparse.Modulo:
		// It works on whole parts, yet gives a float if either operand is one.
		return value{t.form("remainder", t.asInteger(left), divisor(t.asInteger(right))), t.combined(t.asNumber(left), t.asNumber(right))}
	case "&":
		return of(integer, t.form("bit_and", t.asInteger(left), t.asInteger(right)))
	case "|":
		return of(integer, t.form("bit_or", t.asInteger(left), t.asInteger(right)))
	case sqlparse.Add, sqlparse.Subtract, sqlparse.Multiply, sqlparse.Divide:
	default:
		t.unsupported("the operator %s", operator)
	}
	left, right = t.asNumber(left), t.asNumber(right)
	result := t.combined(left, right)
	result.double = left.double || right.double
	if operator == sqlparse.Divide && result.kind == integer {
		return of(integer, t.form("quotient", left, divisor(right)))
	}
	first := left
	if result.kind != integer && !result.double {
		// Decimals would round elsewhere than SQLite's floats, and MySQL's after few digits.
		first, result.double = t.asDouble(left), true
	}
	if operator != sqlparse.Divide {
		return value{join(operator, first.Expression, right.Expression), result}
	}
	quotient := value{join(operator, first.Expression, divisor(right).Expression), result}
	if result.kind == number {
		quotient.Expression = t.form("divide_any", result.floatMark(), quotient)
	}
	return quotient
}

// combined returns the kind of number that arithmetic makes of two.
func (t *translation) combined(left, right value) traits {
	switch {
	case left.kind == float || right.kind == float:
		return traits{kind: float}
	case left.kind == integer && right.kind == integer:
		return traits{kind: integer}
	}
	return traits{kind: number, floatMark: func() value { return t.floatMark(left, right) }}
}

// divisor makes a division by zero NULL instead of an error.
func divisor(v value) value {
	if digits, ok := constantNumber(v.Expression); ok {
		if n, _ := strconv.ParseFloat(digits, 64); n != 0 {
			return v
		}
	}
	return of(v.kind, call("NULLIF", v, integerValue(0)))
}

func (t *translation) choice(choice *sqlparse.Case) value {
	results := make([]value, 0, len(choice.Whens)+1)
	conditions := make([]sqlparse.Expression, len(choice.Whens))
	for i, when := range choice.Whens {
		conditions[i] = t.condition(join(sqlparse.Equal, choice.Operand, when.Condition))
		results = append(results, t.value(when.Result))
	}
	if choice.Else != nil {
		results = append(results, t.value(choice.Else))
	}
	common := t.unify(pointers(results)...)
	if common.kind == null {
		return nullValue()
	}
	choose := func(arm func(value) value) *sqlparse.Case {
		translated := new(sqlparse.Case)
		for i, condition := range conditions {
			translated.Whens = append(translated.Whens, sqlparse.When{Condition: condition, Result: arm(results[i]).Expression})
		}
		if choice.Else != nil {
			translated.Else = arm(results[len(conditions)]).Expression
		}
		return translated
	}
	common.floatMark = func() value { return of(integer, choose(func(v value) value { return t.floatMark(v) })) }
	return value{choose(func(v value) value { return v }), common}
}

// cast follows SQLite even where it surprises: DATE is a numeric type, and gives the year.
func (t *translation) cast(v value, typeName string) value {
	declared, collation := dataset.AffinityOf(typeName), v.collation
	switch declared {
	case dataset.Integer:
		v = t.asInteger(v)
	case dataset.Real:
		v = t.asDouble(v)
	case dataset.Numeric:
		wasText := !v.kind.isNumeric()
		v = t.asNumber(v)
		if wasText && v.kind != integer {
			v.kind, v.floatMark, v.wholeIsInteger = number, nil, true // '3.0' becomes 3
		}
	case dataset.Text:
		v = t.asText(v)
	default:
		t.unsupported("a cast to a blob")
	}
	v.affinity, v.collation = affinityOf(declared), collation
	return v
}
