package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/evaluate"
	"textsql/ingest/sample"
)

func evalSample(t *testing.T) sample.Paths {
	t.Helper()
	paths, err := sample.Write(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestEvalPrintsATableAndWritesARun(t *testing.T) {
	paths, out := evalSample(t), filepath.Join(t.TempDir(), "run")
	stdout := mustRun(t, append([]string{"eval", paths.Questions, "--rule", "bird", "--out", out}, paths.Predictions...)...)
	for _, want := range []string{"careful", "hasty", "bird", "Strict EX", "ROC-AUC"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q in:\n%s", want, stdout)
		}
	}
	stored, err := evaluate.ReadRun(out)
	if err != nil {
		t.Fatal(err)
	}
	// The questions, three databases and three prediction files.
	if record := stored.Provenance; len(record.Inputs) != 7 || record.Engines["sqlite"] == "" || record.Options["timeout"] != "30s" {
		t.Errorf("the provenance is %+v", record)
	}
	if stored.Examples[0].GoldResult == nil || stored.Systems[0].Records[0].Result == nil {
		t.Error("the first rows are not stored")
	}
}

func TestEvalJSONLines(t *testing.T) {
	paths := evalSample(t)
	lines := strings.Split(strings.TrimSpace(mustRun(t, "eval", paths.Questions, paths.Predictions[0], paths.Predictions[1], "--limit", "5", "--jsonl")), "\n")
	if len(lines) != 10 {
		t.Fatalf("%d lines", len(lines))
	}
	var record map[string]any
	if err := json.Unmarshal([]byte(lines[9]), &record); err != nil {
		t.Fatal(err)
	}
	for _, field := range []string{"system", "index", "verdict", "reason", "ex", "ex_strict", "lfa", "soft_f1"} {
		if record[field] == nil {
			t.Errorf("no %s in %s", field, lines[9])
		}
	}
}

func TestEvalRefusals(t *testing.T) {
	paths, foreign := evalSample(t), t.TempDir()
	short := filepath.Join(t.TempDir(), "short.sql")
	for path, content := range map[string]string{short: strings.Repeat("SELECT 1\n", 59), filepath.Join(foreign, evaluate.ManifestFile): "{}"} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		arguments []string
		status    int
		want      []string
	}{
		{[]string{short}, 1, []string{"short.sql", "59", "60"}},
		{[]string{"--rule", "loose"}, 2, []string{"unknown rule"}},
		{[]string{"--timeout", "0s"}, 2, []string{"--timeout"}},
		{[]string{"--dialect", "mysql"}, 1, []string{"MySQL", "--engine"}},
		{[]string{"--engine", "postgres"}, 1, []string{"URL"}},
		{[]string{"--out", filepath.Dir(paths.Questions)}, 1, []string{"not empty"}},
		{[]string{"--out", foreign}, 1, []string{"did not write"}},
	} {
		stdout, stderr, status := run(t, append([]string{"eval", paths.Questions, paths.Predictions[0]}, test.arguments...)...)
		for _, want := range test.want {
			if status != test.status || stdout != "" || !strings.Contains(stderr, want) {
				t.Errorf("%v: status %d, stdout %q, stderr %q", test.arguments, status, stdout, stderr)
			}
		}
	}
}

func TestEvalPrintsOneLaTeXTable(t *testing.T) {
	paths := evalSample(t)
	stdout := mustRun(t, append([]string{"eval", paths.Questions, "--format", "latex", "--by", "database"}, paths.Predictions...)...)
	if strings.Count(stdout, `\begin{tabular}`) != 1 || !strings.Contains(stdout, "careful") {
		t.Errorf("got:\n%s", stdout)
	}
}

func TestUnknownEngineIsAUsageError(t *testing.T) {
	if _, stderr, status := run(t, "eval", "dev.json", "mine.sql", "--engine", "mine"); status != 2 {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestAnEmptyShardMergesWithTheOthers(t *testing.T) {
	paths := evalSample(t)
	t.Chdir(t.TempDir())
	eval := []string{"eval", paths.Questions, paths.Predictions[0], "--limit", "2", "--out"}
	mustRun(t, append(eval, "whole")...)
	for _, shard := range []string{"0", "1", "2"} {
		mustRun(t, append(eval, shard, "--shard", shard+"/3")...)
	}
	if merged, whole := mustRun(t, "report", "0", "1", "2"), mustRun(t, "report", "whole"); merged != whole {
		t.Errorf("got:\n%s\nwant:\n%s", merged, whole)
	}
}
