package ingest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

func queries(system dataset.System) []string {
	return convert(system.Predictions, func(p dataset.Prediction) string { return p.SQL })
}

// spell lets a case write S1 for SELECT 1.
var spell = strings.NewReplacer("S0", "SELECT 0", "S1", "SELECT 1", "S2", "SELECT 2", "S3", "SELECT 3").Replace

func TestPredictionForms(t *testing.T) {
	path := questions(t, "abab")
	onlyB, shard := Options{OnlyDatabases: []string{"b"}}, Options{OnlyDatabases: []string{"b"}, Shard: Shard{1, 2}}
	for _, test := range []struct {
		name, content string
		options       Options
		want          string
	}{
		{"plain.sql", "S0\nS1\nS2\nS3\n", Options{}, "S0|S1|S2|S3"},
		{"windows.txt", "\ufeffS0\ta\r\nS1\tb \r\nS2\ta\r\nS3\tb", Options{}, "S0|S1|S2|S3"},
		{"blank.sql", "S0\n \nS2\nS3\n\n\n", Options{}, "S0||S2|S3"},
		{"blank ends.sql", "\nS1\nS2\n\n", Options{}, "|S1|S2|"},
		{"blank with db.sql", "S0\ta\n\tb\nS2\ta\nS3\tb\n", Options{}, "S0||S2|S3"},
		{"spaced.sql", "\nS0\n\nS1\n\nS2\n\nS3\n", Options{}, "S0|S1|S2|S3"},
		{"blank and limit.sql", "S0\n\nS2\nS3\n", Options{Limit: 3}, "S0||S2"},
		{"tabs.sql", "S0 FROM\ta\nS1,\tc\nS2\nS3\tb\n", Options{}, "S0 FROM\ta|S1,\tc|S2|S3"},
		{"whole.sql", "S0\nS1\nS2\nS3\n", onlyB, "S1|S3"},
		{"selection.sql", "S1\nS3\n", onlyB, "S1|S3"},
		{"selection for a shard.sql", "S1\nS3\n", shard, "S3"},
		{"shard.sql", "S3\n", shard, "S3"},
		{"bird.json", `{"3": "S3\t----- bird -----\tb", "0": "S0", "1": " \t----- bird -----\ta", "2": null}`, Options{}, "S0|||S3"},
		{"bird by index.json", `{"1": "S1", "3": "S3"}`, onlyB, "S1|S3"},
		{"bird by position.json", `{"0": "S1", "1": "S3"}`, onlyB, "S1|S3"},
		{"lines.jsonl", `{"index": 3, "sql": "S3"}` + "\n\n" + `{"Index": 1.0, "SQL": "` + "```sql\\nS1\\n```" + `"}`, onlyB, "S1|S3"},
		{"beside golds.jsonl", `{"sql": "S1", "predicted_sql": "S0"} {"sql": "S3", "predicted_sql": null}`, onlyB, "S0|"},
		{"strings.json", `["S1", "S3"]`, onlyB, "S1|S3"},
		{"sheet.csv", "Run 4\nSQL;Index\n\"S3;\";3\n;\nS1;1\n", onlyB, "S1|S3;"},
		{"none.json", `[null, "S3"]`, onlyB, "|S3"},
		{"frame.csv", "index,sql\n3.0,S3\n1.0,S1\n", onlyB, "S1|S3"},
		{"blank cell.csv", "sql\r\nS0\r\n\r\nS2\r\n\r\n", Options{}, "S0||S2|"},
		{"blank cell and limit.csv", "sql\nS0\n\"\"\nS2\nS3\n", Options{Limit: 3}, "S0||S2"},
		{"spaced.csv", "sql\n\nS0\n\nS1\n\nS2\n\nS3\n\n", Options{}, "S0|S1|S2|S3"},
		{"column.csv", "sql\nS1\nS3\n", onlyB, "S1|S3"},
	} {
		_, selection := load(t, path, test.options)
		system, err := ReadPredictions(write(t, t.TempDir(), test.name, spell(test.content)), selection)
		if err != nil {
			t.Error(err)
			continue
		}
		expect(t, test.name, strings.Join(queries(system), "|"), spell(test.want))
		expect(t, "name", system.Name, stem(test.name))
		for i, prediction := range system.Predictions {
			expect(t, "index", prediction.Index, selection.Examples[i].Index)
		}
	}
}

func TestBadPredictionsNameTheCause(t *testing.T) {
	_, selection := load(t, questions(t, "aba"), Options{})
	for _, test := range []struct{ name, content, want string }{
		{"short.sql", "S0\nS1\n", "2 predictions for 3 examples"},
		{"long.sql", "S0\nS1\nS2\nS3", "4 predictions for 3 examples"},
		{"empty.sql", "", "0 predictions for 3 examples"},
		{"blank.sql", "S0\n\n\nS1\n", "4 lines, of which 2 are blank and 2 hold predictions, for 3 examples"},
		{"order.sql", "S0\ta\nS2\ta\nS1\tb\n", `line 2: the prediction is for the database "a", but the example at index 1 is on "b"`},
		{"latin.sql", "S0\nS1 '\xe9'\nS2", "line 2: the text is not UTF-8"},
		{"short.json", `{"0": "S0", "1": "S1"}`, "2 predictions for 3 examples; missing is index 2"},
		{"from one.jsonl", `{"index": 1, "sql": ""} {"index": 2, "sql": ""} {"index": 3, "sql": ""}`, "the index 3 is outside the dataset"},
		{"twice.jsonl", `{"index": 0, "sql": ""}` + "\n" + `{"index": 0, "sql": ""}`, "line 2: the index 0 is repeated"},
		{"mixed.jsonl", `{"index": 0, "sql": ""} {"sql": ""}`, "some have none"},
		{"index.jsonl", `{"index": 0.5, "sql": ""}`, `"index" does not hold a whole number`},
		{"golds.jsonl", `{"index": 0, "gold_sql": "S0", "mood": "calm"}`, "the file has: index, gold_sql, mood"},
		{"scores.jsonl", `{"index": 0, "sql": "", "link_scores": {"t.a": NaN}}`, `the link score of "t.a" is not a number`},
	} {
		_, err := ReadPredictions(write(t, t.TempDir(), test.name, spell(test.content)), selection)
		expectError(t, err, test.name, test.want)
	}
}

func TestDialogues(t *testing.T) {
	folder := t.TempDir()
	_, selection := load(t, write(t, folder, "gold.txt", "A\tx\nB\tx\n\nC\ty\nD\ty\n"), Options{})
	for content, want := range map[string]string{
		"S0\nS1\n\nS2\nS3\n\n":                "S0|S1|S2|S3",
		"S0\nS1\nS2\nS3\n":                    "S0|S1|S2|S3",
		"S0\n\n\nS2\nS3\n":                    "S0||S2|S3",
		"S0\nS1\n\n\nS3\n":                    "S0|S1||S3",
		`[["S0"], ["S2", "S3"]]`:              "S0||S2|S3",
		"\nS2\nS3\n":                          "||S2|S3",
		`["S0"]` + "\n" + `["S2", "S3"]`:      "S0||S2|S3",
		`{"pred": []} {"pred": ["S2", "S3"]}`: "||S2|S3",
		// One turn short, these files have as many lines as there are examples.
		"S0\nS1\n\nS2\n": "S0|S1|S2|",
		"S0\n\nS2\nS3\n": "S0||S2|S3",
	} {
		system, err := ReadPredictions(write(t, folder, "p.txt", spell(content)), selection)
		check(t, err)
		expect(t, content, strings.Join(queries(system), "|"), spell(want))
	}
	_, err := ReadPredictions(write(t, folder, "p.txt", spell("S0\n\nS1\n\nS2\n")), selection)
	expectError(t, err, "3 hold predictions, for 4 examples")

	var text strings.Builder
	check(t, WritePredictions(&text, SpiderLines, selection, dataset.System{Predictions: make([]dataset.Prediction, 4)}, dataset.SQLite))
	expect(t, "written", text.String(), "NO ANSWER\nNO ANSWER\n\nNO ANSWER\nNO ANSWER\n")
}

func TestShardsAndSystems(t *testing.T) {
	_, selection := load(t, questions(t, "aaa"), Options{})
	folder := t.TempDir()
	file := func(name string, indexes ...int) string {
		lines := convert(indexes, func(i int) string { return fmt.Sprintf(`{"index": %d, "sql": "SELECT %[1]d"}`, i) })
		return write(t, folder, name, strings.Join(lines, "\n"))
	}
	even, odd := file("t5.shard-0-of-2.jsonl", 0, 2), file("t5.shard-1-of-2.jsonl", 1)
	seed1, seed2, other := file("seed1.jsonl", 0, 1, 2), file("seed2.jsonl", 0, 1, 2), file("old/seed2.jsonl", 0, 1, 2)
	systems, err := ReadSystems([]string{odd, seed1, seed2, even, other}, selection)
	check(t, err)
	expect(t, "names", convert(systems, func(s dataset.System) string { return s.Name }), []string{"t5", "seed1", filepath.Base(folder) + "/seed2", "old/seed2"})
	expect(t, "merged", systems[0].Predictions, systems[1].Predictions)

	_, err = ReadSystems([]string{even, seed1}, selection)
	expectError(t, err, "2 predictions for 3 examples; missing is index 1")
	_, err = ReadSystems([]string{even, odd, odd}, selection)
	expectError(t, err, "the index 1 is repeated")
	_, err = ReadSystems([]string{seed1, seed1}, selection)
	expectError(t, err, "given twice")
}

func TestWrittenPredictionsReadBack(t *testing.T) {
	_, selection := load(t, questions(t, "abababababab"), Options{})
	system := dataset.System{Name: "mine"}
	for i := range selection.Total {
		system.Predictions = append(system.Predictions, dataset.Prediction{Index: i, SQL: fmt.Sprintf(`SELECT %d < "é"`, i)})
	}
	system.Predictions[1] = dataset.Prediction{Index: 1, Error: "no reply", LinkScores: map[string]float64{"t.a": 0.25}}
	system.Predictions[3].Cost = dataset.Cost{PromptTokens: 90, CompletionTokens: 7, Seconds: 1.5}
	system.Predictions[2].SQL = "-- total\nSELECT\tsum(a) FROM t"
	for _, format := range []PredictionFormat{SpiderLines, BIRDObject, JSONLines} {
		var text strings.Builder
		check(t, WritePredictions(&text, format, selection, system, dataset.SQLite))
		again, err := ReadPredictions(write(t, t.TempDir(), "mine.txt", text.String()), selection)
		check(t, err)
		want := queries(system)
		switch format {
		case SpiderLines:
			want[2] = "SELECT sum(a) FROM t"
		case BIRDObject:
			expect(t, "keys", gjson.Get(text.String(), "@keys").Raw, `["0","1","2","3","4","5","6","7","8","9","10","11"]`)
			expect(t, "value", gjson.Get(text.String(), "11").Str, "SELECT 11 < \"é\"\t----- bird -----\tb")
		case JSONLines:
			expect(t, "system", again, system)
		}
		expect(t, string(format), queries(again), want)
	}
}

func TestCostsAsSpreadsheetsSaveThem(t *testing.T) {
	_, selection := load(t, questions(t, "a"), Options{})
	read := func(cells string) (dataset.System, error) {
		return ReadPredictions(write(t, t.TempDir(), "p.csv", "sql;prompt_tokens;seconds\nSELECT 1;"+cells), selection)
	}
	for _, cells := range []string{"1200.0;1.500", "1,200;1.5", "1\u00a0200;1,5"} {
		system, err := read(cells)
		check(t, err)
		expect(t, cells, system.Predictions[0].Cost, dataset.Cost{PromptTokens: 1200, Seconds: 1.5})
	}
	for _, cells := range []string{"1.200;1", "1;1,500"} {
		_, err := read(cells)
		expectError(t, err, "line 2", "thousands or a fraction")
	}
}
