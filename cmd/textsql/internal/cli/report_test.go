package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/ingest/sample"
)

func TestReport(t *testing.T) {
	t.Chdir(t.TempDir())
	paths, err := sample.Write(t.Context(), "sample")
	if err != nil {
		t.Fatal(err)
	}
	mustRun(t, append([]string{"eval", "--out", "run", paths.Questions}, paths.Predictions...)...)

	for line, want := range map[string]string{
		"":                                 "ROC-AUC",
		"--format md --metrics ex":         "| illustration-careful |    **",
		"--out -":                          "ROC-AUC",
		"--format csv":                     "System,EX,Strict EX,",
		"--format latex --caption Scores":  `\label{tab:scores}`,
		"--rows database --columns system": "bookshop",
		"--where system=illustration-hasty --metrics ex": "hasty",
		"--figure pr":                         "<svg",
		"--format html --title ex=Execution2": "<th>Execution2</th>",
	} {
		if stdout := mustRun(t, append([]string{"report", "run"}, strings.Fields(line)...)...); !strings.Contains(stdout, want) {
			t.Errorf("report %s lacks %q:\n%.2000s", line, want, stdout)
		}
	}
	for line, want := range map[string][2]string{
		"--out a.tex":              {"a.tex", `\toprule`},
		"--out a.pdf --figure roc": {"a.pdf", "%PDF"},
		"--out b/ --format html":   {"b/report.html", "<!DOCTYPE html>"},
		"--out c --format md":      {"c", "| System"},
		"--out all":                {"all/tables/results.csv", "careful"},
	} {
		mustRun(t, append([]string{"report", "run"}, strings.Fields(line)...)...)
		if content, err := os.ReadFile(filepath.FromSlash(want[0])); !strings.Contains(string(content), want[1]) {
			t.Errorf("report %s: %s lacks %q (%v)", line, want[0], want[1], err)
		}
	}
	for line, want := range map[string]struct {
		status  int
		message string
	}{
		"":                   {2, "name at least one folder"},
		"run --format docx":  {2, `unknown format "docx"`},
		"run --out a.png":    {2, "choose one with --figure"},
		"run --figure pie":   {2, `unknown kind of figure "pie"`},
		"run --where system": {2, "write LABEL=VALUE"},
		"sample":             {1, "not a folder written by eval --out"},
		"run --out sample":   {1, "is not empty"},
		"run --format csv --out run/records.jsonl":  {1, "is also an input"},
		"run --format csv --out " + paths.Questions: {1, "is also an input"},
	} {
		if _, stderr, status := run(t, append([]string{"report"}, strings.Fields(line)...)...); status != want.status || !strings.Contains(stderr, want.message) {
			t.Errorf("report %s: status %d, %s", line, status, stderr)
		}
	}
}
