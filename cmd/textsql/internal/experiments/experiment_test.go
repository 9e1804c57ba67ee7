// These tests run experiment files with the real commands, which package experiment cannot import.
package experiments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"textsql/cmd/textsql/internal/cli"
	"textsql/engine/enginetest"
	"textsql/experiment"
	"textsql/ingest/sample"
)

// TestMain makes the test binary the tool for the steps that it starts.
func TestMain(m *testing.M) {
	const asTool = "TEXTSQL_TEST_AS_TOOL"
	if os.Getenv(asTool) != "" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Setenv(asTool, "1")
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func textsql(t *testing.T, arguments ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = cli.Run(t.Context(), arguments, &out, &errs)
	return out.String(), errs.String(), status
}

// A workspace is a folder with the sample in it, and the real tool under watch.
type workspace struct {
	cli.Tool
	t      *testing.T
	folder string
	ran    []string
	// before may stop a step by returning an error.
	before func(experiment.Command) error
}

func newWorkspace(t *testing.T) *workspace {
	w := &workspace{t: t, folder: t.TempDir()}
	_, err := sample.Write(t.Context(), w.folder)
	check(t, err)
	return w
}

func (w *workspace) Run(ctx context.Context, folder string, command experiment.Command, stdout, stderr io.Writer) error {
	w.ran = append(w.ran, command.Words[0])
	if w.before != nil {
		if err := w.before(command); err != nil {
			return err
		}
	}
	return w.Tool.Run(ctx, folder, command, stdout, stderr)
}

func (w *workspace) path(elements ...string) string {
	return filepath.Join(w.folder, filepath.Join(elements...))
}

func (w *workspace) plan(text string) (*experiment.Plan, error) {
	check(w.t, os.WriteFile(w.path("e.yaml"), []byte(text), 0o666))
	return experiment.NewPlan(w.t.Context(), w.path("e.yaml"), w, experiment.Options{Out: w.path("out")})
}

// run runs an experiment, and checks which steps that took.
func (w *workspace) run(text string, steps ...string) *experiment.Result {
	w.t.Helper()
	w.ran = nil
	plan, err := w.plan(text)
	check(w.t, err)
	result, err := plan.Run(w.t.Context(), io.Discard)
	check(w.t, err)
	if !slices.Equal(w.ran, steps) {
		w.t.Errorf("ran %q, want %q; problems: %q", w.ran, steps, result.Problems)
	}
	return result
}

func (w *workspace) only(pattern string) string {
	w.t.Helper()
	paths, _ := filepath.Glob(w.path(pattern))
	if len(paths) != 1 {
		w.t.Fatalf("%s matches %q", pattern, paths)
	}
	return paths[0]
}

func TestTheSampleExperimentRunsOnce(t *testing.T) {
	w := newWorkspace(t)
	line := []string{"run", "../../../../experiments/sample.yaml", "--set", "sample=" + w.folder, "--out", w.path("out")}
	tables, progress, status := textsql(t, line...)
	if status != 0 {
		t.Fatal(progress)
	}
	// The four thresholds share one prediction on each data set.
	wantAll(t, progress, "Cells: 14. Steps: 16 to run, 0 done")
	wantAll(t, tables, "careful 93.3", "hasty 48.3[*] (-45.0)")

	times := func() (all []string) {
		check(t, filepath.Walk(w.path("out"), func(path string, info os.FileInfo, err error) error {
			all = append(all, fmt.Sprint(path, info.ModTime()))
			return err
		}))
		return all
	}
	before := times()
	again, progress, _ := textsql(t, line...)
	wantAll(t, progress, "Steps: 0 to run, 16 done", "nothing was run")
	if again != tables || !slices.Equal(before, times()) {
		t.Errorf("the second run wrote files, or printed other tables:\n%s", again)
	}

	// The runs keep their labels, for tables of other shapes.
	runs, _ := filepath.Glob(w.path("out", "runs", "*"))
	table, _, _ := textsql(t, append([]string{"report", "--rows", "style", "--where", "dataset=sample", "--metrics", "ex"}, runs...)...)
	wantAll(t, table, "hasty 48.3")
}

const twoSystems = `
datasets:
  sample: {path: questions.jsonl, only-db: bookshop}
systems:
  - name: lexical
    predict: {method: lexical}
    eval: {workers: 1}
  - name: file
    predictions: predictions/illustration-careful.sql
tables: [{metrics: [ex, roc_auc]}]
`

func TestOnlyWhatChangedIsRedone(t *testing.T) {
	w := newWorkspace(t)
	first := w.run(twoSystems, "predict", "eval", "eval")

	renamed := strings.NewReplacer("workers: 1", "workers: 2", "name: file", "name: mine").Replace(twoSystems)
	wantAll(t, w.run(renamed).Tables, "mine")
	if runs, _ := filepath.Glob(w.path("out", "runs", "*")); len(runs) != 2 {
		t.Errorf("the runs of the earlier grid remain: %q", runs)
	}

	check(t, os.Remove(w.only("out/report/tables/*.tex")))
	if result := w.run(twoSystems); result.Ran != 1 || result.Tables != first.Tables {
		t.Errorf("after a table was deleted: %+v", result)
	}
	w.only("out/report/tables/*.tex")

	// Predictions that are made again, with other timings, are scored again.
	check(t, os.RemoveAll(w.only("out/steps/predict-*")))
	w.run(twoSystems, "predict", "eval")

	check(t, os.WriteFile(w.path("predictions", "illustration-careful.sql"), []byte(strings.Repeat("SELECT 'wrong'\n", 60)), 0o666))
	wantAll(t, w.run(twoSystems, "eval").Tables, "file 0.0")

	// A database is an input too. SQLite ignores bytes after the last page.
	database, err := os.OpenFile(w.path("database", "bookshop", "bookshop.sqlite"), os.O_APPEND|os.O_WRONLY, 0)
	check(t, err)
	_, err = database.Write(make([]byte, 4096))
	check(t, errors.Join(err, database.Close()))
	w.run(twoSystems, "predict", "eval", "eval")
}

func TestFailedCellsAreMarkedAndTriedAgain(t *testing.T) {
	w := newWorkspace(t)
	check(t, os.WriteFile(w.path("short.sql"), []byte("SELECT 1\n"), 0o666))
	text := strings.Replace(twoSystems, "tables:", "  - {name: short, predictions: short.sql}\n  - {name: absent, predictions: absent.sql}\ntables:", 1)
	w.before = func(command experiment.Command) error {
		if command.Words[0] == "predict" {
			return errors.New("signal: killed")
		}
		return nil
	}
	result := w.run(text, "predict", "eval", "eval")
	wantAll(t, result.Tables, "lexical failed[a]", "Failed: predict: signal: killed", "Failed: eval: short.sql", "Failed: absent.sql does not exist")
	if len(result.Problems) != 3 || strings.Contains(result.Tables, "file failed") {
		t.Errorf("got %q\n%s", result.Problems, result.Tables)
	}
	w.before = nil
	if result = w.run(text, "predict", "eval", "eval"); len(result.Problems) != 2 {
		t.Errorf("got %q", result.Problems)
	}
	if _, stderr, status := textsql(t, "run", w.path("e.yaml"), "--out", w.path("out")); status != 1 {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestAnInterruptedRunKeepsItsWork(t *testing.T) {
	w := newWorkspace(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.before = func(command experiment.Command) error {
		if command.Words[0] != "eval" {
			return nil
		}
		interrupt()
		return os.WriteFile(filepath.Join(w.only("out/steps/eval-*"), "checkpoint"), nil, 0o666)
	}
	plan, err := w.plan(twoSystems)
	check(t, err)
	if _, err := plan.Run(ctx, io.Discard); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	plan, err = w.plan(twoSystems)
	check(t, err)
	var listed strings.Builder
	check(t, plan.Write(&listed, false))
	wantAll(t, listed.String(), "done predict-", "resume eval-", "run eval-")
	w.before = nil
	w.run(twoSystems, "eval", "eval")
	w.only("out/steps/eval-*/checkpoint")
}

func TestAFolderOfTheUsersIsRefused(t *testing.T) {
	w := newWorkspace(t)
	_, err := w.plan(twoSystems)
	check(t, err)
	if _, stderr, status := textsql(t, "run", w.path("e.yaml"), "--out", w.folder); status != 1 || !strings.Contains(stderr, "is not empty") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

const onServer = `
datasets: {shop: shop.jsonl}
engines: {postgres: $env.TEST_SERVER}
grid: {engine: [sqlite, postgres]}
systems:
  - {name: counts, predictions: counts.sql}
  - {name: guesses, predictions: guesses.sql}
tables: [{metrics: ex}]
`

func TestAServerIsMigratedOnceAndItsPasswordIsNotKept(t *testing.T) {
	url := enginetest.URL(t, "postgres")
	enginetest.UsePrivateConfig(t)
	w := newWorkspace(t)
	const count = "SELECT count(*) > 0 FROM book"
	id := enginetest.NewID(t, url)
	check(t, os.Rename(w.path("database", "bookshop", "bookshop.sqlite"), w.path("database", id+".sqlite")))
	for name, text := range map[string]string{
		"shop.jsonl": fmt.Sprintf(`{"db_id": %q, "question": "Any?", "sql": %q}`, id, count),
		"counts.sql": count, "guesses.sql": "SELECT 7",
	} {
		check(t, os.WriteFile(w.path(name), []byte(text+"\n"), 0o666))
	}
	t.Setenv("TEST_SERVER", "")
	wantAll(t, w.run(onServer, "eval", "eval").Tables, "counts 100.0 failed", "TEST_SERVER is not set")

	t.Setenv("TEST_SERVER", url)
	wantAll(t, w.run(onServer, "migrate", "eval", "eval").Tables, "SQLite PostgreSQL", "counts 100.0 100.0 guesses 0.0 0.0")
	w.run(onServer)
	plan, _, _ := textsql(t, "run", w.path("e.yaml"), "--plan")
	login, _, _ := strings.Cut(url, "@")
	password := login[strings.LastIndex(login, ":"):] + "@"
	check(t, filepath.Walk(w.path("out"), func(path string, _ os.FileInfo, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(plan+string(content), password) {
			t.Errorf("the password is in the plan or in %s", path)
		}
		return err
	}))
}
