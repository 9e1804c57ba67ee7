package orm

import (
	"cmp"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A code is a Python expression.
type code struct {
	text    string
	binding binding
	// constant marks a plain Python value, on which operators would be Python's own.
	constant bool
}

// A binding says how tightly an expression holds together.
type binding uint8

const (
	comparisonBinding binding = iota
	sumBinding
	productBinding
	prefixBinding
	primaryBinding
)

func primary(text string) code { return code{text: text, binding: primaryBinding} }

func constant(text string) code { return code{text, primaryBinding, true} }

// within returns the text, in brackets if it binds less tightly than least.
func (c code) within(least binding) string {
	if c.binding < least {
		return "(" + c.text + ")"
	}
	return c.text
}

func (c code) method(name string, arguments ...string) code {
	return primary(c.within(primaryBinding) + callCode("."+name, arguments...))
}

func (c *converter) globalCall(name string, arguments ...string) code {
	return primary(callCode(c.global(name), arguments...))
}

// element makes a constant one of SQLAlchemy's.
func (c *converter) element(value code) code {
	switch {
	case !value.constant:
		return value
	case value.text == "None":
		return c.globalCall("null")
	}
	return c.globalCall("literal", value.text)
}

func (c *converter) receiverCode(node sqlparse.Expression) code { return c.element(c.expression(node)) }

func (c *converter) texts(nodes []sqlparse.Expression) []string {
	texts := make([]string, len(nodes))
	for i, node := range nodes {
		texts[i] = c.expression(node).text
	}
	return texts
}

func (c *converter) typeOf(value code) *valueType {
	return c.interpreter.element(c.run(value.text)).valueType
}

func (c *converter) castCode(value code, to *valueType) code {
	if c.model.byName["cast"] != nil {
		return c.element(value).method("cast", c.typeCode(to))
	}
	return c.globalCall("cast", c.element(value).text, c.typeCode(to))
}

func (c *converter) expression(node sqlparse.Expression) code {
	if node == nil {
		c.unsupported("an open end")
	}
	if _, isColumn := node.(*sqlparse.Column); len(c.shared) > 0 && !isColumn {
		fingerprint := c.spendOn(sqlparse.Fingerprint(node))
		if variable := c.shared[fingerprint]; variable != "" {
			return primary(variable)
		}
	}
	c.nested++
	result := c.convert(node)
	c.nested--
	c.spend(1 + len(result.text)/16)
	return result
}

func (c *converter) convert(node sqlparse.Expression) code {
	switch node := node.(type) {
	case *sqlparse.Column:
		if node.Target.Relation == nil {
			return c.expression(node.Target.Item.Expression)
		}
		if merged := c.mergedValue(node); merged != nil {
			return c.expression(merged)
		}
		name := c.relations[node.Target.Relation]
		if name != nil && node.Target.Position < 0 && c.native {
			if _, isFunction := node.Target.Relation.Source.(*sqlparse.TableFunction); isFunction {
				// Its one column goes by the alias, or by a name of the function's own.
				return primary(name.variable + name.columns[max(0, slices.Index(name.columns, ".c."+strings.ToLower(node.Name.Text)))])
			}
		}
		if name == nil || node.Target.Position < 0 {
			c.unsupported("the column " + node.Name.Text)
		}
		column := name.variable + name.columns[node.Target.Position]
		if slices.Contains(c.ungrouped, node) {
			column = callCode("func.min", column)
		}
		return primary(column)
	case *sqlparse.Literal:
		return c.literal(node)
	case *sqlparse.Keyword:
		if !slices.Contains(keywordFunctions, strings.ToLower(node.Text)) {
			return c.globalCall("text", quote(node.Text))
		}
		return primary(callCode("func." + strings.ToLower(node.Text)))
	case *sqlparse.Unary:
		return c.prefix(node)
	case *sqlparse.Binary:
		return c.operation(node)
	case *sqlparse.Like:
		return c.pattern(node)
	case *sqlparse.Between:
		if node.Symmetric {
			c.unsupported("BETWEEN SYMMETRIC")
		}
		operand := c.element(c.typedLike(node.Operand, node.Low))
		low, high := c.besideCode(node.Low, node.Operand, operand), c.besideCode(node.High, node.Operand, operand)
		return c.negated(node.Not, operand.method("between", low.text, high.text))
	case *sqlparse.In:
		return c.in(node)
	case *sqlparse.Exists:
		return primary(c.inline("subquery", append(c.query(node.Query, nil), ".exists()")))
	case *sqlparse.Subquery:
		return primary(c.inline("subquery", append(c.query(node.Query, nil), ".scalar_subquery()")))
	case *sqlparse.Case:
		return c.choice(node)
	case *sqlparse.Cast:
		return c.conversion(node)
	case *sqlparse.Collate:
		return c.receiverCode(node.Operand).method("collate", quote(node.Collation.Text))
	case *sqlparse.Call:
		return c.functionCode(node)
	case *sqlparse.Tuple:
		return c.globalCall("tuple_", c.texts(node.Items)...)
	}
	var result code
	if c.native {
		result = c.serverExpression(node)
	}
	if result.text == "" {
		c.unsupported(sqlparse.Print(node, c.dialect))
	}
	return result
}

func (c *converter) literal(node *sqlparse.Literal) code {
	switch node.Kind {
	case sqlparse.NullLiteral:
		return constant("None")
	case sqlparse.BooleanLiteral:
		return constant(node.Value[:1] + strings.ToLower(node.Value[1:]))
	case sqlparse.NumberLiteral:
		return c.numberCode(node.Value)
	case sqlparse.BlobLiteral:
		c.unsupported("a blob")
	}
	return constant(quote(node.Value))
}

func (c *converter) prefix(node *sqlparse.Unary) code {
	switch node.Operator {
	case sqlparse.Not:
		return c.negated(true, c.conditionCode(node.Operand))
	case sqlparse.Add:
		return c.expression(node.Operand)
	case sqlparse.Subtract:
		operand := c.numeric(node.Operand)
		if positive, negative := strings.CutPrefix(operand.text, "-"); negative && operand.constant {
			// SQLAlchemy would write --1, a comment.
			return constant(positive)
		}
		if !operand.constant || !startsWithDigit(operand.text) {
			operand = c.element(operand)
		}
		return code{"-" + operand.within(primaryBinding), prefixBinding, operand.constant}
	}
	c.unsupported("the operator " + string(node.Operator))
	return code{}
}

func startsWithDigit(text string) bool { return '0' <= text[0] && text[0] <= '9' }

func (c *converter) negated(negate bool, condition code) code {
	if !negate {
		return condition
	}
	return code{text: "~" + condition.within(primaryBinding), binding: prefixBinding}
}

// conditionCode keeps SQLAlchemy from comparing a Boolean column with 1, where SQLite takes any number but 0.
func (c *converter) conditionCode(node sqlparse.Expression) code {
	condition := c.receiverCode(node)
	if _, isColumn := node.(*sqlparse.Column); isColumn && !c.native && c.typeOf(condition).family == booleans {
		return c.nonZero(condition)
	}
	return condition
}

func (c *converter) nonZero(value code) code {
	return code{text: c.castCode(value, floatType).text + " != 0"}
}

// joinedBy returns the conditions that one connective joins.
func joinedBy(node sqlparse.Expression, connective sqlparse.Operator) []sqlparse.Expression {
	if binary, ok := node.(*sqlparse.Binary); ok && binary.Operator == connective {
		return append(joinedBy(binary.Left, connective), joinedBy(binary.Right, connective)...)
	}
	if node == nil {
		return nil
	}
	return []sqlparse.Expression{node}
}

func (c *converter) conditionList(node sqlparse.Expression, connective sqlparse.Operator) (texts []string) {
	for _, condition := range joinedBy(node, connective) {
		texts = append(texts, c.conditionCode(condition).text)
	}
	return texts
}

func isCondition(node sqlparse.Expression) bool {
	switch node := node.(type) {
	case *sqlparse.Binary:
		return node.Operator.IsComparison() || slices.Contains([]sqlparse.Operator{sqlparse.And, sqlparse.Or, sqlparse.Is, sqlparse.IsNot}, node.Operator)
	case *sqlparse.Unary:
		return node.Operator == sqlparse.Not
	case *sqlparse.Like, *sqlparse.Between, *sqlparse.In, *sqlparse.Exists:
		return true
	}
	return false
}

// numeric converts an operand of arithmetic, which SQLite lets a condition be.
func (c *converter) numeric(node sqlparse.Expression) code {
	if isCondition(node) {
		return c.castCode(c.expression(node), integerType)
	}
	return c.expression(node)
}

func (c *converter) operation(node *sqlparse.Binary) code {
	if c.native {
		if result := c.serverOperation(node); result.text != "" {
			return result
		}
	}
	switch node.Operator {
	case sqlparse.And, sqlparse.Or:
		return c.globalCall(strings.ToLower(string(node.Operator))+"_", c.conditionList(node, node.Operator)...)
	case sqlparse.Is, sqlparse.IsNot:
		left := c.receiverCode(node.Left)
		literal, ok := node.Right.(*sqlparse.Literal)
		if c.native && (!ok || literal.Kind > sqlparse.BooleanLiteral) {
			method := map[sqlparse.Operator]string{sqlparse.Is: "is_not_distinct_from", sqlparse.IsNot: "is_distinct_from"}[node.Operator]
			return left.method(method, c.besideCode(node.Right, node.Left, left).text)
		}
		if ok && !c.native && literal.Kind == sqlparse.BooleanLiteral && !isCondition(node.Left) {
			// SQLAlchemy writes IS TRUE as IS 1.
			left = c.nonZero(left)
		}
		return left.method(map[sqlparse.Operator]string{sqlparse.Is: "is_", sqlparse.IsNot: "is_not"}[node.Operator], c.expression(node.Right).text)
	case sqlparse.Concatenate:
		if c.native {
			return c.serverConcatenation(node)
		}
		return c.element(c.textual(node.Left)).method("concat", c.textual(node.Right).text)
	case sqlparse.Add, sqlparse.Subtract, sqlparse.Multiply, sqlparse.Divide, sqlparse.Modulo:
		return c.calculation(node)
	case "&":
		return c.receiverCode(node.Left).method("bitwise_and", c.expression(node.Right).text)
	case "|":
		return c.receiverCode(node.Left).method("bitwise_or", c.expression(node.Right).text)
	}
	if !node.Operator.IsComparison() {
		c.unsupported("the operator " + string(node.Operator))
	}
	operator := string(node.Operator)
	switch node.Operator {
	case sqlparse.Equal:
		operator = "=="
	case sqlparse.NotEqual:
		operator = "!="
	}
	left, right := c.operands(c.comparands(node))
	return code{text: left.within(sumBinding) + " " + operator + " " + right.within(sumBinding)}
}

func (c *converter) comparands(node *sqlparse.Binary) (left, right code) {
	if _, isConstant := node.Left.(*sqlparse.Literal); isConstant && c.native {
		right = c.expression(node.Right)
		return c.besideCode(node.Left, node.Right, right), right
	}
	left = c.expression(node.Left)
	if set, isSet := node.Right.(*sqlparse.Quantified); isSet && c.native {
		return left, c.quantifiedCode(set, c.serverType(node.Left))
	}
	return left, c.besideCode(node.Right, node.Left, left)
}

// operands makes sure that an operator is SQLAlchemy's, and that = NULL does not become IS NULL.
func (c *converter) operands(left, right code) (code, code) {
	if left.text == "None" {
		left = c.castCode(left, integerType)
	}
	if right.text == "None" {
		right = c.castCode(right, integerType)
	}
	if right.constant {
		left = c.element(left)
	}
	return left, right
}

// textual converts an operand of ||, around which SQLAlchemy leaves out the brackets that SQLite needs.
func (c *converter) textual(node sqlparse.Expression) code {
	operand := c.expression(node)
	if operand.binding < prefixBinding {
		return c.castCode(operand, textType)
	}
	return operand
}

func (c *converter) calculation(node *sqlparse.Binary) code {
	left, right := c.operands(c.term(node, node.Left, node.Right), c.term(node, node.Right, node.Left))
	operator, level := string(node.Operator), productBinding
	switch node.Operator {
	case sqlparse.Add:
		// SQLAlchemy would join two texts.
		if concatenates(c.typeOf(left), c.typeOf(right)) {
			left = c.asNumber(left, decimalType)
		}
		level = sumBinding
	case sqlparse.Subtract:
		level = sumBinding
	case sqlparse.Divide:
		// Python's / never truncates.
		if c.native {
			operator, left, right = c.serverDivision(node, left, right)
		} else if !isReal(node.Left) && !isReal(node.Right) {
			operator, left, right = c.plainDivision(left, right)
		}
	}
	return code{text: left.within(level) + " " + operator + " " + right.within(level+1), binding: level}
}

// asNumber gives an operand a numeric type and leaves its value to the engine.
func (c *converter) asNumber(operand code, to *valueType) code {
	if e := c.interpreter.element(c.run(operand.text)); e.kind == literalElement && (e.family == texts || c.native) {
		// SQLAlchemy would convert the constant itself.
		operand = c.castCode(operand, e.valueType)
	}
	return c.coerced(operand, to)
}

// isReal reports whether SQLite's value for an expression is never a whole-number type.
func isReal(node sqlparse.Expression) bool {
	switch node := node.(type) {
	case *sqlparse.Literal:
		return node.Kind == sqlparse.NumberLiteral && strings.ContainsAny(node.Value, ".eE") && !strings.ContainsAny(node.Value, "xX")
	case *sqlparse.Cast:
		return dataset.AffinityOf(node.Type) == dataset.Real
	case *sqlparse.Unary:
		return node.Operator == sqlparse.Subtract && isReal(node.Operand)
	case *sqlparse.Binary:
		return len(node.Operator) == 1 && strings.Contains("+-*/", string(node.Operator)) && (isReal(node.Left) || isReal(node.Right))
	case *sqlparse.Subquery:
		block, isBlock := node.Query.Body.(*sqlparse.Select)
		return isBlock && isReal(block.Items[0].Expression)
	case *sqlparse.Column:
		declared := node.Target.Declaration()
		return declared != nil && dataset.AffinityOf(declared.Type) == dataset.Real
	case *sqlparse.Call:
		switch node.Name {
		case "AVG", "TOTAL", "ROUND", "JULIANDAY", "SQRT", "POW", "POWER":
			return true
		case "SUM", "MIN", "MAX", "ABS":
			return len(node.Arguments) == 1 && isReal(node.Arguments[0])
		}
	}
	return false
}

func (c *converter) pattern(node *sqlparse.Like) code {
	operand, arguments := c.receiverCode(node.Operand), []string{c.expression(node.Pattern).text}
	if node.Escape != nil {
		escape := c.expression(node.Escape)
		arguments = append(arguments, "escape="+escape.text)
		if !escape.constant {
			c.unsupported("an ESCAPE that is not a constant")
		}
	}
	switch {
	case strings.HasSuffix(node.Operator, "LIKE") && node.Not:
		return operand.method("not_"+strings.ToLower(node.Operator), arguments...)
	case strings.HasSuffix(node.Operator, "LIKE"):
		return operand.method(strings.ToLower(node.Operator), arguments...)
	case node.Operator == "SIMILAR TO" && node.Escape == nil:
		// This is how PostgreSQL itself reads it.
		arguments[0] = callCode("func.similar_to_escape", arguments[0])
	case node.Operator == "GLOB":
		return c.negated(node.Not, primary(callCode("func.glob", arguments[0], operand.text)))
	case node.Operator != "REGEXP":
		c.unsupported(node.Operator)
	}
	return c.negated(node.Not, operand.method("regexp_match", arguments...))
}

func (c *converter) in(node *sqlparse.In) code {
	operand, method := c.receiverCode(node.Operand), "in_"
	if node.Not {
		method = "not_in"
	}
	if node.Query != nil {
		return operand.method(method, c.inline("subquery", c.query(node.Query, nil)))
	}
	items, mixed := make([]code, len(node.List)), false
	for i, item := range node.List {
		items[i] = c.besideCode(item, node.Operand, operand)
		if c.typedParameters && len(node.List) > 1 && items[i].constant && c.serverType(node.Operand).class == "REAL" {
			// PostgreSQL rounds the items of a list, though not the one side of =, to the operand's 32 bits.
			items[i] = c.castCode(items[i], c.serverType(node.Operand))
		}
		mixed = mixed || items[i].constant && c.typeOf(items[i]).family != c.typeOf(items[0]).family
	}
	texts := make([]string, len(items))
	for i, item := range items {
		// SQLAlchemy would give every constant the type of the first.
		texts[i] = item.text
		if mixed {
			texts[i] = c.element(item).text
		}
	}
	return operand.method(method, "["+strings.Join(texts, ", ")+"]")
}

func (c *converter) choice(node *sqlparse.Case) code {
	var arguments []string
	for _, when := range node.Whens {
		if node.Operand != nil {
			when.Condition = &sqlparse.Binary{Operator: sqlparse.Equal, Left: node.Operand, Right: when.Condition}
		}
		arguments = append(arguments, callCode("", c.conditionCode(when.Condition).text, c.typedLike(when.Result, node).text))
	}
	if node.Else != nil {
		arguments = append(arguments, "else_="+c.typedLike(node.Else, node).text)
	}
	return c.globalCall("case", arguments...)
}

func (c *converter) conversion(node *sqlparse.Cast) code {
	to := map[dataset.Affinity]*valueType{dataset.Integer: integerType, dataset.Real: floatType, dataset.Text: textType, dataset.Numeric: decimalType}[dataset.AffinityOf(node.Type)]
	if c.native {
		to = c.castType(node.Type)
	}
	if to == nil || c.casts[to.class] == skippedCast {
		c.unsupported("a cast to " + cmp.Or(node.Type, "a blob"))
	}
	if text, isText := stringOf(node.Operand); isText && to.family == intervals {
		return c.intervalCode(text)
	}
	return c.castCode(c.expression(node.Operand), to)
}
