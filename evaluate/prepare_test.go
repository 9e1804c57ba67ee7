package evaluate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/internal/jsonlines"
	"textsql/internal/parallel"
	"textsql/internal/testcases"
	"textsql/internal/testenv"
	"textsql/sqlparse"
)

type trainingRow struct {
	Database string `json:"db_id,omitempty"`
	Schema   string `json:"schema,omitempty"`
	Question string `json:"question"`
	SQL      string `json:"sql"`
}

func writeTrainingRows(t *testing.T, path string, rows ...trainingRow) string {
	t.Helper()
	var lines strings.Builder
	check(t, jsonlines.Write(&lines, parallel.Values(rows)))
	check(t, atomicfile.WriteBytes(path, []byte(lines.String())))
	return path
}

func readJSONLines[T any](t *testing.T, path ...string) (values []T) {
	t.Helper()
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(path...))))) {
		var value T
		check(t, json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

// goldRows opens a data set with no option, and runs each gold.
func goldRows(t *testing.T, path string) (got []string) {
	source := must(ingest.Open(t.Context(), path, ingest.Options{}))
	defer source.Close()
	for _, example := range must(source.Whole()) {
		must(sqlparse.Links(example.SQL, must(source.SampledSchema(t.Context(), example.DatabaseID)), source.Dialect))
		if source.Locate(example.DatabaseID).Missing {
			got = append(got, "schema")
			continue
		}
		database := must(source.OpenDatabase(t.Context(), example.DatabaseID))
		got = append(got, fmt.Sprint(must(database.Query(t.Context(), example.SQL, engine.Limits{})).Rows[0][0]))
		database.Close()
	}
	return got
}

func TestPrepareJoinsDropsAndStandsAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	const gold = "SELECT a FROM t"
	script := func(value int) string { return fmt.Sprintf("CREATE TABLE t (a); INSERT INTO t VALUES (%d)", value) }
	for folder, value := range map[string]int{"one": 1, "two": 2, "copy": 1} {
		check(t, engine.CreateSQLite(t.Context(), filepath.Join(folder, "database", "shop", "shop.sqlite"), script(value)))
		writeTrainingRows(t, filepath.Join(folder, "q.jsonl"), trainingRow{"shop", "", "Which one?", gold})
	}
	check(t, atomicfile.WriteBytes("listed/tables.json", []byte(`[{"db_id": "shop", "table_names_original": ["t"], "column_names_original": [[-1, "*"], [0, "a"]], "column_types": ["text", "text"]}]`)))
	paths := []string{"one/q.jsonl", "two/q.jsonl", "copy/q.jsonl",
		writeTrainingRows(t, "listed/q.jsonl", trainingRow{"shop", "", "Which one?", gold}, trainingRow{"shop", "", "Gone?", "DROP TABLE t"}),
		writeTrainingRows(t, "rows.jsonl",
			trainingRow{"shop", script(3), "Which one?", gold},
			trainingRow{"other", script(3), "which  one", "select A from t;"},
			trainingRow{"shop", script(3), "Which one?", "SELECT a + 1 FROM t"},
			trainingRow{"shop", script(3), "Empty it.", "DELETE FROM t"},
			trainingRow{"", "CREATE TABLE t (a, a)", "Broken?", gold},
			trainingRow{"", script(3), " ", gold},
			trainingRow{"", script(3), "Please, what is the largest sale?", "SELECT max(a) FROM t"},
			trainingRow{"", script(3), "Smallest?", "SELECT min(x.a) FROM t AS x"},
			trainingRow{"", "CREATE TABLE t (a, c); INSERT INTO t VALUES (5, 0)", "Smallest?", "SELECT min(x.a) FROM t AS x"},
			trainingRow{"", script(6), "Any?", "SELECT count(*) FROM t WHERE a > 9"},
		),
	}
	test := writeTrainingRows(t, "test.jsonl",
		trainingRow{"x", "CREATE TABLE t (a, b)", "What is the largest sale", "SELECT max(b) FROM t"},
		trainingRow{"x", "CREATE TABLE t (a, b)", "Name the least.", "SELECT min(T1.a) FROM t AS T1"})
	options := PrepareOptions{Out: "out", Against: []string{test}, Drop: []string{"empty"}}
	summary := must(Prepare(t.Context(), paths, options))

	var dropped []string
	for _, line := range readJSONLines[Dropped](t, "out", DroppedFile) {
		dropped = append(dropped, fmt.Sprint(line.Source, " ", line.Index, " ", line.Reason))
	}
	want := []string{
		"copy/q.jsonl 0 duplicate", "listed/q.jsonl 1 gold_error", "rows.jsonl 1 duplicate", "rows.jsonl 3 gold_error", "rows.jsonl 4 gold_error",
		"rows.jsonl 5 no_question", "rows.jsonl 6 overlap", "rows.jsonl 7 overlap", "rows.jsonl 9 empty",
	}
	if !slices.Equal(dropped, want) || summary.Read != 15 || summary.Train != (Part{6, 5}) || summary.Features["arithmetic"] != 1 {
		t.Errorf("dropped %q\n%+v", dropped, summary)
	}

	first := must(os.ReadFile("out/train.jsonl"))
	check(t, atomicfile.WriteBytes("out/notes.txt", nil))
	must(Prepare(t.Context(), paths, options))
	if again := must(os.ReadFile("out/train.jsonl")); string(again) != string(first) {
		t.Errorf("a second run wrote\n%s\nafter\n%s", again, first)
	}
	must(os.Stat("out/notes.txt"))
	must(Prepare(t.Context(), []string{"out/train.jsonl"}, PrepareOptions{Out: "twice"}))
	for _, bad := range []struct{ path, out, want string }{{"out/train.jsonl", "out", "also an input"}, {"rows.jsonl", "one", "not empty"}} {
		if _, err := Prepare(t.Context(), []string{bad.path}, PrepareOptions{Out: bad.out}); err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("%+v: %v", bad, err)
		}
	}

	moved := filepath.Join(t.TempDir(), "moved")
	check(t, os.Rename("out", moved))
	twice := must(filepath.Abs("twice"))
	t.Chdir(t.TempDir())
	for _, folder := range []string{moved, twice} {
		if got := goldRows(t, filepath.Join(folder, TrainFile)); !slices.Equal(got, []string{"1", "2", "schema", "3", "4", "5"}) {
			t.Errorf("the golds of %s give %v", folder, got)
		}
	}
}

func TestDropKinds(t *testing.T) {
	for given, want := range map[string]string{
		"":                      "[no_question gold_error overlap duplicate]",
		"tie, EMPTY":            "[no_question gold_error overlap duplicate empty tie]",
		"empty,gold_error":      "[no_question gold_error empty]",
		"none":                  "[no_question]",
		"gold_error,duplicates": "[]",
	} {
		if kinds, err := (PrepareOptions{Drop: []string{given}}).drops(); fmt.Sprint(kinds) != want || (err != nil) != (want == "[]") {
			t.Errorf("--drop %q gives %v, %v", given, kinds, err)
		}
	}
}

func TestHoldOutKeepsGroupsWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		databases, share := 1+random.Uint64N(40), random.Float64()*0.9+0.01
		kept := make([]keptExample, 2+random.IntN(400))
		for i := range kept {
			database := random.Uint64N(databases)
			kept[i] = keptExample{database / 3, database, random.Uint64N(1000)}
		}
		isSingle := !slices.ContainsFunc(kept, func(e keptExample) bool { return e.database != kept[0].database })
		held, sides, sizes := holdOut(kept, share), map[uint64]bool{}, map[uint64]int{}
		largest := 0
		for i, example := range kept {
			group := example.database
			if isSingle {
				group = example.topic
			}
			if side, seen := sides[group]; seen && side != held[i] {
				t.Fatalf("the group %d is on both sides", group)
			}
			sides[group] = held[i]
			sizes[example.family]++
			largest = max(largest, sizes[example.family])
		}
		count := countPart(kept, held, true).Examples
		if miss := float64(count) - share*float64(len(kept)); count == 0 || count == len(kept) || max(miss, -miss) > float64(largest) {
			t.Fatalf("%d of %d are held out for the share %.2f", count, len(kept), share)
		}
	}
}

func TestRewordings(t *testing.T) {
	folder := t.TempDir()
	for _, c := range testcases.Read(t, "testdata/rewordings.txt") {
		parts := strings.Split(c.Input, " | ")
		var sources []*ingest.Source
		for i, name := range []string{"one", "other"} {
			path := writeTrainingRows(t, filepath.Join(folder, name+".jsonl"), trainingRow{name, "", parts[2*i], parts[2*i+1]})
			sources = append(sources, must(ingest.Open(t.Context(), path, ingest.Options{})))
		}
		for i, source := range sources {
			report := must(Audit(t.Context(), source, sources[1-i:2-i], engine.Limits{}))
			if (len(report.Findings) > 0) != (c.Want == "same") {
				t.Errorf("%s, side %d: %v", c.Place, i, report.Findings)
			}
		}
	}
}

// scriptOf writes a schema as CREATE statements.
func scriptOf(schema *dataset.Schema) (script string) {
	for _, table := range schema.Tables {
		var columns []string
		for _, column := range table.Columns {
			columns = append(columns, engine.QuoteName(dataset.SQLite, column.Name))
		}
		script += fmt.Sprintf("CREATE TABLE %s (%s);", engine.QuoteName(dataset.SQLite, table.Name), strings.Join(columns, ", "))
	}
	return script
}

var punctuation = regexp.MustCompile(`\pP`)

var rewordings = map[string]func(string) string{
	"upper case":     strings.ToUpper,
	"no marks":       func(q string) string { return "so " + punctuation.ReplaceAllString(q, "") },
	"marks as space": func(q string) string { return punctuation.ReplaceAllString(q, " ") + " please" },
	"polite":         func(q string) string { return "Could you please tell me: " + strings.ToLower(q) + " Thanks!" },
	"a reason":       func(q string) string { return "For my weekly report, " + q + " It is urgent." },
	"words within": func(q string) string {
		words := strings.Fields(q)
		return strings.Join(slices.Insert(slices.Insert(words, len(words)-1, "exactly"), 2, "really"), " ")
	},
	"other fillers": strings.NewReplacer("What is", "What's", "What are", "List", "Show", "Give me", "Find", "Return", " the ", " ").Replace,
}

// Each way of rewording is tried with the gold kept, and with one that gives nothing away.
func TestSpiderDevHiddenInTrainingDataIsFound(t *testing.T) {
	devPath := testenv.Data(t, "spider", "dev.json")
	dev := must(ingest.Open(t.Context(), devPath, ingest.Options{}))
	train := must(ingest.Open(t.Context(), testenv.Data(t, "spider", "train_spider.json"), ingest.Options{}))
	carried := func(source *ingest.Source, example dataset.Example) trainingRow {
		return trainingRow{fmt.Sprint("set", len(example.DatabaseID)), scriptOf(must(source.Schema(t.Context(), example.DatabaseID))), example.Question, example.SQL}
	}
	var rows []trainingRow
	for i, example := range must(train.Whole()) {
		if i%7 == 0 {
			rows = append(rows, carried(train, example))
		}
	}
	honest := len(rows)
	var ways []string
	for i, example := range must(dev.Whole()) {
		for way, reword := range rewordings {
			if (i+len(way))%5 == 0 {
				row := carried(dev, example)
				row.Question = reword(row.Question)
				rows = append(rows, row, trainingRow{"", "CREATE TABLE z (z)", row.Question, "SELECT z FROM z"})
				ways = append(ways, way, way+", with another gold and schema")
			}
		}
	}
	folder := t.TempDir()
	path := writeTrainingRows(t, filepath.Join(folder, "rows.jsonl"), rows...)
	must(Prepare(t.Context(), []string{path}, PrepareOptions{Out: filepath.Join(folder, "out"), Against: []string{devPath}, Drop: []string{"overlap"}}))
	lost := 0
	for _, dropped := range readJSONLines[Dropped](t, folder, "out", DroppedFile) {
		if dropped.Index < honest {
			lost++
			t.Logf("honest: %s (%s)", rows[dropped.Index].Question, dropped.Detail)
		}
	}
	for _, kept := range readJSONLines[ingest.JoinedRow](t, folder, "out", TrainFile) {
		if kept.SourceIndex >= honest {
			t.Errorf("%s: %q is kept", ways[kept.SourceIndex-honest], kept.Question)
		}
	}
	t.Logf("%d hidden examples; %d of %d honest ones are dropped", len(ways), lost, honest)
	if lost*50 > honest {
		t.Errorf("%d of %d honest examples are dropped", lost, honest)
	}
}

func TestHubSetsAgreeWithSQLite(t *testing.T) {
	agreed, writes, total, kept, linked := 0, 0, 0, 0, 0
	for file, expected := range map[string]string{
		"SynSQL-2.5M/test.jsonl":         "SynSQL-2.5M",
		"sql-create-context/eval.jsonl":  "sql-create-context-eval",
		"sql-create-context/train.jsonl": "sql-create-context-train",
		"gretel-synthetic_text_to_sql/synthetic_text_to_sql_test.snappy.parquet": "gretel-synthetic_text_to_sql",
	} {
		out := filepath.Join(t.TempDir(), "out")
		must(Prepare(t.Context(), []string{testenv.Data(t, "hub", file)}, PrepareOptions{Out: out, Drop: []string{"gold_error"}}))
		details := map[int]string{}
		for _, dropped := range readJSONLines[Dropped](t, out, DroppedFile) {
			details[dropped.Index] = dropped.Detail
		}
		for index, want := range readJSONLines[struct{ Status, Error string }](t, testenv.Data(t, "expected", "hub", expected+".jsonl")) {
			status := "query_error"
			if details[index] == "" {
				status = "ok"
			} else if strings.Contains(details[index], engine.ErrStatements.Error()) {
				status = "schema_error"
			}
			total++
			switch {
			case status == want.Status:
				agreed++
			case want.Status == "ok" && strings.HasSuffix(details[index], "not a read-only query"):
				writes++
			default:
				t.Logf("%s, row %d: got %s %s, want %s %s", file, index, status, details[index], want.Status, want.Error)
			}
		}
		source := must(ingest.Open(t.Context(), filepath.Join(out, TrainFile), ingest.Options{}))
		for _, example := range must(source.Whole()) {
			kept++
			if _, err := sqlparse.Links(example.SQL, must(source.Schema(t.Context(), example.DatabaseID)), source.Dialect); err == nil {
				linked++
			}
		}
		source.Close()
	}
	t.Logf("of %d rows, %d agree, and %d have a gold that writes; %d of %d kept rows are linked", total, agreed, writes, linked, kept)
	if agreed*100 < (total-writes)*99 || linked*100 < kept*99 {
		t.Error("fewer than 99% agree, or are linked")
	}
}

func TestEvalOnSchemasInRows(t *testing.T) {
	folder := t.TempDir()
	const schema, gold = "CREATE TABLE head (name TEXT, age INTEGER)", "SELECT count(*) FROM head WHERE age > 56"
	questions := writeTrainingRows(t, filepath.Join(folder, "rows.jsonl"),
		trainingRow{"d", schema, "Right?", gold},
		trainingRow{"d", schema, "Wrong?", gold},
		trainingRow{"d", schema + "; INSERT INTO head VALUES ('Ada', 60)", "With rows?", gold},
		trainingRow{"d", schema + "; ATTACH '" + filepath.Join(folder, "other") + "' AS other", "Broken?", gold})
	predictions := writeTrainingRows(t, filepath.Join(folder, "mine.jsonl"),
		trainingRow{"d", "", "Right?", "SELECT count(*) FROM head WHERE 56 < age"},
		trainingRow{"d", "", "Wrong?", "SELECT count(*) FROM head WHERE age < 56"},
		trainingRow{"d", "", "With rows?", "SELECT count(*) FROM head WHERE 56 < age"},
		trainingRow{"d", "", "Broken?", "SELECT 1"})
	var got []string
	for _, record := range scoreFiles(t, questions, ingest.Options{}, Options{Witnesses: 4}, predictions).Systems[0].Records {
		got = append(got, fmt.Sprint(record.Verdict, " ", record.Vacuous, record.EXWitness != nil && *record.EXWitness))
	}
	if want := []string{"match true true", "match true false", "match false true", "gold_error false false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if entries := must(os.ReadDir(folder)); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestJoinedLinesHaveOneShapeAndDistinctIDs(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, engine.CreateSQLite(t.Context(), "database/shop/shop.sqlite", "CREATE TABLE t (a)"))
	check(t, atomicfile.WriteBytes("files.jsonl", []byte(`{"id": 0, "db_id": "shop", "question": "Which?", "sql": "SELECT a FROM t"}`)))
	check(t, atomicfile.WriteBytes("rows.jsonl", []byte(`{"id": 0, "schema": "CREATE TABLE u (b)", "question": "Which?", "sql": "SELECT b FROM u", "cot": "Read u.", "difficulty": "easy"}`)))
	must(Prepare(t.Context(), []string{"files.jsonl", "rows.jsonl"}, PrepareOptions{Out: "out"}))
	lines := readJSONLines[map[string]any](t, "out", TrainFile)
	if len(lines[0]) != len(lines[1]) || lines[0]["id"] != "0" || lines[1]["id"] != "0#2" {
		t.Errorf("the lines are %v", lines)
	}
}

func TestGoldKey(t *testing.T) {
	const gold = "SELECT T1.a FROM t AS T1 JOIN u AS T2 ON T1.a = T2.a WHERE T2.b != 'x' ORDER BY T1.a"
	for other, same := range map[string]bool{
		`select x.a from t x inner join u y on x.a = y.a where y.b <> "x" order by x.a asc;`: true,
		"SELECT y.a FROM t x JOIN u y ON x.a = y.a WHERE y.b != 'x' ORDER BY x.a":            false,
		"SELECT x.a FROM t x LEFT JOIN u y ON x.a = y.a WHERE y.b != 'x' ORDER BY x.a":       false,
		gold + " DESC": false,
	} {
		if (goldKey(other, dataset.SQLite) == goldKey(gold, dataset.SQLite)) != same {
			t.Errorf("%s: want the same key: %v", other, same)
		}
	}
}
