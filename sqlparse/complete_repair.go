package sqlparse

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"textsql/dataset"
)

// A draft is a text that parses, with its tree. Only what follows the beginning may change.
type draft struct {
	*completing
	text  string
	query *Query
}

// isOpen reports whether more can be written where a node ends.
func (d draft) isOpen(node Node) bool { return node.Position().End >= d.lastEnd }

// insert writes more at the end of an open node, or before a bracket of the completion.
func (d draft) insert(at int, more string) string {
	at = max(at, d.fixed)
	before, after := joined(d.text[:at], more), d.text[at:]
	if after != "" && after[0] != ' ' {
		return joined(before, after)
	}
	return before + after
}

// isWritten is false for a node that Fill has added.
func isWritten[T Node](node T) bool { return node.Position().End > 0 }

func (d draft) takesTables(block *Select) bool {
	return d.isOpen(block) && block.Where == nil && !slices.ContainsFunc(block.GroupBy, isWritten) && block.Having == nil && block.Windows == nil
}

func (d draft) endsInAnyTable(block *Select) bool {
	return block.End-len(anyTable) >= d.fixed && strings.HasSuffix(d.text[:block.End], anyTable) &&
		lastSource(block) != nil && lastSource(block).Position().Start >= block.End-len(anyTable)
}

// writtenFrom is a block's FROM as the text has it, or nil.
func writtenFrom(block *Select) Source {
	source := block.From
	for source != nil && !isWritten(source) {
		join, isJoin := source.(*Join)
		if !isJoin {
			return nil
		}
		source = join.Left
	}
	return source
}

func lastSource(block *Select) Source {
	if join, ok := writtenFrom(block).(*Join); ok {
		return join.Right
	}
	return writtenFrom(block)
}

// withSource adds a source to a block that takes tables.
func (d draft) withSource(block *Select, source string) string {
	switch {
	case writtenFrom(block) == nil:
		return d.insert(block.End, "FROM "+source)
	case d.endsInAnyTable(block):
		return d.text[:block.End-len(anyTable)] + source + d.text[block.End:]
	}
	return d.insert(block.End, ", "+source)
}

// nodes lists the nodes of one type below root, parents first.
func nodes[T Node](root Node) (found []T) {
	Walk(root, func(node Node) bool {
		if typed, ok := node.(T); ok {
			found = append(found, typed)
		}
		return true
	})
	return found
}

func nodeAt[T Node](root Node, offset int) (found T, ok bool) {
	for _, node := range nodes[T](root) {
		if node.Position().Start == offset {
			return node, true
		}
	}
	return found, false
}

// mendName yields the repairs of a fault that Resolve found.
func (d draft) mendName(fault *Error) iter.Seq[string] {
	return func(yield func(string) bool) {
		if common, ok := nodeAt[*CommonTable](d.query, fault.Offset); ok { // It names more columns than it has.
			for _, widened := range d.widened(common.Query, 1) {
				yield(widened)
			}
			return
		}
		for _, repaired := range d.resultKeys(fault.Offset) {
			if !yield(repaired) {
				return
			}
		}
		if members := d.members(fault.Offset); members != nil {
			slices.Values(members)(yield)
			return
		}
		column, ok := nodeAt[*Column](d.query, fault.Offset)
		if star, isStar := nodeAt[*Star](d.query, fault.Offset); isStar {
			column = &Column{Span: star.Span, Table: star.Table}
		} else if !ok {
			return
		}
		ambiguous := isAmbiguity(fault)
		d.tableMattered = ambiguous
		for _, block := range d.blocksAround(column) {
			// A name that is ambiguous outside a subquery is not so once the subquery has it.
			hasIt := ambiguous && firstColumn(block.Relations, column.Name.Text) != nil
			if hasIt && d.takesTables(block) && !d.tellApart(block, column, yield) {
				return
			}
			if d.takesTables(block) && (hasIt && !d.merge(block, column, yield) || !hasIt && !d.supply(block, column, yield)) {
				return
			}
		}
	}
}

func isAmbiguity(fault *Error) bool { return strings.HasPrefix(fault.Message, "ambiguous") }

// members puts a real name in the place of anyMember, if the name at an offset ends in that.
func (d draft) members(offset int) (repaired []string) {
	at := d.fixed + strings.Index(d.text[d.fixed:], anyMember)
	add := func(name string) {
		repaired = append(repaired, d.text[:at]+d.nameSQL(name)+d.text[at+len(anyMember):])
	}
	if table, ok := nodeAt[*TableName](d.query, offset); ok && at >= d.fixed && table.Name.Text == anyMember {
		for _, other := range d.Schema.Tables {
			if len(repaired) < 2*mostTables && (sameName(other.Schema, table.Schema.Text) || other.Schema == "" && len(repaired) < mostTables) {
				add(other.Name)
			}
		}
	}
	column, ok := nodeAt[*Column](d.query, offset)
	if !ok || at < d.fixed || column.Name.Text != anyMember {
		return repaired
	}
	for _, block := range d.blocksAround(column) {
		for _, relation := range block.Relations {
			if sameName(relation.Name, column.Table.Text) && relation.Width() > 0 {
				add(relation.ColumnName(0))
				add(relation.ColumnName(relation.Width() - 1))
			}
		}
	}
	if repaired == nil && !d.farFetched {
		for _, table := range d.suppliers(&Column{Table: column.Table}, []Name{{}}, usualAlias.MatchString(column.Table.Text)) {
			for _, first := range table.Columns[:min(1, len(table.Columns))] {
				add(first.Name)
			}
		}
	}
	return repaired
}

// blocksAround lists the blocks that hold a node or are sorted by it, the innermost first.
func (d draft) blocksAround(node Node) (blocks []*Select) {
	start := node.Position().Start
	Walk(d.query, func(part Node) bool {
		switch part := part.(type) {
		case *Select:
			if part.Start <= start && start < part.End {
				blocks = append(blocks, part)
			}
		case *Query:
			if block, ok := part.Body.(*Select); ok && block.End <= start && start < part.End {
				blocks = append(blocks, block)
			}
		}
		return true
	})
	slices.Reverse(blocks)
	return blocks
}

// resultKeys finishes a key in the ORDER BY of a set operation, which must repeat a selected expression.
func (d draft) resultKeys(offset int) (repaired []string) {
	key, ok := nodeAt[*Ordering](d.query, offset)
	if !ok || offset >= d.fixed || !d.isOpen(key) {
		return nil
	}
	written := d.text[offset:d.fixed]
	for _, query := range nodes[*Query](d.query) {
		if _, isOperation := query.Body.(*SetOperation); !isOperation || !slices.Contains(query.OrderBy, key) {
			continue
		}
		for _, item := range nodes[*SelectItem](query.Body) {
			if len(item.Text) > len(written) && startsAlike(item.Text, written) {
				whole := d.text[:d.fixed] + item.Text[len(written):] + d.text[max(key.End, d.fixed):]
				if whole == d.text { // This key is already a repair, and the others are tried beside it.
					return nil
				}
				repaired = append(repaired, whole)
			}
		}
	}
	return repaired
}

// tellApart gives an alias to a table that is joined to itself. Like supply, it returns false once yield has.
func (d draft) tellApart(block *Select, column *Column, yield func(string) bool) bool {
	last, isTable := lastSource(block).(*TableName)
	if !isTable || !d.isOpen(last) || last.Alias != (Name{}) || !sameName(last.Name.Text, column.Table.Text) {
		return true
	}
	return !slices.ContainsFunc(append(d.awaitedAliases(), "t2"), func(alias string) bool { return !yield(d.insert(last.End, alias)) })
}

// merge makes an ambiguous column one, by USING. Like supply, it returns false once yield has.
func (d draft) merge(block *Select, column *Column, yield func(string) bool) bool {
	join, ok := writtenFrom(block).(*Join)
	switch name := column.Name.SQL(d.Dialect); {
	case !ok || join.On != nil || join.Natural || column.Table != (Name{}):
	case join.Using == nil:
		return yield(d.insert(block.End, "USING ("+name+")"))
	case join.End > d.fixed:
		return yield(d.insert(join.End-1, ", "+name))
	}
	return true
}

// usualAlias matches T1 and s. Any other name before a dot is more likely a slip than the alias of a table to come.
var usualAlias = regexp.MustCompile(`^[A-Za-z][0-9]{0,2}$`)

// mostTables are tried for one column.
const mostTables = 4

// supply gives a block a source that has the column. A column without a name is a star.
func (d draft) supply(block *Select, column *Column, yield func(string) bool) bool {
	qualifier, alias := column.Table.Text, ""
	if qualifier != "" {
		alias = " AS " + column.Table.SQL(d.Dialect)
		if d.tableAliasWithoutAs {
			alias = strings.TrimPrefix(alias, " AS")
		}
	}
	bound := slices.IndexFunc(block.Relations, func(relation *Relation) bool { return qualifier != "" && sameName(relation.Name, qualifier) })
	wanted := wantedNames(block, column)
	if d.farFetched {
		if bound >= 0 || qualifier == "" {
			wanted = wanted[:1]
		}
		return yield(d.withSource(block, d.madeUpTable(wanted)+alias))
	}
	if bound >= 0 {
		d.tableMattered = block.Relations[bound].Source.Position().End > d.fixed
		return true
	}
	if qualifier != "" && writtenFrom(block) != nil && d.Schema.Table(qualifier) == nil {
		if last := lastSource(block); last.Position().Start < d.fixed && d.isOpen(last) && !yield(d.insert(block.End, alias[1:])) {
			return false
		}
	}
	takesAlias := qualifier == "" || usualAlias.MatchString(qualifier)
	for _, common := range nodes[*CommonTable](d.query) {
		named := sameName(common.Name.Text, qualifier)
		if (takesAlias || named) && mayHave(common, column) && !yield(d.withSource(block, common.Name.SQL(d.Dialect)+alias)) {
			return false
		}
	}
	if column.Name == (Name{}) && takesAlias {
		return yield(d.withSource(block, anyTable+alias))
	}
	for _, table := range d.suppliers(column, wanted, takesAlias) {
		source := d.tableSQL(table)
		if !sameName(table.Name, qualifier) {
			source += alias
		}
		d.tableMattered = false
		if !yield(d.withSource(block, source)) {
			return false
		} else if !d.tableMattered {
			break
		}
	}
	return true
}

// mayHave reports whether a common table, which may not be resolved yet, could supply a column.
func mayHave(common *CommonTable, column *Column) bool {
	first, isSelect := Arms(common.Query)[0].(*Select)
	if !isSelect || column.Start < first.End {
		return false
	}
	if common.Columns != nil {
		return slices.ContainsFunc(common.Columns, func(name Name) bool { return sameName(name.Text, column.Name.Text) })
	}
	return slices.ContainsFunc(first.Items, func(item *SelectItem) bool {
		_, isStar := item.Expression.(*Star)
		return isStar || sameName(item.Name(), column.Name.Text)
	})
}

// wantedNames lists the column's name, and then the others that the block qualifies as it does.
func wantedNames(block *Select, column *Column) []Name {
	names := []Name{column.Name}
	for _, other := range nodes[*Column](block) {
		listed := slices.ContainsFunc(names, func(name Name) bool { return sameName(name.Text, other.Name.Text) })
		if !listed && sameName(other.Table.Text, column.Table.Text) {
			names = append(names, other.Name)
		}
	}
	return names
}

func (d draft) madeUpTable(columns []Name) string {
	items := make([]string, len(columns))
	for i, name := range columns {
		items[i] = "1"
		if name != (Name{}) {
			items[i] += " AS " + Name{name.Text, '"'}.SQL(d.Dialect)
		}
	}
	return "(SELECT " + strings.Join(items, ", ") + ")"
}

// suppliers lists the tables that have a column, first those with most of the wanted names.
func (d draft) suppliers(column *Column, wanted []Name, takesAlias bool) (tables []*dataset.Table) {
	merit := map[*dataset.Table]int{}
	for i := range d.Schema.Tables {
		table := &d.Schema.Tables[i]
		named := sameName(table.Name, column.Table.Text)
		if !takesAlias && !named || column.Name != (Name{}) && table.Column(column.Name.Text) == nil {
			continue
		}
		tables = append(tables, table)
		for _, name := range wanted {
			if named || table.Column(name.Text) != nil {
				merit[table]++
			}
		}
	}
	slices.SortStableFunc(tables, func(a, b *dataset.Table) int { return merit[b] - merit[a] })
	return tables[:min(len(tables), mostTables)]
}

// mendShape finds what no engine takes although it resolves, with the text that mends it, if any does.
func (d draft) mendShape() (fault *Error, repaired []string) {
	found := func(node Node, message string, texts ...string) {
		fault, repaired = &Error{Offset: node.Position().Start, Message: message}, texts
	}
	needsWidth := func(body Body, width int) {
		if missing := width - len(Outputs(body)); missing != 0 && hasKnownWidth(body) {
			found(body, "the widths differ", d.widened(body, missing)...)
		}
	}
	Walk(d.query, func(node Node) bool {
		if fault != nil {
			return false
		}
		switch node := node.(type) {
		case *Query:
			// Nothing looks into a common table until it is used.
			block, isSelect := node.Body.(*Select)
			if last := len(node.With) - 1; last >= 0 && !node.With[last].Used && d.isOpen(node.With[last]) && isSelect {
				found(node, "unused", d.withSource(block, node.With[last].Name.SQL(d.Dialect)))
			}
		case *CommonTable:
			return node.Used
		case *Select:
			// An engine knows better: a subquery's WHERE may hold an aggregate of the query around it.
			if d.Check == nil && slices.ContainsFunc(append([]Expression{node.Where}, node.GroupBy...), func(part Expression) bool { return part != nil && HasAggregate(part) }) {
				found(node, "misplaced aggregate")
			}
		case *SetOperation:
			if hasKnownWidth(node.Left) {
				needsWidth(node.Right, len(Outputs(node.Left)))
			}
		case *In:
			if node.Query != nil {
				needsWidth(node.Query, widthOf(node.Operand))
			}
		case *Binary:
			if right, ok := node.Right.(*Subquery); ok {
				needsWidth(right.Query, widthOf(node.Left))
			}
		case *Parameter:
			found(node, "a placeholder has no value")
		case *Call:
			// Another engine's function may share a name with one of SQLite's, and need less.
			function := d.Functions[node.Name]
			if missing := function.LeastArguments - len(node.Arguments); d.Check == nil || !d.isOpen(node) {
				break
			} else if missing > 0 && node.Over == nil && node.End > d.fixed && len(node.Arguments) > 0 {
				found(node, "too few arguments", d.insert(node.End-1, strings.Repeat(", 1", missing)))
			} else if function.NeedsWindow && node.Over == nil {
				found(node, "no window", d.insert(node.End, "OVER ()"))
			}
		}
		return true
	})
	return fault, repaired
}

func widthOf(expression Expression) int {
	switch expression := expression.(type) {
	case *Tuple:
		return len(expression.Items)
	case *Subquery:
		return len(Outputs(expression.Query))
	}
	return 1
}

func hasKnownWidth(body Body) bool {
	block, ok := Arms(body)[0].(*Select)
	return !ok || !slices.ContainsFunc(block.Relations, func(relation *Relation) bool { return relation.open })
}

// widened gives the first arm of a body more columns, if that can be done.
func (d draft) widened(body Body, missing int) []string {
	block, ok := Arms(body)[0].(*Select)
	if !ok && missing > 0 && body.Position().End > d.fixed {
		return []string{d.insert(body.Position().End-1, strings.Repeat(", 1", missing))}
	}
	if !ok || missing < 0 {
		return nil
	}
	if last := block.Items[len(block.Items)-1]; d.isOpen(last) {
		return []string{d.insert(last.End, strings.Repeat(", 1", missing))}
	}
	if !d.takesTables(block) || writtenFrom(block) == nil {
		return nil
	}
	// Under a star, another table brings the columns.
	d.tableMattered = true
	return []string{d.insert(block.End, ", (SELECT 1"+strings.Repeat(", 1", missing-1)+")")}
}

// mendRefusal yields the texts that may mend what the engine has refused.
func (d draft) mendRefusal(yield func(string) bool) {
	// Until a subquery has its FROM, the max(age) in it may count as an aggregate of the query around it.
	for _, call := range nodes[*Call](d.query) {
		blocks, columns := d.blocksAround(call), nodes[*Column](call)
		if len(blocks) == 0 || len(columns) == 0 || !call.IsAggregate() || !d.takesTables(blocks[0]) {
			continue
		}
		if relation := columns[0].Target.Relation; (relation == nil || relation.Select != blocks[0]) && !d.supply(blocks[0], columns[0], yield) {
			return
		}
	}
	if d.farFetched {
		slices.Values(d.guesses())(yield)
	}
}

// guesses lists the rare forms that can make a refused query right.
func (d draft) guesses() (guesses []string) {
	for _, expression := range nodes[Expression](d.query) {
		call, isCall := expression.(*Call)
		_, isSubquery := expression.(*Subquery)
		_, isTuple := expression.(*Tuple)
		switch {
		case isCall && call.IsAggregate() && d.isOpen(call):
			guesses = append(guesses, d.insert(call.End, "OVER ()"))
		case isCall && call.Over != nil && call.Over.Base != (Name{}):
			for _, block := range d.blocksAround(call) {
				if block.Windows == nil && d.isOpen(block) {
					guesses = append(guesses, d.insert(block.End, "WINDOW "+call.Over.Base.SQL(d.Dialect)+" AS ()"))
				}
			}
		case isTuple || isSubquery && widthOf(expression) > 1:
			d.rowWidth = widthOf(expression)
			if d.isOpen(expression) {
				guesses = append(guesses, d.insert(expression.Position().End, "= "+rowOfOnes(d.rowWidth)))
			}
		}
	}
	// A row value may lack parts, and max(a) a second argument that makes it no aggregate.
	for at := d.fixed; at < len(d.text); at++ {
		for count := 1; d.text[at] == ')' && count < max(d.rowWidth, 4); count++ {
			guesses = append(guesses, d.insert(at, strings.Repeat(", 1", count)))
		}
	}
	return guesses
}
