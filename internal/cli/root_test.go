package cli

import (
	"strings"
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
