// Package exactmatch computes Spider's exact set match and hardness levels.
//
// Both are defined by a small grammar with habits of its own: it has no INNER
// JOIN, overlooks join conditions, and stops reading where it is content. The
// published figures depend on each habit, so this package reads queries by that
// grammar rather than through sqlparse, which reads them as an engine does.
package exactmatch

import (
	"fmt"
	"slices"
	"strings"

	"textsql/dataset"
)

// A Schema reads the queries of one database. It is safe for concurrent use.
type Schema struct {
	// columns maps a table and a column, in lower case, to table.column.
	columns map[string]map[string]string
	keys    map[string]string
}

// NewSchema takes the tables from schema, and the foreign keys from listed,
// which for Spider is the schema in tables.json. They may be the same.
func NewSchema(schema, listed *dataset.Schema) *Schema {
	s := &Schema{columns: map[string]map[string]string{}, keys: keyGroups(listed)}
	for _, table := range schema.Tables {
		columns := map[string]string{}
		for _, column := range table.Columns {
			columns[strings.ToLower(column.Name)] = qualify(table.Name, column.Name)
		}
		s.columns[strings.ToLower(table.Name)] = columns
	}
	return s
}

func qualify(table, column string) string { return strings.ToLower(table + "." + column) }

// keyGroups maps each column of a foreign key to the earliest of its group. A
// key joins the first group that has either end; groups never merge.
func keyGroups(schema *dataset.Schema) map[string]string {
	positions := map[string]int{}
	var groups [][]string
	for _, table := range schema.Tables {
		for _, column := range table.Columns {
			positions[qualify(table.Name, column.Name)] = len(positions)
		}
		for _, key := range table.ForeignKeys {
			for i := range min(len(key.Columns), len(key.ParentColumns)) {
				child, parent := qualify(table.Name, key.Columns[i]), qualify(key.Parent, key.ParentColumns[i])
				index := slices.IndexFunc(groups, func(group []string) bool { return slices.Contains(group, child) || slices.Contains(group, parent) })
				if index < 0 {
					index, groups = len(groups), append(groups, nil)
				}
				groups[index] = append(groups[index], child, parent)
			}
		}
	}
	firsts := map[string]string{}
	for _, group := range groups {
		first := slices.MinFunc(group, func(a, b string) int { return positions[a] - positions[b] })
		for _, name := range group {
			firsts[name] = first
		}
	}
	return firsts
}

// A Gold is a gold query, ready to be matched.
type Gold struct {
	// Hardness is easy, medium, hard or extra.
	Hardness string
	schema   *Schema
	parts    *parts
}

// Gold fails for a query outside the grammar, which has neither a level nor a match.
func (s *Schema) Gold(sql string) (*Gold, error) {
	root, err := s.read(sql)
	if err != nil {
		return nil, fmt.Errorf("outside Spider's grammar: %w", err)
	}
	return &Gold{hardness(root), s, s.parts(root)}, nil
}

// The components, by position in Names and in a Result.
const (
	selectPart = iota
	selectWithoutAggregates
	wherePart
	whereWithoutOperators
	groupWithoutHaving
	groupPart
	orderPart
	connectives
	setOperation
	keywords
	componentCount
)

// Names are the official scorer's names of the components.
var Names = [componentCount]string{
	"select", "select(no AGG)", "where", "where(no OP)", "group(no Having)", "group", "order", "and/or", "IUEN", "keywords",
}

// A Component is the outcome for one part. It counts towards recall if it is
// InGold, and towards precision if it is InPredicted.
type Component struct {
	Match       bool `json:"match"`
	InGold      bool `json:"in_gold,omitempty"`
	InPredicted bool `json:"in_predicted,omitempty"`
}

// A Result is the outcome for one prediction.
type Result struct {
	Match bool
	// Reason says why it is no match.
	Reason     string
	Components [componentCount]Component
}

// Match compares a prediction with the gold. One outside the grammar counts as an empty query.
func (g *Gold) Match(sql string) Result {
	root, err := g.schema.read(sql)
	if err == nil {
		return compare(g.parts, g.schema.parts(root))
	}
	result := compare(g.parts, g.schema.parts(new(block)))
	result.Match, result.Reason = false, "outside Spider's grammar: "+err.Error()
	return result
}

// parts holds each component of a block as a sorted list.
type parts struct {
	components [componentCount][]string
	tables     []string
	next       *parts
}

func (s *Schema) parts(root *block) *parts {
	return (&speller{keys: s.keys, outerTables: root.tables}).parts(root)
}

func (s *speller) parts(b *block) *parts {
	p := new(parts)
	add := func(component int, text string) { p.components[component] = append(p.components[component], text) }
	for _, selected := range b.selected {
		s.amount(selected.amount, lenient)
		bare := s.take()
		add(selectWithoutAggregates, bare)
		add(selectPart, bare+selected.aggregate)
	}
	for i, term := range b.where {
		if s.terms(b.where[i:i+1], lenient); i%2 == 1 {
			add(connectives, s.take())
			continue
		}
		add(wherePart, s.take())
		s.amount(term.amount, lenient)
		add(whereWithoutOperators, s.take())
	}
	if len(b.groupBy) > 0 {
		for _, key := range b.groupBy {
			name := s.canonical(key.name)
			add(groupWithoutHaving, name[strings.IndexByte(name, '.')+1:])
			s.words(name)
		}
		s.terms(b.having, lenient)
		add(groupPart, s.take())
	}
	if b.direction != "" {
		s.words(b.direction)
		s.flag(b.limited)
		for _, key := range b.orderBy {
			s.amount(key, lenient)
		}
		add(orderPart, s.take())
	}
	if b.next != nil {
		add(setOperation, b.operator)
		p.next = s.parts(b.next)
	}
	for _, table := range b.tables {
		s.table(table)
		p.tables = append(p.tables, s.take())
	}
	p.components[keywords] = b.keywords()

	slices.Sort(p.tables)
	for component, list := range p.components {
		if slices.Sort(list); component == connectives || component == keywords {
			p.components[component] = slices.Compact(list)
		}
	}
	return p
}

func (b *block) keywords() (words []string) {
	for word, present := range map[string]bool{
		"where": len(b.where) > 0, "group": len(b.groupBy) > 0, "having": len(b.having) > 0, "limit": b.limited,
		b.direction + " order": b.direction != "", b.operator + " set": b.next != nil,
	} {
		if present {
			words = append(words, word)
		}
	}
	for term := range b.terms {
		if term.connective == "or" || term.operator == "in" || term.operator == "like" {
			words = append(words, term.connective+term.operator)
		}
		if term.negated {
			words = append(words, "not")
		}
	}
	return words
}

// terms yields the conditions and connectives of ON, WHERE and HAVING that stand in their proper places.
func (b *block) terms(yield func(term) bool) {
	for _, terms := range [...][]term{b.on, b.where, b.having} {
		for i, term := range terms {
			if (term.connective != "") == (i%2 == 1) && !yield(term) {
				return
			}
		}
	}
}

func compare(gold, predicted *parts) Result {
	var result Result
	var differing []string
	for component, name := range Names {
		want, got := gold.components[component], predicted.components[component]
		outcome := Component{slices.Equal(want, got), len(want) > 0, len(got) > 0}
		switch {
		case component == setOperation && outcome.Match && outcome.InGold:
			outcome.Match = compare(gold.next, predicted.next).Match
			name = "the query after " + strings.ToUpper(want[0])
		case component == connectives:
			// The official figures count every agreement here, and swap the sides of a disagreement.
			outcome.InGold, outcome.InPredicted = outcome.Match || outcome.InPredicted, outcome.Match || outcome.InGold
		}
		if result.Components[component] = outcome; !outcome.Match {
			differing = append(differing, name)
		}
	}
	if len(gold.tables) > 0 && !slices.Equal(gold.tables, predicted.tables) {
		differing = append(differing, "from")
	}
	if result.Match = differing == nil; !result.Match {
		result.Reason = "differs in " + strings.Join(differing, ", ")
	}
	return result
}
