package synthesize

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"textsql/internal/english"
	"textsql/sqlparse"
)

// A speaker puts one resolved query into words.
type speaker struct {
	*catalog
	dice
	// strict also refuses a query that can be worded, but that nobody would ask.
	strict bool
	// quote encloses the values of this question. It may be empty.
	quote string
	// owner is set while groups that are its rows are tested or ranked: "the author with the highest average book price".
	owner *member
}

// A trait is what a condition says of a row, in the forms that a sentence may need.
type trait struct {
	// many and one are the verb phrase: "have a price above 10", "has a price above 10".
	many, one string
	// whose is "price is above 10", and before an adjective such as "female". Either may be empty.
	whose, before string
	// owner is the one row that the trait says its row belongs to, if any.
	owner string
	// isPlain says that it only compares a column with a constant.
	isPlain bool
	// compound marks a phrase with several verbs.
	compound bool
}

var singularVerbs = pairs("have=has, are=is, were=was, do=does")

// doing makes a trait of a verb phrase in the plural.
func doing(phrase string) trait {
	verb, rest, _ := strings.Cut(phrase, " ")
	switch {
	case singularVerbs[verb] != "":
		verb = singularVerbs[verb]
	case verb == "go" || verb == "match":
		verb += "es"
	case !english.IsParticiple(verb):
		verb += "s"
	}
	return trait{many: phrase, one: verb + " " + rest}
}

func (t trait) verb(plural bool) string {
	if plural {
		return t.many
	}
	return t.one
}

// reduced returns the trait without its verb, as in "with a price above 10", or "".
func (t trait) reduced() string {
	if t.compound {
		return ""
	}
	for _, form := range [][2]string{
		{"have no less ", "with no less "}, {"have no fewer ", "with no fewer "}, {"have no more ", "with no more "},
		{"have no ", "without any "}, {"have ", "with "}, {"belong to ", "of "}, {"are the ", ""}, {"are not the ", ""}, {"are ", " "}, {"were ", " "},
	} {
		if rest, found := strings.CutPrefix(t.many, form[0]); found && form[1] != "" {
			return strings.TrimSpace(form[1] + rest)
		} else if found {
			break
		}
	}
	return ""
}

func (t trait) negated() trait {
	verb, rest, _ := strings.Cut(t.many, " ")
	require(!t.compound && !strings.HasPrefix(rest, "no"), "it negates too much")
	switch {
	case verb == "are" || verb == "were":
		return doing(verb + " not " + rest)
	case english.IsParticiple(verb):
		return doing("have not " + t.many).whole()
	}
	for _, some := range []string{"have some ", "have at least one "} {
		if things, found := strings.CutPrefix(t.many, some); found {
			return doing("do not have any " + things)
		}
	}
	return doing("do not " + t.many)
}

// whole keeps a trait from being reduced.
func (t trait) whole() trait {
	t.compound = true
	return t
}

// combined joins traits by "and", "or" or "but". Those with one verb share it: "have a price above 10 or a genre of Crime".
func combined(traits []trait, opening, conjunction string) trait {
	if len(traits) == 1 {
		return traits[0]
	}
	verb, _, _ := strings.Cut(traits[0].many, " ")
	if singularVerbs[verb] != "" && verb != "do" && !slices.ContainsFunc(traits, func(t trait) bool { return t.compound || !strings.HasPrefix(t.many, verb+" ") }) {
		rests := each(traits, func(t trait) string { return strings.TrimPrefix(t.many, verb+" ") })
		return doing(verb + " " + opening + english.List(rests, conjunction))
	}
	return trait{
		many:     opening + english.List(each(traits, func(t trait) string { return t.many }), conjunction),
		one:      opening + english.List(each(traits, func(t trait) string { return t.one }), conjunction),
		compound: true,
	}
}

// An entity is a noun with what is said of it.
type entity struct {
	noun   string
	traits []trait
	// single says that the traits leave one row, and proper is its name if they say nothing else.
	single bool
	proper string
	// place is its city or country, if that is all they say.
	place string
}

func counted(noun string, plural bool) string {
	if plural {
		return english.Plural(noun)
	}
	return noun
}

// phrase returns "books with a price above 10", without an article.
func (s *speaker) phrase(e entity, plural bool) string {
	noun, traits := counted(e.noun, plural), e.traits
	if e.proper != "" && s.chance(0.3) {
		return noun + " " + e.proper
	}
	if i := slices.IndexFunc(traits, func(t trait) bool { return t.before != "" }); i >= 0 && s.chance(0.45) {
		noun, traits = traits[i].before+" "+noun, slices.Delete(slices.Clone(traits), i, i+1)
	}
	return noun + s.modifiers(traits, plural)
}

// modifiers returns the clauses that follow a noun, after a space.
func (s *speaker) modifiers(traits []trait, plural bool) string {
	if len(traits) == 0 {
		return ""
	}
	style, all := s.index(5, 2.2, 3), combined(traits, "", "and")
	switch {
	case style == 2 && !slices.ContainsFunc(traits, func(t trait) bool { return t.whose == "" }):
		return " whose " + english.List(each(traits, func(t trait) string { return t.whose }), s.say("{and|and whose}"))
	case style != 1 && all.reduced() != "":
		return " " + all.reduced()
	case style != 1 && len(traits) > 1 && traits[0].isPlain && traits[0].reduced() != "": // After another noun, "that" would be about it.
		return " " + traits[0].reduced() + " that " + combined(traits[1:], "", "and").verb(plural)
	}
	return s.say(" {that|that|that|which} ") + all.verb(plural)
}

// definite returns the phrase as the object of "of".
func (s *speaker) definite(e entity) string {
	switch {
	case e.proper != "" && s.chance(0.25):
		return e.proper
	case e.single:
		return "the " + s.phrase(e, false)
	case len(e.traits) == 0:
		return s.say("{|all |all |the |all the }") + s.phrase(e, true)
	}
	return s.say("{||all |the |the |all the }") + s.phrase(e, true)
}

// indefinite returns "a book with ...", or "the book titled ...".
func (s *speaker) indefinite(e entity) string {
	phrase := s.phrase(e, false)
	if e.single {
		return "the " + phrase
	}
	return english.Article(phrase) + " " + phrase
}

// entity gathers what a block says of a member, and of those beyond it that have not been told.
func (s *speaker) entity(b *block, m *member) entity {
	m.told = true
	e := entity{noun: m.noun, single: b.isSingle(m)}
	conditions := m.conditions
	if name, rest := s.properName(b, m); name != "" {
		named := doing(s.say("are {named|called} $1", name))
		named.whose = s.say("$1 is $2", labelName(m.table), name)
		switch short := m.label[0].short; {
		case short == "title":
			named.many, named.one = "are titled "+name, "is titled "+name
		case s.chance(0.2):
			named.many, named.one = "have the name "+name, "has the name "+name
		}
		e.traits, conditions = append(e.traits, named), rest
		if len(rest) == 0 && e.single {
			e.proper = name
		}
	}
	// What names other rows comes last, so that nothing after it seems to be about them.
	var nested []trait
	if len(m.conditions) == 1 && len(m.edges) == 1 {
		if c, value := b.pinned(m.conditions[0]); c != nil && placeWords[c.short] && s.chance(0.6) {
			e.place = s.say("{|$1 }$2", c.short, s.value(value))
		}
	}
	for _, condition := range conditions {
		if t := s.trait(b, m, condition); find[*sqlparse.Query](condition) == nil {
			t.isPlain = true
			e.traits = append(e.traits, t)
		} else {
			nested = append(nested, t)
		}
	}
	for _, edge := range m.edges {
		if edge.other.told {
			continue
		}
		if t, says := s.neighbour(b, edge); says {
			e.traits, e.proper = append(e.traits, t), ""
			if edge.role != "" && !edge.up && e.noun == edge.role { // The trait names the role.
				e.noun = m.table.noun
			}
		}
	}
	e.traits = append(e.traits, nested...)
	return e
}

func labelName(t *table) string {
	if t.label[0].short == "title" {
		return "title"
	}
	return "name"
}

// subject is entity for the member that the question is about, which also takes the conditions on several.
func (s *speaker) subject(b *block, m *member) entity {
	e := s.entity(b, m)
	for _, condition := range b.loose {
		e.traits, e.proper = append(e.traits, s.trait(b, m, condition)), ""
	}
	return e
}

// properName returns the name that a member's conditions give it in full, and the other conditions.
func (s *speaker) properName(b *block, m *member) (name string, rest []expression) {
	rest = slices.Clone(m.conditions)
	var parts []string
	for _, part := range m.label {
		i := slices.IndexFunc(rest, func(condition expression) bool {
			c, _ := b.pinned(condition)
			return c == part
		})
		if i < 0 {
			return "", nil
		}
		_, value := b.pinned(rest[i])
		text, _ := constant(value)
		parts, rest = append(parts, text), slices.Delete(rest, i, i+1)
	}
	if parts == nil || len(parts) == 2 && s.chance(0.3) {
		return "", nil
	}
	name = strings.Join(parts, " ")
	if s.quote == "" && name == strings.ToLower(name) { // Nothing else would show that it is a name.
		s.quote = `"`
	}
	return s.text(name), rest
}

// neighbour says what lies along an edge. A join that only fetches columns says nothing.
func (s *speaker) neighbour(b *block, e edge) (t trait, says bool) {
	if e.other.optional && len(e.other.conditions) == 1 && isNullTest(e.other.conditions[0]) {
		e.other.conditions = nil
		return s.related(b, e, true), true
	}
	if !b.narrows(e.other, e.up) {
		b.tell(e.other)
		return trait{}, false
	}
	return s.related(b, e, false), true
}

// narrows reports whether a member, or an untold one beyond it, leaves rows out in a way that a question must mention.
func (b *block) narrows(m *member, isParent bool) bool {
	m.told = true
	defer func() { m.told = false }()
	beyond := those(m.edges, func(e edge) bool { return !e.other.told })
	isMerelyRequired := !isParent && !m.shown && !m.optional && len(beyond) == 0 && len(m.edges) == 1
	return len(m.conditions) > 0 || isMerelyRequired || slices.ContainsFunc(beyond, func(e edge) bool {
		return b.narrows(e.other, e.up) || !isParent && !m.shown && !m.optional && !e.other.shown && len(e.other.edges) == 1
	})
}

func (b *block) tell(m *member) {
	m.told = true
	for _, e := range m.edges {
		if !e.other.told {
			b.tell(e.other)
		}
	}
}

// through returns the member that a child stands for. People say "students in a dorm", and not "students with a residence record".
func (s *speaker) through(e edge) (m *member, isBridged bool) {
	bridge := e.other
	if e.up || !e.isBridged() || len(bridge.conditions) > 0 || bridge.shown || len(bridge.edges) > 2 {
		return bridge, false
	}
	hasOwnNoun := bridge.key != nil && !strings.HasSuffix(bridge.noun, " record")
	for _, far := range bridge.edges {
		if far.link == e.across() && !far.other.told && (!hasOwnNoun || s.chance(0.3)) {
			bridge.told = true
			return far.other, true
		}
	}
	if !hasOwnNoun && !slices.ContainsFunc(bridge.edges, func(other edge) bool { return other.link != e.link }) {
		bridge.noun = e.across().parent.noun
		return bridge, true
	}
	return bridge, false
}

// related says that a row has, or lacks, one at the other end of an edge.
func (s *speaker) related(b *block, along edge, lacks bool) trait {
	m, isBridged := s.through(along)
	e := s.entity(b, m)
	switch {
	case along.up && lacks:
		return doing("do not have " + s.indefinite(e))
	case along.up:
		return s.belonging(e, along)
	case along.role != "" && lacks:
		return doing(s.say("are not the $1 of any $2", along.role, s.phrase(e, false)))
	case along.role != "":
		return doing(s.say("are the $1 of $2", along.role, s.indefinite(e)))
	case lacks && e.single:
		return doing(s.say("{are not associated with|are not linked to} $1", s.indefinite(e)))
	case lacks:
		return doing(s.say("{have no $1|have no $1|have no $2|do not have any $1|do not have any $2|do not have $3|have never had $3}",
			s.phrase(e, true), s.phrase(e, false), s.indefinite(e))).unlessPerfect()
	case isBridged && (e.single || s.chance(0.3)):
		return doing(s.say("{are associated with|are associated with|are linked to} $1", s.indefinite(e)))
	}
	if e.single {
		return doing("have " + s.indefinite(e))
	}
	return doing(s.say("have {$1|$1|at least one $2|$3|some $3}", s.indefinite(e), s.phrase(e, false), s.phrase(e, true)))
}

// unlessPerfect keeps "have never had" from becoming "with never had".
func (t trait) unlessPerfect() trait {
	t.compound = strings.HasPrefix(t.many, "have never ")
	return t
}

// belonging says that a row's parent is so and so.
func (s *speaker) belonging(parent entity, along edge) trait {
	t := doing("have " + s.indefinite(parent))
	switch {
	case parent.proper != "" && (along.role != "" || s.chance(0.25)):
		t = doing(s.say("have the $1 $2", parent.noun, parent.proper))
	case along.role != "":
	case parent.single, s.chance(0.4):
		t = doing(s.say("{belong to|belong to|belong to|are for|are associated with} $1", s.indefinite(parent)))
	}
	if deed := deedOf(parent.noun); deed != "" && s.chance(0.5) {
		t = doing(s.say("{are|were} $1 $2", deed, cmp.Or(parent.proper, s.indefinite(parent))))
	}
	if journey := journeyOf(along.role); journey != "" && s.chance(0.6) {
		plain := parent
		plain.noun = along.parent.noun
		t = doing(s.say(journey, cmp.Or(parent.place, s.indefinite(plain))))
	}
	if parent.single && along.role == "" {
		t.owner = s.definite(parent)
	}
	if parent.proper != "" {
		t.whose = parent.noun + " is " + parent.proper
	} else if len(parent.traits) == 1 {
		t.whose = parent.noun + " " + parent.traits[0].one
	}
	return t
}

// text quotes a value, always where it could be taken for part of the sentence.
func (s *speaker) text(value string) string {
	require(!strings.ContainsFunc(value, func(letter rune) bool { return letter < ' ' }), "a value has a control character")
	words := strings.Fields(strings.ToLower(value))
	quote := s.quote
	if quote == "" && (len(words) == 0 || len(words) > 3 || portableWords.HasAny(words) || strings.ContainsAny(value, ",?!;:()") || strings.HasSuffix(value, ".")) ||
		quote == "'" && strings.Contains(value, "'") {
		quote = `"`
	}
	return quote + value + quote
}

// small writes a count in digits or in words.
func (s *speaker) small(count int) string {
	if 0 <= count && count < len(numberWords) && s.chance(0.5) {
		return numberWords[count]
	}
	return strconv.Itoa(count)
}
