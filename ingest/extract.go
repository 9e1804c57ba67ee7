package ingest

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/sqlparse"
)

// The name and version of what ExtractSQL does, which a run stores.
const (
	ExtractionName    = "find-sql"
	ExtractionVersion = 1
)

const fence = "```"

// ExtractSQL returns the query in a model's reply, without its reasoning block,
// code fence and the prose around it, or "" if there is none. Of several fenced
// queries it takes the last. Plain SQL is only trimmed, even if it is invalid,
// writes to the database or has several statements: judging it is the scorer's job.
func ExtractSQL(reply string) string {
	text := strings.TrimSpace(reply)
	if startsLikeSQL(text) && !introducesReply(text) {
		return cutEpilogue(text)
	}
	text = withoutTags(text)
	if block, found := fencedSQL(text); found {
		text = block
		if !gjson.Valid(block) {
			return block
		}
	}
	if strings.HasPrefix(text, "{") && gjson.Valid(text) {
		return strings.TrimSpace(jsonValue{Result: gjson.Parse(text)}.record().values[fieldSQL])
	}
	if startsLikeSQL(text) {
		return cutEpilogue(text)
	}
	if query, found := queryInProse(text); found {
		return query
	}
	if looksLikeBrokenSQL(text) {
		return text
	}
	return ""
}

// tokenize ignores stray characters, which replies and templates are expected to have.
func tokenize(text string, dialect dataset.Dialect) []sqlparse.Token {
	tokens, _ := sqlparse.Tokenize(text, dialect)
	return tokens
}

// statementWords start a statement on at least one engine.
const statementWords = " select with values table insert update delete replace merge upsert create drop alter truncate" +
	" attach detach pragma vacuum analyze reindex explain begin commit end rollback savepoint release" +
	" set show use describe desc grant revoke call exec execute declare copy load lock rename do "

// startsLikeSQL looks at the first word after any comments and brackets.
func startsLikeSQL(text string) bool {
	if len(text) > 6 && strings.EqualFold(text[:7], "select ") {
		return true
	}
	tokens := tokenize(text, dataset.SQLite)
	first := slices.IndexFunc(tokens, func(token sqlparse.Token) bool { return token.Text != "(" && token.Text != ";" })
	if first < 0 || tokens[first].Kind != sqlparse.TokenWord {
		return false
	}
	word := tokens[first].Text
	lower := strings.ToLower(word)
	if !strings.Contains(statementWords, " "+lower+" ") {
		return false
	}
	// "With this schema, ..." and "Use the query below:" start sentences.
	line, _, _ := strings.Cut(text[tokens[first].Start:], "\n")
	capitalised := word != lower && word[1:] == lower[1:]
	return !capitalised || !endsSentence(line) && !strings.Contains(line, fence)
}

func endsSentence(text string) bool {
	text = strings.TrimRight(text, " \t\r\n*")
	return text != "" && strings.ContainsAny(text[len(text)-1:], ".:!?")
}

// introducesReply spots text that starts like SQL but is reasoning, or a sentence that leads to a fence.
func introducesReply(text string) bool {
	if !strings.Contains(text, "</") && !strings.Contains(text, "\n"+fence) {
		return false
	}
	if before, _, found := strings.Cut(text, "\n"+fence); found && endsSentence(before) {
		return true
	}
	// The chat templates of reasoning models hold the opening tag themselves.
	return strings.Contains(text, "\n</think>")
}

// cutEpilogue ends SQL at a fence on a line of its own, which closes the one
// that the prompt opened, or at a paragraph of explanation.
func cutEpilogue(sql string) string {
	if !strings.Contains(sql, "\n") {
		return sql
	}
	end, closed := 0, false
	for _, token := range tokenize(sql, dataset.SQLite) {
		gap, rest := sql[end:token.Start], sql[token.Start:]
		breaks := strings.Count(gap, "\n")
		paragraph := breaks > 1 || breaks == 1 && closed
		if end > 0 && (breaks > 0 && strings.HasPrefix(rest, fence) || paragraph && startsExplanation(rest)) {
			return strings.TrimSpace(sql[:token.Start])
		}
		end, closed = token.End, token.Text == ";"
	}
	return sql
}

func startsExplanation(text string) bool {
	text = strings.TrimLeft(text, "*# ")
	return slices.ContainsFunc([]string{"This ", "The ", "Here ", "Here's ", "It ", "In this ", "Explanation", "Note:", "Note that "},
		func(opening string) bool { return strings.HasPrefix(text, opening) })
}

// withoutTags drops reasoning, all of it if the reply was cut off there, and unwraps the answer.
func withoutTags(text string) string {
	for _, name := range []string{"think", "thinking", "reasoning"} {
		if end := strings.LastIndex(text, "</"+name+">"); end >= 0 {
			text = text[end+len(name)+3:]
		}
		text, _, _ = strings.Cut(text, "<"+name+">")
	}
	for _, name := range []string{"answer", "sql", "SQL"} {
		if start := strings.LastIndex(text, "<"+name+">"); start >= 0 {
			text, _, _ = strings.Cut(text[start+len(name)+2:], "</"+name+">")
		}
	}
	return strings.TrimSpace(text)
}

// fencedSQL picks the last block that holds a query; failing that, the last
// with other SQL, or JSON. A reply may be cut off before its closing fence.
func fencedSQL(text string) (string, bool) {
	best, bestRank := "", 0
	parts := strings.Split(text, fence)
	for i := 1; i < len(parts); i += 2 {
		block := strings.TrimLeft(parts[i], "` \t")
		language := block[:strings.IndexFunc(block+" ", unicode.IsSpace)]
		_, err := dataset.ParseDialect(language)
		labelled := err == nil || strings.HasSuffix(strings.ToLower(language), "sql")
		if labelled || slices.Contains([]string{"json", "text", "plaintext"}, language) {
			block = block[len(language):]
		}
		block = strings.TrimSpace(block)
		rank := 0
		switch {
		case startsQuery(block):
			rank = 3
		case labelled || startsLikeSQL(block):
			rank = 2
		case language == "json":
			rank = 1
		}
		if rank > 0 && rank >= bestRank {
			best, bestRank = block, rank
		}
	}
	return best, bestRank > 0
}

func startsQuery(text string) bool {
	for _, token := range tokenize(text, dataset.SQLite) {
		if token.Text != "(" {
			return strings.EqualFold(token.Text, "select") || strings.EqualFold(token.Text, "with")
		}
	}
	return false
}

// queryInProse finds a query that starts a line, or follows a colon or a
// backtick. It gives up once the text before it is SQL itself, lest the
// subquery of a broken query pass for the answer.
func queryInProse(text string) (string, bool) {
	for i := range len(text) {
		if text[i] == '(' && looksLikeBrokenSQL(text[:min(i, 200)]) {
			break
		}
		if !strings.ContainsRune("\n:`", rune(text[i])) {
			continue
		}
		rest := strings.TrimLeft(text[i+1:], " \t*")
		word := rest[:strings.IndexFunc(rest[:min(len(rest), 7)]+" ", unicode.IsSpace)]
		if word != "SELECT" && word != "select" && word != "WITH" {
			continue
		}
		if before := strings.TrimSpace(text[:i+1]); !endsSentence(before) && looksLikeBrokenSQL(before) {
			break
		}
		if text[i] == '`' {
			rest, _, _ = strings.Cut(rest, "`")
		}
		return cutEpilogue(strings.TrimSpace(rest)), true
	}
	return "", false
}

// looksLikeBrokenSQL tells a misspelt or headless query from a sentence.
func looksLikeBrokenSQL(text string) bool {
	words := strings.Fields(text)
	if len(words) == 0 {
		return false
	}
	first := strings.ToLower(words[0])
	return strings.HasPrefix(first, "sele") || strings.HasPrefix(first, "selc") ||
		slices.Contains(words, "FROM") || slices.Contains(words, "WHERE") ||
		slices.Contains(words, "from") && !endsSentence(text) && !unicode.IsUpper(rune(text[0]))
}
