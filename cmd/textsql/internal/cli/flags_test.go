package cli

import (
	"encoding/json"
	"testing"
	"time"
)

func TestParseTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "0.5": 500 * time.Millisecond, "2m": 2 * time.Minute, "0": 0, "-1s": 0, "NaN": 0, "soon": 0,
	} {
		if got, err := parseTimeout(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s gives %v and %v, want %v", text, got, err, want)
		}
	}
}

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
