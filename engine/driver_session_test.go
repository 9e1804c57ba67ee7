package engine

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"math"
	"net"
	"reflect"
	"slices"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/sijms/go-ora/v2/network"

	"textsql/dataset"
)

// silentServer returns an address at which connections succeed and get no answer.
func silentServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestNoDriverWaitsForeverForASilentServer(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"postgres", "mysql", "sqlserver", "oracle"} {
		address, _ := parseAddress(scheme + "://me:p@" + silentServer(t) + "/shop")
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := dial(ctx, address); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v", scheme, err)
		}
		cancel()
	}
}

// A mockOracle is a connector, connection, transaction and result with go-ora's manners.
type mockOracle struct {
	driver.Conn
	session    *oracleSession
	address    string
	socket     net.Conn
	columns    []string
	cells      []driver.Value
	stalls     bool // after the cells, as a slow fetch does
	newTable   bool
	readOnly   bool
	statements []string
}

func (m *mockOracle) open(t *testing.T) *oracleSession {
	m.session, m.address = &oracleSession{driverSession{classify: oracleError, cell: oracleCell}}, silentServer(t)
	if err := m.session.connect(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.session.close)
	return m.session
}

func (m *mockOracle) Connect(ctx context.Context) (_ driver.Conn, err error) {
	m.socket, err = m.session.DialContext(ctx, "tcp", m.address)
	return m, err
}

func (m *mockOracle) Driver() driver.Driver     { return nil }
func (m *mockOracle) Begin() (driver.Tx, error) { return m, nil }
func (m *mockOracle) Commit() error             { return errors.New("a query must not commit") }
func (m *mockOracle) Rollback() error           { m.readOnly = false; return nil }
func (m *mockOracle) Close() error              { return nil }
func (m *mockOracle) Columns() []string         { return m.columns }

func (m *mockOracle) ExecContext(_ context.Context, sql string, _ []driver.NamedValue) (driver.Result, error) {
	m.readOnly = sql == "SET TRANSACTION READ ONLY"
	return driver.ResultNoRows, nil
}

func (m *mockOracle) QueryContext(_ context.Context, sql string, _ []driver.NamedValue) (driver.Rows, error) {
	m.statements = append(m.statements, sql)
	if m.newTable && m.readOnly {
		return nil, network.NewOracleError(1466)
	}
	return m, nil
}

func (m *mockOracle) Next(row []driver.Value) error {
	if len(m.cells) > 0 {
		row[0], m.cells = m.cells[0], m.cells[1:]
		return nil
	} else if m.stalls {
		_, err := m.socket.Read(make([]byte, 1))
		return err
	}
	return io.EOF
}

func TestAFetchThatIgnoresItsContextTimesOut(t *testing.T) {
	t.Parallel()
	session := (&mockOracle{columns: []string{"a"}, cells: []driver.Value{"x"}, stalls: true}).open(t)
	if _, err := queryWithin(t.Context(), session, "SELECT a FROM t", Limits{Timeout: 50 * time.Millisecond}.withDefaults()); !errors.Is(err, ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestOracleReadsANewTableAndAnyCell(t *testing.T) {
	mock := &mockOracle{columns: []string{"a"}, cells: []driver.Value{math.NaN(), []float32{1, 2}, 0.5, nil}, newTable: true}
	result, err := queryWithin(t.Context(), mock.open(t), "( SELECT a FROM t)", Limits{}.withDefaults())
	if err != nil || !reflect.DeepEqual(result.Rows, [][]dataset.Value{{"NaN"}, {"[1 2]"}, {0.5}, {nil}}) {
		t.Errorf("got %v, %v", result, err)
	}
	if want := slices.Repeat([]string{"SELECT * FROM (( SELECT a FROM t))"}, 2); !slices.Equal(mock.statements, want) {
		t.Errorf("the server got %q", mock.statements)
	}
}

func TestAStatementWithoutColumnsIsNoEmptyResult(t *testing.T) {
	if _, err := queryWithin(t.Context(), new(mockOracle).open(t), "SELECT a INTO b FROM t", Limits{}.withDefaults()); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
}

func TestAFullDiskIsNoVerdictOnSQLServerOrOracle(t *testing.T) {
	for _, err := range []error{sqlServerError(mssql.Error{Number: 1105, Class: 17}), oracleError(network.NewOracleError(1652))} {
		if !errors.Is(err, ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	}
}
