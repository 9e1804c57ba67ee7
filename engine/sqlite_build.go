package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/internal/atomicfile"
)

// TableRows are rows to put into one table.
type TableRows struct {
	Table string
	// Columns names the values of each row. If empty, rows follow the table's own order.
	Columns []string
	Rows    [][]dataset.Value
}

// A Memory is a SQLite database that was built in memory. It is as read-only as any other.
type Memory struct {
	*sqliteDatabase
	image []byte
}

// BuildSQLite runs script on an empty database, then inserts the rows. Foreign
// keys are not enforced, so tables may come in any order; a row that breaks
// any other constraint is an error.
func BuildSQLite(ctx context.Context, script string, tables ...TableRows) (*Memory, error) {
	memory, builder, err := buildMemory(ctx, connectScratch, math.MaxInt64, func(builder *connection) error { return fill(builder, script, tables) })
	if err != nil {
		return nil, err
	}
	// Queries get fresh connections, which no pragma or temporary table of the script affects.
	builder.close()
	return memory, nil
}

// ErrStatements marks the failure of the statements that BuildUntrusted was given.
var ErrStatements = errors.New("the schema's statements fail")

// The limits of BuildUntrusted. Steps of SQLite's virtual machine give the same
// outcome on every machine; the time is for work that SQLite counts as one step.
const (
	untrustedBytes = 128 << 20
	untrustedSteps = 50_000_000
	untrustedTime  = 10 * time.Second
)

// BuildUntrusted builds a database from CREATE and INSERT statements that anyone
// may have written. They reach no file, and pragmas among them are passed over.
// If they fail, or need more than 128 MiB or 10 seconds, the error is an ErrStatements.
func BuildUntrusted(ctx context.Context, statements string) (*Memory, error) {
	memory, builder, err := buildMemory(ctx, connectBuilder, untrustedTime, func(builder *connection) error {
		err := builder.build(statements)
		builder.isSpare = isStatementError(err)
		return err
	})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrStatements, err))
	}
	// Most such databases answer one query, for which a new connection would read the schema again.
	builder.isSpare = memory.Size() < 1<<20
	memory.release(builder)
	return memory, nil
}

// buildMemory returns the database that work made, and the connection that it used.
func buildMemory(ctx context.Context, connect func() (*connection, error), timeout time.Duration, work func(*connection) error) (*Memory, *connection, error) {
	builder, err := connect()
	if err != nil {
		return nil, nil, err
	}
	memory := &Memory{}
	lost, err := builder.supervise(ctx, timeout, func() (err error) {
		if err = work(builder); err == nil {
			memory.image, err = builder.image()
		}
		return err
	})
	if err != nil {
		if !lost {
			builder.close()
		}
		return nil, nil, err
	}
	memory.sqliteDatabase = &sqliteDatabase{connect: memory.connectImage}
	return memory, builder, nil
}

func fill(builder *connection, script string, tables []TableRows) error {
	if err := builder.execute(script); err != nil {
		return err
	}
	if !builder.inTransaction() {
		if err := builder.execute("BEGIN"); err != nil {
			return err
		}
	}
	for _, table := range tables {
		if len(table.Rows) == 0 {
			continue
		}
		sql, width := table.insertStatement()
		if err := builder.insert(sql, width, table.Rows); err != nil {
			return fmt.Errorf("cannot fill the table %s: %w", table.Table, err)
		}
	}
	return builder.execute("COMMIT")
}

func (t TableRows) insertStatement() (sql string, width int) {
	target, width := QuoteName(dataset.SQLite, t.Table), len(t.Rows[0])
	if len(t.Columns) > 0 {
		target, width = target+" ("+quoteNames(dataset.SQLite, t.Columns)+")", len(t.Columns)
	}
	return "INSERT INTO " + target + " VALUES (" + strings.TrimSuffix(strings.Repeat("?,", width), ",") + ")", width
}

func (m *Memory) connectImage(fileState) (*connection, error) {
	connection, err := connectReadOnly(":memory:")
	if err != nil {
		return nil, err
	}
	if err := connection.load(m.image); err != nil {
		connection.close()
		return nil, err
	}
	return connection, nil
}

// Size is the number of bytes that the database has as a file. Each connection holds as many again.
func (m *Memory) Size() int { return len(m.image) }

// Save writes the database to a file, whole or not at all. It works after Close too.
func (m *Memory) Save(path string) error {
	return atomicfile.WriteBytes(path, m.image)
}

// CreateSQLite is BuildSQLite followed by Save.
func CreateSQLite(ctx context.Context, path, script string, tables ...TableRows) error {
	memory, err := BuildSQLite(ctx, script, tables...)
	if err != nil {
		return fmt.Errorf("cannot build %s: %w", path, err)
	}
	defer memory.Close()
	return memory.Save(path)
}
