// Package atomicfile writes files and folders whole or not at all, so that a
// full disk or a kill never leaves an output that looks complete.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"textsql/internal/jsonlines"

	"github.com/google/renameio/v2"
)

const scratchPrefix = ".textsql-partial-"

// Write puts what fill writes at path, creating its folder. If fill fails,
// whatever was at path stays. A symbolic link stays too, and its file is replaced.
func Write(path string, fill func(io.Writer) error) error {
	target, err := fileToReplace(path)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	folder := filepath.Dir(target)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(target, renameio.WithTempDir(folder),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer pending.Cleanup() //nolint:errcheck // The error that led here is the one to report.
	buffered := bufio.NewWriterSize(pending, 1<<18)
	if err = fill(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return nameOutput(err, pending.Name(), path)
}

// nameOutput turns a failure at or under scratch, which the user never sees, into one at path.
func nameOutput(err error, scratch, path string) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(failure.Path, scratch) {
		return &fs.PathError{Op: "cannot write", Path: path, Err: failure.Err}
	}
	return err
}

func fileToReplace(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return path, nil //nolint:nilerr // The file is new, and creating it reports other causes.
	case !info.Mode().IsRegular() || LinksTo(path, os.Stdout) || LinksTo(path, os.Stderr):
		return "", errors.New("it exists and is not a plain file")
	}
	return filepath.EvalSymlinks(path)
}

// LinksTo reports whether path is a symbolic link to an open file, as /dev/stdout is to os.Stdout.
func LinksTo(path string, file *os.File) bool {
	_, linkErr := os.Readlink(path)
	named, namedErr := os.Stat(path)
	open, openErr := file.Stat()
	return errors.Join(linkErr, namedErr, openErr) == nil && os.SameFile(named, open)
}

// WriteBytes is Write for content that is already in memory.
func WriteBytes(path string, content []byte) error {
	return Write(path, func(writer io.Writer) error {
		_, err := writer.Write(content)
		return err
	})
}

// WriteJSON is Write for one value, indented for people to read.
func WriteJSON(path string, value any) error {
	return Write(path, func(writer io.Writer) error {
		encoder := jsonlines.NewEncoder(writer)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

// CheckFolder reports whether WriteFolder may write to path: it must be absent,
// empty, or an earlier output of the same kind, which holds the file marker.
// Call it before a long job, so that a refusal comes early.
func CheckFolder(path, marker string) error {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot write the folder %s: %w", path, err)
	}
	// A killed run leaves its scratch folder, which must not bar the next.
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), scratchPrefix) })
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == marker }) {
		return fmt.Errorf("%s is not empty and is not an earlier output of this command (it has no %s): choose another folder", path, marker)
	}
	return nil
}

// WriteFolder lets fill write into a scratch folder, then moves the files to
// path. Fill must write the file marker, which readers take as the sign of a
// whole output. Files of other names stay, at any depth.
func WriteFolder(path, marker string, fill func(folder string) error) error {
	if err := CheckFolder(path, marker); err != nil {
		return err
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	// Renames work only within one file system, which an existing folder need not share with its parent.
	_, err = os.Stat(path)
	exists, home := err == nil, path
	if !exists {
		home = filepath.Dir(path)
		if err := os.MkdirAll(home, 0o777); err != nil {
			return err
		}
	}
	scratch, err := os.MkdirTemp(home, scratchPrefix)
	if err != nil {
		return fmt.Errorf("cannot write the folder %s: %w", path, err)
	}
	defer os.RemoveAll(scratch)
	fresh := filepath.Join(scratch, "new")
	if err := os.Mkdir(fresh, 0o777); err != nil {
		return err
	}
	if err := fill(fresh); err != nil {
		return nameOutput(err, scratch, path)
	}
	if !exists {
		return os.Rename(fresh, path)
	}
	return MoveFiles(fresh, path, marker)
}

// MoveFiles moves each file under from to the same place under to. It replaces
// files of the same name and removes nothing else. It takes the marker away first
// and brings the new one last, so that a mix of two outputs never passes for one.
func MoveFiles(from, to, marker string) error {
	var folders, files []string
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(to, name)
		if info, err := os.Stat(target); err == nil && info.IsDir() != entry.IsDir() {
			return fmt.Errorf("%s is in the way of the output: move it, or choose another folder", target)
		}
		if entry.IsDir() {
			folders = append(folders, target)
		} else if name != marker {
			files = append(files, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	if err := os.Remove(filepath.Join(to, marker)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range append(files, marker) {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

// RemoveFiles removes the named files within folder, then each folder that this
// has emptied, up to folder itself. Whatever else is there stays.
func RemoveFiles(folder string, names ...string) error {
	for _, name := range names {
		path := filepath.Join(folder, name)
		if info, err := os.Lstat(path); err != nil || info.IsDir() || !filepath.IsLocal(name) {
			continue
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		for name = filepath.Clean(name); name != "."; {
			name = filepath.Dir(name)
			_ = syscall.Rmdir(filepath.Join(folder, name)) // It fails unless the folder is empty.
		}
	}
	return nil
}

// CheckNotInput refuses an output path that is one of a command's inputs.
func CheckNotInput(output string, inputs ...string) error {
	outputInfo, err := os.Stat(output)
	if err != nil {
		return nil //nolint:nilerr // What is not there is no input, and writing reports other causes.
	}
	for _, input := range inputs {
		if inputInfo, err := os.Stat(input); err == nil && os.SameFile(outputInfo, inputInfo) {
			return fmt.Errorf("the output %s is also an input: choose another path", output)
		}
	}
	return nil
}
