package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"textsql/evaluate"
	"textsql/internal/atomicfile"
	"textsql/reports"
)

func init() { commands = append(commands, reportCommand) }

type reportFlags struct {
	table                 reports.TableSpec
	figure                reports.FigureSpec
	format, out           string
	where, reported, logs []string
	digits                int
}

func reportCommand() *cobra.Command {
	var f reportFlags
	command := &cobra.Command{
		Use:   "report RUN...",
		Short: "Make tables, figures and an HTML report from folders written by eval --out",
		Long: `Make tables, figures and an HTML report from folders written by eval --out.

Every result has the labels system, dataset, engine and rule, and those in its
file's name: ours,seed=2.sql is the system "ours" with seed 2. The examples can be
sliced by hardness, difficulty, database, feature and turn as if those were labels.
Results that differ only in their seed are averaged.

The format follows --out's extension. An --out without one is a folder, which gets
the HTML report with every table and figure in every format.`,
		Example: `  textsql report runs/spider
  textsql report runs/spider runs/bird --metrics ex --out table.tex
  textsql report runs/spider --columns hardness --metrics ex --baseline DINSQL --format md
  textsql report runs/spider --figure roc --out roc.pdf
  textsql report runs/spider --out report.html`,
		RunE: f.run,
	}
	flags := command.Flags()
	list := func(target *reports.List, name, usage string) {
		flags.StringSliceVar((*[]string)(target), name, nil, usage)
	}
	flags.StringVar(&f.format, "format", "", "text, md, latex, csv or html; for a figure svg, pdf or png")
	flags.StringVar(&f.out, "out", "", "write to this file or folder, not to stdout")
	list(&f.table.Rows, "rows", "the `LABELS` of the rows (default system)")
	list(&f.table.Columns, "columns", "the `LABELS` of the columns (default: dataset, engine and rule where they differ)")
	list(&f.table.Group, "group", "cut the rows into blocks by these `LABELS`, each with its own best")
	list(&f.table.Metrics, "metrics", "the `METRICS` to show (default ex,ex_strict,ex_witness,em,lfa,roc_auc,pr_auc)")
	flags.StringArrayVar(&f.where, "where", nil, "keep the results with `LABEL=VALUE`; repeat it to allow more values, in that order")
	flags.StringVar(&f.table.Baseline, "baseline", "", "show differences from the row of this `NAME`, with a paired test")
	flags.BoolVar(&f.table.Intervals, "intervals", false, "show 95% confidence intervals")
	flags.BoolVar(&f.table.Average, "average", false, "add the mean over each metric's columns")
	flags.StringVar(&f.table.Sort, "sort", "", "order the rows by this `METRIC`, the best first")
	flags.IntVar(&f.digits, "digits", 1, "the decimals of a percentage")
	flags.StringVar(&f.table.Rank, "rank", reports.RankMeasured, "which numbers compete for bold: measured, all or none")
	flags.StringVar(&f.table.Caption, "caption", "", "the table's caption")
	flags.StringVar(&f.table.Name, "label", "", "the LaTeX label, after tab: (default: from the caption)")
	flags.StringToStringVar(&f.table.Titles, "title", nil, "change a heading, as `NAME=TEXT`")
	flags.StringArrayVar(&f.reported, "reported", nil, "add the published figures of this YAML `FILE`, marked as reported")
	flags.StringVar(&f.figure.Kind, "figure", "", "draw a figure of this `KIND`: "+strings.Join(reports.FigureKinds, ", "))
	flags.StringVar(&f.figure.X, "x", "", "the `LABEL` along a figure's axis (default system)")
	list(&f.figure.Series, "series", "the `LABELS` that tell a figure's bars or lines apart")
	flags.StringArrayVar(&f.logs, "log", nil, "a JSON Lines `FILE` of train or bootstrap, for the loss and coverage figures")
	return command
}

// destination returns the file to write and its format. The path is empty for
// stdout, and the format is empty for a whole folder.
func (f *reportFlags) destination() (path string, format reports.Format, err error) {
	info, statErr := os.Stat(f.out)
	folder := strings.HasSuffix(f.out, "/") || (statErr == nil && info.IsDir())
	implied, known := reports.FormatOf(f.out)
	switch {
	case f.format != "":
		if format, err = reports.ParseFormat(f.format); err != nil {
			return "", "", usageError{err}
		}
	case known && !folder:
		format = implied
	case f.figure.Kind != "":
		format = reports.SVG
	case isStandardOutput(f.out):
		format = reports.Text
	}
	if isFigure := f.figure.Kind != ""; isFigure && !format.IsFigure() {
		return "", "", usageErrorf("a figure is written as svg, pdf or png, not %s", format)
	} else if !isFigure && format.IsFigure() {
		return "", "", usageErrorf("%s holds a figure: choose one with --figure", format)
	}
	if f.out == "" && (format == reports.PDF || format == reports.PNG) {
		return "", "", usageErrorf("%s needs --out", format)
	}
	if folder && format != "" {
		return filepath.Join(f.out, cmp.Or(f.figure.Kind, "report")+format.Extension()), format, nil
	}
	return f.out, format, nil
}

// completeSpecs carries the flags into the specs, and checks them.
func (f *reportFlags) completeSpecs(folders []string) error {
	if len(folders)+len(f.reported)+len(f.logs) == 0 {
		return usageErrorf("name at least one folder written by eval --out")
	}
	f.table.Where, f.table.Digits = reports.Filter{}, &f.digits
	for _, condition := range f.where {
		label, value, found := strings.Cut(condition, "=")
		if !found {
			return usageErrorf("--where %s: write LABEL=VALUE", condition)
		}
		f.table.Where[label] = append(f.table.Where[label], value)
	}
	f.figure.Metrics, f.figure.Where, f.figure.Titles = f.table.Metrics, f.table.Where, f.table.Titles
	err := f.table.Check()
	if f.figure.Kind != "" {
		err = cmp.Or(err, f.figure.Check())
	} else if f.figure.X != "" || f.figure.Series != nil {
		return usageErrorf("--x and --series need --figure")
	}
	if err != nil {
		return usageError{err}
	}
	return nil
}

// inputs lists what a report is made from, down to the questions, databases and predictions of its runs.
func (f *reportFlags) inputs(folders []string, runs []*evaluate.Run) []string {
	paths := slices.Concat(f.reported, f.logs)
	for _, folder := range folders {
		paths = append(paths, evaluate.RunFiles(folder)...)
	}
	for _, run := range runs {
		for _, input := range run.Provenance.Inputs {
			paths = append(paths, input.Path)
		}
	}
	return paths
}

func (f *reportFlags) read(runs []*evaluate.Run) ([]*reports.Entry, []*reports.Log, error) {
	reported, err := reports.ReadReported(f.reported...)
	if err != nil {
		return nil, nil, err
	}
	logs := make([]*reports.Log, len(f.logs))
	for i, path := range f.logs {
		name := strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "/log")
		if logs[i], err = reports.ReadLog(path, map[string]string{reports.LabelSystem: name}); err != nil {
			return nil, nil, err
		}
	}
	return append(reported, reports.Entries(runs...)...), logs, nil
}

func (f *reportFlags) run(command *cobra.Command, folders []string) error {
	path, format, err := f.destination()
	if err = cmp.Or(err, f.completeSpecs(folders)); err != nil {
		return err
	}
	runs, err := evaluate.ReadRuns(folders...)
	if err != nil {
		return err
	}
	if err := atomicfile.CheckNotInput(path, f.inputs(folders, runs)...); err != nil {
		return err
	}
	entries, logs, err := f.read(runs)
	if err != nil {
		return err
	}

	var write func(io.Writer) error
	switch {
	case format.IsFigure():
		figure, err := f.figure.Build(entries, logs)
		if err != nil {
			return err
		}
		write = func(writer io.Writer) error { return figure.Write(writer, format) }
	case format == reports.HTML, format == "":
		report, err := reports.Standard(entries, logs, f.table)
		if err != nil {
			return err
		}
		if format == "" {
			if err := report.WriteFolder(command.Context(), path); err != nil {
				return err
			}
			// An extension that stands for no format, such as .xlsx, also comes here.
			fmt.Fprintf(command.ErrOrStderr(), "Wrote the folder %s: %s, tables/ and figures/\n", path, reports.PageFile)
			return nil
		}
		write = report.WriteHTML
	default:
		table, err := f.table.Build(entries)
		if err != nil {
			return err
		}
		write = func(writer io.Writer) error { return reports.WriteTables(writer, format, table) }
	}
	return writeOutput(command, path, write)
}
