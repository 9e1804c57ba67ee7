package synthesize

import (
	"regexp"
	"slices"
	"strings"

	"textsql/internal/english"
	"textsql/sqlparse"
)

// A comparison has words for an amount, for a relation between two things, and for a time.
type comparison struct {
	amount, relation, time string
	mirrored               sqlparse.Operator
}

var comparisons = map[sqlparse.Operator]comparison{
	sqlparse.Equal:          {"{|||exactly }$1", "equal to $1", "", sqlparse.Equal},
	sqlparse.NotEqual:       {"other than $1", "{other than|different from|not equal to} $1", "", sqlparse.NotEqual},
	sqlparse.Greater:        {"{more than|more than|over} $1", "{greater than|above|higher than|larger than|bigger than} $1", "{after|after|later than} $1", sqlparse.Less},
	sqlparse.Less:           {"{less than|less than|under} $1", "{less than|below|lower than|smaller than} $1", "{before|before|earlier than} $1", sqlparse.Greater},
	sqlparse.GreaterOrEqual: {"{at least $1|at least $1|$1 or more|no less than $1}", "{greater than or equal to|not below} $1", "$2 {$1 or later|or after $1}", sqlparse.LessOrEqual},
	sqlparse.LessOrEqual:    {"{at most $1|$1 or less|no more than $1}", "{less than or equal to|not above} $1", "$2 {$1 or earlier|or before $1}", sqlparse.GreaterOrEqual},
}

func isNullTest(condition expression) bool {
	test, ok := condition.(*sqlparse.Binary)
	return ok && test.Operator == sqlparse.Is && isNull(test.Right)
}

// attribute says that a row has "a price above 10", and that its "price is above 10".
func attribute(name, has, is string) trait {
	t := doing("have " + english.Indefinite(name) + " " + has)
	t.whose = name + " is " + is
	if english.IsPlural(name) {
		t.whose = name + " are " + is
	}
	return t
}

// trait words a condition as something that is true of a member's row.
func (s *speaker) trait(b *block, m *member, condition expression) trait {
	traits := func(operator sqlparse.Operator) []trait {
		return each(operands(condition, operator), func(part expression) trait { return s.trait(b, m, part) })
	}
	switch e := condition.(type) {
	case *sqlparse.Column:
		return s.compare(b, m, e, sqlparse.Equal, &sqlparse.Literal{Kind: sqlparse.BooleanLiteral, Value: "TRUE"})
	case *sqlparse.Unary:
		return s.negation(b, m, e)
	case *sqlparse.Binary:
		switch {
		case e.Operator == sqlparse.And:
			require(!s.strict, "words cannot show how its conditions nest")
			return combined(traits(sqlparse.And), "both ", "and")
		case e.Operator == sqlparse.Or:
			if operand, values := b.alternatives(e); values != nil {
				return s.among(b, m, operand, values, false)
			}
			if len(m.conditions)+len(m.edges) > 1 || s.chance(0.3) {
				return combined(traits(sqlparse.Or), "either ", "or")
			}
			return combined(traits(sqlparse.Or), "", "or")
		case e.Operator == sqlparse.Is && isNull(e.Right):
			name := s.term(b, m, e.Left)
			t := doing(s.say("{have no|do not have any} $1{|| recorded}", name))
			t.whose = s.say("$1 is {missing|null|unknown}", name)
			return t
		case e.Operator == sqlparse.IsNot && isNull(e.Right):
			return attribute(s.term(b, m, e.Left), "recorded", s.say("{known|not null}"))
		case e.Operator == sqlparse.Is:
			return s.compare(b, m, e.Left, sqlparse.Equal, e.Right)
		case e.Operator.IsComparison():
			return s.compare(b, m, e.Left, e.Operator, e.Right)
		}
	case *sqlparse.Between:
		return s.between(b, m, e)
	case *sqlparse.Like:
		return s.pattern(b, m, e)
	case *sqlparse.In:
		if e.Query != nil {
			return s.membership(b, m, e)
		}
		return s.among(b, m, e.Operand, e.List, e.Not)
	case *sqlparse.Exists:
		return s.existence(b, m, e.Query, false)
	}
	refuse("there are no words for %.40s", sqlparse.Print(condition, s.dialect))
	return trait{}
}

func (s *speaker) negation(b *block, m *member, e *sqlparse.Unary) trait {
	require(e.Operator == sqlparse.Not, "a condition is a number")
	switch operand := e.Operand.(type) {
	case *sqlparse.Exists:
		return s.existence(b, m, operand.Query, true)
	case *sqlparse.Column:
		return s.compare(b, m, operand, sqlparse.Equal, &sqlparse.Literal{Kind: sqlparse.BooleanLiteral, Value: "FALSE"})
	}
	return s.trait(b, m, e.Operand).negated()
}

// alternatives reads a = 1 OR a = 2.
func (b *block) alternatives(e *sqlparse.Binary) (operand expression, values []expression) {
	for _, part := range operands(e, sqlparse.Or) {
		c, value := b.pinned(part)
		if c == nil || operand != nil && !b.same(operand, part.(*sqlparse.Binary).Left) {
			return nil, nil
		}
		operand, values = part.(*sqlparse.Binary).Left, append(values, value)
	}
	return operand, values
}

func (s *speaker) among(b *block, m *member, operand expression, list []expression, negated bool) trait {
	require(len(list) > 0 && len(list) <= 6, "its list is too long to say")
	values := english.List(each(list, func(value expression) string { return s.term(b, m, value) }), "or")
	if len(list) == 2 && !negated && s.chance(0.3) {
		values = "either " + values
	}
	if c := b.own(m, operand); c != nil && c.role == year && !negated {
		return s.timed(b, m, operand, "in "+values)
	}
	return s.equality(b, m, operand, values, negated)
}

// own returns the column that an expression is, if it is the member's own.
func (b *block) own(m *member, e expression) *column {
	if owner, c := b.locate(e); owner == m {
		return c
	}
	return nil
}

func (s *speaker) equality(b *block, m *member, operand expression, value string, negated bool) trait {
	name, c := s.term(b, m, operand), b.own(m, operand)
	t := attribute(name, "of "+value, s.say("{|||equal to }")+value)
	switch {
	case c != nil && c.role == text && placeWords[c.short] && !c.isLabel() && s.chance(0.6):
		t.many = s.say("are {from|in|located in} $1", value)
		if c.short == "nationality" || c.short == "hometown" || m.isPeople() {
			t.many = s.say("{are from|are from|come from} $1", value)
		}
	case c != nil && c.role == text && journeyOf(c.short) != "" && !negated && s.chance(0.6):
		t.many = s.say(journeyOf(c.short), value)
	case c != nil && c.role == text && deedOf(c.short) != "" && s.chance(0.6):
		t.many = s.say("{are|were} $1 $2", deedOf(c.short), value)
	case c != nil && c.role == text && c.short == "type" && s.chance(0.4):
		t.many = s.say("are of {the |}type $1", value)
	case !strings.HasPrefix(value, "either ") && (c == nil || !c.isOrdered()) && s.chance(0.7):
		t.many = s.say("have {the |the |}$1 $2", name, value)
	}
	whose := t.whose
	if t = doing(t.many); negated {
		t, whose = t.negated(), attribute(name, "", "not "+value).whose
		if s.chance(0.4) {
			t = attribute(name, "other than "+value, "")
		}
	}
	t.whose = whose
	return t
}

func (t *table) isPeople() bool {
	return len(t.label) == 2 || slices.ContainsFunc(t.columns, func(c *column) bool { return c.short == "age" })
}

func (s *speaker) compare(b *block, m *member, left expression, operator sqlparse.Operator, right expression) trait {
	if _, isConstant := constant(left); isConstant {
		left, operator, right = right, comparisons[operator].mirrored, left
	}
	words, c := comparisons[operator], b.own(m, left)
	if subquery, ok := right.(*sqlparse.Subquery); ok {
		return s.compareWithQuery(b, m, left, operator, subquery.Query)
	}
	cell, isConstant := constant(right)
	value := s.term(b, m, right)
	if !isConstant {
		relation := s.say(words.relation, "the "+value)
		return attribute(s.term(b, m, left), relation, relation)
	}
	isEquality := operator == sqlparse.Equal || operator == sqlparse.NotEqual
	unit, dated := datePart(left)
	switch truth, isTruth := truths[strings.ToLower(cell)]; {
	case b.countsRows(left, m):
		return s.numerous(operator, wholeNumber(right), m.noun)
	case c != nil && c.role == flag && isTruth && isEquality:
		return s.flagged(c, truth == (operator == sqlparse.Equal), value, operator)
	case operator == sqlparse.NotEqual:
	case unit == "year" && b.column(dated) != nil:
		return s.timed(b, m, dated, s.when(operator, "in", cell))
	case c != nil && c.role == year:
		return s.timed(b, m, left, s.when(operator, "in", value))
	case b.column(left) != nil && b.column(left).role == date:
		return s.timed(b, m, left, s.when(operator, "on", value))
	case !isEquality || c != nil && c.isMeasure():
		return s.measured(b, m, left, operator, value)
	}
	t := s.equality(b, m, left, value, operator == sqlparse.NotEqual)
	if c != nil && operator == sqlparse.Equal {
		t.before = adjectiveOf(c, cell)
	}
	return t
}

var (
	sexes     = pairs("f=female, m=male, female=female, male=male")
	plainWord = regexp.MustCompile(`^\p{L}{3,}( \p{L}{3,})?$`)
)

// adjectiveOf returns a value that can stand before the noun, as in "female students" and "Crime books", or "".
func adjectiveOf(c *column, cell string) string {
	switch last := lastWord(strings.TrimSuffix(c.short, " code")); {
	case last == "sex" || last == "gender":
		return sexes[strings.ToLower(cell)]
	case !slices.Contains([]string{"type", "status", "category", "kind", "genre", "color", "colour", "language", "brand", "make"}, last) || c.isLabel(),
		!plainWord.MatchString(cell), strings.Contains(strings.ToLower(cell), lastWord(c.table.noun)), portableWords.HasAny(strings.Fields(strings.ToLower(cell))),
		slices.ContainsFunc(c.table.columns, func(other *column) bool { return other != c && slices.Contains(other.values, any(cell)) }):
		return ""
	}
	return cell
}

// numerous says that a group has so many things.
func (s *speaker) numerous(operator sqlparse.Operator, count int, noun string) trait {
	require(count >= 0, "it compares a count with no number")
	amount := strings.Replace(s.say(comparisons[operator].amount, s.small(count)), "less", s.say("{less|fewer}"), 1)
	if count < 10 {
		amount = strings.NewReplacer("over", "more than", "under", "fewer than").Replace(amount)
	}
	if operator == sqlparse.Equal && count == 1 {
		amount = s.say("{exactly|only} one")
	}
	return doing("have " + amount + " " + counted(noun, count != 1 || strings.Contains(amount, " or ")))
}

var adjectiveEnding = regexp.MustCompile(`(able|ible|ive|ent|ful|less)$`)

func isAdjective(word string) bool {
	return adjectives[word] || english.IsParticiple(word) || adjectiveEnding.MatchString(word) && !strings.HasSuffix(word, "ment")
}

func (s *speaker) flagged(c *column, isSet bool, value string, operator sqlparse.Operator) trait {
	words := those(strings.Fields(c.claim), func(word string) bool { return !flagWords[word] })
	quality := strings.Join(withoutNoun(words, c.table.noun), " ")
	switch {
	case quality == "":
	case strings.HasPrefix(c.claim, "has ") && isSet:
		return doing("have " + english.Indefinite(quality))
	case strings.HasPrefix(c.claim, "has "):
		return doing("have no " + quality)
	case !strings.HasPrefix(c.claim, "is ") && (strings.Contains(quality, " ") || !isAdjective(quality)):
	case isSet && isAdjective(quality):
		t := doing("are " + quality).whole()
		t.before = quality
		return t
	case isSet:
		return doing("are marked as " + quality)
	default:
		return doing("are not " + s.say("{|marked as }") + quality).whole()
	}
	if operator == sqlparse.NotEqual {
		return attribute(c.short, "other than "+value, "not "+value)
	}
	return attribute(c.short, s.say("{of|set to} ")+value, value)
}

// when returns "in 2009" or "before 2009".
func (s *speaker) when(operator sqlparse.Operator, preposition, value string) string {
	if operator == sqlparse.Equal {
		return preposition + " " + value
	}
	return s.say(comparisons[operator].time, value, preposition)
}

func (s *speaker) timed(b *block, m *member, operand expression, when string) trait {
	name, c := s.term(b, m, operand), b.own(m, operand)
	t := attribute(name, when, when)
	if c == nil {
		return t
	}
	if exact, isExact := strings.CutPrefix(when, "in "); isExact && c.role == year && !strings.HasPrefix(exact, "or ") {
		t = attribute(name, "of "+exact, exact)
	}
	phrase := t.many
	switch {
	case c.hasOwnEvent() && s.chance(0.7):
		phrase = c.event + " " + when
	case c.short == "year" && s.chance(0.6):
		phrase = "are from " + strings.Replace(strings.TrimPrefix(when, "in "), "or after", "on or after", 1)
		if strings.Contains(when, "in or") || strings.Contains(when, " than ") {
			phrase = t.many
		}
	case c.short == "date" && s.chance(0.5):
		phrase = "are dated " + when
	}
	said := doing(phrase)
	said.whose = t.whose
	return said
}

// hasOwnEvent reports whether the verb of a date means no other date of its table.
func (c *column) hasOwnEvent() bool {
	return c.event != "" && !slices.ContainsFunc(c.table.columns, func(other *column) bool { return other != c && other.isTime() && other.event == c.event })
}

// measured words an inequality, or an equality with a measure.
func (s *speaker) measured(b *block, m *member, operand expression, operator sqlparse.Operator, value string) trait {
	words := comparisons[operator]
	amount, relation := s.say(words.amount, value), s.say(words.relation, value)
	t := s.amounting(b, m, operand, amount, pick(s.dice, []string{"of " + amount, relation, relation}), pick(s.dice, []string{amount, relation}))
	if c := b.own(m, operand); c != nil && c.quality != nil && s.chance(0.45) {
		if template := c.quality.comparative(operator); template != "" {
			said := doing(s.say(template, value))
			said.whose = t.whose
			return said
		}
	}
	return t
}

func (q *quality) comparative(operator sqlparse.Operator) string {
	return map[sqlparse.Operator]string{sqlparse.Greater: q.more, sqlparse.Less: q.less}[operator]
}

// amounting prefers "have more than 300 pages" and "cost at least 10" to the column's name.
func (s *speaker) amounting(b *block, m *member, operand expression, amount, has, is string) trait {
	t, c := attribute(s.term(b, m, operand), has, is), b.own(m, operand)
	said := t
	switch {
	case c != nil && c.unit != "" && s.chance(0.8):
		said = doing("have " + amount + " " + c.unit)
		if amount == "1" || strings.HasSuffix(amount, " 1") {
			said = doing("have " + amount + " " + english.Singular(c.unit))
		}
	case c != nil && c.quality != nil && c.quality.amount != "" && s.chance(0.4):
		said = doing(s.say(c.quality.amount, amount)).whole()
	}
	said.whose = t.whose
	return said
}

func (s *speaker) between(b *block, m *member, e *sqlparse.Between) trait {
	span := s.say("between $1 and $2", s.term(b, m, e.Low), s.term(b, m, e.High))
	t := s.amounting(b, m, e.Operand, span, span, span)
	if c := b.column(e.Operand); c != nil && c.isTime() {
		t = s.timed(b, m, e.Operand, span)
	}
	if e.Not {
		return t.negated()
	}
	return t
}

func (s *speaker) pattern(b *block, m *member, e *sqlparse.Like) trait {
	pattern, isConstant := constant(e.Pattern)
	require(isConstant && strings.HasSuffix(e.Operator, "LIKE") && e.Escape == nil, "there are no words for its pattern")
	core := strings.Trim(pattern, "%")
	value := s.text(core)
	if len(core) == 1 && core > "9" {
		value = s.say("{the letter|the letter|letter} ") + value
	} else if s.chance(0.3) {
		value = s.say("the {text|string|substring} ") + value
	}
	verb := "contain "
	switch starts, ends := !strings.HasPrefix(pattern, "%"), !strings.HasSuffix(pattern, "%"); {
	case core == "" || strings.ContainsAny(core, "%_"):
		verb, value = "match ", "the pattern "+s.text(pattern)
	case starts && ends:
		return s.equality(b, m, e.Operand, s.text(core), e.Not)
	case starts:
		verb = s.say("{start|begin} with ")
	case ends:
		verb = "end with "
	case s.chance(0.2):
		verb = "include "
	}
	does, name := doing(verb+value), english.Singular(s.term(b, m, e.Operand))
	if e.Not {
		does = does.negated()
	}
	t := doing("have " + english.Indefinite(name) + " that " + does.one)
	if verb == "contain " && !e.Not && s.chance(0.6) {
		t = doing(s.say("have {$1 containing $2|$2 in the $3}", english.Indefinite(name), value, name))
	}
	t.whose = name + " " + does.one
	return t
}
