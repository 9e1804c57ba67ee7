package demopool

import (
	"context"
	"database/sql"

	"textsql/internal/sqlitefile"
)

// A Failure is why a model's code for an example did not enter the pool.
type Failure struct {
	Key Key `json:"-"`
	// Cause is one of a few kinds, and Reason the particulars.
	Cause  string `json:"cause"`
	Reason string `json:"reason"`
	Code   string `json:"code,omitempty"`
}

// A Round is one pass of a bootstrapping job over the examples that the pool lacks.
type Round struct {
	// Entries are the pool as it stood when the round first began. What the round
	// adds is stored at once, so that a kill loses nothing, but only later rounds see it.
	Entries []Entry
	// Failures are those that the round had met before it was stopped.
	Failures map[Key]Failure

	pool   *Pool
	job    string
	number int
}

// BeginRound starts or resumes a round of the job, which is any text that identifies the work.
func (p *Pool) BeginRound(ctx context.Context, job string, number int) (*Round, error) {
	var last int64
	err := sqlitefile.Transact(ctx, p.database, func(transaction *sql.Tx) error {
		if _, err := transaction.Exec("INSERT OR IGNORE INTO rounds SELECT ?, ?, coalesce(max(id), 0) FROM entries", job, number); err != nil {
			return err
		}
		return transaction.QueryRow("SELECT last_entry FROM rounds WHERE job = ? AND round = ?", job, number).Scan(&last)
	})
	if err != nil {
		return nil, p.failed(err)
	}
	round := &Round{Failures: map[Key]Failure{}, pool: p, job: job, number: number}
	if round.Entries, err = p.entriesUpTo(ctx, last); err != nil {
		return nil, err
	}
	return round, p.failed(sqlitefile.Each(ctx, p.database, func(rows *sql.Rows) error {
		var failure Failure
		var key []byte
		err := rows.Scan(&key, &failure.Cause, &failure.Reason, &failure.Code)
		copy(failure.Key[:], key)
		round.Failures[failure.Key] = failure
		return err
	}, "SELECT key, cause, reason, code FROM failures WHERE job = ? AND round = ?", job, number))
}

// Record stores some of the round's results, all or none.
func (r *Round) Record(ctx context.Context, entries []Entry, failures []Failure) error {
	return r.pool.failed(sqlitefile.Transact(ctx, r.pool.database, func(transaction *sql.Tx) error {
		for _, f := range failures {
			if _, err := transaction.Exec("INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?, ?, ?)", r.job, r.number, f.Key[:], f.Cause, f.Reason, f.Code); err != nil {
				return err
			}
		}
		return insert(transaction, entries)
	}))
}
