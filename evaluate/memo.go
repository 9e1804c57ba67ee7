package evaluate

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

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

// A memo is a database that runs each distinct query once, for all workers.
type memo struct {
	engine.Database
	schema func() (*dataset.Schema, error)
	// kept counts bytes, and is shared by the files of a test suite.
	kept    *atomic.Int64
	answers sync.Map
	// anySpelling lets queries that differ only in case and spacing share a
	// result, whose column names are then those of whichever ran.
	anySpelling bool
}

type answer struct {
	once   sync.Once
	sql    string
	result *engine.Result
	err    error
}

func (e *evaluation) newMemo(ctx context.Context, database engine.Database, kept *atomic.Int64) *memo {
	return &memo{
		Database:    database,
		schema:      sync.OnceValues(func() (*dataset.Schema, error) { return database.Schema(ctx) }),
		kept:        kept,
		anySpelling: database.Dialect() == dataset.SQLite && !e.Previews,
	}
}

// Schema returns one shared copy.
func (m *memo) Schema(context.Context) (*dataset.Schema, error) { return m.schema() }

// querySmall fails with engine.ErrTooLarge on a result beyond smallResult.
func (m *memo) querySmall(ctx context.Context, sql string, limits engine.Limits) (*engine.Result, error) {
	if limits.Bytes <= 0 || limits.Bytes > smallResult {
		limits.Bytes = smallResult
	}
	key := memoKey{text: sql}
	if m.anySpelling {
		key = spellingKey(sql)
	}
	answer := m.answer(ctx, key, sql, limits)
	if answer.err != nil && answer.sql != sql && !errors.Is(answer.err, engine.ErrTimeout) {
		// An error quotes the query, and must not depend on which spelling ran first.
		answer = m.answer(ctx, memoKey{text: sql}, sql, limits)
	}
	return answer.result, answer.err
}

func (m *memo) answer(ctx context.Context, key memoKey, sql string, limits engine.Limits) *answer {
	stored, _ := m.answers.LoadOrStore(key, &answer{sql: sql})
	answer := stored.(*answer)
	answer.once.Do(func() {
		answer.result, answer.err = m.Query(ctx, answer.sql, limits)
		size := int64(answerBytes + len(key.text) + len(answer.sql))
		if answer.err == nil {
			size += resultBytes(answer.result)
		}
		// Finding a timeout again would cost the whole deadline.
		if m.kept.Add(size) > memoBytes && !errors.Is(answer.err, engine.ErrTimeout) {
			m.kept.Add(-size)
			m.answers.Delete(key)
		}
	})
	return answer
}

type memoKey struct {
	text   string
	folded bool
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
	return memoKey{string(key), true}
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
		s.largeLock.take()
		result, err = s.memo.Query(ctx, sql, limits)
	}
	s.last = execution{sql, result, err}
	return result, err
}
