package engine_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

var typeCases = []struct {
	declared, cells string
	kind            engine.Kind
	reported        bool
	want            []dataset.Value
}{
	{"INTEGER", "1, 2.5, 'n/a'", engine.Text, true, []dataset.Value{"1", "2.5", "n/a"}},
	{"INTEGER", "1, 2.5, NULL", engine.Float, true, []dataset.Value{1.0, 2.5, nil}},
	{"REAL", "3, 0.1 + 0.2, ''", engine.Text, true, []dataset.Value{"3.0", "0.30000000000000004", ""}},
	{"REAL", "5e-324, 1.7976931348623157e308, -0.0", engine.Float, false, []dataset.Value{5e-324, math.MaxFloat64, 0.0}},
	{"REAL", "1, 1e999, -1e999", engine.Text, true, []dataset.Value{"1.0", "Inf", "-Inf"}},
	{"NUMERIC", "9007199254740993, 0.5, NULL", engine.Text, true, []dataset.Value{"9007199254740993", "0.5", nil}},
	{"NUMBER", "1, 2, 3", engine.Integer, false, []dataset.Value{int64(1), int64(2), int64(3)}},
	{"NUMBER", "NULL, NULL, NULL", engine.Float, false, []dataset.Value{nil, nil, nil}},
	{"", "NULL, NULL, NULL", engine.Text, false, []dataset.Value{nil, nil, nil}},
	{"BOOLEAN", "0, 1, 2", engine.Integer, false, []dataset.Value{int64(0), int64(1), int64(2)}},
	{"VARCHAR(1)", "'007', 'too long ', '\\N'", engine.Text, false, []dataset.Value{"007", "too long ", `\N`}},
	{"TEXT", "'2020-01-01', NULL, NULL", engine.Text, false, []dataset.Value{"2020-01-01", nil, nil}},
	{"TEXT", "'a', CAST(x'e9' AS TEXT), ''", engine.Blob, true, []dataset.Value{[]byte("a"), []byte{0xe9}, []byte{}}},
	{"TEXT", "'a' || char(0), NULL, NULL", engine.Blob, true, []dataset.Value{[]byte("a\x00"), nil, nil}},
	{"DATE", "'1600-02-29', '9999-12-31', NULL", engine.Date, false, []dataset.Value{"1600-02-29", "9999-12-31", nil}},
	{"DATE", "'2021-02-29', '2020-01-01', NULL", engine.Text, true, []dataset.Value{"2021-02-29", "2020-01-01", nil}},
	{"DATETIME", "'soon', '2020-01-02', NULL", engine.Text, true, []dataset.Value{"soon", "2020-01-02", nil}},
	{"DATETIME", "'2020-01-02  3:04:05', NULL, NULL", engine.Text, true, []dataset.Value{"2020-01-02  3:04:05", nil, nil}},
	{"DATETIME", "'1969-12-31 23:59:59', NULL, NULL", engine.Timestamp, false, []dataset.Value{"1969-12-31 23:59:59", nil, nil}},
}

// typesDatabase has a table t with a column for each of typeCases.
func typesDatabase(t *testing.T) engine.Database {
	var columns []string
	var cells [3][]string
	for i, test := range typeCases {
		columns = append(columns, fmt.Sprintf("c%d %s", i, test.declared))
		for row, cell := range strings.Split(test.cells, ", ") {
			cells[row] = append(cells[row], cell)
		}
	}
	script := "CREATE TABLE t(" + strings.Join(columns, ", ") + ", id INTEGER PRIMARY KEY);"
	for _, row := range cells {
		script += "INSERT INTO t VALUES (" + strings.Join(row, ", ") + ", NULL);"
	}
	return build(t, script)
}

func TestKindsComeFromTheData(t *testing.T) {
	database := typesDatabase(t)
	schema, err := database.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	plan, err := engine.PlanTable(t.Context(), database, schema.Table("t"))
	if err != nil {
		t.Fatal(err)
	}
	for i, test := range typeCases {
		if column := plan.Columns[i]; column.Kind != test.kind || (column.Reason != "") != test.reported {
			t.Errorf("%s holding %s: got %s, with the reason %q", test.declared, test.cells, column.Kind, column.Reason)
		}
	}
}

func migrate(t *testing.T, migrator *engine.Migrator, id string, source engine.Database) *engine.Migration {
	t.Helper()
	migration, err := migrator.Migrate(t.Context(), id, source)
	if err != nil {
		t.Fatal(err)
	}
	return migration
}

func TestMigrationLosesNoValue(t *testing.T) {
	onServers(t, func(t *testing.T, _ dataset.Dialect, url string) {
		migrator, id := enginetest.Migrator(t, url), enginetest.NewID(t, url)
		notes := migrate(t, migrator, id, typesDatabase(t)).Tables[0].Notes
		if want := "c0 (INTEGER) becomes text: its cells are 1 integer, 1 float, 1 text"; !slices.Contains(notes, want) {
			t.Errorf("got the notes %q", notes)
		}
		want := make(rows, 3)
		for row := range want {
			for _, test := range typeCases {
				want[row] = append(want[row], test.want[row])
			}
			want[row] = append(want[row], int64(row+1))
		}
		expectRows(t, connect(t, url, id), "SELECT * FROM t ORDER BY id", want)
	})
}

func TestMigrationOfAwkwardTables(t *testing.T) {
	var wide []string
	// About the most that InnoDB takes, and together too long for VARCHAR.
	for i := range 180 {
		wide = append(wide, fmt.Sprintf("c%d TEXT DEFAULT '%s'", i, strings.Repeat("é", 100)))
	}
	script := `CREATE TABLE wide(` + strings.Join(wide, ", ") + `); INSERT INTO wide DEFAULT VALUES;
CREATE TABLE "it's ""odd"" %s?"("Free Meal (K-12) " TEXT, "a` + "`" + `b" INT, twice AS (2 * "a` + "`" + `b")); INSERT INTO "it's ""odd"" %s?" VALUES ('x', 4);
CREATE TABLE loose(k TEXT PRIMARY KEY, long TEXT); INSERT INTO loose VALUES (NULL, hex(zeroblob(50000))), (NULL, '');
CREATE TABLE clash(k PRIMARY KEY); INSERT INTO clash VALUES (1), ('1');
CREATE TABLE spaced(k TEXT PRIMARY KEY) WITHOUT ROWID; INSERT INTO spaced VALUES ('a'), ('a '), ('A');
CREATE VIEW Keys AS SELECT count(*) FROM spaced;`
	onServers(t, func(t *testing.T, _ dataset.Dialect, url string) {
		database := connect(t, url, enginetest.Migrate(t, url, build(t, script)))
		expectRows(t, database, "SELECT "+name(database, "Free Meal (K-12) ")+", twice FROM "+name(database, `it's "odd" %s?`), rows{{"x", int64(8)}})
		expectRows(t, database, "SELECT * FROM "+name(database, "Keys"), rows{{int64(3)}})
		expectRows(t, database, "SELECT max(length("+name(database, "long")+")), (SELECT count(*) FROM clash) FROM loose", rows{{int64(100000), int64(2)}})
	})
}

func TestMySQLTakesTablesTooWideForInnoDB(t *testing.T) {
	var script string
	for name, shape := range map[string]struct {
		columns int
		kind    string
	}{"most": {182, "TEXT"}, "more": {197, "TEXT"}, "texts": {1999, "TEXT"}, "numbers": {1100, "INTEGER"}} {
		script += "CREATE TABLE " + name + "(k TEXT PRIMARY KEY DEFAULT 'key'"
		for i := range shape.columns {
			script += fmt.Sprintf(", c%d %s DEFAULT %s", i, shape.kind, strings.Repeat("7", 18))
		}
		script += "); INSERT INTO " + name + " DEFAULT VALUES;"
	}
	url := enginetest.URL(t, dataset.MySQL)
	database := connect(t, url, enginetest.Migrate(t, url, build(t, script)))
	expectRows(t, database, "SELECT k, c1998 FROM texts", rows{{"key", strings.Repeat("7", 18)}})
}

// The table is long enough for several batches, a late primary key and an index.
func TestMigrationOfRandomRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("a'\"\\\t\n\r ,é😀\x1a")
	var want rows
	for i := range int64(12_000) {
		text := make([]rune, random.IntN(30))
		for j := range text {
			text[j] = alphabet[random.IntN(len(alphabet))]
		}
		want = append(want, []dataset.Value{i, int64(random.Uint64()), math.Ldexp(random.NormFloat64(), random.IntN(2000)-1000), string(text)})
	}
	source, err := engine.BuildSQLite(t.Context(), "CREATE TABLE t(id INTEGER PRIMARY KEY, a INTEGER REFERENCES t, b REAL, c TEXT)", engine.TableRows{Table: "t", Rows: want})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	onServers(t, func(t *testing.T, _ dataset.Dialect, url string) {
		result, err := connect(t, url, enginetest.Migrate(t, url, source)).Query(t.Context(), "SELECT * FROM t ORDER BY id", engine.Limits{})
		if err != nil || !reflect.DeepEqual(result.Rows, want) {
			t.Errorf("the rows differ: %v", err)
		}
	})
}

func TestMigrationAgain(t *testing.T) {
	onServers(t, func(t *testing.T, _ dataset.Dialect, url string) {
		migrator, id := enginetest.Migrator(t, url), enginetest.NewID(t, url)
		first := build(t, "CREATE TABLE t(a, b); INSERT INTO t VALUES (1, 2), (3, 4); CREATE TABLE Old(a)")
		if migrate(t, migrator, id, first).Unchanged || !migrate(t, migrator, id, first).Unchanged {
			t.Error("the second run is the one with nothing to do")
		}
		// Each column keeps its cells, in other rows.
		enginetest.Run(t, url, "UPDATE "+id+".t SET b = 6 - b", "CREATE TABLE "+id+".mine(a INT)", "INSERT INTO "+id+".mine VALUES (7)")
		if migrate(t, migrator, id, first).Unchanged {
			t.Error("a changed copy passed")
		}
		migrate(t, migrator, id, build(t, "CREATE TABLE t(a); INSERT INTO t VALUES ('new')"))

		_, err := migrator.Migrate(t.Context(), id, build(t, "CREATE TABLE t(a); CREATE TABLE mine(a)"))
		expectMessage(t, err, "mine exists, and no migration made it")
		database := connect(t, url, id)
		expectRows(t, database, "SELECT * FROM t, mine", rows{{"new", int64(7)}})
		if schema, err := database.Schema(t.Context()); err != nil || len(schema.Tables) != 2 {
			t.Errorf("got %+v, %v", schema, err)
		}
	})
}

func TestMigrationLeavesAnotherSchemaAlone(t *testing.T) {
	onServers(t, func(t *testing.T, _ dataset.Dialect, url string) {
		migrator, id := enginetest.Migrator(t, url), enginetest.NewID(t, url)
		enginetest.Run(t, url, "CREATE SCHEMA "+id, "CREATE TABLE "+id+".t(a INT)", "INSERT INTO "+id+".t VALUES (7)")
		_, err := migrator.Migrate(t.Context(), id, build(t, "CREATE TABLE t(a)"))
		expectMessage(t, err, "tables that no migration made")
		eventually(t, url, "SELECT a FROM "+id+".t", 7)
	})
}

func TestFailedMigrationNeverPassesForWhole(t *testing.T) {
	onServers(t, func(t *testing.T, dialect dataset.Dialect, url string) {
		migrator, id := enginetest.Migrator(t, url), enginetest.NewID(t, url)
		good := build(t, "CREATE TABLE t(a); INSERT INTO t VALUES (1)")
		migrate(t, migrator, id, good)
		// Both servers find these names too long to tell apart.
		long := strings.Repeat("x", 70)
		_, err := migrator.Migrate(t.Context(), id, build(t, "CREATE TABLE t(a); CREATE TABLE u(a); CREATE TABLE v("+long+"1, "+long+"2)"))
		expectMessage(t, err, "table v")
		if dialect == dataset.MySQL {
			server, err := engine.Connect(t.Context(), url)
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			_, err = server.Database(t.Context(), id)
			expectMessage(t, err, "unfinished")
			migrate(t, migrator, id, good)
		}
		expectRows(t, connect(t, url, id), "SELECT a FROM t", rows{{int64(1)}})

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = migrator.Migrate(cancelled, id, good)
		expectMessage(t, err, "canceled")
	})
}

func TestStoredName(t *testing.T) {
	if got := engine.StoredName(dataset.Postgres, strings.Repeat("é", 40)); got != strings.Repeat("é", 31) {
		t.Errorf("a long name became %q", got)
	}
	for declared, want := range map[string][4]string{
		"Song_Name": {"song_name", "Song_Name", "Song_Name", "SONG_NAME"},
		"Änderung":  {"Änderung", "Änderung", "Änderung", "ÄNDERUNG"},
		"18_49_Aa":  {"18_49_Aa", "18_49_Aa", "18_49_Aa", "18_49_Aa"},
		"Meal (K) ": {"Meal (K) ", "Meal (K)", "Meal (K) ", "Meal (K) "},
	} {
		for i, dialect := range dataset.Dialects[1:] {
			if got := engine.StoredName(dialect, declared); got != want[i] {
				t.Errorf("%q on %s: got %q", declared, dialect, got)
			}
		}
	}
}
