package exactmatch_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/evaluate/exactmatch"
	"textsql/ingest"
	"textsql/internal/testcases"
	"textsql/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func smallSchema() *exactmatch.Schema {
	schema := &dataset.Schema{Tables: []dataset.Table{
		{Name: "t", Columns: []dataset.Column{{Name: "a"}, {Name: "b"}, {Name: "value"}}},
		{Name: "u", Columns: []dataset.Column{{Name: "a"}, {Name: "c"}},
			ForeignKeys: []dataset.ForeignKey{{Columns: []string{"a"}, Parent: "t", ParentColumns: []string{"a"}}}},
	}}
	return exactmatch.NewSchema(schema, schema)
}

func TestCases(t *testing.T) {
	for _, c := range testcases.Read(t, "testdata/matches.txt") {
		goldSQL, predicted, _ := strings.Cut(c.Input, " || ")
		gold := must(smallSchema().Gold(goldSQL))
		got := gold.Hardness
		if result := gold.Match(predicted); !result.Match {
			got += ": " + result.Reason
		}
		if got != c.Want {
			t.Errorf("%s: got %s", c.Place, got)
		}
	}
}

func TestSpiderDevEqualsTheOfficialScorer(t *testing.T) {
	source := must(ingest.Open(t.Context(), testenv.Data(t, "spider", "dev.json"), ingest.Options{}))
	defer source.Close()
	selection := must(source.Load())
	var golds []*exactmatch.Gold
	for _, example := range selection.Examples {
		schema := exactmatch.NewSchema(must(source.Schema(t.Context(), example.DatabaseID)), must(source.ListedSchema(example.DatabaseID)))
		golds = append(golds, must(schema.Gold(example.SQL)))
	}
	paths := must(filepath.Glob(testenv.Data(t, "predictions", "spider-dev", "*.sql")))
	if len(paths) != 6 {
		t.Fatalf("%d systems", len(paths))
	}
	for _, path := range paths {
		system := must(ingest.ReadPredictions(path, selection))
		lines := strings.Split(string(must(os.ReadFile(path))), "\n")
		decoder := json.NewDecoder(strings.NewReader(string(must(os.ReadFile(testenv.Data(t, "expected", "spider-dev", system.Name+".jsonl"))))))
		for i, gold := range golds {
			var official struct {
				Hardness string
				EM       bool
				Parsed   bool `json:"em_parsed"`
			}
			if err := decoder.Decode(&official); err != nil {
				t.Fatal(err)
			}
			result := gold.Match(system.Predictions[i].SQL)
			// The official grammar is given the line up to a tab, with any prose that follows the query.
			line, _, _ := strings.Cut(strings.TrimSpace(lines[i]), "\t")
			parsed := !strings.HasPrefix(gold.Match(line).Reason, "outside")
			if gold.Hardness != official.Hardness || result.Match != official.EM || parsed != official.Parsed {
				t.Errorf("%s %d: got %s %q, want %+v: %s", system.Name, i, gold.Hardness, result.Reason, official, system.Predictions[i].SQL)
			}
		}
	}
}

func FuzzMatchesItself(f *testing.F) {
	for _, c := range testcases.Read(f, "testdata/matches.txt") {
		_, predicted, _ := strings.Cut(c.Input, " || ")
		f.Add(predicted)
	}
	schema := smallSchema()
	f.Fuzz(func(t *testing.T, sql string) {
		if gold, err := schema.Gold(sql); err == nil && !gold.Match(sql).Match {
			t.Error(gold.Match(sql).Reason)
		}
	})
}
