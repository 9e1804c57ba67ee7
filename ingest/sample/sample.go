// Package sample holds a small made-up benchmark, for the demo and for tests.
package sample

import (
	"context"
	"embed"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"textsql/engine"
	"textsql/internal/atomicfile"
)

//go:embed data
var files embed.FS

// Paths says where Write has put the sample.
type Paths struct {
	Questions string
	// Databases is the folder that holds ID/ID.sqlite for each database.
	Databases string
	// Predictions are illustrations, not any system's output. The last has link scores.
	Predictions []string
}

// Write lays the sample out in folder as a benchmark's download would be.
func Write(ctx context.Context, folder string) (Paths, error) {
	paths := Paths{Questions: filepath.Join(folder, "questions.jsonl"), Databases: filepath.Join(folder, "database")}
	err := fs.WalkDir(files, "data", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		target := filepath.Join(folder, strings.TrimPrefix(name, "data/"))
		switch path.Dir(name) {
		case "data/databases":
			id := strings.TrimSuffix(entry.Name(), ".sql")
			return engine.CreateSQLite(ctx, filepath.Join(paths.Databases, id, id+".sqlite"), string(content))
		case "data/predictions":
			paths.Predictions = append(paths.Predictions, target)
		}
		return atomicfile.WriteBytes(target, content)
	})
	return paths, err
}
