package evaluate

import (
	"maps"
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
	found := map[string]bool{}
	note := func(feature string, present bool) {
		if present {
			found[feature] = true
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
			found["subquery"] = true
		case *sqlparse.Join:
			found["join"] = true
		case *sqlparse.SetOperation:
			found["set operation"] = true
		case *sqlparse.Like:
			found["like"] = true
		case *sqlparse.Case:
			found["case"] = true
		}
		return true
	})
	return slices.Sorted(maps.Keys(found))
}
