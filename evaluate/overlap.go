package evaluate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/hashkey"
	"textsql/sqlparse"
)

// goldKey is the same for golds of one logical form, whatever their aliases are called,
// and with or without the words that SQL leaves optional. It is 0 for no gold.
func goldKey(sql string, dialect dataset.Dialect) uint64 {
	tokens := logicalForm(sql, dialect)
	if len(tokens) == 0 {
		return 0
	}
	var aliases []string
	var key strings.Builder
	key.Grow(2 * len(sql))
	for i := range tokens {
		if len(aliases) < 64 && declaresAlias(tokens, i) {
			aliases = append(aliases, tokens[i].Value)
		}
	}
	for i, token := range tokens {
		alias := slices.IndexFunc(aliases, func(name string) bool { return strings.EqualFold(name, token.Value) })
		switch {
		case token.Is("as") || token.Is("asc") || token.Is("inner") || token.Is("outer") || token.Is(";"):
			continue
		case alias >= 0 && (hasAt(tokens, i+1, ".") || declaresAlias(tokens, i)):
			key.WriteString("\x01" + strconv.Itoa(alias))
		case token.Is("!="):
			key.WriteString("<>")
		default:
			key.WriteString(token.Value)
		}
		key.WriteByte(0)
	}
	return hashkey.Quick(strings.ToLower(key.String()))
}

func declaresAlias(tokens []sqlparse.Token, at int) bool {
	if tokens[at].Kind != sqlparse.TokenWord {
		return false
	}
	if hasAt(tokens, at-1, "as") {
		// Before a parenthesis, the word may be the type of a CAST.
		return !hasAt(tokens, at+1, ")") && !hasAt(tokens, at+1, "(")
	}
	if !hasAt(tokens, at-2, "from") && !hasAt(tokens, at-2, "join") || tokens[at-1].Kind == sqlparse.TokenSymbol {
		return false
	}
	// After a table, only its use tells an alias from a keyword.
	for i := range tokens {
		if hasAt(tokens, i, tokens[at].Text, ".") {
			return true
		}
	}
	return false
}

// wholeQuestion is a question with those before it in its dialogue. It is
// empty for a later turn whose dialogue is unknown, which means nothing alone.
func wholeQuestion(example dataset.Example) string {
	if len(example.Earlier) == 0 && example.Turn > 1 {
		return ""
	}
	return strings.Join(append(slices.Clip(example.Earlier), example.Question), "\n")
}

// An overlapIndex holds the examples of the sets that another must not share any with, once for each of their wordings.
type overlapIndex struct {
	entries []overlapEntry
	// The rest holds positions in entries. An entry is in byWord under each
	// of its words that is no filler, and in byRarest under the rarest of them.
	byLetters, byGold map[uint64][]int32
	byWord, byRarest  map[word][]int32
}

type overlapEntry struct {
	asking
	source   *ingest.Source
	index    int
	database string
}

// openOthers opens the sets to compare with, which need have only questions. The caller closes them, even after an error.
func openOthers(ctx context.Context, paths []string, own ingest.Options) (others []*ingest.Source, _ error) {
	options := ingest.Options{Databases: own.Databases, Tables: own.Tables, Fields: own.Fields, FieldsOptional: true, GoldsOptional: true, DatabasesOptional: true}
	for _, path := range paths {
		other, err := ingest.Open(ctx, path, options)
		if err != nil {
			return others, err
		}
		others = append(others, other)
	}
	return others, nil
}

func closeSources(sources []*ingest.Source) {
	for _, source := range sources {
		source.Close()
	}
}

// newOverlapIndex returns nil for no sets.
func newOverlapIndex(others []*ingest.Source) (*overlapIndex, error) {
	if len(others) == 0 {
		return nil, nil
	}
	x := &overlapIndex{nil, map[uint64][]int32{}, map[uint64][]int32{}, map[word][]int32{}, map[word][]int32{}}
	for _, other := range others {
		for example, err := range other.Examples() {
			if err != nil {
				return nil, err
			}
			for _, wording := range wordingsOf(wholeQuestion(example)) {
				x.add(other, example, wording)
			}
		}
	}
	delete(x.byLetters, 0)
	delete(x.byGold, 0)
	for position := range x.entries {
		if content := x.entries[position].content(); len(content) > 0 {
			rarest := x.rarest(content)
			x.byRarest[rarest] = append(x.byRarest[rarest], int32(position))
		}
	}
	return x, nil
}

func (x *overlapIndex) add(source *ingest.Source, example dataset.Example, wording wording) {
	position := int32(len(x.entries))
	own := asking{wording, strings.Clone(example.SQL), goldKey(example.SQL, source.Dialect)}
	x.entries = append(x.entries, overlapEntry{own, source, example.Index, example.DatabaseID})
	x.byLetters[own.letters] = append(x.byLetters[own.letters], position)
	x.byGold[own.gold] = append(x.byGold[own.gold], position)
	for _, gold := range example.Alternatives {
		key := goldKey(gold, source.Dialect)
		x.byGold[key] = append(x.byGold[key], position)
	}
	for _, next := range own.content() {
		x.byWord[next] = append(x.byWord[next], position)
	}
}

func (x *overlapIndex) rarest(words []word) word {
	return slices.MinFunc(words, func(a, b word) int { return len(x.byWord[a]) - len(x.byWord[b]) })
}

// find describes what an example shares with the sets, or returns "".
func (x *overlapIndex) find(ctx context.Context, source *ingest.Source, example dataset.Example, gold uint64) (string, error) {
	describe := func(relation string, position int32) string {
		return fmt.Sprintf("%s example %d of %s", relation, x.entries[position].index, x.entries[position].source.Name)
	}
	for _, wording := range wordingsOf(wholeQuestion(example)) {
		if same := x.byLetters[wording.letters]; len(same) > 0 {
			return describe("the question is", same[0]), nil
		}
		if position, found := x.findRewording(&asking{wording, example.SQL, gold}); found {
			return describe("the question rewords", position), nil
		}
	}
	compared := map[string]bool{}
	for _, position := range x.byGold[gold] {
		entry := &x.entries[position]
		key := entry.source.Path + "\x00" + entry.database
		if compared[key] {
			continue
		}
		compared[key] = true
		if same, err := entry.sharesSchema(ctx, source, example.DatabaseID); same || err != nil {
			return describe("the gold is that of", position), err
		}
	}
	return "", nil
}

func (x *overlapIndex) findRewording(own *asking) (position int32, found bool) {
	content := own.content()
	if len(content) == 0 {
		return 0, false
	}
	// A longer wording has this one's rarest word, and this one has that of a shorter.
	candidates := [][]int32{x.byWord[x.rarest(content)]}
	for _, next := range content {
		candidates = append(candidates, x.byRarest[next])
	}
	for _, list := range candidates {
		for _, position := range list {
			if rewords(own, &x.entries[position].asking) {
				return position, true
			}
		}
	}
	for _, position := range x.byGold[own.gold] {
		if resembles(own, &x.entries[position].asking) {
			return position, true
		}
	}
	return 0, false
}

// sharesSchema also takes a part for the whole, as sets often keep only the tables and
// columns that a gold uses. Where either schema is unknown, it goes by the names.
func (e *overlapEntry) sharesSchema(ctx context.Context, source *ingest.Source, id string) (bool, error) {
	own, ownErr := source.Schema(ctx, id)
	other, otherErr := e.source.Schema(ctx, e.database)
	if errors.Is(ownErr, ingest.ErrNoSchema) || errors.Is(otherErr, ingest.ErrNoSchema) {
		return strings.EqualFold(ingest.DeclaredID(id), ingest.DeclaredID(e.database)), nil
	}
	if err := errors.Join(ownErr, otherErr); err != nil {
		return false, err
	}
	return len(own.Tables) > 0 && len(other.Tables) > 0 && (ingest.IsPartOf(own, other) || ingest.IsPartOf(other, own)), nil
}
