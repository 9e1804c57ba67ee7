package cli

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/internal/parallel"
)

func init() { commands = append(commands, auditCommand) }

func auditCommand() *cobra.Command {
	var data datasetFlags
	options := evaluate.AuditOptions{Limits: engine.Limits{Timeout: engine.DefaultTimeout}}
	var asJSON bool
	command := &cobra.Command{
		Use:   "audit DATASET [--against DATASET] [--jsonl]",
		Short: "Find golds that cannot judge a prediction",
		Long: "Find golds that fail, return nothing, cut a tie, sort numbers as text, or drift with the clock\n" +
			"or by chance; repeated ids and questions; and examples that another split also has.",
		Example: "  textsql audit spider/dev.json\n  textsql audit spider/dev.json --against spider/train_spider.json --jsonl",
		Args:    cobra.ExactArgs(1),
		RunE: data.withSource(func(command *cobra.Command, source *ingest.Source, _ []string) error {
			report, err := evaluate.AuditFiles(command.Context(), source, options)
			if err != nil {
				return err
			}
			warnings := source.Warnings()
			if report.NotRun > 0 {
				warnings = append(warnings, fmt.Sprintf("%d of %d golds were not run, because their databases are missing", report.NotRun, report.Examples))
			}
			printWarnings(command, warnings)
			if asJSON {
				return writeJSONLines(command, "", parallel.Values(report.Findings))
			}
			return printAudit(command.OutOrStdout(), report)
		}),
	}
	data.register(command)
	addOnly(command, &options, "against", "timeout")
	command.Flags().BoolVar(&asJSON, "jsonl", false, "print every finding as a line of JSON")
	return command
}

func printAudit(out io.Writer, report *evaluate.AuditReport) error {
	const shown = 3
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	flawed := map[int]bool{}
	for _, kind := range evaluate.Flaws {
		var findings []evaluate.Finding
		for _, finding := range report.Findings {
			if finding.Kind == kind {
				findings = append(findings, finding)
				flawed[finding.Index] = true
			}
		}
		heading := fmt.Sprintf("%s\t%d", kind, len(findings))
		if slices.Contains(report.Unchecked, kind) {
			heading = fmt.Sprintf("%s\tnot checked", kind)
		}
		for _, finding := range findings[:min(shown, len(findings))] {
			fmt.Fprintf(table, "%s\texample %d: %s\n", heading, finding.Index, printable(finding.Detail, ""))
			heading = "\t"
		}
		if len(findings) == 0 {
			fmt.Fprintf(table, "%s\t\n", heading)
		}
	}
	fmt.Fprintf(table, "\n%d of %d examples have a finding. --jsonl lists them all.\n", len(flawed), report.Examples)
	return table.Flush()
}
