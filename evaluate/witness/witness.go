// Package witness generates small databases on which a query returns rows, to
// tell a right answer from one that only agrees on the real data.
//
// A witness obeys the schema's keys, checks and generated columns. Its values have
// the form of the real ones, and are NULL only where those are. Its rows come in
// worlds. The first world has a row for each table of the gold, with values that
// meet its conditions. The others follow the gold or the prediction with some
// conditions turned around, and so fall just to either side of each boundary.
package witness

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// A Generator makes witnesses for one SQLite database. It is safe for concurrent use.
type Generator struct {
	database engine.Database
	schema   *dataset.Schema

	mutex  sync.Mutex
	tables map[*dataset.Table]*table
}

// New returns a Generator that samples real values from database as they are needed.
func New(database engine.Database, schema *dataset.Schema) *Generator {
	return &Generator{database: database, schema: schema, tables: map[*dataset.Table]*table{}}
}

// A Plan holds what the witnesses of one gold and one prediction share.
type Plan struct {
	// queries holds those that resolve, and gold is nil if it does not.
	queries []*sqlparse.Query
	gold    *sqlparse.Query
	// tables are those of the queries, and those that their foreign keys lead to.
	tables   []*table
	byOrigin map[*dataset.Table]*table
	views    []string

	tests map[sqlparse.Expression]*test
	// roots maps a column to the one whose values it shares, through foreign keys.
	roots map[*column]*column
	// constants are the values around those that the queries compare a column with, by its root.
	constants map[*column][]dataset.Value
	// ranked marks the columns by which a query picks its first rows.
	ranked map[*column]bool
	// sizes are the counts that the queries compare a group's size with.
	sizes []int
}

// Plan reads the queries. One that cannot be read still gets witnesses, of
// random rows. The gold's alternatives can run on them, but do not shape them.
func (g *Generator) Plan(ctx context.Context, gold, prediction string, alternatives ...string) (*Plan, error) {
	p := &Plan{byOrigin: map[*dataset.Table]*table{}, tests: map[sqlparse.Expression]*test{}, constants: map[*column][]dataset.Value{}}
	var needed []*dataset.Table
	everything, everyColumn := false, false
	texts := append([]string{gold, prediction}, alternatives...)
	for i, sql := range texts {
		query, err := sqlparse.ParseResolved(sql, g.schema, dataset.SQLite)
		if everything = everything || err != nil; err != nil {
			continue
		}
		if i == 0 {
			p.gold = query
		}
		if i <= 1 {
			p.queries = append(p.queries, query)
		}
		sqlparse.Walk(query, func(node sqlparse.Node) bool {
			if name, ok := node.(*sqlparse.TableName); ok && name.Relation != nil && name.Relation.Table != nil {
				needed, everything = append(needed, name.Relation.Table), everything || name.Relation.Table.View
			}
			everyColumn = everyColumn || usesUnnamedColumns(node)
			return true
		})
	}
	if everything {
		for i := range g.schema.Tables {
			needed = append(needed, &g.schema.Tables[i])
		}
	}
	for _, origin := range needed {
		if err := g.include(ctx, p, origin); err != nil {
			return nil, err
		}
	}
	p.findRoots()
	if !everything && !everyColumn {
		p.narrow(texts)
	}
	p.findRanked()
	return p, p.findTests(ctx)
}

func usesUnnamedColumns(node sqlparse.Node) bool {
	switch node := node.(type) {
	case *sqlparse.SelectItem:
		_, isStar := node.Expression.(*sqlparse.Star)
		return isStar
	case *sqlparse.Join:
		return node.Natural
	}
	return false
}

// A counterexample reads best with whole tables, but beyond wideTable columns
// nearly all the time would go into cells that no query looks at.
const wideTable = 64

// narrow leaves each wide table with its first column, its keys and the columns that its rules or the queries name.
func (p *Plan) narrow(queries []string) {
	if !slices.ContainsFunc(p.tables, func(t *table) bool { return len(t.columns) > wideTable }) {
		return
	}
	needed := map[*column]bool{}
	mark := func(t *table, positions []int) {
		for _, position := range positions {
			needed[t.columns[position]] = true
		}
	}
	for _, t := range p.tables {
		mark(t, slices.Concat(t.keys...))
		for _, sql := range append([]string{t.rules()}, queries...) {
			mark(t, t.namedIn(sql))
		}
		for _, r := range t.references {
			mark(t, r.columns)
			mark(p.byOrigin[r.parent], r.parentColumns)
		}
	}
	for i, shared := range p.tables {
		if t := *shared; len(t.columns) > wideTable {
			t.keep(func(position int) bool {
				return position == 0 || needed[t.columns[position]]
			})
			p.tables[i], p.byOrigin[t.Table] = &t, &t
		}
	}
}

func (g *Generator) include(ctx context.Context, p *Plan, origin *dataset.Table) error {
	if _, seen := p.byOrigin[origin]; seen {
		return nil
	}
	t, err := g.table(ctx, origin)
	if err != nil {
		return err
	}
	if origin.View {
		p.byOrigin[origin], p.views = nil, append(p.views, t.definition)
		return nil
	}
	p.byOrigin[origin], p.tables = t, append(p.tables, t)
	for _, reference := range t.references {
		if err := g.include(ctx, p, reference.parent); err != nil {
			return err
		}
	}
	return nil
}

// A Witness is the content of one generated database.
type Witness struct {
	plan *Plan
	rows map[*table][][]dataset.Value
}

// Generate returns the same witness for the same seed.
func (p *Plan) Generate(seed uint64) *Witness {
	f := newFiller(p, rand.New(rand.NewPCG(seed, 0)))
	if p.gold != nil {
		f.plant(p.gold, 0)
	}
	for range 2 + f.IntN(5) {
		if len(p.queries) > 0 {
			f.plant(pick(f.Rand, p.queries), 0.3)
		}
	}
	for _, t := range p.tables {
		for range 1 + f.IntN(3) {
			f.insert(t, t.blankRow())
		}
	}
	f.completeParents()
	return (&Witness{p, f.rows}).Shuffled(seed)
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// Shuffled returns the same rows stored in another order.
func (w *Witness) Shuffled(seed uint64) *Witness {
	shuffled, random := w.Reversed(), rand.New(rand.NewPCG(seed, 0))
	for _, t := range w.plan.tables {
		rows := shuffled.rows[t]
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	return shuffled
}

// Reversed returns the same rows stored in the opposite order. Only a query whose answer SQL leaves open can tell.
func (w *Witness) Reversed() *Witness {
	reversed := &Witness{w.plan, map[*table][][]dataset.Value{}}
	for t, rows := range w.rows {
		reversed.rows[t] = slices.Clone(rows)
		slices.Reverse(reversed.rows[t])
	}
	return reversed
}

// Script returns the SQL that builds the database. It declares no keys, so that rows stay in their order.
func (w *Witness) Script() string {
	var script strings.Builder
	for _, t := range w.plan.tables {
		t.write(&script, w.rows[t])
	}
	for _, view := range w.plan.views {
		script.WriteString(view + "\n;\n")
	}
	return script.String()
}

// Open builds the database in memory.
func (w *Witness) Open(ctx context.Context) (*engine.Memory, error) {
	return engine.BuildSQLite(ctx, w.Script())
}
