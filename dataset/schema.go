package dataset

import "strings"

// A Schema describes one database. Names keep the case they were declared in.
// They are looked up in any case, and where two differ only in case the exact spelling wins.
type Schema struct {
	ID string `json:"db_id"`
	// Server is the engine whose own catalogue this is, so that types mean what they
	// mean there. It is empty for SQLite, for a copy of SQLite and for a tables file.
	Server Dialect `json:"server,omitempty"`
	// SearchPath lists the server's schemas in which a bare name is looked for.
	// The first is the default schema. It is empty where Server is.
	SearchPath []string `json:"search_path,omitempty"`
	Tables     []Table  `json:"tables"`
}

// A Table is a table or a view.
type Table struct {
	// Schema is the server's schema (on MySQL, the database) that holds the table. It is empty in the default schema.
	Schema string `json:"schema,omitempty" parquet:"schema"`
	Name   string `json:"name" parquet:"name"`
	View   bool   `json:"view,omitempty" parquet:"view"`
	// Materialized marks a View whose rows are stored.
	Materialized bool     `json:"materialized,omitempty" parquet:"materialized"`
	Description  string   `json:"description,omitempty" parquet:"description"`
	Columns      []Column `json:"columns" parquet:"-"`
	// PrimaryKey lists the key's columns in key order.
	PrimaryKey  []string     `json:"primary_key,omitempty" parquet:"primary_key,list"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty" parquet:"foreign_keys,list"`
	// Partitions can be named in a query, but are not listed as tables of their own.
	Partitions []Partition `json:"partitions,omitempty" parquet:"partitions,list"`
}

// A Partition holds some of a table's rows. Schema is as in a Table.
type Partition struct {
	Schema string `json:"schema,omitempty" parquet:"schema"`
	Name   string `json:"name" parquet:"name"`
}

// A Column is one column of a table.
type Column struct {
	Name string `json:"name" parquet:"name"`
	// Type is the type as declared, which in SQLite may be anything or nothing.
	Type string `json:"type" parquet:"type"`
	// BaseType is the type beneath Type, where that is one of PostgreSQL's domains.
	BaseType string `json:"base_type,omitempty" parquet:"base_type"`
	// Labels lists, in their order, the values of an enum, of an array of one, or of MySQL's SET.
	Labels      []string `json:"labels,omitempty" parquet:"labels,list"`
	NotNull     bool     `json:"not_null,omitempty" parquet:"not_null"`
	Description string   `json:"description,omitempty" parquet:"description"`
	// Examples holds a few distinct non-NULL cells, once they have been sampled.
	// Those of a server's boolean column are bools.
	Examples []Value `json:"-" parquet:"-"`
}

// A ForeignKey pairs Columns with the ParentColumns of the table Parent.
type ForeignKey struct {
	Columns []string `json:"columns" parquet:"columns,list"`
	// ParentSchema is the parent's Schema.
	ParentSchema  string   `json:"parent_schema,omitempty" parquet:"parent_schema"`
	Parent        string   `json:"parent" parquet:"parent"`
	ParentColumns []string `json:"parent_columns" parquet:"parent_columns,list"`
}

// A Value is one cell: nil, int64, float64, string or []byte. A string need
// not be valid UTF-8.
type Value = any

// FullName is the table's name, after its schema and a dot if that is not the default.
func (t *Table) FullName() string {
	if t.Schema == "" {
		return t.Name
	}
	return t.Schema + "." + t.Name
}

// Table returns the table with the given FullName, or nil.
func (s *Schema) Table(name string) *Table {
	return named(s.Tables, name, (*Table).FullName)
}

// Parent returns the table to which a key refers, or nil.
func (s *Schema) Parent(key ForeignKey) *Table {
	parent := Table{Schema: key.ParentSchema, Name: key.Parent}
	return s.Table(parent.FullName())
}

// Column returns the column with the given name, or nil.
func (t *Table) Column(name string) *Column {
	return named(t.Columns, name, columnName)
}

// Positions returns where the named columns stand, or nil if one is missing.
func (t *Table) Positions(names []string) (positions []int) {
	for _, name := range names {
		position := IndexOfName(t.Columns, name, columnName)
		if position < 0 {
			return nil
		}
		positions = append(positions, position)
	}
	return positions
}

func columnName(column *Column) string { return column.Name }

func named[T any](items []T, name string, nameOf func(*T) string) *T {
	if index := IndexOfName(items, name, nameOf); index >= 0 {
		return &items[index]
	}
	return nil
}

// IndexOfName returns the index of the item that has the name, else of the first that has it in another case, else -1.
func IndexOfName[T any](items []T, name string, nameOf func(*T) string) int {
	found := -1
	for i := range items {
		candidate := nameOf(&items[i])
		if candidate == name {
			return i
		}
		if found < 0 && strings.EqualFold(candidate, name) {
			found = i
		}
	}
	return found
}

// An Affinity is the storage class that SQLite prefers for a column.
type Affinity string

// SQLite's five affinities.
const (
	Integer Affinity = "INTEGER"
	Text    Affinity = "TEXT"
	Blob    Affinity = "BLOB"
	Real    Affinity = "REAL"
	Numeric Affinity = "NUMERIC"
)

// AffinityOf applies SQLite's rules, in their order, to a declared type
// (https://www.sqlite.org/datatype3.html, section 3.1).
func AffinityOf(declared string) Affinity {
	upper := strings.ToUpper(declared)
	has := func(part string) bool { return strings.Contains(upper, part) }
	switch {
	case has("INT"):
		return Integer
	case has("CHAR"), has("CLOB"), has("TEXT"):
		return Text
	case has("BLOB"), upper == "":
		return Blob
	case has("REAL"), has("FLOA"), has("DOUB"):
		return Real
	default:
		return Numeric
	}
}
