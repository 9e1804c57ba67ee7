package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"

	"textsql/dataset"
)

const oraclePort = "1521"

var oracle = vendor{
	dialect:    dataset.Oracle,
	port:       oraclePort,
	dial:       dialOracle,
	exactNames: true, qualifiesIndexes: true,
	privileges: func(ctx context.Context, server session) ([]string, error) {
		return fetchTexts(ctx, server, oraclePrivileges)
	},

	version: "SELECT version_full FROM product_component_version WHERE product LIKE 'Oracle%'",

	columnTypes: func(table *TablePlan) []string {
		return table.types(func(column ColumnPlan) string {
			switch {
			case column.Kind != Text:
				return [...]string{Integer: "NUMBER(19)", Float: "BINARY_DOUBLE", Date: "DATE", Timestamp: "TIMESTAMP(0)", Blob: "BLOB"}[column.Kind]
			case column.width() > oracleLongestText:
				return "CLOB"
			default:
				return fmt.Sprintf("VARCHAR2(%d BYTE)", column.width())
			}
		})
	},
	// A schema is a user; this one cannot log in.
	createSchema: []string{"CREATE USER %[1]s NO AUTHENTICATION", "GRANT UNLIMITED TABLESPACE TO %[1]s"},
	emptyIsNull:  true,
	findLogin:    "SELECT 1 FROM all_users WHERE username = UPPER(%[1]s)",
	setLogin: func(reader login, exists bool) []string {
		name := oracleLogin(reader.Name)
		return []string{
			fmt.Sprintf("%s USER %s IDENTIFIED BY %s", createOrAlter(exists), name, QuoteName(dataset.Oracle, reader.Password)),
			"GRANT CREATE SESSION TO " + name,
		}
	},
	// Unlike SELECT, READ does not let a query lock rows.
	grant: func(_ context.Context, _ session, schema string, tables []string, reader string) ([]string, error) {
		var statements []string
		for _, table := range tables {
			statements = append(statements, "GRANT READ ON "+qualify(dataset.Oracle, schema, table)+" TO "+oracleLogin(reader))
		}
		return statements, nil
	},
	loginAdvice: `  CREATE USER reader IDENTIFIED BY "...";
  GRANT CREATE SESSION TO reader;
  GRANT READ ON your_schema.each_table TO reader;`,
}

const oracleLongestText = 4000

const oraclePrivileges = `
SELECT privilege FROM session_privs WHERE privilege NOT IN ('CREATE SESSION', 'SET CONTAINER', 'READ ANY TABLE', 'SELECT ANY TABLE')
UNION SELECT privilege FROM user_tab_privs_recd WHERE privilege NOT IN ('READ', 'SELECT')
UNION SELECT privilege FROM user_col_privs_recd
UNION SELECT privilege FROM role_tab_privs WHERE privilege NOT IN ('READ', 'SELECT')
UNION SELECT 'it owns tables' FROM user_tables`

func oracleLogin(name string) string { return QuoteName(dataset.Oracle, strings.ToUpper(name)) }

type oracleSession struct{ driverSession }

func oracleURL(address address) (string, error) {
	url := address.credentials()
	if url.Port() == "" {
		url.Host = net.JoinHostPort(url.Hostname(), oraclePort)
	}
	if address.database() == "" && url.RawQuery == "" {
		return "", errors.New("the URL names no service, as in oracle://USER:PASSWORD@HOST:1521/FREEPDB1")
	}
	// The driver puts each DATE in the server's time zone, which moves one in the hour that summer time skips.
	if parameters := url.Query(); !lowerKeys(parameters).Has("server location") {
		parameters.Set("server location", "UTC")
		url.RawQuery = parameters.Encode()
	}
	if _, err := goora.ParseConfig(url.String()); err != nil {
		return "", errParameters
	}
	return url.String(), nil
}

func dialOracle(ctx context.Context, address address) (session, error) {
	url, err := oracleURL(address)
	if err != nil {
		return nil, err
	}
	session := &oracleSession{driverSession{classify: oracleError, cell: oracleCell, float32Type: "IBFloat"}}
	connector := goora.NewConnector(url).(*goora.OracleConnector)
	connector.Dialer(session)
	if err := session.connect(ctx, connector); err != nil {
		return nil, err
	}
	// Dates and numbers meet text in the forms that SQLite uses.
	err = session.run(ctx, `ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS'
NLS_NUMERIC_CHARACTERS = '.,' NLS_SORT = BINARY NLS_COMP = BINARY`, nil)
	if err != nil {
		session.close()
		return nil, err
	}
	return session, nil
}

func (s *oracleSession) enter(ctx context.Context, schema string, _ time.Duration) error {
	s.used = true
	if schema == "" {
		return nil
	}
	return s.run(ctx, "ALTER SESSION SET CURRENT_SCHEMA = "+QuoteName(dataset.Oracle, schema), nil)
}

func (s *oracleSession) query(ctx context.Context, sql string, visit rowVisitor) (heading, error) {
	// The driver tells a query by its first word, and looks past one parenthesis and no space for that.
	if strings.HasPrefix(sql, "(") && !strings.HasPrefix(strings.ToUpper(sql), "(SELECT") {
		sql = "SELECT * FROM (" + sql + ")"
	}
	columns, err := s.readInTransaction(ctx, dataset.Oracle, "SET TRANSACTION READ ONLY", sql, visit)
	// A read-only transaction cannot read a table for some seconds after it was made. The login still forbids writes.
	if errors.Is(err, errNewTable) {
		return s.readInTransaction(ctx, dataset.Oracle, "", sql, visit)
	}
	return columns, err
}

// load binds an array for each column. A table with large objects goes a row at a time.
func (s *oracleSession) load(ctx context.Context, schema string, table *TablePlan, rows rowSource) error {
	placeholders, large := make([]string, len(table.Columns)), false
	for i, column := range table.Columns {
		placeholders[i] = fmt.Sprintf(":%d", i+1)
		// A float travels as text, which the driver would otherwise turn into a NUMBER of smaller range.
		if column.Kind == Float {
			placeholders[i] = "TO_BINARY_DOUBLE(" + placeholders[i] + ")"
		}
		large = large || column.Kind == Blob || column.width() > oracleLongestText
	}
	insert := "INSERT INTO " + qualify(dataset.Oracle, schema, table.Name) + " VALUES (" + strings.Join(placeholders, ", ") + ")"
	return s.inTransaction(ctx, func(transaction *sql.Tx) error {
		send := func(arguments []any) error {
			_, err := transaction.ExecContext(ctx, insert, arguments...)
			return err
		}
		if large {
			return rows(func(row []dataset.Value) error { return send(oracleRow(row)) })
		}
		return inBatches(rows, func(rows [][]dataset.Value) error { return send(oracleArrays(rows)) })
	})
}

// oracleText sends any cell but a blob as text, which the session's formats convert exactly.
func oracleText(cell dataset.Value) sql.NullString {
	return sql.NullString{String: cellText(cell), Valid: cell != nil}
}

func oracleRow(row []dataset.Value) []any {
	for i, cell := range row {
		if blob, ok := cell.([]byte); ok {
			row[i] = goora.Blob{Data: blob, Valid: true}
		} else if text := asText(cell); len(text) > oracleLongestText {
			row[i] = goora.Clob{String: text, Valid: true}
		} else {
			row[i] = oracleText(cell)
		}
	}
	return row
}

func oracleArrays(rows [][]dataset.Value) []any {
	arrays := make([]any, len(rows[0]))
	for i := range arrays {
		column := make([]sql.NullString, len(rows))
		for j, row := range rows {
			column[j] = oracleText(row[i])
		}
		arrays[i] = goora.NewBatch(column)
	}
	return arrays
}

var errNewTable = errors.New("ORA-01466: the table's definition has changed")

func oracleError(err error) error {
	failure, ok := errors.AsType[*network.OracleError](err)
	if !ok || failure.Bad() {
		return err
	}
	switch message := strings.TrimSpace(failure.Error()); failure.ErrCode {
	case 1013: // cancelled
		return err
	case 60, 1555, 8177: // deadlock, snapshot too old, cannot serialize
		return conflict(message)
	case 1466:
		return errNewTable
	case 1114, 1115, 1578, 1652, 1653: // failing disk, damaged block, full tablespace
		return fmt.Errorf("%w: %s", ErrUnavailable, message)
	case 1031, 1456, 41900: // no privilege, read-only transaction
		return refusal(message)
	default:
		return rejection{errors.New(message)}
	}
}

// A DATE always has a time of day, which is left out at midnight.
func oracleCell(kind string, value any) dataset.Value {
	if text, ok := value.(string); ok && kind == "NUMBER" {
		return parseNumber(text)
	}
	value = plainCell(value)
	if kind == "DATE" && value != nil {
		return strings.TrimSuffix(asText(value), " 00:00:00")
	}
	return value
}
