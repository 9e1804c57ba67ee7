package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/internal/provenance"
)

func init() { commands = append(commands, evalCommand) }

type evalFlags struct {
	dataset datasetFlags
	results resultsFlags
	options evaluate.Options
	out     string
	piped   provenance.Stream
	jsonl   bool
}

func evalCommand() *cobra.Command {
	var f evalFlags
	command := &cobra.Command{
		Use:   "eval DATASET PREDICTIONS...",
		Short: "Score systems' predictions",
		Long: "Run each prediction and its gold, read-only and within a deadline, and compare their rows.\n" +
			"PREDICTIONS holds one query a line, or records in JSON, CSV or Parquet; it may be a folder of ID.sql, or - for standard input.",
		Example: "  textsql eval spider/dev.json predictions/*.sql\n" +
			"  textsql eval bird/dev.json predict_dev.json --ves 100 --out runs/mine\n" +
			"  textsql eval spider/dev.json mine_postgres.sql mine_mysql.sql --engine $POSTGRES_URL --engine $MYSQL_URL",
		Args: cobra.MinimumNArgs(2),
		RunE: f.run,
	}
	f.dataset.register(command)
	f.dataset.registerShard(command)
	f.dataset.registerPredictions(command)
	f.results.register(command)
	flags := command.Flags()
	flags.Var(parsedFlag[evaluate.Rule]{&f.options.Rule, evaluate.ParseRule}, "rule", "the `rule` behind EX: spider, spider-distinct, bird or strict (default: the benchmark's own, else strict)")
	flags.StringArrayVar(&f.options.Engines, "engine", nil, "run the predictions on the server at `URL`, or with sqlite on the dataset's files (repeatable)")
	registerTimeout(flags, &f.options.Limits.Timeout)
	flags.IntVar(&f.options.Limits.Rows, "max-rows", engine.DefaultRows, "a result of more than `N` rows is an error")
	flags.Float64Var(&f.options.LinkThreshold, "link-threshold", evaluate.DefaultLinkThreshold, "the `score` from which an item counts as linked")
	flags.IntVar(&f.options.Witnesses, "witnesses", 0, "check each match again on `N` generated databases")
	flags.IntVar(&f.options.Timings, "ves", 0, "add VES and R-VES, timing each right answer and its gold `N` times (BIRD uses 100)")
	flags.IntVar(&f.options.Workers, "workers", 0, "run `N` queries at once (default: one for each core)")
	flags.StringVar(&f.out, "out", "", "write the run to this `folder`, for report")
	flags.BoolVar(&f.jsonl, "jsonl", false, "print one JSON object for each system and example, in place of the tables")
	return command
}

func (f *evalFlags) check() error {
	switch options := f.options; {
	case options.Limits.Rows <= 0:
		return usageErrorf("--max-rows must be above 0")
	case slices.ContainsFunc(options.Engines, isNoEngine):
		return errNoEngine
	case options.Witnesses < 0 || options.Timings < 0 || options.Workers < 0:
		return usageErrorf("--witnesses, --ves and --workers must not be negative")
	case !(options.LinkThreshold > 0 && options.LinkThreshold <= 1):
		return usageErrorf("--link-threshold must be above 0 and at most 1")
	}
	return f.results.check()
}

func isNoEngine(name string) bool {
	_, err := dataset.ParseDialect(name)
	return err != nil && !engine.IsURL(name)
}

func (f *evalFlags) run(command *cobra.Command, arguments []string) error {
	if err := f.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(command.Context())
	defer cancel()
	f.dataset.options.Input = io.TeeReader(command.InOrStdin(), &f.piped)
	source, err := f.dataset.open(ctx, arguments[0])
	if err != nil {
		return err
	}
	defer source.Close()
	run, err := f.score(ctx, command, source, arguments[1:])
	if printWarnings(command, source.Warnings()); err != nil {
		return err
	}
	printWarnings(command, run.Warnings)
	if f.jsonl {
		return run.WriteRecords(command.OutOrStdout())
	}
	if len(run.Examples) == 0 {
		// A job array may have more tasks than there are examples.
		_, err := fmt.Fprintf(command.OutOrStdout(), "Shard %s holds no example.\n", run.Shard)
		return err
	}
	return f.results.print(command, run)
}

func (f *evalFlags) score(ctx context.Context, command *cobra.Command, source *ingest.Source, paths []string) (*evaluate.Run, error) {
	selection, err := source.Load()
	if err != nil {
		return nil, err
	}
	if len(selection.Examples) > 4*evaluate.BatchRecords {
		// The inputs stay while the batches come and go, so the usual doubling of the heap would be waste.
		defer debug.SetGCPercent(debug.SetGCPercent(30))
	}
	systems, err := ingest.ReadSystems(paths, selection)
	if err != nil {
		return nil, err
	}
	options := f.options
	options.Provenance, options.Progress, options.Previews = newProvenance(command, 0), command.ErrOrStderr(), f.out != ""
	options.Retention = evaluate.KeepScores
	if f.out != "" || f.jsonl {
		options.Retention = evaluate.KeepOnDisk
	}
	if f.out == "" {
		return evaluate.Evaluate(ctx, source, selection, systems, options)
	}

	// Locating a database makes it one of the source's inputs.
	for _, example := range selection.Examples {
		source.Locate(example.DatabaseID)
	}
	inputs := slices.DeleteFunc(slices.Concat(source.Inputs(), paths), func(path string) bool { return path == ingest.StandardInput })
	if err := evaluate.CheckRunFolder(f.out, inputs...); err != nil {
		return nil, err
	}
	digests := provenance.StartHash(ctx, inputs...)
	run, err := evaluate.Evaluate(ctx, source, selection, systems, options)
	if err != nil {
		return nil, err
	}
	early, earlyErr := digests()
	if slices.Contains(paths, ingest.StandardInput) {
		early = append(early, f.piped.Input(ingest.StandardInput))
	}
	slices.Sort(inputs)
	hashed := func(path string) bool {
		_, found := slices.BinarySearch(inputs, path)
		return found
	}
	// A tables file becomes an input only once it has been needed.
	late, lateErr := provenance.Hash(ctx, slices.DeleteFunc(source.Inputs(), hashed)...)
	if err := cmp.Or(earlyErr, lateErr); err != nil {
		return nil, err
	}
	run.Provenance.Inputs = slices.SortedFunc(slices.Values(append(early, late...)), func(a, b dataset.Input) int { return cmp.Compare(a.Path, b.Path) })
	return run, run.Write(f.out)
}
