package orm

import (
	"errors"
	"strings"

	"textsql/sqlparse"
)

// This file holds SQL text: text(), literal_column() and op(). All of it is parsed before it becomes part of a query.
//
// SQLAlchemy pastes such text without brackets, so literal_column('a + b') * 2 is a + b * 2. On a
// server's own database such text is refused, and op() and calls are written out and parsed as a whole.

func (in *interpreter) fragment(sql string) *element {
	if strings.TrimSpace(sql) == "*" {
		return in.newElement(starElement, untyped, "*", misplaced)
	}
	return in.newElement(fragmentElement, untyped, sql, func(l *lowering, e *element) sqlparse.Expression { return l.pasted(e, e.name) })
}

func isFragment(e *element) bool { return e.kind == fragmentElement }

// pasted parses the text of an element as one expression.
func (l *lowering) pasted(e *element, sql string) sqlparse.Expression {
	items := l.fragmentItems(&element{offset: e.offset, name: sql})
	if len(items) != 1 || items[0].Alias.Text != "" {
		l.fail("the SQL text must be one expression here")
	}
	return items[0].Expression
}

// spelt writes an operand as SQLAlchemy does beside op(), where few operators get brackets.
func (l *lowering) spelt(e *element) string {
	e = e.unlabelled()
	switch e.kind {
	case fragmentElement:
		return l.spendOn(e.name) + "\n"
	case distinctElement:
		l.descend(1)
		defer func() { l.depth-- }()
		return "DISTINCT " + l.spelt(e.operands[0])
	case orderingElement:
		return sqlparse.Print(l.orderings([]*element{e}, l.expression)[0], l.dialect)
	}
	node := l.expression(e)
	text := l.spendOn(sqlparse.Print(node, l.dialect))
	switch node.(type) {
	case *sqlparse.Binary, *sqlparse.Unary, *sqlparse.Like, *sqlparse.Between, *sqlparse.In:
		if e.kind == groupedElement || e.kind == customElement || e.kind == indexElement {
			return "(" + text + ")"
		}
	}
	return text
}

func (l *lowering) customText(e *element) string {
	return l.spelt(e.operands[0]) + " " + e.name + " " + l.spelt(e.operands[1])
}

func buildCustom(l *lowering, e *element) sqlparse.Expression { return l.pasted(e, l.customText(e)) }

// pastedCall is a call whose arguments need not be expressions, as in timestampdiff(DAY, a, b) and position(a IN b).
func (l *lowering) pastedCall(e *element, name string) sqlparse.Expression {
	texts := make([]string, len(e.operands))
	for i, operand := range e.operands {
		if operand.kind == customElement {
			texts[i] = l.customText(operand)
		} else {
			texts[i] = l.spelt(operand)
		}
	}
	return l.pasted(e, callCode(name, texts...))
}

// operand lowers one side of an operator. It refuses text of which the operator would bind only a part.
func (l *lowering) operand(e *element, operator sqlparse.Operator) sqlparse.Expression {
	node := l.expression(e)
	if !l.native || !isFragment(e.unlabelled()) {
		return node
	}
	inner, isBinary := node.(*sqlparse.Binary)
	loose := isBinary || isCondition(node)
	switch {
	case operator == sqlparse.Or:
		loose = false
	case operator == sqlparse.And:
		loose = isBinary && (inner.Operator == sqlparse.Or || inner.Operator == "XOR")
	case operator.IsComparison() || operator == sqlparse.Is || operator == sqlparse.IsNot:
		loose = isCondition(node)
	}
	if loose {
		text, opens := strings.CutPrefix(strings.TrimSpace(e.unlabelled().name), "(")
		_, err := sqlparse.Parse("SELECT "+strings.TrimSuffix(text, ")"), l.dialect)
		l.require(opens && err == nil, "SQL text with an operator beside "+string(operator)+"; put the text in brackets")
	}
	return node
}

// parseFragment reads SQL text as the end of a query that starts with prefix.
func (l *lowering) parseFragment(prefix string, e *element) *sqlparse.Query {
	l.offset = e.offset
	l.spend(1 + len(e.name)/2)
	query, err := sqlparse.Parse(prefix+e.name, l.dialect)
	if fault := (*sqlparse.Error)(nil); errors.As(err, &fault) {
		l.fail("in the SQL text: %s", fault.Message)
	} else if err != nil {
		l.fail("in the SQL text: %v", err)
	}
	return query
}

func (l *lowering) fragmentItems(e *element) []*sqlparse.SelectItem {
	query := l.parseFragment("SELECT ", e)
	block, ok := query.Body.(*sqlparse.Select)
	if !ok || block.Distinct || block.From != nil || block.Where != nil || block.GroupBy != nil || block.Having != nil || query.OrderBy != nil || query.Limit != nil {
		l.fail("the SQL text must hold expressions only")
	}
	return block.Items
}
