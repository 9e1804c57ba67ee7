package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"textsql/dataset"
)

// ErrNoDatabase means that a server has nothing to read under a db_id.
var ErrNoDatabase = errors.New("no such database")

// A serverDatabase is one schema of a Server.
type serverDatabase struct {
	server *Server
	id     string
	schema string
	// own is whether this is the URL's own database, whose search path is left alone.
	own bool
	// manifest is nil unless a migration made the schema.
	manifest *manifest
}

// Database returns the schema (on MySQL, the database) named id, in any case.
// Where there is none, it returns the URL's own database, provided that this
// holds a table. Closing the result leaves the Server open.
func (s *Server) Database(ctx context.Context, id string) (Database, error) {
	database, err := s.database(ctx, id)
	if err != nil {
		return nil, err
	}
	return database, nil
}

func (s *Server) database(ctx context.Context, id string) (*serverDatabase, error) {
	s.mutex.Lock()
	database := s.databases[id]
	s.mutex.Unlock()
	if database != nil {
		return database, nil
	}
	database = &serverDatabase{server: s, id: id}
	if err := s.use(ctx, func(session session) error { return database.locate(ctx, session) }); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.databases[id] = database
	return database, nil
}

func (d *serverDatabase) locate(ctx context.Context, server session) error {
	address := d.server.address
	vendor := address.vendor
	schemas, err := fetchTexts(ctx, server, vendor.listSchemas)
	if err != nil {
		return err
	}
	var named bool
	d.schema, named = findName(schemas, StoredName(vendor.dialect, d.id))
	if !named {
		if err := d.chooseOwnSchema(ctx, server); err != nil {
			return err
		}
	}
	tables, err := fetchTexts(ctx, server, vendor.about(vendor.listTables, d.schema))
	if err != nil {
		return err
	}
	mayBeEmpty := vendor.ownSchemaMayBeEmpty && d.own && strings.EqualFold(d.id, address.database())
	if len(tables) == 0 && !mayBeEmpty {
		return rejection{fmt.Errorf("%w: %s has no table for %q that the login %s can read: run 'textsql migrate', or grant it SELECT",
			ErrNoDatabase, address, d.id, address.credentials().User.Username())}
	}
	if d.manifest, err = readManifest(ctx, server, vendor, d.schema, tables); err == nil && d.manifest != nil && !d.manifest.Complete {
		return rejection{fmt.Errorf("the copy of %s on %s is unfinished: run 'textsql migrate' again", d.id, address)}
	}
	return err
}

func (d *serverDatabase) chooseOwnSchema(ctx context.Context, server session) error {
	address := d.server.address
	if address.vendor.ownSchema == "" {
		d.schema = address.database()
		return nil
	}
	schema, err := fetchValue(ctx, server, address.vendor.ownSchema)
	d.schema, d.own = asText(schema), true
	return err
}

func (d *serverDatabase) Dialect() dataset.Dialect { return d.server.Dialect() }
func (d *serverDatabase) Version() string          { return d.server.version }
func (d *serverDatabase) Close() error             { return nil }

func (d *serverDatabase) Query(ctx context.Context, sql string, limits Limits) (*Result, error) {
	return d.server.query(ctx, d.entry(), sql, limits)
}

// entry is the schema that a session enters, or "" to leave the search path alone.
func (d *serverDatabase) entry() string {
	if d.own {
		return ""
	}
	return d.schema
}

// Schema gives names and types as the server has them. A migrated database
// keeps the order of its tables, and the keys that SQLite declared, whether or
// not its rows obey them.
func (d *serverDatabase) Schema(ctx context.Context) (*dataset.Schema, error) {
	vendor := d.server.address.vendor
	var tables, columns, keys [][]dataset.Value
	err := d.server.use(ctx, func(server session) (err error) {
		if tables, err = fetch(ctx, server, vendor.about(vendor.listTables, d.schema)); err != nil {
			return err
		}
		if columns, err = fetch(ctx, server, vendor.about(vendor.listColumns, d.schema)); err != nil {
			return err
		}
		keys, err = fetch(ctx, server, vendor.about(vendor.listKeys, d.schema))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema of %s: %w", d.id, err)
	}
	schema := &dataset.Schema{ID: d.id, Tables: assembleTables(tables, columns, keys)}
	if d.manifest != nil {
		d.manifest.restore(schema)
	}
	return schema, nil
}

// assembleTables joins the rows of a vendor's listTables, listColumns and listKeys.
func assembleTables(names, columns, keys [][]dataset.Value) []dataset.Table {
	tables := make([]dataset.Table, len(names))
	byName := map[string]*dataset.Table{}
	for i, row := range names {
		tables[i] = dataset.Table{Name: asText(row[0]), View: row[1] == int64(1)}
		byName[tables[i].Name] = &tables[i]
	}
	for _, row := range columns {
		if table := byName[asText(row[0])]; table != nil {
			table.Columns = append(table.Columns, dataset.Column{Name: asText(row[1]), Type: asText(row[2]), NotNull: row[3] == int64(1)})
		}
	}
	for i, row := range keys {
		table, column, parent := byName[asText(row[0])], asText(row[2]), row[3]
		if table == nil {
			continue
		}
		if parent == nil {
			table.PrimaryKey = append(table.PrimaryKey, column)
			continue
		}
		if i == 0 || !slices.Equal(keys[i-1][:2], row[:2]) {
			table.ForeignKeys = append(table.ForeignKeys, dataset.ForeignKey{Parent: asText(parent)})
		}
		key := &table.ForeignKeys[len(table.ForeignKeys)-1]
		key.Columns, key.ParentColumns = append(key.Columns, column), append(key.ParentColumns, asText(row[4]))
	}
	return tables
}

// A soleDatabase has its Server to itself.
type soleDatabase struct{ *serverDatabase }

func (d soleDatabase) Close() error { return d.server.Close() }

func openServerDatabase(ctx context.Context, location string) (Database, error) {
	server, err := Connect(ctx, location)
	if err != nil {
		return nil, err
	}
	database, err := server.database(ctx, server.address.database())
	if err != nil {
		server.Close()
		return nil, err
	}
	return soleDatabase{database}, nil
}
