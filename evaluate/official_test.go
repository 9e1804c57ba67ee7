package evaluate

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testenv"
)

// An officialScore is what the official scorer says about one prediction.
type officialScore struct {
	Index          int
	EX, EM         bool
	Hardness       string
	EXKeepDistinct bool    `json:"ex_keep_distinct"`
	SoftF1         float64 `json:"soft_f1"`
}

func scorePublished(t *testing.T, questions, folder string, selecting ingest.Options, options Options) *Run {
	t.Helper()
	paths := slices.DeleteFunc(must(filepath.Glob(testenv.Data(t, "predictions", folder, "*"))), func(path string) bool { return filepath.Ext(path) == "" })
	return scoreFiles(t, testenv.Data(t, questions), selecting, options, paths...)
}

func officialScores(t *testing.T, folder string, system System) []officialScore {
	return must(readLines[officialScore](testenv.Data(t, "expected", folder, system.Name+".jsonl"), len(system.Records)))
}

const llama = "pretrained_llama2_7b"

// These answers of Llama-2 go on with \end{code} and prose. The official scorer fails them, and here the query is found.
var llamaMatches = map[Rule][]int{
	Spider:         {50, 71, 72, 73, 74, 80, 271, 272, 310, 419, 467, 479, 480, 694},
	SpiderDistinct: {50, 71, 72, 73, 74, 80, 271, 272, 310, 338, 419, 460, 467, 479, 480, 694},
}

func TestSpiderEqualsTheOfficialScorer(t *testing.T) {
	for _, rule := range []Rule{Spider, SpiderDistinct} {
		run := scorePublished(t, "spider/dev.json", "spider-dev", ingest.Options{}, Options{Rule: rule, Limits: engine.Limits{Timeout: 5 * time.Second}})
		secondStatements := 0
		var extracted []int
		for _, system := range run.Systems {
			for i, official := range officialScores(t, "spider-dev", system) {
				record, want := system.Records[i], map[Rule]bool{Spider: official.EX, SpiderDistinct: official.EXKeepDistinct}[rule]
				if strings.Contains(record.Prediction, "\t") {
					continue // The official scorer cuts a prediction at a tab.
				}
				if *record.EM != official.EM || record.Example.Hardness != official.Hardness {
					t.Errorf("%s, example %d: EM %v (%s), %s; want %+v", system.Name, i, *record.EM, record.EMReason, record.Example.Hardness, official)
				}
				if want && record.Verdict == Refused {
					secondStatements++
				} else if *record.EX && !want && system.Name == llama {
					extracted = append(extracted, i)
				} else if *record.EX != want {
					t.Errorf("%s, %s, example %d: %s (%s): %s", rule, system.Name, i, record.Verdict, record.Reason, record.Prediction)
				}
			}
		}
		if !slices.Equal(extracted, llamaMatches[rule]) {
			t.Errorf("%s: Llama-2 gains the matches %v, want %v", rule, extracted, llamaMatches[rule])
		}
		if want := map[Rule]int{Spider: 1}[rule]; len(run.Systems) != 6 || secondStatements != want {
			t.Errorf("%s: %d systems, and %d official matches refused, want %d", rule, len(run.Systems), secondStatements, want)
		}
	}
}

func TestBIRDEqualsTheOfficialScorer(t *testing.T) {
	run := scorePublished(t, "bird/dev.json", "bird-dev", ingest.Options{OnlyDatabases: []string{"superhero"}}, Options{})
	if len(run.Systems) != 4 || run.Rule != BIRD {
		t.Fatalf("%d systems under %s", len(run.Systems), run.Rule)
	}
	for _, system := range run.Systems {
		for i, official := range officialScores(t, "bird-dev", system) {
			if record := system.Records[i]; record.Index != official.Index || *record.EX != official.EX || math.Abs(*record.SoftF1-official.SoftF1) > 1e-6 {
				t.Errorf("%s: got %s (%s) and %v, want %+v", system.Name, record.Verdict, record.Reason, *record.SoftF1, official)
			}
		}
	}
}

func TestMIMICSQLGoldMatchesItselfOnText(t *testing.T) {
	source := must(ingest.Open(t.Context(), testenv.Data(t, "mimicsql/mimicsql_natural_v2/test.json"), ingest.Options{}))
	selection := must(source.Load())
	system := dataset.System{Name: "gold"}
	for _, example := range selection.Examples {
		system.Predictions = append(system.Predictions, dataset.Prediction{SQL: example.SQL})
	}
	run := must(Evaluate(t.Context(), source, selection, []dataset.System{system}, Options{}))
	summary := run.Summarize(run.Systems[0].Records)
	if _, hasEX := summary.Scores[EX]; hasEX || summary.Scores[LFA].Value != 1 || summary.Verdicts[Match] != 1000 ||
		BreakdownScores(run.Systems[0].Records)[partsMean].Value != 1 {
		t.Errorf("got %+v", summary)
	}
}

func TestCandidatesEqualTheOfficialScorer(t *testing.T) {
	path := testenv.Data(t, "candidates/CycleSQL/beam_outputs/raw/spider/dailsql.dev.beam10.txt")
	run := scoreFiles(t, testenv.Data(t, "spider/dev.json"), ingest.Options{}, Options{Rule: Spider}, path)
	records := run.Systems[0].Records
	for i, official := range must(readLines[struct{ Exec []int }](testenv.Data(t, "expected/candidates/dailsql.dev.beam10.jsonl"), len(records))) {
		if !slices.EqualFunc(records[i].EXCandidates, official.Exec, func(ours bool, theirs int) bool { return ours == (theirs == 1) }) {
			t.Errorf("example %d: got %v, want %v", i, records[i].EXCandidates, official.Exec)
		}
	}
	scores := run.Summarize(records).Scores
	for metric, want := range map[Metric]float64{EX: 790, EXFirst: 790, PassAt(10): 920} {
		if got := math.Round(scores[metric].Value * 1034); got != want {
			t.Errorf("%s: %v right, want %v", metric, got, want)
		}
	}
}

func TestGeoQueryRunsAsOnSQLite340(t *testing.T) {
	source := must(ingest.Open(t.Context(), testenv.Data(t, "text2sql-data/data/geography.json"), ingest.Options{}))
	database := must(source.OpenDatabase(t.Context(), "geography"))
	defer database.Close()
	examples := must(source.Load()).Examples
	for i, want := range expectedLines[struct {
		Status string
		Rows   int
	}](t, "text2sql-data/geography.jsonl") {
		gold := must(Judge{Rule: Strict}.Gold(t.Context(), database, examples[i].SQL))
		if (gold.Result != nil) != (want.Status == "ok") || gold.Result != nil && len(gold.Result.Rows) != want.Rows {
			t.Errorf("example %d: got %v (%s), want %+v", i, gold.Result, gold.Failure, want)
		}
	}
}
