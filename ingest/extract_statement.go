package ingest

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/sqlparse"
)

var (
	// markupBefore ends the text before an enclosed statement.
	markupBefore = pattern("(?:(?:```|~~~)[ \t]*[\\w+-]*|<[^<>\\s][^<>\n]*>|\\[[A-Za-z_/]+\\]|\\[CDATA\\[|\\\\begin\\{\\w+\\}\\S*)\\s*$")
	// sqlBefore ends the text before a query that is part of another statement.
	sqlBefore = pattern(`(?:\b(?:UNION|INTERSECT|EXCEPT|ALL|AS|union|intersect|union all)|(?:\b(?:IN|FROM|JOIN|EXISTS|AS|ANY|in|from|join|exists|as)|[=,]|\s[<>])\s*\()[\s(]*$`)
	// commonTable starts a query, where WITH mostly starts a sentence.
	commonTable = pattern(`(?i)^with\s+(?:recursive\s+)?(?:\S+|"[^"]+")\s*(?:\([^()]*\)\s*)?as\s*(?:(?:not\s+)?materialized\s*)?\(`)
	// writeStart opens a statement that counts also outside a fence.
	writeStart = pattern(`^(?i:insert\s+(?:or\s+\w+\s+)?into|delete\s+from|update\s+\S+\s+set|(?:drop|alter|create)\s+(?:\w+\s+){0,2}(?:table|view|index))\b`)
	// sentenceLink is where a sentence may take over from a query, with words that the parser reads on into.
	sentenceLink = pattern(`,?\s+(?:and|or|in|is|as|like|with|on|which|that|this|it|then|so|to|for)\s|[.:!?](?:\s|$)|\s[-–—(]\s?[a-zA-Z]+ [a-z]|[^\x00-\x7f]`)
	sqlSign      = pattern(`[=<>(*_;]|\w\.\w|\s'`)
	fromWord     = pattern(`(?i)\bfrom\b`)
)

// closers pairs what may stand around a query within a line.
var closers = [][2]string{{"`", "`"}, {`"`, `"`}, {"'", "'"}, {"“", "”"}, {"{", "}"}, {"「", "」"}}

// statementAt reads the statement that starts at a place, with the comments and brackets before it.
// Where there is none, the end of the result says how much may be passed over.
func (s *search) statementAt(at int) candidate {
	text := s.text[at:]
	body := s.bodyAt(at)
	if body == "" {
		return candidate{}
	}
	word := firstWord(body)
	near := tail(s.text[:at], 80)
	before := strings.TrimRight(near, " \t")
	opens := at == 0
	marked := strings.ContainsAny(near, "`~>][}") && markupBefore().MatchString(near)
	isQuery := isSelect(word) || commonTable().MatchString(head(body, 400))
	// Emphasis, bullets and the numbers of a list do not join a query to a sentence.
	label := strings.TrimRight(before, "*`\"'“ \t")
	apart := opens || marked || label == "" || hasSuffixIn(label, "\n:") || strings.HasSuffix(label, "：") || at == s.previous
	if !isQuery && !opens && !marked && (!writeStart().MatchString(head(body, 200)) || !apart && word != strings.ToUpper(word)) {
		return candidate{}
	}
	quoted := false
	for _, pair := range closers {
		if !marked && strings.HasSuffix(near, pair[0]) {
			*s.allowance -= len(head(text, longestQuotation)) / 64
			text, quoted = cutAtCloser(text, pair[1])
		}
	}
	reached := reach(text, !opens && !marked && !quoted)
	*s.allowance -= reached.end + 256
	found := candidate{sql: strings.TrimSpace(text[:reached.end]), start: at}
	if strings.HasSuffix(near, "*") {
		found.sql = strings.TrimSuffix(found.sql, "*")
	}
	// In a script without spaces, a sentence that runs into the query also runs on from its last word.
	if previous, _ := utf8.DecodeLastRuneInString(near); unicode.Is(unicode.Lo, previous) {
		bare := strings.TrimRightFunc(found.sql, func(r rune) bool { return r >= utf8.RuneSelf })
		if !hasSuffixIn(bare, " ._") {
			found.sql = bare
		}
	}
	found.end = at + len(found.sql)
	rest := s.text[found.end:]
	if !marked && sqlBefore().MatchString(tail(near, 32)) || s.best.prominence == absent && hasSuffixIn(before, ";)") && at < 400 && looksLikeBrokenSQL(s.text[:at]) && !hasPlainWords(s.text[:at]) {
		return candidate{end: found.end} // The subquery of a broken query must not pass for the answer.
	}

	var query *sqlparse.Query
	inSentence := false
	if isQuery {
		var sql string
		if sql, query = s.queryIn(found.sql, opens || marked); query != nil && sql != found.sql {
			inSentence = !strings.HasPrefix(strings.TrimSpace(found.sql[len(sql):]), ".") && hasPlainWords(found.sql[len(sql):])
			found.sql, found.end = sql, at+len(sql)
		}
	}
	after := strings.TrimLeft(firstLine(rest), "*`\"'”.; \t\r")
	inSentence = inSentence || !opens && !marked && after != "" && !strings.HasSuffix(found.sql, ";") && !isMarkup(after) && after[0] != '!'
	shouted := word == strings.ToUpper(word)
	signed := sqlSign().MatchString(head(found.sql, 400))
	punctuated := endsSentence(firstLine(found.sql)) || rest != "" && isPunctuation(rest)
	surelySQL := shouted && (signed || strings.Contains(found.sql, "FROM")) && (marked || opens && signed || apart && !punctuated)
	switch {
	case s.cut && (strings.TrimSpace(rest) == "" || !marked && !opens):
		return candidate{end: found.end}
	case query == nil && opens && shouted && strings.HasPrefix(strings.TrimLeft(rest, " "), fence):
		return candidate{s.text, 0, len(s.text), opening} // A script has put SELECT before a whole reply.
	case query == nil && !surelySQL && (punctuated || !shouted && !signed && !marked && !opens || hasPlainWords(firstLine(head(found.sql, 400)))),
		query == nil && !isQuery && isCapitalised(word) && !writeStart().MatchString(head(body, 200)),
		!shouted && !signed && !quoted && (!apart || inSentence):
		return candidate{}
	case !isQuery:
		found.prominence = nonQuery
		if !apart {
			found.prominence = fragment
		}
	case isFragment(found.sql, query), isCapitalised(word) && !signed && !marked, query == nil && !apart && !quoted:
		if !apart && !quoted && !fromWord().MatchString(found.sql) {
			return candidate{}
		}
		found.prominence = fragment
	case !apart || inSentence || isCapitalised(word) && !marked && !strings.Contains(found.sql, "From"):
		found.prominence = inline
	case opens && isMarkup(strings.TrimSpace(head(rest, 80))) && !hasSuffixIn(head(strings.TrimSpace(head(rest, 80)), 1), "*#"):
		found.prominence = completed
	case opens:
		found.prominence = opening
	case marked:
		found.prominence = enclosed
	default:
		found.prominence = ownLine
	}
	return found
}

// bodyAt returns the text from a statement's first word on, if one may start at a place.
func (s *search) bodyAt(at int) string {
	text := s.text[at:]
	switch c := text[0]; {
	case isLetter(c):
		// Stripped tokens leave a query glued to a word, as in "finalSELECT".
		if at > 0 && isWordByte(s.text[at-1]) && !strings.HasSuffix(s.text[:at], "final") && (s.text[at-1] < 'a' || !strings.HasPrefix(text, "SELECT ")) {
			return ""
		}
	case strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*") || c == '(' || c == ';':
		if before := strings.TrimRight(tail(s.text[:at], 80), " \t"); at > 0 && !hasSuffixIn(before, "\n:>]l") || c == ';' && at > 0 {
			return ""
		}
		body := skipComments(strings.TrimLeft(skipComments(text), "(; \t\r\n"))
		*s.allowance -= 4 * (len(text) - len(body))
		if text = body; c == '-' && at > 0 && strings.HasPrefix(s.text[at:], "---") { // a rule of Markdown
			return ""
		}
	default:
		return ""
	}
	if !startsStatement(text) {
		return ""
	}
	return text
}

const longestQuotation = 1 << 14

// cutAtCloser ends text at the mark that closes it, past any pairs of that mark within the query.
func cutAtCloser(text, closer string) (string, bool) {
	window, inner := head(text, longestQuotation), false
	for at := 0; ; at += len(closer) {
		next := strings.Index(window[at:], closer)
		if next < 0 {
			return text, false
		}
		at += next
		if inner && strings.HasPrefix(window[at:], "''") && firstWord(window[at+2:]) != "" {
			at++
			continue
		}
		if closer == "'" && at > 0 && isLetter(window[at-1]) && isContraction(window[at+1:]) {
			continue
		}
		if !inner && !hasSuffixIn(window[:at], " (=.,") {
			return text[:at], true
		}
		inner = !inner
	}
}

// queryIn returns the query with which text starts, if nothing but prose follows it. Where the text stands as
// code, only a whole sentence is taken for prose: all else is a broken query, which must not be cut to a valid one.
func (s *search) queryIn(text string, asCode bool) (string, *sqlparse.Query) {
	query, stop := s.parse(text)
	if query != nil && (asCode || strings.HasSuffix(text, ";")) && !endsSentence(text) {
		return text, query
	}
	from := max(0, stop-40)
	var cuts []int
	for _, match := range sentenceLink().FindAllStringIndex(head(text[from:], stop-from+12), -1) {
		if cut := from + match[0]; cut <= stop+8 && (query == nil || text[cut] == '.' || isPredicate(text[cut:])) {
			cuts = append(cuts, cut)
		}
	}
	for _, cut := range append(cuts, stop) {
		// A link counts only if nothing but words lies between it and the parser's stop.
		if cut < stop && strings.ContainsAny(text[cut:stop], "=<>'\"0123456789_)") {
			continue
		}
		sql, shorter := s.withoutStrayAlias(strings.TrimSpace(text[:cut]))
		if shorter != nil && isProseTail(text[len(sql):], asCode) {
			return sql, shorter
		}
	}
	return text, query
}

// isPredicate tells the end of "x = 1 is right", which SQLite reads as a test, from that of "x is null".
func isPredicate(text string) bool {
	word, found := strings.CutPrefix(text, " is ")
	return found && hasWord(" right correct enough fine best better needed ", word)
}

// withoutStrayAlias parses a query, less a last word that can only be an alias and that nothing uses.
func (s *search) withoutStrayAlias(sql string) (string, *sqlparse.Query) {
	start := strings.LastIndexAny(sql, " \n") + 1
	word := sql[start:]
	if start > 0 && len(word) > 1 && word != strings.ToUpper(word) && word == firstWord(word) && !isKeyword(word) && !strings.Contains(sql, word+".") || start > 0 && word[0] >= 0x80 {
		shorter := strings.TrimSpace(sql[:start])
		if query, _ := s.parse(shorter); query != nil {
			return shorter, query
		}
	}
	query, _ := s.parse(sql)
	return sql, query
}

var proseTail = pattern(`^[\s.,:!?(–—-]*(?:$|[^\x00-\x7f]|\pL\p{Ll}*(?:['’]\p{Ll}+)?(?:[.,:!?)]|$|\s+\pL[\pL'’]*(?:[.,:!?)]|$|\s+[^=<>!\s])))`)

// isProseTail tells the rest of a sentence from the rest of a broken query.
func isProseTail(text string, asCode bool) bool {
	if asCode && (!endsSentence(text) || !hasPlainWords(head(text, 400))) {
		return false
	}
	word := firstWord(strings.TrimSpace(text))
	return proseTail().MatchString(head(text, 200)) && (!isKeyword(word) || sentenceLink().MatchString(" "+word+" "))
}

// parse reads text in whichever dialect can. Failing that, it says how far the best one came.
func (s *search) parse(text string) (query *sqlparse.Query, stop int) {
	for _, dialect := range []dataset.Dialect{dataset.SQLite, dataset.Postgres, dataset.MySQL, dataset.SQLServer, dataset.Oracle} {
		if *s.allowance -= len(text); *s.allowance < 0 {
			break
		}
		query, err := sqlparse.Parse(text, dialect)
		failure, failed := errors.AsType[*sqlparse.Error](err)
		if !failed {
			return query, len(text)
		}
		stop = max(stop, failure.Offset)
	}
	return nil, stop
}

// isFragment spots a clause that is quoted by itself, and a pattern with dots for what it leaves out.
func isFragment(sql string, query *sqlparse.Query) bool {
	if query == nil {
		return strings.Contains(sql, "...") || strings.Contains(sql, "…") || !fromWord().MatchString(sql) && !strings.Contains(sql, ";")
	}
	readsTable, readsColumn := false, false
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Select:
			readsTable = readsTable || node.From != nil
		case *sqlparse.Column, *sqlparse.Star:
			readsColumn = true
		case *sqlparse.Call:
			readsColumn = readsColumn || node.IsAggregate()
		}
		return !readsTable
	})
	return readsColumn && !readsTable
}
