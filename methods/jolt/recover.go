package jolt

import (
	"context"
	"slices"

	"textsql/predict"
	"textsql/sqlparse"
)

// recoverValues replaces each string that a query tests a column against by the cell that the model most likely meant.
func recoverValues(ctx context.Context, request predict.Request, sql string) (string, error) {
	compared := comparedStrings(request, sql)
	if request.Values == nil || len(compared) == 0 {
		return sql, nil
	}
	index, err := request.Values(ctx)
	if index == nil || err != nil {
		return sql, err
	}
	// From the end, so that the places of the others stay right.
	slices.SortFunc(compared, func(a, b comparison) int { return b.Start - a.Start })
	for _, c := range compared {
		if cell := index.Recover(c.column.Target.Relation.Table.FullName(), c.column.Target.Declaration().Name, c.Value, request.Question); cell != c.Value {
			sql = sql[:c.Start] + sqlparse.QuoteString(cell, request.Dialect) + sql[c.End:]
		}
	}
	return withValuesMoved(request, index, sql), nil
}

// A comparison is a string that =, <> or IN compares with a column of the schema.
type comparison struct {
	*sqlparse.Literal
	column     *sqlparse.Column
	isEquality bool
}

func comparedStrings(request predict.Request, sql string) (compared []comparison) {
	query, err := sqlparse.ParseResolved(sql, request.Schema, request.Dialect)
	if err != nil {
		return nil
	}
	add := func(isEquality bool, operand sqlparse.Expression, values ...sqlparse.Expression) {
		column, isColumn := operand.(*sqlparse.Column)
		for _, value := range values {
			if literal, ok := value.(*sqlparse.Literal); ok && isColumn && literal.Kind == sqlparse.StringLiteral && column.Target.Declaration() != nil {
				compared = append(compared, comparison{literal, column, isEquality})
			}
		}
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Binary:
			if node.Operator == sqlparse.Equal || node.Operator == sqlparse.NotEqual {
				add(node.Operator == sqlparse.Equal, node.Left, node.Right)
				add(node.Operator == sqlparse.Equal, node.Right, node.Left)
			}
		case *sqlparse.In:
			add(false, node.Operand, node.List...)
		}
		return true
	})
	return compared
}
