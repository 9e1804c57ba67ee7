package sqlparse

// sources = source {(, | joinOperator) source [ON expression | USING (names)]}
func (p *parser) sources(first Source) Source {
	left := p.joins(first)
	for p.accept(",") {
		p.countOperator()
		right := p.joins(p.source())
		left = &Join{Span: p.from(left.Position().Start), Kind: CommaJoin, Left: left, Right: right}
	}
	return left
}

func (p *parser) joins(left Source) Source {
	for {
		kind, natural, apply := p.joinOperator()
		if kind == "" {
			return left
		}
		p.countOperator()
		join := &Join{Kind: kind, Natural: natural, Left: left, Right: p.source()}
		if derived, ok := join.Right.(*DerivedTable); ok && apply {
			derived.Lateral = true
		}
		if !apply {
			p.joinCondition(join)
		}
		join.Span = p.from(left.Position().Start)
		for p.nestedJoins && (p.is("ON") || p.is("USING")) {
			join = p.outerJoin(join)
		}
		left = join
	}
}

func (p *parser) joinCondition(join *Join) {
	switch {
	case p.accept("ON"):
		join.On = p.expression()
	case p.is("USING") && p.peek(1).key == "(":
		p.next()
		join.Using = p.names()
	}
}

// outerJoin gives a further condition to the last join that has none, so that
// a JOIN b JOIN c ON p ON q becomes a JOIN (b JOIN c ON p) ON q.
func (p *parser) outerJoin(last *Join) *Join {
	for inner := last; p.is("ON") || p.peek(1).key == "("; {
		outer, ok := inner.Left.(*Join)
		if !ok {
			break
		}
		if outer.Kind != CrossJoin && outer.Kind != CommaJoin && !outer.Natural && outer.On == nil && outer.Using == nil {
			inner.Left, outer.Right = outer.Right, last
			last.Start = inner.Left.Position().Start
			p.joinCondition(outer)
			outer.Span = p.from(outer.Start)
			return outer
		}
		inner = outer
	}
	p.expected("a join for this condition")
	return nil
}

// joinOperator = [NATURAL] [INNER | CROSS | (LEFT | RIGHT | FULL) [OUTER]] JOIN | (CROSS | OUTER) APPLY
func (p *parser) joinOperator() (kind JoinKind, natural, apply bool) {
	natural = p.accept("NATURAL")
	switch p.token.key {
	case "JOIN", "INNER":
		kind = InnerJoin
	case "CROSS":
		kind = CrossJoin
	case "LEFT", "OUTER":
		kind = LeftJoin
	case "RIGHT":
		kind = RightJoin
	case "FULL":
		kind = FullJoin
	default:
		switch {
		case natural:
			p.expected("JOIN")
		case p.flatJoins && p.accept(","):
			kind = CommaJoin
		case p.optimizerHints && p.accept("STRAIGHT_JOIN"):
			kind = InnerJoin
		}
		return kind, false, false
	}
	if p.apply && !natural && (p.acceptAll("CROSS", "APPLY") || p.acceptAll("OUTER", "APPLY")) {
		return kind, false, true
	}
	if !p.is("JOIN") && !p.is("OUTER") {
		p.next()
		_ = kind == InnerJoin || kind == CrossJoin || p.accept("OUTER")
	}
	p.expect("JOIN")
	return kind, natural, false
}

// source = [LATERAL] ((query) [alias [(names)]] | tableFunction) | (sources)
// | tableName [PARTITION (names)] [alias [(names)]] [TABLESAMPLE call [REPEATABLE (seed)]]
func (p *parser) source() Source {
	start := p.token.Start
	lateral := p.lateral && p.accept("LATERAL")
	switch {
	case p.is("("):
		return p.parenthesizedSource(start, lateral)
	case p.startsCall() || p.is("ROWS") && p.peek(1).key == "FROM":
		return p.tableFunction(start)
	}
	table := p.tableName()
	if p.partitionClause && p.is("PARTITION") && p.peek(1).key == "(" {
		p.next()
		table.Partitions = p.names()
	}
	table.Alias, table.Columns = p.tableAlias()
	if p.tableSamples && p.acceptWord("TABLESAMPLE") {
		if !p.startsCall() {
			p.expected("a method, such as SYSTEM (10)")
		}
		table.Sample = p.call()
		if p.acceptWord("REPEATABLE") {
			table.Seed = p.primary()
		}
	}
	table.Span = p.from(start)
	p.skipHints()
	return table
}

// tableName = [ONLY] [schema.]name
func (p *parser) tableName() *TableName {
	start := p.token.Start
	table := &TableName{Only: p.inheritance && p.accept("ONLY")}
	if !p.isName() {
		p.expected("a table")
	}
	table.Name = p.anyName()
	for p.accept(".") {
		table.Schema, table.Name = table.Name, p.anyName()
	}
	table.Span = p.from(start)
	return table
}

// tableFunction = (call | ROWS FROM (calls)) [WITH ORDINALITY] [[AS] [alias] [(name [type] {, name [type]})]]
func (p *parser) tableFunction(start int) *TableFunction {
	function := new(TableFunction)
	first := p.index
	if p.acceptAll("ROWS", "FROM") {
		function.Call = p.callOf("ROWS FROM", start)
	} else {
		function.Call = p.call()
	}
	if function.Call.Clauses != "" {
		function.Defined = definedColumns(p.tokens[first:p.index])
	}
	function.Ordinality = p.acceptAll("WITH", "ORDINALITY")
	unnamed := p.is("AS") && p.peek(1).key == "("
	if unnamed {
		p.next()
	} else {
		function.Alias = p.alias()
	}
	if (unnamed || function.Alias != Name{}) && p.accept("(") {
		function.Columns = list(p, func(p *parser) Name {
			name := p.name()
			if unnamed || function.Types != nil || !p.is(",") && !p.is(")") {
				function.Types = append(function.Types, p.typeName(true))
			}
			return name
		})
		if function.Types != nil && len(function.Types) < len(function.Columns) {
			p.expected("a type for every column")
		}
		p.expect(")")
	}
	function.Span = p.from(start)
	return function
}

// definedColumns finds the names in JSON_TABLE's COLUMNS (name ..., NESTED PATH path COLUMNS (...)).
func definedColumns(tokens []Token) (names []Name) {
	// For each open parenthesis, whether it holds columns.
	var holdsColumns []bool
	for i, token := range tokens[:len(tokens)-1] {
		switch token.key {
		case "(":
			holdsColumns = append(holdsColumns, tokens[i-1].Is("COLUMNS"))
		case ")":
			holdsColumns = holdsColumns[:len(holdsColumns)-1]
		}
		next := tokens[i+1]
		if (token.key == "(" || token.key == ",") && holdsColumns[len(holdsColumns)-1] && !next.Is("NESTED") {
			names = append(names, Name{Text: next.Value})
		}
	}
	return names
}

func (p *parser) tableAlias() (Name, []Name) {
	alias := p.alias()
	if alias == (Name{}) {
		return alias, nil
	}
	return alias, p.names()
}

// parenthesizedSource tells ((query) UNION ...) from ((query) JOIN ...) by what follows the inner part.
func (p *parser) parenthesizedSource(start int, lateral bool) Source {
	p.enter()
	defer p.leave()
	p.next()
	var inner Source
	if p.startsQuery() {
		inner = &DerivedTable{Query: p.query()}
	} else {
		inner = p.source()
		if derived, ok := inner.(*DerivedTable); ok && derived.Alias == (Name{}) && p.continuesQuery() {
			derived.Query = p.finishQuery(&Query{Span: derived.Span}, derived.Query.asBody())
		} else {
			inner = p.sources(inner)
		}
	}
	p.expect(")")
	alias, columns := p.tableAlias()
	if derived, ok := inner.(*DerivedTable); ok {
		derived.Span, derived.Lateral = p.from(start), derived.Lateral || lateral
	}
	if alias == (Name{}) {
		return inner
	}
	switch inner := inner.(type) {
	case *DerivedTable:
		inner.Alias, inner.Columns = alias, columns
	case *TableName:
		inner.Alias, inner.Columns = alias, columns
	case *TableFunction:
		inner.Alias, inner.Columns, inner.Types = alias, columns, nil
	case *Join:
		all := &Select{Span: inner.Span, Items: []*SelectItem{{Expression: &Star{}}}, From: inner}
		return &DerivedTable{Span: p.from(start), Query: &Query{Span: inner.Span, Body: all}, Alias: alias, Columns: columns}
	}
	return inner
}

// skipHints passes over index and locking hints, which never change a result.
func (p *parser) skipHints() {
	switch {
	case p.acceptAll("NOT", "INDEXED"):
	case p.acceptAll("INDEXED", "BY"):
		p.name()
	case p.tableHints && p.is("WITH") && p.peek(1).key == "(":
		p.next()
		p.names()
	}
	for p.optimizerHints && (p.peek(1).key == "INDEX" || p.peek(1).key == "KEY") && p.startsClause() {
		p.next()
		p.next()
		_ = p.acceptAll("FOR", "JOIN") || p.acceptAll("FOR", "ORDER", "BY") || p.acceptAll("FOR", "GROUP", "BY")
		if !p.acceptAll("(", ")") {
			p.names()
		}
	}
}
