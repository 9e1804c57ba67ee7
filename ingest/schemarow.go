package ingest

import "textsql/dataset"

// A schemaRow is a schema as schemas.parquet stores it.
type schemaRow struct {
	ID     string     `parquet:"db_id"`
	Tables []tableRow `parquet:"tables,list"`
}

type tableRow struct {
	Name        string          `parquet:"name"`
	View        bool            `parquet:"view"`
	Columns     []columnRow     `parquet:"columns,list"`
	PrimaryKey  []string        `parquet:"primary_key,list"`
	ForeignKeys []foreignKeyRow `parquet:"foreign_keys,list"`
}

type columnRow struct {
	Name        string     `parquet:"name"`
	Type        string     `parquet:"type"`
	NotNull     bool       `parquet:"not_null"`
	Description string     `parquet:"description"`
	Examples    []valueRow `parquet:"examples,list"`
}

type foreignKeyRow struct {
	Columns       []string `parquet:"columns,list"`
	Parent        string   `parquet:"parent"`
	ParentColumns []string `parquet:"parent_columns,list"`
}

// A valueRow is a cell of any type. Text is stored as bytes, because a
// database's need not be the UTF-8 that Parquet's strings must be.
type valueRow struct {
	Kind    string  `parquet:"kind"`
	Integer int64   `parquet:"integer"`
	Real    float64 `parquet:"real"`
	Bytes   []byte  `parquet:"bytes"`
}

func newSchemaRow(schema *dataset.Schema) schemaRow {
	return schemaRow{schema.ID, convert(schema.Tables, func(table dataset.Table) tableRow {
		columns := convert(table.Columns, func(c dataset.Column) columnRow {
			return columnRow{c.Name, c.Type, c.NotNull, c.Description, convert(c.Examples, newValueRow)}
		})
		keys := convert(table.ForeignKeys, func(key dataset.ForeignKey) foreignKeyRow { return foreignKeyRow(key) })
		return tableRow{table.Name, table.View, columns, table.PrimaryKey, keys}
	})}
}

func (r schemaRow) schema() *dataset.Schema {
	return &dataset.Schema{ID: r.ID, Tables: convert(r.Tables, func(table tableRow) dataset.Table {
		return dataset.Table{
			Name: table.Name, View: table.View, PrimaryKey: append([]string(nil), table.PrimaryKey...),
			Columns: convert(table.Columns, func(c columnRow) dataset.Column {
				return dataset.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull, Description: c.Description, Examples: convert(c.Examples, valueRow.value)}
			}),
			ForeignKeys: convert(table.ForeignKeys, func(key foreignKeyRow) dataset.ForeignKey { return dataset.ForeignKey(key) }),
		}
	})}
}

func newValueRow(value dataset.Value) valueRow {
	switch value := value.(type) {
	case int64:
		return valueRow{Kind: "integer", Integer: value}
	case float64:
		return valueRow{Kind: "real", Real: value}
	case string:
		return valueRow{Kind: "text", Bytes: []byte(value)}
	case []byte:
		return valueRow{Kind: "blob", Bytes: value}
	default:
		return valueRow{Kind: "null"}
	}
}

func (r valueRow) value() dataset.Value {
	switch r.Kind {
	case "integer":
		return r.Integer
	case "real":
		return r.Real
	case "text":
		return string(r.Bytes)
	case "blob":
		return r.Bytes
	default:
		return nil
	}
}

func convert[From, To any](items []From, change func(From) To) []To {
	var changed []To
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}
