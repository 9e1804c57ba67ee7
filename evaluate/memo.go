package evaluate

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// smallResult is how many bytes of result any worker may fetch: its share of 192 MiB.
// Only one worker at a time goes beyond it, so memory does not grow with the cores.
var smallResult = int64(max(192<<20/runtime.GOMAXPROCS(0), 4<<20))

// memoBytes bounds the results that are kept for reuse, for each open db_id.
const memoBytes = 32 << 20

// answerBytes is about what an answer takes beside its text and rows.
const answerBytes = 400

// costlyFailureLife is how long a lasting memo keeps a timeout or an oversized result.
const costlyFailureLife = time.Minute

// A memo is a database that runs each distinct query once, for all workers.
type memo struct {
	engine.Database
	schema func() (*dataset.Schema, error)
	// kept counts bytes, up to room, and is shared by the files of a test suite.
	kept    *atomic.Int64
	room    int64
	answers sync.Map
	// small bounds the bytes and the memory of a query that does not hold the largeResultLock.
	small engine.Limits
	// lasting marks the memo of a Service, which may be asked again in a week.
	lasting bool
	// anySpelling lets queries that differ only in case and spacing share a
	// result, whose column names are then those of whichever ran.
	anySpelling bool
}

type answer struct {
	once   sync.Once
	sql    string
	result *engine.Result
	err    error
	// abandoned says that the caller who ran the query was cancelled, which is no answer for another.
	abandoned bool
	// size is set once the answer is known and kept.
	size   atomic.Int64
	isGold atomic.Bool
}

func (e *evaluation) newMemo(ctx context.Context, database engine.Database, kept *atomic.Int64) *memo {
	return &memo{
		Database:    database,
		schema:      sync.OnceValues(func() (*dataset.Schema, error) { return database.Schema(ctx) }),
		kept:        kept,
		room:        memoBytes,
		small:       engine.Limits{Bytes: smallResult},
		anySpelling: database.Dialect() == dataset.SQLite && !e.Previews,
	}
}

// Schema returns one shared copy.
func (m *memo) Schema(context.Context) (*dataset.Schema, error) { return m.schema() }

// querySmall fails with engine.ErrTooLarge on a result beyond the small limits.
func (m *memo) querySmall(ctx context.Context, sql string, limits engine.Limits) (*engine.Result, error) {
	if limits.Bytes <= 0 || limits.Bytes > m.small.Bytes {
		limits.Bytes = m.small.Bytes
	}
	limits.Memory = m.small.Memory
	answer := m.answer(ctx, m.key(sql), sql, limits)
	if answer.err != nil && answer.sql != sql && !errors.Is(answer.err, engine.ErrTimeout) {
		// An error quotes the query, and must not depend on which spelling ran first.
		answer = m.answer(ctx, memoKey{text: sql}, sql, limits)
	}
	return answer.result, answer.err
}

func (m *memo) key(sql string) memoKey {
	if m.anySpelling {
		return spellingKey(sql)
	}
	return memoKey{text: sql}
}

func (m *memo) answer(ctx context.Context, key memoKey, sql string, limits engine.Limits) *answer {
	stored, _ := m.answers.LoadOrStore(key, &answer{sql: sql})
	answer := stored.(*answer)
	answer.once.Do(func() {
		answer.result, answer.err = m.Query(ctx, answer.sql, limits)
		answer.abandoned = ctx.Err() != nil
		if answer.abandoned || !m.keep(key, answer) {
			m.answers.Delete(key)
		}
	})
	if answer.abandoned && ctx.Err() == nil {
		return m.answer(ctx, key, sql, limits)
	}
	return answer
}

// keep reports whether a new answer is to stay, and counts it if so.
func (m *memo) keep(key memoKey, answer *answer) bool {
	if errors.Is(answer.err, engine.ErrUnavailable) || m.lasting && readsClock(tokenize(answer.sql, m.Dialect()), m.Dialect()) != "" {
		return false
	}
	size := int64(answerBytes + len(key.text) + len(answer.sql))
	if answer.err == nil {
		size += resultBytes(answer.result)
	}
	costly := answer.isCostlyFailure(key)
	if m.kept.Add(size) > m.room && !costly {
		m.kept.Add(-size)
		return false
	}
	answer.size.Store(size)
	if costly && m.lasting {
		time.AfterFunc(costlyFailureLife, func() { m.answers.Delete(key) })
	}
	return true
}

// isCostlyFailure reports whether finding the answer again would cost the whole deadline, or the largest result.
func (a *answer) isCostlyFailure(key memoKey) bool {
	return errors.Is(a.err, engine.ErrTimeout) || key.large && a.err != nil
}

// known returns the answer that is kept, or nil.
func (m *memo) known(key memoKey) *answer {
	if stored, found := m.answers.Load(key); found && stored.(*answer).size.Load() > 0 {
		return stored.(*answer)
	}
	return nil
}

// markGold lets a query's result outlast sweeps.
func (m *memo) markGold(sql string) {
	for _, key := range []memoKey{m.key(sql), {text: sql, large: true}} {
		if answer := m.known(key); answer != nil {
			answer.isGold.Store(true)
		}
	}
}

// sweep forgets all but costly failures and the golds that fit into room, and returns the bytes of those golds.
func (m *memo) sweep(room int64) (kept int64) {
	for key, stored := range m.answers.Range {
		answer := stored.(*answer)
		switch size := answer.size.Load(); {
		case size == 0 || answer.isCostlyFailure(key.(memoKey)):
		case answer.isGold.Load() && kept+size <= room:
			kept += size
		default:
			m.answers.Delete(key)
		}
	}
	return kept
}

type memoKey struct {
	text   string
	folded bool
	// large marks the run under the full limits, of a query that passed the small ones.
	large bool
}

// spellingKey is equal for texts that SQLite reads as the same tokens.
func spellingKey(sql string) memoKey {
	key := make([]byte, 0, 2*len(sql))
	end, selects, quotedName := 0, 0, false
	for _, token := range logicalForm(sql, dataset.SQLite) {
		if token.Kind == sqlparse.TokenInvalid || !isBlank(sql[end:token.Start]) {
			return memoKey{text: sql}
		}
		start := len(key)
		key, end = append(append(key, token.Text...), ' '), token.End
		for i := start; i < len(key) && token.Kind == sqlparse.TokenWord; i++ {
			if 'A' <= key[i] && key[i] <= 'Z' {
				key[i] += 'a' - 'A'
			}
		}
		if token.Is("select") {
			selects++
		}
		quotedName = quotedName || token.Kind == sqlparse.TokenQuotedName
	}
	// A quoted name such as "count( * )" can refer to a subquery's column by its very spacing.
	if quotedName && selects > 1 || !isBlank(strings.Replace(sql[end:], ";", "", 1)) {
		return memoKey{text: sql}
	}
	return memoKey{text: string(key), folded: true}
}

func isBlank(text string) bool { return strings.TrimLeft(text, " \t\r\n") == "" }

func resultBytes(result *engine.Result) int64 {
	const rowBytes, cellBytes = 24, 32
	size := len(result.Rows) * (rowBytes + cellBytes*len(result.Columns))
	for _, cells := range result.Rows {
		for _, cell := range cells {
			switch cell := cell.(type) {
			case string:
				size += len(cell)
			case []byte:
				size += len(cell)
			}
		}
	}
	return int64(size)
}

// A largeResultLock is a worker's claim to hold large results. It is taken at the first
// one and kept until the worker's task ends.
type largeResultLock struct {
	lock *sync.Mutex
	held bool
}

func (t *largeResultLock) take() {
	if !t.held {
		t.lock.Lock()
		t.held = true
	}
}

func (t *largeResultLock) end() {
	if t.held {
		t.lock.Unlock()
		t.held = false
	}
}

// A session is one worker's use of a memo during one task.
type session struct {
	*memo
	largeLock *largeResultLock
	// last serves the second rule that runs the same text, if the memo could not keep it.
	last execution
}

func (s *session) Query(ctx context.Context, sql string, limits engine.Limits) (*engine.Result, error) {
	if s.last.sql == sql && sql != "" {
		return s.last.result, s.last.failure
	}
	s.last = execution{}
	result, err := s.querySmall(ctx, sql, limits)
	if errors.Is(err, engine.ErrTooLarge) {
		key := memoKey{text: sql, large: true}
		answer := s.known(key)
		if answer == nil {
			s.largeLock.take()
			answer = s.answer(ctx, key, sql, limits)
		}
		result, err = answer.result, answer.err
	}
	s.last = execution{sql, result, err}
	return result, err
}
