package transpile_test

import (
	"errors"
	"fmt"
	"testing"

	"textsql/dataset"
	"textsql/engine"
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
	for _, c := range []struct {
		source    dataset.Dialect
		sql, want string
	}{
		{dataset.Postgres, "SELECT a / 2, a::numeric / 2 FROM t WHERE s ILIKE 't%'", "[[1 1.5]]"},
		{dataset.Postgres, "SELECT s FROM t ORDER BY a DESC LIMIT 1", "[[none]]"},
		{dataset.Postgres, "SELECT EXTRACT(MONTH FROM d) FROM t WHERE d::date = DATE '2020-03-04'", "[[3]]"},
		{dataset.MySQL, "SELECT `a` / 2, YEAR(d), IF(a > 1, \"big\", 'small') FROM t WHERE a = 3", "[[1.5 2021 big]]"},
		{dataset.SQLServer, "SELECT TOP 1 LEN([s]), ISNULL(a, 7) FROM t ORDER BY a", "[[4 7]]"},
		{dataset.SQLServer, "SELECT s + '!' FROM t WHERE a = 1", "[[One!]]"},
		{dataset.Oracle, "SELECT NVL(a, 0) / 2 FROM t ORDER BY a FETCH FIRST 1 ROWS ONLY", "[[0.5]]"},
		{dataset.Postgres, "SELECT d::timestamp FROM t", "unsupported"},
		{dataset.Postgres, "SELECT d - d FROM t", "unsupported"},
		{dataset.SQLServer, "SELECT TOP 1 WITH TIES a FROM t ORDER BY a", "unsupported"},
	} {
		var result *engine.Result
		got := "unsupported"
		sql, err := transpile.New(schema, database).From(t.Context(), c.sql, c.source, dataset.SQLite)
		if err == nil {
			result, err = database.Query(t.Context(), sql, engine.Limits{})
		}
		if err == nil {
			got = fmt.Sprint(result.Rows)
		} else if !errors.Is(err, transpile.ErrUnsupported) {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s\nas %s\ngives %s, want %s", c.sql, sql, got, c.want)
		}
	}
}
