package engine

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"textsql/dataset"
)

type rows = [][]dataset.Value

func build(t testing.TB, script string, tables ...TableRows) *Memory {
	t.Helper()
	memory, err := BuildSQLite(t.Context(), script, tables...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { memory.Close() })
	return memory
}

func open(t testing.TB, path string) Database {
	t.Helper()
	database, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { database.Close() })
	return database
}

// create writes a database into a folder of its own, and returns its path.
func create(t testing.TB, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.sqlite")
	if err := CreateSQLite(t.Context(), path, script); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectRows(t testing.TB, database Database, sql string, want rows) {
	t.Helper()
	result, err := database.Query(t.Context(), sql, Limits{})
	if err != nil {
		t.Errorf("%s: %v", sql, err)
	} else if !reflect.DeepEqual(result.Rows, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", sql, result.Rows, want)
	}
}

func TestBuiltValuesComeBackUnchanged(t *testing.T) {
	want := rows{
		{nil, int64(math.MinInt64)}, {0.1, math.Inf(1)}, {"", []byte{}},
		{"nul\x00inside", []byte{0, 255}}, {"caf\xe9", "café"},
	}
	memory := build(t, `CREATE TABLE "a ""b"""(x, y)`, TableRows{Table: `a "b"`, Rows: want})
	expectRows(t, memory, `SELECT * FROM "a ""b"""`, want)

	path := filepath.Join(t.TempDir(), "saved.sqlite")
	if err := memory.Save(path); err != nil {
		t.Fatal(err)
	}
	expectRows(t, open(t, path), `SELECT * FROM "a ""b"""`, want)
}

func TestBuildWithNamedColumns(t *testing.T) {
	memory := build(t, "BEGIN; CREATE TABLE t(a, b DEFAULT 7, c); CREATE TABLE u(a)",
		TableRows{Table: "t", Columns: []string{"c", "a"}, Rows: rows{{"", "a"}}}, TableRows{Table: "u"})
	expectRows(t, memory, "SELECT * FROM t", rows{{"a", int64(7), ""}})
	expectRows(t, build(t, ""), "SELECT count(*) FROM sqlite_master", rows{{int64(0)}})
}

func TestBuildErrors(t *testing.T) {
	for want, given := range map[string]rows{
		"UNIQUE constraint failed: t.a": {{int64(1)}, {int64(1)}},
		"row 2 has 2 values, not 1":     {{int64(1)}, {nil, nil}},
		"row 1 holds a bool":            {{true}},
		"has 1 columns but 2 values":    {{nil, nil}},
	} {
		_, err := BuildSQLite(t.Context(), "CREATE TABLE t(a UNIQUE)", TableRows{Table: "t", Rows: given})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBuildScriptReachesNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "other.sqlite")
	for _, script := range []string{"ATTACH '" + path + "' AS other", "CREATE TABLE t(a); VACUUM INTO '" + path + "'"} {
		if _, err := BuildSQLite(t.Context(), script); err == nil {
			t.Errorf("%s ran", script)
		}
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("a file appeared")
	}
}

func TestBuildStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := BuildSQLite(ctx, "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r) SELECT count(*) FROM r")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
