package evaluate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/ingest/sample"
)

const endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r) SELECT count(*) FROM r"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scoreFiles(t *testing.T, questions string, selecting ingest.Options, options Options, paths ...string) *Run {
	t.Helper()
	source := must(ingest.Open(t.Context(), questions, selecting))
	defer source.Close()
	selection := must(source.Load())
	return must(Evaluate(t.Context(), source, selection, must(ingest.ReadSystems(paths, selection)), options))
}

// A fixture is a gold file on the database "db", and one system's answers.
type fixture struct {
	folder  string
	golds   string
	opening ingest.Options
	system  dataset.System
}

func newFixture(t *testing.T, goldsAndPredictions ...string) *fixture {
	f := &fixture{folder: t.TempDir(), system: dataset.System{Name: "system"}}
	for i := 0; i < len(goldsAndPredictions); i += 2 {
		f.golds += goldsAndPredictions[i] + "\tdb\n"
		f.system.Predictions = append(f.system.Predictions, dataset.Prediction{SQL: goldsAndPredictions[i+1]})
	}
	f.addFile(t, "db.sqlite", tables)
	return f
}

func (f *fixture) addFile(t *testing.T, name, script string) {
	check(t, engine.CreateSQLite(t.Context(), filepath.Join(f.folder, "database", "db", name), script))
}

func (f *fixture) evaluate(ctx context.Context, options Options) (*Run, error) {
	path := filepath.Join(f.folder, "gold.sql")
	if err := os.WriteFile(path, []byte(f.golds), 0o666); err != nil {
		return nil, err
	}
	source := must(ingest.Open(ctx, path, f.opening))
	defer source.Close()
	return Evaluate(ctx, source, must(source.Load()), []dataset.System{f.system}, options)
}

func (f *fixture) expect(t *testing.T, options Options, want ...Verdict) []Record {
	t.Helper()
	records := must(f.evaluate(t.Context(), options)).Systems[0].Records
	for i, record := range records {
		if record.Verdict != want[i] {
			t.Errorf("example %d: got %s (%s), want %s", i, record.Verdict, record.Reason, want[i])
		}
	}
	return records
}

func TestOneBadExampleDisturbsNoOther(t *testing.T) {
	const right = "SELECT a FROM t"
	f := newFixture(t, right, endless, right, right+" WHERE 1", "SELECT x FROM t", right, right, "DROP TABLE t", right+" WHERE 0", right+" WHERE a = 2")
	records := f.expect(t, Options{Rule: BIRD, Limits: engine.Limits{Timeout: 500 * time.Millisecond}, Workers: 1}, Timeout, Match, GoldError, Refused, Match)
	if summary := new(Run).Summarize(records); summary.Scores[EX].Value != 0.4 || summary.Vacuous != 1 || *records[4].SoftF1 != 1 {
		t.Errorf("got %+v", summary)
	}
}

func TestExhaustedHeapDisturbsNoOther(t *testing.T) {
	pairs := []string{"SELECT 1", "SELECT length(zeroblob(900000000) || zeroblob(900000000) || 'x')"}
	want := []Verdict{Failed}
	for i := range 50 {
		pairs = append(pairs, fmt.Sprint("SELECT ", 100000+i), fmt.Sprintf("SELECT length(randomblob(%d))", 100000+i))
		want = append(want, Match)
	}
	newFixture(t, pairs...).expect(t, Options{Rule: Strict, Workers: 4}, want...)
}

func TestResultsBeyondTheSmallLimit(t *testing.T) {
	large := fmt.Sprintf("SELECT a, zeroblob(%d) FROM t", smallResult/2+1)
	newFixture(t, large, large+" ORDER BY a DESC", large+" WHERE 1", large+" WHERE a = 1").expect(t, Options{Rule: BIRD, Workers: 2}, Match, Mismatch)
}

func TestCancellationIsNoVerdict(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := newFixture(t, "SELECT 1", endless).evaluate(ctx, Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestSuiteAccuracyNeedsEveryFile(t *testing.T) {
	f := newFixture(t, "SELECT max(a) FROM t", "SELECT max(b) FROM t", "SELECT max(a) FROM t", "SELECT -min(-a) FROM t")
	f.expect(t, Options{Rule: Spider}, Match, Match)
	f.addFile(t, "second.sqlite", tables+"UPDATE t SET b = 9")
	check(t, os.WriteFile(filepath.Join(f.folder, "database", "db", "other.sqlite-wal"), []byte("no database"), 0o666))
	if records := f.expect(t, Options{Rule: Spider}, Mismatch, Match); !strings.HasPrefix(records[0].Reason, "on second.sqlite: ") {
		t.Errorf("the reason is %q", records[0].Reason)
	}
	f.expect(t, Options{Rule: BIRD}, Match, Match)
}

func TestMissingDatabasesAreNamed(t *testing.T) {
	f := newFixture(t, "SELECT 1", "SELECT 1")
	f.system.Predictions = make([]dataset.Prediction, 3)
	f.golds += "SELECT 1\tgone\nSELECT 1\tlost\n"
	if _, err := f.evaluate(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "gone, lost") {
		t.Errorf("got %v", err)
	}
}

func TestExactMatchAndWitnessesStandBesideEX(t *testing.T) {
	f := newFixture(t,
		"SELECT a FROM t INTERSECT SELECT b FROM t", "SELECT b FROM t INTERSECT SELECT a FROM t",
		"SELECT a FROM t WHERE a >= 3", "SELECT a FROM t WHERE a = 3",
		"SELECT a FROM t", "select T.a from t",
		"VALUES (1)", "SELECT 2")
	var got []string
	for _, record := range f.expect(t, Options{Rule: Spider, Witnesses: 8}, Match, Match, Match, Mismatch) {
		em, hasEM := record.Value(EM)
		got = append(got, fmt.Sprint(em, hasEM, record.EMReason != "", *record.EXWitness, record.Counterexample != "", " ", record.Example.Hardness))
	}
	want := []string{"0 true true true false hard", "0 true true false true easy", "1 true false true false easy", "0 false false false false "}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBreakdown(t *testing.T) {
	gold := readParts(`SELECT D."A",D."B" FROM D INNER JOIN L on D.I = L.I WHERE D."X" = "salt and pepper" AND L."Y" < "20"`, dataset.SQLite)
	for predicted, want := range map[string]string{
		`select d.a, d.b from d join l where l.y < 20 and d.x = 'Salt and Pepper'`:  "",
		`select d.b, d.a from l join d where l.y < 21 and d.x = 'salt and pepper'`:  "columns condition_values tables",
		`select max(d.a), d.b from d join l`:                                        "aggregate condition_values conditions",
		`select d.a, d.b from d join l where l.y <= 20 and d.x = 'salt and pepper'`: "condition_values conditions",
		`select d.a from`: "aggregate columns condition_values conditions tables",
	} {
		scores := breakdown(gold, readParts(predicted, dataset.SQLite))
		mean := BreakdownScores([]Record{{Breakdown: scores}})[partsMean].Value
		maps.DeleteFunc(scores, func(_ string, right bool) bool { return right })
		if wrong := slices.Sorted(maps.Keys(scores)); strings.Join(wrong, " ") != want || mean != float64(5-len(wrong))/5 {
			t.Errorf("%s: wrong in %v, mean %v", predicted, wrong, mean)
		}
	}
}

func TestTimingRewardsOnlyRightAnswers(t *testing.T) {
	const slow = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r WHERE n < 9) SELECT max(n) FROM r"
	records := newFixture(t, slow, "SELECT 9", slow, "SELECT 8").expect(t, Options{Rule: BIRD, Timings: 3}, Match, Mismatch)
	if *records[0].TimeRatio <= 0 || *records[1].TimeRatio != 0 {
		t.Errorf("the ratios are %v and %v", *records[0].TimeRatio, *records[1].TimeRatio)
	}
}

func TestItemsWithoutAScoreCountAsZero(t *testing.T) {
	f := newFixture(t, "SELECT a FROM t WHERE b > 0", "")
	f.system.Predictions[0].LinkScores = map[string]float64{"T.A": 0.9, "t.invented": 0.8}
	f.system.Predictions[0].Error = "the server said no"
	run := must(f.evaluate(t.Context(), Options{}))
	record := run.Systems[0].Records[0]
	if missed, extra := record.LinkErrors(0.5); fmt.Sprint(missed, extra) != "[t.b] [t.invented]" || len(run.Warnings) != 1 || record.Reason != "the server said no" {
		t.Errorf("missed %v, extra %v, warnings %v, reason %q", missed, extra, run.Warnings, record.Reason)
	}
}

type countingDatabase struct {
	engine.Database
	queries atomic.Int64
}

func (d *countingDatabase) Query(ctx context.Context, sql string, limits engine.Limits) (*engine.Result, error) {
	d.queries.Add(1)
	return d.Database.Query(ctx, sql, limits)
}

func TestEachDistinctQueryRunsOnce(t *testing.T) {
	database := &countingDatabase{Database: must(engine.BuildSQLite(t.Context(), tables))}
	defer database.Close()
	shared := new(evaluation).newMemo(t.Context(), database, new(atomic.Int64))
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for sql, want := range map[string]string{
				"SELECT max(a) FROM t":             "[[3]]",
				"select MAX( A )\nfrom T;":         "[[3]]",
				"SELECT 'x'":                       "[[x]]",
				"SELECT 'X'":                       "[[X]]",
				"SELECT x":                         "no such column: x",
				"SELECT X":                         "no such column: X",
				`SELECT "1+1" FROM (SELECT 1+1)`:   "[[2]]",
				`SELECT "1+1" FROM (SELECT 1 + 1)`: "[[1+1]]",
			} {
				result, err := (&session{memo: shared}).Query(t.Context(), sql, engine.Limits{})
				if err != nil && err.Error() != want || err == nil && fmt.Sprint(result.Rows) != want {
					t.Errorf("%s: got %v, %v", sql, result, err)
				}
			}
		})
	}
	if workers.Wait(); database.queries.Load() != 7 {
		t.Errorf("%d queries ran", database.queries.Load())
	}
}

func TestShardsMergeIntoTheWholeRun(t *testing.T) {
	paths := must(sample.Write(t.Context(), t.TempDir()))
	write := func(shard ingest.Shard, options Options) string {
		folder := t.TempDir()
		options.Previews = true
		check(t, scoreFiles(t, paths.Questions, ingest.Options{Shard: shard, Limit: 50}, options, paths.Predictions...).Write(folder))
		return folder
	}
	whole := must(ReadRun(write(ingest.Shard{}, Options{})))
	var shards []string
	for index := range 3 {
		shards = append(shards, write(ingest.Shard{Index: index, Count: 3}, Options{}))
	}
	if merged := must(ReadRuns(shards[2], shards[0], shards[1])); len(merged) != 1 || !reflect.DeepEqual(merged[0], whole) {
		t.Error("the merged shards differ from the whole run")
	}
	for want, folders := range map[string][]string{
		"shard 1/3 is missing":     {shards[0], shards[2]},
		"shard 2/3 is missing":     {shards[0], shards[1]},
		"shard 1/3 is given twice": {shards[0], shards[1], shards[1], shards[2]},
		"--max-rows":               {shards[0], shards[1], write(ingest.Shard{Index: 2, Count: 3}, Options{Limits: engine.Limits{Rows: 9999}})},
		"the link threshold":       {shards[0], shards[1], write(ingest.Shard{Index: 2, Count: 3}, Options{LinkThreshold: 0.1})},
	} {
		if _, err := ReadRuns(folders...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDamagedRunFoldersAreRefused(t *testing.T) {
	run := must(newFixture(t, "SELECT 1", "SELECT 1", "SELECT 2", "SELECT 1").evaluate(t.Context(), Options{}))
	for _, test := range []struct{ file, content, want string }{
		{ManifestFile, `{"format_version": 9, "rule": []}`, "format version 9"},
		{ManifestFile, `{"format_version": 1`, "unexpected end"},
		{recordsFile, `{"system": "system"}`, "has 1 lines"},
		{recordsFile, "{}\n{}", "should be example 0 of system"},
		{examplesFile, "{}\n{", "line 2"},
	} {
		folder := t.TempDir()
		check(t, run.Write(folder))
		check(t, os.WriteFile(filepath.Join(folder, test.file), []byte(test.content), 0o666))
		if _, err := ReadRun(folder); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestFeatures(t *testing.T) {
	got := features("SELECT count(DISTINCT a) FROM t, g WHERE a IN (SELECT b + 1 FROM t) LIMIT 1", dataset.SQLite)
	if want := "aggregate arithmetic distinct join limit subquery where"; strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

func TestRoute(t *testing.T) {
	both := []*target{{dialect: dataset.Postgres}, {dialect: dataset.MySQL}}
	for _, test := range []struct {
		name    string
		targets []*target
		want    string
	}{
		{"gpt-4_postgresql", both, "gpt-4 [postgres] <nil>"},
		{"gpt-4", both, "gpt-4 [postgres mysql] <nil>"},
		{"gpt-4_sqlite", both[:1], "gpt-4_sqlite [postgres] <nil>"},
		{"gpt-4_sqlite", both, " [] gpt-4_sqlite is named for SQLite, which is not among the engines"},
	} {
		if name, engines, err := route(test.name, test.targets); fmt.Sprintf("%s %v %v", name, engines, err) != test.want {
			t.Errorf("%s: got %s %v %v", test.name, name, engines, err)
		}
	}
}
