package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/internal/parallel"
)

const (
	// Examples come from a table's first fewRows, and for a column that has too few there, from its first manyRows.
	fewRows, manyRows = 100, 10_000
	// copiedCells is how many non-NULL cells are searched where a column is read alone.
	copiedCells = 1000
	// longestSample is the number of characters or bytes that are read of a value of unbounded size.
	longestSample = 1000
	// highestCost, in the planner's units, is about that of scanning 100,000 rows on MySQL and 400,000 on PostgreSQL.
	highestCost = 10_000
	// The timeouts are for what the planner cannot foresee: a lock, or a slow function in a view.
	tableTimeout, viewTimeout = 5 * time.Second, 500 * time.Millisecond
)

// errCostly marks a view whose first rows take much work. It is a rejection.
var errCostly = rejection{errors.New("the view is too costly to sample")}

func (d *serverDatabase) sample(ctx context.Context, schema *dataset.Schema, n int) error {
	sampleTable := func(ctx context.Context, table dataset.Table) (struct{}, error) {
		columns := make([]*dataset.Column, len(table.Columns))
		for i := range columns {
			columns[i] = &table.Columns[i]
			columns[i].Examples = nil
		}
		if err := d.sampleColumns(ctx, &table, columns, n); err != nil {
			return struct{}{}, fmt.Errorf("cannot read values of %s: %w", table.FullName(), err)
		}
		return struct{}{}, nil
	}
	for _, err := range parallel.Map(ctx, poolSize(), parallel.Values(schema.Tables), sampleTable) {
		if err != nil {
			return err
		}
	}
	return nil
}

// Repeats are dropped here, because a server has no DISTINCT for some types.
func (d *serverDatabase) sampleColumns(ctx context.Context, table *dataset.Table, columns []*dataset.Column, n int) error {
	if d.readsByColumn() && len(columns) > 1 {
		return d.sampleApart(ctx, table, columns, n)
	}
	counts := []int{fewRows, manyRows}
	if d.readsByColumn() {
		counts = []int{copiedCells}
	}
	for _, count := range counts {
		columns = slices.DeleteFunc(columns, func(column *dataset.Column) bool { return len(column.Examples) >= n })
		if len(columns) == 0 {
			break
		}
		rows, err := d.firstRows(ctx, table, columns, count)
		switch {
		case errors.Is(err, ErrUnavailable), ctx.Err() != nil:
			return cmp.Or(ctx.Err(), err)
		case err != nil && len(columns) > 1 && !errors.Is(err, ErrTimeout) && !errors.Is(err, errCostly):
			// One column of a view may fail, and the others not.
			return d.sampleApart(ctx, table, columns, n)
		}
		for _, row := range rows {
			for i, column := range columns {
				addExample(column, row[i], n)
			}
		}
		if len(rows) < count {
			break
		}
	}
	return nil
}

func (d *serverDatabase) sampleApart(ctx context.Context, table *dataset.Table, columns []*dataset.Column, n int) error {
	for _, column := range columns {
		if err := d.sampleColumns(ctx, table, []*dataset.Column{column}, n); err != nil {
			return err
		}
	}
	return nil
}

func addExample(column *dataset.Column, cell dataset.Value, n int) {
	if cell == nil || len(column.Examples) >= n {
		return
	}
	if cmp.Or(column.BaseType, column.Type) == "boolean" {
		cell = cell == int64(1)
	}
	if !slices.ContainsFunc(column.Examples, func(example dataset.Value) bool { return reflect.DeepEqual(example, cell) }) {
		column.Examples = append(column.Examples, cell)
	}
}

// readsByColumn is true for a copy, whose sparse columns get examples as in the SQLite file.
func (d *serverDatabase) readsByColumn() bool { return d.manifest != nil || d.catalog().explain == "" }

// firstRows reads up to count rows of some columns from the start of a table, with long values cut short.
// Where readsByColumn is true it takes one column, and passes over its NULLs.
func (d *serverDatabase) firstRows(ctx context.Context, table *dataset.Table, columns []*dataset.Column, count int) (rows [][]dataset.Value, err error) {
	catalog, dialect := d.catalog(), d.Dialect()
	var sql string
	timeout := tableTimeout
	if d.readsByColumn() {
		sql = fmt.Sprintf(catalog.firstCells, QuoteName(dialect, columns[0].Name), QuoteTable(dialect, table), count)
		timeout = DefaultTimeout
	} else {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = catalog.shortened(QuoteName(dialect, column.Name), cmp.Or(column.BaseType, column.Type))
		}
		// In full, because a table of the system's could hide one of the default schema.
		sql = fmt.Sprintf("SELECT %s FROM %s LIMIT %d", strings.Join(cells, ", "), qualify(dialect, cmp.Or(table.Schema, d.schema), table.Name), count)
	}
	isComputed := table.View && !table.Materialized && !d.readsByColumn()
	if isComputed {
		timeout = viewTimeout
	}
	err = d.inside(ctx, timeout, func(server session) error {
		deadline := time.Now().Add(timeout)
		limited, cancel := context.WithDeadline(ctx, deadline.Add(abortTimeout))
		defer cancel()
		err := runAll(limited, server, catalog.beforeSample)
		if err == nil && isComputed {
			err = catalog.checkCost(limited, server, sql)
		}
		if err == nil {
			rows, err = fetch(limited, server, sql)
		}
		if !time.Now().Before(deadline) {
			return rejection{timedOut(timeout)}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func (c *catalog) shortened(column, declared string) string {
	for _, rule := range c.shorten {
		if rule.types.MatchString(declared) {
			return fmt.Sprintf(rule.expression, column, longestSample)
		}
	}
	return column
}

// planCosts finds the total in cost=TOTAL and cost=START..TOTAL.
var planCosts = regexp.MustCompile(`cost=(?:[0-9.e+]+\.\.)?([0-9.e+]+)`)

// checkCost returns errCostly for a query that the planner expects to read much. A plan that the login may not see passes.
func (c *catalog) checkCost(ctx context.Context, server session, sql string) error {
	plan, err := fetchTexts(ctx, server, fmt.Sprintf(c.explain, sql))
	if len(plan) == 0 {
		if isRejection(err) {
			return nil
		}
		return err
	}
	for _, match := range planCosts.FindAllStringSubmatch(plan[0], -1) {
		if cost, _ := strconv.ParseFloat(match[1], 64); cost > highestCost {
			return errCostly
		}
	}
	return err
}
