package synthesize

import (
	"slices"

	"textsql/internal/english"
	"textsql/sqlparse"
)

// inner reads a subquery that is one block with one result, and neither sorted nor cut. It returns nil for any other.
func (s *speaker) inner(query *sqlparse.Query) *block {
	selection, ok := query.Body.(*sqlparse.Select)
	if !ok || query.Limit != nil || query.Offset != nil || len(selection.Items) != 1 {
		return nil
	}
	b := s.readBlock(selection)
	b.dropGuards(selected(selection)...)
	return b
}

func (b *block) isGrouped() bool { return len(b.GroupBy) > 0 || b.Having != nil }

// dropGuards passes over IS NOT NULL on what is ranked or looked up: nobody says so.
func (b *block) dropGuards(guarded ...expression) {
	for _, m := range b.members {
		m.conditions = slices.DeleteFunc(m.conditions, func(condition expression) bool {
			test, ok := condition.(*sqlparse.Binary)
			return ok && test.Operator == sqlparse.IsNot && isNull(test.Right) &&
				slices.ContainsFunc(guarded, func(e expression) bool { return b.same(e, test.Left) })
		})
	}
}

func (s *speaker) compareWithQuery(b *block, m *member, left expression, operator sqlparse.Operator, query *sqlparse.Query) trait {
	name, c, words := s.term(b, m, left), b.own(m, left), comparisons[operator]
	comparative := ""
	if c != nil && c.quality != nil && s.chance(0.6) {
		comparative = c.quality.comparative(operator)
	}
	if c != nil && c.isTime() && (operator == sqlparse.Greater || operator == sqlparse.Less) {
		words.relation = words.time
	}
	than := func(other string) trait {
		relation := s.say(words.relation, other)
		return attribute(name, relation, relation)
	}
	others := s.inner(query)
	if others == nil || c == nil || others.isGrouped() || others.correlation != nil {
		return than(s.query(query).nested())
	}
	item, function := others.Items[0].Expression, ""
	if called := aggregate(item); called != nil && !called.Star {
		item, function = called.Arguments[0], called.Name
	}
	owner, compared := others.locate(item)
	if compared != c || others.repeats(owner, nil) || function == "SUM" || function == "COUNT" {
		return than(s.query(query).nested())
	}
	e := s.subject(others, owner)
	require(!s.strict || function != "" || e.single, "it compares with any one of several rows")
	require(!s.strict || function == "" || !e.single && !others.isNamed(owner), "it sums up one row")
	isWhole, isExtreme := len(e.traits) == 0, function == "MAX" || function == "MIN"
	switch {
	case isExtreme && isWhole && operator == sqlparse.Equal:
		best := s.best(b, m, left, function == "MAX")
		if len(m.conditions) > 1 || len(m.edges) > 0 || s.chance(0.3) {
			best += " of all " + english.Plural(m.table.noun)
		}
		return doing("have " + best)
	case function == "AVG" && isWhole && comparative != "":
		return doing(s.say(comparative, s.say("{|the }average")))
	case function == "AVG" && isWhole && len(m.conditions) == 1 && len(m.edges) == 0 && s.chance(0.6):
		return than(s.say("{the average|average|the average $1}", name))
	case function == "" && comparative != "":
		return doing(s.say(comparative, s.definite(e)))
	case function == "" && operator == sqlparse.Equal:
		return doing(s.say("have the same $1 as $2", name, s.definite(e)))
	case function == "":
		return than("that of " + s.definite(e))
	case isExtreme && !isWhole && (operator == sqlparse.Greater || operator == sqlparse.Less) && s.chance(0.5):
		whom := "at least one " + s.phrase(e, false)
		if (function == "MAX") == (operator == sqlparse.Greater) {
			whom = s.say("{every $1|all $2}", s.phrase(e, false), s.phrase(e, true))
		}
		if comparative != "" {
			return doing(s.say(comparative, whom))
		}
		return than("that of " + whom)
	}
	of := s.definite(e)
	if isWhole {
		of = "all " + s.phrase(e, true)
	}
	return than("the " + s.term(others, owner, others.Items[0].Expression) + " of " + of)
}

func (s *speaker) membership(b *block, m *member, e *sqlparse.In) trait {
	if c := b.own(m, e.Operand); c != nil {
		if t, says := s.linked(c, e.Query, e.Not); says {
			return t
		}
	}
	require(!s.strict || !b.isGrouped() && (e.Query.Limit != nil || sqlparse.HasAggregate(e.Query)), "its words would be too involved")
	among := "among " + s.query(e.Query).nested()
	if e.Not {
		among = "not " + among
	}
	return attribute(s.term(b, m, e.Operand), "that is "+among, among)
}

// linked words "the column is among the query's results" where a link ties the two.
func (s *speaker) linked(c *column, query *sqlparse.Query, lacks bool) (t trait, says bool) {
	others := s.inner(query)
	if others == nil || others.correlation != nil || len(others.loose) > 0 {
		return t, false
	}
	m, result := others.locate(others.Items[0].Expression)
	if result == nil {
		return t, false
	}
	l := linkBetween(c, result)
	rereads := l != nil && l.child != l.parent && slices.ContainsFunc(others.members, func(other *member) bool { return other.table == c.table })
	require(!s.strict || !rereads, "its subquery reads its own table again")
	switch {
	case result == c && c.singles() && !others.isGrouped():
		e := s.entity(others, m)
		require(len(e.traits) > 0, "it compares a table with itself")
		if t = combined(e.traits, "both ", "and"); lacks {
			t = t.negated()
		}
		return t, true
	case l == nil || len(l.from) > 1:
		require(!s.strict || result == c, "it compares unrelated columns")
		return t, false
	case !others.isGrouped():
		return s.related(others, edge{l, m, l.from[0] == c}, lacks), true
	case l.from[0] == c || l.role != "" || lacks || len(others.members) > 1 || len(m.conditions) > 0 || others.Having == nil ||
		len(others.GroupBy) != 1 || others.column(others.GroupBy[0]) != result:
		return t, false
	}
	return s.trait(others, m, others.Having), true
}

func (s *speaker) existence(b *block, m *member, query *sqlparse.Query, lacks bool) trait {
	selection, ok := query.Body.(*sqlparse.Select)
	require(ok, "there are no words for its EXISTS")
	others := s.readBlock(selection)
	require(others.correlation != nil && !others.isGrouped() && len(others.loose) == 0, "there are no words for its EXISTS")
	c, inner := b.own(m, others.correlation.outer), others.correlation.column
	require(c != nil, "there are no words for its EXISTS")
	l := linkBetween(c, inner)
	require(l != nil, "its EXISTS follows no key")
	return s.related(others, edge{l, others.correlation.inner, slices.Contains(l.from, c)}, lacks)
}

func (s *speaker) setOperation(query *sqlparse.Query, operation *sqlparse.SetOperation) request {
	require(query.Limit == nil && query.OrderBy == nil, "it sorts a set operation")
	left, leftIsBlock := operation.Left.(*sqlparse.Select)
	right, rightIsBlock := operation.Right.(*sqlparse.Select)
	if leftIsBlock && rightIsBlock && !operation.All {
		if r, says := s.parallelArms(s.readBlock(left), s.readBlock(right), operation.Operator); says {
			return r
		}
	}
	require(!s.strict || leftIsBlock && rightIsBlock && (left.GroupBy != nil || right.GroupBy != nil) &&
		slices.Equal(each(selected(left), s.columnOf), each(selected(right), s.columnOf)),
		"its words would be too involved")
	joiner := map[sqlparse.SetOperator]string{
		sqlparse.Union: "$1, {together with|as well as} $2", sqlparse.Intersect: "$1 that are also among $2", sqlparse.Except: "$1, {except|but not|leaving out} $2",
	}[operation.Operator]
	arm := func(body sqlparse.Body) string { return s.query(&sqlparse.Query{Body: body}).nested() }
	return request{phrase: s.say(joiner, arm(operation.Left), arm(operation.Right)), plural: true}
}

// parallelArms words two arms that select the same columns of one table as one question about it.
func (s *speaker) parallelArms(left, right *block, operator sqlparse.SetOperator) (r request, says bool) {
	items := selected(left.Select)
	columns := each(items, left.column)
	owners := left.owners(items...)
	if left.isGrouped() || len(owners) != 1 || slices.Contains(columns, nil) {
		return r, false
	}
	m := owners[0]
	isEntity := slices.ContainsFunc(columns, func(c *column) bool { return c.singles() || c.isLabel() })
	isParallel := !right.isGrouped() && slices.Equal(columns, each(selected(right.Select), right.column))
	first := s.subject(left, m)
	var second entity
	switch {
	case isParallel:
		second = s.subject(right, right.owners(selected(right.Select)...)[0])
	case isEntity && operator != sqlparse.Union:
		t, isLinked := s.linked(columns[0], &sqlparse.Query{Body: right.Select}, false)
		if !isLinked {
			return r, false
		}
		second.traits = []trait{t}
	default:
		return r, false
	}
	require(len(second.traits) > 0 && (len(first.traits) > 0 || operator == sqlparse.Except), "an arm has every row")
	if isEntity {
		e := entity{noun: first.noun, traits: []trait{s.bothArms(first, second, operator)}}
		return s.present(s.view(left, m, e, items), nil), true
	}
	one, other := s.phrase(first, true), s.phrase(second, true)
	phrase := s.say(map[sqlparse.SetOperator]string{
		sqlparse.Union: "have {either |}$1 or $2", sqlparse.Intersect: "{have both $1 and $2|have both $1 and $2|are shared by $1 and $2}",
		sqlparse.Except: "have $1 but no $2",
	}[operator], one, other)
	if len(first.traits) == 0 {
		phrase = s.say("{have no|do not have any} $1", other)
	}
	return s.present(view{entity: entity{noun: s.valuesNoun(left, m, items), traits: []trait{doing(phrase)}}}, nil), true
}

func (s *speaker) bothArms(first, second entity, operator sqlparse.SetOperator) trait {
	other := combined(second.traits, "", "and")
	if len(first.traits) == 0 {
		return other.negated()
	}
	one := combined(first.traits, "", "and")
	switch operator {
	case sqlparse.Intersect:
		return combined([]trait{one, other}, s.say("{both |both |}"), "and")
	case sqlparse.Union:
		return combined([]trait{one, other}, s.say("{either |}"), "or")
	}
	return combined([]trait{one, other.negated().whole()}, "", "but")
}
