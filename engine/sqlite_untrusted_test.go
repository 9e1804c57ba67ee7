package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestUntrustedStatementsBuildAReadOnlyDatabase(t *testing.T) {
	memory, err := BuildUntrusted(t.Context(), `PRAGMA case_sensitive_like = 1; BEGIN; CREATE TABLE old (name TEXT);
		INSERT INTO old VALUES ('Ada'); ALTER TABLE old RENAME TO person; CREATE INDEX names ON person (name);
		CREATE VIEW named AS SELECT name FROM person`)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Close()
	for range 2 {
		for _, sql := range []string{"DELETE FROM person", "WITH t AS (SELECT 1) DELETE FROM person", "SELECT 1; DROP TABLE person", "PRAGMA user_version = 1"} {
			expectError(t, memory, sql, Limits{}, ErrRefused)
		}
		expectRows(t, memory, "SELECT name FROM named WHERE name LIKE 'ada'", rows{{"Ada"}})
		// The timeout costs the builder's connection, so the second round has a fresh one.
		expectError(t, memory, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n", Limits{Timeout: 5e6}, ErrTimeout)
	}
}

func TestUntrustedStatementsAreBounded(t *testing.T) {
	folder := t.TempDir()
	expectUntouched(t, folder)
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) "
	for statements, want := range map[string]error{
		"ATTACH 'FILE' AS other":                                       ErrRefused,
		"CREATE TABLE t (a); VACUUM INTO 'FILE'":                       ErrStatements,
		"CREATE TABLE t AS SELECT load_extension('FILE')":              ErrRefused,
		"CREATE VIRTUAL TABLE t USING fts4(a)":                         ErrRefused,
		"CREATE TABLE t (a); ROLLBACK":                                 ErrRefused,
		"COMMIT; VACUUM INTO 'FILE'":                                   ErrStatements,
		"CREATE TEMP TABLE t (a)":                                      ErrRefused,
		"CREATE TABLE temp.t (a)":                                      ErrRefused,
		"CREATE TABLE t AS " + endless + "SELECT zeroblob(1e6) FROM n": ErrTooLarge,
		"CREATE TABLE t AS " + endless + "SELECT count(*) FROM n":      ErrTooLarge,
		"PRAGMA writable_schema = 1; DELETE FROM sqlite_master":        ErrStatements,
		"CREATE TABLE t (a); CREATE TABLE t (b)":                       ErrStatements,
		"CREATE TABLE t (a)\x00":                                       ErrStatements,
	} {
		_, err := BuildUntrusted(t.Context(), strings.ReplaceAll(statements, "FILE", filepath.Join(folder, "other")))
		if !errors.Is(err, want) || !errors.Is(err, ErrStatements) {
			t.Errorf("%s: got %v, want %v", statements, err, want)
		}
	}
}

func TestABuildLeavesNothingForTheNext(t *testing.T) {
	for i := range int64(4) {
		memory, err := BuildUntrusted(t.Context(), fmt.Sprintf("SAVEPOINT s; CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, a); INSERT INTO t (a) VALUES (%d); RELEASE s; COMMIT; ANALYZE", i))
		if err != nil {
			t.Fatal(err)
		}
		if i == 2 {
			expectError(t, memory, "SELECT length(randomblob(5000000)) FROM t", Limits{Memory: 1 << 20}, ErrTooLarge)
		}
		expectRows(t, memory, "SELECT * FROM t", rows{{int64(1), i}})
		if IsEmpty(t.Context(), memory) {
			t.Error("a database with a row counts as empty")
		}
		memory.Close()
	}
	if !IsEmpty(t.Context(), build(t, `CREATE TABLE a (x); CREATE TABLE "b c" (x); CREATE VIEW v AS SELECT 1`)) {
		t.Error("a database without rows does not count as empty")
	}
}
