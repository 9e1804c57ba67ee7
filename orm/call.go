package orm

import (
	"slices"
	"strings"

	"textsql/orm/internal/python"
)

// arguments are those of one call of the function or method name.
type arguments struct {
	name       string
	positional []value
	keywords   []keyword
}

type keyword struct {
	name  string
	value value
}

// match pairs a call's arguments with parameters, of which the first few are required. The rest default to None.
func (in *interpreter) match(call arguments, required int, parameters ...string) (values [8]value) {
	if len(call.positional) > len(parameters) {
		in.fail("%s() takes at most %d arguments, but got %d", call.name, len(parameters), len(call.positional))
	}
	copy(values[:], call.positional)
	given := len(call.positional)
	for _, keyword := range call.keywords {
		position := slices.Index(parameters, keyword.name)
		if position < len(call.positional) {
			in.fail("%s() got an unexpected argument '%s'", call.name, keyword.name)
		}
		values[position] = keyword.value
		if position < required {
			given++
		}
	}
	if given < required {
		// The copy keeps parameters off the heap.
		in.fail("%s() needs its argument '%s'", call.name, strings.Clone(parameters[given]))
	}
	return values
}

// only returns the one argument of a call.
func (in *interpreter) only(call arguments) value { return in.match(call, 1, "other")[0] }

// variadic returns the arguments of a call that takes no keywords.
func (in *interpreter) variadic(call arguments) []value {
	in.match(arguments{name: call.name, keywords: call.keywords}, 0)
	return call.positional
}

// spread is variadic, but also takes one list in place of its items, as SQLAlchemy 1 did.
func (in *interpreter) spread(call arguments) []value {
	values := in.variadic(call)
	if len(values) == 1 {
		if items, isList := values[0].(*list); isList {
			return in.iterate(items)
		}
	}
	return values
}

// shift returns the first argument, and the call without it.
func (in *interpreter) shift(call arguments) (value, arguments) {
	if len(call.positional) == 0 {
		in.fail("%s() needs an argument", call.name)
	}
	first := call.positional[0]
	call.positional = call.positional[1:]
	return first, call
}

func (in *interpreter) call(node *python.Node) value {
	callee := node.Children[0]
	var target value
	switch {
	case callee.Kind == python.Attribute:
		target = in.receiver(callee)
	case callee.Kind == python.Name && callee.Text == "print":
		// What is printed may read the rows, which do not exist here.
		return nil
	default:
		target = in.evaluate(callee)
		// A table may be called cast or text; a class is never called.
		if _, isTable := target.(*source); isTable && callee.Kind == python.Name {
			if hidden, known := global(callee.Text); known {
				target = hidden
			}
		}
	}
	call := in.arguments(callee.Text, node.Children[1:])
	in.offset = node.Offset
	if callee.Kind == python.Attribute {
		return in.method(target, call)
	}
	return in.apply(target, call)
}

func (in *interpreter) arguments(name string, nodes []*python.Node) arguments {
	call := arguments{name: name, positional: make([]value, 0, len(nodes))}
	for _, node := range nodes {
		switch {
		case node.Kind == python.Keyword:
			call.keywords = append(call.keywords, keyword{node.Text, in.evaluate(node.Children[0])})
		case node.Kind == python.Starred && node.Text == "**":
			entries, ok := in.evaluate(node.Children[0]).(dictionary)
			if !ok {
				in.fail("** needs a dictionary")
			}
			in.spend(len(entries))
			for i := 0; i+1 < len(entries); i += 2 {
				call.keywords = append(call.keywords, keyword{in.text(entries[i]), entries[i+1]})
			}
		default:
			call.positional = in.appendValue(call.positional, node)
		}
	}
	return call
}

func (in *interpreter) apply(callee value, call arguments) value {
	switch callee := callee.(type) {
	case symbol:
		if name, isFunction := strings.CutPrefix(string(callee), "func."); isFunction {
			call.name = name
			return in.function(call)
		}
		call.name = string(callee)
		if builtin := builtins()[call.name]; builtin.call != nil {
			return builtin.call(in, call)
		}
	case *valueType:
		return in.sizedType(callee, call)
	case operatorCall:
		return in.customOperator(callee, in.only(call))
	}
	in.fail("%s cannot be called", describe(callee))
	return nil
}

func (in *interpreter) method(receiver value, call arguments) value {
	switch receiver := receiver.(type) {
	case *statement:
		return in.statementMethod(receiver, call)
	case *element:
		return in.elementMethod(receiver, call)
	case *source:
		return in.sourceMethod(receiver, call)
	case string:
		return in.stringMethod(receiver, call)
	case moment:
		return in.momentMethod(receiver, call)
	case *list:
		switch call.name {
		case "append":
			receiver.items = append(receiver.items, in.only(call))
			return nil
		case "extend":
			receiver.items = append(receiver.items, in.iterate(in.only(call))...)
			return nil
		}
	case symbol:
		switch receiver {
		case funcSymbol:
			return in.function(call)
		case sessionSymbol:
			return in.sessionMethod(call)
		case "datetime", "date":
			if result := in.momentConstructor(receiver, call); result != nil {
				return result
			}
		}
		return in.apply(in.symbolAttribute(receiver, call.name), call)
	}
	return in.noMethod(receiver, call)
}

func (in *interpreter) noMethod(receiver value, call arguments) value {
	if in.native {
		in.unsupported("the method '%s' of %s", call.name, describe(receiver))
	}
	in.fail("%s has no method '%s'", describe(receiver), call.name)
	return nil
}

func hasMembers(v value) bool {
	name, _ := v.(symbol)
	return name == funcSymbol || name == sessionSymbol || name == "date" || name == "datetime" || name == "timezone"
}

func (in *interpreter) symbolAttribute(object symbol, name string) value {
	switch {
	case object == funcSymbol, strings.HasPrefix(string(object), "func.") && in.native, object == "uuid", object == "json", object == "FrameClauseType":
		return object + "." + symbol(name)
	case object == "timezone" && name == "utc", object == "datetime" && name == "UTC":
		return zone(0)
	case object == moduleSymbol && isSubmodule(name):
		return object
	case object == moduleSymbol, object == "datetime" && slices.Contains([]string{"datetime", "date", "time", "timedelta", "timezone"}, name):
		if found, known := global(name); known {
			return found
		}
	}
	in.fail("%s has no supported attribute '%s'", describe(object), name)
	return nil
}

// sessionMethod stands in for a session, an engine or a connection. Running a query yields the query.
func (in *interpreter) sessionMethod(call arguments) value {
	switch call.name {
	case "query":
		return in.newSelect(call)
	case "execute", "scalars", "scalar":
		argument := in.only(call)
		if query, ok := argument.(*statement); ok {
			return in.executed(query)
		}
		in.last = argument
		return argument
	case "connect", "begin", "close":
		return sessionSymbol
	}
	in.fail("%s() is not supported; the code may only build a query", call.name)
	return nil
}
