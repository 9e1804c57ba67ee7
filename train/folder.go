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
)

// A runFolder is an output folder that this process has to itself.
type runFolder struct {
	path          string
	record        runRecord
	lock, logFile *os.File
}

func lockFolder(path string) (*runFolder, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// Any other error comes from a file system without locks, as clusters have, and is no reason to stop.
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		lock.Close()
		return nil, fmt.Errorf("another run is writing to %s", path)
	}
	return &runFolder{path: path, lock: lock}, nil
}

func openRunFolder(options Options, record runRecord) (*runFolder, error) {
	if err := os.MkdirAll(options.Out, 0o777); err != nil {
		return nil, err
	}
	folder, err := lockFolder(options.Out)
	if err != nil {
		return nil, err
	}
	if err := folder.claim(options, record); err != nil {
		folder.close()
		return nil, err
	}
	return folder, nil
}

// Discard removes the files that a run wrote into a folder, if it holds one, and no others.
func Discard(path string) error {
	var record runRecord
	content, _ := os.ReadFile(filepath.Join(path, recordFile))
	if !record.parse(content, path) || !torch.Leads() {
		return nil
	}
	folder, err := lockFolder(path)
	if err != nil {
		return err
	}
	defer folder.close()
	folder.record = record
	if err := folder.discard(); err != nil {
		return err
	}
	// An empty record keeps the folder open to the next run, whatever else it holds.
	return os.Truncate(folder.join(recordFile), 0)
}

func (f *runFolder) claim(options Options, record runRecord) error {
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
	case !f.record.parse(content, f.path):
		return fmt.Errorf("%s was not written by this version of textsql: choose another folder", f.join(recordFile))
	case options.Restart:
		if err := f.discard(); err != nil {
			return err
		}
	default:
		if difference := f.record.difference(record); difference != "" {
			return fmt.Errorf("%s holds a run that differs (%s): choose another folder, or discard that run with --restart", f.path, difference)
		}
		return f.removeLeftovers()
	}
	f.record = record
	return f.writeRecord()
}

func (f *runFolder) join(name string) string { return filepath.Join(f.path, name) }

func (f *runFolder) writeRecord() error {
	return atomicfile.WriteJSON(f.join(recordFile), f.record)
}

// removeModel removes a model's listed files, from the last: its configuration.
func removeModel(folder string, names []string) error {
	names = slices.Clone(names)
	slices.Reverse(names)
	return atomicfile.RemoveFiles(folder, names...)
}

// discard removes what an earlier run wrote, and nothing that a user has added.
func (f *runFolder) discard() error {
	f.record.Result = nil
	if err := f.writeRecord(); err != nil {
		return err
	}
	return errors.Join(removeModel(f.path, f.record.Files), removeModel(f.join(snapshotFolder), f.record.Snapshot),
		atomicfile.RemoveFiles(f.path, checkpointFile, metricsFile), f.removeLeftovers())
}

// removeLeftovers removes what a kill in the middle of writing has left, which can be gigabytes.
func (f *runFolder) removeLeftovers() error {
	var names []string
	for _, name := range []string{checkpointFile, recordFile} {
		pending, _ := fs.Glob(os.DirFS(f.path), "."+name+"[0-9]*")
		names = append(names, pending...)
	}
	if f.record.Result != nil {
		names = append(names, checkpointFile)
	}
	return errors.Join(atomicfile.RemoveFiles(f.path, names...), f.removeScratch())
}

// removeScratch removes the hidden folder in which a model lies while it is written.
func (f *runFolder) removeScratch() error {
	if info, err := os.Lstat(f.join(scratchFolder)); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // No run has left one.
	}
	names, _ := fs.Glob(os.DirFS(f.join(scratchFolder)), "*")
	if err := atomicfile.RemoveFiles(f.join(scratchFolder), names...); err != nil {
		return err
	}
	_ = syscall.Rmdir(f.join(scratchFolder)) // It has gone with its last file, if it had one.
	return nil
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

// writeModel lets save fill the scratch folder, lists the files in the record, and moves them into
// a folder. The configuration arrives last, because no loader takes a folder without one.
func (f *runFolder) writeModel(save func(folder string) error, into string, listed *[]string) (err error) {
	scratch := f.join(scratchFolder)
	if err := os.Mkdir(scratch, 0o777); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.removeScratch()) }()
	if err := save(scratch); err != nil {
		return err
	}
	entries, err := os.ReadDir(scratch)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		if strings.TrimPrefix(entry.Name(), "adapter_") == "config.json" {
			names = append(names, entry.Name())
		} else {
			names = slices.Insert(names, 0, entry.Name())
		}
	}
	if len(names) == 0 {
		return errors.New("the task saved no file")
	}
	*listed = names
	if err := f.writeRecord(); err != nil {
		return err
	}
	return atomicfile.MoveFiles(scratch, into, names[len(names)-1])
}

// snapshot writes the model of a run that has only paused.
func (f *runFolder) snapshot(save func(folder string) error) error {
	return f.writeModel(save, f.join(snapshotFolder), &f.record.Snapshot)
}

// finish writes the model, and removes what was kept for resuming.
func (f *runFolder) finish(save func(folder string) error, result Result) error {
	if err := f.writeModel(save, f.path, &f.record.Files); err != nil {
		return err
	}
	if err := removeModel(f.join(snapshotFolder), f.record.Snapshot); err != nil {
		return err
	}
	f.record.Snapshot = nil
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
