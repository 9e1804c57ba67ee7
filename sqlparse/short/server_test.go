package short_test

import (
	"fmt"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/sqlparse/short"
)

// library has names that need care, and two keys between one pair of tables.
const library = `CREATE TABLE "Author" ("ID" INT PRIMARY KEY, "Name" VARCHAR(9));
	CREATE TABLE "order" (serial INT PRIMARY KEY, "Total Due" INT, "Writer" INT, FOREIGN KEY ("Writer") REFERENCES "Author" ("ID"));
	CREATE TABLE "Letter" (sender INT, reader INT, FOREIGN KEY (sender) REFERENCES "Author" ("ID"), FOREIGN KEY (reader) REFERENCES "Author" ("ID"));
	INSERT INTO "Author" VALUES (1, 'Ann'), (2, 'Bo'), (3, 'Cy');
	INSERT INTO "order" VALUES (1, 10, 1), (2, 20, 1), (3, 5, 2);
	INSERT INTO "Letter" VALUES (1, 2), (1, 3), (2, 3)`

var libraryQueries = []string{
	`SELECT a."Name", count(*) FROM "order" o JOIN "Author" a ON o."Writer" = a."ID" GROUP BY a."Name" ORDER BY a."Name"`,
	`SELECT sum("Total Due") FROM "order" JOIN "Author" ON "Writer" = "ID" GROUP BY "Writer" ORDER BY 1`,
	`SELECT count(*) FROM "Author" JOIN "Letter" ON reader = "ID" WHERE "Name" = 'Cy'`,
	`SELECT count(*) FROM "Letter" JOIN "Author" ON reader = "ID" JOIN "order" ON "Writer" = "ID" WHERE "Total Due" < 9`,
	`SELECT "Name" FROM "Author" WHERE "ID" NOT IN (SELECT "Writer" FROM "order")`,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectSameRows(t *testing.T, location, id string, schema *dataset.Schema, respell *strings.Replacer) {
	t.Helper()
	server := must(engine.Connect(t.Context(), location))
	defer server.Close()
	database := must(server.Database(t.Context(), id))
	if schema == nil {
		schema = must(database.Schema(t.Context()))
	}
	form := short.New(schema, database.Dialect())
	for i, query := range libraryQueries {
		query = respell.Replace(query)
		abridged := form.Abridge(query)
		if i == 0 && strings.Contains(abridged, "FROM") {
			t.Errorf("%s keeps its join", abridged)
		}
		want := must(database.Query(t.Context(), query, engine.Limits{}))
		got, err := database.Query(t.Context(), form.Expand(abridged), engine.Limits{})
		if err != nil || fmt.Sprint(got.Rows) != fmt.Sprint(want.Rows) {
			t.Errorf("%s does not give the rows of %s: %v", form.Expand(abridged), query, err)
		}
	}
}

func TestQueriesKeepTheirRowsOnAServersOwnDatabase(t *testing.T) {
	for dialect, quote := range map[dataset.Dialect]string{dataset.Postgres: `"`, dataset.MySQL: "`"} {
		respell := strings.NewReplacer(`"`, quote)
		own := enginetest.Own(t, dialect, strings.Split(respell.Replace(library), ";")...)
		expectSameRows(t, own.Reader, own.Name, nil, respell)
	}
}

func TestQueriesKeepTheirRowsOnACopyOfSQLite(t *testing.T) {
	source := must(engine.BuildSQLite(t.Context(), library))
	defer source.Close()
	location := enginetest.URL(t, dataset.Postgres)
	respell := strings.NewReplacer(`"order"`, `"order"`, `"Total Due"`, `"Total Due"`, `"`, "")
	expectSameRows(t, location, enginetest.Migrate(t, location, source), must(source.Schema(t.Context())), respell)
}
