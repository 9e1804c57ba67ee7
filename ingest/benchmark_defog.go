package ingest

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

// The files of defog's sql-eval are named and scored as a user's own.
func init() {
	register(Benchmark{
		Name:       dataset.Custom,
		recognises: func(file questionFile) bool { return file.hasNames("query_category", "db_name") },
		fields:     map[string]field{"dbtype": fieldDialect},
		dialect:    defogDialect,
		addSideFiles: func(s *Source) {
			s.addFolder(filepath.Join(filepath.Dir(s.file), "..", "defog_data"))
		},
		readSchema:      readDefogSchema,
		schemaExtension: ".json",
	})
}

func defogDialect(file questionFile) dataset.Dialect {
	dialect, err := dataset.ParseDialect(file.first.values[fieldDialect])
	if err != nil {
		return dataset.Postgres // Its originals have no db_type.
	}
	return dialect
}

// readDefogSchema reads the file that lies beside each dump.
func readDefogSchema(path, id string) (*dataset.Schema, error) {
	text, err := openText(path)
	if err != nil {
		return nil, inFile(path, err)
	}
	defer text.Close()
	var content json.RawMessage
	if json.NewDecoder(text).Decode(&content) != nil || !gjson.GetBytes(content, "table_metadata").IsObject() {
		return nil, nil //nolint:nilerr // Any other file of that name is not a schema.
	}
	schema := &dataset.Schema{ID: id}
	for name, columns := range gjson.GetBytes(content, "table_metadata").ForEach {
		table := dataset.Table{Name: name.Str[strings.LastIndexByte(name.Str, '.')+1:]}
		for _, column := range columns.Array() {
			table.Columns = append(table.Columns, dataset.Column{
				Name: column.Get("column_name").Str, Type: column.Get("data_type").Str, Description: column.Get("column_description").Str,
			})
		}
		schema.Tables = append(schema.Tables, table)
	}
	return schema, nil
}
