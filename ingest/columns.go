package ingest

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A role is what a field's name says about it.
type role int

const (
	roleUnknown role = iota
	roleOther        // part of the prompt, or a remark: never the answer
	roleGold
	roleDatabase
	roleID       // the example's id, or failing that its number
	roleLabel    // either of the two
	roleIndex    // the example's position in the whole file
	roleQuery    // the gold in some files and the answer in others
	roleReply    // a model's text
	roleAnswer   // called a prediction
	roleDecisive // the final answer, beside whatever it was made from
)

var (
	columnName = regexp.MustCompile(`^[\pL\pN_.:/@()#-]*( [\pL\pN_()]+){0,2}$`)
	wordStart  = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	// roleNames are tried in order on a name's words, in lower case and joined by "_".
	roleNames = []struct {
		role    role
		pattern *regexp.Regexp
	}{
		{roleIndex, regexp.MustCompile(`^index$`)},
		{roleID, regexp.MustCompile(`^(question|instance|example|sample|query|task|q|u)?_?id$`)},
		{roleLabel, regexp.MustCompile(`^(|key|custom_id|doc_id|record_id|request_id|unnamed_0|index_level_0|((question|example|sample|sql|row)_)?(idx|index))$`)},
		{roleDatabase, regexp.MustCompile(`^(db|database)_?(id|name)?$`)},
		{roleGold, regexp.MustCompile(`(^|_)(gold(en)?(sql|query)?|gt|ground_?truth|truth|true|labels?|targets?|ref|references?|expected|alternatives)(_|$)`)},
		{roleDecisive, regexp.MustCompile(`^(predicted_?sql|pred_?sql|prediction|generated_?query|filtered_resps)$`)},
		{roleOther, regexp.MustCompile(`(^|_)(toks|tokens?|ids?|time|seconds|cost|scores?|errors?|reason|reasoning|reasoning_content|thinking|thoughts?|explanation|logprobs|type|status|count|len|length|hash|correct|category|skeleton)$`)},
		{roleAnswer, regexp.MustCompile(`(^|_)(pred|preds|predict|predicted|predictions?|generated|generations?|hyp|hypothesis|candidates?)(_|$)`)},
		{roleReply, regexp.MustCompile(`(^|_)(responses?|resps|reply|outputs?|completions?|answers?|result|content|text)$`)},
		{roleOther, regexp.MustCompile(`(^|_)(prompts?|question|inputs?|instructions?|evidence|hint|schema|context|arguments|request|demonstrations|shots?)(_|$)|^(code|details|doc|system|user|difficulty|hardness|model|role|summary)$`)},
		{roleQuery, regexp.MustCompile(`(^|_)(sqls?|query|queries)(_|$)`)},
	}
)

// roleOf goes by the last name of a path, unless one before it says more.
func roleOf(path string) role {
	names := strings.Split(path, ".")
	last := roleOfName(names[len(names)-1])
	for _, name := range names[:len(names)-1] {
		switch outer := roleOfName(name); {
		case last >= roleDatabase && last <= roleIndex:
			if outer >= roleQuery || name == "details" { // A reply has ids of its own.
				return roleOther
			}
		case outer == roleGold || outer == roleOther && last < roleAnswer || name == "details":
			return outer
		case name == "assistant" && last == roleReply: // Training data has the gold there.
			return roleQuery
		case outer >= roleReply && last == roleQuery:
			last = min(outer, roleAnswer)
		}
	}
	return last
}

func roleOfName(name string) role {
	words := strings.FieldsFunc(strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2")), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name = strings.Join(words, "_")
	for _, known := range roleNames {
		if known.pattern.MatchString(name) {
			return known.role
		}
	}
	return roleUnknown
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is the same for copies of a text that differ in case, spacing, quotes, a fence or a final semicolon. It is 0 for no text.
func fingerprint(text string) uint64 {
	text, _, _ = strings.Cut(text, strings.TrimSpace(birdSeparator))
	plain := appendPlain(make([]byte, 0, 256), strings.TrimPrefix(strings.TrimSpace(text), "```sql"))
	if len(plain) == 0 {
		return 0
	}
	return maphash.Bytes(fingerprintSeed, plain)
}

// appendPlain adds text in lower case, without spacing, quotes and semicolons.
func appendPlain(plain []byte, text string) []byte {
	for _, letter := range []byte(text) {
		if 'A' <= letter && letter <= 'Z' {
			letter += 'a' - 'A'
		}
		if letter > ' ' && letter != ';' && letter != '`' && letter != '"' && letter != '\'' {
			plain = append(plain, letter)
		}
	}
	return plain
}

// A column sums up the cells under one path of a prediction file.
type column struct {
	path string
	role role
	// filled counts the cells with text; golds and questions, those that are some example's.
	filled, golds, questions int
	hasSQL                   bool
	// mayAnswer marks text that may be an answer, though neither name nor content says so.
	mayAnswer bool
	// identifiers has each record's text, where the role is to identify.
	identifiers []string
}

var mentionsQuery = regexp.MustCompile(`(?i)\bselect\b|^\s*(insert|update|delete|drop|create|values|pragma)\b`)

var opensQuery = regexp.MustCompile("(?i)^(```(sql)?\\s*)?(select|with)\\s")

func (c *column) copiesGolds() bool { return c.golds > 0 && c.golds == c.filled }

func (c *column) copiesQuestions() bool { return 2*c.questions > c.filled && c.golds == 0 }

var (
	usualQueryName = regexp.MustCompile(`(?i)^(sql|query|sql_?query)$|\.assistant\.`)
	draftName      = regexp.MustCompile(`(?i)draft|initial|first|previous|intermediate`)
)

// hasUsualName reports whether systems commonly give their final answer this name.
func (c *column) hasUsualName() bool {
	return c.role >= roleReply && !draftName.MatchString(c.path) || usualQueryName.MatchString(c.path)
}

// maxColumns bounds the paths of one file, which objects keyed by data would multiply.
const maxColumns = 100_000

// surveyColumns is the first of two passes over a prediction file. It also counts the records.
func (s *Selection) surveyColumns(path string) (columns []*column, count int, err error) {
	identities := s.allIdentities()
	golds := sortedFingerprints(identities, func(i identity) uint64 { return i.gold })
	questions := sortedFingerprints(identities, func(i identity) uint64 { return i.question })
	byPath := map[string]*column{}
	for entry, err := range s.entries(path) {
		if err != nil {
			return nil, 0, err
		}
		count++
		for _, cell := range entry.cells {
			if strings.EqualFold(cell.path, "index") {
				cell.path = "index"
			}
			c := byPath[cell.path]
			if c == nil {
				if len(columns) == maxColumns {
					return nil, 0, entry.errorf("the file has more than the limit of %d different fields", maxColumns)
				}
				c = &column{path: strings.Clone(cell.path), role: roleOf(cell.path)}
				if cell.inList && c.role >= roleDatabase && c.role <= roleIndex {
					c.role = roleOther
				}
				byPath[c.path], columns = c, append(columns, c)
			}
			c.add(cell.text, count-1, golds, questions)
		}
	}
	return columns, count, nil
}

func (c *column) add(text string, record int, golds, questions fingerprintSet) {
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	c.filled++
	if c.role >= roleID && c.role <= roleIndex {
		for len(c.identifiers) <= record {
			c.identifiers = append(c.identifiers, "")
		}
		c.identifiers[record] = strings.Clone(text)
	}
	switch mark := fingerprint(text); {
	case golds.has(mark):
		c.golds++
		c.hasSQL = true
	case questions.has(mark):
		c.questions++
	case c.role == roleOther:
		c.mayAnswer = c.mayAnswer || opensQuery.MatchString(text)
	case !c.hasSQL && c.role != roleDatabase && c.identifiers == nil:
		c.hasSQL = mentionsQuery.MatchString(text)
		c.mayAnswer = c.mayAnswer || strings.Contains(text, " ")
	}
}

// A fingerprintSet is sorted, which takes a fraction of a map's memory.
type fingerprintSet []uint64

func sortedFingerprints(identities []identity, pick func(identity) uint64) fingerprintSet {
	prints := make(fingerprintSet, len(identities))
	for i, identity := range identities {
		prints[i] = pick(identity)
	}
	slices.Sort(prints)
	return slices.Compact(prints)
}

func (p fingerprintSet) has(mark uint64) bool {
	_, found := slices.BinarySearch(p, mark)
	return found && mark != 0
}

// answerColumns returns the columns that could hold the answers. They must agree in every record.
func (s *Selection) answerColumns(columns []*column) ([]*column, error) {
	if s.field != "" {
		for _, c := range columns {
			if c.path == s.field {
				return []*column{c}, nil
			}
		}
		return nil, fmt.Errorf("no record has the field %q of --prediction-field; the file has: %s", s.field, pathsOf(columns))
	}
	// namedOnly have an answer's name but no SQL; possible have neither, and cannot be ruled out.
	var copies, likely, namedOnly, possible []*column
	for _, c := range columns {
		root, _, _ := strings.Cut(c.path, ".")
		switch {
		case c.role == roleOther && c.mayAnswer && !slices.Contains(s.fieldNames, root) && root != "details":
			possible = append(possible, c)
		case c.role != roleUnknown && c.role < roleQuery, c.copiesQuestions() && c.role < roleAnswer:
		case c.copiesGolds() && c.role <= roleReply:
			copies = append(copies, c)
		case c.role < roleAnswer && slices.Contains(s.fieldNames, root) && (c.role == roleUnknown || root != c.path || c.role == roleReply && !c.hasSQL):
			// The example's other fields came along.
		case c.hasSQL || c.role >= roleAnswer && (c.filled > 0 || c.role == roleDecisive) || c.role == roleQuery && root == c.path:
			likely = append(likely, c)
		case c.role >= roleQuery:
			namedOnly = append(namedOnly, c)
		case c.mayAnswer || c.filled == 0:
			possible = append(possible, c)
		}
	}
	if slices.ContainsFunc(likely, func(c *column) bool { return c.hasSQL }) {
		likely = slices.DeleteFunc(likely, func(c *column) bool { return !c.hasSQL && c.filled > 0 && c.role != roleDecisive })
	}
	if slices.ContainsFunc(likely, func(c *column) bool { return c.role == roleDecisive && !c.copiesGolds() }) {
		likely = slices.DeleteFunc(likely, func(c *column) bool { return c.role < roleAnswer })
	}
	if len(copies) > 0 && !slices.ContainsFunc(namedOnly, func(c *column) bool { return c.role >= roleAnswer }) {
		namedOnly, possible = nil, append(namedOnly, possible...)
	}
	if len(copies) > 0 && len(likely) > 0 && !slices.ContainsFunc(likely, (*column).hasUsualName) {
		// Right answers look like copies of the golds, and a draft beside them like the answers.
		return nil, fmt.Errorf("%s equals the golds, so the answers may be there or in %s: name their field with --prediction-field", pathsOf(copies), pathsOf(likely))
	}
	switch {
	case len(likely) > 0:
		return likely, nil
	case len(namedOnly) > 0:
		return namedOnly, nil
	case len(copies) > 0 && len(possible) > 0:
		return nil, fmt.Errorf("%s holds the golds, and %s may hold the answers: name their field with --prediction-field", pathsOf(copies), pathsOf(possible))
	case len(copies) > 0 || slices.ContainsFunc(columns, func(c *column) bool { return c.path == "link_scores" || isErrorPath(c.path) && c.filled > 0 }):
		return copies, nil
	}
	return nil, fmt.Errorf("found no field with the answers: name it with --prediction-field; the file has: %s", pathsOf(columns))
}

func pathsOf(columns []*column) string {
	return listed(convert(columns, func(c *column) string { return c.path }))
}

func isErrorPath(path string) bool {
	return strings.EqualFold(path, "error") || strings.HasSuffix(path, "error.message") || path == "error.code" || path == "result.error.type"
}
