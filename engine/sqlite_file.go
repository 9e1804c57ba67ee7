package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

func openSQLite(ctx context.Context, location string) (*sqliteDatabase, error) {
	database, hasFullText, err := openWith(ctx, library{}, location)
	if hasFullText {
		database.Close()
		var other library
		if other, err = fullTextLibrary(); err == nil {
			database, _, err = openWith(ctx, other, location)
		}
	}
	if err == nil {
		return database, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return nil, fmt.Errorf("cannot open the database %s: %w", location, err)
}

// openWith also shows up a damaged file, which should not pass for many wrong queries.
func openWith(ctx context.Context, library library, location string) (_ *sqliteDatabase, hasFullText bool, err error) {
	database, err := findSQLite(library, location)
	if err != nil {
		return nil, false, err
	}
	found, err := database.Query(ctx, "SELECT 1 FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING%fts5%'", Limits{})
	if err != nil {
		database.Close()
		return nil, false, err
	}
	return database, len(found.Rows) > 0, nil
}

func findSQLite(library library, location string) (*sqliteDatabase, error) {
	// The write-ahead log lies beside the file itself, not beside a link to it.
	path, err := filepath.EvalSymlinks(location)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	logged, err := usesWriteAheadLog(path)
	if err != nil {
		return nil, err
	}
	database := &sqliteDatabase{
		id:      strings.TrimSuffix(filepath.Base(location), filepath.Ext(location)),
		path:    path,
		library: library,
		connect: func(state fileState) (*connection, error) { return connectFile(library, path, state) },
	}
	if logged {
		database.state = func() fileState { return readFileState(path) }
	}
	return database, nil
}

// usesWriteAheadLog reads the header (https://www.sqlite.org/fileformat.html, section 1.3).
func usesWriteAheadLog(path string) (bool, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return false, errors.New("it is not a plain file")
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	header, err := io.ReadAll(io.LimitReader(file, 20))
	switch {
	case err != nil:
		return false, err
	case len(header) == 0:
		return false, errors.New("the file is empty")
	case len(header) < 20 || !strings.HasPrefix(string(header), "SQLite format 3\x00"):
		return false, errors.New("it is not a SQLite database")
	}
	return header[19] == 2, nil
}

// A fileState describes a database in write-ahead mode, and is zero for any
// other. Opened plainly, even read-only, such a database gains a -wal and a
// -shm file, and cannot be read in a read-only folder. The ways round that take
// no locks, so a connection is dropped once a writer has changed the state.
type fileState struct {
	logged, hasLog, hasIndex bool
	database, log            fileStamp
}

type fileStamp struct{ size, modified int64 }

func stamp(path string) (fileStamp, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return fileStamp{}, false
	}
	return fileStamp{info.Size(), info.ModTime().UnixNano()}, true
}

func readFileState(path string) fileState {
	state := fileState{logged: true}
	state.database, _ = stamp(path)
	state.log, state.hasLog = stamp(path + "-wal")
	_, state.hasIndex = stamp(path + "-shm")
	return state
}

func connectFile(library library, path string, state fileState) (*connection, error) {
	// Mapped pages are shared by all connections, and cost no system call each.
	parameters, settings := "mode=ro", "PRAGMA mmap_size = 2147418112;"
	switch {
	case !state.logged:
	case !state.hasLog:
		parameters += "&immutable=1"
	case state.hasIndex:
		parameters += "&readonly_shm=1"
	default:
		// In exclusive mode the log's index is kept in memory. No lock is really taken.
		parameters += "&vfs=unix-none"
		settings = "PRAGMA locking_mode = EXCLUSIVE;" + settings
	}
	connection, err := connect(library, (&url.URL{Scheme: "file", Path: path, RawQuery: parameters}).String(), 0)
	if err != nil {
		return nil, err
	}
	if err := connection.execute(settings); err != nil {
		connection.close()
		return nil, err
	}
	return connection, nil
}

// WriteAheadLogs lists the logs that hold further commits of the SQLite files among paths.
func WriteAheadLogs(paths []string) []string {
	var logs []string
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			if log, _ := stamp(target + "-wal"); log.size > 0 {
				logs = append(logs, target+"-wal")
			}
		}
	}
	return logs
}
