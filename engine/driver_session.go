package engine

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A driverSession is the part of a session that database/sql makes the same on
// MySQL, SQL Server and Oracle. It serves one untrusted query or snapshot only: a new
// connection is the one sure way to leave no variable, lock or setting behind.
type driverSession struct {
	pool       *sql.DB
	connection *sql.Conn
	// classify turns the driver's errors about a statement into rejections.
	classify func(error) error
	// cell turns what the driver read from a column of the given type into a Value.
	cell func(kind string, value any) dataset.Value
	// float32Type is the driver's name for a 32-bit float.
	float32Type string
	used        bool
	// hangUp closes the sockets that DialContext has made, by ending line.
	line   context.Context
	hangUp context.CancelFunc
}

func (s *driverSession) connect(ctx context.Context, connector driver.Connector) (err error) {
	s.line, s.hangUp = context.WithCancel(context.Background())
	defer s.watch(ctx)()
	s.pool = sql.OpenDB(connector)
	if s.connection, err = s.pool.Conn(ctx); err != nil {
		s.hangUp()
		s.pool.Close()
	}
	return err
}

// DialContext makes a driver's sockets.
func (s *driverSession) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(s.line, func() { socket.Close() })
	}
	return socket, err
}

// watch hangs up soon after ctx ends, which leaves the driver time to signal the server.
// Go-ora fetches all but the first rows without a context, and go-mssqldb greets a server without one.
func (s *driverSession) watch(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { time.AfterFunc(abortTimeout, s.hangUp) })
}

func (s *driverSession) run(ctx context.Context, sql string, visit rowVisitor) error {
	defer s.watch(ctx)()
	if visit == nil {
		_, err := s.connection.ExecContext(ctx, sql)
		return s.classify(err)
	}
	_, err := s.read(ctx, s.connection, sql, visit)
	return err
}

// driverForms goes by the drivers' names for types. Oracle's DATE has a time.
var driverForms = map[string]form{
	"DATE": momentForm, "DATETIME": momentForm, "DATETIME2": momentForm, "SMALLDATETIME": momentForm, "TIMESTAMP": momentForm, "JSON": jsonForm,
}

type querier interface {
	QueryContext(ctx context.Context, query string, arguments ...any) (*sql.Rows, error)
}

func (s *driverSession) read(ctx context.Context, source querier, query string, visit rowVisitor) (heading, error) {
	rows, err := source.QueryContext(ctx, query)
	if err != nil {
		return heading{}, s.classify(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return heading{}, s.classify(err)
	}
	// Such as SELECT INTO #temporary, which needs no privilege, and would pass for an empty result.
	if len(types) == 0 {
		return heading{}, rejection{errNotAQuery}
	}
	var columns heading
	cells, targets := make([]any, len(types)), make([]any, len(types))
	for i, column := range types {
		targets[i] = &cells[i]
		columns.add(column.Name(), column.DatabaseTypeName() == s.float32Type, driverForms[column.DatabaseTypeName()])
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return heading{}, s.classify(err)
		}
		row := make([]dataset.Value, len(types))
		for i, cell := range cells {
			row[i] = s.cell(types[i].DatabaseTypeName(), cell)
		}
		if err := visit(row); err != nil {
			return heading{}, err
		}
	}
	// SQL Server needs no semicolon between two statements.
	if rows.NextResultSet() {
		return heading{}, rejection{errSecondStatement}
	}
	return columns, s.classify(rows.Err())
}

// readInTransaction runs a query in a transaction that is never committed, for
// servers that cannot say beforehand whether a statement is a query. First may be empty.
func (s *driverSession) readInTransaction(ctx context.Context, dialect dataset.Dialect, first, query string, visit rowVisitor) (heading, error) {
	if tokens, _ := sqlparse.Tokenize(query, dialect); len(tokens) == 0 || !slices.ContainsFunc([]string{"SELECT", "WITH", "("}, tokens[0].Is) {
		return heading{}, rejection{errNotAQuery}
	}
	defer s.watch(ctx)()
	transaction, err := s.connection.BeginTx(ctx, nil)
	if err != nil {
		return heading{}, err
	}
	defer transaction.Rollback() //nolint:errcheck // Closing the connection rolls back too.
	if first != "" {
		if _, err := transaction.ExecContext(ctx, first); err != nil {
			return heading{}, err
		}
	}
	return s.read(ctx, transaction, query, visit)
}

func (s *driverSession) leave(context.Context) bool { return !s.used }

// These drivers send the server their own signal when a context ends.
func (s *driverSession) abort(context.Context) {}

// Go-ora waits for the server's answer to its farewell.
func (s *driverSession) close() {
	defer time.AfterFunc(abortTimeout, s.hangUp).Stop()
	s.connection.Close()
	s.pool.Close()
	s.hangUp()
}

// inTransaction commits what work did, if it succeeds.
func (s *driverSession) inTransaction(ctx context.Context, work func(*sql.Tx) error) error {
	defer s.watch(ctx)()
	transaction, err := s.connection.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(transaction); err != nil {
		return errors.Join(s.classify(err), transaction.Rollback())
	}
	return transaction.Commit()
}

// inBatches gives send the rows in groups of about a megabyte.
func inBatches(rows rowSource, send func([][]dataset.Value) error) error {
	var group [][]dataset.Value
	size := int64(0)
	err := rows(func(row []dataset.Value) error {
		group = append(group, row)
		size += rowBytes(row)
		if size < 1<<20 {
			return nil
		}
		full := group
		group, size = nil, 0
		return send(full)
	})
	if err != nil || len(group) == 0 {
		return err
	}
	return send(group)
}

// plainCell converts the Go types that drivers use for any column.
func plainCell(value any) dataset.Value {
	switch value := value.(type) {
	case bool:
		return truth(value)
	case uint64:
		return parseNumber(strconv.FormatUint(value, 10))
	case float32:
		// Widened as it is, 0.1 would gain digits that were never stored.
		return parseFloat(strconv.FormatFloat(float64(value), 'g', -1, 32))
	case float64:
		if math.IsNaN(value) {
			return "NaN"
		}
		return value
	case time.Time:
		return value.Format("2006-01-02 15:04:05.999999999")
	case nil, int64, string, []byte:
		return value
	default:
		return fmt.Sprint(value)
	}
}

// trimFraction drops the zeros that a fixed precision adds to the seconds.
func trimFraction(moment string) string {
	if !strings.Contains(moment, ".") {
		return moment
	}
	return strings.TrimSuffix(strings.TrimRight(moment, "0"), ".")
}
