// Package schemaless turns questions and SQL into the text that a schema-less
// model reads and writes, and turns its output back into runnable SQL.
//
// A [Notation] is learned from one database's training queries and stored with
// the model. A [Codec] applies it. A [Model] joins it to a T5.
package schemaless

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A notation says how one database's SQL is written for the model.
type notation struct {
	Dialect dataset.Dialect `json:"dialect"`
	Schema  *dataset.Schema `json:"schema"`
	// Compact is off for the paper's notation, in which only case and operators change.
	Compact bool `json:"compact"`
	// Short says that the queries are in short SQL. Schema then has the keys that they join by.
	Short bool `json:"short_sql,omitempty"`
	// Hints says that an input names the columns of the database's cells in its question.
	Hints bool `json:"hints,omitempty"`
	// Phrases maps what the model writes to SQL.
	Phrases map[string]phraseEntry `json:"phrases"`
	// Joins are the FROM clauses that follow from the tables named elsewhere in a query, smallest first.
	Joins []impliedJoin `json:"joins,omitempty"`
	// ConditionOrder lists the columns as all training queries order their conditions, if they agree.
	ConditionOrder []string `json:"condition_order,omitempty"`
	// SortItems says that all training queries select columns in the order of the schema.
	SortItems bool `json:"sort_items"`
	// Quote encloses strings, and Tight lists the gaps that get no space: see gap.
	Quote string   `json:"quote"`
	Tight []string `json:"tight"`
	// Values counts the literals of the distinct training queries by "table.column". Those of no column are under "".
	Values map[string]map[string]int `json:"values"`
}

// An phraseEntry is the SQL of a phrase.
type phraseEntry struct {
	SQL string `json:"sql"`
	// Table qualifies a column in SQL.
	Table string `json:"table,omitempty"`
	// Call lists the terms of a function call that is so common that it has one phrase.
	Call []string `json:"call,omitempty"`
}

// A impliedJoin is the FROM clause of the queries that name exactly these tables.
type impliedJoin struct {
	Tables []string `json:"tables"`
	SQL    string   `json:"sql"`
}

// tally counts strings.
type tally map[string]int

// ranked returns the strings, most frequent first.
func (t tally) ranked() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(t[b]-t[a], strings.Compare(a, b)) })
}

func count(tallies map[string]map[string]int, key, item string) {
	if tallies[key] == nil {
		tallies[key] = tally{}
	}
	tallies[key][item]++
}

// learnHabits notes how the queries are laid out, and their values.
func (n *notation) learnHabits(statements []*statement) {
	quotes, tightness := tally{}, tally{}
	n.Values = map[string]map[string]int{}
	for _, s := range statements {
		for i, t := range s.terms {
			if t.kind == textTerm {
				quotes[string(t.quote)]++
			}
			if t.kind == textTerm || t.kind == numberTerm && t.column != (place{}) {
				count(n.Values, n.columnName(t.column), t.text)
			}
			if i > 0 && s.terms[i-1].span.End == t.span.Start {
				tightness[gap(s.terms[i-1], t)]++
			} else if i > 0 {
				tightness[gap(s.terms[i-1], t)]--
			}
		}
	}
	n.Quote = "'"
	if quotes[`"`] > quotes["'"] && n.Dialect == dataset.SQLite {
		n.Quote = `"`
	}
	for _, kind := range tightness.ranked() {
		if kind != "" && tightness[kind] > 0 {
			n.Tight = append(n.Tight, kind)
		}
	}
	if n.Compact {
		n.ConditionOrder, n.SortItems = n.conditionOrder(statements), itemsInSchemaOrder(statements)
	}
	if n.Compact && !n.Short {
		n.learnJoins(statements)
	}
}

// places lists every column of the schema.
func (n *notation) places() []place {
	var places []place
	for i, table := range n.Schema.Tables {
		for j := range table.Columns {
			places = append(places, place{i + 1, j + 1})
		}
	}
	return places
}

func (n *notation) columnName(column place) string {
	if column == (place{}) {
		return ""
	}
	table := n.Schema.Tables[column.table-1]
	return strings.ToLower(table.FullName() + "." + table.Columns[column.column-1].Name)
}

// gap names the kinds of gap that may go without a space, and is "" for the others.
func gap(before, after term) string {
	switch {
	case before.is("("), before.is(","):
		return before.text + "_"
	case after.is(")"), after.is(","):
		return "_" + after.text
	case after.is("(") && before.kind == wordTerm:
		return strings.ToLower(before.text) + "_("
	}
	return ""
}

// habitCases is how many queries must show a habit before it is taken for more than chance.
const habitCases = 30

func itemsInSchemaOrder(statements []*statement) bool {
	cases := 0
	for _, s := range statements {
		if !slices.IsSortedFunc(s.items, s.bySchema) {
			return false
		} else if len(s.items) > 1 {
			cases++
		}
	}
	return cases >= habitCases
}

// conditionOrder returns an order of the columns that every query's conditions
// follow, or nil. Where the queries leave a choice, the schema's order holds.
func (n *notation) conditionOrder(statements []*statement) []string {
	earlier, cases := map[place][]place{}, 0
	for _, s := range statements {
		for i := 1; i < len(s.conditions); i++ {
			if first, second := s.literal(s.conditions[i-1]).column, s.literal(s.conditions[i]).column; first != second {
				earlier[second] = append(earlier[second], first)
				cases = cases + 1
			}
		}
	}
	if cases < habitCases {
		return nil
	}
	waiting := n.places()
	var order []string
	for placed := map[place]bool{}; len(waiting) > 0; {
		next := slices.IndexFunc(waiting, func(column place) bool {
			return !slices.ContainsFunc(earlier[column], func(other place) bool { return !placed[other] })
		})
		if next < 0 {
			return nil
		}
		placed[waiting[next]] = true
		order = append(order, n.columnName(waiting[next]))
		waiting = slices.Delete(waiting, next, next+1)
	}
	return order
}

func (n *notation) learnJoins(statements []*statement) {
	const separator = "\x00"
	clauses := map[string]map[string]int{}
	for _, s := range statements {
		if tables := tablesOf(s.withoutFrom()); s.from.start < s.from.end && tables != nil {
			count(clauses, strings.Join(tables, separator), n.print(s.terms[s.from.start:s.from.end]))
		}
	}
	for tables, seen := range clauses {
		n.Joins = append(n.Joins, impliedJoin{strings.Split(tables, separator), tally(seen).ranked()[0]})
	}
	slices.SortFunc(n.Joins, func(a, b impliedJoin) int {
		return cmp.Or(len(a.Tables)-len(b.Tables), slices.Compare(a.Tables, b.Tables))
	})
}

func (s *statement) withoutFrom() []term {
	return slices.Concat(s.terms[:s.from.start], s.terms[s.from.end:])
}

// join returns the smallest known FROM clause that has every table that the terms name.
func (n *notation) join(terms []term) (impliedJoin, bool) {
	tables := tablesOf(terms)
	for _, join := range n.Joins {
		if tables != nil && !slices.ContainsFunc(tables, func(table string) bool { return !slices.Contains(join.Tables, table) }) {
			return join, true
		}
	}
	return impliedJoin{}, false
}

// impliesFrom reports whether the statement's FROM clause can be left out.
func (n *notation) impliesFrom(s *statement) bool {
	join, ok := n.join(s.withoutFrom())
	return ok && strings.EqualFold(join.SQL, n.print(s.terms[s.from.start:s.from.end]))
}

// print writes terms as SQL, in the manner of the training queries.
func (n *notation) print(terms []term) string {
	var sql strings.Builder
	for i, t := range terms {
		if i > 0 && !t.is(".") && !terms[i-1].is(".") && !slices.Contains(n.Tight, gap(terms[i-1], t)) {
			sql.WriteByte(' ')
		}
		if t.kind == textTerm {
			sql.WriteString(n.quoteString(t.text))
		} else {
			sql.WriteString(t.text)
		}
	}
	return sql.String()
}

func (n *notation) quoteString(value string) string {
	// SQLite takes a double-quoted string for a column, if there is one of that name.
	isColumn := slices.ContainsFunc(n.Schema.Tables, func(table dataset.Table) bool { return table.Column(value) != nil })
	if n.Quote == `"` && !isColumn && !strings.Contains(value, `"`) {
		return `"` + value + `"`
	}
	return sqlparse.QuoteString(value, n.Dialect)
}
