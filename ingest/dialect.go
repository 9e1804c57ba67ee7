package ingest

import (
	"cmp"

	"textsql/dataset"
	"textsql/engine"
)

// goldDialect returns the dialect of the golds, given the one that their file implies, if any.
// SQLite is only what golds are taken to be in, so it gives way to the server that holds the databases.
func (o Options) goldDialect(implied dataset.Dialect) dataset.Dialect {
	for _, location := range o.Databases {
		if implied == "" || implied == dataset.SQLite {
			// Connecting reports a malformed URL.
			implied, _ = engine.DialectOf(location)
		}
	}
	return cmp.Or(o.Dialect, implied, dataset.SQLite)
}
