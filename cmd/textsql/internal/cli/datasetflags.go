package cli

import (
	"context"

	"github.com/spf13/cobra"

	"textsql/ingest"
)

// datasetFlags are the flags of every command that takes a DATASET.
type datasetFlags struct {
	options ingest.Options
}

// registerDatabases adds only the flags that say where databases and schemas are.
func (f *datasetFlags) registerDatabases(command *cobra.Command) {
	addOnly(command, &f.options, "databases", "tables")
}

func (f *datasetFlags) register(command *cobra.Command) {
	addOnly(command, &f.options, ingest.SelectionOptions...)
}

func (f *datasetFlags) registerShard(command *cobra.Command) {
	addOnly(command, &f.options, "shard")
}

func (f *datasetFlags) registerPredictions(command *cobra.Command) {
	addOnly(command, &f.options, "prediction-field")
}

func (f *datasetFlags) open(ctx context.Context, path string) (*ingest.Source, error) {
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
