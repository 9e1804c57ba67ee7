package provenance

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"textsql/dataset"
	"textsql/internal/atomicfile"
)

// A result that is one file has its record beside it, under its name plus this.
const besideSuffix = ".run.json"

type besideFile struct {
	FormatVersion int `json:"format_version"`
	dataset.Provenance
}

// WriteFile writes a result whole or not at all, and beside it the record that
// fill returns. A kill may leave the result without a record, never with another's.
func WriteFile(path string, fill func(io.Writer) (dataset.Provenance, error)) error {
	stored := besideFile{FormatVersion: 1}
	err := atomicfile.Write(path, func(out io.Writer) (err error) {
		if stored.Provenance, err = fill(out); err != nil {
			return err
		}
		if err := os.Remove(path + besideSuffix); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return atomicfile.WriteJSON(path+besideSuffix, stored)
}

// ReadBeside returns the record that WriteFile left beside path.
func ReadBeside(path string) (dataset.Provenance, error) {
	content, err := os.ReadFile(path + besideSuffix)
	if err != nil {
		return dataset.Provenance{}, fmt.Errorf("cannot tell how %s was made: %w", path, err)
	}
	var stored besideFile
	if err := json.Unmarshal(content, &stored); err != nil || stored.FormatVersion != 1 {
		return dataset.Provenance{}, fmt.Errorf("%s is damaged or from a newer textsql", path+besideSuffix)
	}
	return stored.Provenance, nil
}

// Difference names the first thing that would make the results of two runs
// differ, or returns "". It compares the input files that both read.
func Difference(r, other dataset.Provenance) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(r.Options)), maps.Keys(other.Options))
	slices.Sort(names)
	for _, name := range names {
		if r.Options[name] != other.Options[name] {
			return fmt.Sprintf("--%s is %q against %q", name, r.Options[name], other.Options[name])
		}
	}
	if r.Version != other.Version {
		return fmt.Sprintf("textsql is version %s against %s", r.Version, other.Version)
	}
	digests := map[string]string{}
	for _, input := range other.Inputs {
		digests[input.Path] = input.SHA256
	}
	for _, input := range r.Inputs {
		if digest, read := digests[input.Path]; read && digest != input.SHA256 {
			return "the contents of " + input.Path + " differ"
		}
	}
	return ""
}
