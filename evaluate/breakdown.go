package evaluate

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// The parts of TREQS's breakdown of a MIMICSQL query, and the mean of their scores.
const (
	partAggregate       = "aggregate"
	partColumns         = "columns"
	partTables          = "tables"
	partConditions      = "conditions"
	partConditionValues = "condition_values"
	partsMean           = "mean"
)

// queryParts holds each part in lower case. It is nil for anything but one SELECT block.
type queryParts map[string][]string

func readParts(sql string, dialect dataset.Dialect) queryParts {
	query, err := sqlparse.Parse(sql, dialect)
	if err != nil {
		return nil
	}
	block, ok := query.Body.(*sqlparse.Select)
	if !ok {
		return nil
	}
	parts := queryParts{}
	add := func(part string, words ...string) {
		parts[part] = append(parts[part], strings.ToLower(strings.Join(words, "\x00")))
	}
	// MIMICSQL puts names and values alike in double quotes, so quotes say nothing.
	term := func(expression sqlparse.Expression) string {
		switch expression := expression.(type) {
		case *sqlparse.Column:
			return strings.TrimPrefix(expression.Table.Text+"."+expression.Name.Text, ".")
		case *sqlparse.Literal:
			return expression.Value
		}
		return sqlparse.Print(expression, dialect)
	}
	for _, item := range block.Items {
		selected := item.Expression
		if call, ok := selected.(*sqlparse.Call); ok && call.IsAggregate() {
			if add(partAggregate, call.Name); len(call.Arguments) == 1 {
				selected = call.Arguments[0]
			}
		}
		add(partColumns, term(selected))
	}
	sqlparse.Walk(block, func(node sqlparse.Node) bool {
		if table, ok := node.(*sqlparse.TableName); ok {
			add(partTables, table.Name.Text)
		}
		return true
	})
	var addConditions func(sqlparse.Expression)
	addConditions = func(condition sqlparse.Expression) {
		switch binary, ok := condition.(*sqlparse.Binary); {
		case ok && binary.Operator == sqlparse.And:
			addConditions(binary.Left)
			addConditions(binary.Right)
		case ok && binary.Operator.IsComparison():
			add(partConditions, term(binary.Left), string(binary.Operator))
			add(partConditionValues, term(binary.Left), string(binary.Operator), term(binary.Right))
		case condition != nil:
			add(partConditions, term(condition))
			add(partConditionValues, term(condition))
		}
	}
	addConditions(block.Where)
	slices.Sort(parts[partConditions])
	slices.Sort(parts[partConditionValues])
	return parts
}

// breakdown scores each part as a whole. A query that cannot be read has none right.
func breakdown(gold, predicted queryParts) map[string]bool {
	scores := map[string]bool{}
	for _, part := range []string{partAggregate, partColumns, partTables, partConditions, partConditionValues} {
		scores[part] = gold != nil && predicted != nil && slices.Equal(gold[part], predicted[part])
	}
	return scores
}
