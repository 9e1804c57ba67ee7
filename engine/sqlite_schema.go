package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"textsql/dataset"
	"textsql/sqlparse"
)

// Shadow tables hold the insides of a virtual table. Listing them compiles
// every view, so that is done only where there is a virtual table.
const listTables = `
SELECT name, type = 'view', rootpage = 0 FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
  AND CASE WHEN EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage = 0)
      THEN name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow') ELSE 1 END
ORDER BY rowid`

// Schema lists tables and views in the order of their creation. It leaves out
// what no query can read: a view of something that is gone, and a virtual table
// whose module is absent. A foreign key may name a parent that does not exist.
func (d *sqliteDatabase) Schema(ctx context.Context) (*dataset.Schema, error) {
	listing, err := d.Query(ctx, listTables, Limits{})
	if err != nil {
		return nil, err
	}
	schema := &dataset.Schema{ID: d.id}
	for _, row := range listing.Rows {
		table := dataset.Table{Name: asText(row[0]), View: row[1] == int64(1)}
		err := d.readColumns(ctx, &table)
		if stored := row[2] != int64(1); !stored && isStatementError(err) {
			continue
		}
		if err == nil {
			err = d.readForeignKeys(ctx, &table)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the table %s: %w", table.Name, err)
		}
		schema.Tables = append(schema.Tables, table)
	}
	for i := range schema.Tables {
		resolveForeignKeys(schema, &schema.Tables[i])
	}
	return schema, nil
}

func asText(value dataset.Value) string {
	text, _ := value.(string)
	return text
}

// describe queries the pragma function that describes a table.
func (d *sqliteDatabase) describe(ctx context.Context, columns, pragma, table string) (*Result, error) {
	return d.Query(ctx, "SELECT "+columns+" FROM pragma_"+pragma+"("+sqlparse.QuoteString(table, dataset.SQLite)+")", Limits{})
}

func (d *sqliteDatabase) readColumns(ctx context.Context, table *dataset.Table) error {
	// Unlike table_info, table_xinfo lists generated columns.
	result, err := d.describe(ctx, `name, type, "notnull", pk, hidden`, "table_xinfo", table.Name)
	if err != nil {
		return err
	}
	keyColumns := map[int64]string{}
	for _, row := range result.Rows {
		if virtualTableInternal := row[4] == int64(1); virtualTableInternal {
			continue
		}
		column := dataset.Column{Name: asText(row[0]), Type: asText(row[1]), NotNull: row[2] == int64(1)}
		table.Columns = append(table.Columns, column)
		if position, _ := row[3].(int64); position > 0 {
			keyColumns[position] = column.Name
		}
	}
	for _, position := range slices.Sorted(maps.Keys(keyColumns)) {
		table.PrimaryKey = append(table.PrimaryKey, keyColumns[position])
	}
	return nil
}

func (d *sqliteDatabase) readForeignKeys(ctx context.Context, table *dataset.Table) error {
	result, err := d.describe(ctx, `seq, "table", "from", "to"`, "foreign_key_list", table.Name)
	if err != nil {
		return err
	}
	for _, row := range result.Rows {
		if row[0] == int64(0) {
			table.ForeignKeys = append(table.ForeignKeys, dataset.ForeignKey{Parent: asText(row[1])})
		}
		key := &table.ForeignKeys[len(table.ForeignKeys)-1]
		key.Columns = append(key.Columns, asText(row[2]))
		if row[3] != nil {
			key.ParentColumns = append(key.ParentColumns, asText(row[3]))
		}
	}
	// SQLite lists the last declared first.
	slices.Reverse(table.ForeignKeys)
	return nil
}

// resolveForeignKeys spells each parent as it was declared, and fills in the
// primary key where a key names no parent columns. With no such key to fill
// in, the foreign key pairs nothing, and is left out.
func resolveForeignKeys(schema *dataset.Schema, table *dataset.Table) {
	var resolved []dataset.ForeignKey
	for _, key := range table.ForeignKeys {
		if parent := schema.Table(key.Parent); parent != nil {
			key.Parent = parent.Name
			if key.ParentColumns == nil {
				key.ParentColumns = slices.Clone(parent.PrimaryKey)
			}
			for i, name := range key.ParentColumns {
				if column := parent.Column(name); column != nil {
					key.ParentColumns[i] = column.Name
				}
			}
		}
		if len(key.ParentColumns) == len(key.Columns) {
			resolved = append(resolved, key)
		}
	}
	table.ForeignKeys = resolved
}
