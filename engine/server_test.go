package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

func onServers(t *testing.T, test func(t *testing.T, dialect dataset.Dialect, url string)) {
	for _, dialect := range []dataset.Dialect{dataset.Postgres, dataset.MySQL} {
		t.Run(string(dialect), func(t *testing.T) { test(t, dialect, enginetest.URL(t, dialect)) })
	}
}

func withLogin(t *testing.T, location, user, password string) string {
	t.Helper()
	parsed, err := url.Parse(location)
	if err != nil {
		t.Fatal(err)
	}
	parsed.User = url.UserPassword(user, password)
	return parsed.String()
}

func expectMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

// eventually waits for a server to finish what it was told to.
func eventually(t *testing.T, url, count string, want int) {
	t.Helper()
	pool := enginetest.Open(t, url)
	defer pool.Close()
	got := -1
	for deadline := time.Now().Add(20 * time.Second); got != want; time.Sleep(10 * time.Millisecond) {
		if err := pool.QueryRow(count).Scan(&got); err != nil || time.Now().After(deadline) {
			t.Fatalf("%s gave %d, %v", count, got, err)
		}
	}
}

func TestPostgresSessions(t *testing.T) {
	url := enginetest.URL(t, dataset.Postgres)
	id := enginetest.Migrate(t, url, build(t, conformanceScript))
	database := connect(t, url, id)

	t.Run("cells", func(t *testing.T) {
		expectRows(t, database, "SELECT 1 = 1, 1 = 2, 0.1::real, 7::numeric, 7.50, 10::numeric ^ 30, 'NaN'::float8, date_trunc('month', timestamp '2020-02-03 04:05:06')",
			rows{{int64(1), int64(0), 0.1, int64(7), 7.5, 1e30, "NaN", "2020-02-01 00:00:00"}})
	})
	t.Run("refusals", func(t *testing.T) {
		for _, sql := range []string{
			"SET search_path = public", "ALTER ROLE CURRENT_USER PASSWORD 'changed'", "DO $$ BEGIN END $$", "COPY n TO STDOUT", "SELECT * INTO TEMP copy FROM n",
			"DELETE FROM n RETURNING i", "WITH gone AS (DELETE FROM n RETURNING i) SELECT * FROM gone", "SELECT * FROM n FOR UPDATE",
			"SELECT pg_read_file('PG_VERSION')", "SELECT set_config('role', 'postgres', false)", "SELECT * FROM pg_authid",
		} {
			expectError(t, database, sql, engine.Limits{}, engine.ErrRefused)
		}
		_, err := database.Query(t.Context(), "SELECT set_config('transaction_read_only', 'off', false)", engine.Limits{})
		expectMessage(t, err, "read-write mode")
	})
	t.Run("nothing carries over", func(t *testing.T) {
		expectError(t, database, "SELECT set_config('search_path', '', false), set_config('DateStyle', 'German', false), pg_advisory_lock(1)", engine.Limits{}, nil)
		expectRows(t, database, "SELECT min(opened), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) FROM room",
			rows{{"1999-12-31", int64(0)}})
	})
	t.Run("the server stops a late query", func(t *testing.T) {
		expectRows(t, database, "SELECT current_setting('statement_timeout')", rows{{"30001ms"}})
		expectError(t, database, "SELECT set_config('statement_timeout', '0', false), pg_sleep(600) AS "+id, engine.Limits{Timeout: 50 * time.Millisecond}, engine.ErrTimeout)
		eventually(t, url, "SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND query LIKE '%pg_sleep(600) AS "+id+"'", 0)
	})
	t.Run("a cancel request is repeated", func(t *testing.T) {
		enginetest.Run(t, url, "CREATE FUNCTION "+id+`.deaf() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
			FOR i IN 1..4 LOOP BEGIN PERFORM pg_sleep(25); EXCEPTION WHEN query_canceled THEN END; END LOOP; RETURN 1; END $$`)
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if _, err := database.Query(ctx, "SELECT deaf() AS "+id, engine.Limits{Timeout: time.Hour}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		eventually(t, url, "SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND query LIKE '%deaf() AS "+id+"'", 0)
	})
	t.Run("a query that ends its neighbours", func(t *testing.T) {
		var group sync.WaitGroup
		defer group.Wait()
		group.Go(func() {
			expectRows(t, database, "SELECT count(*) FROM pg_sleep(0.3)", rows{{int64(1)}})
		})
		time.Sleep(100 * time.Millisecond)
		_, err := database.Query(t.Context(), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = session_user ORDER BY pid = pg_backend_pid()", engine.Limits{})
		if expectMessage(t, err, "broke its own connection"); errors.Is(err, engine.ErrUnavailable) {
			t.Error("it passed for a failure of the server")
		}
	})
}

func TestMySQLSessions(t *testing.T) {
	url := enginetest.URL(t, dataset.MySQL)
	id := enginetest.Migrate(t, url, build(t, conformanceScript))
	database := connect(t, url, id)

	t.Run("cells", func(t *testing.T) {
		expectRows(t, database, "SELECT 1 / 3, 1 = 1, CAST(0.1 AS FLOAT), 18446744073709551615, 'a' = 'A', CAST('2020-02-03 04:05:00' AS DATETIME(6)), year('2020-02-03')",
			rows{{1.0 / 3, int64(1), 0.1, "18446744073709551615", int64(0), "2020-02-03 04:05:00", int64(2020)}})
		expectRows(t, database, "SELECT length(group_concat(i)) FROM n", rows{{int64(1091)}})
	})
	t.Run("refusals", func(t *testing.T) {
		for _, sql := range []string{
			"SET GLOBAL max_connections = 151", "SET @a = 1", "SET PASSWORD = 'changed'", "DO 1", "USE mysql", "LOCK TABLES n READ",
			"SELECT * FROM mysql.user", "SELECT * FROM n FOR UPDATE", "SELECT i FROM n INTO OUTFILE '" + filepath.Join(t.TempDir(), "out") + "'",
		} {
			expectError(t, database, sql, engine.Limits{}, engine.ErrRefused)
		}
	})
	t.Run("nothing carries over", func(t *testing.T) {
		expectError(t, database, "SELECT @a := 5, last_insert_id(7)", engine.Limits{}, nil)
		expectRows(t, database, "SELECT @a IS NULL, last_insert_id()", rows{{int64(1), int64(0)}})
	})
	t.Run("the server stops a late query", func(t *testing.T) {
		expectRows(t, database, "SELECT @@max_execution_time", rows{{int64(30001)}})
		short := engine.Limits{Timeout: 50 * time.Millisecond}
		expectError(t, database, "SELECT sleep(600)", short, engine.ErrTimeout)
		expectError(t, database, strings.Replace(slowQuery, "SELECT", "SELECT /*+ MAX_EXECUTION_TIME(600000) */", 1), short, engine.ErrTimeout)
		eventually(t, url, "SELECT count(*) FROM information_schema.processlist WHERE db = '"+id+"' AND command = 'Query'", 0)
	})
}

func TestOwnLoginsAndDatabases(t *testing.T) {
	onServers(t, func(t *testing.T, dialect dataset.Dialect, admin string) {
		enginetest.UsePrivateConfig(t)
		_, err := engine.Connect(t.Context(), admin)
		expectMessage(t, err, "can do more than read", "GRANT SELECT")

		// The user loads a dump into a database of its own, as with BIRD's mini-dev.
		id := enginetest.NewID(t, admin)
		user, password := id+"_user", "s3cret/@:#"
		t.Cleanup(func() { enginetest.DropLogin(t, admin, user) })
		enginetest.Run(t, admin, "CREATE DATABASE "+id)
		loaded := admin[:strings.LastIndex(admin, "/")+1] + id
		create, tables := "CREATE USER "+user+" PASSWORD '"+password+"'", "ALL TABLES IN SCHEMA public"
		var statements []string
		if dialect == dataset.Postgres {
			t.Cleanup(func() { enginetest.Run(t, admin, "DROP DATABASE "+id+" WITH (FORCE)") })
		} else {
			create, tables, statements = "CREATE USER "+user+" IDENTIFIED BY '"+password+"'", id+".*", []string{"USE " + id}
		}
		enginetest.Run(t, loaded, append(statements, create, "CREATE TABLE p(a INT, b INT, PRIMARY KEY (b, a))",
			"CREATE TABLE c(x INT, y INT, FOREIGN KEY (x, y) REFERENCES p(b, a))", "CREATE VIEW v AS SELECT a FROM p",
			"INSERT INTO p VALUES (1, 2)", "GRANT SELECT ON "+tables+" TO "+user)...)

		location := withLogin(t, loaded, user, password)
		expectRows(t, connect(t, location, "any_other_id"), "SELECT a FROM v", rows{{int64(1)}})
		database, err := engine.Open(t.Context(), location)
		if err != nil {
			t.Fatal(err)
		}
		defer database.Close()
		schema, err := database.Schema(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(schema.ID == id, len(schema.Tables), schema.Table("p").PrimaryKey, schema.Table("c").ForeignKeys, schema.Table("v").View)
		if got != "true 3 [b a] [{[x y]  p [b a]}] true" {
			t.Errorf("got the schema %s", got)
		}

		enginetest.Run(t, loaded, append(statements, "GRANT UPDATE (a) ON p TO "+user)...)
		_, err = engine.Connect(t.Context(), location)
		expectMessage(t, err, "can do more than read")
		_, wrong := engine.Connect(t.Context(), withLogin(t, loaded, user, "s3cret-wrong"))
		if !errors.Is(wrong, engine.ErrUnavailable) || strings.Contains(fmt.Sprint(err, wrong), "s3cret") {
			t.Errorf("got %v and %v", err, wrong)
		}
	})
}

func TestReaderIsSavedPrivatelyAndRemade(t *testing.T) {
	onServers(t, func(t *testing.T, _ dataset.Dialect, url string) {
		reader := enginetest.Migrator(t, url).Reader()
		config, _ := os.UserConfigDir()
		saved, _ := filepath.Glob(filepath.Join(config, "textsql", "logins", "*.json"))
		if len(saved) != 1 {
			t.Fatalf("got the files %v", saved)
		}
		for path, want := range map[string]fs.FileMode{saved[0]: 0o600, filepath.Dir(saved[0]): 0o700} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
				t.Errorf("%s: got %v, %v", path, info.Mode(), err)
			}
		}
		server, err := engine.Connect(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		if _, err := server.Database(t.Context(), "never_migrated"); !errors.Is(err, engine.ErrNoDatabase) {
			t.Errorf("got %v", err)
		}

		enginetest.DropLogin(t, url, reader)
		_, err = engine.Connect(t.Context(), url)
		expectMessage(t, err, "can do more than read")
		expectRows(t, connect(t, url, enginetest.Migrate(t, url, build(t, "CREATE TABLE t(a)"))), "SELECT count(*) FROM t", rows{{int64(0)}})
	})
}

func TestLostServerIsNoVerdict(t *testing.T) {
	onServers(t, func(t *testing.T, _ dataset.Dialect, location string) {
		parsed, _ := url.Parse(location)
		relay := startRelay(t, parsed.Host, "", "")
		parsed.Host = relay.address()
		enginetest.UsePrivateConfig(t)
		id, source := enginetest.NewID(t, location), build(t, "CREATE TABLE t(a)")
		relayed, err := engine.NewMigrator(t.Context(), parsed.String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { enginetest.DropLogin(t, location, relayed.Reader()) })
		defer relayed.Close()
		if _, err := relayed.Migrate(t.Context(), id, source); err != nil {
			t.Fatal(err)
		}
		database := connect(t, parsed.String(), id)

		relay.cut()
		expectRows(t, database, "SELECT count(*) FROM t", rows{{int64(0)}})
		relay.listener.Close()
		relay.cut()
		expectError(t, database, "SELECT count(*) FROM t", engine.Limits{}, engine.ErrUnavailable)
	})
}

func TestMariaDBIsRefusedByName(t *testing.T) {
	enginetest.UsePrivateConfig(t)
	parsed, _ := url.Parse(enginetest.URL(t, dataset.MySQL))
	parsed.Host = startRelay(t, parsed.Host, "connection_id(), version()", "1, '10.11.19-MariaDB-0+de'").address()
	for _, location := range []string{parsed.String(), strings.Replace(parsed.String(), "mysql", "mariadb", 1)} {
		_, err := engine.ConnectAnyLogin(t.Context(), location)
		expectMessage(t, err, "MariaDB is not supported")
		_, err = engine.NewMigrator(t.Context(), location)
		expectMessage(t, err, "MariaDB is not supported")
	}
}

// A relay stands between a test and a server, so that the test can cut the line.
type relay struct {
	listener    net.Listener
	mutex       sync.Mutex
	connections []net.Conn
}

// A rewriter replaces one text in what a client sends by another of the same length.
type rewriter struct {
	net.Conn
	from, to string
}

func (r rewriter) Write(sent []byte) (int, error) {
	return r.Conn.Write([]byte(strings.ReplaceAll(string(sent), r.from, r.to)))
}

func startRelay(t *testing.T, target, from, to string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	relay := &relay{listener: listener}
	t.Cleanup(func() { listener.Close(); relay.cut() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			relay.mutex.Lock()
			relay.connections = append(relay.connections, client, server)
			relay.mutex.Unlock()
			go forward(rewriter{server, from, to}, client)
			go forward(client, server)
		}
	}()
	return relay
}

func forward(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	to.Close()
}

func (r *relay) address() string { return r.listener.Addr().String() }

func (r *relay) cut() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, connection := range r.connections {
		connection.Close()
	}
}

func TestURLsKeepTheirPasswords(t *testing.T) {
	enginetest.UsePrivateConfig(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			client.Close()
		}
	}()
	for _, location := range []string{
		"postgres://me:s3cret@HOST/x", "postgresql+psycopg://me@HOST/x?password=s3cret", "postgres://me@HOST/x?password=s3cret&sslmode=odd",
		"mysql://me:s3cret@HOST", "mysql://me:s3cret@HOST/x?tls=odd", "sqlserver://me:s3cret@HOST/x", "oracle://me:s3cret@HOST/x",
		"postgres://me:s3cret%@HOST/x", "postgres://me:1/s3cret@HOST/x", "mysql://me:1#s3cret@HOST/x", "redis://me:s3cret@HOST",
	} {
		location = strings.Replace(location, "HOST", listener.Addr().String(), 1)
		_, err := engine.Open(t.Context(), location)
		if shown := fmt.Sprint(err, engine.Redact(location)); err == nil || strings.Contains(shown, "s3cret") {
			t.Errorf("%s gave %s", location, shown)
		}
	}
}
