package schemaless

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"textsql/retriever/values"
	"textsql/sqlparse"
)

// operatorWords are the paper's replacements: T5's vocabulary has no "<".
var operatorWords = map[string]string{
	"<": "less than", "<=": "less than or equal to", ">": "greater than", ">=": "greater than or equal to",
	"<>": "not equal to", "!=": "not equal to",
}

// usualCallShare is the share of queries that must hold a call for it to get a phrase of its own.
const usualCallShare = 0.25

// learnPhrases gives each word of the queries, and each name of the schema, a phrase that no other has.
func (c *codec) learnPhrases(statements []*statement) {
	c.Phrases = map[string]phraseEntry{}
	if c.Compact {
		c.learnUsualCalls(statements)
	}
	frequency, spellings, terms := tally{}, map[string]map[string]int{}, map[string]term{}
	for _, s := range statements {
		for _, t := range c.abridge(s, s.terms) {
			if key := strings.ToLower(t.text); t.kind == wordTerm {
				frequency[key]++
				count(spellings, key, t.text)
				terms[key] = t
			}
		}
	}
	var words []term
	for _, key := range frequency.ranked() {
		t := terms[key]
		t.text = tally(spellings[key]).ranked()[0]
		words = append(words, t)
	}
	words = append(words, c.schemaWords(words)...)
	// A qualified column has a second phrase to fall back on, so the other words choose first.
	for _, qualified := range []bool{false, true} {
		for _, t := range words {
			if _, named := c.phraseOf[strings.ToLower(t.text)]; !named && qualified == (t.table != "") {
				c.name(phraseEntry{SQL: t.text, Table: t.table}, c.candidates(t)...)
			}
		}
	}
}

// learnUsualCalls finds calls such as COUNT(DISTINCT t.id) that nearly always look the same.
func (c *codec) learnUsualCalls(statements []*statement) {
	frequency, calls := tally{}, map[string][]term{}
	for _, s := range statements {
		for i := 0; i+5 <= len(s.terms); i++ {
			if call := s.terms[i : i+5]; call[1].is("(") && call[2].is("distinct") && call[3].kind == wordTerm && call[4].is(")") {
				frequency[c.print(call)]++
				calls[c.print(call)] = call
			}
		}
	}
	for _, sql := range frequency.ranked() {
		if float64(frequency[sql]) >= max(habitCases, usualCallShare*float64(len(statements))) {
			entry := phraseEntry{SQL: sql, Table: calls[sql][3].table}
			for _, t := range calls[sql] {
				entry.Call = append(entry.Call, t.text)
			}
			c.name(entry, entry.Call[0])
		}
	}
}

// schemaWords spells every name of the schema as the queries spell their commonest column.
func (c *codec) schemaWords(used []term) []term {
	qualified, quote := false, byte(0)
	if i := slices.IndexFunc(used, func(t term) bool { return t.column != place{} }); i >= 0 {
		qualified = used[i].table != ""
		if strings.HasSuffix(used[i].text, `"`) {
			quote = '"'
		}
	}
	spell := func(table, name sqlparse.Name) string {
		return sqlparse.Print(&sqlparse.Column{Table: table, Name: name}, c.Dialect)
	}
	var words []term
	for i, table := range c.Schema.Tables {
		words = append(words, word(sqlparse.Print(sqlparse.TableNameOn(c.Schema, &table, c.Dialect), c.Dialect)))
		if c.Short {
			words = append(words, word(spell(sqlparse.Name{}, sqlparse.NameOn(c.Schema, table.Name, c.Dialect))+".*"))
		}
		for j, column := range table.Columns {
			t, qualifier, name := term{column: place{i + 1, j + 1}}, sqlparse.Name{}, sqlparse.NameOn(c.Schema, column.Name, c.Dialect)
			if slices.ContainsFunc(used, func(other term) bool { return other.column == t.column }) {
				continue
			}
			if qualified {
				t.table, qualifier = table.Name, sqlparse.NameOn(c.Schema, table.Name, c.Dialect)
			}
			if quote != 0 {
				name.Quote = quote
			}
			t.text = spell(qualifier, name)
			words = append(words, t)
		}
	}
	return words
}

// candidates returns the phrases that a word may have, best first.
func (c *codec) candidates(t term) []string {
	if words, ok := operatorWords[t.text]; ok {
		return []string{words}
	}
	if !c.Compact || !strings.ContainsFunc(t.text, unicode.IsLetter) {
		return []string{t.text}
	}
	if table, isRows := strings.CutSuffix(t.text, ".*"); isRows {
		return []string{"all " + plainWords(table)}
	} else if t.table == "" {
		return []string{plainWords(t.text)}
	}
	column := c.Schema.Tables[t.column.table-1].Columns[t.column.column-1].Name
	qualified := plainWords(t.table + " " + column)
	for i := range c.Schema.Tables {
		if i != t.column.table-1 && c.Schema.Tables[i].Column(column) != nil {
			return []string{qualified}
		}
	}
	return []string{plainWords(column), qualified}
}

// plainWords writes a name as a question would: "DAYS_STAY" and DaysStay become days stay.
func plainWords(name string) string {
	var words strings.Builder
	previous := ' '
	for _, character := range name {
		if unicode.IsLower(previous) && unicode.IsUpper(character) {
			words.WriteByte(' ')
		}
		previous = character
		if character == '_' || !values.IsWordCharacter(character) {
			character = ' '
		}
		words.WriteRune(character)
	}
	return words.String()
}

// name gives entry the first free candidate.
func (c *codec) name(entry phraseEntry, candidates ...string) {
	for i := 0; ; i++ {
		phrase := c.alphabet.fold(candidates[min(i, len(candidates)-1)]).text
		if first, _ := utf8.DecodeRuneInString(phrase); phrase == "" || unicode.IsDigit(first) {
			phrase = strings.TrimSpace("column " + phrase) // A digit would start a number.
		}
		phrase += strings.Repeat(" again", max(0, i+1-len(candidates)))
		if _, taken := c.entries[phraseKey(phrase)]; !taken {
			c.Phrases[phrase] = entry
			c.index(phrase, entry)
			return
		}
	}
}

// phraseKey makes the spaces around punctuation count for nothing.
func phraseKey(phrase string) string { return strings.Join(lex(phrase), " ") }

// lex cuts the model's text, outside literals, into numbers, words and single other characters.
func lex(text string) []string {
	var pieces []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		first, size := utf8.DecodeRuneInString(text)
		numeric := startsNumber(text)
		if numeric || values.IsWordCharacter(first) {
			size = len(text) - len(strings.TrimLeftFunc(text, func(next rune) bool { return values.IsWordCharacter(next) || numeric && next == '.' }))
		}
		pieces = append(pieces, text[:size])
		text = text[size:]
	}
	return pieces
}

func startsNumber(text string) bool {
	text = strings.TrimPrefix(text, ".")
	return text != "" && '0' <= text[0] && text[0] <= '9'
}
