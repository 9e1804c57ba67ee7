package orm

import (
	"slices"
	"strconv"
	"strings"

	"textsql/orm/internal/python"
	"textsql/sqlparse"
)

// This file converts calls, with their windows.

func (c *converter) functionCode(node *sqlparse.Call) code {
	if c.native {
		plain := c.plainCall(node)
		call, isCall := plain.(*sqlparse.Call)
		if !isCall {
			return c.expression(plain)
		}
		node = call
	}
	name := strings.ReplaceAll(strings.ToLower(node.Name), " ", "_")
	switch {
	case node.Distinct && node.OrderBy != nil && c.native:
		c.share(node.Arguments[:1], &sqlparse.Select{})
	case node.OrderBy != nil && !c.native:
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
		if _, isText := stringOf(operand); isText && c.native {
			convert = func(text sqlparse.Expression) code { return c.typed(text, c.argumentType(node, i)) }
		}
		argument := convert(operand)
		if i == 0 && node.Distinct {
			argument = c.globalCall("distinct", c.element(argument).text)
		}
		arguments[i] = argument.text
	}
	result := primary(callCode("func."+name, arguments...))
	if name == "count" && len(arguments) > 1 && c.native {
		result = c.globalCall("Function", append([]string{quote(name)}, arguments...)...)
	}
	if node.OrderBy != nil {
		result = result.method(map[bool]string{false: "aggregate_order_by", true: "within_group"}[node.WithinGroup], c.orderCodes(node.OrderBy)...)
	}
	if node.Filter != nil {
		result = result.method("filter", c.conditionList(node.Filter, sqlparse.And)...)
	}
	if node.Over != nil {
		result = result.method("over", c.windowArguments(node.Over)...)
	}
	return result
}

func (c *converter) windowArguments(window *sqlparse.Window) (arguments []string) {
	window = c.inNumbers(window)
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
	var partition []string
	for _, key := range window.PartitionBy {
		partition = append(partition, c.receiverCode(key).text)
	}
	arguments = appendKeys(appendKeys(arguments, "partition_by=", partition), "order_by=", c.orderCodes(window.OrderBy))
	if frame := window.Frame; frame != nil {
		unit := strings.Replace(strings.ToLower(frame.Unit), "range", "range_", 1)
		arguments = append(arguments, unit+"="+c.frameCode(frame))
		if frame.Exclude != "" {
			if !c.native {
				c.unsupported("EXCLUDE")
			}
			arguments = append(arguments, "exclude="+quote(frame.Exclude))
		}
	}
	return arguments
}

func (c *converter) orderCodes(orderings []*sqlparse.Ordering) (keys []string) {
	for _, ordering := range orderings {
		keys = append(keys, directed(c.receiverCode(ordering.Expression), ordering).text)
	}
	return keys
}

func (c *converter) frameCode(frame *sqlparse.Frame) string {
	ends := []sqlparse.Bound{frame.Start, frame.End}
	if !c.native || !slices.ContainsFunc(ends, func(end sqlparse.Bound) bool {
		_, isWhole := sqlparse.WholeNumber(end.Offset)
		return end.Offset != nil && !isWhole
	}) {
		return callCode("", c.boundCode(frame.Start), c.boundCode(frame.End))
	}
	var offsets, kinds []string
	for _, end := range ends {
		offset, kind := "None", strings.TrimSuffix(end.Side, " ROW")
		if end.Offset != nil {
			offset = c.offsetCode(end.Offset)
		} else if kind != "CURRENT" {
			kind = "UNBOUNDED"
		}
		offsets, kinds = append(offsets, offset), append(kinds, c.global("FrameClauseType")+"."+kind)
	}
	return c.globalCall("FrameClause", append(offsets, kinds...)...).text
}

// offsetCode writes the offset of a frame, which SQLAlchemy takes only as a constant.
func (c *converter) offsetCode(node sqlparse.Expression) string {
	offset := c.typed(node, intervalType)
	if offset.constant {
		return offset.text
	}
	e := c.interpreter.element(c.run(offset.text))
	if e.family != intervals || e.kind != castElement || e.operands[0].kind != literalElement {
		c.unsupported("a frame whose bound is not a constant")
	}
	return c.globalCall("literal", quote(e.operands[0].name), c.typeCode(intervalType)).text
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
	offset, isWhole := sqlparse.WholeNumber(bound.Offset)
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
