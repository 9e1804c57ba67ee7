package evaluate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

const noSQL = "the prediction holds no SQL"

// A Judge decides whether SQL gives a gold's answer on a database.
type Judge struct {
	Rule   Rule
	Limits engine.Limits
	// AcrossEngines compares values across types, and numbers within Tolerance, under any rule.
	AcrossEngines bool
}

func (j Judge) tolerance() float64 {
	if j.Rule == Strict || j.AcrossEngines {
		return Tolerance
	}
	return 0
}

// An execution is a query's result, or the engine's reason for giving none.
type execution struct {
	sql     string
	result  *engine.Result
	failure error
}

// run returns an error only where the fault is not the query's.
func (j Judge) run(ctx context.Context, database engine.Database, sql string) (execution, error) {
	result, err := database.Query(ctx, sql, j.Limits)
	switch {
	case ctx.Err() != nil:
		return execution{}, ctx.Err()
	case errors.Is(err, engine.ErrUnavailable):
		return execution{}, err
	case err == nil:
		result = j.normalize(result)
	}
	return execution{sql, result, err}, nil
}

func (e execution) failed() Outcome {
	outcome := Outcome{Verdict: Failed, Reason: shorten(e.failure.Error(), reasonLength)}
	switch {
	case errors.Is(e.failure, engine.ErrTimeout):
		outcome.Verdict = Timeout
	case errors.Is(e.failure, engine.ErrRefused):
		outcome.Verdict = Refused
	case errors.Is(e.failure, engine.ErrEmpty):
		outcome.Verdict = NoAnswer
	}
	return outcome
}

// A Gold is an example's gold queries on one database, against which any
// number of predictions can be checked. It is not safe for concurrent use.
type Gold struct {
	// Result is that of the first gold that runs. If none does, it is nil and Failure says why.
	Result  *engine.Result
	Failure string

	judge      Judge
	database   engine.Database
	references []reference
}

// A reference is one gold. An alternative runs only once a prediction needs it.
type reference struct {
	execution
	// position is its place among the golds, and ran its SQL if the rule changed it.
	position int
	ran      string
	// order is read from the SQL when first needed.
	order *goldOrder
}

// Gold runs the golds, of which a prediction may match any. The error is for
// cancellation or a lost server; a gold that fails gives the verdict GoldError.
func (j Judge) Gold(ctx context.Context, database engine.Database, golds ...string) (*Gold, error) {
	if j.Rule == Spider2 {
		return nil, errNeedsGoldResults
	}
	gold := &Gold{judge: j, database: database, Failure: "there is no gold"}
	for position, sql := range golds {
		if len(golds) > 1 && preparesSession(sql, database.Dialect()) {
			// Dropped as a failing alternative, it would leave the others to answer another question.
			gold.Failure = "the gold needs a statement that is not applied: " + shorten(sql, reasonLength)
			return gold, nil
		}
		rewritten := j.Rule.rewrite(sql, database.Dialect())
		gold.references = append(gold.references, reference{execution: execution{sql: rewritten}, position: position, ran: ifChanged(sql, rewritten)})
	}
	for i := range gold.references {
		reference, err := gold.reference(ctx, i)
		switch {
		case err != nil:
			return nil, err
		case reference.failure == nil:
			gold.Result, gold.Failure = reference.result, ""
			return gold, nil
		case i == 0:
			gold.Failure = "the gold fails: " + reference.failed().Reason
		}
	}
	return gold, nil
}

func ifChanged(written, ran string) string {
	if ran == written {
		return ""
	}
	return ran
}

// preparesSession reports whether sql is a statement that is there for its effect, not its rows.
func preparesSession(sql string, dialect dataset.Dialect) bool {
	tokens := tokenize(sql, dialect)
	if len(tokens) > 0 && !slices.ContainsFunc([]string{"select", "with", "values", "table", "("}, tokens[0].Is) {
		return true
	}
	return slices.ContainsFunc(tokens, func(token sqlparse.Token) bool { return token.Is("set_config") || token.Is("into") || token.Is(":=") })
}

// first returns the gold that gave Result, or nil.
func (g *Gold) first() *reference {
	for i := range g.references {
		if g.references[i].result != nil {
			return &g.references[i]
		}
	}
	return nil
}

func (g *Gold) reference(ctx context.Context, i int) (*reference, error) {
	reference := &g.references[i]
	if reference.result == nil && reference.failure == nil {
		execution, err := g.judge.run(ctx, g.database, reference.sql)
		if err != nil {
			return nil, err
		}
		reference.execution = execution
	}
	return reference, nil
}

// Check runs sql on database, which may be on another engine than the gold's,
// and judges it. The error is for cancellation or a lost server.
func (g *Gold) Check(ctx context.Context, database engine.Database, sql string) (Outcome, error) {
	return g.check(ctx, database, sql, false)
}

// check gives the same verdict either way; if terse, the reason for a mismatch may be vague.
func (g *Gold) check(ctx context.Context, database engine.Database, sql string, terse bool) (Outcome, error) {
	if g.Result == nil {
		return Outcome{Verdict: GoldError, Reason: g.Failure}, nil
	}
	if strings.TrimSpace(sql) == "" {
		return Outcome{Verdict: NoAnswer, Reason: noSQL}, nil
	}
	predicted, err := g.runPrediction(ctx, database, sql)
	if err != nil {
		return Outcome{}, err
	} else if predicted.failure != nil {
		return predicted.failed(), nil //nolint:nilerr // A query that fails is a verdict.
	}
	var first Outcome
	unproved := ""
	for i := range g.references {
		reference, err := g.reference(ctx, i)
		if err != nil {
			return Outcome{}, err
		}
		if errors.Is(reference.failure, engine.ErrTimeout) {
			unproved = fmt.Sprintf("; gold %d of %d ran out of time", i+1, len(g.references))
		}
		if reference.failure != nil {
			continue
		}
		outcome, err := g.compare(ctx, reference, predicted.result, terse)
		outcome.Result, outcome.gold, outcome.ran = predicted.result, reference, ifChanged(sql, predicted.sql)
		if err != nil || outcome.Verdict == Match {
			return outcome, err
		}
		if first.Verdict == "" || outcome.mayBeRight() && !first.mayBeRight() {
			first = outcome
		}
	}
	first.Reason += unproved
	first.Undecided = first.Undecided || unproved != ""
	return first, nil
}

func (o Outcome) mayBeRight() bool { return o.TiesUnknown || o.Undecided }

func (g *Gold) runPrediction(ctx context.Context, database engine.Database, sql string) (execution, error) {
	sql = g.judge.Rule.rewrite(sql, database.Dialect())
	for _, reference := range g.references {
		if database == g.database && reference.sql == sql && reference.result != nil {
			return reference.execution, nil
		}
	}
	predicted, err := g.judge.run(ctx, database, sql)
	if err != nil || predicted.failure == nil || !g.judge.Rule.isSpider() || predicted.failed().Verdict != Failed {
		return predicted, err
	}
	// The engine has now shown that a bare `value` names nothing real.
	if filled := editTokens(sql, database.Dialect(), fillPlaceholder); filled != sql {
		if retried, err := g.judge.run(ctx, database, filled); err != nil || retried.failure == nil {
			return retried, err
		}
	}
	return predicted, nil
}

func (g *Gold) compare(ctx context.Context, reference *reference, predicted *engine.Result, terse bool) (Outcome, error) {
	c := g.judge.newComparison(reference.result, predicted)
	c.terse = terse
	if c.rule != Strict {
		return c.outcome(mentionsOrder(reference.sql)), nil
	}
	if c.sameShape() && sameList(c.gold.Rows, c.predicted.Rows, c.tolerance) {
		return c.match(), nil
	}
	if reference.order == nil {
		reference.order = readOrder(reference.sql, g.database.Dialect())
	}
	outcome := c.outcome(reference.order.ordered)
	if outcome.Verdict == Match || !c.sameShape() || !reference.order.limited && outcome.Reason != wrongOrder {
		return outcome, nil
	}
	// Finding the ties costs another run of the gold, so it comes last.
	right, known, err := reference.order.accepts(ctx, g.judge, g.database, reference.result, c.predicted.Rows)
	if right {
		return c.match(), nil
	}
	if !known {
		outcome.TiesUnknown = true
		outcome.Reason += "; the gold's ties could not be fetched"
	}
	return outcome, err
}

// softF1 returns the best score against any gold, given the outcome of Check.
func (g *Gold) softF1(outcome Outcome, tolerance float64) (best float64) {
	for _, reference := range g.references {
		if outcome.Result != nil && reference.result != nil {
			c := g.judge.newComparison(reference.result, outcome.Result)
			if tolerance == 0 {
				// BIRD's own Soft F1 is exact.
				c = c.of(reference.result.Written(), outcome.Result.Written())
			}
			best = max(best, softF1(c.gold.Rows, c.predicted.Rows, tolerance))
		}
	}
	return best
}
