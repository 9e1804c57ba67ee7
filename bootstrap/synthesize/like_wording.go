package synthesize

import (
	"regexp"
	"slices"
	"strings"

	"textsql/internal/english"
	"textsql/sqlparse"
)

// A wording is an example's question with its names and values marked. An example has one only if
// all its other words would be as true of any table: "taught by" and "dollars" would not.
type wording struct {
	question string
	words    []span
	slots    []slot
	// silent are the columns that the question does not name. It may mean a table's label by the table.
	silent []*column
	// unnamed are the tables that it does not name.
	unnamed []*table
}

type span struct {
	start, end int
	// word is in lower case, and stem the same for its singular and plural.
	word, stem string
	// slot counts from 1, and is 0 for a word that stays.
	slot int
}

// A slot is a run of words that names a table or columns, or that is a value.
type slot struct {
	start, end int
	table      *table
	columns    []*column
	value      string
	plural     bool
	// full says that a column's name came with its table's noun.
	full bool
}

func spans(question string) []span {
	return each(wordRun.FindAllStringIndex(question, -1), func(place []int) span {
		word := strings.ToLower(question[place[0]:place[1]])
		return span{start: place[0], end: place[1], word: word, stem: stemsOf(word)}
	})
}

func (set *modelSet) findFrequent() {
	counts := map[string]int{}
	sample := set.examples[:min(len(set.examples), 2000)]
	for _, e := range sample {
		for word := range english.NewSet(strings.Join(wordRun.FindAllString(strings.ToLower(e.question), -1), " ")) {
			counts[word]++
		}
	}
	set.frequent = map[string]bool{}
	for word, count := range counts {
		// In a set on one subject, its nouns are frequent too.
		isSubject := slices.ContainsFunc(sample[0].catalog.tables, func(t *table) bool {
			return strings.Contains(t.noun, stemsOf(word)) || having(func(c *column) bool { return strings.Contains(c.name, stemsOf(word)) })(t)
		})
		set.frequent[word] = count > 1 && 3*count >= len(sample) && !isSubject
	}
}

// wording returns nil for a question that cannot be moved.
func (set *modelSet) wording(e *example) *wording {
	found, _ := set.wordings.Get(e, func() (found *wording, _ error) {
		_ = attempt(func() { found = set.align(e) })
		return found, nil
	})
	return found
}

func (set *modelSet) align(e *example) *wording {
	m := newMove(nil, e.catalog, e.parse())
	w := &wording{question: e.question, words: spans(e.question)}
	w.markValues(m)
	w.markNames(m)
	hasTime := slices.ContainsFunc(m.used, func(c *column) bool { return c.isTime() && m.uses[c]&(compared|sorted) != 0 })
	hasName := slices.ContainsFunc(m.used, func(c *column) bool { return c.isLabel() && m.uses[c]&matched != 0 })
	opening := w.opening()
	for i, s := range w.words {
		require(s.slot > 0 || i < opening || portableWords[s.word] || set.frequent[s.word] || hasTime && timeWords[s.word] ||
			hasName && namingWords[s.word] || slices.Contains(m.counts, s.word), "it has a word of its own subject")
		isNoun := i > 0 && slices.Contains([]string{"per", "each", "every", "an", "a"}, w.words[i-1].word) && s.word != "different"
		require(s.slot > 0 || !isNoun || !slices.ContainsFunc(e.catalog.tables, func(t *table) bool { return strings.Contains(stemsOf(t.noun), s.stem) }),
			"it has a word of its own subject")
	}
	require(len(w.words) > 2 && !slices.Contains([]string{"who", "where", "whose"}, w.words[0].word), "it asks for a person or a place")
	w.checkNeighbours(m)
	w.checkCues(m.query)
	slices.SortFunc(w.slots, func(one, other slot) int { return one.start - other.start })
	return w
}

// opening counts the words before "the" or "all" at the start, which only say "show me".
func (w *wording) opening() int {
	for i, s := range w.words[:min(len(w.words), 4)] {
		switch {
		case s.slot > 0 || slices.Contains([]string{"who", "whom", "when", "where", "how", "which", "what", "for", "in", "among", "of"}, s.word):
			return 0
		case s.word == "the" || s.word == "all" || s.word == "every":
			return i
		}
	}
	return 0
}

func (w *wording) mark(first, last int, s slot) {
	w.slots = append(w.slots, s)
	for i := first; i <= last; i++ {
		w.words[i].slot = len(w.slots)
	}
}

func (w *wording) markValues(m *move) {
	var values []string
	for _, literal := range find[*sqlparse.Literal](m.query) {
		value := strings.Trim(literal.Value, "%")
		isCount := slices.Contains(m.counts, value)
		require(!isCount || !slices.Contains(values, value), "a count is also a value")
		if !isNull(literal) && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	for _, value := range those(values, func(value string) bool { return !slices.Contains(m.counts, value) }) {
		require(value != "" && strings.ToValidUTF8(value, "") == value, "it has an empty value")
		places := regexp.MustCompile(`(?i)(?:^|[^\p{L}\p{N}])(`+regexp.QuoteMeta(value)+`)(?:$|[^\p{L}\p{N}])`).FindAllStringSubmatchIndex(w.question, -1)
		require(len(places) == 1, "it does not give a value once")
		start, end := places[0][2], places[0][3]
		first := slices.IndexFunc(w.words, func(s span) bool { return s.start >= start })
		last := slices.IndexFunc(append(slices.Clone(w.words), span{end: end + 1}), func(s span) bool { return s.end > end }) - 1
		require(first >= 0 && first <= last && w.words[first].slot == 0 && w.words[last].slot == 0, "its values overlap")
		w.mark(first, last, slot{start: start, end: end, value: value})
	}
}

// markNames finds the tables and columns, the longest names first.
func (w *wording) markNames(m *move) {
	named := map[string]*slot{}
	name := func(phrase string) *slot {
		key := stemsOf(phrase)
		if named[key] == nil {
			named[key] = &slot{}
		}
		return named[key]
	}
	needed := those(m.used, func(c *column) bool { return m.uses[c]&^(joined|groupedBy) != 0 || !c.singles() && !m.isLinked(c) })
	for _, c := range needed {
		phrases := []string{c.short, c.name, strings.Join(splitName(c.Name), " ")}
		if c.isLabel() && len(c.table.label) == 1 {
			phrases = append(phrases, "name")
		}
		for _, phrase := range phrases {
			if s := name(phrase); !slices.Contains(s.columns, c) {
				s.columns, s.full = append(s.columns, c), phrase != c.short && phrase != "name"
			}
		}
	}
	var tables []*table
	for _, b := range m.blocks {
		for _, member := range those(b.members, func(member *member) bool { return member.relation.Table != nil }) {
			tables = append(tables, member.table)
			name(member.table.noun).table = member.table
		}
	}
	for _, t := range tables {
		if s := name(lastWord(t.noun)); s.table == nil && s.columns == nil {
			s.table = t
		}
	}
	for length := 5; length > 0; length-- {
		for first := 0; first+length <= len(w.words); first++ {
			run := w.words[first : first+length]
			found := named[strings.Join(each(run, func(s span) string { return s.stem }), " ")]
			if found == nil || slices.ContainsFunc(run, func(s span) bool { return s.slot > 0 }) {
				continue
			}
			require(length > 1 || !portableWords[run[0].word], "a name is also a plain word")
			s := *found
			if s.table != nil {
				require(len(s.columns) == 0 || len(s.columns) == 1 && s.columns[0].isLabel(), "a column is named like a table")
				s.columns, s.full = nil, false
			}
			s.start, s.end = run[0].start, run[length-1].end
			s.plural = english.IsPlural(strings.Join(each(run, func(s span) string { return s.word }), " "))
			w.mark(first, first+length-1, s)
		}
	}
	w.silent = those(needed, func(c *column) bool {
		return !slices.ContainsFunc(w.slots, func(s slot) bool { return slices.Contains(s.columns, c) })
	})
	require(!slices.ContainsFunc(w.silent, func(c *column) bool { return !c.isLabel() || m.uses[c]&(searched|sorted) != 0 }), "it does not name a column")
	w.unnamed = those(tables, func(t *table) bool {
		return !slices.ContainsFunc(w.slots, func(s slot) bool { return s.table == t || s.full && s.columns[0].table == t })
	})
}

var (
	countingWords = english.NewSet("many much most least fewest more fewer less")
	placingWords  = english.NewSet("in at on from by")
)

// checkNeighbours refuses the turns of phrase that suit only some names: "the most points", "300 pages", "students in the department".
func (w *wording) checkNeighbours(m *move) {
	for i := 1; i < len(w.words); i++ {
		if w.words[i].slot == 0 || w.words[i].slot == w.words[i-1].slot {
			continue
		}
		s, before := w.slots[w.words[i].slot-1], w.words[i-1]
		if (before.word == "the" || before.word == "a") && i > 1 {
			before = w.words[i-2]
		}
		isCounted := countingWords[before.word] || before.word == "of" && i > 1 && slices.Contains([]string{"number", "amount", "count", "numbers"}, w.words[i-2].word)
		followsValue := w.words[i-1].slot > 0 && w.slots[w.words[i-1].slot-1].value != "" || slices.Contains(m.counts, before.word) || slices.Contains(numberWords, before.word)
		switch {
		case s.columns != nil:
			isTally := m.uses[s.columns[0]]&tallied != 0 && m.uses[s.columns[0]]&shown == 0
			require(!isCounted || isTally, "it counts what a column measures")
			require(!placingWords[before.word] || before.word == "by" || m.uses[s.columns[0]]&matched == 0, "its column is a place")
			require(!followsValue || strings.ContainsAny(w.question[w.words[i-1].end:s.start], ",.?"), "a column is its value's unit")
		case s.table != nil:
			require(!placingWords[before.word] || len(m.links) == 0 && before.word != "by", "it places one table in another")
		}
	}
}

var (
	article     = regexp.MustCompile(`\b([Aa])n? $`)
	placeOfEach = regexp.MustCompile(`\b(?:in|at|on|from) (each|every)\b`)
	whoOrThat   = regexp.MustCompile(` who\b`)
	inQuotation = regexp.MustCompile(`["'“‘]\s*$`)
)

// fill returns the question with the names and values of the moved query.
func (w *wording) fill(m *move, values []drawn) string {
	for _, c := range w.silent {
		require(m.columnFor[c].isLabel() && len(c.table.label) == len(m.columnFor[c].table.label), "a column must be named")
	}
	for _, t := range w.unnamed {
		isBridge := t.bridge && m.tableFor[t].bridge && m.tableFor[t].pairsOnce && !slices.ContainsFunc(m.used, func(c *column) bool { return c.table == t && !m.isLinked(c) })
		isPlain := len(m.tableFor) == 1 && w.silent == nil && !slices.ContainsFunc(m.used, func(c *column) bool { return m.namesakes[m.columnFor[c].short] > 1 })
		require(isBridge && len(m.tableFor) > 2 || isPlain && len(m.used) > 0, "a table must be named")
	}
	for _, c := range m.used {
		require(m.query.Limit == nil || m.uses[c]&sorted == 0 || m.columnFor[c].role != text, "a text is not high or low")
	}
	for own, l := range m.linkFor {
		require(l.role == "" && (own.oneToOne == l.oneToOne), "a link must be named")
	}
	// "Singers without a concert" is not their countries less those of the others.
	if _, isSetOperation := m.query.Body.(*sqlparse.SetOperation); isSetOperation {
		results := those(m.used, func(c *column) bool { return m.uses[c]&shown != 0 })
		isEntity := func(c *column) bool { return c.isLabel() || c == c.table.key }
		require(slices.ContainsFunc(results, func(c *column) bool { return isEntity(m.columnFor[c]) }) || len(results) == 1 && !isEntity(results[0]),
			"its arms must name rows")
	}
	var question strings.Builder
	done := 0
	for i, s := range w.slots {
		between := whoOrThat.ReplaceAllString(placeOfEach.ReplaceAllString(w.question[done:s.start], "for $1"), " that")
		followsTable := i > 0 && s.columns != nil && w.slots[i-1].table != nil && strings.Trim(between, "'’s ") == ""
		text := w.replacement(m, s, values, followsTable || strings.HasPrefix(w.question[s.end:], " of "))
		if s.value != "" && !inQuotation.MatchString(between) {
			if _, isText := m.drawnFor(s, values).value.(*sqlparse.Literal); isText && strings.Trim(text, "0123456789.-") != "" {
				text = (&speaker{}).text(text)
			}
		}
		if place := article.FindStringSubmatchIndex(between); place != nil {
			between = between[:place[3]] + english.Article(text)[1:] + " "
		}
		if followsTable {
			noun := m.tableFor[w.slots[i-1].table].noun
			text = strings.Join(withoutNoun(withoutNoun(strings.Fields(text), noun), strings.Fields(noun)[0]), " ")
		}
		question.WriteString(between + text)
		done = s.end
	}
	return english.Capitalize(question.String() + whoOrThat.ReplaceAllString(w.question[done:], " that"))
}

func (m *move) drawnFor(s slot, values []drawn) drawn {
	found := those(values, func(d drawn) bool { return d.old == s.value })
	require(len(found) == 1, "a value stands for several")
	return found[0]
}

func (w *wording) replacement(m *move, s slot, values []drawn, isQualified bool) string {
	switch {
	case s.value != "":
		return m.drawnFor(s, values).text
	case s.table != nil:
		require(!strings.Contains(m.tableFor[s.table].noun, "-"), "the table has no noun")
		return counted(m.tableFor[s.table].noun, s.plural)
	}
	c := m.columnFor[s.columns[0]]
	for _, other := range s.columns {
		require(m.columnFor[other].short == c.short && (other == s.columns[0] || isQualified), "one name stands for several columns")
	}
	name := c.short
	if len(s.columns) == 1 && s.full || !isQualified && len(m.tableFor) > 1 && m.namesakes[c.short] > 1 {
		name = c.name
		isNamed := len(m.tableFor) == 1 && len(w.unnamed) == 0 && slices.ContainsFunc(w.slots, func(other slot) bool { return other.table != nil })
		if !isNamed && !english.NewSet(stemsOf(c.table.noun)).HasAny(strings.Fields(stemsOf(name))) {
			name = c.table.noun + " " + name
		}
	}
	return counted(name, s.plural && !english.IsPlural(s.columns[0].short))
}
