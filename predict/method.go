// Package predict holds the contract of a method that answers questions with SQL,
// the driver that runs one over a data set, and a baseline that needs no model.
// The papers' methods are under methods/.
package predict

import (
	"context"

	"textsql/dataset"
	"textsql/engine"
	"textsql/retriever/values"
)

// A Method answers questions.
type Method interface {
	// Pace says how the method wants its work.
	Pace() Pace
	// Answer returns one answer for each request, in order. A question that the
	// method cannot answer gets an Answer with Error set. A returned error is for
	// faults that are not the model's, such as a dead server: it stops the run,
	// so that the fault is never scored as a wrong answer.
	Answer(ctx context.Context, requests []Request) ([]Answer, error)
	Close() error
}

// A Pace is the shape of a method's work: a local model takes one large batch
// at a time, and a server many single questions at once. Zero means 1.
type Pace struct {
	// Batch is the most requests in one call of Answer.
	Batch int
	// Concurrency is the most calls of Answer at once.
	Concurrency int
}

// A Request is one question.
type Request struct {
	// Example holds the gold, which only methods that say so may read, and which
	// is empty for a user's question. Evidence is empty if it is to be left out.
	dataset.Example
	// Schema has example values, and descriptions only if they are to be shown.
	// It is shared between requests and must not be changed.
	Schema *dataset.Schema
	// Dialect is the dialect to answer in.
	Dialect dataset.Dialect
	// GoldDialect is that of the gold, and of the types in Schema.
	GoldDialect dataset.Dialect
	// Open connects to the database, which the caller then closes. It is nil
	// where there is only a schema.
	Open func(ctx context.Context) (engine.Database, error)
	// Values returns the index of the database's cells, which is nil where there are no rows. It may itself be nil.
	Values func(ctx context.Context) (*values.Index, error)
	// Limits bound each query that a method tries out.
	Limits engine.Limits
}

// An Answer is one line of a prediction file. The driver sets Index and
// DatabaseID, and Attempts and Seconds where the method leaves them zero.
type Answer struct {
	dataset.Prediction
	DatabaseID string `json:"db_id"`
	// Code is the program that SQL was compiled from, if any.
	Code string `json:"code,omitempty"`
	// Attempts counts the model's replies. The cost is over all of them.
	Attempts int `json:"attempts"`
	// Details holds whatever else a method records.
	Details map[string]any `json:"details,omitempty"`
}
