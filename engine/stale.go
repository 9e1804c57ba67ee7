package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"textsql/dataset"
	"textsql/internal/atomicfile"
)

// ErrStale means that a SQLite database has changed since it was copied to a server.
var ErrStale = errors.New("out of date")

const (
	// rememberFrom is the size of file from which a passed check is noted in the user's cache.
	rememberFrom = 4 << 20
	// settleTime guards against a file that changes again within one tick of its clock.
	settleTime = 2 * time.Second
)

// CheckCopy returns ErrStale if a migration made copied, and source no longer has
// the tables and rows that it had then. Any other pair of databases passes.
func CheckCopy(ctx context.Context, source, copied Database) error {
	server, onServer := copied.(*serverDatabase)
	if _, isSQLite := source.(rowStreamer); !isSQLite || !onServer || server.manifest == nil {
		return nil
	}
	note := checkNote(source, server.manifest)
	if _, err := os.Stat(note); err == nil {
		return nil
	}
	table, err := server.changedTable(ctx, source)
	if err != nil {
		return err
	}
	if table != "" {
		return fmt.Errorf("the copy of %s on %s is %w, as the table %s differs in the SQLite file: run 'textsql migrate' again",
			server.id, server.server.address, ErrStale, table)
	}
	if note != "" {
		// Without a writable cache the next check is only slower.
		_ = atomicfile.WriteBytes(note, nil)
	}
	return nil
}

// checkNote names the cache file which says that the source's files, as they
// stand, agree with the manifest. It is empty if nothing is to be kept.
func checkNote(source Database, copied *manifest) string {
	file, isFile := source.(*sqliteDatabase)
	cache, err := os.UserCacheDir()
	if !isFile || err != nil {
		return ""
	}
	state := readFileState(file.path)
	if state.database.size < rememberFrom || time.Since(time.Unix(0, max(state.database.modified, state.log.modified))) < settleTime {
		return ""
	}
	key := sha256.Sum256(fmt.Append(nil, file.path, state, copied.Tables))
	return filepath.Join(cache, "textsql", "copies", fmt.Sprintf("%x", key))
}

// A view that reads the clock or chance differs from any copy, however fresh.
const findDriftingView = `SELECT 1 FROM sqlite_master WHERE type = 'view'
AND (sql LIKE '%''now''%' OR sql LIKE '%current\_%' ESCAPE '\' OR sql LIKE '%random%')`

// changedTable names a table that a migration would now make otherwise, if there is one.
func (d *serverDatabase) changedTable(ctx context.Context, source Database) (string, error) {
	schema, err := source.Schema(ctx)
	if err != nil {
		return "", err
	}
	drifting, err := source.Query(ctx, findDriftingView, Limits{})
	if err != nil {
		return "", err
	}
	left := slices.Clone(d.manifest.Tables)
	for _, table := range schema.Tables {
		name := StoredName(d.Dialect(), table.Name)
		position := slices.IndexFunc(left, func(entry manifestEntry) bool { return entry.Name == name })
		if position < 0 {
			return table.Name, nil
		}
		if !table.View || len(drifting.Rows) == 0 {
			if same, err := d.isCopyOf(ctx, left[position], source, &table); !same {
				return table.Name, err
			}
		}
		left = slices.Delete(left, position, position+1)
	}
	if len(left) > 0 {
		return left[0].Name, nil
	}
	return "", nil
}

func (d *serverDatabase) isCopyOf(ctx context.Context, entry manifestEntry, source Database, table *dataset.Table) (bool, error) {
	plan, err := PlanTable(ctx, source, table)
	if err != nil {
		return false, err
	}
	current := newTableCopy(d.server.address.vendor, table, plan, len(entry.Aliases) > 0)
	if err := current.readDigest(ctx, source); err != nil {
		return false, err
	}
	return current.digest == entry.Digest && slices.Equal(current.entry().Statements, entry.Statements), nil
}
