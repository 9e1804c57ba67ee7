package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDemoRunsTwiceAlike(t *testing.T) {
	out := filepath.Join(t.TempDir(), "a demo")
	first := mustRun(t, "demo", "--out", out)
	for _, system := range []string{"illustration-careful", "illustration-hasty", "illustration-linker", "lexical"} {
		if !strings.Contains(first, system) || !strings.Contains(contentOf(t, filepath.Join(out, "report.html")), system) {
			t.Errorf("%s is not in both the report and:\n%s", system, first)
		}
	}
	if !strings.HasPrefix(contentOf(t, filepath.Join(out, "labels.parquet")), "PAR1") {
		t.Error("the training data is not Parquet")
	}
	if second := mustRun(t, "demo", "--out", out); second != first {
		t.Errorf("the second run printed:\n%s\nand the first:\n%s", second, first)
	}
}

func TestDemoLeavesAnotherFolderAlone(t *testing.T) {
	mine := filepath.Join(t.TempDir(), "questions.jsonl")
	if err := os.WriteFile(mine, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, stderr, status := run(t, "demo", "--out", filepath.Dir(mine)); status != 1 || contentOf(t, mine) != "mine" {
		t.Errorf("got status %d: %s", status, stderr)
	}
}
