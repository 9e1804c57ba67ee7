// Package sqlitefile opens the SQLite files in which textsql keeps its own data.
// They use a rollback journal, so that each is one file, which can be copied and
// can lie on a network file system.
package sqlitefile

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/mattn/go-sqlite3"
)

// A Format is one kind of file.
type Format struct {
	// Name is what messages call such a file.
	Name string
	// ID is SQLite's application_id, which tells the file from any other database.
	ID      int32
	Version int
	// Tables is the script that sets up an empty file.
	Tables string
}

// Open opens an existing file.
func (f Format) Open(ctx context.Context, path string) (*sql.DB, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("cannot open the %s: %w", f.Name, err)
	}
	// Not "ro": after a kill the reader has to roll the journal back. SQLite reads a write-protected file all the same.
	return f.open(ctx, path, "rw", func(database *sql.DB) error { return f.check(ctx, database) })
}

// Create opens a file, and first sets it up if it is absent or empty. It leaves any other file as it is.
func (f Format) Create(ctx context.Context, path string) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return f.open(ctx, path, "rwc", func(database *sql.DB) error {
		return Transact(ctx, database, func(transaction *sql.Tx) error {
			// The transaction holds the write lock, so of two processes only one finds the file empty.
			info, err := os.Stat(path)
			if err != nil {
				return err
			} else if info.Size() > 0 {
				return f.check(ctx, transaction)
			}
			_, err = transaction.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d; %s", f.ID, f.Version, f.Tables))
			return err
		})
	})
}

func (f Format) open(ctx context.Context, path, mode string, prepare func(*sql.DB) error) (*sql.DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: absolute, RawQuery: "_busy_timeout=60000&_txlock=immediate&_sync=FULL&mode=" + mode}
	database, err := sql.Open("sqlite3", address.String())
	if err != nil {
		return nil, err
	}
	database.SetMaxOpenConns(1)
	if err = database.PingContext(ctx); err == nil {
		err = prepare(database)
	}
	if failure, ok := errors.AsType[sqlite3.Error](err); ok && failure.Code == sqlite3.ErrNotADB {
		err = f.foreign()
	}
	if err != nil {
		database.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return database, nil
}

func (f Format) foreign() error { return fmt.Errorf("this file is not a %s", f.Name) }

type querier interface {
	QueryRowContext(ctx context.Context, query string, arguments ...any) *sql.Row
}

func (f Format) check(ctx context.Context, database querier) error {
	var id int32
	var version int
	switch err := database.QueryRowContext(ctx, "SELECT * FROM pragma_application_id, pragma_user_version").Scan(&id, &version); {
	case err != nil:
		return err
	case id != f.ID:
		return f.foreign()
	case version != f.Version:
		return fmt.Errorf("this %s has format %d, and this textsql reads format %d", f.Name, version, f.Version)
	}
	return nil
}

// Transact makes all of work's changes or none.
func Transact(ctx context.Context, database *sql.DB, work func(*sql.Tx) error) error {
	transaction, err := database.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer transaction.Rollback() //nolint:errcheck // After Commit there is nothing to undo.
	if err := work(transaction); err != nil {
		return err
	}
	return transaction.Commit()
}

// Each calls scan for every row of a query.
func Each(ctx context.Context, database *sql.DB, scan func(*sql.Rows) error, query string, arguments ...any) error {
	rows, err := database.QueryContext(ctx, query, arguments...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
