package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/lazy"
)

// ErrNoSchema marks a db_id that has neither a database nor an entry in a tables file.
var ErrNoSchema = errors.New("no schema")

// exampleValues is how many cells of a column SampledSchema keeps: the two of JOLT-SQL's prompt.
const exampleValues = 2

// A Catalog finds databases and their schemas by db_id. It is safe for concurrent use.
type Catalog struct {
	roots       []root
	tablesFiles []string
	// opened are the files that every db_id depends on: those of the questions, and the tables files.
	opened []string
	// listings hold the schemas of absent databases, most trusted first.
	listings []listing

	// rows are the databases that a data set carries in its rows.
	rows rowDatabases

	locations      lazy.Map[string, Location]
	plain, sampled lazy.Map[string, *dataset.Schema]

	mutex    sync.Mutex
	warnings map[string]bool
	// schemaOnly holds the db_ids whose schema has stood in for their database.
	schemaOnly map[string]bool

	// There is at most one server in use, because the first URL stands for every db_id.
	serverMutex sync.Mutex
	server      *engine.Server
	// selectedIDs, if set, lists the db_ids that will be asked for, and says whether the user gave none.
	selectedIDs func() (ids []string, implied bool, err error)
}

// A listing returns a fresh copy of a schema that is written down somewhere, or nil.
type listing func(id string) (*dataset.Schema, error)

// OpenCatalog finds databases by options.Databases and options.Tables alone, without a question file.
func OpenCatalog(options Options) (*Catalog, error) {
	catalog := &Catalog{warnings: map[string]bool{}, schemaOnly: map[string]bool{}}
	if options.Tables != "" {
		if err := catalog.addTablesFile(options.Tables, true)(); err != nil {
			return nil, err
		}
	}
	for _, location := range options.Databases {
		if err := catalog.addGiven(location); err != nil {
			return nil, err
		}
	}
	return catalog, nil
}

// OpenSingle returns a catalog of one SQLite file or server URL, and the db_id that it has there.
func OpenSingle(location string) (*Catalog, string, error) {
	if isFolder(location) {
		return nil, "", fmt.Errorf("%s is a folder: name a SQLite file or a server's URL", location)
	}
	catalog, err := OpenCatalog(Options{Databases: []string{location}})
	if err != nil {
		return nil, "", err
	}
	if !engine.IsURL(location) {
		catalog.addFolder(filepath.Join(location, "..", "..")) // for BIRD's descriptions
	}
	id := catalog.soleDatabase()
	catalog.selectedIDs = func() ([]string, bool, error) { return []string{id}, true, nil }
	return catalog, id, nil
}

func (c *Catalog) search(id string) Location {
	for _, root := range c.roots {
		if location, found := root.locate(id); found {
			return location
		}
	}
	return Location{Missing: true}
}

// Locate finds the database of a db_id.
func (c *Catalog) Locate(id string) Location {
	if c.rows.has(id) {
		return Location{InRow: true}
	}
	location, _ := c.locations.Get(id, func() (Location, error) {
		location := c.search(id)
		return location, location.err
	})
	return location
}

// OpenDatabase opens the database of a db_id, to run any SQL on. The caller closes it.
func (c *Catalog) OpenDatabase(ctx context.Context, id string) (engine.Database, error) {
	if location := c.Locate(id); location.IsURL() {
		server, err := c.connect(ctx, location.Path)
		if err != nil {
			return nil, err
		}
		if err := server.CheckLogin(); err != nil {
			return nil, err
		}
	}
	return c.OpenAnyLogin(ctx, id)
}

// OpenAnyLogin is OpenDatabase for the caller's own statements, never for a gold or a model's SQL.
// So it accepts a login that can write.
func (c *Catalog) OpenAnyLogin(ctx context.Context, id string) (engine.Database, error) {
	location := c.Locate(id)
	if location.Missing {
		return nil, fmt.Errorf("the database %q is missing: name its folder with --databases", id)
	}
	if location.InRow {
		return c.rows.open(ctx, id)
	}
	if location.err != nil {
		return nil, fmt.Errorf("cannot look for the database %q: %w", id, location.err)
	}
	if !location.IsURL() {
		return engine.Open(ctx, location.Path)
	}
	server, err := c.connect(ctx, location.Path)
	if err != nil {
		return nil, err
	}
	return server.Database(ctx, id)
}

func (c *Catalog) connect(ctx context.Context, url string) (server *engine.Server, err error) {
	c.serverMutex.Lock()
	defer c.serverMutex.Unlock()
	if c.server != nil {
		return c.server, nil
	}
	if server, err = engine.ConnectAnyLogin(ctx, url); err != nil {
		return nil, err
	}
	if err := c.expect(ctx, server, func(id string) bool { return c.Locate(id).IsURL() }); err != nil {
		server.Close()
		return nil, err
	}
	c.server = server
	return server, nil
}

// Schema returns the schema of a db_id: the database's own, or where that is
// absent the one in a tables file. Callers share it and must not change it.
func (c *Catalog) Schema(ctx context.Context, id string) (*dataset.Schema, error) {
	if c.rows.has(id) {
		return c.rows.schema(ctx, id, false)
	}
	return c.plain.Get(id, func() (*dataset.Schema, error) { return c.readSchema(ctx, id, false) })
}

// SampledSchema is Schema with what prompts need: example values, where there
// is a database, and descriptions of the columns.
func (c *Catalog) SampledSchema(ctx context.Context, id string) (*dataset.Schema, error) {
	if c.rows.has(id) {
		return c.rows.schema(ctx, id, true)
	}
	return c.sampled.Get(id, func() (*dataset.Schema, error) {
		schema, err := c.readSchema(ctx, id, true)
		if err != nil {
			return nil, err
		}
		if err := c.describe(schema); err != nil {
			return nil, err
		}
		return schema, nil
	})
}

func (c *Catalog) readSchema(ctx context.Context, id string, sample bool) (*dataset.Schema, error) {
	location := c.Locate(id)
	if location.Missing {
		schema, err := c.ListedSchema(id)
		if schema == nil && err == nil {
			err = fmt.Errorf("%w for the database %q: name its folder with --databases, or a tables file with --tables", ErrNoSchema, id)
		} else if err == nil {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			c.schemaOnly[id] = true
		}
		return schema, err
	}
	database, err := c.OpenAnyLogin(ctx, id)
	if err != nil {
		return nil, err
	}
	defer database.Close()
	schema, err := database.Schema(ctx)
	if err == nil && location.IsURL() {
		err = c.keepListedTables(id, schema)
	}
	if err == nil && sample {
		err = engine.SampleValues(ctx, database, schema, exampleValues)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema of the database %q: %w", id, err)
	}
	schema.ID = id
	return schema, nil
}

// keepListedTables narrows a server's schema to the tables that a tables file
// gives the db_id, if it has them all: mini-dev's dumps put eleven databases into one.
func (c *Catalog) keepListedTables(id string, schema *dataset.Schema) error {
	listed, err := c.ListedSchema(id)
	if listed == nil || slices.ContainsFunc(listed.Tables, func(table dataset.Table) bool { return schema.Table(table.FullName()) == nil }) {
		return err
	}
	schema.Tables = slices.DeleteFunc(schema.Tables, func(table dataset.Table) bool { return listed.Table(table.FullName()) == nil })
	return nil
}

// ListedSchema returns the schema that a tables file gives for a db_id, or nil if none does.
func (c *Catalog) ListedSchema(id string) (*dataset.Schema, error) {
	for _, find := range c.listings {
		if schema, err := find(id); schema != nil || err != nil {
			return schema, err
		}
	}
	for _, benchmark := range benchmarks {
		if path := c.schemaFile(benchmark, id); path != "" {
			if schema, err := benchmark.readSchema(path, id); schema != nil || err != nil {
				return schema, err
			}
		}
	}
	return nil, nil
}

// schemaFile returns the file in which a benchmark's publisher would describe a database, if it exists.
func (c *Catalog) schemaFile(benchmark *Benchmark, id string) string {
	if benchmark.readSchema == nil {
		return ""
	}
	return c.companion(id, id+benchmark.schemaExtension)
}

func (c *Catalog) warnf(format string, arguments ...any) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.warnings[fmt.Sprintf(format, arguments...)] = true
}

// Warnings lists what was odd in the files read so far, and the databases that
// only a schema stood for. So ask after the job.
func (c *Catalog) Warnings() []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	warnings := slices.Sorted(maps.Keys(c.warnings))
	if len(c.schemaOnly) > 0 {
		warnings = append(warnings, "working from the schema alone, without a database, for "+listed(slices.Sorted(maps.Keys(c.schemaOnly))))
	}
	return warnings
}

// Close ends the connections to a server, which its databases from OpenDatabase share.
func (c *Catalog) Close() error {
	c.rows.close()
	c.serverMutex.Lock()
	defer c.serverMutex.Unlock()
	if c.server == nil {
		return nil
	}
	return c.server.Close()
}
