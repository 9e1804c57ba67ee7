package synthesize

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/sqlparse"
)

var (
	// logPrefix is what PostgreSQL's log and MySQL's general log put before a statement, and logLine any other line of theirs.
	logPrefix = regexp.MustCompile(`(?m)^.*\b(?:LOG: +(?:duration: [\d.]+ ms +)?(?:statement|execute [^:]*): |\d+ (?:Query|Execute)\t)`)
	logLine   = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d[ T]\d\d:.*$`)
	// statementStart is a word that opens a statement at the start of a line.
	statementStart = regexp.MustCompile(`(?im)^(?:SELECT|WITH|INSERT|UPDATE|DELETE|CREATE|DROP|ALTER|BEGIN|COMMIT|ROLLBACK|PRAGMA|SHOW|EXPLAIN)\b`)
)

// readLog returns the distinct statements of a text file, or those in the SQL field of a table.
func readLog(ctx context.Context, path string, dialect dataset.Dialect, reading ingest.Options) ([]string, error) {
	var statements []string
	if slices.Contains([]string{".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx"}, strings.ToLower(filepath.Ext(path))) {
		reading.DatabasesOptional = true
		source, err := ingest.Open(ctx, path, reading)
		if err != nil {
			return nil, err
		}
		defer source.Close()
		for example, err := range source.Examples() {
			if err != nil {
				return nil, err
			}
			statements = append(statements, sqlparse.Split(example.SQL, dialect)...)
		}
	} else {
		content, err := os.ReadFile(path)
		if err == nil {
			content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
		}
		if err != nil {
			return nil, err
		}
		statements = splitLog(string(content), dialect)
	}
	seen := map[string]bool{}
	statements = slices.DeleteFunc(statements, func(sql string) bool {
		defer func() { seen[sql] = true }()
		return seen[sql]
	})
	if len(statements) == 0 {
		return nil, fmt.Errorf("%s holds no statement", path)
	}
	return statements, nil
}

// splitLog splits at semicolons and, where they are left out, before a line that starts a statement.
func splitLog(text string, dialect dataset.Dialect) (statements []string) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if logPrefix.MatchString(text) {
		text = logLine.ReplaceAllString(logPrefix.ReplaceAllString(text, ";"), ";")
	}
	for _, piece := range sqlparse.Split(text, dialect) {
		start := 0
		for _, place := range statementStart.FindAllStringIndex(piece, -1) {
			if place[0] > 0 && isComplete(piece[start:place[0]], dialect) {
				statements = append(statements, sqlparse.Split(piece[start:place[0]], dialect)...)
				start = place[0]
			}
		}
		statements = append(statements, piece[start:])
	}
	return statements
}

// isComplete reports whether a SELECT on the next line cannot be a part of this text.
func isComplete(text string, dialect dataset.Dialect) bool {
	tokens, _ := sqlparse.Tokenize(text, dialect)
	depth, selects := 0, false
	for _, token := range tokens {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case token.Is("select") && depth == 0:
			selects = true
		}
	}
	if len(tokens) == 0 {
		return true
	}
	goesOn := slices.ContainsFunc([]string{"union", "intersect", "except", "all", "as", "explain"}, tokens[len(tokens)-1].Is)
	awaitsQuery := !selects && (tokens[0].Is("with") || tokens[0].Is("insert") && !slices.ContainsFunc(tokens, func(token sqlparse.Token) bool { return token.Is("values") }))
	return depth == 0 && !goesOn && !awaitsQuery
}

// logged reads a statement of the log, and gives its parameters values.
func (w *writer) logged(sql string) (query *sqlparse.Query, isChanged bool) {
	query, err := sqlparse.ParseResolved(sql, w.schema, w.dialect)
	if err != nil {
		refuse("%v", err)
	}
	for _, comparison := range find[*sqlparse.Binary](query) {
		c := w.columnOf(comparison.Left)
		require(c == nil || !c.isSecret() || isNull(comparison.Right), "it compares a secret")
	}
	if find[*sqlparse.Parameter](query) == nil {
		return query, false
	}
	for _, part := range find[*sqlparse.Query](query) {
		if _, isParameter := part.Limit.(*sqlparse.Parameter); isParameter {
			part.Limit = integer(pick(w.dice, []int{1, 3, 5}))
		}
	}
	w.redraw(query, 1)
	return query, true
}

// vary returns a query of the log with other values, and perhaps another column, direction, statistic or limit.
func (w *writer) vary(sql string) *sqlparse.Query {
	query, _ := w.logged(sql)
	if w.chance(0.5) {
		w.swapColumn(query)
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Query:
			if node.Limit != nil && node.Offset == nil && w.chance(0.4) {
				node.Limit = integer(pick(w.dice, []int{1, 1, 2, 3, 5, 10}))
			}
		case *sqlparse.Ordering:
			node.Descending = node.Descending != w.chance(0.3)
		case *sqlparse.Binary:
			if c := w.columnOf(node.Left); c != nil && c.isOrdered() && !c.timed && comparisons[node.Operator].time != "" && w.chance(0.3) {
				node.Operator = w.inequality()
			}
		}
		return true
	})
	if selection, ok := query.Body.(*sqlparse.Select); ok && selection.Having == nil && query.OrderBy == nil {
		for _, item := range those(selection.Items, func(item *sqlparse.SelectItem) bool { return aggregate(item.Expression) != nil }) {
			called := aggregate(item.Expression)
			if !called.Star && called.Name != "COUNT" && len(selection.Items) < 3 && w.columnOf(called.Arguments[0]) != nil && w.columnOf(called.Arguments[0]).isMeasure() && w.chance(0.3) {
				called.Name, item.Alias = w.say("{AVG|MAX|MIN}"), sqlparse.Name{}
			}
		}
	}
	w.resolve(query)
	w.redraw(query, 0.15)
	for _, part := range find[*sqlparse.Query](query) {
		if selection, ok := part.Body.(*sqlparse.Select); ok {
			w.guardRanking(w.readBlock(selection), part)
		}
	}
	return query
}

// swapColumn puts a like column of the same table in the place of one, wherever the query has it.
func (w *writer) swapColumn(query *sqlparse.Query) {
	references := those(find[*sqlparse.Column](query), func(reference *sqlparse.Column) bool { return w.columnOf(reference) != nil })
	used := each(references, func(reference *sqlparse.Column) *column { return w.columnOf(reference) })
	// What a product of two columns means is lost with either.
	for _, computed := range find[*sqlparse.Binary](query) {
		require(arithmetic[computed.Operator] == "", "it computes with columns")
	}
	old := pick(w.dice, those(used, func(c *column) bool { return c.isPlain() && c.parent == nil && !c.singles() }))
	next := pick(w.dice, those(old.table.columns, func(c *column) bool {
		return !slices.Contains(used, c) && c.role == old.role && c.isKind() == old.isKind() && c.isSummable() == old.isSummable() && len(c.values) > 0
	}))
	for i, reference := range references {
		if used[i] == old {
			reference.Name = sqlparse.NameIn(next.Name, w.dialect)
		}
	}
	// An alias may have named the old column.
	sqlparse.Rewrite(query, meaning)
	if selection, ok := query.Body.(*sqlparse.Select); ok {
		for _, item := range selection.Items {
			item.Alias = sqlparse.Name{}
		}
	}
	w.resolve(query)
	w.redraw(query, 0)
}
