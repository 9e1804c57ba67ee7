// Package torchtest gives tests a ready tensor runtime and its oracles.
package torchtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"os/exec"
	"testing"

	"textsql/internal/testenv"
	"textsql/model/torch"
)

// Require starts the runtime on one thread, because packages are tested side by
// side, and returns the CPU in fp32. Without a libtorch it skips the test.
func Require(t testing.TB) torch.Placement {
	t.Helper()
	placement, err := torch.Options{Device: "cpu", DType: "fp32", Threads: 1}.Apply()
	if errors.Is(err, torch.ErrNotSetUp) {
		testenv.Missing(t, "run `textsql setup`, or set TEXTSQL_LIBTORCH to a libtorch folder")
	} else if err != nil {
		t.Fatal(err)
	}
	return placement
}

// Run calls job inside torch.Run and fails the test on an error. Job runs on the
// compute goroutine, so it reports with t.Error or by returning an error, never with t.Fatal.
func Run(t testing.TB, job func() error) {
	t.Helper()
	Require(t)
	if err := torch.Run(job); err != nil {
		t.Fatal(err)
	}
}

// Python returns an interpreter that has PyTorch, transformers and peft.
func Python(t testing.TB) string {
	t.Helper()
	return testenv.Variable(t, "TEXTSQL_TORCH_PYTHON", "a Python that has torch, transformers and peft")
}

// Oracle runs a Python script that reads request as JSON and prints reply as JSON.
func Oracle(t testing.TB, script string, request, reply any) {
	t.Helper()
	input, err := json.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	command := exec.CommandContext(t.Context(), Python(t), script)
	command.Env = append(os.Environ(), "OMP_NUM_THREADS=1")
	command.Stdin, command.Stderr = bytes.NewReader(input), &log
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, reply)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &log)
	}
}

// Near reports an error unless got and want differ nowhere by more than
// tolerance times the largest magnitude in want.
func Near(t testing.TB, name string, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Errorf("%s has %d values, want %d and at least one", name, len(got), len(want))
		return
	}
	var gap, scale float64
	for index := range want {
		gap = max(gap, math.Abs(float64(got[index]-want[index])))
		scale = max(scale, math.Abs(float64(want[index])))
	}
	if math.IsNaN(gap) || gap > tolerance*scale {
		t.Errorf("%s is off by %.3g at a scale of %.3g", name, gap, scale)
	}
}
