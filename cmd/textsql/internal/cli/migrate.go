package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"textsql/engine"
	"textsql/ingest"
)

func init() { commands = append(commands, migrateCommand) }

func migrateCommand() *cobra.Command {
	var data datasetFlags
	var migration ingest.MigrateOptions
	var output struct {
		JSONLines bool `option:"jsonl" help:"print one JSON object for each database, with every column's type"`
	}
	command := &cobra.Command{
		Use:   "migrate DATASET --to URL",
		Short: "Copy a dataset's SQLite databases to a server",
		Long: "Copy each SQLite database that the examples use to a schema of its db_id, choosing types from the data,\n" +
			"and check row counts and checksums. Only what an earlier migration made is ever replaced.\n" +
			"It also makes a login that can only read the copies, which other commands use when given the same URL.",
		Example: "  textsql migrate spider/dev.json --to postgres://postgres@localhost/bench\n" +
			"  textsql migrate bird/dev.json --only-db superhero --to mysql://root@localhost",
		Args:    cobra.ExactArgs(1),
		PreRunE: func(*cobra.Command, []string) error { return migration.Check() },
		RunE: data.withSource(func(command *cobra.Command, source *ingest.Source, _ []string) error {
			summary, err := source.Migrate(command.Context(), migration, func(copied *engine.Migration) error {
				if output.JSONLines {
					return json.NewEncoder(command.OutOrStdout()).Encode(copied)
				}
				return printMigration(command.OutOrStdout(), copied)
			})
			if len(summary.Missing) > 0 {
				printWarnings(command, []string{"no database to copy for " + strings.Join(summary.Missing, ", ")})
			}
			if summary.Reader != "" {
				fmt.Fprintf(command.ErrOrStderr(), "%d of %d databases are on %s, where queries will run as %s\n",
					summary.Copied, len(summary.Found), engine.Redact(migration.To), summary.Reader)
			}
			return err
		}),
	}
	data.register(command)
	addOptions(command, &migration, &output)
	return command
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
