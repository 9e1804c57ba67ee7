package synthesize

import (
	"slices"
	"strings"

	"textsql/sqlparse"
)

// A writer makes the query of one pair.
type writer struct {
	*catalog
	dice
	// unused holds the columns that no pair has yet.
	unused map[*column]bool
	// blanks counts the constants that wait for a value.
	blanks int
}

func (c *catalog) resolve(query *sqlparse.Query) {
	if err := sqlparse.Resolve(query, c.schema, c.dialect); err != nil {
		refuse("%v", err)
	}
}

// finish gives a query its values, and makes it mean on its engine what its question will say.
func (w *writer) finish(query *sqlparse.Query) []drawn {
	w.resolve(query)
	drawn := w.redraw(query, 0)
	for _, literal := range find[*sqlparse.Literal](query) {
		require(!strings.HasPrefix(literal.Value, blankMark), "a column has no value to quote")
	}
	for _, part := range find[*sqlparse.Query](query) {
		for _, arm := range sqlparse.Arms(part.Body) {
			if selection, ok := arm.(*sqlparse.Select); ok {
				w.finishBlock(w.readBlock(selection), part)
			}
		}
	}
	for _, membership := range find[*sqlparse.In](query) {
		// NOT IN finds nothing once its list has a NULL.
		if membership.Not && membership.Query != nil {
			selection, ok := membership.Query.Body.(*sqlparse.Select)
			require(ok, "it negates a set operation")
			w.leaveOutNulls(selection, selection.Items[0].Expression)
		}
	}
	w.resolve(query)
	return drawn
}

func (w *writer) finishBlock(b *block, query *sqlparse.Query) {
	w.regroup(b)
	w.guardRanking(b, query)
	if len(b.members) == 1 && b.correlation == nil {
		for _, reference := range findOwn[*sqlparse.Column](query) {
			if b.memberOf(reference) != nil {
				reference.Table = sqlparse.Name{}
			}
		}
	}
}

// regroup groups a table's rows by its key, whichever column stood for that.
func (w *writer) regroup(b *block) {
	m := b.grouped()
	if m == nil || m.key == nil {
		return
	}
	key := m.relation.Reference(m.key.position)
	key.Table, key.Name = sqlparse.NameIn(m.relation.Name, w.dialect), sqlparse.NameIn(m.key.Name, w.dialect)
	if alias := m.relation.Source.(*sqlparse.TableName).Alias; alias.Text != "" {
		key.Table = alias
	}
	b.GroupBy = []expression{key}
	for _, item := range selected(b.Select) {
		owner, c := b.locate(item)
		if dialects[w.dialect].groupsStrictly && c != nil && c != m.key && (owner != m || len(m.PrimaryKey) == 0) {
			b.GroupBy = append(b.GroupBy, item)
		}
	}
}

// guardRanking keeps an unknown value from passing for the lowest or the most common.
func (w *writer) guardRanking(b *block, query *sqlparse.Query) {
	if query.Limit == nil || len(query.OrderBy) == 0 {
		return
	}
	if first := query.OrderBy[0]; first.Descending == dialects[w.dialect].nullsSortHigh {
		for _, reference := range find[*sqlparse.Column](b.key(first.Expression)) {
			w.leaveOutNulls(b.Select, reference)
		}
	}
	if b.grouped() == nil {
		for _, key := range b.GroupBy {
			w.leaveOutNulls(b.Select, key)
		}
	}
}

func (w *writer) leaveOutNulls(selection *sqlparse.Select, e expression) {
	c := w.columnOf(e)
	isNarrowed := slices.ContainsFunc(operands(selection.Where, sqlparse.And), func(condition expression) bool {
		comparison, ok := condition.(*sqlparse.Binary)
		return ok && w.columnOf(comparison.Left) == c
	})
	if c != nil && c.nullable && c != c.table.key && !isNarrowed {
		selection.Where = and(selection.Where, binary(e, sqlparse.IsNot, null()))
	}
}
