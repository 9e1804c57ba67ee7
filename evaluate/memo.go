package evaluate

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"textsql/dataset"
	"textsql/engine"
)

const (
	// smallResult is how many bytes of result any worker may fetch. Only one
	// worker at a time goes beyond it, so memory does not grow with the cores.
	smallResult = 16 << 20
	// memoBytes bounds the results that are kept for reuse, for each open db_id.
	memoBytes = 32 << 20
)

// A memo is a database that runs each distinct query once, for all workers.
type memo struct {
	engine.Database
	schema func() (*dataset.Schema, error)
	// kept counts bytes, and is shared by the files of a test suite.
	kept    *atomic.Int64
	answers sync.Map
}

type answer struct {
	once   sync.Once
	result *engine.Result
	err    error
}

func newMemo(ctx context.Context, database engine.Database, kept *atomic.Int64) *memo {
	return &memo{Database: database, kept: kept, schema: sync.OnceValues(func() (*dataset.Schema, error) { return database.Schema(ctx) })}
}

// Schema returns one shared copy.
func (m *memo) Schema(context.Context) (*dataset.Schema, error) { return m.schema() }

// querySmall fails with engine.ErrTooLarge on a result beyond smallResult.
func (m *memo) querySmall(ctx context.Context, sql string, limits engine.Limits) (*engine.Result, error) {
	stored, _ := m.answers.LoadOrStore(sql, new(answer))
	answer := stored.(*answer)
	answer.once.Do(func() {
		if limits.Bytes <= 0 || limits.Bytes > smallResult {
			limits.Bytes = smallResult
		}
		if answer.result, answer.err = m.Query(ctx, sql, limits); answer.err != nil {
			return
		}
		if size := resultBytes(answer.result); m.kept.Add(size) > memoBytes {
			m.kept.Add(-size)
			m.answers.Delete(sql)
		}
	})
	return answer.result, answer.err
}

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

// A turn is a worker's claim to hold large results. It is taken at the first
// one and kept until the worker's task ends.
type turn struct {
	lock *sync.Mutex
	held bool
}

func (t *turn) take() {
	if !t.held {
		t.lock.Lock()
		t.held = true
	}
}

func (t *turn) end() {
	if t.held {
		t.lock.Unlock()
		t.held = false
	}
}

// A session is one worker's use of a memo during one task.
type session struct {
	*memo
	turn *turn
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
		s.turn.take()
		result, err = s.memo.Query(ctx, sql, limits)
	}
	s.last = execution{sql, result, err}
	return result, err
}
