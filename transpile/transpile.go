// Package transpile rewrites a SQLite query so that PostgreSQL, MySQL, SQL
// Server or Oracle returns the rows that SQLite does.
//
// SQLite types values, and the others type columns. So the package works out
// the kind of every expression, and spells out each conversion that SQLite
// would make silently. What it cannot keep the meaning of is an ErrUnsupported.
package transpile

import (
	"context"
	"errors"
	"fmt"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/lazy"
	"textsql/sqlparse"
)

// ErrUnsupported is wrapped by the error for a valid query that has no translation.
var ErrUnsupported = errors.New("unsupported")

// A Transpiler translates the queries of one database. It is safe for concurrent use.
type Transpiler struct {
	schema *dataset.Schema
	// read lends the SQLite database to work. It is nil where there is none.
	read   func(ctx context.Context, work func(engine.Database) error) error
	native bool
	tables lazy.Map[*dataset.Table, *storedTable]
}

// New returns a Transpiler for the copy that migration makes of a SQLite
// database. That copy's types come from the data, so each table is read once,
// when a query first names it. If database is nil, declared types are trusted.
func New(schema *dataset.Schema, database engine.Database) *Transpiler {
	transpiler := &Transpiler{schema: schema}
	if database != nil {
		transpiler.read = func(_ context.Context, work func(engine.Database) error) error { return work(database) }
	}
	return transpiler
}

// Native returns a Transpiler for a schema that was read from the target itself.
func Native(schema *dataset.Schema) *Transpiler {
	transpiler := New(schema, nil)
	transpiler.native = true
	return transpiler
}

// SQL translates the text of a SQLite query.
func (t *Transpiler) SQL(ctx context.Context, text string, target dataset.Dialect) (string, error) {
	query, err := sqlparse.ParseResolved(text, t.schema, dataset.SQLite)
	if err != nil {
		return "", err
	}
	return t.translate(ctx, query, target)
}

// Query resolves and translates a tree that has SQLite's meaning.
func (t *Transpiler) Query(ctx context.Context, query *sqlparse.Query, target dataset.Dialect) (string, error) {
	if err := sqlparse.Resolve(query, t.schema, dataset.SQLite); err != nil {
		return "", err
	}
	return t.translate(ctx, query, target)
}

func (t *Transpiler) translate(ctx context.Context, query *sqlparse.Query, dialect dataset.Dialect) (sql string, err error) {
	if dialect == dataset.SQLite {
		return sqlparse.Print(query, dialect), nil
	}
	target, ok := targets[dialect]
	if !ok {
		return "", fmt.Errorf("unknown dialect %q", dialect)
	}
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = caught.error
		default:
			panic(caught)
		}
	}()
	statement := &translation{
		Transpiler: t, target: target, ctx: ctx,
		relations: map[*sqlparse.Relation]*relation{}, commons: map[*sqlparse.CommonTable]*commonTable{},
	}
	translated := statement.query(query, outermost).query
	translated.With, translated.Recursive = statement.with, statement.recursive && target.saysRecursive
	return sqlparse.Print(translated, dialect), nil
}

// A translation is the state of one statement.
type translation struct {
	*Transpiler
	*target
	ctx context.Context

	// block is the innermost SELECT block at hand.
	block     *block
	relations map[*sqlparse.Relation]*relation
	// Common tables all move to the front, since SQL Server and Oracle have no nested WITH.
	commons   map[*sqlparse.CommonTable]*commonTable
	with      []*sqlparse.CommonTable
	recursive bool

	// accented says that text with letters outside ASCII has been met, whose case must be left alone.
	accented bool
	// exponents says that text read as a number may have one, on a target that lacksPatterns.
	exponents bool

	work int
}

// maxWork bounds the nodes of a translation. Forms repeat their operands, so
// nested calls multiply, and the query may come from a model.
const maxWork = 2_000_000

func (t *translation) spend() {
	t.work++
	if t.work > maxWork {
		t.unsupported("a query whose translation has more than %d parts", maxWork)
	}
}

// A failure abandons a translation.
type failure struct{ error }

func (t *translation) unsupported(format string, arguments ...any) {
	panic(failure{fmt.Errorf("%w on %s: %s", ErrUnsupported, t.dialect.Title(), fmt.Sprintf(format, arguments...))})
}

// invalid reports what SQLite itself would refuse.
func invalid(format string, arguments ...any) {
	panic(failure{fmt.Errorf(format, arguments...)})
}
