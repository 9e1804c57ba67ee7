package engine

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"sync"

	"textsql/dataset"
)

// A Migrator copies SQLite databases to one server. It is safe for concurrent use.
type Migrator struct {
	address address
	reader  *login
	// caseSensitive is whether the server finds a table by one spelling only.
	caseSensitive bool

	mutex sync.Mutex
	idle  []session
	// sources has the id that each schema was given to in this run.
	sources map[string]string
}

// A Migration reports on the copy of one database.
type Migration struct {
	ID     string `json:"db_id"`
	Schema string `json:"schema"`
	// Unchanged is true if the server already had this copy, which was checked and kept.
	Unchanged bool            `json:"unchanged"`
	Tables    []MigratedTable `json:"tables"`
}

// A MigratedTable has been read back from the server, and found to equal its source.
type MigratedTable struct {
	Name     string           `json:"name"`
	Rows     int64            `json:"rows"`
	Checksum string           `json:"checksum"`
	Columns  []MigratedColumn `json:"columns"`
	// Notes says where the copy departs from what the source declares.
	Notes []string `json:"notes,omitempty"`
}

// A MigratedColumn pairs the type that SQLite declares with the one chosen.
type MigratedColumn struct {
	Name     string `json:"name"`
	Declared string `json:"declared"`
	Type     string `json:"type"`
}

// NewMigrator logs in to the server at a URL, as a user who may create schemas
// and logins. It makes a reader, and saves that in the user's config folder for Connect.
func NewMigrator(ctx context.Context, location string) (*Migrator, error) {
	address, err := parseAddress(location)
	if err != nil {
		return nil, err
	}
	server, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	migrator := &Migrator{address: address, idle: []session{server}, sources: map[string]string{}}
	if err := migrator.prepare(ctx, server); err != nil {
		migrator.Close()
		return nil, err
	}
	return migrator, nil
}

func (m *Migrator) prepare(ctx context.Context, server session) (err error) {
	if m.reader, err = ensureLogin(ctx, m.address, server); err != nil {
		return fmt.Errorf("cannot make a read-only login on %s: %w", m.address, err)
	}
	asReader := m.address
	asReader.reader = m.reader
	trial, err := connectAs(ctx, asReader)
	if err != nil {
		return fmt.Errorf("the new login %s cannot be used: %w", m.reader.Name, err)
	}
	trial.Close()
	if query := m.address.vendor.caseSensitiveTables; query != "" {
		answer, err := fetchValue(ctx, server, query)
		m.caseSensitive = answer == int64(1)
		return err
	}
	return nil
}

// Reader is the name of the login that may read the copies.
func (m *Migrator) Reader() string { return m.reader.Name }

// Workers is how many calls of Migrate are worth running at once.
func (m *Migrator) Workers() int { return poolSize() }

// Close ends the connections. Call it once every Migrate has returned.
func (m *Migrator) Close() error {
	for _, session := range m.idle {
		session.close()
	}
	m.idle = nil
	return nil
}

// Migrate copies a SQLite database to the schema named id, and checks every
// table's row count and checksum. It replaces only what an earlier migration
// made, and leaves a copy that is already right as it is.
func (m *Migrator) Migrate(ctx context.Context, id string, source Database) (*Migration, error) {
	migration, err := m.migrate(ctx, id, source)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, fmt.Errorf("cannot migrate %s to %s: %w", id, m.address, err)
	}
	return migration, nil
}

func (m *Migrator) migrate(ctx context.Context, id string, source Database) (*Migration, error) {
	job := &copyJob{Migrator: m, vendor: m.address.vendor, source: source, schema: StoredName(m.address.vendor.dialect, id)}
	if err := m.claim(id); err != nil {
		return nil, err
	}
	if err := job.plan(ctx); err != nil {
		return nil, err
	}
	var err error
	if job.server, err = m.acquire(ctx); err != nil {
		return nil, err
	}
	unchanged, err := job.run(ctx)
	if err != nil {
		// This also rolls back.
		job.server.close()
		return nil, err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.idle = append(m.idle, job.server)
	migration := &Migration{ID: id, Schema: job.schema, Unchanged: unchanged}
	for _, table := range job.tables {
		migration.Tables = append(migration.Tables, table.report())
	}
	return migration, nil
}

// claim keeps two ids that differ only in case from replacing each other.
func (m *Migrator) claim(id string) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	key := strings.ToLower(id)
	if other, taken := m.sources[key]; taken && other != id {
		return fmt.Errorf("it would share a schema with %s", other)
	}
	m.sources[key] = id
	return nil
}

func (m *Migrator) acquire(ctx context.Context) (session, error) {
	m.mutex.Lock()
	if last := len(m.idle) - 1; last >= 0 {
		defer m.mutex.Unlock()
		session := m.idle[last]
		m.idle = m.idle[:last]
		return session, nil
	}
	m.mutex.Unlock()
	return dial(ctx, m.address)
}

// A copyJob is the migration of one database.
type copyJob struct {
	*Migrator
	vendor *vendor
	source Database
	server session
	schema string
	tables []*tableCopy
}

func (j *copyJob) plan(ctx context.Context) error {
	schema, err := j.source.Schema(ctx)
	if err != nil {
		return err
	}
	for i := range schema.Tables {
		table := &schema.Tables[i]
		plan, err := PlanTable(ctx, j.source, table)
		if err != nil {
			return err
		}
		j.tables = append(j.tables, newTableCopy(j.vendor, table, plan, j.caseSensitive))
	}
	return nil
}

func (j *copyJob) run(ctx context.Context) (unchanged bool, err error) {
	if err := runAll(ctx, j.server, j.vendor.begin); err != nil {
		return false, err
	}
	if err := j.lock(ctx); err != nil {
		return false, err
	}
	previous, existing, err := j.openSchema(ctx)
	if err != nil {
		return false, err
	}
	if unchanged, err = j.isCurrent(ctx, previous, existing); err == nil && !unchanged {
		err = j.replace(ctx, previous, existing)
	}
	if err != nil {
		return false, err
	}
	grants, err := j.vendor.grant(ctx, j.server, j.schema, append(j.manifest().names(), manifestPlan(j.vendor.dialect).Name), j.reader.Name)
	if err != nil {
		return false, err
	}
	return unchanged, runAll(ctx, j.server, append(grants, j.vendor.commit, j.aboutLock(j.vendor.unlock))...)
}

// lock waits until no other migration, from any machine, is at work on the schema.
func (j *copyJob) lock(ctx context.Context) error {
	if j.vendor.lock == "" {
		return nil
	}
	held, err := fetchValue(ctx, j.server, j.aboutLock(j.vendor.lock))
	if err == nil && held != int64(1) {
		return errors.New("another migration is at work on it")
	}
	return err
}

// aboutLock fills in the lock's name, which MySQL limits to 64 characters.
func (j *copyJob) aboutLock(statement string) string {
	name := fmt.Sprintf("'textsql_%08x'", crc32.ChecksumIEEE([]byte(strings.ToLower(j.schema))))
	return strings.ReplaceAll(statement, "%[1]s", name)
}

// openSchema returns the schema's manifest and its tables and views, as listTables
// gives them. A schema that is absent or empty is made a migration's.
func (j *copyJob) openSchema(ctx context.Context) (*manifest, [][]dataset.Value, error) {
	schemas, err := fetchTexts(ctx, j.server, catalogs[j.vendor.dialect].listSchemas)
	if err != nil {
		return nil, nil, err
	}
	var existing [][]dataset.Value
	if name, exists := findName(schemas, j.schema); exists {
		j.schema = name
		existing, err = fetch(ctx, j.server, j.vendor.about(catalogs[j.vendor.dialect].listTables, name))
	} else {
		var statements []string
		for _, statement := range j.vendor.createSchema {
			statements = append(statements, fmt.Sprintf(statement, QuoteName(j.vendor.dialect, j.schema)))
		}
		err = runAll(ctx, j.server, statements...)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(existing) == 0 {
		return &manifest{}, nil, j.server.run(ctx, createTable(j.vendor, j.schema, manifestPlan(j.vendor.dialect)), nil)
	}
	previous, err := readManifest(ctx, j.server, j.vendor, j.schema, firstTexts(existing))
	if err == nil && previous == nil {
		err = fmt.Errorf("%s already holds tables that no migration made, such as %s: rename or drop it, or use another server", j.schema, existing[0][0])
	}
	return previous, existing, err
}

func (j *copyJob) manifest() *manifest {
	result := &manifest{}
	for _, table := range j.tables {
		result.Tables = append(result.Tables, table.entry())
	}
	return result
}

// contains compares tables' names as the server does.
func (j *copyJob) contains(names []string, name string) bool {
	found, ok := findName(names, name)
	exact := j.caseSensitive || j.vendor.exactNames
	return ok && (found == name || !exact)
}

// isCurrent reports whether the server's rows, read afresh, are the source's, in tables of the same design.
func (j *copyJob) isCurrent(ctx context.Context, previous *manifest, existing [][]dataset.Value) (bool, error) {
	present := firstTexts(existing)
	if !previous.Complete || slices.ContainsFunc(previous.names(), func(name string) bool { return !j.contains(present, name) }) {
		return false, nil
	}
	for _, table := range j.tables {
		if err := table.readDigest(ctx, j.source); err != nil {
			return false, err
		}
	}
	if !reflect.DeepEqual(j.manifest().Tables, previous.Tables) {
		return false, nil
	}
	for _, table := range j.tables {
		if err := table.verify(ctx, j.server, j.schema); errors.Is(err, errCopyDiffers) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// replace first records all that it is about to drop or create, as unfinished:
// where DDL cannot be rolled back, the next run then knows what is its own.
func (j *copyJob) replace(ctx context.Context, previous *manifest, existing [][]dataset.Value) error {
	owned, wanted := previous.names(), j.manifest()
	var drops []string
	for _, row := range existing {
		name := asText(row[0])
		drop := qualify(j.vendor.dialect, j.schema, name)
		switch {
		case j.contains(owned, name) && row[1] == int64(1):
			drops = append(drops, "DROP VIEW "+drop)
		case j.contains(owned, name):
			drops = append(drops, "DROP TABLE "+drop)
		case j.contains(wanted.names(), name):
			return fmt.Errorf("%s.%s exists, and no migration made it: rename or drop it", j.schema, name)
		}
	}
	record := &manifest{Tables: slices.Concat(previous.Tables, wanted.Tables), revision: previous.revision}
	if j.vendor.begin == "" {
		if err := record.write(ctx, j.server, j.vendor, j.schema); err != nil {
			return err
		}
	}
	if err := runAll(ctx, j.server, drops...); err != nil {
		return err
	}
	for _, table := range j.tables {
		if err := table.copy(ctx, j.source, j.server, j.schema); err != nil {
			return fmt.Errorf("table %s: %w", table.source.Name, err)
		}
	}
	record.Tables, record.Complete = j.manifest().Tables, true
	return record.write(ctx, j.server, j.vendor, j.schema)
}
