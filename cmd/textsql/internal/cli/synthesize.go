package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"textsql/bootstrap/synthesize"
	"textsql/internal/shorten"
)

func init() { commands = append(commands, synthesizeCommand) }

const shownSkipped = 10

func synthesizeCommand() *cobra.Command {
	o := synthesize.DefaultOptions()
	command := &cobra.Command{
		Use:   "synthesize DATABASE --out FILE [--like DATASET] [--queries FILE] [--llm MODEL]",
		Short: "Write training pairs for a database that has none",
		Long: `Write questions with their SQL for a SQLite file or a server's URL, from its schema, keys and values.
Every pair runs, finds rows and passes audit. The database is only read. The pairs hold real cells of it.
--databases, --tables, --dialect and --only-db are about the data set of --like.`,
		Example: `  textsql synthesize shop.sqlite --out pairs.jsonl
  textsql synthesize shop.sqlite --like spider/train_spider.json --queries reports.sql --out pairs.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			o.Progress = command.ErrOrStderr()
			if isStandardOutput(o.Out) {
				o.Out = ""
			}
			result, err := synthesize.Run(command.Context(), arguments[0], o)
			if err != nil {
				return err
			}
			printWarnings(command, result.Warnings)
			if o.Out == "" {
				printSynthesized(command.ErrOrStderr(), result, o)
				return result.Write(command.OutOrStdout())
			}
			printSynthesized(command.OutOrStdout(), result, o)
			return nil
		},
	}
	addOnly(command, &o, "out", "count", "seed", "like", "queries", "timeout", "deadline", "no-cache", "databases", "tables", "dialect", "field", "only-db")
	addOptions(command, &o.LLM)
	cobra.CheckErr(command.MarkFlagRequired("out"))
	return command
}

func printSynthesized(out io.Writer, result *synthesize.Result, o synthesize.Options) {
	fmt.Fprintf(out, "Wrote %d pairs in %d shapes. They use %d of the %d columns of tables with rows.\n", len(result.Pairs), result.Shapes, result.UsedColumns, result.Columns)
	if o.Like != "" {
		fmt.Fprintf(out, "%d questions keep the wording of %s.\n", result.Worded(synthesize.FromLike), o.Like)
	}
	if o.LLM.Model != "" {
		fmt.Fprintf(out, "%d questions are the model's rewordings.\n", result.Worded(synthesize.FromModel))
	}
	if o.Queries != "" {
		fmt.Fprintf(out, "%d statements of %s gave a pair, and %d were left out.\n", result.Logged, o.Queries, len(result.Skipped))
	}
	for _, skipped := range result.Skipped[:min(len(result.Skipped), shownSkipped)] {
		sql := shorten.To(strings.Join(strings.Fields(skipped.SQL), " "), 60)
		fmt.Fprintf(out, "  %s: %s\n", printable(sql, ""), printable(shorten.To(skipped.Reason, 100), ""))
	}
}
