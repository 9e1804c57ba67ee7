package engine_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

func nineRows(dataset.Dialect) []string {
	return []string{"CREATE TABLE n(i INT)", "INSERT INTO n VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9)"}
}

func rowsOf(t *testing.T, database engine.Database, sql string) rows {
	t.Helper()
	result, err := database.Query(t.Context(), sql, engine.Limits{})
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return result.Rows
}

func TestSnapshotOutlastsFailures(t *testing.T) {
	const state = "SELECT count(*), current_timestamp(6) FROM n"
	const huge = "n a, n b, n c, n d, n e, n f, n g, n h, n j, n k, n l, n m"
	enginetest.OnEveryWay(t, nineRows, func(t *testing.T, dialect dataset.Dialect, own enginetest.OwnDatabase) {
		database := connect(t, own.Reader, own.Name)
		var first rows
		calls := 0
		err := engine.InSnapshot(t.Context(), database, func(view engine.Database) error {
			calls++
			first = rowsOf(t, view, state)
			unchanged := func() {
				t.Helper()
				enginetest.Run(t, own.Owner, "INSERT INTO n VALUES (0)")
				expectRows(t, view, state, first)
			}
			_, err := view.Query(t.Context(), "SELECT absent FROM n", engine.Limits{})
			expectMessage(t, err, "absent")
			unchanged()
			expectError(t, view, "DELETE FROM n", engine.Limits{}, engine.ErrRefused)
			unchanged()
			// The hint lifts MySQL's own timer.
			expectError(t, view, "SELECT /*+ MAX_EXECUTION_TIME(600000) */ sum(a.i + m.i) FROM "+huge, engine.Limits{Timeout: 50 * time.Millisecond}, engine.ErrTimeout)
			unchanged()
			expectError(t, view, "SELECT a.i FROM n a, n b, n c, n d, n e, n f", engine.Limits{Rows: 10}, engine.ErrTooLarge)
			unchanged()
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if _, err := view.Query(ctx, "SELECT max(a.i + m.i) FROM "+huge, engine.Limits{}); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a cancelled query gave %v", err)
			}
			unchanged()

			if dialect == dataset.Postgres {
				rowsOf(t, view, "SELECT set_config('search_path', '', false), pg_advisory_lock(1)")
				expectRows(t, view, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()", rows{{int64(0)}})
			} else {
				rowsOf(t, view, "SELECT @a := 5, @`b c` := 6, last_insert_id(7), get_lock('"+own.Name+"', 0), 'me@', '@"+fmt.Sprintf("%070d'", 0))
				expectRows(t, view, "SELECT @a, @`b c`, last_insert_id(), is_free_lock('"+own.Name+"')", rows{{nil, nil, int64(0), int64(1)}})
			}
			unchanged()
			return nil
		})
		if err != nil || calls != 1 {
			t.Errorf("got %v after %d calls", err, calls)
		}
		if later := rowsOf(t, database, state); later[0][0] != int64(15) || later[0][1] == first[0][1] {
			t.Errorf("after the snapshot: %v, and in it: %v", later, first)
		}
	})
}

func TestLostSnapshotStartsAgain(t *testing.T) {
	// This function outlasts every request to stop that comes while the connection is kept.
	const deaf = `CREATE FUNCTION deaf() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
		WHILE clock_timestamp() < statement_timestamp() + '3 s' LOOP BEGIN PERFORM pg_sleep(1); EXCEPTION WHEN query_canceled THEN END; END LOOP; RETURN 1; END $$`
	own := enginetest.Own(t, dataset.Postgres, "CREATE TABLE n(i INT)", deaf)
	database := connect(t, own.Reader, own.Name)
	for sql, want := range map[string]string{"SELECT pg_terminate_backend(pg_backend_pid())": "broke its own connection", "SELECT deaf()": "timed out"} {
		var results []*engine.Result
		var failure error
		err := engine.InSnapshot(t.Context(), database, func(view engine.Database) error {
			results = nil
			for range 2 {
				result, err := view.Query(t.Context(), "SELECT count(*) FROM n", engine.Limits{})
				if err != nil {
					return err
				}
				results = append(results, result)
				enginetest.Run(t, own.Owner, "INSERT INTO n VALUES (0)")
				_, failure = view.Query(t.Context(), sql, engine.Limits{Timeout: 300 * time.Millisecond})
			}
			return nil
		})
		expectMessage(t, failure, want)
		if err != nil || len(results) != 2 || !reflect.DeepEqual(results[0].Rows, results[1].Rows) {
			t.Errorf("%s: got %v, %v", sql, results, err)
		}
	}
}

func TestServersLimitOnTransactionsIsNoVerdict(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, "CREATE TABLE n(i INT)", "ALTER ROLE {reader} SET transaction_timeout = '1s'")
	err := engine.InSnapshot(t.Context(), connect(t, own.Reader, own.Name), func(view engine.Database) error {
		for range 20 {
			if _, err := view.Query(t.Context(), "SELECT pg_sleep(0.15)", engine.Limits{}); err != nil {
				return err
			}
		}
		return nil
	})
	if !errors.Is(err, engine.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestPoolsOtherClientsSeeNoChange(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, "CREATE SCHEMA crm", "CREATE TABLE crm.t(b bytea)", `INSERT INTO crm.t VALUES ('\x00ff')`,
		"ALTER DATABASE {database} SET bytea_output = escape", "ALTER DATABASE {database} SET extra_float_digits = 0", "ALTER DATABASE {database} SET DateStyle = German")
	own = enginetest.Pooled(t, own)
	other := enginetest.Open(t, own.Reader)
	defer other.Close()
	enginetest.Run(t, own.Reader, "PREPARE theirs AS SELECT 1")
	state := func() (backend int, state string) {
		const sql = `SELECT pg_backend_pid(), concat_ws(' ', (SELECT string_agg(name || '=' || setting, ' ') FROM pg_settings),
			(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()), (SELECT count(*) FROM pg_prepared_statements))`
		if err := other.QueryRow(sql).Scan(&backend, &state); err != nil {
			t.Fatal(err)
		}
		return backend, state
	}
	backend, before := state()

	database := connect(t, own.Reader, "crm")
	want := rows{{int64(backend), []byte{0, 255}, 0.30000000000000004, "2025-01-02"}}
	use := func(view engine.Database) error {
		expectRows(t, view, "SELECT pg_backend_pid(), b, 0.1::float8 + 0.2::float8, date '02.01.2025' FROM t", want)
		rowsOf(t, view, "SELECT set_config('work_mem', '77MB', false), set_config('TimeZone', 'Asia/Tokyo', false), pg_advisory_lock(1), setseed(0.5)")
		return nil
	}
	var draws [2]float64
	for i, err := range []func() error{func() error { return use(database) }, func() error { return engine.InSnapshot(t.Context(), database, use) }} {
		if err := errors.Join(err(), other.QueryRow("SELECT random()").Scan(&draws[i])); err != nil {
			t.Fatal(err)
		}
		if same, after := state(); same != backend || after != before {
			t.Errorf("the connection %d was\n%s\nand %d is\n%s", backend, before, same, after)
		}
	}
	if draws[0] == draws[1] {
		t.Error("the seed stayed")
	}
}

func TestWaysIn(t *testing.T) {
	enginetest.OnEveryWay(t, nineRows, func(t *testing.T, dialect dataset.Dialect, own enginetest.OwnDatabase) {
		grants := map[dataset.Dialect][2]string{
			dataset.Postgres: {"GRANT pg_monitor TO ", "GRANT EXECUTE ON FUNCTION pg_read_file(text) TO pg_monitor, "},
			dataset.MySQL:    {"GRANT PROCESS, REPLICATION CLIENT ON *.* TO ", "GRANT FILE ON *.* TO "},
		}[dialect]
		enginetest.Run(t, own.Owner, grants[0]+own.Login)
		expectRows(t, connect(t, own.Reader, own.Name), "SELECT count(*) FROM n", rows{{int64(9)}})
		enginetest.Run(t, own.Owner, grants[1]+own.Login)
		_, err := engine.Connect(t.Context(), own.Reader)
		expectMessage(t, err, "can do more than read")

		owned, err := engine.ConnectAnyLogin(t.Context(), own.Owner)
		if err != nil {
			t.Fatal(err)
		}
		defer owned.Close()
		expectMessage(t, owned.CheckLogin(), "can do more than read")
	})
}

func TestExtensionsKeepTheirOperatorsInASchema(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, "CREATE EXTENSION citext", "CREATE SCHEMA crm", "CREATE TABLE crm.t AS SELECT 'Ann'::citext AS name")
	expectRows(t, connect(t, own.Reader, "crm"), "SELECT count(*) FROM t WHERE name = 'ANN'", rows{{int64(1)}})
}

func TestMigrationThroughPgBouncer(t *testing.T) {
	url := enginetest.PooledURL(t)
	checkCells(t, connect(t, url, enginetest.Migrate(t, url, build(t, conformanceScript))))
}
