package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"textsql/ingest/sample"
	"textsql/internal/atomicfile"
	"textsql/internal/options"
)

func init() { commands = append(commands, demoCommand) }

// demoMarker shows that a folder is the demo's, and so may be written again.
const demoMarker = ".textsql-demo"

// A demoStep is a command line, as a user would type it.
type demoStep struct {
	purpose   string
	arguments []string
}

func demoCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run the main job on a bundled sample",
		Long: "Write a small made-up benchmark, then build training data from it, score predictions and make a report.\n" +
			"It needs no network, key, GPU or server, and shows each command as it runs it.",
		Example: "  textsql demo\n  textsql demo --out /tmp/demo",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return runDemo(command, out) },
	}
	command.Flags().StringVar(&out, "out", filepath.Join("out", "demo"), "the `folder` for the sample and the results")
	return command
}

func runDemo(command *cobra.Command, out string) error {
	ctx, stdout, stderr := command.Context(), command.OutOrStdout(), command.ErrOrStderr()
	if out = filepath.Clean(out); strings.HasPrefix(out, "-") {
		return options.Mistakef("--out must not start with a dash, or the steps would take its files for flags")
	}
	if err := atomicfile.CheckFolder(out, demoMarker); err != nil {
		return err
	}
	if err := atomicfile.WriteBytes(filepath.Join(out, demoMarker), nil); err != nil {
		return err
	}
	paths, err := sample.Write(ctx, out)
	if err != nil {
		return err
	}
	fmt.Fprintf(stderr, "The sample is in %s. Its data is made up, and its predictions are illustrations, not any system's output.\n", out)
	report := filepath.Join(out, "report.html")
	for _, step := range demoSteps(paths, out, report) {
		fmt.Fprintf(stderr, "\n# %s\n$ textsql %s\n", step.purpose, strings.Join(step.arguments, " "))
		if Run(ctx, step.arguments, stdout, stderr) != 0 {
			return fmt.Errorf("the demo stopped at %s", step.arguments[0])
		}
	}
	_, err = fmt.Fprintf(stdout, "The report, with every score, figure and wrong answer: %s\n", report)
	return err
}

func demoSteps(paths sample.Paths, out, report string) []demoStep {
	lexical, run := filepath.Join(out, "lexical.jsonl"), filepath.Join(out, "run")
	return []demoStep{
		{"Build training data for JOLT-SQL", []string{"labels", paths.Questions, "--out", filepath.Join(out, "labels.parquet")}},
		{"Verify a pool of ORM demonstrations for Dialect-SQL", []string{"bootstrap", paths.Questions, "--pool", filepath.Join(out, "pool.db"), "--no-llm"}},
		{"Link schemas by name matching, which writes no SQL", []string{"predict", paths.Questions, "--method", "lexical", "--out", lexical}},
		{"Score the predictions", slices.Concat([]string{"eval", paths.Questions}, paths.Predictions, []string{lexical, "--out", run})},
		{"Make a report", []string{"report", run, "--out", report}},
	}
}
