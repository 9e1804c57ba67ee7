package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"textsql/engine"
)

// withDatabases returns a workspace with questions.jsonl, which has one question on each of databases/dN/dN.sqlite.
func withDatabases(t *testing.T, count int) workspace {
	t.Helper()
	t.Parallel()
	w := workspace{t, t.TempDir()}
	if err := engine.CreateSQLite(t.Context(), w.path("model.sqlite"), "CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (1)"); err != nil {
		t.Fatal(err)
	}
	database := w.read("model.sqlite")
	var questions strings.Builder
	for i := range count {
		w.create(fmt.Sprintf("databases/d%d/d%[1]d.sqlite", i), database)
		fmt.Fprintf(&questions, `{"db_id": "d%d", "question": "Which are below %[1]d?", "sql": "SELECT a FROM t WHERE a < %[1]d + 2"}`+"\n", i)
	}
	w.create("questions.jsonl", questions.String())
	return w
}

func (w workspace) create(name, content string) {
	w.Helper()
	if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o777); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(w.path(name), []byte(content), 0o666); err != nil {
		w.Fatal(err)
	}
}

func TestMoreDatabasesThanFileHandles(t *testing.T) {
	w := withDatabases(t, 400)
	for _, line := range []string{
		"transpile --to postgres --out transpiled.jsonl",
		"bootstrap --no-llm --pool pool.db",
		"audit",
		"predict --method lexical --out lexical.jsonl",
	} {
		command := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 256 && exec "$0" `+line+" questions.jsonl", binary)
		command.Dir = w.folder
		output, err := command.CombinedOutput()
		if err != nil || !strings.Contains(string(output), "400") || strings.Contains(string(output), "warning") {
			t.Errorf("%s: %v\n%.2000s", line, err, output)
		}
	}
	if written := w.read("transpiled.jsonl"); strings.Count(written, "SELECT") != 400 {
		t.Errorf("not every gold is transpiled:\n%.2000s", written)
	}
	if written := w.read("lexical.jsonl"); strings.Count(written, `"t.a"`) != 400 {
		t.Errorf("not every question has link scores:\n%.2000s", written)
	}
}

func TestAForbiddenDatabaseIsNotMissing(t *testing.T) {
	for _, forbidden := range []struct {
		path string
		mode os.FileMode
	}{{"databases", 0}, {"databases", 0o444}, {"databases/d0", 0}, {"databases/d0", 0o444}, {"databases/d0", 0o111}, {"databases/d0/d0.sqlite", 0}} {
		t.Run(fmt.Sprintf("%s %o", forbidden.path, forbidden.mode), func(t *testing.T) {
			w := withDatabases(t, 1)
			w.create("tables.json", `[{"db_id": "d0", "table_names_original": ["t"], "column_names_original": [[0, "a"]]}]`)
			command := exec.CommandContext(t.Context(), binary, "orm", "from-sql", "questions.jsonl")
			command.Dir = w.folder
			if os.Getuid() == 0 { // Nothing is forbidden to root.
				const nobody = 65534
				command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			}
			for _, folder := range []string{filepath.Dir(binary), filepath.Dir(w.folder), w.folder} {
				w.chmod(folder, 0o755)
			}
			w.chmod(w.path(forbidden.path), forbidden.mode)
			defer w.chmod(w.path(forbidden.path), 0o755)
			output, err := command.CombinedOutput()
			if err == nil || !regexp.MustCompile(`d0.*permission denied`).Match(output) {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
}

func (w workspace) chmod(path string, mode os.FileMode) {
	w.Helper()
	if err := os.Chmod(path, mode); err != nil {
		w.Fatal(err)
	}
}
