package engine

import (
	"context"

	"textsql/dataset"
)

// A serverDatabase is one schema of a Server, or the whole of the URL's database.
type serverDatabase struct {
	server *Server
	id     string
	// schema is the default schema.
	schema string
	// own is whether the search path is the server's own, and is left alone.
	own bool
	// shown lists the schemas whose tables are described, and searchPath those that a bare name reaches.
	shown, searchPath []string
	// manifest is nil unless a migration made the schema.
	manifest *manifest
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

// A soleDatabase has its Server to itself.
type soleDatabase struct{ *serverDatabase }

func (d soleDatabase) Close() error { return d.server.Close() }

func openServerDatabase(ctx context.Context, location string) (Database, error) {
	server, err := Connect(ctx, location)
	if err != nil {
		return nil, err
	}
	database, err := server.database(ctx, server.address.database(), true)
	if err != nil {
		server.Close()
		return nil, err
	}
	return soleDatabase{database}, nil
}
