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
}

func (f *resultsFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.options.Intervals, "intervals", false, "show 95% confidence intervals")
	flags.StringVar(&f.options.Baseline, "baseline", "", "show each system's difference from this `SYSTEM`, with a paired test")
	flags.StringSliceVar(&f.by, "by", nil, fmt.Sprintf("slice the score by these `DIMENSIONS`: any of %v", evaluate.Dimensions))
}

// check is for before the job, so that a mistyped flag costs no work.
func (f *resultsFlags) check() error {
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
	return reports.WriteTables(command.OutOrStdout(), reports.Text, tables...)
}
