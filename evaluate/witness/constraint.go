package witness

import (
	"context"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// readConstraints takes from a CREATE TABLE statement what no pragma gives:
// collations, the formulas of generated columns, and checks.
func (t *table) readConstraints(statement string) {
	tokens, _ := sqlparse.Tokenize(statement, dataset.SQLite) // SQLite has accepted it.
	var current *column
	depth, opening := 0, 0
	for i, token := range tokens {
		switch {
		case token.Is("("):
			if depth++; depth == 2 {
				opening = i
			}
		case token.Is(")"):
			if depth--; depth != 1 {
				continue
			}
			group := statement[tokens[opening].Start:token.End]
			if word := tokens[opening-1]; word.Is("CHECK") {
				t.checks = append(t.checks, "CHECK "+group)
			} else if word.Is("AS") && current != nil {
				current.formula = " AS " + group
			}
		case depth != 1:
		case tokens[i-1].Is("("), tokens[i-1].Is(","):
			current = nil
			if positions := t.Positions([]string{token.Value}); positions != nil {
				current = t.columns[positions[0]]
			}
		case tokens[i-1].Is("COLLATE") && current != nil:
			if name := strings.ToUpper(token.Value); name == "NOCASE" || name == "RTRIM" {
				current.definition += " COLLATE " + name
			}
		}
	}
}

// rules is the text of the table's checks and formulas.
func (t *table) rules() string {
	text := strings.Join(t.checks, " ")
	for _, c := range t.columns {
		text += c.formula
	}
	return text
}

// namedIn returns the positions of the columns that a piece of SQL names.
func (t *table) namedIn(sql string) (positions []int) {
	tokens, _ := sqlparse.Tokenize(sql, dataset.SQLite) // SQLite or the parser has accepted it.
	named := map[string]bool{}
	for _, token := range tokens {
		named[strings.ToLower(token.Value)] = true
	}
	for position, c := range t.Columns {
		if named[strings.ToLower(c.Name)] {
			positions = append(positions, position)
		}
	}
	return positions
}

// dropUnusableRules handles checks and formulas that call a function of the database's
// own application. The columns that they name are left with their real values.
func (t *table) dropUnusableRules(ctx context.Context) {
	if t.rules() == "" {
		return
	}
	if empty, err := engine.BuildSQLite(ctx, t.definition); err == nil {
		empty.Close()
		return
	}
	for _, position := range t.namedIn(t.rules()) {
		c := t.columns[position]
		c.form = choices(slices.Concat(c.values, c.samples[:1]))
	}
	t.checks = nil
	for _, c := range t.columns {
		c.formula = ""
	}
	t.keep(func(int) bool { return true })
}

// accepts asks SQLite whether a row passes the table's checks, and fills in its generated cells.
func (t *table) accepts(row []dataset.Value) bool {
	if t.rules() == "" {
		return true
	}
	var script strings.Builder
	t.write(&script, [][]dataset.Value{row})
	ctx := context.Background() // One row takes no time.
	trial, err := engine.BuildSQLite(ctx, script.String())
	if err != nil {
		return false
	}
	defer trial.Close()
	if !slices.ContainsFunc(t.columns, func(c *column) bool { return c.formula != "" }) {
		return true
	}
	stored, err := trial.Query(ctx, "SELECT * FROM "+quote(t.Name), engine.Limits{})
	if err != nil {
		return false
	}
	for i, position := range t.kept {
		if c := t.columns[position]; c.formula != "" {
			row[position], _ = usable(stored.Rows[0][i])
			if row[position] == nil && c.NotNull {
				return false
			}
		}
	}
	return true
}
