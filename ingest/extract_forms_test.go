package ingest

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/internal/testenv"
)

func replyLines(t *testing.T, path string) (lines []gjson.Result) {
	content, err := os.ReadFile(path)
	check(t, err)
	gjson.ForEachLine(string(content), func(line gjson.Result) bool {
		lines = append(lines, line)
		return true
	})
	return lines
}

func TestExtractSQLFromReplies(t *testing.T) {
	for _, line := range replyLines(t, "testdata/replies.jsonl") {
		expect(t, line.Get("reply").Str, ExtractSQL(line.Get("reply").Str), line.Get("sql").Str)
	}
}

// readInEveryForm puts each query into each form of reply, as it is, as a JSON string, or in a string of JSON.
func readInEveryForm(t *testing.T, queries []string) {
	quote := func(text string) string {
		encoded, err := json.Marshal(text)
		check(t, err)
		return string(encoded)
	}
	forms, total := replyLines(t, "testdata/replies-forms.jsonl"), 0
	for _, form := range forms {
		missed := 0
		for _, sql := range queries {
			reply := strings.NewReplacer("{sql}", sql, "{string}", quote(sql), "{arguments}", quote(`{"sql": `+quote(sql)+`}`)).Replace(form.Str)
			if got := ExtractSQL(reply); got != sql {
				if missed++; missed == 1 {
					t.Errorf("%q gives %q", reply, got)
				}
			}
		}
		total += missed
	}
	t.Logf("%d of %d replies are missed", total, len(forms)*len(queries))
}

func TestExtractSQLInEveryForm(t *testing.T) {
	readInEveryForm(t, []string{
		"SELECT name FROM t",
		"SELECT name FROM t WHERE x = 20",
		"select count(*) from singer where country = 'France'",
		"SELECT s.name\nFROM singer s\n\nWHERE s.note = 'It''s over. Really; yes'\nORDER BY s.age DESC",
		"WITH top AS (\n  SELECT id -- the singer's key\n  FROM singer\n)\n\nSELECT count(*)\nFROM top",
		"SELECT `first name` FROM `people` WHERE born > CURDATE() - INTERVAL 1 YEAR LIMIT 3",
		"SELECT DISTINCT ON (a) a, b::text FROM t WHERE c ILIKE '%x%' ORDER BY a, b",
		"SELECT TOP 3 [first name] FROM dbo.people ORDER BY age",
		"SELECT name FROM t MINUS SELECT name FROM v FETCH FIRST 2 ROWS ONLY",
	})
}

func TestExtractSQLAroundRealGolds(t *testing.T) {
	var golds []string
	for file, field := range map[string]string{"spider/dev.json": "#.query", "bird/dev.json": "#.SQL"} {
		content, err := os.ReadFile(testenv.Data(t, file))
		check(t, err)
		for i, gold := range gjson.GetBytes(content, field).Array() {
			expect(t, "a plain gold", ExtractSQL(gold.Str), strings.TrimSpace(gold.Str))
			if i%20 == 0 {
				golds = append(golds, strings.Trim(gold.Str, "; \n"))
			}
		}
	}
	readInEveryForm(t, golds)
}

func TestExtractFinishedSQL(t *testing.T) {
	for reply, want := range map[string]string{
		"SELECT a FROM t":                              "",
		"Try:\n```sql\nSELECT a FROM t":                "",
		"```sql\nSELECT a FROM t\n```\nThis query sel": "SELECT a FROM t",
		"SELECT a FROM t\nQuestion: How many":          "SELECT a FROM t",
	} {
		expect(t, reply, ExtractFinishedSQL(reply), want)
	}
}

func TestExtractSQLFromHugeReplies(t *testing.T) {
	for _, piece := range []string{"select ", "SELECT a FROM t ", "SELECT (", "\n(", "\n--", "\n/*", ": \"", "= '\\", "`SELECT a ", "<think>", "[analysis]", "```\n", "SELECT 1;", "SELECT a FROM t. ", "a"} {
		reply := "So " + strings.Repeat(piece, 1<<15/len(piece))
		allowance := workPerByte * len(reply)
		(&search{text: reply, allowance: &allowance}).run()
		if allowance < -workPerByte*len(reply) {
			t.Errorf("%q repeated is read on past the allowance, by %d bytes", piece, -allowance)
		}
	}
	reasoning := strings.Repeat("We could select the names from t, but that's not all. Maybe SELECT a FROM u works.\n", 1000)
	expect(t, "after long reasoning", ExtractSQL(reasoning+"```sql\nSELECT b FROM t\n```"), "SELECT b FROM t")
}
