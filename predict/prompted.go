package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/internal/lazy"
	"textsql/model/llm"
	"textsql/orm"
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

// PromptOptions shape a Prompted method.
type PromptOptions struct {
	Style Style
	// K is the number of demonstrations.
	K int
	// Attempts is the paper's L: the most replies asked for until one runs.
	Attempts int
	// Samples above 1 gets that many answers, and takes one whose result is the commonest.
	Samples int
	// FirstSample numbers the first reply, so that another round of one prompt is a new draw.
	FirstSample int
	// Template is the prompt of the styles that ask for SQL; empty means that of Dialect-SQL's Figure 9.
	Template Template
	// SQLiteDemonstrations shows SQL in SQLite's dialect, whichever is asked for.
	SQLiteDemonstrations bool
	SourceDialect        dataset.Dialect
}

// DefaultPromptOptions returns the paper's settings.
func DefaultPromptOptions(style Style) PromptOptions {
	return PromptOptions{Style: style, K: 8, Attempts: 10, Samples: 1, SourceDialect: dataset.SQLite}
}

// Check reports options that cannot work.
func (o PromptOptions) Check() error {
	switch {
	case o.Style != DialectStyle && o.Style != DirectStyle && o.Style != TranspileStyle:
		return fmt.Errorf("unknown style %q", o.Style)
	case o.K < 0:
		return errors.New("--k must not be negative")
	case o.Attempts < 1 || o.Samples < 1:
		return errors.New("--attempts and --samples must be at least 1")
	}
	return nil
}

// Retrieves reports whether the prompts hold demonstrations.
func (o PromptOptions) Retrieves() bool {
	return o.K > 0 && (o.Style == DialectStyle || o.Template.showsDemonstrations())
}

// A Prompted method asks a language model, shows it demonstrations, and sends
// back the error of an answer that does not run.
type Prompted struct {
	options        PromptOptions
	model          *llm.Client
	demonstrations *retriever.Index
	transpilers    *transpile.Catalog

	views   lazy.Map[*dataset.Schema, *view]
	classes lazy.Map[*dataset.Schema, *orm.Model]
	// desks keep the many questions in flight from starving each other's queries of time and memory.
	desks chan *desk
}

// A desk runs one query at a time. It keeps its database open, since the next question is often on the same one.
type desk struct {
	id       string
	database engine.Database
}

func (d *desk) clear() {
	if d.database != nil {
		d.database.Close()
		d.database = nil
	}
}

// NewPrompted answers requests on the databases of catalog. The model stays the
// caller's to close. Demonstrations may be nil, and so may the model if only Prompt is called.
func NewPrompted(model *llm.Client, demonstrations *retriever.Index, catalog *ingest.Catalog, options PromptOptions) (*Prompted, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	desks := make(chan *desk, max(4, runtime.GOMAXPROCS(0)))
	for range cap(desks) {
		desks <- &desk{}
	}
	return &Prompted{options: options, model: model, demonstrations: demonstrations, transpilers: transpile.NewCatalog(catalog), desks: desks}, nil
}

// Pace implements Method. A few more questions than requests are in flight, so
// that a server's slot is not idle while a prompt is built or a query runs.
func (p *Prompted) Pace() Pace { return Pace{Concurrency: p.model.Concurrency()*5/4 + 1} }

// Close implements Method.
func (p *Prompted) Close() error {
	for len(p.desks) > 0 {
		(<-p.desks).clear()
	}
	return p.transpilers.Close()
}

// Answer implements Method.
func (p *Prompted) Answer(ctx context.Context, requests []Request) ([]Answer, error) {
	answers := make([]Answer, len(requests))
	for i, request := range requests {
		var err error
		if answers[i], err = p.answer(ctx, request); errors.Is(err, llm.ErrTooLong) {
			return nil, fmt.Errorf("question %d: %w", request.Index, err)
		} else if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// A candidate is what one reply came to.
type candidate struct {
	// written is the code or SQL in the reply, and sql its form for the engine.
	written, sql string
	// runs says that the engine took the SQL, or that there is no database to ask.
	runs   bool
	result *engine.Result
	// fault is what the model is told, and empty for a finished answer. Code may run and have one.
	fault string
}

// An inquiry is the work on one question.
type inquiry struct {
	*Prompted
	request Request
	prompt  prompt
	answer  Answer
}

func (p *Prompted) answer(ctx context.Context, request Request) (Answer, error) {
	prompt, err := p.prompt(ctx, request)
	if err != nil {
		return Answer{}, err
	}
	q := &inquiry{Prompted: p, request: request, prompt: prompt, answer: Answer{Details: prompt.details()}}
	if len(prompt.shown) > 0 {
		q.answer.Details["retriever"] = p.demonstrations.Identity()
	}
	candidates := make([]candidate, p.options.Samples)
	for sample := range candidates {
		if candidates[sample], err = q.regenerate(ctx, p.options.FirstSample+sample*p.options.Attempts); err != nil {
			return Answer{}, err
		}
	}
	chosen, votes := vote(candidates)
	if q.answer.SQL = chosen.sql; p.options.Style == DialectStyle {
		q.answer.Code = chosen.written
	} else if chosen.written != chosen.sql {
		q.answer.Details["source_sql"] = chosen.written
	}
	if !chosen.runs {
		q.answer.Error = chosen.fault
	} else if chosen.fault != "" {
		q.answer.Details["warning"] = chosen.fault
	}
	if len(candidates) > 1 {
		q.answer.Details["votes"] = votes
	}
	return q.answer, nil
}

// regenerate asks until a reply has no fault. Failing that, it returns the latest of those that got furthest.
func (q *inquiry) regenerate(ctx context.Context, firstSample int) (best candidate, err error) {
	text := q.prompt.text
	for attempt := range q.options.Attempts {
		reply, err := q.model.Complete(ctx, llm.Request{Prompt: text, Sample: firstSample + attempt})
		if errors.Is(err, llm.ErrTooLong) && attempt > 0 {
			// Only the feedback does not fit.
			reply, err = q.model.Complete(ctx, llm.Request{Prompt: q.prompt.text, Sample: firstSample + attempt})
		}
		if err != nil {
			return best, err
		}
		q.count(reply)
		latest, err := q.try(ctx, reply)
		if err != nil || latest.fault == "" {
			return latest, err
		}
		if latest.runs || !best.runs && (latest.sql != "" || best.sql == "") {
			best = latest
		}
		text = q.prompt.retry(latest)
	}
	return best, nil
}

func (q *inquiry) count(reply llm.Reply) {
	q.answer.Attempts++
	q.answer.PromptTokens += reply.PromptTokens
	q.answer.CompletionTokens += reply.CompletionTokens
	q.answer.Seconds += reply.Seconds
	if reply.PromptCut {
		q.answer.Details["prompt_cut"] = true
	}
}

// try returns an error only where the fault is not the reply's.
func (q *inquiry) try(ctx context.Context, reply llm.Reply) (candidate, error) {
	var c candidate
	if c.written = writtenIn(reply, q.options.Style); c.written == "" && reply.Cut {
		return candidate{fault: "the reply was cut off before the query ended"}, nil
	} else if c.written == "" {
		return candidate{fault: "the reply holds no query"}, nil
	}
	err := q.translate(ctx, &c)
	if err == nil {
		c.result, err = q.execute(ctx, c.sql)
	}
	switch {
	case ctx.Err() != nil:
		return c, ctx.Err()
	case errors.Is(err, engine.ErrUnavailable):
		return c, err
	case err != nil:
		c.fault = fmt.Sprintf("%.*s", faultLength, err)
	default:
		c.runs = true
	}
	return c, nil
}

// translate sets the candidate's SQL, and its fault if the code is misleading.
func (q *inquiry) translate(ctx context.Context, c *candidate) error {
	if q.options.Style != DialectStyle && q.prompt.view.dialect == q.request.Dialect {
		c.sql = c.written
		return nil
	}
	transpiler, err := q.transpilers.For(ctx, q.request.DatabaseID)
	if err != nil {
		return fmt.Errorf("%w: %w", engine.ErrUnavailable, err)
	}
	if q.options.Style == TranspileStyle {
		c.sql, err = transpiler.From(ctx, c.written, q.options.SourceDialect, q.request.Dialect)
		return err
	}
	var compiled *orm.Compiled
	if compiled, err = q.prompt.view.classes.Compile(c.written); err != nil {
		return err
	} else if len(compiled.Warnings) > 0 {
		c.fault = compiled.Warnings[0].Error()
	}
	c.sql, err = transpiler.Query(ctx, compiled.Query, q.request.Dialect)
	return err
}

// execute returns the result only if there will be a vote.
func (q *inquiry) execute(ctx context.Context, sql string) (*engine.Result, error) {
	if q.request.Open == nil {
		return nil, nil
	}
	desk := <-q.desks
	defer func() { q.desks <- desk }()
	if desk.database == nil || desk.id != q.request.DatabaseID {
		desk.clear()
		database, err := q.request.Open(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", engine.ErrUnavailable, err)
		}
		desk.id, desk.database = q.request.DatabaseID, database
	}
	result, err := desk.database.Query(ctx, sql, q.request.Limits)
	if q.options.Samples == 1 {
		result = nil
	}
	return result, err
}

// vote returns the earliest of the candidates that most others agree with: in their rows or, without a database, in their text.
func vote(candidates []candidate) (chosen candidate, votes int) {
	running := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !c.runs })
	chosen = candidates[0]
	for _, one := range running {
		agreeing := 0
		for _, other := range running {
			if one.sql == other.sql || one.result != nil && evaluate.Compare(evaluate.Strict, one.result, other.result, false).Verdict == evaluate.Match {
				agreeing++
			}
		}
		if agreeing > votes {
			chosen, votes = one, agreeing
		}
	}
	return chosen, votes
}

// writtenDialect is that in which the model is shown the schema.
func (o PromptOptions) writtenDialect(request Request) dataset.Dialect {
	if o.Style == TranspileStyle {
		return cmp.Or(o.SourceDialect, dataset.SQLite)
	}
	return request.Dialect
}
