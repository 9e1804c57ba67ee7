package ingest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"

	"textsql/dataset"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := []dataset.Example{
		{Index: 0, DatabaseID: "café", Question: "Which, if any?", SQL: `SELECT a, b FROM t WHERE c = "é"`, Evidence: "c is a code"},
		{Index: 1, DatabaseID: "shop", Question: "How many?", SQL: "SELECT count(*)\nFROM t;"},
	}
	const rows = "\"Which, if any?\",\"SELECT a, b FROM t WHERE c = \"\"é\"\"\",café,c is a code\nHow many?,\"SELECT count(*)\nFROM t;\",shop,\n"
	const clean = "question,sql,db_id,evidence\n" + rows
	const first = `{"question": "Which, if any?", "sql": "SELECT a, b FROM t WHERE c = \"\u00e9\"", "db_id": "café", "evidence": "c is a code"}`
	const second = `{"DB ID": "shop", "Query": "SELECT count(*)\nFROM t;", "sql": {"from": ["]}"]}, "Question": "How many?", "evidence": NaN}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	check(t, err)
	type row struct {
		Tokens   []string `parquet:"tokens,list"`
		Database string   `parquet:"db_id"`
		Question string   `parquet:"Question"`
		Query    string   `parquet:"query"`
		Evidence string   `parquet:"evidence,optional"`
		Tree     struct {
			Limit int `parquet:"limit"`
		} `parquet:"sql"`
	}
	var table bytes.Buffer
	check(t, parquet.Write(&table, convert(want, func(e dataset.Example) row {
		return row{Tokens: []string{"a", "b"}, Database: e.DatabaseID, Question: e.Question, Query: e.SQL, Evidence: e.Evidence}
	})))
	for name, content := range map[string]string{
		"clean.csv":          clean,
		"windows.csv":        "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"macintosh.csv":      strings.ReplaceAll(clean, "\n", "\r"),
		"utf16.txt":          utf16,
		"no newline.csv":     strings.TrimSpace(clean),
		"title é.csv":        "My \"best question, sql\n,,,\n\n" + clean + ",,,\n\n",
		"joined.csv":         strings.Replace(clean, "code\n", "code\n\n,,,\nquestion,sql,db_id,evidence\n", 1),
		"semicolons.csv":     "sep=;\n; DB_ID ;Question;SQL;Evidence;\n;café;Which, if any?;SELECT a, b FROM t WHERE c = \"é\";c is a code;\n;shop; How many? ; \"SELECT count(*)\nFROM t;\"\n",
		"tabs.tsv":           "question\tquery\tdb_id\tevidence\nWhich, if any?\tSELECT a, b FROM t WHERE c = \"é\"\tcafé\tc is a code\nHow many?\t\"SELECT count(*)\nFROM t;\"\tshop\t\n",
		"lines.jsonl":        "\ufeff" + first + "\r\n\r\n{}\r\n" + second,
		"lines-named.json":   first + "\n" + second + "\n",
		"array.json":         "[\n" + first + ",\n" + second + ",\n]\n",
		"array-named.txt":    "[" + first + "," + second + "]",
		"questions.parquet":  table.String(),
		"parquet-named.data": table.String(),
	} {
		t.Run(name, func(t *testing.T) {
			source, selection := load(t, write(t, t.TempDir(), name, content), Options{})
			expect(t, "examples", selection.Examples, want)
			expect(t, "benchmark", source.Benchmark, dataset.Custom)
			expect(t, "warnings", len(source.Warnings()), 0)
		})
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	const good = `{"question": "q", "sql": "SELECT 1", "db_id": "d"}`
	for _, test := range []struct{ name, content, want string }{
		{"empty.json", "", "no examples"},
		{"header.csv", "question,sql,db_id\n", "no examples"},
		{"cut.json", "[" + good + ",\n", "cut short"},
		{"cut.jsonl", good + "\n" + good[:20], "line 2: the record is not closed"},
		{"comma.jsonl", good + "\n\n" + `{"question": "q" "sql": "s"}`, "line 3: the record is not valid JSON"},
		{"fields.jsonl", good + "\n" + `{"question": "q", "answer": "s"}`, "line 2: an example needs question and sql (or query) as text, and this one has: question, answer"},
		{"wrapped.json", `{"data": [` + good + `]}`, "this one has: data"},
		{"deep.json", `{"sql": ` + strings.Repeat("[", 5000), "limit of 1000"},
		{"database.csv", "question,sql\nq,SELECT 1\n", "line 2: the example has no db_id"},
		{"unknown.csv", "text,answer\nq,s\n", `no header row that names question and sql (or query); the file starts with "text,answer"`},
		{"twice.csv", "question,sql,SQL,db_id\nq,a,b,d\n", `"sql" and "SQL" mean the same`},
		{"unquoted.csv", "Title\ndb_id,question,sql\nd,q,SELECT a, b\n", "line 3: the row has 4 cells and the header 3"},
		{"quote.csv", "db_id,question,sql\nd,q,\"SELECT 1\nd,q,SELECT 2\n", "line 2: a quoted cell is not closed"},
		{"latin.csv", "db_id,question,sql\nd,q,SELECT '\xe9'\n", "line 2: the text is not UTF-8"},
		{"gold.sql", "SELECT 1\td\nSELECT 2\n", "line 2: expected SQL, a tab and a db_id"},
		{"cut.parquet", "PAR1 and no more", "not a whole Parquet file"},
		{"book.xlsx", "PK\x03\x04", "save the sheet as CSV"},
		{"shop.sqlite", "SQLite format 3\x00", "not a file of questions"},
		{"many.jsonl", strings.Replace(good, "1", "{a,b,c,d,e,f} {a,b,c,d,e,f}", 1), "limit of 1024"},
	} {
		expectError(t, loadError(t, write(t, t.TempDir(), test.name, test.content), Options{}), test.name, test.want)
	}
	expectError(t, loadError(t, "absent.json", Options{}), "absent.json", "no such file")
	expectError(t, loadError(t, t.TempDir(), Options{}), "not written by ingest")
}

func TestLongRecordsAreRefused(t *testing.T) {
	for _, err := range jsonValues(strings.NewReader(`{"a": "`+strings.Repeat("x", MaxRecordBytes)), everyContainer) {
		expectError(t, err, "limit of 64 MiB")
		return
	}
	t.Error("no error")
}

// The splitter must agree with encoding/json wherever a read happens to end.
func FuzzJSONValues(f *testing.F) {
	f.Add(`[{"a": "}\\", "b": [1, {"c": "\""}]},` + "\n                 " + `{"NaN": null}]`)
	f.Add(`[{}, {"a": {}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		var want []map[string]any
		valid := json.Unmarshal([]byte(text), &want) == nil && len(text) < MaxJSONDepth && want != nil &&
			!slices.ContainsFunc(want, func(object map[string]any) bool { return object == nil })
		got := []map[string]any{}
		for value, err := range jsonValues(iotest.OneByteReader(strings.NewReader(text)), everyContainer) {
			if valid {
				var object map[string]any
				check(t, errors.Join(err, json.Unmarshal([]byte(value.Raw), &object)))
				got = append(got, object)
			}
		}
		count := 0
		for _, err := range jsonRecords(&textFile{Reader: bufio.NewReader(strings.NewReader(text))}) {
			if err == nil {
				count++
			}
		}
		if valid {
			expect(t, text, got, want)
			expect(t, "records with containers skipped", count, len(want))
		}
	})
}

// questions writes one example for each letter, which is its db_id.
func questions(t testing.TB, databases string) string {
	var text strings.Builder
	for i, id := range databases {
		fmt.Fprintf(&text, `{"question": "q%d", "sql": "SELECT %[1]d", "db_id": "%c"}`+"\n", i, id)
	}
	return write(t, t.TempDir(), "questions.jsonl", text.String())
}

func TestSelection(t *testing.T) {
	path := questions(t, "abbabbc")
	for _, test := range []struct {
		options Options
		want    []int
	}{
		{Options{Limit: 2}, []int{0, 1}},
		{Options{OnlyDatabases: []string{"c", "a"}}, []int{0, 3, 6}},
		{Options{OnlyDatabases: []string{"b"}, Limit: 3}, []int{1, 2, 4}},
		{Options{OnlyDatabases: []string{"b"}, Limit: 3, Shard: Shard{0, 2}}, []int{1, 4}},
		{Options{OnlyDatabases: []string{"b"}, Limit: 3, Shard: Shard{1, 2}}, []int{2}},
		{Options{Limit: 1, Shard: Shard{1, 2}}, nil},
	} {
		source, selection := load(t, path, test.options)
		expect(t, "loaded", convert(selection.Examples, func(e dataset.Example) int { return e.Index }), test.want)
		expect(t, "total", selection.Total, 7)
		var streamed []dataset.Example
		for example, err := range source.Examples() {
			check(t, err)
			streamed = append(streamed, example)
		}
		expect(t, "streamed", streamed, selection.Examples)
	}
	expectError(t, loadError(t, path, Options{OnlyDatabases: []string{"x"}}), `no example on the database "x"; it has a, b, c`)
	expectError(t, loadError(t, path, Options{Shard: Shard{2, 2}}), "i from 0 to n-1")
	expectError(t, loadError(t, path, Options{Databases: []string{"nowhere"}}), "nowhere", "no such file")
}

func TestCancellationStopsReading(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	source, err := Open(ctx, questions(t, "ab"), Options{})
	check(t, err)
	cancel()
	if _, err := source.Load(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRepeatedIDsAreKeptAndReported(t *testing.T) {
	source, selection := load(t, write(t, t.TempDir(), "q.csv", "id,question,sql,db_id\n1,a,SELECT 1,d\n1,,SELECT 2,d\n2,c,,d\n"), Options{})
	expect(t, "ids", convert(selection.Examples, func(e dataset.Example) string { return e.ID }), []string{"1", "1", "2"})
	expect(t, "warnings", source.Warnings(), []string{
		source.Path + " has an empty question in 1 of 3 examples",
		source.Path + " has no gold SQL at index 2",
		source.Path + " has repeated ids, and every example is kept: 1",
	})
}

func TestSeveralGolds(t *testing.T) {
	for gold, want := range map[string][]string{
		"SELECT 1;":                          {"SELECT 1;"},
		"SELECT 1; -- one":                   {"SELECT 1; -- one"},
		"SELECT ';{a,b}' FROM t":             {"SELECT ';{a,b}' FROM t"},
		"SELECT {d '2020-01-31'}":            {"SELECT {d '2020-01-31'}"},
		"SELECT 1;SELECT 2; ":                {"SELECT 1", "SELECT 2"},
		"SELECT {a, f(b, c)} x GROUP BY {};": {"SELECT a x GROUP BY a", "SELECT f(b, c) x GROUP BY f(b, c)", "SELECT a, f(b, c) x GROUP BY a, f(b, c)"},
	} {
		got, err := expandGolds(gold, dataset.Postgres)
		check(t, err)
		expect(t, gold, got, want)
	}
	_, selection := load(t, write(t, t.TempDir(), "q.json", `{"question": "q", "db_id": "d", "sql": ["A", "B"], "alternatives": ["C"]}`), Options{})
	expect(t, "lists", selection.Examples[0].Golds(), []string{"A", "B", "C"})
}

func TestGoldFiles(t *testing.T) {
	for content, want := range map[string][]int{
		"A\tx\nB\t1\tx\n\nC\ty\n":       {1, 2, 1},
		"A\tx\nB\t1\ty\n\nC\ty\n":       {0, 0, 0}, // a stray blank line
		"A\tx\n\nB\t1\tx\n\nC\ty\n":     {0, 0, 0}, // double spacing
		"\nA\tx\r\nB\t1\tx\r\nC\tx\n\n": {0, 0, 0},
	} {
		_, selection := load(t, write(t, t.TempDir(), "gold.txt", content), Options{})
		expect(t, content, convert(selection.Examples, func(e dataset.Example) int { return e.Turn }), want)
		expect(t, "a gold with a tab", selection.Examples[1].SQL, "B\t1")
	}
}

func TestOneDatabaseNeedsNoID(t *testing.T) {
	folder := t.TempDir()
	database := writeDatabase(t, folder, "my shop.db", "CREATE TABLE t(a)")
	source, selection := load(t, write(t, folder, "q.csv", "question,sql\nq,SELECT 1\n"), Options{Databases: []string{database}})
	expect(t, "location", source.Locate(selection.Examples[0].DatabaseID), Location{Path: filepath.Join(folder, "my shop.db")})
}
