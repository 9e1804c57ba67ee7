package evaluate

import (
	"context"
	"slices"

	"textsql/dataset"
	"textsql/engine"
)

// A QueryAuditor examines single queries as Audit examines golds. It is safe for concurrent use.
type QueryAuditor struct {
	auditor auditor
	limits  engine.Limits
}

// NewQueryAuditor returns one for an open database and its schema. The limits bind the queries
// themselves. The searches for their flaws have Audit's own, so that they find the same.
func NewQueryAuditor(database engine.Database, schema *dataset.Schema, limits engine.Limits) *QueryAuditor {
	return &QueryAuditor{auditor{judge: Judge{Rule: Strict}, database: describedDatabase{database, schema}, schema: schema}, limits}
}

// An AuditedQuery is what a QueryAuditor found.
type AuditedQuery struct {
	// Flaw is the first that was found, or empty.
	Flaw Flaw
	// Failure is the engine's error, for a FailingGold.
	Failure error
	// Result holds the rows of a query without a flaw.
	Result *engine.Result
}

// Examine runs a query. The error is for cancellation or a lost server.
func (q *QueryAuditor) Examine(ctx context.Context, sql string) (AuditedQuery, error) {
	database := q.auditor.database
	if found := findInText(dataset.Example{SQL: sql}, database.Dialect()); len(found) > 0 {
		return AuditedQuery{Flaw: found[0].Kind}, nil
	}
	ran, err := Judge{Rule: Strict, Limits: q.limits}.run(ctx, database, sql)
	if err != nil || ran.failure != nil {
		return AuditedQuery{Flaw: FailingGold, Failure: ran.failure}, err
	}
	flaws, err := q.auditor.flaws(ctx, ran)
	if first := slices.IndexFunc(Flaws, func(kind Flaw) bool { return flaws[kind] != "" }); first >= 0 {
		return AuditedQuery{Flaw: Flaws[first]}, err
	}
	return AuditedQuery{Result: ran.result}, err
}

// QuestionKey is equal, within one process, for two questions of which Audit would call one a repeat.
func QuestionKey(question string) uint64 { return questionKey(dataset.Example{Question: question}) }
