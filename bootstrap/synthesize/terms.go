package synthesize

import (
	"slices"
	"strings"

	"textsql/internal/english"
	"textsql/sqlparse"
)

// name returns what a question calls a column. One of another member than the subject also says whose it is.
func (s *speaker) name(m *member, c *column, subject *member) string {
	name := c.short
	if other := synonyms[name]; other != "" && s.chance(0.2) {
		other = pick(s.dice, strings.Split(other, "|"))
		if !slices.ContainsFunc(m.columns, func(sibling *column) bool { return sibling.short == other }) {
			name = other
		}
	}
	isPlainlyItsOwn := strings.HasPrefix(stemsOf(c.name), stemsOf(m.noun)) || s.namesakes[c.short] == 1 && m.noun == m.table.noun && !c.isLabel()
	switch {
	case m == subject && c.name != c.short && c.name != m.noun && s.chance(0.25):
		return c.name
	case m == subject:
		return name
	case c.parent != nil && c.parent.role == "" && c.role == identifier:
		return c.name
	case isPlainlyItsOwn && (c.name != c.short || stemsOf(c.name) == stemsOf(m.noun) || s.chance(0.4)):
		return c.name
	case stemsOf(c.name) == stemsOf(m.table.noun):
		return m.noun
	case s.namesakes[c.short] == 1 && m.noun == m.table.noun && slices.Contains(strings.Fields(m.noun), strings.Fields(c.name)[0]):
		return c.name
	}
	return m.noun + " " + name
}

var arithmetic = map[sqlparse.Operator]string{
	sqlparse.Add: "plus", sqlparse.Subtract: "minus", sqlparse.Multiply: "{times|multiplied by}", sqlparse.Divide: "divided by",
	sqlparse.Modulo: "modulo", sqlparse.Concatenate: "followed by",
}

// functions words a call by its name and its number of arguments.
var functions = map[string]string{
	"ROUND1": "$1 (rounded)", "ROUND2": "$1 (rounded to $2 decimal places)", "ABS1": "absolute $1",
	"LENGTH1": "length of the $1", "CHAR_LENGTH1": "length of the $1", "LOWER1": "lower-case $1", "UPPER1": "upper-case $1", "TRIM1": "trimmed $1",
	"COALESCE2": "$1 (or $2 where that is missing)", "IFNULL2": "$1 (or $2 where that is missing)", "NULLIF2": "$1",
	"DATE1": "day of the $1", "JULIANDAY1": "$1 in days", "DATEDIFF2": "number of days from the $2 to the $1",
	"CONCAT2": "$1 followed by $2", "CONCAT3": "$1 followed by $2 and $3", "REPLACE3": "$1 with $2 replaced by $3",
	"SUBSTR3": "$3 characters from position $2 of the $1", "SUBSTRING3": "$3 characters from position $2 of the $1",
	"CEIL1": "$1 (rounded up)", "FLOOR1": "$1 (rounded down)", "STDDEV1": "standard deviation of the $1",
}

// term returns a noun for an expression, without an article.
func (s *speaker) term(b *block, subject *member, e expression) string {
	e = meaning(e)
	if m, c := b.locate(e); c != nil {
		return s.name(m, c, subject)
	}
	if _, isConstant := constant(e); isConstant {
		return s.value(e)
	}
	inner := func(operand expression) string {
		if _, isBinary := operand.(*sqlparse.Binary); isBinary {
			return "(" + s.term(b, subject, operand) + ")"
		}
		return s.term(b, subject, operand)
	}
	if unit, operand := datePart(e); unit != "" {
		name := inner(operand)
		if words := strings.Fields(name); slices.Contains(words, "date") {
			words[slices.Index(words, "date")] = unit
			return strings.Join(words, " ")
		}
		return unit + " of " + name
	}
	switch e := e.(type) {
	case *sqlparse.Cast:
		return s.term(b, subject, e.Operand)
	case *sqlparse.Subquery:
		return "overall " + strings.TrimPrefix(s.query(e.Query).nested(), "the ")
	case *sqlparse.Binary:
		if part, whole := percentage(e); part != nil {
			return inner(part) + " as a percentage of the " + inner(whole)
		}
		if word := arithmetic[e.Operator]; word != "" {
			return strings.Join(each(operands(e, e.Operator), inner), s.say(" "+word+" "))
		}
	case *sqlparse.Case:
		return s.choice(b, subject, e)
	case *sqlparse.Call:
		if e.Over != nil {
			return s.window(b, subject, e)
		}
		if aggregate(e) != nil {
			return s.aggregate(b, subject, e)
		}
		if template := functions[e.Name+string(rune('0'+len(e.Arguments)))]; template != "" && e.Filter == nil {
			return s.say(template, each(e.Arguments, inner)...)
		}
	}
	refuse("there are no words for %.40s", sqlparse.Print(e, s.dialect))
	return ""
}

// percentage reads a * 100 / b, 100 * a / b and a / b * 100.
func percentage(e *sqlparse.Binary) (part, whole expression) {
	left, ok := e.Left.(*sqlparse.Binary)
	isHundred := func(factor expression) bool {
		value, _ := constant(factor)
		return value == "100" || value == "100.0"
	}
	switch {
	case !ok:
	case e.Operator == sqlparse.Multiply && left.Operator == sqlparse.Divide && isHundred(e.Right):
		return left.Left, left.Right
	case e.Operator == sqlparse.Divide && left.Operator == sqlparse.Multiply && isHundred(left.Right):
		return left.Left, e.Right
	case e.Operator == sqlparse.Divide && left.Operator == sqlparse.Multiply && isHundred(left.Left):
		return left.Right, e.Right
	}
	return nil, nil
}

func (s *speaker) value(e expression) string {
	value, _ := constant(e)
	switch e := e.(type) {
	case *sqlparse.Cast:
		return s.value(e.Operand)
	case *sqlparse.Parameter:
		refuse("no value fits its parameter %s", e.Text)
	case *sqlparse.Literal:
		if e.Kind == sqlparse.BooleanLiteral {
			return strings.ToLower(value)
		}
		if e.Kind == sqlparse.StringLiteral && (value == "" || strings.Trim(value, "0123456789-") != "") {
			return s.text(value)
		}
	}
	return value
}

func (s *speaker) choice(b *block, subject *member, e *sqlparse.Case) string {
	var arms []string
	for _, when := range e.Whens {
		condition := when.Condition
		if e.Operand != nil {
			condition = binary(e.Operand, sqlparse.Equal, condition)
		}
		arms = append(arms, s.term(b, subject, when.Result)+" if it "+s.trait(b, subject, condition).one)
	}
	if e.Else != nil && !isNull(e.Else) {
		arms = append(arms, "otherwise "+s.term(b, subject, e.Else))
	}
	return "value (" + strings.Join(arms, ", ") + ")"
}

func (s *speaker) window(b *block, subject *member, e *sqlparse.Call) string {
	require(e.Over.Frame == nil && e.Over.Base.Text == "", "there are no words for its window")
	plain := *e
	plain.Over = nil
	var term string
	switch {
	case e.Name == "RANK" || e.Name == "DENSE_RANK" || e.Name == "ROW_NUMBER":
		term = map[string]string{"RANK": "rank", "DENSE_RANK": "rank without gaps", "ROW_NUMBER": "position"}[e.Name]
	case len(e.Over.OrderBy) > 0 && aggregate(&plain) != nil:
		term = "running " + s.term(b, subject, &plain)
	default:
		term = "overall " + s.term(b, subject, &plain)
	}
	if len(e.Over.OrderBy) > 0 {
		term += " by " + s.sortKeys(b, subject, e.Over.OrderBy)
	}
	if len(e.Over.PartitionBy) > 0 {
		term += " within each " + english.List(each(e.Over.PartitionBy, func(key expression) string { return s.term(b, subject, key) }), "and")
	}
	return term
}

// countsRows reports whether an expression is the number of a member's rows.
func (b *block) countsRows(e expression, m *member) bool {
	called := aggregate(meaning(e))
	if called == nil || called.Name != "COUNT" {
		return false
	}
	if called.Star || wholeNumber(called.Arguments[0]) >= 0 {
		return true
	}
	owner, c := b.locate(called.Arguments[0])
	if called.Distinct {
		return owner == m && c == m.key
	}
	return c != nil && (!c.sparse || c.parent != nil && owner.optional) && (owner == m || !owner.optional)
}

// statisticWord returns "average" or "highest".
func (s *speaker) statisticWord(b *block, called *sqlparse.Call) string {
	if c := b.column(called.Arguments[0]); c != nil && c.isTime() && (called.Name == "MAX" || called.Name == "MIN") {
		return s.say(map[string]string{"MAX": "{latest|most recent}", "MIN": "earliest"}[called.Name])
	}
	return s.say(map[string]string{
		"AVG": "{average|average|average|mean}", "SUM": "{total|total|total|total|combined}",
		"MAX": "{maximum|maximum|highest|largest|greatest|max}", "MIN": "{minimum|minimum|lowest|smallest|min}",
	}[called.Name])
}

func (s *speaker) aggregate(b *block, subject *member, called *sqlparse.Call) string {
	things := english.Plural(subject.noun)
	if b.countsRows(called, subject) {
		return "number of " + things
	}
	argument := called.Arguments[0]
	if choice, ok := argument.(*sqlparse.Case); ok && choice.Operand == nil && len(choice.Whens) == 1 && !called.Distinct {
		isOmitted := choice.Else == nil || isNull(choice.Else)
		if called.Name == "COUNT" && isOmitted || called.Name == "SUM" && wholeNumber(choice.Whens[0].Result) == 1 && (isOmitted || wholeNumber(choice.Else) == 0) {
			return "number of " + things + s.modifiers([]trait{s.trait(b, subject, choice.Whens[0].Condition)}, true)
		}
	}
	term := s.term(b, subject, argument)
	m, c := b.locate(argument)
	if c != nil && s.owner != nil && c.unit == "" {
		term = s.name(m, c, s.owner)
	}
	switch {
	case called.Name == "COUNT" && !called.Distinct:
		return "number of known " + english.Plural(term)
	case called.Name == "COUNT" && c != nil && c == m.key:
		return "number of different " + english.Plural(m.noun)
	case called.Name == "COUNT":
		return s.say("number of {different|distinct|unique} ") + english.Plural(term)
	case called.Distinct:
		term = "distinct " + term
	}
	word := s.statisticWord(b, called)
	if strings.HasPrefix(term+" ", word+" ") {
		word = map[string]string{"SUM": "sum of the", "AVG": "mean of the", "MAX": "highest", "MIN": "lowest"}[called.Name]
	}
	return word + " " + term
}

// terms words a select list. Aggregates of one column share its name: "the minimum and maximum age".
func (s *speaker) terms(b *block, subject *member, items []expression) (terms []string) {
	isStatistic := func(e expression) bool {
		return aggregate(e) != nil && aggregate(e).Name != "COUNT" && !aggregate(e).Distinct
	}
	for i, item := range items {
		isShared := isStatistic(item) && !slices.ContainsFunc(items, func(other expression) bool {
			return isStatistic(other) && !b.same(aggregate(item).Arguments[0], aggregate(other).Arguments[0])
		})
		if isShared && i+1 < len(items) && isStatistic(items[i+1]) {
			terms = append(terms, s.statisticWord(b, aggregate(item)))
		} else {
			terms = append(terms, s.term(b, subject, item))
		}
	}
	return terms
}

// direction returns "in descending order" or the like, after a space. Ascending may go unsaid.
func (s *speaker) direction(b *block, ordering *sqlparse.Ordering) string {
	templates := [2]string{"{||in ascending order|from lowest to highest|ascending|in increasing order}",
		"{in descending order|in descending order|from highest to lowest|descending|in decreasing order|from high to low}"}
	switch c := b.column(b.key(ordering.Expression)); {
	case c == nil:
	case c.isTime():
		templates = [2]string{"{|in ascending order|from earliest to latest}", "{in descending order|from latest to earliest|with the most recent first}"}
	case c.role == text && c.Labels == nil:
		templates = [2]string{"{|in ascending order|in alphabetical order|alphabetically}", "{in descending order|in reverse alphabetical order|from Z to A}"}
	}
	if ordering.Descending {
		return " " + s.say(templates[1])
	}
	return strings.TrimSuffix(" "+s.say(templates[0]), " ")
}

func (s *speaker) sortKeys(b *block, subject *member, order []*sqlparse.Ordering) string {
	return strings.Join(each(order, func(ordering *sqlparse.Ordering) string {
		return s.term(b, subject, b.key(ordering.Expression)) + s.direction(b, ordering)
	}), " and then by ")
}

// sorting returns the end of a question that says its order.
func (s *speaker) sorting(b *block, subject *member, order []*sqlparse.Ordering) string {
	if len(order) == 0 {
		return ""
	}
	key, descending := b.key(order[0].Expression), order[0].Descending
	c := b.column(key)
	switch {
	case len(order) > 1:
	case c != nil && c.role == text && c.Labels == nil && len(b.Items) == 1 && b.same(key, b.Items[0].Expression) && s.chance(0.7):
		if descending {
			return s.say(" in {reverse|descending} alphabetical order")
		}
		return s.say("{ in alphabetical order|, sorted alphabetically|, ordered alphabetically}")
	case c != nil && c.quality != nil && c.table == subject.table && s.chance(0.25):
		first, last := c.quality.least, c.quality.most
		if descending {
			first, last = last, first
		}
		return s.say("{,|, ordered|, sorted} from {the |}" + first + " to " + last)
	case descending && s.chance(0.4):
		return s.say(" in {descending|descending|decreasing} order {of|of|by} $1", s.term(b, subject, key))
	case !descending && s.chance(0.35):
		return s.say(" in {ascending |ascending |increasing |}order of $1", s.term(b, subject, key))
	}
	return s.say("{,|,|} {sorted|ordered} by ") + s.sortKeys(b, subject, order)
}
