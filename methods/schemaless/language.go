package schemaless

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"textsql/internal/english"
	"textsql/model"
	"textsql/predict/guide"
	"textsql/retriever/values"
	"textsql/sqlparse"
)

// A language holds the texts in a notation that stand for a query that runs. It
// reads a beginning as SQL, has the guide finish that, and writes the ending in the notation.
type language struct {
	*codec
	queries *guide.Query
	// phrases are sorted by length.
	phrases []string
	// names holds those of the schema, in lower case.
	names english.Set
	// breaks remembers where the tokens of each phrase end.
	breaks map[string][]int
	// endings remembers each text's ending, or nil, since the answers on one database begin alike.
	endings map[string]*model.Ending
}

func newLanguage(c *codec) *language {
	byLength := func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
	queries := guide.NewQuery(c.Schema, c.Dialect)
	if c.Short {
		queries = guide.NewShortQuery(c.Schema, c.Dialect)
	}
	names := english.Set{}
	for _, table := range c.Schema.Tables {
		names[strings.ToLower(table.Name)] = true
		for _, column := range table.Columns {
			names[strings.ToLower(column.Name)] = true
		}
	}
	return &language{c, queries, slices.SortedFunc(maps.Keys(c.Phrases), byLength), names, map[string][]int{}, map[string]*model.Ending{}}
}

var plainSQL = english.NewSet(`select distinct from join on where and or not in like between is null group by having order asc desc limit
	union intersect except count sum avg min max ( ) , * = <> != < <= > >=`)

// isPlain reports terms without an alias, a function of their own or a row value. Beam search cannot
// go back, so it must not take AVG(sum) for a column that some subquery will yet make up.
func (l *language) isPlain(terms []term) bool {
	depth := 0
	for _, t := range terms {
		text := strings.ToLower(t.text)
		switch {
		case t.kind != wordTerm || t.table != "" || strings.HasSuffix(text, ".*"):
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is(",") && depth > 0, !plainSQL[text] && !l.names[strings.Trim(text, `"`)]:
			return false
		}
	}
	return true
}

// Finish implements model.Language. The notation has only the words of real queries, so no ending counts as far-fetched.
func (l *language) Finish(text string, _ bool) (model.Ending, bool) {
	ending, known := l.endings[text]
	if !known {
		ending = l.search(text)
		l.endings[text] = ending
	}
	return *cmp.Or(ending, &model.Ending{}), ending != nil
}

func (l *language) search(text string) *model.Ending {
	for finished := range l.finishedPhrases(text) {
		rest, viable, found := l.ending(finished)
		// The guide may have chosen a word that has no phrase, where another would do.
		for i := 0; viable && !found && i < len(l.phrases); i++ {
			rest, _, found = l.ending(finished + " " + l.phrases[i])
			rest = " " + l.phrases[i] + rest
		}
		if found {
			// Each phrase keeps the space before it, since the model may have no token for it without.
			return &model.Ending{Text: finished[len(text):] + rest}
		}
	}
	return nil
}

// finishedPhrases yields text with its last value closed or its last phrase finished, in each way that there is.
func (l *language) finishedPhrases(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if strings.Count(text, `"`)%2 == 1 {
			yield(text + ` "`)
			return
		}
		if !yield(text) {
			return
		}
		unquoted := strings.LastIndexByte(text, '"') + 1
		for _, phrase := range l.phrases {
			for length := min(len(phrase)-1, len(text)-unquoted); length > 0; length-- {
				start := len(text) - length
				startsWord := start == 0 || !values.IsWordCharacter(rune(text[start-1]))
				if startsWord && text[start:] == phrase[:length] && l.breaksAt(phrase, length) && !yield(text+phrase[length:]) {
					return
				}
			}
		}
	}
}

// breaksAt reports whether a token of a phrase ends at a position, after a space or after a dot.
// The model may have no tokens for any other rest of it, such as "um" after the "s" of "ssn".
func (l *language) breaksAt(phrase string, position int) bool {
	if l.breaks[phrase] == nil {
		for _, before := range []string{"t ", "t."} {
			tokens := l.alphabet.tokenizer.EncodeText(before + phrase).IDs
			for count := range tokens {
				l.breaks[phrase] = append(l.breaks[phrase], len(l.alphabet.tokenizer.Decode(tokens[:count+1], true))-len(before))
			}
		}
	}
	return slices.Contains(l.breaks[phrase], position)
}

// ending returns what makes a query of whole phrases. viable says that SQL has an ending, even if the notation has not.
func (l *language) ending(text string) (rest string, viable, found bool) {
	draft, err := l.readTerms(text)
	if err != nil {
		return "", false, false
	}
	// An implied FROM has no place until a later clause has begun.
	if draft.fromClause().start < len(draft.terms) {
		l.implyFrom(draft)
	}
	ending, viable := l.queries.Finish(l.print(draft.terms)+" ", l.isPlain(draft.terms))
	if !viable {
		return "", false, false
	}
	tokens, _ := sqlparse.Tokenize(ending.Text, l.Dialect)
	for _, token := range tokens {
		phrase := cmp.Or(l.phraseOf[strings.ToLower(token.Text)], l.phraseOf[strings.ToLower(token.Value)], l.phraseOf[`"`+strings.ToLower(token.Value)+`"`])
		switch {
		case token.Is("FROM") && l.accepts(text+rest): // The notation implies it.
			return rest, true, true
		case token.Kind == sqlparse.TokenNumber:
			phrase = token.Text
		case phrase != "":
		case token.Is("AS"): // It can be left out.
			continue
		case token.Is(",") && l.phraseOf["join"] != "":
			phrase = l.phraseOf["join"]
		default:
			return "", true, false
		}
		rest += " " + phrase
	}
	return rest, true, l.accepts(text + rest)
}

func (l *language) accepts(text string) bool {
	s, err := l.read(text)
	return err == nil && l.queries.Accepts(l.print(s.terms))
}
