package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/ingest/sample"
)

func TestORMRoundTripScoresInFull(t *testing.T) {
	folder := t.TempDir()
	paths, err := sample.Write(t.Context(), filepath.Join(folder, "sample"))
	if err != nil {
		t.Fatal(err)
	}
	code, compiled := filepath.Join(folder, "code.jsonl"), filepath.Join(folder, "compiled.jsonl")
	mustRun(t, "orm", "from-sql", paths.Questions, "--only-db", "college", "--out", code)
	mustRun(t, "orm", "compile", code, "--databases", paths.Databases, "--out", compiled)
	verdicts := mustRun(t, "eval", paths.Questions, compiled, "--only-db", "college", "--jsonl")
	if lines := strings.Count(verdicts, "\n"); lines == 0 || strings.Count(verdicts, `"verdict":"match"`) != lines {
		t.Errorf("not every query matches its gold:\n%s", verdicts)
	}
}

func TestORMCommands(t *testing.T) {
	folder := t.TempDir()
	paths, err := sample.Write(t.Context(), filepath.Join(folder, "sample"))
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(folder, "code.json")
	compile := []string{"orm", "compile", file, "--databases", paths.Databases}
	const good = `{"db_id": "bookshop", "code": "stmt = select(book.title).limit(1)"}`
	for _, test := range []struct {
		content   string
		arguments []string
		status    int
		want      string
	}{
		{good, compile, 0, `{"index":0,"sql":"SELECT book.title FROM book LIMIT 1","error":""}`},
		{good, append(compile, "--out", "-"), 0, `{"index":0,`},
		{good, append(compile, "--to", "sqlserver"), 0, "TOP"},
		{`[{"db_id": "bookshop", "SQL": "SELECT 2", "query": "  stmt = select(1)"}]`, compile, 0, `"sql":"SELECT 1"`},
		{good + `{"db_id": "bookshop", "code": "stmt = select(book.x)"}`, compile, 0, `{"index":1,"sql":"","error":"line 1, column 20: class book has no column 'x'`},
		{good + `{"db_id": "nowhere", "code": null}`, compile, 0, `"error":"no schema for the database \"nowhere\"`},
		{`{"db_id": "bookshop", "code": "stmt = select(book.title).where(book.genre is None)"}`, compile, 0, `"warnings":["line 1, column 44: `},
		{`{"db_id": "bookshop", "text": ""}`, compile, 1, `line 1: a record needs "db_id" and "code", but this one has: db_id, text`},
		{`{"db_id": "bookshop", "code": "", "index": -1}`, compile, 1, "the index"},
		{"", compile, 1, "no records"},
		{`{"db_id": "nowhere", "code": "stmt = select(1)"}`, compile, 1, `no record's database is found: no schema for the database "nowhere"`},
		{good, append(compile, "--out", file), 1, "also an input"},
		{good, compile[:3], 2, "--databases or --tables"},
		{"", []string{"orm", "from-sql", paths.Questions, "--limit", "1"}, 0, `"code":"stmt = `},
		{"", []string{"orm", "from-sql", paths.Questions, "--dialect", "mysql"}, 1, "only SQLite queries"},
		{"", []string{"orm", "classes", "bookshop", "--databases", paths.Databases}, 0, "ForeignKey('author.author_id')"},
		{"", []string{"orm", "classes", filepath.Join(paths.Databases, "bookshop", "bookshop.sqlite")}, 0, "  # e.g. "},
	} {
		if err := os.WriteFile(file, []byte(test.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if stdout, stderr, status := run(t, test.arguments...); status != test.status || !strings.Contains(stdout+stderr, test.want) {
			t.Errorf("%v on %s: status %d and %q, want %d and %q", test.arguments, test.content, status, stdout+stderr, test.status, test.want)
		}
	}
}
