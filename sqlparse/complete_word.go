package sqlparse

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"textsql/dataset"
)

// startOfLast returns where the last count tokens of the beginning start.
func (s *completing) startOfLast(count int) int {
	if len(s.tokens) < count {
		return 0
	}
	return s.tokens[len(s.tokens)-count].Start
}

// finishedWords yields the beginning with its last token finished, in each way that may do. It sets fixed and lastEnd.
func (s *completing) finishedWords() iter.Seq[string] {
	return func(yield func(string) bool) {
		var last Token
		if len(s.tokens) > 0 {
			last = s.tokens[len(s.tokens)-1]
		}
		try := func(text, word string) bool {
			s.fixed = len(text)
			for _, follower := range s.followers(word, word == last.Text) {
				if !yield(text + follower) {
					return false
				}
			}
			return true
		}
		if last.End < len(s.beginning) || len(s.tokens) == 0 {
			s.lastEnd = last.End
			// A comment is a way to say anything, so it is far-fetched while it lasts.
			if end := s.commentEnd(s.beginning[last.End:]); end == "" || s.farFetched {
				try(s.beginning+end, last.Text)
			}
			return
		}
		tried := map[string]bool{}
		for word := range s.spellings(last) {
			rest := word[len(last.Text):]
			s.lastEnd = len(s.beginning) + len(rest)
			if key := strings.ToUpper(rest); !tried[key] {
				tried[key] = true
				if !try(s.beginning+rest, last.Text+rest) {
					return
				}
			}
		}
	}
}

// commentEnd returns what closes the comment in which blank text ends, if it ends in one.
func (s *completing) commentEnd(blank string) string {
	for _, end := range []string{"", "\n"} {
		if len(scan(nil, blank+end+" 1", s.syntax)) > 0 {
			return end
		}
	}
	return "*/"
}

// spellings yields the tokens that last may be the start of, itself included.
func (s *completing) spellings(last Token) iter.Seq[string] {
	return func(yield func(string) bool) {
		all := func(words ...string) bool {
			return !slices.ContainsFunc(words, func(word string) bool { return startsAlike(word, last.Text) && !yield(word) })
		}
		opening := last.Text[0]
		switch {
		case last.Kind == TokenWord:
			// Any word, even a keyword, can grow into a new name. Outside an AS, that is seldom what was meant.
			mayBeNew := s.farFetched || s.beforeLast().Is("AS")
			if !mayBeNew && last.role == reserved && s.followsOperand() { // OR may become ORDER, but GROUP no alias GROUPS.
				all(slices.DeleteFunc(s.knownWords(last.Text), func(word string) bool { return grammarWords[word].role == anyName && word != "ASC" })...)
				return
			}
			_ = all(s.awaitedAliases()...) && (!mayBeNew && s.isStrayWord(last) || all(last.Text)) &&
				all(slices.DeleteFunc(s.names(last.Text), isNoWord)...) && all(s.knownWords(last.Text)...) &&
				(!mayBeNew || all(last.Text+"_", "x''"))
		case strings.IndexByte(s.nameQuotes, opening) >= 0:
			closing := string(closingQuote(opening))
			if last.Kind != TokenInvalid && !all(last.Text) {
				return
			}
			start, _, _ := strings.Cut(last.Text[1:], closing)
			for _, name := range s.names(start) {
				if !all(last.Text[:1] + strings.ReplaceAll(name, closing, closing+closing) + closing) {
					return
				}
			}
			all(last.Text+closing, last.Text+"x"+closing)
		case last.Kind == TokenInvalid: // An open string or blob, or half of != or 1e9.
			all(last.Text+"'", last.Text+`"`, last.Text+"0'", last.Text+"=", last.Text+"0", last.Text+":")
		default: // A symbol may open a number or a comment.
			_ = all(last.Text, ".0", "::") && s.farFetched && all("--\n", "/**/")
		}
	}
}

// isStrayWord reports a last word that could only be an unusual alias without AS, in a query that is not yet whole.
func (s *completing) isStrayWord(last Token) bool {
	return s.followsOperand() && last.key == "" && !usualAlias.MatchString(last.Text) && !s.Accepts(s.beginning)
}

func (s *completing) followsOperand() bool {
	before := s.beforeLast()
	return before.Kind != tokenEnd && before.key == "" || before.Is(")")
}

func (s *completing) beforeLast() Token {
	if len(s.tokens) < 2 {
		return Token{}
	}
	return s.tokens[len(s.tokens)-2]
}

func startsAlike(word, start string) bool {
	return len(word) >= len(start) && strings.EqualFold(word[:len(start)], start)
}

func isNoWord(name string) bool {
	return slices.ContainsFunc([]byte(name), func(c byte) bool { return !continuesWord(c) })
}

func isNameToken(token Token) bool {
	return token.Kind == TokenQuotedName || token.Kind == TokenWord && token.role == anyName
}

// earlier returns the tokens that are finished.
func (s *completing) earlier() []Token {
	if last := len(s.tokens) - 1; last >= 0 && s.tokens[last].End == len(s.beginning) && s.tokens[last].Kind != TokenSymbol {
		return s.tokens[:last]
	}
	return s.tokens
}

func (s *completing) mentions(name string) bool {
	return slices.ContainsFunc(s.earlier(), func(token Token) bool { return sameName(token.Value, name) })
}

// awaitedAliases lists the names that have only stood before a dot so far.
func (s *completing) awaitedAliases() (aliases []string) {
	var declared []string
	for i, token := range s.earlier() {
		switch {
		case token.Kind != TokenWord:
		case i+1 == len(s.tokens) || !s.tokens[i+1].Is("."):
			declared = append(declared, token.Text)
		case !slices.Contains(aliases, token.Text):
			aliases = append(aliases, token.Text)
		}
	}
	return slices.DeleteFunc(aliases, func(alias string) bool { return slices.Contains(declared, alias) })
}

// names lists the names of the schema and the query that begin with start, the likelier first.
// A few columns of each table are enough to show that one fits, and more of a table that the query has named.
func (s *completing) names(start string) []string {
	const ofOtherTable, ofNamedTable = 2, 40
	type ranked struct {
		name string
		rank int
	}
	var found []ranked
	add := func(name string, rank int) {
		if name != "" && startsAlike(name, start) {
			found = append(found, ranked{name, rank})
		}
	}
	for i := range s.Schema.Tables {
		table := &s.Schema.Tables[i]
		var columns []string
		for _, column := range table.Columns {
			if startsAlike(column.Name, start) {
				columns = append(columns, column.Name)
			}
		}
		slices.SortStableFunc(columns, func(a, b string) int { return len(a) - len(b) })
		first, most := 3, ofOtherTable
		if s.mentions(table.Name) {
			first, most = 0, ofNamedTable
		}
		for place, column := range columns[:min(len(columns), most)] {
			add(column, first+4*place)
		}
		add(table.Name, 2)
		add(table.Schema, 4)
	}
	for _, token := range s.earlier() {
		if isNameToken(token) {
			add(token.Value, 1)
		}
	}
	for _, name := range s.Schema.SearchPath {
		add(name, 4)
	}
	slices.SortStableFunc(found, func(a, b ranked) int { return cmp.Or(a.rank-b.rank, len(a.name)-len(b.name)) })
	var names []string
	listed := map[string]bool{}
	for _, entry := range found {
		if !listed[entry.name] {
			listed[entry.name] = true
			names = append(names, entry.name)
		}
	}
	return names
}

// otherWords are those that neither the grammar nor a schema lists.
var otherWords = strings.Fields("NOCASE RTRIM OTHERS rowid oid _rowid_ main json_each json_tree value")

// knownWords lists the keywords and functions that begin with start.
func (s *completing) knownWords(start string) (words []string) {
	for _, list := range []iter.Seq[string]{maps.Keys(grammarWords), maps.Keys(s.Functions), slices.Values(otherWords), slices.Values(s.catalogTables)} {
		for word := range list {
			if startsAlike(word, start) {
				words = append(words, word)
			}
		}
	}
	slices.SortFunc(words, func(a, b string) int {
		return cmp.Or(int(grammarWords[b].role)-int(grammarWords[a].role), len(a)-len(b), strings.Compare(a, b))
	})
	return words
}

// secondWords follow a word that the parser takes only together with the next, so that it cannot say what it expects.
var secondWords = map[string][]string{
	"NOT": {"IN", "MATERIALIZED", "INDEXED"}, "NULLS": {"FIRST"}, "DISTINCT": {"FROM"}, "USING": {"("}, "DISTINCT ON": {"("}, "OVER": {"("},
	"PARTITION": {"BY"}, "INDEXED": {"BY x"}, "CURRENT": {"ROW"}, "NO": {"OTHERS"}, "FETCH": {"FIRST"}, "AT": {"TIME"},
	"FILTER": {"(WHERE"}, "FILTER (": {"WHERE"}, "WITHIN": {"GROUP ("}, "WITHIN GROUP": {"("}, "WINDOW": {"x AS"}, "WINDOW _": {"AS"},
	"WITH": {"x", "ROLLUP", "TIES"}, "IGNORE": {"NULLS"}, "RESPECT": {"NULLS"}, "CAST": {"("}, "TRY_CAST": {"("},
	"EXTRACT": {"(YEAR FROM"}, "EXTRACT (": {"YEAR FROM"}, "( _": {"FROM"}, "ALL": {"("}, "ANY": {"("}, "SOME": {"("}, "ARRAY": {"["},
	"DATE": {"'1'"}, "TIME": {"'1'"}, "TIMESTAMP": {"'1'"}, "INTERVAL": {"'1'"}, "MAIN": {"."}, "JSON_EACH": {"("}, "JSON_TREE": {"("},
}

// followers lists what may have to come right after the last word, starting with nothing. asWritten says that the beginning has all of it.
func (s *completing) followers(word string, asWritten bool) []string {
	followers, key := []string{""}, strings.ToUpper(word)
	isName := word != "" && lookUpWord(word).role != reserved && (startsWord(word[0]) || strings.IndexByte(s.nameQuotes, word[0]) >= 0)
	// Without an engine to ask, any word may be a function.
	if _, known := s.Functions[key]; known || isName && s.farFetched && s.Check == nil {
		followers = append(followers, "(")
	}
	name := strings.Trim(word, "\"`[]")
	spaced := s.fixed > s.lastEnd && !s.farFetched
	if isName && !spaced && (asWritten && (s.farFetched || usualAlias.MatchString(name)) || s.mentions(name) || slices.ContainsFunc(s.Schema.SearchPath, func(other string) bool { return sameName(other, name) }) ||
		slices.ContainsFunc(s.Schema.Tables, func(table dataset.Table) bool { return sameName(table.Name, name) || sameName(table.Schema, name) })) {
		followers = append(followers, ".")
	}
	before := s.beforeLast().key
	for _, second := range slices.Concat(secondWords[key], secondWords[before+" "+key], secondWords[before+" _"]) {
		followers = append(followers, " "+second)
	}
	return followers
}
