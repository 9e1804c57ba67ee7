package prompted

import (
	"context"
	"math"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/labels"
	"textsql/orm"
	"textsql/predict"
)

// A view is one schema as the model is shown it.
type view struct {
	*labels.Builder
	// schema has the names and types that a query in the dialect has to use.
	schema  *dataset.Schema
	dialect dataset.Dialect
	// classes and their text are for DialectStyle.
	classes     *orm.Model
	classesText string
}

func (m *Method) view(ctx context.Context, request predict.Request) (*view, error) {
	return m.views.Get(request.Schema, func() (v *view, err error) {
		v = &view{schema: request.Schema, dialect: m.options.writtenDialect(request)}
		// Requests hold evidence and descriptions only if they are to be shown.
		v.Builder, err = labels.NewBuilder(labels.Options{Layout: m.options.Layout, Dialect: v.dialect, Descriptions: true, NoMarkers: true})
		switch {
		case err != nil:
		case m.options.Style == DialectStyle:
			shown := orm.ClassOptions{Examples: 1, Descriptions: true}
			if m.options.Values == labels.NoValues {
				shown.Examples = 0
			}
			v.classes = m.classesOf(request.Schema)
			v.classesText = v.classes.Classes(shown)
		case v.dialect != request.GoldDialect:
			v.schema, err = migrated(ctx, request, v.dialect)
		}
		return v, err
	})
}

func (m *Method) classesOf(schema *dataset.Schema) *orm.Model {
	classes, _ := m.classes.Get(schema, func() (*orm.Model, error) { return orm.NewModel(schema), nil })
	return classes
}

// block renders the schema for one question.
func (m *Method) block(ctx context.Context, v *view, request predict.Request) (*labels.Block, error) {
	if m.options.Style != DialectStyle {
		return v.BlockFor(ctx, v.schema, request.Example, request.Values)
	}
	text := v.classesText
	if m.options.SchemaFormat == "" {
		matches, err := v.Matches(ctx, request.Example, request.Values)
		if len(matches) > 0 {
			text = orm.NewModel(v.WithValues(v.schema, matches)).Classes(orm.ClassOptions{Examples: math.MaxInt, Descriptions: true})
		}
		return &labels.Block{Schema: v.schema, Text: text}, err
	}
	// Code cannot do without the classes, so the format goes above them, as a comment.
	block, err := v.BlockFor(ctx, v.schema, request.Example, request.Values)
	if err != nil {
		return nil, err
	}
	comment := "# " + strings.ReplaceAll(strings.TrimSpace(block.Text), "\n", "\n# ")
	return &labels.Block{Schema: v.schema, Text: comment + "\n\n" + text}, nil
}

var declaredKinds = [...]string{
	engine.Text: "TEXT", engine.Integer: "BIGINT", engine.Float: "DOUBLE PRECISION",
	engine.Date: "DATE", engine.Timestamp: "TIMESTAMP", engine.Blob: "BLOB",
}

// migrated returns a request's schema as it is once it has been copied to another engine.
func migrated(ctx context.Context, request predict.Request, dialect dataset.Dialect) (*dataset.Schema, error) {
	// The server's own account is better, as its types come from the data.
	stored := &dataset.Schema{}
	if dialect == request.Dialect && request.Open != nil {
		database, err := request.Open(ctx)
		if err != nil {
			return nil, err
		}
		defer database.Close()
		if stored, err = database.Schema(ctx); err != nil {
			return nil, err
		}
	}
	rename := func(names []string) (renamed []string) {
		for _, name := range names {
			renamed = append(renamed, engine.StoredName(dialect, name))
		}
		return renamed
	}
	schema := labels.Clone(request.Schema)
	for i := range schema.Tables {
		table := &schema.Tables[i]
		copied := stored.Table(table.FullName())
		for j := range table.Columns {
			column := &table.Columns[j]
			column.Type = declaredKinds[engine.DeclaredKind(column.Type)]
			if copied != nil && copied.Column(column.Name) != nil {
				column.Type = strings.ToUpper(copied.Column(column.Name).Type)
			}
			column.Name = engine.StoredName(dialect, column.Name)
		}
		table.Name, table.PrimaryKey = engine.StoredName(dialect, table.Name), rename(table.PrimaryKey)
		table.ForeignKeys = nil
		for _, key := range request.Schema.Tables[i].ForeignKeys {
			key.Columns, key.Parent, key.ParentColumns = rename(key.Columns), engine.StoredName(dialect, key.Parent), rename(key.ParentColumns)
			table.ForeignKeys = append(table.ForeignKeys, key)
		}
	}
	return schema, nil
}
