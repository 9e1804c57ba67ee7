package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/engine"
)

func TestEvalScoresCandidatesAndCost(t *testing.T) {
	folder := t.TempDir()
	path := func(name string) string { return filepath.Join(folder, name) }
	if err := engine.CreateSQLite(t.Context(), path("d.sqlite"), "CREATE TABLE t (a)"); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"questions.jsonl": `{"id": "x", "db_id": "d", "question": "Two?", "sql": "SELECT 2"} {"id": "y", "db_id": "d", "question": "Three?", "sql": "SELECT 3"}`,
		"mine.jsonl": `{"sql": "SELECT 1", "candidates": ["SELECT no", "SELECT no", "SELECT 1", "SELECT 1 + 1", "SELECT 2"], "cost": 0.002}
			{"sql": "SELECT 1 + 2", "candidates": ["SELECT 3", "SELECT 4", "SELECT 2 + 2"], "cost": 0.003}`,
	} {
		if err := os.WriteFile(path(name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	mustRun(t, "eval", path("questions.jsonl"), path("mine.jsonl"), "--out", path("run"))
	records := recordsOf(t, path("run/records.jsonl"))
	for i, want := range []string{
		`["x",false,[false,false,false,true,true],true,[false,false,false,false,true]]`,
		`["y",true,[true,false,false],false,[true,true,false]]`,
	} {
		if got := records[i].Get("[id,ex,ex_candidates,ex_vote,ex_vote_at]").Raw; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	mustRun(t, "report", path("run"), "--metrics", "ex_first,ex_vote,pass@2,cost", "--out", path("table.md"))
	// Pass@2 is the mean of 7/10 and 2/3.
	for _, want := range []string{"Pass@2", "68.3", "Cost per 1,000", "2.50"} {
		if table := contentOf(t, path("table.md")); !strings.Contains(table, want) {
			t.Errorf("no %s in\n%s", want, table)
		}
	}
}
