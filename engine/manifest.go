package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"textsql/dataset"
)

const (
	// manifestTable marks a schema as a migration's. Its last row is the manifest.
	manifestTable  = "textsql_migration"
	manifestFormat = 1
)

// A manifest lists what a migration has made in a schema, which is all that a later one may replace.
type manifest struct {
	Format int `json:"format"`
	// Complete is set once every table has been loaded and checked.
	Complete bool            `json:"complete"`
	Tables   []manifestEntry `json:"tables"`
	// revision numbers the row that holds the manifest.
	revision int64
}

// A manifestEntry has its names as the server stores them.
type manifestEntry struct {
	Name string `json:"name"`
	// Aliases are views that spell the name in other cases.
	Aliases []string `json:"aliases,omitempty"`
	// Statements show whether a later run would make the same table.
	Statements  []string             `json:"statements,omitempty"`
	PrimaryKey  []string             `json:"primary_key,omitempty"`
	ForeignKeys []dataset.ForeignKey `json:"foreign_keys,omitempty"`
	Digest      digest               `json:"digest"`
}

// readManifest returns nil if no manifest is among a schema's tables.
func readManifest(ctx context.Context, server session, vendor *vendor, schema string, tables []string) (*manifest, error) {
	name := StoredName(vendor.dialect, manifestTable)
	if !slices.Contains(tables, name) {
		return nil, nil
	}
	rows, err := fetch(ctx, server, "SELECT revision, manifest FROM "+qualify(vendor.dialect, schema, name)+" ORDER BY revision DESC")
	if err != nil || len(rows) == 0 {
		return &manifest{}, err
	}
	result := &manifest{}
	result.revision, _ = rows[0][0].(int64)
	if json.Unmarshal([]byte(asText(rows[0][1])), result) != nil || result.Format != manifestFormat {
		return nil, rejection{fmt.Errorf("%s.%s is not a migration's record of format %d", schema, name, manifestFormat)}
	}
	return result, nil
}

func manifestPlan(dialect dataset.Dialect) *TablePlan {
	return &TablePlan{Name: StoredName(dialect, manifestTable), Columns: []ColumnPlan{
		{Name: StoredName(dialect, "revision"), Kind: Integer},
		{Name: StoredName(dialect, "manifest"), Kind: Text, census: census{longest: 1 << 30}},
	}}
}

// write adds the manifest before it deletes older ones, so that there is never none.
func (m *manifest) write(ctx context.Context, server session, vendor *vendor, schema string) error {
	m.Format = manifestFormat
	m.revision++
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	plan := manifestPlan(vendor.dialect)
	err = server.load(ctx, schema, plan, func(visit rowVisitor) error { return visit([]dataset.Value{m.revision, string(content)}) })
	if err != nil || m.revision == 1 {
		return err
	}
	return server.run(ctx, fmt.Sprintf("DELETE FROM %s WHERE revision < %d", qualify(vendor.dialect, schema, plan.Name), m.revision), nil)
}

// names lists the tables and their aliases.
func (m *manifest) names() []string {
	var names []string
	for _, table := range m.Tables {
		names = append(append(names, table.Name), table.Aliases...)
	}
	return names
}

// restore gives a schema that was read from the server its source's order and
// keys, and hides what only the migration needs.
func (m *manifest) restore(schema *dataset.Schema) {
	var stored []string
	for _, table := range schema.Tables {
		stored = append(stored, table.Name)
	}
	var tables []dataset.Table
	for _, entry := range m.Tables {
		if name, ok := findName(stored, entry.Name); ok {
			table := schema.Tables[slices.Index(stored, name)]
			table.PrimaryKey, table.ForeignKeys = slices.Clone(entry.PrimaryKey), nil
			for _, key := range entry.ForeignKeys {
				table.ForeignKeys = append(table.ForeignKeys,
					dataset.ForeignKey{Columns: slices.Clone(key.Columns), Parent: key.Parent, ParentColumns: slices.Clone(key.ParentColumns)})
			}
			tables = append(tables, table)
		}
	}
	ours := append(m.names(), manifestTable)
	for _, table := range schema.Tables {
		if _, ok := findName(ours, table.Name); !ok {
			tables = append(tables, table)
		}
	}
	schema.Tables = tables
}
