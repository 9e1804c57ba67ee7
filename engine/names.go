package engine

import (
	"strings"
	"unicode/utf8"

	"textsql/dataset"
)

// QuoteName writes a table's or column's name so that the dialect reads it as it is.
func QuoteName(dialect dataset.Dialect, name string) string {
	quote := `"`
	if dialect == dataset.MySQL {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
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
	switch {
	case dialect == dataset.Postgres && isPlainName(name):
		// PostgreSQL folds ASCII letters only.
		return strings.Map(func(letter rune) rune {
			if 'A' <= letter && letter <= 'Z' {
				return letter - 'A' + 'a'
			}
			return letter
		}, name)
	case dialect == dataset.Oracle && isPlainName(name):
		return strings.ToUpper(name)
	case dialect == dataset.MySQL:
		// A MySQL name cannot end in a space.
		return strings.TrimRight(name, " ")
	default:
		return name
	}
}

func storedNames(dialect dataset.Dialect, names []string) []string {
	var stored []string
	for _, name := range names {
		stored = append(stored, StoredName(dialect, name))
	}
	return stored
}

func isPlainName(name string) bool {
	for i, letter := range name {
		starts := letter == '_' || letter >= utf8.RuneSelf || 'a' <= letter|0x20 && letter|0x20 <= 'z'
		continues := letter == '$' || '0' <= letter && letter <= '9'
		if !starts && (i == 0 || !continues) {
			return false
		}
	}
	return true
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
