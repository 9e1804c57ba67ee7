package synthesize

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/internal/english"
)

// A link is a foreign key, declared or inferred.
type link struct {
	child, parent *table
	from, to      []*column
	// role is what the parent is to the child, such as "source airport", where its own noun would not do.
	role string
	// loose says that a child's row may meet several of the parent's, and oneToOne that a parent's row meets one at most.
	loose, oneToOne bool
	// parentRows and childRows hold the samples by their keys.
	parentRows, childRows map[string][][]dataset.Value
	// matched is the share of the child's sampled keys that the parent's sample has.
	matched float64
}

func keyOf(row []dataset.Value, columns []*column) (key string, known bool) {
	for _, c := range columns {
		if row[c.position] == nil {
			return "", false
		}
		key += spell(row[c.position]) + "\x00"
	}
	return key, true
}

func rowsByKey(columns []*column) (rows map[string][][]dataset.Value, repeats bool) {
	rows = map[string][][]dataset.Value{}
	for _, row := range columns[0].table.rows {
		if key, known := keyOf(row, columns); known {
			repeats = repeats || rows[key] != nil
			rows[key] = append(rows[key], row)
		}
	}
	return rows, repeats
}

func newLink(from, to []*column) *link {
	l := &link{child: from[0].table, parent: to[0].table, from: from, to: to, oneToOne: len(from) == 1 && from[0] == from[0].table.key}
	l.parentRows, l.loose = rowsByKey(to)
	l.childRows, _ = rowsByKey(from)
	found := 0
	for key := range l.childRows {
		if l.parentRows[key] != nil {
			found++
		}
	}
	l.matched = float64(found) / float64(max(len(l.childRows), 1))
	return l
}

// isLive reports whether a join along the link can find rows, and each child once.
func (l *link) isLive() bool {
	isCalendar := len(l.from) == 1 && l.from[0].role == date
	return !l.loose && !isCalendar && len(l.childRows) > 0 && (l.matched > 0 || l.parent.size > len(l.parent.rows))
}

func (t *table) columnsNamed(names []string) (columns []*column) {
	for _, position := range t.Positions(names) {
		columns = append(columns, t.columns[position])
	}
	return columns
}

func (c *catalog) findLinks() {
	byName := map[string][]*table{}
	for _, t := range c.tables {
		for _, key := range t.ForeignKeys {
			parent := c.declared[c.schema.Parent(key)]
			if parent == nil {
				continue
			}
			from, to := t.columnsNamed(key.Columns), parent.columnsNamed(key.ParentColumns)
			if len(from) > 0 && len(from) == len(to) && from[0] != to[0] && linkBetween(from[0], to[0]) == nil {
				newLink(from, to).add()
			}
		}
		for _, name := range t.namesOfKey() {
			byName[name] = append(byName[name], t)
		}
	}
	for _, t := range c.tables {
		for _, column := range t.columns {
			if column.parent == nil {
				column.inferLink(byName)
			}
		}
	}
	for _, t := range c.tables {
		for _, l := range t.parents {
			l.findRole()
		}
	}
}

func (l *link) add() {
	l.child.parents = append(l.child.parents, l)
	l.parent.children = append(l.parent.children, l)
	for i, c := range l.from {
		c.parent = l
		if c != c.table.key {
			c.short = c.name // Of film_category, category_id is not "the id".
		}
		if c.numeric && c.role != year || l.to[i].role == identifier {
			c.role = identifier
		}
	}
}

// namesOfKey lists the stems by which another table's column may refer to this one.
func (t *table) namesOfKey() []string {
	if t.key == nil || t.View {
		return nil
	}
	names := []string{stemsOf(t.noun + " " + t.key.short), stemsOf(t.noun + " id"), stemsOf(t.noun)}
	if strings.Contains(t.key.name, " ") {
		names = append(names, stemsOf(t.key.name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// inferLink needs the name and the values to agree: numbers from 1 up would fit any table.
func (c *column) inferLink(byName map[string][]*table) {
	if c.role == opaque || c.role == flag || c.role == date || c.unit != "" || c.role == measure && (!c.whole || english.IsPlural(c.name)) {
		return
	}
	words := strings.Fields(c.name)
	// The words at the start may be a role, as in "home team id".
	for start := 0; start == 0 || start < len(words)-1; start++ {
		var best *link
		for _, parent := range byName[stems(words[start:])] {
			namesParent := strings.Contains(stems(words), stemsOf(parent.noun))
			if parent.key == c || parent.key.numeric != c.numeric || !namesParent && (c == c.table.key || parent.key.parent != nil) ||
				parent == c.table && start == 0 {
				continue
			}
			l := newLink([]*column{c}, []*column{parent.key})
			// Of a large parent, the sample cannot show what it lacks.
			fits := l.matched >= 0.8 || c.role == identifier && (l.matched >= 0.5 && namesParent || parent.size > len(parent.rows) || c.table.rows == nil)
			if fits && (best == nil || parent.Schema == c.table.Schema && namesParent) {
				best = l
			}
		}
		if best != nil {
			best.add()
			return
		}
	}
}

// linkBetween returns the link that equates two columns, of which either may be the child's.
func linkBetween(one, other *column) *link {
	for _, l := range slices.Concat(one.table.parents, other.table.parents) {
		for i := range l.from {
			if l.from[i] == one && l.to[i] == other || l.from[i] == other && l.to[i] == one {
				return l
			}
		}
	}
	return nil
}

func (l *link) findRole() {
	words := strings.Fields(l.from[0].name)
	// club_id_1 and club1_id are the first club.
	if i := slices.IndexFunc(words, func(word string) bool { return word == "1" || word == "2" || word == "3" }); i > 0 {
		words = slices.Concat([]string{ordinals[words[i][0]-'1']}, words[:i], words[i+1:])
	}
	for len(words) > 1 && (identifierWords[words[len(words)-1]] || slices.Contains([]string{"code", "number", "name", "is"}, words[len(words)-1])) {
		words = words[:len(words)-1]
	}
	role, last := strings.Join(words, " "), words[len(words)-1]
	needed := l.child == l.parent || slices.ContainsFunc(l.child.parents, func(other *link) bool { return other != l && other.parent == l.parent })
	resembles := strings.Contains(stemsOf(l.parent.noun+" "+l.to[0].name), stemsOf(last))
	deed := slices.IndexFunc(words, english.IsParticiple)
	switch {
	case !needed && (resembles || l.oneToOne || len(l.from) > 1 || len(role) < 4 || english.Prepositions[last]):
	case stemsOf(role) == stemsOf(l.parent.noun):
	case deed >= 0 && deed+1 < len(words) && words[deed+1] == "by": // reported_by_staff_id is the reporting staff member.
		l.role = strings.TrimSuffix(strings.Join(words[:deed+1], " "), "ed")
		l.role += map[bool]string{true: "ing ", false: "-by "}[strings.HasSuffix(words[deed], "ed")] + l.parent.noun
	case deed >= 0 && deed+1 < len(words) && words[deed+1] == "to":
		l.role = strings.Join(words[:deed+1], " ") + " " + l.parent.noun
	case abbreviates(last, l.parent.noun) || len(words) > 1 && len(last) < 3 && !english.Prepositions[last]:
		l.role = strings.TrimSuffix(role, last) + l.parent.noun
	case english.Prepositions[last] || english.IsParticiple(last) || slices.Contains([]string{"source", "destination", "origin", "home", "away", "parent"}, last):
		l.role = role + " " + l.parent.noun
	default:
		l.role = english.Singular(role)
	}
}

func (t *table) findBridge() {
	if len(t.parents) != 2 || t.label != nil || t.parents[0].parent == t.parents[1].parent || t.parents[0].oneToOne || t.parents[1].oneToOne {
		return
	}
	one, other := t.parents[0].parent, t.parents[1].parent
	ties := func(t *table, to *table) bool {
		return t == to || slices.ContainsFunc(t.parents, func(l *link) bool { return l.parent == to })
	}
	t.bridge = !ties(one, other) && !ties(other, one) &&
		!slices.ContainsFunc(one.children, func(l *link) bool { return l.child != t && ties(l.child, other) })
	_, repeats := rowsByKey(slices.Concat(t.parents[0].from, t.parents[1].from))
	t.pairsOnce = !repeats && (t.size == len(t.rows) || t.key == nil)
}

// across returns a bridge's other link.
func (l *link) across() *link {
	return l.child.parents[1-slices.Index(l.child.parents, l)]
}

// isBridged reports whether the link is one of a bridge's two.
func (l *link) isBridged() bool { return l.child.bridge && slices.Contains(l.child.parents, l) }
