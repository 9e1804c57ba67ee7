package predict

import (
	"textsql/engine"
	"textsql/evaluate"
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
func CountVotes(candidates []Candidate) {
	for i, one := range candidates {
		candidates[i].Score = 0
		for _, other := range candidates {
			if one.Usable && other.Usable && one.agrees(other) {
				candidates[i].Score++
			}
		}
	}
}

func (c Candidate) agrees(other Candidate) bool {
	if c.SQL == other.SQL {
		return true
	}
	return c.Result != nil && other.Result != nil && evaluate.Compare(evaluate.Strict, c.Result, other.Result, false).Verdict == evaluate.Match
}
