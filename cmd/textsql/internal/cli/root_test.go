package cli

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// run executes a command line in process.
func run(t *testing.T, arguments ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs strings.Builder
	status = Run(t.Context(), arguments, &out, &errs)
	return out.String(), errs.String(), status
}

// mustRun executes a command line that has to succeed, and returns its stdout.
func mustRun(t *testing.T, arguments ...string) string {
	t.Helper()
	stdout, stderr, status := run(t, arguments...)
	if status != 0 {
		t.Fatalf("textsql %s: status %d: %s", strings.Join(arguments, " "), status, stderr)
	}
	return stdout
}

func TestUnknownFlagIsAUsageError(t *testing.T) {
	if _, stderr, status := run(t, "--no-such-flag"); status != 2 || !strings.Contains(stderr, "no-such-flag") {
		t.Errorf("status %d, stderr %q", status, stderr)
	}
}

func TestVersion(t *testing.T) {
	if stdout := mustRun(t, "--version"); !strings.HasPrefix(stdout, "textsql version ") {
		t.Errorf("stdout %q", stdout)
	}
}

func TestEveryHelpHasAnExample(t *testing.T) {
	var visit func(words ...string)
	visit = func(words ...string) {
		help := mustRun(t, slices.Concat(words, []string{"--help"})...)
		if !strings.Contains(help, "\nExamples:\n") {
			t.Errorf("the help of %v has no example", words)
		}
		_, list, _ := strings.Cut(help, "\nAvailable Commands:\n")
		list, _, _ = strings.Cut(list, "\n\n")
		for line := range strings.Lines(list) {
			visit(slices.Concat(words, strings.Fields(line)[:1])...)
		}
	}
	visit()
}

func TestUnknownTopicsAndShellsAreUsageErrors(t *testing.T) {
	for _, line := range []string{"help evaluate", "completion csh", "pool drop"} {
		if _, stderr, status := run(t, strings.Fields(line)...); status != 2 || !strings.Contains(stderr, strings.Fields(line)[1]) {
			t.Errorf("%s: status %d, stderr %q", line, status, stderr)
		}
	}
	mustRun(t, "help", "pool", "export")
	mustRun(t, "completion", "bash")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestALostResultFailsTheCommand(t *testing.T) {
	paths := evalSample(t)
	for _, line := range [][]string{
		{"--version"},
		{"eval", "--help"},
		{"labels", paths.Questions, "--out", filepath.Join(t.TempDir(), "labels.jsonl")},
	} {
		var stderr strings.Builder
		if status := Run(t.Context(), line, fullDisk{}, &stderr); status != 1 || !strings.Contains(stderr.String(), "no space left") {
			t.Errorf("%v: status %d, stderr %q", line, status, &stderr)
		}
	}
}
