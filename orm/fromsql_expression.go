package orm

import (
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/orm/internal/python"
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

func (c *converter) typeOf(value code) valueType {
	return c.interpreter.element(c.run(value.text)).valueType
}

func (c *converter) castCode(value code, to string) code {
	if c.model.byName["cast"] != nil {
		return c.element(value).method("cast", c.global(to))
	}
	return c.globalCall("cast", c.element(value).text, c.global(to))
}

func (c *converter) expression(node sqlparse.Expression) code {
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
		name := c.relations[node.Target.Relation]
		if name == nil || node.Target.Position < 0 {
			c.unsupported("the column " + node.Name.Text)
		}
		return primary(name.variable + name.columns[node.Target.Position])
	case *sqlparse.Literal:
		return c.literal(node)
	case *sqlparse.Keyword:
		return primary(callCode("func." + strings.ToLower(node.Text)))
	case *sqlparse.Unary:
		return c.prefix(node)
	case *sqlparse.Binary:
		return c.operation(node)
	case *sqlparse.Like:
		return c.pattern(node)
	case *sqlparse.Between:
		return c.negated(node.Not, c.receiverCode(node.Operand).method("between", c.expression(node.Low).text, c.expression(node.High).text))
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
	c.unsupported(sqlparse.Print(node, dataset.SQLite))
	return code{}
}

func (c *converter) literal(node *sqlparse.Literal) code {
	switch node.Kind {
	case sqlparse.NullLiteral:
		return constant("None")
	case sqlparse.BooleanLiteral:
		return constant(node.Value[:1] + strings.ToLower(node.Value[1:]))
	case sqlparse.NumberLiteral:
		return constant(c.format(c.number(node.Value)))
	case sqlparse.BlobLiteral:
		c.unsupported("a blob")
	}
	return constant(quote(node.Value))
}

func wholeNumber(node sqlparse.Expression) (int, bool) {
	literal, ok := node.(*sqlparse.Literal)
	if !ok || literal.Kind != sqlparse.NumberLiteral {
		return 0, false
	}
	number, err := strconv.Atoi(literal.Value)
	return number, err == nil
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
	if _, isColumn := node.(*sqlparse.Column); isColumn && c.typeOf(condition) == booleanType {
		return c.nonZero(condition)
	}
	return condition
}

func (c *converter) nonZero(value code) code {
	return code{text: c.castCode(value, "Float").text + " != 0"}
}

// conditionList returns the conditions that one connective joins.
func (c *converter) conditionList(node sqlparse.Expression, connective sqlparse.Operator) []string {
	if binary, ok := node.(*sqlparse.Binary); ok && binary.Operator == connective {
		return append(c.conditionList(binary.Left, connective), c.conditionList(binary.Right, connective)...)
	}
	return []string{c.conditionCode(node).text}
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
		return c.castCode(c.expression(node), "Integer")
	}
	return c.expression(node)
}

func (c *converter) operation(node *sqlparse.Binary) code {
	switch node.Operator {
	case sqlparse.And, sqlparse.Or:
		return c.globalCall(strings.ToLower(string(node.Operator))+"_", c.conditionList(node, node.Operator)...)
	case sqlparse.Is, sqlparse.IsNot:
		left := c.receiverCode(node.Left)
		if literal, ok := node.Right.(*sqlparse.Literal); ok && literal.Kind == sqlparse.BooleanLiteral && !isCondition(node.Left) {
			// SQLAlchemy writes IS TRUE as IS 1.
			left = c.nonZero(left)
		}
		return left.method(map[sqlparse.Operator]string{sqlparse.Is: "is_", sqlparse.IsNot: "is_not"}[node.Operator], c.expression(node.Right).text)
	case sqlparse.Concatenate:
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
	left, right := c.operands(c.expression(node.Left), c.expression(node.Right))
	return code{text: left.within(sumBinding) + " " + operator + " " + right.within(sumBinding)}
}

// operands makes sure that an operator is SQLAlchemy's, and that = NULL does not become IS NULL.
func (c *converter) operands(left, right code) (code, code) {
	if left.text == "None" {
		left = c.castCode(left, "Integer")
	}
	if right.text == "None" {
		right = c.castCode(right, "Integer")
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
		return c.castCode(operand, "String")
	}
	return operand
}

func (c *converter) calculation(node *sqlparse.Binary) code {
	left, right := c.operands(c.numeric(node.Left), c.numeric(node.Right))
	operator, level := string(node.Operator), productBinding
	switch node.Operator {
	case sqlparse.Add:
		// SQLAlchemy would join two texts.
		if sum := c.operate("+", &element{valueType: c.typeOf(left)}, &element{valueType: c.typeOf(right)}); sum.name != "+" {
			left = c.asNumber(left, "Numeric")
		}
		level = sumBinding
	case sqlparse.Subtract:
		level = sumBinding
	case sqlparse.Divide:
		// Python's / never truncates. Between two Integers, // is SQLite's own division, whatever the cells hold.
		if !isReal(node.Left) && !isReal(node.Right) {
			operator = "//"
			if c.typeOf(left) != integerType {
				left = c.asNumber(left, "Integer")
			}
			if c.typeOf(right) != integerType {
				right = c.asNumber(right, "Integer")
			}
		}
	}
	return code{text: left.within(level) + " " + operator + " " + right.within(level+1), binding: level}
}

// asNumber gives an operand a numeric type and leaves its value to SQLite.
func (c *converter) asNumber(operand code, to string) code {
	if _, isText := c.interpreter.element(c.run(operand.text)).constantText(); isText {
		// SQLAlchemy would convert the constant itself.
		operand = c.castCode(operand, "String")
	}
	return c.globalCall("type_coerce", operand.text, c.global(to))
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
	case node.Operator == "LIKE" && node.Not:
		return operand.method("not_like", arguments...)
	case node.Operator == "LIKE":
		return operand.method("like", arguments...)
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
		items[i] = c.expression(item)
		mixed = mixed || items[i].constant && c.typeOf(items[i]) != c.typeOf(items[0])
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
		arguments = append(arguments, callCode("", c.conditionCode(when.Condition).text, c.expression(when.Result).text))
	}
	if node.Else != nil {
		arguments = append(arguments, "else_="+c.expression(node.Else).text)
	}
	return c.globalCall("case", arguments...)
}

func (c *converter) conversion(node *sqlparse.Cast) code {
	to := map[dataset.Affinity]string{dataset.Integer: "Integer", dataset.Real: "Float", dataset.Text: "String", dataset.Numeric: "Numeric"}[dataset.AffinityOf(node.Type)]
	if to == "" {
		c.unsupported("a cast to a blob")
	}
	return c.castCode(c.expression(node.Operand), to)
}

func (c *converter) functionCode(node *sqlparse.Call) code {
	name := strings.ToLower(node.Name)
	switch {
	case node.OrderBy != nil:
		c.unsupported("ORDER BY inside " + name + "()")
	case (name == "iif" || name == "if") && len(node.Arguments) == 3:
		return c.choice(&sqlparse.Case{Whens: []sqlparse.When{{Condition: node.Arguments[0], Result: node.Arguments[1]}}, Else: node.Arguments[2]})
	case python.IsKeyword(name):
		name += "_"
	}
	arguments := make([]string, len(node.Arguments))
	for i, operand := range node.Arguments {
		convert := c.expression
		if name == "sum" || name == "avg" {
			convert = c.numeric
		}
		argument := convert(operand)
		if i == 0 && node.Distinct {
			argument = c.globalCall("distinct", c.element(argument).text)
		}
		arguments[i] = argument.text
	}
	result := primary(callCode("func."+name, arguments...))
	if node.Filter != nil {
		result = result.method("filter", c.conditionList(node.Filter, sqlparse.And)...)
	}
	if node.Over != nil {
		result = result.method("over", c.windowArguments(node.Over)...)
	}
	return result
}

func (c *converter) windowArguments(window *sqlparse.Window) (arguments []string) {
	if window.Base.Text != "" {
		outer := c.windows
		position := slices.IndexFunc(outer, func(other *sqlparse.Window) bool { return strings.EqualFold(other.Name.Text, window.Base.Text) })
		if position < 0 {
			c.fail("no such window: %s", window.Base.Text)
		}
		// A window can only extend an earlier one.
		c.windows = outer[:position]
		arguments = c.windowArguments(outer[position])
		c.windows = outer
	}
	var partition, order []string
	for _, key := range window.PartitionBy {
		partition = append(partition, c.receiverCode(key).text)
	}
	for _, ordering := range window.OrderBy {
		order = append(order, directed(c.receiverCode(ordering.Expression), ordering).text)
	}
	arguments = appendKeys(appendKeys(arguments, "partition_by=", partition), "order_by=", order)
	if frame := window.Frame; frame != nil {
		if frame.Exclude != "" {
			c.unsupported("EXCLUDE")
		}
		unit := strings.Replace(strings.ToLower(frame.Unit), "range", "range_", 1)
		arguments = append(arguments, callCode(unit+"=", c.boundCode(frame.Start), c.boundCode(frame.End)))
	}
	return arguments
}

func appendKeys(arguments []string, keyword string, keys []string) []string {
	switch len(keys) {
	case 0:
		return arguments
	case 1:
		return append(arguments, keyword+keys[0])
	}
	return append(arguments, keyword+"["+strings.Join(keys, ", ")+"]")
}

func (c *converter) boundCode(bound sqlparse.Bound) string {
	offset, isWhole := wholeNumber(bound.Offset)
	switch {
	case bound.Side != "PRECEDING" && bound.Side != "FOLLOWING":
		return "0"
	case bound.Offset == nil:
		return "None"
	case !isWhole:
		c.unsupported("a frame whose bound is not a whole number")
	case bound.Side == "PRECEDING":
		offset = -offset
	}
	return strconv.Itoa(offset)
}
