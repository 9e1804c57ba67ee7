package evaluate

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/ingest"
)

const sales = `CREATE TABLE sale(n INTEGER, price REAL, day DATE);
INSERT INTO sale VALUES (1, 0.1, '2020-01-02'), (1, 0.2, '2020-01-03'), (2, 0.3, '2020-01-04')`

// onServer copies the sales to a server, and moves the fixture to their db_id there.
func (f *fixture) onServer(t *testing.T, url string) (path string) {
	database := must(engine.BuildSQLite(t.Context(), sales))
	defer database.Close()
	id := enginetest.Migrate(t, url, database)
	f.golds = strings.ReplaceAll(f.golds, "\tdb\n", "\t"+id+"\n")
	path = filepath.Join(f.folder, "database", id, id+".sqlite")
	check(t, database.Save(path))
	return path
}

func TestPredictionsRunOnAServer(t *testing.T) {
	for _, url := range enginetest.URLs(t) {
		f := newFixture(t,
			"SELECT avg(n), sum(price) FROM sale", "SELECT avg(n), 0.6 FROM sale",
			"SELECT date(max(day), '+0 days') FROM sale", "SELECT max(day) FROM sale",
			"SELECT n FROM sale", "SELECT n + 1 FROM sale",
			"SELECT n FROM sale", "DELETE FROM sale",
			"SELECT total(n) FROM sale", "SELECT total(n) FROM sale")
		path := f.onServer(t, url)
		for _, rule := range Rules {
			f.expect(t, Options{Rule: rule, Engines: []string{url}}, Match, Match, Mismatch, Refused, Failed)
		}
		run := must(f.evaluate(t.Context(), Options{Engines: []string{"sqlite", url}}))
		if len(run.Systems) != 2 || run.Systems[0].Records[4].Verdict != Match || run.Systems[1].Records[4].Verdict != Failed || len(run.Provenance.Engines) != 2 {
			t.Errorf("on two engines: %+v", run)
		}

		check(t, engine.CreateSQLite(t.Context(), path, sales+"; CREATE TABLE newer(a)"))
		if _, err := f.evaluate(t.Context(), Options{Engines: []string{url}}); err == nil || !strings.Contains(err.Error(), "out of date, as the table newer differs") {
			t.Errorf("with a table that was not copied: %v", err)
		}
	}
}

func TestKeysTieByTheServersCollation(t *testing.T) {
	const gold = "SELECT n FROM (SELECT n, IF(n = 1, 'a', 'A') COLLATE utf8mb4_0900_%s AS k FROM sale) AS s ORDER BY k DESC LIMIT 1"
	blind, exact := fmt.Sprintf(gold, "ai_ci"), fmt.Sprintf(gold, "bin")
	f, url := newFixture(t, blind, "SELECT 1", blind, "SELECT 2", exact, "SELECT 2"), enginetest.URL(t, dataset.MySQL)
	f.onServer(t, url)
	f.opening = ingest.Options{Dialect: dataset.MySQL}
	f.expect(t, Options{Rule: Strict, Engines: []string{url}}, Match, Match, Mismatch)
}

func TestGoldsInTheServersDialectRunThere(t *testing.T) {
	for _, dialect := range []dataset.Dialect{dataset.Postgres, dataset.MySQL} {
		const tied = "SELECT n FROM sale ORDER BY EXTRACT(YEAR FROM day) LIMIT 1"
		f, url := newFixture(t, tied, "SELECT 1", tied, "SELECT 2", tied, "SELECT 3"), enginetest.URL(t, dialect)
		f.onServer(t, url)
		f.opening = ingest.Options{Dialect: dialect}
		f.expect(t, Options{Rule: Strict, Engines: []string{url}, Timings: 1}, Match, Match, Mismatch)
		f.opening = ingest.Options{Databases: []string{url}}
		if records := f.expect(t, Options{Rule: Strict}, Match, Match, Mismatch); records[0].Engine != dialect {
			t.Errorf("the dataset's own databases are on %s, not %s", dialect, records[0].Engine)
		}
	}
}
