package transpile

import "textsql/sqlparse"

// A sortKey is a translated ORDER BY key, with SQLite's meaning.
type sortKey struct {
	value
	descending bool
	nulls      sqlparse.NullOrder
}

func (t *translation) sortKeys(orderings []*sqlparse.Ordering) []sortKey {
	var keys []sortKey
	for _, ordering := range orderings {
		v, stated := t.collated(ordering.Expression)
		keys = append(keys, sortKey{t.foldIf(t.ignoresCase(stated, v.collation), v), ordering.Descending, ordering.Nulls})
	}
	return keys
}

func isConstant(v value) bool {
	_, isNumber := constantNumber(v.Expression)
	_, isLiteral := v.Expression.(*sqlparse.Literal)
	return isNumber || isLiteral
}

// orderings sorts NULL lowest, and numbers before text. It leaves out constant
// and repeated keys, which change nothing and which some engines refuse.
func (t *translation) orderings(keys []sortKey) []*sqlparse.Ordering {
	var orderings []*sqlparse.Ordering
	seen := map[string]bool{}
	for _, key := range keys {
		spelling := t.spelling(key.value)
		if isConstant(key.value) || seen[spelling] {
			continue
		}
		seen[spelling] = true
		nullsFirst := key.nulls == sqlparse.NullsFirst || key.nulls == sqlparse.NullsDefault && !key.descending
		nulls := sqlparse.NullsDefault
		switch firstByDefault := key.descending == t.nullsSortHigh; {
		case key.notNull || nullsFirst == firstByDefault:
		case !t.nullsSortHigh: // these engines also lack NULLS FIRST and NULLS LAST
			orderings = append(orderings, &sqlparse.Ordering{Expression: t.form("is_null", key.value), Descending: nullsFirst})
		case nullsFirst:
			nulls = sqlparse.NullsFirst
		default:
			nulls = sqlparse.NullsLast
		}
		if key.kind == mixed {
			orderings = append(orderings, &sqlparse.Ordering{Expression: t.rankOfMixed(key.value), Descending: key.descending, Nulls: nulls})
		}
		orderings = append(orderings, &sqlparse.Ordering{Expression: key.Expression, Descending: key.descending, Nulls: nulls})
	}
	return orderings
}

// anyOrder is an ORDER BY that orders nothing.
func (t *translation) anyOrder() []*sqlparse.Ordering {
	constant := &sqlparse.Select{Items: []*sqlparse.SelectItem{{Expression: nullValue().Expression}}, From: t.noTable()}
	return []*sqlparse.Ordering{{Expression: &sqlparse.Subquery{Query: &sqlparse.Query{Body: constant}}}}
}

// scanOrder sorts the block's rows by the keys of its tables. SQLite leaves the
// order of ties open, but most often reads rows so; and it is the same on every engine.
func (t *translation) scanOrder() []sortKey {
	var keys []sortKey
	for _, source := range t.block.source.Relations {
		if source.Table == nil {
			return nil // a subquery may bring an order of its own
		}
		for _, position := range t.relations[source].key {
			if key := t.column(source.Reference(position)); key.kind != foreign {
				key.notNull = len(t.block.source.Relations) == 1
				keys = append(keys, sortKey{value: key})
			}
		}
	}
	return keys
}

// limit puts the source's LIMIT and OFFSET on a translated query.
func (t *translation) limit(translated, source *sqlparse.Query, use usage) {
	count := func(expression sqlparse.Expression) sqlparse.Expression {
		if n, isConstant := constantInteger(expression); expression == nil || isConstant && n < 0 {
			return nil
		}
		v := t.asInteger(t.value(expression))
		if !isConstant(v) && t.constantLimits {
			t.unsupported("a LIMIT or OFFSET that is not a constant")
		}
		return v.Expression
	}
	translated.Limit, translated.Offset = count(source.Limit), count(source.Offset)
	if n, isConstant := constantInteger(translated.Limit); use == firstRow && (!isConstant || n > 1) {
		translated.Limit = integerValue(1).Expression
	}
	switch unlimited := translated.Limit == nil && translated.Offset == nil; {
	case unlimited && use == nested:
		translated.OrderBy = nil
	case !t.offsetNeedsOrder:
	case unlimited && use != outermost && translated.OrderBy != nil:
		translated.Offset = integerValue(0).Expression
	case translated.Offset != nil && translated.OrderBy == nil:
		translated.OrderBy = t.anyOrder()
	}
}
