package experiments

import (
	"database/sql"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

func TestACommitInTheWriteAheadLogIsSeen(t *testing.T) {
	w := newWorkspace(t)
	writer, err := sql.Open("sqlite3", w.path("database", "bookshop", "bookshop.sqlite")+"?_journal_mode=WAL")
	check(t, err)
	defer writer.Close()
	commit := func(statement string) {
		_, err := writer.Exec(statement)
		check(t, err)
	}
	commit("CREATE TABLE extra (n)")
	first := w.run(twoSystems, "predict", "eval", "eval")

	// A folder from before logs were recorded keeps its work.
	states, _ := filepath.Glob(w.path("out", "steps", "*", "step.json"))
	for _, path := range states {
		content, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, regexp.MustCompile(`"logs": *"\w+",`).ReplaceAll(content, nil), 0o666))
	}
	w.run(twoSystems)

	commit("DELETE FROM book")
	if w.run(twoSystems, "predict", "eval", "eval").Tables == first.Tables {
		t.Error("the scores are those of the old rows")
	}
	w.run(twoSystems)
}

func TestAUsersFileInAStepsFolderSurvivesARerun(t *testing.T) {
	w := newWorkspace(t)
	const text = "datasets: {sample: questions.jsonl}\nsystems: [{name: lexical, predict: {method: lexical}}]"
	w.run(text, "predict", "eval")
	check(t, os.WriteFile(filepath.Join(w.only("out/steps/eval-*"), "mine.txt"), nil, 0o666))
	check(t, os.RemoveAll(w.only("out/steps/predict-*")))
	if result := w.run(text, "predict", "eval"); len(result.Problems) > 0 {
		t.Error(result.Problems)
	}
	w.only("out/steps/eval-*/mine.txt")
}

func TestAStepEndsWithAKilledRun(t *testing.T) {
	w := newWorkspace(t)
	asked, left := make(chan struct{}, 100), make(chan struct{}, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		asked <- struct{}{}
		select {
		case <-request.Context().Done():
			left <- struct{}{}
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	_, err := w.plan("datasets: {sample: questions.jsonl}\nsystems: [{name: a, predict: {method: direct, model: m, base-url: '" + server.URL + "'}}]")
	check(t, err)
	run := exec.Command(os.Args[0], "run", w.path("e.yaml"), "--out", w.path("out"))
	check(t, run.Start())
	await := func(event chan struct{}, what string) {
		select {
		case <-event:
		case <-time.After(time.Minute):
			t.Error("the step never " + what)
		}
	}
	await(asked, "asked")
	check(t, run.Process.Kill())
	_ = run.Wait()
	await(left, "ended")
}

func TestAValueIsAFileOnlyForAnInput(t *testing.T) {
	w := newWorkspace(t)
	const file = `
datasets: {sample: questions.jsonl}
systems: [{name: hasty, predictions: predictions/illustration-hasty.sql, eval: {rule: bird, by: [database, feature]}}]
`
	w.run(file, "eval")
	check(t, os.WriteFile(w.path("bird"), []byte("notes on the benchmark"), 0o666))
	w.run(file)
}
