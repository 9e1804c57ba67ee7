package synthesize

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"textsql/dataset"
	"textsql/internal/english"
)

// A catalog is what is known of a database beyond its schema: what its names say, what
// its columns are good for, and how its tables are joined.
type catalog struct {
	schema  *dataset.Schema
	dialect dataset.Dialect
	words   vocabulary
	tables  []*table
	// filled are the tables that queries are written for.
	filled   []*table
	declared map[*dataset.Table]*table
	// namesakes counts the columns of each short name.
	namesakes map[string]int
}

type table struct {
	*dataset.Table
	position int
	noun     string
	columns  []*column
	// key is the one column that tells rows apart, and label what people know a row by. Either may be nil.
	key   *column
	label []*column

	parents, children []*link
	// bridge marks a table that ties two others together, and is the only tie between them.
	bridge bool
	// pairsOnce says that a bridge ties no two rows twice.
	pairsOnce bool

	// rows is a sample, and size counts all rows, up to countedRows.
	rows     [][]dataset.Value
	size     int
	timeouts atomic.Int32
}

// A role says what can sensibly be asked of a column.
type role uint8

const (
	opaque     role = iota // can only be shown: a document, a blob, a long text
	identifier             // stands for a row
	code                   // can only be equal or not
	text
	flag
	ordinal // has an order, but no sum or mean
	measure
	year
	date
)

type column struct {
	*dataset.Column
	table    *table
	position int
	// name is in plain words, and short is without the table's noun.
	name, short string
	role        role
	// unit is what a measure counts, such as "pages".
	unit string
	// claim is a flag's name as it was declared, such as "is active".
	claim string
	// event is the verb of a date or a year, such as "were born".
	event   string
	quality *quality
	// parent is the link by which the column refers to another table.
	parent *link

	// values are the sample's cells that a question can quote.
	values []dataset.Value
	// unique says that no two sampled rows share a value, and varied that they do not all.
	unique, varied bool
	// shared says that many of its values repeat, and not just a placeholder.
	shared bool
	// sparse says that the sample has a NULL, and nullable that the table may.
	sparse, nullable bool
	numeric, whole   bool
	// timed marks a date with a time of day.
	timed bool
}

func newCatalog(schema *dataset.Schema, dialect dataset.Dialect) *catalog {
	c := &catalog{schema: schema, dialect: dialect, words: vocabulary{}, declared: map[*dataset.Table]*table{}, namesakes: map[string]int{}}
	names := each(schema.Tables, func(declared dataset.Table) string { return declared.Name })
	prefix := gluedPrefix(names)
	for _, name := range names {
		for _, word := range splitName(name[prefix:]) {
			c.words[word] = true
			c.words[english.Singular(word)] = true
		}
	}
	nouns := map[string]int{}
	for i := range schema.Tables {
		t := c.newTable(&schema.Tables[i], names[i][prefix:])
		t.position = i
		c.tables = append(c.tables, t)
		c.declared[t.Table] = t
		nouns[t.noun]++
	}
	for _, t := range c.tables {
		if nouns[t.noun] > 1 && t.Schema != "" {
			t.noun = strings.Join(splitName(t.Schema), " ") + " " + t.noun
		}
	}
	return c
}

func (c *catalog) newTable(declared *dataset.Table, name string) *table {
	t := &table{Table: declared, noun: c.words.noun(name)}
	prefix := gluedPrefix(each(declared.Columns, func(column dataset.Column) string { return column.Name }))
	for i := range declared.Columns {
		owner := t.noun
		for _, key := range declared.ForeignKeys {
			if len(key.Columns) == 1 && strings.EqualFold(key.Columns[0], declared.Columns[i].Name) {
				owner = c.words.noun(key.Parent)
			}
		}
		words := c.words.words(declared.Columns[i].Name[prefix:], owner)
		t.columns = append(t.columns, &column{
			Column: &declared.Columns[i], table: t, position: i,
			name: strings.Join(words, " "), short: strings.Join(withoutNoun(words, t.noun), " "),
		})
	}
	for _, one := range t.columns {
		isVague := one.short == "number" || one.short == "value"
		if slices.ContainsFunc(t.columns, func(other *column) bool {
			return other != one && (other.name == one.short || isVague && lastWord(other.name) == one.short)
		}) {
			one.short = one.name
		}
	}
	return t
}

// study works out the roles and the links, from the names and types and from any samples.
func (c *catalog) study() *catalog {
	for _, t := range c.tables {
		for _, column := range t.columns {
			column.study(c.dialect)
		}
		t.findKey()
		if len(t.rows) > 0 {
			c.filled = append(c.filled, t)
		}
	}
	c.findLinks()
	for _, t := range c.tables {
		t.findLabel()
		t.findBridge()
		t.correctNoun()
		for _, column := range t.columns {
			column.rename()
			c.namesakes[column.short]++
		}
	}
	return c
}

var (
	opaqueType = regexp.MustCompile(`json|xml|bytea|blob|binary|geo|^point|polygon|\[\]|interval|money|vector|range|hstore|^bit|^set\(`)
	numberType = regexp.MustCompile(`int|real|floa|doub|dec|num`)
	isoDate    = regexp.MustCompile(`^[12]\d\d\d-\d\d-\d\d($|[ T])`)
	// truths gives the meaning of a flag's cells.
	truths = map[string]bool{"1": true, "0": false, "t": true, "f": false, "y": true, "n": false, "true": true, "false": false, "yes": true, "no": false}
)

func (c *column) declaredType() string { return strings.ToLower(cmp.Or(c.BaseType, c.Type)) }

func (c *column) isOpaqueType(dialect dataset.Dialect) bool {
	return !dialects[dialect].typesByCell && c.Labels == nil && opaqueType.MatchString(c.declaredType()) || strings.HasSuffix(c.declaredType(), "[]")
}

// A census counts a column's sampled cells by their kind.
type census struct{ filled, numbers, whole, years, recent, truths, dates, digits, blobs, long int }

func (c *column) count() (found census) {
	distinct, repeated := map[string]int{}, 0
	for _, row := range c.table.rows {
		cell := row[c.position]
		if cell == nil {
			continue
		}
		spelled := spell(cell)
		found.filled++
		distinct[spelled]++
		if distinct[spelled] == 2 {
			repeated++
		}
		if _, isTruth := truths[strings.ToLower(spelled)]; isTruth {
			found.truths++
		}
		switch cell.(type) {
		case []byte:
			found.blobs++
		case string:
			found.countText(spelled)
			c.timed = c.timed || len(spelled) > len("2000-01-01")
		default:
			found.countNumber(number(cell))
		}
		if c.canQuote(cell) {
			c.values = append(c.values, cell)
		}
	}
	c.unique = len(distinct) == found.filled
	c.varied = len(distinct) > 1
	c.shared = repeated > 0 && (5*repeated >= len(distinct) || len(distinct) < 20)
	c.sparse = found.filled < len(c.table.rows)
	c.nullable = c.sparse || !c.NotNull && c.table.size > len(c.table.rows)
	return found
}

func (found *census) countText(cell string) {
	_, notNumber := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	if len(cell) == len("2000") && notNumber == nil && "1000" <= cell && cell <= "2100" {
		found.years++
	}
	switch {
	case isoDate.MatchString(cell):
		found.dates++
	case len(cell) > longestValue:
		found.long++
	case notNumber == nil || !strings.ContainsFunc(cell, func(letter rune) bool { return letter > '@' }):
		found.digits++
	}
}

func (found *census) countNumber(cell float64) {
	found.numbers++
	if cell == float64(int64(cell)) {
		found.whole++
		if 1000 <= cell && cell <= 2100 {
			found.years++
		}
		if 1800 <= cell && cell <= 2040 {
			found.recent++
		}
	}
}

func (c *column) study(dialect dataset.Dialect) {
	found, declared, words := c.count(), c.declaredType(), strings.Fields(c.name)
	last, sampled := words[len(words)-1], len(c.table.rows) > 0
	all := func(count int) bool { return sampled && count == found.filled }
	c.numeric = all(found.numbers) || !sampled && numberType.MatchString(declared)
	c.whole = all(found.whole)
	for _, word := range words {
		c.event = cmp.Or(c.event, events[word])
	}
	isKey := len(c.table.PrimaryKey) == 1 && strings.EqualFold(c.table.PrimaryKey[0], c.Name)
	namesYear := slices.Contains(words, "year") || c.event != "" || last == "season"
	namesYear = namesYear || all(found.recent) && len(c.values) > 2 && !amountWords.HasAny(words) && !rateWords.HasAny(words) && !codeWords[last] &&
		!identifierWords[last] && !isKey && qualities[last] == nil && !english.IsPlural(c.name)
	switch {
	case c.isOpaqueType(dialect), sampled && (found.filled == 0 || found.blobs > 0 || 2*found.long > found.filled):
		c.role = opaque
	case namesYear && (all(found.years) || c.numeric && !sampled):
		c.role = year
	case identifierWords[last], words[0] == "id", declared == "uuid", isKey && c.numeric:
		c.role = identifier
	case strings.HasPrefix(declared, "bool"), all(found.truths) && c.looksLikeFlag(words):
		c.role = flag
	case all(found.dates), !sampled && (strings.Contains(declared, "date") || strings.Contains(declared, "timestamp") || slices.Contains(words, "date")):
		c.role = date
	case c.numeric:
		c.role = c.roleOfNumbers(words)
	case 2*(found.numbers+found.digits+found.dates) > found.filled, slices.Contains(words, "date"):
		c.role = code
	default:
		c.role = text
	}
}

// looksLikeFlag tells a column of 0 and 1 from a count that has stayed small, and one of F from a sex.
func (c *column) looksLikeFlag(words []string) bool {
	if !c.numeric && len(c.values) > 0 && spell(c.values[0]) > "9" {
		return !kindWords.HasAny(words)
	}
	return flagWords.HasAny(words) || isAdjective(words[len(words)-1]) || c.varied && !english.IsPlural(c.name) && !kindWords.HasAny(words)
}

func (c *column) roleOfNumbers(words []string) role {
	last := words[len(words)-1]
	c.unit = countedThings(words)
	switch {
	case c.unit != "":
		return measure
	case rateWords.HasAny(words) && !codeWords[last], words[0] == "total", words[0] == "amount", last == "total":
	case c.whole && codeWords[last], len(c.table.rows) == 0 && codeWords[last], secretWords.HasAny(words),
		c.whole && len(words) == 1 && !strings.ContainsAny(last, "aeiouy") && !unitWords[last] && !ordinalWords[last], c.looksLikeSerial(words):
		return code
	case ordinalWords[last], (ordinalWords[words[0]] || words[0] == "number") && len(words) > 1 && english.Prepositions[words[1]]:
		return ordinal
	}
	c.quality = qualities[c.short]
	if c.whole && english.IsPlural(c.short) && !massWords[last] && (!unitWords[last] || last == c.short) && !rateWords[words[0]] && words[0] != "total" && len(words) < 3 {
		c.unit = c.short
	}
	return measure
}

// looksLikeSerial reports whether a column with an unknown name holds long numbers of one length, each once.
func (c *column) looksLikeSerial(words []string) bool {
	if !c.whole || !c.unique || len(c.values) == 0 || len(words) > 1 || amountWords[words[0]] || qualities[words[0]] != nil || english.IsPlural(words[0]) {
		return false
	}
	length := len(spell(c.values[0]))
	return length > 4 && !slices.ContainsFunc(c.values, func(cell dataset.Value) bool { return len(spell(cell)) != length })
}

// countedThings returns "beds" for "number of beds", "number beds" and "bed count".
func countedThings(words []string) string {
	switch last := len(words) - 1; {
	case last > 1 && words[0] == "number" && words[1] == "of":
		return english.Plural(strings.Join(words[2:], " "))
	case last > 0 && words[0] == "number" && !english.Prepositions[words[1]]:
		return english.Plural(strings.Join(words[1:], " "))
	case last == 1 && english.IsPlural(words[0]) && isAdjective(words[1]):
		return strings.Join(words, " ")
	case last > 0 && words[last] == "count":
		return english.Plural(strings.Join(words[:last], " "))
	}
	return ""
}

// rename makes a noun of a name that is none, once its role is known.
func (c *column) rename() {
	last := lastWord(c.name)
	first, rest, _ := strings.Cut(c.name, " ")
	switch {
	case first == "how" || first == "what" || first == "where" || first == "when":
		c.name = strings.ReplaceAll(c.name, " ", "-") + " value"
	case c.role == date && (first == "date" || first == "datetime") && rest != "" && !strings.HasPrefix(rest, "and ") && !english.Prepositions[strings.Fields(rest)[0]]:
		c.name = rest + " date"
	case c.role == measure && c.unit != "" && !strings.HasSuffix(c.name, " count"):
		c.name = "number of " + c.unit
	case c.role == identifier && c.parent != nil && !strings.HasSuffix(last, "ssn") && !identifierWords[last] && last != "number" && last != "code":
		c.name += " id"
	case c.role == flag:
		c.claim, c.name = c.name, strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(c.name, "is "), " yn"), " flag")+" flag"
	case c.role == text && agents[c.name] != "":
		c.name = agents[c.name]
	case c.isLabel() && stemsOf(c.name) == stemsOf(c.table.noun) && len(c.table.label) == 1:
		c.short = "name"
		return
	case c.role == measure && unitWords[last] && last != c.short && !strings.HasSuffix(c.short, " of "+last):
		c.dropUnit(last)
		return
	case c.role == date && (last == "on" || last == "at") && last != c.name:
		c.name = c.name[:len(c.name)-len(last)] + "date"
	case c.role == date && (last == "start" || last == "end" || english.IsParticiple(c.name) && last == c.name):
		c.name += " date"
	case c.role == measure && english.IsParticiple(c.name) && last == c.name:
		c.name = "amount " + c.name
	case months[c.name] != "" && c.numeric:
		c.name = months[c.name] + " value"
	case c.role == year && english.IsParticiple(last) && !strings.Contains(c.name, "year"):
		c.name = "year " + c.name
	default:
		return
	}
	c.short = c.name
}

// dropUnit makes "weight in kg" of "weight kg", and "weight" for short.
func (c *column) dropUnit(unit string) {
	short := strings.TrimSuffix(strings.TrimSuffix(c.short, " "+unit), " in")
	c.name = short + " in " + unit
	c.short = c.name
	if !slices.ContainsFunc(c.table.columns, func(other *column) bool { return other != c && strings.HasPrefix(other.short, short) }) {
		c.short, c.quality = short, qualities[short]
	}
}

func (t *table) findKey() {
	if positions := t.Positions(t.PrimaryKey); len(positions) == 1 {
		t.key = t.columns[positions[0]]
		return
	}
	for _, c := range t.columns {
		if t.key == nil && len(t.PrimaryKey) == 0 && c.short == "id" && c.unique &&
			!slices.ContainsFunc(t.ForeignKeys, func(key dataset.ForeignKey) bool { return slices.Contains(key.Columns, c.Name) }) {
			t.key = c
		}
	}
}

// correctNoun notices a table that is named after a column, and not after its rows: degrees(year, degrees), or allergy_type(allergy, allergy_type).
func (t *table) correctNoun() {
	for _, c := range t.columns {
		switch {
		case stemsOf(c.name) != stems(splitName(t.Name)):
		case c.role == measure && c.whole:
			t.noun, c.unit = english.Singular(c.name)+" record", english.Plural(c.name)
		case c.isKind() && len(t.label) == 1 && !nameWords[lastWord(t.label[0].name)]:
			t.noun = english.Singular(t.label[0].name)
		}
	}
}

func (t *table) findLabel() {
	find := func(fits func(*column) bool) *column {
		for _, c := range t.columns {
			if c.role == text && c.parent == nil && fits(c) {
				return c
			}
		}
		return nil
	}
	called := func(names ...string) *column {
		return find(func(c *column) bool { return slices.Contains(names, c.short) })
	}
	first, last := called("first name", "forename", "given name"), called("last name", "surname", "family name")
	own := find(func(c *column) bool {
		return c.unique && !slices.Contains([]string{"address", "code"}, lastWord(t.noun)) && (stemsOf(c.name) == stemsOf(t.noun) || stemsOf(c.name) == stemsOf(lastWord(t.noun)) || c == t.key && c.short != "code")
	})
	other := find(func(c *column) bool {
		return c.unique && len(t.rows) > 0 && nameWords[lastWord(c.name)] && !strings.Contains(c.name, "middle") && c.position < 3
	})
	repeated := find(func(c *column) bool {
		return stemsOf(c.name) == stemsOf(t.noun) && !strings.HasSuffix(t.noun, "address") && !strings.HasSuffix(t.noun, "code")
	})
	if named := called("name"); named == nil && first != nil && last != nil {
		t.label = []*column{first, last}
	} else if label := cmp.Or(named, called("title", "full name"), own, other, repeated); label != nil {
		t.label = []*column{label}
	}
}

// identity returns the columns that answer "which one?".
func (t *table) identity() []*column {
	if t.label == nil && t.key != nil {
		return []*column{t.key}
	}
	return t.label
}

func (c *column) isLabel() bool { return slices.Contains(c.table.label, c) }

// singles reports whether one value of the column means one row.
func (c *column) singles() bool { return c == c.table.key || c.unique && c.isLabel() }

func (c *column) isOrdered() bool { return c.role >= ordinal && (c.varied || c.table.rows == nil) }
func (c *column) isMeasure() bool { return c.role == measure }
func (c *column) isTime() bool    { return c.role == year || c.role == date }

func (c *column) isSummable() bool {
	return c.role == measure && !rateWords.HasAny(strings.Fields(c.name))
}

// isWords reports whether patterns and the alphabet apply. They do not to an enum.
func (c *column) isWords() bool { return c.role == text && c.Labels == nil && len(c.values) > 0 }

// isKind reports whether the column sorts rows into kinds.
func (c *column) isKind() bool {
	switch last := lastWord(c.name); c.role {
	case code:
		// Numbers that are stored as text are mostly measures.
		if !codeWords[last] && !ordinalWords[last] && c.parent == nil && !c.numeric {
			return false
		}
		fallthrough
	case text, flag, year, ordinal:
		return !c.isLabel() && c != c.table.key && c.varied && len(c.values) > 0 && (c.shared && !freeWords.HasAny(strings.Fields(c.short)) || kindWords[lastWord(c.name)])
	}
	return false
}

// interest is low for the columns that people seldom ask about.
func (c *column) interest() float64 {
	if c.isSecret() || upkeepWords.HasAny(strings.Fields(c.name)) {
		return 0.1
	}
	return 1
}

// isPlain reports whether the column is neither a key nor unfit to be asked for.
func (c *column) isPlain() bool { return c.role != identifier && (c.role != opaque || c.varied) }
