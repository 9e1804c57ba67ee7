// Package enginetest gives tests databases of their own on real servers, and removes them afterwards.
package enginetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the other drivers come with engine

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/testenv"
)

// URL returns an administrator's URL for the dialect's server, or skips the
// test. SQL Server and Oracle are never required.
func URL(t testing.TB, dialect dataset.Dialect) string {
	t.Helper()
	name := "TEXTSQL_" + strings.ToUpper(string(dialect)) + "_URL"
	if optional := dialect == dataset.SQLServer || dialect == dataset.Oracle; optional && os.Getenv(name) == "" {
		t.Skipf("set %s to test on %s", name, dialect.Title())
	}
	return testenv.Variable(t, name, "a server's URL, as scripts/servers start prints it")
}

// URLs returns those of PostgreSQL and MySQL.
func URLs(t testing.TB) []string {
	t.Helper()
	return []string{URL(t, dataset.Postgres), URL(t, dataset.MySQL)}
}

// PooledURL returns an administrator's URL for the PostgreSQL server through PgBouncer, in transaction mode.
func PooledURL(t testing.TB) string {
	t.Helper()
	return testenv.Variable(t, "TEXTSQL_PGBOUNCER_URL", "PgBouncer's URL, as scripts/servers start prints it")
}

// Pooled returns a PostgreSQL database whose reader goes through PgBouncer.
func Pooled(t testing.TB, own OwnDatabase) OwnDatabase {
	t.Helper()
	reader := parse(t, own.Reader)
	reader.Host = parse(t, PooledURL(t)).Host
	own.Reader = reader.String()
	return own
}

// OnEveryWay runs a test on PostgreSQL, on PostgreSQL through PgBouncer, and on MySQL.
// Each has a database that Own has made from the statements for its dialect.
func OnEveryWay(t *testing.T, statements func(dataset.Dialect) []string, test func(*testing.T, dataset.Dialect, OwnDatabase)) {
	for name, dialect := range map[string]dataset.Dialect{"postgres": dataset.Postgres, "pgbouncer": dataset.Postgres, "mysql": dataset.MySQL} {
		t.Run(name, func(t *testing.T) {
			own := Own(t, dialect, statements(dialect)...)
			if name == "pgbouncer" {
				own = Pooled(t, own)
			}
			test(t, dialect, own)
		})
	}
}

// Migrate copies a SQLite database to the server under a new db_id, which it returns.
func Migrate(t testing.TB, location string, source engine.Database) string {
	t.Helper()
	migrator := Migrator(t, location)
	id := NewID(t, location)
	if _, err := migrator.Migrate(t.Context(), id, source); err != nil {
		t.Fatal(err)
	}
	return id
}

// UsePrivateConfig keeps saved logins in a folder of the test's own until it ends.
func UsePrivateConfig(t testing.TB) {
	const inUse = "TEXTSQL_TEST_CONFIG"
	if os.Getenv(inUse) != "" {
		return
	}
	folder := t.TempDir()
	t.Setenv(inUse, folder)
	t.Setenv("XDG_CONFIG_HOME", folder)
	if runtime.GOOS == "darwin" {
		t.Setenv("HOME", folder)
	}
}

// Migrator returns one whose reader engine.Connect and the commands find until the test ends.
func Migrator(t testing.TB, location string) *engine.Migrator {
	t.Helper()
	UsePrivateConfig(t)
	migrator, err := engine.NewMigrator(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		migrator.Close()
		DropLogin(t, location, migrator.Reader())
	})
	return migrator
}

// DropLogin removes a login, if it exists, with what has been granted to it.
func DropLogin(t testing.TB, location, name string) {
	t.Helper()
	Run(t, location, fmt.Sprintf(map[dataset.Dialect]string{
		dataset.Postgres:  "DO $$ BEGIN DROP OWNED BY %[1]s; DROP ROLE %[1]s; EXCEPTION WHEN undefined_object THEN END $$",
		dataset.MySQL:     "DROP USER IF EXISTS %s",
		dataset.SQLServer: "DROP USER IF EXISTS %[1]s; BEGIN TRY DROP LOGIN %[1]s END TRY BEGIN CATCH END CATCH",
		dataset.Oracle:    "BEGIN EXECUTE IMMEDIATE 'DROP USER %s'; EXCEPTION WHEN OTHERS THEN NULL; END;",
	}[dialectOf(t, location)], name))
}

// NewID returns an unused db_id, whose schema is dropped when the test ends.
func NewID(t testing.TB, location string) string {
	id := "test_" + strings.ToLower(rand.Text()[:12])
	t.Cleanup(func() {
		Run(t, location, fmt.Sprintf(map[dataset.Dialect]string{
			dataset.Postgres: "DROP SCHEMA IF EXISTS %s CASCADE",
			dataset.MySQL:    "DROP DATABASE IF EXISTS %s",
			dataset.SQLServer: `DECLARE @drops nvarchar(max) = '';
SELECT @drops += 'DROP TABLE %[1]s.' + QUOTENAME(name) + ';' FROM sys.tables WHERE schema_id = SCHEMA_ID('%[1]s');
EXEC (@drops); DROP USER IF EXISTS textsql_in_%[1]s; DROP SCHEMA IF EXISTS %[1]s`,
			dataset.Oracle: "BEGIN EXECUTE IMMEDIATE 'DROP USER %s CASCADE'; EXCEPTION WHEN OTHERS THEN NULL; END;",
		}[dialectOf(t, location)], id))
	})
	return id
}

// Run executes statements as the URL's own user.
func Run(t testing.TB, location string, statements ...string) {
	t.Helper()
	pool := Open(t, location)
	defer pool.Close()
	pool.SetMaxOpenConns(1)
	for _, statement := range statements {
		// A test's own context has ended by the time that it cleans up.
		if _, err := pool.ExecContext(context.Background(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Open connects as the URL's own user.
func Open(t testing.TB, location string) *sql.DB {
	t.Helper()
	driver, address := string(dialectOf(t, location)), parse(t, location)
	switch dataset.Dialect(driver) {
	case dataset.Postgres:
		driver = "pgx"
		// Named statements would stay behind in PgBouncer's connections.
		parameters := address.Query()
		parameters.Set("default_query_exec_mode", "exec")
		address.RawQuery = parameters.Encode()
		location = address.String()
	case dataset.MySQL:
		password, _ := address.User.Password()
		location = fmt.Sprintf("%s:%s@tcp(%s)%s", address.User.Username(), password, address.Host, cmp.Or(address.Path, "/"))
	case dataset.SQLServer:
		// The driver takes the path for an instance's name.
		if parameters := address.Query(); !parameters.Has("database") {
			parameters.Set("database", strings.TrimPrefix(address.Path, "/"))
			address.Path, address.RawQuery = "", parameters.Encode()
			location = address.String()
		}
	}
	pool, err := sql.Open(driver, location)
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

func dialectOf(t testing.TB, location string) dataset.Dialect {
	dialect, err := dataset.ParseDialect(parse(t, location).Scheme)
	if err != nil {
		t.Fatal(err)
	}
	return dialect
}

func parse(t testing.TB, location string) *url.URL {
	address, err := url.Parse(location)
	if err != nil {
		t.Fatal("the server's URL is malformed")
	}
	return address
}
