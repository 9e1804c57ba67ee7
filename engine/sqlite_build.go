package engine

import (
	"context"
	"fmt"
	"math"
	"strings"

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
	builder, err := connectScratch()
	if err != nil {
		return nil, err
	}
	memory := &Memory{}
	lost, err := builder.supervise(ctx, math.MaxInt64, func() (err error) {
		if err = fill(builder, script, tables); err == nil {
			memory.image, err = builder.image()
		}
		return err
	})
	if !lost {
		// Queries get fresh connections, which no pragma or temporary table of the script affects.
		builder.close()
	}
	if err != nil {
		return nil, err
	}
	memory.sqliteDatabase = &sqliteDatabase{connect: memory.connectImage}
	return memory, nil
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
