package orm_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/testenv"
	"textsql/orm"
	"textsql/sqlparse"
)

func TestAgreesWithSQLAlchemy(t *testing.T) {
	database, model := shop(t)
	sound := readCases("agree.txt")
	var snippets []snippet
	for _, c := range slices.Concat(sound, readCases("warnings.txt")) {
		snippets = append(snippets, snippet{Database: "shop", Code: c.input})
	}
	for i, verdict := range sqlalchemy(t, map[string]*orm.Model{"shop": model}, snippets) {
		code := snippets[i].Code
		compiled, err := model.Compile(code)
		if err != nil || verdict.Error != "" {
			t.Errorf("%s\nours: %v\nSQLAlchemy: %s", code, err, verdict.Error)
			continue
		}
		if err := sameRows(t, database, sqlparse.Print(compiled.Query, dataset.SQLite), verdict.SQL); err != nil {
			t.Errorf("%s\n%v", code, err)
		}
		if (len(compiled.Warnings) == 0) != (i < len(sound)) {
			t.Errorf("%s\nwarnings: %v", code, compiled.Warnings)
		}
	}
	t.Logf("%d snippets", len(snippets))
}

func TestBeyondSQLAlchemy(t *testing.T) {
	database, model := shop(t)
	for _, c := range readCases("beyond.txt") {
		sql, err := compile(model, c.input)
		if err == nil {
			err = sameRows(t, database, sql, c.want)
		}
		if err != nil {
			t.Errorf("%s\n%v", c.input, err)
		}
	}
}

func TestErrors(t *testing.T) {
	_, model := shop(t)
	cases := append(readCases("errors.txt"),
		testCase{strings.Repeat("(", 1000), "line 1, column 201: the code is nested more than 200 deep"},
		testCase{strings.Repeat("#", orm.MaxLength+1), "line 1, column 1: the code is longer than"},
		testCase{"stmt = select(literal('\\0'))", "line 1, column 15: a string in a query cannot hold a NUL"},
	)
	for _, c := range cases {
		_, err := model.Compile(c.input)
		if fault, ok := errors.AsType[*orm.Error](err); !ok || !strings.HasPrefix(fault.Error(), c.want) {
			t.Errorf("%.200s\n got %v\nwant %s", c.input, err, c.want)
		}
	}
}

func TestWindowsText(t *testing.T) {
	_, model := shop(t)
	for _, c := range readCases("beyond.txt") {
		sql, err := compile(model, "\ufeff"+strings.ReplaceAll(c.input, "\n", "\r\n"))
		if want := must(compile(model, c.input)); sql != want {
			t.Errorf("got %s, %v; want %s", sql, err, want)
		}
	}
}

type released struct {
	Database string `json:"db_id"`
	Code     string `json:"query"`
	SQL      string `json:"sqlalchemy_sqlite"`
}

// readReleased returns the released snippets that SQLAlchemy compiles, and a model for each of their databases.
func readReleased(t testing.TB) ([]released, *ingest.Catalog, map[string]*orm.Model) {
	var records []released
	if err := json.Unmarshal(must(os.ReadFile(testenv.Data(t, "orm", "spider-train-orm.json"))), &records); err != nil {
		t.Fatal(err)
	}
	records = slices.DeleteFunc(records, func(record released) bool { return record.SQL == "" })
	catalog := must(ingest.OpenCatalog(ingest.Options{Databases: []string{testenv.Data(t, "spider", "database")}}))
	t.Cleanup(func() { catalog.Close() })
	models := map[string]*orm.Model{}
	for _, record := range records {
		if models[record.Database] == nil {
			models[record.Database] = orm.NewModel(must(catalog.Schema(t.Context(), record.Database)))
		}
	}
	return records, catalog, models
}

func TestReleasedSnippets(t *testing.T) {
	records, catalog, models := readReleased(t)
	agreed := 0
	for id, model := range models {
		database := must(catalog.OpenDatabase(t.Context(), id))
		for _, record := range records {
			if record.Database != id {
				continue
			}
			sql, err := compile(model, record.Code)
			if err == nil {
				err = sameRows(t, database, sql, record.SQL)
			}
			if err != nil {
				t.Errorf("%s\n%v", record.Code, err)
			} else {
				agreed++
			}
		}
		database.Close()
	}
	t.Logf("%d of %d snippets return SQLAlchemy's rows", agreed, len(records))
}

// BenchmarkCompile takes one released snippet from code to SQL text in each iteration.
func BenchmarkCompile(b *testing.B) {
	records, _, models := readReleased(b)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		record := &records[i%len(records)]
		must(compile(models[record.Database], record.Code))
	}
}

// fuzzedModels has the shop on each engine that code can have the meaning of, with a column of each kind that has operators of its own.
func fuzzedModels(f *testing.F) map[dataset.Dialect]*orm.Model {
	database, model := shop(f)
	models := map[dataset.Dialect]*orm.Model{dataset.SQLite: model}
	for _, dialect := range []dataset.Dialect{dataset.Postgres, dataset.MySQL} {
		schema, orders := must(database.Schema(f.Context())), dataset.Table{Name: "orders"}
		for column := range strings.SplitSeq("id int;total decimal(12,2);placed timestamp;took interval;due date;details jsonb;raw json;tags text[];note text", ";") {
			name, declared, _ := strings.Cut(column, " ")
			orders.Columns = append(orders.Columns, dataset.Column{Name: name, Type: declared})
		}
		schema.Server, schema.Tables = dialect, append(schema.Tables, orders)
		models[dialect] = orm.NewModel(schema)
	}
	return models
}

// FuzzCompile checks that any code yields an error with a place, or one query. With SQLite's meaning, it must parse.
func FuzzCompile(f *testing.F) {
	models := fuzzedModels(f)
	for _, name := range []string{"agree.txt", "warnings.txt", "beyond.txt", "errors.txt", "code_postgres.txt", "code_mysql.txt"} {
		for _, c := range readCases(name) {
			f.Add(c.input)
		}
	}
	f.Fuzz(func(t *testing.T, code string) {
		for dialect, model := range models {
			sql, err := compile(model, code)
			if fault, ok := errors.AsType[*orm.Error](err); ok && fault.Line > 0 && fault.Column > 0 {
				continue
			}
			if err == nil && dialect == dataset.SQLite {
				_, err = sqlparse.Parse(sql, dialect)
			}
			if err != nil && !errors.Is(err, sqlparse.ErrLimit) {
				t.Fatalf("%q: %v", sql, err)
			}
		}
	})
}
