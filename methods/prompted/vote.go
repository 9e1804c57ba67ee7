package prompted

import (
	"cmp"
	"context"
	"errors"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate"
	"textsql/predict"
)

// countVotes scores the candidates by their rows. On a server, those that disagree may only
// have seen other rows or another clock, so they run again in one snapshot.
func countVotes(ctx context.Context, request predict.Request, candidates []evaluate.Candidate) error {
	evaluate.CountVotes(candidates)
	voters := 0
	for _, candidate := range candidates {
		if candidate.Usable {
			voters++
		}
	}
	if request.Open == nil || request.Dialect == dataset.SQLite || int(candidates[evaluate.Choose(candidates)].Score) == voters {
		return nil
	}
	database, err := request.Open(ctx)
	if err != nil {
		return err
	}
	defer database.Close()
	return engine.InSnapshot(ctx, database, func(view engine.Database) error {
		results := map[string]*engine.Result{}
		for i, candidate := range candidates {
			if candidate.Usable && results[candidate.SQL] == nil {
				result, err := view.Query(ctx, candidate.SQL, request.Limits)
				if errors.Is(err, engine.ErrUnavailable) || ctx.Err() != nil {
					return err
				}
				// A query that fails only now keeps its earlier rows.
				results[candidate.SQL] = cmp.Or(result, candidate.Result)
			}
			candidates[i].Result = results[candidate.SQL]
		}
		evaluate.CountVotes(candidates)
		return nil
	})
}
