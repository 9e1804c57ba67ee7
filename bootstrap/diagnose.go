package bootstrap

import (
	"cmp"

	"textsql/dataset"
	"textsql/evaluate/cause"
)

// WrongValue is the cause of code that differs from its gold in a constant.
const WrongValue = "wrong value"

var wrongParts = map[cause.Cause]string{
	cause.Tables: WrongTables, cause.Joins: WrongJoin, cause.SelectList: WrongSelect, cause.Conditions: WrongFilter,
	cause.Values: WrongValue, cause.Grouping: WrongGroup, cause.Order: WrongOrder,
}

// diagnose names the first part in which a query differs from its gold, in the manner of the paper's Figure 8.
func diagnose(gold, sql string, schema *dataset.Schema, dialect dataset.Dialect) string {
	found := cause.Find(schema, cause.Query{SQL: sql, Dialect: dialect}, cause.Query{SQL: gold, Dialect: dialect})
	return cmp.Or(wrongParts[found], WrongRows)
}
