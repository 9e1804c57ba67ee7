package evaluate

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/ingest"
	"textsql/internal/testcases"
)

func TestAudit(t *testing.T) {
	folder := t.TempDir()
	database := filepath.Join(folder, "d.sqlite")
	if err := engine.CreateSQLite(t.Context(), database, "CREATE TABLE t (y INTEGER, v TEXT, w TEXT); INSERT INTO t VALUES (1, '9', '1'), (1, '10', '2'), (2, '9', '3'), (2, '', '4')"); err != nil {
		t.Fatal(err)
	}
	open := func(name, rows string) *ingest.Source {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte("id,db_id,question,sql\n"+rows), 0o644); err != nil {
			t.Fatal(err)
		}
		return must(ingest.Open(t.Context(), path, ingest.Options{Databases: []string{folder}}))
	}
	source := open("dev.csv", `1,d,Commonest?,SELECT y FROM t GROUP BY y ORDER BY count(*) DESC LIMIT 1
1,d,Largest?,SELECT v FROM t ORDER BY v DESC LIMIT 1
2,d,largest,SELECT max(w) FROM t
3,d,None?,SELECT y FROM t WHERE y > 5
4,d,Broken?,SELECT z FROM t
5,d,Inner?,SELECT count(*) FROM t WHERE w = (SELECT w FROM t ORDER BY y LIMIT 1)
6,d,Sound?,SELECT y FROM t ORDER BY y LIMIT 1
7,gone,Elsewhere?,SELECT random()
8,d,How many?,SELECT count(*) FROM t WHERE y > 5
9,d,Least?,SELECT min(y) - 1 FROM t
10,d,Any?,SELECT a FROM t; SELECT y FROM t; SELECT b FROM t
11,d,Common?,WITH c AS (SELECT * FROM t) SELECT (SELECT w FROM c ORDER BY y LIMIT 1)
12,d,Huge?,"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000) SELECT i FROM n ORDER BY i > 0 LIMIT 1"
`)
	train := open("train.csv", "1,d,none,SELECT 1\n2,d,Other?,select MAX(w) from t;\n3,other,Sound?,SELECT 1\n")
	report := must(Audit(t.Context(), source, []*ingest.Source{train}, engine.Limits{}))

	var got strings.Builder
	for _, found := range report.Findings {
		fmt.Fprintf(&got, "%d %s: %s\n", found.Index, found.Kind, strings.ReplaceAll(found.Detail, train.Name, "train"))
	}
	want := `0 tie: the limit keeps 1 of 2 tied rows, such as 2 and 1
1 repeated_id: the id 1 is also that of example 0
1 text_sort: t.v holds numbers as text, so '10' comes before '9'
2 repeated_question: repeats the question of example 1, with another gold
2 overlap: the gold is that of example 1 of train
3 overlap: the question is example 0 of train
3 empty: the gold returns no rows
4 gold_error: the gold fails: no such column: z
5 tie: the limit keeps 1 of 2 tied rows, such as '1' and '2'
6 overlap: the question is example 2 of train
7 chance: the answer can change by chance: random()
8 empty: the gold returns a count of 0
10 alternative_error: gold 1 of 3: no such column: a, in SELECT a FROM t
10 alternative_error: gold 3 of 3: no such column: b, in SELECT b FROM t
11 tie: the limit keeps 1 of 2 tied rows, such as '1' and '2'
12 tie: the limit keeps 1 of over 4096 tied rows, such as 1 and 2
`
	if got.String() != want || report.Examples != 13 || report.NotRun != 1 || report.Unchecked != nil {
		t.Errorf("%d examples, %d not run:\n%s", report.Examples, report.NotRun, &got)
	}

	bare := must(Audit(t.Context(), open("bare.csv", "1,gone,Any?,SELECT z\n"), nil, engine.Limits{}))
	if !slices.Contains(bare.Unchecked, FailingGold) || !slices.Contains(bare.Unchecked, Overlap) || slices.Contains(bare.Unchecked, Clock) {
		t.Errorf("without databases, %v are not checked", bare.Unchecked)
	}
}

func TestAuditFindsTheTieThatDistinctOnCuts(t *testing.T) {
	url := enginetest.URL(t, dataset.Postgres)
	own := must(engine.BuildSQLite(t.Context(), sales))
	defer own.Close()
	id := enginetest.Migrate(t, url, own)
	server := must(engine.Connect(t.Context(), url))
	defer server.Close()
	database := must(server.Database(t.Context(), id))
	defer database.Close()
	a := &auditor{judge: Judge{Rule: Strict}, database: database, schema: must(database.Schema(t.Context()))}
	for sql, want := range map[string]int{
		"SELECT DISTINCT ON (n) n, price FROM sale ORDER BY n":                1,
		"SELECT max(price) FROM (SELECT DISTINCT ON (1) * FROM sale) AS once": 1,
		"SELECT DISTINCT ON (n) n, price FROM sale ORDER BY n, day DESC":      0,
		"SELECT DISTINCT ON (n) n FROM sale":                                  0,
	} {
		e := &examined{Row: ingest.Row{Example: dataset.Example{SQL: sql}}}
		if err := a.examine(t.Context(), e); err != nil || len(e.findings) != want || want > 0 && e.findings[0].Kind != CutTie {
			t.Errorf("%s: %v, %v", sql, e.findings, err)
		}
	}
}

func TestAuditOfText(t *testing.T) {
	for _, c := range testcases.Read(t, "testdata/audit_text.txt") {
		dialect, sql, _ := strings.Cut(c.Input, " ")
		var kinds []string
		for _, found := range findInText(dataset.Example{SQL: sql}, must(dataset.ParseDialect(dialect))) {
			kinds = append(kinds, string(found.Kind))
		}
		if got := cmp.Or(strings.Join(kinds, " "), "none"); got != c.Want {
			t.Errorf("%s: got %s, want %s", c.Place, got, c.Want)
		}
	}
}
