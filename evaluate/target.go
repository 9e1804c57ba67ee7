package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"textsql/dataset"
	"textsql/engine"
)

// A target is an engine that predictions run on.
type target struct {
	dialect dataset.Dialect
	// server is nil for the dataset's own databases.
	server *engine.Server
}

// connect returns no target for a set that is scored on text alone.
func (e *evaluation) connect(ctx context.Context) ([]*target, error) {
	own, err := engine.DialectOf(e.source.Locate(e.selected[0].DatabaseID).Path)
	if err != nil {
		return nil, err
	}
	e.ownDialect = own
	names := e.Engines
	if len(names) == 0 && e.source.ShipsDatabases() {
		names = []string{string(own)}
	}
	var targets []*target
	for _, name := range names {
		next := &target{dialect: own}
		if engine.IsURL(name) {
			server, err := engine.Connect(ctx, name)
			if err != nil {
				return targets, err
			}
			next = &target{server.Dialect(), server}
			if err := e.source.CheckServer(ctx, server); err != nil {
				return append(targets, next), err
			}
		} else if dialect, err := dataset.ParseDialect(name); err != nil || dialect != own {
			return targets, fmt.Errorf("an engine is a server's URL, or %s for the dataset's own databases", own)
		}
		repeated := slices.ContainsFunc(targets, func(other *target) bool { return other.dialect == next.dialect })
		if targets = append(targets, next); repeated {
			return targets, fmt.Errorf("two of the engines are %s: score on one at a time", next.dialect.Title())
		}
		if err := e.check(next); err != nil {
			return targets, err
		}
	}
	if len(targets) == 0 && e.Timings > 0 {
		return nil, errors.New("VES needs databases, and this set has none")
	}
	if e.Witnesses > 0 && !slices.ContainsFunc(targets, func(t *target) bool { return traits[t.dialect].hasWitnesses }) {
		return targets, errors.New("witnesses are made from SQLite databases, and no prediction runs on one")
	}
	return targets, nil
}

func closeTargets(targets []*target) {
	for _, target := range targets {
		if target.server != nil {
			target.server.Close()
		}
	}
}

// runsGolds reports whether the golds run on the target's server, in whose dialect they are.
func (e *evaluation) runsGolds(target *target) bool {
	return target.server != nil && target.dialect == e.source.Dialect
}

// acrossEngines reports whether some predictions run on another engine than their golds. All
// of the run's engines are then compared in that way, so that their scores mean the same.
func (e *evaluation) acrossEngines() bool {
	return slices.ContainsFunc(e.Engines, func(name string) bool {
		dialect, _ := engine.DialectOf(name)
		return engine.IsURL(name) && dialect != e.source.Dialect
	})
}

// check refuses, before any query runs, what would leave a score incomplete.
func (e *evaluation) check(target *target) error {
	if e.runsGolds(target) {
		return nil
	}
	if target.server != nil && e.Timings > 0 {
		return fmt.Errorf("VES times the gold and the prediction on one engine, but the golds are in the dialect of %s", e.source.Dialect.Title())
	}
	return e.checkDatabases(e.selected)
}

// route returns a system's name in the run, and the engines that it runs on.
func route(name string, targets []*target) (string, []dataset.Dialect, error) {
	var engines []dataset.Dialect
	for _, target := range targets {
		engines = append(engines, target.dialect)
	}
	if len(engines) == 0 {
		return name, []dataset.Dialect{""}, nil
	}
	cut := strings.LastIndexAny(name, "_-.")
	dialect, err := dataset.ParseDialect(name[cut+1:])
	switch {
	case len(engines) == 1 || cut < 1 || err != nil:
		return name, engines, nil //nolint:nilerr // The name does not end in a dialect.
	case !slices.Contains(engines, dialect):
		return "", nil, fmt.Errorf("%s is named for %s, which is not among the engines", name, dialect.Title())
	}
	return name[:cut], []dataset.Dialect{dialect}, nil
}

// A databaseSet is the databases of one db_id.
type databaseSet struct {
	// predicted is gold itself unless the predictions run on another engine.
	gold, predicted *memo
	// suite holds the further files of a test suite.
	suite []*memo
	// paths names the files of suite.
	paths []string
	// witnesses is nil unless they are asked for and the predictions run on SQLite.
	witnesses *Witnesses
	// isEmpty reports whether the golds run on no rows at all.
	isEmpty func() bool
}

func (e *evaluation) openDatabases(ctx context.Context, target *target, id string) (_ *databaseSet, err error) {
	s, kept := new(databaseSet), new(atomic.Int64)
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	s.isEmpty = sync.OnceValue(func() bool { return len(s.suite) == 0 && engine.IsEmpty(ctx, s.gold.Database) })
	if !e.runsGolds(target) {
		database, err := e.source.OpenDatabase(ctx, id)
		if err != nil {
			return nil, err
		}
		s.gold = e.newMemo(ctx, database, kept)
		// SQLite is also what golds are taken to be in where nothing says, so it bars no server.
		if own := database.Dialect(); own != e.ownDialect {
			return nil, fmt.Errorf("%s is a %s database, and the others are on %s: score one engine at a time", id, own.Title(), e.ownDialect.Title())
		} else if own != e.source.Dialect && e.source.Dialect != dataset.SQLite {
			return nil, fmt.Errorf("the golds are in the dialect of %s, but %s is a %s database: give a server with --engine, or the golds' dialect with --dialect",
				e.source.Dialect.Title(), id, own.Title())
		}
	}
	// A row whose statements fail has no tables on a server, and its gold fails here.
	if target.server != nil && (s.gold == nil || e.source.Fault(ctx, id) == nil) {
		database, err := target.server.Database(ctx, id)
		if err != nil {
			return nil, err
		}
		s.predicted = e.newMemo(ctx, database, kept)
		s.gold = cmp.Or(s.gold, s.predicted)
		if err := engine.CheckCopy(ctx, s.gold.Database, database); err != nil {
			return nil, err
		}
		if err := s.checkMigrated(id); err != nil {
			return nil, err
		}
		return s, nil
	}
	s.predicted = s.gold
	if s.gold.Dialect() != dataset.SQLite {
		// Read within a snapshot, it would wait for a second connection, which a small pool may not have.
		if _, err := s.gold.schema(); err != nil {
			return nil, err
		}
	}
	if e.Witnesses > 0 && traits[target.dialect].hasWitnesses {
		schema, err := s.gold.schema()
		if err != nil {
			return nil, err
		}
		s.witnesses = NewWitnesses(s.gold.Database, schema)
	}
	if e.Rule.isSpider() && len(e.Engines) == 0 {
		s.paths = e.source.Locate(id).Suite
	}
	for _, path := range s.paths {
		database, err := engine.Open(ctx, path)
		if err != nil {
			return nil, err
		}
		s.suite = append(s.suite, e.newMemo(ctx, database, kept))
	}
	return s, nil
}

// inSnapshot calls work with databases that do not change meanwhile, and again if a connection is lost.
func (e *evaluation) inSnapshot(ctx context.Context, databases *databaseSet, work func(*databaseSet) error) error {
	return e.holdStill(ctx, databases.gold, func(gold *memo) error {
		withPredicted := func(predicted *memo) error {
			if gold == databases.gold && predicted == databases.predicted {
				return work(databases)
			}
			still := *databases
			still.gold, still.predicted = gold, predicted
			return work(&still)
		}
		if databases.predicted == databases.gold {
			return withPredicted(gold)
		}
		return e.holdStill(ctx, databases.predicted, withPredicted)
	})
}

// holdStill gives each snapshot a memo of its own, since answers hold only within it.
func (e *evaluation) holdStill(ctx context.Context, shared *memo, work func(*memo) error) error {
	return engine.InSnapshot(ctx, shared.Database, func(view engine.Database) error {
		if view == shared.Database {
			return work(shared)
		}
		own := e.newMemo(ctx, view, new(atomic.Int64))
		own.schema = shared.schema
		return work(own)
	})
}

// checkMigrated keeps a database that was never copied from passing for many wrong predictions.
func (s *databaseSet) checkMigrated(id string) error {
	own, ownErr := s.gold.schema()
	copied, copiedErr := s.predicted.schema()
	if err := cmp.Or(ownErr, copiedErr); err != nil {
		return err
	}
	absent := slices.IndexFunc(own.Tables, func(table dataset.Table) bool {
		// Only a default schema is ever copied.
		return !table.View && table.Schema == "" && copied.Table(engine.StoredName(s.predicted.Dialect(), table.Name)) == nil
	})
	if absent >= 0 {
		return fmt.Errorf("%s has no table %s for the database %s: copy it there with textsql migrate", s.predicted.Dialect().Title(), own.Tables[absent].Name, id)
	} else if len(copied.Tables) == 0 {
		return fmt.Errorf("%s has no tables for the database %s", s.predicted.Dialect().Title(), id)
	}
	return nil
}

func (s *databaseSet) close() {
	for _, database := range slices.Compact(append([]*memo{s.gold, s.predicted}, s.suite...)) {
		if database != nil {
			database.Close()
		}
	}
}
