package cli

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/evaluate"
)

func TestEvalStoresTheDigestOfStandardInput(t *testing.T) {
	paths, out := evalSample(t), filepath.Join(t.TempDir(), "run")
	content, err := os.ReadFile(paths.Predictions[0])
	if err != nil {
		t.Fatal(err)
	}
	input := os.Stdin
	t.Cleanup(func() {
		os.Stdin.Close()
		os.Stdin = input
	})
	if os.Stdin, err = os.Open(paths.Predictions[0]); err != nil {
		t.Fatal(err)
	}
	mustRun(t, "eval", paths.Questions, "-", "--out", out)
	stored, err := evaluate.ReadRun(out)
	if err != nil {
		t.Fatal(err)
	}
	if first := stored.Provenance.Inputs[0]; first.Path != "-" || first.SHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) {
		t.Errorf("the first input is %+v", first)
	}
}

func TestAGoldFileHasNoQuestionsToAskOrTrainOn(t *testing.T) {
	folder := t.TempDir()
	golds, out := filepath.Join(folder, "gold.sql"), filepath.Join(folder, "out.jsonl")
	if err := os.WriteFile(golds, []byte("SELECT 1\td\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"predict --method lexical", "labels", "train jolt", "train schemaless"} {
		if _, stderr, status := run(t, append(strings.Fields(command), golds, "--out", out)...); status == 0 || !strings.Contains(stderr, "has no question") {
			t.Errorf("%s: status %d: %s", command, status, stderr)
		}
	}
}
