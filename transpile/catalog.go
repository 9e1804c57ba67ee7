package transpile

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/lazy"
	"textsql/internal/options"
	"textsql/internal/parallel"
)

// A Catalog keeps a Transpiler for each database of an ingest.Catalog. It is safe for concurrent use.
type Catalog struct {
	databases   *ingest.Catalog
	transpilers lazy.Map[string, *Transpiler]
}

// NewCatalog opens a database only while a table of it is read.
func NewCatalog(databases *ingest.Catalog) *Catalog { return &Catalog{databases: databases} }

// For returns the Transpiler of a db_id: a Native one where the database is on a server.
func (c *Catalog) For(ctx context.Context, id string) (*Transpiler, error) {
	return c.transpilers.Get(id, func() (*Transpiler, error) { return c.open(ctx, id) })
}

func (c *Catalog) open(ctx context.Context, id string) (*Transpiler, error) {
	schema, err := c.databases.Schema(ctx, id)
	if err != nil {
		return nil, err
	}
	transpiler := New(schema, nil)
	if location := c.databases.Locate(id); location.IsURL() {
		transpiler = Native(schema)
	} else if !location.Missing {
		transpiler.read = func(ctx context.Context, work func(engine.Database) error) error {
			database, err := c.databases.OpenDatabase(ctx, id)
			if err != nil {
				// Otherwise it would pass for a fault of the query.
				return fmt.Errorf("%w: %w", engine.ErrUnavailable, err)
			}
			defer database.Close()
			return work(database)
		}
	}
	return transpiler, nil
}

// Close has nothing to do, as no database stays open.
func (c *Catalog) Close() error { return nil }

// Options declare the dialect that a job writes.
type Options struct {
	To dataset.Dialect `option:"to" help:"the <dialect> to write: sqlite, postgres, mysql, sqlserver or oracle"`
}

// Check refuses options that name no dialect.
func (o Options) Check() error {
	if !slices.Contains(dataset.Dialects, o.To) {
		return options.Mistakef("--to is needed: sqlite, postgres, mysql, sqlserver or oracle")
	}
	return nil
}

// Golds yields each selected example's gold in the target dialect, in order. A
// gold that has no translation keeps its place, with Error set.
func Golds(ctx context.Context, source *ingest.Source, target dataset.Dialect) iter.Seq2[dataset.Prediction, error] {
	return func(yield func(dataset.Prediction, error) bool) {
		if err := (Options{To: target}).Check(); err != nil {
			yield(dataset.Prediction{}, err)
			return
		}
		if source.Dialect != dataset.SQLite {
			yield(dataset.Prediction{}, fmt.Errorf("%s: only SQLite queries can be transpiled, and these are in the %s dialect", source.Path, source.Dialect.Title()))
			return
		}
		catalog := NewCatalog(source.Catalog)
		translate := func(ctx context.Context, example dataset.Example) (dataset.Prediction, error) {
			prediction := dataset.Prediction{Index: example.Index}
			transpiler, err := catalog.For(ctx, example.DatabaseID)
			if err != nil {
				return prediction, err
			}
			prediction.SQL, err = transpiler.SQL(ctx, example.SQL, target)
			if errors.Is(err, engine.ErrUnavailable) {
				return prediction, err
			} else if err != nil {
				prediction.Error = err.Error()
			}
			return prediction, ctx.Err()
		}
		parallel.Map(ctx, 0, source.Examples(), translate)(yield)
	}
}
