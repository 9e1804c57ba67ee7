// Package prompted holds Dialect-SQL, in which a language model writes SQLAlchemy
// code that is compiled for the engine, and the paper's two baselines that ask for SQL.
//
//	prompt.go       the prompt of Figure 3, with retrieved demonstrations
//	template.go     the templates' defaults, and view.go a schema as it is shown
//	regenerate.go   execution feedback: an answer that fails is sent back
//	prompted.go     the method, and the vote among samples
//	options.go      the three methods' options, and which demonstrations may be shown
//
// Package bootstrap grows the pool of demonstrations (Algorithm 1).
package prompted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"textsql/dataset"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/internal/lazy"
	"textsql/internal/options"
	"textsql/labels"
	"textsql/model/llm"
	"textsql/orm"
	"textsql/predict"
	"textsql/predict/guide"
	"textsql/retriever"
	"textsql/transpile"
)

// A Style is what a prompted model is asked to write.
type Style string

const (
	// DialectStyle is Dialect-SQL: SQLAlchemy code, which is compiled for the engine.
	DialectStyle Style = "dialect"
	// DirectStyle is SQL in the engine's dialect.
	DirectStyle Style = "direct"
	// TranspileStyle is SQL in PromptOptions.SourceDialect, which is translated for the engine.
	TranspileStyle Style = "transpile"
)

// PromptOptions shape a Method.
type PromptOptions struct {
	Style Style
	K     int `option:"k" short:"k" help:"the number of demonstrations"`
	// Attempts is the paper's L.
	Attempts int `option:"attempts" help:"the most replies to ask for until one runs"`
	Samples  int `option:"samples" help:"get this many answers, and take one with the commonest result"`
	// FirstSample numbers the first reply, so that another round of one prompt is a new draw.
	FirstSample int
	labels.Layout
	// SQLiteDemonstrations shows SQL in SQLite's dialect, whichever is asked for.
	SQLiteDemonstrations bool
	SourceDialect        dataset.Dialect
	// Guide concerns the styles that ask for SQL.
	Guide guide.Options
}

// DefaultPromptOptions returns the paper's settings.
func DefaultPromptOptions(style Style) PromptOptions {
	return PromptOptions{Style: style, K: 8, Attempts: 10, Samples: 1, SourceDialect: dataset.SQLite}
}

// Check reports options that cannot work.
func (o PromptOptions) Check() error {
	switch {
	case o.Style != DialectStyle && o.Style != DirectStyle && o.Style != TranspileStyle:
		return options.Mistakef("unknown style %q", o.Style)
	case o.Attempts < 1 || o.Samples < 1:
		return options.Mistakef("--attempts and --samples must be at least 1")
	}
	return options.Check(&o)
}

// A Method asks a language model, shows it demonstrations, and sends back the
// error of an answer that does not run.
type Method struct {
	options        PromptOptions
	model          predict.LanguageModel
	demonstrations *retriever.Index
	transpilers    *transpile.Catalog
	connections    connections
	// prices are those that Options.Open was given.
	prices llm.Budget

	views   lazy.Map[*dataset.Schema, *view]
	classes lazy.Map[*dataset.Schema, *orm.Model]

	// inputs and releases are the files that Options.Open read, and free what it opened.
	inputs   []string
	releases []func()
}

// New answers requests on the databases of catalog. The model stays the caller's
// to close. Demonstrations may be nil, and so may the model if no answer is asked for.
func New(model predict.LanguageModel, demonstrations *retriever.Index, catalog *ingest.Catalog, options PromptOptions) (*Method, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	layout, err := options.ResolvedLayout()
	if err != nil {
		return nil, err
	}
	options.Layout = layout
	return &Method{
		options: options, model: model, demonstrations: demonstrations,
		transpilers: transpile.NewCatalog(catalog), connections: newConnections(),
	}, nil
}

// Pace implements predict.Method. A few more questions than requests are in flight,
// so that a server's slot is not idle while a prompt is built or a query runs.
func (m *Method) Pace() predict.Pace {
	if model, concurrent := m.model.(interface{ Concurrency() int }); concurrent {
		return predict.Pace{Concurrency: model.Concurrency()*5/4 + 1}
	}
	return predict.Pace{Concurrency: 1}
}

// Inputs implements predict.FileReader.
func (m *Method) Inputs() []string { return m.inputs }

// Close implements predict.Method.
func (m *Method) Close() error {
	m.connections.close()
	for _, release := range slices.Backward(m.releases) {
		release()
	}
	m.releases = nil
	return m.transpilers.Close()
}

// Answer implements predict.Method.
func (m *Method) Answer(ctx context.Context, requests []predict.Request) ([]predict.Answer, error) {
	answers := make([]predict.Answer, len(requests))
	for i, request := range requests {
		answer, err := m.answer(ctx, request)
		if errors.Is(err, llm.ErrTooLong) {
			return nil, fmt.Errorf("question %d: %w", request.Index, err)
		} else if err != nil {
			return nil, err
		}
		answers[i] = answer
	}
	return answers, nil
}

func (m *Method) answer(ctx context.Context, request predict.Request) (predict.Answer, error) {
	prompt, err := m.prompt(ctx, request)
	if err != nil {
		return predict.Answer{}, err
	}
	answer := predict.Answer{Details: prompt.details()}
	if len(prompt.shown) > 0 {
		answer.Details["retriever"] = m.demonstrations.Identity()
	}
	q := &question{Method: m, request: request, prompt: prompt, answer: &answer}
	if m.options.Style != DialectStyle && !m.options.Guide.NoGuide {
		q.language = guide.Reply{Query: guide.NewQuery(request.Schema, prompt.view.dialect)}
	}
	samples := make([]attempt, m.options.Samples)
	candidates := make([]evaluate.Candidate, len(samples))
	for i := range samples {
		if samples[i], err = q.regenerate(ctx, m.options.FirstSample+i*m.options.Attempts); err != nil {
			return predict.Answer{}, err
		}
		candidates[i] = samples[i].Candidate
	}
	if err := countVotes(ctx, request, candidates); err != nil {
		return predict.Answer{}, err
	}
	winner := evaluate.Choose(candidates)
	if len(candidates) > 1 {
		answer.Details["votes"] = int(candidates[winner].Score)
		for _, candidate := range candidates {
			answer.Candidates = append(answer.Candidates, candidate.SQL)
		}
	}

	chosen := samples[winner]
	answer.SQL = chosen.SQL
	answer.Price = m.prices.Price(answer.PromptTokens, answer.CompletionTokens)
	if m.options.Style == DialectStyle {
		answer.Code = chosen.written
	} else if chosen.written != chosen.SQL {
		answer.Details["source_sql"] = chosen.written
	}
	if !chosen.Usable {
		answer.Error = chosen.fault
	} else if chosen.fault != "" {
		answer.Details["warning"] = chosen.fault
	}
	return answer, nil
}

// writtenDialect is that in which the model is shown the schema.
func (o PromptOptions) writtenDialect(request predict.Request) dataset.Dialect {
	if o.Style == TranspileStyle {
		return cmp.Or(o.SourceDialect, dataset.SQLite)
	}
	return request.Dialect
}
