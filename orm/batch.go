package orm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/lazy"
	"textsql/internal/parallel"
	"textsql/transpile"
)

// A Catalog keeps a Model for each database of an ingest.Catalog. It is safe for concurrent use.
type Catalog struct {
	databases *ingest.Catalog
	models    lazy.Map[string, *Model]
}

// NewCatalog reads schemas as they are asked for.
func NewCatalog(databases *ingest.Catalog) *Catalog { return &Catalog{databases: databases} }

// For returns the Model of a db_id, without example values.
func (c *Catalog) For(ctx context.Context, id string) (*Model, error) {
	return c.models.Get(id, func() (*Model, error) {
		schema, err := c.databases.Schema(ctx, id)
		if err != nil {
			return nil, err
		}
		return NewModel(schema), nil
	})
}

// A Compilation is the SQL of one snippet, or the reason why there is none. It can be read as a prediction.
type Compilation struct {
	Index    int      `json:"index"`
	SQL      string   `json:"sql"`
	Error    string   `json:"error"`
	Warnings []string `json:"warnings,omitempty"`
}

// CompileAll yields each snippet's SQL in order: in the target dialect or, if that is empty, in that whose meaning the code has.
// A snippet that does not compile, or whose database is unknown, keeps its place with Error set.
func CompileAll(ctx context.Context, databases *ingest.Catalog, snippets iter.Seq2[ingest.Snippet, error], target dataset.Dialect) iter.Seq2[Compilation, error] {
	return func(yield func(Compilation, error) bool) {
		models, transpilers := NewCatalog(databases), transpile.NewCatalog(databases)
		inBatches(ctx, snippets, func(ctx context.Context, snippet ingest.Snippet) (Compilation, error) {
			result := Compilation{Index: snippet.Index}
			model, err := models.For(ctx, snippet.DatabaseID)
			if errors.Is(err, ingest.ErrNoSchema) {
				result.Error = err.Error()
				return result, nil
			} else if err != nil {
				return result, err
			}
			target := cmp.Or(target, model.dialect)
			// Only another engine's SQL depends on the data.
			transpiler := transpile.New(model.schema, nil)
			if target != dataset.SQLite {
				if transpiler, err = transpilers.For(ctx, snippet.DatabaseID); err != nil {
					return result, err
				}
			}
			compiled, err := model.Compile(snippet.Code)
			if err == nil {
				for _, warning := range compiled.Warnings {
					result.Warnings = append(result.Warnings, warning.Error())
				}
				result.SQL, err = compiled.SQL(ctx, transpiler, target)
			}
			if errors.Is(err, engine.ErrUnavailable) {
				return result, err
			} else if err != nil {
				result.Error = err.Error()
			}
			return result, nil
		})(yield)
	}
}

// A Conversion is the code of one gold, or the reason why there is none.
type Conversion struct {
	Index      int    `json:"index"`
	DatabaseID string `json:"db_id"`
	Code       string `json:"code"`
	Error      string `json:"error"`
}

// ConvertGolds yields the code of each selected example's gold, in order.
func ConvertGolds(ctx context.Context, source *ingest.Source) iter.Seq2[Conversion, error] {
	models := NewCatalog(source.Catalog)
	return inBatches(ctx, source.Examples(), func(ctx context.Context, example dataset.Example) (Conversion, error) {
		result := Conversion{Index: example.Index, DatabaseID: example.DatabaseID}
		model, err := models.For(ctx, example.DatabaseID)
		if err == nil {
			if err := model.checkConvertible(source.Dialect); err != nil {
				return result, fmt.Errorf("%s: %w", source.Path, err)
			}
			result.Code, err = model.FromSQL(example.SQL, source.Dialect)
		} else if !errors.Is(err, ingest.ErrNoSchema) {
			return result, err
		}
		if err != nil {
			result.Error = err.Error()
		}
		return result, nil
	})
}

// inBatches is parallel.Map for work that takes less time than handing it to a goroutine.
func inBatches[In, Out any](ctx context.Context, inputs iter.Seq2[In, error], work func(context.Context, In) (Out, error)) iter.Seq2[Out, error] {
	const size = 128
	return parallel.Flatten(parallel.Map(ctx, 0, parallel.Batches(inputs, size), func(ctx context.Context, batch []In) (outputs []Out, err error) {
		outputs = make([]Out, len(batch))
		for i, input := range batch {
			if outputs[i], err = work(ctx, input); err != nil {
				return nil, err
			}
		}
		return outputs, ctx.Err()
	}))
}
