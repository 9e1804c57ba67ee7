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
	// tablesAtOnce bounds the locks that one transaction holds.
	tablesAtOnce = 32
	// longestSample is the number of characters or bytes that are read of a value of unbounded size.
	longestSample = 1000
	// highestCost, in the units of PostgreSQL's planner, is about that of scanning 400,000 rows.
	highestCost = 10_000
	// The timeouts are for what the planner cannot foresee: a lock, or a slow function in a view.
	tableTimeout, viewTimeout = 5 * time.Second, 500 * time.Millisecond
)

// errCostly marks a view whose first rows take much work. It is a rejection.
var errCostly = rejection{errors.New("the view is too costly to sample")}

func (d *serverDatabase) sample(ctx context.Context, schema *dataset.Schema, n int) error {
	size := min(tablesAtOnce, 1+len(schema.Tables)/poolSize())
	work := func(ctx context.Context, tables []dataset.Table) (struct{}, error) {
		return struct{}{}, d.sampleTables(ctx, tables, n)
	}
	// A view ends its batch, so that slow ones are waited for side by side.
	batches := parallel.WeighedBatches(parallel.Values(schema.Tables), size, func(table dataset.Table) int { return 1 + size*int(truth(table.View)) })
	for _, err := range parallel.Map(ctx, poolSize(), batches, work) {
		if err != nil {
			return err
		}
	}
	return nil
}

// sampleTables first reads the plain tables in one transaction, which is all that most of them need.
func (d *serverDatabase) sampleTables(ctx context.Context, tables []dataset.Table, n int) error {
	wanting := make([][]*dataset.Column, len(tables))
	for i, table := range tables {
		for position := range table.Columns {
			table.Columns[position].Examples = nil
			wanting[i] = append(wanting[i], &table.Columns[position])
		}
	}
	if !d.readsByColumn() {
		// A table that fails, and any after it, are then read alone.
		_ = d.reading(ctx, tableTimeout, func(read reader) error {
			for i := range tables {
				if tables[i].View || wanting[i] == nil {
					continue
				}
				rows, err := read(d.selectFirst(&tables[i], wanting[i], fewRows))
				if err != nil {
					return err
				}
				addExamples(wanting[i], rows, n)
				if len(rows) < fewRows {
					wanting[i] = nil
				}
			}
			return nil
		})
	}
	for i := range tables {
		if err := d.sampleColumns(ctx, &tables[i], wanting[i], n); err != nil {
			return fmt.Errorf("cannot read values of %s: %w", tables[i].FullName(), err)
		}
	}
	return nil
}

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
		addExamples(columns, rows, n)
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

// Repeats are dropped here, because a server has no DISTINCT for some types.
func addExamples(columns []*dataset.Column, rows [][]dataset.Value, n int) {
	for _, row := range rows {
		for i, column := range columns {
			addExample(column, row[i], n)
		}
	}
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
func (d *serverDatabase) readsByColumn() bool {
	return d.manifest != nil || d.catalog().selectFromView == ""
}

// firstRows reads up to count rows of some columns from the start of a table, with long values cut short.
// Where readsByColumn is true it takes one column, and passes over its NULLs.
func (d *serverDatabase) firstRows(ctx context.Context, table *dataset.Table, columns []*dataset.Column, count int) (rows [][]dataset.Value, err error) {
	sql, timeout := d.selectFirst(table, columns, count), tableTimeout
	explain := ""
	if d.readsByColumn() {
		timeout = DefaultTimeout
	} else if table.View && !table.Materialized {
		sql = d.catalog().selectFromView + strings.TrimPrefix(sql, "SELECT")
		timeout, explain = viewTimeout, d.catalog().explain
	}
	err = d.reading(ctx, timeout, func(read reader) (err error) {
		if explain != "" {
			if err := checkCost(read(explain + sql)); err != nil {
				return err
			}
		}
		rows, err = read(sql)
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func (d *serverDatabase) selectFirst(table *dataset.Table, columns []*dataset.Column, count int) string {
	catalog, dialect := d.catalog(), d.Dialect()
	if d.readsByColumn() {
		return fmt.Sprintf(catalog.firstCells, QuoteName(dialect, columns[0].Name), QuoteTable(dialect, table), count)
	}
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = catalog.shortened(QuoteName(dialect, column.Name), cmp.Or(column.BaseType, column.Type))
	}
	// The name is given in full, because a table of the system's could hide one of the default schema.
	return fmt.Sprintf("SELECT %s FROM %s LIMIT %d", strings.Join(cells, ", "), qualify(dialect, cmp.Or(table.Schema, d.schema), table.Name), count)
}

// A reader returns the rows of one of this package's own queries.
type reader func(sql string) ([][]dataset.Value, error)

// reading lends work a reader, each of whose queries has the timeout.
func (d *serverDatabase) reading(ctx context.Context, timeout time.Duration, work func(reader) error) error {
	return d.inside(ctx, timeout, func(server session) error {
		read := func(sql string) ([][]dataset.Value, error) {
			deadline := time.Now().Add(timeout)
			limited, cancel := context.WithDeadline(ctx, deadline.Add(abortTimeout))
			defer cancel()
			rows, err := fetch(limited, server, sql)
			if !time.Now().Before(deadline) {
				return nil, rejection{timedOut(timeout)}
			}
			return rows, err
		}
		if err := runAll(ctx, server, d.catalog().beforeSample); err != nil {
			return err
		}
		return work(read)
	})
}

func (c *catalog) shortened(column, declared string) string {
	for _, rule := range c.shorten {
		if rule.types.MatchString(declared) {
			return fmt.Sprintf(rule.expression, column, longestSample)
		}
	}
	return column
}

var totalCost = regexp.MustCompile(`cost=[0-9.]+\.\.([0-9.]+)`)

// checkCost returns errCostly for a plan that reads much. The planner only guesses how soon
// rows will meet a condition, so a plan that has one is judged as if it ran to its end.
func checkCost(plan [][]dataset.Value, err error) error {
	if err != nil || len(plan) == 0 {
		return err
	}
	steps := strings.Join(firstTexts(plan), "\n")
	if !strings.Contains(steps, "Filter: ") && !strings.Contains(steps, "Cond: ") {
		steps = asText(plan[0][0])
	}
	for _, match := range totalCost.FindAllStringSubmatch(steps, -1) {
		if cost, _ := strconv.ParseFloat(match[1], 64); cost > highestCost {
			return errCostly
		}
	}
	return nil
}
