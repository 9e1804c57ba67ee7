package evaluate

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"textsql/ingest"
	"textsql/internal/testenv"
)

func TestListsEqualARecountInPython(t *testing.T) {
	lists := testenv.Data(t, "linkers/RSL-SQL/main_result/BIRD_DEV/gpt-4o/step1/LLM.json")
	out := filepath.Join(t.TempDir(), "run")
	run := scoreFiles(t, testenv.Data(t, "bird/dev.json"), ingest.Options{}, Options{Out: out}, lists)
	recount := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/recount_links.py", lists, testenv.Data(t, "bird/dev_tables.json"), filepath.Join(out, examplesFile))
	var want struct {
		Scores map[Metric]float64
		Missed [][]string
	}
	check(t, json.Unmarshal(must(recount.Output()), &want))
	records := must(ReadRun(out)).Systems[0].Records
	for i, record := range records {
		if !slices.Equal(record.LinksMissed, want.Missed[i]) {
			t.Errorf("example %d misses %q, want %q", i, record.LinksMissed, want.Missed[i])
		}
	}
	scores := run.SummarizeQuickly(records).Scores
	for metric, value := range want.Scores {
		if math.Abs(scores[metric].Value-value) > 1e-12 {
			t.Errorf("%s is %v, want %v", metric, scores[metric].Value, value)
		}
	}
	if scores[ROCAUC].Count+scores[PRAUC].Count > 0 || LinkCurve(records) != nil {
		t.Errorf("lists have a curve: %v", scores)
	}
}

func TestShapesOfLists(t *testing.T) {
	f := newFixture(t)
	writeFiles(t, f.folder, "dev.json", `[{"question_id": 0, "db_id": "db", "question": "Which?", "evidence": "", "SQL": "SELECT a FROM t WHERE b > 0"}]`)
	score := func(entry string, selecting ingest.Options) string {
		writeFiles(t, f.folder, "linker.json", "["+entry+"]")
		run, err := tryFiles(t, filepath.Join(f.folder, "dev.json"), selecting, Options{}, filepath.Join(f.folder, "linker.json"))
		if err != nil {
			return err.Error()
		}
		record := run.Systems[0].Records[0]
		if record.LinkOutcome == nil {
			return "no links"
		}
		_, extra := record.LinkErrors(DefaultLinkThreshold)
		return fmt.Sprint(record.LinksMissed, record.TablesMissed, extra)
	}
	cases := map[string]string{
		`{"tables": ["t"], "columns": ["t.a", "t.invented"]}`:        "[t.b] [] [t.invented]",
		`{"tables": [], "columns": []}`:                              "[t.a t.b] [t] []",
		`{"first": ["t.a"], "second": ["t.b"]}`:                      "could be in any of first, second",
		`{"tables": ["t"]}`:                                          "[] []",
		`{"extracted_schema": {"t": "keep_all"}}`:                    "[] []",
		`{"extracted_schema": {"t": "drop_all"}}`:                    "[t.a t.b] [t] []",
		`{"columns": ["other.a"]}`:                                   "no item in the lists",
		`{"sql": "SELECT a FROM t", "columns": ["a"]}`:               "no links",
		`{"query": "SELECT a FROM t WHERE b > 0", "tags": ["easy"]}`: "no links",
		`{"columns": ["t.a", "t.b", "invented"]}`:                    "[] [] [invented]",
		`{"candidates": ["I cannot say."]}`:                          "no links",
	}
	for entry := range strings.Lines(string(must(os.ReadFile("testdata/link_lists.jsonl")))) {
		cases[entry] = "[] [] []"
	}
	for entry, want := range cases {
		if got := score(entry, ingest.Options{}); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", entry, got, want)
		}
	}
	if got := score(`{"first": {"t": ["a"]}, "second": {"t": ["b"]}}`, ingest.Options{PredictionField: "second"}); got != "[t.a] [] []" {
		t.Errorf("with a named field: got %s", got)
	}
}
