package ingest

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"textsql/dataset"
)

// descriptionsFolder lies in a database's own folder, and holds a CSV file for each table.
const descriptionsFolder = "database_description"

// describe gives a schema's columns the descriptions of a tables file, and then
// those of BIRD's database_description folder.
func (c *Catalog) describe(schema *dataset.Schema) error {
	listed, err := c.ListedSchema(schema.ID)
	if err != nil {
		return err
	}
	if listed != nil {
		copyDescriptions(listed, schema)
	}
	findTable := tableFinder(schema)
	for _, file := range c.descriptionFiles(schema.ID) {
		// Descriptions are optional, and BIRD's have faults: none of them stops a job.
		if table := findTable(stem(file)); table == nil {
			c.warnf("%s describes a table that the database lacks", file)
		} else if err := c.readDescriptions(file, table); err != nil {
			c.warnf("ignoring %v", inFile(file, err))
		}
	}
	return nil
}

func (c *Catalog) descriptionFiles(id string) []string {
	folder := c.companion(id, descriptionsFolder)
	if folder == "" {
		return nil
	}
	var files []string
	listing := listFolder(folder)
	names := listing.names()
	if listing.err != nil {
		c.warnf("ignoring %v", inFile(folder, listing.err))
		return nil
	}
	for _, name := range names {
		if strings.EqualFold(filepath.Ext(name), ".csv") && name[0] != '.' {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}

func copyDescriptions(from, to *dataset.Schema) {
	findTable := tableFinder(from)
	for _, table := range to.Tables {
		source := findTable(table.FullName())
		// A tables file may leave out the schema.
		if source == nil && table.Schema != "" && to.Table(table.Name) == nil {
			source = findTable(table.Name)
		}
		if source == nil {
			continue
		}
		findColumn := columnFinder(source)
		for i := range table.Columns {
			if column := findColumn(table.Columns[i].Name); column != nil && column.Description != "" {
				table.Columns[i].Description = column.Description
			}
		}
	}
}

func (c *Catalog) readDescriptions(path string, table *dataset.Table) error {
	text, err := openText(path)
	if err != nil {
		return err
	}
	defer text.Close()
	var unknown []string
	findColumn := columnFinder(table)
	for row, err := range csvRecords(text, "original_column_name", func(error) error { return nil }, naming(fieldColumn)) {
		if err != nil {
			return err
		}
		name := row.values[fieldColumn]
		if column := findColumn(name); column != nil {
			column.Description = cmp.Or(description(row), column.Description)
		} else if name != "" {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		c.warnf("%s describes columns that the table %s lacks: %s", path, table.Name, listed(unknown))
	}
	return nil
}

// description joins a column's long name, meaning and notes on its values, on
// one line and without repeating its name.
func description(row *record) string {
	var parts []string
	said := []string{"", squeeze(row.values[fieldColumn])}
	for _, f := range []field{fieldColumnTitle, fieldColumnDescription, fieldValueDescription} {
		// Some of BIRD's files have Windows-1252 bullets among their text.
		part := strings.Join(strings.Fields(strings.ToValidUTF8(row.values[f], " ")), " ")
		if !slices.Contains(said, squeeze(part)) {
			parts, said = append(parts, part), append(said, squeeze(part))
		}
	}
	return strings.Join(parts, "; ")
}

// looseFinder returns a lookup that prefers the exact name, then one that differs
// in case, spaces or underscores, as OrderDetails.csv does from the table "Order Details".
func looseFinder[T any](items []T, nameOf func(*T) string) func(name string) *T {
	exact, loose := map[string]*T{}, map[string]*T{}
	for i := range slices.Backward(items) {
		item := &items[i]
		exact[nameOf(item)], loose[squeeze(nameOf(item))] = item, item
	}
	return func(name string) *T { return cmp.Or(exact[name], loose[squeeze(name)]) }
}

func tableFinder(schema *dataset.Schema) func(name string) *dataset.Table {
	return looseFinder(schema.Tables, (*dataset.Table).FullName)
}

func columnFinder(table *dataset.Table) func(name string) *dataset.Column {
	return looseFinder(table.Columns, func(column *dataset.Column) string { return column.Name })
}

func squeeze(name string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '_' || r == '-' {
			return -1
		}
		return r
	}, foldName(name))
}
