package cli

import (
	"github.com/spf13/cobra"

	"textsql/evaluate"
	"textsql/internal/heap"
)

func init() { commands = append(commands, serveCommand) }

func serveCommand() *cobra.Command {
	var dataset datasetFlags
	scoring := evaluate.Options{}.WithDefaults()
	command := &cobra.Command{
		Use:   "serve",
		Short: "Score requests on standard input, as a reward does",
		Long: "Read lines of JSON with id, db_id or schema, gold and prediction, and answer each with id, verdict, ex and reason.\n" +
			"The verdicts are those of eval. A slow query's answer comes late, and a bad line's has an error. No socket is opened.",
		Example: `  echo '{"id": 1, "db_id": "pets_1", "gold": "SELECT 1", "prediction": "SELECT 1"}' | textsql serve --databases spider/database --rule bird`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			service, err := evaluate.NewService(dataset.options.Databases, scoring)
			if err != nil {
				return err
			}
			defer service.Close()
			heap.ReturnFreed()
			return service.Serve(command.Context(), command.InOrStdin(), command.OutOrStdout())
		},
	}
	addOnly(command, &dataset.options, "databases")
	addOnly(command, &scoring, "rule", "witnesses", "timeout", "max-rows")
	// A request names no benchmark, and no server is reached.
	command.Flags().Lookup("databases").Usage = "a `folder` of databases, or a SQLite file (repeatable)"
	command.Flags().Lookup("rule").Usage = "the `rule` behind EX: spider, spider-distinct, bird or strict (default: strict)"
	return command
}
