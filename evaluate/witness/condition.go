package witness

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// A test is a condition on a single column, such as year > 2000 or max(name) LIKE 'A%'.
type test struct {
	reference *sqlparse.Column
	column    *column
	// sql is the condition on a column called v, less any aggregate.
	sql   string
	holds map[dataset.Value]bool
}

// The limits keep a query of thousands of conditions or constants from costing their square.
const (
	maxTests      = 64
	maxCandidates = 256
	maxGroupSize  = 400
)

func isCondition(node sqlparse.Node) bool {
	switch node := node.(type) {
	case *sqlparse.Binary:
		return node.Operator.IsComparison() || node.Operator == sqlparse.Is || node.Operator == sqlparse.IsNot
	case *sqlparse.Like, *sqlparse.Between, *sqlparse.In:
		return true
	}
	return false
}

// findTests gathers the tests and their constants, and asks SQLite which values pass which.
func (p *Plan) findTests(ctx context.Context) error {
	var tests []*test
	for _, query := range p.queries {
		sqlparse.Walk(query, func(node sqlparse.Node) bool {
			if common, ok := node.(*sqlparse.CommonTable); ok {
				return common.Used
			}
			if isCondition(node) && len(tests) < maxTests {
				if found := p.readTest(node.(sqlparse.Expression)); found != nil {
					p.tests[node.(sqlparse.Expression)], tests = found, append(tests, found)
				}
			}
			return true
		})
	}
	var candidates []dataset.Value
	var rows [][]dataset.Value
	var script strings.Builder
	for _, t := range tests {
		for _, value := range p.candidates(t.column) {
			if len(candidates) < maxCandidates && !slices.Contains(candidates, value) {
				candidates, rows = append(candidates, value), append(rows, []dataset.Value{value})
			}
		}
	}
	script.WriteString("CREATE TABLE candidates (v);\n")
	writeRows(&script, "candidates", rows, 0)
	for i, t := range tests {
		definition := strings.TrimPrefix(t.column.definition, quote(t.column.Name))
		fmt.Fprintf(&script, "CREATE TABLE test%d (v %s); INSERT INTO test%[1]d SELECT v FROM candidates;\n", i, definition)
	}
	trial, err := engine.BuildSQLite(ctx, script.String())
	if err != nil {
		return err
	}
	defer trial.Close()
	for i, t := range tests {
		// A test that fails to run passes no value, and chance decides.
		if result, err := trial.Query(ctx, fmt.Sprintf("SELECT %s FROM test%d", t.sql, i), engine.Limits{}); err == nil {
			for row, cells := range result.Rows {
				t.holds[candidates[row]] = cells[0] == int64(1)
			}
		}
	}
	return ctx.Err()
}

func (p *Plan) candidates(c *column) []dataset.Value {
	values := slices.Concat(p.constants[c], c.samples)
	if c.hasNulls {
		values = append(values, nil)
	}
	return values
}

// readTest returns nil for a condition on several columns or on none.
func (p *Plan) readTest(condition sqlparse.Expression) *test {
	var reference *sqlparse.Column
	var literals []*sqlparse.Literal
	single, counts := true, false
	sqlparse.Walk(condition, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Query:
			single = false
			return false
		case *sqlparse.Literal:
			literals = append(literals, node)
		case *sqlparse.Call:
			counts = counts || node.Name == "COUNT"
		case *sqlparse.Column:
			if node.Target.Item != nil {
				counts = counts || isCount(node.Target.Item.Expression)
			}
			single = single && (reference == nil || reference.Target == node.Target)
			reference = node
		}
		return true
	})
	if counts {
		for _, literal := range literals {
			if size, err := strconv.Atoi(literal.Value); err == nil && size >= 0 && size < maxGroupSize {
				p.sizes = append(p.sizes, size)
			}
		}
	}
	if counts || !single || reference == nil {
		return nil
	}
	origins := p.origins(reference, 0)
	if len(origins) == 0 {
		return nil
	}
	found := &test{reference: reference, column: p.columnOf(origins[0]), sql: onColumnV(condition), holds: map[dataset.Value]bool{}}
	for _, literal := range literals {
		for _, value := range around(literal, condition, found.column) {
			if known := p.constants[found.column]; len(known) < maxCandidates && !slices.Contains(known, value) {
				p.constants[found.column] = append(known, value)
			}
		}
	}
	return found
}

func isCount(expression sqlparse.Expression) bool {
	call, ok := expression.(*sqlparse.Call)
	return ok && call.Name == "COUNT"
}

// onColumnV rewrites a copy of a test for a group of one row.
func onColumnV(condition sqlparse.Expression) string {
	duplicate, err := sqlparse.Parse("SELECT "+sqlparse.Print(condition, dataset.SQLite), dataset.SQLite)
	if err != nil {
		return "0"
	}
	item := duplicate.Body.(*sqlparse.Select).Items[0]
	sqlparse.Rewrite(item, func(expression sqlparse.Expression) sqlparse.Expression {
		switch expression := expression.(type) {
		case *sqlparse.Column:
			return &sqlparse.Column{Name: sqlparse.Name{Text: "v"}}
		case *sqlparse.Call:
			if expression.IsAggregate() && len(expression.Arguments) > 0 {
				return expression.Arguments[0]
			}
		}
		return expression
	})
	return sqlparse.Print(item.Expression, dataset.SQLite)
}

// around returns a constant and its neighbours, in forms that the column could hold.
func around(literal *sqlparse.Literal, condition sqlparse.Expression, c *column) (values []dataset.Value) {
	if literal.Kind != sqlparse.NumberLiteral && literal.Kind != sqlparse.StringLiteral || strings.ContainsRune(literal.Value, 0) {
		return nil
	}
	text := literal.Value
	if _, isPattern := condition.(*sqlparse.Like); isPattern {
		for _, filling := range []string{"", "x"} {
			values = append(values, strings.NewReplacer("%", filling, "*", filling, "_", "y", "?", "y").Replace(text))
		}
		return append(values, "z"+text)
	}
	hasDates, isEquality := false, false
	sqlparse.Walk(condition, func(node sqlparse.Node) bool {
		if call, ok := node.(*sqlparse.Call); ok && call.Name == "STRFTIME" {
			hasDates = true
		}
		return true
	})
	if comparison, ok := condition.(*sqlparse.Binary); ok {
		isEquality = comparison.Operator == sqlparse.Equal || comparison.Operator == sqlparse.NotEqual
	}
	number, isNumber := readNumber(text)
	switch {
	case !isNumber || math.Abs(number) > 1e15:
		values = append(values, text)
		if !isEquality && text != "" {
			values = append(values, text+"1", strings.ToValidUTF8(text[:len(text)-1], ""))
		}
	case hasDates:
		for _, year := range []float64{number - 1, number, number + 1} {
			values = append(values, fmt.Sprintf("%04.0f-06-15", year))
		}
		values = append(values, "2015-"+text+"-15")
	default:
		if literal.Kind == sqlparse.StringLiteral {
			values = append(values, text)
		}
		affinity := dataset.AffinityOf(c.Type)
		if affinity == dataset.Real || number != math.Trunc(number) && (isEquality || affinity != dataset.Integer) {
			values = append(values, number, number+0.5)
		}
		values = append(values, int64(number)-1, int64(number), int64(number)+1)
		if strings.Contains(sqlparse.Print(condition, dataset.SQLite), "-"+text) {
			values = append(values, -int64(number)-1, -int64(number), -int64(number)+1)
		}
	}
	return values
}
