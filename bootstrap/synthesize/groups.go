package synthesize

import (
	"slices"
	"strings"

	"textsql/internal/english"
	"textsql/sqlparse"
)

// tallied returns the member whose rows the aggregates run over.
func (s *speaker) tallied(b *block, group *member, expressions ...expression) *member {
	var arguments []expression
	mindsRepeats := false
	for _, e := range expressions {
		for _, called := range those(findOwn[*sqlparse.Call](e), (*sqlparse.Call).IsAggregate) {
			if !b.countsRows(called, nil) {
				arguments = append(arguments, called.Arguments...)
			}
			mindsRepeats = mindsRepeats || !called.Distinct && called.Name != "MIN" && called.Name != "MAX"
		}
	}
	owners := b.owners(arguments...)
	if len(owners) == 1 && !mindsRepeats && owners[0] != group {
		return owners[0]
	}
	m := b.grain(owners...)
	if group != nil {
		// Within one group, the far side of a bridge is met once.
		for _, e := range group.edges {
			if e.other == m && !e.up && e.isBridged() && m.pairsOnce {
				m.shown = slices.Contains(owners, m)
				m, _ = s.through(e)
				break
			}
		}
	}
	require(!s.strict || len(owners) == 0 || len(owners) == 1 && owners[0] == m, "it aggregates a column once for each row of another table")
	return m
}

// totals words a query whose one row sums up many.
func (s *speaker) totals(b *block, items []expression) request {
	require(!slices.ContainsFunc(items, func(item expression) bool { return !hasAggregate(item) }), "it shows a column beside an aggregate")
	m := s.tallied(b, nil, items...)
	e := s.subject(b, m)
	require(!s.strict || !e.single && !b.isNamed(m) && !b.isPinpointed(m), "it sums up one row")
	e.single, e.proper = false, ""
	things := s.phrase(e, true)
	terms := s.terms(b, m, items)
	for i, item := range items {
		if b.countsRows(item, m) {
			terms[i] = "number"
		}
	}
	first := aggregate(items[0])
	if summed, isSum := strings.CutPrefix(terms[0], "total "); isSum && len(items) == 1 && first != nil && first.Name == "SUM" && s.chance(0.25) {
		terms[0] = "sum of the " + english.Plural(summed)
	}
	switch {
	case len(items) > 1 && slices.Contains(terms, "number"):
		others := english.List(those(terms, func(term string) bool { return term != "number" }), "and")
		return request{
			phrase:    s.say("the number of $1{,|} and their $2", things, others),
			questions: []string{s.say("How many $1 are there, and what is their $2?", things, others)},
		}
	case len(items) > 1 || first == nil || first.Name != "COUNT":
		return request{phrase: s.say("the $1 {of|of|of|for|across} $2", english.List(terms, "and"), s.definite(e)), plural: len(items) > 1 && s.chance(0.6)}
	case terms[0] != "number":
		kinds := strings.TrimPrefix(terms[0], "number of ")
		return request{
			phrase:    s.say("the $1 {of|among|for} $2", terms[0], s.definite(e)),
			questions: []string{s.say("How many $1 {do $2 have|are there among $2|are there for $2}?", kinds, s.definite(e))},
		}
	}
	r := request{phrase: s.say("the {number|number|total number|count} of $1", things)}
	r.questions = []string{s.say("How many $1 {are there|are there|exist|do we have|are listed|are there in total}?", things), s.say("Count the {number of |number of |}$1.", things)}
	if len(e.traits) > 0 {
		direct := s.say("How many $1 $2?", english.Plural(e.noun), combined(e.traits, "", "and").many)
		r.questions = append(r.questions, direct, direct, direct, direct)
		if owner := e.traits[0].owner; owner != "" && len(e.traits) == 1 {
			direct = s.say("How many $1 does $2 have?", english.Plural(e.noun), owner)
			r.questions = append(r.questions, direct, direct, direct, direct)
		}
		if len(e.traits) > 1 || len(things) > 40 {
			r.questions[0] = s.say("How many $1 are there$2?", english.Plural(e.noun), s.modifiers(e.traits, true))
		}
	} else {
		r.questions = append(r.questions, "How many "+things+" are there?")
	}
	return r
}

// valuesNoun names groups that are values: "country", or "combination of country and city".
func (s *speaker) valuesNoun(b *block, m *member, keys []expression) string {
	if len(keys) == 1 {
		return english.Singular(s.term(b, m, keys[0]))
	}
	return "combination of " + english.List(s.terms(b, m, keys), "and")
}

// A grouping is a grouped block, taken apart.
type grouping struct {
	*block
	// owner is the member of which each group is a row, or nil, and counted the one whose rows are in the groups.
	owner, counted *member
	group, rows    entity
	// plain and figures are the items without and with an aggregate.
	plain, figures []expression
}

func (s *speaker) grouping(b *block, query *sqlparse.Query) grouping {
	require(len(b.GroupBy) > 0, "its HAVING has no groups")
	items, keys := selected(b.Select), each(b.GroupBy, b.key)
	g := grouping{block: b, owner: b.grouped(), figures: those(items, hasAggregate), plain: those(items, func(item expression) bool { return !hasAggregate(item) })}
	aggregates := slices.Concat(g.figures, each(operands(b.Having, sqlparse.And), meaning))
	for _, ordering := range query.OrderBy {
		aggregates = append(aggregates, b.key(ordering.Expression))
	}
	require(!s.strict || slices.ContainsFunc(aggregates, hasAggregate), "it groups for nothing")
	g.counted = s.tallied(b, g.owner, aggregates...)
	require(g.counted != g.owner && (!s.strict || g.owner == nil || !g.owner.determines(g.counted)), "each of its groups is one row")
	for _, item := range slices.Concat(g.plain, those(aggregates[len(aggregates)-len(query.OrderBy):], func(key expression) bool { return !hasAggregate(key) })) {
		owners := b.owners(item)
		isKey := slices.ContainsFunc(keys, func(key expression) bool { return b.same(key, item) })
		require(isKey || g.owner != nil && len(owners) == 1 && g.owner.determines(owners[0]), "it shows a column that its groups do not fix")
	}
	for _, condition := range g.counted.conditions {
		c, _ := b.pinned(condition)
		require(!s.strict || c == nil || c.role != identifier && c.isKind(), "few rows are left to group")
	}
	for _, m := range b.owners(keys...) {
		m.shown = true
	}
	if g.owner == nil {
		require(!s.strict || len(g.plain) == len(keys), "it does not show its groups")
		g.group, g.rows = entity{noun: s.valuesNoun(b, g.counted, keys)}, s.subject(b, g.counted)
		return g
	}
	g.owner.told = true
	g.rows = s.subject(b, g.counted)
	g.group = s.entity(b, g.owner)
	require(!s.strict || !g.group.single && len(g.plain) > 0, "it has one group, or does not show them")
	return g
}

func (s *speaker) groups(b *block, query *sqlparse.Query) request {
	g := s.grouping(b, query)
	require(!s.strict || !g.rows.single, "it groups one row")
	g.rows.proper = ""
	require(!s.strict || b.Having == nil || len(g.rows.traits) == 0 || len(g.figures) == 0, "it asks too much at once")
	isListed := query.Limit == nil && len(g.figures) > 0
	things := english.Plural(g.rows.noun)

	// What narrows the rows is said once: where they are first named if that is the only time, and else apart.
	scope := ""
	if len(g.rows.traits) > 0 && (!isListed || b.Having != nil || query.OrderBy != nil) {
		scope = s.phrase(g.rows, true)
	} else {
		things = s.phrase(g.rows, true)
	}
	s.owner = g.owner
	for _, condition := range operands(b.Having, sqlparse.And) {
		g.group.traits = append(g.group.traits, s.groupTrait(g, condition))
	}
	rank, tail := s.ranking(b, g.counted, query)
	s.owner = nil
	tail += b.inclusion()
	var r request
	if isListed {
		r = s.eachGroup(g, things, tail)
	} else {
		r = s.chosenGroups(g, query, rank, tail)
	}
	if scope != "" {
		r.questions = each(r.questions, func(question string) string {
			return s.say("{Among|Among|Considering only|Counting only} $1, $2", scope, strings.ToLower(question[:1])+question[1:])
		})
		r.tail += s.say(", {counting|considering} only $1", scope)
	}
	return r
}

func (s *speaker) groupTrait(g grouping, condition expression) trait {
	t := s.trait(g.block, g.counted, condition)
	comparison, ok := condition.(*sqlparse.Binary)
	isCeiling := ok && (comparison.Operator == sqlparse.Less || comparison.Operator == sqlparse.LessOrEqual) && g.countsRows(comparison.Left, g.counted)
	if s.strict && isCeiling && g.owner != nil {
		path, _ := g.owner.path(g.counted, nil)
		require(len(path) == 1 && len(g.rows.traits) == 0 && len(path[0].childRows) >= g.owner.size, "the join drops the rows that have none")
	}
	if ok && g.owner == nil && g.countsRows(comparison.Left, g.counted) && comparison.Operator.IsComparison() && s.chance(0.35) {
		return doing(s.say("{are shared by|appear in|are common to} ") + strings.TrimPrefix(t.many, "have "))
	}
	return t
}

// eachGroup words a list of the groups with their figures.
func (s *speaker) eachGroup(g grouping, things, tail string) request {
	terms := s.terms(g.block, g.counted, g.figures)
	for i, figure := range g.figures {
		if g.countsRows(figure, g.counted) {
			terms[i] = "number"
		}
	}
	figures, group := "the "+english.List(terms, "and")+" of "+things, s.phrase(g.group, false)
	if len(terms) > 1 && terms[0] == "number" {
		figures = "the number of " + things + " and their " + english.List(terms[1:], "and")
	}
	isCount := len(terms) == 1 && terms[0] == "number" && g.Having == nil
	r := request{tail: tail, plural: len(terms) > 1}
	isNamed := g.owner == nil || len(g.plain) == 0 || slices.Equal(each(g.plain, g.column), g.owner.label)
	if !isNamed || g.owner != nil && len(g.plain) > 0 && s.chance(0.45) {
		v := s.view(g.block, g.owner, g.group, g.plain)
		asked := english.List(v.asked, "and")
		if v.owner != "" {
			asked = v.owner + " " + asked
		}
		r.phrase, r.plural = s.say("the $1 of each $2{ and|, and|, along with} $3", asked, group, strings.Replace(figures, " of "+things, s.say(" of {its |}")+things, 1)), false
		r.questions = []string{s.say("For each $1, {show|list|give|find|return} {its|the} $2 and $3$4.", group, asked, figures, tail)}
		if isCount {
			r.questions = append(r.questions, s.say("How many $1 does each $2 have$3? {Show|List|Give} the $4 and the {number|count}.", things, group, tail, asked))
		}
		return r
	}
	inEach := "for each"
	if placeWords[lastWord(g.group.noun)] || kindWords[g.group.noun] || lastWord(g.group.noun) == "year" {
		inEach = "in each"
	}
	r.phrase = s.say("$1 {for each|for each|for every|per|by|$3} $2", figures, group, inEach)
	if len(g.group.traits) > 0 || g.owner != nil || len(g.rows.traits) > 0 {
		r.phrase = s.say("$1 for {each|each|every} $2", figures, group)
	}
	r.questions = []string{
		s.say("For each $1, {show|list|find|give|return} $2$3.", group, figures, tail),
		s.say("For each $1, what is $2$3?", group, figures, tail),
		s.say("{Show|List} {each $1 {and|along with} $3|{the |the different |all }$2 {and|along with} $3 for each}$4.", group, s.phrase(g.group, true), figures, tail),
	}
	if isCount {
		r.questions = append(r.questions,
			s.say("How many $1 {are there for each|are there $4|belong to each} $2$3?", things, group, tail, inEach),
			s.say("How many $1 does each $2 have$3?", things, group, tail),
			s.say("{For each $2, how many $1 are there$3?|Count the {number of |}$1 for each $2$3.}", things, group, tail))
	}
	return r
}

// chosenGroups words a question for the groups that pass a test or come first.
func (s *speaker) chosenGroups(g grouping, query *sqlparse.Query, rank *ranking, tail string) request {
	v := view{entity: g.group}
	if g.owner != nil && len(g.plain) > 0 {
		v = s.view(g.block, g.owner, g.group, g.plain)
	}
	require(len(g.plain) > 0, "it does not show its groups")
	require(!s.strict || g.owner != nil || g.column(g.plain[0]) == nil || g.column(g.plain[0]).role != flag, "it chooses between yes and no")
	v.tail = tail
	if rank != nil && g.owner == nil && slices.Equal(g.owners(g.plain...), []*member{g.counted}) && query.Offset == nil &&
		g.countsRows(g.key(query.OrderBy[0].Expression), g.counted) {
		rank.adjective = s.say(map[bool]string{true: "most", false: "least"}[query.OrderBy[0].Descending] + " {common|common|common|frequent|popular}")
		// The noun alone must then say whose it is.
		if key := g.column(g.plain[0]); key == nil || s.namesakes[key.short] > 1 || s.chance(0.5) {
			v.noun = qualified(v.noun, g.counted.noun)
		}
	}
	if len(g.figures) > 0 {
		figures := "the " + english.List(s.terms(g.block, g.counted, g.figures), "and")
		v.tail += s.say(", {and|along with|together with} $1", figures)
		r := s.present(v, rank)
		v.tail = tail
		r.questions = each(s.present(v, rank).questions, func(question string) string {
			return question + s.say(" {Also {give|show|list} $1|{Give|Show} $1 {too|as well}}.", figures)
		})
		return r
	}
	return s.present(v, rank)
}

// qualified returns "singer country" for "country".
func qualified(name, noun string) string {
	if strings.Contains(stemsOf(name), stemsOf(lastWord(noun))) || strings.Contains(name, " of ") || strings.Contains(noun, " ") {
		return name
	}
	return noun + " " + name
}
