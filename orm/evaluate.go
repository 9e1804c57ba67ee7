package orm

import (
	"maps"
	"slices"
	"strings"
	"time"

	"textsql/orm/internal/python"
)

// A value is one of Python's: nil, bool, int64, float64, string, decimal,
// uuid, moment, zone, time.Duration, *list or dictionary; or one of SQLAlchemy's: *element,
// *statement, *source, columnSet, *valueType, frame or operatorCall; or a symbol.
type value = any

// A list is also a tuple, a set or a generator.
type list struct{ items []value }

// A dictionary alternates keys and values.
type dictionary []value

// A decimal holds the digits of a decimal.Decimal.
type decimal string

// A symbol is a module, a function, or an object without state such as the session.
type symbol string

const (
	moduleSymbol  symbol = "sqlalchemy"
	funcSymbol    symbol = "func"
	sessionSymbol symbol = "session"
)

// evaluate runs a statement or an expression.
func (in *interpreter) evaluate(node *python.Node) value {
	in.offset = node.Offset
	in.spend(1)
	children := node.Children
	switch node.Kind {
	case python.Name:
		return in.lookUp(node.Text)
	case python.Number:
		return in.number(node.Text)
	case python.String:
		return node.Text
	case python.Template:
		return in.interpolate(node.Text, in.lookUp)
	case python.Attribute:
		return in.attribute(in.receiver(node), node.Text)
	case python.Call:
		return in.call(node)
	case python.Subscript:
		return in.subscript(node)
	case python.Unary:
		operand := in.evaluate(children[0])
		in.offset = node.Offset
		return in.unary(node.Text, operand)
	case python.Binary:
		return in.binary(node)
	case python.Conditional:
		if in.truth(in.evaluate(children[0])) {
			return in.evaluate(children[1])
		} else if children[2] != nil {
			return in.evaluate(children[2])
		}
	case python.List:
		return &list{in.values(children)}
	case python.Dictionary:
		return dictionary(in.values(children))
	case python.Comprehension:
		return in.comprehension(children)
	case python.Block:
		for _, child := range children {
			if result, isQuery := in.evaluate(child).(*statement); isQuery {
				in.last = result
			}
		}
	case python.Assign:
		result := in.evaluate(children[1])
		in.assign(children[0], result)
		return result
	case python.For:
		in.loop(children[0], in.evaluate(children[1]), children[2])
	case python.Import:
		in.importName(node)
	default:
		in.fail("invalid syntax; to compare, write '=='")
	}
	return nil
}

func (in *interpreter) values(nodes []*python.Node) []value {
	values := make([]value, 0, len(nodes))
	for _, node := range nodes {
		values = in.appendValue(values, node)
	}
	return values
}

func (in *interpreter) appendValue(values []value, node *python.Node) []value {
	if node.Kind == python.Starred {
		return append(values, in.iterate(in.evaluate(node.Children[0]))...)
	}
	return append(values, in.evaluate(node))
}

func (in *interpreter) lookUp(name string) value {
	if found, assigned := in.variables[name]; assigned {
		return found
	}
	if class := in.model.byName[name]; class != nil {
		return class.source
	}
	found, known := global(name)
	if !known {
		names := make([]string, len(in.model.classes))
		for i, class := range in.model.classes {
			names[i] = class.name
		}
		in.fail("name '%s' is not defined; of classes, %s", name, suggest(name, names))
	}
	return found
}

// receiver evaluates what stands before the dot of an attribute.
func (in *interpreter) receiver(attribute *python.Node) value {
	node := attribute.Children[0]
	object := in.evaluate(node)
	in.offset = attribute.Offset
	// A table may be called session or date, and code may use both meanings.
	if table, ok := object.(*source); ok && node.Kind == python.Name && table.field(attribute.Text) < 0 {
		if hidden, known := global(node.Text); known && in.variables[node.Text] == nil && hasMembers(hidden) {
			return hidden
		}
	}
	return object
}

func (in *interpreter) assign(target *python.Node, assigned value) {
	in.offset = target.Offset
	switch {
	case target.Kind == python.Name && !python.IsKeyword(target.Text):
		in.variables[target.Text] = assigned
	case target.Kind == python.List:
		items := in.iterate(assigned)
		if len(items) != len(target.Children) {
			in.fail("cannot unpack %d values into %d names", len(items), len(target.Children))
		}
		for i, item := range items {
			in.assign(target.Children[i], item)
		}
	default:
		in.fail("only a name can be assigned to")
	}
}

func (in *interpreter) iterate(iterable value) []value {
	switch iterable := iterable.(type) {
	case *list:
		in.spend(len(iterable.items))
		return iterable.items
	case columnSet:
		var items []value
		for _, column := range in.columns([]value{iterable}) {
			items = append(items, column)
		}
		return items
	}
	in.fail("expected a list, found %s", describe(iterable))
	return nil
}

func (in *interpreter) loop(target *python.Node, iterable value, body *python.Node) {
	// A loop over a query's rows only shows them.
	if _, isRows := iterable.(*statement); isRows {
		return
	}
	for _, item := range in.iterate(iterable) {
		in.assign(target, item)
		in.evaluate(body)
	}
}

func (in *interpreter) comprehension(parts []*python.Node) value {
	target, iterable, item, conditions := parts[0], in.evaluate(parts[1]), parts[2], parts[3:]
	// [row[0] for row in rows] stands for the query itself.
	if rows, isRows := iterable.(*statement); isRows && len(conditions) == 0 && len(rows.first().columns) == 1 {
		if item.Kind == python.Subscript || item.Kind == python.Attribute {
			item = item.Children[0]
		}
		if item.Kind == python.Name && item.Text == target.Text {
			return rows
		}
	}
	// The names that a comprehension binds are its own.
	outer := in.variables
	in.spend(len(outer) / 16)
	in.variables = maps.Clone(outer)
	defer func() { in.variables = outer }()
	result := &list{}
	for _, each := range in.iterate(iterable) {
		in.assign(target, each)
		if !slices.ContainsFunc(conditions, func(condition *python.Node) bool { return !in.truth(in.evaluate(condition)) }) {
			result.items = append(result.items, in.evaluate(item))
		}
	}
	return result
}

// importName binds a name. Nothing is loaded: all that can be imported is known already.
func (in *interpreter) importName(node *python.Node) {
	root, _, _ := strings.Cut(node.Text, ".")
	bound, member := node.Children[0].Text, ""
	if len(node.Children) > 1 {
		member = node.Children[1].Text
	}
	switch root {
	case "sqlalchemy", "datetime", "decimal":
	case "uuid", "json":
		in.variables[bound] = symbol(strings.TrimSuffix(root+"."+member, "."))
		return
	case "typing", "math", "__future__":
		return
	default:
		class := in.model.byName[member]
		if class == nil {
			in.fail("cannot import %s; only sqlalchemy, datetime, decimal, json and uuid are available", node.Text)
		}
		in.variables[bound] = class.source
		return
	}
	switch found, known := global(member); {
	case member == "" && root == "datetime":
		in.variables[bound] = symbol(root)
	case member == "" || isSubmodule(member):
		in.variables[bound] = moduleSymbol
	case node.Text == "sqlalchemy.sql.functions" && member != "func":
		in.variables[bound] = funcSymbol + "." + symbol(member)
	case known && bound != member:
		in.variables[bound] = found
	}
}

func isSubmodule(name string) bool {
	return slices.Contains([]string{"orm", "sql", "expression", "types", "dialects", "postgresql", "mysql"}, name)
}

func (in *interpreter) attribute(object value, name string) value {
	switch object := object.(type) {
	case *source:
		return in.sourceAttribute(object, name)
	case columnSet:
		return in.member(object, name)
	case *statement:
		switch name {
		case "c", "columns":
			return columnSet{source: in.source(object)}
		case "selected_columns":
			return columnSet{selected: object}
		case "statement":
			return object
		}
	case *element:
		switch {
		case object.kind == subqueryElement && name == "c":
			in.fail("a scalar subquery has no .c; use it as a value, or call .subquery() in its place")
		case object.kind == indexElement && name == "astext":
			return in.astext(object)
		case name == "type":
			return object.valueType
		case name == "days" || name == "year" || name == "month":
			in.fail("a column expression has no attribute '%s'; write extract('%s', column)", name, strings.TrimSuffix(name, "s"))
		}
	case time.Duration:
		if days, _ := splitDays(object); name == "days" {
			return days
		}
	case moment:
		if part, known := object.part(name); known {
			return part
		}
	case symbol:
		return in.symbolAttribute(object, name)
	}
	in.fail("%s has no attribute '%s'; a method needs its parentheses", describe(object), name)
	return nil
}

func (in *interpreter) subscript(node *python.Node) value {
	object, indexNode := in.evaluate(node.Children[0]), node.Children[1]
	container, isElement := object.(*element)
	if query, isQuery := object.(*statement); indexNode.Kind == python.Slice && (isQuery || isElement && container.family == arrays) {
		bounds := []value{nil, nil}
		for i, bound := range indexNode.Children {
			if bound != nil {
				bounds[i] = in.evaluate(bound)
			}
		}
		if isElement {
			return in.arraySlice(container, bounds[0], bounds[1])
		}
		if bounds[0] == nil {
			bounds[0] = int64(0)
		}
		return in.statementMethod(query, arguments{name: "slice", positional: bounds})
	}
	if indexNode.Kind == python.Slice {
		in.fail("%s cannot be sliced; for part of a text, use func.substr()", describe(object))
	}
	index := in.evaluate(indexNode)
	if isElement && in.native {
		in.offset = node.Offset
		return in.index(container, index)
	}
	name, isName := index.(string)
	if set, isSet := object.(columnSet); isSet && isName {
		return in.member(set, name)
	}
	if entries, ok := object.(dictionary); ok {
		in.spend(len(entries))
		for i := 0; i+1 < len(entries); i += 2 {
			if order, comparable := in.order(entries[i], index); comparable && order == 0 {
				return entries[i+1]
			}
		}
		in.fail("the dictionary has no such key")
	}
	items, position := in.iterate(object), in.integer(index)
	if position < 0 {
		position += len(items)
	}
	if position < 0 || position >= len(items) {
		in.fail("index out of range")
	}
	return items[position]
}

// describe names a value's kind for a message.
func describe(v value) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case bool:
		return "a bool"
	case int64, float64, decimal:
		return "a number"
	case string:
		return "a string"
	case *list, columnSet:
		return "a list"
	case dictionary:
		return "a dictionary"
	case *element:
		return "a column expression"
	case *statement:
		return "a select()"
	case *source:
		return v.describe()
	case symbol:
		return "'" + string(v) + "'"
	case uuid:
		return "a UUID"
	case frame:
		return "a frame"
	case distinctOn:
		return "distinct_on()"
	case *valueType:
		return "a type"
	case operatorCall:
		return "an operator"
	}
	return "a date or time"
}
