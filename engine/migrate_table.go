package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode/utf8"

	"textsql/dataset"
)

// Below this many rows, indexes on foreign keys and statistics cost more than they save.
const largeTable = 1000

// A tableCopy is the migration of one table or view.
type tableCopy struct {
	vendor *vendor
	source *dataset.Table
	// plan has the source's names, and stored the server's.
	plan, stored *TablePlan
	indexes      [][]string
	aliases      []string
	// digest is known once the source's rows have been read.
	digest digest
}

func newTableCopy(vendor *vendor, source *dataset.Table, plan *TablePlan, caseSensitive bool) *tableCopy {
	dialect := vendor.dialect
	stored := &TablePlan{Name: StoredName(dialect, plan.Name), Rows: plan.Rows, Columns: slices.Clone(plan.Columns)}
	for i := range stored.Columns {
		stored.Columns[i].Name = StoredName(dialect, stored.Columns[i].Name)
	}
	table := &tableCopy{vendor: vendor, source: source, plan: plan, stored: stored}
	blurred := func(column *ColumnPlan) bool {
		return vendor.emptyIsNull && column.empty > 0 || vendor.ignoresTrailingSpace && column.spaced > 0
	}
	if !plan.any(plan.PrimaryKey, blurred) {
		stored.PrimaryKey = storedNames(dialect, plan.PrimaryKey)
	}
	for _, key := range source.ForeignKeys {
		columns := storedNames(dialect, key.Columns)
		startsWith := func(index []string) bool { return slices.Equal(index[:min(len(index), len(columns))], columns) }
		if plan.Rows >= largeTable && stored.canIndex(columns) && !startsWith(stored.PrimaryKey) && !slices.ContainsFunc(table.indexes, startsWith) {
			table.indexes = append(table.indexes, columns)
		}
	}
	for _, name := range slices.Concat(stored.PrimaryKey, slices.Concat(table.indexes...)) {
		stored.column(name).indexed = true
	}
	if caseSensitive {
		table.aliases = otherSpellings(stored.Name)
	}
	return table
}

// otherSpellings gives a name in lower case, upper case and with a capital, where that changes it.
func otherSpellings(name string) []string {
	lower := strings.ToLower(name)
	_, first := utf8.DecodeRuneInString(lower)
	var spellings []string
	for _, spelling := range []string{lower, strings.ToUpper(lower[:first]) + lower[first:], strings.ToUpper(name)} {
		if spelling != name && !slices.Contains(spellings, spelling) {
			spellings = append(spellings, spelling)
		}
	}
	return spellings
}

func createTable(vendor *vendor, schema string, table *TablePlan) string {
	definitions := vendor.columnTypes(table)
	for i, column := range table.Columns {
		definitions[i] = QuoteName(vendor.dialect, column.Name) + " " + definitions[i]
		holdsNull := column.Nulls || vendor.emptyIsNull && column.empty > 0
		if column.notNull && !holdsNull || slices.Contains(table.PrimaryKey, column.Name) {
			definitions[i] += " NOT NULL"
		}
	}
	if len(table.PrimaryKey) > 0 && !addsKeyLater(vendor, table) {
		definitions = append(definitions, "PRIMARY KEY ("+quoteNames(vendor.dialect, table.PrimaryKey)+")")
	}
	statement := "CREATE TABLE " + qualify(vendor.dialect, schema, table.Name) + " (" + strings.Join(definitions, ", ") + ")"
	if vendor.tableOptions != nil {
		statement += vendor.tableOptions(table)
	}
	return statement
}

// An index is built fastest from rows that are all there.
func addsKeyLater(vendor *vendor, table *TablePlan) bool {
	return !vendor.keyRebuildsTable && table.Rows >= largeTable
}

// finishing gives the statements that follow the load.
func (t *tableCopy) finishing(schema string) []string {
	dialect := t.vendor.dialect
	table := qualify(dialect, schema, t.stored.Name)
	var statements []string
	if len(t.stored.PrimaryKey) > 0 && addsKeyLater(t.vendor, t.stored) {
		statements = append(statements, "ALTER TABLE "+table+" ADD PRIMARY KEY ("+quoteNames(dialect, t.stored.PrimaryKey)+")")
	}
	for i, columns := range t.indexes {
		name := QuoteName(dialect, fmt.Sprintf("textsql_%08x_%d", crc32.ChecksumIEEE([]byte(t.stored.Name)), i))
		if t.vendor.qualifiesIndexes {
			name = QuoteName(dialect, schema) + "." + name
		}
		statements = append(statements, "CREATE INDEX "+name+" ON "+table+" ("+quoteNames(dialect, columns)+")")
	}
	if t.vendor.analyze != "" && t.stored.Rows >= largeTable {
		statements = append(statements, fmt.Sprintf(t.vendor.analyze, table))
	}
	for _, alias := range t.aliases {
		statements = append(statements, "CREATE SQL SECURITY INVOKER VIEW "+qualify(dialect, schema, alias)+" AS SELECT * FROM "+table)
	}
	return statements
}

func (t *tableCopy) entry() manifestEntry {
	// The server may spell the schema's name otherwise on the next run.
	const schema = "schema"
	dialect := t.vendor.dialect
	entry := manifestEntry{
		Name: t.stored.Name, Aliases: t.aliases, PrimaryKey: storedNames(dialect, t.source.PrimaryKey), Digest: t.digest,
		Statements: append([]string{createTable(t.vendor, schema, t.stored)}, t.finishing(schema)...),
	}
	for _, key := range t.source.ForeignKeys {
		entry.ForeignKeys = append(entry.ForeignKeys, dataset.ForeignKey{
			Columns: storedNames(dialect, key.Columns), Parent: StoredName(dialect, key.Parent), ParentColumns: storedNames(dialect, key.ParentColumns),
		})
	}
	return entry
}

// rows streams the source's rows in their columns' kinds, and sets the digest.
func (t *tableCopy) rows(ctx context.Context, source Database) rowSource {
	return func(visit rowVisitor) error {
		sum := digester{emptyIsNull: t.vendor.emptyIsNull}
		err := t.plan.eachSourceRow(ctx, source, func(row []dataset.Value) error {
			for i, cell := range row {
				row[i] = t.plan.Columns[i].convert(cell)
			}
			_ = sum.add(row)
			return visit(row)
		})
		t.digest = sum.digest
		return err
	}
}

func (t *tableCopy) readDigest(ctx context.Context, source Database) error {
	return t.rows(ctx, source)(func([]dataset.Value) error { return nil })
}

func (t *tableCopy) copy(ctx context.Context, source Database, server session, schema string) error {
	if err := server.run(ctx, createTable(t.vendor, schema, t.stored), nil); err != nil {
		return err
	}
	if err := server.load(ctx, schema, t.stored, t.rows(ctx, source)); err != nil {
		return err
	}
	if err := runAll(ctx, server, t.finishing(schema)...); err != nil {
		return err
	}
	return t.verify(ctx, server, schema)
}

var errCopyDiffers = errors.New("the server's rows differ from the source's")

// verify reads the table back as a query would, so it checks the reading of cells too.
func (t *tableCopy) verify(ctx context.Context, server session, schema string) error {
	sum := digester{emptyIsNull: t.vendor.emptyIsNull}
	if err := server.run(ctx, "SELECT * FROM "+qualify(t.vendor.dialect, schema, t.stored.Name), sum.add); err != nil {
		return err
	}
	if sum.digest != t.digest {
		return fmt.Errorf("%w: %d rows with checksum %016x, not %d with %016x", errCopyDiffers, sum.Rows, sum.Checksum, t.digest.Rows, t.digest.Checksum)
	}
	return nil
}

func (t *tableCopy) report() MigratedTable {
	table := MigratedTable{Name: t.stored.Name, Rows: t.digest.Rows, Checksum: fmt.Sprintf("%016x", t.digest.Checksum)}
	note := func(format string, arguments ...any) {
		table.Notes = append(table.Notes, fmt.Sprintf(format, arguments...))
	}
	if t.source.View {
		note("the view is copied as a table")
	}
	if len(t.source.PrimaryKey) > 0 && len(t.stored.PrimaryKey) == 0 {
		note("the primary key (%s) is not enforced, as its cells cannot be a key here", strings.Join(t.source.PrimaryKey, ", "))
	}
	for i, kind := range t.vendor.columnTypes(t.stored) {
		column, declared := t.stored.Columns[i], t.source.Columns[i].Type
		table.Columns = append(table.Columns, MigratedColumn{Name: column.Name, Declared: declared, Type: kind})
		if column.Reason != "" {
			note("%s (%s) becomes %s: %s", column.Name, cmp.Or(declared, "no type"), column.Kind, column.Reason)
		}
		if t.vendor.emptyIsNull && column.empty > 0 {
			note("%s: %d empty cells become NULL, as %s has no empty text", column.Name, column.empty, t.vendor.dialect.Title())
		}
	}
	return table
}
