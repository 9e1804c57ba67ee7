package evaluate

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/hashkey"
	"textsql/internal/parallel"
)

// An examination finds the flaws that the examples of one source have on their own. It
// streams them, for Audit and Prepare alike. Repeats are for the reader of the stream.
type examination struct {
	source *ingest.Source
	// wanted are the flaws to look for; others may be found on the way.
	wanted []Flaw
	limits engine.Limits
	// against is nil where there is nothing to overlap with.
	against *overlapIndex
	// goldsMayBeResults spares the examples without SQL, where a benchmark gives their rows instead.
	goldsMayBeResults bool
	// also is further work on each example, which is done on all cores.
	also func(context.Context, *examined) error

	mutex    sync.Mutex
	auditors map[string]*sharedAuditor
}

// An examined is a row with its findings.
type examined struct {
	ingest.Row
	findings []Finding
	// notRun says that its database is missing.
	notRun bool
	// sound is the position of the first gold that runs.
	sound int
	// question and gold stand for its texts in the search for repeats. They are 0 for none.
	question, gold uint64
	features       []string
}

func (x *examination) wants(kinds ...Flaw) bool {
	return slices.ContainsFunc(kinds, func(kind Flaw) bool { return slices.Contains(x.wanted, kind) })
}

// rows yields the selected examples in order.
func (x *examination) rows(ctx context.Context) iter.Seq2[*examined, error] {
	const batchWeight = 64
	// A gold on a real database may take long, so few of them share a batch.
	weigh := func(row ingest.Row) int {
		if row.Statements == "" {
			return batchWeight / 8
		}
		return 1 + len(row.Statements)>>12
	}
	return func(yield func(*examined, error) bool) {
		x.auditors = map[string]*sharedAuditor{}
		defer x.closeIdle()
		parallel.Flatten(parallel.Map(ctx, 0, parallel.WeighedBatches(x.source.Rows(), batchWeight, weigh), x.examineBatch))(yield)
	}
}

func (x *examination) examineBatch(ctx context.Context, batch []ingest.Row) (results []*examined, err error) {
	var current *sharedAuditor
	defer func() { x.release(current) }()
	for _, row := range batch {
		e := &examined{Row: row, question: questionKey(row.Example), gold: goldKey(row.SQL, x.source.Dialect)}
		results = append(results, e)
		if err := x.examineTexts(ctx, e); err != nil {
			return nil, err
		}
		e.notRun = x.source.Locate(row.DatabaseID).Missing
		if !e.notRun && x.wants(databaseFlaws...) && (row.SQL != "" || !x.goldsMayBeResults) {
			if current == nil || current.id != row.DatabaseID {
				x.release(current)
				current = x.acquire(row)
			}
			current.once.Do(func() { current.auditor, current.err = x.newAuditor(ctx, row) })
			if current.err != nil {
				return nil, current.err
			}
			if err := current.examine(ctx, e); err != nil {
				return nil, err
			}
		}
		if x.also != nil {
			if err := x.also(ctx, e); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

func (x *examination) examineTexts(ctx context.Context, e *examined) error {
	if x.against != nil && x.wants(Overlap) {
		detail, err := x.against.find(ctx, x.source, e.Example, e.gold)
		if err != nil {
			return err
		}
		if detail != "" {
			e.findings = append(e.findings, finding(e.Example, Overlap, "%s", detail))
		}
	}
	if x.wants(Clock, Chance, Unordered) {
		e.findings = append(e.findings, findInText(e.Example, x.source.Dialect)...)
	}
	return nil
}

func (x *examination) newAuditor(ctx context.Context, row ingest.Row) (a *auditor, err error) {
	a = &auditor{judge: Judge{Rule: Strict, Limits: x.limits}}
	if a.database, err = x.source.OpenDatabase(ctx, row.DatabaseID); err != nil {
		return nil, err
	}
	if a.database.Dialect() != x.source.Dialect {
		err = fmt.Errorf("the golds are for %s, and the database %s is on %s: give --databases",
			x.source.Dialect.Title(), row.DatabaseID, a.database.Dialect().Title())
	} else if x.wants(CutTie, NumbersAsText) {
		a.schema, err = x.source.Schema(ctx, row.DatabaseID)
		a.database = describedDatabase{a.database, a.schema}
	}
	if err != nil {
		a.database.Close()
		return nil, err
	}
	return a, nil
}

// A sharedAuditor is opened by its first user.
type sharedAuditor struct {
	*auditor
	id    string
	once  sync.Once
	err   error
	users int
}

func (s *sharedAuditor) close() {
	if s.auditor != nil {
		s.database.Close()
	}
}

// openAuditors is how many databases stay open for the batches to come.
const openAuditors = 16

// acquire does not share a database that a row carries, which is quick to build and may be large to keep.
func (x *examination) acquire(row ingest.Row) *sharedAuditor {
	if row.Statements != "" {
		return &sharedAuditor{id: row.DatabaseID}
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if x.auditors[row.DatabaseID] == nil {
		if len(x.auditors) >= openAuditors {
			x.closeIdle()
		}
		x.auditors[row.DatabaseID] = &sharedAuditor{id: row.DatabaseID}
	}
	x.auditors[row.DatabaseID].users++
	return x.auditors[row.DatabaseID]
}

func (x *examination) release(shared *sharedAuditor) {
	if shared == nil {
		return
	}
	x.mutex.Lock()
	isShared := x.auditors[shared.id] == shared
	shared.users--
	x.mutex.Unlock()
	if !isShared {
		shared.close()
	}
}

func (x *examination) closeIdle() {
	for id, shared := range x.auditors {
		if shared.users == 0 {
			shared.close()
			delete(x.auditors, id)
		}
	}
}

// questionKey overlooks case, spacing and the final punctuation. It is 0 for no question.
func questionKey(example dataset.Example) uint64 {
	question := strings.TrimRightFunc(wholeQuestion(example), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("?.!", r) })
	if question == "" {
		return 0
	}
	return hashkey.Quick(strings.Join(strings.Fields(strings.ToLower(question)), " "))
}

// repeats remembers examples by hashes, to find the later ones that repeat them.
type repeats struct {
	wanted []Flaw
	// sources is set where there are several, to say in which one the first is.
	sources []*ingest.Source
	first   map[repeatKey]repeatPlace
}

type repeatKey uint64

type repeatPlace struct{ source, index int32 }

// keys returns an example's key for each kind of repeat, or 0.
func (r *repeats) keys(e *examined, source int, database uint64) (id, question, pair repeatKey) {
	key := func(parts ...uint64) repeatKey { return repeatKey(hashkey.Quick([4]uint64(parts))) }
	if e.ID != "" && slices.Contains(r.wanted, RepeatedID) {
		id = key(1, uint64(source), hashkey.Quick(e.ID), 0)
	}
	if e.question != 0 && slices.Contains(r.wanted, RepeatedQuestion) {
		question = key(2, database, e.question, 0)
	}
	if e.question != 0 {
		pair = key(3, database, e.question, e.gold)
	}
	return id, question, pair
}

// find compares an example with those that were added. Equal numbers mean one database.
func (r *repeats) find(e *examined, source int, database uint64) (findings []Finding) {
	id, question, pair := r.keys(e, source, database)
	name := func(place repeatPlace) string {
		if int(place.source) == source {
			return fmt.Sprintf("example %d", place.index)
		}
		return fmt.Sprintf("example %d of %s", place.index, r.sources[place.source].Path)
	}
	if first, seen := r.first[id]; seen && e.Turn <= 1 {
		findings = append(findings, finding(e.Example, RepeatedID, "the id %s is also that of %s", e.ID, name(first)))
	}
	if first, seen := r.first[pair]; seen {
		for _, kind := range []Flaw{Duplicate, RepeatedQuestion} {
			if slices.Contains(r.wanted, kind) {
				findings = append(findings, finding(e.Example, kind, "repeats %s", name(first)))
			}
		}
	} else if first, seen := r.first[question]; seen {
		findings = append(findings, finding(e.Example, RepeatedQuestion, "repeats the question of %s, with another gold", name(first)))
	}
	return findings
}

func (r *repeats) add(e *examined, source int, database uint64) {
	if r.first == nil {
		r.first = map[repeatKey]repeatPlace{}
	}
	id, question, pair := r.keys(e, source, database)
	for _, key := range []repeatKey{id, question, pair} {
		if _, seen := r.first[key]; !seen && key != 0 {
			r.first[key] = repeatPlace{int32(source), int32(e.Index)}
		}
	}
}
