package evaluate

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"testing"

	"textsql/internal/atomicfile"
)

const pinsFile = "testdata/versions.json"

var addPins = flag.Bool("pin", false, "add the verdicts of new cases and versions to "+pinsFile)

// pins holds, for each version of a rule, its verdict on each case. A pin is added, and never changed.
type pins map[string]map[string]Verdict

func readPins(t *testing.T) (all pins) {
	check(t, json.Unmarshal(must(os.ReadFile(pinsFile)), &all))
	return all
}

func (p pins) check(t *testing.T, rule Rule, input string, verdict Verdict) {
	t.Helper()
	version, key := fmt.Sprint(rule, " ", rule.Version()), fmt.Sprintf("%.4x", sha256.Sum256([]byte(input)))
	switch pinned, known := p[version][key]; {
	case known && pinned != verdict:
		t.Errorf("%s gave %s, and now gives %s: raise the rule's version", version, pinned, verdict)
	case !known && !*addPins:
		t.Errorf("%s has no verdict on this case yet: run the test with -pin", version)
	case p[version] == nil:
		p[version] = map[string]Verdict{key: verdict}
	default:
		p[version][key] = verdict
	}
}

func (p pins) save(t *testing.T) {
	if *addPins && !t.Failed() {
		check(t, atomicfile.WriteJSON(pinsFile, p))
	}
}

func TestShardsOfOtherVersionsAreRefused(t *testing.T) {
	run := must(newFixture(t, "SELECT 1", "SELECT 1").evaluate(t.Context(), Options{Rule: BIRD}))
	if run.StrictVersion != Strict.Version() || run.Extraction.Name == "" || run.Extraction.Version == 0 {
		t.Errorf("the run stores %d and %v", run.StrictVersion, run.Extraction)
	}
	for i, age := range []func(*Run){
		func(r *Run) { r.RuleVersion-- }, func(r *Run) { r.StrictVersion = 0 }, func(r *Run) { r.Extraction.Version-- }, func(r *Run) { r.WitnessVersion++ },
	} {
		first, second := *run, *run
		first.Shard, second.Shard = Shard{Index: 0, Count: 2}, Shard{Index: 1, Count: 2}
		age(&second)
		if err := checkShards([]*Run{&first, &second}); err == nil {
			t.Errorf("difference %d passed", i)
		}
	}
}
