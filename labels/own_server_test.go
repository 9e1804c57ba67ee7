package labels_test

import (
	"database/sql"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/ingest"
	"textsql/internal/testcases"
	"textsql/internal/testenv"
	"textsql/sqlparse"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// A recordedView is what PostgreSQL notes about a view of a query.
type recordedView struct {
	definition string
	// columns and tables are named as links are, in lower case.
	columns, tables []string
}

// The subquery lets several columns have one name. Counting its rows uses none of them, but the view depends on all.
func recordView(t *testing.T, owner *sql.DB, query string) (view recordedView, err error) {
	transaction := must(owner.BeginTx(t.Context(), nil))(t)
	defer transaction.Rollback() //nolint:errcheck // Nothing is to be kept.
	if _, err := transaction.Exec("CREATE TEMPORARY VIEW probe AS SELECT count(*) FROM (" + strings.TrimRight(query, "; \n") + "\n) AS query"); err != nil {
		return view, err
	}
	rows := must(transaction.Query(`
SELECT pg_get_viewdef('probe'::regclass), lower(concat_ws('.', nullif(n.nspname, 'public'), c.relname)), coalesce(lower(a.attname), '')
FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass
JOIN pg_class c ON c.oid = d.refobjid AND c.relkind <> 'c' JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.refobjsubid AND a.attnum > 0
WHERE r.ev_class = 'probe'::regclass`))(t)
	defer rows.Close()
	for rows.Next() {
		var table, column string
		if err := rows.Scan(&view.definition, &table, &column); err != nil {
			return view, err
		}
		if column != "" {
			view.columns = append(view.columns, table+"."+column)
		}
		if !strings.HasSuffix(table, ".probe") {
			view.tables = append(view.tables, table)
		}
	}
	return view, rows.Err()
}

// compareWithServer leaves out the server's columns of a table that is under a star.
func compareWithServer(query *sqlparse.Query, schema *dataset.Schema, view recordedView) error {
	var columns, tables []string
	for _, link := range sqlparse.LinksOf(query) {
		if schema.Table(link) == nil {
			columns = append(columns, link)
			link = link[:strings.LastIndexByte(link, '.')]
		}
		tables = append(tables, link)
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		if star, ok := node.(*sqlparse.Star); ok {
			for _, column := range star.Columns {
				if table := column.Target.Relation.Table; table != nil {
					columns = append(columns, strings.ToLower(table.FullName()+"."+column.Name.Text))
				}
			}
		}
		return true
	})
	set := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	if !slices.Equal(set(columns), set(view.columns)) || !slices.Equal(set(tables), set(view.tables)) {
		return fmt.Errorf("we link %v of %v, and the server reads %v of %v", set(columns), set(tables), set(view.columns), set(view.tables))
	}
	return nil
}

// plainly drops from a view's definition the spellings that the tree does not keep, as they change no result.
func plainly(definition string) string {
	spellings := strings.NewReplacer(" LIMIT ALL", "", "NOT MATERIALIZED ", "", "MATERIALIZED ", "", "IS UNKNOWN", "IS NULL", "SELECT NULL::text FROM", "SELECT FROM")
	return spellings.Replace(strings.Join(strings.Fields(definition), " "))
}

// Ties and the audit run a printed query in place of the gold, so it must mean the same.
func comparePrinted(t *testing.T, owner *sql.DB, database engine.Database, original, printed string) error {
	if database.Dialect() == dataset.Postgres {
		before := must(recordView(t, owner, original))(t)
		after, err := recordView(t, owner, printed)
		if err == nil && plainly(before.definition) != plainly(after.definition) {
			err = fmt.Errorf("the server reads\n%s\nin place of\n%s", after.definition, before.definition)
		}
		return err
	}
	before := must(database.Query(t.Context(), original, engine.Limits{}))(t)
	after, err := database.Query(t.Context(), printed, engine.Limits{})
	if err == nil && !reflect.DeepEqual(before.Rows, after.Rows) {
		err = fmt.Errorf("got the rows %v in place of %v", after.Rows, before.Rows)
	}
	return err
}

func TestLinksOnOwnServers(t *testing.T) {
	for _, dialect := range []dataset.Dialect{dataset.Postgres, dataset.MySQL} {
		t.Run(string(dialect), func(t *testing.T) {
			script := must(os.ReadFile("testdata/own/" + string(dialect) + ".sql"))(t)
			own := enginetest.Own(t, dialect, sqlparse.Split(string(script), dialect)...)
			owner := enginetest.Open(t, own.Owner)
			defer owner.Close()
			database := must(engine.Open(t.Context(), own.Reader))(t)
			defer database.Close()
			schema := must(database.Schema(t.Context()))(t)
			items := sqlparse.Items(schema)
			check := func(t *testing.T, c testcases.Case) {
				text := own.Fill(c.Input)
				query := must(sqlparse.ParseResolved(text, schema, dialect))(t)
				links := sqlparse.LinksOf(query)
				if slices.ContainsFunc(links, func(link string) bool { return !slices.Contains(items, link) }) {
					t.Errorf("%v are not all among the items", links)
				}
				if c.Want == c.Input {
					if err := compareWithServer(query, schema, must(recordView(t, owner, text))(t)); err != nil {
						t.Error(err)
					}
				} else if got := strings.Join(links, ", "); got != own.Fill(c.Want) {
					t.Errorf("got %s", got)
				}
				printed := sqlparse.Print(query, dialect)
				if err := comparePrinted(t, owner, database, text, printed); err != nil {
					t.Errorf("printed as %s: %v", printed, err)
				}
			}
			for _, c := range testcases.Read(t, "testdata/own/links.txt") {
				if c.From == dialect {
					t.Run(c.Place, func(t *testing.T) { check(t, c) })
				}
			}
		})
	}
}

func TestDefogLinksEqualWhatPostgresRecords(t *testing.T) {
	examples, golds := 0, 0
	check := func(t *testing.T, id string) {
		own := enginetest.Defog(t, id)
		owner := enginetest.Open(t, own.Owner)
		defer owner.Close()
		for _, file := range []string{"questions_gen_postgres.csv", "instruct_basic_postgres.csv"} {
			path := testenv.Data(t, "extra", "defog-sql-eval", "data", file)
			whole := must(ingest.Open(t.Context(), path, ingest.Options{}))(t)
			if !slices.Contains(must(whole.DatabaseIDs())(t), id) {
				continue
			}
			source := must(ingest.Open(t.Context(), path, ingest.Options{Databases: []string{own.Reader}, OnlyDatabases: []string{id}}))(t)
			schema := must(source.Schema(t.Context(), id))(t)
			for _, example := range must(source.Load())(t).Examples {
				examples++
				for _, gold := range append([]string{example.SQL}, example.Alternatives...) {
					golds++
					query, err := sqlparse.ParseResolved(gold, schema, dataset.Postgres)
					if err == nil {
						err = compareWithServer(query, schema, must(recordView(t, owner, gold))(t))
					}
					if err != nil {
						t.Errorf("%s: %v", gold, err)
					}
				}
			}
			source.Close()
		}
	}
	for _, id := range enginetest.DefogDatabases {
		t.Run(id, func(t *testing.T) { check(t, id) })
	}
	t.Logf("%d golds of %d examples", golds, examples)
	if examples != 250 {
		t.Errorf("checked %d examples", examples)
	}
}
