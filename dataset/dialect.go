package dataset

import (
	"fmt"
	"slices"
	"strings"
)

// A Dialect is the SQL of one database engine.
type Dialect string

// The supported dialects.
const (
	SQLite    Dialect = "sqlite"
	Postgres  Dialect = "postgres"
	MySQL     Dialect = "mysql"
	SQLServer Dialect = "sqlserver"
	Oracle    Dialect = "oracle"
)

// Dialects lists every supported dialect.
var Dialects = []Dialect{SQLite, Postgres, MySQL, SQLServer, Oracle}

var dialectSynonyms = map[string]Dialect{
	"sqlite3": SQLite, "postgresql": Postgres, "tsql": SQLServer, "mssql": SQLServer,
}

// ParseDialect reads a dialect's name, or a common synonym, in any case.
func ParseDialect(name string) (Dialect, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if slices.Contains(Dialects, Dialect(lower)) {
		return Dialect(lower), nil
	}
	if dialect, ok := dialectSynonyms[lower]; ok {
		return dialect, nil
	}
	return "", fmt.Errorf("unknown dialect %q: use sqlite, postgres, mysql, sqlserver or oracle", name)
}

// Set reads a name as ParseDialect does.
func (d *Dialect) Set(name string) (err error) {
	*d, err = ParseDialect(name)
	return err
}

// Title returns the engine's name as it is written in prose.
func (d Dialect) Title() string {
	switch d {
	case Postgres:
		return "PostgreSQL"
	case MySQL:
		return "MySQL"
	case SQLServer:
		return "SQL Server"
	case Oracle:
		return "Oracle"
	default:
		return "SQLite"
	}
}
