package bootstrap

import (
	"context"
	"errors"
	"fmt"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/orm"
	"textsql/transpile"
)

// The causes for which an example stays out of the pool. Those of a wrong
// result name the first part of the query that is not the gold's.
const (
	NoDatabase  = "no database"
	GoldFails   = "the gold fails"
	NoProof     = "the gold finds nothing"
	NoCode      = "no code"
	TooLong     = "the prompt is too long"
	BadCode     = "does not compile"
	Misleading  = "misleading code"
	DoesNotRun  = "does not run"
	WrongTables = "wrong tables"
	WrongJoin   = "wrong join condition"
	WrongSelect = "wrong select list"
	WrongFilter = "wrong condition"
	WrongGroup  = "wrong grouping"
	WrongOrder  = "wrong order or limit"
	WrongRows   = "wrong rows"
	WrongServer = "differs on the server"
)

// witnesses is the number of generated databases on which code must agree with a gold that finds nothing.
const witnesses = 4

// A verifier decides what may enter a pool.
type verifier struct {
	source      *ingest.Source
	server      *engine.Server // may be nil
	judge       evaluate.Judge
	models      *orm.Catalog
	transpilers *transpile.Catalog
}

func newVerifier(source *ingest.Source, server *engine.Server, limits engine.Limits) *verifier {
	return &verifier{source, server, evaluate.Judge{Rule: evaluate.Strict, Limits: limits}, orm.NewCatalog(source.Catalog), transpile.NewCatalog(source.Catalog)}
}

func (v *verifier) close() { v.transpilers.Close() }

// A checker verifies code on one open database.
type checker struct {
	*verifier
	schema     *dataset.Schema
	classes    *orm.Model
	transpiler *transpile.Transpiler
	database   engine.Database
	// migrated is the database's copy on the server, if there is one.
	migrated engine.Database
	// witnesses is nil on any engine but SQLite.
	witnesses *evaluate.Witnesses
}

func (v *verifier) open(ctx context.Context, id string) (_ *checker, err error) {
	c := &checker{verifier: v}
	if c.schema, err = v.source.Schema(ctx, id); err != nil {
		return nil, err
	}
	if c.classes, err = v.models.For(ctx, id); err != nil {
		return nil, err
	}
	if c.transpiler, err = v.transpilers.For(ctx, id); err != nil {
		return nil, err
	}
	if c.database, err = v.source.OpenDatabase(ctx, id); err != nil {
		return nil, err
	}
	// A row whose statements fail has an empty copy, and its gold fails before that is needed.
	if v.server != nil && v.source.Fault(ctx, id) == nil {
		if c.migrated, err = v.server.Database(ctx, id); err == nil {
			err = engine.CheckCopy(ctx, c.database, c.migrated)
		}
		if err != nil {
			c.database.Close()
			return nil, err
		}
	}
	if c.database.Dialect() == dataset.SQLite {
		c.witnesses = evaluate.NewWitnesses(c.database, c.schema)
	}
	return c, nil
}

func (c *checker) close() {
	c.database.Close()
	if c.migrated != nil {
		c.migrated.Close()
	}
}

// A verdict is an entry for the pool, or else a failure.
type verdict struct {
	example dataset.Example
	entry   *demopool.Entry
	failure demopool.Failure
}

func failed(example dataset.Example, cause, reason, code string) verdict {
	return verdict{example: example, failure: demopool.Failure{Key: demopool.KeyOf(example), Cause: cause, Reason: reason, Code: code}}
}

// A rejection ends a check with a cause. Any other error is no judgement of the code, and stops the job.
type rejection struct{ cause, reason string }

func (r rejection) Error() string { return r.cause + ": " + r.reason }

// verify judges code for an example. Without code it judges whether any could be verified.
func (c *checker) verify(ctx context.Context, example dataset.Example, code string) (verdict, error) {
	var proof demopool.Proof
	err := engine.InSnapshot(ctx, c.database, func(view engine.Database) (err error) {
		still := *c
		still.database = view
		proof, err = still.check(ctx, example, code)
		return err
	})
	if ctx.Err() != nil {
		return verdict{}, ctx.Err()
	} else if rejected, is := errors.AsType[rejection](err); is {
		return failed(example, rejected.cause, rejected.reason, code), nil
	} else if err != nil {
		return verdict{}, fmt.Errorf("database %s: %w", example.DatabaseID, err)
	}
	engines := fmt.Sprint(c.database.Dialect(), " ", c.database.Version())
	if c.migrated != nil {
		engines += fmt.Sprint(", ", c.migrated.Dialect(), " ", c.migrated.Version())
	}
	return verdict{example: example, entry: &demopool.Entry{
		DatabaseID: example.DatabaseID, Question: example.Question, Evidence: example.Evidence, SQL: example.SQL, Dialect: c.database.Dialect(),
		Code: code, Origin: c.source.Name, Index: example.Index, Verified: proof, Engines: engines, Schema: c.schema,
	}}, nil
}

func (c *checker) check(ctx context.Context, example dataset.Example, code string) (demopool.Proof, error) {
	// Only the gold that the entry will show counts, and none of its alternatives.
	gold, err := c.judge.Gold(ctx, c.database, example.SQL)
	if err != nil {
		return "", err
	} else if gold.Result == nil {
		return "", rejection{GoldFails, gold.Failure}
	}
	sql, err := c.compile(ctx, code, c.database.Dialect())
	if _, rejected := errors.AsType[rejection](err); rejected && !evaluate.HasContent(gold.Result) {
		// No other code is worth paying for, if none could be told from a wrong one.
		if _, failure := c.prove(ctx, example, example.SQL); failure != nil {
			return "", failure
		}
	}
	if err != nil {
		return "", err
	}
	switch outcome, err := gold.Check(ctx, c.database, sql); {
	case err != nil:
		return "", err
	case outcome.Verdict == evaluate.Mismatch:
		return "", rejection{diagnose(example.SQL, sql, c.schema, c.database.Dialect()), outcome.Reason}
	case outcome.Verdict != evaluate.Match:
		return "", rejection{DoesNotRun, outcome.Reason}
	}
	proof := demopool.ByRows
	if !evaluate.HasContent(gold.Result) {
		if proof, err = c.prove(ctx, example, sql); err != nil {
			return "", err
		}
	}
	return proof, c.checkOnServer(ctx, example, code)
}

func (c *checker) compile(ctx context.Context, code string, dialect dataset.Dialect) (string, error) {
	if code == "" {
		return "", rejection{NoCode, "there is no code"}
	}
	compiled, err := c.classes.Compile(code)
	if err != nil {
		return "", rejection{BadCode, err.Error()}
	} else if len(compiled.Warnings) > 0 {
		// Even if its rows are right, it would teach the mistake.
		return "", rejection{Misleading, compiled.Warnings[0].Error()}
	}
	sql, err := compiled.SQL(ctx, c.transpiler, dialect)
	if err != nil && !errors.Is(err, engine.ErrUnavailable) {
		err = rejection{BadCode, err.Error()}
	}
	return sql, err
}

// prove decides where the gold finds nothing, which any wrong query may also do.
func (c *checker) prove(ctx context.Context, example dataset.Example, sql string) (demopool.Proof, error) {
	if c.witnesses == nil {
		return "", rejection{NoProof, "witness databases are made for SQLite only"}
	}
	switch outcome, err := c.witnesses.Check(ctx, c.judge, []string{example.SQL}, sql, witnesses); {
	case err != nil:
		return "", err
	case outcome.Reason != "":
		return "", rejection{diagnose(example.SQL, sql, c.schema, dataset.SQLite), "on a witness database: " + outcome.Reason}
	case outcome.Informative == 0:
		return "", rejection{NoProof, "it finds nothing on any witness database either"}
	}
	return demopool.ByWitness, nil
}

func (c *checker) checkOnServer(ctx context.Context, example dataset.Example, code string) error {
	if c.migrated == nil {
		return nil
	}
	sql, err := c.compile(ctx, code, c.migrated.Dialect())
	if err != nil {
		return err
	}
	across := c.judge
	across.AcrossEngines = true
	gold, err := across.Gold(ctx, c.database, example.SQL)
	if err != nil {
		return err
	}
	outcome, err := gold.Check(ctx, c.migrated, sql)
	if err == nil && outcome.Verdict != evaluate.Match {
		err = rejection{WrongServer, outcome.Reason}
	}
	return err
}
