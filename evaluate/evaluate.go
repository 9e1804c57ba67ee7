package evaluate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/lazy"
	"textsql/internal/options"
	"textsql/internal/provenance"
)

// An evaluation is a run in the making.
type evaluation struct {
	Options
	source *ingest.Source
	// ownsInputs says that no caller holds the examples and predictions, so a batch may free its own.
	ownsInputs bool
	run        *Run
	// selected holds the examples of every shard.
	selected []dataset.Example
	// ownDialect is that of the dataset's databases, which may be on a server.
	ownDialect dataset.Dialect
	// predictions is parallel to the run's systems.
	predictions [][]dataset.Prediction
	// linking is parallel to them too.
	linking []*linking
	items   lazy.Map[string, *schemaItems]
	// standards is nil unless the golds are results.
	standards map[string]ingest.Standard
	warnings  sync.Map
	// files and streams are where the predictions came from, if that is known.
	files   []string
	streams []dataset.Input
}

// Evaluate scores systems, whose predictions are parallel to the selection. A wrong,
// endless or harmful prediction and a failing gold are verdicts. The error is
// for what would make the scores untrue, such as a missing database.
func Evaluate(ctx context.Context, source *ingest.Source, selection *ingest.Selection, systems []dataset.System, options Options) (*Run, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	e := &evaluation{Options: options, source: source}
	return e.evaluate(ctx, selection.Examples, systems)
}

func (e *evaluation) scoreAll(ctx context.Context, examples []dataset.Example, systems []dataset.System) (*Run, error) {
	e.selected = examples
	if e.source.Shard().Count > 1 {
		var err error
		if e.selected, err = e.source.Unsharded(); err != nil {
			return nil, err
		}
	}
	if len(e.selected) == 0 {
		return nil, fmt.Errorf("%s has no examples to score", e.source.Path)
	}
	for _, system := range systems {
		if len(system.Predictions) != len(examples) {
			return nil, fmt.Errorf("%s has %d predictions for %d examples", system.Name, len(system.Predictions), len(examples))
		}
		e.warnOfMissingTurns(system)
	}
	targets, err := e.chooseTargets(ctx, examples, systems)
	defer closeTargets(targets)
	if err != nil {
		return nil, err
	}
	if err := e.begin(systems, targets); err != nil {
		return nil, err
	}
	e.selected = nil
	size := max(cmp.Or(e.batchRecords, BatchRecords)/max(len(e.run.Systems), 1), 1)
	if e.Retention == KeepInMemory || len(examples) <= size {
		err = e.score(ctx, examples, targets)
	} else {
		// Each batch is held beside all the inputs, so it is kept small.
		err = e.scoreInBatches(ctx, examples, targets, max(size/5, 1))
	}
	if err = cmp.Or(err, e.checkLinking()); err != nil {
		return nil, err
	}
	for warning := range e.warnings.Range {
		e.run.Warnings = append(e.run.Warnings, warning.(string))
	}
	slices.Sort(e.run.Warnings)
	return e.run, nil
}

// chooseTargets returns none where the scores need no engine, or only the one that judgeResults opens.
func (e *evaluation) chooseTargets(ctx context.Context, examples []dataset.Example, systems []dataset.System) ([]*target, error) {
	if err := e.loadStandards(); err != nil {
		return nil, err
	} else if e.standards != nil {
		return nil, e.checkRunnable(examples, systems)
	} else if len(e.Engines) > 0 || e.Witnesses > 0 || e.Timings > 0 {
		return e.connect(ctx)
	}
	writesSQL := func(system dataset.System) bool {
		linking := newLinking(system.Predictions)
		return len(examples) > 0 && (linking == nil || !linking.alone)
	}
	found := func(example dataset.Example) bool { return !e.source.Locate(example.DatabaseID).Missing }
	lacking := func(example dataset.Example) bool { return !found(example) }
	if !slices.ContainsFunc(systems, writesSQL) && slices.ContainsFunc(e.selected, lacking) {
		return nil, nil
	}
	if ingest.Describe(e.source.Benchmark).DatabasesOptional && len(e.source.Options().Databases) == 0 && !slices.ContainsFunc(e.selected, found) {
		e.warn("no database was found, so there is no EX: give Spider's with --databases")
		return nil, nil
	}
	return e.connect(ctx)
}

// checkDatabases names the databases that the examples need and that are missing.
func (e *evaluation) checkDatabases(examples []dataset.Example) error {
	var missing []string
	checked := map[string]bool{}
	for _, example := range examples {
		if id := example.DatabaseID; !checked[id] && e.source.Locate(id).Missing {
			missing = append(missing, id)
		}
		checked[example.DatabaseID] = true
	}
	if len(missing) > 0 {
		return fmt.Errorf("cannot find %s: %s. Give a folder or a server's URL with --databases, or choose others with --only-db",
			counted(len(missing), "database"), strings.Join(missing, ", "))
	}
	return nil
}

func (e *evaluation) warnOfMissingTurns(system dataset.System) {
	var indexes []string
	for _, prediction := range system.Predictions {
		if prediction.Error == ingest.MissingTurn {
			indexes = append(indexes, strconv.Itoa(prediction.Index))
		}
	}
	if len(indexes) > 0 {
		e.warn("%s has dialogues with fewer answers than turns; %s counted as no_answer, at index %s",
			system.Name, counted(len(indexes), "last turn"), shorten(strings.Join(indexes, ", "), cellLength))
	}
}

func (e *evaluation) warn(format string, arguments ...any) {
	e.warnings.Store(fmt.Sprintf(format, arguments...), true)
}

// begin makes the run, with an entry for each system and engine.
func (e *evaluation) begin(systems []dataset.System, targets []*target) error {
	e.run = &Run{
		Dataset:       Dataset{e.source.Name, e.source.Benchmark, digest(e.selected), len(e.selected)},
		Rule:          e.Rule,
		RuleVersion:   e.Rule.Version(),
		StrictVersion: Strict.Version(),
		Extraction:    Step{ingest.ExtractionName, ingest.ExtractionVersion},
		Witnesses:     e.Witnesses,
		LinkThreshold: e.LinkThreshold,
		Shard:         Shard(e.source.Shard()),
		Provenance:    provenance.New("eval", options.Values(&e.Options, new(e.source.Options())), 0),
	}
	if e.Witnesses > 0 {
		e.run.WitnessVersion = WitnessVersion
	}
	e.run.Provenance.Engines = map[string]string{}
	for _, system := range systems {
		name, engines, err := route(system.Name, targets)
		if err != nil {
			return err
		}
		if e.standards != nil && slices.ContainsFunc(system.Predictions, func(p dataset.Prediction) bool { return p.ResultFile == "" }) {
			engines = []dataset.Dialect{dataset.SQLite}
		}
		for _, engine := range engines {
			if err := e.addSystem(System{Name: name, Engine: engine}, system.Predictions); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *evaluation) addSystem(system System, predictions []dataset.Prediction) error {
	if slices.ContainsFunc(e.run.Systems, func(other System) bool { return other.Name == system.Name && other.Engine == system.Engine }) {
		return fmt.Errorf("two systems are named %s: rename one of the files", system.Name)
	}
	e.run.Systems = append(e.run.Systems, system)
	e.predictions = append(e.predictions, predictions)
	e.linking = append(e.linking, newLinking(predictions))
	return nil
}

// score gives the run these examples, to which e.predictions are parallel, and their records.
func (e *evaluation) score(ctx context.Context, examples []dataset.Example, targets []*target) error {
	e.run.Examples = make([]*Example, len(examples))
	for i, example := range examples {
		e.run.Examples[i] = &Example{
			Index: example.Index, ID: example.ID, DatabaseID: example.DatabaseID, Question: example.Question, Evidence: example.Evidence,
			Gold: example.SQL, Alternatives: example.Alternatives, Difficulty: example.Difficulty,
			Turn: example.Turn, LastTurn: example.LastTurn, Earlier: example.Earlier,
		}
	}
	for s := range e.run.Systems {
		system := &e.run.Systems[s]
		system.Records = make([]Record, len(examples))
		for i, prediction := range e.predictions[s] {
			example := e.run.Examples[i]
			system.Records[i] = Record{
				Example: example, System: system.Name, Engine: system.Engine, Index: example.Index, Prediction: prediction.SQL, Cost: prediction.Cost,
			}
		}
	}
	if err := e.scoreTexts(ctx); err != nil {
		return err
	}
	for _, target := range targets {
		if err := e.execute(ctx, target); err != nil {
			return err
		}
	}
	if e.standards != nil {
		if err := e.judgeResults(ctx); err != nil {
			return err
		}
	}
	e.run.markInteractions()
	return e.findCauses(ctx)
}

func digest(examples []dataset.Example) string {
	hash := sha256.New()
	for _, example := range examples {
		fmt.Fprintf(hash, "%d\x00%s\x00%s\x00", example.Index, example.DatabaseID, example.Question)
		for _, gold := range example.Golds() {
			fmt.Fprintf(hash, "%s\x00", gold)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (e *Example) golds() []string { return append([]string{e.Gold}, e.Alternatives...) }

// forEach hands out positions in order. Unlike an ordered pipeline, it lets the
// other workers go on while one waits for a deadline.
func forEach(ctx context.Context, workers, count int, work func(ctx context.Context, position int) error) error {
	group, groupContext := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range cmp.Or(max(workers, 0), runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for position := next.Add(1) - 1; position < int64(count) && groupContext.Err() == nil; position = next.Add(1) - 1 {
				if err := work(groupContext, int(position)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
