package progress

import (
	"os"
	"path/filepath"
	"testing"
)

func TestALogFileStaysClean(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	bar := New(file, "Working", 2)
	bar.Add(2)
	bar.Close()
	if content, err := os.ReadFile(file.Name()); err != nil || len(content) > 0 {
		t.Errorf("log %q, %v", content, err)
	}
}
