package cause

import (
	"fmt"
	"maps"

	"textsql/sqlparse"
)

// A closeness says which differences count.
type closeness int

const (
	loose closeness = iota
	// near adds DISTINCT, the kind of join, casts, and the column that is grouped by.
	near
	// exact adds the order of outputs and conditions, count(id) for count(*), and '1' for 1.
	exact
)

// sets hold what a query says under each key, free of aliases and order.
type sets[Key comparable] map[Key]map[string]bool

func (s sets[Key]) add(key Key, words ...any) {
	if s[key] == nil {
		s[key] = map[string]bool{}
	}
	s[key][fmt.Sprintln(words...)] = true
}

// A reader collects the parts of one query.
type reader struct {
	level         closeness
	ignoresValues bool
	sets[Cause]
	// constants holds those of each shape of expression.
	constants sets[string]
	// joined maps a column to another that a join makes equal to it.
	joined map[string]string
	// nodes counts what has been described.
	nodes int
}

func read(query *sqlparse.Query, level closeness, ignoresValues bool) *reader {
	r := &reader{level: level, ignoresValues: ignoresValues, sets: sets[Cause]{}, constants: sets[string]{}, joined: map[string]string{}}
	sqlparse.Walk(query, r.readSources)
	for column := range r.joined {
		r.add(Joins, column, r.representative(column))
	}
	r.readOutputs(query)
	sqlparse.Walk(query, r.readClauses)
	return r
}

func (r *reader) differs(other *reader, cause Cause) bool {
	if cause != Values {
		return !maps.Equal(r.sets[cause], other.sets[cause])
	}
	for shape, constants := range r.constants {
		if other.constants[shape] != nil && !maps.Equal(constants, other.constants[shape]) {
			return true
		}
	}
	return false
}

// readSources finds the tables, and the joins however they are written: in ON, in WHERE, or as IN.
func (r *reader) readSources(node sqlparse.Node) bool {
	switch node := node.(type) {
	case *sqlparse.CommonTable:
		return node.Used
	case *sqlparse.TableName:
		if table := node.Relation.Table; table != nil {
			r.add(Tables, identity(table))
		}
	case *sqlparse.Join:
		for _, pair := range node.Shared {
			r.join(pair[0], pair[1])
		}
		if r.level >= near && node.Kind != sqlparse.InnerJoin && node.Kind != sqlparse.CommaJoin {
			r.add(Joins, node.Kind)
		}
	case sqlparse.Expression:
		if left, right, isJoin := joinedBy(node); isJoin {
			r.join(left, right)
		}
		if in, found := node.(*sqlparse.In); found && in.Query != nil && r.level >= near {
			r.add(Joins, "IN")
		}
	}
	return true
}

// joinedBy returns the two columns of a = b, or of a IN (SELECT b ...).
func joinedBy(condition sqlparse.Expression) (left, right *sqlparse.Column, isJoin bool) {
	var first, second sqlparse.Expression
	switch condition := condition.(type) {
	case *sqlparse.Binary:
		if condition.Operator == sqlparse.Equal {
			first, second = condition.Left, condition.Right
		}
		if subquery, found := second.(*sqlparse.Subquery); found {
			second = firstOutput(subquery.Query)
		}
	case *sqlparse.In:
		if condition.Query != nil {
			first, second = condition.Operand, firstOutput(condition.Query)
		}
	}
	left, right = storedColumn(first), storedColumn(second)
	return left, right, left != nil && right != nil && left.Target.Relation != right.Target.Relation
}

func firstOutput(query *sqlparse.Query) sqlparse.Expression {
	if outputs := sqlparse.Outputs(query.Body); len(outputs) > 0 {
		return outputs[0].Expression
	}
	return nil
}

func (r *reader) join(left, right *sqlparse.Column) {
	first, second := storedColumn(left), storedColumn(right)
	if first == nil || second == nil {
		return
	}
	a, b := r.representative(columnName(first)), r.representative(columnName(second))
	if a != b {
		r.joined[max(a, b)] = min(a, b)
	}
}

// representative gives all the columns that joins make equal one name.
func (r *reader) representative(column string) string {
	for r.joined[column] != "" {
		column = r.joined[column]
	}
	return column
}

func (r *reader) readOutputs(query *sqlparse.Query) {
	for _, arm := range sqlparse.Arms(query.Body) {
		for position, output := range sqlparse.Outputs(arm) {
			r.addExpression(SelectList, output.Expression)
			if r.level == exact {
				r.add(SelectList, position, r.describe(output.Expression).shape)
			}
		}
		if block, found := arm.(*sqlparse.Select); found && r.level >= near && block.Distinct {
			r.add(SelectList, "DISTINCT")
		}
	}
}

func (r *reader) readClauses(node sqlparse.Node) bool {
	switch node := node.(type) {
	case *sqlparse.CommonTable:
		return node.Used
	case *sqlparse.Join:
		r.addCondition(Conditions, node.On)
	case *sqlparse.Select:
		r.addCondition(Conditions, node.Where)
		r.addCondition(Grouping, node.Having)
		r.addGroups(node)
		if r.level == exact {
			r.add(Conditions, r.describe(node.Where))
		}
	case *sqlparse.SetOperation:
		r.addSetOperation(node)
	case *sqlparse.Query:
		for position, key := range node.OrderBy {
			r.add(Order, position, r.describe(key.Expression), key.Descending)
			if r.level >= near {
				r.add(Order, position, key.Nulls)
			}
		}
		if node.Limit != nil || node.Offset != nil {
			r.add(Order, r.describe(node.Limit), r.describe(node.Offset))
		}
	}
	return true
}

// The words for how conditions combine. EXCEPT says what NOT IN does, and UNION what OR does.
const (
	negation    = "NOT"
	alternative = "OR"
)

func (r *reader) addSetOperation(operation *sqlparse.SetOperation) {
	switch {
	case r.level >= near, operation.Operator == sqlparse.Intersect:
		r.add(Conditions, operation.Operator, operation.All)
	case operation.Operator == sqlparse.Except:
		r.add(Conditions, negation)
	default:
		r.add(Conditions, alternative)
	}
}

// addGroups takes one key of a table for another at first, since a name mostly groups as an id does.
func (r *reader) addGroups(block *sqlparse.Select) {
	for _, key := range block.GroupBy {
		if r.level >= near || storedColumn(key) == nil {
			r.add(Grouping, r.describe(key))
		} else {
			r.add(Grouping, "a column")
		}
	}
}

func (r *reader) addCondition(cause Cause, condition sqlparse.Expression) {
	if condition == nil {
		return
	}
	_, _, isJoin := joinedBy(condition)
	switch node := condition.(type) {
	case *sqlparse.Binary:
		if node.Operator == sqlparse.And || node.Operator == sqlparse.Or {
			r.addCondition(cause, node.Left)
			r.addCondition(cause, node.Right)
			if node.Operator == sqlparse.Or {
				r.add(cause, alternative)
			}
			return
		}
	case *sqlparse.Unary:
		if node.Operator == sqlparse.Not {
			r.add(cause, negation)
			r.addCondition(cause, node.Operand)
			return
		}
	case *sqlparse.Exists:
		return
	case *sqlparse.In:
		if node.Not && isJoin {
			r.add(cause, negation)
		}
		if node.List != nil && !node.Not {
			r.addAlternatives(cause, node)
			return
		}
	}
	if !isJoin {
		r.addExpression(cause, condition)
	}
}

// addAlternatives reads a IN (1, 2) as a = 1 OR a = 2.
func (r *reader) addAlternatives(cause Cause, in *sqlparse.In) {
	for position, item := range in.List {
		r.addExpression(cause, &sqlparse.Binary{Operator: sqlparse.Equal, Left: in.Operand, Right: item})
		if position > 0 {
			r.add(cause, alternative)
		}
	}
}

func (r *reader) addExpression(cause Cause, expression sqlparse.Expression) {
	described := r.describe(expression)
	r.add(cause, described.shape)
	r.constants.add(described.shape, described.constants)
}
