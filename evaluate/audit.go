package evaluate

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/hashkey"
	"textsql/sqlparse"
)

// A Flaw is a way in which an example fails to judge a prediction.
type Flaw string

// The flaws that Audit looks for.
const (
	FailingGold        Flaw = "gold_error"
	FailingAlternative Flaw = "alternative_error"
	Clock              Flaw = "clock"
	Chance             Flaw = "chance"
	Unordered          Flaw = "unordered"
	EmptyResult        Flaw = "empty"
	CutTie             Flaw = "tie"
	NumbersAsText      Flaw = "text_sort"
	RepeatedID         Flaw = "repeated_id"
	RepeatedQuestion   Flaw = "repeated_question"
	Overlap            Flaw = "overlap"
)

// Flaws lists every flaw, in the order of display.
var Flaws = slices.Concat(databaseFlaws, []Flaw{Clock, Chance, Unordered, RepeatedID, RepeatedQuestion, Overlap})

// databaseFlaws are found by running a gold.
var databaseFlaws = []Flaw{FailingGold, FailingAlternative, EmptyResult, CutTie, NumbersAsText}

// A Finding is one flaw of one example.
type Finding struct {
	Index      int    `json:"index"`
	DatabaseID string `json:"db_id"`
	Kind       Flaw   `json:"kind"`
	Detail     string `json:"detail"`
}

// An AuditReport holds the findings in the order of the examples.
type AuditReport struct {
	Examples int
	// NotRun counts the golds whose database is missing. They get only the checks of their text.
	NotRun   int
	Findings []Finding
	// Unchecked lists the flaws that no example was checked for.
	Unchecked []Flaw
}

// AuditOptions says what AuditFiles compares a dataset with, and how long a gold may run.
type AuditOptions struct {
	Against []string `option:"against,input" help:"another split's <file>, to find the overlap with (repeatable)"`
	Limits  engine.Limits
}

// AuditFiles is Audit with the other splits given by their files.
func AuditFiles(ctx context.Context, source *ingest.Source, options AuditOptions) (*AuditReport, error) {
	others, err := openOthers(ctx, options.Against, source.Options())
	defer closeSources(others)
	if err != nil {
		return nil, err
	}
	return Audit(ctx, source, others, options.Limits)
}

// Audit examines the selected examples, and their overlap with other splits.
func Audit(ctx context.Context, source *ingest.Source, others []*ingest.Source, limits engine.Limits) (*AuditReport, error) {
	against, err := newOverlapIndex(others)
	if err != nil {
		return nil, err
	}
	report, earlier := &AuditReport{}, repeats{wanted: Flaws}
	x := &examination{source: source, wanted: Flaws, limits: limits, against: against, goldsMayBeResults: source.Benchmark == dataset.Spider2}
	for e, err := range x.rows(ctx) {
		if err != nil {
			return nil, err
		}
		report.Examples++
		if e.notRun {
			report.NotRun++
		}
		database := hashkey.Quick(strings.ToLower(e.DatabaseID))
		report.Findings = append(append(report.Findings, earlier.find(e, 0, database)...), e.findings...)
		earlier.add(e, 0, database)
	}
	if report.NotRun == report.Examples {
		report.Unchecked = slices.Clone(databaseFlaws)
	}
	if len(others) == 0 {
		report.Unchecked = append(report.Unchecked, Overlap)
	}
	return report, nil
}

func finding(example dataset.Example, kind Flaw, format string, arguments ...any) Finding {
	return Finding{example.Index, example.DatabaseID, kind, fmt.Sprintf(format, arguments...)}
}

// ofGold says which of several golds a detail is about.
func ofGold(example dataset.Example, position int, detail string) string {
	if count := len(example.Golds()); count > 1 {
		return fmt.Sprintf("gold %d of %d: %s", position+1, count, detail)
	}
	return detail
}

// addOnce adds a finding, unless an earlier gold of the example has one of its kind.
func addOnce(findings []Finding, example dataset.Example, position int, kind Flaw, detail string) []Finding {
	if detail == "" || slices.ContainsFunc(findings, func(found Finding) bool { return found.Kind == kind }) {
		return findings
	}
	return append(findings, finding(example, kind, "%s", ofGold(example, position, detail)))
}

func findInText(example dataset.Example, dialect dataset.Dialect) (findings []Finding) {
	for position, sql := range example.Golds() {
		flaws := textFlaws(sql, dialect)
		for _, kind := range Flaws {
			findings = addOnce(findings, example, position, kind, flaws[kind])
		}
	}
	return findings
}

// An auditor examines the golds of one database.
type auditor struct {
	judge    Judge
	database engine.Database
	// schema is nil where neither ties nor numbers as text are looked for.
	schema *dataset.Schema
	// misordered maps a *dataset.Column to what misorder returned for it.
	misordered sync.Map
}

// A describedDatabase spares each search for ties from reading the schema again.
type describedDatabase struct {
	engine.Database
	schema *dataset.Schema
}

func (d describedDatabase) Schema(context.Context) (*dataset.Schema, error) { return d.schema, nil }

func (a *auditor) examine(ctx context.Context, e *examined) error {
	example := e.Example
	golds := example.Golds()
	gold, err := a.judge.Gold(ctx, a.database, golds...)
	if err != nil {
		return err
	}
	if gold.Result == nil {
		e.findings = append(e.findings, finding(example, FailingGold, "%s", gold.Failure))
	} else {
		e.sound = gold.first().position
	}
	for position := range gold.references {
		reference, err := gold.reference(ctx, position)
		switch {
		case err != nil:
			return err
		case reference.failure == nil:
			flaws, err := a.flaws(ctx, reference.execution)
			if err != nil {
				return err
			}
			for _, kind := range databaseFlaws {
				e.findings = addOnce(e.findings, example, position, kind, flaws[kind])
			}
		case len(golds) > 1:
			detail := reference.failed().Reason + ", in " + shorten(reference.sql, cellLength)
			e.findings = append(e.findings, finding(example, FailingAlternative, "%s", ofGold(example, position, detail)))
		}
	}
	return nil
}

// flaws describes those of a gold that runs.
func (a *auditor) flaws(ctx context.Context, gold execution) (flaws map[Flaw]string, err error) {
	flaws = map[Flaw]string{EmptyResult: emptiness(gold, a.database.Dialect())}
	if a.schema == nil {
		return flaws, nil
	}
	query, unreadable := sqlparse.Parse(gold.sql, a.database.Dialect())
	if unreadable == nil {
		unreadable = sqlparse.ResolveAccepted(query, a.schema, a.database.Dialect())
	}
	if unreadable != nil {
		return flaws, nil //nolint:nilerr // the engine ran it, so the gold is not at fault
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		if err == nil && flaws[CutTie] == "" {
			flaws[CutTie], err = a.cutTie(ctx, query, node)
		}
		if err == nil && flaws[NumbersAsText] == "" {
			flaws[NumbersAsText], err = a.numbersAsText(ctx, node)
		}
		return err == nil
	})
	return flaws, err
}

// emptiness describes a result that a query gives when it finds nothing.
func emptiness(gold execution, dialect dataset.Dialect) string {
	isCount := func(token sqlparse.Token) bool { return token.Is("count") || token.Is("count_big") || token.Is("sum") }
	switch rows := gold.result.Rows; {
	case len(rows) == 0:
		return "the gold returns no rows"
	case HasContent(gold.result):
	case !slices.ContainsFunc(rows[0], func(cell dataset.Value) bool { return cell != nil }):
		return "the gold returns only NULL"
	case slices.ContainsFunc(tokenize(gold.sql, dialect), isCount):
		return "the gold returns a count of 0"
	}
	return ""
}

// numbersAsText describes a sort, an extreme or an inequality on a text column that holds numbers.
func (a *auditor) numbersAsText(ctx context.Context, node sqlparse.Node) (string, error) {
	var operand sqlparse.Expression
	switch node := node.(type) {
	case *sqlparse.Ordering:
		operand = node.Expression
	case *sqlparse.Between:
		operand = node.Operand
	case *sqlparse.Call:
		if isExtreme(node) {
			operand = node.Arguments[0]
		}
	case *sqlparse.Binary:
		if node.Operator.IsComparison() && node.Operator != sqlparse.Equal && node.Operator != sqlparse.NotEqual {
			operand = node.Left
		}
	}
	column, ok := operand.(*sqlparse.Column)
	if ok && column.Target.Relation == nil && column.Target.Item != nil {
		column, ok = column.Target.Item.Expression.(*sqlparse.Column)
	}
	if !ok || column.Target.Declaration() == nil {
		return "", nil
	}
	if known, ok := a.misordered.Load(column.Target.Declaration()); ok {
		return known.(string), nil
	}
	detail, err := a.misorder(ctx, column.Target.Relation.Table, column.Target.Declaration())
	a.misordered.Store(column.Target.Declaration(), detail)
	return detail, err
}

// misorder names two numbers that a column sorts the wrong way round, if most of its values are numbers.
func (a *auditor) misorder(ctx context.Context, table *dataset.Table, column *dataset.Column) (string, error) {
	if affinity := dataset.AffinityOf(column.Type); affinity != dataset.Text && affinity != dataset.Blob {
		return "", nil
	}
	dialect := a.database.Dialect()
	sorted, err := a.judge.run(ctx, a.database, "SELECT DISTINCT "+engine.QuoteName(dialect, column.Name)+" FROM "+engine.QuoteTable(dialect, table)+" ORDER BY 1")
	if err != nil || sorted.failure != nil {
		return "", err //nolint:nilerr // a column too large to read is not judged
	}
	detail, numbers, previous, highest := "", 0, "", 0.0
	for _, cells := range sorted.result.Rows {
		text, _ := cells[0].(string)
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			continue
		}
		if numbers++; numbers > 1 && number < highest && detail == "" {
			detail = fmt.Sprintf("%s.%s holds numbers as text, so %s comes before %s", table.FullName(), column.Name, literal(previous), literal(text))
		}
		previous, highest = text, number
	}
	if numbers*2 <= len(sorted.result.Rows) {
		return "", nil
	}
	return detail, nil
}
