package evaluate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/internal/heap"
	"textsql/internal/jsonlines"
	"textsql/internal/options"
	"textsql/internal/progress"
	"textsql/sqlparse"
)

// The reasons for which only Prepare drops an example.
const (
	// Duplicate is the same question and gold on the same database as an example that is kept.
	Duplicate Flaw = "duplicate"
	// NoQuestion is always dropped, since nothing can be trained on it.
	NoQuestion Flaw = "no_question"
)

// The files that Prepare writes.
const (
	TrainFile      = "train.jsonl"
	ValidationFile = "validation.jsonl"
	DroppedFile    = "dropped.jsonl"
)

// usualDrops are in the order in which one is chosen as the reason.
var usualDrops = []Flaw{FailingGold, Overlap, Duplicate}

// DefaultValidationShare is what the command line holds out.
const DefaultValidationShare = 0.05

// PrepareOptions say which examples Prepare keeps, and where it writes them.
type PrepareOptions struct {
	Out     string   `option:"out,operational" help:"the <folder> to write"`
	Against []string `option:"against,input" help:"a test set's <file>, whose examples must not be trained on (repeatable)"`
	// Drop holds lists of kinds, with commas between. It adds to the usual three, unless it names one of them or "none".
	Drop            []string `option:"drop" help:"the <kinds> to drop, with commas between; audit's kinds add to gold_error,duplicate,overlap, and a list with one of those, or none, replaces them"`
	ValidationShare float64  `option:"validation-share" help:"hold out about this <share> of the examples, as whole databases"`
	Dataset         ingest.Options
	Limits          engine.Limits
	// Progress shows a bar if it is a terminal.
	Progress io.Writer
}

// drops returns the kinds to drop, in the order in which one is chosen as the reason.
func (o PrepareOptions) drops() ([]Flaw, error) {
	known := slices.Concat(usualDrops, slices.DeleteFunc(slices.Clone(Flaws), func(kind Flaw) bool { return slices.Contains(usualDrops, kind) }))
	var asked []Flaw
	replaces := false
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(strings.Join(o.Drop, ",")), ",", " ")) {
		if name != "none" && !slices.Contains(known, Flaw(name)) {
			return nil, options.Mistakef("--drop has no kind %q; it has %s and none", name, strings.ReplaceAll(strings.Trim(fmt.Sprint(known), "[]"), " ", ", "))
		}
		replaces = replaces || name == "none" || slices.Contains(usualDrops, Flaw(name))
		asked = append(asked, Flaw(name))
	}
	if !replaces {
		asked = append(asked, usualDrops...)
	}
	return append([]Flaw{NoQuestion}, slices.DeleteFunc(known, func(kind Flaw) bool { return !slices.Contains(asked, kind) })...), nil
}

// Check refuses options that Prepare cannot follow.
func (o PrepareOptions) Check() error {
	if o.Out == "" {
		return options.Mistakef("--out is needed")
	}
	if !(0 <= o.ValidationShare && o.ValidationShare < 1) {
		return options.Mistakef("--validation-share must be at least 0 and below 1, such as 0.1")
	}
	_, err := o.drops()
	return err
}

// A Dropped is a line of DroppedFile.
type Dropped struct {
	// Source is the data set's path as it was given, and Index the example's position there.
	Source string `json:"source"`
	Index  int    `json:"index"`
	Reason Flaw   `json:"reason"`
	Detail string `json:"detail"`
}

// A DropCount says how many examples were dropped for one reason.
type DropCount struct {
	Reason Flaw
	Count  int
}

// A Part counts what one of the two data sets holds.
type Part struct{ Examples, Databases int }

// A PrepareSummary counts what Prepare did.
type PrepareSummary struct {
	Read int
	// Dropped has every kind that was looked for.
	Dropped           []DropCount
	Train, Validation Part
	// Features counts the kept golds that use each construct of SQL.
	Features map[string]int
	Warnings []string
}

// A preparation is a Prepare under way.
type preparation struct {
	PrepareOptions
	kinds   []Flaw
	sources []*ingest.Source
	join    *ingest.Join
	against *overlapIndex
	earlier repeats
	kept    []keptExample
	notRun  int
	summary PrepareSummary
}

// prepareMemory leaves room under 1 GB for SQLite's own.
const prepareMemory = 700 << 20

// Prepare joins the data sets at paths into one for training and one for validation, without the
// examples that the options drop. It streams the examples, and keeps a few numbers of each.
func Prepare(ctx context.Context, paths []string, o PrepareOptions) (_ *PrepareSummary, err error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	p := &preparation{PrepareOptions: o, summary: PrepareSummary{Features: map[string]int{}}}
	p.kinds, _ = o.drops()
	defer func() { closeSources(p.sources) }()
	if err := p.open(ctx, paths); err != nil {
		return nil, err
	}
	others, err := openOthers(ctx, o.Against, o.Dataset)
	defer closeSources(others)
	if err != nil {
		return nil, err
	}
	if err := checkFieldsFound(o.Dataset.Fields, slices.Concat(p.sources, others)); err != nil {
		return nil, err
	}
	defer heap.Restrain(prepareMemory)()
	if p.against, err = newOverlapIndex(others); err != nil {
		return nil, err
	}
	err = p.join.WriteFolder(ctx, o.Out, []string{TrainFile, ValidationFile, DroppedFile}, o.Against, func(folder string) error { return p.fill(ctx, folder) })
	if err != nil {
		return nil, err
	}
	p.addWarnings()
	return &p.summary, nil
}

func (p *preparation) open(ctx context.Context, paths []string) (err error) {
	if len(paths) == 0 {
		return options.Mistakef("a data set is needed")
	}
	p.Dataset.FieldsOptional = true
	for _, path := range paths {
		source, err := ingest.Open(ctx, path, p.Dataset)
		if err != nil {
			return err
		}
		p.sources = append(p.sources, source)
	}
	p.earlier = repeats{wanted: p.kinds, sources: p.sources}
	for _, kind := range p.kinds {
		p.summary.Dropped = append(p.summary.Dropped, DropCount{Reason: kind})
	}
	p.join, err = ingest.NewJoin(p.sources)
	return err
}

// checkFieldsFound lets sets of several layouts share the mapped fields, but refuses one that none of them has.
func checkFieldsFound(fields []string, sources []*ingest.Source) error {
	missing := slices.Clone(fields)
	for _, source := range sources {
		if len(missing) == 0 {
			break
		}
		absent, err := source.AbsentFields()
		if err != nil {
			return err
		}
		missing = slices.DeleteFunc(missing, func(field string) bool { return !slices.Contains(absent, field) })
	}
	if len(missing) > 0 {
		return fmt.Errorf("no data set has anything for --field %s", missing[0])
	}
	return nil
}

// fill first writes all that it keeps, since the size of each database is known only at the end.
func (p *preparation) fill(ctx context.Context, folder string) error {
	kept, err := os.Create(filepath.Join(folder, "kept"))
	if err != nil {
		return err
	}
	defer kept.Close()
	if err := os.Remove(kept.Name()); err != nil {
		return err
	}
	err = atomicfile.Write(filepath.Join(folder, DroppedFile), func(dropped io.Writer) error {
		return jsonlines.Write(kept, func(yield func(ingest.JoinedRow, error) bool) {
			if err := p.sift(ctx, func(row ingest.JoinedRow) bool { return yield(row, nil) }, dropped); err != nil {
				yield(ingest.JoinedRow{}, err)
			}
		})
	})
	if err != nil {
		return err
	}
	p.earlier.first = nil
	return p.split(ctx, kept, folder)
}

// sift passes on each example that is kept, until keep returns false.
func (p *preparation) sift(ctx context.Context, keep func(ingest.JoinedRow) bool, dropped io.Writer) error {
	bar := progress.New(p.Progress, "checking", progress.Unknown)
	defer bar.Close()
	encoder := jsonlines.NewEncoder(dropped)
	for position, source := range p.sources {
		x := &examination{source: source, wanted: p.kinds, limits: p.Limits, against: p.against}
		x.also = x.checkForTraining
		for e, err := range x.rows(ctx) {
			if err != nil {
				return err
			}
			p.summary.Read++
			bar.Add(1)
			database, err := p.join.Identify(ctx, source, e.Row)
			if err != nil {
				return err
			}
			if found := p.reason(append(e.findings, p.earlier.find(e, position, database)...)); found != nil {
				if err := encoder.Encode(Dropped{source.Path, e.Index, found.Kind, found.Detail}); err != nil {
					return err
				}
				continue
			}
			p.earlier.add(e, position, database)
			p.count(e, database)
			if !keep(p.join.Add(source, e.Row, database)) {
				return nil
			}
		}
	}
	return nil
}

// checkForTraining adds what matters to training alone.
func (x *examination) checkForTraining(ctx context.Context, e *examined) error {
	if strings.TrimSpace(e.Question) == "" {
		e.findings = append(e.findings, finding(e.Example, NoQuestion, "the example has no question"))
	}
	if e.sound > 0 {
		// Training takes the first gold, so that must be one that runs.
		golds := e.Golds()[e.sound:]
		e.SQL, e.Alternatives = golds[0], golds[1:]
	}
	e.features = features(e.SQL, x.source.Dialect)
	if !e.notRun {
		return nil
	}
	schema, err := x.source.Schema(ctx, e.DatabaseID)
	if errors.Is(err, ingest.ErrNoSchema) {
		return fmt.Errorf("%s, example %d: %w", x.source.Path, e.Index, err)
	} else if err != nil {
		return err
	}
	if _, err := sqlparse.ParseResolved(e.SQL, schema, x.source.Dialect); err != nil {
		e.findings = append(e.findings, finding(e.Example, FailingGold, "the gold does not fit the schema: %v", err))
	}
	return nil
}

// reason counts and returns the finding for which an example is dropped, or nil.
func (p *preparation) reason(findings []Finding) *Finding {
	for i, kind := range p.kinds {
		if at := slices.IndexFunc(findings, func(found Finding) bool { return found.Kind == kind }); at >= 0 {
			p.summary.Dropped[i].Count++
			return &findings[at]
		}
	}
	return nil
}

func (p *preparation) count(e *examined, database uint64) {
	p.kept = append(p.kept, newKeptExample(e, database))
	for _, feature := range e.features {
		p.summary.Features[feature]++
	}
	if e.notRun {
		p.notRun++
	}
}

func (p *preparation) addWarnings() {
	warn := func(format string, arguments ...any) {
		p.summary.Warnings = append(p.summary.Warnings, fmt.Sprintf(format, arguments...))
	}
	for _, source := range p.sources {
		p.summary.Warnings = append(p.summary.Warnings, source.Warnings()...)
	}
	if p.notRun > 0 {
		warn("%d of the kept golds were checked against their schema but not run, because their databases are missing", p.notRun)
	}
	if p.against != nil && !slices.Contains(p.kinds, Overlap) {
		warn("--against has no effect, because --drop leaves out overlap")
	}
	if p.against == nil {
		p.summary.Dropped = slices.DeleteFunc(p.summary.Dropped, func(dropped DropCount) bool { return dropped.Reason == Overlap })
	}
	if len(p.kept) == 0 {
		warn("no example is left: see %s", filepath.Join(p.Out, DroppedFile))
	} else if held, asked := float64(p.summary.Validation.Examples), p.ValidationShare*float64(len(p.kept)); held > 2*asked+1 || held < asked/2-1 {
		warn("validation has %d of %d examples, the nearest to --validation-share that whole databases allow", p.summary.Validation.Examples, len(p.kept))
	}
}
