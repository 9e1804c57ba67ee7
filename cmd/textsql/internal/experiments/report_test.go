package experiments

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAUsersFilesAmongTheRunsAndFiguresStay(t *testing.T) {
	w := newWorkspace(t)
	w.run(twoSystems, "predict", "eval", "eval")
	run := w.only("out/runs/2-*")
	check(t, os.CopyFS(w.path("out/runs/kept"), os.DirFS(run)))
	mine := []string{filepath.Join(run, "notes.txt"), w.path("out/report/figures/mine.pdf")}
	for _, path := range mine {
		check(t, os.WriteFile(path, nil, 0o666))
	}

	w.run(strings.Replace(twoSystems, "name: file", "name: other", 1))
	if _, err := os.Stat(filepath.Join(run, "run.json")); err == nil {
		t.Error("the run of the earlier grid remains")
	}
	w.run(twoSystems)
	for _, path := range append(mine, w.path("out/runs/kept/run.json"), filepath.Join(run, "run.json")) {
		_, err := os.Stat(path)
		check(t, err)
	}
}
