package schemaless

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"textsql/engine"
	"textsql/evaluate"
)

// A candidate is a text that the model wrote, with its log probability.
type candidate struct {
	Text  string  `json:"text"`
	Score float64 `json:"score"`
}

// A restored query is runnable SQL.
type restored struct {
	SQL string
	// WithoutRecovery is the model's likeliest valid query, with only the spelling of its values restored.
	WithoutRecovery string
	// Problem says why no candidate is a query, if so.
	Problem error
}

// Restore turns the model's candidates, likeliest first, into the best query that
// resolves against the schema. The database may be nil. The error is the database's.
func (c *codec) Restore(ctx context.Context, database engine.Database, question string, candidates []candidate) (restored, error) {
	result := restored{Problem: errors.New("the model did not finish a query within the limit on tokens")}
	asked := c.alphabet.fold(question)
	hints := c.hints(asked.text)
	var queries []evaluate.Candidate
	for rank, candidate := range candidates {
		s, err := c.read(candidate.Text)
		if err != nil {
			if rank == 0 {
				result.Problem = fmt.Errorf("the model wrote %q, which is no query: %w", candidate.Text, err)
			}
			continue
		}
		if result.Problem != nil {
			result.WithoutRecovery = c.expanded(c.spelled(s, asked))
			result.Problem = nil
		}
		score := candidate.Score
		for _, variant := range append([]*statement{s}, c.withValueMoved(s)...) {
			if err := c.readDatabase(ctx, database, variant.terms); err != nil {
				return restored{}, err
			}
			for i, t := range variant.terms {
				if t.kind == textTerm && t.equality {
					variant.terms[i].text = c.known(t.column).vocabulary.Recover(t.text, asked.text)
				}
			}
			score -= c.penalty(variant, asked, hints)
			queries = append(queries, evaluate.Candidate{SQL: c.spelled(variant, asked), Usable: true, Score: score})
			score = candidate.Score - movedPenalty
		}
	}
	if len(queries) > 0 {
		result.SQL = c.expanded(queries[evaluate.Choose(queries)].SQL)
	}
	return result, nil
}

func (c *codec) spelled(s *statement, question folded) string {
	spelled := *s
	spelled.terms = slices.Clone(s.terms)
	for i, t := range s.terms {
		if t.kind == textTerm {
			spelled.terms[i].text = c.known(t.column).spell(t.text, question)
		}
	}
	return c.finish(&spelled)
}
