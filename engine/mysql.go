package engine

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"

	"textsql/dataset"
	"textsql/sqlparse"
)

const mysqlPort = "3306"

var mysql = vendor{
	dialect:             dataset.MySQL,
	port:                mysqlPort,
	dial:                dialMySQL,
	schemasAreDatabases: true, keyRebuildsTable: true, hasSnapshots: true,
	privileges: mysqlPrivileges,

	version: "SELECT version()",

	columnTypes:  mysqlTypes,
	tableOptions: mysqlStorage,
	// Unlike utf8mb4_bin, this collation counts trailing spaces.
	createSchema:        []string{"CREATE DATABASE %[1]s CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin"},
	analyze:             "ANALYZE TABLE %[1]s",
	lock:                "SELECT GET_LOCK(%[1]s, -1)",
	unlock:              "DO RELEASE_LOCK(%[1]s)",
	caseSensitiveTables: "SELECT @@lower_case_table_names = 0",
	findLogin:           "SELECT 1 FROM mysql.user WHERE user = %[1]s",
	setLogin: func(reader login, exists bool) []string {
		// Otherwise a login may change its own password.
		return []string{fmt.Sprintf("%s USER %s IDENTIFIED BY %s PASSWORD REQUIRE CURRENT",
			createOrAlter(exists), QuoteName(dataset.MySQL, reader.Name), sqlparse.QuoteString(reader.Password, dataset.MySQL))}
	},
	grant: func(ctx context.Context, server session, schema string, _ []string, reader string) ([]string, error) {
		// The name is a pattern, unless partial revokes are on.
		literal, err := fetchValue(ctx, server, "SELECT @@partial_revokes")
		if literal != int64(1) {
			schema = strings.NewReplacer(`\`, `\\`, "_", `\_`, "%", `\%`).Replace(schema)
		}
		return []string{"GRANT SELECT ON " + QuoteName(dataset.MySQL, schema) + ".* TO " + QuoteName(dataset.MySQL, reader)}, err
	},
	loginAdvice: `  CREATE USER reader IDENTIFIED BY '...' PASSWORD REQUIRE CURRENT;
  GRANT SELECT ON your_database.* TO reader;`,
}

// A row holds 65,535 bytes: four for each character of a VARCHAR, and up to 13 for any other column.
func mysqlTypes(table *TablePlan) []string {
	room := 15_000 - 4*max(0, len(table.Columns)-200)
	return table.types(func(column ColumnPlan) string {
		if column.Kind != Text {
			return [...]string{Integer: "BIGINT", Float: "DOUBLE", Date: "DATE", Timestamp: "DATETIME", Blob: "LONGBLOB"}[column.Kind]
		}
		if width := column.width(); column.indexed || width <= maxKeyWidth && width <= room {
			room -= width
			return fmt.Sprintf("VARCHAR(%d) COLLATE utf8mb4_0900_bin", width)
		}
		return "LONGTEXT COLLATE utf8mb4_0900_bin"
	})
}

// InnoDB refuses a table whose row might not fit in half a page, where it counts 40 bytes
// for text that can be moved elsewhere: about 190 such columns. MyISAM has no pages.
func mysqlStorage(table *TablePlan) string {
	size := 0
	for _, column := range table.Columns {
		switch {
		case column.Kind == Text && slices.Contains(table.PrimaryKey, column.Name):
			size += 4*column.width() + 3
		case column.Kind == Text, column.Kind == Blob:
			size += 42
		default:
			size += 9
		}
	}
	if size > 8000 {
		return " ENGINE = MyISAM"
	}
	return ""
}

// SHOW GRANTS includes the privileges of active roles, and a query cannot activate another.
func mysqlPrivileges(ctx context.Context, server session) ([]string, error) {
	grants, err := fetchTexts(ctx, server, "SHOW GRANTS")
	var privileges []string
	for _, grant := range grants {
		privileges = append(privileges, grantsBeyondReading(grant)...)
	}
	return privileges, err
}

// mysqlReading lists the privileges of a reader that may also monitor.
var mysqlReading = []string{"USAGE", "SELECT", "SHOW VIEW", "SHOW DATABASES", "SHOW_ROUTINE", "PROCESS", "REPLICATION CLIENT"}

// grantsBeyondReading reads a line such as: GRANT SELECT (a, b), UPDATE ON d.t TO u WITH GRANT OPTION.
func grantsBeyondReading(grant string) []string {
	tokens, _ := sqlparse.Tokenize(grant, dataset.MySQL)
	end := slices.IndexFunc(tokens, func(token sqlparse.Token) bool { return token.Is("ON") })
	if end < 0 || !tokens[0].Is("GRANT") {
		return nil
	}
	var privileges, words []string
	inColumns := false
	for _, token := range tokens[1 : end+1] {
		switch {
		case token.Is("("), token.Is(")"):
			inColumns = token.Is("(")
		case inColumns:
		case token.Is(","), token.Is("ON"):
			if name := strings.Join(words, " "); !slices.Contains(mysqlReading, name) {
				privileges = append(privileges, name)
			}
			words = nil
		default:
			words = append(words, token.Text)
		}
	}
	return privileges
}

type mysqlSession struct {
	driverSession
	id dataset.Value
	// last is the query that ran last.
	last string
}

// No database is chosen at login, since the reader may have no right to the URL's.
func mysqlConfig(address address) (*mysqldriver.Config, error) {
	url := address.url
	parameters := url.Query()
	password, _ := url.User.Password()
	account := cmp.Or(address.reader, &login{
		Name: cmp.Or(parameters.Get("user"), url.User.Username()), Password: cmp.Or(parameters.Get("password"), password),
	})
	// The driver sends a parameter that it does not know to the server, as SET password = ...
	for _, name := range []string{"user", "password", "database"} {
		parameters.Del(name)
	}
	config, err := mysqldriver.ParseDSN("/?" + parameters.Encode())
	if err != nil {
		return nil, errParameters
	}
	host := cmp.Or(url.Hostname(), "localhost")
	config.Net, config.Addr = "tcp", net.JoinHostPort(host, cmp.Or(url.Port(), mysqlPort))
	config.User, config.Passwd = account.Name, account.Password
	if !address.isLocal() && config.TLSConfig == "" {
		config.TLSConfig = "preferred"
	}
	if config.TLS != nil {
		// It was derived from the default address.
		config.TLS.ServerName = host
	}
	config.MultiStatements, config.ParseTime, config.Logger = false, false, &mysqldriver.NopLogger{}
	return config, nil
}

func dialMySQL(ctx context.Context, address address) (session, error) {
	config, err := mysqlConfig(address)
	if err != nil {
		return nil, err
	}
	connector, err := mysqldriver.NewConnector(config)
	if err != nil {
		return nil, errParameters
	}
	session := &mysqlSession{driverSession: driverSession{classify: mysqlError, cell: mysqlCell, float32Type: "FLOAT"}}
	if err := session.connect(ctx, connector); err != nil {
		return nil, err
	}
	if err := session.identify(ctx); err != nil {
		session.close()
		return nil, err
	}
	return session, nil
}

// errMariaDB comes at once, because MariaDB takes MySQL's logins and then rejects its settings and collations.
var errMariaDB = errors.New("MariaDB is not supported: textsql needs MySQL 8.0.17 or later")

func (s *mysqlSession) identify(ctx context.Context) error {
	return s.run(ctx, "SELECT connection_id(), version()", func(row []dataset.Value) error {
		s.id = row[0]
		if strings.Contains(asText(row[1]), "MariaDB") {
			return errMariaDB
		}
		return nil
	})
}

// A division keeps four decimals by default, and GROUP_CONCAT cuts its result at 1,024 bytes.
// Literals compare as the database's own text does. A timestamp that is set stops the clock.
const mysqlSettings = `SET SESSION transaction_read_only = ON, transaction_isolation = 'REPEATABLE-READ', timestamp = @@timestamp,
max_execution_time = %d, div_precision_increment = 30, group_concat_max_len = 67108864,
collation_connection = IF(@@character_set_database = 'utf8mb4', @@collation_database, @@collation_connection)`

func (s *mysqlSession) enter(ctx context.Context, schema string, timeout time.Duration) error {
	s.used = true
	return runAll(ctx, s, "USE "+QuoteName(dataset.MySQL, schema), fmt.Sprintf(mysqlSettings, serverTimeout(timeout)),
		"START TRANSACTION WITH CONSISTENT SNAPSHOT")
}

var mysqlVariable = regexp.MustCompile("@(?:[\\pL\\pN_.$]+|`[^`]*`|'[^'\\\\]*'|\"[^\"\\\\]*\")")

// No rollback undoes variables and locks. A SELECT also ends what FOUND_ROWS tells of the last query.
func (s *mysqlSession) next(ctx context.Context, timeout time.Duration) error {
	for _, variable := range slices.Compact(slices.Sorted(slices.Values(mysqlVariable.FindAllString(s.last, -1)))) {
		// What only looks like a variable may be rejected.
		if err := s.run(ctx, "SET "+variable+" = NULL", nil); err != nil && !isRejection(err) {
			return err
		}
	}
	return runAll(ctx, s, "SELECT /*+ MAX_EXECUTION_TIME(15000) */ release_all_locks(), last_insert_id(0)",
		fmt.Sprintf("SET max_execution_time = %d", serverTimeout(timeout)))
}

func (s *mysqlSession) interrupt(ctx context.Context) {
	_, _ = s.pool.ExecContext(ctx, fmt.Sprintf("KILL QUERY %d", s.id))
}

// Only a query can stand in parentheses, so the server's own parser tells one
// from any other statement without running it.
func (s *mysqlSession) query(ctx context.Context, sql string, visit rowVisitor) (heading, error) {
	s.last = sql
	err := s.parse(ctx, "("+sql+"\n)")
	if isMySQLSyntaxError(err) {
		if err = s.parse(ctx, sql); !isMySQLSyntaxError(err) {
			return heading{}, rejection{errNotAQuery}
		}
	}
	if err != nil {
		return heading{}, mysqlError(err)
	}
	return s.read(ctx, s.connection, sql, visit)
}

func (s *mysqlSession) parse(ctx context.Context, sql string) error {
	statement, err := s.connection.PrepareContext(ctx, sql)
	if err != nil {
		return err
	}
	return statement.Close()
}

// A query's hints can lift max_execution_time, and MySQL does not notice that its client has gone.
func (s *mysqlSession) abort(ctx context.Context) {
	if s.used {
		s.connection.Close()
		_, _ = s.pool.ExecContext(ctx, fmt.Sprintf("KILL %d", s.id))
	}
}

func (s *mysqlSession) load(ctx context.Context, schema string, table *TablePlan, rows rowSource) error {
	// LOAD DATA LOCAL is off on a default server.
	insert := "INSERT INTO " + qualify(dataset.MySQL, schema, table.Name) + " VALUES "
	return s.inTransaction(ctx, func(transaction *sql.Tx) error {
		return inBatches(rows, func(rows [][]dataset.Value) error {
			statement := []byte(insert)
			for _, row := range rows {
				statement = append(appendMySQLRow(statement, row), ',')
			}
			_, err := transaction.ExecContext(ctx, string(statement[:len(statement)-1]))
			return err
		})
	})
}

// Text goes in hexadecimal, which means the same in every sql_mode.
func appendMySQLRow(statement []byte, row []dataset.Value) []byte {
	separator := byte('(')
	for _, cell := range row {
		statement, separator = append(statement, separator), ','
		switch cell := cell.(type) {
		case int64:
			statement = strconv.AppendInt(statement, cell, 10)
		case float64:
			statement = strconv.AppendFloat(statement, cell, 'e', -1, 64)
		case string:
			statement = append(hex.AppendEncode(append(statement, "_utf8mb4 X'"...), []byte(cell)), '\'')
		case []byte:
			statement = append(hex.AppendEncode(append(statement, "X'"...), cell), '\'')
		default:
			statement = append(statement, "NULL"...)
		}
	}
	return append(statement, ')')
}

func isMySQLSyntaxError(err error) bool {
	failure, ok := errors.AsType[*mysqldriver.MySQLError](err)
	return ok && failure.Number == 1064
}

// The numbers are those of https://dev.mysql.com/doc/mysql-errors/8.4/en/server-error-reference.html.
func mysqlError(err error) error {
	failure, ok := errors.AsType[*mysqldriver.MySQLError](err)
	if !ok {
		return err
	}
	switch failure.Number {
	case 1053, 1317, 4031: // shutdown, killed, idle for too long
		return err
	case 1205, 1213, 1412, 3058: // lock wait, deadlock, table changed meanwhile, deadlock of user locks
		return conflict(failure.Message)
	case 3, 1021: // cannot write a file, full disk
		return fmt.Errorf("%w: %s", ErrUnavailable, failure.Message)
	case 1044, 1045, 1142, 1143, 1227, 1792: // no privilege, read-only transaction
		return refusal(failure.Message)
	default:
		return rejection{errors.New(failure.Message)}
	}
}

func mysqlCell(kind string, value any) dataset.Value {
	text, ok := value.([]byte)
	switch {
	case !ok:
		return plainCell(value)
	case kind == "DECIMAL", kind == "UNSIGNED BIGINT":
		return parseNumber(string(text))
	case kind == "DATETIME", kind == "TIMESTAMP", kind == "TIME":
		return trimFraction(string(text))
	case kind == "BIT":
		return new(big.Int).SetBytes(text).Int64()
	case strings.HasSuffix(kind, "BLOB"), strings.HasSuffix(kind, "BINARY"), kind == "GEOMETRY":
		return text
	default:
		return string(text)
	}
}
