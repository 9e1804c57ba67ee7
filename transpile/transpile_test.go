package transpile_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/evaluate"
	"textsql/internal/testcases"
	"textsql/internal/testenv"
	"textsql/sqlparse"
	"textsql/transpile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openPets(t *testing.T) (engine.Database, *dataset.Schema) {
	database := must(engine.BuildSQLite(t.Context(), string(must(os.ReadFile("testdata/database.sql")))))
	t.Cleanup(func() { database.Close() })
	return database, must(database.Schema(t.Context()))
}

// judge returns why sql on target does not give the rows that gold gives on source, if it does not.
func judge(ctx context.Context, source, target engine.Database, gold, sql string) string {
	expected := must(evaluate.Judge{Rule: evaluate.Strict, AcrossEngines: true}.Gold(ctx, source, gold))
	if outcome := must(expected.Check(ctx, target, sql)); outcome.Verdict != evaluate.Match {
		return fmt.Sprintf("%s: %s", outcome.Verdict, outcome.Reason)
	}
	return ""
}

func TestServersReturnSQLitesRows(t *testing.T) {
	source, schema := openPets(t)
	transpiler := transpile.New(schema, source)
	for _, dialect := range dataset.Dialects[1:] {
		t.Run(string(dialect), func(t *testing.T) {
			url := enginetest.URL(t, dialect)
			id := enginetest.Migrate(t, url, source)
			server := must(engine.Connect(t.Context(), url))
			defer server.Close()
			target := must(server.Database(t.Context(), id))
			for _, c := range testcases.Read(t, "testdata/same_rows.txt") {
				sql, err := transpiler.SQL(t.Context(), c.Input, dialect)
				if err != nil {
					t.Errorf("%s: %v", c.Place, err)
				} else if reason := judge(t.Context(), source, target, c.Input, sql); reason != "" {
					t.Errorf("%s: %s\n%s", c.Place, reason, sql)
				}
			}
		})
	}
}

func TestEveryWordThatAServerReservesIsQuoted(t *testing.T) {
	for dialect, sql := range map[dataset.Dialect]string{
		dataset.Postgres: "SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')",
		dataset.MySQL:    "SELECT word FROM information_schema.keywords WHERE reserved",
	} {
		pool := enginetest.Open(t, enginetest.URL(t, dialect))
		defer pool.Close()
		count := 0
		for rows := must(pool.QueryContext(t.Context(), sql)); rows.Next(); count++ {
			var word string
			if err := rows.Scan(&word); err != nil || sqlparse.NameOf(word).Quote == 0 {
				t.Errorf("%s reserves %s (%v)", dialect, word, err)
			}
		}
		if count < 50 {
			t.Errorf("%s lists only %d words", dialect, count)
		}
	}
}

func TestNativeTypesAndNames(t *testing.T) {
	url := enginetest.URL(t, dataset.Postgres)
	source, _ := openPets(t)
	id := enginetest.Migrate(t, url, source)
	enginetest.Run(t, url, `ALTER TABLE `+id+`.owner ADD "Active" boolean DEFAULT true, ADD tag uuid DEFAULT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', ADD fee numeric DEFAULT 5`)
	server := must(engine.Connect(t.Context(), url))
	defer server.Close()
	target := must(server.Database(t.Context(), id))
	sql := must(transpile.Native(must(target.Schema(t.Context()))).SQL(t.Context(),
		"SELECT sum(active), substr(max(tag), 1, 3), max(fee) / 2 FROM owner WHERE active AND tag <> ''", dataset.Postgres))
	if reason := judge(t.Context(), source, target, "SELECT 3, 'a0e', 2.5", sql); reason != "" {
		t.Errorf("%s\n%s", reason, sql)
	}
}

func TestPrinted(t *testing.T) {
	source, schema := openPets(t)
	for _, c := range testcases.Read(t, "testdata/printed.txt") {
		got, err := transpile.New(schema, source).SQL(t.Context(), c.Input, c.To)
		if err != nil {
			got = err.Error()
		}
		if got != c.Want {
			t.Errorf("%s:\n got %s\nwant %s", c.Place, got, c.Want)
		}
	}
}

// With no server at hand, another parser must at least read the SQL; and what
// it turns back into SQL that SQLite runs must, as a rule, give the same rows.
func TestSqlglotReadsSQLServerAndOracle(t *testing.T) {
	python := testenv.Python(t)
	source, schema := openPets(t)
	var cases []testcases.Case
	var pairs [][2]string
	for dialect, name := range map[dataset.Dialect]string{dataset.SQLServer: "tsql", dataset.Oracle: "oracle"} {
		for _, c := range testcases.Read(t, "testdata/same_rows.txt") {
			sql, err := transpile.New(schema, source).SQL(t.Context(), c.Input, dialect)
			if err == nil {
				_, err = sqlparse.ParseResolved(sql, schema, dialect)
			}
			if err != nil {
				t.Errorf("%s on %s: %v\n%s", c.Place, dialect, err, sql)
				continue
			}
			cases, pairs = append(cases, c), append(pairs, [2]string{name, sql})
		}
	}
	command := exec.CommandContext(t.Context(), python, "testdata/read.py")
	command.Stdin, command.Stderr = bytes.NewReader(must(json.Marshal(pairs))), os.Stderr
	var readings []struct{ SQLite, Error string }
	if err := json.Unmarshal(must(command.Output()), &readings); err != nil || len(readings) != len(pairs) {
		t.Fatalf("%d readings: %v", len(readings), err)
	}
	same, ran := 0, 0
	for i, reading := range readings {
		if reading.Error != "" {
			t.Errorf("%s on %s: %s", cases[i].Place, pairs[i][0], reading.Error)
		} else if reason := judge(t.Context(), source, source, cases[i].Input, reading.SQLite); reason == "" {
			same++
			ran++
		} else if !strings.HasPrefix(reason, "error: no such function") { // such as TRANSLATE and REGEXP
			ran++
			t.Logf("%s from %s: %s", cases[i].Place, pairs[i][0], reason)
		}
	}
	if same*4 < ran*3 || same*2 < len(readings) {
		t.Errorf("only %d of the %d of %d whose functions SQLite has come back with the same rows", same, ran, len(readings))
	}
}

func TestWhatCannotBeKeptIsUnsupported(t *testing.T) {
	source, schema := openPets(t)
	for _, sql := range []string{
		"SELECT max(label) FROM item", "SELECT label FROM item UNION SELECT name FROM pet", "SELECT id FROM item WHERE padded = 'a'",
		"SELECT total / 2 FROM (SELECT sum(price) AS total FROM item)",
		"SELECT date(sold) FROM item", "SELECT date(price) FROM item", "SELECT date('2021-02-30')",
	} {
		if got, err := transpile.New(schema, source).SQL(t.Context(), sql, dataset.Postgres); !errors.Is(err, transpile.ErrUnsupported) {
			t.Errorf("%s: got %s, %v", sql, got, err)
		}
	}
}

func TestNestedCallsCannotExplode(t *testing.T) {
	_, schema := openPets(t)
	sql := "SELECT " + strings.Repeat("date(", 40) + "noted" + strings.Repeat(")", 40) + " FROM pet"
	if _, err := transpile.New(schema, nil).SQL(t.Context(), sql, dataset.Postgres); !errors.Is(err, transpile.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func FuzzTranspile(f *testing.F) {
	for _, c := range testcases.Read(f, "testdata/same_rows.txt") {
		f.Add(c.Input)
	}
	database := must(engine.BuildSQLite(f.Context(), string(must(os.ReadFile("testdata/database.sql")))))
	defer database.Close()
	transpiler := transpile.New(must(database.Schema(f.Context())), database)
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range dataset.Dialects[1:] {
			if sql, err := transpiler.SQL(t.Context(), text, dialect); err == nil {
				if _, err := sqlparse.Parse(sql, dialect); err != nil && !errors.Is(err, sqlparse.ErrLimit) {
					t.Fatalf("%s: %v\n%s", dialect, err, sql)
				}
			}
		}
	})
}

func Example() {
	schema := &dataset.Schema{Tables: []dataset.Table{{Name: "pet", Columns: []dataset.Column{{Name: "age", Type: "INTEGER"}}}}}
	fmt.Println(transpile.New(schema, nil).SQL(context.Background(), "SELECT age / 2 FROM pet ORDER BY age", dataset.Postgres))
	// Output: SELECT DIV(pet.age, 2) FROM pet ORDER BY pet.age NULLS FIRST <nil>
}
