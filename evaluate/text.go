package evaluate

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// tokenize reads any text: what is wrong with it is for the engine to say.
func tokenize(sql string, dialect dataset.Dialect) []sqlparse.Token {
	tokens, _ := sqlparse.Tokenize(sql, dialect)
	return tokens
}

// SameLogicalForm is LFA: the token sequences are equal but for case, white
// space, a final semicolon and the kind of quote.
func SameLogicalForm(gold, predicted string, dialect dataset.Dialect) bool {
	return sameLogicalForm(logicalForm(gold, dialect), logicalForm(predicted, dialect))
}

func logicalForm(sql string, dialect dataset.Dialect) []sqlparse.Token {
	tokens := tokenize(sql, dialect)
	if last := len(tokens) - 1; last >= 0 && tokens[last].Is(";") {
		return tokens[:last]
	}
	return tokens
}

func sameLogicalForm(gold, predicted []sqlparse.Token) bool {
	quoted := func(token *sqlparse.Token) bool {
		return token.Kind == sqlparse.TokenString || token.Kind == sqlparse.TokenQuotedName
	}
	return len(gold) > 0 && slices.EqualFunc(gold, predicted, func(a, b sqlparse.Token) bool {
		return (a.Kind == b.Kind || quoted(&a) && quoted(&b)) && strings.EqualFold(a.Value, b.Value)
	})
}

// A tokenEdit looks at the token at a position, and says how many tokens from
// there to replace with what.
type tokenEdit func(tokens []sqlparse.Token, at int) (count int, replacement string)

// editTokens leaves everything else as written, so it also works on invalid SQL.
func editTokens(sql string, dialect dataset.Dialect, edits ...tokenEdit) string {
	tokens := tokenize(sql, dialect)
	var edited strings.Builder
	copied := 0
	for at := 0; at < len(tokens); at++ {
		for _, edit := range edits {
			if count, replacement := edit(tokens, at); count > 0 {
				edited.WriteString(sql[copied:tokens[at].Start])
				edited.WriteString(replacement)
				at += count - 1
				copied = tokens[at].End
				break
			}
		}
	}
	if copied == 0 {
		return sql
	}
	return edited.String() + sql[copied:]
}

func hasAt(tokens []sqlparse.Token, at int, words ...string) bool {
	if at < 0 || at+len(words) > len(tokens) {
		return false
	}
	for i, word := range words {
		if !tokens[at+i].Is(word) {
			return false
		}
	}
	return true
}

// closeOperator joins "> =", "< =" and "! =", as word-level decoders write them.
func closeOperator(tokens []sqlparse.Token, at int) (int, string) {
	first := &tokens[at]
	if (first.Text == ">" || first.Text == "<" || first.Text == "!") && hasAt(tokens, at+1, "=") && tokens[at+1].Start == first.End+1 {
		return 2, first.Text + "="
	}
	return 0, ""
}

// fixCurrentYear pins YEAR(CURDATE()) to the year in which the test suite was made.
func fixCurrentYear(tokens []sqlparse.Token, at int) (int, string) {
	if call := []string{"year", "(", "curdate", "(", ")", ")"}; hasAt(tokens, at, call...) {
		return len(call), " 2020 "
	}
	return 0, ""
}

// dropDistinct removes the quantifier, which IS DISTINCT FROM and DISTINCT ON are not.
func dropDistinct(tokens []sqlparse.Token, at int) (int, string) {
	if tokens[at].Is("distinct") && !hasAt(tokens, at+1, "from") && !hasAt(tokens, at+1, "on") {
		return 1, ""
	}
	return 0, ""
}

// fillPlaceholder gives a number to the bare word that systems which predict no values write.
func fillPlaceholder(tokens []sqlparse.Token, at int) (int, string) {
	if tokens[at].Text == "value" && !hasAt(tokens, at-1, ".") && !hasAt(tokens, at-1, "as") {
		return 1, "1"
	}
	return 0, ""
}

// rewrite returns a gold or a prediction as the rule runs it.
func (r Rule) rewrite(sql string, dialect dataset.Dialect) string {
	switch r {
	case Spider:
		return editTokens(sql, dialect, closeOperator, fixCurrentYear, dropDistinct)
	case SpiderDistinct:
		return editTokens(sql, dialect, closeOperator, fixCurrentYear)
	}
	return sql
}

// mentionsOrder is the test-suite scorer's test of whether order counts. That it
// fires on subqueries and strings, and misses a line break, is part of the metric.
func mentionsOrder(gold string) bool { return strings.Contains(strings.ToLower(gold), "order by") }
