package ingest

import (
	"context"
	"slices"

	"textsql/dataset"
	"textsql/engine"
)

// CheckServer settles what the selected db_ids mean on a server that was connected to
// apart from the catalog. They all name schemas, or none does; a mixture is an error.
func (c *Catalog) CheckServer(ctx context.Context, server *engine.Server) error {
	return c.expect(ctx, server, func(string) bool { return true })
}

func (c *Catalog) expect(ctx context.Context, server *engine.Server, isOnServer func(id string) bool) error {
	if c.selectedIDs == nil {
		return nil
	}
	ids, implied, err := c.selectedIDs()
	if err != nil {
		return err
	}
	return server.Expect(ctx, slices.DeleteFunc(ids, func(id string) bool { return !isOnServer(id) }), implied)
}

// unshardedIDs lists the db_ids of all shards, which must agree on what they mean.
func (s *Source) unshardedIDs() (ids []string, implied bool, err error) {
	seen := map[string]bool{}
	err = s.scan(func(example dataset.Example, position int) bool {
		if position >= 0 && !seen[example.DatabaseID] {
			seen[example.DatabaseID] = true
			ids = append(ids, example.DatabaseID)
		}
		return s.options.Limit == 0 || position+1 < s.options.Limit
	})
	return ids, len(ids) == 1 && ids[0] == s.implied, err
}
