package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// InSnapshot calls work with a view of database in which all queries see the same rows and the same
// clock, also after one has failed or been stopped. On PostgreSQL and MySQL the view is one transaction,
// so work should be short. If its connection is lost, queries fail with ErrUnavailable, and work is
// called again from the start with a new view. Any other engine's database is its own view.
func InSnapshot(ctx context.Context, database Database, work func(view Database) error) error {
	holder, ok := database.(interface{ onServer() *serverDatabase })
	if !ok || !holder.onServer().server.address.vendor.hasSnapshots {
		return work(database)
	}
	source := holder.onServer()
	server := source.server
	failures := map[question]error{}
	for {
		known := len(failures)
		var view *snapshotView
		var outcome error
		err := server.useInTurn(ctx, server.snapshotTurns, func(session session) error {
			view = &snapshotView{Database: database, source: source, session: patientSession{session.(snapshotSession)}, failures: failures}
			outcome = work(view)
			return view.lost
		})
		switch {
		case err == nil:
			return outcome
		case !errors.Is(err, errBrokeConnection):
			return err
		case view.culprit != question{}:
			// A server may also end a transaction for its age, which is no fault of the query that was running.
			_, err := source.Query(ctx, view.culprit.sql, view.culprit.limits)
			if !isRejection(err) && !errors.Is(err, errBrokeConnection) {
				return cmp.Or(err, unavailable(server.address, view.lost))
			}
			failures[view.culprit] = err
		case len(failures) == known:
			return unavailable(server.address, view.lost)
		}
	}
}

func (d *serverDatabase) onServer() *serverDatabase { return d }

// A snapshotSession can run one query after another in the transaction that enter began.
type snapshotSession interface {
	session
	// next undoes what the last query did, and prepares for another.
	next(ctx context.Context, timeout time.Duration) error
	// interrupt asks the server to stop the running query, and to keep the connection.
	interrupt(ctx context.Context)
}

type question struct {
	sql    string
	limits Limits
}

// A snapshotView is what InSnapshot lends.
type snapshotView struct {
	Database
	source  *serverDatabase
	session patientSession
	// failures outlives the view. It holds the queries that are not run again, since they may cost the connection.
	failures map[question]error

	mutex   sync.Mutex
	entered bool
	// lost says why the transaction has ended, and culprit which query was running then, if any.
	lost    error
	culprit question
}

var errSnapshotLost = fmt.Errorf("%w: the snapshot was lost", ErrUnavailable)

func (v *snapshotView) Close() error { return nil }

func (v *snapshotView) Query(ctx context.Context, sql string, limits Limits) (*Result, error) {
	statement, err := soleStatement(sql, v.Dialect())
	if err != nil {
		return nil, err
	}
	asked := question{statement, limits.withDefaults()}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if failure := v.failures[asked]; failure != nil {
		return nil, failure
	}
	if v.lost == nil {
		v.lost = v.prepare(ctx, asked.limits.Timeout)
	}
	if v.lost != nil {
		return nil, errSnapshotLost
	}
	result, err := queryWithin(ctx, v.session, statement, asked.limits)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err == nil:
		return result, nil
	case isAbandoned(err):
		v.failures[asked] = err
	case !isRejection(err):
		v.lost, v.culprit = err, asked
		return nil, errSnapshotLost
	}
	return nil, err
}

func (v *snapshotView) prepare(ctx context.Context, timeout time.Duration) error {
	if !v.entered {
		v.entered = true
		return v.source.server.enter(ctx, v.session, v.source.entry(), timeout)
	}
	// A driver gives up its connection when a context ends.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	err := v.session.next(ctx, timeout)
	if isRejection(err) {
		// It is no verdict on a query.
		return errors.New(err.Error())
	}
	return err
}

// A patientSession has the server stop a query whose context has ended, where
// a driver would hang up. It hangs up only on a query that does not stop.
type patientSession struct{ snapshotSession }

func (s patientSession) query(ctx context.Context, sql string, visit rowVisitor) (heading, error) {
	line, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	finished, stopped := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		if !s.interruptUntil(line, finished) {
			hangUp()
		}
	})
	columns, err := s.snapshotSession.query(line, sql, visit)
	close(finished)
	if !stop() {
		// An interrupt that is still on its way would hit the next query.
		<-stopped
	}
	if line.Err() != nil {
		abort(ctx, s)
	}
	return columns, err
}

// interruptUntil reports whether the query finished in time. A server drops an interrupt that comes before the query runs.
func (s patientSession) interruptUntil(ctx context.Context, finished <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(ctx, abortTimeout)
	defer cancel()
	for {
		s.interrupt(ctx)
		if ctx.Err() != nil {
			return false
		}
		select {
		case <-finished:
			return true
		case <-time.After(interruptPause):
		}
	}
}
