package orm_test

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testenv"
	"textsql/orm"
	"textsql/sqlparse"
)

var everyGold = flag.Bool("every-gold", false, "convert every benchmark gold, not one in eight")

var rawSQL = regexp.MustCompile(`\b(text|literal_column|column|table|op)\(`)

// checkConversion compares the gold's rows with those of both compilations of its code.
func checkConversion(t *testing.T, database engine.Database, model *orm.Model, gold, code string, real verdict) error {
	ours, err := model.Compile(code)
	switch {
	case err != nil:
		return err
	case ours.Warnings != nil:
		return ours.Warnings[0]
	case real.Error != "":
		return errors.New(real.Error)
	case rawSQL.MatchString(code):
		return errors.New("the code holds raw SQL")
	}
	return errors.Join(sameRows(t, database, sqlparse.Print(ours.Query, dataset.SQLite), gold), sameRows(t, database, real.SQL, gold))
}

func TestFromSQL(t *testing.T) {
	database, model := shop(t)
	cases := readCases("queries.txt")
	snippets := make([]snippet, len(cases))
	for i, c := range cases {
		code, err := model.FromSQL(c.input, dataset.SQLite)
		if err != nil || c.want != "" && code != c.want {
			t.Errorf("%s\n got %s, %v\nwant %s", c.input, code, err, c.want)
		}
		snippets[i] = snippet{Database: "shop", Code: code}
	}
	for i, verdict := range sqlalchemy(t, map[string]*orm.Model{"shop": model}, snippets) {
		if err := checkConversion(t, database, model, cases[i].input, snippets[i].Code, verdict); err != nil {
			t.Errorf("%s\n%v", snippets[i].Code, err)
		}
	}
}

func TestFromSQLRefuses(t *testing.T) {
	_, model := shop(t)
	for sql, want := range map[string]string{
		"SELECT missing FROM book":                                      "no such column",
		"SELECT rowid FROM refund":                                      "the column rowid cannot be written",
		"SELECT x'00'":                                                  "a blob cannot be written",
		"SELECT * FROM json_each('1')":                                  "a function in FROM cannot be written",
		"SELECT code -> 'a' FROM book":                                  "the operator -> cannot be written",
		"SELECT id FROM book ORDER BY 2":                                "no column 2",
		"SELECT 1 UNION SELECT 1, 2 AS x ORDER BY x":                    "different numbers of columns",
		"WITH c(a) AS (SELECT a FROM c UNION SELECT 1) SELECT a FROM c": "circular reference",
		"DELETE FROM book":                                              "line 1, column 1",
	} {
		if code, err := model.FromSQL(sql, dataset.SQLite); code != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %s", sql, code, err, want)
		}
	}
	if _, err := model.FromSQL("SELECT 1 / 2", dataset.MySQL); err == nil {
		t.Error("MySQL's division was taken for SQLite's")
	}
}

// emptyDatabase stands in for one that the data lacks, so that a query is at least checked against its schema.
func emptyDatabase(t *testing.T, schema *dataset.Schema) engine.Database {
	var script strings.Builder
	for _, table := range schema.Tables {
		var columns []string
		for _, column := range table.Columns {
			columns = append(columns, engine.QuoteName(dataset.SQLite, column.Name))
		}
		if !strings.HasPrefix(table.Name, "sqlite_") {
			fmt.Fprintf(&script, "CREATE TABLE %s (%s);", engine.QuoteName(dataset.SQLite, table.Name), strings.Join(columns, ", "))
		}
	}
	return must(engine.BuildSQLite(t.Context(), script.String()))
}

func TestBenchmarkGolds(t *testing.T) {
	for _, file := range []string{"spider/train_spider.json", "spider/train_others.json", "bird/dev.json"} {
		t.Run(file, func(t *testing.T) {
			source := must(ingest.Open(t.Context(), testenv.Data(t, file), ingest.Options{}))
			defer source.Close()
			convertGolds(t, source)
		})
	}
}

func convertGolds(t *testing.T, source *ingest.Source) {
	models, databases := map[string]*orm.Model{}, map[string]engine.Database{}
	var golds []string
	var snippets []snippet
	for _, example := range must(source.Load()).Examples {
		id := example.DatabaseID
		if !*everyGold && example.Index%8 != 0 {
			continue
		}
		if models[id] == nil {
			schema := must(source.Schema(t.Context(), id))
			if models[id] = orm.NewModel(schema); source.Locate(id).Missing {
				databases[id] = emptyDatabase(t, schema)
			} else {
				databases[id] = must(source.OpenDatabase(t.Context(), id))
			}
			defer databases[id].Close()
		}
		if _, err := rows(t, databases[id], example.SQL, true); err != nil {
			continue
		}
		code, err := models[id].FromSQL(example.SQL, dataset.SQLite)
		if err != nil {
			t.Errorf("%s\n%v", example.SQL, err)
		}
		golds, snippets = append(golds, example.SQL), append(snippets, snippet{Database: id, Code: code})
	}
	passed, withoutRows := 0, 0
	for i, verdict := range sqlalchemy(t, models, snippets) {
		id := snippets[i].Database
		if err := checkConversion(t, databases[id], models[id], golds[i], snippets[i].Code, verdict); err != nil {
			t.Errorf("%s\n%s\n%v", golds[i], snippets[i].Code, err)
		} else if passed++; source.Locate(id).Missing {
			withoutRows++
		}
	}
	t.Logf("%d of %d runnable golds convert, %d of them on a schema alone", passed, len(golds), withoutRows)
}

// FuzzFromSQL checks that whatever code comes out compiles without a warning.
func FuzzFromSQL(f *testing.F) {
	models := fuzzedModels(f)
	for _, c := range readCases("queries.txt") {
		f.Add(c.input)
	}
	for _, gold := range slices.Concat(goldsIn("golds_postgres.txt"), goldsIn("golds_mysql.txt")) {
		f.Add(gold)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for dialect, model := range models {
			code, err := model.FromSQL(sql, dialect)
			if err != nil {
				continue
			}
			if compiled, err := model.Compile(code); err != nil || compiled.Warnings != nil {
				t.Fatalf("%s\n%v, %v", code, compiled, err)
			}
		}
	})
}
