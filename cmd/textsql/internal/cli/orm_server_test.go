package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine/enginetest"
	"textsql/model/llm/llmtest"
)

func TestDialectSQLOnATeamsOwnServer(t *testing.T) {
	const code = "stmt = select(func.count()).where(orders.total * 3 == Decimal('0.30'), orders.placed >= datetime.datetime(2025, 1, 1))"
	model := llmtest.Start(t, func(llmtest.Request) llmtest.Response { return llmtest.Fenced("python", code) })
	for dialect, month := range map[dataset.Dialect]string{dataset.Postgres: "INTERVAL '1 month'", dataset.MySQL: "INTERVAL 1 MONTH"} {
		t.Run(string(dialect), func(t *testing.T) {
			own := enginetest.Own(t, dialect, "CREATE TABLE orders (id int PRIMARY KEY, placed timestamp, total decimal(12, 2))",
				"INSERT INTO orders VALUES (1, '2025-01-01 00:00', 0.10), (2, '2024-12-31 23:00', 0.10), (3, '2025-02-01 08:00', 7.5)")
			folder := t.TempDir()
			in := func(name string) string { return filepath.Join(folder, name) }
			questions := fmt.Sprintf(`{"question": "How many cost a dime?", "sql": "SELECT count(*) FROM orders WHERE total = 0.1 AND placed + %s >= '2025-02-01'"}`, month)
			if err := os.WriteFile(in("questions.jsonl"), []byte(questions), 0o600); err != nil {
				t.Fatal(err)
			}
			run := func(line ...string) string { return mustRun(t, append(line, "--databases", own.Reader)...) }
			run("orm", "from-sql", in("questions.jsonl"), "--out", in("code.jsonl"))
			run("orm", "compile", in("code.jsonl"), "--out", in("compiled.jsonl"))
			if out := run("bootstrap", in("questions.jsonl"), "--no-llm", "--pool", in("pool.db")); !strings.Contains(out, "covers 1 of 1") {
				t.Error(out)
			}
			run("predict", in("questions.jsonl"), "--method", "dialect", "--pool", in("pool.db"), "--retriever", "bm25",
				"--llm", "mock", "--base-url", model.URL, "--cache", folder, "--out", in("predicted.jsonl"))
			for _, answers := range []string{"compiled.jsonl", "predicted.jsonl"} {
				if verdict := run("eval", in("questions.jsonl"), in(answers), "--jsonl"); !strings.Contains(verdict, `"verdict":"match"`) {
					t.Errorf("%s: %s", contentOf(t, in(answers)), verdict)
				}
			}
		})
	}
}

func TestCompileReadsDatabaseIDsAsOtherCommandsDo(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, "CREATE SCHEMA crm; CREATE TABLE customers (id int); CREATE TABLE crm.customers (id int)")
	file := filepath.Join(t.TempDir(), "code.jsonl")
	for records, want := range map[string]string{
		`{"code": "stmt = select(crm_customers.id)"}`: "FROM crm.customers",
		`{"db_id": "crm", "code": "stmt = select(customers.id)"} {"db_id": "crn", "code": "stmt = select(customers.id)"}`: `but none for "crn"`,
	} {
		if err := os.WriteFile(file, []byte(strings.ReplaceAll(records, "} ", "}\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(run(t, "orm", "compile", file, "--databases", own.Reader)); !strings.Contains(got, want) {
			t.Errorf("%s: %s", records, got)
		}
	}
}
