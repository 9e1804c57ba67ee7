package schemaless

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"textsql/engine"
)

// A Candidate is a text that the model wrote, with its log probability.
type Candidate struct {
	Text  string  `json:"text"`
	Score float64 `json:"score"`
}

// A Restored query is runnable SQL.
type Restored struct {
	SQL string
	// WithoutRecovery is the model's likeliest valid query, with only the spelling of its values restored.
	WithoutRecovery string
	// Problem says why no candidate is a query, if so.
	Problem error
}

// Restore turns the model's candidates, likeliest first, into the best query that
// resolves against the schema. The database may be nil. The error is the database's.
func (c *Codec) Restore(ctx context.Context, database engine.Database, question string, candidates []Candidate) (Restored, error) {
	var result Restored
	var bestScore float64
	asked := c.alphabet.fold(question)
	for _, candidate := range candidates {
		s, err := c.read(candidate.Text)
		if err != nil {
			if result.SQL == "" && result.Problem == nil {
				result.Problem = fmt.Errorf("the model wrote %q, which is no query: %w", candidate.Text, err)
			}
			continue
		}
		if err := c.readDatabase(ctx, database, s.terms); err != nil {
			return Restored{}, err
		}
		score := candidate.Score
		recovered := *s
		recovered.terms = slices.Clone(s.terms)
		for i, t := range s.terms {
			if t.kind == textTerm && t.equality {
				recovered.terms[i].text = c.known(t.column).recover(t.text, asked)
				score -= c.doubt(recovered.terms[i], asked)
			}
		}
		if result.SQL == "" {
			result.WithoutRecovery = c.spelled(s, asked)
		} else if score <= bestScore {
			continue
		}
		result.SQL, result.Problem, bestScore = c.spelled(&recovered, asked), nil, score
	}
	if len(candidates) == 0 {
		result.Problem = errors.New("the model did not finish a query within the limit on tokens")
	}
	return result, nil
}

func (c *Codec) spelled(s *statement, question folded) string {
	for i, t := range s.terms {
		if t.kind == textTerm {
			s.terms[i].text = c.known(t.column).spell(t.text, question)
		}
	}
	return c.finish(s)
}
