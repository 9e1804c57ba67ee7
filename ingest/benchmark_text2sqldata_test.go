package ingest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/internal/testenv"
)

func TestGeoQuery(t *testing.T) {
	path := testenv.Data(t, "text2sql-data/data/geography.json")
	content, err := os.ReadFile(testenv.Data(t, "expected/text2sql-data/geography.jsonl"))
	check(t, err)
	lines := slices.Collect(strings.Lines(string(content)))
	for _, split := range []string{"", "test"} {
		source, selection := load(t, path, Options{Split: split})
		expect(t, "the database is missing", source.Locate("geography").Missing, false)
		var got, want []string
		for _, example := range selection.Examples {
			got = append(got, example.Question, example.SQL)
		}
		for _, line := range lines {
			if split == "" || gjson.Get(line, "split").Str == split {
				want = append(want, gjson.Get(line, "question").Str, gjson.Get(line, "sql").Str)
			}
		}
		expect(t, "examples of "+split, got, want)
		expect(t, "total", selection.Total, 877)
	}
	expectError(t, loadError(t, path, Options{Split: "tset"}), `no split "tset"`, "query-test")
}

func TestClassicSetWithoutItsDatabase(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "yelp-schema.csv", "Table Name, Field Name, Is Primary Key, Is Foreign Key, Type\nshop, id,   Y, n, int(11) NOT NULL\n-, -, -, -, -\nshop, price, n, n, decimal(5,2)\n")
	source, _ := load(t, write(t, folder, "yelp.json", `[{"query-split": "0", "sentences": [{"text": "Which?", "question-split": "3"}], "sql": ["SELECT id FROM shop"]}]`), Options{Split: "3"})
	schema, err := source.Schema(t.Context(), "yelp")
	check(t, err)
	expect(t, "tables", schema.Tables, []dataset.Table{
		{Name: "shop", PrimaryKey: []string{"id"}, Columns: []dataset.Column{{Name: "id", Type: "int(11)"}, {Name: "price", Type: "decimal(5,2)"}}},
	})
}
