package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"textsql/evaluate"
	"textsql/internal/heap"
	"textsql/reports"
)

func init() { commands = append(commands, evalCommand) }

type evalFlags struct {
	dataset datasetFlags
	Scoring evaluate.Options
	Results reports.ResultsOptions
	JSONL   bool `option:"jsonl,operational" help:"print one JSON object for each system and example, in place of the tables"`
}

func evalCommand() *cobra.Command {
	f := evalFlags{Scoring: evaluate.Options{}.WithDefaults(), Results: reports.ResultsOptions{Format: reports.Text}}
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
	addOptions(command, &f)
	return command
}

func (f *evalFlags) run(command *cobra.Command, arguments []string) error {
	if err := cmp.Or(f.Scoring.Check(), f.Results.Check()); err != nil {
		return err
	}
	f.dataset.options.Input = command.InOrStdin()
	source, err := f.dataset.open(command.Context(), arguments[0])
	if err != nil {
		return err
	}
	defer source.Close()
	f.Scoring.Progress = command.ErrOrStderr()
	f.Scoring.Retention = evaluate.KeepScores
	if f.JSONL {
		f.Scoring.Retention = evaluate.KeepOnDisk
	}
	run, err := evaluate.EvaluateFiles(command.Context(), source, arguments[1:], f.Scoring)
	printWarnings(command, source.Warnings())
	if err != nil {
		return err
	}
	printWarnings(command, run.Warnings)
	// The heap would otherwise double beside a large run's records.
	defer heap.Restrain(heap.Lean)()
	if f.JSONL {
		return run.WriteRecords(command.OutOrStdout())
	}
	if len(run.Examples) == 0 {
		// A job array may have more tasks than there are examples.
		if f.Results.Format == reports.JSON {
			return new(reports.Table).WriteJSON(command.OutOrStdout())
		}
		_, err := fmt.Fprintf(command.OutOrStdout(), "Shard %s holds no example.\n", run.Shard)
		return err
	}
	return reports.WriteResults(command.OutOrStdout(), run, f.Results)
}
