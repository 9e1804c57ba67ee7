package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/ingest/sample"
	"textsql/model/llm/llmtest"
)

// A promptWorld is the sample with its pool.
type promptWorld struct {
	folder, questions, pool, bookshop string
	entries                           map[string]gjson.Result // by question
}

func newPromptWorld(t *testing.T) *promptWorld {
	w := &promptWorld{folder: t.TempDir(), entries: map[string]gjson.Result{}}
	paths, err := sample.Write(t.Context(), w.folder)
	if err != nil {
		t.Fatal(err)
	}
	w.questions, w.pool, w.bookshop = paths.Questions, filepath.Join(w.folder, "pool.db"), filepath.Join(paths.Databases, "bookshop", "bookshop.sqlite")
	mustRun(t, "bootstrap", w.questions, "--pool", w.pool, "--no-llm")
	for line := range strings.Lines(exported(t, w.folder)) {
		w.entries[gjson.Get(line, "question").Str] = gjson.Parse(line)
	}
	return w
}

// answer is always right, in code or in SQLite's dialect.
func (w *promptWorld) answer(request llmtest.Request) llmtest.Response {
	entry := w.entries[request.Question()]
	if strings.HasPrefix(request.Prompt, "Complete") {
		return llmtest.Fenced("python", entry.Get("code").Str)
	}
	return llmtest.Fenced("sql", entry.Get("sql").Str)
}

func (w *promptWorld) predictLine(url, flags string) (line []string, out string) {
	out = filepath.Join(w.folder, "out.jsonl")
	line = []string{"predict", w.questions, "--out", out, "--llm", "m", "--base-url", url, "--retriever", "bm25", "--cache", w.folder}
	return append(line, strings.Fields(flags)...), out
}

func (w *promptWorld) predict(t *testing.T, url, flags string) []gjson.Result {
	t.Helper()
	line, out := w.predictLine(url, flags)
	mustRun(t, line...)
	return recordsOf(t, out)
}

// onServer copies the bookshop to a server, and makes its questions the world's.
func (w *promptWorld) onServer(t *testing.T, url string) *promptWorld {
	database, err := engine.Open(t.Context(), w.bookshop)
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	id, moved := enginetest.Migrate(t, url, database), *w
	moved.questions = filepath.Join(w.folder, id+".jsonl")
	for path, content := range map[string]string{
		moved.questions: strings.ReplaceAll(contentOf(t, w.questions), `"bookshop"`, `"`+id+`"`),
		filepath.Join(w.folder, "database", id+".sqlite"): contentOf(t, w.bookshop),
	} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return &moved
}

// onEveryEngine gives work the flag that chooses each.
func (w *promptWorld) onEveryEngine(t *testing.T, work func(t *testing.T, world *promptWorld, dialect dataset.Dialect, flag string)) {
	t.Run("sqlite", func(t *testing.T) { work(t, w, dataset.SQLite, "") })
	for _, dialect := range []dataset.Dialect{dataset.Postgres, dataset.MySQL} {
		t.Run(string(dialect), func(t *testing.T) {
			url := enginetest.URL(t, dialect)
			work(t, w.onServer(t, url), dialect, " --engine="+url)
		})
	}
}

func TestPromptedMethodsOnEveryEngine(t *testing.T) {
	newPromptWorld(t).onEveryEngine(t, func(t *testing.T, world *promptWorld, dialect dataset.Dialect, flag string) {
		server := llmtest.Start(t, world.answer)
		// The first eight golds are valid everywhere, and later ones use SQLite's own functions.
		for method, count := range map[string]int{"dialect": 20, "transpile": 20, "direct": 8} {
			selection := fmt.Sprint("--limit=", count, flag)
			world.predict(t, server.URL, "--method "+method+" "+selection)
			scores := mustRun(t, append([]string{"eval", world.questions, filepath.Join(world.folder, "out.jsonl"), "--jsonl"}, strings.Fields(selection)...)...)
			if got := strings.Count(scores, `"verdict":"match"`); got != count {
				t.Errorf("%s: %d of %d match\n%s", method, got, count, scores)
			}
		}
		line, _ := world.predictLine(server.URL, "--method direct --limit 1 --dry-run --allow-same-split -k 99 --pool "+world.pool+flag)
		own, sqlite := mustRun(t, line...), mustRun(t, append(line, "--demo-dialect", "sqlite")...)
		if !strings.Contains(own, "Write a "+dialect.Title()) || strings.Contains(own, "strftime") != (dialect == dataset.SQLite) || !strings.Contains(sqlite, "strftime") {
			t.Errorf("the prompt is\n%s", own)
		}
		grown := mustRun(t, append([]string{"bootstrap", world.questions, "--pool", filepath.Join(t.TempDir(), "pool.db"), "--limit=20", "--no-convert"},
			strings.Fields("--llm m --retriever bm25 --no-cache --base-url "+server.URL+flag)...)...)
		if !strings.Contains(grown, "covers 20 of 20") {
			t.Error(grown)
		}
	})
}

func TestRetryCarriesTheErrorAndARepeatedRunIsFree(t *testing.T) {
	world := newPromptWorld(t)
	replies := []string{"stmt = select(book.titel)", "stmt = select(book.title).where(book.pages == 1 and book.price == 2)", "stmt = select(func.nonesuch(book.title))", "stmt = select(book.title)"}
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		return llmtest.Fenced("python", replies[request.Number])
	})
	answer := world.predict(t, server.URL, "--method dialect --limit 1")[0]
	if answer.Get("[attempts,code]").Raw != `[4,"stmt = select(book.title)"]` || answer.Get("[prompt_tokens,completion_tokens,seconds]|#").Int() != 3 || answer.Get("error").Exists() {
		t.Fatalf("the answer is %s", answer)
	}
	for i, fault := range []string{"titel", "and", "nonesuch"} {
		_, feedback, _ := strings.Cut(server.Requests()[i+1].Prompt, replies[i]+"\n```\nError: ")
		if line, _, _ := strings.Cut(feedback, "\n"); !strings.Contains(strings.ToLower(line), fault) {
			t.Errorf("retry %d is told %q", i+1, feedback)
		}
	}
	if again := world.predict(t, server.URL, "--method dialect --limit 1")[0]; again.Raw != answer.Raw {
		t.Errorf("from the cache: %s", again)
	}
	if once := world.predict(t, server.URL, "--method dialect --limit 1 --no-regeneration")[0]; once.Get("[attempts,sql]").Raw != `[1,""]` || !once.Get("error").Exists() {
		t.Errorf("without regeneration: %s", once)
	}
	if best := world.predict(t, server.URL, "--method dialect --limit 1 --attempts 3")[0]; best.Get("code").Str != replies[1] || !best.Get("details.warning").Exists() {
		t.Errorf("the one that ran is not kept: %s", best)
	}
}

func TestVotingGoesByRows(t *testing.T) {
	replies := []string{"SELECT 1", "DROP TABLE book", "SELECT 1 + 1", "DROP TABLE book", "SELECT 2"}
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response { return llmtest.Response{Text: replies[request.Number]} })
	answer := newPromptWorld(t).predict(t, server.URL, "--method direct --limit 1 --samples 5 --attempts 1 --prompt-price 1000000 --completion-price 2000000")[0]
	if answer.Get("[sql,details.votes,candidates.#,candidates.4]").Raw != `["SELECT 1 + 1",2,5,"SELECT 2"]` {
		t.Errorf("the answer is %s", answer)
	}
	if want := answer.Get("prompt_tokens").Num + 2*answer.Get("completion_tokens").Num; want == 0 || answer.Get("cost").Num != want {
		t.Errorf("the cost is not %v: %s", want, answer)
	}
}

func TestServerFailureStopsTheRunWhichThenResumes(t *testing.T) {
	world := newPromptWorld(t)
	var mended atomic.Bool
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		if request.Number >= 5 && !mended.Load() {
			return llmtest.Failure(500, "out of memory")
		}
		return world.answer(request)
	})
	line, out := world.predictLine(server.URL, "--method dialect --limit 10 --concurrency 1 --retries 1 --pool "+world.pool)
	_, stderr, status := run(t, line...)
	if _, err := os.Stat(out); status != 1 || err == nil || !strings.Contains(stderr, "out of memory") {
		t.Fatalf("status %d: %s", status, stderr)
	}
	mended.Store(true)
	before := len(server.Requests())
	if stdout := mustRun(t, line...); len(server.Requests()) != before+5 || !strings.Contains(stdout, "failed    0") {
		t.Errorf("%d more requests\n%s", len(server.Requests())-before, stdout)
	}
}

func TestWhatAPromptHolds(t *testing.T) {
	world := newPromptWorld(t)
	server := llmtest.Start(t, world.answer)
	t.Setenv("OPENAI_API_KEY", "sk-not-a-real-key")
	prompts := func(flags string) (all string) {
		before := len(server.Requests())
		world.predict(t, server.URL, "--limit 11 --no-cache --pool "+world.pool+" "+flags)
		for _, request := range server.Requests()[before:] {
			all += request.Prompt
		}
		return all
	}
	for _, c := range []struct {
		flags, text string
		count       int
	}{
		// The whole file is the split, also beyond the selection, so only the five seeds are left.
		{"--method dialect", "# Question: ", 11 * 6},
		{"--method dialect --allow-same-split", "# Question: ", 11 * 9},
		{"--method dialect -k 0", "were cancelled? Hint: cancelled refers to", 1},
		{"--method dialect -k 0 --no-evidence", "Hint:", 0},
		{"--method direct -k 2", "\nSQL: SELECT", 11 * 2},
		{"--method direct --template llama --attempts 1", "### Context:\nCREATE TABLE author (\n", 11},
		{"--method transpile --source-dialect mysql --attempts 1", "Write a MySQL SQL query", 11},
	} {
		if got := strings.Count(prompts(c.flags), c.text); got != c.count {
			t.Errorf("%s: %q is there %d times, want %d", c.flags, c.text, got, c.count)
		}
	}
	written, _ := filepath.Glob(filepath.Join(world.folder, "out.jsonl*"))
	if server.Requests()[0].Header.Get("Authorization") != "Bearer sk-not-a-real-key" || slices.ContainsFunc(written, func(path string) bool { return strings.Contains(contentOf(t, path), "sk-not") }) {
		t.Error("the key must reach the server, and no file")
	}
}

func TestKeyDoesNotGoToAnotherEmbeddingServer(t *testing.T) {
	world := newPromptWorld(t)
	t.Setenv("OPENAI_API_KEY", "sk-not-a-real-key")
	script := func(request llmtest.Request) llmtest.Response {
		if texts := len(request.Body.Get("input").Array()); texts > 0 {
			return llmtest.Response{Body: `{"data": [` + strings.Repeat(`,{"embedding": [1, 2]}`, texts)[1:] + "]}"}
		}
		return world.answer(request)
	}
	own, other := llmtest.Start(t, script), llmtest.Start(t, script)
	for _, server := range []*llmtest.Server{own, other} {
		world.predict(t, own.URL, "--method dialect --limit 1 --retriever embedder --retriever-url "+server.URL)
		if first := server.Requests()[0]; first.Path != "/v1/embeddings" || (first.Header.Get("Authorization") != "") != (server == own) {
			t.Errorf("%s got %v", first.Path, first.Header)
		}
	}
}

func TestAskWithAPromptedModel(t *testing.T) {
	world := newPromptWorld(t)
	server := llmtest.Start(t, world.answer)
	stdout := mustRun(t, "ask", world.bookshop, "Who has written the most books?", "--method", "dialect", "--model", "m", "--base-url", server.URL, "--no-cache")
	if !strings.HasPrefix(stdout, "SELECT") || !strings.HasSuffix(stdout, "(1 row)\n") {
		t.Error(stdout)
	}
}

// A model this small is seldom right. What is checked is that each command gets through a real server's replies.
func TestRealModelServer(t *testing.T) {
	url, small := llmtest.StartReal(t), newPromptWorld(t)
	// One table keeps the prompts short.
	if err := errors.Join(os.Remove(small.bookshop), engine.CreateSQLite(t.Context(), small.bookshop, "CREATE TABLE book(title TEXT); INSERT INTO book VALUES ('Emma')")); err != nil {
		t.Fatal(err)
	}
	small.onEveryEngine(t, func(t *testing.T, world *promptWorld, _ dataset.Dialect, flag string) {
		// One cache serves all engines, so a prompt that they share is answered once.
		flag += " --limit 1 -k 1 --attempts 1 --temperature 0 --max-new-tokens 24"
		for _, method := range []string{"dialect", "transpile", "direct"} {
			answer := world.predict(t, url, "--method "+method+flag)[0]
			if answer.Get("prompt_tokens").Int() < 50 || answer.Get("completion_tokens").Int() == 0 || answer.Get("details.prompt_cut").Bool() ||
				answer.Get("sql").Str+answer.Get("error").Str == "" {
				t.Errorf("%s: %s", method, answer)
			}
			t.Log(method, answer)
		}
		line := []string{"bootstrap", world.questions, "--pool", filepath.Join(t.TempDir(), "pool.db"), "--llm", "m", "--base-url", url, "--cache", world.folder}
		if stdout := mustRun(t, append(line, strings.Fields("--no-convert --retriever bm25"+flag)...)...); !strings.Contains(stdout, "round 1: ") {
			t.Error(stdout)
		}
	})
}
