package orm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/internal/shorten"
)

// ClassOptions choose what the comment beside each column holds.
type ClassOptions struct {
	Examples     int  `option:"examples" help:"show up to <N> of each column's sampled values"`
	Descriptions bool `option:"descriptions" help:"show the columns' descriptions"`
}

// exampleLength is the most characters of one example value in a comment.
const exampleLength = 80

const preamble = `import datetime
from decimal import Decimal
from typing import Optional

from sqlalchemy import *
from sqlalchemy.orm import DeclarativeBase, Mapped, aliased, mapped_column
%s

class Base(DeclarativeBase):
    pass
`

// Classes returns a Python module that defines a declarative class for each table.
func (m *Model) Classes(options ClassOptions) string {
	var out strings.Builder
	options.Descriptions = options.Descriptions || m.native // A server's comments are part of its schema.
	fmt.Fprintf(&out, preamble, m.typeImport())
	for _, class := range m.classes {
		class.write(&out, m.native, options)
	}
	return out.String()
}

// typeImport returns the line that imports a server's own types.
func (m *Model) typeImport() string {
	if !m.native {
		return ""
	}
	used := map[string]bool{}
	for _, class := range m.classes {
		for _, field := range class.source.fields {
			for t := field.valueType; t != nil; t = t.item {
				used[t.class] = true
			}
		}
	}
	if len(used) == 0 {
		return ""
	}
	return fmt.Sprintf("from %s import %s\n", m.module, strings.Join(slices.Sorted(maps.Keys(used)), ", "))
}

func (c *class) write(out *strings.Builder, native bool, options ClassOptions) {
	fmt.Fprintf(out, "\n\nclass %s(Base):%s\n    __tablename__ = %s\n", c.name, c.comment(options), quote(c.table.Name))
	primaryKey := c.table.Positions(c.table.PrimaryKey)
	if primaryKey == nil {
		// SQLAlchemy maps nothing without a key. A made-up column would find its way into queries.
		fmt.Fprintf(out, "    __mapper_args__ = {'primary_key': [%s]}  # the table has no key\n", quote(c.source.fields[0].attribute))
	}
	references, constraints := c.references()
	if c.table.Schema != "" {
		constraints = append(constraints, "{'schema': "+quote(c.table.Schema)+"}")
	}
	if constraints != nil {
		fmt.Fprintf(out, "    __table_args__ = (%s,)\n", strings.Join(constraints, ", "))
	}
	for i, field := range c.source.fields {
		column := &c.table.Columns[i]
		annotation := field.annotation()
		arguments := []string{quote(field.name)}
		if native {
			arguments = append(arguments, field.code(func(class string) string { return class }))
		}
		arguments = append(arguments, references[i]...)
		if slices.Contains(primaryKey, i) {
			arguments = append(arguments, "primary_key=True")
		} else if !column.NotNull {
			annotation = "Optional[" + annotation + "]"
		}
		fmt.Fprintf(out, "    %s: Mapped[%s] = mapped_column(%s)%s\n", field.attribute, annotation, strings.Join(arguments, ", "), comment(column, options))
	}
}

// references returns the ForeignKey arguments of each column, and the constraints for keys of several columns.
func (c *class) references() (byColumn map[int][]string, constraints []string) {
	byColumn = map[int][]string{}
	for _, key := range c.foreignKeys {
		var columns, targets []string
		expressible := true
		for i, position := range key.columns {
			target := key.parent.table.FullName() + "." + key.parent.table.Columns[key.parentColumns[i]].Name
			// SQLAlchemy splits a target at its dots.
			expressible = expressible && !strings.Contains(key.parent.table.Name+key.parent.table.Columns[key.parentColumns[i]].Name, ".")
			columns, targets = append(columns, quote(c.table.Columns[position].Name)), append(targets, quote(target))
		}
		switch {
		case !expressible:
		case len(columns) == 1:
			byColumn[key.columns[0]] = append(byColumn[key.columns[0]], "ForeignKey("+targets[0]+")")
		default:
			constraints = append(constraints, fmt.Sprintf("ForeignKeyConstraint([%s], [%s])", strings.Join(columns, ", "), strings.Join(targets, ", ")))
		}
	}
	return byColumn, constraints
}

var annotations = map[family]string{
	integers: "int", floats: "float", decimals: "Decimal", booleans: "bool", dates: "datetime.date", datetimes: "datetime.datetime",
	times: "datetime.time", intervals: "datetime.timedelta", documents: "dict",
}

func (t *valueType) annotation() string {
	switch {
	case t.family == arrays:
		return "list[" + t.item.annotation() + "]"
	case t.class == "TINYINT" && t.sizes == "1":
		return "bool"
	case t.class == "BYTEA" || t.class == "BLOB":
		return "bytes"
	case t.class == "YEAR" || t.class == "BIT":
		return "int"
	}
	return cmp.Or(annotations[t.family], "str")
}

// oneLine keeps a description from becoming code.
func oneLine(description string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.ToValidUTF8(description, " "), "\x00", " ")), " ")
}

func (c *class) comment(options ClassOptions) string {
	if description := oneLine(c.table.Description); options.Descriptions && description != "" {
		return "  # " + description
	}
	return ""
}

func comment(column *dataset.Column, options ClassOptions) string {
	var parts, examples []string
	if description := oneLine(column.Description); options.Descriptions && description != "" {
		parts = append(parts, description)
	}
	for _, example := range column.Examples {
		if len(examples) >= options.Examples {
			break
		}
		switch example := example.(type) {
		case bool:
			examples = append(examples, pythonBool(example))
		case int64:
			examples = append(examples, strconv.FormatInt(example, 10))
		case float64:
			examples = append(examples, formatFloat(example))
		case string:
			examples = append(examples, quote(shorten.To(example, exampleLength)))
		}
	}
	if examples != nil {
		parts = append(parts, "e.g. "+strings.Join(examples, ", "))
	}
	if parts == nil {
		return ""
	}
	return "  # " + strings.Join(parts, "; ")
}

func pythonBool(truth bool) string {
	if truth {
		return "True"
	}
	return "False"
}

// quote writes text as a Python string. Go's escapes are all Python's too.
func quote(text string) string {
	quoted := strconv.Quote(text)
	if strings.Contains(text, "'") {
		return quoted
	}
	return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`) + "'"
}
