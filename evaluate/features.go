package evaluate

import (
	"slices"

	"textsql/dataset"
	"textsql/sqlparse"
)

// features names, in order, the constructs that a gold uses anywhere. A gold that does not parse has none.
func features(sql string, dialect dataset.Dialect) []string {
	query, err := sqlparse.Parse(sql, dialect)
	if err != nil {
		return nil
	}
	var found []string
	note := func(feature string, present bool) {
		if present && !slices.Contains(found, feature) {
			found = append(found, feature)
		}
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Query:
			note("cte", len(node.With) > 0)
			note("order by", len(node.OrderBy) > 0)
			note("limit", node.Limit != nil)
		case *sqlparse.Select:
			note("distinct", node.Distinct)
			note("where", node.Where != nil)
			note("group by", len(node.GroupBy) > 0)
			note("having", node.Having != nil)
		case *sqlparse.Call:
			note("distinct", node.Distinct)
			note("aggregate", node.IsAggregate())
			note("window", node.Over != nil)
			note("case", node.Name == "IIF" || node.Name == "IF")
		case *sqlparse.Binary:
			note("arithmetic", slices.Contains([]sqlparse.Operator{sqlparse.Add, sqlparse.Subtract, sqlparse.Multiply, sqlparse.Divide}, node.Operator))
		case *sqlparse.In:
			note("subquery", node.Query != nil)
		case *sqlparse.Subquery, *sqlparse.Exists, *sqlparse.DerivedTable:
			note("subquery", true)
		case *sqlparse.Join:
			note("join", true)
		case *sqlparse.SetOperation:
			note("set operation", true)
		case *sqlparse.Like:
			note("like", true)
		case *sqlparse.Case:
			note("case", true)
		}
		return true
	})
	slices.Sort(found)
	return found
}
