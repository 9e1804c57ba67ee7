package evaluate

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
)

const (
	// shelfPlaces bounds the open databases. A file takes one place, and a database in memory one for every placeBytes.
	shelfPlaces = 256
	placeBytes  = 256 << 10
	// goldBytes bounds the golds' results that are kept, and recentBytes those of predictions.
	goldBytes   = 32 << 20
	recentBytes = 8 << 20
)

// crowdedLimits are what each of a service's many queries at once may take. One that needs more runs again, alone.
var crowdedLimits = engine.Limits{Bytes: 2 << 20, Memory: 16 << 20}

var errMissing = errors.New("is missing")

// A shelf holds the databases that a service used last.
type shelf struct {
	options   Options
	locations ingest.Options
	// soleID is the db_id of the one file that was given, if so.
	soleID string
	// catalog remembers what it has listed, so it is replaced when that is out of date.
	catalog atomic.Pointer[ingest.Catalog]
	crowd   crowd
	// kept counts the bytes in all the memos, and swept is that count after the last sweep.
	kept, swept atomic.Int64

	mutex   sync.Mutex
	entries map[shelfKey]*shelfEntry
	// recent has the entries that are open, the last used first.
	recent list.List
	places int
}

type shelfKey struct{ id, statements string }

type shelfEntry struct {
	key  shelfKey
	once sync.Once
	// These are set once.
	evaluation *evaluation
	databases  *databaseSet
	files      []fileStamp
	places     int
	err        error

	// These are under the shelf's mutex. An entry that has left the shelf is closed by its last user.
	element *list.Element
	users   int
	left    bool
}

func newShelf(databases []string, options Options) (*shelf, error) {
	s := &shelf{options: options, locations: ingest.Options{Databases: databases}, entries: map[shelfKey]*shelfEntry{}}
	if len(databases) == 1 {
		_, s.soleID, _ = ingest.OpenSingle(databases[0])
	}
	return s, s.renewCatalog()
}

func (s *shelf) renewCatalog() error {
	catalog, err := ingest.OpenCatalog(s.locations)
	if err == nil {
		s.catalog.Store(catalog)
	}
	return err
}

// borrow returns the request's databases, which the caller gives back. As in a data set,
// a schema yields to the file of its db_id if that has all its tables and columns.
func (s *shelf) borrow(ctx context.Context, request Request) (*shelfEntry, error) {
	statements := ingest.CreatingStatements(request.Schema)
	if statements == "" {
		id := cmp.Or(request.DatabaseID, s.soleID)
		// As in a data set, a schema that is no SQL is its gold's fault, unless a database is named.
		if isUnnamed := id == "" || id != ingest.UnnamedID && ingest.DeclaredID(id) == ingest.UnnamedID; isUnnamed && request.Schema != "" {
			return s.borrowCurrent(ctx, shelfKey{statements: request.Schema})
		}
		if id == "" {
			return nil, errors.New("the request has neither a db_id nor a schema")
		}
		return s.borrowCurrent(ctx, shelfKey{id: id})
	}
	own, err := s.borrowCurrent(ctx, shelfKey{statements: statements})
	if err != nil || request.DatabaseID == "" || len(s.locations.Databases) == 0 {
		return own, err
	}
	file, err := s.borrowCurrent(ctx, shelfKey{id: request.DatabaseID})
	if errors.Is(err, errMissing) {
		return own, nil
	}
	if err == nil {
		part, partErr := own.databases.gold.schema()
		whole, wholeErr := file.databases.gold.schema()
		if partErr == nil && wholeErr == nil && !ingest.IsPartOf(part, whole) {
			s.giveBack(file)
			return own, nil
		}
	}
	s.giveBack(own)
	return file, err
}

// borrowCurrent opens a database again if its files have changed.
func (s *shelf) borrowCurrent(ctx context.Context, key shelfKey) (*shelfEntry, error) {
	entry := s.take(ctx, key)
	if slices.ContainsFunc(entry.files, fileStamp.isOutdated) {
		err := s.renewCatalog()
		s.discard(entry)
		if err != nil {
			return nil, err
		}
		entry = s.take(ctx, key)
	}
	if entry.err != nil {
		s.discard(entry)
		return nil, entry.err
	}
	return entry, nil
}

// take makes only the requests for one database wait while it opens.
func (s *shelf) take(ctx context.Context, key shelfKey) *shelfEntry {
	s.mutex.Lock()
	entry := s.entries[key]
	if entry == nil {
		entry = &shelfEntry{key: key}
		s.entries[key] = entry
	} else if entry.element != nil {
		s.recent.MoveToFront(entry.element)
	}
	entry.users++
	s.mutex.Unlock()
	entry.once.Do(func() {
		// The entry outlives the request that opens it.
		if entry.err = s.open(context.WithoutCancel(ctx), entry); entry.err == nil {
			s.place(entry)
		}
	})
	return entry
}

func (s *shelf) open(ctx context.Context, entry *shelfEntry) (err error) {
	var catalog *ingest.Catalog
	id := entry.key.id
	if id == "" {
		catalog, id, err = ingest.OpenStatements(entry.key.statements)
	} else {
		catalog, entry.files, err = s.findFiles(id)
	}
	if err != nil {
		return err
	}
	entry.evaluation = &evaluation{Options: s.options, ownDialect: dataset.SQLite, source: &ingest.Source{Catalog: catalog, Dialect: dataset.SQLite}}
	if entry.databases, err = entry.evaluation.openDatabases(ctx, &target{dialect: dataset.SQLite}, id); err != nil {
		return err
	}
	bytes := len(entry.key.statements)
	if memory, isBuilt := entry.databases.gold.Database.(*engine.Memory); isBuilt {
		bytes += memory.Size()
	}
	entry.places = len(entry.memos()) + bytes/placeBytes
	for _, memo := range entry.memos() {
		memo.Database = crowded{memo.Database, &s.crowd}
		memo.kept = &s.kept
		memo.room = 2 * goldBytes
		memo.small = crowdedLimits
		memo.lasting = true
	}
	return nil
}

// findFiles returns a catalog that has the db_id, and how its files stand.
func (s *shelf) findFiles(id string) (*ingest.Catalog, []fileStamp, error) {
	if stampFile(s.catalog.Load().Locate(id).Path).isAbsent() {
		if err := s.renewCatalog(); err != nil {
			return nil, nil, err
		}
	}
	catalog := s.catalog.Load()
	location := catalog.Locate(id)
	if location.Missing {
		return nil, nil, fmt.Errorf("the database %q %w from %s", id, errMissing, cmp.Or(strings.Join(s.locations.Databases, " and "), "--databases, which was not given"))
	}
	paths := []string{location.Path}
	if s.options.Rule.isSpider() {
		paths = append(paths, location.Suite...)
	}
	return catalog, stampDatabases(paths), nil
}

func (e *shelfEntry) memos() []*memo {
	return append([]*memo{e.databases.gold}, e.databases.suite...)
}

// place makes room for an entry that has been opened.
func (s *shelf) place(entry *shelfEntry) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if entry.left {
		return
	}
	s.places += entry.places
	for s.places > shelfPlaces && s.recent.Len() > 0 {
		s.remove(s.recent.Back().Value.(*shelfEntry))
	}
	entry.element = s.recent.PushFront(entry)
}

// remove needs the mutex.
func (s *shelf) remove(entry *shelfEntry) {
	if entry.left {
		return
	}
	entry.left = true
	delete(s.entries, entry.key)
	if entry.element != nil {
		s.recent.Remove(entry.element)
		s.places -= entry.places
	}
	entry.closeIfDone()
}

func (e *shelfEntry) closeIfDone() {
	if e.left && e.users == 0 && e.databases != nil {
		e.databases.close()
	}
}

// discard gives back an entry that is of no more use.
func (s *shelf) discard(entry *shelfEntry) {
	s.mutex.Lock()
	s.remove(entry)
	s.mutex.Unlock()
	s.giveBack(entry)
}

func (s *shelf) giveBack(entry *shelfEntry) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	entry.users--
	entry.closeIfDone()
	if s.kept.Load() > s.swept.Load()+recentBytes {
		s.sweep()
	}
}

// sweep keeps a stream of predictions from pushing out the golds, which come back in every epoch. It needs the mutex.
func (s *shelf) sweep() {
	kept := int64(0)
	for element := s.recent.Front(); element != nil; element = element.Next() {
		for _, memo := range element.Value.(*shelfEntry).memos() {
			kept += memo.sweep(goldBytes - kept)
		}
	}
	s.kept.Store(kept)
	s.swept.Store(kept)
}

func (s *shelf) clear() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, entry := range s.entries {
		s.remove(entry)
	}
}
