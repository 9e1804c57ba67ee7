package orm

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"textsql/sqlparse"
)

// A builtin is a name that code may use without defining it.
type builtin struct {
	value value
	call  func(*interpreter, arguments) value
}

// builtins is built on first use. It is no sync.OnceValue because the functions in it refer back to it.
func builtins() map[string]builtin {
	builtinsOnce.Do(func() {
		builtinsByName = map[string]builtin{
			"None": {}, "True": {value: true}, "False": {value: false}, "__name__": {value: "__main__"},
			"func": {value: funcSymbol}, "sqlalchemy": {value: moduleSymbol}, "engine": {value: sessionSymbol},
			"UTC": {value: zone(0)}, "FrameClauseType": {value: symbol("FrameClauseType")},
		}
		for class := range families {
			builtinsByName[class] = builtin{value: typeOfClass(class)}
		}
		addQueryFunctions()
		addExpressionFunctions()
		addServerFunctions()
		addPythonFunctions()
	})
	return builtinsByName
}

var (
	builtinsOnce   sync.Once
	builtinsByName map[string]builtin
)

func global(name string) (value, bool) {
	found, known := builtins()[name]
	return found.value, known
}

// define gives a function its names, which spaces separate.
func define(names string, call func(*interpreter, arguments) value) {
	for name := range strings.FieldsSeq(names) {
		builtinsByName[name] = builtin{symbol(name), call}
	}
}

func addQueryFunctions() {
	define("select", func(in *interpreter, call arguments) value { return in.newSelect(call) })
	define("union union_all intersect intersect_all except_ except_all", func(in *interpreter, call arguments) value {
		return in.compound(call.name, in.spread(call))
	})
	define("exists", func(in *interpreter, call arguments) value {
		if len(call.positional) == 0 {
			call.positional = []value{"*"}
		}
		if query := queryOf(call.positional[0]); query != nil {
			return in.exists(query)
		}
		return in.exists(in.newSelect(call))
	})
	define("aliased", func(in *interpreter, call arguments) value {
		values := in.match(call, 1, "element", "alias", "name", "flat")
		if values[1] != nil {
			// aliased(Class, subquery) reads the subquery's columns as attributes.
			if subquery := in.source(values[1]); subquery.query != nil {
				subquery.mapped = true
				return subquery
			}
			return values[1]
		}
		return in.alias(in.source(values[0]), values[2])
	})
	// These are methods too, with the first argument as the receiver.
	define("join outerjoin alias cte lateral", func(in *interpreter, call arguments) value { return in.method(in.shift(call)) })
	define("session Session sessionmaker create_engine", func(*interpreter, arguments) value { return sessionSymbol })
}

func addExpressionFunctions() {
	define("and_", func(in *interpreter, call arguments) value { return in.connect(sqlparse.And, in.conditions(call)) })
	define("or_", func(in *interpreter, call arguments) value { return in.connect(sqlparse.Or, in.conditions(call)) })
	define("not_", func(in *interpreter, call arguments) value { return in.negate(in.element(in.only(call))) })
	define("asc desc nulls_first nulls_last nullsfirst nullslast", func(in *interpreter, call arguments) value {
		return in.ordered(in.key(in.only(call)), call.name)
	})
	define("distinct between collate over funcfilter within_group any_ all_", func(in *interpreter, call arguments) value {
		first, rest := in.shift(call)
		return in.elementMethod(in.element(first), rest)
	})
	define("label", func(in *interpreter, call arguments) value {
		values := in.match(call, 2, "name", "element")
		return in.label(in.element(values[1]), values[0])
	})
	define("case", func(in *interpreter, call arguments) value { return in.caseOf(call) })
	define("extract cast", func(in *interpreter, call arguments) value { return in.function(call) })
	define("literal", func(in *interpreter, call arguments) value {
		values := in.match(call, 1, "value", "type_")
		return in.retyped(values[0], values[1])
	})
	define("type_coerce", func(in *interpreter, call arguments) value {
		values := in.match(call, 2, "expression", "type_")
		return in.retyped(values[0], values[1])
	})
	define("bindparam", func(in *interpreter, call arguments) value {
		values := in.match(call, 2, "key", "value", "type_")
		return in.retyped(values[1], values[2])
	})
	define("null", func(in *interpreter, _ arguments) value { return in.element(nil) })
	define("true false", func(in *interpreter, call arguments) value { return in.element(call.name == "true") })
	define("tuple_", func(in *interpreter, call arguments) value { return in.tuple(in.variadic(call)) })
	define("text literal_column", func(in *interpreter, call arguments) value {
		values := in.match(call, 1, "text", "type_")
		return in.retyped(in.fragment(in.text(values[0])), values[1])
	})
	define("column", func(in *interpreter, call arguments) value {
		values := in.match(call, 1, "text", "type_")
		return in.retyped(in.bareColumn(in.text(values[0])), values[1])
	})
}

func addServerFunctions() {
	define("array", func(in *interpreter, call arguments) value {
		values := in.match(call, 1, "clauses", "type_")
		array := in.array(in.iterate(values[0]))
		if values[1] == nil {
			return array
		}
		if len(array.operands) == 0 {
			return in.cast(array, arrayOf(in.typeName(values[1])))
		}
		return in.retypedElement(array, arrayOf(in.typeName(values[1])))
	})
	define("Function", func(in *interpreter, call arguments) value {
		// Unlike func.NAME, it knows nothing of the function: neither its type nor how many arguments it takes.
		name, rest := in.shift(call)
		in.require(in.native && sqlparse.IsPlainName(in.text(name)), "this Function()")
		return in.sqlCall(strings.ToLower(in.text(name)), untyped, in.elements(in.variadic(rest))...)
	})
	define("array_agg", func(in *interpreter, call arguments) value { return in.function(call) })
	define("aggregate_order_by", func(in *interpreter, call arguments) value {
		last, rest := in.shift(call)
		argument := in.element(last)
		return in.newElement(sortedElement, argument.valueType, call.name, misplaced, append([]*element{argument}, in.keys(in.variadic(rest))...)...)
	})
	define("distinct_on", func(in *interpreter, call arguments) value { return distinctOn(in.variadic(call)) })
	define("FrameClause", func(in *interpreter, call arguments) value { return in.newFrame(call) })
}

func addPythonFunctions() {
	define("timezone", func(in *interpreter, call arguments) value {
		offset, isSpan := in.match(call, 1, "offset", "name")[0].(time.Duration)
		if !isSpan || offset.Abs() >= 24*time.Hour || offset%time.Minute != 0 {
			in.fail("timezone() takes a timedelta of whole minutes, under a day; for SQL's function, write func.timezone()")
		}
		return zone(offset)
	})
	define("uuid.UUID", func(in *interpreter, call arguments) value { return uuid(in.text(in.only(call))) })
	define("json.dumps", func(in *interpreter, call arguments) value { return in.dumps(in.only(call), 0) })
	define("date datetime time", func(in *interpreter, call arguments) value { return in.newMoment(call) })
	define("timedelta", func(in *interpreter, call arguments) value { return in.newDuration(call) })
	define("str", func(in *interpreter, call arguments) value { return in.format(in.only(call)) })
	define("int", func(in *interpreter, call arguments) value {
		number := in.parsed(in.only(call))
		if whole, isWhole := number.(int64); isWhole {
			return whole
		}
		return in.whole(math.Trunc(in.float(number)))
	})
	define("float", func(in *interpreter, call arguments) value { return in.float(in.parsed(in.only(call))) })
	define("Decimal", func(in *interpreter, call arguments) value { return in.newDecimal(in.only(call)) })
	builtinsByName["decimal"] = builtin{value: moduleSymbol}
	define("list tuple set", func(in *interpreter, call arguments) value {
		if len(call.positional) == 0 {
			return &list{}
		}
		if rows, isRows := in.only(call).(*statement); isRows {
			return rows
		}
		return &list{slices.Clone(in.iterate(in.only(call)))}
	})
	define("len", func(in *interpreter, call arguments) value {
		if text, isText := in.only(call).(string); isText {
			return int64(len([]rune(in.spendOn(text))))
		}
		if _, isColumn := in.only(call).(*element); isColumn {
			in.fail("len() does not work on a column; use func.length()")
		}
		return int64(len(in.iterate(in.only(call))))
	})
	define("range", func(in *interpreter, call arguments) value {
		values := in.match(call, 1, "start", "stop")
		if values[1] == nil {
			values[0], values[1] = int64(0), values[0]
		}
		result := &list{}
		for i := in.integer(values[0]); i < in.integer(values[1]); i++ {
			in.spend(1)
			result.items = append(result.items, int64(i))
		}
		return result
	})
	define("getattr", func(in *interpreter, call arguments) value {
		values := in.match(call, 2, "object", "name")
		return in.attribute(values[0], in.text(values[1]))
	})
	define("abs round sum min max count avg", func(in *interpreter, call arguments) value {
		in.fail("%s() is not an SQL function; write func.%[1]s()", call.name)
		return nil
	})
}

// parsed reads a string as a number, and leaves any other value as it is.
func (in *interpreter) parsed(v value) value {
	if text, isText := v.(string); isText {
		return in.number(strings.TrimSpace(in.spendOn(text)))
	}
	in.float(v)
	return v
}

func (in *interpreter) number(text string) value {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole
	}
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
		return whole
	}
	if in.native && strings.Trim(text, "0123456789") == "" && text != "" {
		return decimal(text)
	}
	// As in SQLite, a whole number past 64 bits becomes a float.
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil {
		in.fail("invalid number '%.40s'", text)
	}
	return in.finite(number)
}
