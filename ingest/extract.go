package ingest

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/sqlparse"
)

// The name and version of what ExtractSQL does, which a run stores.
const (
	ExtractionName    = "find-sql"
	ExtractionVersion = 3
)

const fence = "```"

// ExtractSQL returns the query in a model's reply, or "" if there is none. It
// tries each place where a statement may start, and the parser says where the
// prose resumes. Of several queries it takes the last of those that stand out
// most, but not a part or an alternative of an earlier one. Plain SQL is only
// trimmed, even if it is invalid, writes to the database or has several
// statements: judging it is the scorer's job.
func ExtractSQL(reply string) string {
	return extract(reply, false)
}

// ExtractFinishedSQL is ExtractSQL for a reply that was cut off. It passes over a query
// that runs into the cut, since the start of a query is often a valid, wrong query.
func ExtractFinishedSQL(reply string) string {
	return extract(reply, true)
}

func extract(reply string, cut bool) string {
	text := strings.TrimSpace(reply)
	if !cut && isPlainQuery(text) {
		return text
	}
	allowance := workPerByte*len(text) + 1<<20
	best := (&search{text: text, cut: cut, allowance: &allowance}).run()
	switch {
	case allowance < 0: // What has been found so far may be a draft, so the scorer gets all of it.
		return text
	case best.sql == text:
		return text
	}
	return strings.TrimRight(best.sql, "; \t\r\n")
}

// workPerByte bounds how often a reply is read, so that the time is linear whatever it holds.
const workPerByte = 24

// isPlainQuery spares most predictions the parser.
func isPlainQuery(text string) bool {
	if !strings.HasPrefix(text, "SELECT ") && !strings.HasPrefix(text, "select ") {
		return false
	}
	reached := reach(text, false)
	return reached.end == len(text) && !reached.punctuated
}

// A prominence says how far a statement stands out from its reply.
type prominence int

const (
	absent    prominence = iota
	fragment             // no whole query, or a sentence that happens to parse
	inline               // within a sentence
	nonQuery             // a statement of another kind, set apart
	ownLine              // on lines of its own, or after a label
	enclosed             // in a fence, tags or a string
	opening              // at the start of the reply
	completed            // and closed by markup, which the prompt opened
)

// A candidate is a statement and its place in the reply.
type candidate struct {
	sql        string
	start, end int
	prominence
}

// A search reads a reply once, from its start.
type search struct {
	text string
	cut  bool
	// allowance is the number of bytes that may still be read.
	allowance *int

	best candidate
	// previous is where the last candidate ended.
	previous int
	// explained says that an explanation has begun since the best candidate.
	explained bool
	// asked says that a question came before the best candidate, as in an echo of the prompt.
	asked bool
	// reasoned says that some reasoning was dropped.
	reasoned bool
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

const reasoningName = `[a-z_|]{0,12}(?:think|thought|reasoning|scratchpad|analysis)[a-z_|]{0,8}[>\]▷]`

var (
	reasoningTag = pattern(`(?i)^(?:<\|channel\|>analysis|(?:<|◁|\[)/?` + reasoningName + `)`)
	reasoningEnd = pattern(`(?i)(?:<|◁|\[)(?:/|\|end)` + reasoningName + `|<\|end\|>|<\|channel\|>final|<(?:answer|solution)>`)

	// The words that tell a later query from an earlier one.
	revises     = pattern(`(?i)\bfinal(?:\b|_)|\bcorrect(?:ed|ion| query| sql| one| version)|\bfix|revis|\bwait\b|actually|\bwrong\b|mistake|should be|\bbetter\b|simplif|最终|修正`)
	offers      = pattern(`(?i)alternativ|another (?:way|option|approach)|\bif you\b|\byou (?:can|could|may) also|equivalent|\b(?:previous|original|old) (?:version|query)\b[^.]*:$|\bto (?:verify|check|test)\b|^\W*or\b|\bavoid\b|\b(?:do not|don't) (?:use|write)`)
	explains    = pattern(`(?i)expla|expli|erklär|break ?down|how (?:it|this) works|解释|说明`)
	drafts      = pattern(`(?i)\bdraft|attempt|\binitial\b|first try`)
	newQuestion = pattern(`(?im)^\W*(?:question|q|user|human)\W{0,3}:|<\|im_start\|>user`)
)

func (s *search) run() candidate {
	for at := 0; at < len(s.text) && *s.allowance >= 0; {
		if end := s.skipReasoning(at); end > at {
			at = end
			continue
		}
		found := s.inString(at)
		if found.end == 0 {
			found = s.statementAt(at)
		}
		if found.prominence != absent && !s.weigh(found) {
			break
		}
		at = max(at+1, found.end)
	}
	if s.best.prominence <= fragment && !s.reasoned && !s.cut && !strings.Contains(s.text, fence) && looksLikeBrokenSQL(s.text) {
		return candidate{sql: s.text, prominence: fragment}
	}
	return s.best
}

// skipReasoning returns the end of the reasoning that starts or ends at a place, if any does.
func (s *search) skipReasoning(at int) int {
	if c := s.text[at]; c != '<' && c != '[' && c != "◁"[0] {
		return at
	}
	tag := reasoningTag().FindString(head(s.text[at:], 48))
	// In square brackets, most such words are headings that nothing closes.
	if tag == "" || tag[0] == '[' && !strings.HasSuffix(tag, "THINK]") {
		return at
	}
	end := at + len(tag)
	if strings.Contains(tag, "/") { // The chat templates of reasoning models hold the opening tag themselves.
		s.best = candidate{}
	} else if closing := reasoningEnd().FindStringIndex(s.text[end:]); closing != nil {
		end += closing[1]
	} else {
		end = len(s.text)
	}
	s.previous, s.reasoned = end, true
	return end
}

// inString searches a string of JSON or of a program, if one starts at a place.
func (s *search) inString(at int) candidate {
	quote := s.text[at : at+1]
	if quote != `"` && quote != "'" {
		return candidate{}
	}
	if before := strings.TrimRight(tail(s.text[:at], 40), " \r\n"); before != "" && !hasSuffixIn(before, ":=([") {
		return candidate{}
	}
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(s.text[at:], triple) {
		quote = triple
	}
	start := at + len(quote)
	end := start
	for ; end < len(s.text) && !strings.HasPrefix(s.text[end:], quote); end++ {
		if s.text[end] == '\\' {
			end++
		}
	}
	*s.allowance -= end - start
	if end >= len(s.text) {
		return candidate{}
	}
	content, after := s.text[start:end], strings.TrimLeft(head(s.text[end+len(quote):], 40), " ")
	if after != "" && !strings.ContainsAny(after[:1], ",})]\r\n") || strings.Contains(content, "\n") && !startsStatement(skipComments(content)) {
		return candidate{}
	}
	content = strings.TrimSpace(gjson.Parse(`"` + stringEscapes.Replace(content) + `"`).Str)
	found := (&search{text: content, allowance: s.allowance}).run()
	if found.prominence == fragment && !startsStatement(content) {
		return candidate{}
	}
	return candidate{found.sql, at, end + len(quote), min(found.prominence, enclosed)}
}

// stringEscapes makes JSON of the strings of Python, and of JSON that a model wrote loosely.
var stringEscapes = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`,
	`\n`, `\n`, `\r`, `\r`, `\t`, `\t`, `\u`, `\u`, `\/`, `/`, `\`, `\\`)

// weigh keeps the better of found and the best so far. It reports whether the answer may go on.
func (s *search) weigh(found candidate) bool {
	between := s.text[min(s.previous, found.start):found.start]
	s.previous = found.end
	// A model may go on in the pattern of its demonstrations, with questions of its own.
	if strings.ContainsAny(between, ":<") && newQuestion().MatchString(between) {
		if s.best.prominence >= ownLine && !s.asked {
			return false
		}
		s.asked = true
	}
	lead := strings.TrimRight(tail(between, 200), "`~ \r\n")
	lead = strings.TrimRight(strings.TrimSuffix(lead, "sql"), "`~ \r\n")
	lastLine := lead[strings.LastIndexByte(lead, '\n')+1:]
	s.explained = s.explained || s.best.prominence != absent && explains().MatchString(between)
	if s.best.prominence == absent || s.replaces(found, lead, lastLine) {
		if drafts().MatchString(lastLine) && !revises().MatchString(lastLine) {
			found.prominence = min(found.prominence, inline)
		}
		s.best, s.explained = found, false
	}
	return true
}

// replaces judges a later candidate by its prominence, and by the words that lead to it.
func (s *search) replaces(found candidate, lead, lastLine string) bool {
	switch {
	case found.prominence == fragment || s.best.prominence == fragment:
		return found.prominence > s.best.prominence
	case s.best.prominence == completed, found.prominence == nonQuery && s.best.prominence > nonQuery:
		return false
	case s.best.prominence > inline && offers().MatchString(lastLine) && !strings.Contains(strings.ToLower(lastLine), "final"):
		return false
	}
	*s.allowance -= len(s.best.sql)
	last := strings.Trim(head(s.text[found.end:], 40), "`~*.; \r\n") == ""
	revised := revises().MatchString(lead) && (found.prominence > inline || last)
	part := strings.Contains(squeezed(s.best.sql), squeezed(found.sql))
	switch {
	case s.explained && len(found.sql) < len(s.best.sql):
		return revised && revises().MatchString(lastLine) && (!part || last)
	case revised:
		return true
	case part && found.prominence <= s.best.prominence:
		// A second thought may drop the last clauses. Any other part is a subquery or an arm.
		return last && found.prominence == s.best.prominence && strings.HasPrefix(squeezed(s.best.sql), squeezed(found.sql))
	}
	return found.prominence >= s.best.prominence
}

// squeezed drops what two copies of a query may differ in.
func squeezed(sql string) string {
	return strings.ToLower(strings.Join(strings.Fields(strings.TrimRight(sql, "; \n")), ""))
}

// tokenize ignores stray characters, which replies and templates are expected to have.
func tokenize(text string, dialect dataset.Dialect) []sqlparse.Token {
	tokens, _ := sqlparse.Tokenize(text, dialect)
	return tokens
}

// startsLikeSQL looks at the first word after any comments and brackets.
func startsLikeSQL(text string) bool {
	text = skipComments(strings.TrimLeft(skipComments(text), "(; \t\r\n"))
	return startsStatement(text) && (!isCapitalised(firstWord(text)) || !endsSentence(firstLine(text)))
}

// looksLikeBrokenSQL tells a misspelt or headless query from a sentence.
func looksLikeBrokenSQL(text string) bool {
	if text == "" || endsSentence(text) && hasPlainWords(head(text, 400)) {
		return false
	}
	words := strings.Fields(head(text, 400))
	return startsLikeSQL(text) || slices.Contains(words, "FROM") || slices.Contains(words, "WHERE") ||
		slices.Contains(words, "from") && !endsSentence(text) && !isCapitalised(words[0])
}

func head(text string, length int) string { return text[:min(length, len(text))] }

func tail(text string, length int) string { return text[max(0, len(text)-length):] }

func hasSuffixIn(text, characters string) bool {
	return text != "" && strings.IndexByte(characters, text[len(text)-1]) >= 0
}
