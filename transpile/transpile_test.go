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
			cases, translations := sameRows(t, transpiler, dialect)
			for i, sql := range translations {
				if reason := judge(t.Context(), source, target, cases[i].Input, sql); reason != "" {
					t.Errorf("%s: %s\n%s", cases[i].Place, reason, sql)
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

// sameRows returns the cases of same_rows.txt, less those that the dialect must refuse.
func sameRows(t *testing.T, transpiler *transpile.Transpiler, dialect dataset.Dialect) (cases []testcases.Case, translations []string) {
	for _, c := range testcases.Read(t, "testdata/same_rows.txt") {
		sql, err := transpiler.SQL(t.Context(), c.Input, dialect)
		switch reason, isRefused := refused[dialect][c.Input]; {
		case isRefused && (!errors.Is(err, transpile.ErrUnsupported) || !strings.Contains(err.Error(), reason)):
			t.Errorf("%s: got %v, want it unsupported for %s", c.Place, err, reason)
		case isRefused:
		case err != nil:
			t.Errorf("%s: %v", c.Place, err)
		default:
			cases = append(cases, c)
			translations = append(translations, sql)
		}
	}
	return cases, translations
}

// refused holds the cases that one engine cannot answer as SQLite does, each with the reason that it must give.
var refused = map[dataset.Dialect]map[string]string{
	dataset.Oracle: {
		"SELECT id, score <= '' FROM pet": "a comparison with the empty string",
	},
}

// With no server at hand, sqlglot reads the SQL, and SQLite runs it with the engine's functions.
func TestEmulatedServersReturnSQLitesRows(t *testing.T) {
	python := testenv.Python(t)
	source, schema := openPets(t)
	for dialect, name := range map[dataset.Dialect]string{dataset.SQLServer: "tsql", dataset.Oracle: "oracle"} {
		t.Run(string(dialect), func(t *testing.T) {
			cases, translations := sameRows(t, transpile.New(schema, source), dialect)
			var pairs [][2]string
			for i, sql := range translations {
				if _, err := sqlparse.ParseResolved(sql, schema, dialect); err != nil {
					t.Errorf("%s: %v\n%s", cases[i].Place, err, sql)
				}
				pairs = append(pairs, [2]string{name, sql})
			}
			command := exec.CommandContext(t.Context(), python, "testdata/emulate.py")
			command.Stdin = bytes.NewReader(must(json.Marshal(pairs)))
			command.Stderr = os.Stderr
			var answers []struct{ Rows, Error string }
			if err := json.Unmarshal(must(command.Output()), &answers); err != nil || len(answers) != len(pairs) {
				t.Fatalf("%d answers: %v", len(answers), err)
			}
			for i, answer := range answers {
				reason := answer.Error
				if reason == "" {
					reason = judge(t.Context(), source, source, cases[i].Input, answer.Rows)
				}
				if reason != "" {
					t.Errorf("%s: %s\n%s", cases[i].Place, reason, translations[i])
				}
			}
		})
	}
}

func TestWhatCannotBeKeptIsUnsupported(t *testing.T) {
	source, schema := openPets(t)
	for _, sql := range []string{
		"SELECT max(label) FROM item", "SELECT label FROM item UNION SELECT name FROM pet", "SELECT id FROM item WHERE padded = 'a'",
		"SELECT total / 2 FROM (SELECT sum(price) AS total FROM item)",
		"SELECT date(sold) FROM item", "SELECT date(price) FROM item", "SELECT date('2021-02-30')",
		"SELECT date(substr(born, 1, 8) || '31') FROM pet", "SELECT date(y) FROM (SELECT substr(p.born, 1, 4) AS y FROM pet AS p)",
		"SELECT total / 2 FROM (SELECT sum(price * 2) AS total FROM pet)",
		"SELECT id FROM pet ORDER BY coalesce(age, code)", "SELECT max(iif(id > 2, id, '1')) FROM pet",
		"SELECT id FROM pet WHERE iif(id > 2, id, code) > 5", "SELECT id FROM pet WHERE coalesce(age, 'none') = '7'",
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
