package engine

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"textsql/dataset"
	"textsql/sqlparse"
)

var sqlServer = vendor{
	dialect:            dataset.SQLServer,
	port:               "1433",
	dial:               dialSQLServer,
	caselessParameters: true,
	privileges: func(ctx context.Context, server session) ([]string, error) {
		return fetchTexts(ctx, server, sqlServerPrivileges)
	},

	version: "SELECT CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128))",

	columnTypes: func(table *TablePlan) []string {
		return table.types(func(column ColumnPlan) string {
			switch {
			case column.Kind != Text:
				return [...]string{Integer: "bigint", Float: "float", Date: "date", Timestamp: "datetime2(0)", Blob: "varbinary(max)"}[column.Kind]
			case column.width() > 4000:
				return "nvarchar(max) COLLATE Latin1_General_100_BIN2"
			default:
				return fmt.Sprintf("nvarchar(%d) COLLATE Latin1_General_100_BIN2", column.width())
			}
		})
	},
	lock:                 "DECLARE @held int; EXEC @held = sp_getapplock %[1]s, 'Exclusive', 'Session', -1; SELECT IIF(@held >= 0, 1, 0)",
	unlock:               "EXEC sp_releaseapplock %[1]s, 'Session'",
	createSchema:         []string{"CREATE SCHEMA %[1]s"},
	analyze:              "UPDATE STATISTICS %[1]s",
	ignoresTrailingSpace: true,
	findLogin:            "SELECT 1 FROM sys.server_principals WHERE name = %[1]s",
	setLogin: func(reader login, exists bool) []string {
		name := QuoteName(dataset.SQLServer, reader.Name)
		return []string{
			fmt.Sprintf("%s LOGIN %s WITH PASSWORD = %s", createOrAlter(exists), name, sqlServerString(reader.Password)),
			fmt.Sprintf("IF USER_ID(%s) IS NULL CREATE USER %s FOR LOGIN %[2]s", sqlServerString(reader.Name), name),
		}
	},
	grant: func(_ context.Context, _ session, schema string, _ []string, reader string) ([]string, error) {
		user := schemaUser(schema)
		quote := func(name string) string { return QuoteName(dataset.SQLServer, name) }
		return []string{
			fmt.Sprintf("IF USER_ID(%s) IS NULL CREATE USER %s WITHOUT LOGIN WITH DEFAULT_SCHEMA = %s", sqlServerString(user), quote(user), quote(schema)),
			fmt.Sprintf("GRANT SELECT ON SCHEMA::%s TO %s, %s", quote(schema), quote(user), quote(reader)),
			fmt.Sprintf("GRANT IMPERSONATE ON USER::%s TO %s", quote(user), quote(reader)),
		}, nil
	},
	loginAdvice: `  CREATE LOGIN reader WITH PASSWORD = '...';
  CREATE USER reader FOR LOGIN reader WITH DEFAULT_SCHEMA = dbo;
  GRANT SELECT ON SCHEMA::dbo TO reader;`,
}

const sqlServerPrivileges = `
SELECT permission_name FROM (
  SELECT permission_name FROM fn_my_permissions(NULL, 'SERVER')
  UNION SELECT permission_name FROM fn_my_permissions(NULL, 'DATABASE')
  UNION SELECT p.permission_name FROM sys.objects o
    CROSS APPLY fn_my_permissions(QUOTENAME(SCHEMA_NAME(o.schema_id)) + '.' + QUOTENAME(o.name), 'OBJECT') p
    WHERE o.type IN ('U', 'V', 'P') AND o.is_ms_shipped = 0
  UNION SELECT 'IMPERSONATE' FROM sys.database_principals
    WHERE name NOT LIKE 'textsql[_]in[_]%' AND principal_id <> USER_ID() AND HAS_PERMS_BY_NAME(QUOTENAME(name), 'USER', 'IMPERSONATE') = 1
) AS held
WHERE permission_name NOT IN ('CONNECT SQL', 'CONNECT', 'SELECT') AND permission_name NOT LIKE 'VIEW %'`

// SQL Server has no search path: unqualified names lead to the user's default
// schema. So each migrated schema has a user without a login, whom the reader becomes.
func schemaUser(schema string) string { return "textsql_in_" + schema }

func sqlServerString(text string) string { return sqlparse.QuoteString(text, dataset.SQLServer) }

type sqlServerSession struct{ driverSession }

func sqlServerURL(address address) string {
	url := address.credentials()
	parameters := url.Query()
	// The driver takes the path for an instance's name, which it is only beside this parameter.
	if parameters.Get("database") == "" {
		parameters.Set("database", address.database())
		url.Path = ""
	}
	// By default the driver encrypts its login alone, with any certificate, and CREATE LOGIN holds a password too.
	if !parameters.Has("encrypt") && !address.isLocal() {
		parameters.Set("encrypt", "true")
		parameters.Set("trustservercertificate", cmp.Or(parameters.Get("trustservercertificate"), "true"))
	}
	url.RawQuery = parameters.Encode()
	return url.String()
}

func dialSQLServer(ctx context.Context, address address) (session, error) {
	connector, err := mssql.NewConnector(sqlServerURL(address))
	if err != nil {
		return nil, errParameters
	}
	session := &sqlServerSession{driverSession{classify: sqlServerError, cell: sqlServerCell, float32Type: "REAL"}}
	connector.Dialer = session
	return session, session.connect(ctx, connector)
}

func (s *sqlServerSession) enter(ctx context.Context, schema string, _ time.Duration) error {
	s.used = true
	if schema == "" {
		return nil
	}
	return s.run(ctx, fmt.Sprintf("IF SCHEMA_NAME() <> %s EXECUTE AS USER = %s WITH NO REVERT",
		sqlServerString(schema), sqlServerString(schemaUser(schema))), nil)
}

func (s *sqlServerSession) query(ctx context.Context, sql string, visit rowVisitor) (heading, error) {
	return s.readInTransaction(ctx, dataset.SQLServer, "SET XACT_ABORT ON", sql, visit)
}

func (s *sqlServerSession) load(ctx context.Context, schema string, table *TablePlan, rows rowSource) error {
	target := qualify(dataset.SQLServer, schema, table.Name)
	return s.inTransaction(ctx, func(transaction *sql.Tx) error {
		bulk, err := transaction.PrepareContext(ctx, mssql.CopyIn(target, mssql.BulkOptions{KeepNulls: true, Tablock: true}, table.columnNames()...))
		if err != nil {
			return err
		}
		defer bulk.Close()
		err = rows(func(row []dataset.Value) error {
			for i, column := range table.Columns {
				if moment, ok := parseMoment(column.Kind, asText(row[i])); ok {
					row[i] = moment
				}
			}
			_, err := bulk.ExecContext(ctx, row...)
			return err
		})
		if err == nil {
			// A call without values ends the stream.
			_, err = bulk.ExecContext(ctx)
		}
		return err
	})
}

func sqlServerError(err error) error {
	const fatalClass = 20
	failure, ok := errors.AsType[mssql.Error](err)
	if !ok || failure.Class >= fatalClass {
		return err
	}
	switch failure.Number {
	case 1205, 1222: // deadlock, lock wait
		return conflict(failure.Message)
	case 1101, 1105, 9002: // full disk or log
		return fmt.Errorf("%w: %s", ErrUnavailable, failure.Message)
	case 229, 230, 262, 297, 300: // no permission
		return refusal(failure.Message)
	default:
		return rejection{errors.New(failure.Message)}
	}
}

func sqlServerCell(kind string, value any) dataset.Value {
	switch value := value.(type) {
	case []byte:
		var id mssql.UniqueIdentifier
		if kind == "DECIMAL" || kind == "MONEY" || kind == "SMALLMONEY" {
			return parseNumber(string(value))
		} else if kind == "UNIQUEIDENTIFIER" && id.Scan(value) == nil {
			return id.String()
		}
	case float64:
		if kind == "REAL" {
			return plainCell(float32(value))
		}
	case time.Time:
		switch kind {
		case "DATE":
			return value.Format(time.DateOnly)
		case "TIME":
			return value.Format("15:04:05.999999999")
		}
	}
	return plainCell(value)
}
