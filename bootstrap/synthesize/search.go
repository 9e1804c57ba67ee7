package synthesize

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate"
	"textsql/internal/lazy"
	"textsql/internal/parallel"
	"textsql/sqlparse"
)

const (
	// A round fills this many places side by side. All see the pairs of the rounds before, and none of their
	// own round's, so the file does not depend on the number of cores.
	roundSize = 128
	// A place is left empty after this many drafts, or once this many have run and failed.
	drafts, runs = 60, 8
	// wordingsOfQuery keeps a small database from filling the count with one query in many words.
	wordingsOfQuery = 4
	// A source is dry after so many of its places in a row gave less than one pair in twenty.
	dryPlaces = 200
	// A query over more than cheapRows is run less often, and gets more wordings when it is.
	cheapRows    = 4000
	enoughShapes = 260
	// resultRows is more than anyone asks to see.
	resultRows = 10_000
	// slowAfter is the number of timeouts after which a table is only searched by one plain condition.
	slowAfter = 3
)

// A search finds pairs. Its places only read it, and add changes it between their rounds.
type search struct {
	*catalog
	seed, count int
	auditor     *evaluate.QueryAuditor
	verdicts    lazy.Map[string, string]
	timeouts    atomic.Int64
	like        *modelSet
	// log holds the logged queries that could be worded, and logged counts those that gave a pair.
	log    []string
	logged int

	pairs     []Pair
	questions map[uint64]bool
	wordings  map[string]int
	shapes    map[string]bool
	unused    map[*column]bool
	// places counts those that have been tried.
	places int
}

// A finding is a query that passed, with one question or more.
type finding struct {
	sql, shape string
	origin     Origin
	questions  []string
	// ownWords says that the first question is that of another set's example.
	ownWords bool
	columns  []*column
	// refusal says why a logged query gave none.
	refusal error
	hasRun  bool
}

func newSearch(c *catalog, database engine.Database, o *Options) *search {
	limits := o.Limits
	limits.Rows, limits.Bytes = resultRows, sampleBytes
	s := &search{
		catalog: c, seed: o.Seed, count: o.Count, auditor: evaluate.NewQueryAuditor(database, c.schema, limits),
		questions: map[uint64]bool{}, wordings: map[string]int{}, shapes: map[string]bool{}, unused: map[*column]bool{},
	}
	for _, t := range c.filled {
		for _, column := range t.columns {
			s.unused[column] = true
		}
	}
	return s
}

func (s *search) isDone() bool { return len(s.pairs) >= s.count }

func (s *search) writer(place int) *writer {
	return &writer{catalog: s.catalog, dice: newDice(s.seed, place), unused: s.unused}
}

// round tries size places, and then adds what they found.
func (s *search) round(ctx context.Context, size int, try func(ctx context.Context, w *writer, position int) (finding, error)) (found []finding, err error) {
	positions := make([]int, size)
	for i := range positions {
		positions[i] = i
	}
	work := func(ctx context.Context, position int) (finding, error) {
		return try(ctx, s.writer(s.places+position), position)
	}
	for next, failure := range parallel.Map(ctx, 0, parallel.Values(positions), work) {
		if err = failure; err == nil {
			found = append(found, next)
		}
	}
	s.places += size
	for i := range found {
		found[i].questions = s.add(found[i])
	}
	return found, err
}

// add returns the questions that were new.
func (s *search) add(f finding) (added []string) {
	for i, question := range f.questions {
		key := evaluate.QuestionKey(question)
		if s.isDone() || s.questions[key] || s.wordings[f.sql] >= wordingsOfQuery {
			continue
		}
		s.questions[key], s.shapes[f.shape] = true, true
		s.wordings[f.sql]++
		pair := Pair{DatabaseID: s.schema.ID, Question: question, SQL: f.sql, Origin: f.origin, Wording: FromRules}
		if f.ownWords && i == 0 {
			pair.Wording = FromLike
		}
		s.pairs = append(s.pairs, pair)
		added = append(added, question)
		for _, c := range f.columns {
			delete(s.unused, c)
		}
	}
	return added
}

// wordLog gives each logged query a pair, and returns why the others got none.
func (s *search) wordLog(ctx context.Context, statements []string) (skipped []Skipped, err error) {
	for batch := range slices.Chunk(statements, roundSize) {
		if s.isDone() {
			break
		}
		found, err := s.round(ctx, len(batch), func(ctx context.Context, w *writer, position int) (finding, error) {
			sql := batch[position]
			return s.try(ctx, w, FromQueries, false, func() draft {
				query, isChanged := w.logged(sql)
				if isChanged {
					return draft{query: query, isLogged: true}
				}
				return draft{query: query, sql: sql, isLogged: true}
			})
		})
		for i, f := range found {
			// A query that finds nothing today may do so with other values.
			if f.hasRun {
				s.log = append(s.log, batch[i])
			}
			if f.refusal == nil {
				s.logged++
			} else {
				skipped = append(skipped, Skipped{batch[i], f.refusal.Error()})
			}
		}
		if err != nil {
			return skipped, err
		}
	}
	return skipped, nil
}

// fill adds pairs until there are enough, or no source gives more.
func (s *search) fill(ctx context.Context, step func(pairs int)) error {
	base := FromRules
	if s.like != nil {
		base = FromLike
	}
	sources := []Origin{base}
	if s.log != nil {
		sources = append(sources, FromQueries)
	}
	tried, gave := map[Origin]int{}, map[Origin]int{}
	for len(sources) > 0 && !s.isDone() {
		// The columns that the ordinary queries have missed get a quarter of the places.
		var missed []*column
		if 5*len(s.pairs) >= 2*s.count {
			missed = slices.SortedFunc(maps.Keys(s.unused), func(one, other *column) int {
				return slices.Compare([]int{one.table.position, one.position}, []int{other.table.position, other.position})
			})
			newDice(s.seed, -s.places).Shuffle(len(missed), func(i, j int) { missed[i], missed[j] = missed[j], missed[i] })
		}
		before := len(s.pairs)
		size := min(roundSize, 16+(s.count-before)/2)
		found, err := s.round(ctx, size, func(ctx context.Context, w *writer, position int) (finding, error) {
			if position%4 == 3 && position/4 < len(missed) {
				return s.try(ctx, w, base, true, func() draft { return s.draftCovering(w, missed[position/4]) })
			}
			origin := sources[position%len(sources)]
			return s.try(ctx, w, origin, true, s.drafter(w, origin))
		})
		step(len(s.pairs) - before)
		if err != nil {
			return err
		}
		for _, f := range found {
			tried[f.origin]++
			gave[f.origin] += len(f.questions)
		}
		sources = slices.DeleteFunc(sources, func(origin Origin) bool {
			if tried[origin] < dryPlaces {
				return false
			}
			isDry := 20*gave[origin] < tried[origin]
			tried[origin], gave[origin] = 0, 0
			return isDry
		})
	}
	return nil
}

// A draft is a query that has not run yet. Its text and its question are empty unless they are given.
type draft struct {
	query         *sqlparse.Query
	sql, question string
	origin        Origin
	// isLogged marks a team's own query, which needs no proof that somebody would ask it.
	isLogged bool
}

// drafter returns what writes the drafts of one place. It keeps to one kind of query while there
// is hope for it, since the kinds that fail most would otherwise be the rarest.
func (s *search) drafter(w *writer, origin Origin) func() draft {
	// Some places look for a shape that the pairs lack, and more of them where a plain database gives few.
	count, wantsNewShape := 0, w.chance(0.05) || len(s.shapes) < min(enoughShapes, len(s.pairs)/7) && w.chance(0.3)
	// Where few of a rich set's shapes fit the database, the rules add some.
	if origin == FromLike && wantsNewShape && len(s.like.shapes) >= enoughShapes && len(s.shapes) < min(enoughShapes, len(s.pairs)/9) {
		origin = FromRules
	}
	switch origin {
	case FromQueries:
		return func() draft { return draft{query: w.vary(pick(w.dice, s.log)), isLogged: true} }
	case FromLike:
		var shape string
		return func() draft {
			if wantsNewShape && count < drafts/2 {
				shape = pick(w.dice, s.like.shapes)
			} else if count%(drafts/2) == 0 {
				shape = pick(w.dice, s.like.examples).shape
			}
			count++
			require(!wantsNewShape || count > drafts/2 || !s.shapes[shape], "its shape is known")
			e := pick(w.dice, s.like.byShape[shape])
			// An example whose own words can come along gets further chances.
			for range 2 {
				if s.like.wording(e) == nil {
					e = pick(w.dice, s.like.byShape[shape])
				}
			}
			query, question := s.like.move(w, e)
			return draft{query: query, question: question}
		}
	}
	var kind recipe
	return func() draft {
		if count%(drafts/3) == 0 || wantsNewShape {
			kind = pickBy(w.dice, recipes, func(r recipe) float64 { return r.weight })
		}
		count++
		query := kind.write(w)
		w.finish(query)
		require(!wantsNewShape || count > drafts/2 || !s.shapes[Shape(sqlparse.Print(query, s.dialect), s.dialect)], "its shape is known")
		return draft{query: query, origin: FromRules}
	}
}

func (s *search) draftCovering(w *writer, c *column) draft {
	query := w.covering(c)
	w.finish(query)
	require(s.like == nil || s.like.byShape[Shape(sqlparse.Print(query, s.dialect), s.dialect)] != nil, "the other set has no such shape")
	return draft{query: query, origin: FromRules}
}

// try fills one place. Unless it persists, a second draft is made only of a query with parameters.
func (s *search) try(ctx context.Context, w *writer, origin Origin, persists bool, write func() draft) (f finding, err error) {
	ran := 0
	for drafted := 0; drafted < drafts && ran < runs && err == nil; drafted++ {
		var d draft
		var tables []*table
		f = finding{origin: origin}
		f.refusal = attempt(func() {
			d = write()
			tables = s.prepare(w, d, &f, persists)
		})
		if f.refusal == nil {
			ran++
			f.hasRun = true
			var flaw string
			if flaw, err = s.verdict(ctx, f.sql, d.query, tables); flaw == "" && err == nil {
				return f, nil
			}
			f.refusal = refusal(flaw)
		}
		if !persists && (d.sql != "" || d.query == nil && drafted > 3) {
			break
		}
		err = errors.Join(err, ctx.Err())
	}
	return finding{origin: origin, refusal: f.refusal, hasRun: ran > 0}, err
}

// prepare prints and words a draft, and refuses it if it is not worth running. It returns its tables, the largest first.
func (s *search) prepare(w *writer, d draft, f *finding, mayPass bool) (tables []*table) {
	f.sql = d.sql
	if f.sql == "" {
		f.sql = sqlparse.Print(d.query, s.dialect)
	}
	f.shape = Shape(f.sql, s.dialect)
	require(s.wordings[f.sql] < wordingsOfQuery, "it is worded often enough")
	rows := 0
	for _, name := range find[*sqlparse.TableName](d.query) {
		if name.Relation != nil && name.Relation.Table != nil {
			tables = append(tables, s.declared[name.Relation.Table])
			rows += s.declared[name.Relation.Table].size
		}
	}
	require(len(tables) > 0, "it reads no table")
	slices.SortStableFunc(tables, func(one, other *table) int { return other.size - one.size })
	for _, reference := range find[*sqlparse.Column](d.query) {
		f.columns = append(f.columns, s.columnOf(reference))
	}
	wordings := 1
	if mayPass {
		require(tables[0].timeouts.Load() < slowAfter || f.shape == "SELECT FROM WHERE", "its table is too slow")
		isNeeded := slices.ContainsFunc(f.columns, func(c *column) bool { return s.unused[c] })
		require(isNeeded || w.chance(max(0.15, cheapRows/float64(rows+1))), "it is costly")
		wordings = min(1+rows/(2*cheapRows), wordingsOfQuery-1)
	}
	for range wordings {
		f.questions = append(f.questions, s.word(d.query, w.dice, !d.isLogged))
	}
	if d.question != "" {
		f.questions[0], f.ownWords = d.question, true
	}
	if d.origin != "" {
		f.origin = d.origin
	}
	require(!mayPass || !s.questions[evaluate.QuestionKey(f.questions[0])], "its question is known")
	return tables
}

// verdict runs a query once, and says what is wrong with it, if anything.
func (s *search) verdict(ctx context.Context, sql string, query *sqlparse.Query, tables []*table) (string, error) {
	return s.verdicts.Get(sql, func() (string, error) {
		audited, err := s.auditor.Examine(ctx, sql)
		if errors.Is(audited.Failure, engine.ErrTimeout) {
			s.timeouts.Add(1)
			tables[0].timeouts.Add(1)
		}
		switch {
		case err != nil:
			return "", err
		case audited.Failure != nil:
			return audited.Failure.Error(), nil //nolint:nilerr // A query that fails is a verdict.
		case audited.Flaw != "":
			return "audit finds it " + string(audited.Flaw), nil
		case !slices.ContainsFunc(audited.Result.Rows, func(row []dataset.Value) bool { return slices.ContainsFunc(row, isFilled) }):
			return "it finds only empty cells", nil
		case len(audited.Result.Rows) < wholeNumber(query.Limit) && query.Limit.Position() == (sqlparse.Span{}):
			return "it has fewer rows than it asks for", nil
		}
		return "", nil
	})
}

func isFilled(cell dataset.Value) bool { return cell != nil && spell(cell) != "" }
