package evaluate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/options"
)

// A Request asks whether one prediction gives a gold's answer.
type Request struct {
	// DatabaseID may be empty beside a Schema, or if the service has one database file.
	DatabaseID string
	// Schema holds the CREATE and INSERT statements of the request's own database.
	Schema string
	// Golds are the right queries, of which the prediction may match any.
	Golds []string
	// Prediction is SQL, or a model's whole reply.
	Prediction string
}

// allGolds reads the notation for several golds where a data set's reader would: not beside a schema.
func (r Request) allGolds() (golds []string, err error) {
	if r.Schema != "" {
		return r.Golds, nil
	}
	for _, gold := range r.Golds {
		expanded, err := ingest.ExpandGolds(gold, dataset.SQLite)
		if err != nil {
			return nil, err
		}
		golds = append(golds, expanded...)
	}
	return golds, nil
}

// A Response has the fields of a Record that say whether a prediction is right.
type Response struct {
	Verdict       Verdict `json:"verdict"`
	EX            *bool   `json:"ex"`
	Reason        string  `json:"reason"`
	Vacuous       bool    `json:"vacuous"`
	EXWitness     *bool   `json:"ex_witness,omitempty"`
	WitnessReason string  `json:"witness_reason,omitempty"`
}

// A Service scores predictions one by one, as Evaluate would, for as long as a model trains.
// It keeps SQLite databases open and golds' results until their files change. It is safe for concurrent use.
type Service struct {
	shelf        *shelf
	largeResults sync.Mutex
}

// NewService takes folders of SQLite databases, or files. Of the options it reads the rule, the limits and the witnesses.
func NewService(databases []string, scoring Options) (*Service, error) {
	if err := scoring.Check(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(databases, engine.IsURL) {
		return nil, options.Mistakef("serve opens no socket: --databases takes folders and SQLite files")
	}
	shelf, err := newShelf(databases, Options{Rule: cmp.Or(scoring.Rule, Strict), Limits: scoring.Limits, Witnesses: scoring.Witnesses}.WithDefaults())
	if err != nil {
		return nil, err
	}
	return &Service{shelf: shelf}, nil
}

// Close closes each database once no request is using it.
func (s *Service) Close() { s.shelf.clear() }

// Score gives the verdict. The error is for what would make a verdict untrue, such as a missing database.
func (s *Service) Score(ctx context.Context, request Request) (Response, error) {
	golds, err := request.allGolds()
	if err != nil {
		return Response{}, err
	}
	entry, err := s.shelf.borrow(ctx, request)
	if err != nil {
		return Response{}, err
	}
	defer s.shelf.giveBack(entry)
	largeLock := &largeResultLock{lock: &s.largeResults}
	defer largeLock.end()
	scorer, err := entry.evaluation.newScorer(ctx, entry.databases, largeLock, golds)
	if err != nil {
		return Response{}, err
	}
	if gold := scorer.gold.first(); gold != nil {
		for _, file := range entry.memos() {
			defer file.markGold(gold.sql)
		}
	}
	// The query is a slice of the whole reply, which a memo would keep alive.
	record, err := scorer.scoreByRule(ctx, strings.Clone(ingest.ExtractSQL(request.Prediction)))
	if err != nil {
		return Response{}, err
	}
	return Response{record.Verdict, record.EX, record.Reason, record.Vacuous, record.EXWitness, record.WitnessReason}, nil
}

// scoreByRule is score without the metrics that stand beside EX.
func (x *scorer) scoreByRule(ctx context.Context, sql string) (*Record, error) {
	outcome, err := x.gold.Check(ctx, x.database, sql)
	if err == nil {
		outcome, err = x.confirm(ctx, sql, outcome)
	}
	if err != nil {
		return nil, err
	}
	record := &Record{Verdict: outcome.Verdict, Reason: outcome.Reason, Vacuous: outcome.Vacuous, EX: new(outcome.Verdict == Match)}
	return record, x.checkWitnesses(ctx, sql, record)
}

// confirm holds a match to the test suite, and marks it vacuous on a database without rows.
func (x *scorer) confirm(ctx context.Context, sql string, outcome Outcome) (Outcome, error) {
	if outcome.Verdict != Match {
		return outcome, nil
	}
	if len(x.databases.suite) > 0 {
		return x.checkSuite(ctx, sql, outcome)
	}
	outcome.Vacuous = outcome.Vacuous || x.databases.isEmpty()
	return outcome, nil
}
