package predict

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"textsql/dataset"
	"textsql/engine"
	"textsql/methods/schemaless"
	"textsql/model/torch"
)

// SchemalessOptions choose a model written by train.Schemaless, and how it answers.
type SchemalessOptions struct {
	// Model is a folder or a Hugging Face id.
	Model string
	// Beams is the most candidates for a question; 1 searches greedily.
	Beams int
	// NoRecovery leaves values as the model wrote them, but for their case.
	NoRecovery bool
	// BatchSize is the number of questions decoded together; 0 chooses.
	BatchSize int
	// Hardware has the fields Device, DType and Threads.
	Hardware torch.Options
}

type schemalessMethod struct {
	options    SchemalessOptions
	model      *schemaless.Model
	databaseID string
	database   engine.Database // nil where there is only a schema
}

// NewSchemaless returns the method that answers from the question alone, with a T5 tuned on one database.
func NewSchemaless(ctx context.Context, options SchemalessOptions) (Method, error) {
	if options.Beams < 1 || options.BatchSize < 0 {
		return nil, errors.New("the number of beams must be at least 1, and the batch size cannot be negative")
	}
	model, err := schemaless.Load(ctx, options.Model, options.Hardware)
	if err != nil {
		return nil, err
	}
	return &schemalessMethod{options: options, model: model}, nil
}

// Pace asks for several batches at once, so that questions of like length can be decoded together.
func (m *schemalessMethod) Pace() Pace { return Pace{Batch: max(256, 4*m.options.BatchSize)} }

func (m *schemalessMethod) Answer(ctx context.Context, requests []Request) ([]Answer, error) {
	questions := make([]string, len(requests))
	for i, request := range requests {
		if err := m.admit(ctx, request); err != nil {
			return nil, err
		}
		questions[i] = schemaless.Question(request.Example)
	}
	replies, err := m.model.Answer(ctx, m.database, questions, m.options.Beams, m.options.BatchSize)
	if err != nil {
		return nil, err
	}
	answers := make([]Answer, len(replies))
	for i, reply := range replies {
		answer := &answers[i]
		answer.PromptTokens, answer.CompletionTokens = reply.InputTokens, reply.OutputTokens
		answer.SQL, answer.Details = reply.SQL, map[string]any{"candidates": reply.Candidates}
		switch {
		case reply.Problem != nil:
			answer.Error = reply.Problem.Error()
		case m.options.NoRecovery:
			answer.SQL = reply.WithoutRecovery
		default:
			answer.Details["without_recovery"] = reply.WithoutRecovery
		}
	}
	return answers, nil
}

// admit refuses a question on another database than the model's, and connects to the first one's.
func (m *schemalessMethod) admit(ctx context.Context, request Request) (err error) {
	known := func(table dataset.Table) bool { return m.model.Schema.Table(table.Name) != nil }
	switch {
	case request.Dialect != m.model.Dialect:
		return fmt.Errorf("the model %s writes %s, not %s: train it on queries in that dialect", m.options.Model, m.model.Dialect, request.Dialect)
	case !slices.ContainsFunc(request.Schema.Tables, known) || m.databaseID != "" && m.databaseID != request.DatabaseID:
		return fmt.Errorf("the model %s knows the one database %s, and a question is about %s", m.options.Model, m.model.Schema.ID, request.DatabaseID)
	case m.database == nil && request.Open != nil && !m.options.NoRecovery:
		m.database, err = request.Open(ctx)
	}
	m.databaseID = request.DatabaseID
	return err
}

func (m *schemalessMethod) Close() error {
	m.model.Network.Close()
	if m.database == nil {
		return nil
	}
	return m.database.Close()
}
