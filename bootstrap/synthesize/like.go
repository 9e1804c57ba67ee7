package synthesize

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/lazy"
	"textsql/sqlparse"
)

// modelExamples is how many examples of a larger set are used, drawn evenly.
const modelExamples = 20_000

// A modelSet is another data set, whose pairs are moved onto the database.
type modelSet struct {
	examples []*example
	byShape  map[string][]*example
	shapes   []string
	// frequent holds the words that a third of its questions have, which are its manner and not its subject.
	frequent map[string]bool
	// excluded counts its examples on the target database.
	excluded int
	wordings lazy.Map[*example, *wording]
}

type example struct {
	question, sql, shape string
	catalog              *catalog
}

func readModelSet(ctx context.Context, source *ingest.Source, target *catalog, id string, seed int) (*modelSet, error) {
	set, d := &modelSet{byShape: map[string][]*example{}}, newDice(seed, -2)
	var drawn []dataset.Example
	seen := 0
	for next, err := range source.Examples() {
		if err != nil {
			return nil, err
		}
		if next.Turn > 1 { // It makes no sense without the turns before it.
			continue
		}
		seen++
		if len(drawn) < modelExamples {
			drawn = append(drawn, next)
		} else if place := d.IntN(seen); place < modelExamples {
			drawn[place] = next
		}
	}
	catalogs := map[string]*catalog{}
	var unreadable error
	for _, next := range drawn {
		c, known := catalogs[next.DatabaseID]
		if !known {
			schema, err := source.Schema(ctx, next.DatabaseID)
			switch {
			case strings.EqualFold(ingest.DeclaredID(next.DatabaseID), id),
				err == nil && len(schema.Tables) > 0 && (ingest.IsPartOf(schema, target.schema) || ingest.IsPartOf(target.schema, schema)):
				c = target
			case err == nil:
				c = newCatalog(schema, source.Dialect).study()
			default:
				unreadable = err
			}
			catalogs[next.DatabaseID] = c
		}
		if c == target {
			set.excluded++
		} else if c != nil {
			e := &example{strings.Join(strings.Fields(next.Question), " "), next.SQL, Shape(next.SQL, source.Dialect), c}
			set.examples = append(set.examples, e)
			set.byShape[e.shape] = append(set.byShape[e.shape], e)
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(set.examples) > 0:
		set.shapes = slices.Sorted(maps.Keys(set.byShape))
		set.findFrequent()
		return set, nil
	case unreadable != nil:
		return nil, fmt.Errorf("%s: %w", source.Path, unreadable)
	}
	return nil, fmt.Errorf("%s has no example on another database, and those on %s itself are never used", source.Path, id)
}

// move writes a pair like the example. Its question is empty if the example's own cannot be moved with it.
func (set *modelSet) move(w *writer, e *example) (*sqlparse.Query, string) {
	query := e.parse()
	m := newMove(w, e.catalog, query)
	m.placeTables()
	m.placeColumns()
	m.rewrite()
	drawn := w.finish(query)
	// A constant that still has its place in the example's text must be a count or a limit, or it is of the other database.
	for _, literal := range find[*sqlparse.Literal](query) {
		require(literal.End == 0 || isNull(literal) || wholeNumber(literal) >= 0 && slices.Contains(m.counts, literal.Value), "it has a constant that cannot be moved")
	}
	question := ""
	if own := set.wording(e); own != nil {
		_ = attempt(func() { question = own.fill(m, drawn) }) // The rules word what is refused.
	}
	return query, question
}

func (e *example) parse() *sqlparse.Query {
	query, err := sqlparse.ParseResolved(e.sql, e.catalog.schema, e.catalog.dialect)
	if err != nil {
		refuse("%v", err)
	}
	return query
}
