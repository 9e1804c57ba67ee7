package orm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"textsql/sqlparse"
)

// This file converts the syntax that PostgreSQL and MySQL have and SQLite lacks.

// serverExpression returns no code for a node that it does not know.
func (c *converter) serverExpression(node sqlparse.Expression) code {
	switch node := node.(type) {
	case *sqlparse.TypedLiteral:
		return c.conversion(&sqlparse.Cast{Operand: &sqlparse.Literal{Kind: sqlparse.StringLiteral, Value: node.Value}, Type: node.Type})
	case *sqlparse.Extract:
		return c.globalCall("extract", quote(strings.ToLower(node.Field)), c.receiverCode(node.Operand).text)
	case *sqlparse.Interval:
		if text, isText := stringOf(node.Value); isText && c.intervals && (node.Unit == "" || plainDecimal.MatchString(text) && !strings.ContainsAny(text+node.Unit, ". ")) {
			return c.intervalCode(strings.TrimSpace(text + " " + strings.ToLower(node.Unit)))
		}
	case *sqlparse.Quantified:
		return c.quantifiedCode(node, untyped)
	case *sqlparse.Array:
		if item := c.commonType(node.Items...); item.family == unknown && len(node.Items) > 0 && c.typeOf(c.expression(node.Items[0])).family == texts {
			// SQLAlchemy's would be a varchar[].
			return c.castCode(c.arrayCode(node), arrayOf(typeOfClass("TEXT")))
		}
		return c.arrayCode(node)
	case *sqlparse.Subscript:
		index := c.expression(node.Index).text
		if node.Slice {
			index += ":" + c.expression(node.Upper).text
		}
		return primary(c.indexed(node.Operand).within(primaryBinding) + "[" + index + "]")
	}
	return code{}
}

func (c *converter) arrayCode(node *sqlparse.Array) code {
	items := make([]string, len(node.Items))
	for i, item := range node.Items {
		items[i] = c.typed(item, c.serverType(node).item).text
	}
	return primary(callCode(c.imported("array"), "["+strings.Join(items, ", ")+"]"))
}

func (c *converter) quantifiedCode(node *sqlparse.Quantified, item *valueType) code {
	name := map[bool]string{false: "any_", true: "all_"}[node.All]
	if array, isArray := node.Operand.(*sqlparse.Array); isArray {
		return c.globalCall(name, c.arrayCode(array).text)
	}
	if item.family == unknown {
		item = textType
	}
	return c.globalCall(name, c.typed(node.Operand, arrayOf(item)).text)
}

// container converts an array or a document so that SQLAlchemy knows it for one. Where its type is unknown, it is taken to be usual.
func (c *converter) container(node sqlparse.Expression, usual *valueType) code {
	actual := c.serverType(node)
	if actual.family != arrays && actual.family != documents && !actual.isRange() {
		actual = usual
	}
	value := c.typed(node, actual)
	_, isColumn := node.(*sqlparse.Column)
	stored := isColumn && node.(*sqlparse.Column).Target.Declaration() != nil
	// The array of array_agg() is not PostgreSQL's own class, and lacks its operators.
	if stored || actual.family == documents && c.typeOf(value).class == actual.class {
		return value
	}
	if actual.family == arrays && actual.item.family == unknown {
		actual = arrayOf(textType)
	}
	return c.coerced(value, actual)
}

// serverOperation returns no code for an operator that SQLite has too.
func (c *converter) serverOperation(node *sqlparse.Binary) code {
	call := func(name string, arguments ...sqlparse.Expression) code {
		return c.functionCode(&sqlparse.Call{Name: name, Arguments: arguments})
	}
	operator := string(node.Operator)
	switch operator {
	case "AT TIME ZONE":
		return call("TIMEZONE", node.Right, node.Left)
	case "OVERLAPS":
		first, isPair := node.Left.(*sqlparse.Tuple)
		if second, ok := node.Right.(*sqlparse.Tuple); ok && isPair {
			return call(operator, slices.Concat(first.Items, second.Items)...)
		}
	case "XOR":
		not := func(side sqlparse.Expression) sqlparse.Expression {
			return &sqlparse.Cast{Operand: &sqlparse.Unary{Operator: sqlparse.Not, Operand: side}, Type: "SIGNED"}
		}
		return c.expression(&sqlparse.Binary{Operator: sqlparse.NotEqual, Left: not(node.Left), Right: not(node.Right)})
	case "DIV":
		return call("TRUNCATE", &sqlparse.Binary{Operator: sqlparse.Divide, Left: node.Left, Right: node.Right}, numberNode("0"))
	case "~", "~*", "!~", "!~*":
		arguments := []string{c.expression(node.Right).text}
		if strings.HasSuffix(operator, "*") {
			arguments = append(arguments, "flags='i'")
		}
		return c.negated(operator[0] == '!', c.receiverCode(node.Left).method("regexp_match", arguments...))
	case "^":
		if c.caretIsPower {
			return call("POWER", node.Left, node.Right)
		}
	case "->", "->>", "#>", "#>>":
		if c.jsonOperators {
			return c.indexCode(node)
		}
		if operator == "->" {
			return call("JSON_EXTRACT", node.Left, node.Right)
		}
		return call("JSON_UNQUOTE", &sqlparse.Call{Name: "JSON_EXTRACT", Arguments: []sqlparse.Expression{node.Left, node.Right}})
	case "@>", "<@", "&&", "?", "?|", "?&":
		return c.containmentCode(node)
	case "+", "-":
		if span, isSpan := node.Right.(*sqlparse.Interval); isSpan && !c.intervals {
			return c.shiftCode(node.Left, span, operator == "-")
		}
		if span, isSpan := node.Left.(*sqlparse.Interval); isSpan && !c.intervals {
			return c.shiftCode(node.Right, span, false)
		}
	}
	return code{}
}

// indexed converts what an index follows. SQLAlchemy leaves out the brackets that most expressions need there.
func (c *converter) indexed(node sqlparse.Expression) code {
	value, actual := c.receiverCode(node), c.serverType(node)
	switch e := c.interpreter.element(c.run(value.text)); {
	case (e.kind == columnElement || e.kind == indexElement) && (e.family == arrays || e.family == documents):
		return value
	case actual.family == documents:
		return c.coerced(value, typeOfClass("JSON"))
	case actual.family != arrays || actual.item.family == unknown:
		actual = arrayOf(textType)
	}
	return primary(callCode("func.coalesce", value.text, "type_="+c.typeCode(actual)))
}

func (c *converter) indexCode(node *sqlparse.Binary) code {
	key := c.expression(node.Right).text
	if path, isText := stringOf(node.Right); node.Operator[0] == '#' {
		if !isText || strings.ContainsAny(path, `"\`) {
			c.unsupported("this path")
		}
		var steps []string
		for step := range strings.SplitSeq(strings.Trim(path, "{}"), ",") {
			steps = append(steps, quote(strings.TrimSpace(step)))
		}
		key = "[" + strings.Join(steps, ", ") + "]"
	}
	if c.serverType(node.Left).family != documents {
		c.serverTypes[node.Left] = typeOfClass("JSON")
	}
	text := c.indexed(node.Left).within(primaryBinding) + "[" + key + "]"
	if strings.HasSuffix(string(node.Operator), ">>") {
		text += ".astext"
	}
	return primary(text)
}

func (c *converter) containmentCode(node *sqlparse.Binary) code {
	actual, methods := c.commonType(node.Left, node.Right), documentOperators
	switch {
	case node.Operator == "?":
		actual = textType
	case node.Operator[0] == '?':
		actual = arrayOf(textType)
	case actual.isRange():
		methods = rangeOperators
	case c.serverType(node.Right).isRange() && node.Operator == "<@":
		// An item is in a range: turned round, the range contains it.
		return c.containmentCode(&sqlparse.Binary{Operator: "@>", Left: node.Right, Right: node.Left})
	case actual.family == arrays || node.Operator == "&&":
		methods = arrayOperators
	case actual.family == unknown:
		actual = jsonbType
	}
	for method, operator := range methods {
		if operator == string(node.Operator) {
			usual := map[bool]*valueType{true: jsonbType, false: actual}[node.Operator[0] == '?']
			return c.container(node.Left, usual).method(method, c.typed(node.Right, actual).text)
		}
	}
	return code{}
}

// shiftCode adds one of MySQL's intervals, for which SQLAlchemy has no value. Only days need no word of SQL.
func (c *converter) shiftCode(date sqlparse.Expression, span *sqlparse.Interval, back bool) code {
	start, count := c.expression(date).text, span.Value
	if text, isText := stringOf(count); isText && plainDecimal.MatchString(text) {
		count = numberNode(text)
	}
	if span.Unit == "WEEK" {
		count = &sqlparse.Binary{Operator: sqlparse.Multiply, Left: count, Right: numberNode("7")}
		if weeks, isWhole := sqlparse.WholeNumber(span.Value); isWhole {
			count = numberNode(strconv.Itoa(7 * weeks))
		}
	}
	if span.Unit == "DAY" || span.Unit == "WEEK" {
		return primary(callCode(map[bool]string{false: "func.adddate", true: "func.subdate"}[back], start, c.expression(count).text))
	}
	if _, isConstant := count.(*sqlparse.Literal); isConstant {
		text := c.globalCall("text", quote(sqlparse.Print(&sqlparse.Interval{Value: count, Unit: span.Unit}, c.dialect)))
		return primary(callCode(map[bool]string{false: "func.date_add", true: "func.date_sub"}[back], start, text.text))
	}
	if back {
		count = &sqlparse.Unary{Operator: sqlparse.Subtract, Operand: count}
	}
	return primary(callCode("func.timestampadd", c.globalCall("text", quote(span.Unit)).text, c.expression(count).text, start))
}

var intervalParameters = []string{"YEARS", "MONTHS", "WEEKS", "DAYS", "HOURS", "MINS", "SECS"}

// plainCall returns a call with the same meaning whose arguments stand between commas alone, or else another expression.
func (c *converter) plainCall(node *sqlparse.Call) sqlparse.Expression {
	call := *node
	call.Words, call.Separator = nil, nil
	words, arguments := strings.Join(node.Words, " "), node.Arguments
	switch {
	case node.IgnoreNulls, node.Clauses != "", !sqlparse.IsPlainName(strings.NewReplacer(".", "", " ", "").Replace(node.Name)):
		c.unsupported(sqlparse.Print(node, c.dialect))
	case node.Name == "POSITION" && len(arguments) == 2:
		call.Name, call.Arguments = c.positionFunction, []sqlparse.Expression{arguments[1], arguments[0]}
	case node.Name == "TRIM" && words != "":
		side, _, _ := strings.Cut(words, " ")
		prefix := map[string]string{"LEADING": "L", "TRAILING": "R"}[side]
		if len(arguments) == 2 {
			c.require(c.trimsCharacters, "TRIM of other text than spaces")
			prefix, call.Arguments = cmp.Or(prefix, "B"), []sqlparse.Expression{arguments[1], arguments[0]}
		}
		call.Name = prefix + "TRIM"
	case node.Name == "SUBSTRING" && words == " FOR":
		call.Arguments = []sqlparse.Expression{arguments[0], numberNode("1"), arguments[1]}
	case strings.Contains(words, "USING"):
		c.unsupported("USING inside a call")
	case node.Name == "CONVERT" && len(arguments) == 2:
		if to, isType := arguments[1].(*sqlparse.Keyword); isType {
			return &sqlparse.Cast{Operand: arguments[0], Type: to.Text}
		}
	case len(arguments) == 2 && slices.Contains([]string{"DATE_ADD", "ADDDATE", "DATE_SUB", "SUBDATE"}, node.Name) && !c.intervals:
		if _, isSpan := arguments[1].(*sqlparse.Interval); isSpan {
			return &sqlparse.Binary{Operator: map[bool]sqlparse.Operator{true: sqlparse.Add, false: sqlparse.Subtract}[strings.Contains(node.Name, "ADD")], Left: arguments[0], Right: arguments[1]}
		}
	case c.typedParameters && timeKeywordTypes[node.Name] != "" && len(arguments) == 1:
		// The precision cannot be a parameter.
		return &sqlparse.Cast{Operand: &sqlparse.Keyword{Text: node.Name}, Type: timeKeywordTypes[node.Name] + "(" + sqlparse.Print(arguments[0], c.dialect) + ")"}
	case node.Name == "COUNT" && len(arguments) == 1 && !node.Distinct:
		call.Arguments = []sqlparse.Expression{neverNull(arguments[0])}
	case node.Name == "MAKE_INTERVAL":
		call.Arguments = inOrder(arguments, intervalParameters)
	case node.Separator != nil:
		joined := arguments[0]
		if len(arguments) > 1 {
			joined = &sqlparse.Call{Name: "CONCAT", Arguments: arguments}
		}
		call.Name, call.Arguments = "AGGREGATE_STRINGS", []sqlparse.Expression{joined, node.Separator}
	}
	return &call
}

var timeKeywordTypes = map[string]string{"CURRENT_TIMESTAMP": "TIMESTAMPTZ", "LOCALTIMESTAMP": "TIMESTAMP", "CURRENT_TIME": "TIMETZ", "LOCALTIME": "TIME"}

// neverNull returns, for the t.* of count(t.*), a column that is NULL only where the whole row is.
func neverNull(counted sqlparse.Expression) sqlparse.Expression {
	if star, isStar := counted.(*sqlparse.Star); isStar {
		for _, column := range star.Columns {
			if relation := column.Target.Relation; relation != nil && relation.Table != nil && column.Target.Declaration().NotNull {
				return column
			}
		}
	}
	return counted
}

var secondsIn = map[string]int{"SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": 86400, "WEEK": 7 * 86400}

// inNumbers rewrites a frame over time as one over microseconds, since SQLAlchemy has no value for MySQL's intervals.
func (c *converter) inNumbers(window *sqlparse.Window) *sqlparse.Window {
	if c.intervals || !c.native || window.Frame == nil || len(window.OrderBy) != 1 {
		return window
	}
	const million = 1_000_000
	changed, frame, key := *window, *window.Frame, *window.OrderBy[0]
	call := func(name string) sqlparse.Expression {
		return &sqlparse.Call{Name: name, Arguments: []sqlparse.Expression{window.OrderBy[0].Expression}}
	}
	for _, end := range []*sqlparse.Bound{&frame.Start, &frame.End} {
		span, isSpan := end.Offset.(*sqlparse.Interval)
		if !isSpan {
			continue
		}
		if count, isWhole := sqlparse.WholeNumber(span.Value); isWhole && count < million && secondsIn[span.Unit] > 0 {
			end.Offset = numberNode(strconv.Itoa(count * secondsIn[span.Unit] * million))
			seconds := &sqlparse.Binary{Operator: sqlparse.Multiply, Left: call("TO_SECONDS"), Right: numberNode(strconv.Itoa(million))}
			key.Expression = &sqlparse.Binary{Operator: sqlparse.Add, Left: seconds, Right: call("MICROSECOND")}
		}
	}
	changed.Frame, changed.OrderBy = &frame, []*sqlparse.Ordering{&key}
	return &changed
}

// inOrder puts named arguments in their places, with 0 in the gaps.
func inOrder(arguments []sqlparse.Expression, parameters []string) (placed []sqlparse.Expression) {
	for position, argument := range arguments {
		if pair, ok := argument.(*sqlparse.Binary); ok && pair.Operator == "=>" {
			if named := slices.Index(parameters, pair.Left.(*sqlparse.Keyword).Text); named >= 0 {
				position, argument = named, pair.Right
			}
		}
		for len(placed) <= position {
			placed = append(placed, numberNode("0"))
		}
		placed[position] = argument
	}
	return placed
}

// share gives a variable to each key that holds a constant. PostgreSQL gets constants as
// parameters, and takes date_trunc($1, a) and date_trunc($2, a) for different expressions.
func (c *converter) share(keys []sqlparse.Expression, block *sqlparse.Select) {
	if !c.typedParameters {
		return
	}
	for _, key := range keys {
		wish := "key"
		for column, ok := key.(*sqlparse.Column); ok && column.Target.Relation == nil; column, ok = key.(*sqlparse.Column) {
			key = column.Target.Item.Expression
		}
		if parts := groupingParts(key); parts != nil {
			c.share(parts, block)
			continue
		}
		fingerprint := sqlparse.Fingerprint(key)
		if !holds[*sqlparse.Literal](key) || c.shared[fingerprint] != "" {
			continue
		}
		for _, item := range block.Items {
			if item.Alias.Text != "" && sqlparse.Same(item.Expression, key) {
				wish = item.Alias.Text
			}
		}
		text := c.receiverCode(key).text
		variable := c.newVariable(wish)
		c.assignChain(variable, chain{text})
		c.shared[fingerprint] = variable
	}
}

// holds reports whether a node of a type is in or below node.
func holds[T sqlparse.Node](node sqlparse.Node) (found bool) {
	sqlparse.Walk(node, func(part sqlparse.Node) bool {
		if _, is := part.(T); is {
			found = true
		}
		return !found
	})
	return found
}

// columnsOfOutputs returns the columns that a condition reads through the names of outputs, outside aggregates, and whether it has any aggregate.
func columnsOfOutputs(condition sqlparse.Expression) (columns []*sqlparse.Column, grouped bool) {
	var walk func(root sqlparse.Node, inOutput bool)
	walk = func(root sqlparse.Node, inOutput bool) {
		sqlparse.Walk(root, func(node sqlparse.Node) bool {
			switch node := node.(type) {
			case *sqlparse.Query:
				return false
			case *sqlparse.Call:
				grouped = grouped || node.IsAggregate()
				return !node.IsAggregate()
			case *sqlparse.Column:
				if node.Target.Relation == nil {
					walk(node.Target.Item, true)
				} else if inOutput {
					columns = append(columns, node)
				}
			}
			return true
		})
	}
	walk(condition, false)
	return columns, grouped
}

// functionSource writes a call in FROM. Its alias always lists its columns, so that their names are known.
func (c *converter) functionSource(relation *sqlparse.Relation, function *sqlparse.TableFunction) named {
	if function.Types != nil || function.Defined != nil {
		c.unsupported("a function in FROM whose columns are defined")
	}
	var labels []string
	for position := range relation.Width() {
		labels = append(labels, relation.ColumnName(position))
	}
	if labels == nil {
		labels = []string{"value"}
	}
	if function.Ordinality && len(labels) == 1 {
		labels = append(labels, "ordinality")
	}
	labels = c.pythonNames(labels)
	arguments := make([]string, len(labels))
	for i := range labels {
		arguments[i] = quote(labels[i])
	}
	if function.Ordinality {
		arguments[len(arguments)-1] = "with_ordinality=" + arguments[len(arguments)-1]
	}
	calls := chain{c.expression(function.Call).text, callCode(".table_valued", arguments...), ".render_derived()"}
	name := named{c.newVariable(relation.Name), members(labels)}
	c.assignChain(name.variable, calls)
	return name
}
