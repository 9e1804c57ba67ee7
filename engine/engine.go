// Package engine runs untrusted SQL on a database, read-only and within
// limits, and reads schemas. It also copies SQLite databases to PostgreSQL,
// MySQL, SQL Server and Oracle.
package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"textsql/dataset"
)

// A Database is a read-only view of one database. It is safe for concurrent use.
type Database interface {
	Dialect() dataset.Dialect
	// Version is the engine's version number.
	Version() string
	// Schema reads the tables and views. Each call returns a fresh copy.
	Schema(ctx context.Context) (*dataset.Schema, error)
	// Query runs one read-only statement. Cancellation returns ctx.Err().
	Query(ctx context.Context, sql string, limits Limits) (*Result, error)
	Close() error
}

// Limits bound one query. A zero field means its default.
type Limits struct {
	Timeout time.Duration `option:"timeout,positive" help:"the <time> that one query may take, such as 500ms or 2m; a bare number is seconds"`
	Rows    int           `option:"max-rows,positive" help:"a result of more than <N> rows is an error"`
	// Bytes bounds the result: 16 for each cell, plus its text or blob.
	Bytes int64
	// Memory bounds what SQLite allocates for the query.
	Memory int64
}

// The default limits.
const (
	DefaultTimeout = 30 * time.Second
	DefaultRows    = 5_000_000
	DefaultBytes   = 512 << 20
)

func (l Limits) withDefaults() Limits {
	if l.Timeout <= 0 {
		l.Timeout = DefaultTimeout
	}
	if l.Rows <= 0 {
		l.Rows = DefaultRows
	}
	if l.Bytes <= 0 {
		l.Bytes = DefaultBytes
	}
	return l
}

// A Result holds cells as the engine stores them, whatever type their column declares.
type Result struct {
	Columns []string
	Rows    [][]dataset.Value
	// Float32 lists, by position, the columns that a server held as 32-bit floats.
	// Their cells are float64s that are good to about seven digits.
	Float32 []int

	// forms is for Canonical, which sets written.
	forms   map[int]form
	written *Result
}

// The failures that callers tell apart with errors.Is. Any other error from
// Query is the engine's own error about the statement.
var (
	ErrTimeout  = errors.New("timed out")
	ErrRefused  = errors.New("refused")
	ErrTooLarge = errors.New("too large")
	ErrEmpty    = errors.New("no SQL statement")
	// ErrUnavailable says nothing of the statement: the server is out of reach, the file damaged or the disk full.
	ErrUnavailable = errors.New("the database is unavailable")
)

var (
	errNotAQuery       = fmt.Errorf("%w: not a read-only query", ErrRefused)
	errSecondStatement = fmt.Errorf("%w: more than one statement", ErrRefused)
	// An engine may stop reading at the NUL, and run only what comes before it.
	errNUL = errors.New("the SQL holds a NUL character")
)

func timedOut(timeout time.Duration) error { return fmt.Errorf("%w after %v", ErrTimeout, timeout) }

func (l Limits) tooManyRows() error {
	return fmt.Errorf("%w: the result has more than %d rows", ErrTooLarge, l.Rows)
}

func (l Limits) tooManyBytes() error {
	return fmt.Errorf("%w: the result has more than %d bytes", ErrTooLarge, l.Bytes)
}

// Open opens a SQLite file, which it never creates or changes, or the database
// that a URL names. For many databases of one server, use Connect.
func Open(ctx context.Context, location string) (Database, error) {
	if IsURL(location) {
		return openServerDatabase(ctx, location)
	}
	database, err := openSQLite(ctx, location)
	if err != nil {
		return nil, err
	}
	return database, nil
}
