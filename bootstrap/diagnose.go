package bootstrap

import (
	"fmt"
	"maps"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// diagnose names the first part in which a query differs from its gold, in the manner of the paper's Figure 8.
func diagnose(gold, sql string, schema *dataset.Schema, dialect dataset.Dialect) string {
	want, goldErr := sqlparse.ParseResolved(gold, schema, dialect)
	got, err := sqlparse.ParseResolved(sql, schema, dialect)
	if goldErr != nil || err != nil {
		return WrongRows
	}
	wanted, written := partsOf(want), partsOf(got)
	for _, cause := range []string{WrongTables, WrongJoin, WrongSelect, WrongFilter, WrongGroup, WrongOrder} {
		if !maps.Equal(wanted[cause], written[cause]) {
			return cause
		}
	}
	return WrongRows
}

// parts hold, for each cause, the set of what a query says there, free of aliases and order.
type parts map[string]map[string]bool

func (p parts) add(cause, text string) {
	if p[cause] == nil {
		p[cause] = map[string]bool{}
	}
	p[cause][text] = true
}

func partsOf(query *sqlparse.Query) parts {
	p := parts{}
	for _, output := range sqlparse.Outputs(query.Body) {
		p.add(WrongSelect, describe(output.Expression))
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.TableName:
			p.add(WrongTables, strings.ToLower(node.Name.Text))
		case *sqlparse.Join:
			p.addConditions(node.On)
		case *sqlparse.Select:
			p.addConditions(node.Where)
			p.add(WrongSelect, fmt.Sprint("distinct ", node.Distinct))
			p.add(WrongGroup, describe(node.Having))
			for _, key := range node.GroupBy {
				p.add(WrongGroup, describe(key))
			}
		case *sqlparse.Query:
			p.add(WrongOrder, describe(node.Limit)+describe(node.Offset))
		case *sqlparse.Ordering:
			p.add(WrongOrder, fmt.Sprint(describe(node.Expression), node.Descending))
		}
		return true
	})
	return p
}

// addConditions takes an equality of two columns for a join, in ON or in WHERE.
func (p parts) addConditions(condition sqlparse.Expression) {
	binary, _ := condition.(*sqlparse.Binary)
	switch {
	case condition == nil:
	case binary != nil && binary.Operator == sqlparse.And:
		p.addConditions(binary.Left)
		p.addConditions(binary.Right)
	case binary != nil && binary.Operator == sqlparse.Equal && isColumn(binary.Left) && isColumn(binary.Right):
		left, right := describe(binary.Left), describe(binary.Right)
		p.add(WrongJoin, min(left, right)+max(left, right))
	default:
		p.add(WrongFilter, describe(condition))
	}
}

func isColumn(expression sqlparse.Expression) bool {
	_, is := expression.(*sqlparse.Column)
	return is
}

// describe lists what an expression is made of. A subquery's parts are counted by themselves.
func describe(expression sqlparse.Expression) string {
	var text strings.Builder
	sqlparse.Walk(expression, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Query:
			return false
		case *sqlparse.Column:
			if column := node.Target.Declaration(); column != nil {
				fmt.Fprintf(&text, "%s.%s ", node.Target.Relation.Table.Name, column.Name)
			} else if node.Target.Item != nil {
				text.WriteString(describe(node.Target.Item.Expression))
			}
		case *sqlparse.Literal:
			fmt.Fprintf(&text, "%q ", node.Value)
		case *sqlparse.Binary:
			fmt.Fprintf(&text, "%s ", node.Operator)
		case *sqlparse.Call:
			fmt.Fprintf(&text, "%s %t ", node.Name, node.Distinct)
		case *sqlparse.In:
			fmt.Fprintf(&text, "in %t ", node.Not)
		default:
			fmt.Fprintf(&text, "%T ", node)
		}
		return true
	})
	return text.String()
}
