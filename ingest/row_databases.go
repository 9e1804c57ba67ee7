package ingest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/hashkey"
	"textsql/internal/lazy"
)

// UnnamedID is the declared name of the databases of rows that have no db_id.
const UnnamedID = "db"

// markLength is that of the "#" and the digits that variantID adds.
const markLength = 13

// variantID names a database that cannot have the name that it was declared with.
func variantID(id string, digest uint64) string { return fmt.Sprintf("%s#%012x", id, digest>>16) }

// DeclaredID returns a db_id as its file has it, without the mark that keeps different databases of one name apart.
func DeclaredID(id string) string {
	if at := len(id) - markLength; at > 0 && id[at] == '#' && strings.Trim(id[at+1:], "0123456789abcdef") == "" {
		return DeclaredID(id[:at])
	}
	return id
}

// rowDatabases holds the statements of the databases that rows carry, as the rows are read.
// There may be one for each of millions of rows, so most of the text lies in a temporary file.
type rowDatabases struct {
	mutex   sync.RWMutex
	entries map[uint64]rowEntry // by the hash of the db_id
	// The text is that of file, followed by tail.
	file    *os.File
	written int64
	tail    []byte

	// recent holds the schemas that were read last, since rows often share one.
	recent lazy.Map[recentKey, rowSchema]
	reads  atomic.Int64
	// describing remembers the answers of describesKnown.
	describing sync.Map
}

type rowEntry struct {
	digest         uint64
	offset, length int64
}

type recentKey struct {
	id      string
	sampled bool
}

type rowSchema struct {
	schema *dataset.Schema
	fault  error
}

const (
	tailBytes     = 8 << 20
	recentSchemas = 2048
)

func (r *rowDatabases) entry(id string) (rowEntry, bool) {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	entry, found := r.entries[hashkey.Quick(id)]
	return entry, found
}

func (r *rowDatabases) has(id string) bool {
	_, found := r.entry(id)
	return found
}

// add returns the db_id that the statements go by: the given one, unless other statements have it.
func (r *rowDatabases) add(id, statements string, digest uint64) (string, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for ; ; id = variantID(id, digest) {
		entry, taken := r.entries[hashkey.Quick(id)]
		if !taken {
			break
		}
		if entry.digest == digest {
			return id, nil
		}
	}
	if len(r.tail) > tailBytes {
		if err := r.flush(); err != nil {
			return "", fmt.Errorf("cannot keep the rows' schemas in the temporary folder (set TMPDIR to another): %w", err)
		}
	}
	if r.entries == nil {
		r.entries = map[uint64]rowEntry{}
	}
	r.entries[hashkey.Quick(id)] = rowEntry{digest, r.written + int64(len(r.tail)), int64(len(statements))}
	r.tail = append(r.tail, statements...)
	return id, nil
}

func (r *rowDatabases) flush() (err error) {
	if r.file == nil {
		if r.file, err = os.CreateTemp("", "textsql-schemas-"); err != nil {
			return err
		}
		// Without a name, it cannot be left behind.
		if err := os.Remove(r.file.Name()); err != nil {
			return err
		}
	}
	if _, err := r.file.WriteAt(r.tail, r.written); err != nil {
		return err
	}
	r.written += int64(len(r.tail))
	r.tail = r.tail[:0]
	return nil
}

func (r *rowDatabases) close() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.file != nil {
		r.file.Close()
	}
}

func (r *rowDatabases) statements(id string) (string, error) {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	entry, found := r.entries[hashkey.Quick(id)]
	if !found {
		return "", nil
	}
	if entry.offset >= r.written {
		return string(r.tail[entry.offset-r.written:][:entry.length]), nil
	}
	text := make([]byte, entry.length)
	_, err := r.file.ReadAt(text, entry.offset)
	return string(text), err
}

// A faultyDatabase stands for one whose statements fail. It has no tables, and every
// query fails with the cause. So the fault stays that of its examples, in any job.
type faultyDatabase struct {
	*engine.Memory
	fault error
}

func (d faultyDatabase) Query(context.Context, string, engine.Limits) (*engine.Result, error) {
	return nil, d.fault
}

// Close leaves the empty database open, as all faulty ones share it.
func (faultyDatabase) Close() error { return nil }

var emptyDatabase = sync.OnceValues(func() (*engine.Memory, error) { return engine.BuildSQLite(context.Background(), "") })

// BuildDatabase builds the database that a row's Statements describe. If they
// fail, it has no tables, and every query on it fails with an engine.ErrStatements.
func BuildDatabase(ctx context.Context, statements string) (engine.Database, error) {
	memory, fault := engine.BuildUntrusted(ctx, statements)
	if fault == nil {
		return memory, nil
	}
	if !errors.Is(fault, engine.ErrStatements) {
		return nil, fault
	}
	empty, err := emptyDatabase()
	if err != nil {
		return nil, err
	}
	return faultyDatabase{empty, fault}, nil
}

func (r *rowDatabases) open(ctx context.Context, id string) (engine.Database, error) {
	statements, err := r.statements(id)
	if err != nil {
		return nil, err
	}
	return BuildDatabase(ctx, statements)
}

func (r *rowDatabases) describe(ctx context.Context, id string, sampled bool) (rowSchema, error) {
	return r.recent.Get(recentKey{strings.Clone(id), sampled}, func() (found rowSchema, _ error) {
		if r.reads.Add(1)%recentSchemas == 0 {
			r.recent.Clear()
		}
		database, err := r.open(ctx, id)
		if err != nil {
			return found, err
		}
		defer database.Close()
		if faulty, is := database.(faultyDatabase); is {
			found.fault = faulty.fault
		}
		// Each query has its limits, but views can ask for very many.
		bounded, cancel := context.WithTimeout(ctx, engine.DefaultTimeout)
		defer cancel()
		if found.schema, err = database.Schema(bounded); err == nil && sampled {
			err = engine.SampleValues(bounded, database, found.schema, exampleValues)
		}
		if err != nil {
			found = rowSchema{&dataset.Schema{}, fmt.Errorf("%w: %w", engine.ErrStatements, err)}
		}
		found.schema.ID = strings.Clone(id)
		return found, ctx.Err()
	})
}

func (r *rowDatabases) schema(ctx context.Context, id string, sampled bool) (*dataset.Schema, error) {
	found, err := r.describe(ctx, id, sampled)
	return found.schema, err
}
