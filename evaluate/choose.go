package evaluate

import (
	"context"
	"slices"

	"textsql/engine"
)

// A Candidate is one of the queries that a method has for a question.
type Candidate struct {
	SQL string
	// Usable says that the query ran or, without a database, is not known to fail.
	Usable bool
	// Score is a model's own or a count of votes. Where all are equal, the first usable candidate is chosen.
	Score float64
	// Result holds the rows for CountVotes. It is nil without a database.
	Result *engine.Result
}

// Choose returns the position of the usable candidate with the highest score, and
// the earliest of equals. If none is usable, it returns 0.
func Choose(candidates []Candidate) int {
	chosen := 0
	for i, candidate := range candidates {
		if candidate.Usable && (!candidates[chosen].Usable || candidate.Score > candidates[chosen].Score) {
			chosen = i
		}
	}
	return chosen
}

// CountVotes scores each candidate by the usable ones, itself included, that have its text or its rows.
func CountVotes(candidates []Candidate) { countAmong(candidates, groupByResult(candidates)) }

// groupByResult lists the positions of the usable candidates that agree, in order.
func groupByResult(candidates []Candidate) [][]int {
	// Each is compared with the first of every group only, since results may be large.
	var groups [][]int
	for i, candidate := range candidates {
		if !candidate.Usable {
			continue
		}
		group := slices.IndexFunc(groups, func(members []int) bool { return candidates[members[0]].agrees(candidate) })
		if group < 0 {
			group = len(groups)
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], i)
	}
	return groups
}

// countAmong takes groups that may reach beyond the candidates, and leaves those members out.
func countAmong(candidates []Candidate, groups [][]int) {
	for i := range candidates {
		candidates[i].Score = 0
	}
	for _, members := range groups {
		votes, _ := slices.BinarySearch(members, len(candidates))
		for _, i := range members[:votes] {
			candidates[i].Score = float64(votes)
		}
	}
}

func (c Candidate) agrees(other Candidate) bool {
	if c.SQL == other.SQL {
		return true
	}
	if c.Result == nil || other.Result == nil {
		return false
	}
	comparison := Judge{Rule: Strict}.newComparison(c.Result, other.Result)
	comparison.terse = true
	return comparison.sameShape() && comparison.outcome(false).Verdict == Match
}

// scoreCandidates gives the record the verdicts on its candidates and on their vote,
// which goes by the rows of the queries as they are written, and never by the gold.
func (x *scorer) scoreCandidates(ctx context.Context, record *Record, queries []string) error {
	return record.vote(queries, func(sql string) (Candidate, bool, error) {
		ran, err := x.judge(Strict).run(ctx, x.database, sql)
		if err != nil {
			return Candidate{}, false, err
		}
		outcome, err := x.gold.check(ctx, x.database, sql, true)
		if err == nil {
			outcome, err = x.confirm(ctx, sql, outcome)
		}
		return Candidate{SQL: sql, Usable: ran.failure == nil, Result: ran.result}, outcome.Verdict == Match, err
	})
}

// vote calls try once for each distinct query, to run it and to tell whether it is right.
func (r *Record) vote(queries []string, try func(sql string) (Candidate, bool, error)) (err error) {
	candidates := make([]Candidate, len(queries))
	right := make([]bool, len(queries))
	for i, sql := range queries {
		if earlier := slices.Index(queries, sql); earlier < i {
			candidates[i] = candidates[earlier]
			right[i] = right[earlier]
		} else if candidates[i], right[i], err = try(sql); err != nil {
			return err
		}
	}
	groups := groupByResult(candidates)
	for last := range candidates {
		voters := candidates[:last+1]
		countAmong(voters, groups)
		r.EXVoteAt = append(r.EXVoteAt, right[Choose(voters)])
	}
	r.EXCandidates = right
	r.EXVote = new(r.EXVoteAt[len(candidates)-1])
	return nil
}
