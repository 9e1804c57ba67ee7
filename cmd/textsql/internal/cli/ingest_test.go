package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/ingest/sample"
)

func TestIngestThenExport(t *testing.T) {
	folder := t.TempDir()
	paths, err := sample.Write(t.Context(), filepath.Join(folder, "sample"))
	if err != nil {
		t.Fatal(err)
	}
	stored, submission := filepath.Join(folder, "stored"), filepath.Join(folder, "predict.json")
	for _, test := range []struct {
		arguments []string
		status    int
		want      string
	}{
		{[]string{"ingest", paths.Questions, "--limit", "2", "--out", stored}, 0, "Wrote 2 examples and 1 schemas"},
		{[]string{"export", stored, paths.Predictions[0], "--format", "bird", "--out", submission}, 0, "Wrote 2 predictions"},
		{[]string{"export", stored, submission}, 0, `{"index":1,"sql":"`},
		{[]string{"export", paths.Questions, submission}, 1, "2 predictions for 60 examples"},
		{[]string{"export", stored, submission, "--out", submission}, 1, "also an input"},
		{[]string{"ingest", paths.Questions, "--out", folder}, 1, "is not empty"},
		{[]string{"export", stored, submission, "--format", "xml"}, 2, "use spider, bird or jsonl"},
		{[]string{"ingest", paths.Questions, "--out", stored, "--dialect", "cobol"}, 2, "unknown dialect"},
		{[]string{"ingest", paths.Questions, "--out", stored, "--limit", "-1"}, 2, "--limit"},
		{[]string{"ingest", paths.Questions}, 2, `"out"`},
	} {
		var output strings.Builder
		if status := Run(t.Context(), test.arguments, &output, &output); status != test.status || !strings.Contains(output.String(), test.want) {
			t.Errorf("%v: status %d and %q, want %d and %q", test.arguments, status, output.String(), test.status, test.want)
		}
	}
	if content, err := os.ReadFile(submission); err != nil || !strings.Contains(string(content), "----- bird -----") {
		t.Errorf("the submission is %q, %v", content, err)
	}
}
