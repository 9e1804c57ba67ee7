package evaluate

import (
	"context"
	"hash/fnv"
	"slices"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate/witness"
	"textsql/sqlparse"
)

// WitnessVersion rises whenever a change to the witnesses could change a verdict.
const WitnessVersion = 2

// Witnesses checks predictions on generated variants of one SQLite database. It is safe for concurrent use.
type Witnesses struct{ generator *witness.Generator }

// NewWitnesses takes the real database, which must stay open, and its schema.
func NewWitnesses(database engine.Database, schema *dataset.Schema) *Witnesses {
	return &Witnesses{witness.New(database, schema)}
}

// A WitnessOutcome says what the witnesses showed.
type WitnessOutcome struct {
	// Informative counts the witnesses on which the gold had rows and the prediction agreed.
	Informative int
	// Counterexample is the SQL that builds a witness on which the two differ, and Reason says how.
	Reason, Counterexample string
	// Rows holds the two results on the counterexample.
	Rows *ComparedRows
}

// attemptsPerWitness bounds the search for a database on which the gold returns rows, and that can judge.
const attemptsPerWitness = 8

// Check tries sql on count witnesses, which depend on nothing but the database
// and the queries. The error is for cancellation or an unreadable database.
func (w *Witnesses) Check(ctx context.Context, judge Judge, golds []string, sql string, count int) (outcome WitnessOutcome, err error) {
	plan, err := w.generator.Plan(ctx, golds[0], sql, golds[1:]...)
	if err != nil {
		return outcome, err
	}
	hash := fnv.New64a()
	hash.Write([]byte(golds[0]))
	for seed, done, attempts := hash.Sum64(), 0, 0; done < count; seed++ {
		generated := plan.Generate(seed)
		trial, err := newTrial(ctx, judge, generated, golds)
		if err != nil {
			return outcome, err
		}
		attempts++
		isLast, informative := attempts == attemptsPerWitness, HasContent(trial.gold.Result)
		var found Outcome
		if informative || isLast {
			found, err = trial.check(ctx, sql)
		}
		trial.database.Close()
		switch {
		case err != nil:
			return outcome, err
		case found.Verdict == Mismatch:
			outcome.Reason, outcome.Counterexample, outcome.Rows = found.Reason, generated.Script(), found.rows()
			return outcome, nil
		case found.Verdict == Match && informative:
			outcome.Informative++
		}
		if found.Verdict != "" || isLast {
			done, attempts = done+1, 0
		}
	}
	return outcome, nil
}

// HasContent is false for no rows, and for the NULL or 0 that an aggregate makes of none.
func HasContent(result *engine.Result) bool {
	return result != nil && (len(result.Rows) > 1 || len(result.Rows) == 1 &&
		slices.ContainsFunc(result.Rows[0], func(cell dataset.Value) bool { return cell != nil && cell != dataset.Value(int64(0)) }))
}

// A trial is the gold on one witness.
type trial struct {
	judge    Judge
	golds    []string
	witness  *witness.Witness
	database *engine.Memory
	gold     *Gold
}

func newTrial(ctx context.Context, judge Judge, generated *witness.Witness, golds []string) (*trial, error) {
	database, err := generated.Open(ctx)
	if err != nil {
		return nil, err
	}
	gold, err := judge.Gold(ctx, database, golds...)
	if err != nil {
		database.Close()
		return nil, err
	}
	return &trial{judge, golds, generated, database, gold}, nil
}

// check judges sql on the witness. It gives no verdict where the witness cannot judge.
func (t *trial) check(ctx context.Context, sql string) (Outcome, error) {
	outcome, err := t.gold.Check(ctx, t.database, sql)
	if err != nil || outcome.Verdict != Mismatch {
		return outcome, err
	}
	if outcome.Undecided {
		return Outcome{}, nil
	}
	if !HasContent(t.gold.Result) && !HasContent(outcome.Result) {
		return Outcome{}, nil // Both find nothing, and say so in two ways.
	}
	// Strict knows ties and rounding. It gets the queries as they are written, since a rule that
	// drops DISTINCT makes equivalent queries differ, and as the rule runs them.
	strict := Judge{Rule: Strict, Limits: t.judge.Limits}
	written := append([]string{sql}, t.golds...)
	asRun := make([]string, len(written))
	for i, query := range written {
		asRun[i] = t.judge.Rule.rewrite(query, dataset.SQLite)
	}
	for _, queries := range [][]string{written, asRun} {
		gold, err := strict.Gold(ctx, t.database, queries[1:]...)
		if err != nil {
			return Outcome{}, err
		}
		if other, err := gold.Check(ctx, t.database, queries[0]); err != nil || other.Verdict != Mismatch {
			return other, err
		}
	}
	for i, query := range asRun {
		// Tied rows that are written alike give one row on one side, and several on the other.
		if picksFirst(query) && sameList(distinctRows(t.gold.Result.Rows), distinctRows(outcome.Result.Rows), 0) {
			return Outcome{}, nil
		}
		if open, err := t.leavesOpen(ctx, strict, query, i > 0); err != nil || open {
			return Outcome{}, err
		}
	}
	return outcome, nil
}

// picksFirst reports whether a query takes one row of a rank with no limit: by row_number, or by a bare column beside min or max.
func picksFirst(sql string) (found bool) {
	query, err := sqlparse.Parse(sql, dataset.SQLite)
	if err != nil {
		return false
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Call:
			found = found || node.Name == "ROW_NUMBER"
		case *sqlparse.Select:
			bare, extreme := 0, false
			for _, item := range node.Items {
				extreme = extreme || isExtreme(item.Expression)
				if !sqlparse.HasAggregate(item) {
					bare++
				}
			}
			found = found || extreme && bare > len(node.GroupBy)
		}
		return !found
	})
	return found
}

func isExtreme(node sqlparse.Node) bool {
	call, ok := node.(*sqlparse.Call)
	return ok && call.IsAggregate() && (call.Name == "MIN" || call.Name == "MAX")
}

// otherOrders is the number of orders of the stored rows that an answer must outlast.
const otherOrders = 8

// leavesOpen reports whether a query's answer on the witness is one of several that SQL allows.
// A prediction is excused only by a tie for a rank: to take just any row is its own fault.
func (t *trial) leavesOpen(ctx context.Context, strict Judge, sql string, isGold bool) (open bool, err error) {
	schema, err := t.database.Schema(ctx)
	if err != nil {
		return false, err
	}
	ranks := false
	if query, unreadable := sqlparse.ParseResolved(sql, schema, dataset.SQLite); unreadable == nil {
		sqlparse.Walk(query, func(node sqlparse.Node) bool {
			switch node := node.(type) {
			case *sqlparse.Ordering:
				ranks = true
			case *sqlparse.Call:
				ranks = ranks || isExtreme(node)
			case *sqlparse.Column:
				// A witness numbers its rows as it likes.
				open = open || node.Target.Position < 0 && node.Target.Relation != nil && node.Target.Relation.Table != nil
			case *sqlparse.Query:
				if err == nil && !open && (isGold || len(node.OrderBy) > 0) {
					var cuts []cut
					cuts, err = strict.cuts(ctx, t.database, query, node)
					open = len(cuts) > 0
				}
			}
			return true
		})
	}
	if err != nil || open || !isGold && !ranks {
		return open, err
	}
	answer, err := strict.Gold(ctx, t.database, sql)
	for order := 0; order < otherOrders && err == nil && !open; order++ {
		open, err = t.differsInOrder(ctx, answer, sql, order)
	}
	return open, err
}

func (t *trial) differsInOrder(ctx context.Context, answer *Gold, sql string, order int) (bool, error) {
	reordered := t.witness.Reversed()
	if order > 0 {
		reordered = t.witness.Shuffled(uint64(order))
	}
	database, err := reordered.Open(ctx)
	if err != nil {
		return false, err
	}
	defer database.Close()
	outcome, err := answer.Check(ctx, database, sql)
	return outcome.Verdict == Mismatch, err
}
