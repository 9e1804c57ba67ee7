package evaluate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// forTies returns the judge that fetches ties. Its queries are not the user's, and
// do more than the gold, so the limits that the gold has met must not decide a verdict.
func (j Judge) forTies() Judge {
	j.Limits = engine.Limits{Timeout: max(2*j.Limits.Timeout, 2*engine.DefaultTimeout), Rows: max(j.Limits.Rows, engine.DefaultRows)}
	return j
}

// accepts reports whether predicted is another choice among the gold's tied rows, and whether that is known.
func (o *goldOrder) accepts(ctx context.Context, judge Judge, database engine.Database, gold *engine.Result, predicted []row) (right, known bool, err error) {
	ties, err := o.ties(ctx, judge, database, gold)
	if ties == nil {
		return false, !o.unknown, err
	}
	gaveUp := false
	matches := func(expected expectation) bool {
		expected.rows = markSingles(expected.rows, gold.Float32)
		m := newMatcher(expected, predicted, len(gold.Columns), judge.tolerance())
		matched := m.matchesPermuted()
		gaveUp = !matched && m.gaveUp()
		return matched
	}
	if right := matches(*ties); right || !o.partial {
		return right, !gaveUp, nil
	}

	// The tie may be of any size, so the engine first picks out the rows that the prediction could mean.
	dialect := database.Dialect()
	taken := predicted[len(predicted)-int(ties.groups[len(ties.groups)-1].take):]
	filters := []string{""}
	if filter := holdsOnly(taken, ties.rows, dialect); filter != "" {
		filters = []string{filter, ""}
	}
	for _, filter := range filters {
		sql := o.keyed.tieAtCut(dialect)
		if filter != "" {
			sql += filter + " LIMIT " + strconv.Itoa(candidateRows)
		}
		tie, err := judge.forTies().run(ctx, database, sql)
		switch {
		case err != nil || errors.Is(tie.failure, engine.ErrTimeout):
			return false, false, err
		case tie.failure != nil:
			continue
		case matches(o.keyed.withTie(*ties, tie.result.Rows)):
			return true, true, nil
		// Only SQLite's own cells are sure to equal their literals.
		case filter == "" || traits[dialect].typesByCell && !judge.AcrossEngines && len(tie.result.Rows) < candidateRows:
			return false, !gaveUp, nil
		}
	}
	return false, false, nil
}

const (
	// A prediction of up to filterValues distinct cells narrows a tie, to at most candidateRows rows.
	filterValues  = 5000
	candidateRows = 100_000
	// Each float takes a term of its own, and engines bound the depth of an expression.
	filterFloats = 200
)

func columnNames(prefix string, count int) []string {
	names := make([]string, count)
	for position := range names {
		names[position] = prefix + strconv.Itoa(position)
	}
	return names
}

// tieAtCut selects the rows whose keys equal those of the last row fetched. It ends in a condition.
func (k *keyedQuery) tieAtCut(dialect dataset.Dialect) string {
	outer := outermost(k.query)
	saved := *outer
	defer func() { *outer = saved }()
	outer.Limit, outer.Offset = numberLiteral(1), numberLiteral(k.fetched-1)
	cut := sqlparse.Print(k.query, dialect)
	outer.OrderBy, outer.Limit, outer.Offset = nil, nil, nil
	names := strings.Join(columnNames("c", len(k.last)), ", ")
	sql := fmt.Sprintf("WITH textsql_rows(%s) AS (%s), textsql_cut(%[1]s) AS (%[3]s) SELECT %s FROM textsql_cut cut CROSS JOIN textsql_rows tied WHERE 1 = 1",
		names, sqlparse.Print(k.query, dialect), cut, strings.Join(columnNames("tied.c", k.width), ", "))
	for _, key := range k.keys {
		condition := "tied.c%[1]d = cut.c%[1]d"
		if number, isFloat := k.last[key.column].(float64); isFloat && !math.IsInf(number, 0) {
			condition = "ABS(tied.c%[1]d - cut.c%[1]d) <= ABS(cut.c%[1]d) * " + fmt.Sprint(lastBits)
		} else if k.last[key.column] == nil {
			condition = "tied.c%[1]d IS NULL"
		}
		sql += " AND " + fmt.Sprintf(condition, key.column)
		if _, isText := k.last[key.column].(string); isText && key.collation != "" {
			sql += " COLLATE " + engine.QuoteName(dialect, key.collation)
		}
	}
	return sql
}

// withTie returns expected with other rows for its last group.
func (k *keyedQuery) withTie(expected expectation, tie []row) expectation {
	if k.distinct {
		tie = distinctBy(slices.Concat(k.before, tie), k.width)[len(k.before):]
	}
	groups := slices.Clone(expected.groups)
	last := &groups[len(groups)-1]
	rows := slices.Concat(expected.rows[:len(expected.rows)-int(last.size)], tie)
	last.size = int32(len(tie))
	return expectation{rows, groups}
}

// holdsOnly returns conditions that keep the tied rows made of the cells of taken, in any order
// of columns, or nothing if they are too many. Sample shows what each column holds.
func holdsOnly(taken, sample []row, dialect dataset.Dialect) string {
	texts, integers, ranges := map[string]bool{}, map[string]bool{}, map[string]bool{}
	hasNull := false
	for _, cells := range taken {
		for _, cell := range cells {
			switch value := cell.(type) {
			case nil:
				hasNull = true
			case string:
				texts[sqlparse.QuoteString(value, dialect)] = true
			case []byte:
				texts[fmt.Sprintf("x'%x'", value)] = true
			case int64:
				integers[strconv.FormatInt(value, 10)] = true
			default:
				ranges[between(cell)] = true
			}
		}
		if len(texts)+len(integers) > filterValues || len(ranges) > filterFloats {
			return ""
		}
	}
	var filter strings.Builder
	for column, name := range columnNames("tied.c", len(sample[0])) {
		// A server refuses to compare a number with text.
		anyType := traits[dialect].typesByCell
		isText := slices.ContainsFunc(sample, func(cells row) bool {
			_, isNumber := asNumber(cells[column])
			return !isNumber && cells[column] != nil
		})
		terms := []string{"1 = 0"}
		if hasNull {
			terms = append(terms, name+" IS NULL")
		}
		if len(texts) > 0 && (anyType || isText) {
			terms = append(terms, name+" IN ("+strings.Join(slices.Sorted(maps.Keys(texts)), ", ")+")")
		}
		if len(integers) > 0 && (anyType || !isText) {
			// A float may lie within the tolerance of an integer.
			list := strings.Join(slices.Sorted(maps.Keys(integers)), ", ")
			terms = append(terms, fmt.Sprintf("%[1]s IN (%[2]s) OR %[1]s <> ROUND(%[1]s) AND ROUND(%[1]s) IN (%[2]s)", name, list))
		}
		for _, bounds := range slices.Sorted(maps.Keys(ranges)) {
			if anyType || !isText {
				terms = append(terms, name+bounds)
			}
		}
		filter.WriteString(" AND (" + strings.Join(terms, " OR ") + ")")
	}
	return filter.String()
}

func between(cell dataset.Value) string {
	reach := neighbourhood(cell, Tolerance)
	if number, _ := asFloat(cell); nearZero(number) {
		reach = stretch{-residueLimit, residueLimit}
	}
	return fmt.Sprintf(" BETWEEN %v AND %v", reach.low, reach.high)
}
