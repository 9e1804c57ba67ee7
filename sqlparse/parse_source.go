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
		switch {
		case apply:
		case p.accept("ON"):
			join.On = p.expression()
		case p.is("USING") && p.peek(1).key == "(":
			p.next()
			join.Using = p.names()
		}
		join.Span = p.from(left.Position().Start)
		left = join
	}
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

// source = [LATERAL] ((query) | call | [schema.]name) [alias [(names)]] | (sources)
func (p *parser) source() Source {
	start := p.token.Start
	lateral := p.lateral && p.accept("LATERAL")
	switch {
	case p.is("("):
		return p.parenthesizedSource(start, lateral)
	case p.token.Kind == TokenWord && p.token.role != reserved && p.peek(1).key == "(":
		function := &TableFunction{Call: p.call(), Ordinality: p.acceptAll("WITH", "ORDINALITY")}
		function.Alias, function.Columns = p.tableAlias()
		function.Span = p.from(start)
		return function
	case !p.isName():
		p.expected("a table")
	}
	table := &TableName{Name: p.anyName()}
	for p.accept(".") {
		table.Schema, table.Name = table.Name, p.anyName()
	}
	table.Alias, table.Columns = p.tableAlias()
	table.Span = p.from(start)
	p.skipHints()
	return table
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
		inner.Alias, inner.Columns = alias, columns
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
	case p.optimizerHints && (p.peek(1).key == "INDEX" || p.peek(1).key == "KEY") && p.startsClause():
		p.next()
		p.next()
		p.names()
	}
}
