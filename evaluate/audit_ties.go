package evaluate

import (
	"context"
	"fmt"
	"slices"

	"textsql/engine"
	"textsql/sqlparse"
)

// standalone returns the SQL of a part of root, with the common tables that it may use.
func standalone(root, part *sqlparse.Query, database engine.Database) string {
	alone := *part
	if part != root && len(part.With) == 0 {
		end := slices.IndexFunc(root.With, func(common *sqlparse.CommonTable) bool { return common.End >= part.End })
		if end < 0 {
			end = len(root.With)
		}
		alone.With, alone.Recursive = root.With[:end], root.Recursive && end > 0
	}
	return sqlparse.Print(&alone, database.Dialect())
}

// A cut is a tie of which a limit keeps only a part.
type cut struct {
	rows []row
	kept int
	// partial tells that the tie has more rows than these.
	partial bool
}

// cuts returns the ties that the limit of a part of root cuts. A correlated subquery cannot run alone, and has none.
func (j Judge) cuts(ctx context.Context, database engine.Database, root, part *sqlparse.Query) (cuts []cut, err error) {
	if part.Limit == nil && part.Offset == nil || part.WithTies {
		return nil, nil
	}
	alone, err := j.run(ctx, database, standalone(root, part, database))
	if err != nil || alone.failure != nil {
		return nil, err //nolint:nilerr // see above
	}
	order := readOrder(alone.sql, database.Dialect())
	ties, err := order.ties(ctx, j, database, alone.result)
	if ties == nil {
		return nil, err
	}
	rows := ties.rows
	for i, tie := range ties.groups {
		if tie.take < tie.size {
			cuts = append(cuts, cut{rows[:tie.size], int(tie.take), order.partial && i == len(ties.groups)-1})
		}
		rows = rows[tie.size:]
	}
	return cuts, nil
}

// cutTie describes a limit or a DISTINCT ON that keeps some of several tied rows that differ.
func (a *auditor) cutTie(ctx context.Context, root *sqlparse.Query, node sqlparse.Node) (string, error) {
	query, ok := node.(*sqlparse.Query)
	if !ok {
		return "", nil
	}
	cuts, err := a.judge.cuts(ctx, a.database, root, query)
	if err != nil {
		return "", err
	}
	for _, tie := range cuts {
		size := fmt.Sprint(len(tie.rows))
		if tie.partial {
			size = fmt.Sprint("over ", len(tie.rows)-1)
		}
		if choices := distinctRows(tie.rows); len(choices) > 1 {
			return fmt.Sprintf("the limit keeps %d of %s tied rows, such as %s and %s", tie.kept, size, rowLiteral(choices[0]), rowLiteral(choices[1])), nil
		}
	}
	if block, ok := query.Body.(*sqlparse.Select); ok && len(block.DistinctOn) > 0 {
		return a.distinctOnTie(ctx, standalone(root, query, a.database), len(sqlparse.Outputs(query)))
	}
	return "", nil
}

// distinctOnTie runs the query without its DISTINCT ON, and looks for a row that could as well be the first of its group.
func (a *auditor) distinctOnTie(ctx context.Context, sql string, width int) (string, error) {
	dialect := a.database.Dialect()
	query, err := sqlparse.Parse(sql, dialect)
	if err != nil {
		return "", nil //nolint:nilerr // the engine ran it, so the gold is not at fault
	}
	block := query.Body.(*sqlparse.Select)
	var grouping []*sqlparse.Ordering
	for _, expression := range block.DistinctOn {
		grouping = append(grouping, &sqlparse.Ordering{Expression: expression})
	}
	block.Distinct, block.DistinctOn = false, nil
	query.OrderBy, query.Limit, query.Offset = slices.Concat(grouping, query.OrderBy), nil, nil
	keyed, ok := addKeys(query, a.schema, dialect, width)
	if !ok {
		return "", nil
	}
	// An added key makes its name ambiguous, which its position is not.
	for i, key := range keyed.keys {
		if key.collation == "" {
			query.OrderBy[i].Expression = numberLiteral(key.column + 1)
		}
	}
	all, err := a.judge.forTies().run(ctx, a.database, sqlparse.Print(query, dialect))
	if err != nil || all.failure != nil {
		return "", err //nolint:nilerr // a table too large to read is not judged
	}
	group := keyedQuery{keys: keyed.keys[:len(grouping)]}
	var first row
	for _, cells := range all.result.Rows {
		if first == nil || !group.tied(first, cells) {
			first = cells
		} else if keyed.tied(first, cells) && !sameList([]row{first[:width]}, []row{cells[:width]}, 0) {
			return fmt.Sprintf("DISTINCT ON keeps one of several tied rows, such as %s and %s", rowLiteral(first[:width]), rowLiteral(cells[:width])), nil
		}
	}
	return "", nil
}
