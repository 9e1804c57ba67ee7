// Package testenv finds what tests need from outside the repository. A test
// skips where its need is absent, unless TEXTSQL_REQUIRE_ALL is set, as it is in CI.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Missing skips the test for the given reason, or fails it in CI.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("TEXTSQL_REQUIRE_ALL") != "" {
		t.Fatalf("TEXTSQL_REQUIRE_ALL is set, but: %s", reason)
	}
	t.Skip(reason)
}

// Variable returns an environment variable that the test cannot do without.
func Variable(t testing.TB, name, meaning string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, "set "+name+" to "+meaning)
	}
	return value
}

// Data returns a path inside the benchmark data.
func Data(t testing.TB, elements ...string) string {
	t.Helper()
	return filepath.Join(Variable(t, "TEXTSQL_DATA", "the benchmark data folder"), filepath.Join(elements...))
}

// Python returns an interpreter that has the oracles of requirements.txt.
func Python(t testing.TB) string {
	t.Helper()
	return Variable(t, "TEXTSQL_PYTHON", "a Python that has the packages of requirements.txt")
}

// Model returns the Hugging Face id unchanged, if tests may download models.
func Model(t testing.TB, id string) string {
	t.Helper()
	Variable(t, "TEXTSQL_TEST_MODELS", "1 to let tests download small models such as "+id)
	return id
}
