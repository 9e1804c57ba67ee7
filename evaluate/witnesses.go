package evaluate

import (
	"context"
	"hash/fnv"
	"slices"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate/witness"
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
}

// attemptsPerWitness bounds the search for a database on which the gold returns rows.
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
		informative := HasContent(trial.gold.Result)
		if attempts++; informative || attempts == attemptsPerWitness {
			done, attempts = done+1, 0
			outcome.Reason, err = trial.refute(ctx, sql)
		}
		trial.database.Close()
		if err != nil {
			return outcome, err
		} else if outcome.Reason != "" {
			outcome.Counterexample = generated.Script()
			return outcome, nil
		} else if informative {
			outcome.Informative++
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

// refute returns why the witness shows sql to be wrong, if it does. A difference
// does not count if SQL leaves it open: ties, rounding, or the order of stored rows.
func (t *trial) refute(ctx context.Context, sql string) (string, error) {
	outcome, err := t.gold.Check(ctx, t.database, sql)
	if err != nil || outcome.Verdict != Mismatch {
		return "", err
	}
	reversed, err := t.witness.Reversed().Open(ctx)
	if err != nil {
		return "", err
	}
	defer reversed.Close()
	// Strict knows ties and rounding. It gets the queries as the rule would run them.
	asRun := func(sql string) string { return t.judge.Rule.rewrite(sql, dataset.SQLite) }
	var golds []string
	for _, gold := range t.golds {
		golds = append(golds, asRun(gold))
	}
	databases := []engine.Database{t.database, reversed}
	for _, judge := range []Judge{t.judge, {Rule: Strict, Limits: t.judge.Limits}} {
		for _, goldDatabase := range databases {
			gold, err := judge.Gold(ctx, goldDatabase, golds...)
			for _, database := range databases {
				var other Outcome
				if err == nil {
					other, err = gold.Check(ctx, database, asRun(sql))
				}
				if err != nil || other.Verdict != Mismatch {
					return "", err
				}
			}
		}
	}
	return outcome.Reason, nil
}
