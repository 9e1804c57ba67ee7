package transpile

import (
	"slices"

	"textsql/sqlparse"
)

// A block is the state of one SELECT while it is translated.
type block struct {
	source *sqlparse.Select
	outer  *block
	// aliases are the lower-case names of its tables in the translation.
	aliases []string
	// merged maps a left USING column to the right ones that stand in for it when it is NULL.
	merged map[sqlparse.Target][]*sqlparse.Column
	// filters hold for every row; deferred are those of them that move from ON to WHERE.
	filters, deferred []sqlparse.Expression
	grouping
}

// selectBlock translates a block and its ORDER BY. With cuts, a limit will follow.
func (t *translation) selectBlock(source *sqlparse.Select, orderBy []*sqlparse.Ordering, cuts bool) result {
	if source.DistinctOn != nil || source.Rollup {
		t.unsupported("DISTINCT ON or ROLLUP, which SQLite lacks")
	}
	b := &block{source: source, outer: t.block, merged: map[sqlparse.Target][]*sqlparse.Column{}}
	t.block = b
	defer func() { t.block = b.outer }()

	rows := &sqlparse.Select{From: t.source(source.From), Where: t.condition(source.Where)}
	for _, condition := range b.deferred {
		rows.Where = join(sqlparse.And, rows.Where, t.condition(condition))
	}
	b.filters = append(b.filters, conjuncts(source.Where)...)

	outputs := b.outputs()
	orderBy = slices.Clone(orderBy)
	for i, ordering := range orderBy {
		orderBy[i] = &sqlparse.Ordering{Expression: byNumber(ordering.Expression, outputs), Descending: ordering.Descending, Nulls: ordering.Nulls}
	}
	var translated result
	var keys, reading []sortKey
	project := func(from sqlparse.Select) {
		values := make([]value, len(outputs))
		for i, output := range outputs {
			values[i] = t.value(output.Expression)
		}
		translated, keys = newResult(&from, values), t.sortKeys(orderBy)
		if source.Distinct {
			reading = t.tieBreakers(orderBy)
		} else if cuts {
			keys = append(keys, t.tieBreakers(orderBy)...)
		}
		from.Having = t.condition(source.Having)
	}
	if isGrouped(source) {
		t.group(rows, outputs, orderBy, project, &translated)
	} else {
		project(*rows)
	}
	for i, output := range outputs {
		if output.Item.Alias.Text != "" {
			translated.first.Items[i].Alias = t.name(output.Item.Alias.Text)
		}
	}
	if source.Distinct {
		return t.distinct(translated, keys, reading)
	}
	translated.query.OrderBy = t.orderings(keys)
	return translated
}

// outputs is sqlparse.Outputs, with a bare star's columns as unqualified as the star.
func (b *block) outputs() []sqlparse.Output {
	outputs := sqlparse.Outputs(b.source)
	for i, output := range outputs {
		if star, ok := output.Item.Expression.(*sqlparse.Star); ok && star.Table == (sqlparse.Name{}) {
			column := output.Expression.(*sqlparse.Column)
			outputs[i].Expression = &sqlparse.Column{Name: column.Name, Target: column.Target}
		}
	}
	if len(outputs) == 0 {
		invalid("the select list has no known column")
	}
	return outputs
}

// byNumber replaces a key that is a column's number or alias by that column's expression.
func byNumber(key sqlparse.Expression, outputs []sqlparse.Output) sqlparse.Expression {
	switch key := key.(type) {
	case *sqlparse.Collate:
		return &sqlparse.Collate{Operand: byNumber(key.Operand, outputs), Collation: key.Collation}
	case *sqlparse.Column:
		if key.Target.Relation == nil {
			return key.Target.Item.Expression
		}
	}
	if position, ok := constantInteger(key); ok {
		return nth(outputs, position).Expression
	}
	return key
}

// tieBreakers make a limit cut at the same row on every engine.
func (t *translation) tieBreakers(orderBy []*sqlparse.Ordering) []sortKey {
	if !t.block.grouped {
		return t.scanOrder()
	}
	// SQLite forms groups in sorted order, and borrows the directions of an ORDER BY of the same length.
	keys := make([]sortKey, len(t.block.keys))
	for i, key := range t.block.keys {
		keys[i] = sortKey{value: t.folded(t.value(key)), descending: len(orderBy) == len(keys) && orderBy[i].Descending}
	}
	return keys
}

// distinct lets a block sort by what it does not select, as only SQLite does.
// Each row then sorts by the first, in the order of reading, of the rows that it stands for.
func (t *translation) distinct(translated result, keys, reading []sortKey) result {
	orderings := t.orderings(keys)
	selected, hasVariants := map[string]bool{}, false
	for _, output := range translated.outputs {
		hasVariants = hasVariants || !output.oneSpelling && t.ignoresCase(output.collation)
		selected[t.spelling(output)] = true
	}
	if !hasVariants && !slices.ContainsFunc(orderings, func(key *sqlparse.Ordering) bool { return !selected[t.spelling(value{Expression: key.Expression})] }) {
		translated.first.Distinct, translated.query.OrderBy = true, orderings
		return translated
	}
	// SQLite reads rows in the order of the keys only if that is the order of a table's own key.
	if len(reading) == 0 || len(keys) > 0 && t.spelling(keys[0].value) == t.spelling(reading[0].value) {
		reading = nil
	}
	width, all := len(translated.outputs), slices.Concat(reading, keys)
	for _, key := range all {
		translated.outputs = append(translated.outputs, key.value)
	}
	translated.store()
	numbered := t.wrap(translated, len(translated.outputs))
	rebase := func(on result) {
		for i := range all {
			all[i].Expression = on.outputs[width+i].Expression
		}
	}
	rebase(numbered)
	over := &sqlparse.Window{PartitionBy: expressions(convertAll(slices.Clone(numbered.outputs[:width]), t.folded)), OrderBy: t.orderings(all)}
	t.requireOrder(over)
	numbered.outputs = append(numbered.outputs, of(integer, &sqlparse.Call{Name: "ROW_NUMBER", Over: over}))
	numbered.store()
	firsts := t.wrap(numbered, len(numbered.outputs))
	rebase(firsts)
	firsts.first.Where = join(sqlparse.Equal, firsts.outputs[len(firsts.outputs)-1].Expression, integerValue(1).Expression)
	firsts.query.OrderBy = t.orderings(slices.Concat(all[len(reading):], all[:len(reading)]))
	firsts.outputs, firsts.first.Items = firsts.outputs[:width], firsts.first.Items[:width]
	return firsts
}
