package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/engine/enginetest"
)

// A schemasWorld is a database with customers in two schemas, of which the second is {database}crm.
type schemasWorld struct {
	enginetest.OwnDatabase
	t *testing.T
}

func onTwoSchemas(t *testing.T, test func(t *testing.T, w schemasWorld)) {
	orders := map[dataset.Dialect][]string{
		dataset.Postgres: {
			"CREATE TYPE status AS ENUM ('new', 'Paid', 'never used')",
			"CREATE TABLE orders (status status, total numeric(12,2), paid boolean)",
			"COMMENT ON COLUMN orders.total IS 'In euros'",
		},
		dataset.MySQL: {"CREATE TABLE orders (status enum('new', 'Paid', 'never used'), total numeric(12,2) COMMENT 'In euros', paid boolean)"},
	}
	statements := func(dialect dataset.Dialect) []string {
		return append(orders[dialect],
			"CREATE SCHEMA {database}crm",
			"CREATE TABLE customers (id int, name text)",
			"CREATE TABLE {database}crm.customers (id int, name text)",
			"CREATE TABLE {database}crm.leads (name text, score int, size text)",
			"INSERT INTO orders VALUES ('new', 5, true)",
			"INSERT INTO customers VALUES (1, 'Ann')",
			"INSERT INTO {database}crm.customers VALUES (1, 'Bob')",
			"INSERT INTO {database}crm.leads VALUES ('Cy', 9, '10'), ('Di', 9, '9'), ('Ed', 1, '2')")
	}
	enginetest.OnEveryWay(t, statements, func(t *testing.T, _ dataset.Dialect, own enginetest.OwnDatabase) { test(t, schemasWorld{own, t}) })
}

func (w schemasWorld) file(name string, lines ...string) string {
	path := filepath.Join(w.t.TempDir(), name)
	if err := os.WriteFile(path, []byte(w.Fill(strings.Join(lines, "\n"))), 0o666); err != nil {
		w.t.Fatal(err)
	}
	return path
}

func (w schemasWorld) labels(questions string) []gjson.Result {
	out := filepath.Join(w.t.TempDir(), "labels.jsonl")
	mustRun(w.t, "labels", questions, "--databases", w.Owner, "--out", out)
	return recordsOf(w.t, out)
}

func (w schemasWorld) expect(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, w.Fill(part)) {
			w.t.Errorf("no %q in %s", w.Fill(part), text)
		}
	}
}

func TestLabelsNameSchemas(t *testing.T) {
	onTwoSchemas(t, func(t *testing.T, w schemasWorld) {
		out := filepath.Join(t.TempDir(), "labels.jsonl")
		mustRun(t, "labels", "--databases", w.Reader, "--out", out, w.file("q.csv", "question,sql",
			"a,SELECT name FROM {database}crm.customers", "b,SELECT c.id FROM customers c JOIN {database}crm.leads USING (name)"))
		rows := recordsOf(t, out)
		w.expect(rows[0].Get("links").Raw, `["{database}crm.customers.name"]`)
		w.expect(rows[1].Get("links").Raw, `["customers.id","customers.name","{database}crm.leads.name"]`)
		w.expect(rows[0].Get("prompt").Str, "{database}crm.leads", "Bob", "never used", "In euros", "(12,2)")

		rows = w.labels(w.file("q.csv", "db_id,question,sql", "{database}crm,a,SELECT name FROM customers"))
		w.expect(rows[0].Get("items").Raw, `["customers.id","customers.name","customers","leads.name","leads.score","leads.size","leads"]`)
	})
}

func TestTablesOnlyOutsidePublic(t *testing.T) {
	w := schemasWorld{enginetest.Own(t, dataset.Postgres, "CREATE SCHEMA wallet", "CREATE TABLE wallet.users (id int)"), t}
	rows := w.labels(w.file("q.csv", "db_id,question,sql", "ewallet,a,SELECT id FROM wallet.users"))
	w.expect(rows[0].Get("links").Raw, `["wallet.users.id"]`)
}

func TestTiesAndTheAuditInAnotherSchema(t *testing.T) {
	onTwoSchemas(t, func(t *testing.T, w schemasWorld) {
		const best = "SELECT name FROM {database}crm.leads ORDER BY score DESC"
		questions := w.file("q.csv", "question,sql", "a,"+best+" LIMIT 1", "b,"+best+" LIMIT 1", "c,"+best+" LIMIT 1",
			"d,SELECT name FROM {database}crm.leads ORDER BY size")
		predictions := w.file("p.sql", best+", name LIMIT 1", best+", name DESC LIMIT 1", "SELECT 'Ed'", "SELECT 1")
		for _, flags := range [][]string{nil, {"--engine", w.Reader}} {
			records := mustRun(t, append([]string{"eval", questions, predictions, "--databases", w.Reader, "--jsonl"}, flags...)...)
			w.expect(gjson.Get(records, "..#.verdict").Raw, `["match","match","mismatch","mismatch"]`)
		}
		w.expect(mustRun(t, "audit", questions, "--databases", w.Reader, "--jsonl"), "keeps 1 of 2 tied rows", "{database}crm.leads.size holds numbers as text")
	})
}

func TestTiesInASchemaThatIsNotShown(t *testing.T) {
	w := schemasWorld{enginetest.Own(t, dataset.Postgres, "CREATE SCHEMA crm", "CREATE TABLE crm.leads (id int)",
		"CREATE TABLE customers AS VALUES (1, 'Ann'), (1, 'Al')"), t}
	const example = "crm,a,SELECT column2 FROM public.customers ORDER BY column1 LIMIT 1"
	questions := w.file("q.csv", "db_id,question,sql", example, example)
	records := mustRun(t, "eval", questions, w.file("p.sql", "SELECT 'Ann'", "SELECT 'Al'"), "--databases", w.Reader, "--jsonl")
	w.expect(gjson.Get(records, "..#.verdict").Raw, `["match","match"]`)
	w.expect(w.labels(questions)[0].Get("error").Str, "no such table: public.customers (the db_id names another schema")
}

func TestMistypedDatabaseIDIsAnError(t *testing.T) {
	onTwoSchemas(t, func(t *testing.T, w schemasWorld) {
		questions := w.file("q.csv", "db_id,question,sql", "{database}crm,a,SELECT name FROM customers", "cmr,b,SELECT name FROM customers")
		predictions := w.file("p.sql", "SELECT 1", "SELECT 1")
		out := func(name string) string { return filepath.Join(t.TempDir(), name) }
		for _, command := range [][]string{
			{"labels", questions, "--out", out("labels.jsonl")},
			{"labels", questions, "--out", out("labels.jsonl"), "--shard", "1/2"},
			{"ingest", questions, "--out", out("folder")},
			{"eval", questions, predictions},
			{"eval", questions, predictions, "--engine", w.Reader},
			{"audit", questions},
			{"predict", questions, "--method", "lexical", "--out", out("answers.jsonl")},
			{"orm", "from-sql", questions, "--out", out("code.jsonl")},
			{"bootstrap", questions, "--no-llm", "--pool", out("pool.db")},
		} {
			if _, stderr, status := run(t, append(command, "--databases", w.Reader)...); status != 1 || !strings.Contains(stderr, `none for "cmr"`) {
				t.Errorf("%s: status %d: %s", command[0], status, stderr)
			}
		}
		mustRun(t, "audit", questions, "--databases", w.Reader, "--only-db", w.Name+"crm")
	})
}
