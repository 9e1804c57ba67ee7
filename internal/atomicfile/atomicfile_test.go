package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func contentOf(t *testing.T, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elements...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestFailedWriteKeepsTheOldFileAndLeavesNothingElse(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "out")
	if err := WriteBytes(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	failure := errors.New("disk full")
	err := Write(path, func(writer io.Writer) error {
		_, _ = writer.Write(make([]byte, 1<<20))
		return failure
	})
	entries, _ := os.ReadDir(folder)
	if !errors.Is(err, failure) || contentOf(t, path) != "old" || len(entries) != 1 {
		t.Errorf("error %v, %d entries", err, len(entries))
	}
}

func TestWriteFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run")
	write := func(content string, failure error) error {
		return WriteFolder(path, "marker", func(folder string) error {
			return errors.Join(failure, WriteBytes(filepath.Join(folder, "marker"), nil),
				WriteBytes(filepath.Join(folder, "data"), []byte(content)))
		})
	}
	if err := write("lost", io.ErrShortWrite); err == nil {
		t.Fatal("the failure was swallowed")
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 0 {
		t.Errorf("a failed write left %v", entries)
	}
	if err := errors.Join(write("first", nil), WriteBytes(filepath.Join(path, "notes"), []byte("mine")), write("second", nil)); err != nil {
		t.Fatal(err)
	}
	if contentOf(t, path, "data") != "second" || contentOf(t, path, "notes") != "mine" {
		t.Error("a second write must replace its own files and keep the user's")
	}
	if err := os.Remove(filepath.Join(path, "marker")); err != nil {
		t.Fatal(err)
	}
	if err := write("third", nil); err == nil || contentOf(t, path, "data") != "second" {
		t.Error("an unrelated folder was written to")
	}
}

func TestCheckNotInputSeesThroughLinks(t *testing.T) {
	folder := t.TempDir()
	input, link := filepath.Join(folder, "input"), filepath.Join(folder, "link")
	if err := errors.Join(WriteBytes(input, nil), os.Symlink(input, link)); err != nil {
		t.Fatal(err)
	}
	if CheckNotInput(link, input) == nil || CheckNotInput(filepath.Join(folder, "other"), input) != nil {
		t.Error("only the input itself should be refused")
	}
}

func TestAKilledRunDoesNotBarItsFolder(t *testing.T) {
	path := t.TempDir()
	if _, err := os.MkdirTemp(path, scratchPrefix); err != nil {
		t.Fatal(err)
	}
	if err := CheckFolder(path, "marker"); err != nil {
		t.Error(err)
	}
}

func TestWriteKeepsALink(t *testing.T) {
	folder := t.TempDir()
	file, link := filepath.Join(folder, "file"), filepath.Join(folder, "link")
	if err := errors.Join(WriteBytes(file, []byte("old")), os.Symlink("file", link), WriteBytes(link, []byte("new"))); err != nil {
		t.Fatal(err)
	}
	if target, err := os.Readlink(link); target != "file" || contentOf(t, file) != "new" {
		t.Errorf("the link leads to %q (%v), and the file holds %q", target, err, contentOf(t, file))
	}

	// This is /dev/stdout under a redirection to a file.
	redirected, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer redirected.Close()
	stdout := os.Stdout
	os.Stdout = redirected
	err = WriteBytes(link, []byte("lost"))
	os.Stdout = stdout
	if err == nil || contentOf(t, link) != "new" {
		t.Errorf("the file behind standard output was replaced (%v)", err)
	}
}

func TestAFullDiskNamesTheOutput(t *testing.T) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	path, content := filepath.Join(home, "out"), make([]byte, 2<<20)
	for _, write := range []func() error{
		func() error { return WriteBytes(path, content) },
		func() error {
			return WriteFolder(path, "marker", func(folder string) error { return WriteBytes(filepath.Join(folder, "marker"), content) })
		},
	} {
		err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max})
		err = errors.Join(err, write(), syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		if left, _ := os.ReadDir(home); err == nil || err.Error() != "cannot write "+path+": file too large" || len(left) > 0 {
			t.Errorf("got %v, and %v is left", err, left)
		}
	}
}

func TestAUsersFilesStayAtAnyDepth(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	write := func(name string) error {
		return WriteFolder(path, "marker", func(folder string) error {
			return errors.Join(WriteBytes(filepath.Join(folder, "marker"), nil), WriteBytes(filepath.Join(folder, name), []byte("ours")))
		})
	}
	if err := errors.Join(write("a/b/data"), WriteBytes(filepath.Join(path, "a/b/c/notes"), []byte("mine")), write("a/b/data"), write("d/data")); err != nil {
		t.Fatal(err)
	}
	if write("a/b/c") == nil || write("a/b/c/notes/data") == nil {
		t.Error("a file took the place of a user's folder, or a folder that of a user's file")
	}
	if err := RemoveFiles(path, "a/b/data", "a/b/c", "d/data", "absent"); err != nil {
		t.Fatal(err)
	}
	left, _ := filepath.Glob(filepath.Join(path, "*", "*", "*"))
	if _, err := os.Stat(filepath.Join(path, "d")); err == nil || len(left) != 1 || contentOf(t, path, "a/b/c/notes") != "mine" {
		t.Errorf("%q is left", left)
	}
}
