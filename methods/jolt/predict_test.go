package jolt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
)

func TestUntunedRefusesUnreadableSettings(t *testing.T) {
	options := DefaultPredictOptions()
	options.Model, options.Untuned = t.TempDir(), true
	if err := os.WriteFile(filepath.Join(options.Model, settingsFile), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), options, dataset.SQLite); err == nil || !strings.Contains(err.Error(), "jolt.json of") {
		t.Errorf("got %v", err)
	}
}
