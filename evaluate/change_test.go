package evaluate

import "testing"

func TestTheGateOfALinkerIsWhatItMisses(t *testing.T) {
	linker := func(missed ...string) System {
		return System{Records: []Record{{Verdict: NoAnswer, LinkScores: map[string]float64{}, LinkOutcome: &LinkOutcome{LinksMissed: missed}}}}
	}
	if change := must(newChange(linker(), linker("t.a"), CompareOptions{MaxDrop: new(1.0)})); !change.Failed {
		t.Errorf("the gate passed on %s", change.Metric)
	}
}
