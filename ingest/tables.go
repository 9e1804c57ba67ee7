package ingest

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

// addTablesFile adds a file in the layout of Spider's tables.json, which is read
// when first needed or when load is called. One that was merely found lying
// about may be something else, so its faults are warnings.
func (c *Catalog) addTablesFile(path string, given bool) (load func() error) {
	var entries map[string]gjson.Result
	load = sync.OnceValue(func() (err error) {
		if entries, err = readTablesFile(path); err == nil {
			return nil
		} else if given {
			return inFile(path, err)
		}
		c.warnf("ignoring %v", inFile(path, err))
		return nil
	})
	c.tablesFiles = append(c.tablesFiles, path)
	c.opened = append(c.opened, path)
	c.listings = append(c.listings, func(id string) (*dataset.Schema, error) {
		if err := load(); err != nil || !entries[foldName(id)].Exists() {
			return nil, err
		}
		schema, err := parseTablesEntry(id, entries[foldName(id)])
		if err != nil {
			return nil, fmt.Errorf("%s: database %q: %w", path, id, err)
		}
		return schema, nil
	})
	return load
}

func readTablesFile(path string) (map[string]gjson.Result, error) {
	text, err := openText(path)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	entries := map[string]gjson.Result{}
	for entry, err := range jsonValues(text, everyContainer) {
		if err != nil {
			return nil, err
		}
		id := entry.Get("db_id")
		if !id.Exists() || !entry.Get("table_names_original").IsArray() {
			return nil, atLine(entry.line, errors.New("expected db_id and table_names_original, as in Spider's tables.json"))
		}
		entries[foldName(id.String())] = entry.Result
	}
	return entries, nil
}

// A columnPlace is a column's name and the position of its table.
type columnPlace struct {
	table int
	name  string
}

// parseTablesEntry reads one database. Keys refer to columns by their position
// in column_names_original, whose first entry is "*".
func parseTablesEntry(id string, entry gjson.Result) (*dataset.Schema, error) {
	schema := &dataset.Schema{ID: id}
	for _, name := range entry.Get("table_names_original").Array() {
		schema.Tables = append(schema.Tables, dataset.Table{Name: name.String()})
	}
	types, descriptions := entry.Get("column_types").Array(), entry.Get("column_descriptions").Array()
	places := map[int64]columnPlace{}
	for i, pair := range entry.Get("column_names_original").Array() {
		place := columnPlace{int(pair.Get("0").Int()), pair.Get("1").String()}
		if place.table < 0 {
			continue
		} else if place.table >= len(schema.Tables) || place.name == "" {
			return nil, fmt.Errorf("the column %s is not a table's position and a name", pair.Raw)
		}
		column := dataset.Column{Name: place.name, Type: textAt(types, i), Description: textAt(descriptions, i)}
		schema.Tables[place.table].Columns = append(schema.Tables[place.table].Columns, column)
		places[int64(i)] = place
	}
	// BIRD nests the columns of a composite key in a list.
	for _, number := range entry.Get("primary_keys|@flatten").Array() {
		place, found := places[number.Int()]
		if !found {
			return nil, fmt.Errorf("the primary key %s is no column", number.Raw)
		}
		schema.Tables[place.table].PrimaryKey = append(schema.Tables[place.table].PrimaryKey, place.name)
	}
	seen := map[[2]columnPlace]bool{}
	for _, pair := range entry.Get("foreign_keys").Array() {
		child, hasChild := places[pair.Get("0").Int()]
		parent, hasParent := places[pair.Get("1").Int()]
		if !hasChild || !hasParent {
			return nil, fmt.Errorf("the foreign key %s is no pair of columns", pair.Raw)
		}
		if ends := [2]columnPlace{child, parent}; !seen[ends] {
			seen[ends] = true
			key := dataset.ForeignKey{Columns: []string{child.name}, Parent: schema.Tables[parent.table].Name, ParentColumns: []string{parent.name}}
			schema.Tables[child.table].ForeignKeys = append(schema.Tables[child.table].ForeignKeys, key)
		}
	}
	// Spider lists SQLite's own bookkeeping, which reading the database leaves out.
	schema.Tables = slices.DeleteFunc(schema.Tables, func(table dataset.Table) bool { return table.Name == "sqlite_sequence" })
	return schema, nil
}

func textAt(values []gjson.Result, i int) string {
	if i >= len(values) {
		return ""
	}
	return values[i].String()
}
