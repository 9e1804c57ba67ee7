package reports

import (
	"slices"
	"testing"

	"textsql/evaluate"
	"textsql/evaluate/cause"
)

func runWithCauses() *evaluate.Run {
	run := newRun("dev", "a:10000", "right:11111", "unexplained:00111")
	for i, found := range []cause.Cause{cause.Values, cause.Tables, cause.Values, cause.Values} {
		run.Systems[0].Records[i+1].Cause = found
	}
	return run
}

func TestTheTableOfCauses(t *testing.T) {
	tables := must(Results(Entries(runWithCauses()), ResultsOptions{}))(t)
	table := tables[slices.IndexFunc(tables, func(table *Table) bool { return table.Name == "causes" })]
	if got := mapped(table.Columns, func(column Column) string { return column.Name }); !slices.Equal(got, []string{"Tables", "Values"}) {
		t.Errorf("the columns are %q", got)
	}
	for i, want := range [][]string{{"1", "3"}, {"0", "0"}, {absent, absent}} {
		if got := mapped(table.Rows[i].Cells, func(cell Cell) string { return cell.Text }); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", table.Rows[i].Names, got, want)
		}
	}
}

func TestThePageFiltersByCause(t *testing.T) {
	wantSeen(t, must(Standard(Entries(runWithCauses()), nil, TableSpec{}))(t), "causes", map[string]string{
		"counts": "1|3",
		"chosen": "3 of 5 examples",
		"facts":  "Reason: the rows differ|Cause: values: it differs in a constant.",
		"all":    "5 of 5 examples",
	})
}

func TestTheCostFigure(t *testing.T) {
	run := newRun("dev", "cheap:1000", "dear:1110", "unknown:1111")
	for s, price := range []float64{0.000002, 0.004} {
		for i := range run.Systems[s].Records {
			run.Systems[s].Records[i].Price = price
		}
	}
	figure := must(FigureSpec{Kind: Cost}.Build(Entries(run), nil))(t)
	got := mapped(figure.panels[0].series, func(line series) point { return line.points[0] })
	if want := []point{{x: 0.002, y: 25}, {x: 4, y: 75}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	wantAll(t, figure.Notes[len(figure.Notes)-1].Text, "Left out", "1 result")
	table := must(TableSpec{Metrics: List{metricCost}}.Build(Entries(run)))(t)
	if text := table.Rows[0].Cells[0].Text; text != "0.0020" {
		t.Errorf("the cheapest costs %s", text)
	}
}

func TestFreeAnswersLowerTheCost(t *testing.T) {
	run := newRun("dev", "cached:1111")
	run.Systems[0].Records[0].Price = 0.004
	run.Systems[0].Records[1].Free = true
	if cost, _ := Entries(run)[0].score(metricCost); cost != 2 {
		t.Errorf("a paid answer, a free one and two unknown cost %v", cost)
	}
}

func TestAFamilyOfMetricsIsKnownBeforeAnyRun(t *testing.T) {
	if CheckMetric("cause.*") != nil || CheckMetric("reason.*") == nil {
		t.Errorf("got %v and %v", CheckMetric("cause.*"), CheckMetric("reason.*"))
	}
}

func TestResultFilesAndQueriesShareAColumn(t *testing.T) {
	run := newRun("dev", "files:10", "queries:11")
	run.Rule = evaluate.Spider2
	run.Systems[0].Engine = ""
	table := must(TableSpec{Metrics: List{"ex"}}.Build(Entries(run)))(t)
	if len(table.Columns) != 1 {
		t.Errorf("the columns are %v", table.Columns)
	}
	wantAll(t, table.Notes[0].Text, "on result files and SQLite")
}
