package evaluate

import (
	"cmp"
	"context"
	"fmt"

	"textsql/evaluate/exactmatch"
	"textsql/internal/lazy"
	"textsql/sqlparse"
)

// scoreTexts fills in everything that needs no query to run.
func (e *evaluation) scoreTexts(ctx context.Context) error {
	var grammars lazy.Map[string, *exactmatch.Schema]
	hasExactMatch := e.Rule.isSpider() || e.source.Reports(string(EM))
	return forEach(ctx, e.Workers, len(e.run.Examples), func(ctx context.Context, position int) error {
		example := e.run.Examples[position]
		example.Features = features(example.Gold, e.source.Dialect)
		var golds [][]sqlparse.Token
		for _, gold := range example.golds() {
			golds = append(golds, logicalForm(gold, e.source.Dialect))
		}
		for s, system := range e.run.Systems {
			record := &system.Records[position]
			record.compareForms(golds, logicalForm(record.Prediction, e.source.Dialect))
			if system.Engine == "" {
				record.explainSilence(e.predictions[s][position])
			}
		}
		if e.source.Reports("breakdown") {
			gold := readParts(example.Gold, e.source.Dialect)
			for _, system := range e.run.Systems {
				record := &system.Records[position]
				record.Breakdown = breakdown(gold, readParts(record.Prediction, e.source.Dialect))
			}
		}
		if hasExactMatch {
			grammar, err := grammars.Get(example.DatabaseID, func() (*exactmatch.Schema, error) { return e.grammar(ctx, example.DatabaseID) })
			if err != nil {
				return err
			}
			e.matchExactly(grammar, position)
		}
		return e.scoreLinks(ctx, position)
	})
}

// grammar returns Spider's grammar for a db_id.
func (e *evaluation) grammar(ctx context.Context, id string) (*exactmatch.Schema, error) {
	schema, err := e.source.Schema(ctx, id)
	if err != nil {
		return nil, err
	}
	listed, err := e.source.ListedSchema(id)
	return exactmatch.NewSchema(schema, cmp.Or(listed, schema)), err
}

// matchExactly sets the example's hardness and each system's exact set match.
func (e *evaluation) matchExactly(grammar *exactmatch.Schema, position int) {
	example := e.run.Examples[position]
	var golds []*exactmatch.Gold
	for _, sql := range example.golds() {
		if gold, err := grammar.Gold(sql); err == nil {
			golds = append(golds, gold)
		}
	}
	if len(golds) == 0 {
		e.warn("EM and hardness leave out the examples whose gold is outside Spider's grammar")
		return
	}
	example.Hardness = golds[0].Hardness
	for _, system := range e.run.Systems {
		record := &system.Records[position]
		result := golds[0].Match(record.Prediction)
		for _, gold := range golds[1:] {
			if other := gold.Match(record.Prediction); other.Match {
				result = other
			}
		}
		record.EM, record.EMReason, record.EMComponents = new(result.Match), result.Reason, make(map[string]Component, len(exactmatch.Names))
		for i, name := range exactmatch.Names {
			record.EMComponents[name] = Component(result.Components[i])
		}
		if system.Engine == "" && record.Verdict != NoAnswer && e.source.Reports(string(EM)) {
			// Without a database, the benchmark's own metric on text gives the verdict.
			record.Verdict, record.Reason = Mismatch, result.Reason
			if result.Match {
				record.Verdict = Match
			}
		}
	}
}

// compareForms sets LFA, and the verdict where no engine will give one.
func (r *Record) compareForms(golds [][]sqlparse.Token, predicted []sqlparse.Token) {
	for _, gold := range golds {
		r.LFA = r.LFA || sameLogicalForm(gold, predicted)
	}
	switch {
	case r.Engine != "":
	case r.LFA:
		r.Verdict = Match
	case len(predicted) == 0:
		r.Verdict, r.Reason = NoAnswer, noSQL
	default:
		r.Verdict, r.Reason = Mismatch, firstDifference(golds[0], predicted)
	}
}

func firstDifference(gold, predicted []sqlparse.Token) string {
	at := 0
	for at < len(gold) && at < len(predicted) && sameLogicalForm(gold[at:at+1], predicted[at:at+1]) {
		at++
	}
	describe := func(tokens []sqlparse.Token) string {
		if at == len(tokens) {
			return "nothing"
		}
		return shorten(tokens[at].Text, cellLength)
	}
	return fmt.Sprintf("token %d is %s where the gold has %s", at+1, describe(predicted), describe(gold))
}
