package engine

import (
	"errors"
	"testing"

	mysqldriver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

func TestAServersFullDiskIsNoVerdict(t *testing.T) {
	for _, err := range []error{
		postgresError(&pgconn.PgError{SeverityUnlocalized: "ERROR", Code: "53100", Message: "No space left on device"}),
		mysqlError(&mysqldriver.MySQLError{Number: 3, Message: "Error writing file"}),
	} {
		if !errors.Is(err, ErrUnavailable) {
			t.Errorf("%v passes for the query's fault", err)
		}
	}
}
