package synthesize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/parallel"
	"textsql/sqlparse"
)

const (
	// sampledRows are read of a larger table, from as many places as strata.
	sampledRows, strata = 2000, 10
	// fewRows are read where sampledRows take too much time or room.
	fewRows     = 50
	countedRows = 200_000
	sampleBytes = 32 << 20
)

// A dialect lists what the queries of one engine must do differently.
type dialect struct {
	// typesByCell says that a declared type binds no cell, and that dates are text.
	typesByCell bool
	// nullsSortHigh puts NULL first in a descending order.
	nullsSortHigh bool
	// groupsStrictly wants every selected column in GROUP BY, unless that has the primary key.
	groupsStrictly bool
	// booleans are a type of their own, which no number equals.
	booleans bool
	// rowNumber is a number that every table has, and rowPlace what fixes the order of one without a key.
	rowNumber, rowPlace string
}

var dialects = map[dataset.Dialect]dialect{
	dataset.SQLite: {typesByCell: true, rowNumber: "rowid"},
	// A scan of a large table starts wherever another one happens to be.
	dataset.Postgres:  {nullsSortHigh: true, groupsStrictly: true, booleans: true, rowPlace: "ctid"},
	dataset.MySQL:     {groupsStrictly: true},
	dataset.SQLServer: {groupsStrictly: true},
	dataset.Oracle:    {nullsSortHigh: true, groupsStrictly: true},
}

// sample reads rows of every table, and names those that cannot be read. A view repeats its
// tables and may be costly, so views are read only where no table has rows.
func (c *catalog) sample(ctx context.Context, database engine.Database, limits engine.Limits) (unread []string, err error) {
	limits.Rows, limits.Bytes = 0, sampleBytes
	for _, views := range []bool{false, true} {
		read := func(ctx context.Context, t *table) (string, error) {
			if t.View != views || len(t.columns) == 0 || strings.HasPrefix(t.Name, "sqlite_") {
				return "", nil
			}
			err := sampler{t, database, limits}.sample(ctx)
			if err == nil || ctx.Err() != nil || errors.Is(err, engine.ErrUnavailable) {
				return "", err
			}
			return fmt.Sprintf("%s (%v)", t.FullName(), err), nil
		}
		for failure, err := range parallel.Map(ctx, 0, parallel.Values(c.tables), read) {
			if err != nil {
				return nil, err
			}
			if failure != "" {
				unread = append(unread, failure)
			}
		}
		if slices.ContainsFunc(c.tables, func(t *table) bool { return len(t.rows) > 0 }) {
			break
		}
	}
	return unread, nil
}

type sampler struct {
	*table
	database engine.Database
	limits   engine.Limits
}

func (s sampler) sample(ctx context.Context) (err error) {
	dialect := s.database.Dialect()
	var order []*sqlparse.Ordering
	for _, name := range s.PrimaryKey {
		order = append(order, &sqlparse.Ordering{Expression: &sqlparse.Column{Name: sqlparse.NameIn(name, dialect)}})
	}
	if place := dialects[dialect].rowPlace; order == nil && place != "" && !s.View {
		order = []*sqlparse.Ordering{{Expression: &sqlparse.Column{Name: sqlparse.Name{Text: place}}}}
	}
	if s.rows, err = s.read(ctx, nil, order, sampledRows); err != nil {
		s.rows, err = s.read(ctx, nil, nil, fewRows)
		s.size = len(s.rows)
		if s.size < fewRows {
			return err
		}
	} else if s.size = len(s.rows); s.size < sampledRows {
		return nil
	}
	// The first rows will do where the rest cannot be had.
	s.size = countedRows
	counted := &sqlparse.DerivedTable{Alias: sqlparse.Name{Text: "counted"}, Query: &sqlparse.Query{
		Body:  &sqlparse.Select{Items: []*sqlparse.SelectItem{{Expression: integer(1), Alias: sqlparse.Name{Text: "one"}}}, From: s.source()},
		Limit: integer(countedRows),
	}}
	if rows, err := s.run(ctx, &sqlparse.Select{Items: selectList(countAll()), From: counted}); err == nil {
		s.size = int(number(rows[0][0]))
	}
	if s.size > sampledRows && len(s.rows) == sampledRows {
		if rows := s.spread(ctx); len(rows) > sampledRows/4 {
			s.rows = rows
		}
	}
	return ctx.Err()
}

// spread reads from evenly spaced places of a numeric key, since a table's first rows are often alike.
func (s sampler) spread(ctx context.Context) (rows [][]dataset.Value) {
	key := &sqlparse.Column{Name: sqlparse.Name{Text: dialects[s.database.Dialect()].rowNumber}}
	if key.Name.Text == "" && len(s.PrimaryKey) > 0 {
		key.Name = sqlparse.NameIn(s.PrimaryKey[0], s.database.Dialect())
	}
	var ends []int64
	for _, extreme := range []string{"MIN", "MAX"} {
		found, err := s.run(ctx, &sqlparse.Select{Items: selectList(call(extreme, key)), From: s.source()})
		if err != nil {
			return nil
		}
		end, isWhole := found[0][0].(int64)
		if !isWhole {
			return nil
		}
		ends = append(ends, end)
	}
	step := ends[1]/strata - ends[0]/strata + 1
	for i := range int64(strata) {
		start := ends[0] + i*step
		within := &sqlparse.Between{Operand: key, Low: numeral(strconv.FormatInt(start, 10)), High: numeral(strconv.FormatInt(start+step-1, 10))}
		stratum, err := s.read(ctx, within, []*sqlparse.Ordering{{Expression: key}}, sampledRows/strata)
		if err != nil {
			return nil
		}
		rows = append(rows, stratum...)
	}
	return rows
}

func (s sampler) source() *sqlparse.TableName {
	return sqlparse.TableNameIn(s.Table, s.database.Dialect())
}

func (s sampler) read(ctx context.Context, where sqlparse.Expression, order []*sqlparse.Ordering, count int) ([][]dataset.Value, error) {
	cells := make([]sqlparse.Expression, len(s.columns))
	for i, c := range s.columns {
		cells[i] = &sqlparse.Column{Name: sqlparse.NameIn(c.Name, s.database.Dialect())}
		if c.isOpaqueType(s.database.Dialect()) {
			cells[i] = &sqlparse.Literal{Kind: sqlparse.NullLiteral}
		}
	}
	return s.run(ctx, &sqlparse.Query{Body: &sqlparse.Select{Items: selectList(cells...), From: s.source(), Where: where}, OrderBy: order, Limit: integer(count)})
}

func (s sampler) run(ctx context.Context, query sqlparse.Body) ([][]dataset.Value, error) {
	result, err := s.database.Query(ctx, sqlparse.Print(query, s.database.Dialect()), s.limits)
	if err != nil {
		return nil, err
	}
	return result.Canonical().Rows, nil
}
