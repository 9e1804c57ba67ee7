package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"textsql/ingest"
	"textsql/internal/jsonlines"
	"textsql/internal/options"
	"textsql/orm"
	"textsql/transpile"
)

func init() { commands = append(commands, ormCommand) }

func ormCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "orm",
		Short:   "Turn SQLAlchemy code into SQL, and SQL into SQLAlchemy code",
		Example: "  textsql orm from-sql spider/dev.json --out code.jsonl\n  textsql orm compile code.jsonl --to postgres --databases spider/database",
	}
	command.AddCommand(ormCompileCommand(), ormFromSQLCommand(), ormClassesCommand())
	return command
}

// An ormTally counts what a job made of its records.
type ormTally struct {
	records, failed int
	firstError      string
	databases       map[string]bool
}

func (t *ormTally) add(failure string) {
	t.records++
	if failure == "" {
		return
	}
	t.failed++
	if t.failed == 1 {
		t.firstError = failure
	}
}

// checkFound fails if none of the databases has a schema, which is the fault of a flag and not of the records.
func (t *ormTally) checkFound(ctx context.Context, catalog *ingest.Catalog) (err error) {
	for _, id := range slices.Sorted(maps.Keys(t.databases)) {
		if _, err = catalog.Schema(ctx, id); !errors.Is(err, ingest.ErrNoSchema) {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("no record's database is found: %w", err)
	}
	return nil
}

// writeTallied is writeJSONLines, but leaves no file where checkFound fails.
func writeTallied[T any](command *cobra.Command, out string, records iter.Seq2[T, error], tally *ormTally, catalog *ingest.Catalog) error {
	return writeOutput(command, out, func(writer io.Writer) error {
		if err := jsonlines.Write(writer, records); err != nil {
			return err
		}
		return tally.checkFound(command.Context(), catalog)
	})
}

func (t *ormTally) print(command *cobra.Command, catalog *ingest.Catalog, format string) {
	printWarnings(command, catalog.Warnings())
	fmt.Fprintf(command.ErrOrStderr(), format+"\n", t.records-t.failed, t.records)
	if t.failed > 0 {
		fmt.Fprintf(command.ErrOrStderr(), "The others have an error, the first: %q\n", t.firstError)
	}
}

func ormCompileCommand() *cobra.Command {
	var data datasetFlags
	var output optionalOutput
	var target transpile.Options
	command := &cobra.Command{
		Use:   "compile FILE --databases DIR|URL [--to DIALECT] [--out FILE]",
		Short: "Compile SQLAlchemy code to SQL, without running it",
		Long: "Read JSON or JSON Lines records with db_id and code (or query), and write JSON Lines of index, sql and\n" +
			"error, which 'textsql eval' takes as predictions. Code that does not compile keeps its line.\n" +
			"Without --to, the SQL is SQLite's or, for a server's own database, that server's.",
		Example: "  textsql orm compile code.jsonl --to postgres --databases spider/database --out postgres.jsonl",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if len(data.options.Databases) == 0 && data.options.Tables == "" {
				return options.Mistakef("--databases or --tables is needed")
			}
			catalog, err := ingest.OpenCatalog(data.options)
			if err != nil {
				return err
			}
			defer catalog.Close()
			if err := catalog.CheckOutput(output.Path, arguments[0]); err != nil {
				return err
			}
			tally, warned := ormTally{databases: map[string]bool{}}, 0
			snippets := observed(catalog.Snippets(arguments[0]), func(snippet ingest.Snippet) { tally.databases[snippet.DatabaseID] = true })
			results := observed(orm.CompileAll(command.Context(), catalog, snippets, target.To), func(result orm.Compilation) {
				tally.add(result.Error)
				if result.Warnings != nil {
					warned++
				}
			})
			if err := writeTallied(command, output.Path, results, &tally, catalog); err != nil {
				return err
			}
			for id := range tally.databases {
				if schema, err := catalog.Schema(command.Context(), id); err == nil {
					target.To = cmp.Or(target.To, schema.Server)
				}
			}
			tally.print(command, catalog, "Compiled %d of %d snippets to "+target.To.Title())
			if warned > 0 {
				fmt.Fprintf(command.ErrOrStderr(), "%d have warnings: SQLAlchemy does not read them as they seem to be meant\n", warned)
			}
			return nil
		},
	}
	data.registerDatabases(command)
	addOptions(command, &target, &output)
	return command
}

func ormFromSQLCommand() *cobra.Command {
	var data datasetFlags
	var output optionalOutput
	command := &cobra.Command{
		Use:   "from-sql DATASET [--out FILE]",
		Short: "Convert the gold SQL to SQLAlchemy code",
		Long: "Write JSON Lines of index, db_id, code and error. No model is involved, and the code holds no raw SQL\nbut MySQL's units of time. " +
			"A gold that cannot be converted keeps its line.",
		Example: "  textsql orm from-sql spider/train_spider.json --out code.jsonl",
		Args:    cobra.ExactArgs(1),
		RunE: data.withSource(func(command *cobra.Command, source *ingest.Source, _ []string) error {
			if err := source.CheckOutput(output.Path); err != nil {
				return err
			}
			tally := ormTally{databases: map[string]bool{}}
			results := observed(orm.ConvertGolds(command.Context(), source), func(result orm.Conversion) {
				tally.add(result.Error)
				tally.databases[result.DatabaseID] = true
			})
			err := writeTallied(command, output.Path, results, &tally, source.Catalog)
			if err == nil {
				tally.print(command, source.Catalog, "Converted %d of %d golds")
			}
			return err
		}),
	}
	data.register(command)
	addOptions(command, &output)
	return command
}

func ormClassesCommand() *cobra.Command {
	var data datasetFlags
	comments := orm.ClassOptions{Examples: 1}
	command := &cobra.Command{
		Use:   "classes DATABASE",
		Short: "Print the SQLAlchemy classes of a database",
		Long:  "Print the Python module that code is written against. DATABASE is a SQLite file or a URL or,\nwith --databases or --tables, a db_id.",
		Example: "  textsql orm classes shop.sqlite\n" +
			"  textsql orm classes superhero --databases bird --descriptions",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) (err error) {
			var catalog *ingest.Catalog
			id := arguments[0]
			if len(data.options.Databases) == 0 && data.options.Tables == "" {
				catalog, id, err = ingest.OpenSingle(id)
			} else {
				catalog, err = ingest.OpenCatalog(data.options)
			}
			if err != nil {
				return err
			}
			defer catalog.Close()
			schema, err := catalog.SampledSchema(command.Context(), id)
			if err != nil {
				return err
			}
			printWarnings(command, catalog.Warnings())
			_, err = io.WriteString(command.OutOrStdout(), orm.NewModel(schema).Classes(comments))
			return err
		},
	}
	data.registerDatabases(command)
	addOptions(command, &comments)
	return command
}
