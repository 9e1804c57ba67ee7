package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"textsql/dataset"
	"textsql/transpile"
)

func init() { commands = append(commands, transpileCommand) }

func transpileCommand() *cobra.Command {
	var data datasetFlags
	var target dataset.Dialect
	var out string
	command := &cobra.Command{
		Use:   "transpile DATASET --to DIALECT [--out FILE]",
		Short: "Rewrite the gold SQL so that another engine returns the same rows",
		Long: "Write each SQLite gold in another dialect, as predictions in JSON Lines. The SQL is for the copy\n" +
			"that 'textsql migrate' makes. A gold with no faithful translation keeps its line, with an error.",
		Example: "  textsql transpile spider/dev.json --to postgres --out transpiled.jsonl\n" +
			"  textsql eval spider/dev.json transpiled.jsonl --engine postgres://localhost/spider",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if target == "" {
				return usageErrorf("--to is needed: sqlite, postgres, mysql, sqlserver or oracle")
			}
			source, err := data.open(command.Context(), arguments[0])
			if err != nil {
				return err
			}
			defer source.Close()
			if err := source.CheckOutput(out); err != nil {
				return err
			}
			written, failed := 0, 0
			predictions := observed(transpile.Golds(command.Context(), source, target), func(prediction dataset.Prediction) {
				if written++; prediction.Error != "" {
					failed++
				}
			})
			if err := writeJSONLines(command, out, predictions); err != nil {
				return err
			}
			printWarnings(command, source.Warnings())
			fmt.Fprintf(command.ErrOrStderr(), "Transpiled %d of %d golds to %s\n", written-failed, written, target.Title())
			return nil
		},
	}
	data.register(command)
	command.Flags().Var(parsedFlag[dataset.Dialect]{&target, dataset.ParseDialect}, "to", "the `dialect` to write: sqlite, postgres, mysql, sqlserver or oracle")
	command.Flags().StringVar(&out, "out", "", "the `file` to write (default: standard output)")
	return command
}
