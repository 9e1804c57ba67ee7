package orm

import (
	"fmt"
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


class Base(DeclarativeBase):
    pass
`

// Classes returns a Python module that defines a declarative class for each table.
func (m *Model) Classes(options ClassOptions) string {
	var out strings.Builder
	out.WriteString(preamble)
	for _, class := range m.classes {
		class.write(&out, options)
	}
	return out.String()
}

func (c *class) write(out *strings.Builder, options ClassOptions) {
	fmt.Fprintf(out, "\n\nclass %s(Base):\n    __tablename__ = %s\n", c.name, quote(c.table.Name))
	primaryKey := c.table.Positions(c.table.PrimaryKey)
	if primaryKey == nil {
		// SQLAlchemy maps nothing without a key. A made-up column would find its way into queries.
		fmt.Fprintf(out, "    __mapper_args__ = {'primary_key': [%s]}  # the table has no key\n", quote(c.source.fields[0].attribute))
	}
	references, constraints := c.references()
	if constraints != nil {
		fmt.Fprintf(out, "    __table_args__ = (%s,)\n", strings.Join(constraints, ", "))
	}
	for i, field := range c.source.fields {
		column := &c.table.Columns[i]
		annotation := field.annotation()
		arguments := append([]string{quote(field.name)}, references[i]...)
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
			target := key.parent.table.Name + "." + key.parent.table.Columns[key.parentColumns[i]].Name
			// SQLAlchemy splits a target at its dots.
			expressible = expressible && strings.Count(target, ".") == 1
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

func (t valueType) annotation() string {
	return [...]string{
		integerType: "int", floatType: "float", decimalType: "Decimal", textType: "str",
		booleanType: "bool", dateType: "datetime.date", datetimeType: "datetime.datetime",
	}[t]
}

// comment keeps a description and the examples on one line, so that neither can become code.
func comment(column *dataset.Column, options ClassOptions) string {
	var parts, examples []string
	if options.Descriptions {
		words := strings.Fields(strings.ReplaceAll(strings.ToValidUTF8(column.Description, " "), "\x00", " "))
		if len(words) > 0 {
			parts = append(parts, strings.Join(words, " "))
		}
	}
	for _, example := range column.Examples {
		if len(examples) >= options.Examples {
			break
		}
		switch example := example.(type) {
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

// quote writes text as a Python string. Go's escapes are all Python's too.
func quote(text string) string {
	quoted := strconv.Quote(text)
	if strings.Contains(text, "'") {
		return quoted
	}
	return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`) + "'"
}
