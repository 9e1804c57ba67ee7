package values

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/lazy"
)

const (
	// formatVersion changes with the file's layout, the folding and the hashes.
	formatVersion = 1
	// keptFor bounds the cache, and the time for which cells outlive their database.
	keptFor = 30 * 24 * time.Hour
)

// Open returns the index of the schema's tables. That of a SQLite file is kept in the user's
// cache until the file changes. Any other is built anew, as nothing would say when it is stale.
func Open(ctx context.Context, database engine.Database, schema *dataset.Schema) (*Index, error) {
	path, version := cacheFile(database, schema)
	if index := load(path); index != nil && index.Version == version {
		return index, nil
	}
	content, settled, err := build(ctx, database, schema, version)
	if err != nil {
		return nil, err
	}
	// Without a writable cache the next run is only slower.
	if path != "" && settled && store(path, content) == nil {
		if index := load(path); index != nil && index.Version == version {
			return index, nil
		}
	}
	return decode(content), nil
}

// cacheFile names one file for each database, so that a new index replaces the stale one.
func cacheFile(database engine.Database, schema *dataset.Schema) (path, version string) {
	file, state := engine.FileVersion(database)
	cache, err := os.UserCacheDir()
	if state == "" || err != nil {
		return "", ""
	}
	hash := sha256.New()
	fmt.Fprint(hash, formatVersion, state)
	for _, table := range schema.Tables {
		for _, column := range table.Columns {
			fmt.Fprintf(hash, "%q%q", table.FullName(), column.Name)
		}
	}
	return filepath.Join(cache, "textsql", "values", fmt.Sprintf("%x", sha256.Sum256([]byte(file)))), fmt.Sprintf("%x", hash.Sum(nil))
}

// load maps a stored index, so that those of many large databases need not fit into memory. It returns nil if it cannot.
func load(path string) *Index {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	content, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil
	}
	unmap := func(content []byte) { _ = unix.Munmap(content) }
	index := decode(content)
	if index == nil {
		unmap(content)
		return nil
	}
	runtime.AddCleanup(index, unmap, content)
	return index
}

var sweeping sync.Once

// store writes for the user's eyes only, since an index holds the database's cells.
func store(path string, content []byte) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	sweeping.Do(func() {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
				_ = os.Remove(filepath.Join(folder, entry.Name()))
			}
		}
	})
	return renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(folder))
}

// Databases opens databases by their ids, as an ingest.Catalog does.
type Databases interface {
	OpenAnyLogin(ctx context.Context, id string) (engine.Database, error)
}

// A Shelf holds the indexes of a job's databases. It is safe for concurrent use.
type Shelf struct {
	Databases Databases

	indexes lazy.Map[string, *Index]
	count   atomic.Int64
}

// Index returns that of a database whose values have been sampled, or nil if it is absent or has no rows.
func (s *Shelf) Index(ctx context.Context, id string, schema *dataset.Schema) (*Index, error) {
	// Where each example brings its own database, there is no end to them.
	const most = 1024
	hasRows := func(table dataset.Table) bool {
		return slices.ContainsFunc(table.Columns, func(column dataset.Column) bool { return len(column.Examples) > 0 })
	}
	if !slices.ContainsFunc(schema.Tables, hasRows) {
		return nil, nil
	}
	return s.indexes.Get(id, func() (*Index, error) {
		if s.count.Add(1)%most == 0 {
			s.indexes.Clear()
		}
		database, err := s.Databases.OpenAnyLogin(ctx, id)
		if err != nil {
			return nil, err
		}
		defer database.Close()
		return Open(ctx, database, schema)
	})
}
