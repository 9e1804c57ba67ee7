package transpile_test

import (
	"errors"
	"fmt"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/testcases"
	"textsql/transpile"
)

func TestFromKeepsTheSourceDialectsMeaning(t *testing.T) {
	database, err := engine.BuildSQLite(t.Context(), "CREATE TABLE t(a INTEGER, s TEXT, d DATE); INSERT INTO t VALUES (1, 'One', '2020-03-04'), (NULL, 'none', NULL), (3, 'Three', '2021-01-02')")
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	schema, err := database.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range testcases.Read(t, "testdata/from.txt") {
		var result *engine.Result
		got := "unsupported"
		sql, err := transpile.New(schema, database).From(t.Context(), c.Input, c.From, dataset.SQLite)
		if err == nil {
			result, err = database.Query(t.Context(), sql, engine.Limits{})
		}
		if err == nil {
			got = fmt.Sprint(result.Rows)
		} else if !errors.Is(err, transpile.ErrUnsupported) {
			got = err.Error()
		}
		if got != c.Want {
			t.Errorf("%s\nas %s\ngives %s, want %s", c.Place, sql, got, c.Want)
		}
	}
}
