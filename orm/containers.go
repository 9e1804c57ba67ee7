package orm

import (
	"slices"
	"strconv"
	"strings"

	"textsql/sqlparse"
)

// This file holds the operators of JSON documents and of arrays.

func (in *interpreter) array(values []value) *element {
	in.require(in.arrays, "an array")
	in.descendInto(1)
	defer in.descendInto(-1)
	items := make([]*element, len(values))
	for i, v := range values {
		if row, isRow := v.(*list); isRow {
			v = in.array(in.iterate(row))
		}
		items[i] = in.element(v)
	}
	item := untyped
	if len(items) > 0 {
		item = items[0].valueType
	}
	return in.newElement(arrayElement, arrayOf(item), "", func(l *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Array{Items: l.expressions(e.operands)}
	}, items...)
}

// descendInto bounds the nesting of lists, one of which may hold itself.
func (in *interpreter) descendInto(levels int) {
	in.lists += levels
	if in.lists > MaxDepth {
		in.fail("the value is nested more than %d deep", MaxDepth)
	}
}

// index is container[key].
func (in *interpreter) index(container *element, key value) *element {
	switch {
	case container.family == arrays:
		return in.newElement(otherElement, container.item, "", buildSubscript, container, in.element(key))
	case container.family != documents || !in.native:
		in.unsupported("only a JSON or array column takes an index; for another expression, write type_coerce(..., JSON)")
	case !in.jsonOperators:
		return in.newElement(indexElement, container.valueType, "json_extract", buildCall, container, in.jsonPath(key))
	}
	if steps, isPath := key.(*list); isPath {
		var names []string
		for _, step := range in.iterate(steps) {
			names = append(names, in.format(step))
		}
		return in.newElement(indexElement, container.valueType, "#>", buildBinary, container, in.element("{"+strings.Join(names, ", ")+"}"))
	}
	build := buildSubscript
	if name, isName := key.(string); container.class != "JSONB" || isName && !plainDecimal.MatchString(name) {
		// A subscript differs from -> only where the key may be a number, and needs PostgreSQL 14.
		build = buildBinary
	}
	return in.newElement(indexElement, container.valueType, "->", build, container, in.element(key))
}

func buildSubscript(l *lowering, e *element) sqlparse.Expression {
	parts := append(l.expressions(e.operands), nil)
	return &sqlparse.Subscript{Operand: parts[0], Index: parts[1], Upper: parts[2], Slice: parts[2] != nil}
}

func (in *interpreter) arraySlice(array *element, start, stop value) *element {
	in.require(start != nil && stop != nil, "a slice of an array needs both its ends")
	return in.newElement(otherElement, array.valueType, "", buildSubscript, array, in.element(start), in.element(stop))
}

func (in *interpreter) jsonPath(key value) *element {
	if isSQL(key) {
		return in.element(key)
	}
	steps := []value{key}
	if several, isPath := key.(*list); isPath {
		steps = in.iterate(several)
	}
	path := "$"
	for _, step := range steps {
		if position, isNumber := step.(int64); isNumber {
			path += "[" + strconv.FormatInt(position, 10) + "]"
		} else {
			path += `."` + in.text(step) + `"`
		}
		in.spendOn(path)
	}
	return in.element(path)
}

// astext is the text of an indexed document.
func (in *interpreter) astext(e *element) *element {
	in.require(in.jsonOperators, ".astext; write .as_string()")
	return in.newElement(groupedElement, typeOfClass("Text"), e.name+">", buildBinary, e.operands...)
}

// scalarOf serves as_string() and its kin.
func (in *interpreter) scalarOf(e *element, to *valueType) *element {
	if in.jsonOperators {
		return in.cast(in.astext(e), to)
	}
	whens := []value{&list{[]value{"null", nil}}}
	var otherwise value
	switch {
	case to.family == booleans:
		whens, otherwise = append(whens, &list{[]value{true, true}}), false
	case to.family == texts:
		otherwise = in.sqlCall("json_unquote", to, e)
	case to.family == floats || to.family == decimals && !strings.Contains(to.sizes, ","):
		otherwise = in.infix(sqlparse.Add, to, e, in.element(decimal("0.0000000000000000000000")))
	default:
		otherwise = in.cast(e, to)
	}
	return in.retypedElement(in.caseOf(arguments{positional: whens, keywords: []keyword{{"value", e}, {"else_", otherwise}}}), to)
}

var (
	scalarMethods     = map[string]*valueType{"as_string": textType, "as_integer": integerType, "as_float": floatType, "as_boolean": booleanType}
	arrayOperators    = map[string]string{"contains": "@>", "contained_by": "<@", "overlap": "&&"}
	rangeOperators    = map[string]string{"contains": "@>", "contained_by": "<@", "overlaps": "&&"}
	documentOperators = map[string]string{
		"contains": "@>", "contained_by": "<@", "has_key": "?", "has_any": "?|", "has_all": "?&", "path_exists": "@?", "path_match": "@@",
	}
)

// containerMethod returns nil unless the element is a document or an array that has the method.
func (in *interpreter) containerMethod(e *element, call arguments) *element {
	condition := func(operator string, other *element) *element {
		return in.newElement(groupedElement, booleanType, operator, buildBinary, e, other)
	}
	switch {
	case e.kind == indexElement && scalarMethods[call.name] != nil:
		return in.scalarOf(e, scalarMethods[call.name])
	case e.kind == indexElement && call.name == "as_numeric":
		values := in.match(call, 2, "precision", "scale", "asdecimal")
		return in.scalarOf(e, in.sizedType(decimalType, arguments{positional: values[:2]}))
	case e.kind == indexElement && call.name == "as_json":
		return e
	case e.family == arrays && arrayOperators[call.name] != "":
		return condition(arrayOperators[call.name], in.beside(in.only(call), e))
	case e.family == arrays && (call.name == "any" || call.name == "all"):
		return in.compare(sqlparse.Equal, in.beside(in.only(call), &element{valueType: e.item}), in.quantified(call.name+"_", e))
	case e.class == "JSONB" && slices.Contains([]string{"has_any", "has_all"}, call.name):
		return condition(documentOperators[call.name], in.element(in.only(call)))
	case e.class == "JSONB" && documentOperators[call.name] != "":
		return condition(documentOperators[call.name], in.beside(in.only(call), e))
	case e.isRange() && rangeOperators[call.name] != "":
		return condition(rangeOperators[call.name], in.element(in.only(call)))
	}
	return nil
}

// quantified is any_() or all_() of a subquery or an array.
func (in *interpreter) quantified(name string, set *element) *element {
	if !in.native {
		return in.newElement(quantifiedElement, set.valueType, name, misplaced, set)
	}
	return in.newElement(quantifiedElement, untyped, name, func(l *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Quantified{All: e.name == "all_", Operand: l.expression(e.operands[0])}
	}, set)
}

// A tableFunction is a call that stands in FROM.
type tableFunction struct {
	call *element
	// named says that the alias lists the columns, and ordinality that the last of them counts the rows.
	named, ordinality bool
	// scalar says that the alias is itself the one column.
	scalar bool
}

// tableValued serves table_valued(), column_valued() and alias() of a function.
func (in *interpreter) tableValued(function *element, call arguments) value {
	in.require(in.native, "a function in FROM")
	s := &source{function: &tableFunction{call: function}}
	if call.name != "table_valued" {
		s.name = in.aliasName(in.match(call, 0, "name", "joins_implicitly")[0], "anon")
		s.fields = []field{{attribute: s.name, name: s.name, valueType: function.valueType}}
		s.function.scalar = true
		if call.name == "column_valued" {
			return in.column(s, 0)
		}
		return s
	}
	options := in.match(arguments{name: call.name, keywords: call.keywords}, 0, "name", "with_ordinality", "joins_implicitly")
	s.name = in.aliasName(options[0], "anon")
	columns := call.positional
	if options[1] != nil {
		columns = append(slices.Clone(columns), options[1])
		s.function.ordinality = true
	}
	for _, v := range columns {
		column, isElement := v.(*element)
		if !isElement {
			column = in.bareColumn(in.text(v))
		}
		s.fields = append(s.fields, field{attribute: column.name, name: column.name, valueType: column.valueType})
	}
	return s
}

// renderDerived makes the alias of a function list its columns.
func (in *interpreter) renderDerived(s *source, call arguments) *source {
	values := in.match(call, 0, "name", "with_types")
	in.require(!in.truth(values[1]), "with_types")
	derived, function := *s, *s.function
	function.named = true
	derived.function, derived.name = &function, in.aliasName(values[0], "anon")
	return &derived
}

func (l *lowering) tableFunction(s *source) *sqlparse.TableFunction {
	node := &sqlparse.TableFunction{Call: l.callNode(s.function.call), Ordinality: s.function.ordinality, Alias: l.sqlName(s.name)}
	for _, field := range s.fields {
		if s.function.named {
			node.Columns = append(node.Columns, l.sqlName(l.spendOn(field.name)))
		}
	}
	return node
}
