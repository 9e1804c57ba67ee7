package dataset

import (
	"slices"
	"strings"
)

// A Schema describes one database. Names keep the case they were declared in
// and are looked up without regard to case.
type Schema struct {
	ID     string  `json:"db_id"`
	Tables []Table `json:"tables"`
}

// A Table is a table or a view.
type Table struct {
	Name    string   `json:"name" parquet:"name"`
	View    bool     `json:"view,omitempty" parquet:"view"`
	Columns []Column `json:"columns" parquet:"-"`
	// PrimaryKey lists the key's columns in key order.
	PrimaryKey  []string     `json:"primary_key,omitempty" parquet:"primary_key,list"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty" parquet:"foreign_keys,list"`
}

// A Column is one column of a table.
type Column struct {
	Name string `json:"name" parquet:"name"`
	// Type is the type as declared, which in SQLite may be anything or nothing.
	Type        string `json:"type" parquet:"type"`
	NotNull     bool   `json:"not_null,omitempty" parquet:"not_null"`
	Description string `json:"description,omitempty" parquet:"description"`
	// Examples holds a few distinct non-NULL cells, once they have been sampled.
	Examples []Value `json:"-" parquet:"-"`
}

// A ForeignKey pairs Columns with the ParentColumns of the table Parent.
type ForeignKey struct {
	Columns       []string `json:"columns" parquet:"columns,list"`
	Parent        string   `json:"parent" parquet:"parent"`
	ParentColumns []string `json:"parent_columns" parquet:"parent_columns,list"`
}

// A Value is one cell: nil, int64, float64, string or []byte. A string need
// not be valid UTF-8.
type Value = any

// Table returns the table with the given name, or nil.
func (s *Schema) Table(name string) *Table {
	for i := range s.Tables {
		if strings.EqualFold(s.Tables[i].Name, name) {
			return &s.Tables[i]
		}
	}
	return nil
}

// Column returns the column with the given name, or nil.
func (t *Table) Column(name string) *Column {
	for i := range t.Columns {
		if strings.EqualFold(t.Columns[i].Name, name) {
			return &t.Columns[i]
		}
	}
	return nil
}

// Positions returns where the named columns stand, or nil if one is missing.
func (t *Table) Positions(names []string) (positions []int) {
	for _, name := range names {
		position := slices.IndexFunc(t.Columns, func(column Column) bool { return strings.EqualFold(column.Name, name) })
		if position < 0 {
			return nil
		}
		positions = append(positions, position)
	}
	return positions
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
