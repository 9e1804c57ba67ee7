package prompted

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"textsql/engine"
	"textsql/evaluate"
	"textsql/model/llm"
	"textsql/predict"
)

// A question is a request that is being answered.
type question struct {
	*Method
	request predict.Request
	prompt  prompt
	answer  *predict.Answer
	// language guides a local model, and may be nil.
	language llm.Language
}

// An attempt is what one reply came to.
type attempt struct {
	evaluate.Candidate
	// written is the code or SQL in the reply, of which SQL is the form for the engine.
	written string
	// fault is what the model is told, and empty for a finished answer. Code may run and have one.
	fault string
}

// regenerate asks until a reply has no fault. Failing that, it returns the latest of those that got furthest.
func (q *question) regenerate(ctx context.Context, firstSample int) (best attempt, err error) {
	text := q.prompt.text
	for number := range q.options.Attempts {
		reply, err := q.model.Complete(ctx, llm.Request{System: q.options.System, Prompt: text, Sample: firstSample + number, Language: q.language})
		if errors.Is(err, llm.ErrTooLong) && number > 0 {
			// Only the feedback does not fit.
			reply, err = q.model.Complete(ctx, llm.Request{System: q.options.System, Prompt: q.prompt.text, Sample: firstSample + number, Language: q.language})
		}
		if err != nil {
			return best, err
		}
		q.count(reply)
		latest, err := q.try(ctx, reply)
		if err != nil || latest.fault == "" {
			return latest, err
		}
		if latest.Usable || !best.Usable && (latest.SQL != "" || best.SQL == "") {
			best = latest
		}
		text = q.prompt.retry(latest)
	}
	return best, nil
}

func (q *question) count(reply llm.Reply) {
	q.answer.Attempts++
	q.answer.PromptTokens += reply.PromptTokens
	q.answer.CompletionTokens += reply.CompletionTokens
	q.answer.Seconds += reply.Seconds
	if reply.PromptCut {
		q.answer.Details["prompt_cut"] = true
	}
}

// try returns an error only where the fault is not the reply's.
func (q *question) try(ctx context.Context, reply llm.Reply) (attempt, error) {
	a := attempt{written: writtenIn(reply, q.options.Style)}
	switch {
	case a.written == "" && reply.Cut:
		return attempt{fault: "the reply was cut off before the query ended"}, nil
	case a.written == "":
		return attempt{fault: "the reply holds no query"}, nil
	}
	err := q.translate(ctx, &a)
	if err == nil && q.request.Open != nil {
		a.Result, err = q.connections.query(ctx, q.request, a.SQL)
	}
	if q.options.Samples == 1 {
		a.Result = nil // Only a vote needs the rows.
	}
	switch {
	case ctx.Err() != nil:
		return a, ctx.Err()
	case errors.Is(err, engine.ErrUnavailable):
		return a, err
	case err != nil:
		a.fault = fmt.Sprintf("%.*s", faultLength, err)
	default:
		a.Usable = true
	}
	return a, nil
}

// translate sets the attempt's SQL, and its fault if the code is misleading.
func (q *question) translate(ctx context.Context, a *attempt) error {
	if q.options.Style != DialectStyle && q.prompt.view.dialect == q.request.Dialect {
		a.SQL = a.written
		return nil
	}
	transpiler, err := q.transpilers.For(ctx, q.request.DatabaseID)
	if err != nil {
		return fmt.Errorf("%w: %w", engine.ErrUnavailable, err)
	}
	if q.options.Style == TranspileStyle {
		a.SQL, err = transpiler.From(ctx, a.written, q.options.SourceDialect, q.request.Dialect)
		return err
	}
	compiled, err := q.prompt.view.classes.Compile(a.written)
	if err != nil {
		return err
	}
	if len(compiled.Warnings) > 0 {
		a.fault = compiled.Warnings[0].Error()
	}
	a.SQL, err = compiled.SQL(ctx, transpiler, q.request.Dialect)
	return err
}

// connections bound the queries that run at once, so that the many questions in
// flight do not starve each other of time and memory.
type connections chan *connection

// A connection stays open, since the next question is often on the same database.
type connection struct {
	id       string
	database engine.Database
}

func newConnections() connections {
	idle := make(connections, max(4, runtime.GOMAXPROCS(0)))
	for range cap(idle) {
		idle <- &connection{}
	}
	return idle
}

func (idle connections) query(ctx context.Context, request predict.Request, sql string) (*engine.Result, error) {
	c := <-idle
	defer func() { idle <- c }()
	if c.database == nil || c.id != request.DatabaseID {
		c.close()
		database, err := request.Open(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", engine.ErrUnavailable, err)
		}
		c.id, c.database = request.DatabaseID, database
	}
	return c.database.Query(ctx, sql, request.Limits)
}

func (idle connections) close() {
	for len(idle) > 0 {
		(<-idle).close()
	}
}

func (c *connection) close() {
	if c.database != nil {
		c.database.Close()
		c.database = nil
	}
}
