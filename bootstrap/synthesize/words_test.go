package synthesize

import (
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest/sample"
	"textsql/internal/testcases"
	"textsql/sqlparse"
)

func TestNamesBecomeWords(t *testing.T) {
	for _, one := range testcases.Read(t, "testdata/words.txt") {
		table, name, _ := strings.Cut(one.Input, ".")
		c := newCatalog(&dataset.Schema{Tables: []dataset.Table{{Name: table, Columns: []dataset.Column{{Name: name}}}}}, dataset.SQLite)
		column := c.tables[0].columns[0]
		if got := column.table.noun + " / " + column.name + " / " + column.short; got != one.Want {
			t.Errorf("%s: %s", one.Place, got)
		}
	}
}

// writeSample returns the sample's questions, and the file of one of its databases.
func writeSample(t *testing.T, id string) (questions, database string) {
	t.Helper()
	paths, err := sample.Write(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return paths.Questions, filepath.Join(paths.Databases, id, id+".sqlite")
}

func studied(t *testing.T, path string) *catalog {
	t.Helper()
	database, err := engine.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	schema, err := database.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c := newCatalog(schema, dataset.SQLite)
	if _, err := c.sample(t.Context(), database, engine.Limits{}); err != nil {
		t.Fatal(err)
	}
	return c.study()
}

func TestQueriesAreWorded(t *testing.T) {
	_, path := writeSample(t, "bookshop")
	c := studied(t, path)
	for _, one := range testcases.Read(t, "testdata/wordings.txt") {
		query, err := sqlparse.ParseResolved(one.Input, c.schema, dataset.SQLite)
		if err != nil {
			t.Fatalf("%s: %v", one.Place, err)
		}
		want, isRefused := strings.CutPrefix(one.Want, "!")
		said := ""
		for seed := 0; seed < 5000 && !strings.Contains(said, want); seed++ {
			if err = attempt(func() { said = c.word(query, newDice(seed, 0), false) }); err != nil {
				said = err.Error()
			}
		}
		if !strings.Contains(said, want) || isRefused != (err != nil) {
			t.Errorf("%s: %s", one.Place, said)
		}
	}
}
