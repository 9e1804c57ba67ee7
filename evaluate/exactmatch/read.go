package exactmatch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A block is one SELECT as Spider's grammar sees it.
type block struct {
	distinct bool
	selected []selection
	tables   []table
	// on joins the conditions of all ON clauses.
	on, where, having []term
	groupBy           []column
	orderBy           []amount
	// direction is empty without ORDER BY, else the last one stated.
	direction string
	limited   bool
	// next is the block after the set operator.
	operator string
	next     *block
}

// A column is table.column or *, perhaps under an aggregate.
type column struct {
	aggregate, name string
	distinct        bool
}

// An amount is a column, or two and an arithmetic operator.
type amount struct {
	operator    string
	left, right column
}

type selection struct {
	aggregate string
	amount
}

type table struct {
	name  string
	query *block
}

// A term is a condition or a connective. They are told apart by position alone,
// so a list that lacks a connective has a condition in the place of one.
type term struct {
	connective string
	negated    bool
	operator   string
	amount
	operands []operand
}

type operand struct {
	text  string
	query *block
}

// A refusal says why a query is outside the grammar.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, arguments ...any) { panic(refusal(fmt.Sprintf(format, arguments...))) }

// A reader follows the grammar. It ignores whatever comes after a complete query.
type reader struct {
	*Schema
	words []string
	at    int
	// aliases are global: the last AS of a name wins everywhere.
	aliases map[string]string
	// visible names the tables of the block at hand.
	visible []string
	depth   int
}

const maxDepth = 200

func (s *Schema) read(sql string) (root *block, err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case refusal:
			err = caught
		default:
			panic(caught)
		}
	}()
	r := reader{Schema: s, words: splitWords(sql)}
	for i, word := range r.words {
		if word != "as" {
			continue
		}
		if i == 0 || i+1 == len(r.words) || s.columns[r.words[i+1]] != nil {
			refuse("AS is not followed by a new name")
		}
		if r.aliases == nil {
			r.aliases = map[string]string{}
		}
		r.aliases[r.words[i+1]] = r.words[i-1]
	}
	return r.query(), nil
}

func (r *reader) word() string {
	if r.at < len(r.words) {
		return r.words[r.at]
	}
	return ""
}

func (r *reader) take() string {
	word := r.word()
	if word == "" {
		refuse("it ends early")
	}
	r.at++
	return word
}

// accept moves past the word at hand, and returns it, if it is one of the given ones.
func (r *reader) accept(words ...string) string {
	if !slices.Contains(words, r.word()) {
		return ""
	}
	return r.take()
}

func (r *reader) expect(words ...string) string {
	word := r.take()
	if !slices.Contains(words, word) {
		refuse("it cannot have %.40q there", word)
	}
	return word
}

// enclosed reads a part that may stand in one pair of parentheses.
func (r *reader) enclosed(read func()) {
	opened := r.accept("(") != ""
	if read(); opened {
		r.expect(")")
	}
}

func startsClause(word string) bool {
	switch word {
	case "", "select", "from", "where", "group", "order", "limit", "intersect", "union", "except":
		return true
	}
	return false
}

func endsList(word string) bool { return startsClause(word) || word == ")" || word == ";" }

func isJoinWord(word string) bool { return word == "join" || word == "on" || word == "as" }

func (r *reader) skipSemicolons() {
	for r.accept(";") != "" {
	}
}

func (r *reader) query() *block {
	if r.depth++; r.depth > maxDepth {
		refuse("it nests too deeply")
	}
	b, outer := new(block), r.visible
	r.enclosed(func() {
		// The select list needs the tables, so the next FROM comes first, whoever's it is.
		start, from := r.at, slices.Index(r.words[min(r.at, len(r.words)):], "from")
		if from < 0 {
			refuse("it has no FROM")
		}
		r.at, r.visible = start+from+1, nil
		r.sources(b)
		end := r.at
		r.at = start
		r.selectList(b)
		r.at = end
		r.clauses(b)
		r.skipSemicolons()
	})
	r.skipSemicolons()
	if b.operator = r.accept("intersect", "union", "except"); b.operator != "" {
		b.next = r.query()
	}
	r.visible = outer
	r.depth--
	return b
}

func (r *reader) aggregate() string { return r.accept("max", "min", "count", "sum", "avg") }

func (r *reader) selectList(b *block) {
	r.expect("select")
	b.distinct = r.accept("distinct") != ""
	for !startsClause(r.word()) {
		b.selected = append(b.selected, selection{r.aggregate(), r.amount()})
		r.accept(",")
	}
}

func (r *reader) sources(b *block) {
	for more := r.word() != ""; more; more = !endsList(r.word()) {
		r.enclosed(func() {
			if r.word() == "select" {
				b.tables = append(b.tables, table{query: r.query()})
			} else {
				r.accept("join")
				name := r.table(r.take())
				if r.accept("as") != "" {
					r.at++
				}
				b.tables, r.visible = append(b.tables, table{name: name}), append(r.visible, name)
			}
			if r.accept("on") != "" {
				if len(b.on) > 0 {
					b.on = append(b.on, term{connective: "and"})
				}
				b.on = append(b.on, r.conditions()...)
			}
		})
	}
}

func (r *reader) table(name string) string {
	if aliased, ok := r.aliases[name]; ok {
		name = aliased
	}
	if r.columns[name] == nil {
		refuse("%.40q is not a table", name)
	}
	return name
}

func (r *reader) clauses(b *block) {
	if r.accept("where") != "" {
		b.where = r.conditions()
	}
	list := func(item func()) {
		r.expect("by")
		for more := true; more && !endsList(r.word()); more = r.accept(",") != "" {
			item()
		}
	}
	if r.accept("group") != "" {
		list(func() { b.groupBy = append(b.groupBy, r.column()) })
	}
	if r.accept("having") != "" {
		b.having = r.conditions()
	}
	if r.accept("order") != "" {
		b.direction = "asc"
		list(func() {
			b.orderBy = append(b.orderBy, r.amount())
			if direction := r.accept("asc", "desc"); direction != "" {
				b.direction = direction
			}
		})
	}
	if b.limited = r.accept("limit") != ""; b.limited {
		r.take()
	}
}

func (r *reader) conditions() (terms []term) {
	for r.word() != "" {
		condition := term{amount: r.amount(), negated: r.accept("not") != ""}
		condition.operator = r.expect("not", "between", "=", ">", "<", ">=", "<=", "!=", "in", "like", "is", "exists")
		condition.operands = []operand{r.operand()}
		if condition.operator == "between" {
			r.expect("and")
			condition.operands = append(condition.operands, r.operand())
		}
		if terms = append(terms, condition); endsList(r.word()) || isJoinWord(r.word()) {
			break
		}
		if connective := r.accept("and", "or"); connective != "" {
			terms = append(terms, term{connective: connective})
		}
	}
	return terms
}

func (r *reader) operand() (found operand) {
	start := r.at
	r.enclosed(func() {
		word := r.word()
		switch {
		case word == "select":
			found.query = r.query()
			return
		case strings.HasPrefix(word, `"`):
			found.text = r.take()
			return
		case word == "value" && r.find(word) == "":
			word = "1" // the placeholder of systems that predict no values
		}
		if number, err := strconv.ParseFloat(word, 64); err == nil {
			found.text = strconv.FormatFloat(number, 'g', -1, 64)
			r.at++
			return
		}
		// A column swallows all up to the next comma, AND or clause, even an OR.
		for !startsClause(r.word()) && !isJoinWord(r.word()) && r.word() != "," && r.word() != ")" && r.word() != "and" {
			r.at++
		}
		part := *r
		part.words, part.at = r.words[start:r.at], 0
		found.text = fmt.Sprint(part.column())
	})
	return found
}

func (r *reader) amount() (found amount) {
	r.enclosed(func() {
		found.left = r.column()
		if found.operator = r.accept("-", "+", "*", "/"); found.operator != "" {
			found.right = r.column()
		}
	})
	return found
}

func (r *reader) column() (found column) {
	opened := r.accept("(") != ""
	if found.aggregate = r.aggregate(); found.aggregate != "" {
		r.expect("(")
	}
	found.distinct = r.accept("distinct") != ""
	word := r.take()
	if found.name = r.find(word); found.name == "" {
		refuse("%.40q is not a column", word)
	}
	// With both an aggregate and parentheses, the outer one is left open.
	if opened || found.aggregate != "" {
		r.expect(")")
	}
	return found
}

// find returns table.column for a word, or nothing.
func (r *reader) find(word string) string {
	if word == "*" {
		return word
	}
	if qualifier, name, isQualified := strings.Cut(word, "."); isQualified {
		return r.columns[r.table(qualifier)][name]
	}
	for _, table := range r.visible {
		if name := r.columns[table][word]; name != "" {
			return name
		}
	}
	return ""
}
