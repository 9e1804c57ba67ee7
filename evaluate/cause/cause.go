// Package cause says where a wrong query first departs from its gold. It compares
// syntax trees, so it cannot tell a wrong gold from a wrong answer.
package cause

import (
	"regexp"
	"slices"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A Cause is a part of a query, or a fault that keeps it from being compared.
type Cause string

// The causes.
const (
	Invalid     Cause = "invalid"
	UnknownName Cause = "unknown_name"
	Tables      Cause = "tables"
	Joins       Cause = "joins"
	SelectList  Cause = "select_list"
	Conditions  Cause = "conditions"
	Values      Cause = "values"
	Grouping    Cause = "grouping"
	Order       Cause = "order"
	Other       Cause = "other"
)

// All lists the causes in the order in which they are looked for.
var All = []Cause{Invalid, UnknownName, Tables, Joins, SelectList, Conditions, Values, Grouping, Order, Other}

var meanings = map[Cause]string{
	Invalid:     "it is not one query that the engine accepts.",
	UnknownName: "it names a table, column or function that is not there.",
	Tables:      "it reads other tables.",
	Joins:       "it joins them on other columns, or in another way.",
	SelectList:  "it returns other columns or expressions.",
	Conditions:  "it tests other columns, or in another way.",
	Values:      "it differs in a constant.",
	Grouping:    "it differs in GROUP BY or HAVING.",
	Order:       "it differs in ORDER BY or LIMIT.",
	Other:       "no part is found to differ, or the gold cannot be read.",
}

// Meaning explains the cause in a line.
func (c Cause) Meaning() string { return meanings[c] }

// A Query is SQL with the dialect that it is written in.
type Query struct {
	SQL     string
	Dialect dataset.Dialect
}

// Find returns the cause for an answer that runs and is known to be wrong. Of several
// golds it takes the one that the answer follows furthest.
func Find(schema *dataset.Schema, answer Query, golds ...Query) Cause {
	return find(schema, answer, golds, false)
}

// FindIgnoringValues is Find for an answer that is wrong whatever its constants are.
func FindIgnoringValues(schema *dataset.Schema, answer Query, golds ...Query) Cause {
	return find(schema, answer, golds, true)
}

func find(schema *dataset.Schema, answer Query, golds []Query, ignoresValues bool) Cause {
	written, err := sqlparse.ParseResolved(answer.SQL, schema, answer.Dialect)
	if err != nil {
		return Other
	}
	furthest := -1
	for _, gold := range golds {
		wanted, err := sqlparse.ParseResolved(gold.SQL, schema, gold.Dialect)
		if err != nil {
			continue
		}
		if found := firstDifference(wanted, written, ignoresValues); found != Other {
			furthest = max(furthest, slices.Index(All, found))
		}
	}
	if furthest < 0 {
		return Other
	}
	return All[furthest]
}

// unknownName has the words of SQLite, PostgreSQL and MySQL. Of PostgreSQL's functions, one that
// "does not exist" may only lack such arguments.
var unknownName = regexp.MustCompile(`no such |(?i:function|column|relation) .*does not exist|Unknown column|doesn't exist`)

// OfFailure returns the cause for an answer that does not run, given the engine's message, if any.
// It returns "" if there is no message and the answer has no fault to be seen.
func OfFailure(schema *dataset.Schema, answer Query, message string) Cause {
	if _, err := sqlparse.ParseResolved(answer.SQL, schema, answer.Dialect); err != nil {
		message += " " + err.Error()
	}
	switch {
	case message == "":
		return ""
	case unknownName.MatchString(message):
		return UnknownName
	}
	return Invalid
}

// firstDifference looks ever more closely. What seldom changes a result would hide
// the real fault behind it, so it counts only if nothing else differs.
func firstDifference(gold, answer *sqlparse.Query, ignoresValues bool) Cause {
	for _, level := range []closeness{loose, near, exact} {
		wanted, written := read(gold, level, ignoresValues), read(answer, level, ignoresValues)
		for _, cause := range All {
			if wanted.differs(written, cause) {
				return cause
			}
		}
	}
	return Other
}
