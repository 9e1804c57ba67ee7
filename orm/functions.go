package orm

import (
	"cmp"
	"slices"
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
		return in.cast(values[0], in.typeName(values[1]))
	case "date_part", "datepart":
		if in.native {
			break
		}
		fallthrough
	case "extract":
		values := in.match(call, 2, "field", "expr")
		return in.extract(in.text(values[0]), in.element(values[1]))
	case "distinct":
		first, rest := in.shift(call)
		rest.name = name
		return in.elementMethod(in.element(first), rest).(*element)
	case "any", "some", "all":
		if in.native {
			return in.quantified(strings.Replace(name, "some", "any", 1)+"_", in.element(in.only(call)))
		}
	case "case":
		return in.caseOf(call)
	case "and", "or", "not", "exists":
		return in.apply(symbol(strings.Replace(name+"_", "exists_", "exists", 1)), call).(*element)
	}
	if name == "" || name[0] == '_' || releasedName(name) != strings.ReplaceAll(name, ".", "_") {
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
	if in.native {
		return in.retyped(in.serverFunction(name, operands), declared)
	}
	result := in.foreignFunction(name, operands)
	if result == nil {
		result = in.sqlCall(name, functionType(name, operands), operands...)
	}
	return in.retyped(result, declared)
}

// serverFunction passes a call on to the server, as SQLAlchemy does.
func (in *interpreter) serverFunction(name string, operands []*element) *element {
	result := functionType(name, operands)
	switch last := len(operands) - 1; {
	case last < 0 && slices.Contains(keywordFunctions, name):
		return in.clock(strings.ToUpper(name), result)
	case last >= 0 && operands[last].kind == sortedElement:
		sorted := operands[last].operands
		return in.sorted(in.serverFunction(name, append(operands[:last:last], sorted[0])), sorted[1:], false)
	case last >= 0 && slices.Contains(polymorphicFunctions, name):
		operands[0] = in.asTyped(operands[0])
	case name == "round" && last == 1 && in.typedParameters && operands[0].kind != castElement && in.holdsFloat(operands[0]):
		// PostgreSQL rounds no float to places. With psycopg 2, or with its constants inlined, SQLAlchemy's SQL has none here.
		operands[0] = in.cast(operands[0], decimalType)
	}
	return in.sqlCall(name, result, operands...)
}

// polymorphicFunctions take their type from their first argument, so PostgreSQL must be told that of a constant.
var polymorphicFunctions = strings.Fields("lag lead first_value last_value nth_value array_agg json_agg jsonb_agg to_json to_jsonb")

// keywordFunctions are written without brackets.
var keywordFunctions = []string{"current_date", "current_time", "current_timestamp", "current_user", "localtime", "localtimestamp", "session_user"}

func (in *interpreter) holdsFloat(e *element) bool {
	in.spend(1)
	return e.kind == literalElement && e.family == floats || slices.ContainsFunc(e.operands, in.holdsFloat)
}

// functionType returns the type of the few functions that SQLAlchemy knows.
func functionType(name string, operands []*element) *valueType {
	switch name {
	case "count", "rank", "dense_rank", "char_length":
		return integerType
	case "concat", "aggregate_strings":
		return textType
	case "current_date":
		return dateType
	case "current_time":
		return timeType
	case "now", "current_timestamp", "localtime", "localtimestamp", "sysdate":
		return datetimeType
	case "percent_rank", "cume_dist":
		return decimalType
	case "array_agg":
		return arrayOf(functionType("max", operands))
	case "coalesce", "max", "min", "sum", "pow":
		for _, operand := range operands {
			if operand.family != unknown {
				return operand.valueType
			}
		}
	}
	return untyped
}

func (in *interpreter) sqlCall(name string, result *valueType, operands ...*element) *element {
	return in.newElement(functionElement, result, name, buildCall, operands...)
}

func buildCall(l *lowering, e *element) sqlparse.Expression {
	call, operands := &sqlparse.Call{Name: strings.ToUpper(cmp.Or(l.functions[e.name], e.name))}, e.operands
	if e.name == "aggregate_strings" && l.separatorClause && len(operands) == 2 {
		call.Separator, operands = l.expression(operands[1]), operands[:1]
	}
	if e.name == "count" && (e.family != unknown || len(operands) < 2) {
		if len(operands) > 1 {
			l.fail("func.count() takes one column; count the rows of a select(...).distinct().subquery()")
		}
		if len(operands) == 0 || operands[0].name == "*" && (operands[0].kind == starElement || operands[0].kind == literalElement) {
			call.Star = true
			return call
		}
	}
	if l.native && call.Separator == nil && slices.ContainsFunc(operands, func(e *element) bool { return isFragment(e) || e.kind == customElement }) {
		return l.pastedCall(e, call.Name)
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
			return in.clock("CURRENT_TIME", timeType)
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
		return in.cast(in.infix(sqlparse.Subtract, untyped, day(first), day(second)), integerType)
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

func (in *interpreter) clock(word string, result *valueType) *element {
	return in.newElement(otherElement, result, word, func(_ *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Keyword{Text: e.name}
	})
}

func (in *interpreter) extract(field string, date *element) *element {
	field = strings.ToLower(field)
	if in.native {
		in.require(sqlparse.IsPlainName(field), "this field of extract()")
		return in.newElement(otherElement, integerType, strings.ToUpper(field), func(l *lowering, e *element) sqlparse.Expression {
			return &sqlparse.Extract{Field: e.name, Operand: l.expression(e.operands[0])}
		}, date)
	}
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
	return in.cast(in.sqlCall("strftime", untyped, format, date), integerType)
}
