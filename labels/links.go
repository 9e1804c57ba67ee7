package labels

import (
	"textsql/dataset"
	"textsql/sqlparse"
)

// Items names every item of a schema in the order of its markers. See [sqlparse.Items].
func Items(schema *dataset.Schema) []string { return sqlparse.Items(schema) }

// Links returns the items that a query uses, sorted by name. See [sqlparse.Links].
func Links(sql string, schema *dataset.Schema, dialect dataset.Dialect) ([]string, error) {
	return sqlparse.Links(sql, schema, dialect)
}
