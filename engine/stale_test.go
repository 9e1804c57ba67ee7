package engine_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"reflect"
	"testing"

	"golang.org/x/sync/errgroup"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

func TestAChangedSourceMakesItsCopyStale(t *testing.T) {
	for _, url := range enginetest.URLs(t) {
		path := filepath.Join(t.TempDir(), "shop.sqlite")
		writer, err := sql.Open("sqlite3", path+"?_journal_mode=WAL")
		if err != nil {
			t.Fatal(err)
		}
		defer writer.Close()
		migrator, id := enginetest.Migrator(t, url), enginetest.NewID(t, url)
		for i, change := range []string{
			"CREATE TABLE Item (n INTEGER); CREATE TABLE spare (n); CREATE VIEW luck AS SELECT random() AS n",
			"INSERT INTO Item VALUES (1)", "UPDATE Item SET n = 2", "ALTER TABLE Item RENAME n TO m", "DROP TABLE spare",
		} {
			if _, err := writer.Exec(change); err != nil {
				t.Fatal(err)
			}
			source, err := engine.Open(t.Context(), path)
			if err != nil {
				t.Fatal(err)
			}
			defer source.Close()
			if i > 0 {
				if err := engine.CheckCopy(t.Context(), source, connect(t, url, id)); !errors.Is(err, engine.ErrStale) {
					t.Errorf("after %s: got %v", change, err)
				}
			}
			migrate(t, migrator, id, source)
			if err := engine.CheckCopy(t.Context(), source, connect(t, url, id)); err != nil {
				t.Errorf("a fresh copy: %v", err)
			}
		}
	}
}

func TestMigrationsToOneSchemaTakeTurns(t *testing.T) {
	source := build(t, "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000) SELECT i FROM n")
	for _, url := range enginetest.URLs(t) {
		migrators := []*engine.Migrator{enginetest.Migrator(t, url), enginetest.Migrator(t, url)}
		id := enginetest.NewID(t, url)
		var group errgroup.Group
		var migrations [2]*engine.Migration
		for i, migrator := range migrators {
			group.Go(func() (err error) {
				migrations[i], err = migrator.Migrate(t.Context(), id, source)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		if migrations[0].Unchanged == migrations[1].Unchanged {
			t.Error("one should have copied, and the other found the copy whole")
		}
		expectRows(t, connect(t, url, id), "SELECT count(*) FROM t", rows{{int64(5000)}})
	}
}

// The view fails as a replica does, for as long as the clock is before the time in the table.
func TestAConflictIsTriedAgainAndThenStopsTheRun(t *testing.T) {
	for dialect, function := range map[dataset.Dialect]string{
		dataset.Postgres: `(until float) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
			IF extract(epoch FROM clock_timestamp()) < until THEN RAISE 'conflict with recovery' USING ERRCODE = '40001'; END IF; RETURN 1; END $$`,
		dataset.MySQL: `(until double) RETURNS int NO SQL BEGIN
			IF unix_timestamp(sysdate(3)) < until THEN SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213; END IF; RETURN 1; END`,
	} {
		url := enginetest.URL(t, dialect)
		id := enginetest.Migrate(t, url, build(t, "CREATE TABLE t AS SELECT 1e12 AS until"))
		enginetest.Run(t, url, "CREATE FUNCTION "+id+".busy"+function, "CREATE VIEW "+id+".v AS SELECT "+id+".busy(until) AS n FROM "+id+".t")
		database := connect(t, url, id)
		expectError(t, database, "SELECT n FROM v", engine.Limits{}, engine.ErrUnavailable)
		now := map[dataset.Dialect]string{dataset.Postgres: "extract(epoch FROM now())", dataset.MySQL: "unix_timestamp(now(3))"}[dialect]
		enginetest.Run(t, url, "UPDATE "+id+".t SET until = 0.4 + "+now)
		expectRows(t, database, "SELECT n FROM v", rows{{int64(1)}})

		result, err := database.Query(t.Context(), "SELECT until, CAST(0.1 AS FLOAT(24)) FROM t", engine.Limits{})
		if err != nil || !reflect.DeepEqual(result.Float32, []int{1}) {
			t.Errorf("the 32-bit columns on %s: got %+v, %v", dialect, result, err)
		}
	}
}
