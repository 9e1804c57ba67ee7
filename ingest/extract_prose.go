package ingest

import (
	"strings"
	"unicode/utf8"
)

// This file tells SQL from what surrounds it by its characters. The scanner of sqlparse
// cannot, since to it a fence is a quoted name, and an apostrophe opens a string.

// A stretch is text that may all be SQL.
type stretch struct {
	end int
	// punctuated says that a sentence may end within it.
	punctuated bool
}

// reach follows a statement, and any that come right after it, to markup or a line of prose.
// A statement that is loose in prose also ends with its sentence.
func reach(text string, loose bool) (reached stretch) {
	// last is the end of the last code, and heading the start of a heading or rule that passes for a comment.
	last, heading, depth := 0, 0, 0
	for at := 0; at < len(text); {
		c, next := text[at], at+1
		if c == ' ' || '\t' <= c && c <= '\r' {
			at++
			continue
		}
		if isWordByte(c) && at == last && at > 0 && text[at-1] != ';' {
			at, last = next, next
			continue
		}
		rest, gap := text[at:], text[last:at]
		length := commentLength(rest)
		if strings.HasPrefix(rest, "# ") && strings.HasSuffix(gap, "\n") {
			length = len(firstLine(rest))
		}
		if length > 0 {
			if heading == 0 && (c == '#' || strings.HasPrefix(rest, "---")) {
				heading = at
			}
			at += length
			continue
		}
		breaks := strings.Count(gap, "\n")
		code := text[:last]
		if code != "" && (isMarkup(rest) || isEndMark(code, rest) || (breaks > 0 || hasSuffixIn(code, ";")) && leavesSQL(code, rest, breaks > 1, depth > 0)) {
			if reached.end = at; heading > 0 {
				reached.end = heading
			}
			return reached
		}
		switch {
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth < 0 && loose {
				return stretch{at, reached.punctuated}
			}
		case c == '\'' || c == '"' || c == '`':
			next = quoteEnd(text, at)
		case c == '$':
			next = at + dollarStringLength(rest)
		case isPunctuation(rest) && (c != '?' || !hasSuffixIn(text[:at], " (=")):
			if reached.punctuated = true; loose {
				return stretch{at, true}
			}
		}
		at, last, heading = next, next, 0
	}
	reached.end = len(text)
	return reached
}

var tagOrToken = pattern(`^<(?:[/|]|｜|[A-Za-z_]+(?::[a-z_]+)? ?/?>)`)

// isMarkup spots what cannot be SQL: a fence, emphasis, a heading, a tag or a model's own token.
func isMarkup(text string) bool {
	if text == "" || strings.IndexByte("`~*#[]\\<", text[0]) < 0 {
		return false
	}
	for _, mark := range []string{fence, "~~~", "**", "## ", "###", "[/", "[[ ", "[end of", "]]>", `\end{`} {
		if strings.HasPrefix(text, mark) {
			return true
		}
	}
	return text[0] == '<' && len(text) > 2 && text[1] > '"' && tagOrToken().MatchString(head(text, 40))
}

// isEndMark spots a last word such as [END], where it cannot be a quoted name that the query needs.
func isEndMark(code, rest string) bool {
	return rest[0] == '[' && hasSuffixIn(rest, "]") && rest == strings.ToUpper(head(rest, 16)) && firstWord(rest[1:]) == rest[1:len(rest)-1] &&
		!isUnfinished(code) && !hasSuffixIn(code, ".*%") && !strings.Contains(code, rest)
}

// isUnfinished reports whether code ends with an operator or a keyword that needs more.
func isUnfinished(code string) bool {
	word := tail(code, 12)
	word = word[strings.LastIndexAny(word, " \t\r\n)")+1:]
	return hasSuffixIn(code, ",(=<>+-/|") || isKeyword(word) && !hasWord(lastKeywords, word)
}

// isPunctuation spots the end of a sentence or a label.
func isPunctuation(text string) bool {
	if text[0] < utf8.RuneSelf {
		return strings.IndexByte(".:!?", text[0]) >= 0 && (len(text) == 1 || text[1] <= ' ' || text[1] == '<')
	}
	first, _ := utf8.DecodeRuneInString(text)
	return strings.ContainsRune(widePunctuation, first)
}

const widePunctuation = "。：；！？"

// quoteEnd returns the end of the string or name that starts at a place, or else of that character.
func quoteEnd(text string, start int) int {
	quote := text[start]
	if quote == '\'' && start > 0 && isLetter(text[start-1]) && isContraction(text[start+1:]) {
		return start + 1
	}
	for at := start + 1; at < len(text); at++ {
		if text[at] == quote && (text[at-1] != '\\' || at+1 == len(text) || !isLetter(text[at+1])) {
			return at + 1
		}
	}
	return start + 1
}

var dollarQuote = pattern(`^\$(?:[A-Za-z_]\w*)?\$`)

// dollarStringLength measures PostgreSQL's $tag$text$tag$. It is 1 for any other dollar sign.
func dollarStringLength(text string) int {
	// The bound keeps the time linear where no quote is closed.
	const longest = 1000
	quote := dollarQuote().FindString(head(text, 64))
	if end := strings.Index(head(text[len(quote):], longest), quote); quote != "" && end >= 0 {
		return end + 2*len(quote)
	}
	return 1
}

func isContraction(text string) bool {
	word := firstWord(text)
	return word != "" && len(word) <= 2 && word == strings.ToLower(word) && strings.HasPrefix(text[len(word):], " ")
}

var (
	quotedOrComment = pattern(`\B'[^']*'|"[^"]*"|` + "`[^`]*`" + `|\[[^\]]*\]|--.*|/\*.*`)
	labelStart      = pattern(`^\pL[\pL' ]*:(?:\s|$)`)
	bulletMark      = pattern(`^(?:[-*>_(]+\s*|\d+[.)]\s+)`)
)

// leavesSQL reports whether rest, which starts a line or follows a semicolon, is no more of the code before it.
func leavesSQL(code, rest string, paragraph, nested bool) bool {
	closed := hasSuffixIn(code, ";")
	word := firstWord(rest)
	known := isKeyword(word) || closed && startsStatement(rest)
	unfinished := nested || isUnfinished(code)
	if (isSelect(word) || word == "WITH") && hasSuffixIn(code, ".:") {
		return true
	}
	if !unfinished && strings.TrimSpace(firstLine(head(rest, 8))) == "'''" { // a fence of the wrong quotes
		return true
	}
	if rest[0] == ';' || !closed && !paragraph && (unfinished || known && !isCapitalised(word)) {
		return false
	}
	whole := firstLine(head(rest, 400))
	line := strings.TrimSpace(quotedOrComment().ReplaceAllString(whole, "0"))
	ended, wordy := endsSentence(line), hasPlainWords(line)
	switch {
	case known && isCapitalised(word):
		return ended || wordy
	case known || unfinished && !closed:
		return ended && wordy
	case closed:
		return ended || wordy || !looksLikeBrokenSQL(line) && !isKeyword(firstWord(strings.TrimLeft(line, "( "))) && line != "("
	}
	line = bulletMark().ReplaceAllString(line, "")
	if ended || wordy || labelStart().MatchString(line) {
		return true
	}
	// A word or two, such as "Done", are an alias if the query goes on after them.
	following := firstWord(strings.TrimSpace(head(rest[len(whole):], 80)))
	return line != "" && (!isKeyword(following) || isCapitalised(following)) &&
		(line[0] >= utf8.RuneSelf || strings.HasPrefix(line, "| ") && strings.HasSuffix(line, " |") ||
			isCapitalised(firstWord(line)) && !strings.ContainsAny(line, "=<>(0123456789") && !strings.Contains(strings.ToLower(line), " by "))
}

// hasPlainWords looks for three words in a row that are no keywords, which SQL never has, or a script without spaces.
func hasPlainWords(text string) bool {
	run := 0
	for word := range strings.FieldsSeq(quotedOrComment().ReplaceAllString(text, "0")) {
		bare := strings.TrimRight(word, ",.:!?)")
		if run++; isKeyword(bare) && !hasWord(" in is as on or and not all with by like ", bare) || bare == strings.ToUpper(bare) && bare != "I" && bare == firstWord(bare) ||
			strings.ContainsAny(bare, "=<>(*_.|+/0123456789") || bare == "" {
			run = 0
		} else if isKeyword(bare) {
			run--
			if !hasWord(" in is with ", bare) {
				run = min(run, 1)
			}
		}
		if run >= 3 || strings.ContainsAny(word, widePunctuation) {
			return true
		}
		if bare != word {
			run = 0
		}
	}
	return false
}

const (
	// statementWords start a statement on at least one engine.
	statementWords = " select with values table insert update delete replace merge upsert create drop alter truncate" +
		" attach detach pragma vacuum analyze reindex explain begin commit end rollback savepoint release" +
		" set show use describe desc grant revoke call exec execute declare copy load lock rename do "
	// lastKeywords may end a query.
	lastKeywords = " asc desc end null only first last "
	keywords     = lastKeywords + "select distinct from where group order by having limit offset fetch union intersect except all" +
		" join inner left right full cross natural outer on using and or not in is like between exists as case when then else with over partition window "
)

func hasWord(list, word string) bool {
	if word == "" || len(word) > 10 {
		return false
	}
	spaced := [12]byte{' '}
	for i := range len(word) {
		spaced[i+1] = word[i] | 0x20
	}
	spaced[len(word)+1] = ' '
	return strings.Contains(list, string(spaced[:len(word)+2]))
}

func isKeyword(word string) bool { return hasWord(keywords, word) }

// isSelect also takes the usual misspellings.
func isSelect(word string) bool { return hasWord(" select selec selct slect seelct selet ", word) }

func startsStatement(text string) bool {
	word := firstWord(text)
	return isSelect(word) || hasWord(statementWords, word)
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isWordByte(c byte) bool { return isLetter(c) || c == '_' || '0' <= c && c <= '9' }

func isCapitalised(word string) bool {
	return len(word) > 1 && 'A' <= word[0] && word[0] <= 'Z' && word[1] >= 'a'
}

func firstWord(text string) string {
	end := 0
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	return text[:end]
}

// firstLine returns as much of a line as tells what it is.
func firstLine(text string) string {
	line, _, _ := strings.Cut(head(text, 2000), "\n")
	return line
}

func endsSentence(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text, " \t\r\n*)"))
	return strings.ContainsRune(".:!?"+widePunctuation, last)
}

func commentLength(text string) int {
	closing := "\n"
	if strings.HasPrefix(text, "/*") {
		closing = "*/"
	} else if !strings.HasPrefix(text, "--") {
		return 0
	}
	if end := strings.Index(text[2:], closing); end >= 0 {
		return 2 + end + len(strings.TrimSpace(closing))
	}
	return len(text)
}

func skipComments(text string) string {
	for {
		text = strings.TrimLeft(text, " \t\r\n\uFEFF")
		length := commentLength(text)
		if length == 0 {
			return text
		}
		text = text[length:]
	}
}
