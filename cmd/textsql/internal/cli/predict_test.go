package cli

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"textsql/internal/options"
	"textsql/predict"
)

// fixedMethod gives one reply to every question, and breaks down at one index.
type fixedMethod struct {
	predict.Lexical
	Reply  string `option:"reply"`
	FailAt int    `option:"fail-at,operational,signed"`
}

func (m fixedMethod) Open(context.Context, *predict.Job) (predict.Method, error) { return m, nil }

func (fixedMethod) Pace() predict.Pace { return predict.Pace{} }

func (m fixedMethod) Answer(_ context.Context, requests []predict.Request) ([]predict.Answer, error) {
	if requests[0].Index == m.FailAt {
		return nil, errors.New("the server is down")
	}
	answers := make([]predict.Answer, 1)
	answers[0].SQL = m.Reply
	return answers, nil
}

func addFixedMethod(t *testing.T) {
	methods["fixed"] = method{
		summary:  "",
		defaults: func() predict.MethodOptions { return &fixedMethod{Reply: "SELECT 1", FailAt: -1} },
	}
	t.Cleanup(func() { delete(methods, "fixed") })
}

func TestPredictResumesOnlyWithTheSameOptions(t *testing.T) {
	addFixedMethod(t)
	out := filepath.Join(t.TempDir(), "out.jsonl")
	line := []string{"predict", sampleToLabel(t, 1), "--method", "fixed", "--limit", "9", "--out", out}
	for _, step := range []struct {
		more   []string
		status int
		want   string
	}{
		{[]string{"--fail-at", "4"}, 1, "4 of 9 answers are kept"},
		{[]string{"--reply", "SELECT 2"}, 1, `--reply is "SELECT 2" against "SELECT 1"`},
		{[]string{"--no-evidence"}, 1, "--no-evidence"},
		{[]string{"--fail-at", "2"}, 0, "resumed   4"},
	} {
		if stdout, stderr, status := run(t, append(line, step.more...)...); status != step.status || !strings.Contains(stdout+stderr, step.want) {
			t.Fatalf("%v: status %d: %s%s", step.more, status, stdout, stderr)
		}
	}
	if record := contentOf(t, out+".run.json"); len(recordsOf(t, out)) != 9 || !strings.Contains(record, `"sha256"`) || !strings.Contains(record, `"sqlite"`) {
		t.Errorf("%s\n%s", contentOf(t, out), record)
	}
}

func TestAnotherMethodsFlagIsAUsageError(t *testing.T) {
	addFixedMethod(t)
	if _, stderr, status := run(t, "predict", "x.json", "--out", "y.jsonl", "--method", "lexical", "--reply", "z"); status != 2 || !strings.Contains(stderr, "does not apply") {
		t.Errorf("status %d, %q", status, stderr)
	}
}

// A flag that takes a value in one method and none in another could not be parsed before the method is known.
func TestMethodsAgreeOnWhichFlagsAreSwitches(t *testing.T) {
	switches := map[string]string{}
	for name, method := range methods {
		options.Flags(method.defaults()).VisitAll(func(flag *pflag.Flag) {
			if earlier, seen := switches[flag.Name]; seen && earlier != flag.NoOptDefVal {
				t.Errorf("--%s of %s differs from another method's", flag.Name, name)
			}
			switches[flag.Name] = flag.NoOptDefVal
		})
	}
}

func TestAsk(t *testing.T) {
	addFixedMethod(t)
	database := filepath.Join(filepath.Dir(sampleToLabel(t, 1)), "database", "bookshop", "bookshop.sqlite")
	before := contentOf(t, database)
	for reply, want := range map[string]string{
		"SELECT 1 AS n, NULL AS m, x'00' AS b":   "n  m     b\n1  NULL  (blob of 1 bytes)\n(1 row)\n",
		"SELECT 'a\x1b[2J' || char(10, 9) AS t":  `a\x1b[2J\n\t`,
		"SELECT title FROM book":                 "(the first 2 of ",
		"DROP TABLE book":                        "did not run: refused",
		"SELECT no_such FROM book -- \x1b]0;x\a": "did not run",
		"":                                       "no answer",
	} {
		stdout, stderr, _ := run(t, "ask", database, "anything", "--method", "fixed", "--reply", reply, "--max-rows", "2")
		if printed := stdout + stderr; !strings.Contains(printed, want) || strings.ContainsAny(printed, "\x1b\a") {
			t.Errorf("%q printed %q", reply, printed)
		}
	}
	if contentOf(t, database) != before {
		t.Error("the database changed")
	}
	if lines := strings.Split(mustRun(t, "ask", database, "List the titles of all books", "--method", "lexical"), "\n"); !strings.HasPrefix(lines[1], "book.title") {
		t.Errorf("the links are %q", lines)
	}
}
