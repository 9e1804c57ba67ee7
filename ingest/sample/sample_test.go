package sample

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"textsql/engine"
)

func lines(t *testing.T, path string) [][]byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(content), []byte("\n"))
}

func TestEveryGoldReturnsRowsAndEveryFileCoversThem(t *testing.T) {
	paths, err := Write(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	questions := lines(t, paths.Questions)
	for _, line := range questions {
		var example struct {
			ID  string `json:"db_id"`
			SQL string
		}
		if err := json.Unmarshal(line, &example); err != nil {
			t.Fatal(err)
		}
		database, err := engine.Open(t.Context(), filepath.Join(paths.Databases, example.ID, example.ID+".sqlite"))
		if err != nil {
			t.Fatal(err)
		}
		if result, err := database.Query(t.Context(), example.SQL, engine.Limits{}); err != nil || len(result.Rows) == 0 {
			t.Errorf("%s returns no rows: %v", example.SQL, err)
		}
		database.Close()
	}
	if len(paths.Predictions) != 3 {
		t.Errorf("got the prediction files %v", paths.Predictions)
	}
	for _, path := range paths.Predictions {
		if count := len(lines(t, path)); count != len(questions) {
			t.Errorf("%s has %d lines for %d questions", path, count, len(questions))
		}
	}
}
