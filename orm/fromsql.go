package orm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/orm/internal/python"
	"textsql/sqlparse"
)

// FromSQL returns SQLAlchemy code that assigns the query to stmt. The code is the same for the same input,
// and holds no raw SQL but MySQL's units of time. The dialect must be that whose meaning the code has.
func (m *Model) FromSQL(sql string, dialect dataset.Dialect) (code string, err error) {
	if err := m.checkConvertible(dialect); err != nil {
		return "", err
	}
	query, err := sqlparse.ParseResolved(sql, m.schema, dialect)
	if err != nil {
		return "", err
	}
	defer catch(func(fault python.Fault) { code, err = "", errors.New(fault.Message) })
	c := &converter{interpreter: newInterpreter(m), relations: map[*sqlparse.Relation]*named{}, commons: map[*sqlparse.CommonTable]*named{}}
	if m.native {
		c.serverTypes, c.shared = map[sqlparse.Expression]*valueType{}, map[string]string{}
	}
	c.assignChain("stmt", c.query(query, nil))
	// Lowering finds what the conversion cannot see, such as a column that is out of its query's reach.
	c.lower(c.answer())
	return strings.Join(c.lines, "\n"), nil
}

func (m *Model) checkConvertible(dialect dataset.Dialect) error {
	if dialect == m.dialect {
		return nil
	}
	return fmt.Errorf("only %s queries can be converted to code on the database %q, not those of %s; PostgreSQL and MySQL queries need their own server in --databases",
		m.dialect.Title(), m.schema.ID, dialect.Title())
}

// A converter writes code. It also runs each line, so that it can ask what type SQLAlchemy gives an expression.
type converter struct {
	*interpreter
	lines     []string
	relations map[*sqlparse.Relation]*named
	commons   map[*sqlparse.CommonTable]*named
	// windows are those that the current block defines.
	windows []*sqlparse.Window
	// nested counts the expressions around the current query.
	nested int
	// serverTypes remembers serverType, and shared holds by fingerprint the expressions that have a variable.
	serverTypes map[sqlparse.Expression]*valueType
	shared      map[string]string
	// ungrouped holds the columns that the HAVING at hand cannot name, of which each group has one value.
	ungrouped []*sqlparse.Column
	// merged holds the columns that USING equates in right and full joins.
	merged []mergedColumn
}

// A named is a class or a variable that stands for an item of FROM.
type named struct {
	variable string
	// columns holds the code for each column, less the variable.
	columns []string
}

// A chain is a call followed by method calls, each with its dot.
type chain []string

func (c chain) String() string { return strings.Join(c, "") }

// Code longer than lineWidth is split at its methods; a subquery longer than inlineWidth gets a variable.
const (
	lineWidth   = 100
	inlineWidth = 72
)

func callCode(name string, arguments ...string) string {
	return name + "(" + strings.Join(arguments, ", ") + ")"
}

func (c *converter) unsupported(what string) {
	c.fail("unsupported: %s cannot be written in SQLAlchemy without raw SQL", what)
}

func (c *converter) run(code string) value {
	c.spend(len(code) / 4)
	var result value
	for _, statement := range python.Parse(code).Children {
		result = c.evaluate(statement)
	}
	return result
}

func (c *converter) assignChain(variable string, calls chain) {
	line := variable + " = " + calls.String()
	if len(line) > lineWidth && len(calls) > 1 {
		line = variable + " = (\n    " + strings.Join(calls, "\n    ") + "\n)"
	}
	c.run(line)
	c.lines = append(c.lines, line)
}

func (c *converter) addImport(importLine string) {
	if !slices.Contains(c.lines, importLine) {
		c.lines = slices.Insert(c.lines, 0, importLine)
	}
}

// global returns the code for one of SQLAlchemy's names, which a class may hide.
func (c *converter) global(name string) string {
	if c.model.byName[name] == nil {
		return name
	}
	c.addImport("import sqlalchemy")
	return "sqlalchemy." + name
}

// newVariable returns a name that no variable, class, table or built-in has.
func (c *converter) newVariable(wish string) string {
	return unusedName(identifier(strings.ToLower(wish)), func(name string) bool {
		c.spend(1)
		_, isGlobal := global(name)
		return isGlobal || c.isReserved(name) || name == "stmt" || c.variables[name] != nil || c.model.byName[name] != nil || c.model.schema.Table(name) != nil
	})
}

// inline returns code for a query inside another.
func (c *converter) inline(wish string, calls chain) string {
	if code := calls.String(); len(code) <= inlineWidth {
		return code
	}
	variable := c.newVariable(wish)
	c.assignChain(variable, calls)
	return variable
}

// query converts a query. If labels is not nil, they are the names that its columns must have.
func (c *converter) query(query *sqlparse.Query, labels []string) (calls chain) {
	var keys []string
	if block, isBlock := query.Body.(*sqlparse.Select); isBlock {
		defer func(outer []*sqlparse.Window) { c.windows = outer }(c.windows)
		calls = c.block(block, query, labels)
		keys = c.sortKeys(query.OrderBy, block, labels)
	} else {
		arms := sqlparse.Arms(query.Body)
		if slices.ContainsFunc(arms, func(arm sqlparse.Body) bool { return len(sqlparse.Outputs(arm)) != len(sqlparse.Outputs(arms[0])) }) {
			c.fail("the sides of a set operation have different numbers of columns")
		}
		if query.OrderBy != nil && labels == nil {
			labels = c.columnNames(query.Body, nil)
		}
		calls = c.body(query.Body, labels)
		for _, ordering := range query.OrderBy {
			position, ok := ordinal(ordering.Expression, len(labels))
			if column, isColumn := ordering.Expression.(*sqlparse.Column); isColumn {
				position, ok = column.Target.Position, column.Target.Relation == nil
			}
			if !ok {
				c.unsupported("this sort key of a set operation")
			}
			keys = append(keys, c.labelKey(labels[position], ordering))
		}
	}
	if keys != nil {
		calls = append(calls, callCode(".order_by", keys...))
	}
	if query.WithTies {
		calls = append(calls, callCode(".fetch", c.expression(query.Limit).text, "with_ties=True"))
	} else if query.Limit != nil {
		calls = append(calls, callCode(".limit", c.expression(query.Limit).text))
	}
	if query.Offset != nil {
		calls = append(calls, callCode(".offset", c.expression(query.Offset).text))
	}
	return calls
}

func (c *converter) body(body sqlparse.Body, labels []string) chain {
	switch body := body.(type) {
	case *sqlparse.Select:
		return c.query(&sqlparse.Query{Body: body}, labels)
	case *sqlparse.SetOperation:
		var arms []string
		for _, arm := range flatten(body) {
			arms = append(arms, c.arm(arm, labels))
			labels = nil
		}
		return chain{callCode(c.global(setFunction(body)), arms...)}
	case *sqlparse.Query:
		return append(c.query(body, c.columnNames(body, labels)), ".subquery()", ".select()")
	}
	return c.body(asUnion(body.(*sqlparse.Values)), labels)
}

// asUnion writes VALUES as a query for each row.
func asUnion(values *sqlparse.Values) (body sqlparse.Body) {
	for _, row := range values.Rows {
		block := &sqlparse.Select{}
		for _, cell := range row {
			block.Items = append(block.Items, &sqlparse.SelectItem{Expression: cell})
		}
		if body == nil {
			body = block
		} else {
			body = &sqlparse.SetOperation{Operator: sqlparse.Union, All: true, Left: body, Right: block}
		}
	}
	return body
}

// arm converts one side of a set operation. SQLAlchemy would put a nested one in brackets, which SQLite rejects.
func (c *converter) arm(arm sqlparse.Body, labels []string) string {
	if _, nested := arm.(*sqlparse.SetOperation); nested {
		arm = &sqlparse.Query{Body: arm}
	}
	return c.inline("part", c.body(arm, labels))
}

// flatten returns the arms that one operator joins.
func flatten(operation *sqlparse.SetOperation) []sqlparse.Body {
	if left, ok := operation.Left.(*sqlparse.SetOperation); ok && setFunction(left) == setFunction(operation) {
		return append(flatten(left), operation.Right)
	}
	return []sqlparse.Body{operation.Left, operation.Right}
}

func setFunction(operation *sqlparse.SetOperation) string {
	name := strings.ToLower(string(operation.Operator))
	if operation.All {
		return name + "_all"
	} else if python.IsKeyword(name) {
		return name + "_"
	}
	return name
}

// columnNames returns a distinct identifier for each column of a body, made from the wished name if there is one.
func (c *converter) columnNames(body sqlparse.Body, wishes []string) (names []string) {
	for i, output := range sqlparse.Outputs(body) {
		name := output.Name
		if _, isColumn := output.Expression.(*sqlparse.Column); i < len(wishes) {
			name = wishes[i]
		} else if call, isCall := output.Expression.(*sqlparse.Call); !isColumn && (output.Item == nil || output.Item.Alias.Text == "") {
			name = "value"
			if isCall {
				name = strings.ToLower(call.Name)
			}
		}
		name = identifier(name)
		if python.IsKeyword(name) {
			name += "_"
		}
		names = append(names, unusedName(name, func(name string) bool {
			c.spend(1 + len(names)/16)
			return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
		}))
	}
	return names
}

// block converts a SELECT, less the ordering and limit of the query that holds it.
func (c *converter) block(block *sqlparse.Select, query *sqlparse.Query, labels []string) chain {
	outer := c.outerVariables(query)
	c.nameRelations(block, outer)
	c.windows = block.Windows
	groups, distinctOn := c.allDenoted(block.GroupBy, block), c.allDenoted(block.DistinctOn, block)
	c.share(slices.Concat(groups, distinctOn), block)
	if block.Distinct {
		for _, ordering := range query.OrderBy {
			if column, isColumn := ordering.Expression.(*sqlparse.Column); !isColumn || column.Target.Relation == nil && labels != nil {
				c.share([]sqlparse.Expression{c.denoted(ordering.Expression, block)}, block)
			}
		}
	}
	calls := chain{callCode("select", c.selectList(block, labels)...)}
	if block.Distinct {
		calls = append(calls, callCode(".distinct", c.texts(distinctOn)...))
	}
	from, several := c.fromCalls(block, len(outer) > 0)
	calls = append(calls, from...)
	calls = append(calls, c.groupingCalls(block, groups)...)
	if len(outer) > 0 {
		calls = append(calls, callCode(".correlate", outer...))
	} else if several && c.nested > 0 {
		calls = append(calls, ".correlate(None)")
	}
	return calls
}

// groupingCalls converts WHERE, GROUP BY and HAVING.
func (c *converter) groupingCalls(block *sqlparse.Select, groups []sqlparse.Expression) (calls chain) {
	var where, keys, having []string
	for _, condition := range joinedBy(block.Where, sqlparse.And) {
		where = append(where, c.conditionCode(condition).text)
	}
	for _, key := range groups {
		code := c.expression(key)
		if code.constant && (!c.native || len(groups) == 1) {
			c.unsupported("grouping by a constant")
		} else if !code.constant {
			keys = append(keys, code.text)
		}
	}
	if block.Rollup {
		keys = []string{callCode("func.rollup", keys...)}
	}
	for _, condition := range joinedBy(block.Having, sqlparse.And) {
		var grouped bool
		outer := c.ungrouped
		if c.havingSeesOutputs && !block.Rollup {
			c.ungrouped, grouped = columnsOfOutputs(condition)
		}
		if len(c.ungrouped) > 0 && !grouped {
			c.ungrouped = nil
			where = append(where, c.conditionCode(condition).text)
		} else {
			having = append(having, c.conditionCode(condition).text)
		}
		c.ungrouped = outer
	}
	for i, arguments := range [][]string{where, keys, having} {
		if arguments != nil {
			calls = append(calls, callCode([]string{".where", ".group_by", ".having"}[i], arguments...))
		}
	}
	return calls
}

func (c *converter) selectList(block *sqlparse.Select, labels []string) (items []string) {
	outputs := sqlparse.Outputs(block)
	for i := 0; i < len(outputs); i++ {
		output := outputs[i]
		if relation := wholeRelation(outputs[i:]); relation != nil && (labels == nil || c.keepsNames(outputs[i:i+relation.Width()], labels[i:])) {
			items = append(items, c.relations[relation].variable)
			i += relation.Width() - 1
			continue
		}
		label := output.Item.Alias.Text
		if labels != nil {
			label = labels[i]
			if c.keepsNames(outputs[i:i+1], labels[i:]) {
				label = ""
			}
		}
		code := c.element(c.expression(output.Expression))
		if _, isColumn := output.Expression.(*sqlparse.Column); c.native && !isColumn && c.typeOf(code).isEnum() {
			// SQLAlchemy would refuse to read any other text than a label.
			code = c.coerced(code, textType)
		}
		if label != "" {
			code = code.method("label", quote(label))
		}
		items = append(items, code.text)
	}
	return items
}

// wholeRelation returns the relation whose columns the outputs start with, all under one star.
// A table without a key is spelled out, since Dialect-SQL's classes give it a column that it lacks.
func wholeRelation(outputs []sqlparse.Output) *sqlparse.Relation {
	if _, isStar := outputs[0].Item.Expression.(*sqlparse.Star); !isStar {
		return nil
	}
	relation := outputs[0].Expression.(*sqlparse.Column).Target.Relation
	if relation.Width() > len(outputs) || relation.Table != nil && len(relation.Table.PrimaryKey) == 0 {
		return nil
	}
	for position, output := range outputs[:relation.Width()] {
		if column, ok := output.Expression.(*sqlparse.Column); !ok || output.Item != outputs[0].Item || column.Target != (sqlparse.Target{Relation: relation, Position: position}) {
			return nil
		}
	}
	return relation
}

// keepsNames reports whether the outputs are columns that have their labels already, in both SQL and Python.
func (c *converter) keepsNames(outputs []sqlparse.Output, labels []string) bool {
	for i, output := range outputs {
		column, ok := output.Expression.(*sqlparse.Column)
		if !ok || column.Target.Relation == nil || column.Target.Position < 0 || c.mergedValue(column) != nil {
			return false
		}
		code := c.relations[column.Target.Relation].columns[column.Target.Position]
		if declared := column.Target.Declaration(); !strings.HasSuffix(code, "."+labels[i]) || declared != nil && declared.Name != labels[i] {
			return false
		}
	}
	return true
}

// ordinal reads a key such as the 2 of ORDER BY 2 as a position from 0.
func ordinal(key sqlparse.Expression, width int) (int, bool) {
	position, ok := sqlparse.WholeNumber(key)
	return position - 1, ok && 1 <= position && position <= width
}

// denoted returns the expression that a key stands for.
func (c *converter) denoted(key sqlparse.Expression, block *sqlparse.Select) sqlparse.Expression {
	if collate, ok := key.(*sqlparse.Collate); ok {
		return &sqlparse.Collate{Operand: c.denoted(collate.Operand, block), Collation: collate.Collation}
	}
	if _, isNumber := sqlparse.WholeNumber(key); !isNumber {
		return key
	}
	outputs := sqlparse.Outputs(block)
	position, ok := ordinal(key, len(outputs))
	if !ok {
		c.fail("the select list has no column %d", position+1)
	}
	return outputs[position].Expression
}

// groupingParts returns the keys within one such as ROLLUP(a, 2), where a number is a position too.
func groupingParts(key sqlparse.Expression) []sqlparse.Expression {
	switch key := key.(type) {
	case *sqlparse.Call:
		if slices.Contains([]string{"ROLLUP", "CUBE", "GROUPING SETS"}, key.Name) {
			return key.Arguments
		}
	case *sqlparse.Tuple:
		return key.Items
	}
	return nil
}

func (c *converter) allDenoted(keys []sqlparse.Expression, block *sqlparse.Select) (nodes []sqlparse.Expression) {
	for _, key := range keys {
		parts := groupingParts(key)
		copy(parts, c.allDenoted(parts, block))
		nodes = append(nodes, c.denoted(key, block))
	}
	return nodes
}

func (c *converter) sortKeys(orderings []*sqlparse.Ordering, block *sqlparse.Select, labels []string) (keys []string) {
	for _, ordering := range orderings {
		if column, ok := ordering.Expression.(*sqlparse.Column); ok && column.Target.Item != nil && labels == nil && isOnlyLabel(column.Target.Item, block) {
			keys = append(keys, c.labelKey(column.Target.Item.Alias.Text, ordering))
		} else if code := c.expression(c.denoted(ordering.Expression, block)); !code.constant {
			keys = append(keys, directed(code, ordering).text)
		}
	}
	return keys
}

func isOnlyLabel(item *sqlparse.SelectItem, block *sqlparse.Select) bool {
	return item.Alias.Text != "" && slices.Contains(block.Items, item) && !slices.ContainsFunc(block.Items, func(other *sqlparse.SelectItem) bool {
		return other != item && strings.EqualFold(other.Name(), item.Alias.Text)
	})
}

func (c *converter) labelKey(label string, ordering *sqlparse.Ordering) string {
	if !ordering.Descending && ordering.Nulls == sqlparse.NullsDefault {
		return quote(label)
	}
	direction := "asc"
	if ordering.Descending {
		direction = "desc"
	}
	return directed(primary(callCode(c.global(direction), quote(label))), &sqlparse.Ordering{Nulls: ordering.Nulls}).text
}

func directed(key code, ordering *sqlparse.Ordering) code {
	if ordering.Descending {
		key = key.method("desc")
	}
	if ordering.Nulls != sqlparse.NullsDefault {
		key = key.method(strings.ReplaceAll(strings.ToLower(string(ordering.Nulls)), " ", "_"))
	}
	return key
}
