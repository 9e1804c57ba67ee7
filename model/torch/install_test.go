package torch

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSetupInstallsAPinnedVersionOnce(t *testing.T) {
	// Each program notes its call and makes the folder that it is asked for. This python3 has no PyTorch.
	const script = `#!/bin/sh
[ "$1" = -c ] && exit 1
echo "${0##*/} $*" >> "$CALLS"
case $1 in
create) /bin/mkdir "$5" ;;
-m) /bin/mkdir -p "$3/bin" && /bin/cp "$0" "$3/bin/pip" ;;
esac
`
	for programs, want := range map[string]string{
		"python3 micromamba":            "conda-forge libtorch=2.13.0=cpu*\n",
		"python3 micromamba nvidia-smi": "pip install torch==2.13.0\n",
		"python3":                       "pip install torch==2.13.0\n",
	} {
		path, cache := t.TempDir(), t.TempDir()
		for program := range strings.FieldsSeq(programs) {
			if err := os.WriteFile(filepath.Join(path, program), []byte(script), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		t.Setenv("PATH", path)
		t.Setenv("CALLS", filepath.Join(path, "calls"))
		t.Setenv("TEXTSQL_LIBTORCH", "")
		for range 2 {
			if folder, err := findOrInstall(t.Context(), cache, io.Discard); err != nil || filepath.Dir(folder) != cache {
				t.Fatalf("with %s: %q, %v", programs, folder, err)
			}
		}
		if calls, _ := os.ReadFile(filepath.Join(path, "calls")); strings.Count(string(calls), want) != 1 {
			t.Errorf("with %s the calls were\n%s", programs, calls)
		}
	}
}

// This needs no GPU, only a PyTorch that was built for one.
func TestTheNCCLPartCompiles(t *testing.T) {
	installation, err := Installed()
	if err != nil || !installation.CUDA {
		t.Skip("this needs a libtorch that was built for CUDA")
	}
	gloo, err := glooFlags(installation)
	if err == nil {
		_, err = installation.build(t.Context(), "group", t.Output(), ncclFlags(installation, gloo)...)
	}
	if err != nil {
		t.Error(err)
	}
}
