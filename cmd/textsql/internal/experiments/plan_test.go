package experiments

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each case of testdata/mistakes.yaml has a comment with its error on the line that is wrong.
func TestMistakesHaveTheirLine(t *testing.T) {
	content, err := os.ReadFile("testdata/mistakes.yaml")
	check(t, err)
	w := newWorkspace(t)
	for text := range strings.SplitSeq(string(content), "---\n") {
		text = "datasets:\n  sample: questions.jsonl\n" + text
		before, want, _ := strings.Cut(text, " # ")
		want, _, _ = strings.Cut(want, "\n")
		want = fmt.Sprintf("e.yaml: line %d: %s", 1+strings.Count(before, "\n"), want)
		if _, err := w.plan(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestVariablesAndProfiles(t *testing.T) {
	w := newWorkspace(t)
	_, err := w.plan(`
variables: {limit: null, wait: 1s, base: {name: small, rate: 0.1}, models: [$base, {name: large, rate: 0.2}]}
profiles: {quick: {limit: 3, models: $base}}
datasets: {sample: {path: questions.jsonl, limit: $limit, only-db: [bookshop, college]}}
systems:
  - name: $model for $$5
    grid: {model: $models}
    train: {method: jolt, dataset: sample, model: "org/${model}.v1", learning-rate: $model.rate}
    predict: {method: jolt, model: $train}
    eval: {timeout: $wait}
`)
	check(t, err)
	plan, _, _ := textsql(t, "run", w.path("e.yaml"), "--plan", "--out", w.path("out"))
	wantAll(t, plan, "Cells: 2.", "large for $5", "questions.jsonl --only-db=bookshop --only-db=college --model=org/large.v1 --learning-rate=0.2",
		"--model="+w.path("out", "steps", "train-"))
	plan, _, _ = textsql(t, "run", w.path("e.yaml"), "--plan", "--profile", "quick", "--set", "wait=9s")
	wantAll(t, plan, "Cells: 1.", "--limit=3", "--timeout=9s", filepath.Join("out", "e-quick"))
	_, stderr, _ := textsql(t, "run", w.path("e.yaml"), "--set", "limits=1")
	wantAll(t, stderr, `no variable "limits" to set; the file has base, limit, models, wait`)
}

func TestOnlyFlagsThatDecideAnswersTellStepsApart(t *testing.T) {
	w := newWorkspace(t)
	for flag, steps := range map[string]int{"model": 2, "llm": 2, "seed": 2, "concurrency": 1} {
		_, err := w.plan(`
datasets: {sample: questions.jsonl}
systems: [{name: a, grid: {value: [1, 2]}, predict: {method: direct, ` + flag + `: $value}}]`)
		check(t, err)
		if plan, _, _ := textsql(t, "run", w.path("e.yaml"), "--plan"); strings.Count(plan, "textsql predict") != steps {
			t.Errorf("two values of %s should give %d steps:\n%s", flag, steps, plan)
		}
	}
}

// A plan is made only if every step's flags are real, and every table's labels and metrics.
func TestThePapersPlan(t *testing.T) {
	for _, test := range []struct {
		name, profile string
		// The number of distinct steps of a kind shows that cells share what they should.
		kind  string
		count int
	}{
		// On each of two sets: two models, five ablations and four shares; and two baselines on Spider.
		{"jolt-sql", "", "train", 24},
		{"jolt-sql", "cpu", "train", 9},
		{"dialect-sql", "", "bootstrap", 2},
		{"dialect-sql", "cpu", "bootstrap", 1},
		{"schemaless", "", "train", 2},
		{"schemaless", "cpu", "train", 1},
	} {
		plan, stderr, status := textsql(t, "run", "../../../../experiments/"+test.name+".yaml", "--plan", "--profile", test.profile, "--set", "data="+t.TempDir())
		if got := strings.Count(plan, "textsql "+test.kind+" "); status != 0 || got != test.count {
			t.Errorf("%+v: %d steps; %s", test, got, stderr)
		}
	}
}
