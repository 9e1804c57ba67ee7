package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

// comparedRuns scores systems on questions whose golds are SELECT 0 to SELECT 9, in the current folder.
func comparedRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := engine.CreateSQLite(t.Context(), "shop.sqlite", "CREATE TABLE item (id INTEGER)"); err != nil {
		t.Fatal(err)
	}
	questions := "db_id,question,sql\n"
	for i := range 10 {
		questions += fmt.Sprintf("shop,Number %d?,SELECT %d\n", i, i)
	}
	answers := func(numbers string) string {
		return "SELECT " + strings.Join(strings.Split(numbers, ""), "\nSELECT ") + "\n"
	}
	writeTexts(t, map[string]string{
		"questions.csv": questions,
		"grown.csv":     strings.Replace(questions, "\n", "\nshop,New?,SELECT 5\n", 1),
		"edited.csv":    strings.Replace(questions, "SELECT 4", "SELECT 44", 1),
		"other.csv":     strings.ReplaceAll(questions, "Number", "Digit"),
		"old.sql":       answers("0123456780"),
		"new.sql":       answers("9999456789"),
		"grown.sql":     answers("00123456780"),
	})
	for _, line := range []string{
		"old questions.csv old.sql", "new questions.csv new.sql", "both questions.csv old.sql new.sql",
		"grown grown.csv grown.sql", "edited edited.csv old.sql", "other other.csv old.sql", "bird questions.csv old.sql --rule bird",
		"shards/0 questions.csv new.sql --shard 0/2", "shards/1 questions.csv new.sql --shard 1/2",
	} {
		mustRun(t, strings.Fields("eval --databases shop.sqlite --out "+line)...)
	}
}

type comparisonOutcome struct {
	status int
	text   string
}

func expectComparisons(t *testing.T, outcomes map[string]comparisonOutcome) {
	t.Helper()
	for line, want := range outcomes {
		stdout, stderr, status := run(t, strings.Fields("compare "+line)...)
		if status != want.status || !strings.Contains(stdout+stderr, want.text) {
			t.Errorf("compare %s: status %d, want %d and %q in:\n%s%s", line, status, want.status, want.text, stdout, stderr)
		}
	}
}

func writeTexts(t *testing.T, contents map[string]string) {
	t.Helper()
	for name, content := range contents {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCompareWithFailingGolds(t *testing.T) {
	t.Chdir(t.TempDir())
	writeTexts(t, map[string]string{
		"questions.csv": "question,sql\nA?,SELECT count(*) FROM a\nB?,SELECT count(*) FROM b\n",
		"right.sql":     "SELECT 0\nSELECT 0\n",
		"half.sql":      "SELECT 1\nSELECT 0\n",
	})
	for name, tables := range map[string]string{"none": "CREATE TABLE c(n)", "one": "CREATE TABLE a(n)", "both": "CREATE TABLE a(n); CREATE TABLE b(n)"} {
		if err := engine.CreateSQLite(t.Context(), name+"/shop.sqlite", tables); err != nil {
			t.Fatal(err)
		}
		for _, system := range []string{"right", "half"} {
			mustRun(t, "eval", "questions.csv", system+".sql", "--databases", name+"/shop.sqlite", "--out", name+"/"+system)
		}
	}
	expectComparisons(t, map[string]comparisonOutcome{
		"none/right none/half --max-drop 0":              {1, "no gold runs in the baseline right on SQLite, so there is nothing to compare with; at index 0, the gold fails: no such table: a"},
		"none/right both/half --max-drop 0":              {1, "no gold runs"},
		"none/right none/half --max-drop 0 --metric lfa": {0, "passed"},
		"both/right none/right --max-drop 0":             {3, "the gold fails in the run alone for 2 examples"},
		"one/right one/right --max-drop 0":               {0, "the gold fails in both runs for 1 example"},
		// The gold that now runs does not make up for the answer that broke.
		"one/right both/half --max-drop 0": {3, "the gold fails in the baseline alone for 1 example, left out"},
	})
}

func TestCompareOnSeveralEngines(t *testing.T) {
	url := enginetest.URL(t, dataset.Postgres)
	t.Chdir(t.TempDir())
	enginetest.Migrator(t, url)
	id := enginetest.NewID(t, url)
	if err := engine.CreateSQLite(t.Context(), id+".sqlite", "CREATE TABLE a(n INTEGER); INSERT INTO a VALUES (1)"); err != nil {
		t.Fatal(err)
	}
	writeTexts(t, map[string]string{
		"questions.csv": "question,sql\nSum?,SELECT sum(n) FROM a\nCount?,SELECT count(*) FROM a\n",
		"old.sql":       "SELECT sum(n) FROM a\nSELECT 1\n",
		"new.sql":       "SELECT total(n) FROM a\nSELECT 1\n",
	})
	data := " --databases " + id + ".sqlite"
	mustRun(t, strings.Fields("migrate questions.csv --to "+url+data)...)
	for _, line := range []string{"old old.sql --engine sqlite --engine " + url, "new new.sql --engine sqlite --engine " + url, "files new.sql"} {
		mustRun(t, strings.Fields("eval questions.csv --out "+line+data)...)
	}
	expectComparisons(t, map[string]comparisonOutcome{
		"old new --max-drop 10":   {3, "EX of new on PostgreSQL fell by 50 points, and"},
		"new old --max-drop 0":    {0, "Fixed: old on PostgreSQL"},
		"old files --max-drop 10": {0, "old on PostgreSQL is only in the baseline"},
	})
	stdout, _, _ := run(t, strings.Fields("compare old new --max-drop 10 --format json")...)
	if got := gjson.Get(stdout, "#.[engine,gate,difference,broken_examples.#.verdict]|@ugly").Raw; got != `[["sqlite","passed",0,[]],["postgres","failed",-50,["error"]]]` {
		t.Errorf("got %s from %s", got, stdout)
	}
}

func TestCompareWithoutDatabases(t *testing.T) {
	t.Chdir(t.TempDir())
	const gold = `SELECT COUNT ( DISTINCT DEMOGRAPHIC."SUBJECT_ID" ) FROM DEMOGRAPHIC`
	record, _ := json.Marshal(map[string]any{"key": "k", "question_refine": "how many patients?", "sql": gold, "format": map[string]any{}})
	writeTexts(t, map[string]string{"test.json": string(record) + "\n", "old.sql": gold + "\n", "new.sql": "SELECT 1\n"})
	for _, system := range []string{"old", "new"} {
		mustRun(t, "eval", "test.json", system+".sql", "--out", system)
	}
	expectComparisons(t, map[string]comparisonOutcome{
		"old new --max-drop 1":             {3, "LFA of new fell by 100 points"},
		"new old --max-drop 0":             {0, "how many patients?"},
		"old new --max-drop 1 --metric ex": {1, "do not both have EX"},
		"old new --format json":            {0, `"baseline_lfa": 100`},
	})
}

func TestCompareWhereLessIsBetter(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := engine.CreateSQLite(t.Context(), "shop.sqlite", "CREATE TABLE a(n, m)"); err != nil {
		t.Fatal(err)
	}
	writeTexts(t, map[string]string{
		"questions.csv": "question,sql\nN?,SELECT n FROM a\n",
		"lean.jsonl":    `{"index": 0, "link_scores": {"a": 1, "a.n": 1, "a.m": 0}}`,
		"wide.jsonl":    `{"index": 0, "link_scores": {"a": 1, "a.n": 1, "a.m": 1}}`,
	})
	for _, system := range []string{"lean", "wide"} {
		mustRun(t, "eval", "questions.csv", system+".jsonl", "--databases", "shop.sqlite", "--out", system)
	}
	expectComparisons(t, map[string]comparisonOutcome{
		"wide lean --metric schema_kept --max-drop 0": {0, "Fixed: lean"},
		"lean wide --metric schema_kept --max-drop 0": {3, "Broke: wide"},
	})
}

func TestCompare(t *testing.T) {
	comparedRuns(t)
	expectComparisons(t, map[string]comparisonOutcome{
		"old new":                            {0, "Number 3?"},
		"old new --format md":                {0, "**Fixed: new on SQLite**"},
		"old new --max-drop 30":              {0, "passed"},
		"old new --max-drop 29.9":            {3, "fell by 30 points"},
		"old new --max-drop 0":               {3, "Broke: new"},
		"new old --max-drop 0":               {0, "+30.00"},
		"old old --max-drop 0":               {0, "passed"},
		"old shards --max-drop 29":           {3, "fell by 30 points"},
		"old shards/0":                       {0, "only the 5 shared examples"},
		"old grown --max-drop 0":             {0, "only the 10 shared examples"},
		"old both --max-drop 0":              {0, "new on SQLite is only in the run"},
		"old both --max-drop 0 --system new": {3, "fell by 30 points"},
		"both grown":                         {1, "--baseline-system"},
		"both grown --baseline-system old":   {0, "90.00"},
		"old new --metric lfa":               {0, "Baseline LFA"},
		"old new --metric ex_witness":        {1, "do not both have"},
		"old bird":                           {1, "different rules"},
		"old edited":                         {1, "different golds, first at index 4"},
		"old other":                          {1, "share no example"},
		"old absent":                         {1, "not a folder written by eval"},
		"old new --system absent":            {2, "no system is named"},
		"old new --metric roc_auc":           {2, "no paired test"},
		"old new --max-drop -1":              {2, "must not be negative"},
		"old new --max-drop NaN":             {2, "must not be negative"},
	})

	older := strings.Replace(contentOf(t, "old/run.json"), `"rule_version": `, `"rule_version": 10`, 1)
	if err := os.WriteFile("old/run.json", []byte(older), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, stderr, status := run(t, "compare", "old", "new"); status != 1 || !strings.Contains(stderr, "different versions of the rule") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestTablesAsJSON(t *testing.T) {
	comparedRuns(t)
	mustRun(t, "report", "both", "--out", "table.json")
	if file := contentOf(t, "table.json"); file != mustRun(t, "report", "both", "--format", "json") {
		t.Errorf("table.json holds %s", file)
	}
	for line, want := range map[string][]map[string]any{
		"eval questions.csv old.sql new.sql --databases shop.sqlite":       {{"system": "old", "engine": "sqlite", "ex": 90.0}, {"system": "new", "lfa": 60.0}},
		"eval questions.csv old.sql --databases shop.sqlite --shard 11/12": {},
		"report both --baseline old --title ex=Execution":                  {{"ex": 90.0}, {"ex": 60.0, "ex_difference": -30.0}},
		"report old bird --metrics ex":                                     {{"rule": "strict", "ex": 90.0}, {"rule": "bird", "ex": 90.0}},
		// McNemar's exact test of 1 against 4 gives 2 * 6/32.
		"compare old new": {{"system": "new", "baseline": "old", "baseline_ex": 90.0, "ex": 60.0, "difference": -30.0, "fixed": 1.0, "broke": 4.0, "p": 0.375}},
	} {
		stdout := mustRun(t, strings.Fields(line+" --format json")...)
		var got []map[string]any
		if err := json.Unmarshal([]byte(stdout), &got); err != nil || len(got) != len(want) {
			t.Fatalf("%s: %v:\n%s", line, err, stdout)
		}
		for i := range want {
			for key, value := range want[i] {
				if got[i][key] != value {
					t.Errorf("%s: %s of object %d is %v, want %v", line, key, i, got[i][key], value)
				}
			}
		}
	}
}
