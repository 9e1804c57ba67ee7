package ingest

import (
	"context"
	"errors"
	"fmt"

	"textsql/engine"
	"textsql/internal/options"
	"textsql/internal/parallel"
)

// MigrateOptions say where a data set's databases are copied to.
type MigrateOptions struct {
	To string `option:"to" help:"the server's <URL>, with a user who may create schemas and logins"`
}

// Check refuses what is no server's URL.
func (o MigrateOptions) Check() error {
	if !engine.IsURL(o.To) {
		return options.Mistakef("--to takes a URL such as postgres://USER@HOST/DATABASE")
	}
	return nil
}

// A MigrationSummary says what became of the databases that the examples use.
type MigrationSummary struct {
	// Found and Missing hold the db_ids with and without a database to copy.
	Found, Missing []string
	// Copied counts those that are on the server now.
	Copied int
	// Reader is the login that queries will run as. It is empty unless every database was tried.
	Reader string
}

// Migrate copies the databases of the selected examples to a server, and passes each copy to
// report, in order. It goes on after a database that cannot be copied, and joins all such errors.
func (s *Source) Migrate(ctx context.Context, o MigrateOptions, report func(*engine.Migration) error) (summary MigrationSummary, err error) {
	if err := o.Check(); err != nil {
		return summary, err
	}
	if summary.Found, summary.Missing, err = s.databasesToCopy(); err != nil {
		return summary, err
	}
	if len(summary.Found) == 0 {
		return summary, fmt.Errorf("found none of the databases of %s: name their folder with --databases", s.Path)
	}
	migrator, err := engine.NewMigrator(ctx, o.To)
	if err != nil {
		return summary, err
	}
	defer migrator.Close()
	type outcome struct {
		migration *engine.Migration
		err       error
	}
	copyOne := func(ctx context.Context, id string) (outcome, error) {
		database, err := s.OpenDatabase(ctx, id)
		if err != nil {
			return outcome{err: err}, ctx.Err()
		}
		defer database.Close()
		migration, err := migrator.Migrate(ctx, id, database)
		if errors.Is(err, engine.ErrUnavailable) {
			return outcome{}, err
		}
		return outcome{migration, err}, ctx.Err()
	}
	var failures error
	for outcome, err := range parallel.Map(ctx, migrator.Workers(), parallel.Values(summary.Found), copyOne) {
		if err == nil && outcome.err == nil {
			summary.Copied++
			err = report(outcome.migration)
		}
		failures = errors.Join(failures, outcome.err, err)
		if err != nil {
			return summary, failures
		}
	}
	summary.Reader = migrator.Reader()
	return summary, failures
}

// databasesToCopy lists the db_ids of the selected examples, by whether their database is at hand.
func (s *Source) databasesToCopy() (found, missing []string, err error) {
	seen := map[string]bool{}
	for example, err := range s.Examples() {
		if err != nil {
			return nil, nil, err
		}
		switch id := example.DatabaseID; {
		case seen[id]:
		case s.Locate(id).Missing:
			missing = append(missing, id)
		default:
			found = append(found, id)
		}
		seen[example.DatabaseID] = true
	}
	return found, missing, nil
}
