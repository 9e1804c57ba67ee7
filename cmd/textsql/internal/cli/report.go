package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"textsql/reports"
)

func init() { commands = append(commands, reportCommand) }

func reportCommand() *cobra.Command {
	o := reports.Options{Table: reports.TableSpec{Rank: reports.RankMeasured}}
	command := &cobra.Command{
		Use:   "report RUN...",
		Short: "Make tables, figures and an HTML report from folders written by eval --out",
		Long: `Make tables, figures and an HTML report from folders written by eval --out.

Every result has the labels system, dataset, engine and rule, and those in its
file's name: ours,seed=2.sql is the system "ours" with seed 2. The examples can be
sliced by hardness, difficulty, database, feature and turn as if those were labels.
Results that differ only in their seed are averaged.

The format follows --out's extension. An --out without one is a folder, which gets
the HTML report with every table and figure.`,
		Example: `  textsql report runs/spider
  textsql report runs/spider runs/bird --metrics ex --out table.tex
  textsql report runs/spider --columns hardness --metrics ex --baseline DINSQL --format md
  textsql report runs/spider --figure roc --out roc.pdf
  textsql report runs/spider --out report.html`,
		RunE: func(command *cobra.Command, folders []string) error {
			written, err := reports.Write(command.Context(), folders, o, command.OutOrStdout())
			if err == nil && written != "" {
				// An extension that stands for no format, such as .xlsx, also comes here.
				fmt.Fprintf(command.ErrOrStderr(), "Wrote the folder %s: %s, tables/ and figures/\n", written, reports.PageFile)
			}
			return err
		},
	}
	addOptions(command, &o)
	o.Table.Digits = command.Flags().Int("digits", 1, "the decimals of a percentage")
	command.Flags().StringToStringVar(&o.Table.Titles, "title", nil, "change a heading, as `NAME=TEXT`")
	return command
}
