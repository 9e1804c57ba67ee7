package engine

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A catalog holds the queries by which one kind of server describes itself. In those about
// some schemas, %[1]s lists their names as strings. The cells in brackets may be missing.
type catalog struct {
	// searchPath lists the schemas to which a bare name leads. If it is empty, the URL's database is a schema.
	searchPath  string
	listSchemas string
	// listOwnSchemas lists the users' schemas that have no table named %[1]s. If it is empty, only the default one is read.
	listOwnSchemas string
	// listTables gives those that the login may read: name, 1 for a view, [schema, 1 if materialized, comment].
	listTables string
	// listColumns gives, in order: table, name, type, 1 for NOT NULL, [schema, comment, base type, labels].
	listColumns string
	// listKeys gives, in order: table, key, column, parent (NULL in a primary key), parent's column, position, [schema, parent's schema].
	listKeys string
	// listPartitions, if set, gives: table, its schema, partition, its schema.
	listPartitions string
	// labels reads the last cell of listColumns.
	labels func(text string) []string

	// firstCells selects %[3]d non-NULL cells of column %[1]s of table %[2]s.
	firstCells string
	// The rest is set where the start of a table can be read with LIMIT.
	// beforeSample makes every reading start at the same row.
	beforeSample string
	// selectFromView opens a query of a view, and may have the server refuse a costly one.
	selectFromView string
	// explain, if set, goes before such a query to give its plan, with the cost in the first cell.
	explain string
	// shorten lists the types whose values may be of any size.
	shorten []shortening
}

// A shortening selects the first %[2]d characters or bytes of column %[1]s, if its type matches.
type shortening struct {
	types      *regexp.Regexp
	expression string
}

var catalogs = map[dataset.Dialect]*catalog{
	dataset.Postgres: &postgresCatalog, dataset.MySQL: &mysqlCatalog, dataset.SQLServer: &sqlServerCatalog, dataset.Oracle: &oracleCatalog,
}

func (d *serverDatabase) catalog() *catalog { return catalogs[d.Dialect()] }

// about fills the schemas that are shown into a query of the catalog.
func (d *serverDatabase) about(query string) string {
	names := make([]string, len(d.shown))
	for i, name := range d.shown {
		names[i] = sqlparse.QuoteString(name, d.Dialect())
	}
	return fmt.Sprintf(query, cmp.Or(strings.Join(names, ", "), "NULL"))
}

// inside lends work a session that is set up as for a query, so that it is read-only and names mean the same.
func (d *serverDatabase) inside(ctx context.Context, timeout time.Duration, work func(session) error) error {
	return d.server.use(ctx, func(server session) error {
		if err := d.server.enter(ctx, server, d.entry(), timeout); err != nil {
			return err
		}
		return work(server)
	})
}

// catalogTimeout leaves room for a catalogue of a million columns.
const catalogTimeout = 5 * time.Minute

// Schema gives names and types as the server has them. A migrated database
// keeps the order of its tables, and the keys that SQLite declared, whether or
// not its rows obey them.
func (d *serverDatabase) Schema(ctx context.Context) (*dataset.Schema, error) {
	catalog := d.catalog()
	queries := []string{catalog.listTables, catalog.listColumns, catalog.listKeys, catalog.listPartitions}
	answers := make([][][]dataset.Value, len(queries))
	err := d.inside(ctx, catalogTimeout, func(server session) (err error) {
		for i, query := range queries {
			if query != "" && err == nil {
				answers[i], err = fetch(ctx, server, d.about(query))
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema of %s: %w", d.id, err)
	}
	parts := newAssembly(d.schema, d.searchPath, answers[0])
	parts.addColumns(answers[1], catalog.labels)
	parts.addKeys(answers[2])
	parts.addPartitions(answers[3])
	schema := &dataset.Schema{ID: d.id, Tables: parts.tables}
	if d.manifest != nil {
		d.manifest.restore(schema)
	} else {
		schema.Server, schema.SearchPath = d.Dialect(), slices.Clone(d.searchPath)
	}
	return schema, nil
}

// An assembly joins the rows of a catalog's queries into tables.
type assembly struct {
	defaultSchema string
	tables        []dataset.Table
	byName        map[[2]string]*dataset.Table
}

// textAt returns a cell that may be NULL or missing.
func textAt(row []dataset.Value, position int) string {
	if position >= len(row) || row[position] == nil {
		return ""
	}
	return asText(row[position])
}

// newAssembly puts the schemas of the search path first, and the others in the order of their names.
func newAssembly(defaultSchema string, searchPath []string, rows [][]dataset.Value) *assembly {
	a := &assembly{defaultSchema: defaultSchema, tables: make([]dataset.Table, len(rows)), byName: map[[2]string]*dataset.Table{}}
	// As an unsigned number, the index of a schema that is not on the path is the largest.
	rank := func(row []dataset.Value) uint { return uint(slices.Index(searchPath, textAt(row, 2))) }
	slices.SortStableFunc(rows, func(a, b []dataset.Value) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(textAt(a, 2), textAt(b, 2)))
	})
	for i, row := range rows {
		table := &a.tables[i]
		table.Schema, table.Name, table.Description = a.schemaAt(row, 2), textAt(row, 0), textAt(row, 4)
		table.View, table.Materialized = row[1] == int64(1), len(row) > 3 && row[3] == int64(1)
		a.byName[[2]string{table.Schema, table.Name}] = table
	}
	return a
}

func (a *assembly) schemaAt(row []dataset.Value, position int) string {
	if name := textAt(row, position); name != a.defaultSchema {
		return name
	}
	return ""
}

func (a *assembly) tableAt(row []dataset.Value, schema, name int) *dataset.Table {
	return a.byName[[2]string{a.schemaAt(row, schema), textAt(row, name)}]
}

func (a *assembly) addColumns(rows [][]dataset.Value, labels func(string) []string) {
	for _, row := range rows {
		table := a.tableAt(row, 4, 0)
		if table == nil {
			continue
		}
		column := dataset.Column{
			Name: textAt(row, 1), Type: textAt(row, 2), NotNull: row[3] == int64(1), Description: textAt(row, 5), BaseType: textAt(row, 6),
		}
		if text := textAt(row, 7); text != "" {
			column.Labels = labels(text)
		}
		table.Columns = append(table.Columns, column)
	}
}

// addKeys leaves out a key that has a table or column which is not shown.
func (a *assembly) addKeys(rows [][]dataset.Value) {
	for len(rows) > 0 {
		first := rows[0]
		table, parent := a.tableAt(first, 6, 0), a.tableAt(first, 7, 3)
		var columns, parentColumns []string
		for len(rows) > 0 && slices.Equal(rows[0][:2], first[:2]) && rows[0][3] == first[3] && textAt(rows[0], 6) == textAt(first, 6) {
			columns, parentColumns = append(columns, textAt(rows[0], 2)), append(parentColumns, textAt(rows[0], 4))
			rows = rows[1:]
		}
		switch {
		case table == nil || table.Positions(columns) == nil:
		case first[3] == nil:
			table.PrimaryKey = columns
		case parent != nil && parent.Positions(parentColumns) != nil:
			key := dataset.ForeignKey{Columns: columns, ParentSchema: parent.Schema, Parent: parent.Name, ParentColumns: parentColumns}
			table.ForeignKeys = append(table.ForeignKeys, key)
		}
	}
}

func (a *assembly) addPartitions(rows [][]dataset.Value) {
	for _, row := range rows {
		if table := a.tableAt(row, 1, 0); table != nil {
			table.Partitions = append(table.Partitions, dataset.Partition{Schema: a.schemaAt(row, 3), Name: textAt(row, 2)})
		}
	}
}
