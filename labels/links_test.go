package labels_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/testcases"
	"textsql/internal/testenv"
	"textsql/labels"
	"textsql/sqlparse"
)

func TestLinks(t *testing.T) {
	schema := &dataset.Schema{Tables: []dataset.Table{
		{Name: "t", Columns: []dataset.Column{{Name: "a", Type: "INTEGER"}, {Name: "b"}}, PrimaryKey: []string{"a"}},
		{Name: "u", Columns: []dataset.Column{{Name: "a"}, {Name: "c"}}},
		{Name: "Big Table", Columns: []dataset.Column{{Name: "X y"}}},
	}}
	for _, c := range testcases.Read(t, "testdata/links.txt") {
		if links, err := labels.Links(c.Input, schema, c.From); strings.Join(links, ", ") != c.Want {
			t.Errorf("%s: got %v, %v; want %s", c.Place, links, err, c.Want)
		}
	}
	if got := strings.Join(labels.Items(schema), ", "); got != "t.a, t.b, t, u.a, u.c, u, big table.x y, big table" {
		t.Errorf("items: %s", got)
	}
}

type gold struct {
	dataset.Example
	schema  *dataset.Schema
	dialect dataset.Dialect
}

func readGolds(t testing.TB, paths ...string) (golds []gold) {
	t.Helper()
	for _, path := range paths {
		source, err := ingest.Open(t.Context(), testenv.Data(t, path), ingest.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer source.Close()
		for example, err := range source.Examples() {
			if err != nil {
				t.Fatal(err)
			}
			schema, _ := source.Schema(t.Context(), example.DatabaseID) // defog has none
			golds = append(golds, gold{example, schema, source.Dialect})
		}
	}
	return golds
}

// SQLite's authorizer reports every column under a star, and none that USING names.
func TestLinksEqualWhatSQLiteReads(t *testing.T) {
	for split, paths := range map[string][]string{
		"spider-dev":   {"spider/dev.json"},
		"spider-train": {"spider/train_spider.json"},
		"bird-dev":     {"bird/dev.json"},
	} {
		content, err := os.ReadFile(testenv.Data(t, "expected", "columns", split+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		golds, lines := readGolds(t, paths...), slices.Collect(strings.Lines(string(content)))
		if len(golds) != len(lines) {
			t.Fatalf("%s: %d golds for %d expected lines", split, len(golds), len(lines))
		}
		for index, line := range lines {
			var expected struct {
				Columns []string
				Error   string
			}
			if err := json.Unmarshal([]byte(line), &expected); err != nil {
				t.Fatal(err)
			}
			gold := golds[index]
			query, err := sqlparse.ParseResolved(gold.SQL, gold.schema, dataset.SQLite)
			if (err != nil) != (expected.Error != "") {
				t.Errorf("%s %d: got error %v, and SQLite %q", split, index, err, expected.Error)
			}
			if err != nil {
				continue
			}
			columns := slices.DeleteFunc(sqlparse.LinksOf(query), func(link string) bool { return gold.schema.Table(link) != nil })
			starred, shared := starredAndShared(query)
			got, want := sortedSet(columns, starred), sortedSet(expected.Columns, shared)
			if !slices.Equal(got, want) {
				t.Errorf("%s %d: %s\n got %v\nwant %v", split, index, gold.SQL, got, want)
			}
		}
	}
}

func starredAndShared(query *sqlparse.Query) (starred, shared []string) {
	names := func(columns []*sqlparse.Column) (names []string) {
		for _, column := range columns {
			if declared := column.Target.Declaration(); declared != nil {
				names = append(names, strings.ToLower(column.Target.Relation.Table.Name+"."+declared.Name))
			}
		}
		return names
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Star:
			starred = append(starred, names(node.Columns)...)
		case *sqlparse.Join:
			for _, pair := range node.Shared {
				shared = append(shared, names(pair[:])...)
			}
		}
		return true
	})
	return starred, shared
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func TestGoldsOfOtherDialectsParse(t *testing.T) {
	var paths []string
	for _, engine := range []string{"sqlite", "mysql", "postgresql"} {
		paths = append(paths, "bird/mini_dev/mini_dev_"+engine+".json")
	}
	for _, engine := range []string{"sqlite", "mysql", "postgres", "tsql"} {
		paths = append(paths, "extra/defog-sql-eval/data/questions_gen_"+engine+".csv", "extra/defog-sql-eval/data/instruct_basic_"+engine+".csv")
	}
	for _, path := range paths {
		count := 0
		for _, gold := range readGolds(t, path) {
			for _, sql := range gold.Golds() {
				count++
				query, err := sqlparse.Parse(sql, gold.dialect)
				if err == nil && gold.schema != nil {
					err = sqlparse.Resolve(query, gold.schema, gold.dialect)
				}
				if err != nil {
					t.Errorf("%s %d: %v\n%s", path, gold.Index, err, sql)
				}
			}
		}
		t.Logf("%s: %d queries", path, count)
	}
}

func benchmarkLinks(b *testing.B, path string) {
	golds := readGolds(b, path)
	for b.Loop() {
		for _, gold := range golds {
			if _, err := labels.Links(gold.SQL, gold.schema, gold.dialect); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(golds)), "us/query")
}

func BenchmarkLinksOnSpider(b *testing.B) { benchmarkLinks(b, "spider/dev.json") }

func BenchmarkLinksOnBIRD(b *testing.B) { benchmarkLinks(b, "bird/dev.json") }
