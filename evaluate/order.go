package evaluate

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// The gold is asked for tieWindow rows past its limit, and for tieWindow times
// as many if the tie at the cut goes on. Beyond that, only that tie is fetched.
const tieWindow = 64

// A goldOrder is what a gold says about the order of its rows.
type goldOrder struct {
	// limited tells that the gold may return only a part of its rows.
	ordered, limited bool
	// query is nil where ties cannot be found, or once they have been.
	query *sqlparse.Query
	keyed keyedQuery
	found *expectation
	// partial tells that the last group of found goes on, and unknown that there may be ties which cannot be had.
	partial, unknown bool
}

func readOrder(sql string, dialect dataset.Dialect) *goldOrder {
	query, err := sqlparse.Parse(sql, dialect)
	if err != nil {
		limited := slices.ContainsFunc(tokenize(sql, dialect), func(token sqlparse.Token) bool {
			return slices.ContainsFunc([]string{"limit", "offset", "fetch", "top"}, token.Is)
		})
		return &goldOrder{ordered: mentionsOrder(sql), limited: limited, unknown: true}
	}
	outer := outermost(query)
	order := &goldOrder{ordered: len(outer.OrderBy) > 0, limited: outer.Limit != nil || outer.Offset != nil}
	// Under a bare LIMIT every row ties, unless the gold leans on a subquery's order.
	if order.ordered || order.limited && !ordersAnywhere(query) {
		order.query = query
	}
	return order
}

// outermost looks through parentheses around a whole query.
func outermost(query *sqlparse.Query) *sqlparse.Query {
	if inner, ok := query.Body.(*sqlparse.Query); ok && len(query.OrderBy) == 0 && query.Limit == nil && query.Offset == nil {
		return outermost(inner)
	}
	return query
}

func ordersAnywhere(query *sqlparse.Query) (found bool) {
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		if inner, ok := node.(*sqlparse.Query); ok && len(inner.OrderBy) > 0 {
			found = true
		}
		return !found
	})
	return found
}

// ties returns the right answers, or nil if the gold's own rows are the only one known.
func (o *goldOrder) ties(ctx context.Context, judge Judge, database engine.Database, gold *engine.Result) (*expectation, error) {
	query := o.query
	if query == nil || len(gold.Rows) == 0 {
		return o.found, nil
	}
	schema, err := database.Schema(ctx)
	if err != nil {
		return nil, err
	}
	o.query, o.unknown = nil, true
	keyed, ok := addKeys(query, schema, database.Dialect(), len(gold.Columns))
	if !ok {
		return nil, nil
	}
	expected, whole, err := keyed.fetch(ctx, judge.forTies(), database, len(gold.Rows))
	if err != nil || len(expected.groups) == 0 {
		return nil, err
	}
	o.keyed, o.partial, o.unknown = keyed, !whole, false
	if whole && len(expected.rows) == len(expected.groups) {
		return nil, nil
	}
	// A gold that is no right answer by its own keys, as under a random order, has no ties to trust.
	if m := newMatcher(expected, gold.Rows, len(gold.Columns), Tolerance); whole && !m.pairsRows(m.identity()) {
		o.unknown = true
		return nil, nil
	}
	o.found = &expected
	return o.found, nil
}

// A keyedQuery is a gold that also returns its sort keys.
type keyedQuery struct {
	query *sqlparse.Query
	// width is the number of the gold's own columns, which come first.
	width    int
	keys     []sortKey
	distinct bool
	// Of the rows fetched, last is the last, and before holds those ahead of the tie at the cut.
	fetched int
	last    row
	before  []row
}

type sortKey struct {
	column    int
	collation string
	// ignoreCase is settled by the key's own COLLATE, or by asking the engine.
	ignoreCase, settled bool
}

// addKeys changes query. It reports false if some key cannot be fetched.
func addKeys(query *sqlparse.Query, schema *dataset.Schema, dialect dataset.Dialect, width int) (keyedQuery, bool) {
	if sqlparse.ResolveAccepted(query, schema, dialect) != nil {
		return keyedQuery{}, false
	}
	keyed := keyedQuery{query: query, width: width}
	outer := outermost(query)
	block, isBlock := outer.Body.(*sqlparse.Select)
	next := width
	for _, ordering := range outer.OrderBy {
		expression, key := ordering.Expression, sortKey{column: -1}
		if collate, ok := expression.(*sqlparse.Collate); ok {
			expression, key.ignoreCase, key.settled = collate.Operand, strings.EqualFold(collate.Collation.Text, "nocase"), true
			key.collation = collate.Collation.Text
		}
		if ordinal, ok := sqlparse.WholeNumber(expression); ok {
			key.column = ordinal - 1
		} else if isBlock {
			block.Items = append(block.Items, keyItem(expression))
			key.column, keyed.distinct = next, block.Distinct && block.DistinctOn == nil
			next++
		} else if column, ok := expression.(*sqlparse.Column); ok {
			key.column = column.Target.Position
		}
		if key.column < 0 || key.column >= next {
			return keyedQuery{}, false
		}
		keyed.keys = append(keyed.keys, key)
	}
	return keyed, true
}

func numberLiteral(number int) *sqlparse.Literal {
	return &sqlparse.Literal{Kind: sqlparse.NumberLiteral, Value: strconv.Itoa(number)}
}

// keyItem makes a sort key fit for the select list, which cannot see its own aliases.
func keyItem(key sqlparse.Expression) *sqlparse.SelectItem {
	item := &sqlparse.SelectItem{Expression: key}
	sqlparse.Rewrite(item, func(expression sqlparse.Expression) sqlparse.Expression {
		if column, ok := expression.(*sqlparse.Column); ok && column.Target.Relation == nil && column.Target.Item != nil {
			return column.Target.Item.Expression
		}
		return expression
	})
	return item
}

// fetch returns the groups of tied rows from which the gold took count rows, or none if
// they cannot be had. It reports whether the last group is whole.
func (k *keyedQuery) fetch(ctx context.Context, judge Judge, database engine.Database, count int) (expected expectation, whole bool, err error) {
	outer := outermost(k.query)
	offset, knownOffset := sqlparse.WholeNumber(outer.Offset)
	if outer.Offset != nil && !knownOffset {
		return expectation{}, false, nil
	}
	limited := outer.Limit != nil || outer.Offset != nil
	for extra := tieWindow; ; extra *= tieWindow {
		limit := offset + count + extra
		if limited {
			outer.Limit = numberLiteral(limit)
			outer.Offset, outer.Percent, outer.WithTies = nil, false, false
		}
		keyed, err := judge.run(ctx, database, sqlparse.Print(k.query, database.Dialect()))
		if err != nil || keyed.failure != nil {
			return expected, false, err
		}
		if err := k.settleCase(ctx, judge, database, keyed.result); err != nil {
			return expected, false, err
		}
		expected, whole = k.group(keyed.result.Rows, offset, offset+count)
		whole = whole || !limited || len(keyed.result.Rows) < limit
		if whole || extra > tieWindow && len(expected.groups) > 0 {
			return expected, whole, nil
		}
	}
}

// settleCase asks the engine whether a key ignores case, once two neighbours differ in nothing else.
// No catalog gives an expression's collation, but a set operation takes that of a column over a literal's.
func (k *keyedQuery) settleCase(ctx context.Context, judge Judge, database engine.Database, result *engine.Result) error {
	for i := range k.keys {
		key := &k.keys[i]
		for at := 1; at < len(result.Rows) && !key.settled; at++ {
			if !differInCase(result.Rows[at-1][key.column], result.Rows[at][key.column]) {
				continue
			}
			names := columnNames("c", len(result.Columns))
			probe, err := judge.run(ctx, database, fmt.Sprintf("WITH textsql_keyed(%s) AS (%s) SELECT %s FROM textsql_keyed WHERE 0 = 1 UNION SELECT 'a' UNION SELECT 'A'",
				strings.Join(names, ", "), sqlparse.Print(k.query, database.Dialect()), names[key.column]))
			if err != nil {
				return err
			}
			key.ignoreCase, key.settled = probe.failure == nil && len(probe.result.Rows) == 1, true
		}
	}
	return nil
}

func differInCase(a, b dataset.Value) bool {
	first, _ := a.(string)
	second, _ := b.(string)
	return first != second && strings.EqualFold(first, second)
}

// group splits rows where their keys change, and keeps the groups that overlap
// the positions [from, to). It reports whether a row beyond them was seen.
func (k *keyedQuery) group(fetched []row, from, to int) (expected expectation, whole bool) {
	rows := fetched
	if k.distinct {
		// The added keys have brought back rows that DISTINCT removed.
		rows = distinctBy(rows, k.width)
	}
	if len(rows) < to {
		return expectation{}, false
	}
	end := 0
	for start := 0; start < to; start = end {
		k.before = rows[:start]
		for end = start + 1; end < len(rows) && k.tied(rows[start], rows[end]); end++ {
		}
		if take := min(end, to) - max(start, from); take > 0 {
			expected.groups = append(expected.groups, group{int32(end - start), int32(take)})
			for _, cells := range rows[start:end] {
				expected.rows = append(expected.rows, cells[:k.width])
			}
		}
	}
	k.fetched, k.last = len(fetched), fetched[len(fetched)-1]
	return expected, end < len(rows) || !k.tied(rows[len(k.before)], k.last)
}

func (k *keyedQuery) tied(a, b row) bool {
	for _, key := range k.keys {
		if key.ignoreCase && differInCase(a[key.column], b[key.column]) {
			continue
		}
		if !sameCell(a[key.column], b[key.column], lastBits) {
			return false
		}
	}
	return true
}
