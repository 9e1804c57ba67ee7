package engine

import (
	"regexp"

	"textsql/dataset"
	"textsql/sqlparse"
)

// MySQL's information_schema holds only what the login has some right to.
var mysqlCatalog = catalog{
	listSchemas: "SELECT schema_name FROM information_schema.schemata",
	listOwnSchemas: `
SELECT schema_name FROM information_schema.schemata
WHERE schema_name NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')
  AND schema_name NOT IN (SELECT table_schema FROM information_schema.tables WHERE table_name = '%[1]s')`,
	// The comment of every view is VIEW.
	listTables: `
SELECT table_name, table_type = 'VIEW', table_schema, 0, IF(table_type = 'VIEW', NULL, table_comment)
FROM information_schema.tables WHERE table_schema IN (%[1]s) ORDER BY table_name`,
	listColumns: `
SELECT table_name, column_name, CAST(column_type AS CHAR), is_nullable = 'NO', table_schema, CAST(column_comment AS CHAR), NULL,
  IF(column_type LIKE 'enum(%%' OR column_type LIKE 'set(%%', CAST(column_type AS CHAR), NULL)
FROM information_schema.columns WHERE table_schema IN (%[1]s) ORDER BY ordinal_position`,
	// Unlike key_column_usage, statistics has the whole of a primary key when the login may read only a part.
	listKeys: `
SELECT table_name, index_name, column_name, NULL, NULL, seq_in_index, table_schema, NULL
FROM information_schema.statistics WHERE table_schema IN (%[1]s) AND index_name = 'PRIMARY'
UNION ALL SELECT table_name, constraint_name, column_name, referenced_table_name, referenced_column_name, ordinal_position,
  table_schema, referenced_table_schema
FROM information_schema.key_column_usage
WHERE table_schema IN (%[1]s) AND referenced_table_name IS NOT NULL
ORDER BY 7, 1, 2, 6`,
	labels: func(declared string) (labels []string) {
		tokens, _ := sqlparse.Tokenize(declared, dataset.MySQL)
		for _, token := range tokens {
			if token.Kind == sqlparse.TokenString {
				labels = append(labels, token.Value)
			}
		}
		return labels
	},

	firstCells: "SELECT %[1]s FROM %[2]s WHERE %[1]s IS NOT NULL LIMIT %[3]d",
	// A reader has no right to EXPLAIN a view.
	selectFromView: "SELECT /*+ SET_VAR(max_join_size = 100000) SET_VAR(sql_big_selects = OFF) */",
	shorten:        []shortening{{regexp.MustCompile(`^((medium|long)?(text|blob)|json)$`), "LEFT(%[1]s, %[2]d)"}},
}
