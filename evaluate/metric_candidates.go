package evaluate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The metrics of an answer that has candidates. See also PassAt.
const (
	EXFirst Metric = "ex_first"
	EXVote  Metric = "ex_vote"
)

const passPrefix = "pass@"

func init() {
	define(Definition{
		Name: EXFirst, Title: "First", Usual: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "EX of the first candidate.",
		value: func(r *Record) (float64, bool) {
			if len(r.EXCandidates) == 0 {
				return 0, false
			}
			return fraction(r.EXCandidates[0]), true
		},
	}, Definition{
		Name: EXVote, Title: "Vote", Usual: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "EX of the candidate with the commonest result.",
		value:   func(r *Record) (float64, bool) { return optional(r.EXVote, fraction) },
	})
}

// PassAt names the metric pass@k. There is one for every k, so Metrics lists none.
func PassAt(k int) Metric { return Metric(passPrefix + strconv.Itoa(k)) }

// passDefinition returns the zero Definition for any name but one of PassAt.
func passDefinition(name Metric) Definition {
	digits, found := strings.CutPrefix(string(name), passPrefix)
	if !found {
		return Definition{}
	}
	k, err := strconv.Atoi(digits)
	if err != nil || k < 1 || name != PassAt(k) {
		return Definition{}
	}
	return Definition{
		Name: name, Title: "Pass@" + digits, interval: meanOfChances, test: testChances,
		Meaning: fmt.Sprintf("the chance that a draw of %d of the candidates holds a right one.", k),
		value:   func(r *Record) (float64, bool) { return passChance(r.EXCandidates, k), len(r.EXCandidates) > 0 },
	}
}

func allOrNothing(values []float64) bool {
	return !slices.ContainsFunc(values, func(value float64) bool { return value != 0 && value != 1 })
}

// meanOfChances has Wilson's interval where all chances are 0 or 1, as when all candidates are drawn.
func meanOfChances(values []float64) Score {
	if allOrNothing(values) {
		return shareOfHits(values)
	}
	return meanOfShares(values)
}

func testChances(first, second []float64) Comparison {
	if allOrNothing(first) && allOrNothing(second) {
		return mcNemarTest(first, second)
	}
	return PairedTTest(first, second)
}

// passChance is the unbiased estimate of Chen et al. (2021). Of fewer than k candidates, all are drawn.
func passChance(right []bool, k int) float64 {
	wrong := 0.0
	for _, hit := range right {
		wrong += fraction(!hit)
	}
	allWrong := 1.0
	for drawn := range min(k, len(right)) {
		allWrong *= max(0, wrong-float64(drawn)) / float64(len(right)-drawn)
	}
	return 1 - allWrong
}

// MostCandidates returns the largest k for which the records have a pass@k.
func MostCandidates(records []Record) (most int) {
	for i := range records {
		most = max(most, len(records[i].EXCandidates))
	}
	return most
}

// VoteAt returns EX of the vote among the first k candidates, for k from 1.
func VoteAt(records []Record, k int) Score {
	var values []float64
	for i := range records {
		if votes := records[i].EXVoteAt; len(votes) > 0 {
			values = append(values, fraction(votes[min(k, len(votes))-1]))
		}
	}
	return shareOfHits(values)
}
