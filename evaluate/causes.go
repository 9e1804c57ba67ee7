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
				record.Cause = record.findCause(schema, e.source.Dialect)
			}
		}
		return nil
	})
}

func (r *Record) isWrongAnswer() bool {
	switch {
	case r.Prediction == "", r.AgainstResult && r.Example.Gold == "" && r.Verdict == Mismatch, r.Verdict == Match, r.Verdict == NoAnswer, r.Verdict == GoldError:
		return false
	case r.EX == nil && r.EM != nil:
		return !*r.EM
	}
	return true
}

func (r *Record) findCause(schema *dataset.Schema, dialect dataset.Dialect) cause.Cause {
	answer := cause.Query{SQL: r.Prediction, Dialect: cmp.Or(r.Engine, dialect)}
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
		golds = append(golds, cause.Query{SQL: sql, Dialect: dialect})
	}
	return cause.Find(schema, answer, golds...)
}
