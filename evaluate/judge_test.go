package evaluate

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"textsql/dataset"
	"textsql/engine"
)

const tables = `
CREATE TABLE t(a, b); INSERT INTO t VALUES (1, 3), (3, 3);
CREATE TABLE g(k); INSERT INTO g VALUES ('x'), ('x'), ('y'), ('z');
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestVerdicts(t *testing.T) {
	var cases []struct {
		Name, Setup, Gold, SQL, Also string
		Alternatives                 []string
		Timeout                      time.Duration
		Across, Vacuous              bool
		Want                         map[Rule]string
	}
	if err := yaml.Unmarshal(must(os.ReadFile("testdata/verdicts.yaml")), &cases); err != nil {
		t.Fatal(err)
	}
	pins := readPins(t)
	defer pins.save(t)
	for _, test := range cases {
		t.Run(test.Name, func(t *testing.T) {
			database := must(engine.BuildSQLite(t.Context(), tables+test.Setup))
			defer database.Close()
			test.Want[SpiderDistinct] = cmp.Or(test.Want[SpiderDistinct], test.Want[Spider])
			for _, rule := range Rules {
				verdict, reason, _ := strings.Cut(cmp.Or(test.Want[rule], test.Want["all"]), ": ")
				judge := Judge{Rule: rule, Limits: engine.Limits{Rows: 10000}, AcrossEngines: test.Across}
				gold := must(judge.Gold(t.Context(), database, append([]string{cmp.Or(test.Gold, "SELECT a FROM t")}, test.Alternatives...)...))
				gold.judge.Limits.Timeout = test.Timeout
				for _, sql := range []string{test.SQL, cmp.Or(test.Also, test.SQL)} {
					got := must(gold.Check(t.Context(), database, sql))
					pins.check(t, rule, fmt.Sprintf("%q", []any{test.Setup, test.Gold, test.Alternatives, sql, fmt.Sprint(test.Across)}), got.Verdict)
					if verdict == "" {
						continue
					}
					if got.Verdict != Verdict(verdict) || !strings.Contains(got.Reason, reason) || (got.Reason == "") != (got.Verdict == Match) ||
						got.Vacuous != (test.Vacuous && got.Verdict == Match) {
						t.Errorf("%s: %s: got %+v, want %s %s", rule, sql, got, verdict, reason)
					}
				}
			}
			if after := must(database.Query(t.Context(), "SELECT * FROM t", engine.Limits{})); len(after.Rows) != 2 {
				t.Errorf("the table changed: %v", after.Rows)
			}
		})
	}
}

func TestLogicalForm(t *testing.T) {
	const gold = `SELECT "t"."a" FROM t WHERE b = "Two  Words"`
	for predicted, want := range map[string]bool{
		"select `t` . [a]\nfrom T where B='two  words' ;":   true,
		`SELECT "t"."a" FROM t WHERE b = "Two Words"`:       false,
		`SELECT t.a FROM t WHERE b = "Two  Words"`:          false,
		`SELECT "t"."a" FROM t WHERE b == "Two  Words"`:     false,
		`SELECT "t"."a" FROM t WHERE b = "Two  Words"; end`: false,
		"": false,
	} {
		if got := SameLogicalForm(gold, predicted, dataset.SQLite); got != want {
			t.Errorf("%s: got %v", predicted, got)
		}
	}
}

func TestAnAlternativeThatTimesOutLeavesAMismatchUndecided(t *testing.T) {
	database := must(engine.BuildSQLite(t.Context(), tables))
	defer database.Close()
	gold := must(Judge{Rule: BIRD}.Gold(t.Context(), database, "SELECT 1", endless))
	gold.judge.Limits.Timeout = time.Millisecond
	must(gold.reference(t.Context(), 1))
	gold.judge.Limits.Timeout = 0
	if got := must(gold.Check(t.Context(), database, "SELECT 2")); got.Verdict != Mismatch || !got.Undecided || !strings.Contains(got.Reason, "gold 2 of 2 ran out of time") {
		t.Errorf("another answer gives %+v", got)
	}
	if got := must(gold.Check(t.Context(), database, "SELECT 1")); got.Verdict != Match || got.Undecided {
		t.Errorf("the first gold's answer gives %+v", got)
	}
}
