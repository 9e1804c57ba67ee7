package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"textsql/evaluate"
	"textsql/internal/options"
)

// ResultsOptions adds to the tables of Results. None of them changes a run.
type ResultsOptions struct {
	Intervals bool   `option:"intervals,operational" help:"show 95% confidence intervals"`
	Baseline  string `option:"baseline,operational" help:"show each system's difference from this <SYSTEM>, with a paired test"`
	// If By is nil, it is the hardness, difficulty and turn, where the examples have them.
	By Dimensions `option:"by,operational" help:"slice the score by these <DIMENSIONS>: any of hardness, difficulty, database, feature and turn"`
	// Format is for WriteResults, and Text if empty.
	Format Format `option:"format,operational" help:"print the tables as <text> or md, or the first as latex, csv or json"`
}

// Dimensions are ways to slice the examples.
type Dimensions []evaluate.Dimension

// Set adds the dimensions that text names, with commas between them.
func (d *Dimensions) Set(text string) error {
	var given List
	if err := given.Set(text); err != nil {
		return err
	}
	for _, name := range given {
		if !slices.Contains(evaluate.Dimensions, evaluate.Dimension(name)) {
			return fmt.Errorf("use any of %v", evaluate.Dimensions)
		}
		*d = append(*d, evaluate.Dimension(name))
	}
	return nil
}

// Check is for before the scoring, so that a mistake costs no work.
func (o ResultsOptions) Check() error {
	if o.Format == HTML || o.Format.IsFigure() {
		return options.Mistakef("--format %s: write the run with --out, then use 'textsql report'", o.Format)
	}
	return nil
}

// WriteResults writes the Results of one run. LaTeX, CSV and JSON hold only the first table.
func WriteResults(writer io.Writer, run *evaluate.Run, options ResultsOptions) error {
	tables, err := Results(Entries(run), options)
	if err != nil {
		return err
	}
	if options.Format.holdsOneTable() {
		tables = tables[:1]
	}
	return WriteTables(writer, cmp.Or(options.Format, Text), tables...)
}

// Results returns the tables that tell the whole of some entries: every score,
// the count of each verdict and cause, and the main score by slices of the examples.
func Results(entries []*Entry, options ResultsOptions) ([]*Table, error) {
	measured := measuredOf(entries)
	main := string(mainMetric(measured))
	rows := []string{LabelSystem}
	if len(valuesOf(measured, LabelEngine)) > 1 {
		rows = append(rows, LabelEngine)
	}
	var blocks []string
	if len(valuesOf(entries, LabelDataset)) > 1 {
		blocks = []string{LabelDataset}
	}
	var tables []*Table
	add := func(of []*Entry, spec TableSpec) error {
		spec.Rows, spec.Group = rows, blocks
		if spec.Columns == nil {
			spec.Columns = []string{}
		}
		table, err := spec.Build(of)
		tables = append(tables, table)
		return err
	}

	if err := add(entries, TableSpec{Name: "scores", Metrics: slices.Concat(names(evaluate.Metrics), passMetrics(measured), []string{metricSeconds, metricCost}), Intervals: options.Intervals, Baseline: options.Baseline}); err != nil {
		return nil, err
	}
	if len(measured) == 0 {
		return tables, nil
	}
	var details []TableSpec
	if counts := occurring(measured, countedMetrics); len(counts) > 0 {
		details = append(details, TableSpec{Name: "verdicts", Caption: "Verdicts", Metrics: counts})
	}
	if counts := occurring(measured, causeMetrics); len(counts) > 0 {
		details = append(details, TableSpec{Name: "causes", Caption: "Wrong answers by their first difference from the gold", Metrics: counts})
	}
	if slices.ContainsFunc(measured, func(entry *Entry) bool { return len(evaluate.BreakdownScores(entry.Records)) > 0 }) {
		details = append(details, TableSpec{Name: "breakdown", Caption: "Accuracy by part of the query", Metrics: []string{breakdownPrefix + "*"}})
	}
	dimensions := options.By
	if dimensions == nil {
		dimensions = dimensionsOf(measured, evaluate.ByHardness, evaluate.ByDifficulty, evaluate.ByTurn)
	}
	for _, dimension := range names(dimensions) {
		details = append(details, TableSpec{
			Name: "by-" + dimension, Caption: title(main, nil) + " by " + dimension,
			Columns: []string{dimension}, Metrics: []string{main}, Intervals: options.Intervals,
		})
	}
	for _, spec := range details {
		// A system that only links has no verdicts, and no row among those that write SQL.
		shown := slices.DeleteFunc(slices.Clone(measured), func(entry *Entry) bool { return entry.linksOnly && !isLinkMetric(spec.Metrics[0]) })
		if err := add(shown, spec); err != nil {
			return nil, err
		}
		// The first table has said what was measured, and the caption names the metric.
		table := tables[len(tables)-1]
		table.Notes = slices.DeleteFunc(table.Notes, func(note Note) bool { return note.Mark == "" })
		table.Legend = nil
		for _, metric := range spec.Metrics {
			if flag := flagNamed(metric); flag.meaning != "" {
				table.Notes = append(table.Notes, Note{Text: flag.title + ": " + flag.meaning})
			}
		}
		for i := range table.Columns {
			table.Columns[i].Group = ""
		}
		if len(spec.Columns) > 0 && len(table.Columns) > widestSlicing && len(table.Columns) > len(table.Rows) {
			table.transpose(title(spec.Columns[0], nil))
		}
	}
	return tables, nil
}

// widestSlicing is the most slices that are set side by side.
const widestSlicing = 7

// transpose turns the columns into rows under the given stub.
func (t *Table) transpose(stub string) {
	columns := mapped(t.Rows, func(row Row) Column { return Column{row.Group, joinNames(row.Names)} })
	rows := make([]Row, len(t.Columns))
	for i, column := range t.Columns {
		rows[i] = Row{Names: []string{column.Name}, Cells: mapped(t.Rows, func(row Row) Cell { return row.Cells[i] })}
	}
	t.Stubs, t.Columns, t.Rows = []string{stub}, columns, rows
}

// mainMetric is EX, or LFA for sets that have no database, or link F1 where no system writes SQL.
// Dialogues without a database go by EM, as their benchmarks do.
func mainMetric(entries []*Entry) evaluate.Metric {
	metrics := []evaluate.Metric{evaluate.EX, evaluate.LFA, evaluate.LinkF1}
	if slices.ContainsFunc(entries, func(entry *Entry) bool { return len(entry.Records) > 0 && entry.Records[0].Example.Turn > 0 }) {
		metrics = slices.Insert(metrics, 1, evaluate.EM)
	}
	for _, metric := range metrics {
		if anyHas(entries, string(metric)) {
			return metric
		}
	}
	return evaluate.EX
}

// dimensionsOf keeps the candidates along which some run's examples differ.
func dimensionsOf(measured []*Entry, candidates ...evaluate.Dimension) []evaluate.Dimension {
	runs := groupBy(measured, func(entry *Entry) *evaluate.Run { return entry.Run })
	return slices.DeleteFunc(slices.Clone(candidates), func(dimension evaluate.Dimension) bool {
		return !slices.ContainsFunc(runs, func(run []*Entry) bool { return differAlong(dimension, run[0].Records) })
	})
}

// differAlong slices a few records at a time, since slicing copies them.
func differAlong(dimension evaluate.Dimension, records []evaluate.Record) bool {
	seen := map[string]bool{}
	for chunk := range slices.Chunk(records, 256) {
		for _, slice := range evaluate.SliceBy(dimension, chunk) {
			seen[slice.Name] = true
		}
		if len(seen) > 1 {
			return true
		}
	}
	return false
}
