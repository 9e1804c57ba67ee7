package orm

import (
	"slices"
	"strings"

	"textsql/sqlparse"
)

// This file holds the clauses that follow an aggregate: its order, FILTER and OVER.

func (l *lowering) callNode(function *element) *sqlparse.Call {
	call, isCall := l.expression(function).(*sqlparse.Call)
	l.require(isCall, "this clause after "+function.name+"()")
	return call
}

// filtered adds FILTER (WHERE condition) to an aggregate.
func (in *interpreter) filtered(function, condition *element) *element {
	return in.newElement(functionElement, function.valueType, function.name, func(l *lowering, e *element) sqlparse.Expression {
		call := l.callNode(e.operands[0])
		call.Filter = combine(sqlparse.And, call.Filter, l.expression(e.operands[1]))
		return call
	}, function, condition)
}

// sorted gives an aggregate its rows in an order, inside its brackets or WITHIN GROUP.
func (in *interpreter) sorted(function *element, keys []*element, withinGroup bool) *element {
	in.require(in.native, "an order inside an aggregate")
	in.require(len(keys) > 0, "an order without a key")
	result := function.valueType
	if withinGroup && slices.Contains([]string{"mode", "percentile_cont", "percentile_disc"}, function.name) {
		result = keys[0].valueType
	}
	return in.newElement(functionElement, result, function.name, func(l *lowering, e *element) sqlparse.Expression {
		call := l.callNode(e.operands[0])
		call.OrderBy, call.WithinGroup = append(call.OrderBy, l.orderings(e.operands[1:], l.expression)...), withinGroup
		return call
	}, append([]*element{function}, keys...)...)
}

// A frame is the two ends of a window.
type frame [2]struct {
	// offset is nil where the end is unbounded, or the current row.
	offset *element
	side   string
}

var frameSides = [2]string{"PRECEDING", "FOLLOWING"}

// frameOf reads a pair, in which None is unbounded on its side and 0 the current row.
func (in *interpreter) frameOf(v value) (ends frame) {
	if given, isFrame := v.(frame); isFrame {
		return given
	}
	pair := in.iterate(v)
	if len(pair) != len(ends) {
		in.fail(frameUsage)
	}
	for i, bound := range pair {
		switch {
		case bound == nil:
			ends[i].side = frameSides[i]
		case in.integer(bound) < 0:
			ends[i].offset, ends[i].side = in.element(-bound.(int64)), "PRECEDING"
		case in.integer(bound) > 0:
			ends[i].offset, ends[i].side = in.element(bound), "FOLLOWING"
		default:
			ends[i].side = "CURRENT ROW"
		}
	}
	return ends
}

const frameUsage = "a window takes one of range_, rows and groups, as a pair such as (None, 0)"

// newFrame reads FrameClause(), whose offsets may be of any type.
func (in *interpreter) newFrame(call arguments) (ends frame) {
	in.require(in.native, "FrameClause")
	values := in.match(call, 4, "start", "end", "start_frame_type", "end_frame_type")
	for i := range ends {
		kind, _ := values[2+i].(symbol)
		switch side := strings.TrimPrefix(string(kind), "FrameClauseType."); side {
		case "UNBOUNDED":
			ends[i].side = frameSides[i]
		case "CURRENT":
			ends[i].side = "CURRENT ROW"
		case "PRECEDING", "FOLLOWING":
			ends[i].offset, ends[i].side = in.element(values[i]), side
		default:
			in.fail("a frame's type is FrameClauseType.PRECEDING, FOLLOWING, CURRENT or UNBOUNDED")
		}
	}
	return ends
}

func (in *interpreter) over(function *element, call arguments) *element {
	values := in.match(call, 0, "partition_by", "order_by", "range_", "rows", "groups", "exclude")
	var keys [2][]*element
	for i, given := range values[:2] {
		if several, isList := given.(*list); isList {
			keys[i] = in.keys(several.items)
		} else if given != nil {
			keys[i] = in.keys([]value{given})
		}
	}
	var unit, exclude string
	var ends frame
	for i, name := range []string{"RANGE", "ROWS", "GROUPS"} {
		if values[2+i] != nil {
			if unit != "" {
				in.fail(frameUsage)
			}
			unit, ends = name, in.frameOf(values[2+i])
		}
	}
	if values[5] != nil {
		exclude = strings.ToUpper(in.text(values[5]))
		in.require(in.native && unit != "" && slices.Contains([]string{"CURRENT ROW", "GROUP", "TIES"}, exclude), "this exclude")
	}
	return in.newElement(otherElement, function.valueType, "", func(l *lowering, e *element) sqlparse.Expression {
		node := l.callNode(e.operands[0])
		node.Over = &sqlparse.Window{PartitionBy: l.expressions(keys[0]), OrderBy: l.orderings(keys[1], l.expression)}
		if unit != "" {
			node.Over.Frame = &sqlparse.Frame{
				Unit: unit, Exclude: exclude,
				Start: sqlparse.Bound{Offset: l.expression(ends[0].offset), Side: ends[0].side},
				End:   sqlparse.Bound{Offset: l.expression(ends[1].offset), Side: ends[1].side},
			}
		}
		return node
	}, slices.Concat([]*element{function}, keys[0], keys[1])...)
}
