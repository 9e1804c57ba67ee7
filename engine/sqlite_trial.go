package engine

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"textsql/dataset"
)

// An EmptyCopy is a SQLite database with a schema's names and no rows, on which queries can be tried in
// microseconds. It is safe for concurrent use, and is released once nothing refers to it.
type EmptyCopy struct {
	mutex      sync.Mutex
	connection *connection
}

// NewEmptyCopy makes a view a table, and leaves out a table that SQLite could not have.
func NewEmptyCopy(schema *dataset.Schema) (*EmptyCopy, error) {
	// Only AUTOINCREMENT can make sqlite_sequence.
	empty, err := newEmptyCopy("CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE counted")
	if err != nil {
		return nil, err
	}
	for _, table := range schema.Tables {
		var names []string
		for i, column := range table.Columns {
			if !slices.ContainsFunc(table.Columns[:i], func(earlier dataset.Column) bool { return strings.EqualFold(earlier.Name, column.Name) }) {
				names = append(names, column.Name)
			}
		}
		_ = empty.connection.execute("CREATE TABLE " + QuoteName(dataset.SQLite, table.Name) + " (" + quoteNames(dataset.SQLite, names) + ")")
	}
	return empty, nil
}

func newEmptyCopy(script string) (*EmptyCopy, error) {
	scratch, err := connectScratch()
	if err != nil {
		return nil, err
	}
	empty := &EmptyCopy{connection: scratch}
	runtime.AddCleanup(empty, (*connection).close, scratch)
	return empty, scratch.execute(script)
}

// Try returns the error with which SQLite refuses a query, or fails in its first steps.
func (e *EmptyCopy) Try(sql string) error {
	const steps = 1000 // A recursive query need not end.
	return e.scan(sql, steps, func(batch) error { return nil })
}

func (e *EmptyCopy) scan(sql string, steps int64, visit func(batch) error) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	_, err := e.connection.scan(sql, Limits{}.withDefaults(), steps, visit)
	return err
}

// SQLiteFunctions lists the names of SQLite's functions, in upper case.
func SQLiteFunctions() (names []string, err error) {
	// A query may not read this pragma, and a trusted script may.
	empty, err := newEmptyCopy("CREATE TABLE functions AS SELECT DISTINCT upper(name) FROM pragma_function_list ORDER BY 1")
	if err != nil {
		return nil, err
	}
	err = empty.scan("SELECT * FROM functions", 0, func(rows batch) error {
		for _, name := range rows.cells {
			names = append(names, asText(name))
		}
		return nil
	})
	return names, err
}
