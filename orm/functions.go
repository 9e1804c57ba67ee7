package orm

import (
	"slices"
	"strconv"
	"strings"

	"textsql/sqlparse"
)

// function builds func.NAME(...).
func (in *interpreter) function(call arguments) *element {
	// A trailing underscore lets a keyword be a name, as in func.if_().
	name := strings.ToLower(strings.TrimSuffix(call.name, "_"))
	switch name {
	case "cast":
		values := in.match(call, 2, "expression", "type_")
		return in.cast(in.element(values[0]), in.typeName(values[1]))
	case "extract", "date_part", "datepart":
		values := in.match(call, 2, "field", "expr")
		return in.extract(in.text(values[0]), in.element(values[1]))
	case "distinct":
		first, rest := in.shift(call)
		rest.name = name
		return in.elementMethod(in.element(first), rest).(*element)
	case "case":
		return in.caseOf(call)
	case "and", "or", "not", "exists":
		return in.apply(symbol(strings.Replace(name+"_", "exists_", "exists", 1)), call).(*element)
	}
	if name == "" || name[0] == '_' || releasedName(name) != name {
		in.fail("'%.40s' is not the name of an SQL function", call.name)
	}
	var declared value
	for _, keyword := range call.keywords {
		if keyword.name == "type_" {
			declared = keyword.value
		} else {
			in.warn("a function ignores keyword arguments; to count distinct values, write func.count(distinct(column))")
		}
	}
	operands := in.elements(call.positional)
	result := in.foreignFunction(name, operands)
	if result == nil {
		result = in.sqlCall(name, functionType(name, operands), operands...)
	}
	return in.retyped(result, declared)
}

// functionType returns the type of the few functions that SQLAlchemy knows.
func functionType(name string, operands []*element) valueType {
	switch name {
	case "count", "rank", "dense_rank", "char_length":
		return integerType
	case "concat", "aggregate_strings":
		return textType
	case "coalesce", "max", "min", "sum":
		for _, operand := range operands {
			if operand.valueType != untyped {
				return operand.valueType
			}
		}
	}
	return untyped
}

func (in *interpreter) sqlCall(name string, result valueType, operands ...*element) *element {
	return in.newElement(functionElement, result, name, buildCall, operands...)
}

func buildCall(l *lowering, e *element) sqlparse.Expression {
	call, operands := &sqlparse.Call{Name: strings.ToUpper(e.name)}, e.operands
	if e.name == "count" {
		if len(operands) > 1 {
			l.fail("func.count() takes one column; count the rows of a select(...).distinct().subquery()")
		}
		if len(operands) == 0 || operands[0].name == "*" && (operands[0].kind == starElement || operands[0].kind == literalElement) {
			call.Star = true
			return call
		}
	}
	if len(operands) > 0 && operands[0].unlabelled().kind == distinctElement {
		call.Distinct = true
		operands = slices.Concat(operands[0].unlabelled().operands, operands[1:])
	}
	call.Arguments = l.expressions(operands)
	return call
}

// foreignFunction writes a function of another engine in SQLite's terms. It returns nil for any other function.
func (in *interpreter) foreignFunction(name string, operands []*element) *element {
	result := functionType(name, operands)
	if synonym := sqliteSynonym(name); synonym != "" {
		return in.sqlCall(synonym, result, operands...)
	}
	switch len(operands) {
	case 0:
		switch name {
		case "now", "current_timestamp", "getdate", "sysdate", "localtimestamp":
			return in.clock("CURRENT_TIMESTAMP", datetimeType)
		case "current_date", "curdate":
			return in.clock("CURRENT_DATE", dateType)
		case "current_time", "curtime":
			return in.clock("CURRENT_TIME", datetimeType)
		}
	case 1:
		switch name {
		case "year", "quarter", "month", "day", "hour", "minute", "second":
			return in.extract(name, operands[0])
		}
	case 2:
		return in.foreignPair(name, operands[0], operands[1])
	}
	return nil
}

func sqliteSynonym(name string) string {
	switch name {
	case "char_length", "character_length", "len":
		return "length"
	case "substring", "mid":
		return "substr"
	case "nvl", "isnull":
		return "ifnull"
	case "if":
		return "iif"
	case "greatest":
		return "max"
	case "least":
		return "min"
	case "string_agg", "aggregate_strings", "listagg":
		return "group_concat"
	case "strpos":
		return "instr"
	case "ucase":
		return "upper"
	case "lcase":
		return "lower"
	}
	return ""
}

func (in *interpreter) foreignPair(name string, first, second *element) *element {
	switch name {
	case "left":
		return in.sqlCall("substr", untyped, first, in.element(int64(1)), second)
	case "right":
		return in.sqlCall("substr", untyped, first, in.minus(second), second)
	case "locate", "charindex", "position":
		return in.sqlCall("instr", untyped, second, first)
	case "datediff":
		day := func(e *element) *element { return in.sqlCall("julianday", untyped, in.sqlCall("date", untyped, e)) }
		return in.cast(in.infix(sqlparse.Subtract, untyped, day(first), day(second)), typeName{"INTEGER", integerType})
	case "date_format":
		return in.formatDate(first, second, "%Y", "%Y", "%m", "%m", "%d", "%d", "%H", "%H", "%i", "%M", "%s", "%S", "%S", "%S", "%j", "%j")
	case "to_char":
		return in.formatDate(first, second, "YYYY", "%Y", "yyyy", "%Y", "MM", "%m", "mm", "%m", "DD", "%d", "dd", "%d", "HH24", "%H", "MI", "%M", "SS", "%S")
	}
	return nil
}

// formatDate rewrites a format for strftime, given pairs of another engine's directive and SQLite's.
func (in *interpreter) formatDate(date, format *element, directives ...string) *element {
	const advice = "this date format is not supported; use func.strftime() or extract()"
	rest, isText := format.constantText()
	if !isText || strings.Contains(rest, "DDD") {
		in.fail(advice)
	}
	var out strings.Builder
	for rest = in.spendOn(rest); rest != ""; {
		i := 0
		for i < len(directives) && !strings.HasPrefix(rest, directives[i]) {
			i += 2
		}
		if i < len(directives) {
			out.WriteString(directives[i+1])
			rest = rest[len(directives[i]):]
		} else if strings.IndexByte("-/:. ", rest[0]) >= 0 {
			out.WriteByte(rest[0])
			rest = rest[1:]
		} else {
			in.fail(advice)
		}
	}
	return in.sqlCall("strftime", untyped, in.element(out.String()), date)
}

func (in *interpreter) clock(word string, result valueType) *element {
	return in.newElement(otherElement, result, word, func(_ *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Keyword{Text: e.name}
	})
}

func (in *interpreter) extract(field string, date *element) *element {
	field = strings.ToLower(field)
	if field == "quarter" {
		month := in.infix(sqlparse.Add, integerType, in.extract("month", date), in.element(int64(2)))
		return in.infix(sqlparse.Divide, integerType, month, in.element(int64(3)))
	}
	fields := []string{"year", "month", "day", "hour", "minute", "second", "week", "dow", "doy", "epoch"}
	position := slices.Index(fields, field)
	if position < 0 {
		in.fail("extract() has no field '%.20s'; %s", field, suggest(field, append(fields, "quarter")))
	}
	format := in.element("%" + "YmdHMSWwjs"[position:position+1])
	return in.cast(in.sqlCall("strftime", untyped, format, date), typeName{"INTEGER", integerType})
}

// filtered adds FILTER (WHERE condition) to an aggregate.
func (in *interpreter) filtered(function, condition *element) *element {
	return in.newElement(functionElement, function.valueType, function.name, func(l *lowering, e *element) sqlparse.Expression {
		call := l.expression(e.operands[0]).(*sqlparse.Call)
		call.Filter = combine(sqlparse.And, call.Filter, l.expression(e.operands[1]))
		return call
	}, function, condition)
}

func (in *interpreter) over(function *element, call arguments) *element {
	values := in.match(call, 0, "partition_by", "order_by", "range_", "rows", "groups")
	var keys [2][]*element
	for i, given := range values[:2] {
		if several, isList := given.(*list); isList {
			keys[i] = in.keys(several.items)
		} else if given != nil {
			keys[i] = in.keys([]value{given})
		}
	}
	unit, bounds := "", []value(nil)
	for i, name := range []string{"RANGE", "ROWS", "GROUPS"} {
		if values[2+i] != nil {
			bounds = in.iterate(values[2+i])
			if len(bounds) != 2 || unit != "" {
				in.fail("a window takes one of range_, rows and groups, as a pair such as (None, 0)")
			}
			unit = name
		}
	}
	return in.newElement(otherElement, function.valueType, "", func(l *lowering, e *element) sqlparse.Expression {
		node := l.expression(e.operands[0]).(*sqlparse.Call)
		node.Over = &sqlparse.Window{PartitionBy: l.expressions(keys[0]), OrderBy: l.orderings(keys[1], l.expression)}
		if unit != "" {
			node.Over.Frame = &sqlparse.Frame{Unit: unit, Start: l.bound(bounds[0], "PRECEDING"), End: l.bound(bounds[1], "FOLLOWING")}
		}
		return node
	}, slices.Concat([]*element{function}, keys[0], keys[1])...)
}

// bound reads one end of a frame: None is unbounded on its side, and 0 the current row.
func (in *interpreter) bound(v value, side string) sqlparse.Bound {
	if v == nil {
		return sqlparse.Bound{Side: side}
	}
	switch offset := in.integer(v); {
	case offset < 0:
		return sqlparse.Bound{Side: "PRECEDING", Offset: numberNode(strconv.Itoa(-offset))}
	case offset > 0:
		return sqlparse.Bound{Side: "FOLLOWING", Offset: numberNode(strconv.Itoa(offset))}
	}
	return sqlparse.Bound{Side: "CURRENT ROW"}
}
