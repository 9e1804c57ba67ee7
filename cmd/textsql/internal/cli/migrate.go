package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/parallel"
)

func init() { commands = append(commands, migrateCommand) }

func migrateCommand() *cobra.Command {
	var data datasetFlags
	var to string
	var asJSON bool
	command := &cobra.Command{
		Use:   "migrate DATASET --to URL",
		Short: "Copy a dataset's SQLite databases to a server",
		Long: "Copy each SQLite database that the examples use to a schema of its db_id, choosing types from the data,\n" +
			"and check row counts and checksums. Only what an earlier migration made is ever replaced.\n" +
			"It also makes a login that can only read the copies, which other commands use when given the same URL.",
		Example: "  textsql migrate spider/dev.json --to postgres://postgres@localhost/bench\n" +
			"  textsql migrate bird/dev.json --only-db superhero --to mysql://root@localhost",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if !engine.IsURL(to) {
				return usageErrorf("--to takes a URL such as postgres://USER@HOST/DATABASE")
			}
			source, err := data.open(command.Context(), arguments[0])
			if err != nil {
				return err
			}
			defer source.Close()
			ids, missing, err := usedDatabases(source)
			if err != nil {
				return err
			}
			if len(missing) > 0 {
				printWarnings(command, []string{"no database to copy for " + strings.Join(missing, ", ")})
			}
			if len(ids) == 0 {
				return fmt.Errorf("found none of the databases of %s: name their folder with --databases", source.Path)
			}
			return migrate(command, source, ids, to, asJSON)
		},
	}
	data.register(command)
	command.Flags().StringVar(&to, "to", "", "the server's `URL`, with a user who may create schemas and logins")
	command.Flags().BoolVar(&asJSON, "jsonl", false, "print one JSON object for each database, with every column's type")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	return command
}

// usedDatabases lists the db_ids of the selected examples, by whether their database is at hand.
func usedDatabases(source *ingest.Source) (present, missing []string, err error) {
	seen := map[string]bool{}
	for example, err := range source.Examples() {
		if err != nil {
			return nil, nil, err
		}
		switch id := example.DatabaseID; {
		case seen[id]:
		case source.Locate(id).Missing:
			missing = append(missing, id)
		default:
			present = append(present, id)
		}
		seen[example.DatabaseID] = true
	}
	return present, missing, nil
}

// migrate goes on after a database that cannot be copied, and reports all such at the end.
func migrate(command *cobra.Command, source *ingest.Source, ids []string, to string, asJSON bool) error {
	migrator, err := engine.NewMigrator(command.Context(), to)
	if err != nil {
		return err
	}
	defer migrator.Close()
	type outcome struct {
		migration *engine.Migration
		err       error
	}
	copyOne := func(ctx context.Context, id string) (outcome, error) {
		database, err := source.OpenDatabase(ctx, id)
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
	var failures []error
	for outcome, err := range parallel.Map(command.Context(), migrator.Workers(), parallel.Values(ids), copyOne) {
		switch {
		case err != nil:
		case outcome.err != nil:
			failures = append(failures, outcome.err)
		case asJSON:
			err = json.NewEncoder(command.OutOrStdout()).Encode(outcome.migration)
		default:
			err = printMigration(command.OutOrStdout(), outcome.migration)
		}
		if err != nil {
			return errors.Join(append(failures, err)...)
		}
	}
	fmt.Fprintf(command.ErrOrStderr(), "%d of %d databases are on %s, where queries will run as %s\n",
		len(ids)-len(failures), len(ids), engine.Redact(to), migrator.Reader())
	return errors.Join(failures...)
}

func printMigration(stdout io.Writer, migration *engine.Migration) error {
	var notes strings.Builder
	rows := int64(0)
	for _, table := range migration.Tables {
		rows += table.Rows
		for _, note := range table.Notes {
			fmt.Fprintf(&notes, "  %s\n", printable(table.Name+": "+note, ""))
		}
	}
	state := "copied"
	if migration.Unchanged {
		state = "already there"
	}
	_, err := fmt.Fprintf(stdout, "%s: %d tables, %d rows, %s; counts and checksums agree\n%s",
		printable(migration.Schema, ""), len(migration.Tables), rows, state, &notes)
	return err
}
