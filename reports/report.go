package reports

import (
	"cmp"
	"slices"
	"strings"

	"textsql/evaluate"
)

// A Report is tables and figures, with the entries whose examples its page shows.
type Report struct {
	Title   string
	Entries []*Entry
	Tables  []*Table
	Figures []*Figure
}

// Standard returns the report that suits any entries: a leaderboard shaped by
// lead, the verdicts, the slices, and each figure that there is data for.
func Standard(entries []*Entry, logs []*Log, lead TableSpec) (*Report, error) {
	chosen := lead.Where.narrowed(entries)
	main := string(mainMetric(chosen))
	if lead.Sort == "" && len(lead.Metrics) == 0 && anyHas(chosen, main) {
		lead.Sort = main
	}
	if lead.Caption == "" {
		lead.Caption = "Leaderboard"
	}
	lead.Name = "results"
	leaderboard, err := lead.Build(entries)
	if err != nil {
		return nil, err
	}
	measured := measuredOf(chosen)
	slices.SortStableFunc(measured, func(a, b *Entry) int {
		first, _ := a.score(main)
		second, _ := b.score(main)
		return cmp.Compare(second, first)
	})
	report := &Report{Entries: measured, Tables: []*Table{leaderboard}}
	datasets := valuesOf(measuredOf(chosen), LabelDataset)
	for _, name := range datasets {
		own := slices.DeleteFunc(slices.Clone(measured), func(entry *Entry) bool { return entry.Labels[LabelDataset] != name })
		part, err := detailsOf(own)
		if err != nil {
			return nil, err
		}
		if len(datasets) > 1 {
			part.rename(name)
		}
		report.Tables, report.Figures = append(report.Tables, part.Tables...), append(report.Figures, part.Figures...)
	}
	for _, spec := range []FigureSpec{{Kind: Loss, Caption: "Training loss"}, {Kind: Coverage, Caption: "Coverage by round"}} {
		// The only error is that no log has the figure's fields.
		if figure, err := spec.Build(nil, logs); err == nil {
			report.Figures = append(report.Figures, figure)
		}
	}
	report.Title = "Results on " + joinNames(datasets)
	for _, label := range names(evaluate.Dimensions) {
		if values := lead.Where[label]; values != nil {
			report.Title += ", " + label + " " + strings.Join(values, " or ")
		}
	}
	return report, nil
}

// detailsOf returns the slices and figures of the entries of one data set.
func detailsOf(entries []*Entry) (*Report, error) {
	tables, err := Results(entries, ResultsOptions{By: dimensionsOf(entries, evaluate.Dimensions...)})
	if err != nil {
		return nil, err
	}
	report := &Report{Tables: tables[1:]}
	main := mainMetric(entries).Title()
	specs := []FigureSpec{{Name: "scores", Kind: Bars, Caption: main + " by system"}}
	if len(valuesOf(entries, LabelEngine)) > 1 {
		specs = []FigureSpec{{Name: "by-engine", Kind: Bars, X: LabelEngine, Caption: main + " by engine"}}
		if len(valuesOf(entries, LabelSystem)) > len(palette) {
			specs[0].X, specs[0].Series = LabelSystem, List{LabelEngine}
		}
	}
	if len(entries) <= len(palette) {
		for _, grade := range names(dimensionsOf(entries, evaluate.ByHardness, evaluate.ByDifficulty, evaluate.ByTurn)) {
			grades := mapped(evaluate.SliceBy(evaluate.Dimension(grade), entries[0].Records), func(slice evaluate.Slice) string { return slice.Name })
			specs = append(specs, FigureSpec{Name: "by-" + grade, Kind: Bars, X: grade, Where: Filter{grade: grades}, Caption: main + " by " + grade})
		}
	}
	if anyHas(entries, string(evaluate.ROCAUC)) {
		specs = append(specs,
			FigureSpec{Kind: ROC, Caption: "Schema linking: ROC curve"},
			FigureSpec{Kind: PR, Caption: "Schema linking: precision and recall"},
			FigureSpec{Kind: Threshold, Caption: "Schema linking by threshold"})
	}
	// Each system draws three lines.
	if count := len(having(entries, string(evaluate.EXVote))); count > 0 && 3*count <= 2*len(palette) {
		specs = append(specs, FigureSpec{Kind: Candidates, Caption: "EX by the number of candidates"})
	}
	if len(having(having(entries, metricCost), string(mainMetric(entries)))) > 1 {
		specs = append(specs, FigureSpec{Kind: Cost, Caption: main + " against cost"})
	}
	for _, spec := range specs {
		shown := entries
		if spec.Kind == Bars {
			shown = having(entries, string(mainMetric(entries)))
		}
		figure, err := spec.Build(shown, nil)
		if err != nil {
			return nil, err
		}
		report.Figures = append(report.Figures, figure)
	}
	return report, nil
}

// rename says in each name and caption which data set it is about.
func (r *Report) rename(dataset string) {
	for _, table := range r.Tables {
		table.Name, table.Caption = dataset+"-"+table.Name, dataset+": "+table.Caption
	}
	for _, figure := range r.Figures {
		figure.Name, figure.Caption = dataset+"-"+figure.Name, dataset+": "+figure.Caption
	}
}
