package transpile

import (
	"slices"
	"strings"

	"textsql/sqlparse"
)

// groupCall translates an aggregate, whose operands see single rows.
func (t *translation) groupCall(c *sqlparse.Call) (result value) {
	if t.block == nil || !t.block.grouped {
		invalid("misuse of the aggregate %s", strings.ToLower(c.Name))
	}
	t.perRow(func() { result = t.aggregate(c, nil) })
	return result
}

// aggregate translates a call over a group or, if over is set, over a window.
func (t *translation) aggregate(c *sqlparse.Call, over *sqlparse.Window) value {
	concatenates := c.Name == "GROUP_CONCAT" || c.Name == "STRING_AGG"
	if count := len(c.Arguments); count == 0 && c.Name != "COUNT" || count > 1 && !concatenates || count > 2 {
		invalid("%s cannot take %d arguments", strings.ToLower(c.Name), count)
	}
	operand := integerValue(1)
	if len(c.Arguments) > 0 {
		operand = t.value(c.Arguments[0])
	}
	operand = t.filtered(operand, c.Filter)
	apply := func(name string, operand value) value {
		applied := call(name, operand)
		applied.Distinct, applied.Over = c.Distinct, over
		return value{applied, traits{kind: operand.kind, double: operand.double, wholeIsInteger: operand.wholeIsInteger && name != "SUM"}}
	}
	switch {
	case c.Name == "MIN" || c.Name == "MAX", c.Distinct && concatenates && !operand.oneSpelling:
		t.requireBinary(strings.ToLower(c.Name), operand)
	case c.Distinct && !concatenates:
		operand = t.folded(operand)
	}
	switch c.Name {
	case "COUNT":
		count := apply("COUNT", operand).Expression.(*sqlparse.Call)
		if len(c.Arguments) == 0 && c.Filter == nil {
			count.Star, count.Arguments = true, nil
		}
		return value{count, traits{kind: integer, notNull: true}}
	case "SUM":
		term := t.asNumber(operand)
		sum := apply("SUM", term)
		sum.floatMark = func() value {
			mark := t.floatMarkIfAny(term)
			if operand.kind == text || operand.kind == mixed { // text that is no number is added as a float
				mark.Expression = join(sqlparse.Add, mark.Expression, t.form("truth", value{Expression: negateIf(true, t.form("is_number", operand))}))
			}
			return apply("SUM", mark)
		}
		return sum
	case "TOTAL":
		return ofDouble(float, call("COALESCE", apply("SUM", t.asDouble(operand)), integerValue(0)))
	case "AVG":
		return apply("AVG", t.asDouble(operand))
	case "MIN", "MAX":
		if operand.kind == foreign {
			operand = t.asText(operand)
		}
		if operand.kind != mixed {
			return apply(c.Name, operand)
		}
		// Numbers come before all text.
		t.requireDistinctTexts(operand)
		extremes := []value{
			t.asText(apply(c.Name, ofDouble(number, t.form("if_number", operand)))),
			apply(c.Name, of(text, t.form("unless_number", operand))),
		}
		if c.Name == "MAX" {
			slices.Reverse(extremes)
		}
		return of(mixed, call("COALESCE", extremes...))
	}
	if !concatenates {
		t.unsupported("the function %s", strings.ToLower(c.Name))
	}
	return t.concatenation(c, t.asText(operand), over)
}

// filtered makes an aggregate's operand NULL in the rows that its FILTER, if any, leaves out.
func (t *translation) filtered(operand value, filter sqlparse.Expression) value {
	if filter != nil {
		operand.Expression, operand.notNull = t.form("only_if", value{Expression: t.condition(filter)}, operand), false
	}
	return operand
}

func (t *translation) concatenation(c *sqlparse.Call, operand value, over *sqlparse.Window) value {
	form, separator := "group_concat", textValue(",")
	if len(c.Arguments) == 2 {
		separator = textValue(t.constant(t.value(c.Arguments[1]), "a separator"))
	}
	if c.Distinct {
		form = "group_concat_with_distinct"
	}
	if over != nil && !t.windowConcatenation {
		t.unsupported("group_concat over a window")
	}
	joined := t.form(form, operand, separator).(*sqlparse.Call)
	joined.Distinct, joined.Over = c.Distinct, over
	keys := t.sortKeys(c.OrderBy)
	if !c.Distinct && over == nil {
		keys = append(keys, t.scanOrder()...)
	}
	joined.OrderBy = t.orderings(keys)
	joined.WithinGroup = joined.OrderBy != nil && t.withinGroup
	return of(text, joined)
}

func (t *translation) windowCall(c *sqlparse.Call) value {
	over := t.window(c.Over)
	result := traits{kind: integer, notNull: true}
	var arguments []value
	switch count := len(c.Arguments); {
	case count == 0 && (c.Name == "ROW_NUMBER" || c.Name == "RANK" || c.Name == "DENSE_RANK"):
	case count == 0 && (c.Name == "PERCENT_RANK" || c.Name == "CUME_DIST"):
		result = traits{kind: float, double: true}
	case count == 1 && c.Name == "NTILE":
		arguments = []value{t.asCount(t.value(c.Arguments[0]))}
	case count == 1 && (c.Name == "FIRST_VALUE" || c.Name == "LAST_VALUE"),
		count == 2 && c.Name == "NTH_VALUE" && !t.lacksNthValue,
		count >= 1 && count <= 3 && (c.Name == "LAG" || c.Name == "LEAD"):
		arguments = t.values(c.Arguments)
		result = t.unify(&arguments[0], &arguments[(count-1)/2*2]) // a third argument is the default
		if count > 1 {
			arguments[1] = t.asCount(arguments[1])
		}
	default:
		if over.Frame != nil {
			t.requireOrder(over)
		}
		return t.aggregate(c, over)
	}
	t.requireOrder(over)
	applied := call(c.Name, arguments...)
	applied.Over = over
	if result.kind == integer {
		return value{t.form("signed", value{Expression: applied}), result}
	}
	return value{applied, result}
}

// requireOrder orders a window by a constant, where the engine wants some order.
func (t *translation) requireOrder(window *sqlparse.Window) {
	if window.OrderBy == nil && t.windowsNeedOrder {
		window.OrderBy = t.anyOrder()
	}
}

// window writes out named windows, which SQL Server and Oracle have only of late.
func (t *translation) window(source *sqlparse.Window) *sqlparse.Window {
	if t.block == nil {
		invalid("misuse of a window function")
	}
	whole, named := *source, t.block.source.Windows
	for whole.Base.Text != "" {
		index := slices.IndexFunc(named, func(window *sqlparse.Window) bool { return strings.EqualFold(window.Name.Text, whole.Base.Text) })
		if index < 0 {
			invalid("no such window: %s", whole.Base.Text)
		}
		base := named[index]
		whole.Base, whole.PartitionBy, named = base.Base, base.PartitionBy, named[:index]
		if whole.OrderBy == nil {
			whole.OrderBy = base.OrderBy
		}
		if whole.Frame == nil {
			whole.Frame = base.Frame
		}
	}
	window := &sqlparse.Window{PartitionBy: expressions(convertAll(t.values(whole.PartitionBy), t.folded)), OrderBy: t.orderings(t.sortKeys(whole.OrderBy))}
	if whole.Frame != nil {
		frame := *whole.Frame
		if !t.groupFrames && (frame.Unit == "GROUPS" || frame.Exclude != "") {
			t.unsupported("a window frame with GROUPS or EXCLUDE")
		}
		for _, bound := range []*sqlparse.Bound{&frame.Start, &frame.End} {
			if bound.Offset != nil {
				bound.Offset = t.asNumber(t.value(bound.Offset)).Expression
			}
		}
		window.Frame = &frame
	}
	return window
}
