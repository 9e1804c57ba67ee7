package evaluate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/engine"
	"textsql/ingest"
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
7,gone,Elsewhere?,SELECT 1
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
`
	if got.String() != want || report.Examples != 8 || report.NotRun != 1 {
		t.Errorf("%d examples, %d not run:\n%s", report.Examples, report.NotRun, &got)
	}
}
