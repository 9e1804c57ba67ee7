package transpile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// A collation is how a column compares text (https://www.sqlite.org/datatype3.html, section 7).
// Migration copies none, so a translation folds case itself.
type collation uint8

const (
	noCollation collation = iota // of all that is not a column
	binary
	noCase
	otherCollation
)

func statedCollation(collate *sqlparse.Collate) collation {
	return cmp.Or(map[string]collation{"BINARY": binary, "NOCASE": noCase}[strings.ToUpper(collate.Collation.Text)], otherCollation)
}

// ignoresCase applies the first collation that is set.
func (t *translation) ignoresCase(collations ...collation) bool {
	for _, found := range collations {
		if found == otherCollation {
			t.unsupported("a comparison under a collation other than BINARY and NOCASE")
		} else if found != noCollation {
			return found == noCase
		}
	}
	return false
}

// requireBinary refuses what keeps one of several texts that compare as equal, or must order them.
func (t *translation) requireBinary(what string, values ...value) {
	if slices.ContainsFunc(values, func(v value) bool { return t.ignoresCase(v.collation) }) {
		t.unsupported("%s of a column with COLLATE NOCASE", what)
	}
}

// folded gives texts that are equal under v's own collation one spelling.
func (t *translation) folded(v value) value { return t.foldIf(t.ignoresCase(v.collation), v) }

// keepsCollation reports whether an expression has that of a column within it.
func keepsCollation(expression sqlparse.Expression) bool {
	switch e := expression.(type) {
	case *sqlparse.Unary:
		return e.Operator == sqlparse.Add
	case *sqlparse.Column, *sqlparse.Cast:
		return true
	}
	return false
}

// SQLite has no pragma for a column's collation, but a compound query applies it:
// five of these texts are distinct under BINARY, and four under NOCASE.
const collationProbe = `SELECT count(*) FROM (SELECT %[1]s FROM %[2]s WHERE 0
UNION SELECT 'a' UNION SELECT 'A' UNION SELECT 'b' UNION SELECT 'b ' UNION SELECT 'b  ')`

const findVariants = `SELECT 1 WHERE (SELECT count(DISTINCT %[1]s) < count(DISTINCT %[1]s COLLATE BINARY) FROM %[2]s)`

// readCollations sets those of a table's columns.
func readCollations(ctx context.Context, database engine.Database, table *dataset.Table, columns []traits) error {
	declared, err := database.Query(ctx, "SELECT 1 FROM sqlite_master WHERE sql LIKE '%collate%'", engine.Limits{})
	if err != nil || len(declared.Rows) == 0 {
		return err
	}
	for i, column := range table.Columns {
		if columns[i].kind != text && columns[i].kind != mixed {
			continue
		}
		switch counted, err := database.Query(ctx, aboutColumn(collationProbe, table, column), engine.Limits{}); {
		case errors.Is(err, engine.ErrUnavailable), ctx.Err() != nil:
			return err
		case err == nil && counted.Rows[0][0] == int64(5):
		case err == nil && counted.Rows[0][0] == int64(4):
			variants, err := database.Query(ctx, aboutColumn(findVariants, table, column), wholeTable)
			if err != nil {
				return err
			}
			columns[i].collation, columns[i].oneSpelling = noCase, len(variants.Rows) == 0
		default:
			columns[i].collation = otherCollation
		}
	}
	return nil
}

func aboutColumn(query string, table *dataset.Table, column dataset.Column) string {
	return fmt.Sprintf(query, engine.QuoteName(dataset.SQLite, column.Name), engine.QuoteName(dataset.SQLite, table.Name))
}

// replaceLetters changes the case of ASCII letters alone, in an engine that lacks TRANSLATE.
func replaceLetters(from, to string) string {
	form := "_1"
	for i := range from {
		form = fmt.Sprintf("REPLACE(%s, '%c', '%c')", form, from[i], to[i])
	}
	return form
}
