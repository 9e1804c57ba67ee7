// Package guide says which replies a local model may write: those whose query fits the schema.
// Its types are languages for a model.Guide, which applies them token by token.
package guide

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/engine"
	"textsql/model"
	"textsql/sqlparse"
	"textsql/sqlparse/short"
)

// Options are part of those of every method whose model may be local.
type Options struct {
	NoGuide bool `option:"no-guide,late" help:"let a local model write SQL without the check against the schema"`
}

// version is raised by a change that can move a guided reply.
const version = 3

// A Query is the language of the queries that run on a schema, with nothing around them.
type Query struct {
	schema  *dataset.Schema
	dialect dataset.Dialect
	// completer is made when a query begins. A server's model never asks.
	completer func() *sqlparse.Completer
}

// NewQuery returns the language of a schema. It is safe for concurrent use.
func NewQuery(schema *dataset.Schema, dialect dataset.Dialect) *Query {
	return newQuery(schema, dialect, false)
}

// NewShortQuery is NewQuery for a model that writes short SQL.
func NewShortQuery(schema *dataset.Schema, dialect dataset.Dialect) *Query {
	return newQuery(schema, dialect, true)
}

func newQuery(schema *dataset.Schema, dialect dataset.Dialect, isShort bool) *Query {
	return &Query{schema, dialect, sync.OnceValue(func() *sqlparse.Completer {
		form := short.New(schema, dialect)
		completer := &sqlparse.Completer{Schema: schema, Dialect: dialect, Functions: sqliteFunctions(), Joins: form.Joins}
		if isShort {
			completer.Fill = form.Fill
		}
		if dialect == dataset.SQLite || dialect == "" {
			completer.Check = checkOn(schema)
		}
		return completer
	})}
}

// checkOn lets SQLite itself judge aggregates, functions and all else that names do not decide.
func checkOn(schema *dataset.Schema) func(query string) error {
	empty, err := engine.NewEmptyCopy(schema)
	if err != nil {
		return nil // Only a lack of memory causes this, and names can still be checked.
	}
	return func(query string) error {
		err := empty.Try(query)
		// A string of JSON, or a path into one, is malformed until it is whole.
		if err != nil && strings.Contains(err.Error(), "JSON") && !strings.Contains(err.Error(), "function") && !strings.Contains(err.Error(), "no such") {
			return nil
		}
		return err
	}
}

// sqliteFunctions finds out what each function needs by calling it.
var sqliteFunctions = sync.OnceValue(func() map[string]sqlparse.Function {
	const mostArguments = 4
	functions := map[string]sqlparse.Function{}
	names, _ := engine.SQLiteFunctions() // As in checkOn.
	check := checkOn(&dataset.Schema{})
	for _, name := range names {
		for count := 0; check != nil && count <= mostArguments; count++ {
			call := fmt.Sprintf("SELECT %s(%s)", name, strings.TrimSuffix(strings.Repeat("1,", count), ","))
			if needsWindow := check(call) != nil; !needsWindow || check(call+" OVER ()") == nil {
				functions[name] = sqlparse.Function{LeastArguments: count, NeedsWindow: needsWindow}
				break
			}
		}
	}
	return functions
})

// Finish implements model.Language.
func (q *Query) Finish(text string, plainOnly bool) (model.Ending, bool) {
	if len(q.schema.Tables) == 0 { // Nothing is known that a query could be held to.
		return model.Ending{Free: true}, true
	}
	if strings.ContainsRune(text, 0) {
		return model.Ending{}, false
	}
	completion, found := q.completer().Complete(text, plainOnly)
	return model.Ending{Text: completion.Text, FarFetched: completion.FarFetched}, found
}

// mend returns the edits of the query that fills text from start on.
func (q *Query) mend(text string, start int, whole bool) (edits []model.Edit) {
	query := text[start:]
	// After a semicolon, no more tables can come.
	if end := strings.LastIndex(query, "\n`"); end >= 0 && strings.Trim(query[end:], "`\n") == "" {
		query = query[:end] + "\n;"
	} else if whole {
		query += "\n;"
	}
	for _, edit := range q.completer().Mend(query) {
		edits = append(edits, model.Edit{Start: start + edit.Start, End: start + edit.End, Text: edit.Text})
	}
	return edits
}

// Accepts reports whether text is a whole query.
func (q *Query) Accepts(text string) bool {
	return len(q.schema.Tables) == 0 || q.completer().Accepts(text)
}

// Identity is equal for languages that allow the same texts.
func (q *Query) Identity() string {
	hash := sha256.New()
	for i := range q.schema.Tables {
		fmt.Fprintf(hash, "%q:", q.schema.Tables[i].FullName())
		for _, column := range q.schema.Tables[i].Columns {
			fmt.Fprintf(hash, "%q", column.Name)
		}
		fmt.Fprintf(hash, "%q%q", q.schema.Tables[i].PrimaryKey, q.schema.Tables[i].ForeignKeys)
	}
	return fmt.Sprintf("%d %s %x", version, q.dialect, hash.Sum(nil))
}
