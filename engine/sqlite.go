package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"textsql/dataset"
)

// A sqliteDatabase hands each running query a connection of its own.
type sqliteDatabase struct {
	id string
	// path is empty for a database in memory.
	path    string
	library library
	// connect makes a read-only connection that suits the state of the files.
	connect func(fileState) (*connection, error)
	// state is nil where SQLite itself notices changes, or there can be none.
	state func() fileState

	mutex  sync.Mutex
	idle   []*connection
	closed bool
}

func (d *sqliteDatabase) Dialect() dataset.Dialect { return dataset.SQLite }
func (d *sqliteDatabase) Version() string          { return d.library.version() }

func (d *sqliteDatabase) Query(ctx context.Context, sql string, limits Limits) (*Result, error) {
	return d.query(ctx, sql, limits, 0)
}

func (d *sqliteDatabase) query(ctx context.Context, sql string, limits Limits, steps int64) (*Result, error) {
	limits = limits.withDefaults()
	result := &Result{}
	err := d.use(ctx, limits.Timeout, func(connection *connection) (err error) {
		var batches []batch
		result.Columns, err = connection.scan(sql, limits, steps, func(rows batch) error {
			batches = append(batches, rows)
			return nil
		})
		if err == nil {
			result.Rows = joinBatches(batches)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// eachRow streams a query's rows, without limits. It returns only once visit has stopped.
func (d *sqliteDatabase) eachRow(ctx context.Context, sql string, visit rowVisitor) error {
	var visiting sync.Mutex
	err := d.use(ctx, math.MaxInt64, func(connection *connection) error {
		_, err := connection.scan(sql, Limits{Rows: math.MaxInt, Bytes: math.MaxInt64}, 0, func(rows batch) error {
			visiting.Lock()
			defer visiting.Unlock()
			if err := ctx.Err(); err != nil {
				return err
			}
			return rows.each(visit)
		})
		return err
	})
	visiting.Lock()
	defer visiting.Unlock()
	return err
}

// use lends work a connection. After a timeout or cancellation, work may still be running.
func (d *sqliteDatabase) use(ctx context.Context, timeout time.Duration, work func(*connection) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	connection, err := d.acquire()
	if err != nil {
		return fmt.Errorf("%w: %s: %w", ErrUnavailable, d.id, err)
	}
	lost, err := connection.supervise(ctx, timeout, func() error { return work(connection) })
	if !lost {
		d.release(connection)
	}
	if isFileError(err) {
		return fmt.Errorf("%w: %s: %w", ErrUnavailable, d.id, err)
	}
	return err
}

func (d *sqliteDatabase) acquire() (*connection, error) {
	var state fileState
	if d.state != nil {
		state = d.state()
	}
	connection, err := d.takeIdle(state)
	if connection != nil || err != nil {
		return connection, err
	}
	if connection, err = d.connect(state); err != nil {
		return nil, err
	}
	connection.state = state
	return connection, nil
}

// takeIdle returns the connection used last, whose cache is the warmest, or nil.
func (d *sqliteDatabase) takeIdle(state fileState) (*connection, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return nil, errors.New("the database is closed")
	}
	for len(d.idle) > 0 {
		connection := d.idle[len(d.idle)-1]
		d.idle = d.idle[:len(d.idle)-1]
		if connection.state == state {
			return connection, nil
		}
		connection.close()
	}
	return nil, nil
}

func (d *sqliteDatabase) release(connection *connection) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	// A query that runs out of memory rolls back a builder's transaction, and the tables with it.
	if d.closed || connection.isBuilder && !connection.inTransaction() {
		connection.close()
		return
	}
	d.idle = append(d.idle, connection)
}

// Close lets queries that are still running finish.
func (d *sqliteDatabase) Close() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, connection := range d.idle {
		connection.close()
	}
	d.idle, d.closed = nil, true
	return nil
}
