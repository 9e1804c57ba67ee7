package orm

import (
	"slices"
	"strings"

	"textsql/sqlparse"
)

// A statement is a select(), a session.query() or a set operation. Each method returns a changed copy.
type statement struct {
	columns []*element
	// sources holds what select_from() named. Joins are placed only once the statement is complete.
	sources                                     []*source
	joins                                       []*join
	where, groupBy, having, orderBy, distinctOn []*element
	limit, skip                                 *element
	compound                                    *compound
	// correlation is nil where SQLAlchemy correlates by itself.
	correlation *correlation
	// implicit is the subquery that stands for the statement where code uses it as one.
	implicit           *source
	offset             int32
	distinct, withTies bool
	// run marks a statement that the code has executed, and so stands for its rows.
	run bool
}

// A distinctOn holds the arguments of distinct_on().
type distinctOn []value

type compound struct {
	operator sqlparse.SetOperator
	all      bool
	arms     []*statement
	// first is the leftmost select, which names the columns.
	first *statement
}

// A correlation lists the sources that a subquery takes from the queries around it, or with except those that it keeps.
type correlation struct {
	sources []*source
	except  bool
}

func (s *statement) first() *statement {
	if s.compound != nil {
		return s.compound.first
	}
	return s
}

func (s *statement) clone() *statement {
	copied := *s
	copied.implicit = nil
	return &copied
}

// executed returns the statement as its rows, which do not depend on any query that uses them.
func (in *interpreter) executed(s *statement) *statement {
	s = s.clone()
	s.run, s.correlation = true, &correlation{}
	return s
}

// extended appends without touching the statement that was copied.
func extended[T any](in *interpreter, old []T, added ...T) []T {
	if len(old) == 0 {
		return added
	}
	in.spend(len(old) / 4)
	return slices.Concat(old, added)
}

func (in *interpreter) newSelect(call arguments) *statement {
	values := in.spread(call)
	s := &statement{columns: in.columns(values), offset: in.offset}
	for _, v := range values {
		if joined, ok := v.(*source); ok && joined.join != nil {
			s.sources = append(s.sources, joined)
		}
	}
	return s
}

// columns converts a select list, in which a source stands for all its columns.
func (in *interpreter) columns(values []value) []*element {
	columns := make([]*element, 0, len(values))
	for _, v := range values {
		if set, isSet := v.(columnSet); isSet && set.selected != nil {
			in.spend(len(set.selected.first().columns))
			columns = append(columns, set.selected.first().columns...)
			continue
		} else if isSet {
			v = set.source
		}
		switch v := v.(type) {
		case *source:
			for _, leaf := range in.appendLeaves(nil, v) {
				for position := range leaf.fields {
					columns = append(columns, in.column(leaf, position))
				}
			}
		case string:
			if v != "*" {
				in.fail("a string is not a column; write table.column, or literal(%.40s) for a constant", quote(v))
			}
			columns = append(columns, in.fragment(v))
		default:
			columns = append(columns, in.element(v))
		}
	}
	return columns
}

func (in *interpreter) compound(name string, values []value) *statement {
	operator, all := strings.CutSuffix(strings.TrimSuffix(name, "_"), "_all")
	result := &compound{operator: sqlparse.SetOperator(strings.ToUpper(operator)), all: all}
	if len(values) == 0 || all && result.operator != sqlparse.Union && !in.native {
		in.fail("%s() is not supported with these arguments; use union, union_all, intersect or except_ on select()s", name)
	}
	for _, v := range values {
		arm := queryOf(v)
		if subquery, ok := v.(*source); ok && subquery.query != nil {
			arm = in.newSelect(arguments{positional: []value{v}})
		}
		if arm == nil {
			in.fail("%s() combines select()s, but got %s", name, describe(v))
		}
		result.arms = append(result.arms, arm)
		result.first = result.arms[0].first()
		if want, got := result.first.width(), arm.first().width(); want != got && want > 0 && got > 0 {
			in.fail("the select()s of %s() have %d and %d columns; they must have the same number", name, want, got)
		}
	}
	return &statement{compound: result, offset: in.offset}
}

// width returns the number of columns, or 0 if the last is a star or SQL text, which may stand for several.
func (s *statement) width() int {
	if n := len(s.columns); n > 0 && (s.columns[n-1].kind == starElement || s.columns[n-1].kind == fragmentElement) {
		return 0
	}
	return len(s.columns)
}

func (in *interpreter) statementMethod(s *statement, call arguments) value {
	if result := in.finishingMethod(s, call); result != nil {
		return result
	}
	s = s.clone()
	switch call.name {
	case "order_by":
		s.orderBy = in.extendKeys(s.orderBy, call)
	case "limit":
		s.limit, s.withTies = in.rowCount(in.only(call)), false
	case "fetch":
		values := in.match(call, 1, "count", "with_ties")
		s.limit, s.withTies = in.rowCount(values[0]), in.truth(values[1])
		in.require(in.native || !s.withTies, "with_ties")
	case "offset":
		s.skip = in.rowCount(in.only(call))
	case "slice":
		in.slice(s, call)
	default:
		if s.compound != nil {
			in.fail("a set operation has no method '%s'; call .subquery() and select from that", call.name)
		}
		in.changeSelect(s, call)
	}
	return s
}

func (in *interpreter) changeSelect(s *statement, call arguments) {
	switch call.name {
	case "where", "filter":
		s.where = extended(in, s.where, in.conditions(call)...)
	case "join", "outerjoin":
		s.joins = extended(in, s.joins, in.joinStep(nil, call))
	case "join_from", "outerjoin_from":
		left, rest := in.shift(call)
		s.joins = extended(in, s.joins, in.joinStep(in.source(left), rest))
	case "select_from":
		s.sources = extended(in, s.sources, in.sources(in.variadic(call))...)
	case "group_by":
		s.groupBy = in.extendKeys(s.groupBy, call)
	case "having":
		s.having = extended(in, s.having, in.conditions(call)...)
	case "ext":
		keys, isKeys := in.only(call).(distinctOn)
		in.require(isKeys && in.distinctOn, "this extension")
		s.distinct, s.distinctOn = true, extended(in, s.distinctOn, in.keys(keys)...)
	case "distinct":
		s.distinct = true
		if in.distinctOn {
			s.distinctOn = extended(in, s.distinctOn, in.keys(in.variadic(call))...)
		} else if len(call.positional) > 1 || len(call.positional) == 1 && (len(s.columns) != 1 || !s.columns[0].same(in.element(call.positional[0]))) {
			in.warn("the arguments of .distinct() are ignored: it applies to whole rows; use group_by() for one row of each value")
		}
	case "filter_by":
		in.filterBy(s, call)
	case "add_columns", "add_column", "add_entity":
		s.columns = extended(in, s.columns, in.columns(in.variadic(call))...)
	case "with_only_columns", "with_entities":
		// Joins keep the left side that the old columns gave them.
		if in.truth(in.match(arguments{name: call.name, keywords: call.keywords}, 0, "maintain_column_froms")[0]) {
			s.sources, s.joins = in.fromClause(s), nil
		} else {
			s.sources, s.joins = in.placeJoins(s), nil
		}
		s.columns = in.columns(in.spread(arguments{positional: call.positional}))
	case "correlate", "correlate_except":
		changed := &correlation{except: call.name == "correlate_except"}
		if values := in.variadic(call); len(values) > 0 && values[0] != nil {
			changed.sources = in.sources(values)
			if s.correlation != nil && !s.correlation.except && !changed.except {
				changed.sources = extended(in, s.correlation.sources, changed.sources...)
			}
		}
		s.correlation = changed
	case "in_", "not_in", "desc", "asc", "between", "like", "is_":
		in.fail("a select() has no method '%s'; call .scalar_subquery() first", call.name)
	default:
		in.noMethod(s, call)
	}
}

// finishingMethod serves the methods that make something else of a statement. It returns nil for any other.
func (in *interpreter) finishingMethod(s *statement, call arguments) value {
	switch call.name {
	case "subquery", "alias":
		return in.derive(s, in.match(call, 0, "name")[0])
	case "lateral":
		return in.sourceMethod(in.derive(s, nil), call)
	case "cte":
		values := in.match(call, 0, "name", "recursive", "nesting")
		common := in.derive(s, values[0])
		common.common = &commonTable{common.name, in.truth(values[1])}
		return common
	case "scalar_subquery", "as_scalar":
		return in.scalar(s)
	case "label":
		return in.label(in.scalar(s), in.only(call))
	case "exists":
		return in.exists(s)
	case "union", "union_all", "intersect", "intersect_all", "except_", "except_all":
		return in.compound(call.name, append([]value{s}, in.spread(call)...))
	case "all", "fetchall", "scalars", "mappings", "tuples", "one", "one_or_none", "scalar", "scalar_one", "scalar_one_or_none":
		return in.executed(s)
	case "first", "fetchone":
		s = in.executed(s)
		if s.limit == nil || s.limit.name != "0" {
			s.limit = in.element(int64(1))
		}
		return s
	case "count":
		counting := &statement{columns: []*element{in.sqlCall("count", integerType)}, sources: []*source{in.derive(s, nil)}, offset: in.offset}
		return in.executed(counting)
	case "execution_options":
		return s
	}
	return nil
}

// extendKeys serves order_by and group_by, which None resets.
func (in *interpreter) extendKeys(keys []*element, call arguments) []*element {
	values := in.spread(call)
	if len(values) == 1 && values[0] == nil {
		return nil
	}
	return extended(in, keys, in.keys(values)...)
}

func (in *interpreter) rowCount(v value) *element {
	if v == nil {
		return nil
	}
	if !isSQL(v) {
		v = in.parsed(v)
		in.integer(v)
	}
	return in.element(v)
}

func (in *interpreter) slice(s *statement, call arguments) {
	values := in.match(call, 2, "start", "stop")
	start := in.integer(values[0])
	if start < 0 || values[1] != nil && in.integer(values[1]) < start {
		in.fail("a slice of rows needs 0 <= start <= stop")
	}
	if values[1] != nil {
		s.limit = in.element(int64(in.integer(values[1]) - start))
	}
	if start > 0 && s.skip != nil {
		s.skip = in.infix(sqlparse.Add, integerType, s.skip, in.element(values[0]))
	} else if start > 0 {
		s.skip = in.element(values[0])
	}
}

// filterBy looks each name up in the source joined last, then in the others.
func (in *interpreter) filterBy(s *statement, call arguments) {
	var candidates []*source
	if len(s.joins) > 0 {
		candidates = append(candidates, s.joins[len(s.joins)-1].right)
	}
	for _, from := range in.fromClause(s) {
		candidates = in.appendLeaves(candidates, from)
	}
	if len(call.positional) > 0 || len(candidates) == 0 {
		in.fail("filter_by() takes column=value for a class that is selected; use where() for other conditions")
	}
	for _, keyword := range call.keywords {
		in.spend(len(candidates))
		owner := candidates[max(0, slices.IndexFunc(candidates, func(s *source) bool { return s.field(keyword.name) >= 0 }))]
		column := in.member(columnSet{source: owner}, keyword.name)
		s.where = extended(in, s.where, in.compare(sqlparse.Equal, column, in.beside(keyword.value, column)))
	}
}
