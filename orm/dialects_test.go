package orm_test

import (
	"fmt"
	"slices"
	"testing"

	"textsql/dataset"
	"textsql/sqlparse"
	"textsql/transpile"
)

// outline is what two translations of one statement must share.
func outline(query *sqlparse.Query) string {
	var operators []sqlparse.SetOperator
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		if operation, ok := node.(*sqlparse.SetOperation); ok {
			operators = append(operators, operation.Operator)
		}
		return true
	})
	return fmt.Sprint(len(sqlparse.Outputs(query)), " columns, ", operators, ", limit ", sqlparse.Print(query.Limit, dataset.SQLite))
}

// No server is at hand for these two, so their SQL is held against SQLAlchemy's own.
func TestSQLServerAndOracleHaveSQLAlchemysOutline(t *testing.T) {
	records, catalog, models := readReleased(t)
	var snippets []snippet
	for i := 0; i < len(records); i += 20 {
		for _, dialect := range []dataset.Dialect{dataset.SQLServer, dataset.Oracle} {
			snippets = append(snippets, snippet{records[i].Database, records[i].Code, dialect})
		}
	}
	compared := 0
	for i, real := range sqlalchemy(t, models, snippets) {
		s := snippets[i]
		schema := must(catalog.Schema(t.Context(), s.Database))
		theirs, err := sqlparse.ParseResolved(real.SQL, schema, s.Dialect)
		if err != nil {
			t.Logf("SQLAlchemy's is not read: %s%v\n%s", real.Error, err, real.SQL)
			continue
		}
		sql := must(transpile.New(schema, nil).Query(t.Context(), must(models[s.Database].Compile(s.Code)).Query, s.Dialect))
		ours := must(sqlparse.ParseResolved(sql, schema, s.Dialect))
		// Ours may name more columns: the keys that break a tie.
		links := sqlparse.LinksOf(ours)
		lacks := slices.ContainsFunc(sqlparse.LinksOf(theirs), func(link string) bool { return !slices.Contains(links, link) })
		if compared++; lacks || outline(ours) != outline(theirs) {
			t.Errorf("%s\n  ours: %s\ntheirs: %s", s.Code, sql, real.SQL)
		}
	}
	if compared*100 < len(snippets)*98 {
		t.Errorf("only %d of %d were compared", compared, len(snippets))
	}
}
