package synthesize

import (
	"slices"
	"strings"

	"textsql/internal/english"
	"textsql/sqlparse"
)

// A request is what a query asks for.
type request struct {
	// phrase is "the names of singers from France", and tail what follows it, such as an order.
	phrase, tail string
	plural       bool
	// questions are whole sentences that ask the same.
	questions []string
}

func (r request) nested() string { return r.phrase + r.tail }

// word returns a question that a resolved query answers.
func (c *catalog) word(query *sqlparse.Query, d dice, strict bool) string {
	s := &speaker{catalog: c, dice: d, strict: strict, quote: []string{"", `"`, "'"}[d.index(6, 2.5, 1.5)]}
	var sentences []string
	for _, common := range query.With {
		require(!common.SelfReferring, "it is recursive")
		if common.Used {
			sentences = append(sentences, s.definition(common.Name.Text, common.Query))
		}
	}
	r := s.query(query)
	switch {
	case len(r.questions) > 0 && s.chance(0.55):
		sentences = append(sentences, pick(d, r.questions))
	case s.chance(0.42):
		sentences = append(sentences, "What "+doing("are ").verb(r.plural)+r.nested()+"?")
	default:
		sentences = append(sentences, s.say("{Show|Show|Find|Find|Return|Give|Give me|Show me|Tell me|$1|$1|$1|Please show|Display|I want|Get} $2.",
			map[bool]string{true: "List", false: "Find"}[r.plural], r.nested()))
	}
	question := strings.Join(each(sentences, english.Capitalize), " ")
	require(!strict || len(question) <= 200, "the question is too long")
	return question
}

// definition introduces a common table.
func (s *speaker) definition(name string, query *sqlparse.Query) string {
	noun := "result"
	if len(name) > len("cte1") {
		noun = s.words.noun(name)
	}
	var names []string
	for _, output := range sqlparse.Outputs(query) {
		names = append(names, strings.Join(s.words.words(output.Name, ""), " "))
	}
	return s.say("Take $1 to be $2 (as $3).", english.Plural(noun), s.query(query).nested(), english.List(names, "and"))
}

func (s *speaker) query(query *sqlparse.Query) request {
	require(!query.Percent && !query.WithTies, "there are no words for its limit")
	switch body := query.Body.(type) {
	case *sqlparse.SetOperation:
		return s.setOperation(query, body)
	case *sqlparse.Select:
		return s.block(s.readBlock(body), query)
	}
	refuse("there are no words for its form")
	return request{}
}

func (s *speaker) block(b *block, query *sqlparse.Query) request {
	require(len(b.DistinctOn) == 0 && !b.Rollup && b.correlation == nil, "there are no words for its form")
	require(query.Limit == nil && query.Offset == nil || query.Limit != nil && len(query.OrderBy) > 0, "its limit has no order")
	items, keys := selected(b.Select), each(query.OrderBy, func(ordering *sqlparse.Ordering) expression { return b.key(ordering.Expression) })
	for i, item := range items {
		require(!s.strict || !slices.ContainsFunc(items[:i], func(earlier expression) bool { return b.same(earlier, item) }), "it selects one thing twice")
	}
	if derived := findOwn[*sqlparse.DerivedTable](b.From); len(derived) > 0 {
		return s.overQuery(b, query, derived[0].Query)
	}
	if query.Limit != nil {
		b.dropGuards(b.GroupBy...)
		for _, reference := range find[*sqlparse.Column](keys[0]) {
			b.dropGuards(reference)
		}
	}
	for _, m := range b.owners(slices.Concat(items, keys, operands(b.Having, sqlparse.And))...) {
		m.shown = true
	}
	if s.strict {
		b.checkJoins()
		b.checkOrder(query, items, keys)
	}
	switch {
	case b.isGrouped():
		return s.groups(b, query)
	case slices.ContainsFunc(items, hasAggregate):
		return s.totals(b, items)
	}
	return s.listing(b, query, items, keys)
}

// checkJoins refuses a parent that is joined for nothing, and rows that only share a parent.
func (b *block) checkJoins() {
	for _, m := range b.members {
		isIdle := len(m.edges) == 1 && !m.edges[0].up && !m.shown && m.conditions == nil && !slices.Contains(b.owners(slices.Concat(b.GroupBy, b.loose)...), m)
		require(!isIdle || m.edges[0].isBridged(), "it joins a table for nothing")
		isTwin := slices.ContainsFunc(b.members, func(other *member) bool { return other != m && other.noun == m.noun })
		require(!isTwin, "it joins a table twice in one role")
		children := those(m.edges, edge.multiplies)
		require(len(children) < 2 || !slices.ContainsFunc(children, func(e edge) bool { return e.other.shown }), "it pairs rows that only share a parent")
	}
}

// checkOrder refuses an order that nobody would ask for.
func (b *block) checkOrder(query *sqlparse.Query, items, keys []expression) {
	require(len(keys) == 0 || b.isGrouped() || !slices.ContainsFunc(items, hasAggregate), "it sorts one row")
	for i, key := range keys {
		require(!slices.ContainsFunc(keys[:i], func(earlier expression) bool { return b.same(earlier, key) }), "it sorts twice by one key")
		isShown, c := slices.ContainsFunc(items, func(item expression) bool { return b.same(item, key) }), b.column(key)
		require(isShown || !b.Distinct, "it sorts by what DISTINCT drops")
		require(!isShown || len(items) > 1 || wholeNumber(query.Limit) != 1, "MIN or MAX says the same")
		require(c == nil || c.role != text || c.isLabel() && (query.Limit == nil || len(b.members) == 1) || query.Limit == nil && (isShown || c.isKind()), "nobody sorts by such a text")
	}
}

// overQuery words the count of a subquery's rows, or a statistic of its one figure.
func (s *speaker) overQuery(b *block, query, inner *sqlparse.Query) request {
	called := aggregate(b.Items[0].Expression)
	require(len(b.members) == 1 && len(b.Items) == 1 && called != nil && b.Where == nil && !b.isGrouped() && query.Limit == nil,
		"there are no words for a subquery in its FROM")
	things := s.query(inner).nested()
	if called.Star {
		return request{phrase: "the count of " + things, questions: []string{"Count " + things + "."}}
	}
	require(called.Name != "COUNT" && len(those(sqlparse.Outputs(inner), func(output sqlparse.Output) bool { return hasAggregate(output.Expression) })) == 1,
		"there are no words for a subquery in its FROM")
	return request{phrase: "the " + s.statisticWord(b, called) + " of " + things}
}

// A view is an entity with what is asked of it.
type view struct {
	entity
	// asked names the columns. It is empty where the entity itself is asked for, and named says that its name is.
	asked []string
	named bool
	// owner is the noun of the parent that all the asked columns belong to, if they do.
	owner string
	// further are asked for too, as "the names of their dorms".
	further []string
	// whole stands for a star.
	whole, distinct bool
	// ask is a template for one row, such as "How old is $1".
	ask  string
	tail string
}

func (s *speaker) view(b *block, subject *member, e entity, items []expression) view {
	v, owner := view{entity: e}, subject
	if star, ok := items[0].(*sqlparse.Star); ok {
		require(len(items) == 1 && len(b.owners(each(star.Columns, func(c *sqlparse.Column) expression { return c })...)) == 1, "its star is over several tables")
		require(b.memberOf(star.Columns[0]) == subject, "its star is of another table")
		v.whole = true
		return v
	}
	columns := each(items, b.column)
	if owners := b.owners(items...); len(owners) == 1 && owners[0] != subject && !slices.Contains(columns, nil) {
		if path, _ := subject.path(owners[0], nil); len(path) == 1 && (len(items) > 1 || s.chance(0.7)) {
			owner, v.owner = owners[0], owners[0].noun
		}
	}
	v.asked = s.terms(b, owner, items)
	isOwn := slices.Equal(b.owners(items...), []*member{owner})
	v.named = isOwn && slices.Equal(columns, owner.label)
	if len(owner.label) == 2 && len(columns) > 1 && isOwn && slices.Equal(columns[:2], owner.label) && s.chance(0.7) {
		v.asked = append([]string{s.say("{first and last name|first and last name|full name|name}")}, v.asked[2:]...)
	}
	if len(columns) == 1 && columns[0] != nil && isOwn {
		v.ask = columns[0].question()
	}
	if v.named && owner.isPeople() {
		v.ask = "Who is $1"
	}
	return v
}

// question returns a template that asks for the column without its name, or "".
func (c *column) question() string {
	deed, isPassive := strings.CutPrefix(c.event, "were ")
	switch {
	case c.quality != nil && c.quality.ask != "":
		return c.quality.ask + " $1"
	case c.isTime() && isPassive && c.hasOwnEvent():
		return "When was $1 " + deed
	case c.role == text && placeWords[c.short] && c.table.isPeople():
		return "{Which|What} " + c.short + " is $1 from"
	case c.role == text && placeWords[c.short]:
		return "{Which|What} " + c.short + " is $1 {in|located in}"
	}
	return ""
}

// A ranking is an order with a limit.
type ranking struct {
	count int
	// best is "the highest price", and adjective, if there is one, "most expensive".
	best, adjective string
}

var ordinals = strings.Fields("first second third fourth fifth")

func (s *speaker) ranking(b *block, subject *member, query *sqlparse.Query) (rank *ranking, tail string) {
	if query.Limit == nil {
		return nil, s.sorting(b, subject, query.OrderBy)
	}
	key, descending := b.key(query.OrderBy[0].Expression), query.OrderBy[0].Descending
	rank = &ranking{count: wholeNumber(query.Limit), best: s.best(b, subject, key, descending)}
	require(rank.count > 0, "its limit is no number")
	if c := b.own(subject, key); c != nil && c.quality != nil {
		rank.adjective = s.say(map[bool]string{true: c.quality.most, false: c.quality.least}[descending])
	} else if c != nil && c.isTime() && c.event == "were born" {
		rank.adjective = map[bool]string{true: "youngest", false: "oldest"}[descending]
	} else if c != nil && c.isTime() && len(those(subject.columns, (*column).isTime)) == 1 && !subject.isPeople() {
		rank.adjective = s.say(map[bool]string{true: "{most recent|latest|newest}", false: "earliest"}[descending])
	}
	if skipped := wholeNumber(query.Offset); query.Offset != nil && skipped != 0 {
		require(rank.count == 1 && 0 < skipped && skipped < len(ordinals), "it pages through rows")
		rank.best, rank.adjective = "the "+ordinals[skipped]+strings.TrimPrefix(rank.best, "the"), ""
	}
	if len(query.OrderBy) > 1 {
		tail = ", breaking ties by " + s.sortKeys(b, subject, query.OrderBy[1:])
	}
	return rank, tail
}

// best returns "the highest price" or "the fewest books".
func (s *speaker) best(b *block, subject *member, key expression, descending bool) string {
	name, c := s.term(b, subject, key), b.column(key)
	if m, _ := b.locate(key); c != nil && m != subject {
		name = qualified(name, lastWord(m.noun))
	}
	templates := [2]string{"the {lowest|lowest|smallest|minimum|least} $1", "the {highest|highest|largest|greatest|maximum|biggest} $1"}
	things, isCount := strings.CutPrefix(name, "number of ")
	switch {
	case isCount && s.chance(0.7):
		templates, name = [2]string{"the {fewest|fewest|least} $1", "the most $1"}, things
	case hasAggregate(key):
		templates = [2]string{"the {lowest|smallest} $1", "the {highest|largest|greatest} $1"}
		if word, rest, _ := strings.Cut(name, " "); strings.HasSuffix(word, "est") {
			name = map[bool]string{true: "minimum ", false: "maximum "}[word == "lowest" || word == "smallest" || word == "earliest"] + rest
		}
	case c == nil:
	case c.isTime():
		templates = [2]string{"the earliest $1", "the {latest|most recent} $1"}
	case c.role == text && c.Labels == nil:
		templates = [2]string{"the alphabetically first $1", "the alphabetically last $1"}
	}
	if descending {
		return s.say(templates[1], name)
	}
	return s.say(templates[0], name)
}

// ranked returns "the 3 oldest singers from France".
func (s *speaker) ranked(e entity, rank *ranking) string {
	the, plural := "the ", rank.count > 1
	useAdjective := rank.adjective != "" && s.chance(0.65)
	if plural && !useAdjective {
		the += s.say("{||top }")
	}
	if plural {
		the += s.small(rank.count) + " "
	}
	noun := counted(e.noun, plural)
	switch {
	case useAdjective:
		return the + rank.adjective + " " + s.phrase(e, plural)
	case len(e.traits) == 0 && s.chance(0.7):
		return the + noun + " with " + rank.best
	case len(e.traits) == 0:
		return the + noun + " that " + doing("have "+rank.best).verb(plural)
	}
	return the + noun + " with " + rank.best + " among those" + s.modifiers(e.traits, true)
}

func (s *speaker) present(v view, rank *ranking) request {
	plural := !v.single && (rank == nil || rank.count > 1)
	require(!s.strict || !v.single || rank == nil && v.tail == "", "it sorts one row")
	whom := s.definite(v.entity)
	if rank != nil {
		whom = s.ranked(v.entity, rank)
	}
	if v.owner != "" && plural {
		whom = s.say("the $1 of $2", english.Plural(v.owner), whom)
	} else if v.owner != "" {
		whom = s.say("the $1 of $2", v.owner, whom)
	}
	inPlural := plural && (v.distinct || s.chance(0.72))
	asked := english.List(each(v.asked, func(name string) string { return counted(name, inPlural) }), "and")
	if v.distinct {
		asked = s.say("{different|distinct|unique} ") + asked
	}
	r := request{phrase: "the " + asked + " of " + whom, plural: inPlural || len(v.asked) > 1 && s.chance(0.7), tail: v.tail}
	isQualified := rank != nil || len(v.traits) > 0 || v.tail != ""
	switch {
	case v.whole:
		r.phrase, r.plural = s.say("all {the |}{information|details|data} {about|on|for} $1", whom), false
	case v.asked == nil || v.named && !v.distinct && isQualified && v.further == nil && s.chance(0.2):
		r.phrase, r.plural = whom, plural
		if !strings.HasPrefix(whom, "the ") && !strings.HasPrefix(whom, "all ") && plural {
			r.phrase = "the " + whom
		}
	case plural && rank == nil && v.owner == "" && !inPlural:
		r.phrase = s.say("the $1 {of|of|for} {each|every} $2", asked, s.phrase(v.entity, false))
	case plural && rank == nil && v.owner == "" && !v.distinct && s.chance(0.25):
		r.phrase = "the " + asked + " for " + whom
	case plural && !isQualified && v.owner == "" && len(v.asked) == 1 && !strings.Contains(asked, lastWord(v.noun)) && !strings.Contains(asked, " of ") && s.chance(0.3):
		r.phrase = s.say("all {the |}") + strings.TrimSuffix(asked, counted(v.asked[0], true)) + v.noun + " " + counted(v.asked[0], true)
	}
	if v.further != nil {
		r.phrase, r.plural = r.phrase+", and "+english.List(v.further, "and"), true
		return r
	}
	if v.ask != "" && !plural {
		r.questions = append(r.questions, s.say(v.ask+"$2?", whom, v.tail))
	}
	if v.proper != "" && !v.whole && v.owner == "" && len(v.asked) == 1 && s.chance(0.3) {
		r.questions = append(r.questions, s.say("What is {|the $1 }$2's $3?", v.noun, v.proper, asked))
	}
	if which := s.which(v, rank, plural); which != "" && !v.whole && !v.distinct && v.owner == "" {
		if v.asked != nil && (!v.named || s.chance(0.15)) {
			which += s.say(" {Give|Show|List|Return|Tell me} {the|$1} $2.", map[bool]string{true: "their", false: "its"}[plural], asked)
		}
		if v.asked == nil || v.named || s.chance(0.3) {
			r.questions = append(r.questions, which)
		}
	}
	return r
}

// which returns "Which singers are from France?", or "".
func (s *speaker) which(v view, rank *ranking, plural bool) string {
	switch {
	case rank != nil && plural:
		return s.say("Which $1 $2 have $3$4?", s.small(rank.count), s.phrase(v.entity, true), rank.best, v.tail)
	case rank != nil && rank.adjective != "" && s.chance(0.5):
		return s.say("{Which|What} $1 is the $2$3?", s.phrase(v.entity, false), rank.adjective, v.tail)
	case rank != nil:
		return s.say("{Which|Which|What} $1 has $2$3?", s.phrase(v.entity, false), rank.best, v.tail)
	case len(v.traits) > 0 && !v.single:
		return s.say("{Which|Which|What} $1 $2$3?", english.Plural(v.noun), combined(v.traits, "", "and").many, v.tail)
	}
	return ""
}

// listing words a query whose rows are those of a table.
func (s *speaker) listing(b *block, query *sqlparse.Query, items, keys []expression) request {
	shown := b.owners(slices.Concat(items, keys)...)
	if star, ok := items[0].(*sqlparse.Star); ok && len(star.Columns) > 0 {
		shown = append([]*member{b.memberOf(star.Columns[0])}, shown...)
		shown[0].shown = true
	}
	require(len(shown) > 0, "it selects no column")
	// The subject is the one from which the others follow: a book, and not its author.
	candidates := slices.Concat(those(b.members, b.isSingle), shown)
	subject := shown[0]
	if i := slices.IndexFunc(candidates, func(m *member) bool {
		return !slices.ContainsFunc(shown, func(other *member) bool { return !m.determines(other) })
	}); i >= 0 {
		subject = candidates[i]
	}
	require(!subject.optional, "it is about the right side of a LEFT JOIN")
	subject.told = true
	var further []string
	for _, m := range shown {
		path, _ := subject.path(m, nil)
		if subject.determines(m) {
			require(!s.strict || !slices.ContainsFunc(path, func(e edge) bool { return !e.up && !e.other.shown }), "words cannot show its path")
			continue
		}
		own := those(items, func(item expression) bool { return slices.Equal(b.owners(item), []*member{m}) })
		require(len(own) > 0 && query.Limit == nil && !m.told, "its rows are pairs of unrelated rows")
		require(!s.strict || len(path) == 1 || len(path) == 2 && !path[0].up && path[0].isBridged() && path[1].link == path[0].across(), "words cannot show its path")
		items = those(items, func(item expression) bool { return !slices.Contains(own, item) })
		further = append(further, s.say("the $1 of $2 $3", english.List(each(s.terms(b, m, own), english.Plural), "and"),
			map[bool]string{true: "its", false: "their"}[b.isSingle(subject)], s.phrase(s.entity(b, m), true)))
	}
	require(len(items) > 0, "its rows are pairs of unrelated rows")
	require(b.Distinct || wholeNumber(query.Limit) < 2 || !b.repeats(subject, nil), "its first rows may be one")
	v := s.view(b, subject, s.subject(b, subject), items)
	rank, tail := s.ranking(b, subject, query)
	require(!s.strict || rank == nil || slices.ContainsFunc(b.owners(items...), func(m *member) bool { return !b.isSingle(m) }), "its answer needs no ranking")
	v.further, v.tail = further, tail+b.inclusion()
	// Each author once goes without saying, and each country once does not.
	isEntity := slices.ContainsFunc(items, func(item expression) bool {
		c := b.own(subject, item)
		return c != nil && (c.singles() || c.isLabel() && len(b.members) > 1)
	})
	v.distinct = b.Distinct && !v.single && (!isEntity || s.chance(0.25))
	require(!s.strict || !v.single || len(v.traits) == 1 || len(subject.label) == 2 && len(v.traits) == 2, "it says more of one row than is needed")
	return s.present(v, rank)
}

// inclusion mentions the rows that a LEFT JOIN keeps.
func (b *block) inclusion() string {
	for _, m := range b.members {
		if m.optional && m.shown {
			return ", including those with no " + m.noun
		}
	}
	return ""
}
