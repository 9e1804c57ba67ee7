package train

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"textsql/dataset"
	"textsql/internal/atomicfile"
	"textsql/model/torch"
)

// The entries of an output folder, besides the model's own files.
const (
	recordFile     = "training.json"
	metricsFile    = "log.jsonl"
	checkpointFile = "checkpoint.safetensors"
	snapshotFolder = "snapshot"
	scratchFolder  = ".partial"

	// recordVersion covers the checkpoint too.
	recordVersion = 1
)

// A runRecord marks a folder as a training run's.
type runRecord struct {
	FormatVersion int                `json:"format_version"`
	Provenance    dataset.Provenance `json:"provenance"`
	Identity      map[string]string  `json:"identity"`
	// Base holds the digests of the weights that the run started from.
	Base []dataset.Input `json:"base_weights,omitempty"`
	// Files are the model's, which a restart removes.
	Files []string `json:"files,omitempty"`
	// Result is set once the model is whole.
	Result *Result `json:"result,omitempty"`
}

// A runFolder is an output folder that this process has to itself.
type runFolder struct {
	path          string
	record        runRecord
	lock, logFile *os.File
}

func openRunFolder(options Options, identity map[string]string, base []dataset.Input) (*runFolder, error) {
	if err := os.MkdirAll(options.Out, 0o777); err != nil {
		return nil, err
	}
	lock, err := os.Open(options.Out)
	if err != nil {
		return nil, err
	}
	folder := &runFolder{path: options.Out, lock: lock}
	if err := folder.claim(options, identity, base); err != nil {
		folder.close()
		return nil, err
	}
	return folder, nil
}

func (f *runFolder) claim(options Options, identity map[string]string, base []dataset.Input) error {
	// Any other error comes from a file system without locks, as clusters have, and is no reason to stop.
	if err := syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another run is writing to %s", f.path)
	}
	if err := atomicfile.CheckFolder(f.path, recordFile); err != nil {
		return err
	}
	// The record is the first entry, even if empty, so that a kill at any moment leaves a folder known as a run's.
	file, err := os.OpenFile(f.join(recordFile), os.O_RDONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	switch {
	case err != nil:
		return err
	case len(content) == 0:
	case json.Unmarshal(content, &f.record) != nil || f.record.FormatVersion != recordVersion || f.record.Identity == nil:
		return fmt.Errorf("%s was not written by this version of textsql: choose another folder", f.join(recordFile))
	case options.Restart:
		if err := f.discard(); err != nil {
			return err
		}
	default:
		// A setting that is off may be missing from either.
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(identity)), slices.Sorted(maps.Keys(f.record.Identity))) {
			if before := f.record.Identity[name]; before != identity[name] {
				return f.otherRun(fmt.Sprintf("%s (%.80s, now %.80s)", name, before, identity[name]))
			}
		}
		if f.record.Base != nil && !slices.EqualFunc(f.record.Base, base, func(a, b dataset.Input) bool { return a.SHA256 == b.SHA256 }) {
			return f.otherRun("the weights of " + options.Model)
		}
		return f.removeLeftovers()
	}
	f.record = runRecord{FormatVersion: recordVersion, Provenance: options.Provenance, Identity: identity, Base: base}
	if installation, err := torch.Installed(); err == nil {
		f.record.Provenance.Engines = map[string]string{"libtorch": installation.Version}
		maps.Copy(f.record.Provenance.Engines, options.Provenance.Engines)
	}
	return f.writeRecord()
}

func (f *runFolder) otherRun(difference string) error {
	return fmt.Errorf("%s holds a run that differs in %s: choose another folder, or discard that run with --restart", f.path, difference)
}

func (f *runFolder) join(name string) string { return filepath.Join(f.path, name) }

func (f *runFolder) writeRecord() error {
	return atomicfile.WriteJSON(f.join(recordFile), f.record)
}

func (f *runFolder) remove(names ...string) (err error) {
	for _, name := range names {
		if filepath.IsLocal(name) && filepath.Clean(name) != "." {
			err = errors.Join(err, os.RemoveAll(f.join(name)))
		}
	}
	return err
}

// discard removes what an earlier run wrote, and nothing that a user has added.
func (f *runFolder) discard() error {
	f.record.Result = nil
	if err := f.writeRecord(); err != nil {
		return err
	}
	slices.Reverse(f.record.Files)
	return errors.Join(f.remove(f.record.Files...), f.remove(checkpointFile, metricsFile, snapshotFolder), f.removeLeftovers())
}

// removeLeftovers removes what a kill in the middle of writing has left, which can be gigabytes.
func (f *runFolder) removeLeftovers() error {
	names := []string{scratchFolder}
	for _, name := range []string{checkpointFile, recordFile} {
		pending, _ := fs.Glob(os.DirFS(f.path), "."+name+"*")
		names = append(names, pending...)
	}
	if f.record.Result != nil {
		names = append(names, snapshotFolder, checkpointFile)
	}
	return f.remove(names...)
}

// openLog cuts the log back to where the checkpoint was made, so that no step is in it twice.
func (f *runFolder) openLog(length int64) (err error) {
	if f.logFile, err = os.OpenFile(f.join(metricsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return err
	}
	info, err := f.logFile.Stat()
	if err != nil {
		return err
	}
	return f.logFile.Truncate(min(length, info.Size()))
}

func (f *runFolder) log(metrics Metrics) (written int64, err error) {
	maps.DeleteFunc(metrics, func(_ string, value float64) bool { return !finite(value) })
	line, err := json.Marshal(metrics)
	if err == nil {
		_, err = f.logFile.Write(append(line, '\n'))
	}
	if err != nil {
		return 0, err
	}
	return int64(len(line) + 1), nil
}

// stage lets save fill the scratch folder.
func (f *runFolder) stage(save func(folder string) error) error {
	if err := os.Mkdir(f.join(scratchFolder), 0o777); err != nil {
		return err
	}
	if err := save(f.join(scratchFolder)); err != nil {
		return errors.Join(err, f.remove(scratchFolder))
	}
	return nil
}

// snapshot writes the model of a run that has only paused.
func (f *runFolder) snapshot(save func(folder string) error) error {
	if err := f.stage(save); err != nil {
		return err
	}
	return errors.Join(f.remove(snapshotFolder), os.Rename(f.join(scratchFolder), f.join(snapshotFolder)))
}

// finish writes the model. Its configuration arrives last, because no loader takes a folder without one.
func (f *runFolder) finish(save func(folder string) error, result Result) error {
	if err := f.stage(save); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.join(scratchFolder))
	if err != nil {
		return err
	}
	f.record.Files = nil
	for _, entry := range entries {
		if name := entry.Name(); strings.TrimPrefix(name, "adapter_") == "config.json" {
			f.record.Files = append(f.record.Files, name)
		} else {
			f.record.Files = slices.Insert(f.record.Files, 0, name)
		}
	}
	if err := f.writeRecord(); err != nil {
		return err
	}
	for _, name := range f.record.Files {
		if err := errors.Join(f.remove(name), os.Rename(filepath.Join(f.join(scratchFolder), name), f.join(name))); err != nil {
			return err
		}
	}
	f.record.Result = &result
	if err := f.writeRecord(); err != nil {
		return err
	}
	return f.removeLeftovers()
}

func (f *runFolder) close() {
	f.logFile.Close()
	f.lock.Close()
}
