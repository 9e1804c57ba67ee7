package cli

import (
	"context"

	"github.com/spf13/cobra"

	"textsql/dataset"
	"textsql/ingest"
)

// datasetFlags are the flags of every command that takes a DATASET.
type datasetFlags struct {
	options ingest.Options
}

// registerDatabases adds only the flags that say where databases and schemas are.
func (f *datasetFlags) registerDatabases(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.options.Databases, "databases", nil, "a `folder` of databases, a SQLite file or a server's URL (repeatable)")
	flags.StringVar(&f.options.Tables, "tables", "", "a tables JSON `file` with the schemas of absent databases")
}

func (f *datasetFlags) register(command *cobra.Command) {
	f.registerDatabases(command)
	flags := command.Flags()
	flags.Var(parsedFlag[dataset.Dialect]{&f.options.Dialect, dataset.ParseDialect}, "dialect", "the `dialect` of the golds (default: the benchmark's own, else sqlite)")
	flags.StringArrayVar(&f.options.OnlyDatabases, "only-db", nil, "take only the examples with this `db_id` (repeatable)")
	flags.IntVar(&f.options.Limit, "limit", 0, "take only the first `N` examples")
	flags.BoolVar(&f.options.TiedGolds, "tied-golds", false, "also accept the golds in BIRD's dev_tied_append.json")
}

func (f *datasetFlags) registerShard(command *cobra.Command) {
	command.Flags().Var(parsedFlag[ingest.Shard]{&f.options.Shard, ingest.ParseShard}, "shard", "take part `i/n` of the examples, with i from 0")
}

func (f *datasetFlags) registerPredictions(command *cobra.Command) {
	command.Flags().StringVar(&f.options.PredictionField, "prediction-field", "", "the `field`, or dotted path, that holds the answers (default: worked out)")
}

func (f *datasetFlags) open(ctx context.Context, path string) (*ingest.Source, error) {
	if f.options.Limit < 0 {
		return nil, usageErrorf("--limit must not be negative")
	}
	return ingest.Open(ctx, path, f.options)
}

// withSource makes a command's job of one that needs the first argument open as a dataset.
func (f *datasetFlags) withSource(job func(command *cobra.Command, source *ingest.Source, rest []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		f.options.Input = command.InOrStdin()
		source, err := f.open(command.Context(), arguments[0])
		if err != nil {
			return err
		}
		defer source.Close()
		return job(command, source, arguments[1:])
	}
}
