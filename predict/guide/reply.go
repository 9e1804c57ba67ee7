package guide

import (
	"regexp"
	"strings"

	"textsql/model"
	"textsql/model/llm"
	"textsql/sqlparse"
)

const fence = "```"

// An Answer is the language of a tuned model: one query, perhaps in a fence, and nothing else.
type Answer struct{ *Query }

// Finish implements model.Language.
func (a Answer) Finish(text string, plainOnly bool) (model.Ending, bool) {
	const opening = fence + "sql\n"
	text = strings.TrimLeft(text, " \t\r\n")
	if text != "" && strings.HasPrefix(opening, text) {
		ending, found := a.Query.Finish("", plainOnly)
		ending.Text = opening[len(text):] + ending.Text
		return ending, found
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, opening), fence+"\n")
	// Nothing may stand before the query, not even a comment.
	if start := strings.ToUpper(strings.TrimLeft(text, " \t\r\n")); !beginsLike(start, "SELECT") && !beginsLike(start, "WITH") && !beginsLike(start, "(") {
		return model.Ending{}, false
	}
	end, ending, found := a.follow(text, false, plainOnly)
	return ending, found && strings.Trim(text[end:], ";` \t\r\n") == ""
}

// Mend implements model.Mender.
func (a Answer) Mend(text string, whole bool) []model.Edit { return Reply(a).Mend(text, whole) }

func beginsLike(text, word string) bool {
	return strings.HasPrefix(text, word) || strings.HasPrefix(word, text)
}

// A Reply is the language of a model that may reason and explain. It governs each query
// that opens a fence, and a first one that opens a line. All other text is free.
type Reply struct{ *Query }

// queryStart matches up to a query's first word. In prose, "Select" and "With" open sentences.
var queryStart = regexp.MustCompile("(?:```(?i:sql|sqlite3?|postgres(?:ql)?|mysql|t-?sql|plsql)?\\s+(?:--.*\\n\\s*)*((?i:select|with))" +
	`|(?:^\s*|\n|<(?:answer|sql)>\s*)(SELECT|WITH)|^\s*(select))[\s*(]`)

// Finish implements model.Language.
func (r Reply) Finish(text string, plainOnly bool) (model.Ending, bool) {
	_, ending, found := r.lastQuery(text, plainOnly)
	return ending, found
}

// Mend implements model.Mender.
func (r Reply) Mend(text string, whole bool) []model.Edit {
	start, _, _ := r.lastQuery(text, true)
	return r.mend(text, start, whole)
}

// lastQuery returns where the query starts that is still going on or is refused, and its ending.
func (r Reply) lastQuery(reply string, plainOnly bool) (int, model.Ending, bool) {
	text := llm.AfterReasoning(reply)
	for at, queries := 0, 0; ; {
		match := queryStart.FindStringSubmatchIndex(text[at:])
		if match == nil {
			// Once it has a query, a reply stops in time: one that is cut off might not count.
			return len(reply), model.Ending{Free: queries == 0}, true
		}
		start, fenced := at+max(match[2], match[4], match[6]), match[2] >= 0
		// A fence that closes a block opens no query, and an explanation may quote the start of one.
		if inBlock := strings.Count(text[:start], fence)%2 == 1; inBlock != fenced || !fenced && queries > 0 {
			at = start + 1
			continue
		}
		end, ending, found := r.follow(text[start:], !fenced, plainOnly)
		if !found || start+end == len(text) {
			return len(reply) - len(text) + start, ending, found
		}
		at = start + end
		queries++
	}
}

// clauseWords go on with a query after a blank line, where any other word starts a sentence.
var clauseWords = regexp.MustCompile(`^(?:SELECT|FROM|WHERE|GROUP|HAVING|ORDER|LIMIT|JOIN|INNER|LEFT|RIGHT|FULL|CROSS|ON|AND|OR|UNION|INTERSECT|EXCEPT)$`)

// follow reads the query that text starts with. It returns where that ends or, if it is still going on, the length of text and its ending.
func (q *Query) follow(text string, inProse, plainOnly bool) (end int, ending model.Ending, found bool) {
	tokens, _ := sqlparse.Tokenize(text, q.dialect) // Half a query has invalid tokens.
	for i, token := range tokens {
		before, rest := text[:token.Start], text[token.Start:]
		switch {
		case token.Is(";"), strings.HasPrefix(rest, fence), strings.HasPrefix(rest, "</"):
			return token.Start, model.Ending{}, q.Accepts(before)
		case i == 0:
		case strings.HasPrefix(fence, rest) && q.Accepts(before):
			return len(text), model.Ending{Text: fence[len(rest):]}, true
		case inProse && rest == "<" && q.Accepts(before):
			return len(text), model.Ending{Text: "/"}, true
		case inProse && strings.Count(before[tokens[i-1].End:], "\n") > 1 && !clauseWords.MatchString(token.Text) && q.Accepts(before):
			return token.Start, model.Ending{}, true
		}
	}
	ending, found = q.Finish(text, plainOnly)
	return len(text), ending, found
}
