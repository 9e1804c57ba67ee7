package evaluate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"textsql/internal/atomicfile"
	"textsql/internal/jsonlines"
	"textsql/internal/parallel"
)

const (
	formatVersion = 1
	// ManifestFile marks a folder as a whole run.
	ManifestFile = "run.json"
	examplesFile = "examples.jsonl"
	recordsFile  = "records.jsonl"
)

type manifest struct {
	FormatVersion int `json:"format_version"`
	ExampleCount  int `json:"example_count"`
	*Run
}

// RunFiles lists the files of a run folder, which nothing that reads it may overwrite.
func RunFiles(folder string) []string {
	return []string{filepath.Join(folder, ManifestFile), filepath.Join(folder, examplesFile), filepath.Join(folder, recordsFile)}
}

// CheckRunFolder reports, before a long run, whether Write may use folder
// without replacing one of the inputs or anything that is not an earlier run.
func CheckRunFolder(folder string, inputs ...string) error {
	for _, path := range RunFiles(folder) {
		if err := atomicfile.CheckNotInput(path, inputs...); err != nil {
			return err
		}
	}
	// Other tools also write a run.json.
	if content, err := os.ReadFile(filepath.Join(folder, ManifestFile)); err == nil && !gjson.GetBytes(content, "rule_version").Exists() {
		return fmt.Errorf("%s holds a %s that eval did not write: choose another folder", folder, ManifestFile)
	}
	return atomicfile.CheckFolder(folder, ManifestFile)
}

// Write stores the run in folder, whole or not at all.
func (r *Run) Write(folder string) error {
	if err := CheckRunFolder(folder); err != nil {
		return err
	}
	return atomicfile.WriteFolder(folder, ManifestFile, func(scratch string) error {
		return errors.Join(
			atomicfile.Write(filepath.Join(scratch, examplesFile), r.writeExamples),
			atomicfile.Write(filepath.Join(scratch, recordsFile), r.WriteRecords),
			atomicfile.WriteJSON(filepath.Join(scratch, ManifestFile), manifest{formatVersion, len(r.Examples), r}))
	})
}

func (r *Run) writeExamples(writer io.Writer) error {
	if r.spool != nil {
		return r.spool.copy(writer, r.spool.examples)
	}
	return jsonlines.Write(writer, parallel.Values(r.Examples))
}

// WriteRecords writes one JSON object for each system and example.
func (r *Run) WriteRecords(writer io.Writer) error {
	if r.spool != nil {
		return r.spool.copy(writer, slices.Concat(r.spool.records...))
	}
	type line struct {
		*Record
		ID         string `json:"id,omitempty"`
		DatabaseID string `json:"db_id"`
		Turn       int    `json:"turn,omitempty"`
		Hardness   string `json:"hardness,omitempty"`
		Difficulty string `json:"difficulty,omitempty"`
	}
	return jsonlines.Write(writer, func(yield func(line, error) bool) {
		for _, system := range r.Systems {
			for i := range system.Records {
				example := r.Examples[i]
				if !yield(line{&system.Records[i], example.ID, example.DatabaseID, example.Turn, example.Hardness, example.Difficulty}, nil) {
					return
				}
			}
		}
	})
}

// ReadRun reads one folder written by Write. ReadRuns also joins shards.
func ReadRun(folder string) (*Run, error) {
	path := filepath.Join(folder, ManifestFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a folder written by eval --out: it has no %s", folder, ManifestFile)
	} else if err != nil {
		return nil, err
	}
	run := new(Run)
	head := manifest{Run: run}
	err = json.Unmarshal(content, &head)
	if head.FormatVersion != formatVersion && (err == nil || head.FormatVersion != 0) {
		return nil, fmt.Errorf("%s has format version %d, and this textsql reads version %d", path, head.FormatVersion, formatVersion)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	examples, err := readLines[Example](filepath.Join(folder, examplesFile), head.ExampleCount)
	if err != nil {
		return nil, err
	}
	for i := range examples {
		run.Examples = append(run.Examples, &examples[i])
	}
	path = filepath.Join(folder, recordsFile)
	records, err := readLines[Record](path, len(examples)*len(run.Systems))
	if err != nil {
		return nil, err
	}
	for s := range run.Systems {
		system := &run.Systems[s]
		system.Records, records = records[:len(examples):len(examples)], records[len(examples):]
		for i, example := range run.Examples {
			record := &system.Records[i]
			if record.System != system.Name || record.Engine != system.Engine || record.Index != example.Index {
				return nil, fmt.Errorf("%s: line %d should be example %d of %s", path, s*len(examples)+i+1, example.Index, system.Name)
			}
			record.Example = example
		}
	}
	return run, nil
}

// readLines decodes on all cores, which is most of the time that a report takes.
func readLines[T any](path string, count int) ([]T, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(bytes.Lines(content))
	if len(lines) != count {
		return nil, fmt.Errorf("%s has %d lines, and %s promises %d", path, len(lines), ManifestFile, count)
	}
	values := make([]T, count)
	return values, forEach(context.Background(), 0, count, func(_ context.Context, i int) error {
		if err := json.Unmarshal(lines[i], &values[i]); err != nil {
			return fmt.Errorf("%s: line %d: %w", path, i+1, err)
		}
		return nil
	})
}
