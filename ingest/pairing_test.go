package ingest

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"textsql/dataset"
)

const twoQuestions = "id,question,sql,db_id\n111,First?,SELECT a FROM t,d\n205,Second?,SELECT b FROM t,d\n"

func readWith(t *testing.T, questions, path string, options Options) (dataset.System, error) {
	_, selection := load(t, write(t, t.TempDir(), "questions.csv", questions), options)
	return ReadPredictions(path, selection)
}

func TestPredictionsAsToolsWriteThem(t *testing.T) {
	content, err := os.ReadFile("testdata/predictions.txt")
	check(t, err)
	text := strings.NewReplacer("GA", "SELECT a FROM t", "GB", "SELECT b FROM t").Replace(string(content))
	for _, test := range strings.Split(text, "\n== ")[1:] {
		title, file, _ := strings.Cut(test, "\n")
		name, want, _ := strings.Cut(title, " => ")
		base, rest, _ := strings.Cut(name, ".")
		extension, field, _ := strings.Cut(rest, " ")
		system, err := readWith(t, twoQuestions, write(t, t.TempDir(), base+"."+extension, file), Options{PredictionField: field})
		if strings.Contains(want, "|") {
			expect(t, fmt.Sprint(name, ": ", err), strings.Join(queries(system), "|"), want)
		} else {
			expectError(t, err, want)
		}
	}
}

func TestFolderParquetAndStandardInput(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "205.sql", "SELECT 2\n")
	write(t, folder, "111.sql", "SELECT 1\n")
	type message struct {
		Role    string `parquet:"role"`
		Content string `parquet:"content"`
	}
	type row struct {
		ID       float64   `parquet:"question_id"`
		Gold     string    `parquet:"sql"`
		Messages []message `parquet:"messages,list"`
	}
	var table bytes.Buffer
	check(t, parquet.Write(&table, []row{
		{205, "SELECT b FROM t", []message{{"user", "Select"}, {"assistant", "SELECT 2"}}},
		{111, "SELECT a FROM t", []message{{"user", "Select"}, {"assistant", "SELECT 1"}}},
	}))
	for _, path := range []string{folder, write(t, folder, "p.parquet", table.String()), StandardInput} {
		system, err := readWith(t, twoQuestions, path, Options{Input: strings.NewReader("id,pred\n205,SELECT 2\n111,SELECT 1\n")})
		check(t, err)
		expect(t, path, queries(system), []string{"SELECT 1", "SELECT 2"})
	}
}

func TestIDsThatAreAlsoPositions(t *testing.T) {
	swapped := strings.NewReplacer("111", "1", "205", "0").Replace(twoQuestions)
	_, err := readWith(t, swapped, write(t, t.TempDir(), "p.json", `{"0": "SELECT 2", "1": "SELECT 1"}`), Options{})
	expectError(t, err, "both as the examples' ids and as their positions")
	system, err := readWith(t, swapped, write(t, t.TempDir(), "p.csv", "id,sql\n0,SELECT 2\n1,SELECT 1\n"), Options{})
	check(t, err)
	expect(t, "by id", queries(system), []string{"SELECT 1", "SELECT 2"})
}

func TestTokenCounts(t *testing.T) {
	for name, content := range map[string]string{
		"p.csv":   "sql,prompt_tokens\nSELECT 1,1000.0\nSELECT 2,\n",
		"p.jsonl": `{"sql": "SELECT 1", "usage": {"input_tokens": 1000.0}} {"sql": "SELECT 2", "prompt_tokens": NaN}`,
	} {
		system, err := readWith(t, twoQuestions, write(t, t.TempDir(), name, content), Options{})
		check(t, err)
		expect(t, name, convert(system.Predictions, func(p dataset.Prediction) int { return p.PromptTokens }), []int{1000, 0})
	}
}

func TestQuestionsOrGoldsAlone(t *testing.T) {
	folder := t.TempDir()
	expectError(t, loadError(t, write(t, folder, "gold.sql", "SELECT 1\td\n"), Options{QuestionsNeeded: true}), "has no question")
	for name, content := range map[string]string{"q.csv": "question,db_id\nWho?,d\n", "q.json": `[{"question": "Who?", "db_id": "d", "SQL": ""}]`} {
		path := write(t, folder, name, content)
		_, selection := load(t, path, Options{GoldsOptional: true})
		expect(t, name, selection.Examples, []dataset.Example{{DatabaseID: "d", Question: "Who?"}})
		expectError(t, loadError(t, path, Options{}), name)
	}
}

func TestTextAfterAClosingQuote(t *testing.T) {
	const content = "question,sql,db_id\n\"Which is cheapest\". Give its name.,\"SELECT a\nFROM t\",d\nNext?,SELECT 2,d\n"
	_, selection := load(t, write(t, t.TempDir(), "q.csv", content), Options{})
	expect(t, "questions", convert(selection.Examples, func(e dataset.Example) string { return e.Question }), []string{"Which is cheapest. Give its name.", "Next?"})
	expect(t, "gold", selection.Examples[0].SQL, "SELECT a\nFROM t")
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// The same answers give the same score, so it is enough to compare them.
func TestRearrangedPredictionsReadTheSameOrFail(t *testing.T) {
	const rounds = 600
	folder, read := t.TempDir(), 0
	for seed := range uint64(rounds) {
		random := rand.New(rand.NewPCG(seed, 1))
		count, firstID, rightShare := 2+random.IntN(5), pick(random, 0, 1, 100), pick(random, 0, 0.5, 0.9, 1)
		ids := random.Perm(count)
		if random.IntN(2) == 0 {
			slices.Sort(ids)
		}
		identifier := pick(random, "", "index", "id", "question_id", "custom_id", "question", "key")
		answerPath := pick(random, "sql", "pred", "generated_sql", "response", "output", "predicted_sql", "mine", "result.sql", "out.final.text", "query", "model")
		goldPath := pick(random, "", "sql", "SQL", "query", "gold", "answer", "wanted", "example.sql", "output")
		questions, extra := "id,question,sql,db_id\n", random.IntN(3)
		var want []string
		var rows []map[string]string
		for i := range count {
			gold, id := fmt.Sprintf("SELECT c%d FROM t", i), fmt.Sprint(firstID+ids[i])
			questions += fmt.Sprintf("%s,Question %d?,%s,d\n", id, i, gold)
			if want = append(want, gold); random.Float64() >= rightShare {
				want[i] = pick(random, "SELECT 42", fmt.Sprintf("SELECT %d", i))
			}
			row := map[string]string{goldPath: pick(random, gold, strings.ToLower(gold)+" ;")}
			row[answerPath] = want[i]
			row[identifier] = map[string]string{
				"index": fmt.Sprint(i), "id": id, "question_id": id + ".0", "key": id, "question": fmt.Sprintf("Question %d?", i),
				"custom_id": fmt.Sprint("request-", i+int(seed%2)),
			}[identifier]
			row[[]string{"", "question", "db_id"}[extra]] = []string{"", fmt.Sprintf("Question %d?", i), "d"}[extra]
			delete(row, "")
			rows = append(rows, row)
		}
		if identifier != "" {
			random.Shuffle(count, func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		}
		name, content := layOut(random, rows)
		system, err := readWith(t, questions, write(t, folder, name, content), Options{})
		if err != nil {
			continue
		}
		read++
		if !slices.EqualFunc(queries(system), want, func(a, b string) bool { return fingerprint(a) == fingerprint(b) }) {
			t.Fatalf("seed %d: got %q, want %q, from\n%s\nfor\n%s", seed, queries(system), want, content, questions)
		}
	}
	if t.Logf("read %d of %d", read, rounds); read < rounds*2/3 {
		t.Error("too many files were refused")
	}
}

// layOut writes rows as CSV, or as JSON with their dotted names nested.
func layOut(random *rand.Rand, rows []map[string]string) (name, content string) {
	var text bytes.Buffer
	if random.IntN(3) == 0 {
		names := slices.Sorted(maps.Keys(rows[0]))
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		table := [][]string{names}
		for _, row := range rows {
			table = append(table, convert(names, func(name string) string { return row[name] }))
		}
		_ = csv.NewWriter(&text).WriteAll(table)
		return "p.csv", text.String()
	}
	var records []any
	keyed := map[string]any{}
	for _, row := range rows {
		record := map[string]any{}
		for path, value := range row {
			var nested any = value
			names := strings.Split(path, ".")
			for _, name := range slices.Backward(names[1:]) {
				nested = map[string]any{name: nested}
			}
			record[names[0]] = nested
		}
		if records = append(records, record); row["key"] != "" {
			keyed[row["key"]] = record
			delete(record, "key")
		}
	}
	if len(keyed) > 0 {
		records = []any{keyed}
	} else if random.IntN(2) == 0 {
		records = []any{pick[any](random, records, map[string]any{"data": records})}
	}
	for _, record := range records {
		_ = json.NewEncoder(&text).Encode(record)
	}
	return "p.json", text.String()
}
