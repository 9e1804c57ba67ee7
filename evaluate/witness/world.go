package witness

import (
	"slices"

	"textsql/sqlparse"
)

// A world is one way for a query to return a row: a row of each of its tables,
// which cells are equal, and which tests they pass.
type world struct {
	*filler
	// mischief is the chance that a condition is turned around.
	mischief float64

	relations []*sqlparse.Relation
	classes   []*class
	classOf   map[sqlparse.Target]*class
	visited   map[sqlparse.Body]bool
}

// A class is a set of cells that hold one value.
type class struct {
	members []sqlparse.Target
	demands []demand
	// grouped keeps the value when the world is repeated to fill a group.
	grouped bool
}

type demand struct {
	*test
	want bool
}

// maxHops bounds the way through derived tables, which recursion makes endless.
const maxHops = 6

// origins returns the cells of real tables that an expression passes on, perhaps through an aggregate.
func (p *Plan) origins(expression sqlparse.Expression, hops int) []sqlparse.Target {
	switch e := expression.(type) {
	case *sqlparse.Column:
		switch relation := e.Target.Relation; {
		case relation == nil && e.Target.Item != nil:
			return p.origins(e.Target.Item.Expression, hops)
		case relation == nil || e.Target.Position < 0:
		case relation.Query != nil:
			return p.outputOrigins(relation.Query, e.Target.Position, hops+1)
		case p.byOrigin[relation.Table] != nil:
			return []sqlparse.Target{e.Target}
		}
	case *sqlparse.Subquery:
		return p.outputOrigins(e.Query, 0, hops+1)
	case *sqlparse.Call:
		if e.IsAggregate() && !isCount(e) && len(e.Arguments) > 0 {
			return p.origins(e.Arguments[0], hops)
		}
	}
	return nil
}

// outputOrigins follows the first arm, to which a world ties the others that it plants.
func (p *Plan) outputOrigins(body sqlparse.Body, position, hops int) []sqlparse.Target {
	if outputs := sqlparse.Outputs(body); hops <= maxHops && position < len(outputs) {
		return p.origins(outputs[position].Expression, hops)
	}
	return nil
}

func (p *Plan) columnOf(cell sqlparse.Target) *column {
	return p.byOrigin[cell.Relation.Table].columns[cell.Position]
}

// equate puts the cells into one class, which it returns.
func (w *world) equate(cells ...sqlparse.Target) *class {
	whole := new(class)
	for _, cell := range cells {
		if part := w.classOf[cell]; part == nil {
			whole.members, w.classOf[cell] = append(whole.members, cell), whole
		} else if part != whole {
			for _, member := range part.members {
				w.classOf[member] = whole
			}
			whole.members, whole.demands = append(whole.members, part.members...), append(whole.demands, part.demands...)
			whole.grouped, part.members = whole.grouped || part.grouped, nil
		}
	}
	w.classes = append(w.classes, whole)
	return whole
}

func (w *world) perhapsNot(want bool) bool { return want != (w.Float64() < w.mischief) }

func (w *world) body(body sqlparse.Body) {
	if w.visited[body] {
		return
	}
	w.visited[body] = true
	switch body := body.(type) {
	case *sqlparse.Query:
		w.body(body.Body)
	case *sqlparse.SetOperation:
		w.body(body.Left)
		if body.Operator == sqlparse.Union {
			w.body(body.Right)
		} else if w.perhapsNot(body.Operator == sqlparse.Intersect) {
			w.body(body.Right)
			for position := range sqlparse.Outputs(body) {
				w.equate(slices.Concat(w.outputOrigins(body.Left, position, 0), w.outputOrigins(body.Right, position, 0))...)
			}
		}
	case *sqlparse.Select:
		w.source(body.From)
		w.condition(body.Where, true)
		w.condition(body.Having, true)
		for _, key := range body.GroupBy {
			w.equate(w.origins(key, 0)...).grouped = true
		}
		for _, item := range body.Items {
			w.subqueries(item)
		}
	}
}

func (w *world) source(source sqlparse.Source) {
	switch source := source.(type) {
	case *sqlparse.Join:
		w.source(source.Left)
		w.source(source.Right)
		// Rows that fail to join say little, so that is made rarer.
		mischief := w.mischief
		w.mischief /= 3
		w.condition(source.On, true)
		w.mischief = mischief
		for _, pair := range source.Shared {
			w.equate(slices.Concat(w.origins(pair[0], 0), w.origins(pair[1], 0))...)
		}
	case *sqlparse.DerivedTable:
		w.body(source.Query)
	case *sqlparse.TableName:
		if source.Relation.Query != nil {
			w.body(source.Relation.Query)
		} else if w.byOrigin[source.Relation.Table] != nil {
			w.relations = append(w.relations, source.Relation)
		}
	}
}

// subqueries plants the queries inside node, so that they have a value.
func (w *world) subqueries(node sqlparse.Node) {
	sqlparse.Walk(node, func(part sqlparse.Node) bool {
		query, isQuery := part.(*sqlparse.Query)
		if isQuery {
			w.body(query)
		}
		return !isQuery
	})
}

// condition arranges, as far as it can, for a condition to come out as wanted.
func (w *world) condition(condition sqlparse.Expression, want bool) {
	if found := w.tests[condition]; found != nil {
		tested := w.equate(w.origins(found.reference, 0)...)
		tested.demands = append(tested.demands, demand{found, w.perhapsNot(want)})
		return
	}
	switch c := condition.(type) {
	case *sqlparse.Unary:
		w.condition(c.Operand, want != (c.Operator == sqlparse.Not))
	case *sqlparse.Exists:
		if w.perhapsNot(want) {
			w.body(c.Query)
		}
	case *sqlparse.In:
		if c.Query != nil && w.perhapsNot(want != c.Not) {
			w.body(c.Query)
			w.equate(slices.Concat(w.origins(c.Operand, 0), w.outputOrigins(c.Query, 0, 0))...)
		}
	case *sqlparse.Binary:
		switch operator := c.Operator; {
		case operator == sqlparse.And && want, operator == sqlparse.Or && !want:
			w.condition(c.Left, want)
			w.condition(c.Right, want)
		case operator == sqlparse.And, operator == sqlparse.Or:
			w.condition(pick(w.Rand, []sqlparse.Expression{c.Left, c.Right}), want)
		default:
			w.subqueries(c)
			holdsIfEqual := operator == sqlparse.Equal || operator == sqlparse.LessOrEqual || operator == sqlparse.GreaterOrEqual
			if w.perhapsNot(want == holdsIfEqual) {
				w.equate(slices.Concat(w.origins(c.Left, 0), w.origins(c.Right, 0))...)
			}
		}
	default:
		w.subqueries(c)
	}
}
