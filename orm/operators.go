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
	result   *valueType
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
	operator := sqlparse.Operator(e.name)
	return &sqlparse.Binary{Operator: operator, Left: l.operand(e.operands[0], operator), Right: l.operand(e.operands[1], operator)}
}

func buildUnary(l *lowering, e *element) sqlparse.Expression {
	operator := sqlparse.Operator(e.name)
	return &sqlparse.Unary{Operator: operator, Operand: l.operand(e.operands[0], operator)}
}

func (in *interpreter) infix(operator sqlparse.Operator, result *valueType, left, right *element) *element {
	return in.newElement(otherElement, result, string(operator), buildBinary, left, right)
}

// sides converts the operands of an operator, of which one at least is SQL.
func (in *interpreter) sides(left, right value) (first, second *element) {
	if isSQL(left) {
		first = in.element(left)
		return first, in.beside(right, first)
	}
	second = in.element(right)
	return in.beside(left, second), second
}

// operate applies one of Python's binary operators as SQLAlchemy overloads it.
func (in *interpreter) operate(operator string, left, right *element) *element {
	if comparison := comparisonOperator(operator); comparison != "" {
		return in.compare(comparison, left, right)
	}
	result := resultType(operator, left.valueType, right.valueType)
	switch operator {
	case "&", "|":
		if left.kind == literalElement && left.family != booleans {
			in.fail("%s binds more tightly than a comparison; put parentheses around each condition", operator)
		}
		connective := sqlparse.And
		if operator == "|" {
			connective = sqlparse.Or
		}
		return in.connect(connective, []*element{in.condition(left), in.condition(right)})
	case "+":
		if concatenates(left.valueType, right.valueType) {
			return in.retypedElement(in.concatenate(left, right), result)
		}
		fallthrough
	case "*":
		if in.native && right.kind == otherElement && right.name == operator && len(right.operands) == 2 {
			// SQLAlchemy writes a + (b + c) without the brackets, and a month and a day do not add in either order alike.
			return in.infix(sqlparse.Operator(operator), result, in.operate(operator, left, right.operands[0]), right.operands[1])
		}
	case "/":
		left, right = in.trueDivision(left, right)
	case "//":
		quotient := in.infix(sqlparse.Divide, result, left, right)
		if in.wholeDivision && left.family == integers && right.family == integers {
			return quotient
		}
		return in.sqlCall("floor", result, quotient)
	case "**":
		return in.sqlCall("pow", functionType("pow", []*element{left, right}), left, right)
	case "^":
		in.fail("^ is not supported; for a power, use func.pow()")
	}
	return in.infix(sqlparse.Operator(operator), result, left, right)
}

// trueDivision makes operands whose quotient is not truncated.
func (in *interpreter) trueDivision(left, right *element) (dividend, divisor *element) {
	isExact := func(e *element) bool { return e.kind == castElement || e.kind == literalElement && e.sizes == "" }
	switch {
	case !in.wholeDivision:
	case !in.native:
		if left.family != floats || !isExact(left) {
			left = in.cast(left, floatType)
		}
	case right.family != floats && right.family != decimals:
		right = in.cast(right, decimalType)
	case !isExact(right) || right.class == "REAL":
		// The cast keeps the type's sizes, so it may round.
		right = in.cast(right, right.valueType)
	}
	return left, right
}

var mirrored = map[sqlparse.Operator]sqlparse.Operator{
	sqlparse.Equal: sqlparse.Equal, sqlparse.NotEqual: sqlparse.NotEqual,
	sqlparse.Less: sqlparse.Greater, sqlparse.LessOrEqual: sqlparse.GreaterOrEqual, sqlparse.Greater: sqlparse.Less, sqlparse.GreaterOrEqual: sqlparse.LessOrEqual,
}

func (in *interpreter) compare(operator sqlparse.Operator, left, right *element) *element {
	if opposite := mirrored[operator]; left.isNull() && opposite == operator || left.kind == quantifiedElement && opposite != "" {
		left, right, operator = right, left, opposite
	}
	if in.typedParameters && left.kind == columnElement && left.source != nil && left.source.class != nil && right.kind == literalElement && right.family == floats {
		// A stored number compares alike with the plain digits, for which an index serves.
		right = in.newElement(literalElement, right.valueType, right.name, buildNumber)
	}
	switch {
	case right.kind == quantifiedElement && !in.native &&
		(operator == sqlparse.Equal && right.name == "any_" || operator == sqlparse.NotEqual && right.name == "all_"):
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

// condition converts a value for WHERE. Where there are no booleans, SQLAlchemy compares a Boolean value with 1.
func (in *interpreter) condition(v value) *element {
	if _, isText := v.(string); isText {
		in.fail("a condition cannot be a string; build it from columns, as in table.column == 1")
	}
	e := in.element(v)
	if in.isBooleanValue(e) {
		return in.compare(sqlparse.Equal, e, in.element(true))
	}
	return e
}

func (in *interpreter) isBooleanValue(e *element) bool {
	return !in.booleans && e.family == booleans && (e.kind == columnElement || e.kind == literalElement || e.kind == castElement || in.native && e.kind == functionElement)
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
	case in.isBooleanValue(e):
		// Negated again, it is "= 1", which a 2 does not meet either.
		isFalse := in.newElement(negatableElement, booleanType, "", func(l *lowering, e *element) sqlparse.Expression {
			return l.expression(l.compare(sqlparse.Equal, e.operands[0], l.element(!e.negated)))
		}, e)
		isFalse.negated = true
		return isFalse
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
		items := in.iterate(set)
		// SQLAlchemy sends a list of constants alone as one parameter, with the type of the first.
		together := !slices.ContainsFunc(items, func(item value) bool { return item == nil || isSQL(item) })
		for _, item := range items {
			if row, isRow := item.(*list); isRow && e.family != arrays {
				operands = append(operands, in.tuple(row.items))
			} else if together && in.typedParameters {
				operands = append(operands, in.constantAs(item, in.typeBeside(items[0], e.valueType)))
			} else {
				operands = append(operands, in.beside(item, e))
			}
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

// patternMethod serves like, contains and their kin. SQLite's LIKE ignores case, so there the forms with i are the same.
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
	operator := "LIKE"
	if anyCase := strings.HasPrefix(call.name, "i") || strings.HasSuffix(call.name, "ilike"); anyCase && in.ilike {
		operator = "ILIKE"
	} else if anyCase && in.native {
		e, pattern = in.sqlCall("lower", textType, e), in.sqlCall("lower", textType, pattern)
	}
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
	return in.like(operator, strings.HasPrefix(call.name, "not"), operands...)
}

func (in *interpreter) concatenate(left, right *element) *element {
	first, leftIsText := left.constantText()
	second, rightIsText := right.constantText()
	if leftIsText && rightIsText {
		return in.element(in.spendOn(first + second))
	}
	switch {
	case in.concatFunction:
		return in.sqlCall("concat", textType, left, right)
	case leftIsText && (right.family == arrays || right.family == documents):
		// Without a type, the text would be read as an array or a document.
		left = in.cast(left, textType)
	case rightIsText && (left.family == arrays || left.family == documents):
		right = in.cast(right, textType)
	}
	return in.infix(sqlparse.Concatenate, textType, left, right)
}

func (in *interpreter) regexpMatch(e *element, call arguments) *element {
	values := in.match(call, 1, "pattern", "flags")
	operator, pattern := in.regexp, in.element(values[0])
	switch {
	case values[1] == nil:
	case operator == "~" && in.text(values[1]) == "i":
		operator = "~*"
	case operator == "~":
		pattern = in.concatenate(in.element("(?"+in.text(values[1])+")"), pattern)
	default:
		in.require(in.native, "the flags of regexp_match()")
		return in.sqlCall("regexp_like", booleanType, e, pattern, in.element(values[1]))
	}
	if operator == "REGEXP" {
		return in.like(operator, false, e, pattern)
	}
	return in.infix(sqlparse.Operator(operator), booleanType, e, pattern)
}

// isDistinct is IS [NOT] DISTINCT FROM. MySQL's IS TRUE is not that: it holds for 2.
func (in *interpreter) isDistinct(left, right *element, distinct bool) *element {
	if !in.distinctByEqual {
		return in.compare(map[bool]sqlparse.Operator{false: sqlparse.Is, true: sqlparse.IsNot}[distinct], left, right)
	}
	same := in.infix("<=>", booleanType, left, right)
	if distinct {
		return in.negate(same)
	}
	return same
}

func (in *interpreter) customOperator(call operatorCall, argument value) *element {
	if in.native {
		return in.newElement(customElement, call.result, call.operator, buildCustom, call.left, in.beside(argument, call.left))
	}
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
	if result := in.containerMethod(e, call); result != nil {
		return result
	}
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
		return in.regexpMatch(e, call)
	case "regexp_replace":
		values := in.match(call, 2, "pattern", "replacement", "flags")
		operands := []value{e, values[0], values[1]}
		if values[2] != nil {
			operands = append(operands, values[2])
		}
		return in.sqlCall(call.name, e.valueType, in.elements(operands)...)
	case "is_":
		return in.compare(sqlparse.Is, e, in.element(in.only(call)))
	case "is_not", "isnot":
		return in.compare(sqlparse.IsNot, e, in.element(in.only(call)))
	case "is_distinct_from", "is_not_distinct_from", "isnot_distinct_from":
		return in.isDistinct(e, in.beside(in.only(call), e), call.name == "is_distinct_from")
	case "between":
		values := in.match(call, 2, "cleft", "cright")
		return in.newElement(negatableElement, booleanType, "", func(l *lowering, e *element) sqlparse.Expression {
			parts := l.expressions(e.operands)
			return &sqlparse.Between{Not: e.negated, Operand: parts[0], Low: parts[1], High: parts[2]}
		}, e, in.beside(values[0], e), in.beside(values[1], e))
	case "concat":
		joined := in.concatenate(e, in.beside(in.only(call), e))
		if in.native && !e.isEnum() {
			return in.retypedElement(joined, e.valueType)
		}
		return joined
	case "cast":
		return in.cast(e, in.typeName(in.match(call, 1, "type_")[0]))
	case "collate":
		return in.newElement(otherElement, e.valueType, in.name(in.only(call)), func(l *lowering, e *element) sqlparse.Expression {
			return &sqlparse.Collate{Operand: l.expression(e.operands[0]), Collation: l.sqlName(e.name)}
		}, e)
	case "op", "bool_op":
		values := in.match(call, 1, "opstring", "precedence", "is_comparison", "return_type")
		in.require(!in.native || !in.truth(values[1]), "an operator with a precedence")
		result := e.valueType
		if values[3] != nil {
			result = in.typeName(values[3])
		} else if call.name == "bool_op" || in.truth(values[2]) {
			result = booleanType
		}
		return operatorCall{e, in.text(values[0]), result}
	case "bitwise_and":
		return in.infix("&", e.valueType, e, in.element(in.only(call)))
	case "bitwise_or":
		return in.infix("|", e.valueType, e, in.element(in.only(call)))
	case "any_", "all_":
		return in.quantified(call.name, e)
	case "self_group":
		if in.native {
			return in.newElement(groupedElement, e.valueType, "", buildOperand, e)
		}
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
	case e.kind == functionElement && (call.name == "within_group" || call.name == "aggregate_order_by"):
		return in.sorted(e, in.keys(in.variadic(call)), call.name == "within_group")
	case e.kind == functionElement && (call.name == "table_valued" || call.name == "column_valued" || call.name == "alias"):
		return in.tableValued(e, call)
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
