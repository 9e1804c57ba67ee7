package provenance

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"textsql/dataset"
)

func TestSecretsAreLeftOut(t *testing.T) {
	for _, test := range []struct{ name, value, want string }{
		{"api-key", "sk-123", hidden},
		{"hf_token", "hf_123", hidden},
		{"max-tokens", "12", "12"},
		{"tokenizer", "Qwen/Qwen2.5", "Qwen/Qwen2.5"},
		{"engine", "postgres://me:pw@db:5432/x?password=pw", "postgres://db:5432/x"},
		{"engine", "postgres://me:p,w@a/x,mysql://me:pw@b/y", "postgres://a/x,mysql://b/y"},
		{"engine", "sqlserver://db;user=me;password=pw", hidden},
		{"engine", "mysql://me:12/34@db/x", hidden},
		{"engine", "mysql://me:p w#@db/x", hidden},
		{"engine", "mysql://me:ab://cd@db/x", hidden},
	} {
		if got := New("eval", map[string]string{test.name: test.value}, 0).Options[test.name]; got != test.want {
			t.Errorf("%s=%s: got %q, want %q", test.name, test.value, got, test.want)
		}
	}
}

func TestHashWalksFolders(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "a")
	if err := os.WriteFile(path, []byte("abc"), 0o666); err != nil {
		t.Fatal(err)
	}
	inputs, err := StartHash(t.Context(), folder, path)()
	want := dataset.Input{Path: path, Size: 3, SHA256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}
	if err != nil || len(inputs) != 1 || inputs[0] != want {
		t.Errorf("got %v, %v", inputs, err)
	}
}

func TestLargeFileIsHashedAgainOnlyWhenItChanges(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	path := filepath.Join(t.TempDir(), "large")
	hash := func(first byte, modified time.Time) string {
		content := make([]byte, rememberFrom)
		content[0] = first
		if err := os.WriteFile(path, content, 0o666); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, modified, modified); err != nil {
			t.Fatal(err)
		}
		inputs, err := Hash(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		return inputs[0].SHA256
	}
	earlier := time.Now().Add(-time.Hour)
	first := hash(1, earlier)
	if hash(2, earlier) != first {
		t.Error("the file was read again")
	}
	if hash(2, earlier.Add(time.Second)) == first {
		t.Error("a changed file kept its digest")
	}
}
