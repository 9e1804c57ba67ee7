package orm

import (
	"slices"
	"strings"

	"textsql/sqlparse"
)

// An element is a column expression. Code may use one element in several places,
// and what a subquery means depends on the query around it, so elements become
// nodes of the tree only once the whole query is known.
type element struct {
	*valueType
	kind elementKind
	// negated turns IN, LIKE and BETWEEN into their NOT forms.
	negated bool
	offset  int32
	// name is that of a column, label or function; an operator; or a literal's text.
	name string
	// source holds a column; query is a subquery.
	source *source
	query  *statement
	// operands are the parts whose tables join the FROM clause.
	operands []*element
	build    builder
}

type builder func(*lowering, *element) sqlparse.Expression

// An elementKind marks the elements that other constructs treat specially.
type elementKind uint8

const (
	otherElement elementKind = iota
	columnElement
	literalElement
	labelElement
	functionElement
	castElement
	comparisonElement
	// negatableElement heeds negated.
	negatableElement
	// groupedElement is an operator that SQLAlchemy puts in brackets wherever it is an operand, and customElement is op().
	groupedElement
	customElement
	// indexElement is a part of a JSON document.
	indexElement
	arrayElement
	subqueryElement
	existsElement
	// These have a meaning in some places only.
	distinctElement
	orderingElement
	// sortedElement is the last argument of an aggregate, followed by the keys that order its rows.
	sortedElement
	referenceElement
	starElement
	quantifiedElement
	fragmentElement
)

func (in *interpreter) newElement(kind elementKind, result *valueType, name string, build builder, operands ...*element) *element {
	in.spend(1 + len(operands))
	return &element{kind: kind, valueType: result, offset: in.offset, name: name, build: build, operands: slices.Clone(operands)}
}

// misplaced builds the elements that cannot stand as a value; their place handles them before it gets here.
func misplaced(l *lowering, e *element) sqlparse.Expression {
	switch e.kind {
	case distinctElement:
		l.fail("distinct() may only wrap the first column or an aggregate's argument; for distinct rows, write select(...).distinct()")
	case orderingElement:
		l.fail("%s() belongs in order_by(), outside any other expression", e.name)
	case quantifiedElement:
		l.fail("only == any_() and != all_() are supported; compare with func.max() or func.min() of a subquery")
	}
	l.fail("'%s' cannot be used as a value here", e.name)
	return nil
}

func (e *element) same(other *element) bool {
	return e == other || e.kind == columnElement && other.kind == columnElement && e.source == other.source && e.name == other.name
}

func (e *element) isNull() bool {
	return e.kind == literalElement && e.name == "NULL" && e.family == unknown
}

// constantText returns the string that an element is, if it is one.
func (e *element) constantText() (string, bool) {
	return e.name, e.kind == literalElement && e.family == texts
}

func (e *element) unlabelled() *element {
	for e.kind == labelElement {
		e = e.operands[0]
	}
	return e
}

// element converts a value to a column expression.
func (in *interpreter) element(v value) *element {
	switch v := v.(type) {
	case *element:
		return v
	case *statement:
		return in.scalar(v)
	case *source:
		if v.query != nil && v.common == nil {
			return in.scalar(v.query)
		}
		if v.function != nil && v.function.scalar {
			return in.column(v, 0)
		}
		in.fail("expected a column, found %s; name one of its columns", describe(v))
	}
	if e := in.constant(v); e != nil {
		return e
	}
	if _, isList := v.(*list); isList {
		in.fail("expected a column or a constant, found a list; for membership use .in_(), and for several arguments *list")
	}
	in.fail("expected a column or a constant, found %s", describe(v))
	return nil
}

func (in *interpreter) elements(values []value) []*element {
	elements := make([]*element, len(values))
	for i, v := range values {
		elements[i] = in.element(v)
	}
	return elements
}

func buildOperand(l *lowering, e *element) sqlparse.Expression { return l.expression(e.operands[0]) }

func (in *interpreter) label(e *element, name value) *element {
	if name == nil {
		return e
	}
	return in.newElement(labelElement, e.valueType, in.name(name), buildOperand, e.unlabelled())
}

// name reads a label or an alias.
func (in *interpreter) name(v value) string {
	name := in.text(v)
	if name == "" || strings.IndexByte(name, 0) >= 0 {
		in.fail("a name cannot be empty or hold a NUL character")
	}
	return name
}

func (in *interpreter) tuple(values []value) *element {
	return in.newElement(otherElement, untyped, "", func(l *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Tuple{Items: l.expressions(e.operands)}
	}, in.elements(values)...)
}

// queryOf returns the statement that a value is or wraps as a scalar subquery, or nil.
func queryOf(v value) *statement {
	if e, ok := v.(*element); ok && e.kind == subqueryElement {
		return e.query
	}
	query, _ := v.(*statement)
	return query
}

func (in *interpreter) scalar(query *statement) *element {
	e := in.newElement(subqueryElement, untyped, "", func(l *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Subquery{Query: l.subquery(e.query)}
	})
	if columns := query.first().columns; len(columns) > 0 {
		e.valueType = columns[0].valueType
	}
	e.query = query
	return e
}

func (in *interpreter) exists(query *statement) *element {
	e := in.newElement(existsElement, booleanType, "", func(l *lowering, e *element) sqlparse.Expression {
		exists := &sqlparse.Exists{Query: l.subquery(e.query)}
		if e.negated {
			return &sqlparse.Unary{Operator: sqlparse.Not, Operand: exists}
		}
		return exists
	})
	e.query = query
	return e
}

// caseOf reads case((condition, result), ..., value=, else_=), or a dictionary or list in place of the pairs.
func (in *interpreter) caseOf(call arguments) *element {
	options := in.match(arguments{name: call.name, keywords: call.keywords}, 0, "value", "else_", "whens")
	pairs := call.positional
	if options[2] != nil {
		pairs = options[2:3]
	}
	arms := in.caseArms(pairs)
	count, result := len(arms), untyped
	for i := count - 1; i > 0 && result.family == unknown; i -= 2 {
		result = arms[i].valueType
	}
	hasOperand, hasElse := options[0] != nil, options[1] != nil
	if hasOperand {
		arms = append(arms, in.element(options[0]))
	}
	if hasElse {
		arms = append(arms, in.element(options[1]))
		if result.family == unknown {
			result = arms[len(arms)-1].valueType
		}
	}
	return in.newElement(otherElement, result, "", func(l *lowering, e *element) sqlparse.Expression {
		parts, node := l.expressions(e.operands), &sqlparse.Case{}
		for i := 0; i < count; i += 2 {
			node.Whens = append(node.Whens, sqlparse.When{Condition: parts[i], Result: parts[i+1]})
		}
		if hasOperand {
			node.Operand = parts[count]
		}
		if hasElse {
			node.Else = parts[len(parts)-1]
		}
		return node
	}, arms...)
}

// caseArms returns conditions and results in turn.
func (in *interpreter) caseArms(pairs []value) []*element {
	const usage = "write case((condition, result), ..., else_=result)"
	if len(pairs) == 1 {
		switch only := pairs[0].(type) {
		case dictionary:
			if len(only) > 0 && len(only)%2 == 0 {
				return in.elements(only)
			}
		case *list:
			if len(only.items) > 0 {
				if _, nested := only.items[0].(*list); nested {
					pairs = in.iterate(only)
				}
			}
		}
	}
	var arms []*element
	for _, pair := range pairs {
		items, isList := pair.(*list)
		if !isList || len(items.items) != 2 {
			in.fail(usage)
		}
		arms = append(arms, in.elements(items.items)...)
	}
	if arms == nil {
		in.fail(usage)
	}
	return arms
}

// key reads an argument of order_by or group_by, where a string names a label or a column.
func (in *interpreter) key(v value) *element {
	if name, isName := v.(string); isName {
		return in.newElement(referenceElement, untyped, name, func(l *lowering, e *element) sqlparse.Expression {
			return l.expression(l.referent(e))
		})
	}
	if !isSQL(v) {
		in.fail("expected a column or a label's name, found %s", describe(v))
	}
	return in.asTyped(in.element(v))
}

// asTyped spells out the type of a constant. As a key, a plain number would be the position of a column.
func (in *interpreter) asTyped(e *element) *element {
	if !in.typedParameters || e.unlabelled().kind != literalElement {
		return e
	}
	if e.family == unknown {
		return in.cast(e, textType)
	}
	return in.cast(e, e.valueType)
}

func (in *interpreter) keys(values []value) []*element {
	keys := make([]*element, 0, len(values))
	for _, v := range values {
		if table, isTable := v.(*source); isTable && table.mapped {
			keys = append(keys, in.columns([]value{v})...)
		} else {
			keys = append(keys, in.key(v))
		}
	}
	return keys
}

func (in *interpreter) ordered(e *element, direction string) *element {
	return in.newElement(orderingElement, e.valueType, direction, misplaced, in.asTyped(e))
}

func (in *interpreter) bareColumn(name string) *element {
	return in.newElement(columnElement, untyped, in.name(name), func(l *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Column{Name: l.sqlName(e.name)}
	})
}
