package torch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

//go:embed bridge
var sources embed.FS

func compiler() (string, error) {
	name := os.Getenv("CXX")
	if name == "" {
		name = "c++"
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("the tensor runtime needs a C++20 compiler (install g++, or set CXX): %w", err)
	}
	return path, nil
}

// build compiles bridge/<name>.cpp.
func (i Installation) build(ctx context.Context, name string, log io.Writer, flags ...string) (string, error) {
	source, err := sources.ReadFile("bridge/" + name + ".cpp")
	if err != nil {
		return "", err
	}
	return i.Compile(ctx, name, source, log, flags...)
}

// Compile returns the path of the library made from C++ source, compiling it if
// the cache lacks it. A library built for one libtorch loads against another and
// then fails oddly, so its file name is a hash of the source and of the exact build.
func (i Installation) Compile(ctx context.Context, name string, source []byte, log io.Writer, flags ...string) (string, error) {
	info, err := os.Stat(filepath.Join(i.Root, "lib", libraryFile("torch_cpu")))
	if err != nil {
		return "", err
	}
	cache, err := cacheFolder()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s %v %d %d%s", source, i, info.Size(), info.ModTime().Unix(), strings.Join(flags, " ")))
	library := filepath.Join(cache, libraryFile(fmt.Sprintf("%s-%x", name, key[:8])))

	// The ranks of a job, or the packages of a test run, all get here at once.
	lock := flock.New(library + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}
	program, err := compiler()
	if err != nil {
		return "", err
	}
	fmt.Fprintf(log, "Compiling %s.cpp for libtorch %s in %s\n", name, i.Version, i.Root)
	partial := library + ".partial"
	defer os.Remove(partial)
	command := exec.CommandContext(ctx, program, append(i.compilerArguments(partial), flags...)...)
	command.Stdin = bytes.NewReader(source)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot compile %s.cpp for the libtorch in %s: %w\n%.3000s", name, i.Root, err, output)
	}
	return library, os.Rename(partial, library)
}

func (i Installation) compilerArguments(output string) []string {
	libraries := filepath.Join(i.Root, "lib")
	arguments := []string{"-std=c++20", "-O1", "-shared", "-fPIC", "-o", output, "-isystem", filepath.Join(i.Root, "include"),
		"-x", "c++", "-", "-L", libraries, "-Xlinker", "-rpath", "-Xlinker", libraries}
	if runtime.GOOS == "linux" {
		// The bridge names no symbol of libtorch itself, whose loading registers the CUDA kernels.
		arguments = append(arguments, "-Wl,--no-as-needed")
	}
	return append(arguments, "-ltorch", "-ltorch_cpu", "-lc10")
}
