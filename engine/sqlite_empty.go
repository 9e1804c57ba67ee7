package engine

import (
	"context"
	"strings"

	"textsql/dataset"
)

// IsEmpty reports whether a SQLite database has tables, and no row in any. Other engines' databases never count as empty.
func IsEmpty(ctx context.Context, database Database) bool {
	if database.Dialect() != dataset.SQLite {
		return false
	}
	tables, err := database.Query(ctx, `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`, Limits{})
	if err != nil || len(tables.Rows) == 0 {
		return false
	}
	var sql strings.Builder
	sql.WriteString("SELECT CASE")
	for _, table := range tables.Rows {
		sql.WriteString(" WHEN EXISTS (SELECT 1 FROM " + QuoteName(dataset.SQLite, asText(table[0])) + ") THEN 1")
	}
	found, err := database.Query(ctx, sql.String()+" END", Limits{})
	return err == nil && found.Rows[0][0] == nil
}
