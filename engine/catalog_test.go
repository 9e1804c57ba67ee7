package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

// catalogOf returns the sampled schema of a db_id, or of the URL's whole database if that is empty.
func catalogOf(t *testing.T, own enginetest.OwnDatabase, id string) *dataset.Schema {
	t.Helper()
	server, err := engine.Connect(t.Context(), own.Reader)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	implied := id == ""
	if implied {
		id = own.Name
	}
	if err := server.Expect(t.Context(), []string{id}, implied); err != nil {
		t.Fatal(err)
	}
	database, err := server.Database(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	schema, err := database.Schema(t.Context())
	if err == nil {
		err = engine.SampleValues(t.Context(), database, schema, 2)
	}
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// expectCatalog compares a line for each table, column and key, less its empty parts.
func expectCatalog(t *testing.T, schema *dataset.Schema, want string) {
	t.Helper()
	var lines []string
	add := func(parts ...any) {
		var kept []string
		for _, part := range parts {
			if text := fmt.Sprint(part); text != "" && text != "[]" {
				kept = append(kept, text)
			}
		}
		lines = append(lines, strings.Join(kept, " | "))
	}
	word := func(applies bool, text string) string { return map[bool]string{true: text}[applies] }
	add(schema.Server, schema.SearchPath)
	for _, table := range schema.Tables {
		add(table.FullName(), word(table.Materialized, "materialized"), word(table.View, "view"), table.PrimaryKey, table.Description, table.Partitions)
		for _, column := range table.Columns {
			add("  "+column.Name, column.Type, column.BaseType, fmt.Sprintf("%q", column.Labels), word(column.NotNull, "not null"), column.Description, column.Examples)
		}
		for _, key := range table.ForeignKeys {
			add("  key", key.Columns, schema.Parent(key).FullName(), key.ParentColumns)
		}
	}
	if got := strings.Join(lines, "\n"); got != strings.TrimSpace(want) {
		t.Errorf("got\n%s", got)
	}
}

func TestPostgresCatalog(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, `
CREATE SCHEMA crm; CREATE SCHEMA secret; CREATE SCHEMA {database};
CREATE TYPE status AS ENUM ('new', 'won''t, "ship"'); ALTER TYPE status ADD VALUE 'Paid' AFTER 'new';
CREATE DOMAIN amount AS numeric(12, 2); CREATE DOMAIN crm.price AS amount; CREATE DOMAIN history AS status[]; CREATE DOMAIN flag AS boolean;
CREATE TABLE crm.customers (id int PRIMARY KEY, salary int, vip flag);
CREATE TABLE customers (id int PRIMARY KEY, active boolean NOT NULL, gone int, "Name" varchar(9), name text);
ALTER TABLE customers DROP gone;
CREATE TABLE secret.keys (id int PRIMARY KEY);
CREATE TABLE hidden (id int);
CREATE TABLE orders (customer int REFERENCES crm.customers, key int REFERENCES secret.keys, status status, earlier status[], past history, total crm.price, parts amount[]);
CREATE TABLE events (day date PRIMARY KEY) PARTITION BY RANGE (day);
CREATE TABLE crm.events_2025 PARTITION OF events FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE crm.leads (day date REFERENCES events, customer int REFERENCES customers);
CREATE TABLE {database}.notes (a int);
INSERT INTO customers VALUES (1, true, 'Ann', 'ann'), (2, false, 'Ann', NULL);
INSERT INTO crm.customers VALUES (7, 100, true);
CREATE VIEW ratios AS SELECT id, 1 / (id - 1) AS broken FROM customers;
CREATE MATERIALIZED VIEW later AS SELECT id FROM customers WITH NO DATA;
COMMENT ON TABLE customers IS 'Who buys'; COMMENT ON COLUMN customers.active IS 'Bought this year'; COMMENT ON VIEW ratios IS 'A view';
REVOKE ALL ON SCHEMA secret FROM {reader}; REVOKE ALL ON hidden, crm.customers FROM {reader};
GRANT SELECT (id, vip) ON crm.customers TO {reader}`)
	// A copy is a database of its own.
	copied := enginetest.Migrator(t, own.Owner)
	if _, err := copied.Migrate(t.Context(), "copied", build(t, "CREATE TABLE t(a)")); err != nil {
		t.Fatal(err)
	}
	enginetest.Run(t, own.Owner, "GRANT USAGE ON SCHEMA copied TO "+own.Login, "GRANT SELECT ON ALL TABLES IN SCHEMA copied TO "+own.Login)

	expectCatalog(t, catalogOf(t, own, ""), own.Fill(`
postgres | [public]
customers | [id] | Who buys
  id | integer | not null | [1 2]
  active | boolean | not null | Bought this year | [true false]
  Name | character varying(9) | [Ann]
  name | text | [ann]
orders
  customer | integer
  key | integer
  status | status | ["new" "Paid" "won't, \"ship\""]
  earlier | status[] | ["new" "Paid" "won't, \"ship\""]
  past | history | status[] | ["new" "Paid" "won't, \"ship\""]
  total | crm.price | numeric(12,2)
  parts | amount[] | numeric(12,2)[]
  key | [customer] | crm.customers | [id]
events | [day] | [{crm events_2025}]
  day | date | not null
ratios | view | A view
  id | integer | [1 2]
  broken | integer
later | materialized | view
  id | integer
crm.customers | [id]
  id | integer | not null | [7]
  vip | flag | boolean | [true]
crm.leads
  day | date
  customer | integer
  key | [day] | events | [day]
  key | [customer] | customers | [id]
{database}.notes
  a | integer`))
	expectCatalog(t, catalogOf(t, own, "CRM"), `
postgres | [crm]
customers | [id]
  id | integer | not null | [7]
  vip | public.flag | boolean | [true]
events_2025 | [day]
  day | date | not null
leads
  day | date
  customer | integer
  key | [day] | events_2025 | [day]`)
	expectCatalog(t, catalogOf(t, own, own.Name), own.Fill("postgres | [{database}]\nnotes\n  a | integer"))
	if schema := catalogOf(t, own, "copied"); schema.Server != "" || schema.SearchPath != nil || len(schema.Tables) != 1 {
		t.Errorf("the copy is %+v", schema)
	}

	enginetest.Run(t, own.Owner, "ALTER ROLE "+own.Login+" SET search_path = crm, public")
	schema := catalogOf(t, own, "any name")
	if got := fmt.Sprint(schema.SearchPath, schema.Table("customers").Columns[1].Name, " ", schema.Table("public.orders").Schema); got != "[crm public]vip public" {
		t.Errorf("on another search path: %s", got)
	}
}

func TestMySQLCatalog(t *testing.T) {
	own := enginetest.Own(t, dataset.MySQL,
		"CREATE DATABASE {database}crm",
		"CREATE TABLE {database}crm.customers (id int PRIMARY KEY)",
		`CREATE TABLE orders (customer int COMMENT 'Who bought', status enum('new', 'Paid', 'won''t, \\ship') NOT NULL, marks set('a', 'B'), paid boolean, note text,
			FOREIGN KEY (customer) REFERENCES {database}crm.customers (id)) COMMENT 'What was bought'`,
		"INSERT INTO orders VALUES (NULL, 'Paid', 'a,B', true, 'late')",
		"CREATE VIEW states AS SELECT DISTINCT paid FROM orders")
	const orders = `
mysql | [{database}]
orders | What was bought
  customer | int | Who bought
  status | enum('new','Paid','won''t, \\ship') | ["new" "Paid" "won't, \\ship"] | not null | [Paid]
  marks | set('a','B') | ["a" "B"] | [a,B]
  paid | tinyint(1) | [1]
  note | text | [late]
`
	const states = "states | view\n  paid | tinyint(1) | [1]\n"
	expectCatalog(t, catalogOf(t, own, ""),
		own.Fill(orders+"  key | [customer] | {database}crm.customers | [id]\n"+states+"{database}crm.customers | [id]\n  id | int | not null"))
	expectCatalog(t, catalogOf(t, own, own.Name), own.Fill(orders+states))

	enginetest.Run(t, own.Owner, own.Fill("CREATE TABLE {database}.pay (person int, secret int, PRIMARY KEY (person, secret))"),
		own.Fill("REVOKE SELECT ON `{database}%`.* FROM {reader}"), own.Fill("GRANT SELECT (person) ON {database}.pay TO {reader}"))
	expectCatalog(t, catalogOf(t, own, ""), own.Fill("mysql | [{database}]\npay\n  person | int | not null"))
}

func TestExamplesComeFromTheStartOfATable(t *testing.T) {
	onServers(t, func(t *testing.T, dialect dataset.Dialect, _ string) {
		numbers, analyze, sleep := "generate_series(1, 700000) AS numbers(n)", "ANALYZE large", "pg_sleep(20)::text"
		script := []string{"CREATE TABLE large (id int, sparse int, late int, body text)"}
		if dialect == dataset.MySQL {
			script = append(script, "SET cte_max_recursion_depth = 200000")
			numbers, analyze, sleep = "(WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT 200000) SELECT n FROM r) numbers", "ANALYZE TABLE large", "SLEEP(20)"
		}
		own := enginetest.Own(t, dialect, append(script,
			"INSERT INTO large SELECT n, CASE WHEN n % 3000 = 0 THEN n END, CASE WHEN n > 50000 THEN n END, CASE n WHEN 1 THEN repeat('é', 5000) END FROM "+numbers,
			analyze,
			"CREATE VIEW summed AS SELECT id % 2 AS parity, count(*) AS n FROM large GROUP BY 1",
			"CREATE VIEW sifted AS SELECT id FROM large WHERE id + 0 > 150000",
			"CREATE VIEW slow AS SELECT "+sleep+" AS pause")...)
		schema := catalogOf(t, own, "")
		large := schema.Table("large")
		got := fmt.Sprint(large.Columns[0].Examples, large.Columns[1].Examples, large.Columns[2].Examples,
			schema.Table("summed").Columns[0].Examples, schema.Table("slow").Columns[0].Examples)
		// MySQL's estimate lets such a view through, and only the time limit bounds it.
		if sifted := schema.Table("sifted").Columns[0].Examples; dialect == dataset.Postgres && sifted != nil {
			t.Errorf("a filter was run over the large table, and gave %v", sifted)
		}
		if got != "[1 2] [3000 6000] [] [] []" || large.Columns[3].Examples[0] != strings.Repeat("é", 1000) {
			t.Errorf("got %s and %.20s", got, large.Columns[3].Examples)
		}
	})
}

func TestEveryDatabaseIDNamesASchemaOrNone(t *testing.T) {
	onServers(t, func(t *testing.T, dialect dataset.Dialect, _ string) {
		own := enginetest.Own(t, dialect, "CREATE TABLE t (a int)", "CREATE SCHEMA {database}crm", "CREATE TABLE {database}crm.t (b int)")
		server, err := engine.Connect(t.Context(), own.Reader)
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		named := own.Name + "crm"
		for _, ids := range [][]string{nil, {named, strings.ToUpper(named)}, {"one", "another"}} {
			if err := server.Expect(t.Context(), ids, false); err != nil {
				t.Errorf("%v: %v", ids, err)
			}
		}
		err = server.Expect(t.Context(), []string{named, "cmr"}, false)
		if expectMessage(t, err, `none for "cmr"`); !errors.Is(err, engine.ErrNoDatabase) {
			t.Errorf("got %v", err)
		}
	})
}
