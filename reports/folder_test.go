package reports

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"textsql/internal/atomicfile"
)

func TestOnlyAReportsOwnFilesAreRemoved(t *testing.T) {
	for _, marker := range []string{"", "format 1\n"} {
		folder := t.TempDir()
		put := func(name, content string) {
			t.Helper()
			if err := atomicfile.WriteBytes(filepath.Join(folder, name), []byte(content)); err != nil {
				t.Fatal(err)
			}
		}
		report := must(Standard(Entries(newRun("dev", "a:10")), nil, TableSpec{}))(t)
		if err := report.WriteFolder(t.Context(), folder); err != nil {
			t.Fatal(err)
		}
		mine := []string{"figures/mine.pdf", "figures/mine.svg", "figures/mine.png", "tables/old/results.tex", "tables/verdicts.tex"}
		for _, name := range mine {
			put(name, `\toprule mine`)
		}
		if marker != "" {
			put(MarkerFile, marker)
		}
		if err := os.Chtimes(filepath.Join(folder, "tables/verdicts.tex"), time.Time{}, time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}

		report.Tables, report.Figures = report.Tables[:1], report.Figures[:1]
		if err := report.WriteFolder(t.Context(), folder); err != nil {
			t.Fatal(err)
		}
		if stale := must(filepath.Glob(filepath.Join(folder, "*", "by-hardness.*")))(t); len(stale) > 0 {
			t.Errorf("marker %q: %q is left", marker, stale)
		}
		report.Figures[0].Name = "mine"
		if err := report.WriteFolder(t.Context(), folder); err == nil || !strings.Contains(err.Error(), "mine.pdf is not from an earlier report") {
			t.Errorf("marker %q: a figure of the user's name gave %v", marker, err)
		}
		for _, name := range mine {
			if content, err := os.ReadFile(filepath.Join(folder, name)); string(content) != `\toprule mine` {
				t.Errorf("marker %q: %s is lost (%v)", marker, name, err)
			}
		}
		if err := errors.Join(os.Remove(filepath.Join(folder, MarkerFile)), report.WriteFolder(t.Context(), folder)); err == nil {
			t.Error("a folder with someone else's report.html and tables was overwritten")
		}
	}
}
