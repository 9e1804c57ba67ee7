package engine

import (
	"context"
	"errors"
	"fmt"

	"textsql/dataset"
)

// A sampler sets the Examples of a schema's columns, with an effort that does not grow with the tables.
type sampler interface {
	sample(ctx context.Context, schema *dataset.Schema, n int) error
}

// SampleValues sets each column's Examples to its first n distinct non-NULL
// cells, in the order in which the engine meets them. Only the start of a large
// table is searched, and a column that cannot be computed gets no examples.
func SampleValues(ctx context.Context, database Database, schema *dataset.Schema, n int) error {
	source, ok := database.(sampler)
	if !ok {
		return fmt.Errorf("cannot sample the values of a %T", database)
	}
	err := source.sample(ctx, schema, max(n, 0))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (d *sqliteDatabase) sample(ctx context.Context, schema *dataset.Schema, n int) (err error) {
	for _, table := range schema.Tables {
		for i := range table.Columns {
			column := &table.Columns[i]
			if column.Examples, err = d.distinctValues(ctx, table.Name, column.Name, n); err != nil {
				return fmt.Errorf("cannot read values of %s.%s: %w", table.Name, column.Name, err)
			}
		}
	}
	return nil
}

// sampleSteps is enough for SQLite to search about 400,000 rows. Counting steps
// in place of time gives the same examples on every machine.
const sampleSteps = 2_000_000

func (d *sqliteDatabase) distinctValues(ctx context.Context, table, column string, n int) ([]dataset.Value, error) {
	table = QuoteName(dataset.SQLite, table)
	// Unqualified, a name that the table lacks would be read as a string.
	column = table + "." + QuoteName(dataset.SQLite, column)
	sql := fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %[1]s IS NOT NULL LIMIT %[3]d", column, table, n)
	result, err := d.query(ctx, sql, Limits{}, sampleSteps)
	if isStatementError(err) || errors.Is(err, ErrRefused) || errors.Is(err, ErrTooLarge) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var values []dataset.Value
	for _, row := range result.Rows {
		values = append(values, row[0])
	}
	return values, nil
}
