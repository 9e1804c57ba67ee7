package evaluate

import (
	"cmp"
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"textsql/dataset"
	"textsql/internal/progress"
)

// A task is the examples that share a database and golds, as paraphrases do.
// One worker scores them for all systems, so the gold's rows are held once.
type task struct {
	databases *sharedDatabases
	positions []int
}

// A sharedDatabases is opened by its first task and closed by its last.
type sharedDatabases struct {
	order     int
	once      sync.Once
	databases *databaseSet
	err       error
	pending   atomic.Int64
}

func (s *sharedDatabases) release() {
	if s.pending.Add(-1) == 0 {
		s.close()
	}
}

func (s *sharedDatabases) close() {
	if s.databases != nil {
		s.databases.close()
		s.databases = nil
	}
}

// planTasks puts the tasks of one database together, so that few are open at once.
func planTasks(examples []*Example) []*task {
	type key struct{ database, golds string }
	var tasks []*task
	known, byID := map[key]*task{}, map[string]*sharedDatabases{}
	for position, example := range examples {
		id := example.DatabaseID
		if byID[id] == nil {
			byID[id] = &sharedDatabases{order: len(byID)}
		}
		key := key{id, strings.Join(example.golds(), "\x00")}
		if known[key] == nil {
			known[key] = &task{databases: byID[id]}
			byID[id].pending.Add(1)
			tasks = append(tasks, known[key])
		}
		known[key].positions = append(known[key].positions, position)
	}
	slices.SortStableFunc(tasks, func(a, b *task) int { return cmp.Compare(a.databases.order, b.databases.order) })
	return tasks
}

// execute fills in the records of the systems that run on target.
func (e *evaluation) execute(ctx context.Context, target *target) error {
	tasks := planTasks(e.run.Examples)
	defer func() {
		for _, task := range tasks {
			task.databases.close()
		}
	}()
	bar := progress.New(e.Progress, "scoring on "+target.dialect.Title(), len(e.run.Examples))
	defer bar.Close()
	var versions, largeResults sync.Mutex
	err := forEach(ctx, e.Workers, len(tasks), func(ctx context.Context, position int) error {
		task, shared := tasks[position], tasks[position].databases
		defer shared.release()
		shared.once.Do(func() {
			if shared.databases, shared.err = e.openDatabases(ctx, target, e.run.Examples[task.positions[0]].DatabaseID); shared.err == nil {
				versions.Lock()
				defer versions.Unlock()
				for _, database := range []*memo{shared.databases.gold, shared.databases.predicted} {
					e.run.Provenance.Engines[string(database.Dialect())] = database.Version()
				}
			}
		})
		if shared.err != nil {
			return shared.err
		}
		defer bar.Add(len(task.positions))
		return e.scoreTask(ctx, target.dialect, task, &largeResults)
	})
	if err != nil || e.Timings == 0 {
		return err
	}
	return e.time(ctx, target)
}

// snapshotAge is the age from which a snapshot takes no further example. An old one keeps a server from cleaning up.
const snapshotAge = 10 * time.Second

// scoreTask gives each example one snapshot for its golds and all their predictions.
func (e *evaluation) scoreTask(ctx context.Context, dialect dataset.Dialect, task *task, largeResults *sync.Mutex) error {
	shared := task.databases.databases
	for positions := task.positions; len(positions) > 0; {
		first := e.run.Examples[positions[0]]
		earlier := first.GoldResult
		scored := 0
		err := e.inSnapshot(ctx, shared, func(databases *databaseSet) error {
			largeLock := &largeResultLock{lock: largeResults}
			defer largeLock.end()
			start := time.Now()
			scorer, err := e.newScorer(ctx, databases, largeLock, first.golds())
			if err != nil {
				return err
			}
			scorer.show(earlier)
			// A slow gold is not run again for each of its examples.
			renewal := time.Now().Add(max(snapshotAge, time.Since(start)))
			known := map[string]*Record{}
			for scored = 0; scored < len(positions) && (databases == shared || time.Now().Before(renewal)); scored++ {
				if err := scorer.scoreExample(ctx, dialect, positions[scored], known); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		positions = positions[scored:]
	}
	return nil
}

// show chooses the gold's preview. That of an earlier engine stays.
func (x *scorer) show(earlier *Preview) {
	first := x.gold.first()
	if !x.Previews || first == nil {
		return
	}
	x.shown = earlier
	if earlier == nil {
		x.shown = newPreview(first.result)
		x.shown.Ran = first.ran
	}
}

// scoreExample may be called again for an example whose snapshot was lost. Known holds the predictions scored so far.
func (x *scorer) scoreExample(ctx context.Context, dialect dataset.Dialect, position int, known map[string]*Record) (err error) {
	if x.shown != nil {
		x.run.Examples[position].GoldResult = x.shown
	}
	for s, system := range x.run.Systems {
		if system.Engine != dialect {
			continue
		}
		record := &system.Records[position]
		if known[record.Prediction] == nil {
			if known[record.Prediction], err = x.score(ctx, record.Prediction); err != nil {
				return err
			}
		}
		record.takeExecution(known[record.Prediction])
		record.explainSilence(x.predictions[s][position])
		if candidates := x.predictions[s][position].Candidates; len(candidates) > 0 {
			record.EXVoteAt = nil
			if err := x.scoreCandidates(ctx, record, candidates); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Record) takeExecution(from *Record) {
	r.Verdict, r.Reason, r.EX, r.Vacuous, r.Result = from.Verdict, from.Reason, from.EX, from.Vacuous, from.Result
	r.EXStrict, r.StrictReason, r.SoftF1 = from.EXStrict, from.StrictReason, from.SoftF1
	r.EXWitness, r.WitnessReason, r.Counterexample = from.EXWitness, from.WitnessReason, from.Counterexample
	r.StrictGoldError, r.TiesUnknown, r.NewerSQLite = from.StrictGoldError, from.TiesUnknown, from.NewerSQLite
	r.Undecided = from.Undecided
	r.Rows, r.StrictRows, r.WitnessRows = from.Rows, from.StrictRows, from.WitnessRows
}

// explainSilence passes on the system's own reason for giving no answer.
func (r *Record) explainSilence(prediction dataset.Prediction) {
	if r.Verdict == NoAnswer && prediction.Error != "" {
		r.Reason = shorten(prediction.Error, reasonLength)
	}
}

// A scorer scores predictions for one task under every rule that the run shows.
type scorer struct {
	*evaluation
	databases *databaseSet
	largeLock *largeResultLock
	golds     []string
	database  *session
	// gold is under the run's rule.
	gold, strict *Gold
	// shown is the examples' GoldResult.
	shown *Preview
}

func (e *evaluation) judge(rule Rule) Judge {
	return Judge{Rule: rule, Limits: e.Limits, AcrossEngines: e.acrossEngines()}
}

func (e *evaluation) newScorer(ctx context.Context, databases *databaseSet, largeLock *largeResultLock, golds []string) (*scorer, error) {
	goldDatabase := &session{memo: databases.gold, largeLock: largeLock}
	x := &scorer{evaluation: e, databases: databases, largeLock: largeLock, golds: golds, database: goldDatabase}
	if databases.predicted != databases.gold {
		x.database = &session{memo: databases.predicted, largeLock: largeLock}
	}
	var err error
	x.gold, err = e.judge(e.Rule).Gold(ctx, goldDatabase, golds...)
	if x.strict = x.gold; err == nil && e.Rule != Strict {
		x.strict, err = e.judge(Strict).Gold(ctx, goldDatabase, golds...)
	}
	return x, err
}

// score returns a record with only the fields that come from running sql.
func (x *scorer) score(ctx context.Context, sql string) (*Record, error) {
	outcome, err := x.gold.Check(ctx, x.database, sql)
	strict := outcome
	if err == nil && x.strict != x.gold {
		// Strict's reason is kept only beside a match.
		strict, err = x.strict.check(ctx, x.database, sql, outcome.Verdict != Match)
	}
	onMain := outcome
	if err == nil {
		outcome, err = x.confirm(ctx, sql, outcome)
	}
	if err != nil {
		return nil, err
	}
	record := &Record{
		Verdict: outcome.Verdict, Reason: outcome.Reason, Vacuous: outcome.Vacuous,
		EX: new(outcome.Verdict == Match), EXStrict: new(strict.Verdict == Match),
		StrictGoldError: x.gold.Result != nil && x.strict.Result == nil, TiesUnknown: strict.TiesUnknown,
		Undecided: outcome.Undecided || strict.Undecided,
	}
	if record.Vacuous && x.Witnesses == 0 && x.databases.isEmpty() {
		x.warn("some databases have no rows, so wrong queries match there too: add --witnesses 8 to judge them on generated rows")
	}
	if record.Undecided {
		x.warn("some predictions count as wrong but may be right; their records are marked undecided. If a gold ran out of time, raise --timeout")
	}
	if outcome.Verdict == Match {
		record.StrictReason = strict.Reason
		record.NewerSQLite = needsNewerSQLite(sql, x.database.Dialect()) || needsNewerSQLite(outcome.gold.sql, x.databases.gold.Dialect())
	}
	// Strict runs both queries as written, as BIRD does. A benchmark's own Soft F1 is the same under every rule.
	switch {
	case x.source.Reports(string(SoftF1)):
		record.SoftF1 = new(x.strict.softF1(strict, x.judge(BIRD).tolerance()))
	case x.Rule == Strict && outcome.Verdict == Match:
		// Pairing rows by position would take credit from another order or another tied row.
		record.SoftF1 = new(1.0)
	case !x.Rule.isSpider():
		record.SoftF1 = new(x.strict.softF1(strict, x.judge(x.Rule).tolerance()))
	}
	if x.Previews && onMain.Result != nil {
		record.Result = newPreview(onMain.Result)
		record.Result.Ran = onMain.ran
		if rows := outcome.rows(); !reflect.DeepEqual(rows, &ComparedRows{GoldResult: x.shown, Result: record.Result}) {
			record.Rows = rows
		}
		if record.StrictReason != "" {
			record.StrictRows = strict.rows()
		}
	}
	return record, x.checkWitnesses(ctx, sql, record)
}

func (x *scorer) checkWitnesses(ctx context.Context, sql string, record *Record) error {
	if x.databases.witnesses == nil {
		return nil
	}
	key := spellingKey(sql)
	isGold := slices.ContainsFunc(x.golds, func(gold string) bool { return spellingKey(gold) == key })
	if record.EXWitness = record.EX; record.Verdict != Match || isGold {
		return nil
	}
	outcome, err := x.databases.witnesses.Check(ctx, x.judge(x.Rule), x.golds, sql, x.Witnesses)
	record.EXWitness, record.WitnessReason, record.Counterexample = new(outcome.Reason == ""), outcome.Reason, outcome.Counterexample
	record.WitnessRows = outcome.Rows
	return err
}

// checkSuite keeps a match only if the prediction agrees with one gold on every file of the test suite.
func (x *scorer) checkSuite(ctx context.Context, sql string, match Outcome) (Outcome, error) {
	var failure Outcome
	for position, gold := range x.golds {
		outcome, err := x.checkFiles(ctx, gold, sql)
		if outcome.gold != nil {
			outcome.gold.position = position
		}
		if err != nil || outcome.Verdict == Match {
			match.Vacuous = outcome.Vacuous
			return match, err
		} else if failure.Verdict == "" {
			failure = outcome
		}
	}
	return failure, nil
}

func (x *scorer) checkFiles(ctx context.Context, goldSQL, sql string) (Outcome, error) {
	names, vacuous := append([]string{"the main database"}, x.databases.paths...), true
	for i, file := range append([]*memo{x.databases.gold}, x.databases.suite...) {
		database := &session{memo: file, largeLock: x.largeLock}
		gold, err := x.judge(x.Rule).Gold(ctx, database, goldSQL)
		if err != nil {
			return Outcome{}, err
		}
		outcome, err := gold.Check(ctx, database, sql)
		if err != nil || outcome.Verdict != Match {
			outcome.Reason = "on " + filepath.Base(names[i]) + ": " + outcome.Reason
			return outcome, err
		}
		vacuous = vacuous && outcome.Vacuous
	}
	return Outcome{Verdict: Match, Vacuous: vacuous}, nil
}
