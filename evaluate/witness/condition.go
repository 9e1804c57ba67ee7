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
				if found := p.readTest(node.(sqlparse.Expression), query == p.gold); found != nil {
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

func (p *Plan) findRanked() {
	p.ranked = map[*column]bool{}
	mark := func(key sqlparse.Expression) {
		for _, cell := range p.origins(key, 0) {
			p.ranked[p.columnOf(cell)] = true
		}
	}
	for _, query := range p.queries {
		sqlparse.Walk(query, func(node sqlparse.Node) bool {
			var order []*sqlparse.Ordering
			switch node := node.(type) {
			case *sqlparse.CommonTable:
				return node.Used
			case *sqlparse.Query:
				if node.Limit != nil {
					order = node.OrderBy
				}
			case *sqlparse.Window:
				order = node.OrderBy
			case *sqlparse.Call:
				if node.Name == "MIN" || node.Name == "MAX" {
					mark(node)
				}
			}
			if len(order) == 1 {
				mark(order[0].Expression)
			}
			return true
		})
	}
}

func (p *Plan) candidates(c *column) []dataset.Value {
	values := slices.Concat(p.constants[p.roots[c]], p.roots[c].samples)
	if c.hasNulls {
		values = append(values, nil)
	}
	return values
}

// readTest returns nil for a condition on several columns or on none.
func (p *Plan) readTest(condition sqlparse.Expression, inGold bool) *test {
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
		p.addConstants(p.roots[found.column], literal, condition, inGold)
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

// addConstants keeps those of a constant and its neighbours that the column could hold.
func (p *Plan) addConstants(c *column, literal *sqlparse.Literal, condition sqlparse.Expression, inGold bool) {
	if literal.Kind != sqlparse.NumberLiteral && literal.Kind != sqlparse.StringLiteral || strings.ContainsRune(literal.Value, 0) {
		return
	}
	for i, text := range around(literal.Value, condition, c.form) {
		value, fits := c.form.fit(text)
		// A column that has 'Kyle' does not also have 'kyle'.
		isRespelled := func(other dataset.Value) bool {
			known, _ := other.(string)
			return known != text && strings.EqualFold(known, text)
		}
		fits = fits && !slices.ContainsFunc(c.values, isRespelled) && !slices.ContainsFunc(p.constants[c], isRespelled)
		if !fits && inGold {
			value, fits = askedFor(c, text, i == 0, condition)
		}
		if known := p.constants[c]; fits && len(known) < maxCandidates && !slices.Contains(known, value) {
			p.constants[c] = append(known, value)
		}
	}
}

// askedFor takes the gold's word that a column can hold a text that it equals, or a negative number.
func askedFor(c *column, text string, isExact bool, condition sqlparse.Expression) (dataset.Value, bool) {
	isEqualled := isExact && isEquality(condition) && !strings.Contains(onColumnV(condition), "(v")
	switch f := c.form.(type) {
	case *words:
		return text, isEqualled
	case *numbers:
		// In an empty table only the declared type speaks for numbers, and SQLite does not enforce it.
		if _, isNumber := readNumber(text); !isNumber && len(c.values) == 0 && !c.hasNulls && !c.isKey {
			return text, isEqualled
		}
		signed := *f
		signed.low = -1
		if sql := onColumnV(condition); strings.HasPrefix(text, "-") && (sql == "v < 0" || sql == "0 > v" || strings.Contains(sql, " -")) {
			return signed.fit(text)
		}
	}
	return nil, false
}

func isEquality(condition sqlparse.Expression) bool {
	_, isList := condition.(*sqlparse.In)
	comparison, ok := condition.(*sqlparse.Binary)
	return isList || ok && (comparison.Operator == sqlparse.Equal || comparison.Operator == sqlparse.NotEqual)
}

// around returns a constant, and then its neighbours.
func around(constant string, condition sqlparse.Expression, f form) (texts []string) {
	fill := func(filling string) string {
		return strings.NewReplacer("%", filling, "*", filling, "_", "y", "?", "y").Replace(constant)
	}
	_, isPattern := condition.(*sqlparse.Like)
	number, isNumber := readNumber(constant)
	switch f := f.(type) {
	case *dates:
		return f.around(strings.Trim(constant, "%*_?"))
	case *words:
		if isPattern && f.shape != "" {
			return overlays(f.real[0], fill(""))
		}
		isNumber = false
	case *numbers:
		if isPattern {
			return []string{fill(""), fill("1"), fill("00"), "1" + fill("")}
		}
	}
	switch {
	case isPattern:
		return []string{fill(""), fill("x"), "z" + fill("")}
	case isNumber && math.Abs(number) < 1e15:
		whole := math.Trunc(number)
		for _, near := range []float64{number, number + 0.5, whole - 1, whole, whole + 1} {
			texts = append(texts, spellOut(near))
			if near != 0 && strings.Contains(sqlparse.Print(condition, dataset.SQLite), "-"+constant) {
				texts = append(texts, spellOut(-near))
			}
		}
		return texts
	case isEquality(condition) || constant == "":
		return []string{constant}
	}
	return []string{constant, constant + "a", strings.ToValidUTF8(constant[:len(constant)-1], "")}
}
