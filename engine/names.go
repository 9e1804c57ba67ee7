package engine

import (
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// QuoteName writes a table's or column's name so that the dialect reads it as it is.
func QuoteName(dialect dataset.Dialect, name string) string {
	quote := `"`
	if dialect == dataset.MySQL {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

// SpellName is QuoteName for a name that needs quotes, and leaves any other bare.
func SpellName(dialect dataset.Dialect, name string) string {
	if sqlparse.NameIn(name, dialect).Quote == 0 {
		return name
	}
	return QuoteName(dialect, name)
}

func qualify(dialect dataset.Dialect, schema, table string) string {
	return QuoteName(dialect, schema) + "." + QuoteName(dialect, table)
}

func quoteNames(dialect dataset.Dialect, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = QuoteName(dialect, name)
	}
	return strings.Join(quoted, ", ")
}

// StoredName gives the name that a SQLite database, table or column has once
// migrated. A name that needs no quotes takes the case to which the engine folds
// unquoted names, so that any spelling finds it. Any other stays as declared,
// which is how a query has to spell it.
func StoredName(dialect dataset.Dialect, name string) string {
	// PostgreSQL cuts a longer name wherever it meets one.
	if longest := 63; dialect == dataset.Postgres && len(name) > longest {
		name = strings.ToValidUTF8(name[:longest], "")
	}
	// A MySQL name cannot end in a space.
	if dialect == dataset.MySQL {
		name = strings.TrimRight(name, " ")
	}
	return sqlparse.FoldName(name, dialect)
}

func storedNames(dialect dataset.Dialect, names []string) []string {
	var stored []string
	for _, name := range names {
		stored = append(stored, StoredName(dialect, name))
	}
	return stored
}

// findName returns the entry of names that spells name, or else one that does so in another case.
func findName(names []string, name string) (found string, ok bool) {
	for _, candidate := range names {
		if candidate == name {
			return candidate, true
		} else if !ok && strings.EqualFold(candidate, name) {
			found, ok = candidate, true
		}
	}
	return found, ok
}
