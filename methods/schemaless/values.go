package schemaless

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"textsql/engine"
	"textsql/retriever/values"
)

// closedNovelty is the novelty below which the training values of a column seem to be all that it has.
const closedNovelty = 0.15

// knownValues are the values of one column: those of the training queries, most frequent first, then the database's.
type knownValues struct {
	alphabet *alphabet
	values   []knownValue
	byForm   map[string][]string
	// decimal says that every training value is a quoted whole number with ".0", which the model need not write.
	decimal bool
	// novelty is the chance that a new query has a value that is not known (Good-Turing).
	novelty float64
	// read says that the database's values have been added.
	read       bool
	vocabulary values.Vocabulary
}

type knownValue struct{ value, form string }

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
	known.vocabulary.Closed = known.novelty < closedNovelty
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
		k.values = append(k.values, knownValue{value, form})
		k.vocabulary.Add(form)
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
		if err := c.openIndex(ctx, database); err != nil {
			return err
		}
		known, table := c.known(t.column), c.Schema.Tables[t.column.table-1]
		cells, complete := c.cells.Column(table.FullName(), table.Columns[t.column.column-1].Name)
		known.read, known.vocabulary.Complete = true, complete
		for _, cell := range cells {
			known.add(cell)
		}
		// A training query may have a value in a case that matches no row.
		absent := func(value string) bool { _, found := slices.BinarySearch(cells, value); return !found }
		for form, spellings := range known.byForm {
			if stored := slices.DeleteFunc(slices.Clone(spellings), absent); len(stored) > 0 {
				known.byForm[form] = stored
			}
		}
	}
	return nil
}

func (c *codec) openForHints(ctx context.Context, database engine.Database) error {
	if database == nil || !c.Hints {
		return nil
	}
	return c.openIndex(ctx, database)
}

func (c *codec) openIndex(ctx context.Context, database engine.Database) error {
	if c.cells != nil {
		return nil
	}
	// The model's own schema may be that of a tables file.
	schema, err := database.Schema(ctx)
	if err == nil {
		c.cells, err = values.Open(ctx, database, schema)
	}
	return err
}

// spell undoes folding: from a known value, else from the question, else by the column's usual case.
func (k *knownValues) spell(form string, question folded) string {
	if spellings := k.byForm[form]; spellings != nil {
		// Of several that differ only in case, the question may show which is meant.
		asked := func(value string) bool { return values.FindExactly(question.original, value).Likeness > 0 }
		return spellings[max(0, slices.IndexFunc(spellings, asked))]
	}
	if k.decimal && isDigits(form) {
		return form + ".0"
	}
	core := strings.Trim(form, "%") // A pattern's wildcards are not in the question.
	if found := values.FindExactly(question.text, core); found.Likeness > 0 {
		form = strings.Replace(form, core, question.source(found.Start, found.End), 1)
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
				if i == 0 || everyWord && !values.IsWordCharacter(characters[i-1]) && characters[i-1] != '\'' {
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
