package ingest

import "textsql/dataset"

// A schemaRow is a schema as schemas.parquet stores it. Example values can be of
// any type, which no Parquet column can, so the types above them are wrapped.
type schemaRow struct {
	ID         string     `parquet:"db_id"`
	Server     string     `parquet:"server"`
	SearchPath []string   `parquet:"search_path,list"`
	Tables     []tableRow `parquet:"tables,list"`
}

type tableRow struct {
	dataset.Table
	StoredColumns []columnRow `parquet:"columns,list"`
}

type columnRow struct {
	dataset.Column
	StoredExamples []valueRow `parquet:"examples,list"`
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
	return schemaRow{schema.ID, string(schema.Server), schema.SearchPath, convert(schema.Tables, func(table dataset.Table) tableRow {
		return tableRow{table, convert(table.Columns, func(column dataset.Column) columnRow {
			return columnRow{column, convert(column.Examples, newValueRow)}
		})}
	})}
}

// schema returns a fresh copy.
func (r schemaRow) schema() *dataset.Schema {
	schema := &dataset.Schema{ID: r.ID, Server: dataset.Dialect(r.Server), SearchPath: append([]string(nil), r.SearchPath...)}
	schema.Tables = convert(r.Tables, func(table tableRow) dataset.Table {
		table.PrimaryKey = append([]string(nil), table.PrimaryKey...)
		table.ForeignKeys = append([]dataset.ForeignKey(nil), table.ForeignKeys...)
		table.Partitions = append([]dataset.Partition(nil), table.Partitions...)
		table.Columns = convert(table.StoredColumns, func(column columnRow) dataset.Column {
			column.Labels = append([]string(nil), column.Labels...)
			column.Examples = convert(column.StoredExamples, valueRow.value)
			return column.Column
		})
		return table.Table
	})
	return schema
}

func newValueRow(value dataset.Value) valueRow {
	switch value := value.(type) {
	case int64:
		return valueRow{Kind: "integer", Integer: value}
	case bool:
		if value {
			return valueRow{Kind: "boolean", Integer: 1}
		}
		return valueRow{Kind: "boolean"}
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
	case "boolean":
		return r.Integer != 0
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
