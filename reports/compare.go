package reports

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"textsql/evaluate"
	"textsql/internal/options"
	"textsql/internal/percent"
)

// ErrGateFailed is in the error of a comparison in which a score fell by more than it may.
var ErrGateFailed = errors.New("the gate failed")

// CompareOptions says what Compare compares and prints.
type CompareOptions struct {
	evaluate.CompareOptions
	// Format is Text if empty.
	Format Format `option:"format,operational" help:"print as <text>, md or json, or the first table as latex or csv"`
}

// Compare writes how the run in one folder differs from the baseline in another: the scores,
// the paired test, and the examples that broke or were fixed. It writes all that before it returns ErrGateFailed.
func Compare(baselineFolder, folder string, o CompareOptions, writer io.Writer) (warnings []string, _ error) {
	if o.Format == HTML || o.Format.IsFigure() {
		return nil, options.Mistakef("--format %s: use text, md, json, latex or csv", o.Format)
	}
	if err := o.Check(); err != nil {
		return nil, err
	}
	baseline, err := evaluate.ReadRunOrShards(baselineFolder)
	if err != nil {
		return nil, err
	}
	run, err := evaluate.ReadRunOrShards(folder)
	if err != nil {
		return nil, err
	}
	changes, warnings, err := evaluate.CompareRuns(baseline, run, o.CompareOptions)
	if err != nil {
		return nil, err
	}
	tables := []*Table{changesTable(run, changes, o.MaxDrop)}
	var failures []string
	for _, change := range changes {
		tables = append(tables, examplesTable("Broke", change, change.Broken), examplesTable("Fixed", change, change.Fixed))
		moved := "fell"
		if change.Difference.Value > 0 {
			moved = "rose"
		}
		if change.Failed {
			failures = append(failures, fmt.Sprintf("%s of %s %s by %.4g points", change.Metric.Title(), oneLine(change.System.Title()), moved, math.Abs(100*change.Difference.Value)))
		}
	}
	tables = slices.DeleteFunc(tables, func(table *Table) bool { return len(table.Rows) == 0 })
	if o.Format.holdsOneTable() {
		tables = tables[:1]
	}
	if err := WriteTables(writer, cmp.Or(o.Format, Text), tables...); err != nil {
		return warnings, err
	}
	if len(failures) > 0 {
		return warnings, fmt.Errorf("%w: %s, and --max-drop is %g", ErrGateFailed, strings.Join(failures, ", "), *o.MaxDrop)
	}
	return warnings, nil
}

// A changedExample is an example that was fixed or broke, as JSON lists it.
type changedExample struct {
	Index              int              `json:"index"`
	DatabaseID         string           `json:"db_id"`
	Question           string           `json:"question"`
	Gold               string           `json:"gold"`
	BaselinePrediction string           `json:"baseline_prediction"`
	Prediction         string           `json:"prediction"`
	BaselineVerdict    evaluate.Verdict `json:"baseline_verdict"`
	Verdict            evaluate.Verdict `json:"verdict"`
	// Reason is that of the worse answer.
	Reason string `json:"reason"`
}

func changedExamples(change evaluate.Change, positions []int) []changedExample {
	return mapped(positions, func(i int) changedExample {
		before, after := &change.Baseline.Records[i], &change.System.Records[i]
		worse := before
		if _, broke := slices.BinarySearch(change.Broken, i); broke {
			worse = after
		}
		return changedExample{
			after.Index, after.Example.DatabaseID, after.Example.Question, after.Example.Gold,
			before.Prediction, after.Prediction, before.Verdict, after.Verdict, worse.Reason,
		}
	})
}

func changesTable(run *evaluate.Run, changes []evaluate.Change, maxDrop *float64) *Table {
	const digits = 2
	points := func(fraction float64) string {
		return signed(func(value float64) string { return strconv.FormatFloat(value, 'f', digits, 64) }, 100*fraction)
	}
	metric := changes[0].Metric
	table := &Table{
		Name:    "comparison",
		Stubs:   []string{"System", "Baseline"},
		Columns: mapped([]string{"Examples", "Baseline " + metric.Title(), metric.Title(), "Difference", "Fixed", "Broke", "p"}, func(name string) Column { return Column{Name: name} }),
		Legend:  []string{"In brackets: the 95% confidence interval.", "p is that of a two-sided paired test."},
	}
	if maxDrop != nil {
		table.Stubs = append(table.Stubs, "Gate")
	}
	for _, change := range changes {
		difference := change.Difference
		row := Row{
			Names: []string{change.System.Title(), change.Baseline.Title()},
			Cells: []Cell{
				{metric: metricExamples, Text: strconv.Itoa(difference.Count)},
				{metric: "baseline_" + string(change.Metric), Text: percent.Format(100*change.Before, digits)},
				{metric: string(change.Metric), Text: percent.Format(100*change.After, digits)},
				{metric: "difference", Text: points(difference.Value), Low: points(difference.Low), High: points(difference.High)},
				{metric: "fixed", Text: strconv.Itoa(change.Wins)},
				{metric: "broke", Text: strconv.Itoa(change.Losses)},
				{metric: "p", Text: strconv.FormatFloat(change.P, 'g', 4, 64)},
			},
			details: map[string]any{"fixed_examples": changedExamples(change, change.Fixed), "broken_examples": changedExamples(change, change.Broken)},
		}
		labels := map[string]string{
			LabelSystem: change.System.Name, "baseline": change.Baseline.Name,
			LabelDataset: run.Dataset.Name, LabelEngine: string(change.System.Engine), LabelRule: string(run.Rule),
		}
		if maxDrop != nil {
			labels["gate"] = "passed"
			if change.Failed {
				labels["gate"] = "failed"
			}
			row.Names = append(row.Names, labels["gate"])
		}
		for i := range row.Cells {
			row.Cells[i].labels = labels
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func examplesTable(caption string, change evaluate.Change, positions []int) *Table {
	return &Table{
		Caption: caption + ": " + change.System.Title(),
		Stubs:   []string{"Index", "Database", "Was", "Is", "Question", "Reason"},
		Rows: mapped(changedExamples(change, positions), func(example changedExample) Row {
			question := cmp.Or(example.Question, example.Gold)
			return Row{Names: []string{
				strconv.Itoa(example.Index), example.DatabaseID, string(example.BaselineVerdict), string(example.Verdict),
				fmt.Sprintf("%.100s", question), fmt.Sprintf("%.100s", example.Reason),
			}}
		}),
	}
}
