package ingest

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"textsql/engine"
)

// write puts a file at folder/name and returns its path.
func write(t testing.TB, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

func writeDatabase(t testing.TB, folder, name, script string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	check(t, engine.CreateSQLite(t.Context(), path, script))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, path string, options Options) (*Source, *Selection) {
	t.Helper()
	source, err := Open(t.Context(), path, options)
	check(t, err)
	t.Cleanup(func() { source.Close() })
	selection, err := source.Load()
	check(t, err)
	return source, selection
}

func loadError(t testing.TB, path string, options Options) error {
	source, err := Open(t.Context(), path, options)
	if err == nil {
		_, err = source.Load()
	}
	return err
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func expectError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
