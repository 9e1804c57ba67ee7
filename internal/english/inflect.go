package english

import (
	"slices"
	"strings"
	"unicode"
)

// A Set holds words.
type Set map[string]bool

// NewSet returns the words of a text.
func NewSet(text string) Set {
	set := Set{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// HasAny reports whether one of the words is in the set.
func (s Set) HasAny(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return s[word] })
}

// Prepositions end the part of a name that holds its noun: "date of birth".
var Prepositions = NewSet("of in to for with by per at on from")

// Uncountable nouns have no plural.
var Uncountable = NewSet(`advice aircraft baggage cast data equipment evidence faculty feedback furniture hardware history information inventory
	knowledge luggage mail media metadata money music news personnel research series software species staff stock traffic weather`)

var irregular = [][2]string{
	{"person", "people"}, {"child", "children"}, {"man", "men"}, {"woman", "women"}, {"foot", "feet"}, {"criterion", "criteria"},
	{"analysis", "analyses"}, {"diagnosis", "diagnoses"}, {"thesis", "theses"}, {"hero", "heroes"}, {"superhero", "superheroes"},
	{"movie", "movies"}, {"cookie", "cookies"}, {"calorie", "calories"}, {"tie", "ties"}, {"shelf", "shelves"}, {"life", "lives"},
	{"half", "halves"}, {"quiz", "quizzes"}, {"status", "statuses"}, {"campus", "campuses"}, {"bus", "buses"}, {"bonus", "bonuses"},
	{"alias", "aliases"}, {"gas", "gases"}, {"virus", "viruses"}, {"lens", "lenses"}, {"cache", "caches"}, {"sms", "sms"}, {"id", "ids"},
	{"salesman", "salesmen"}, {"chairman", "chairmen"}, {"alumnus", "alumni"},
}

// IsParticiple reports whether a word looks like "opened" or "paid".
func IsParticiple(word string) bool {
	return len(word) > 3 && strings.HasSuffix(word, "ed") && !strings.HasSuffix(word, "eed") || participles[word]
}

var participles = NewSet("paid made built sold born sent held won lost taken given written due left spent shown known became")

// heads are the noun even after a preposition: "valid from date".
var heads = NewSet("date dates time times id ids code codes flag flags record records")

// inflect changes the noun of a phrase in lower case: "dates of birth", "amounts paid".
func inflect(phrase string, change func(string) string) string {
	words := strings.Split(phrase, " ")
	noun := len(words) - 1
	before := slices.IndexFunc(words[1:], func(word string) bool { return Prepositions[word] })
	if before >= 0 && (words[before+1] == "of" || !heads[words[noun]]) {
		noun = before
	}
	if noun > 0 && IsParticiple(words[noun]) {
		noun--
	}
	word := words[noun]
	if Prepositions[words[len(words)-1]] && len(words) > 1 { // "most popular in" has no noun.
		return phrase
	}
	isWord := (len(word) > 2 || word == "id") && !strings.ContainsFunc(word, func(letter rune) bool { return letter < 'a' || letter > 'z' })
	if isWord && !Uncountable[word] && !IsParticiple(word) {
		words[noun] = change(word)
	}
	return strings.Join(words, " ")
}

// Singular returns a noun phrase in the singular.
func Singular(phrase string) string { return inflect(phrase, singular) }

// Plural returns a noun phrase in the plural.
func Plural(phrase string) string { return inflect(phrase, plural) }

// IsPlural reports whether a noun phrase is in the plural.
func IsPlural(phrase string) bool { return Singular(phrase) != phrase }

func endsWith(word string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

func singular(word string) string {
	for _, forms := range irregular {
		if word == forms[0] || word == forms[1] {
			return forms[0]
		}
	}
	switch {
	case endsWith(word, "ss", "us", "is"), len(word) < 4:
		return word
	case endsWith(word, "ies"):
		return strings.TrimSuffix(word, "ies") + "y"
	case endsWith(word, "sses", "xes", "ches", "shes"):
		return strings.TrimSuffix(word, "es")
	}
	return strings.TrimSuffix(word, "s")
}

func plural(word string) string {
	for _, forms := range irregular {
		if word == forms[0] || word == forms[1] {
			return forms[1]
		}
	}
	switch {
	case singular(word) != word:
		return word
	case endsWith(word, "s", "x", "z", "ch", "sh"):
		return word + "es"
	case endsWith(word, "y") && !endsWith(word, "ay", "ey", "oy", "uy"):
		return strings.TrimSuffix(word, "y") + "ies"
	}
	return word + "s"
}

// Article returns "a" or "an" for a text.
func Article(text string) string {
	text = strings.ToLower(text)
	starts := func(beginning string) bool { return strings.HasPrefix(text, beginning) }
	if slices.ContainsFunc([]string{"a", "e", "i", "o", "u", "hour", "honor"}, starts) &&
		!slices.ContainsFunc([]string{"uni", "use", "usa", "uti", "url", "eu", "one"}, starts) {
		return "an"
	}
	return "a"
}

// Indefinite puts "a" or "an" before a noun phrase, unless it is in the plural.
func Indefinite(phrase string) string {
	if IsPlural(phrase) {
		return phrase
	}
	return Article(phrase) + " " + phrase
}

// List joins items as in "a, b and c".
func List(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}

// Capitalize starts a text with a capital letter.
func Capitalize(text string) string {
	letters := []rune(text)
	if len(letters) > 0 {
		letters[0] = unicode.ToUpper(letters[0])
	}
	return string(letters)
}
