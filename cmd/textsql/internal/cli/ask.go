package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/internal/shorten"
	"textsql/predict"
)

func init() { commands = append(commands, askCommand) }

const (
	shownCellLength = 200
	shownLinks      = 10
)

type askOptions struct {
	Evidence string `option:"evidence" help:"knowledge that the question relies on"`
	Rows     int    `option:"max-rows" help:"print at most this many rows; 0 prints all"`
	// shared holds the options that ask has in common with predict.
	shared predict.Options
}

func askCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   `ask DATABASE "question" --method M`,
		Short: "Answer one question on your own database",
		Long: `Answer one question on a SQLite file or a server's URL: print the SQL and its rows.
The query runs read-only and within --timeout.`,
		Example: `  textsql ask shop.sqlite "Which books cost more than 20?" --method jolt --model runs/jolt`,
	}
	o := askOptions{Rows: 100}
	o.shared.Limits.Timeout = engine.DefaultTimeout
	addOnly(command, &o.shared, "method", "no-evidence", "descriptions", "timeout")
	addOptions(command, &o)
	runWithMethod(command, 2, o.run)
	return command
}

func (o *askOptions) run(command *cobra.Command, methodOptions predict.MethodOptions, arguments []string) error {
	ctx, out := command.Context(), command.OutOrStdout()
	if strings.TrimSpace(arguments[1]) == "" {
		return options.Mistakef("the question is empty")
	}
	if err := options.Check(o); err != nil {
		return err
	}
	catalog, id, err := ingest.OpenSingle(arguments[0])
	if err != nil {
		return err
	}
	defer catalog.Close()
	database, err := catalog.OpenDatabase(ctx, id)
	if err != nil {
		return err
	}
	defer database.Close()
	example := dataset.Example{DatabaseID: id, Question: arguments[1], Evidence: o.Evidence}
	requests, err := predict.Requests(ctx, catalog, database.Dialect(), []dataset.Example{example}, o.shared.RequestOptions)
	if err != nil {
		return err
	}
	printWarnings(command, catalog.Warnings())
	job := predict.Job{Catalog: catalog, Requests: requests, Descriptions: o.shared.Descriptions, Log: command.ErrOrStderr()}
	method, err := job.Open(ctx, methodOptions)
	if err != nil {
		return err
	}
	if dryRun, isDry := method.(predict.DryRun); isDry {
		return printDryRun(command, dryRun.Report)
	}
	answers, err := predict.Ask(ctx, method, requests...)
	method.Close()
	if err != nil {
		return err
	}
	answer := answers[0]
	switch {
	case answer.SQL == "" && answer.Error == "" && answer.LinkScores != nil:
		return printLinkScores(out, answer.LinkScores)
	case answer.SQL == "":
		return errors.New("no answer: " + printable(cmp.Or(answer.Error, "the reply holds no SQL"), ""))
	}
	fmt.Fprintf(out, "%s\n\n", printable(answer.SQL, "\n\t"))
	result, err := database.Query(ctx, answer.SQL, o.shared.Limits)
	if err != nil {
		return errors.New("the query did not run: " + printable(err.Error(), "\n"))
	}
	return printRows(out, result, o.Rows)
}

func printLinkScores(out io.Writer, scores map[string]float64) error {
	items := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b))
	})
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "item\tscore")
	for _, item := range items[:min(len(items), shownLinks)] {
		fmt.Fprintf(table, "%s\t%.2f\n", printable(item, ""), scores[item])
	}
	return table.Flush()
}

func printRows(out io.Writer, result *engine.Result, limit int) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	cells := make([]string, len(result.Columns))
	for i, name := range result.Columns {
		cells[i] = cellText(name)
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
	shown := result.Rows[:min(len(result.Rows), cmp.Or(limit, len(result.Rows)))]
	for _, row := range shown {
		for i, value := range row {
			cells[i] = cellText(value)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	switch total := len(result.Rows); {
	case len(shown) < total:
		fmt.Fprintf(table, "(the first %d of %d rows)\n", len(shown), total)
	case total == 1:
		fmt.Fprintln(table, "(1 row)")
	default:
		fmt.Fprintf(table, "(%d rows)\n", total)
	}
	return table.Flush()
}

func cellText(value dataset.Value) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case []byte:
		return fmt.Sprintf("(blob of %d bytes)", len(value))
	case float64:
		return strconv.FormatFloat(value, 'g', 15, 64)
	case string:
		return printable(shorten.To(value, shownCellLength), "")
	default:
		return fmt.Sprint(value)
	}
}
