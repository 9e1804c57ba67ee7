package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/engine"
	"textsql/engine/enginetest"
)

func TestMigrateThenEvalWithTheSameURL(t *testing.T) {
	for _, url := range enginetest.URLs(t) {
		enginetest.Migrator(t, url)
		folder, id, taken := t.TempDir(), enginetest.NewID(t, url), enginetest.NewID(t, url)
		enginetest.Run(t, url, "CREATE SCHEMA "+taken, "CREATE TABLE "+taken+".mine(a INT)")
		var lines string
		for _, id := range []string{taken, id} {
			script := "CREATE TABLE T(a INTEGER, n INTEGER); INSERT INTO T VALUES (1, 1), (2, 'n/a')"
			if err := engine.CreateSQLite(t.Context(), filepath.Join(folder, "database", id+".sqlite"), script); err != nil {
				t.Fatal(err)
			}
			lines += fmt.Sprintf(`{"db_id": %q, "question": "q", "sql": "SELECT avg(a) FROM t"}`+"\n", id)
		}
		questions, predictions := filepath.Join(folder, "questions.jsonl"), filepath.Join(folder, "mine.sql")
		for path, content := range map[string]string{questions: lines + `{"db_id": "absent", "question": "q", "sql": "SELECT 1"}`, predictions: "SELECT avg(a) FROM t\n"} {
			if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
				t.Fatal(err)
			}
		}

		stdout, stderr, status := run(t, "migrate", questions, "--to", url)
		if status != 1 || !strings.Contains(stdout, id+": 1 tables, 2 rows, copied") || !strings.Contains(stdout, "n (INTEGER) becomes text") ||
			!strings.Contains(stderr, "no database to copy for absent") || !strings.Contains(stderr, taken+" already holds tables") {
			t.Errorf("got status %d:\n%s\n%s", status, stdout, stderr)
		}
		again := mustRun(t, "migrate", questions, "--to", url, "--only-db", id, "--jsonl")
		if !gjson.Get(again, "unchanged").Bool() || !strings.EqualFold(gjson.Get(again, "tables.0.columns.0.type").String(), "bigint") {
			t.Errorf("got %s", again)
		}
		if scored := mustRun(t, "eval", questions, predictions, "--only-db", id, "--engine", url, "--jsonl"); gjson.Get(scored, "verdict").String() != "match" {
			t.Errorf("got %s", scored)
		}

		file := filepath.Join(folder, "database", id+".sqlite")
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
		if err := engine.CreateSQLite(t.Context(), file, "CREATE TABLE T(a INTEGER, n INTEGER); INSERT INTO T VALUES (1, 1), (9, 'n/a')"); err != nil {
			t.Fatal(err)
		}
		for _, arguments := range [][]string{
			{"eval", questions, predictions},
			{"predict", questions, "--method", "lexical", "--out", filepath.Join(folder, "lexical.jsonl")},
		} {
			arguments = append(arguments, "--only-db", id, "--engine", url)
			if _, stderr, status := run(t, arguments...); status != 1 || !strings.Contains(stderr, "run 'textsql migrate' again") {
				t.Errorf("%s on a stale copy: status %d: %s", arguments[0], status, stderr)
			}
		}
		mustRun(t, "migrate", questions, "--to", url, "--only-db", id)
		mustRun(t, "eval", questions, predictions, "--only-db", id, "--engine", url)
	}
}
