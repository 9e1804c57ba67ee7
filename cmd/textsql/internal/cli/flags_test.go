package cli

import (
	"encoding/json"
	"testing"
)

func TestOutAndEngineMeanTheSameEverywhere(t *testing.T) {
	questions := evalSample(t).Questions
	t.Chdir(t.TempDir())
	mustRun(t, "bootstrap", questions, "--limit", "1", "--pool", "pool.db", "--engine", "sqlite")
	if stdout := mustRun(t, "pool", "export", "pool.db", "--out", "-"); !json.Valid([]byte(stdout)) {
		t.Errorf("pool export printed %q", stdout)
	}
	for _, flags := range [][]string{{"--out", "-"}, {"--out", "a.jsonl", "--engine", "mine"}} {
		if _, stderr, status := run(t, append([]string{"predict", questions, "--method", "lexical"}, flags...)...); status != 2 {
			t.Errorf("%v: status %d: %s", flags, status, stderr)
		}
	}
}
