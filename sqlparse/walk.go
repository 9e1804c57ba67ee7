package sqlparse

import "strconv"

// Children visits the parts of node in the order of the text. An expression
// comes as the field that holds it, so that operand can replace it; any other
// part goes to part.
func Children(node Node, operand func(*Expression), part func(Node)) {
	c := children{operand, part}
	switch node := node.(type) {
	case *Query:
		each(node.With, part)
		part(node.Body)
		each(node.OrderBy, part)
		c.one(&node.Limit)
		c.one(&node.Offset)
	case *CommonTable:
		part(node.Query)
	case *Select:
		c.all(node.DistinctOn)
		each(node.Items, part)
		if node.From != nil {
			part(node.From)
		}
		c.one(&node.Where)
		c.all(node.GroupBy)
		c.one(&node.Having)
		each(node.Windows, part)
	case *SelectItem:
		c.one(&node.Expression)
	case *SetOperation:
		part(node.Left)
		part(node.Right)
	case *Values:
		for _, row := range node.Rows {
			c.all(row)
		}
	case *Ordering:
		c.one(&node.Expression)
	case *DerivedTable:
		part(node.Query)
	case *TableFunction:
		part(node.Call)
	case *Join:
		part(node.Left)
		part(node.Right)
		c.one(&node.On)
	case *Window:
		c.all(node.PartitionBy)
		each(node.OrderBy, part)
		if node.Frame != nil {
			c.one(&node.Frame.Start.Offset)
			c.one(&node.Frame.End.Offset)
		}
	case Expression:
		c.ofExpression(node)
	}
}

type children struct {
	operand func(*Expression)
	part    func(Node)
}

func (c children) one(field *Expression) {
	if *field != nil {
		c.operand(field)
	}
}

func (c children) all(expressions []Expression) {
	for i := range expressions {
		c.operand(&expressions[i])
	}
}

func each[T Node](nodes []T, part func(Node)) {
	for _, node := range nodes {
		part(node)
	}
}

func (c children) ofExpression(node Expression) {
	switch node := node.(type) {
	case *Binary:
		c.one(&node.Left)
		c.one(&node.Right)
	case *Unary:
		c.one(&node.Operand)
	case *Interval:
		c.one(&node.Value)
	case *Like:
		c.one(&node.Operand)
		c.one(&node.Pattern)
		c.one(&node.Escape)
	case *Between:
		c.one(&node.Operand)
		c.one(&node.Low)
		c.one(&node.High)
	case *In:
		c.one(&node.Operand)
		c.all(node.List)
		if node.Query != nil {
			c.part(node.Query)
		}
	case *Exists:
		c.part(node.Query)
	case *Subquery:
		c.part(node.Query)
	case *Quantified:
		c.one(&node.Operand)
	case *Case:
		c.one(&node.Operand)
		for i := range node.Whens {
			c.one(&node.Whens[i].Condition)
			c.one(&node.Whens[i].Result)
		}
		c.one(&node.Else)
	case *Cast:
		c.one(&node.Operand)
	case *Collate:
		c.one(&node.Operand)
	case *Extract:
		c.one(&node.Operand)
	case *Call:
		c.all(node.Arguments)
		each(node.OrderBy, c.part)
		c.one(&node.Separator)
		c.one(&node.Filter)
		if node.Over != nil {
			c.part(node.Over)
		}
	case *Tuple:
		c.all(node.Items)
	case *Array:
		c.all(node.Items)
	case *Subscript:
		c.one(&node.Operand)
		c.one(&node.Index)
		c.one(&node.Upper)
	case *Field:
		c.one(&node.Operand)
	}
}

// Walk calls visit for node and, unless that returns false, for all below it, parents first.
func Walk(node Node, visit func(Node) bool) {
	if node != nil && visit(node) {
		Children(node, func(operand *Expression) { Walk(*operand, visit) }, func(part Node) { Walk(part, visit) })
	}
}

// Rewrite replaces each expression below node by what replace returns for it, children first.
func Rewrite(node Node, replace func(Expression) Expression) {
	Children(node, func(operand *Expression) {
		Rewrite(*operand, replace)
		*operand = replace(*operand)
	}, func(part Node) { Rewrite(part, replace) })
}

// IsAggregate reports whether the call folds a group of rows into one value.
// With OVER it is a window function instead, and min(a, b) is a plain one.
func (c *Call) IsAggregate() bool {
	if c.Over != nil {
		return false
	}
	switch c.Name {
	case "MIN", "MAX":
		return len(c.Arguments) == 1
	case "COUNT", "SUM", "AVG", "TOTAL", "GROUP_CONCAT", "STRING_AGG", "LISTAGG", "ARRAY_AGG", "COUNT_BIG",
		"JSON_GROUP_ARRAY", "JSON_GROUP_OBJECT", "JSON_AGG", "JSON_ARRAYAGG", "BOOL_AND", "BOOL_OR", "EVERY", "ANY_VALUE",
		"MEDIAN", "STDDEV", "STDDEV_POP", "STDDEV_SAMP", "STDEV", "VARIANCE", "VAR_POP", "VAR_SAMP", "CORR",
		"JSONB_AGG", "JSON_OBJECT_AGG", "JSONB_OBJECT_AGG", "JSON_OBJECTAGG", "BIT_AND", "BIT_OR", "BIT_XOR", "STD",
		"COVAR_POP", "COVAR_SAMP", "REGR_SLOPE", "REGR_INTERCEPT", "REGR_R2":
		return true
	}
	return c.WithinGroup || c.Filter != nil
}

// HasAggregate reports whether node calls an aggregate outside its subqueries.
func HasAggregate(node Node) (found bool) {
	Walk(node, func(part Node) bool {
		if call, ok := part.(*Call); ok && call.IsAggregate() {
			found = true
		}
		_, isQuery := part.(*Query)
		return !found && (!isQuery || part == node)
	})
	return found
}

// WholeNumber returns the value of a literal such as the 2 in ORDER BY 2.
func WholeNumber(expression Expression) (int, bool) {
	literal, ok := expression.(*Literal)
	if !ok || literal.Kind != NumberLiteral {
		return 0, false
	}
	number, err := strconv.Atoi(literal.Value)
	return number, err == nil
}
