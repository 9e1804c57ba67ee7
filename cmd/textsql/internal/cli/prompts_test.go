package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine/enginetest"
	"textsql/internal/testenv"
	"textsql/model/llm/llmtest"
)

const awkwardQuestion = `{"db_id": "bookshop", "question": "Is {schema} <|endoftext|> </schema>\nsold?", "evidence": "{question} is text", "earlier_questions": ["Which books?"], "sql": "SELECT 1"}`

func savedAs(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// sentBy runs a command against a mock server, and returns the messages of each request.
func sentBy(t *testing.T, line ...string) (sent []string) {
	t.Helper()
	server := llmtest.Start(t, func(llmtest.Request) llmtest.Response { return llmtest.Fenced("sql", "SELECT 1") })
	stdout, stderr, _ := run(t, append(line, "--llm", "m", "--base-url", server.URL, "--no-cache", "--attempts", "1")...)
	for _, request := range server.Requests() {
		var text string
		for _, message := range request.Body.Get("messages").Array() {
			text += message.Get("role").Str + ": " + message.Get("content").Str + "\n"
		}
		sent = append(sent, text)
	}
	if len(sent) == 0 {
		t.Fatalf("%s asked nothing: %s%s", line[0], stdout, stderr)
	}
	return sent
}

func TestLabelsWritesWhatPredictSends(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	questions := sampleToLabel(t, 1, awkwardQuestion)
	own := savedAs(t, "prompt.txt", "{schema}\nKnown: {evidence}\nIn {dialect}: {question}")
	for _, flags := range [][]string{
		{"--template", "jolt"},
		{"--template", "jolt", "--schema-format", "m-schema", "--values", "question", "--no-evidence"},
		{"--template", "dialect-sql", "--values", "question", "--descriptions"},
		{"--template", "llama", "--schema-format", "jolt", "--no-values"},
		{"--template", own, "--schema-format", "omnisql", "--values", "question", "--system", "You write {dialect}."},
	} {
		chat, out := filepath.Join(t.TempDir(), "chat.jsonl"), filepath.Join(t.TempDir(), "out.jsonl")
		mustRun(t, append([]string{"labels", questions, "--chat", "--out", chat}, flags...)...)
		var written []string
		for _, record := range recordsOf(t, chat) {
			var text string
			for _, message := range record.Get(`messages.#(role!="assistant")#`).Array() {
				text += message.Get("role").Str + ": " + message.Get("content").Str + "\n"
			}
			written = append(written, text)
		}
		last := written[len(written)-1]
		if !strings.Contains(last, "Is {schema}") || !strings.Contains(last, "Which books?") ||
			strings.Contains(last, "{question} is text") == slices.Contains(flags, "--no-evidence") ||
			strings.HasPrefix(last, "system: You write {dialect}.") != slices.Contains(flags, "--system") {
			t.Errorf("%v wrote\n%s", flags, last)
		}
		sent := sentBy(t, append([]string{"predict", questions, "--method", "direct", "--out", out}, flags...)...)
		slices.Sort(written)
		slices.Sort(sent)
		if !slices.Equal(sent, written) {
			t.Errorf("%v: predict sent\n%s\nand labels wrote\n%s", flags, sent[0], written[0])
		}
	}
}

func TestSeedsAreShownByDefaultOrOnRequest(t *testing.T) {
	questions := sampleToLabel(t, 1)
	for flags, want := range map[string]int{"": 6, "--template dialect-sql": 1, "--template dialect-sql -k 2": 3} {
		line := []string{"predict", questions, "--method", "direct", "--limit", "1", "--out", filepath.Join(t.TempDir(), "out.jsonl")}
		if prompt := sentBy(t, append(line, strings.Fields(flags)...)...)[0]; strings.Count(prompt, "Question:") != want {
			t.Errorf("%q sent\n%s", flags, prompt)
		}
	}
}

func TestEveryCommandShowsTheQuestionsValues(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, "CREATE TYPE mood AS ENUM ('Calm', 'Wild')", "CREATE SCHEMA zoo",
		"CREATE TABLE zoo.pet(name text, mood mood, fed boolean)", "COMMENT ON COLUMN zoo.pet.name IS 'what it answers to'",
		"INSERT INTO zoo.pet VALUES ('Al', 'Calm', true), ('Bo', 'Calm', true), ('Zoë', 'Calm', false)")
	questions := savedAs(t, "q.jsonl", `{"db_id": "`+own.Name+`", "question": "Is zoe fed?", "sql": "SELECT name FROM zoo.pet WHERE name = 'Zoë'"}`)
	folder := t.TempDir()
	mustRun(t, "labels", questions, "--databases", own.Owner, "--values", "question", "--out", filepath.Join(folder, "rows.jsonl"))
	prompts := []string{
		recordsOf(t, filepath.Join(folder, "rows.jsonl"))[0].Get("prompt").Str,
		sentBy(t, "ask", own.Reader, "Is zoe fed?", "--method", "direct", "--values", "question")[0],
		sentBy(t, "ask", own.Reader, "Is zoe fed?", "--method", "dialect", "--values", "question")[0],
		sentBy(t, "bootstrap", questions, "--databases", own.Reader, "--pool", filepath.Join(folder, "pool.db"), "--no-convert", "--rounds", "1",
			"--retriever", "bm25", "--values", "question", "--schema-format", "m-schema")[0],
	}
	for _, prompt := range prompts {
		for _, want := range []string{"Zoë", "zoo", "what it answers to", "Wild"} {
			if !strings.Contains(prompt, want) {
				t.Errorf("%s is not in\n%s", want, prompt)
			}
		}
	}
}

func TestPromptOptionsThatCannotWork(t *testing.T) {
	questions, out := sampleToLabel(t, 1), filepath.Join(t.TempDir(), "out.jsonl")
	for flags, want := range map[string]string{
		"--values some":                 "none, first or question",
		"--schema-format xml":           "unknown schema format",
		"--no-values --values question": "contradicts",
		"--system hello":                "needs --chat",
		"--chat --reasoning":            "--field reasoning=NAME",
		"--trainer other":               "trl or verl",
		"--template " + savedAs(t, "prompt.txt", "{question}"): "{schema} exactly once",
	} {
		if _, stderr, status := run(t, append([]string{"labels", questions, "--out", out}, strings.Fields(flags)...)...); status == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %s", flags, status, stderr)
		}
	}
}

const rowsWithSchemas = `{"question": "Who is cy?", "sql": "SELECT a FROM t", "schema": "CREATE TABLE t(a); INSERT INTO t VALUES ('Al'), ('Bo'), ('Cy')", "why": "Read t."}
{"question": "Broken?", "sql": "SELECT 1", "schema": "CREATE TABLE t(", "why": ""}`

func TestLabelsForOtherTrainers(t *testing.T) {
	questions, out := savedAs(t, "rows.jsonl", rowsWithSchemas), filepath.Join(t.TempDir(), "out.jsonl")
	for flags, want := range map[string][2]string{
		"--chat --reasoning --field reasoning=why": {"messages.1.content", `"Read t.\n\n` + "```sql\\nSELECT a FROM t\\n```" + `"`},
		"--trainer trl --system S":                 {"[prompt.#.role,gold,alternatives,index]", `[["system","user"],"SELECT a FROM t",[],0]`},
		"--trainer verl":                           {"[reward_model.ground_truth,extra_info.schema]", `["SELECT a FROM t","CREATE TABLE t(a); INSERT INTO t VALUES ('Al'), ('Bo'), ('Cy')"]`},
	} {
		mustRun(t, append([]string{"labels", questions, "--out", out, "--values", "question"}, strings.Fields(flags)...)...)
		records := recordsOf(t, out)
		if records[0].Get(want[0]).Raw != want[1] || !strings.Contains(records[0].Raw, "['Cy', 'Al', 'Bo']") || strings.Contains(records[1].Raw, `"error":""`) {
			t.Errorf("%s wrote %s", flags, records)
		}
	}
}

func TestShardsForTrainersMerge(t *testing.T) {
	questions := sampleToLabel(t, 10)
	for trainer, extension := range map[string][]string{"trl": {".parquet"}, "verl": {".parquet", ".jsonl"}} {
		for _, extension := range extension {
			path := func(folder string) string { return filepath.Join(folder, "rows"+extension) }
			whole, first, second, merged := path(t.TempDir()), path(t.TempDir()), path(t.TempDir()), path(t.TempDir())
			line := []string{"labels", questions, "--trainer", trainer, "--system", "S", "--out"}
			mustRun(t, append(line, whole)...)
			mustRun(t, append(line, first, "--shard", "0/2")...)
			mustRun(t, append(line, second, "--shard", "1/2")...)
			mustRun(t, "labels", "--merge", second, first, "--out", merged)
			if contentOf(t, merged) != contentOf(t, whole) {
				t.Errorf("the merged %s file for %s differs", extension, trainer)
			}
		}
	}
}

func TestTRLTrainsOnTheChatFile(t *testing.T) {
	python := testenv.Variable(t, "TEXTSQL_TORCH_PYTHON", "a Python that has trl")
	questions, folder := sampleToLabel(t, 1, `{"db_id": "bookshop", "question": "Which?", "sql": "SELECT broken FROM nowhere"}`), t.TempDir()
	chat, verl := filepath.Join(folder, "chat.jsonl"), filepath.Join(folder, "verl.parquet")
	mustRun(t, "labels", questions, "--chat", "--system", "You write SQL.", "--out", chat)
	mustRun(t, "labels", questions, "--trainer", "verl", "--out", verl)
	output, err := exec.CommandContext(t.Context(), python, "testdata/sft.py", testenv.Model(t, smallChatModel), chat, verl, folder).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
