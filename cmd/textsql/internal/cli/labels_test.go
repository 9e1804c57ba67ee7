package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/ingest/sample"
	"textsql/internal/testenv"
)

const smallChatModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// sampleToLabel writes the bundled sample with its questions repeated, and then the given lines.
func sampleToLabel(t *testing.T, repeats int, lines ...string) (questions string) {
	t.Helper()
	paths, err := sample.Write(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	content := strings.Repeat(contentOf(t, paths.Questions), repeats) + strings.Join(lines, "\n")
	if err := os.WriteFile(paths.Questions, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return paths.Questions
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func recordsOf(t *testing.T, path string) []gjson.Result {
	t.Helper()
	var records []gjson.Result
	for line := range strings.Lines(contentOf(t, path)) {
		records = append(records, gjson.Parse(line))
	}
	return records
}

const brokenGold = `{"db_id": "bookshop", "question": "Zoë's <|endoftext|>?", "sql": "SELECT colour FROM book"}`

func TestLabelsCountsAndKeepsFailedGolds(t *testing.T) {
	out := filepath.Join(t.TempDir(), "rows.jsonl")
	stdout, stderr, status := run(t, "labels", sampleToLabel(t, 1, brokenGold), "--out", out)
	rows := recordsOf(t, out)
	last := rows[len(rows)-1]
	if status != 0 || !strings.Contains(stdout, "gold errors  1\n") || !strings.Contains(stderr, "colour") {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
	if last.Get("index").Int() != int64(len(rows)-1) || !strings.Contains(last.Get("error").Str, "colour") || last.Get("input_ids").Exists() {
		t.Errorf("the last row is %s", last.Raw)
	}
}

func TestLabelsAreReadByPyarrowAndDatasets(t *testing.T) {
	python, model := testenv.Python(t), testenv.Model(t, smallChatModel)
	questions, folder := sampleToLabel(t, 1, brokenGold), t.TempDir()
	parquet, lines := filepath.Join(folder, "rows.parquet"), filepath.Join(folder, "rows.jsonl")
	mustRun(t, "labels", questions, "--tokenizer", model, "--out", parquet)
	mustRun(t, "labels", questions, "--tokenizer", model, "--out", lines)
	output, err := exec.CommandContext(t.Context(), python, "testdata/read_labels.py", parquet, lines, model, t.TempDir()).CombinedOutput()
	if want := fmt.Sprintln(len(recordsOf(t, lines))); err != nil || !strings.HasSuffix(string(output), want) {
		t.Errorf("%v: %s", err, output)
	}
}

func TestLabelsAsChat(t *testing.T) {
	out := filepath.Join(t.TempDir(), "chat.jsonl")
	mustRun(t, "labels", sampleToLabel(t, 1), "--chat", "--limit", "1", "--out", out)
	messages := recordsOf(t, out)[0].Get("messages")
	if prompt := messages.Get("0.content").Str; strings.Contains(prompt, "<|") || !strings.Contains(prompt, "CREATE TABLE book") ||
		messages.Get("#.role").Raw != `["user","assistant"]` || !strings.HasPrefix(messages.Get("1.content").Str, "SELECT") {
		t.Errorf("the messages are %s", messages.Raw)
	}
}

func TestLabelShardsMergeIntoTheUnshardedFile(t *testing.T) {
	questions := sampleToLabel(t, 20, brokenGold) // more than one row group
	for name, options := range map[string][]string{
		"text.parquet": nil, "text.jsonl": nil, "chat.jsonl": {"--chat"}, "tokens.parquet": {"--tokenizer", smallChatModel},
	} {
		t.Run(name, func(t *testing.T) {
			if len(options) == 2 {
				testenv.Model(t, smallChatModel)
			}
			folder := t.TempDir()
			write := func(prefix string, more ...string) string {
				out := filepath.Join(folder, prefix+name)
				mustRun(t, append(append([]string{"labels", questions, "--out", out}, options...), more...)...)
				return out
			}
			whole, merged := write("whole"), filepath.Join(folder, "merged"+name)
			a, b, c := write("a", "--shard", "0/3"), write("b", "--shard", "1/3"), write("c", "--shard", "2/3")
			for want, shards := range map[string][]string{
				"1/3 is missing": {a, c}, "given twice": {a, b, b, c}, "not written with --shard": {whole},
				"--no-evidence": {a, b, write("other", "--shard", "2/3", "--no-evidence")},
			} {
				if _, stderr, status := run(t, append([]string{"labels", "--merge", "--out", merged}, shards...)...); status != 1 || !strings.Contains(stderr, want) {
					t.Errorf("status %d, and %q lacks %q", status, stderr, want)
				}
			}
			mustRun(t, "labels", "--merge", c, a, b, "--out", merged)
			if contentOf(t, merged) != contentOf(t, whole) || contentOf(t, merged+".run.json") != contentOf(t, whole+".run.json") {
				t.Error("the merged file or its record differs")
			}
		})
	}
}

func TestLabelsLeavesNothingWhenItFails(t *testing.T) {
	questions, folder := sampleToLabel(t, 1, `{"db_id": "nowhere", "question": "q", "sql": "SELECT 1"}`), t.TempDir()
	_, stderr, status := run(t, "labels", questions, "--out", filepath.Join(folder, "rows.parquet"))
	if left, _ := os.ReadDir(folder); status != 1 || !strings.Contains(stderr, "nowhere") || len(left) > 0 {
		t.Errorf("status %d, %q, left %v", status, stderr, left)
	}
	if _, stderr, status := run(t, "labels", questions, "--out", questions); status != 1 || !strings.Contains(stderr, "also an input") {
		t.Errorf("status %d, %q", status, stderr)
	}
}

func TestWorkingFromASchemaAloneIsSaid(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"questions.csv": "question,sql,db_id\nHow many?,SELECT count(a) FROM t,absent\n",
		"tables.json":   `[{"db_id": "absent", "table_names_original": ["t"], "column_names_original": [[0, "a"]]}]`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range []string{"labels --out a.jsonl", "ingest --out stored", "transpile --to mysql", "orm from-sql", "predict --method lexical --out b.jsonl"} {
		_, stderr, status := run(t, append(strings.Fields(line), "questions.csv")...)
		if status != 0 || strings.Count(stderr, "schema alone, without a database, for absent") != 1 {
			t.Errorf("%s: status %d, stderr %q", line, status, stderr)
		}
	}
}
