package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"textsql/bootstrap"
	"textsql/demopool"
	"textsql/ingest"
	"textsql/internal/parallel"
	"textsql/internal/percent"
	"textsql/internal/provenance"
)

// verifyFlags are the flags of the commands that add to a pool.
type verifyFlags struct {
	dataset          datasetFlags
	options          bootstrap.Options
	engine, failures string
}

func (f *verifyFlags) register(command *cobra.Command) {
	f.dataset.register(command)
	flags := command.Flags()
	registerTimeout(flags, &f.options.Limits.Timeout)
	flags.StringVar(&f.engine, "engine", "", "also verify on the server at this `URL`, which holds the migrated databases")
	flags.StringVar(&f.failures, "failures", "", "write the examples that stay out, each with its cause, to this JSON Lines `file`")
}

// An openJob is a bootstrap.Job with what it works on.
type openJob struct {
	*bootstrap.Job
	source *ingest.Source
	pool   *demopool.Pool
}

// withJob opens the data set and the pool for work, which may write to log, and then writes what stayed out.
func (f *verifyFlags) withJob(command *cobra.Command, path, poolPath, log string, work func(openJob) error) error {
	ctx := command.Context()
	source, err := f.dataset.open(ctx, path)
	if err != nil {
		return err
	}
	defer source.Close()
	if !source.ShipsDatabases() {
		return fmt.Errorf("%s comes with no database, so nothing can be verified: give --databases", path)
	}
	options := f.options
	options.Progress = command.ErrOrStderr()
	if options.Server, err = connectEngine(ctx, f.engine); err != nil {
		return err
	} else if options.Server != nil {
		defer options.Server.Close()
	}
	pool, err := demopool.Create(ctx, poolPath) // It refuses any other file, and so every input.
	if err != nil {
		return err
	}
	defer pool.Close()
	// Only now is the pool sure to exist, and so to be known under any other name.
	for _, output := range []string{log, f.failures} {
		if err := source.CheckOutput(output, poolPath); output != "" && err != nil {
			return err
		}
	}
	job, err := bootstrap.NewJob(ctx, source, pool, options)
	if err != nil {
		return err
	}
	defer job.Close()
	err = work(openJob{job, source, pool})
	printWarnings(command, source.Warnings())
	if err != nil || f.failures == "" {
		return err
	}
	return writeJSONLines(command, f.failures, parallel.Values(job.Failures()))
}

// noteRun stores in the pool how it is being added to.
func (j openJob) noteRun(command *cobra.Command, seed int) (err error) {
	record := newProvenance(command, int64(seed))
	if record.Inputs, err = provenance.Hash(command.Context(), j.source.Inputs()...); err != nil {
		return err
	}
	return j.pool.NoteRun(command.Context(), record)
}

func printOutcome(out io.Writer, path string, job *bootstrap.Job) {
	status := job.Status()
	fmt.Fprintf(out, "%s has %d entries, and covers %d of %d examples: %s of the %d whose gold runs.\n",
		path, status.Pool, status.Covered, status.Examples, percent.Of(status.Coverage), status.Runnable)
	for i, group := range bootstrap.ByCause(job.Failures()) {
		if i == 0 {
			fmt.Fprintln(out, "Left out:")
		}
		fmt.Fprintf(out, "  %6d  %-24s  such as example %d: %s\n", len(group), group[0].Cause, group[0].Index, printable(fmt.Sprintf("%.100s", group[0].Reason), ""))
	}
}
