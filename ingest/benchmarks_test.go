package ingest

import (
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/internal/testenv"
	"textsql/sqlparse"
)

func TestPublishedDatasets(t *testing.T) {
	spider := Options{Databases: []string{testenv.Data(t, "spider/database")}}
	for _, test := range []struct {
		path      string
		options   Options
		name      string
		benchmark dataset.Benchmark
		dialect   dataset.Dialect
		total     int
	}{
		{"spider/dev.json", Options{}, "spider/dev", dataset.Spider, dataset.SQLite, 1034},
		{"spider/train_spider.json", Options{}, "spider/train_spider", dataset.Spider, dataset.SQLite, 7000},
		{"spider/dev_gold.sql", Options{}, "spider/dev_gold", dataset.Spider, dataset.SQLite, 1034},
		{"spider-variants/spider-syn/dev.json", spider, "spider-syn/dev", dataset.Spider, dataset.SQLite, 1034},
		{"spider-variants/spider-dk/Spider-DK.json", spider, "spider-dk/Spider-DK", dataset.Spider, dataset.SQLite, 535},
		{"spider-variants/spider-realistic/spider-realistic.json", spider, "spider-realistic/spider-realistic", dataset.Spider, dataset.SQLite, 508},
		{"extra/multi-turn-example/gold.txt", spider, "spider/gold", dataset.Spider, dataset.SQLite, 322},
		{"bird/dev.json", Options{}, "bird/dev", dataset.BIRD, dataset.SQLite, 1534},
		{"bird/dev.sql", Options{}, "bird/dev", dataset.BIRD, dataset.SQLite, 1534},
		{"bird/mini_dev/mini_dev_mysql.json", Options{}, "bird/mini_dev_mysql", dataset.BIRD, dataset.MySQL, 500},
		{"bird/mini_dev/mini_dev_postgresql_gold.sql", Options{}, "bird/mini_dev_postgresql_gold", dataset.BIRD, dataset.Postgres, 500},
		{"kaggledbqa/examples/Pesticide.json", Options{}, "kaggledbqa/Pesticide", dataset.KaggleDBQA, dataset.SQLite, 50},
		{"mimicsql/mimicsql_natural_v2/dev.json", Options{}, "mimicsql_natural_v2/dev", dataset.MIMICSQL, dataset.SQLite, 1000},
		{"extra/defog-sql-eval/data/questions_gen_postgres.csv", Options{}, "questions_gen_postgres", dataset.Custom, dataset.Postgres, 210},
		{"extra/defog-sql-eval/data/instruct_basic_tsql.csv", Options{}, "instruct_basic_tsql", dataset.Custom, dataset.SQLServer, 40},
	} {
		source, selection := load(t, testenv.Data(t, test.path), test.options)
		expect(t, test.path, []any{source.Name, source.Benchmark, source.Dialect, selection.Total}, []any{test.name, test.benchmark, test.dialect, test.total})
		expect(t, test.path+" ships databases", source.ShipsDatabases(), test.benchmark != dataset.MIMICSQL)
		for id := range selection.databases {
			if schema, err := source.Schema(t.Context(), id); err != nil || len(schema.Tables) == 0 {
				t.Errorf("%s: no tables in %s: %v", test.path, id, err)
			}
		}
	}
}

func TestSynUsesItsOwnWording(t *testing.T) {
	_, selection := load(t, testenv.Data(t, "spider-variants/spider-syn/dev.json"), Options{Limit: 1})
	if question := selection.Examples[0].Question; !strings.Contains(question, "vocalists") {
		t.Errorf("got %q", question)
	}
}

func TestTiedGolds(t *testing.T) {
	for _, name := range []string{"bird/dev.json", "bird/dev.sql"} {
		_, selection := load(t, testenv.Data(t, name), Options{TiedGolds: true})
		tied := 0
		for _, example := range selection.Examples {
			tied += len(example.Alternatives)
		}
		expect(t, name, []int{tied, len(selection.Examples[37].Alternatives)}, []int{42, 1})
	}
	expectError(t, loadError(t, testenv.Data(t, "spider/dev.json"), Options{TiedGolds: true}), tiedFile)
}

func TestMIMICSchemaResolvesEveryDevGold(t *testing.T) {
	source, selection := load(t, testenv.Data(t, "mimicsql/mimicsql_natural_v2/dev.json"), Options{})
	schema, err := source.Schema(t.Context(), mimicID)
	check(t, err)
	for _, example := range selection.Examples {
		if _, err := sqlparse.ParseResolved(example.SQL, schema, source.Dialect); err != nil {
			t.Fatalf("%s: %v", example.SQL, err)
		}
	}
}

func TestPublishedPredictions(t *testing.T) {
	// These files have lines that read "sql placeholder" or "error".
	placeholders := map[string]int{"RESDSQL_3B": 11, "RESDSQL_3B_EK": 146, "pretrained_llama2_7b": 28}
	for path, pattern := range map[string]string{
		"spider/dev.json":                    "predictions/spider-dev/*.sql",
		"bird/dev.json":                      "predictions/bird-dev/*",
		"bird/mini_dev/mini_dev_sqlite.json": "predictions/bird-mini-dev/*",
		"extra/multi-turn-example/gold.txt":  "extra/multi-turn-example/predict.txt",
	} {
		_, selection := load(t, testenv.Data(t, path), Options{})
		files, err := filepath.Glob(testenv.Data(t, pattern))
		check(t, err)
		systems, err := ReadSystems(files, selection)
		check(t, err)
		expect(t, pattern, len(systems), max(len(files), 1))
		for _, system := range systems {
			unanswered := 0
			for i, prediction := range system.Predictions {
				if prediction.SQL == "" {
					unanswered++
				} else if strings.HasSuffix(prediction.SQL, "\t"+selection.Examples[i].DatabaseID) {
					t.Errorf("%s, index %d: %q", system.Name, i, prediction.SQL)
				}
			}
			expect(t, system.Name+" without an answer", unanswered, placeholders[system.Name])
		}
	}
}

func BenchmarkLoadSpiderDev(b *testing.B) {
	for b.Loop() {
		load(b, testenv.Data(b, "spider/dev.json"), Options{})
	}
}

func BenchmarkSpiderDevSchemas(b *testing.B) {
	_, selection := load(b, testenv.Data(b, "spider/dev.json"), Options{})
	for b.Loop() {
		catalog, err := OpenCatalog(Options{Databases: []string{testenv.Data(b, "spider/database")}})
		check(b, err)
		for id := range selection.databases {
			_, err := catalog.Schema(b.Context(), id)
			check(b, err)
		}
	}
}
