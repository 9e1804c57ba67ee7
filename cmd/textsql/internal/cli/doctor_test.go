package cli

import (
	"regexp"
	"strings"
	"testing"

	"textsql/model/torch/torchtest"
)

func withoutRuntime(t *testing.T) {
	t.Setenv("TEXTSQL_LIBTORCH", "")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
}

func TestDoctorSaysHowToGetWhatIsAbsent(t *testing.T) {
	withoutRuntime(t)
	t.Setenv("OPENAI_API_KEY", "made-up-key")
	stdout := mustRun(t, "doctor")
	for _, line := range []string{`SQLite +ready +3\.`, "Tensor runtime +absent .*textsql setup", "key +ready"} {
		if !regexp.MustCompile(line).MatchString(stdout) || strings.Contains(stdout, "made-up-key") {
			t.Errorf("want %q and no key in:\n%s", line, stdout)
		}
	}
}

func TestDoctorFailsOnWhatIsBroken(t *testing.T) {
	t.Setenv("TEXTSQL_LIBTORCH", t.TempDir())
	if stdout, stderr, status := run(t, "doctor"); status != 1 || !strings.Contains(stdout, "broken") || !strings.Contains(stderr, "no libtorch") {
		t.Errorf("status %d:\n%s%s", status, stdout, stderr)
	}
}

func TestDoctorFindsTheRuntime(t *testing.T) {
	torchtest.Require(t)
	if stdout := mustRun(t, "doctor"); !regexp.MustCompile(`Tensor runtime +ready +libtorch 2\.`).MatchString(stdout) {
		t.Errorf("got:\n%s", stdout)
	}
}

func TestSetupNamesWhatIsWrong(t *testing.T) {
	withoutRuntime(t)
	t.Setenv("CXX", "sh")
	if _, stderr, status := run(t, "setup", "--libtorch", t.TempDir()); status != 1 || !strings.Contains(stderr, "no libtorch") {
		t.Errorf("status %d: %s", status, stderr)
	}
	t.Setenv("CXX", "no-such-compiler")
	if _, stderr, status := run(t, "setup"); status != 1 || !strings.Contains(stderr, "install g++") {
		t.Errorf("status %d: %s", status, stderr)
	}
}
