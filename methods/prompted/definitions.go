package prompted

import (
	"context"
	"fmt"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/shorten"
	"textsql/predict"
	"textsql/sqlparse"
)

// exampleLength is the most characters of an example value.
const exampleLength = 80

var standardTypes = [...]string{
	engine.Text: "TEXT", engine.Integer: "BIGINT", engine.Float: "DOUBLE PRECISION",
	engine.Date: "DATE", engine.Timestamp: "TIMESTAMP", engine.Blob: "BLOB",
}

// A tableWriter writes CREATE TABLE statements with the names and types that a query in its dialect has to use.
type tableWriter struct {
	dialect dataset.Dialect
	// migrated says that the schema was read from another engine.
	migrated bool
	// stored is the server's own account of a migrated schema, whose types come from the data. It may be nil.
	stored *dataset.Schema
}

func definitions(ctx context.Context, request predict.Request, dialect dataset.Dialect) (string, error) {
	d := tableWriter{dialect: dialect, migrated: dialect != request.GoldDialect}
	if d.migrated && dialect == request.Dialect && request.Open != nil {
		database, err := request.Open(ctx)
		if err != nil {
			return "", err
		}
		defer database.Close()
		if d.stored, err = database.Schema(ctx); err != nil {
			return "", err
		}
	}
	tables := make([]string, len(request.Schema.Tables))
	for i, table := range request.Schema.Tables {
		tables[i] = d.table(table)
	}
	return strings.Join(tables, "\n\n"), nil
}

func (d tableWriter) table(table dataset.Table) string {
	var lines, comments []string
	for _, column := range table.Columns {
		lines = append(lines, strings.TrimSpace(d.names(column.Name)+" "+d.typeOf(table.Name, column)))
		comments = append(comments, d.comment(column))
	}
	if len(table.PrimaryKey) > 0 {
		lines = append(lines, "PRIMARY KEY ("+d.names(table.PrimaryKey...)+")")
	}
	for _, key := range table.ForeignKeys {
		line := "FOREIGN KEY (" + d.names(key.Columns...) + ") REFERENCES " + d.names(key.Parent)
		if len(key.ParentColumns) > 0 {
			line += " (" + d.names(key.ParentColumns...) + ")"
		}
		lines = append(lines, line)
	}
	for i := range lines {
		if i < len(lines)-1 {
			lines[i] += ","
		}
		if i < len(comments) && comments[i] != "" {
			lines[i] += " -- " + comments[i]
		}
	}
	return "CREATE TABLE " + d.names(table.Name) + " (\n  " + strings.Join(lines, "\n  ") + "\n);"
}

func (d tableWriter) names(names ...string) string {
	spelt := make([]string, len(names))
	for i, name := range names {
		if d.migrated {
			name = engine.StoredName(d.dialect, name)
		}
		spelt[i] = engine.SpellName(d.dialect, name)
	}
	return strings.Join(spelt, ", ")
}

func (d tableWriter) typeOf(table string, column dataset.Column) string {
	if !d.migrated {
		return column.Type
	}
	if d.stored != nil && d.stored.Table(table) != nil {
		if stored := d.stored.Table(table).Column(column.Name); stored != nil {
			return strings.ToUpper(stored.Type)
		}
	}
	return standardTypes[engine.DeclaredKind(column.Type)]
}

// comment shows what the class definitions do, so that the methods are compared on equal knowledge.
func (d tableWriter) comment(column dataset.Column) string {
	var parts []string
	if column.Description != "" {
		parts = append(parts, column.Description)
	}
	if len(column.Examples) > 0 {
		switch example := column.Examples[0].(type) {
		case int64, float64:
			parts = append(parts, fmt.Sprint("e.g. ", example))
		case string:
			parts = append(parts, "e.g. "+sqlparse.QuoteString(shorten.To(example, exampleLength), d.dialect))
		}
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(strings.Join(parts, "; "), " ")), " ")
}
