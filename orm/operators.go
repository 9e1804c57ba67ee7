package orm

import (
	"slices"
	"strings"

	"textsql/sqlparse"
)

// An operatorCall is column.op("..."), waiting for its right side.
type operatorCall struct {
	left     *element
	operator string
}

// comparisonOperator returns SQL's spelling of one of Python's comparisons, or "".
func comparisonOperator(operator string) sqlparse.Operator {
	switch operator {
	case "==":
		return sqlparse.Equal
	case "!=":
		return sqlparse.NotEqual
	case "<", "<=", ">", ">=":
		return sqlparse.Operator(operator)
	}
	return ""
}

func buildBinary(l *lowering, e *element) sqlparse.Expression {
	return &sqlparse.Binary{Operator: sqlparse.Operator(e.name), Left: l.expression(e.operands[0]), Right: l.expression(e.operands[1])}
}

func buildUnary(l *lowering, e *element) sqlparse.Expression {
	return &sqlparse.Unary{Operator: sqlparse.Operator(e.name), Operand: l.expression(e.operands[0])}
}

func (in *interpreter) infix(operator sqlparse.Operator, result valueType, left, right *element) *element {
	return in.newElement(otherElement, result, string(operator), buildBinary, left, right)
}

// operate applies one of Python's binary operators as SQLAlchemy overloads it.
func (in *interpreter) operate(operator string, left, right *element) *element {
	if comparison := comparisonOperator(operator); comparison != "" {
		return in.compare(comparison, left, right)
	}
	result := resultType(operator, left.valueType, right.valueType)
	switch operator {
	case "&", "|":
		if left.kind == literalElement && left.valueType != booleanType {
			in.fail("%s binds more tightly than a comparison; put parentheses around each condition", operator)
		}
		connective := sqlparse.And
		if operator == "|" {
			connective = sqlparse.Or
		}
		return in.connect(connective, []*element{in.condition(left), in.condition(right)})
	case "+":
		if result == textType && (right.valueType == textType || right.valueType == untyped) {
			return in.infix(sqlparse.Concatenate, textType, left, right)
		}
	case "/":
		// Python's division is true, where SQLite's truncates whole numbers.
		if left.valueType != floatType || left.kind != castElement && left.kind != literalElement {
			left = in.cast(left, typeName{"REAL", floatType})
		}
	case "//":
		quotient := in.infix(sqlparse.Divide, result, left, right)
		if left.valueType == integerType && right.valueType == integerType {
			return quotient
		}
		return in.sqlCall("floor", result, quotient)
	case "**":
		return in.sqlCall("pow", result, left, right)
	case "^":
		in.fail("^ is not supported; for a power, use func.pow()")
	}
	return in.infix(sqlparse.Operator(operator), result, left, right)
}

// resultType follows SQLAlchemy's rules for arithmetic.
func resultType(operator string, left, right valueType) valueType {
	switch {
	case left == untyped && (operator == "+" || operator == "*"):
		return right
	case left == integerType && operator != "%" && (right == floatType || right == decimalType):
		return right
	case left == integerType && right == integerType && operator == "/":
		return decimalType
	case left == dateType && right == dateType && operator == "-":
		return integerType
	}
	return left
}

func (in *interpreter) compare(operator sqlparse.Operator, left, right *element) *element {
	if left.isNull() || left.kind == quantifiedElement {
		if operator == sqlparse.Equal || operator == sqlparse.NotEqual {
			left, right = right, left
		}
	}
	switch {
	case right.kind == quantifiedElement && (operator == sqlparse.Equal && right.name == "any_" || operator == sqlparse.NotEqual && right.name == "all_"):
		return in.membership(left, right.operands[0], operator == sqlparse.NotEqual)
	case !right.isNull() || !operator.IsComparison():
	case operator == sqlparse.Equal:
		operator = sqlparse.Is
	case operator == sqlparse.NotEqual:
		operator = sqlparse.IsNot
	default:
		in.fail("only == and != compare with None")
	}
	return in.newElement(comparisonElement, booleanType, string(operator), buildBinary, left, right)
}

// condition converts a value for WHERE. SQLAlchemy compares a Boolean column with 1.
func (in *interpreter) condition(v value) *element {
	if _, isText := v.(string); isText {
		in.fail("a condition cannot be a string; build it from columns, as in table.column == 1")
	}
	e := in.element(v)
	if e.isBooleanValue() {
		return in.compare(sqlparse.Equal, e, in.element(true))
	}
	return e
}

func (e *element) isBooleanValue() bool {
	return e.valueType == booleanType && (e.kind == columnElement || e.kind == literalElement || e.kind == castElement)
}

func (in *interpreter) conditions(call arguments) []*element {
	conditions := make([]*element, len(call.positional))
	for i, v := range in.variadic(call) {
		conditions[i] = in.condition(v)
	}
	return conditions
}

// connect joins conditions by AND or OR. None at all filters nothing, for either.
func (in *interpreter) connect(operator sqlparse.Operator, conditions []*element) *element {
	if len(conditions) == 0 {
		return in.condition(true)
	}
	return in.newElement(otherElement, booleanType, string(operator), func(l *lowering, e *element) sqlparse.Expression {
		return l.chain(sqlparse.Operator(e.name), e.operands)
	}, conditions...)
}

func (in *interpreter) negate(e *element) *element {
	switch {
	case e.isBooleanValue():
		return in.compare(sqlparse.Equal, e, in.element(false))
	case e.kind == negatableElement || e.kind == existsElement:
		opposite := *e
		opposite.negated = !e.negated
		return &opposite
	}
	return in.newElement(otherElement, e.valueType, string(sqlparse.Not), buildUnary, e)
}

func (in *interpreter) minus(e *element) *element {
	return in.newElement(otherElement, e.valueType, string(sqlparse.Subtract), buildUnary, e)
}

func (in *interpreter) membership(e *element, set value, negated bool) *element {
	if subquery, ok := set.(*source); ok && !subquery.mapped {
		set = in.newSelect(arguments{positional: []value{subquery}})
	}
	var result *element
	if query := queryOf(set); query != nil {
		result = in.newElement(negatableElement, booleanType, "", func(l *lowering, e *element) sqlparse.Expression {
			return &sqlparse.In{Not: e.negated, Operand: l.expression(e.operands[0]), Query: l.subquery(e.query)}
		}, e)
		result.query = query
	} else {
		if _, isList := set.(*list); !isList {
			in.fail("in_() needs a list or a select(), found %s", describe(set))
		}
		operands := []*element{e}
		for _, item := range in.iterate(set) {
			if row, isRow := item.(*list); isRow {
				item = in.tuple(row.items)
			}
			operands = append(operands, in.element(item))
		}
		result = in.newElement(negatableElement, booleanType, "", buildInList, operands...)
	}
	result.negated = negated
	return result
}

func buildInList(l *lowering, e *element) sqlparse.Expression {
	if len(e.operands) == 1 {
		// Only SQLite has empty lists.
		return l.expression(l.condition(e.negated))
	}
	parts := l.expressions(e.operands)
	return &sqlparse.In{Not: e.negated, Operand: parts[0], List: parts[1:]}
}

func (in *interpreter) like(operator string, negated bool, operands ...*element) *element {
	result := in.newElement(negatableElement, booleanType, operator, func(l *lowering, e *element) sqlparse.Expression {
		parts := append(l.expressions(e.operands), nil)
		return &sqlparse.Like{Operator: e.name, Not: e.negated, Operand: parts[0], Pattern: parts[1], Escape: parts[2]}
	}, operands...)
	result.negated = negated
	return result
}

// patternMethod serves like, contains and their kin. SQLite's LIKE ignores case, so the forms with i are the same.
func (in *interpreter) patternMethod(e *element, call arguments) *element {
	values := in.match(call, 1, "other", "escape", "autoescape")
	escape := values[1]
	if in.truth(values[2]) {
		if escape == nil {
			escape = "/"
		}
		mark := in.text(escape)
		if len(mark) != 1 {
			in.fail("escape must be one character")
		}
		values[0] = strings.NewReplacer(mark, mark+mark, "%", mark+"%", "_", mark+"_").Replace(in.text(values[0]))
	}
	pattern, contains := in.element(values[0]), strings.HasSuffix(call.name, "contains")
	if contains || strings.HasSuffix(call.name, "endswith") {
		pattern = in.concatenate(in.element("%"), pattern)
	}
	if contains || strings.HasSuffix(call.name, "startswith") {
		pattern = in.concatenate(pattern, in.element("%"))
	}
	operands := []*element{e, pattern}
	if escape != nil {
		operands = append(operands, in.element(escape))
	}
	return in.like("LIKE", strings.HasPrefix(call.name, "not"), operands...)
}

func (in *interpreter) concatenate(left, right *element) *element {
	first, leftIsText := left.constantText()
	if second, rightIsText := right.constantText(); leftIsText && rightIsText {
		return in.element(in.spendOn(first + second))
	}
	return in.infix(sqlparse.Concatenate, textType, left, right)
}

func (in *interpreter) customOperator(call operatorCall, argument value) *element {
	operator := strings.ToUpper(strings.TrimSpace(call.operator))
	positive, negated := strings.CutPrefix(operator, "NOT ")
	switch positive {
	case "IN":
		return in.membership(call.left, argument, negated)
	case "LIKE", "ILIKE":
		return in.like("LIKE", negated, call.left, in.element(argument))
	case "GLOB", "REGEXP":
		return in.like(positive, negated, call.left, in.element(argument))
	}
	switch operator {
	case "==", "!=":
		operator = string(comparisonOperator(operator))
	case "=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT", "AND", "OR", "+", "-", "*", "/", "%", "||", "&", "|", "<<", ">>", "->", "->>":
	default:
		in.fail("the operator '%.20s' is not supported", call.operator)
	}
	return in.infix(sqlparse.Operator(operator), call.left.valueType, call.left, in.element(argument))
}

func (in *interpreter) elementMethod(e *element, call arguments) value {
	switch call.name {
	case "label":
		return in.label(e, in.match(call, 1, "name")[0])
	case "desc", "asc", "nulls_first", "nulls_last", "nullsfirst", "nullslast":
		in.match(call, 0)
		return in.ordered(e, call.name)
	case "distinct":
		if len(call.positional) > 0 {
			in.fail("distinct() takes one column; for distinct rows, write select(...).distinct()")
		}
		return in.newElement(distinctElement, e.valueType, "", misplaced, e)
	case "in_", "not_in", "notin_":
		return in.membership(e, in.only(call), call.name != "in_")
	case "like", "ilike", "not_like", "not_ilike", "notlike", "notilike", "contains", "icontains", "startswith", "istartswith", "endswith", "iendswith":
		return in.patternMethod(e, call)
	case "regexp_match":
		return in.like("REGEXP", false, e, in.element(in.only(call)))
	case "is_", "is_not_distinct_from", "isnot_distinct_from":
		return in.compare(sqlparse.Is, e, in.element(in.only(call)))
	case "is_not", "isnot", "is_distinct_from":
		return in.compare(sqlparse.IsNot, e, in.element(in.only(call)))
	case "between":
		values := in.match(call, 2, "cleft", "cright")
		return in.newElement(negatableElement, booleanType, "", func(l *lowering, e *element) sqlparse.Expression {
			parts := l.expressions(e.operands)
			return &sqlparse.Between{Not: e.negated, Operand: parts[0], Low: parts[1], High: parts[2]}
		}, e, in.element(values[0]), in.element(values[1]))
	case "concat":
		return in.concatenate(e, in.element(in.only(call)))
	case "cast":
		return in.cast(e, in.typeName(in.match(call, 1, "type_")[0]))
	case "collate":
		return in.newElement(otherElement, e.valueType, in.name(in.only(call)), func(l *lowering, e *element) sqlparse.Expression {
			return &sqlparse.Collate{Operand: l.expression(e.operands[0]), Collation: sqlparse.NameOf(e.name)}
		}, e)
	case "op", "bool_op":
		return operatorCall{e, in.text(in.match(call, 1, "opstring", "precedence", "is_comparison")[0])}
	case "bitwise_and":
		return in.infix("&", e.valueType, e, in.element(in.only(call)))
	case "bitwise_or":
		return in.infix("|", e.valueType, e, in.element(in.only(call)))
	case "any_", "all_":
		return in.newElement(quantifiedElement, e.valueType, call.name, misplaced, e)
	case "self_group":
		return e
	}
	return in.specialMethod(e, call)
}

// specialMethod serves the methods that only functions, subqueries and SQL text have.
func (in *interpreter) specialMethod(e *element, call arguments) value {
	switch {
	case e.kind == functionElement && call.name == "over":
		return in.over(e, call)
	case e.kind == functionElement && (call.name == "filter" || call.name == "funcfilter"):
		return in.filtered(e, in.connect(sqlparse.And, in.conditions(call)))
	case e.kind == existsElement && call.name == "select":
		return in.newSelect(arguments{positional: []value{e}})
	case (e.kind == existsElement || e.kind == subqueryElement) && slices.Contains([]string{"where", "correlate", "correlate_except", "select_from"}, call.name):
		changed := *e
		changed.query = in.statementMethod(e.query, call).(*statement)
		return &changed
	case e.kind == fragmentElement && slices.Contains([]string{"all", "fetchall", "scalars"}, call.name):
		return e
	case slices.Contains([]string{"lower", "upper", "length", "count", "sum", "avg", "min", "max", "abs", "round", "replace", "substr"}, call.name):
		in.fail("a column expression has no method '%s'; write func.%[1]s(column)", call.name)
	}
	return in.noMethod(e, call)
}
