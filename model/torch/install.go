package torch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"textsql/internal/atomicfile"
)

// ErrNotSetUp is the error of a job that needs tensors before any libtorch has been chosen.
var ErrNotSetUp = errors.New("this job needs the tensor runtime: run `textsql setup` once")

// An Installation is a libtorch on this machine.
type Installation struct {
	Root    string // holds lib and include
	Version string
	CUDA    bool
}

// choice is the stored outcome of Setup.
type choice struct {
	FormatVersion int    `json:"format_version"`
	Root          string `json:"libtorch"`
}

const (
	choiceFile    = "libtorch.json"
	choiceVersion = 1
	// pinnedVersion is what Setup installs, and what the tests run on.
	pinnedVersion = "2.13.0"
	// Older wheels use another C++ ABI.
	oldestMinorVersion = 7
)

func cacheFolder() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "textsql", "runtime")
	return folder, os.MkdirAll(folder, 0o777)
}

func libraryFile(name string) string {
	if runtime.GOOS == "darwin" {
		return "lib" + name + ".dylib"
	}
	return "lib" + name + ".so"
}

// Inspect reads the libtorch in folder: an unpacked libtorch archive, Python's
// torch package, a conda or virtual environment, or the lib folder of one of these.
func Inspect(folder string) (Installation, error) {
	for _, place := range []string{"lib", ".", "libtorch/lib", "lib/python3*/site-packages/torch/lib"} {
		matches, _ := fs.Glob(os.DirFS(folder), place)
		for _, match := range matches {
			// Conda's torch package only links to the environment, which has the headers and the right libstdc++.
			library, err := filepath.EvalSymlinks(filepath.Join(folder, match, libraryFile("torch_cpu")))
			if err == nil {
				return describeInstallation(filepath.Dir(filepath.Dir(library)))
			}
		}
	}
	return Installation{}, fmt.Errorf("there is no libtorch in %s: it has no lib/%s", folder, libraryFile("torch_cpu"))
}

func describeInstallation(root string) (Installation, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Installation{}, err
	}
	// The version moved from the second header to the first in 2.10.
	var headers []byte
	for _, name := range []string{"headeronly/version.h", "csrc/api/include/torch/version.h"} {
		header, _ := os.ReadFile(filepath.Join(root, "include", "torch", name))
		headers = append(headers, header...)
	}
	parts := regexp.MustCompile(`(?s)_MAJOR (\d+).*?_MINOR (\d+).*?_PATCH (\d+)`).FindStringSubmatch(string(headers))
	if parts == nil {
		return Installation{}, fmt.Errorf("the libtorch in %s lacks its C++ headers (include/torch)", root)
	}
	version := strings.Join(parts[1:], ".")
	minor, _ := strconv.Atoi(parts[2])
	if parts[1] == "1" || parts[1] == "2" && minor < oldestMinorVersion {
		return Installation{}, fmt.Errorf("the libtorch in %s is version %s, and 2.%d or later is needed", root, version, oldestMinorVersion)
	}
	_, err = os.Stat(filepath.Join(root, "lib", libraryFile("torch_cuda")))
	return Installation{Root: root, Version: version, CUDA: err == nil}, nil
}

// Installed returns the libtorch in use: the one that TEXTSQL_LIBTORCH names,
// or else the one that Setup chose.
func Installed() (Installation, error) {
	if folder := os.Getenv("TEXTSQL_LIBTORCH"); folder != "" {
		return Inspect(folder)
	}
	cache, err := cacheFolder()
	if err != nil {
		return Installation{}, err
	}
	var chosen choice
	content, err := os.ReadFile(filepath.Join(cache, choiceFile))
	if err != nil || json.Unmarshal(content, &chosen) != nil || chosen.FormatVersion != choiceVersion {
		return Installation{}, ErrNotSetUp
	}
	installation, err := Inspect(chosen.Root)
	if err != nil {
		return Installation{}, fmt.Errorf("%w; run `textsql setup` again", err)
	}
	return installation, nil
}

// Setup chooses a libtorch, builds the bridge for it, checks that it computes,
// and records the choice. With an empty folder it takes TEXTSQL_LIBTORCH or the
// active Python's PyTorch, and failing those installs one into the user's cache.
func Setup(ctx context.Context, folder string, log io.Writer) (Installation, error) {
	cache, err := cacheFolder()
	if err != nil {
		return Installation{}, err
	}
	// Checked first, so that no long download ends in this error.
	if _, err := compiler(); err != nil {
		return Installation{}, err
	}
	if folder == "" {
		if folder, err = findOrInstall(ctx, cache, log); err != nil {
			return Installation{}, err
		}
	}
	installation, err := Inspect(folder)
	if err != nil {
		return Installation{}, err
	}
	bridge, err := installation.build(ctx, "bridge", log)
	if err != nil {
		return Installation{}, err
	}
	if err := start(func() (string, error) { return bridge, nil }); err != nil {
		return Installation{}, err
	}
	if err := Run(computeSomething); err != nil {
		return Installation{}, err
	}
	content, err := json.Marshal(choice{choiceVersion, installation.Root})
	if err != nil {
		return Installation{}, err
	}
	return installation, atomicfile.WriteBytes(filepath.Join(cache, choiceFile), content)
}

func computeSomething() error {
	Ones(Float32, CPU, 2, 2).Sum().Float()
	return nil
}

func findOrInstall(ctx context.Context, cache string, log io.Writer) (string, error) {
	if folder := os.Getenv("TEXTSQL_LIBTORCH"); folder != "" {
		return folder, nil
	}
	const whereIsTorch = "import importlib.util; print(importlib.util.find_spec('torch').submodule_search_locations[0])"
	if output, err := exec.CommandContext(ctx, "python3", "-c", whereIsTorch).Output(); err == nil {
		return strings.TrimSpace(string(output)), nil
	}
	target, commands := installCommands(cache)
	// An environment cannot be moved into place, so a mark tells a whole one from an interrupted one.
	mark := filepath.Join(target, ".installed")
	if _, err := os.Stat(mark); err == nil {
		return target, nil
	}
	for _, words := range commands {
		fmt.Fprintln(log, "Installing libtorch:", strings.Join(words, " "))
		command := exec.CommandContext(ctx, words[0], words[1:]...)
		command.Stdout, command.Stderr = log, log
		if err := command.Run(); err != nil {
			return "", fmt.Errorf("cannot install libtorch (%s: %w); install PyTorch yourself, or give --libtorch DIR", words[0], err)
		}
	}
	return target, os.WriteFile(mark, nil, 0o666)
}

// installCommands returns a folder in the cache and what fills it. PyPI's wheel serves a GPU, and a CPU
// too, but on Linux it brings gigabytes of CUDA libraries, which conda-forge's build for CPUs spares.
func installCommands(cache string) (target string, commands [][]string) {
	if !onPath("nvidia-smi") && onPath("micromamba") {
		target = filepath.Join(cache, "libtorch-"+pinnedVersion)
		return target, [][]string{{"micromamba", "create", "--yes", "--quiet", "--prefix", target,
			"--override-channels", "--channel", "conda-forge", "libtorch=" + pinnedVersion + "=cpu*"}}
	}
	target = filepath.Join(cache, "torch-"+pinnedVersion)
	return target, [][]string{{"python3", "-m", "venv", target}, {filepath.Join(target, "bin", "pip"), "install", "torch==" + pinnedVersion}}
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
