package predict

import (
	"context"
	"io"

	"textsql/ingest"
)

// MethodOptions are the typed options of one method, from which it is opened for a job.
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

// A FileReader is a Method whose answers depend on files, such as a model's
// weights. A run resumes only while their contents stay the same.
type FileReader interface {
	Inputs() []string
}
