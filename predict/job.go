package predict

import (
	"context"
	"errors"
	"io"

	"textsql/ingest"
	"textsql/internal/options"
)

// MethodOptions point to the struct that declares one method's options, from which it is opened for a job.
type MethodOptions interface {
	Open(ctx context.Context, job *Job) (Method, error)
}

// A Job tells a method about the work that it is opened for.
type Job struct {
	Catalog *ingest.Catalog
	// Requests are all the questions of the job, answered already or not.
	Requests []Request
	// Source and Selection are what the requests were made from; a user's own question has neither.
	Source    *ingest.Source
	Selection *ingest.Selection
	// Descriptions says whether the requests' schemas keep their descriptions.
	Descriptions bool
	// Log gets notes, warnings and progress, unless it is nil.
	Log io.Writer
}

// Open checks a method's options, and opens it for the job. The caller closes it.
func (j Job) Open(ctx context.Context, method MethodOptions) (Method, error) {
	if err := options.Check(method); err != nil {
		return nil, err
	}
	if j.Log == nil {
		j.Log = io.Discard
	}
	return method.Open(ctx, &j)
}

// A DryRun is opened in place of a method that is only to say what a job would take.
type DryRun struct{ Report string }

// Pace implements Method.
func (DryRun) Pace() Pace { return Pace{} }

// Close implements Method.
func (DryRun) Close() error { return nil }

// Answer implements Method.
func (DryRun) Answer(context.Context, []Request) ([]Answer, error) {
	return nil, errors.New("a dry run answers no question")
}

// A FileReader is a Method whose answers depend on files, such as a model's
// weights. A run resumes only while their contents stay the same.
type FileReader interface {
	Inputs() []string
}
