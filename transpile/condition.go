package transpile

import (
	"regexp"
	"strings"
	"unicode"

	"textsql/sqlparse"
)

// condition translates an expression that stands where a truth value does.
func (t *translation) condition(expression sqlparse.Expression) sqlparse.Expression {
	if expression == nil {
		return nil
	}
	if condition := t.predicate(expression); condition != nil {
		return condition
	}
	return join(sqlparse.NotEqual, t.asNumber(t.value(expression)).Expression, integerValue(0).Expression)
}

func constantCondition(holds bool) sqlparse.Expression {
	if holds {
		return join(sqlparse.Equal, integerValue(1).Expression, integerValue(1).Expression)
	}
	return join(sqlparse.Equal, integerValue(1).Expression, integerValue(0).Expression)
}

// predicate translates an expression that is a truth value by its form, and returns nil for any other.
func (t *translation) predicate(expression sqlparse.Expression) sqlparse.Expression {
	switch e := expression.(type) {
	case *sqlparse.Unary:
		if e.Operator == sqlparse.Not {
			return negateIf(true, t.condition(e.Operand))
		}
	case *sqlparse.Binary:
		switch {
		case e.Operator == sqlparse.And || e.Operator == sqlparse.Or:
			return join(e.Operator, t.condition(e.Left), t.condition(e.Right))
		case e.Operator == sqlparse.Is || e.Operator == sqlparse.IsNot:
			return t.identity(e)
		case e.Operator.IsComparison():
			return t.comparison(e.Operator, e.Left, e.Right)
		}
	case *sqlparse.Between:
		low, high := t.comparison(sqlparse.GreaterOrEqual, e.Operand, e.Low), t.comparison(sqlparse.LessOrEqual, e.Operand, e.High)
		return negateIf(e.Not, join(sqlparse.And, low, high))
	case *sqlparse.Like:
		return negateIf(e.Not, t.like(e))
	case *sqlparse.In:
		if e.Query != nil {
			return t.inQuery(e)
		}
		return t.inList(e)
	case *sqlparse.Exists:
		return &sqlparse.Exists{Query: t.query(e.Query, nested).query}
	}
	return nil
}

func (t *translation) identity(test *sqlparse.Binary) sqlparse.Expression {
	literal, isLiteral := test.Right.(*sqlparse.Literal)
	var same sqlparse.Expression
	switch {
	case isLiteral && literal.Kind == sqlparse.NullLiteral:
		return join(test.Operator, t.value(test.Left).Expression, literal)
	case isLiteral && literal.Kind == sqlparse.BooleanLiteral:
		same = t.form("holds", value{Expression: negateIf(literal.Value == "FALSE", t.condition(test.Left))})
	default:
		same = t.form("is", value{Expression: t.comparison(sqlparse.Equal, test.Left, test.Right)}, t.value(test.Left), t.value(test.Right))
	}
	return negateIf(test.Operator == sqlparse.IsNot, same)
}

// collated translates an operand that may have a COLLATE, and returns what that states.
func (t *translation) collated(expression sqlparse.Expression) (v value, stated collation) {
	if collate, ok := expression.(*sqlparse.Collate); ok {
		return t.value(collate.Operand), statedCollation(collate)
	}
	return t.value(expression), noCollation
}

func (t *translation) foldIf(ignoresCase bool, v value) value {
	if ignoresCase && (v.kind == text || v.kind == mixed) {
		v.Expression = t.form("lower", v)
	}
	return v
}

func members(expression sqlparse.Expression) []sqlparse.Expression {
	if tuple, ok := expression.(*sqlparse.Tuple); ok {
		return tuple.Items
	}
	return []sqlparse.Expression{expression}
}

func (t *translation) comparison(operator sqlparse.Operator, left, right sqlparse.Expression) sqlparse.Expression {
	lefts, rights := members(left), members(right)
	if len(lefts) == len(rights) && len(lefts) > 1 && (operator == sqlparse.Equal || operator == sqlparse.NotEqual) {
		var all sqlparse.Expression
		for i := range lefts {
			all = join(sqlparse.And, all, t.comparison(sqlparse.Equal, lefts[i], rights[i]))
		}
		return negateIf(operator == sqlparse.NotEqual, all)
	}
	a, aStated := t.collated(left)
	b, bStated := t.collated(right)
	t.requireNotEmpty(a, b)
	ignoresCase := t.ignoresCase(aStated, bStated, a.collation, b.collation)
	if operator != sqlparse.Equal && operator != sqlparse.NotEqual {
		if ordered := t.orderMixed(operator, ignoresCase, t.underAffinity(a, b.affinity), t.underAffinity(b, a.affinity)); ordered != nil {
			return ordered
		}
	}
	a, b = t.comparable(a, b)
	return join(operator, t.foldIf(ignoresCase, a).Expression, t.foldIf(ignoresCase, b).Expression)
}

func (t *translation) requireNotEmpty(a, b value) {
	if t.becomesNull(a) && !b.kind.isNumeric() || t.becomesNull(b) && !a.kind.isNumeric() {
		t.unsupported("a comparison with the empty string, which it takes for NULL")
	}
}

// orderMixed compares where either side may turn out to be a number or text: as
// numbers first, and as text where those tie. It returns nil for other operands.
func (t *translation) orderMixed(operator sqlparse.Operator, ignoresCase bool, a, b value) sqlparse.Expression {
	if a.kind != mixed && b.kind != mixed || a.kind.isNumeric() || b.kind.isNumeric() || a.kind == null || b.kind == null {
		return nil
	}
	rank := func(v value) sqlparse.Expression {
		if v.kind == mixed {
			return t.rankOfMixed(v)
		}
		return t.form("above_numbers", v)
	}
	asText := join(operator, t.foldIf(ignoresCase, t.asText(a)).Expression, t.foldIf(ignoresCase, t.asText(b)).Expression)
	strictly := operator[:1]
	return join(sqlparse.Or, join(strictly, rank(a), rank(b)), join(sqlparse.And, join(sqlparse.Equal, rank(a), rank(b)), asText))
}

// comparable converts two operands so that the target orders them as SQLite does
// (https://www.sqlite.org/datatype3.html, section 4.2).
func (t *translation) comparable(a, b value) (value, value) {
	a, b = t.underAffinity(a, b.affinity), t.underAffinity(b, a.affinity)
	switch {
	case a.kind == null || b.kind == null:
		return a, b
	case a.kind.isNumeric() && b.kind.isNumeric():
		return a, b
	case a.kind == mixed && b.kind == mixed:
		t.requireDistinctTexts(a)
		t.requireDistinctTexts(b)
		return a, b
	case a.kind.isNumeric():
		return t.numberBeside(a, b)
	case b.kind.isNumeric():
		b, a = t.numberBeside(b, a)
		return a, b
	case a.kind == b.kind && a.kind != foreign:
		return a, b
	case a.texts != nil && b.kind == text:
		t.requireNoNumberIn(b)
	case b.texts != nil && a.kind == text:
		t.requireNoNumberIn(a)
	}
	return t.asText(a), t.asText(b)
}

// underAffinity converts v as the other operand's affinity asks.
func (t *translation) underAffinity(v value, other affinity) value {
	switch {
	case other == numericAffinity && v.affinity != numericAffinity && v.kind == text:
		content, isConstant := constantText(v)
		if !isConstant {
			v.kind = mixed
		} else if found, whole := numberIn(content); whole {
			return found
		}
	case other == numericAffinity:
		v.texts = nil // those that look like numbers become numbers
	case other == textAffinity && v.affinity == noAffinity && (v.kind.isNumeric() || v.kind == mixed):
		return t.asText(v)
	}
	return v
}

// numberBeside pairs a number with what is not one. Text that stays text is above every number.
func (t *translation) numberBeside(n, other value) (value, value) {
	if other.kind == mixed {
		return n, ofDouble(number, t.rankOfMixed(other))
	}
	rank := func(v value, position int) value {
		if v.notNull {
			return integerValue(position)
		}
		return of(integer, t.form("if_any", v, integerValue(position)))
	}
	return rank(n, 0), rank(other, 1)
}

func (t *translation) inList(in *sqlparse.In) sqlparse.Expression {
	if len(in.List) == 0 {
		return constantCondition(in.Not)
	}
	// Members that convert the operand alike share a list; most often there is one.
	var lists []*sqlparse.In
	var anyOf sqlparse.Expression
	byOperand := map[string]*sqlparse.In{}
	for _, member := range in.List {
		if len(members(in.Operand)) > 1 {
			anyOf = join(sqlparse.Or, anyOf, t.comparison(sqlparse.Equal, in.Operand, member))
			continue
		}
		operand, stated := t.collated(in.Operand)
		ignoresCase := t.ignoresCase(stated, operand.collation)
		candidate := t.value(member)
		t.requireNotEmpty(operand, candidate)
		candidate.affinity = noAffinity
		operand, candidate = t.comparable(operand, candidate)
		operand, candidate = t.foldIf(ignoresCase, operand), t.foldIf(ignoresCase, candidate)
		spelling := t.spelling(operand)
		if byOperand[spelling] == nil {
			byOperand[spelling] = &sqlparse.In{Operand: operand.Expression}
			lists = append(lists, byOperand[spelling])
			anyOf = join(sqlparse.Or, anyOf, byOperand[spelling])
		}
		byOperand[spelling].List = append(byOperand[spelling].List, candidate.Expression)
	}
	if len(lists) == 1 {
		lists[0].Not = in.Not
		return lists[0]
	}
	return negateIf(in.Not, anyOf)
}

func (t *translation) spelling(v value) string { return sqlparse.Print(v.Expression, t.dialect) }

func (t *translation) inQuery(in *sqlparse.In) sqlparse.Expression {
	operands := t.values(members(in.Operand))
	result := t.query(in.Query, nested)
	if len(result.outputs) != len(operands) {
		invalid("IN compares %d values with a subquery of %d columns", len(operands), len(result.outputs))
	}
	if len(operands) > 1 && t.lacksRowInQuery {
		t.unsupported("a row of values IN a subquery")
	}
	// MySQL refuses a LIMIT directly under IN, and Oracle an ORDER BY.
	_, isPlain := result.query.Body.(*sqlparse.Select)
	isPlain = isPlain && result.query.OrderBy == nil && result.query.Limit == nil && result.query.Offset == nil
	pair := func(operand, candidate value) (value, value) {
		ignoresCase := t.ignoresCase(operand.collation, candidate.collation)
		operand, candidate = t.comparable(operand, candidate)
		return t.foldIf(ignoresCase, operand), t.foldIf(ignoresCase, candidate)
	}
	for i, operand := range operands {
		_, candidate := pair(operand, result.outputs[i])
		isPlain = isPlain && candidate.Expression == result.outputs[i].Expression
	}
	if !isPlain {
		result = t.wrap(result, len(operands))
	}
	for i := range operands {
		operands[i], result.outputs[i] = pair(operands[i], result.outputs[i])
	}
	result.store()
	translated := &sqlparse.In{Not: in.Not, Operand: operands[0].Expression, Query: result.query}
	if len(operands) > 1 {
		translated.Operand = &sqlparse.Tuple{Items: expressions(operands)}
	}
	return translated
}

// like ignores case, and has no escape character unless it names one.
func (t *translation) like(like *sqlparse.Like) sqlparse.Expression {
	operand, _ := t.collated(like.Operand)
	pattern, _ := t.collated(like.Pattern)
	operand, pattern = t.asText(operand), t.asText(pattern)
	content, isConstant := constantText(pattern)
	switch {
	case like.Operator == "GLOB" && isConstant:
		return t.form("matches", operand, textValue(globExpression(content)))
	case like.Operator != "LIKE":
		t.unsupported("%s with this pattern", like.Operator)
	case like.Escape != nil:
		escape := t.asText(t.value(like.Escape))
		if character, _ := constantText(escape); !t.caselessLike && strings.ContainsFunc(character, unicode.IsLetter) {
			t.unsupported("a letter as the ESCAPE of LIKE")
		}
		return t.form("like_with_escape", operand, pattern, escape)
	case t.backslashInLike && isConstant:
		pattern = textValue(strings.ReplaceAll(content, `\`, `\\`))
	case t.backslashInLike:
		pattern = of(text, t.form("replace", pattern, textValue(`\`), textValue(`\\`)))
	}
	return t.form("like", operand, pattern)
}

func globExpression(glob string) string {
	var pattern strings.Builder
	for i := 0; i < len(glob); i++ {
		switch length := strings.IndexByte(glob[min(i+2, len(glob)):], ']') + 3; {
		case glob[i] == '*':
			pattern.WriteString(".*")
		case glob[i] == '?':
			pattern.WriteString(".")
		case glob[i] == '[' && length >= 3:
			pattern.WriteString(strings.ReplaceAll(glob[i:i+length], `\`, `\\`))
			i += length - 1
		default:
			pattern.WriteString(regexp.QuoteMeta(glob[i : i+1]))
		}
	}
	return "^" + pattern.String() + "$"
}
