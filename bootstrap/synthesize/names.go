package synthesize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"textsql/internal/english"
)

var (
	wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}[\p{Ll}])|(\p{L})(\p{N})`)
	wordRun   = regexp.MustCompile(`[\p{L}\p{M}\p{N}]+`)
	// notIdentifiers end in "id" all the same.
	notIdentifiers = regexp.MustCompile(`(paid|valid|grid|void|^bid|^mid|quid|acid|fluid|solid|rapid|hybrid|lipid|covid|roid|uuid|guid)$`)
)

// splitName returns the words of a name in lower case, as it spells them.
func splitName(name string) []string {
	spaced := wordStart.ReplaceAllString(strings.NewReplacer("%", " percent ", "#", " number ").Replace(name), "$1$3$5 $2$4$6")
	words := wordRun.FindAllString(strings.ToLower(spaced), -1)
	// MiB and WiFi are one word.
	for i := len(words) - 1; i > 0; i-- {
		isJoined := strings.Contains(strings.ToLower(name), words[i-1]+words[i])
		if isJoined && len(words[i-1]) == 2 && len(words[i]) <= 2 && words[i] > ":" && words[i] != "id" && words[i] != "no" && words[i-1] != "is" {
			words = slices.Replace(words, i-1, i+1, words[i-1]+words[i])
		}
	}
	if words == nil {
		return []string{cmp.Or(strings.TrimSpace(name), "value")}
	}
	return words
}

// A vocabulary holds the words of a schema's table names.
type vocabulary english.Set

func (v vocabulary) knows(word string) bool {
	return len(word) > 2 && (v[word] || abbreviations[word] != "") || gluedWords[word] || gluedWords[english.Singular(word)]
}

// unglue splits "orderdate" and "dormid". It returns nil for a word that is not made of known ones.
func (v vocabulary) unglue(word string) []string {
	for end := 3; end <= len(word)-2; end++ {
		first, rest := word[:end], word[end:]
		if !v.knows(first) {
			continue
		}
		if v.knows(rest) && rest != "ship" || rest == "no" {
			return []string{first, rest}
		}
		if others := v.unglue(rest); others != nil {
			return append([]string{first}, others...)
		}
	}
	return nil
}

// words turns a name into plain ones. Owner, unless empty, is the noun that the name may abbreviate first.
func (v vocabulary) words(name, owner string) []string {
	var parts []string
	for _, word := range splitName(name) {
		switch unglued := v.unglue(word); {
		case unglued != nil && abbreviations[word] == "":
			parts = append(parts, unglued...)
		case len(word) > 2 && strings.HasSuffix(word, "id") && !notIdentifiers.MatchString(word):
			parts = append(parts, strings.TrimSuffix(word, "id"), "id")
		case afterInitial[word[1:]] && abbreviations[word] == "":
			parts = append(parts, word[:1], word[1:])
		default:
			parts = append(parts, word)
		}
	}
	if idiom := idioms[strings.Join(parts, " ")]; idiom != "" {
		return strings.Fields(idiom)
	}
	var words []string
	for i, part := range parts {
		expanded := abbreviations[part]
		switch {
		case i == 0 && len(parts) > 1 && abbreviates(part, owner):
			expanded = owner
		case expanded == "", v[part] && owner != "" && part == "cat", part == "no" && i == 0 && len(parts) > 1 && parts[1] != "of":
			expanded = part
		case part == "min" && i > 0 && i == len(parts)-1:
			expanded = "minute"
		}
		words = append(words, strings.Fields(expanded)...)
	}
	return words
}

// abbreviates reports whether short is the start of a noun, its consonants or its initials: stu, crs or fnol.
func abbreviates(short, noun string) bool {
	if noun == "" || len(short) > 4 || short[0] != noun[0] || gluedWords[short] || flagWords[short] || slices.Contains(strings.Fields(noun), short) ||
		slices.Contains([]string{"min", "max", "num", "no", "avg", "tot"}, short) {
		return false
	}
	initials := ""
	for word := range strings.FieldsSeq(noun) {
		initials += word[:1]
	}
	if strings.HasPrefix(noun, short) || short == initials {
		return true
	}
	rest := noun
	for _, letter := range short {
		var found bool
		if _, rest, found = strings.Cut(rest, string(letter)); !found {
			return false
		}
	}
	return !strings.ContainsAny(short[1:], "aeiouy")
}

// noun returns what one row of a table is called.
func (v vocabulary) noun(name string) string {
	words := v.words(name, "")
	if len(words) > 1 && tablePrefixes[words[0]] {
		words = words[1:]
	}
	if raw := splitName(name); len(raw) == 1 && slices.Contains([]string{"cat", "doc", "hr"}, raw[0]) {
		words = raw
	}
	last, noun := words[len(words)-1], strings.Join(words, " ")
	switch {
	case last == "staff", last == "faculty", last == "personnel", last == "cast":
		return noun + " member"
	case verbs[words[0]], english.Prepositions[last]:
		return strings.Join(words, "-") + " record"
	case english.IsParticiple(last) && !english.IsPlural(noun), strings.HasSuffix(last, "ily") && last != "family", strings.HasSuffix(last, "thly"), english.Uncountable[last] && last != "aircraft" && last != "series":
		return noun + " record"
	}
	return english.Singular(noun)
}

// gluedPrefix returns the length of what all the names start with and that is no word of its own, as in sbcustname and sbcustcity.
func gluedPrefix(names []string) int {
	if len(names) < 3 || slices.ContainsFunc(names, func(name string) bool {
		return strings.ContainsFunc(name, func(letter rune) bool { return letter > 'z' || letter == '_' || letter == ' ' })
	}) {
		return 0
	}
	length := 0
	for !slices.ContainsFunc(names, func(name string) bool {
		return len(name) <= length+2 || !strings.EqualFold(name[:length+1], names[0][:length+1])
	}) {
		length++
	}
	prefix := strings.ToLower(names[0][:length])
	if length < 2 || gluedWords[prefix] || !slices.ContainsFunc(names, func(name string) bool { return gluedWords[english.Singular(strings.ToLower(name[length:]))] }) {
		return 0
	}
	return length
}

// stems spells a phrase so that its singular and plural are equal.
func stems(words []string) string {
	spelled := make([]string, len(words))
	for i, word := range words {
		spelled[i] = english.Stem(english.Singular(word))
	}
	return strings.Join(spelled, " ")
}

func stemsOf(phrase string) string { return stems(strings.Fields(phrase)) }

func lastWord(phrase string) string { return phrase[strings.LastIndexByte(phrase, ' ')+1:] }

// withoutNoun takes a table's noun, or the end of that, from the start of a column's words: "customer name" is "name".
func withoutNoun(words []string, noun string) []string {
	if bare, isAdded := strings.CutSuffix(noun, " member"); isAdded && len(words) > 1 && words[0] == bare && words[1] != "member" {
		noun = bare
	}
	for nouns := strings.Fields(noun); len(nouns) > 0; nouns = nouns[1:] {
		if len(words) > len(nouns) && stems(words[:len(nouns)]) == stems(nouns) && !english.Prepositions[words[len(nouns)]] && words[len(nouns)] > ":" {
			return words[len(nouns):]
		}
	}
	return words
}
