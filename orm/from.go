package orm

import (
	"slices"

	"textsql/sqlparse"
)

// This file works out a statement's FROM clause by SQLAlchemy's rules:
//
//  1. It starts with the sources that select_from() names.
//  2. Each join attaches to one of those or, if there are none, to a class of
//     the select list: the one that the ON clause or a foreign key fits.
//  3. Every source that the select list or WHERE mentions is added, unless a
//     join holds it. Other clauses add nothing.
//  4. A subquery with several sources leaves to the query directly around it
//     those that it has too, unless correlate() says otherwise.

// joinStep reads the arguments of join() or outerjoin(). left is nil where it has yet to be chosen.
func (in *interpreter) joinStep(left *source, call arguments) *join {
	if len(call.positional) > 2 {
		in.fail("%s() takes one class and one condition; combine conditions with and_()", call.name)
	}
	values := in.match(call, 1, "target", "onclause", "isouter", "full")
	step := &join{kind: sqlparse.InnerJoin, left: left, right: in.source(values[0]), offset: in.offset}
	if values[1] != nil {
		step.on = in.condition(values[1])
	}
	if in.truth(values[3]) {
		step.kind = sqlparse.FullJoin
	} else if in.truth(values[2]) || call.name[0] == 'o' {
		step.kind = sqlparse.LeftJoin
	}
	return step
}

// joined completes a step by attaching it to left, which is or holds step.left if that is set.
func (in *interpreter) joined(step *join, left *source) *source {
	result := *step
	result.left = left
	if in.holds(left, step.right) {
		in.fail("%s is in the join already; to use it twice, join aliased(...) of it", step.right.describe())
	}
	if result.on == nil {
		if step.left != nil {
			left = step.left
		}
		keys := in.foreignKeysBetween(left, step.right)
		if len(keys) != 1 {
			in.fail("%d foreign keys link %s with %s; give the condition, as in join(class, a.x == b.y)", len(keys), left.describe(), step.right.describe())
		}
		result.on = keys[0]
	}
	return &source{join: &result}
}

// foreignKeysBetween returns a condition for each key. The source joined last has the first say.
func (in *interpreter) foreignKeysBetween(left, right *source) (conditions []*element) {
	if left.join != nil {
		conditions = in.foreignKeysBetween(left.join.right, right)
		if conditions != nil {
			return conditions
		}
	}
	for _, a := range in.appendLeaves(nil, left) {
		for _, b := range in.appendLeaves(nil, right) {
			conditions = in.appendReferences(in.appendReferences(conditions, b, a), a, b)
		}
	}
	return conditions
}

func (in *interpreter) appendReferences(conditions []*element, child, parent *source) []*element {
	for _, class := range in.model.classes {
		if child.class != nil && child.class != class {
			continue
		}
		for _, key := range class.foreignKeys {
			var pairs []*element
			for i := range key.columns {
				from, to := in.exported(child, class, key.columns[i]), in.exported(parent, key.parent, key.parentColumns[i])
				if from >= 0 && to >= 0 {
					pairs = append(pairs, in.compare(sqlparse.Equal, in.column(parent, to), in.column(child, from)))
				}
			}
			if len(pairs) == len(key.columns) {
				conditions = append(conditions, in.connect(sqlparse.And, pairs))
			}
		}
	}
	return conditions
}

// exported returns the position at which a source passes on a column of a class, or -1.
func (in *interpreter) exported(s *source, class *class, position int) int {
	in.spend(1)
	if s.class == class {
		return position
	}
	return slices.IndexFunc(s.fields, func(f field) bool {
		if f.origin == nil || f.origin.unlabelled().source == nil {
			return false
		}
		inner := f.origin.unlabelled()
		found := in.exported(inner.source, class, position)
		return found >= 0 && inner.source.fields[found].name == inner.name
	})
}

// appendMentioned appends the sources of the columns in elements that sources does not hold. It does not look into subqueries.
func (in *interpreter) appendMentioned(sources []*source, elements ...*element) []*source {
	for _, e := range elements {
		in.spend(1)
		if e.source == nil {
			sources = in.appendMentioned(sources, e.operands...)
		} else if !in.anyHolds(sources, e.source) {
			sources = append(sources, e.source)
		}
	}
	return sources
}

// entities returns one source for each column: its first class, or else its first source.
func (in *interpreter) entities(s *statement) (entities []*source) {
	var buffer [4]*source
	for _, column := range s.columns {
		if mentioned := in.appendMentioned(buffer[:0], column); len(mentioned) > 0 {
			entity := mentioned[max(0, slices.IndexFunc(mentioned, func(s *source) bool { return s.mapped }))]
			if !in.anyHolds(entities, entity) {
				entities = append(entities, entity)
			}
		}
	}
	return entities
}

// placeJoins applies rules 1 and 2.
func (in *interpreter) placeJoins(s *statement) []*source {
	var sources []*source
	for _, from := range s.sources {
		if !in.anyHolds(sources, from) {
			sources = append(sources, from)
		}
	}
	for _, step := range s.joins {
		in.offset = step.offset
		left, position := step.left, -1
		switch {
		case left != nil:
			position = slices.IndexFunc(sources, func(from *source) bool { return in.holds(from, left) })
		case len(sources) > 0:
			position = in.chooseLeft(sources, step)
		default:
			candidates := slices.DeleteFunc(in.entities(s), step.right.is)
			left = candidates[in.chooseLeft(candidates, step)]
		}
		if position < 0 {
			sources = append(sources, in.joined(step, left))
		} else {
			sources[position] = in.joined(step, sources[position])
		}
	}
	return sources
}

func (in *interpreter) chooseLeft(candidates []*source, step *join) int {
	if len(candidates) == 1 {
		return 0
	}
	var fitting []int
	for i, candidate := range candidates {
		switch {
		case candidate.is(step.right):
		case step.on == nil && len(in.foreignKeysBetween(candidate, step.right)) > 0,
			step.on != nil && len(in.appendMentioned([]*source{candidate, step.right}, step.on)) == 2:
			fitting = append(fitting, i)
		}
	}
	if len(fitting) != 1 {
		in.fail("cannot tell what to join %s to; name the first table with .select_from() before .join()", step.right.describe())
	}
	return fitting[0]
}

// fromClause applies rules 1 to 3.
func (in *interpreter) fromClause(s *statement) []*source {
	sources := in.placeJoins(s)
	if len(sources) == 0 {
		// Classes come before subqueries.
		sources = slices.DeleteFunc(in.entities(s), func(s *source) bool { return !s.mapped })
	}
	if len(sources) > 1 {
		joins := slices.DeleteFunc(slices.Clone(sources), func(s *source) bool { return s.join == nil })
		sources = slices.DeleteFunc(sources, func(s *source) bool { return s.join == nil && in.anyHolds(joins, s) })
	}
	return in.appendMentioned(in.appendMentioned(sources, s.columns...), s.where...)
}

// correlate applies rule 4. A subquery in FROM has no query directly around it.
func (l *lowering) correlate(s *statement, sources []*source, outer *scope, direct bool) []*source {
	if s.correlation != nil {
		return slices.DeleteFunc(sources, func(from *source) bool {
			return l.visible(outer, from) && l.anyHolds(s.correlation.sources, from) != s.correlation.except
		})
	}
	if !direct || len(sources) < 2 {
		return sources
	}
	sources = slices.DeleteFunc(sources, func(from *source) bool { return l.anyHolds(outer.sources, from) })
	if len(sources) == 0 {
		l.offset = s.offset
		l.fail("the outer query has every table of this subquery, which leaves it no FROM clause; use aliased(), or name the outer tables with .correlate()")
	}
	return sources
}
