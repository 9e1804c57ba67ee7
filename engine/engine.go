// Package engine runs untrusted SQL on a database, read-only and within
// limits, and reads schemas.
package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
	Timeout time.Duration
	Rows    int
	// Bytes bounds the result: 16 for each cell, plus its text or blob.
	Bytes int64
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
}

// The failures that callers tell apart with errors.Is. Any other error from
// Query is the engine's own complaint about the statement.
var (
	ErrTimeout  = errors.New("timed out")
	ErrRefused  = errors.New("refused")
	ErrTooLarge = errors.New("too large")
	ErrEmpty    = errors.New("no SQL statement")
)

// Open opens the SQLite file at location. It never creates or changes a file.
func Open(ctx context.Context, location string) (Database, error) {
	if scheme, _, isURL := strings.Cut(location, "://"); isURL {
		// The rest of a URL may hold a password.
		return nil, fmt.Errorf("cannot open a %s:// database: unknown engine", scheme)
	}
	database, err := openSQLite(ctx, location)
	if err != nil {
		return nil, err
	}
	return database, nil
}

// QuoteName writes a table's or column's name so that the dialect reads it as it is.
func QuoteName(dialect dataset.Dialect, name string) string {
	quote := `"`
	if dialect == dataset.MySQL {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}
