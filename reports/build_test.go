package reports

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/evaluate"
)

// compact writes a table's Markdown without its padding and its rule.
func compact(t *testing.T, table *Table) string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(written(t, Markdown, table)) {
		if line = strings.Join(strings.Fields(line), " "); line != "" && !strings.HasPrefix(line, "| ---") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func TestShapes(t *testing.T) {
	const (
		four = "dev: 4 examples, rule spider (version 1), on SQLite 3.50."
		many = "dev: 12 examples, rule spider (version 1), on SQLite 3.50."
	)
	ex := List{"ex"}
	underBIRD := newRun("dev", "b:1100")
	underBIRD.Rule = evaluate.BIRD
	onPostgres := newRun("dev", "a:1100", "b:1000")
	for i := range onPostgres.Systems {
		onPostgres.Systems[i].Engine = dataset.Postgres
	}
	paper := &Entry{Labels: map[string]string{"system": "a", "dataset": "dev"}, Values: map[string]float64{"ex": 99.04}, Citation: "Lee 2024"}
	linkedFrom := func(threshold float64, system string) *evaluate.Run {
		run := withLinkScores(newRun("dev", system))
		run.LinkThreshold = threshold
		return run
	}
	crash := func(labels ...string) *Entry {
		return &Entry{Labels: map[string]string{"system": labels[0], "seed": labels[1], "dataset": "dev"}, Failure: "out of memory"}
	}
	for name, test := range map[string]struct {
		entries []*Entry
		spec    TableSpec
		want    []string
	}{
		"the default has the metrics that apply, and ties share a rank": {
			Entries(newRun("dev", "a:1110", "b:1100", "c:0011", "d:0000")), TableSpec{},
			[]string{
				"| System | EX | Strict EX | LFA |", "| a | **75.0** | **75.0** | **75.0** |", "| b | <u>50.0</u> | <u>50.0</u> | <u>50.0</u> |",
				"| c | <u>50.0</u> | <u>50.0</u> | <u>50.0</u> |", "| d | 0.0 | 0.0 | 0.0 |", four,
			},
		},
		"slices, with a mean that leaves out the whole": {
			Entries(newRun("dev", "a:100", "b:110")), TableSpec{Columns: List{"hardness"}, Metrics: ex, Average: true, Rank: RankNone, Digits: new(2)},
			[]string{
				"| System | EX: easy (2) | EX: hard (1) | EX: all (3) | EX: Average |", "| a | 50.00 | 0.00 | 33.33 | 25.00 |", "| b | 50.00 | 100.00 | 66.67 | 75.00 |",
				"dev: 3 examples, rule spider (version 1), on SQLite 3.50.",
			},
		},
		"one slice is named": {
			Entries(newRun("dev", "a:1110")), TableSpec{Metrics: ex, Where: Filter{"hardness": {"hard"}}},
			[]string{"| System | Hardness | EX |", "| a | hard (2) | 50.0 |", strings.Replace(four, "4", "2", 1)},
		},
		"only seeds are averaged": {
			Entries(newRun("dev", "a,k=1,seed=1:1110", "a,k=1,seed=2:1000", "a,k=8,seed=1:1111")), TableSpec{Metrics: ex, Sort: "ex"},
			[]string{"| System | K | EX |", "| a | 8 | **100.0** |", "| a | 1 | 50.0 ± 35.4 |", four, "Mean ± standard deviation over 2 seeds."},
		},
		"each block has its best and its baseline": {
			Entries(newRun("dev", "a,model=x:1110", "b,model=x:1100", "a,model=y:0000", "b,model=y:1000")), TableSpec{Metrics: ex, Group: List{"model"}, Baseline: "a"},
			[]string{
				"| System | EX |", "| *x* | |", "| a | **75.0** |", "| b | 50.0 (-25.0) |", "| *y* | |", "| a | 0.0 |", "| b | **25.0** (+25.0) |",
				four, "In parentheses: the difference from a.",
			},
		},
		// McNemar's exact p is 2/64 for six losses and no win, and 2/32 for five.
		"significance": {
			Entries(newRun("dev", "a:111111111111", "b:111111000000", "c:111111100000")), TableSpec{Metrics: ex, Baseline: "a", Rank: RankNone},
			[]string{
				"| System | EX |", "| a | 100.0 |", `| b | 50.0<sup>\*</sup> (-50.0) |`, "| c | 58.3 (-41.7) |", many,
				`<sup>\*</sup> Differs from a with p &lt; 0.05 in a paired test on the same examples.`, "In parentheses: the difference from a.",
			},
		},
		"significance over seeds": {
			Entries(newRun("dev", "a:111111111111", "b,seed=1:111111000000", "b,seed=2:000000111110")), TableSpec{Metrics: ex, Baseline: "a", Rank: RankNone},
			[]string{
				"| System | EX |", "| a | 100.0 |", `| b | 45.8<sup>\*</sup> ± 5.9 (-54.2) |`, many,
				`<sup>\*</sup> Differs from a with p &lt; 0.05 in a paired test on the same examples.`,
				"Mean ± standard deviation over 2 seeds. In parentheses: the difference from a.",
			},
		},
		"Wilson's interval": {
			Entries(newRun("dev", "a:1110")), TableSpec{Metrics: ex, Intervals: true},
			[]string{"| System | EX |", "| a | 75.0 [30.1, 95.4] |", four, "In brackets: the 95% confidence interval."},
		},
		"other examples under one name get their own column": {
			Entries(newRun("dev", "b:11"), newRun("dev", "a:1110")), TableSpec{Metrics: ex},
			[]string{
				"| System | EX: dev (2 examples) | EX: dev |", "| b | 100.0 | - |", "| a | - | 75.0 |",
				"dev (2 examples): 2 examples, rule spider (version 1), on SQLite 3.50.", four,
			},
		},
		"another rule gets its own column": {
			Entries(newRun("dev", "a:1110"), underBIRD), TableSpec{Metrics: ex},
			[]string{"| System | EX: spider | EX: bird |", "| a | 75.0 | - |", "| b | - | 50.0 |", four, "dev: 4 examples, rule bird (version 1), on SQLite 3.50."},
		},
		"forced into one column, rules are marked and not compared": {
			Entries(newRun("dev", "a:1110"), underBIRD), TableSpec{Metrics: ex, Columns: List{"dataset"}, Baseline: "a"},
			[]string{
				"| System | EX: dev |", "| a | 75.0<sup>a</sup> |", "| b | 50.0<sup>b</sup> |", "<sup>a</sup> " + four,
				"<sup>b</sup> dev: 4 examples, rule bird (version 1), on SQLite 3.50.", "In parentheses: the difference from a.",
			},
		},
		"engines": {
			Entries(newRun("dev", "a:1110", "b:1111"), onPostgres), TableSpec{Metrics: ex, Average: true},
			[]string{
				"| System | EX: SQLite | EX: PostgreSQL | EX: Average |", "| a | 75.0 | **50.0** | 62.5 |", "| b | **100.0** | 25.0 | 62.5 |",
				"dev: 4 examples, rule spider (version 1), on SQLite 3.50 and PostgreSQL.",
			},
		},
		"link thresholds are noted unless a heading gives them": {
			Entries(linkedFrom(0.5, "a,threshold=0.5:10"), linkedFrom(0.1, "a,threshold=0.1:10")), TableSpec{Metrics: List{"link_recall"}},
			[]string{"| System | Threshold | Link recall |", "| a | 0.5 | 75.0 |", "| a | 0.1 | 100.0 |", "dev: 2 examples, rule spider (version 1), on SQLite 3.50."},
		},
		"link thresholds that no heading gives": {
			Entries(linkedFrom(0.5, "a:10"), linkedFrom(0.1, "b:10")), TableSpec{Metrics: List{"link_recall"}},
			[]string{
				"| System | Link recall |", "| a | 75.0<sup>a</sup> |", "| b | 100.0<sup>b</sup> |",
				"<sup>a</sup> dev: 2 examples, rule spider (version 1), on SQLite 3.50, links from a score of 0.5.",
				"<sup>b</sup> dev: 2 examples, rule spider (version 1), on SQLite 3.50, links from a score of 0.1.",
			},
		},
		"a name that comes twice": {
			Entries(newRun("dev", "a:1110"), newRun("dev", "a:1000")), TableSpec{Metrics: ex},
			[]string{"| System | EX |", "| a | **75.0** |", "| a (2) | 25.0 |", four},
		},
		"a reported figure has its own row and no rank": {
			append(Entries(newRun("dev", "a:1110", "b:1000")), paper), TableSpec{Metrics: ex},
			[]string{"| System | EX |", "| a | **75.0** |", "| a | 99.0<sup>†</sup> |", "| b | 25.0 |", four, "<sup>†</sup> Reported, not measured here: Lee 2024."},
		},
		"failures": {
			append(Entries(newRun("dev", "a,seed=1:1110")), crash("a", "2"), crash("b", "1")), TableSpec{Metrics: ex},
			[]string{
				"| System | EX |", "| a | 75.0<sup>a</sup> |", "| b | failed<sup>b</sup> |", four,
				"<sup>a</sup> Leaves out a seed that failed: out of memory.", "<sup>b</sup> Failed: out of memory.",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := compact(t, must(test.spec.Build(test.entries))(t)), strings.Join(test.want, "\n"); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestMistakesInASpecAreNamed(t *testing.T) {
	entries := Entries(newRun("dev", "a:10", "b:11"))
	for want, spec := range map[string]TableSpec{
		`no result has the label "sistem"`: {Rows: List{"sistem"}},
		`unknown metric "accuracy"`:        {Metrics: List{"accuracy"}},
		`no result has the system "c"`:     {Where: Filter{"system": {"a", "c"}}},
		`the baseline "c" names no row`:    {Baseline: "c"},
		`cannot sort by "em"`:              {Sort: "em"},
		"has a value for roc_auc":          {Metrics: List{"roc_auc"}},
		"used twice":                       {Rows: List{"system"}, Columns: List{"system"}},
	} {
		if _, err := spec.Build(entries); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestResultsTellTheWholeRun(t *testing.T) {
	run := withLinkScores(newRun("dev", "a:1110", "b:1000"))
	for _, system := range run.Systems {
		system.Records[3].Verdict = evaluate.GoldError
	}
	var out strings.Builder
	if err := WriteTables(&out, Text, must(Results(Entries(run), ResultsOptions{}))(t)...); err != nil {
		t.Fatal(err)
	}
	if want := must(os.ReadFile("testdata/results.txt"))(t); out.String() != string(want) {
		t.Errorf("got\n%s", out.String())
	}
}

func TestReadReported(t *testing.T) {
	const head = "- citation: Lee 2024\n  labels: {dataset: dev}\n  results:\n"
	const result = "    - {labels: {system: a}, values: {ex: 80}}\n"
	read := func(text string) ([]*Entry, error) {
		path := filepath.Join(t.TempDir(), "papers.yaml")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return ReadReported(path)
	}
	if entry := must(read(head + result))(t)[0]; entry.Citation != "Lee 2024" || entry.key("system", "dataset") != "a\x00dev" || entry.Values["ex"] != 80 {
		t.Errorf("got %+v", entry)
	}
	for text, want := range map[string]string{
		"- results: []\n": "papers.yaml: line 1: reported figures need a citation",
		head + "    - {labels: {system: a}, value: {ex: 80}}\n":   `papers.yaml: line 4: unknown key "value": use labels, values`,
		head + "    - {labels: {system: a}, values: {ex: 80%}}\n": "papers.yaml: line 4: cannot unmarshal",
		head + "    - {labels: {system: a}, values: {ex: }}\n":    "ex of result 1 is not a number",
		head + "    - {values: {ex: 80}}\n":                       "needs the labels system and dataset",
		head + result + result:                                    "ex of a is reported twice",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
