package reports

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"textsql/evaluate"
	"textsql/internal/atomicfile"
	"textsql/internal/options"
)

// Options says what Write makes. The zero value gives the usual table as text.
type Options struct {
	// If Format is empty, it follows Out's extension. An Out without one is a folder.
	Format Format `option:"format" help:"text, md, latex, csv, json or html; for a figure svg, pdf or png"`
	Out    string `option:"out,operational" help:"write to this file or folder, not to stdout"`
	Table  TableSpec
	// Figure takes the table's metrics, filter and titles where it has none.
	Figure   FigureSpec
	Reported []string `option:"reported,input" help:"add the published figures of this YAML <FILE>, marked as reported"`
	Logs     []string `option:"log,input" help:"a JSON Lines <FILE> of train or bootstrap, for the loss and coverage figures"`
}

func (o Options) toStandardOutput() bool {
	return o.Out == "" || o.Out == "-" || atomicfile.LinksTo(o.Out, os.Stdout)
}

// destination returns the file to write and its format. The path is empty for
// stdout, and the format is empty for a whole folder.
func (o Options) destination() (path string, format Format, err error) {
	info, statErr := os.Stat(o.Out)
	folder := strings.HasSuffix(o.Out, "/") || (statErr == nil && info.IsDir())
	implied, known := FormatOf(o.Out)
	switch {
	case o.Format != "":
		format = o.Format
	case known && !folder:
		format = implied
	case o.Figure.Kind != "":
		format = SVG
	case o.toStandardOutput():
		format = Text
	}
	if isFigure := o.Figure.Kind != ""; isFigure && !format.IsFigure() {
		return "", "", options.Mistakef("a figure is written as svg, pdf or png, not %s", format)
	} else if !isFigure && format.IsFigure() {
		return "", "", options.Mistakef("%s holds a figure: choose one with --figure", format)
	}
	if o.Out == "" && (format == PDF || format == PNG) {
		return "", "", options.Mistakef("%s needs --out", format)
	}
	if folder && format != "" {
		return filepath.Join(o.Out, cmp.Or(o.Figure.Kind, "report")+format.Extension()), format, nil
	}
	return o.Out, format, nil
}

func (o Options) check(folders []string) error {
	if len(folders)+len(o.Reported)+len(o.Logs) == 0 {
		return options.Mistakef("name at least one folder written by eval --out")
	}
	err := o.Table.Check()
	if o.Figure.Kind != "" {
		err = cmp.Or(err, o.figureSpec().Check())
	} else if o.Figure.X != "" || o.Figure.Series != nil {
		return options.Mistakef("--x and --series need --figure")
	}
	if err != nil {
		return options.Mistake{Err: err}
	}
	return nil
}

// inputs lists what a report is made from, down to the questions, databases and predictions of its runs.
func (o Options) inputs(folders []string, runs []*evaluate.Run) []string {
	paths := slices.Concat(o.Reported, o.Logs)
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

func (o Options) read(runs []*evaluate.Run) ([]*Entry, []*Log, error) {
	reported, err := ReadReported(o.Reported...)
	if err != nil {
		return nil, nil, err
	}
	logs := make([]*Log, len(o.Logs))
	for i, path := range o.Logs {
		name := strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "/log")
		if logs[i], err = ReadLog(path, map[string]string{LabelSystem: name}); err != nil {
			return nil, nil, err
		}
	}
	return append(reported, Entries(runs...)...), logs, nil
}

// Write makes a table, a figure or a whole report from run folders. It writes to stdout unless
// Out is set, and never over one of its inputs. If it writes a folder, it returns its path.
func Write(ctx context.Context, folders []string, o Options, stdout io.Writer) (folder string, _ error) {
	path, format, err := o.destination()
	if err = cmp.Or(err, o.check(folders)); err != nil {
		return "", err
	}
	runs, err := evaluate.ReadRuns(folders...)
	if err != nil {
		return "", err
	}
	if err := atomicfile.CheckNotInput(path, o.inputs(folders, runs)...); err != nil {
		return "", err
	}
	entries, logs, err := o.read(runs)
	if err != nil {
		return "", err
	}

	var write func(io.Writer) error
	switch {
	case format.IsFigure():
		figure, err := o.figureSpec().Build(entries, logs)
		if err != nil {
			return "", err
		}
		write = func(writer io.Writer) error { return figure.Write(writer, format) }
	case format == HTML, format == "":
		report, err := Standard(entries, logs, o.Table)
		if err != nil {
			return "", err
		}
		if format == "" {
			return path, report.WriteFolder(ctx, path)
		}
		write = report.WriteHTML
	default:
		table, err := o.Table.Build(entries)
		if err != nil {
			return "", err
		}
		write = func(writer io.Writer) error { return WriteTables(writer, format, table) }
	}
	if path == o.Out && o.toStandardOutput() {
		return "", write(stdout)
	}
	return "", atomicfile.Write(path, write)
}

func (o Options) figureSpec() FigureSpec {
	figure := o.Figure
	if figure.Metrics == nil {
		figure.Metrics = o.Table.Metrics
	}
	if figure.Where == nil {
		figure.Where = o.Table.Where
	}
	if figure.Titles == nil {
		figure.Titles = o.Table.Titles
	}
	return figure
}
