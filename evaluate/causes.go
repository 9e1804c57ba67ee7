package evaluate

import (
	"cmp"
	"context"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate/cause"
)

// findCauses gives each wrong answer its cause, once the verdicts are in.
func (e *evaluation) findCauses(ctx context.Context) error {
	return forEach(ctx, e.Workers, len(e.run.Examples), func(ctx context.Context, position int) error {
		for _, system := range e.run.Systems {
			record := &system.Records[position]
			if !record.isWrongAnswer() {
				continue
			}
			// Some sets have no schema, and so no causes. Where one is needed, scoring has already failed.
			if schema, err := e.source.Schema(ctx, record.Example.DatabaseID); err == nil && schema != nil {
				record.Cause = record.findCause(schema, e.source.Dialect, e.Rule)
			}
		}
		return nil
	})
}

func (r *Record) isWrongAnswer() bool {
	switch {
	case r.Prediction == "", r.AgainstResult && r.Example.Gold == "" && r.Verdict == Mismatch, r.Verdict == Match, r.Verdict == NoAnswer, r.Verdict == GoldError:
		return false
	case r.judgedByEM():
		return !*r.EM
	}
	return true
}

// findCause reads the queries as the rule does, so that what it forgives is no cause.
func (r *Record) findCause(schema *dataset.Schema, dialect dataset.Dialect, rule Rule) cause.Cause {
	answer := cause.Query{Dialect: cmp.Or(r.Engine, dialect)}
	answer.SQL = rule.rewrite(r.Prediction, answer.Dialect)
	if rule.isSpider() && cause.OfFailure(schema, answer, "") != "" {
		answer.SQL = editTokens(answer.SQL, answer.Dialect, fillPlaceholder)
	}
	switch {
	case r.Verdict == Refused:
		return cause.Invalid
	case r.Verdict == Failed && !strings.Contains(r.Reason, engine.ErrTooLarge.Error()):
		return cause.OfFailure(schema, answer, r.Reason)
	case r.Engine == "":
		if found := cause.OfFailure(schema, answer, ""); found != "" {
			return found
		}
	}
	var golds []cause.Query
	for _, sql := range r.Example.golds() {
		golds = append(golds, cause.Query{SQL: rule.rewrite(sql, dialect), Dialect: dialect})
	}
	if r.judgedByEM() {
		return cause.FindIgnoringValues(schema, answer, golds...)
	}
	return cause.Find(schema, answer, golds...)
}

func (r *Record) judgedByEM() bool { return r.EX == nil && r.EM != nil }
