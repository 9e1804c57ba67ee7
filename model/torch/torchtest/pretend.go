package torchtest

import (
	_ "embed"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"textsql/model/torch"
)

//go:embed pretend/device.cpp
var pretendSource []byte

// PretendGPU is the device of pretend/device.cpp.
const PretendGPU torch.Device = "cuda:0"

// OnPretendGPU reports whether this process has the pretend device. If not, it runs the
// test again in one that has, since the device must be there before libtorch starts.
func OnPretendGPU(t *testing.T) bool {
	t.Helper()
	const mark = "TEXTSQL_PRETEND_GPU"
	Require(t)
	if os.Getenv(mark) != "" {
		return true
	}
	installation, err := torch.Installed()
	if err != nil {
		t.Fatal(err)
	}
	if installation.CUDA || runtime.GOOS != "linux" {
		t.Skip("the pretend device needs Linux and a libtorch without CUDA")
	}
	library, err := installation.Compile(t.Context(), "pretend", pretendSource, io.Discard, "-O0")
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), mark+"=1", "LD_PRELOAD="+library)
	output, err := command.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Error(err)
	}
	return false
}

// SkipValues makes the pretend device keep only shapes and bytes.
func SkipValues(t testing.TB) {
	Run(t, func() error {
		torch.Do("pretend::skip_values")
		return nil
	})
}

// SetMemory sets the bytes that the pretend device has.
func SetMemory(t testing.TB, bytes int) {
	Run(t, func() error {
		torch.Do("pretend::set_limit", bytes)
		return nil
	})
}

// TakePeak returns the most bytes that the pretend device has held since the last call.
func TakePeak(t testing.TB) (bytes int) {
	Run(t, func() error {
		bytes = torch.CallInt("pretend::take_peak")
		return nil
	})
	return bytes
}
