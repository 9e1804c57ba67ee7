package schemaless

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// Limits on the distinct values that are taken from one column of a database.
const (
	maxDatabaseValues = 50_000
	maxValueBytes     = 255
)

// knownValues are the values of one column: those of the training queries, most frequent first, then the database's.
type knownValues struct {
	alphabet *alphabet
	values   []knownValue
	byForm   map[string][]string
	// decimal says that every training value is a quoted whole number with ".0", which the model need not write.
	decimal bool
	// novelty is the chance that a new query has a value that is not known (Good-Turing).
	novelty float64
	// read says that the database has been asked for its values, and complete that it gave them all.
	read, complete bool
}

type knownValue struct {
	value, form string
	bigrams     bigrams
}

func (c *codec) known(column place) *knownValues {
	if known, ok := c.columns[column]; ok {
		return known
	}
	counts := tally(c.Values[c.columnName(column)])
	known := &knownValues{alphabet: c.alphabet, byForm: map[string][]string{}, decimal: len(counts) > 0 && column != place{}}
	single, total := 1, 1
	for value, count := range counts {
		whole, ok := strings.CutSuffix(value, ".0")
		known.decimal = known.decimal && ok && isDigits(whole)
		total += count
		if count == 1 {
			single++
		}
	}
	known.novelty = float64(single) / float64(total)
	for _, value := range counts.ranked() {
		known.add(value)
	}
	c.columns[column] = known
	return known
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func (k *knownValues) add(value string) {
	if form := k.written(value); !slices.Contains(k.byForm[form], value) {
		k.byForm[form] = append(k.byForm[form], value)
		k.values = append(k.values, knownValue{value, form, bigramsOf(form)})
	}
}

// written returns a value as the model writes it.
func (k *knownValues) written(value string) string {
	if k.decimal {
		value = strings.TrimSuffix(value, ".0")
	}
	return k.alphabet.fold(value).text
}

// readDatabase adds the text values of each column that the terms test for equality, once.
func (c *codec) readDatabase(ctx context.Context, database engine.Database, terms []term) error {
	for _, t := range terms {
		if database == nil || t.kind != textTerm || !t.equality || c.known(t.column).read {
			continue
		}
		known, table := c.known(t.column), c.Schema.Tables[t.column.table-1]
		known.read = true
		result, err := database.Query(ctx, distinctValues(table.Name, table.Columns[t.column.column-1].Name, database.Dialect()), engine.Limits{})
		if errors.Is(err, engine.ErrTimeout) || errors.Is(err, engine.ErrTooLarge) {
			continue // Such a column is left to the question and the training values.
		} else if err != nil {
			return fmt.Errorf("cannot read the values of %s: %w", c.columnName(t.column), err)
		}
		var values []string
		for _, row := range result.Rows {
			if value, ok := row[0].(string); ok && len(value) <= maxValueBytes {
				values = append(values, value)
			}
		}
		slices.Sort(values) // A server may return them in any order, and runs must repeat.
		for _, value := range values {
			known.add(value)
		}
		// A training query may have a value in a case that matches no row.
		absent := func(value string) bool { _, found := slices.BinarySearch(values, value); return !found }
		for form, spellings := range known.byForm {
			if stored := slices.DeleteFunc(slices.Clone(spellings), absent); len(stored) > 0 {
				known.byForm[form] = stored
			}
		}
		known.complete = len(result.Rows) < maxDatabaseValues
	}
	return nil
}

func distinctValues(table, column string, dialect dataset.Dialect) string {
	return sqlparse.Print(&sqlparse.Query{
		Body: &sqlparse.Select{
			Distinct: true,
			Items:    []*sqlparse.SelectItem{{Expression: &sqlparse.Column{Name: sqlparse.Name{Text: column, Quote: '"'}}}},
			From:     &sqlparse.TableName{Name: sqlparse.Name{Text: table, Quote: '"'}},
		},
		Limit: &sqlparse.Literal{Kind: sqlparse.NumberLiteral, Value: strconv.Itoa(maxDatabaseValues)},
	}, dialect)
}

// spell undoes folding: from a known value, else from the question, else by the column's usual case.
func (k *knownValues) spell(form string, question folded) string {
	if spellings := k.byForm[form]; spellings != nil {
		// Of several that differ only in case, the question may show which is meant.
		asked := func(value string) bool { return findExactly(question.original, value).likeness > 0 }
		return spellings[max(0, slices.IndexFunc(spellings, asked))]
	}
	if k.decimal && isDigits(form) {
		return form + ".0"
	}
	core := strings.Trim(form, "%") // A pattern's wildcards are not in the question.
	if found := findExactly(question.text, core); found.likeness > 0 {
		form = strings.Replace(form, core, question.source(found.start, found.end), 1)
	}
	if form != strings.ToLower(form) {
		return form
	}
	return k.usualCase()(form)
}

// usualCase returns the change of case that gives the most known values.
func (k *knownValues) usualCase() func(string) string {
	const enough = 200
	capitalize := func(everyWord bool) func(string) string {
		return func(text string) string {
			characters := []rune(text)
			for i := range characters {
				if i == 0 || everyWord && !isWordCharacter(characters[i-1]) && characters[i-1] != '\'' {
					characters[i] = unicode.ToUpper(characters[i])
				}
			}
			return string(characters)
		}
	}
	best, most := strings.ToLower, -1
	for _, change := range []func(string) string{strings.ToLower, strings.ToUpper, capitalize(false), capitalize(true)} {
		fits := 0
		for _, known := range k.values[:min(enough, len(k.values))] {
			if change(strings.ToLower(known.value)) == known.value {
				fits++
			}
		}
		if fits > most {
			best, most = change, fits
		}
	}
	return best
}
