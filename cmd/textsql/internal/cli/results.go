package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"textsql/evaluate"
	"textsql/reports"
)

// resultsFlags choose what is printed about a run that has just been scored.
type resultsFlags struct {
	options reports.ResultsOptions
	by      []string
	format  reports.Format
}

func (f *resultsFlags) register(command *cobra.Command) {
	flags := command.Flags()
	f.format = reports.Text
	flags.Var(parsedFlag[reports.Format]{&f.format, reports.ParseFormat}, "format", "print the tables as `text` or md, or the first as latex or csv")
	flags.BoolVar(&f.options.Intervals, "intervals", false, "show 95% confidence intervals")
	flags.StringVar(&f.options.Baseline, "baseline", "", "show each system's difference from this `SYSTEM`, with a paired test")
	flags.StringSliceVar(&f.by, "by", nil, fmt.Sprintf("slice the score by these `DIMENSIONS`: any of %v", evaluate.Dimensions))
}

// check is for before the job, so that a mistyped flag costs no work.
func (f *resultsFlags) check() error {
	if f.format == reports.HTML || f.format.IsFigure() {
		return usageErrorf("--format %s: write the run with --out, then use 'textsql report'", f.format)
	}
	f.options.By = nil
	for _, name := range f.by {
		if !slices.Contains(evaluate.Dimensions, evaluate.Dimension(name)) {
			return usageErrorf("--by %s: use any of %v", name, evaluate.Dimensions)
		}
		f.options.By = append(f.options.By, evaluate.Dimension(name))
	}
	return nil
}

func (f *resultsFlags) print(command *cobra.Command, run *evaluate.Run) error {
	tables, err := reports.Results(reports.Entries(run), f.options)
	if err != nil {
		return err
	}
	if f.format == reports.LaTeX || f.format == reports.CSV {
		tables = tables[:1] // such a file holds one table
	}
	return reports.WriteTables(command.OutOrStdout(), f.format, tables...)
}
