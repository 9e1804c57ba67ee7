package cause

import (
	"fmt"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A description is an expression with its constants taken out.
type description struct {
	shape     string
	constants []string
}

// mostNodes bounds all of a query's descriptions, since aliases can double an expression at each step or lead in a circle.
const mostNodes = 20_000

type describer struct {
	*reader
	text      strings.Builder
	constants []string
}

func (r *reader) describe(expression sqlparse.Expression) description {
	d := &describer{reader: r}
	sqlparse.Walk(expression, d.visit)
	return description{d.text.String(), d.constants}
}

func (d *describer) write(words ...any) { fmt.Fprintln(&d.text, words...) }

func (d *describer) visit(node sqlparse.Node) bool {
	d.nodes++
	if d.nodes > mostNodes {
		return false
	}
	switch node := node.(type) {
	case *sqlparse.Query: // Its clauses are parts by themselves.
		sqlparse.Walk(firstOutput(node), d.visit)
		return false
	case *sqlparse.Column:
		d.column(node)
	case *sqlparse.Literal:
		d.literal(node)
	case *sqlparse.TypedLiteral:
		d.literal(&sqlparse.Literal{Kind: sqlparse.StringLiteral, Value: node.Value})
	case *sqlparse.Binary:
		return d.binary(node)
	case *sqlparse.Call:
		return d.call(node)
	case *sqlparse.Cast:
		if d.level >= near {
			d.write(node.Type)
		}
	case *sqlparse.Unary:
		d.write(node.Operator)
	case *sqlparse.Like:
		d.write(node.Operator, node.Not)
	case *sqlparse.Between:
		d.write("BETWEEN", node.Not)
	case *sqlparse.In:
		d.write("IN", node.Not)
	case *sqlparse.Extract:
		d.write(node.Field)
	case *sqlparse.Interval:
		d.write(node.Unit)
	case *sqlparse.Keyword:
		d.write(node.Text)
	case *sqlparse.Ordering:
		d.write("ORDER", node.Descending)
	default:
		d.write(fmt.Sprintf("%T", node))
	}
	return true
}

func (d *describer) column(column *sqlparse.Column) {
	switch {
	case column.Target.Declaration() == nil:
		sqlparse.Walk(definition(column), d.visit)
	case d.level == exact:
		d.write(columnName(column))
	default:
		d.write(d.representative(columnName(column)))
	}
}

func (d *describer) literal(literal *sqlparse.Literal) {
	if literal.Kind == sqlparse.NullLiteral {
		d.write("NULL")
		return
	}
	d.write("?")
	if d.ignoresValues {
		return
	}
	value := literal.Value
	if number, err := strconv.ParseFloat(value, 64); d.level == exact {
		value = fmt.Sprint(literal.Kind, " ", value)
	} else if err == nil {
		value = fmt.Sprint(number)
	}
	d.constants = append(d.constants, strconv.Quote(value))
}

var mirrored = map[sqlparse.Operator]sqlparse.Operator{
	sqlparse.Equal: sqlparse.Equal, sqlparse.NotEqual: sqlparse.NotEqual, sqlparse.Multiply: sqlparse.Multiply,
	sqlparse.Less: sqlparse.Greater, sqlparse.LessOrEqual: sqlparse.GreaterOrEqual,
	sqlparse.Greater: sqlparse.Less, sqlparse.GreaterOrEqual: sqlparse.LessOrEqual,
}

// binary puts a constant on the right, so that 5 < a is a > 5.
func (d *describer) binary(node *sqlparse.Binary) bool {
	_, startsWithConstant := node.Left.(*sqlparse.Literal)
	if !startsWithConstant || mirrored[node.Operator] == "" {
		d.write(node.Operator)
		return true
	}
	d.write(mirrored[node.Operator])
	sqlparse.Walk(node.Right, d.visit)
	sqlparse.Walk(node.Left, d.visit)
	return false
}

func (d *describer) call(call *sqlparse.Call) bool {
	d.write(call.Name)
	if d.level >= near {
		d.write(call.Distinct)
	}
	if d.level == exact || d.level == near && call.Distinct {
		return true
	}
	countsRows := call.Name == "COUNT" && call.Filter == nil && call.Over == nil &&
		(len(call.Arguments) == 0 || storedColumn(call.Arguments[0]) != nil)
	return !countsRows
}

// definition returns what an alias or a derived table's column stands for, or nil.
func definition(column *sqlparse.Column) sqlparse.Expression {
	target := column.Target
	if target.Item != nil {
		return target.Item.Expression
	}
	if target.Relation != nil && target.Relation.Query != nil {
		if outputs := sqlparse.Outputs(target.Relation.Query.Body); target.Position >= 0 && target.Position < len(outputs) {
			return outputs[target.Position].Expression
		}
	}
	return nil
}

// storedColumn follows aliases to a column of the schema. It returns nil for any other expression.
func storedColumn(expression sqlparse.Expression) *sqlparse.Column {
	for range sqlparse.MaxDepth {
		column, isColumn := expression.(*sqlparse.Column)
		if !isColumn || column.Target.Declaration() != nil {
			return column
		}
		expression = definition(column)
	}
	return nil
}

func columnName(column *sqlparse.Column) string {
	return identity(column.Target.Relation.Table) + "." + column.Target.Declaration().Name
}

// identity tells apart two tables of one name. Gold and answer are resolved against the same schema.
func identity(table *dataset.Table) string { return fmt.Sprintf("%s %p", table.Name, table) }
