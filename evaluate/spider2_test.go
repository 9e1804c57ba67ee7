package evaluate

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testenv"
)

type spider2Score struct {
	ID            string `json:"instance_id"`
	Score         int
	DB, File, CSV string
	Mutation      string
}

func expectedLines[T any](t *testing.T, path ...string) (values []T) {
	t.Helper()
	for line := range strings.Lines(string(must(os.ReadFile(testenv.Data(t, append([]string{"expected"}, path...)...))))) {
		var value T
		check(t, json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

func writeFiles(t *testing.T, folder string, namesAndContents ...string) string {
	t.Helper()
	for pair := range slices.Chunk(namesAndContents, 2) {
		path := filepath.Join(folder, pair[0])
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, []byte(pair[1]), 0o666))
	}
	return folder
}

func tryFiles(t *testing.T, questions string, selecting ingest.Options, options Options, paths ...string) (*Run, error) {
	t.Helper()
	source := must(ingest.Open(t.Context(), questions, selecting))
	defer source.Close()
	return EvaluateFiles(t.Context(), source, paths, options)
}

func TestSpider2EqualsTheOfficialScorer(t *testing.T) {
	gold := testenv.Data(t, "spider2-lite/evaluation_suite/gold")
	read := func(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }
	published := testenv.Data(t, "predictions/spider2-lite/o1-preview-lite-2.1")
	for _, test := range []struct {
		name, extension string
		passes          int
		content         func(spider2Score) string
	}{
		{"o1-preview-lite-2.1.csv-mode", ".csv", 50, func(s spider2Score) string { return read(published, s.ID+".csv") }},
		{"o1-preview-lite-2.1.sql-mode", ".sql", 14, func(s spider2Score) string { return read(published+"-sql", s.ID+".sql") }},
		{"gold-sql", ".sql", 5, func(s spider2Score) string { return read(gold, "sql", s.ID+".sql") }},
		{"gold-csv", ".csv", -1, func(s spider2Score) string { return read(gold, "exec_result", s.File) }},
		{"mutations", ".csv", 609, func(s spider2Score) string { return s.CSV }},
	} {
		// The nth answer to each question goes to the nth system.
		var folders []string
		answers := map[string][]spider2Score{}
		for _, score := range expectedLines[spider2Score](t, "spider2-lite", test.name+".jsonl") {
			if len(answers[score.ID]) == len(folders) {
				folders = append(folders, t.TempDir())
			}
			writeFiles(t, folders[len(answers[score.ID])], score.ID+test.extension, test.content(score))
			answers[score.ID] = append(answers[score.ID], score)
		}
		passes := 0
		for s, system := range scoreFiles(t, testenv.Data(t, "spider2-lite/spider2-lite.jsonl"), ingest.Options{}, Options{}, folders...).Systems {
			for _, record := range system.Records {
				want := NoAnswer
				if scores := answers[record.Example.ID]; s < len(scores) {
					want = []Verdict{Mismatch, Match}[scores[s].Score]
				}
				if record.Verdict != want {
					t.Errorf("%s, answer %d to %s: got %s (%s), want %s", test.name, s, record.Example.ID, record.Verdict, record.Reason, want)
				}
				passes += int(fraction(*record.EX))
			}
		}
		if test.passes >= 0 && passes != test.passes {
			t.Errorf("%s: %d pass, want %d", test.name, passes, test.passes)
		}
	}
}

func TestResultFilesAreReadAsPandasReadsThem(t *testing.T) {
	var cases []struct {
		CSV string
		// Columns has how each cell prints, in order. It is nil where pandas fails.
		Columns [][]string
	}
	check(t, json.Unmarshal(must(exec.CommandContext(t.Context(), testenv.Python(t), "testdata/frames.py").Output()), &cases))
	folder := t.TempDir()
	for _, test := range cases {
		var got [][]string
		if header, rows, err := ingest.ReadResultFile(filepath.Join(writeFiles(t, folder, "a.csv", test.CSV), "a.csv")); err == nil {
			for _, vector := range newFrame(header, rows).vectors(nil, false) {
				var texts []string
				for _, cell := range vector {
					texts = append(texts, fmt.Sprint(cell.isNumber, " ", cell.text))
				}
				got = append(got, texts)
			}
		}
		if !slices.EqualFunc(got, test.Columns, slices.Equal) {
			t.Errorf("%q: got %q, want %q", test.CSV, got, test.Columns)
		}
	}
}

func newSpider2(t *testing.T) (questions string) {
	folder := writeFiles(t, t.TempDir(), "spider2-lite.jsonl", `{"instance_id": "local001", "db": "shop", "question": "Which?", "external_knowledge": "terms.md"}
{"instance_id": "local002", "db": "absent", "question": "How many?", "external_knowledge": null}
{"instance_id": "bq003", "db": "cloud", "question": "In what order?", "external_knowledge": null}`,
		"resource/documents/terms.md", "A is a letter.\n",
		"evaluation_suite/gold/spider2lite_eval.jsonl", `{"instance_id": "local001", "condition_cols": [[0], [1]], "ignore_order": true}
{"instance_id": "local002", "condition_cols": [1, 0], "ignore_order": true}
{"instance_id": "bq003", "condition_cols": [], "ignore_order": false}`,
		"evaluation_suite/gold/exec_result/local001_a.csv", "a,b\n7,8\n",
		"evaluation_suite/gold/exec_result/local001_b.csv", "a,b\nx,9\n",
		"evaluation_suite/gold/exec_result/local002_a.csv", "a,b\n1,2\n",
		"evaluation_suite/gold/exec_result/bq003.csv", "a\n1\n2\n")
	check(t, engine.CreateSQLite(t.Context(), filepath.Join(folder, "resource/databases/shop.sqlite"), tables))
	return filepath.Join(folder, "spider2-lite.jsonl")
}

func TestSpider2Folders(t *testing.T) {
	questions := newSpider2(t)
	stored := filepath.Join(t.TempDir(), "stored")
	must(must(ingest.Open(t.Context(), questions, ingest.Options{Limit: 1})).WriteFolder(t.Context(), stored))
	for _, test := range []struct {
		questions string
		files     []string
		want      string
	}{
		{questions, []string{"local001.sql", "SELECT 'y', '9.004'", "local002.csv", "n\n2\n", "bq003.csv", "n\n1\n2\n"}, "[match match match]"},
		{questions, []string{"local001.sql", "SELECT 8", "bq003.csv", "n\n2\n1\n", "bq003.sql", "SELECT `a.b`"}, "[mismatch no_answer mismatch]"},
		{questions, []string{"local001.sql", "DELETE FROM t", "local002.csv", "", "other.csv", ""}, "[refused error no_answer]"},
		{questions, []string{"bq003.sql", "SELECT 1"}, "SQL for BigQuery, which textsql cannot run (1 question: bq003)"},
		{questions, []string{"local002.sql", "SELECT 1"}, "cannot find 1 database: absent"},
		{questions, []string{"0.csv", "a\n1\n"}, "holds no ID.csv or ID.sql"},
		{stored, []string{"local001.sql", "SELECT 7"}, "[match]"},
	} {
		run, err := tryFiles(t, test.questions, ingest.Options{}, Options{}, writeFiles(t, t.TempDir(), test.files...))
		got := fmt.Sprint(err)
		if err == nil {
			var verdicts []Verdict
			for _, record := range run.Systems[0].Records {
				verdicts = append(verdicts, record.Verdict)
			}
			got = fmt.Sprint(verdicts)
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%q: got %s, want %s", test.files, got, test.want)
		}
	}
}

func TestSpider2TakesCandidatesAndNoOtherRule(t *testing.T) {
	source := must(ingest.Open(t.Context(), newSpider2(t), ingest.Options{Limit: 1}))
	selection := must(source.Load())
	systems := []dataset.System{{Name: "sampled", Predictions: []dataset.Prediction{{SQL: "SELECT 1", Candidates: []string{"SELECT 1", "SELECT 7", "SELECT 3 + 4"}}}}}
	record := must(Evaluate(t.Context(), source, selection, systems, Options{})).Systems[0].Records[0]
	if _, hasLFA := record.Value(LFA); hasLFA || *record.EX || !*record.EXVote || record.Example.Evidence != "A is a letter." {
		t.Errorf("got %+v for %+v", record, record.Example)
	}
	if _, err := Evaluate(t.Context(), source, selection, systems, Options{Rule: Strict}); err == nil {
		t.Error("gold results were scored under strict")
	}
	if _, err := newFixture(t, "SELECT 1", "SELECT 1").evaluate(t.Context(), Options{Rule: Spider2}); err == nil {
		t.Error("gold queries were scored under spider2")
	}
}
