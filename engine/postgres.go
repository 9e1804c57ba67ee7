package engine

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"textsql/dataset"
)

var postgres = vendor{
	dialect:             dataset.Postgres,
	port:                "5432",
	dial:                dialPostgres,
	ownSchemaMayBeEmpty: true, exactNames: true,
	hasSnapshots: true,
	privileges: func(ctx context.Context, server session) ([]string, error) {
		return fetchTexts(ctx, server, postgresPrivileges)
	},

	version: "SHOW server_version",

	// The C collation compares bytes, and folds the case of ASCII letters only, as SQLite does.
	columnTypes: func(table *TablePlan) []string {
		return table.types(func(column ColumnPlan) string {
			return [...]string{
				Integer: "bigint", Float: "double precision", Text: `text COLLATE "C"`, Date: "date", Timestamp: "timestamp", Blob: "bytea",
			}[column.Kind]
		})
	},
	begin:        "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT " + postgresSettings, // to see what the lock's last holder made
	commit:       "COMMIT",
	lock:         "SELECT 1 FROM pg_advisory_xact_lock(hashtext(%[1]s))",
	createSchema: []string{"CREATE SCHEMA %[1]s"},
	analyze:      "ANALYZE %[1]s",
	findLogin:    "SELECT 1 FROM pg_roles WHERE rolname = %[1]s",
	setLogin: func(reader login, exists bool) []string {
		name := QuoteName(dataset.Postgres, reader.Name)
		return []string{fmt.Sprintf("%s ROLE %s LOGIN PASSWORD '%s'", createOrAlter(exists), name, scramVerifier(reader.Password)),
			"DO $$ BEGIN IF NOT has_database_privilege('" + reader.Name + "', current_database(), 'CONNECT') THEN " +
				"EXECUTE format('GRANT CONNECT ON DATABASE %I TO " + name + "', current_database()); END IF; END $$"}
	},
	grant: func(_ context.Context, _ session, schema string, _ []string, reader string) ([]string, error) {
		// The default keeps this reader's access when another person's migration replaces the tables.
		return []string{fmt.Sprintf("GRANT USAGE ON SCHEMA %[1]s TO %[2]s; GRANT SELECT ON ALL TABLES IN SCHEMA %[1]s TO %[2]s; "+
			"ALTER DEFAULT PRIVILEGES IN SCHEMA %[1]s GRANT SELECT ON TABLES TO %[2]s",
			QuoteName(dataset.Postgres, schema), QuoteName(dataset.Postgres, reader))}, nil
	},
	loginAdvice: `  CREATE ROLE reader LOGIN PASSWORD '...';
  GRANT USAGE ON SCHEMA public TO reader;
  GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;`,
}

// A query can switch to any role of which its login is a member, so all count.
// The functions are those that PostgreSQL keeps from the public, such as pg_read_file,
// but for those that it ships to its monitoring roles.
const postgresPrivileges = `
WITH roles AS MATERIALIZED (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')),
monitors AS (SELECT oid FROM pg_roles WHERE rolname IN ('pg_monitor', 'pg_read_all_settings', 'pg_read_all_stats', 'pg_stat_scan_tables'))
SELECT 'it is a superuser' FROM roles WHERE rolsuper
UNION ALL SELECT 'it can create roles or databases, or replicate' FROM roles WHERE rolcreaterole OR rolcreatedb OR rolreplication
UNION ALL SELECT 'it belongs to ' || rolname FROM roles
  WHERE starts_with(rolname, 'pg_') AND rolname <> 'pg_read_all_data' AND oid NOT IN (TABLE monitors)
UNION ALL SELECT 'it can change ' || c.oid::regclass::text FROM pg_class c, roles r
  WHERE c.relkind IN ('r', 'p', 'v', 'f') AND c.relnamespace <> 'pg_catalog'::regnamespace
    AND (c.relowner = r.oid OR has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE') OR has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE'))
UNION ALL SELECT 'it can call ' || p.proname FROM pg_proc p, roles r
  WHERE p.proacl IS NOT NULL AND (p.pronamespace = 'pg_catalog'::regnamespace OR p.prosecdef)
    AND has_function_privilege(r.oid, p.oid, 'EXECUTE') AND NOT has_function_privilege('public', p.oid, 'EXECUTE')
    AND p.oid NOT IN (SELECT i.objoid FROM pg_init_privs i, aclexplode(i.initprivs) a
      WHERE i.classoid = 'pg_proc'::regclass AND a.grantee IN (TABLE monitors))
LIMIT 4`

// scramVerifier is the form in which PostgreSQL stores a password (RFC 5802).
// Sent in the password's place, it keeps that out of the server's log.
func scramVerifier(password string) string {
	const iterations = 4096
	salt := []byte(rand.Text())
	salted, _ := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	sign := func(message string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(message))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(sign("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(sign("Server Key")))
}
