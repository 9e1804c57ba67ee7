package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"textsql/internal/testenv"
)

func projectRoot(t *testing.T) workspace {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	return workspace{t, root}
}

// execute returns the output of another program, which must succeed.
func (w workspace) execute(environment []string, program string, arguments ...string) string {
	w.Helper()
	command := exec.CommandContext(w.Context(), program, arguments...)
	command.Dir = w.folder
	command.Env = append(command.Environ(), environment...)
	output, err := command.CombinedOutput()
	if err != nil {
		w.Fatalf("%s %.200s: %v\n%s", program, strings.Join(arguments, " "), err, output)
	}
	return string(output)
}

// fromCheckout makes Python import the package as it stands. Reading its files tells Go's cache of results about them.
func fromCheckout(project workspace) []string {
	sources, _ := filepath.Glob(project.path("python/*/*.py"))
	for _, source := range sources {
		project.read(strings.TrimPrefix(source, project.folder))
	}
	return []string{"PYTHONPATH=" + project.path("python"), "TEXTSQL_BINARY=" + binary}
}

func TestThePythonPackage(t *testing.T) {
	project := projectRoot(t)
	project.execute(fromCheckout(project), testenv.Python(t), "-m", "unittest", "discover", "-s", "python/tests")
}

func TestTheWheelRunsTheDemoAndTheManual(t *testing.T) {
	python := testenv.Python(t)
	project := projectRoot(t)
	outside := workspace{t, t.TempDir()}
	outside.execute(nil, python, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", project.folder)
	wheels, _ := filepath.Glob(outside.path("textsql-*.whl"))
	outside.execute(nil, python, "-m", "venv", "--without-pip", "fresh")
	outside.execute(nil, python, append([]string{"-m", "pip", "--python", "fresh/bin/python", "install", "--no-index"}, wheels...)...)
	if _, err := os.Stat(outside.path("fresh/bin/textsql")); err != nil {
		t.Fatal(err)
	}
	// Neither Go nor the environment itself is on the path.
	bare := []string{"PATH=", "PYTHONPATH=", "TEXTSQL_BINARY="}
	outside.wantText(outside.execute(bare, outside.path("fresh/bin/textsql"), "demo"), "report.html")
	examples := regexp.MustCompile("(?s)```python\n(import textsql\n.*?)```\n\n```\n(.*?)```").FindAllStringSubmatch(project.read("docs/python.md"), -1)
	if len(examples) < 2 {
		t.Fatalf("docs/python.md has %d examples with their output", len(examples))
	}
	for _, example := range examples {
		if got := outside.execute(bare, outside.path("fresh/bin/python"), "-c", example[1]); got != example[2] {
			t.Errorf("%s\nprints\n%s", example[1], got)
		}
	}
}

func TestGRPOTrainerTakesTheReward(t *testing.T) {
	python := testenv.Variable(t, "TEXTSQL_TORCH_PYTHON", "a Python with PyTorch and trl")
	model := testenv.Model(t, "HuggingFaceTB/SmolLM2-135M-Instruct")
	project := projectRoot(t)
	w := workspace{t, t.TempDir()}
	// Beside the other tests, PyTorch's threads would spend their time waiting for each other.
	environment := append(fromCheckout(project), "OMP_NUM_THREADS=1")
	output := w.execute(environment, python, project.path("python/examples/grpo.py"), project.path("cmd/textsql/testdata/grpo.jsonl"),
		"--model", model, "--steps", "2", "--samples", "2", "--max-tokens", "16")
	if steps := strings.Count(output, "'rewards/execution/mean'"); steps != 2 {
		t.Errorf("%d steps were rewarded:\n%s", steps, output)
	}
}
