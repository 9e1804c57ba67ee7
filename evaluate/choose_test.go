package evaluate

import (
	"math"
	"testing"
)

func TestChoose(t *testing.T) {
	for name, c := range map[string]struct {
		candidates []Candidate
		vote       bool
		want       int
	}{
		"none is usable":      {[]Candidate{{}, {Score: 1}}, false, 0},
		"the first that runs": {[]Candidate{{}, {Usable: true}, {Usable: true}}, false, 1},
		"the highest score":   {[]Candidate{{}, {Usable: true, Score: -3}, {Usable: true, Score: -2}}, false, 2},
		"failures have no vote": {
			[]Candidate{{SQL: "a"}, {SQL: "a"}, {SQL: "a", Usable: true}, {SQL: "b", Usable: true}, {SQL: "b", Usable: true}}, true, 3,
		},
	} {
		if c.vote {
			CountVotes(c.candidates)
		}
		if got := Choose(c.candidates); got != c.want {
			t.Errorf("%s: chose %d, want %d", name, got, c.want)
		}
	}
}

func TestPassChanceEqualsACountOfAllDraws(t *testing.T) {
	// Of the 10 pairs among these, 3 hold no right one; of the 10 triples, 1.
	right := []bool{false, true, false, false, true}
	for k, want := range map[int]float64{1: 0.4, 2: 0.7, 3: 0.9, 4: 1, 9: 1} {
		if got := passChance(right, k); math.Abs(got-want) > 1e-12 {
			t.Errorf("pass@%d is %v, want %v", k, got, want)
		}
	}
}
