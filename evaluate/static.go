package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"textsql/dataset"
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

// A linking is what has been seen of one system's link scores. It is nil for a system that gives none.
type linking struct {
	known   atomic.Bool
	unknown atomic.Pointer[string]
}

func newLinking(predictions []dataset.Prediction) *linking {
	if !slices.ContainsFunc(predictions, func(prediction dataset.Prediction) bool { return prediction.LinkScores != nil }) {
		return nil
	}
	return new(linking)
}

// checkLinking keeps items that are spelled in another way from passing for a linker that finds nothing.
func (e *evaluation) checkLinking() error {
	for s, seen := range e.linking {
		if seen != nil && !seen.known.Load() && seen.unknown.Load() != nil {
			return fmt.Errorf("no item in the link_scores of %s is in a schema, such as %q: name columns as table.column", e.run.Systems[s].Name, *seen.unknown.Load())
		}
	}
	return nil
}

// scoreLinks gives every item of the schema a score, so that a system cannot
// raise its recall by leaving out the items or the examples that it missed.
func (e *evaluation) scoreLinks(ctx context.Context, position int) error {
	example := e.run.Examples[position]
	var schema *dataset.Schema
	for s, system := range e.run.Systems {
		if e.linking[s] == nil {
			continue
		}
		if schema == nil {
			var err error
			if schema, err = e.source.Schema(ctx, example.DatabaseID); err != nil {
				return err
			}
			if example.GoldLinks, err = sqlparse.Links(example.Gold, schema, e.source.Dialect); err != nil {
				e.warn("link metrics leave out example %d, whose gold cannot be linked: %v", example.Index, err)
				return nil
			}
		}
		items := sqlparse.Items(schema)
		scores := make(map[string]float64, len(items))
		for _, item := range items {
			scores[item] = 0
		}
		for item, score := range e.predictions[s][position].LinkScores {
			item = strings.ToLower(item)
			if _, known := scores[item]; known {
				e.linking[s].known.Store(true)
			} else {
				e.linking[s].unknown.Store(&item)
				e.warn("%s scores items that are not in the schema; they count as false links", system.Name)
			}
			scores[item] = score
		}
		system.Records[position].LinkScores = scores
	}
	return nil
}
