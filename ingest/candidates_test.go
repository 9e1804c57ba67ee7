package ingest

import (
	"strings"
	"testing"

	"textsql/dataset"
)

func TestCandidates(t *testing.T) {
	_, selection := load(t, questions(t, "ab"), Options{})
	for _, test := range []struct{ name, content, want string }{
		{"list.jsonl", `{"sql": ["S2", "` + "```sql\\nS3\\n```" + `"]} {"sql": "S3"}`, "S2 of S2,S3|S3 of S3"},
		{"lists.json", `[["S2", null, "S3"], []]`, "S2 of S2,,S3| of "},
		{"chosen.jsonl", `{"sql": "S3", "candidates": ["S2", "S3"]} {"sql": "", "candidates": ["", ""]}`, "S3 of S2,S3| of ,"},
		{"all right.jsonl", `{"sql": "S0", "candidates": ["S2", "S0"]} {"sql": "S1", "candidates": ["S1"]}`, "S0 of S2,S0|S1 of S1"},
		{"gold.jsonl", `{"sql": "S0", "candidates": ["S2", "S3"]} {"sql": "S1", "candidates": ["S1"]}`, "none of the candidates"},
		{"omnisql.json", `[{"sql": "S0", "responses": ["a S3", "b"], "pred_sqls": ["S3", "S2"]}, {"sql": "S1", "pred_sqls": ["S2", "S1"]}]`, "S3 of S3,S2|S2 of S2,S1"},
		{"objects.jsonl", `{"candidates": [{"sql": "S2", "score": 1}, {"sql": "S3"}]} {"candidates": [{"sql": "S3"}]}`, "S2 of S2,S3|S3 of S3"},
		{"parts.jsonl", `{"content": [{"text": "S2"}, {"text": "S3"}]} {"content": [{"text": "S3"}]}`, "a reply in 2 parts"},
		{"frame.csv", "index,sql\n0,\"['S2\\nFROM t', \"\"S3, 'a'\"\"]\"\n1,['S3']\n", "S2\nFROM t of S2\nFROM t,S3, 'a'|S3 of S3"},
		{"blocks.txt", "S2\ta\nS3\ta\n\nS3\tb\nS1\tb\nS0\tb\n\n", "S2 of S2,S3|S3 of S3,S1,S0"},
		{"empty ones.txt", "\nS2\n\n\nS3\n\nS1\n", " of ,S2,|S3 of S3,,S1"},
		{"short last.txt", "S2\nS3\n\nS1\n\n", "S2 of S2,S3|S1 of S1"},
		{"wide gaps.txt", "S2\nS3\n\n\nS3\nS1\n\n\n", "S2 of S2,S3|S3 of S3,S1"},
		{"bare.jsonl", `["S2", "S3"]` + "\r\n" + `["S3"]` + "\r\n", "S2 of S2,S3|S3 of S3"},
		{"two and none.jsonl", `["S2", "S3"]` + "\n[]\n", "S2 of S2,S3| of "},
		{"comments.txt", "-- One\nS2\n\n-- Two\nS3\n", "for 2 examples"},
		{"long queries.txt", "S2\nFROM t\n\nS3\nFROM t\n", "for 2 examples"},
	} {
		system, err := ReadPredictions(write(t, t.TempDir(), test.name, spell(test.content)), selection)
		if !strings.Contains(test.want, "|") {
			expectError(t, err, test.want)
			continue
		}
		check(t, err)
		got := convert(system.Predictions, func(p dataset.Prediction) string { return p.SQL + " of " + strings.Join(p.Candidates, ",") })
		expect(t, test.name, strings.Join(got, "|"), spell(test.want))
	}
}

func TestCostIsRead(t *testing.T) {
	_, selection := load(t, questions(t, "ab"), Options{})
	for fields, want := range map[string]dataset.Cost{
		`"cost": "$0.25"`:         {Price: 0.25},
		`"cost": "0,25 EUR"`:      {Price: 0.25},
		`"usage": {"cost": 2e-5}`: {Price: 2e-5},
		`"cost": [0, 0.5, 0.25]`:  {Price: 0.75},
		`"cost": 0`:               {Free: true},
		`"cost": "$0.00"`:         {Free: true},
		`"cost": null`:            {},
		`"cost": "N/A"`:           {},
	} {
		system, err := ReadPredictions(write(t, t.TempDir(), "p.jsonl", spell(`{"sql": "S2", `+fields+`} {"sql": "S3"}`)), selection)
		check(t, err)
		expect(t, fields, system.Predictions[0].Cost, want)
	}
}

func TestRecordsPairByTheQuestionInTheirPrompt(t *testing.T) {
	asked := strings.NewReplacer("QA", "How many singers are there?", "QB", "In France, how many singers are there?", "QC", "Name every stadium.").Replace
	path := write(t, t.TempDir(), "questions.jsonl", asked(spell(`{"question": "QA", "sql": "S0", "db_id": "a"}
		{"question": "QB", "sql": "S1", "db_id": "a"} {"question": "QC", "sql": "S2", "db_id": "a"}`)))
	_, selection := load(t, path, Options{})
	for _, test := range []struct{ name, content, want string }{
		{"shuffled.jsonl", `{"prompt": "Q: QC SQL:", "response": "S3"} {"prompt": "Q: QA SQL:", "response": "S1"} {"prompt": "Like QC Q: QB", "response": "S2"}`, "S1|S2|S3"},
		{"numbered anew.csv", ",prompt,response\n0,Q: QC,S3\n1,Q: QA,S1\n2,\"Q: QB\",S2\n", "S1|S2|S3"},
		{"chat.jsonl", `{"messages": [{"role": "user", "content": "Q: QC"}], "response": "S3"} {"messages": [{"role": "user", "content": "Q: QB"}], "response": "S2"}
			{"messages": [{"role": "user", "content": "Q: QA"}], "response": "S1"}`, "S1|S2|S3"},
		{"in order.jsonl", `{"prompt": "QA Like QC", "response": "S1"} {"prompt": "QB Like QC", "response": "S2"} {"prompt": "Q: QC", "response": "S3"}`, "S1|S2|S3"},
		{"cut.jsonl", `{"prompt": "Q: QC", "response": "S3"} {"prompt": "Q: QA", "response": "S1"} {"prompt": "Q: In Fra", "response": "S2"}`, "holds the question of another"},
	} {
		system, err := ReadPredictions(write(t, t.TempDir(), test.name, asked(spell(test.content))), selection)
		if !strings.Contains(test.want, "|") {
			expectError(t, err, test.want)
			continue
		}
		check(t, err)
		expect(t, test.name, strings.Join(queries(system), "|"), spell(test.want))
	}
}
