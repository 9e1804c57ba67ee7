package schemaless

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/options"
	"textsql/model"
	"textsql/model/torch"
	"textsql/predict"
	"textsql/predict/guide"
)

// PredictOptions choose a model written by Train, and how it answers.
type PredictOptions struct {
	Model      string `option:"model,input" help:"the <folder> written by train schemaless, or its Hugging Face id"`
	Beams      int    `option:"beams" help:"the most candidates for a question; 1 searches greedily"`
	NoRecovery bool   `option:"no-recovery" help:"leave values as the model wrote them, but for their case"`
	BatchSize  int    `option:"batch-size,operational" help:"questions decoded together"`
	Guide      guide.Options
	Hardware   torch.Options
}

// DefaultPredictOptions lack only the model.
func DefaultPredictOptions() PredictOptions {
	return PredictOptions{Beams: 4, BatchSize: 64, Hardware: torch.Options{DType: "auto"}}
}

// Open implements predict.MethodOptions. Any job will do, as each question is checked when it comes.
func (o PredictOptions) Open(ctx context.Context, _ *predict.Job) (predict.Method, error) {
	return Open(ctx, o)
}

type method struct {
	options    PredictOptions
	model      *tunedModel
	databaseID string
	database   engine.Database // nil where there is only a schema
}

// Open returns the method that answers from the question alone, with a T5 tuned on one database.
func Open(ctx context.Context, o PredictOptions) (predict.Method, error) {
	switch {
	case o.Model == "":
		return nil, options.Mistakef("--method schemaless needs --model")
	case o.Beams < 1:
		return nil, options.Mistakef("the number of beams must be at least 1")
	}
	if err := cmp.Or(options.Check(&o), o.Hardware.Check()); err != nil {
		return nil, err
	}
	tuned, err := loadModel(ctx, o.Model, o.Hardware)
	if err != nil {
		return nil, err
	}
	if !o.Guide.NoGuide {
		tuned.spelling = model.NewSpelling(tuned.alphabet.tokenizer.Pieces())
	}
	return &method{options: o, model: tuned}, nil
}

// Inputs implements predict.FileReader. A model from the Hub is known by its name alone.
func (m *method) Inputs() []string {
	if _, err := os.Stat(m.options.Model); err != nil {
		return nil
	}
	return []string{m.options.Model}
}

// Pace asks for several batches at once, so that questions of like length can be decoded together.
func (m *method) Pace() predict.Pace { return predict.Pace{Batch: max(256, 4*m.options.BatchSize)} }

func (m *method) Answer(ctx context.Context, requests []predict.Request) ([]predict.Answer, error) {
	questions := make([]string, len(requests))
	for i, request := range requests {
		if err := m.admit(ctx, request); err != nil {
			return nil, err
		}
		questions[i] = questionOf(request.Example)
	}
	replies, err := m.model.Answer(ctx, m.database, questions, m.options.Beams, m.options.BatchSize)
	if err != nil {
		return nil, err
	}
	answers := make([]predict.Answer, len(replies))
	for i, reply := range replies {
		answer := &answers[i]
		answer.PromptTokens, answer.CompletionTokens = reply.InputTokens, reply.OutputTokens
		answer.SQL, answer.Details = reply.SQL, map[string]any{"input": reply.Input, "candidates": reply.Candidates}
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
func (m *method) admit(ctx context.Context, request predict.Request) (err error) {
	known := func(table dataset.Table) bool { return m.model.Schema.Table(table.Name) != nil }
	switch {
	case request.Dialect != m.model.Dialect:
		return fmt.Errorf("the model %s writes %s, not %s: train it on queries in that dialect", m.options.Model, m.model.Dialect, request.Dialect)
	case !slices.ContainsFunc(request.Schema.Tables, known) || m.databaseID != "" && m.databaseID != request.DatabaseID:
		return fmt.Errorf("the model %s knows the one database %s, and a question is about %s", m.options.Model, m.model.Schema.ID, request.DatabaseID)
	case m.database == nil && request.Open != nil && (m.model.Hints || !m.options.NoRecovery):
		m.database, err = request.Open(ctx)
	}
	m.databaseID = request.DatabaseID
	return err
}

func (m *method) Close() error {
	m.model.Network.Close()
	if m.database == nil {
		return nil
	}
	return m.database.Close()
}
