package predict

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/methods/jolt"
)

func TestUntunedRefusesUnreadableSettings(t *testing.T) {
	options := DefaultJOLTOptions()
	options.Model, options.Untuned = t.TempDir(), true
	if err := os.WriteFile(filepath.Join(options.Model, jolt.SettingsFile), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenJOLT(t.Context(), options, dataset.SQLite); err == nil || !strings.Contains(err.Error(), "jolt.json of") {
		t.Errorf("got %v", err)
	}
}
