package cli

import (
	"github.com/spf13/cobra"

	"textsql/reports"
)

func init() { commands = append(commands, compareCommand) }

func compareCommand() *cobra.Command {
	o := reports.CompareOptions{Format: reports.Text}
	command := &cobra.Command{
		Use:   "compare BASELINE_RUN RUN",
		Short: "List what a run fixed and broke, and fail if its score fell",
		Long: `Pair the shared examples of two folders written by eval --out, list what was fixed
and what broke, and give the paired test. Either may be a folder of shards' folders.

With --max-drop, the exit status is 3 if a score fell by more than that.
Runs with different rules or golds are refused.`,
		Example: `  textsql compare runs/main runs/branch
  textsql compare runs/main runs/branch --max-drop 1 --format json`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, folders []string) error {
			warnings, err := reports.Compare(folders[0], folders[1], o, command.OutOrStdout())
			printWarnings(command, warnings)
			return err
		},
	}
	addOptions(command, &o)
	return command
}
