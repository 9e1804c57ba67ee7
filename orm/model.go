// Package orm turns SQLAlchemy query code into SQL, and SQL into such code.
//
// Code is interpreted, never executed: the interpreter knows SQLAlchemy's query
// language and a little of Python, and has no way to reach a file, the network
// or a process. On a server's own PostgreSQL or MySQL database, the queries that it
// builds mean what SQLAlchemy's do there. On any other they have SQLite's meaning.
package orm

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"textsql/dataset"
	"textsql/orm/internal/python"
)

// A Model is a schema seen as SQLAlchemy classes. It is safe for concurrent use.
type Model struct {
	*meaning
	schema  *dataset.Schema
	classes []*class
	// byName holds each class under its own name and that of Dialect-SQL's pools.
	byName map[string]*class
}

// A class is a mapped table.
type class struct {
	name  string
	table *dataset.Table
	// source is the table as an item of FROM. Its fields parallel the table's columns.
	source      *source
	foreignKeys []foreignKey
}

// A foreignKey pairs positions among a class's columns with those of its parent.
type foreignKey struct {
	parent                 *class
	columns, parentColumns []int
}

// NewModel maps every table and view of the schema, which must not change afterwards.
func NewModel(schema *dataset.Schema) *Model {
	m := &Model{meaning: meaningOf(schema), schema: schema, byName: make(map[string]*class, len(schema.Tables))}
	namesakes := make(map[string]int, len(schema.Tables))
	for i := range schema.Tables {
		namesakes[schema.Tables[i].Name]++
	}
	var tables []string
	for i := range schema.Tables {
		table := &schema.Tables[i]
		if len(table.Columns) == 0 {
			continue
		}
		name := table.Name
		if table.Schema != "" && namesakes[name] > 1 {
			name = table.Schema + "_" + name
		}
		m.classes = append(m.classes, m.newClass(table))
		tables = append(tables, name)
	}
	for i, name := range m.pythonNames(tables, "select", "func", "stmt", "aliased", "sqlalchemy", "Base") {
		class := m.classes[i]
		class.name = name
		m.byName[name] = class
		if tables[i] != class.table.Name {
			// A query may read both tables, so this one always goes by an alias.
			class.source.name = name
		}
	}
	for _, class := range m.classes {
		if name := releasedName(class.table.Name); m.byName[name] == nil {
			m.byName[name] = class
		}
		for _, declared := range class.table.ForeignKeys {
			m.link(class, declared)
		}
	}
	return m
}

func (m *Model) newClass(table *dataset.Table) *class {
	c := &class{table: table}
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = column.Name
	}
	fields := make([]field, len(names))
	for i, attribute := range m.pythonNames(names, "metadata", "registry") {
		fields[i] = field{attribute: attribute, synonym: releasedName(names[i]), name: names[i], valueType: m.typeOfColumn(&table.Columns[i])}
	}
	c.source = &source{name: table.Name, class: c, fields: fields, mapped: true}
	return c
}

// link adds a foreign key, unless it repeats one or names something that the schema lacks.
func (m *Model) link(child *class, declared dataset.ForeignKey) {
	parent := m.classOf(m.schema.Parent(declared))
	if parent == nil {
		return
	}
	if len(declared.ParentColumns) == 0 {
		declared.ParentColumns = parent.table.PrimaryKey
	}
	key := foreignKey{parent, child.table.Positions(declared.Columns), parent.table.Positions(declared.ParentColumns)}
	repeated := slices.ContainsFunc(child.foreignKeys, func(other foreignKey) bool {
		return other.parent == parent && slices.Equal(other.columns, key.columns)
	})
	if len(key.columns) > 0 && len(key.columns) == len(key.parentColumns) && !repeated {
		child.foreignKeys = append(child.foreignKeys, key)
	}
}

func (m *Model) classOf(table *dataset.Table) *class {
	for _, class := range m.classes {
		if class.table == table {
			return class
		}
	}
	return nil
}

// releasedName is the name that Dialect-SQL's released pools use. It may be a
// keyword, or the same for two columns.
func releasedName(name string) string { return mangle(name, func(rune) bool { return false }) }

// identifier also keeps the letters of other scripts, less those that Python would normalise to others.
func identifier(name string) string {
	name = mangle(name, func(letter rune) bool { return unicode.IsLetter(letter) && norm.NFKC.IsNormalString(string(letter)) })
	// Python hides a name with two leading underscores inside its class, and SQLAlchemy owns _sa_.
	if name == "" || strings.HasPrefix(name, "__") || strings.HasPrefix(name, "_sa_") {
		return "n" + name
	}
	return name
}

func mangle(name string, keep func(rune) bool) string {
	name = strings.Map(func(letter rune) rune {
		if letter < utf8.RuneSelf && (unicode.IsLetter(letter) || unicode.IsDigit(letter)) || letter >= utf8.RuneSelf && keep(letter) {
			return letter
		}
		return '_'
	}, name)
	if name != "" && '0' <= name[0] && name[0] <= '9' {
		return "_" + name
	}
	return name
}

// isReserved reports whether a class or an attribute of this name would break the definitions after it.
func (m *meaning) isReserved(name string) bool {
	switch name {
	case "Mapped", "mapped_column", "ForeignKey", "ForeignKeyConstraint", "Optional", "Decimal", "datetime", "int", "float", "str", "bool":
		return true
	case "list", "dict", "bytes":
		return m.native
	}
	return python.IsKeyword(name) || m.native && families[name] != unknown && name == strings.ToUpper(name)
}

// pythonNames gives each name a distinct identifier. A name that is one already keeps it.
func (m *meaning) pythonNames(names []string, reserved ...string) []string {
	result := make([]string, len(names))
	taken := make(map[string]bool, len(names))
	for _, unchanged := range []bool{true, false} {
		for i, name := range names {
			candidate := identifier(name)
			if m.isReserved(candidate) || slices.Contains(reserved, candidate) {
				candidate += "_"
			}
			if (candidate == name) == unchanged {
				result[i] = unusedName(candidate, func(name string) bool { return taken[name] })
				taken[result[i]] = true
			}
		}
	}
	return result
}

// unusedName returns name, or else the first of name_2, name_3... that is not taken.
func unusedName(name string, taken func(string) bool) string {
	candidate := name
	for number := 2; taken(candidate); number++ {
		candidate = strings.TrimSuffix(name, "_") + "_" + strconv.Itoa(number)
	}
	return candidate
}
