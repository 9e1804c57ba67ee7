package transpile

import (
	"fmt"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// A probe looks in the SQLite database for a value that a translation would get wrong.
// In each, %[1]s is the value and %[2]s its table.
const (
	// findOddMoment finds what SQLite reads as a time and the form read_moment does not.
	findOddMoment = `SELECT %[1]s FROM %[2]s WHERE julianday(%[1]s) IS NOT NULL AND (%[1]s NOT GLOB '*[-:]*' OR %[1]s GLOB '*:*[+-]*'
OR %[1]s GLOB '????-*' AND date(substr(%[1]s, 1, 10), '+0 days') <> substr(%[1]s, 1, 10)) LIMIT 1`
	// findNumberAsText finds text that equals a number once the cast's affinity has converted it.
	findNumberAsText = `SELECT %[1]s FROM %[2]s WHERE typeof(%[1]s) = 'text' AND %[1]s = CAST(%[1]s AS NUMERIC) LIMIT 1`
	// findExponent finds text that starts with a number such as 1e3.
	findExponent = `SELECT %[1]s FROM %[2]s WHERE ltrim(%[1]s, ' +-.0123456789') GLOB '[eE][-+0-9]*' LIMIT 1`
)

// probe returns what a query finds among the values of v, or nil. It reports whether it could look:
// that needs the database, and a value that comes from single rows of one table.
func (t *translation) probe(query string, v value) (found dataset.Value, looked bool) {
	if t.read == nil {
		return nil, false
	}
	if v.origin != nil {
		found, _ = v.origin.probes.Get(query, func() (dataset.Value, error) {
			return t.firstCell(aboutColumn(query, v.origin.table, v.origin.column), wholeTable), nil
		})
		return found, true
	}
	table := onlyTable(v.source)
	if table == "" {
		return nil, false
	}
	// The expression may come from a model, so it gets the usual limits.
	return t.firstCell(fmt.Sprintf(query, "("+sqlparse.Print(v.source, dataset.SQLite)+")", table), engine.Limits{}), true
}

func (t *translation) firstCell(query string, limits engine.Limits) (cell dataset.Value) {
	t.mustRead(func(database engine.Database) error {
		result, err := database.Query(t.ctx, query, limits)
		if err == nil && len(result.Rows) > 0 {
			cell = result.Rows[0][0]
		}
		return err
	})
	return cell
}

// onlyTable returns the FROM clause under which an expression can be computed by itself, or "".
func onlyTable(expression sqlparse.Expression) string {
	if expression == nil {
		return ""
	}
	var only *sqlparse.Relation
	standsAlone := true
	sqlparse.Walk(expression, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Query:
			standsAlone = false
		case *sqlparse.Call:
			standsAlone = standsAlone && node.Over == nil && !node.IsAggregate()
		case *sqlparse.Column:
			relation := node.Target.Relation
			standsAlone = standsAlone && relation != nil && relation.Table != nil && (only == nil || only == relation)
			only = relation
		}
		return standsAlone
	})
	switch {
	case !standsAlone:
		return ""
	case only == nil:
		return "(SELECT 1)"
	}
	return engine.QuoteName(dataset.SQLite, only.Table.Name) + " AS " + engine.QuoteName(dataset.SQLite, only.Name)
}

// requirePlainMoments refuses text with a time-zone offset, a Julian day, or a day that its month lacks.
func (t *translation) requirePlainMoments(v value) {
	if found, _ := t.probe(findOddMoment, v); found != nil {
		t.unsupported("%.60v read as a date", found)
	}
}

// noteExponents asks for the longer forms, unless the text is known to have no exponent.
func (t *translation) noteExponents(v value) {
	if t.lacksPatterns && !t.exponents {
		found, looked := t.probe(findExponent, v)
		t.exponents = found != nil || !looked
	}
}

// rankOfMixed sorts a mixed value's numbers by size, and its text above them.
func (t *translation) rankOfMixed(v value) sqlparse.Expression {
	t.requireDistinctTexts(v)
	return t.form("comparable", v)
}

// requireDistinctTexts refuses a mixed value that may hold both 1 and '1', which are the same in the target.
func (t *translation) requireDistinctTexts(v value) {
	for _, part := range v.texts {
		t.requireNoNumberIn(part)
	}
}

// requireNoNumberIn refuses text that looks like a number, or may.
func (t *translation) requireNoNumberIn(v value) {
	var suspect bool
	if content, isConstant := constantText(v); isConstant {
		_, suspect = numberIn(content)
	} else {
		found, looked := t.probe(findNumberAsText, v)
		suspect = found != nil || !looked
	}
	if suspect {
		t.unsupported("comparing or sorting a mix of numbers and text, where the text may look like a number: cast them to one type")
	}
}
