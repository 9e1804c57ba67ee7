package synthesize

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/sqlparse"
)

// longestValue is the most bytes of a cell that a question quotes.
const longestValue = 60

func spell(cell dataset.Value) string {
	switch cell := cell.(type) {
	case string:
		return cell
	case float64:
		return strconv.FormatFloat(cell, 'f', -1, 64)
	}
	return fmt.Sprint(cell)
}

func number(cell dataset.Value) float64 {
	whole, _ := cell.(int64)
	fraction, _ := cell.(float64)
	return float64(whole) + fraction
}

func (c *column) isSecret() bool {
	return secretWords.HasAny(strings.Fields(c.name)) || strings.Contains(c.name, "password") ||
		strings.HasSuffix(c.name, "card number") || strings.HasSuffix(c.name, "api key")
}

// canQuote reports whether a person could type the cell, and may be shown it.
func (c *column) canQuote(cell dataset.Value) bool {
	switch cell := cell.(type) {
	case string:
		return wordRun.MatchString(cell) && len(cell) <= longestValue && strings.Count(cell, " ") < 7 && utf8.ValidString(cell) && cell == strings.Join(strings.Fields(cell), " ") &&
			!strings.ContainsFunc(cell, func(letter rune) bool { return !unicode.IsPrint(letter) || letter == '\\' || letter == '"' }) &&
			!strings.EqualFold(cell, "null") && !c.isSecret()
	case int64, float64:
		return math.Abs(number(cell)) < 1e15 && !c.isSecret()
	}
	return false
}

// A drawing puts cells of the database in the place of a query's constants.
type drawing struct {
	*writer
	block *block
	// rows holds a row for each member of the block. They join, so that conditions on them hold together.
	rows map[*member][]dataset.Value
	// common is the row that both arms of an INTERSECT should find.
	common map[*table][]dataset.Value
	drawn  []drawn
	// outside holds the operators to draw by, where they are not the comparisons' own.
	outside map[*sqlparse.Binary]sqlparse.Operator
	// keep is the chance that a literal stays.
	keep float64
}

// A drawn is one replaced constant. Of a pattern, old and text are without the wildcards.
type drawn struct {
	column    *column
	old, text string
	value     expression
}

// redraw replaces the constants that a resolved query compares with columns. Equal constants stay equal, and others differ.
func (w *writer) redraw(query *sqlparse.Query, keep float64) []drawn {
	d := &drawing{writer: w, keep: keep, outside: map[*sqlparse.Binary]sqlparse.Operator{}}
	if operation, ok := query.Body.(*sqlparse.SetOperation); ok && operation.Operator == sqlparse.Intersect {
		d.common = map[*table][]dataset.Value{}
	}
	for _, selection := range find[*sqlparse.Select](query) {
		d.block = w.readBlock(selection)
		d.chooseRows()
		for _, condition := range findOwn[expression](selection) {
			d.replaceIn(condition)
		}
	}
	return d.drawn
}

func (d *drawing) chooseRows() {
	d.rows = map[*member][]dataset.Value{}
	var visit func(m *member, rows [][]dataset.Value)
	visit = func(m *member, rows [][]dataset.Value) {
		if len(rows) == 0 {
			rows = m.rows
		}
		if len(rows) == 0 {
			return
		}
		d.rows[m] = pick(d.dice, rows)
		for _, e := range m.edges {
			near, far := e.to, e.childRows
			if e.up {
				near, far = e.from, e.parentRows
			}
			if key, _ := keyOf(d.rows[m], near); d.rows[e.other] == nil {
				visit(e.other, far[key])
			}
		}
	}
	shown := append(d.block.owners(selected(d.block.Select)...), d.block.members[0])[0]
	if row := d.common[shown.table]; row != nil && len(d.block.members) > 1 {
		visit(shown, [][]dataset.Value{row})
		return
	}
	// From a child, every step up is sure to find its row.
	lowest := slices.IndexFunc(d.block.members, func(m *member) bool { return !slices.ContainsFunc(m.edges, func(e edge) bool { return !e.up }) })
	visit(d.block.members[lowest], nil)
	if d.common != nil {
		d.common[shown.table] = d.rows[shown]
	}
}

func (d *drawing) replaceIn(condition expression) {
	switch e := condition.(type) {
	case *sqlparse.Binary:
		if e.Operator.IsComparison() {
			d.replace(e.Left, cmp.Or(d.outside[e], e.Operator), &e.Right)
		}
		// Bounds that one row passes would make a < 9 OR a > 3 true of every row.
		left, isLeft := e.Left.(*sqlparse.Binary)
		right, isRight := e.Right.(*sqlparse.Binary)
		if e.Operator == sqlparse.Or && isLeft && isRight && d.block.same(left.Left, right.Left) {
			d.outside[left], d.outside[right] = comparisons[left.Operator].mirrored, comparisons[right.Operator].mirrored
		}
	case *sqlparse.Between:
		d.replace(e.Operand, sqlparse.GreaterOrEqual, &e.Low)
		d.replace(e.Operand, sqlparse.LessOrEqual, &e.High)
	case *sqlparse.In:
		for i := range e.List {
			d.replace(e.Operand, sqlparse.Equal, &e.List[i])
		}
	case *sqlparse.Like:
		d.replace(e.Operand, like, &e.Pattern)
	}
}

const like sqlparse.Operator = "LIKE"

func (d *drawing) replace(operand expression, operator sqlparse.Operator, place *expression) {
	old, isConstant := constant(*place)
	_, isParameter := (*place).(*sqlparse.Parameter)
	if !isConstant || !isParameter && d.chance(d.keep) {
		return
	}
	unit, dated := datePart(operand)
	if unit == "year" {
		operand = dated
	} else if called := aggregate(meaning(operand)); called != nil && called.Name != "COUNT" {
		operand = called.Arguments[0]
	} else if called != nil && isParameter {
		*place = integer(1 + d.IntN(2))
	}
	m, c := d.block.locate(operand)
	if c == nil || len(c.values) == 0 || unit == "year" && c.role != date {
		return
	}
	pattern := old
	if operator == like {
		old = strings.Trim(old, "%")
	}
	position := slices.IndexFunc(d.drawn, func(earlier drawn) bool { return earlier.column == c && earlier.old == old })
	if position < 0 {
		next := drawn{column: c, old: old}
		cell := d.differentCell(m, c, operator, func(cell dataset.Value) dataset.Value {
			switch {
			case unit == "year":
				return spell(cell)[:len("2000")]
			case operator == like:
				return d.piece(spell(cell), pattern)
			case operator != sqlparse.Equal && operator != sqlparse.NotEqual:
				return d.rounded(c, cell)
			}
			return cell
		})
		next.text, next.value = spell(cell), d.literal(c, cell)
		if written, ok := (*place).(*sqlparse.Literal); unit == "year" && (!ok || written.Kind == sqlparse.NumberLiteral) {
			next.value = numeral(next.text)
		}
		position, d.drawn = len(d.drawn), append(d.drawn, next)
	}
	*place = d.drawn[position].value
	if operator == like && isParameter {
		*place = quoted("%" + d.drawn[position].text + "%")
	} else if operator == like {
		*place = quoted(strings.Replace(pattern, old, d.drawn[position].text, 1))
	}
}

// differentCell returns a value that the query does not yet have, and if possible one by which the member's row passes.
func (d *drawing) differentCell(m *member, c *column, operator sqlparse.Operator, shape func(dataset.Value) dataset.Value) dataset.Value {
	const tries = 12
	own := pick(d.dice, c.values)
	if row := d.rows[m]; row != nil && c.canQuote(row[c.position]) {
		own = row[c.position]
	}
	for try := range tries {
		cell := shape(pick(d.dice, c.values))
		if try == 0 && (operator == sqlparse.Equal || operator == like) {
			cell = shape(own)
		}
		order := cmp.Or(cmp.Compare(number(own), number(cell)), cmp.Compare(spell(own)[:min(len(spell(own)), len(spell(cell)))], spell(cell)))
		passes := map[sqlparse.Operator]bool{
			sqlparse.Greater: order > 0, sqlparse.GreaterOrEqual: order >= 0, sqlparse.Less: order < 0, sqlparse.LessOrEqual: order <= 0,
			sqlparse.NotEqual: order != 0, sqlparse.Equal: true, like: true,
		}[operator]
		isNew := !slices.ContainsFunc(d.drawn, func(earlier drawn) bool { return earlier.column == c && earlier.text == spell(cell) })
		isTrivial := c.isMeasure() && c.unit == "" && c.numeric && number(cell) == 0
		if passes && isNew && !isTrivial && len(spell(cell)) <= longestValue {
			_, isFraction := cell.(float64)
			require(!isFraction || len(spell(cell)) < 10, "nobody asks for so many digits")
			return cell
		}
	}
	refuse("%s has too few values", c.Name)
	return nil
}

// rounded returns a threshold near a cell, as a person would choose it.
func (d *drawing) rounded(c *column, cell dataset.Value) dataset.Value {
	if c.role == date {
		return spell(cell)[:len("2000-01-01")]
	}
	value := number(cell)
	if !c.numeric || c.role == year || c.whole && math.Abs(value) < 100 && d.chance(0.7) {
		return cell
	}
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', d.index(1, 3), 64), 64)
	if value == math.Trunc(value) {
		return int64(value)
	}
	return value
}

// piece returns the part of a cell that stands where a pattern has its text: a letter for a letter, and else a word.
func (d *drawing) piece(cell, pattern string) string {
	core := strings.Trim(pattern, "%")
	require(core != "" && !strings.ContainsAny(core, "%_"), "its pattern is too intricate")
	words := wordRun.FindAllString(cell, -1)
	require(len(words) > 0, "the cell has no word")
	word := []rune(pick(d.dice, words))
	length := len(word)
	if utf8.RuneCountInString(core) == 1 {
		length = 1
	}
	switch starts, ends := !strings.HasPrefix(pattern, "%"), !strings.HasSuffix(pattern, "%"); {
	case starts && ends:
		refuse("its pattern has no wildcard")
	case starts:
		word = []rune(words[0])
	case ends:
		word = []rune(words[len(words)-1])
		return string(word[len(word)-min(length, len(word)):])
	}
	if length > 1 {
		return string(word)
	}
	return string(word[:1])
}

func (c *catalog) literal(column *column, cell dataset.Value) expression {
	if value, isText := cell.(string); isText {
		return quoted(value)
	}
	if dialects[c.dialect].booleans && strings.HasPrefix(column.declaredType(), "bool") {
		return &sqlparse.Literal{Kind: sqlparse.BooleanLiteral, Value: strings.ToUpper(strconv.FormatBool(number(cell) != 0))}
	}
	return numeral(spell(cell))
}
