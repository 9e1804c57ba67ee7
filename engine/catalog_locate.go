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

// Database returns the schema (on MySQL, the database) named id, in any case. Where there
// is none, it returns the URL's own database with every schema that the login can read,
// provided that they hold a table. Closing the result leaves the Server open.
func (s *Server) Database(ctx context.Context, id string) (Database, error) {
	database, err := s.database(ctx, id, false)
	if err != nil {
		return nil, err
	}
	return database, nil
}

// Expect is told all the db_ids of a job before Database is. It refuses them if only some name a
// schema, so that a mistyped one cannot run on another. Implied says that the user gave none:
// the name of the URL's database then means the whole of it, even if a schema has that name too.
func (s *Server) Expect(ctx context.Context, ids []string, implied bool) error {
	if implied && slices.Equal(ids, []string{s.address.database()}) {
		_, err := s.database(ctx, ids[0], true)
		return err
	}
	var schemas []string
	err := s.use(ctx, func(server session) (err error) {
		schemas, err = fetchTexts(ctx, server, catalogs[s.Dialect()].listSchemas)
		return err
	})
	if err != nil {
		return err
	}
	var named, unnamed []string
	for _, id := range ids {
		if _, found := s.findSchema(schemas, id); found {
			named = append(named, id)
		} else {
			unnamed = append(unnamed, id)
		}
	}
	if len(named) == 0 || len(unnamed) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s has a schema for the db_id %q, but none for %q. Either every db_id names a schema or none does: "+
		"correct it, run 'textsql migrate', or leave it out with --only-db", ErrNoDatabase, s.address, named[0], unnamed[0])
}

// findSchema prefers the exact name, which only a migration would have changed.
func (s *Server) findSchema(schemas []string, id string) (string, bool) {
	if slices.Contains(schemas, id) {
		return id, true
	}
	return findName(schemas, StoredName(s.Dialect(), id))
}

func (s *Server) database(ctx context.Context, id string, whole bool) (*serverDatabase, error) {
	s.mutex.Lock()
	database := s.databases[id]
	s.mutex.Unlock()
	if database != nil {
		return database, nil
	}
	err := s.use(ctx, func(server session) error {
		database = &serverDatabase{server: s, id: id}
		return database.locate(ctx, server, whole)
	})
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.databases[id] = database
	return database, nil
}

func (d *serverDatabase) locate(ctx context.Context, server session, whole bool) error {
	schemas, err := fetchTexts(ctx, server, d.catalog().listSchemas)
	if err != nil {
		return err
	}
	schema, named := d.server.findSchema(schemas, d.id)
	var tables [][]dataset.Value
	if named {
		if tables, err = d.choose(ctx, server, []string{schema}); err != nil {
			return err
		}
	}
	if !named || whole && d.manifest == nil {
		if tables, err = d.chooseOwn(ctx, server); err != nil {
			return err
		}
	}
	address := d.server.address
	mayBeEmpty := address.vendor.ownSchemaMayBeEmpty && d.own && strings.EqualFold(d.id, address.database())
	switch {
	case len(tables) == 0 && !mayBeEmpty:
		return rejection{fmt.Errorf("%w: %s has no table for %q that the login %s can read: run 'textsql migrate', or grant it SELECT",
			ErrNoDatabase, address, d.id, address.credentials().User.Username())}
	case d.manifest != nil && !d.manifest.Complete:
		return rejection{fmt.Errorf("the copy of %s on %s is unfinished: run 'textsql migrate' again", d.id, address)}
	}
	return nil
}

// choose sets the search path, shows only its first schema, and returns the tables of that.
func (d *serverDatabase) choose(ctx context.Context, server session, searchPath []string) ([][]dataset.Value, error) {
	d.schema, d.shown, d.searchPath = "", nil, searchPath
	if len(searchPath) == 0 {
		return nil, nil
	}
	d.schema, d.shown = searchPath[0], []string{searchPath[0]}
	tables, err := fetch(ctx, server, d.about(d.catalog().listTables))
	if err == nil {
		d.manifest, err = readManifest(ctx, server, d.server.address.vendor, d.schema, firstTexts(tables))
	}
	return tables, err
}

// chooseOwn shows every schema that the login can read, less the copies that migrations
// made, which are databases of their own. It returns their tables.
func (d *serverDatabase) chooseOwn(ctx context.Context, server session) (tables [][]dataset.Value, err error) {
	catalog := d.catalog()
	searchPath := []string{d.server.address.database()}
	if d.own = catalog.searchPath != ""; d.own {
		if searchPath, err = fetchTexts(ctx, server, catalog.searchPath); err != nil {
			return nil, err
		}
	}
	tables, err = d.choose(ctx, server, searchPath)
	// A server that holds nothing under the URL's database is not the one meant.
	if err != nil || d.manifest != nil || catalog.listOwnSchemas == "" || !d.own && len(tables) == 0 {
		return tables, err
	}
	if d.shown, err = fetchTexts(ctx, server, fmt.Sprintf(catalog.listOwnSchemas, manifestTable)); err != nil {
		return nil, err
	}
	if len(tables) > 0 {
		return tables, nil
	}
	return fetch(ctx, server, d.about(catalog.listTables))
}
