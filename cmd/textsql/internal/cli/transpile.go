package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/transpile"
)

func init() { commands = append(commands, transpileCommand) }

func transpileCommand() *cobra.Command {
	var data datasetFlags
	var target transpile.Options
	var output optionalOutput
	command := &cobra.Command{
		Use:   "transpile DATASET --to DIALECT [--out FILE]",
		Short: "Rewrite the gold SQL so that another engine returns the same rows",
		Long: "Write each SQLite gold in another dialect, as predictions in JSON Lines. The SQL is for the copy\n" +
			"that 'textsql migrate' makes. A gold with no faithful translation keeps its line, with an error.",
		Example: "  textsql transpile spider/dev.json --to postgres --out transpiled.jsonl\n" +
			"  textsql eval spider/dev.json transpiled.jsonl --engine postgres://localhost/spider",
		Args:    cobra.ExactArgs(1),
		PreRunE: func(*cobra.Command, []string) error { return target.Check() },
		RunE: data.withSource(func(command *cobra.Command, source *ingest.Source, _ []string) error {
			if err := source.CheckOutput(output.Path); err != nil {
				return err
			}
			written, failed := 0, 0
			predictions := observed(transpile.Golds(command.Context(), source, target.To), func(prediction dataset.Prediction) {
				written++
				if prediction.Error != "" {
					failed++
				}
			})
			if err := writeJSONLines(command, output.Path, predictions); err != nil {
				return err
			}
			printWarnings(command, source.Warnings())
			fmt.Fprintf(command.ErrOrStderr(), "Transpiled %d of %d golds to %s\n", written-failed, written, target.To.Title())
			return nil
		}),
	}
	data.register(command)
	addOptions(command, &target, &output)
	return command
}

// An optionalOutput is where a command writes its JSON Lines.
type optionalOutput struct {
	Path string `option:"out,operational" help:"the <file> to write (default: standard output)"`
}
