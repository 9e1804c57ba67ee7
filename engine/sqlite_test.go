package engine

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"textsql/dataset"
)

const endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r) "

// snapshot has the content of every file in a folder.
func snapshot(t *testing.T, folder string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(content)
	}
	return files
}

// expectUntouched fails the test if, by its end, a file in the folder has changed, come or gone.
func expectUntouched(t *testing.T, folder string) {
	before := snapshot(t, folder)
	t.Cleanup(func() {
		if !maps.Equal(before, snapshot(t, folder)) {
			t.Error("the folder has changed")
		}
	})
}

func expectError(t *testing.T, database Database, sql string, limits Limits, want error) {
	t.Helper()
	if _, err := database.Query(t.Context(), sql, limits); !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", sql, err, want)
	}
}

func TestSQLiteRefusesAllButAQuery(t *testing.T) {
	path := create(t, "CREATE TABLE t(a); INSERT INTO t VALUES (1)")
	expectUntouched(t, filepath.Dir(path))
	database, other := open(t, path), "'"+path+".other'"
	for _, sql := range []string{
		"DROP TABLE t", "DELETE FROM t RETURNING a", "REPLACE INTO t SELECT 2", "ALTER TABLE t RENAME TO u", "CREATE TEMP TABLE t(a)",
		"CREATE TEMP VIEW t AS SELECT 2", "ATTACH " + other + " AS o", "ATTACH (SELECT " + other + ") AS o", "VACUUM", "VACUUM INTO " + other,
		"VACUUM INTO (SELECT " + other + ")", "PRAGMA table_info(t)", "PRAGMA case_sensitive_like = 1", "PRAGMA journal_mode = WAL", "BEGIN", "SAVEPOINT s",
		"ANALYZE", "REINDEX", "SELECT load_extension(" + other + ")", "SELECT * FROM pragma_optimize",
		"SELECT 1; PRAGMA case_sensitive_like = 1", "SELECT 1;; -- x\n SELECT 2", "SELECT 1; That is the query.",
	} {
		expectError(t, database, sql, Limits{}, ErrRefused)
	}
	expectRows(t, database, "-- total\n SELECT a, 'x' LIKE 'X', ';' FROM t ;; /* end */", rows{{int64(1), int64(1), ";"}})
	expectRows(t, database, "VALUES (1)", rows{{int64(1)}})
	expectRows(t, database, "SELECT value FROM json_each('[5]')", rows{{int64(5)}})
	if _, err := database.Query(t.Context(), "SELECT a FROM t WHERE a = ?", Limits{}); err == nil {
		t.Error("a placeholder passed for NULL")
	}
}

func TestSQLiteCellsAreAsStored(t *testing.T) {
	database := build(t, `CREATE TABLE t(d DATETIME, b BOOLEAN, s TIMESTAMP, a TEXT);
		INSERT INTO t VALUES ('soon', 2, 5, CAST(x'e9' AS TEXT)), ('2020-01-02', 0, NULL, 'x')`)
	expectRows(t, database, "SELECT * FROM t", rows{{"soon", int64(2), int64(5), "\xe9"}, {"2020-01-02", int64(0), nil, "x"}})
	expectRows(t, database, `SELECT "b", "x" FROM t WHERE a = "x"`, rows{{int64(0), "x"}})
	expectRows(t, database, "SELECT (0.1 + 0.2) || ''", rows{{"0.3"}})
	expectRows(t, database, "SELECT sqrt(4), floor(1.5), ceil(2), pow('2', 3), log(100), log(2, 8), mod(7, 4), ln(0), sqrt(-1), exp('x'), sin(NULL)",
		rows{{2.0, 1.0, int64(2), 8.0, 2.0, 3.0, 3.0, nil, nil, nil, nil}})
}

func TestSQLiteResultOfManyBatchesOutlivesTheCollector(t *testing.T) {
	const count = 50_000
	result, err := build(t, "").Query(t.Context(), endless+"SELECT n, n / 2.0, 'row ' || n FROM r LIMIT 50000", Limits{})
	if err != nil || len(result.Rows) != count {
		t.Fatal(err)
	}
	runtime.GC()
	for i, row := range result.Rows {
		if want := []dataset.Value{int64(i + 1), float64(i+1) / 2, fmt.Sprint("row ", i+1)}; !reflect.DeepEqual(row, want) {
			t.Fatalf("got %v, want %v", row, want)
		}
	}
}

func TestSQLiteEndlessQueriesEnd(t *testing.T) {
	database := build(t, "")
	expectError(t, database, endless+"SELECT count(*) FROM r", Limits{Timeout: 20 * time.Millisecond}, ErrTimeout)
	expectError(t, database, endless+"SELECT n FROM r", Limits{Rows: 100_000}, ErrTooLarge)
	expectError(t, database, endless+"SELECT zeroblob(100000) FROM r", Limits{Bytes: 1 << 20}, ErrTooLarge)
	expectRows(t, database, "SELECT 1", rows{{int64(1)}})
}

// The caller does not wait for the work, so only this shows that it stops.
func TestSQLiteIsReallyInterrupted(t *testing.T) {
	stopped := make(chan error)
	err := build(t, "").use(t.Context(), time.Millisecond, func(connection *connection) error {
		_, err := connection.scan(endless+"SELECT count(*) FROM r", Limits{}.withDefaults(), 0, nil)
		stopped <- err
		return err
	})
	if inner := <-stopped; !errors.Is(err, ErrTimeout) || inner == nil {
		t.Errorf("got %v and %v", err, inner)
	}
}

func TestSQLiteHeapLimitSparesNeighbours(t *testing.T) {
	database := build(t, "")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			expectError(t, database, "SELECT length(hex(zeroblob(600000000)))", Limits{}, ErrTooLarge)
			expectError(t, database, "SELECT zeroblob(2000000000)", Limits{}, ErrTooLarge)
		})
		group.Go(func() {
			expectRows(t, database, "SELECT length(hex(zeroblob(3000000)))", rows{{int64(6000000)}})
		})
	}
	group.Wait()
}

// writer opens a database in write-ahead mode, as another program would.
func writer(t *testing.T, path string) *sql.DB {
	t.Helper()
	pool, err := sql.Open("sqlite3", path+"?_journal_mode=WAL")
	if err == nil {
		_, err = pool.Exec("CREATE TABLE t(a); INSERT INTO t VALUES (1)")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pool.Close() })
	return pool
}

func TestSQLiteWriteAheadModeInAReadOnlyFolder(t *testing.T) {
	source := filepath.Join(t.TempDir(), "w.sqlite")
	pool := writer(t, source)
	withIndex := snapshot(t, filepath.Dir(source))
	withLog := maps.Clone(withIndex)
	delete(withLog, "w.sqlite-shm")
	pool.Close()
	for name, files := range map[string]map[string]string{"closed": snapshot(t, filepath.Dir(source)), "log": withLog, "log and index": withIndex} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			for name, content := range files {
				if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o444); err != nil {
					t.Fatal(err)
				}
			}
			if err := os.Chmod(folder, 0o555); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = os.Chmod(folder, 0o755) })
			expectUntouched(t, folder)
			expectRows(t, open(t, filepath.Join(folder, "w.sqlite")), "SELECT a FROM t", rows{{int64(1)}})
		})
	}
}

func TestSQLiteSeesAWritersChanges(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.sqlite")
	writer(t, path).Close()
	database := open(t, path)
	expectRows(t, database, "SELECT sum(a) FROM t", rows{{int64(1)}})
	pool, _ := sql.Open("sqlite3", path)
	defer pool.Close()
	if _, err := pool.Exec("INSERT INTO t VALUES (2)"); err != nil {
		t.Fatal(err)
	}
	expectRows(t, database, "SELECT sum(a) FROM t", rows{{int64(3)}})
}

func TestSQLiteOddPaths(t *testing.T) {
	memory := build(t, "CREATE TABLE t(a); INSERT INTO t VALUES (1)")
	t.Chdir(t.TempDir())
	for _, path := range []string{"a b?mode=rw#c%20.sqlite", "file:x.db", ":memory:", "données/表.sqlite"} {
		if err := memory.Save(path); err != nil {
			t.Fatal(err)
		}
		expectRows(t, open(t, path), "SELECT a FROM t", rows{{int64(1)}})
	}
}

func TestSQLiteBadFiles(t *testing.T) {
	image := build(t, "CREATE TABLE t(a); INSERT INTO t VALUES (1)").image
	folder := t.TempDir()
	damaged := string(image[:4096]) + strings.Repeat("\xff", len(image)-4096)
	for name, content := range map[string]string{"empty": "", "text": "version https://git-lfs", "cut": string(image[:200]), "damaged": damaged} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	expectUntouched(t, folder)
	for name, want := range map[string]string{"absent": "no such file", "": "not a plain file", "empty": "is empty", "text": "not a SQLite database", "cut": "malformed"} {
		path := filepath.Join(folder, name)
		if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
	expectError(t, open(t, filepath.Join(folder, "damaged")), "SELECT a FROM t", Limits{}, ErrUnavailable)
}

func TestSQLiteSchema(t *testing.T) {
	database := open(t, create(t, `
		CREATE TABLE room(num INT NOT NULL, site TEXT, label AS (site || num), PRIMARY KEY(site, num));
		CREATE TABLE "it's"(id INTEGER PRIMARY KEY AUTOINCREMENT, s, n, FOREIGN KEY(s, n) REFERENCES ROOM, FOREIGN KEY(n) REFERENCES gone(x), FOREIGN KEY(s) REFERENCES gone);
		CREATE VIEW sites AS SELECT site FROM room; CREATE VIEW broken AS SELECT * FROM gone;
		CREATE VIRTUAL TABLE notes USING fts4(body);
		INSERT INTO room VALUES (1, 'b'), (2, 'b'), (3, NULL), (4, 'c'), (5, 'd')`))
	schema, err := database.Schema(t.Context())
	if err == nil {
		err = SampleValues(t.Context(), database, schema, 2)
	}
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, table := range schema.Tables {
		var columns, keys []string
		for _, column := range table.Columns {
			columns = append(columns, fmt.Sprintf("{%s %s %v  %v}", column.Name, column.Type, column.NotNull, column.Examples))
		}
		for _, key := range table.ForeignKeys {
			keys = append(keys, fmt.Sprintf("{%v %s %v}", key.Columns, key.Parent, key.ParentColumns))
		}
		got = append(got, fmt.Sprintf("{%s %v %v %v %v}", table.Name, table.View, columns, table.PrimaryKey, keys))
	}
	want := []string{
		"{room false [{num INT true  [3 1]} {site TEXT false  [b c]} {label  false  [b1 b2]}] [site num] []}",
		"{it's false [{id INTEGER false  []} {s  false  []} {n  false  []}] [id] [{[s n] room [site num]} {[n] gone [x]}]}",
		"{sites true [{site TEXT false  [b c]}] [] []}",
		"{notes false [{body  false  []}] [] []}",
	}
	if schema.ID != "test" || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s:\n%s", schema.ID, strings.Join(got, "\n"))
	}
}

func TestSamplingAnEndlessViewEnds(t *testing.T) {
	database := build(t, "CREATE VIEW v AS "+endless+"SELECT 7 AS a FROM r")
	schema, err := database.Schema(t.Context())
	if err == nil {
		err = SampleValues(t.Context(), database, schema, 3)
	}
	if err != nil || len(schema.Tables[0].Columns[0].Examples) != 1 {
		t.Errorf("got %+v, %v", schema, err)
	}
}

func BenchmarkSQLiteSmallQuery(b *testing.B) {
	database := open(b, create(b, "CREATE TABLE t(a, b); INSERT INTO t VALUES (1, 'x'), (2, 'y')"))
	for b.Loop() {
		if _, err := database.Query(b.Context(), "SELECT b FROM t WHERE a > 1", Limits{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSQLiteMillionRows(b *testing.B) {
	database := open(b, create(b, "CREATE TABLE t AS "+endless+"SELECT n, n * 7 AS m, n / 3.0 AS x, 'row ' || n AS s FROM r LIMIT 1000000"))
	for b.Loop() {
		if _, err := database.Query(b.Context(), "SELECT * FROM t", Limits{}); err != nil {
			b.Fatal(err)
		}
	}
}
