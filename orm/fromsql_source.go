package orm

import (
	"cmp"
	"slices"

	"textsql/sqlparse"
)

// outerVariables returns the code for the relations of enclosing queries that a query reads.
func (c *converter) outerVariables(query *sqlparse.Query) (variables []string) {
	inside := map[*sqlparse.Select]bool{}
	var visit func(sqlparse.Node) bool
	visit = func(node sqlparse.Node) bool {
		c.spend(1)
		switch node := node.(type) {
		case *sqlparse.Select:
			inside[node] = true
		case *sqlparse.Column:
			relation := node.Target.Relation
			if relation == nil && node.Target.Item != nil {
				sqlparse.Walk(node.Target.Item, visit)
			} else if outer := c.relations[relation]; outer != nil && !inside[relation.Select] && !slices.Contains(variables, outer.variable) {
				variables = append(variables, outer.variable)
			}
		}
		return true
	}
	sqlparse.Walk(query, visit)
	return variables
}

// nameRelations gives each item of FROM its class or variable. A table needs an
// alias where the block has it already, or reads an outer one of the same class.
func (c *converter) nameRelations(block *sqlparse.Select, outer []string) {
	taken := slices.Clone(outer)
	for _, relation := range block.Relations {
		var name named
		function, isFunction := relation.Source.(*sqlparse.TableFunction)
		derived, _ := relation.Source.(*sqlparse.DerivedTable)
		switch {
		case relation.Partial:
			c.unsupported("a partition or a sample of a table")
		case isFunction && c.native:
			if relation.Width() == 0 && slices.ContainsFunc(block.Items, func(item *sqlparse.SelectItem) bool { return holds[*sqlparse.Star](item) }) {
				c.unsupported("a star beside a function in FROM")
			}
			name = c.functionSource(relation, function)
		case relation.Table != nil:
			class := c.model.classOf(relation.Table)
			name.variable = class.name
			for _, field := range class.source.fields {
				name.columns = append(name.columns, "."+field.attribute)
			}
		case relation.Common != nil:
			name = *c.commonTable(relation.Common)
		case relation.Query != nil:
			labels := c.columnNames(relation.Query.Body, nameTexts(derived.Columns))
			finish := ".subquery()"
			if derived.Lateral {
				finish = ".lateral()"
				c.nested++ // It correlates as a subquery in an expression does.
			}
			calls := append(c.query(relation.Query, labels), finish)
			if derived.Lateral {
				c.nested--
			}
			name = named{c.newVariable(cmp.Or(relation.Name, "subquery")), members(labels)}
			c.assignChain(name.variable, calls)
		default:
			c.unsupported("a function in FROM")
		}
		if slices.Contains(taken, name.variable) {
			alias := chain{name.variable + ".alias()"}
			if relation.Table != nil {
				c.addImport("from sqlalchemy.orm import aliased")
				alias = chain{callCode("aliased", name.variable)}
			}
			name.variable = c.newVariable(relation.Name)
			c.assignChain(name.variable, alias)
		}
		taken = append(taken, name.variable)
		c.relations[relation] = &name
	}
	c.spellOutUsing(block.From)
}

func nameTexts(names []sqlparse.Name) (texts []string) {
	for _, name := range names {
		texts = append(texts, name.Text)
	}
	return texts
}

// A mergedColumn is a name of USING in a right or full join, which alone does not stand for the left side's column.
type mergedColumn struct {
	left  sqlparse.Target
	value sqlparse.Expression
}

// spellOutUsing gives each join with USING or NATURAL its condition.
func (c *converter) spellOutUsing(source sqlparse.Source) {
	join, isJoin := source.(*sqlparse.Join)
	if !isJoin {
		return
	}
	c.spellOutUsing(join.Left)
	c.spellOutUsing(join.Right)
	for _, pair := range join.Shared {
		left := c.sharedLeft(pair[0])
		join.On = combine(sqlparse.And, join.On, &sqlparse.Binary{Operator: sqlparse.Equal, Left: left, Right: pair[1]})
		switch join.Kind {
		case sqlparse.RightJoin:
			c.merged = append(c.merged, mergedColumn{pair[0].Target, pair[1]})
		case sqlparse.FullJoin:
			c.merged = append(c.merged, mergedColumn{pair[0].Target, &sqlparse.Call{Name: "COALESCE", Arguments: []sqlparse.Expression{left, pair[1]}}})
		default:
			continue
		}
		for _, item := range pair[0].Target.Relation.Select.Items {
			if _, isStar := item.Expression.(*sqlparse.Star); isStar {
				c.unsupported("a star over a right or full join with USING or NATURAL")
			}
		}
	}
	join.Shared = nil
}

// sharedLeft is what the left side of USING stands for after the joins so far.
func (c *converter) sharedLeft(column *sqlparse.Column) sqlparse.Expression {
	if merged := c.mergedValue(&sqlparse.Column{Target: column.Target}); merged != nil {
		return merged
	}
	return column
}

// mergedValue returns nil unless the column is such a name.
func (c *converter) mergedValue(column *sqlparse.Column) sqlparse.Expression {
	for _, merged := range slices.Backward(c.merged) {
		c.spend(1)
		if merged.left == column.Target && column.Table.Text == "" {
			return merged.value
		}
	}
	return nil
}

// members returns the code for a subquery's columns. Some names are methods of .c.
func members(labels []string) []string {
	columns := make([]string, len(labels))
	for i, label := range labels {
		columns[i] = ".c." + label
		switch label {
		case "keys", "values", "items", "get", "add", "clear", "remove", "update", "extend", "replace", "compare", "contains_column", "corresponding_column", "as_readonly":
			columns[i] = ".c[" + quote(label) + "]"
		}
	}
	return columns
}

func (c *converter) commonTable(table *sqlparse.CommonTable) *named {
	if name, started := c.commons[table]; name != nil {
		return name
	} else if started {
		c.fail("circular reference: %s", table.Name.Text)
	}
	if table.Clauses != "" {
		c.unsupported(table.Clauses)
	}
	c.commons[table] = nil
	labels := c.columnNames(table.Query.Body, nameTexts(table.Columns))
	// SQLAlchemy moves every CTE to the top, where it would not see an outer query.
	finish := ".cte"
	if len(c.outerVariables(table.Query)) > 0 {
		if table.SelfReferring {
			c.unsupported("a recursive query that reads an outer one")
		}
		finish = ".subquery"
	}
	define := func(calls chain, options ...string) *named {
		name := &named{c.newVariable(table.Name.Text), members(labels)}
		c.assignChain(name.variable, append(calls, callCode(finish, append([]string{quote(name.variable)}, options...)...)))
		c.commons[table] = name
		return name
	}
	if !table.SelfReferring {
		return define(c.query(table.Query, labels))
	}
	operation, ok := table.Query.Body.(*sqlparse.SetOperation)
	if !ok || operation.Operator != sqlparse.Union || table.Query.OrderBy != nil || table.Query.Limit != nil {
		c.unsupported("a recursive query other than a plain union")
	}
	arms := flatten(operation)
	name := define(c.body(arms[0], labels), "recursive=True")
	var steps []string
	for _, arm := range arms[1:] {
		steps = append(steps, c.arm(arm, nil))
	}
	c.assignChain(name.variable, chain{name.variable + callCode("."+setFunction(operation), steps...)})
	return name
}

// fromCalls returns select_from() and the joins, and whether FROM is a list of several items.
func (c *converter) fromCalls(block *sqlparse.Select, correlated bool) (calls chain, several bool) {
	if block.From == nil {
		return nil, false
	}
	var joins []*sqlparse.Join
	first, onlyCommas := block.From, true
	for join, ok := first.(*sqlparse.Join); ok; join, ok = first.(*sqlparse.Join) {
		join = withoutRight(join)
		joins, first = append(joins, join), join.Left
		onlyCommas = onlyCommas && join.Kind == sqlparse.CommaJoin && join.On == nil
	}
	slices.Reverse(joins)
	if joins != nil && onlyCommas {
		items := []string{c.sourceCode(first)}
		for _, join := range joins {
			items = append(items, c.sourceCode(join.Right))
		}
		return chain{callCode(".select_from", items...)}, true
	}
	if correlated || c.merged != nil || !isInferred(block, relationOf(first), joins) {
		calls = chain{callCode(".select_from", c.sourceCode(first))}
	}
	for _, join := range joins {
		calls = append(calls, c.joinCode(join))
	}
	return calls, false
}

// withoutRight turns a right join round, since SQLAlchemy has none.
func withoutRight(join *sqlparse.Join) *sqlparse.Join {
	if join.Kind == sqlparse.RightJoin {
		return &sqlparse.Join{Kind: sqlparse.LeftJoin, Left: join.Right, Right: join.Left, On: join.On}
	}
	return join
}

func relationOf(source sqlparse.Source) *sqlparse.Relation {
	switch source := source.(type) {
	case *sqlparse.TableName:
		return source.Relation
	case *sqlparse.DerivedTable:
		return source.Relation
	case *sqlparse.TableFunction:
		return source.Relation
	}
	return nil
}

// mentioned returns the relations whose columns a node reads outside its subqueries.
func mentioned(node sqlparse.Node) (relations []*sqlparse.Relation) {
	sqlparse.Walk(node, func(node sqlparse.Node) bool {
		var columns []*sqlparse.Column
		switch node := node.(type) {
		case *sqlparse.Query:
			return false
		case *sqlparse.Column:
			columns = append(columns, node)
		case *sqlparse.Star:
			columns = node.Columns
		}
		for _, column := range columns {
			if !slices.Contains(relations, column.Target.Relation) {
				relations = append(relations, column.Target.Relation)
			}
		}
		return true
	})
	return relations
}

// isInferred reports whether SQLAlchemy starts FROM at first without being told.
func isInferred(block *sqlparse.Select, first *sqlparse.Relation, joins []*sqlparse.Join) bool {
	if !slices.ContainsFunc(block.Items, func(item *sqlparse.SelectItem) bool {
		return slices.Equal(mentioned(item), []*sqlparse.Relation{first})
	}) {
		return false
	}
	if joins == nil {
		return true
	}
	if joins[0].On == nil {
		return false
	}
	others := slices.DeleteFunc(mentioned(joins[0].On), func(relation *sqlparse.Relation) bool { return relation == relationOf(joins[0].Right) })
	return !holds[*sqlparse.Query](joins[0].On) && slices.Equal(others, []*sqlparse.Relation{first})
}

func (c *converter) sourceCode(source sqlparse.Source) string {
	join, isJoin := source.(*sqlparse.Join)
	if !isJoin {
		return c.relations[relationOf(source)].variable
	}
	join = withoutRight(join)
	name, arguments := c.joinParts(join)
	return callCode(c.global(name), append([]string{c.sourceCode(join.Left)}, arguments...)...)
}

func (c *converter) joinCode(join *sqlparse.Join) string {
	name, arguments := c.joinParts(join)
	return callCode("."+name, arguments...)
}

// joinParts always gives the condition: one inferred from a foreign key would depend on how the classes declare it.
func (c *converter) joinParts(join *sqlparse.Join) (name string, arguments []string) {
	condition := join.On
	arguments = []string{c.sourceCode(join.Right), ""}
	if condition == nil {
		arguments[1] = callCode(c.global("true"))
	} else {
		arguments[1] = c.conditionCode(condition).text
	}
	switch join.Kind {
	case sqlparse.LeftJoin:
		return "outerjoin", arguments
	case sqlparse.FullJoin:
		return "outerjoin", append(arguments, "full=True")
	}
	return "join", arguments
}
