package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

type rows = [][]dataset.Value

const conformanceScript = `
CREATE TABLE Room(Site TEXT, num INTEGER, area REAL, opened DATE, seen DATETIME, PRIMARY KEY(Site, num));
INSERT INTO Room VALUES ('a', 1, 0.1, '2020-01-01', '2020-01-31 23:59:59'), ('A', 2, 1e300, '1999-12-31', NULL), ('é😀', 3, NULL, NULL, NULL);
CREATE TABLE "select"("a b" INTEGER NOT NULL, site TEXT, num INTEGER, photo BLOB, FOREIGN KEY(site, num) REFERENCES room);
INSERT INTO "select" VALUES (9223372036854775807, 'a', 1, x'00ff'), (-9223372036854775808, 'it''s \', NULL, NULL);
CREATE TABLE n(i INTEGER);
WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 300) INSERT INTO n SELECT i FROM r;`

// slowQuery would take days on any engine.
const slowQuery = "SELECT max(a.i + b.i + c.i + d.i + e.i) FROM n a, n b, n c, n d, n e"

func build(t testing.TB, script string) engine.Database {
	t.Helper()
	memory, err := engine.BuildSQLite(t.Context(), script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { memory.Close() })
	return memory
}

func connect(t testing.TB, url, id string) engine.Database {
	t.Helper()
	server, err := engine.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	database, err := server.Database(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	return database
}

func expectRows(t testing.TB, database engine.Database, sql string, want rows) {
	t.Helper()
	result, err := database.Query(t.Context(), sql, engine.Limits{})
	if err != nil {
		t.Errorf("%s: %v", sql, err)
	} else if !reflect.DeepEqual(result.Rows, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", sql, result.Rows, want)
	}
}

func expectError(t testing.TB, database engine.Database, sql string, limits engine.Limits, want error) {
	t.Helper()
	if _, err := database.Query(t.Context(), sql, limits); !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", sql, err, want)
	}
}

// TestConformance holds every engine to the same behaviour.
func TestConformance(t *testing.T) {
	checks := []struct {
		name string
		run  func(*testing.T, engine.Database)
	}{
		{"cells", checkCells}, {"text", checkText}, {"schema", checkSchema}, {"errors", checkErrors}, {"refusals", checkRefusals},
		{"limits", checkLimits}, {"deadline", checkDeadline}, {"concurrency", checkConcurrency},
	}
	for _, dialect := range dataset.Dialects {
		t.Run(string(dialect), func(t *testing.T) {
			database := build(t, conformanceScript)
			if dialect != dataset.SQLite {
				url := enginetest.URL(t, dialect)
				database = connect(t, url, enginetest.Migrate(t, url, database))
			}
			if database.Dialect() != dialect || !strings.Contains(database.Version(), ".") {
				t.Errorf("got %s, version %q", database.Dialect(), database.Version())
			}
			for _, check := range checks {
				t.Run(check.name, func(t *testing.T) { check.run(t, database) })
			}
		})
	}
}

func name(database engine.Database, declared string) string {
	return engine.QuoteName(database.Dialect(), engine.StoredName(database.Dialect(), declared))
}

func checkCells(t *testing.T, database engine.Database) {
	expectRows(t, database, "SELECT * FROM Room ORDER BY num", rows{
		{"a", int64(1), 0.1, "2020-01-01", "2020-01-31 23:59:59"}, {"A", int64(2), 1e300, "1999-12-31", nil}, {"é😀", int64(3), nil, nil, nil},
	})
	expectRows(t, database, fmt.Sprintf("SELECT %s, site, photo FROM %s ORDER BY 1", name(database, "a b"), name(database, "select")),
		rows{{int64(math.MinInt64), `it's \`, nil}, {int64(math.MaxInt64), "a", []byte{0, 255}}})
	expectRows(t, database, "SELECT sum(i), count(*), 2.5 FROM n; -- done", rows{{int64(45150), int64(300), 2.5}})
	result, err := database.Query(t.Context(), `SELECT i AS "x y" FROM n WHERE i < 0`, engine.Limits{})
	if err != nil || !slices.Equal(result.Columns, []string{"x y"}) || len(result.Rows) != 0 {
		t.Errorf("an empty result is %v, %v", result, err)
	}
}

func checkText(t *testing.T, database engine.Database) {
	expectRows(t, database, "SELECT site FROM room ORDER BY site", rows{{"A"}, {"a"}, {"é😀"}})
	expectRows(t, database, "SELECT NUM FROM ROOM WHERE SITE = 'A'", rows{{int64(2)}})
	if database.Dialect() != dataset.SQLServer {
		expectRows(t, database, "SELECT num FROM Room WHERE site = 'A '", rows{})
	}
}

func checkSchema(t *testing.T, database engine.Database) {
	schema, err := database.Schema(t.Context())
	if err == nil {
		err = engine.SampleValues(t.Context(), database, schema, 2)
	}
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, table := range schema.Tables {
		got = append(got, fmt.Sprint(table.Name, len(table.Columns), table.PrimaryKey, table.ForeignKeys))
	}
	want := "room5 [site num] []; select4 [] [{[site num]  room [site num]}]; n1 [] []"
	if got := strings.ToLower(strings.Join(got, "; ")); got != want {
		t.Fatalf("got %s", got)
	}
	if column := schema.Table("select").Column("a b"); !column.NotNull || dataset.AffinityOf(column.Type) == dataset.Text {
		t.Errorf("got %+v", column)
	}
	if got := schema.Table("n").Columns[0].Examples; !slices.Equal(got, []dataset.Value{int64(1), int64(2)}) {
		t.Errorf("got the examples %v", got)
	}
}

func checkErrors(t *testing.T, database engine.Database) {
	for _, sql := range []string{"SELECT nothing_here FROM n", "SELECT i FROM absent", "SELECT i FROM n WHERE", "SELECT 'open", "SELECT i FROM n\x00 WHERE 0 = 1"} {
		_, err := database.Query(t.Context(), sql, engine.Limits{})
		if err == nil || errors.Is(err, engine.ErrRefused) || errors.Is(err, engine.ErrUnavailable) {
			t.Errorf("%q: got %v", sql, err)
		}
	}
	for _, sql := range []string{"", " ; ", "-- only a comment"} {
		expectError(t, database, sql, engine.Limits{}, engine.ErrEmpty)
	}
}

func checkRefusals(t *testing.T, database engine.Database) {
	for _, sql := range []string{
		"DROP TABLE n", "DELETE FROM n", "/* SELECT */ UPDATE n SET i = 0", "INSERT INTO n SELECT 1", "CREATE TABLE other(a INTEGER)",
		"COMMIT", "SELECT i FROM n; DELETE FROM n", "SELECT i FROM n; SELECT i FROM n",
	} {
		expectError(t, database, sql, engine.Limits{}, engine.ErrRefused)
	}
	if database.Dialect() != dataset.Oracle {
		expectError(t, database, "WITH x AS (SELECT 1 AS i) DELETE FROM n WHERE i IN (SELECT i FROM x)", engine.Limits{}, engine.ErrRefused)
	}
	expectRows(t, database, "SELECT sum(i) FROM n", rows{{int64(45150)}})
}

func checkLimits(t *testing.T, database engine.Database) {
	expectError(t, database, "SELECT i FROM n", engine.Limits{Rows: 300, Bytes: 300 * 16}, nil)
	expectError(t, database, "SELECT i FROM n", engine.Limits{Rows: 299}, engine.ErrTooLarge)
	expectError(t, database, "SELECT i FROM n", engine.Limits{Bytes: 300*16 - 1}, engine.ErrTooLarge)
	expectError(t, database, "SELECT a.i FROM n a, n b, n c", engine.Limits{Rows: 20_000}, engine.ErrTooLarge)
}

func checkDeadline(t *testing.T, database engine.Database) {
	expectError(t, database, slowQuery, engine.Limits{Timeout: 50 * time.Millisecond}, engine.ErrTimeout)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	if _, err := database.Query(ctx, slowQuery, engine.Limits{Timeout: time.Hour}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled query gave %v", err)
	}
	expectRows(t, database, "SELECT max(i) FROM n", rows{{int64(300)}})
}

func checkConcurrency(t *testing.T, database engine.Database) {
	var group sync.WaitGroup
	for i := range int64(40) {
		group.Go(func() {
			if i%20 == 0 {
				expectError(t, database, slowQuery, engine.Limits{Timeout: 20 * time.Millisecond}, engine.ErrTimeout)
			}
			expectRows(t, database, fmt.Sprintf("SELECT count(*) FROM n WHERE i <= %d", i), rows{{i}})
		})
	}
	group.Wait()
}
