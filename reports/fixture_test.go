package reports

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/evaluate"
	"textsql/internal/testenv"
)

// newRun scores systems written as "name:1101", with a digit for each example
// that says whether it is right. Even examples are easy, and odd ones hard.
func newRun(name string, systems ...string) *evaluate.Run {
	run := &evaluate.Run{
		Rule: evaluate.Spider, RuleVersion: 1, LinkThreshold: 0.5,
		Provenance: dataset.Provenance{Engines: map[string]string{"sqlite": "3.50"}},
	}
	for _, text := range systems {
		cut := strings.LastIndex(text, ":")
		system := evaluate.System{Name: text[:cut], Engine: dataset.SQLite}
		for i, digit := range text[cut+1:] {
			if i == len(run.Examples) {
				run.Examples = append(run.Examples, &evaluate.Example{
					Index: i, DatabaseID: "shop", Question: fmt.Sprintf("Which item has code%d?", i), Hardness: []string{"easy", "hard"}[i%2],
					Gold: fmt.Sprint("SELECT name FROM item WHERE code = ", i), GoldLinks: []string{"item.name", "item.code"},
					GoldResult: &evaluate.Preview{Columns: []string{"name"}, Rows: [][]string{{"'pen'"}}, RowCount: 1},
				})
			}
			right, example := digit == '1', run.Examples[i]
			record := evaluate.Record{
				Example: example, System: system.Name, Engine: system.Engine, Index: i,
				Prediction: example.Gold, Result: example.GoldResult, Verdict: evaluate.Match, EX: &right, EXStrict: &right, LFA: right,
			}
			if !right {
				record.Prediction, record.Verdict, record.Reason = strings.Replace(example.Gold, "name", "price", 1), evaluate.Mismatch, "the rows differ"
				record.Result = &evaluate.Preview{Columns: []string{"price"}, Rows: [][]string{{"2.5"}}, RowCount: 7}
			}
			system.Records = append(system.Records, record)
		}
		run.Systems = append(run.Systems, system)
	}
	run.Dataset = evaluate.Dataset{Name: name, Digest: fmt.Sprint(name, len(run.Examples)), Size: len(run.Examples)}
	return run
}

// withLinkScores makes the first system miss item.code wherever it is wrong.
func withLinkScores(run *evaluate.Run) *evaluate.Run {
	for i := range run.Systems[0].Records {
		record := &run.Systems[0].Records[i]
		record.LinkScores = map[string]float64{"item.name": 0.9, "item.code": 0.8, "item.price": 0.3}
		if !*record.EX {
			record.LinkScores["item.code"] = 0.2
		}
	}
	return run
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func written(t *testing.T, format Format, table *Table) string {
	t.Helper()
	var out strings.Builder
	if err := WriteTables(&out, format, table); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// program runs an outside program in folder, and returns what it prints.
func program(t *testing.T, folder, name string, arguments ...string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		testenv.Missing(t, "install "+name)
	}
	command := exec.CommandContext(t.Context(), name, arguments...)
	command.Dir = folder
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
	return string(output)
}
