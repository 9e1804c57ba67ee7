package transpile

import (
	"slices"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/lazy"
	"textsql/sqlparse"
)

// A storedTable is a table as the target holds it.
type storedTable struct {
	columns []traits
	// key holds the positions of the primary key, if that tells all rows apart.
	key []int
}

// An origin is a column of the SQLite database.
type origin struct {
	table  *dataset.Table
	column dataset.Column
	// probes keeps what each query about the column found.
	probes lazy.Map[string, dataset.Value]
}

// wholeTable suits a query that must read every row.
var wholeTable = engine.Limits{Timeout: time.Hour}

var storedKinds = [...]kind{
	engine.Text: text, engine.Integer: integer, engine.Float: float,
	engine.Date: date, engine.Timestamp: timestamp, engine.Blob: blob,
}

func (t *translation) stored(table *dataset.Table) *storedTable {
	// A failure to read abandons the translation, and so is no error here.
	stored, _ := t.tables.Get(table, func() (*storedTable, error) { return t.readTable(table), nil })
	return stored
}

func (t *translation) readTable(table *dataset.Table) *storedTable {
	plan := &engine.TablePlan{PrimaryKey: table.PrimaryKey}
	if t.read != nil {
		t.mustRead(func(database engine.Database) (err error) {
			plan, err = engine.PlanTable(t.ctx, database, table)
			return err
		})
	} else {
		for _, column := range table.Columns {
			plan.Columns = append(plan.Columns, engine.ColumnPlan{Kind: engine.DeclaredKind(column.Type)})
		}
	}
	stored := &storedTable{key: table.Positions(plan.PrimaryKey)}
	for position, column := range table.Columns {
		stored.columns = append(stored.columns, t.columnTraits(column, plan.Columns[position]))
	}
	if t.read != nil {
		t.mustRead(func(database engine.Database) error { return readCollations(t.ctx, database, table, stored.columns) })
		for position, column := range table.Columns {
			stored.columns[position].origin = &origin{table: table, column: column}
		}
	}
	return stored
}

func (t *translation) mustRead(work func(engine.Database) error) {
	if err := t.read(t.ctx, work); err != nil {
		panic(failure{err})
	}
}

func (t *translation) columnTraits(column dataset.Column, plan engine.ColumnPlan) traits {
	declared := dataset.AffinityOf(column.Type)
	found := traits{kind: storedKinds[plan.Kind], affinity: affinityOf(declared), double: plan.Kind == engine.Float && !t.native}
	found.collation, found.accented, found.wholeIsInteger = binary, plan.Accented, !plan.WholeFloats
	switch {
	case t.native:
		found.kind = nativeKind(column.Type, found.kind)
		if !found.kind.isNumeric() {
			found.affinity = textAffinity
		}
	case found.kind == text && plan.Mixed:
		found.kind = mixed
	case found.kind == float && declared != dataset.Real:
		found.kind = number
	}
	return found
}

// nativeKind corrects SQLite's guess for the types that only servers have.
func nativeKind(declared string, guess kind) kind {
	upper := strings.ToUpper(declared)
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(upper, prefix) })
	}
	switch {
	case strings.HasSuffix(upper, "[]"), starts("INTERVAL", "POINT"), guess == timestamp && !starts("TIMESTAMP", "DATETIME", "SMALLDATETIME"):
		return foreign
	case starts("BOOL"):
		return boolean
	case starts("BYTEA", "BINARY", "VARBINARY", "RAW") && !starts("BINARY_"):
		return blob
	case guess == float && !starts("NUM", "DEC", "REAL", "FLOAT", "DOUBLE", "BINARY_", "MONEY"):
		return foreign
	}
	return guess
}

// name spells a name that the query itself makes up, or that migration stored.
func (t *translation) name(text string) sqlparse.Name {
	return sqlparse.NameOf(engine.StoredName(t.dialect, text))
}

// storedName spells the name of a table or column of the schema.
func (t *translation) storedName(text string) sqlparse.Name {
	if t.native {
		return sqlparse.NameIn(text, t.dialect)
	}
	return t.name(text)
}
