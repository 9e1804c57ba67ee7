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

// QuoteTable is QuoteName for a table, with its schema if that is not the default.
func QuoteTable(dialect dataset.Dialect, table *dataset.Table) string {
	if table.Schema == "" {
		return QuoteName(dialect, table.Name)
	}
	return qualify(dialect, table.Schema, table.Name)
}

// SpellTable is SpellName for a table, with its schema if that is not the default.
func SpellTable(dialect dataset.Dialect, table *dataset.Table) string {
	if table.Schema == "" {
		return SpellName(dialect, table.Name)
	}
	return SpellName(dialect, table.Schema) + "." + SpellName(dialect, table.Name)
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
	index := dataset.IndexOfName(names, name, func(name *string) string { return *name })
	if index < 0 {
		return "", false
	}
	return names[index], true
}
