package evaluate

import (
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A fileStamp tells whether a file has been written, replaced, made or removed.
type fileStamp struct {
	path  string
	inode uint64
	size  int64
	// changed is a time that no copying tool can set back.
	changed unix.Timespec
}

func stampFile(path string) fileStamp {
	var status unix.Stat_t
	if unix.Stat(path, &status) != nil {
		return fileStamp{path: path}
	}
	return fileStamp{path, status.Ino, status.Size, status.Ctim}
}

func (f fileStamp) isAbsent() bool   { return f == fileStamp{path: f.path} }
func (f fileStamp) isOutdated() bool { return f != stampFile(f.path) }

// stampDatabases covers the write-ahead logs too. It returns once a further write would give another stamp.
func stampDatabases(paths []string) (stamps []fileStamp) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			stamps = append(stamps, stampFile(path), stampFile(target+"-wal"))
		}
	}
	var wait time.Duration
	for _, stamp := range stamps {
		tick := 20 * time.Millisecond
		if stamp.changed.Nsec == 0 { // This file system counts in seconds.
			tick = 2 * time.Second
		}
		// A file server's clock may run ahead of ours.
		age := max(time.Since(time.Unix(stamp.changed.Unix())), 0)
		wait = max(wait, tick-age)
	}
	time.Sleep(wait)
	return stamps
}
