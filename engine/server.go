package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"textsql/dataset"
	"textsql/sqlparse"
)

const (
	// answerTimeout bounds connecting, and the statements around a query.
	answerTimeout = 15 * time.Second
	// enterTimeout outlasts the two minutes for which PgBouncer lets a client wait for a connection.
	enterTimeout = 150 * time.Second
	// abortTimeout keeps Ctrl-C prompt when the server is out of reach.
	abortTimeout = 2 * time.Second
	// interruptPause lies between two requests to stop a query.
	interruptPause = 50 * time.Millisecond
	// The pauses before work that met a conflict is tried again.
	firstPause, lastPause = 100 * time.Millisecond, 1600 * time.Millisecond
)

// poolSize stays far below the servers' default limits, which start at 100 connections.
func poolSize() int { return min(max(runtime.GOMAXPROCS(0), 4), 16) }

// A Server is a pool of connections that all its databases share. It is safe for concurrent use.
type Server struct {
	address address
	version string
	// privileges names what the login can do beyond reading.
	privileges []string
	size       int64
	// Snapshots queue apart, since the work in one may wait for a schema to be read.
	turns, snapshotTurns *semaphore.Weighted

	mutex     sync.Mutex
	idle      []session
	databases map[string]*serverDatabase
	closed    bool
}

// Connect logs in to the server at a postgres://, mysql://, sqlserver:// or
// oracle:// URL. It uses the reader that a migration to the same URL made, if
// there is one, and refuses any login that can do more than read.
func Connect(ctx context.Context, location string) (*Server, error) {
	server, err := ConnectAnyLogin(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := server.CheckLogin(); err != nil {
		server.Close()
		return nil, err
	}
	return server, nil
}

// ConnectAnyLogin is Connect for reading schemas and example values, which an owner's login
// may do too. Call CheckLogin before running a gold or a model's SQL.
func ConnectAnyLogin(ctx context.Context, location string) (*Server, error) {
	own, err := parseAddress(location)
	if err != nil {
		return nil, err
	}
	saved := own
	if saved.reader, err = readLogin(own); err != nil {
		return nil, err
	}
	server, err := connectAs(ctx, saved)
	if saved.reader != nil && errors.Is(err, ErrUnavailable) {
		// The server may have been set up afresh since the migration.
		return connectAs(ctx, own)
	}
	return server, err
}

func connectAs(ctx context.Context, address address) (*Server, error) {
	size := int64(poolSize())
	server := &Server{
		address: address, size: size, turns: semaphore.NewWeighted(size), snapshotTurns: semaphore.NewWeighted(size),
		databases: map[string]*serverDatabase{},
	}
	first, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	if err := server.inspect(ctx, first); err != nil {
		first.close()
		return nil, err
	}
	server.idle = append(server.idle, first)
	return server, nil
}

func dial(ctx context.Context, address address) (session, error) {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	session, err := address.vendor.dial(limited, address)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, unavailable(address, err)
	}
	return session, nil
}

// unavailable keeps only the cause's words, so that it cannot pass for a verdict on a query.
func unavailable(address address, cause error) error {
	return fmt.Errorf("%w: %s: %s", ErrUnavailable, address, cause.Error())
}

// inspect reads the login's privileges and the server's version.
func (s *Server) inspect(ctx context.Context, first session) (err error) {
	if s.privileges, err = s.address.vendor.privileges(ctx, first); err != nil {
		return fmt.Errorf("cannot check the login's privileges on %s: %w", s.address, err)
	}
	if shown := 3; len(s.privileges) > shown {
		s.privileges = append(s.privileges[:shown], "and more")
	}
	version, err := fetchValue(ctx, first, s.address.vendor.version)
	s.version, _, _ = strings.Cut(asText(version), " ")
	return err
}

// CheckLogin refuses a login that can do more than read.
func (s *Server) CheckLogin() error {
	if len(s.privileges) == 0 {
		return nil
	}
	return fmt.Errorf("the login for %s can do more than read (%s), so it may not run a model's SQL.\n"+
		"'textsql migrate' makes a safe login and remembers it for this URL. For data that you loaded yourself, "+
		"run these statements, and put the new login in the URL:\n%s",
		s.address, strings.Join(s.privileges, ", "), s.address.vendor.loginAdvice)
}

// Dialect is the SQL that the server speaks.
func (s *Server) Dialect() dataset.Dialect { return s.address.vendor.dialect }

// Version is the server's version number.
func (s *Server) Version() string { return s.version }

// Close lets queries that are still running finish.
func (s *Server) Close() error {
	s.mutex.Lock()
	s.closed = true
	s.mutex.Unlock()
	s.closeIdle()
	return nil
}

func (s *Server) closeIdle() {
	s.mutex.Lock()
	idle := s.idle
	s.idle = nil
	s.mutex.Unlock()
	for _, session := range idle {
		session.close()
	}
}

func (s *Server) acquire(ctx context.Context) (session, error) {
	var session session
	s.mutex.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		session, s.idle = s.idle[last], s.idle[:last]
	}
	closed := s.closed
	s.mutex.Unlock()
	switch {
	case session != nil:
		return session, nil
	case closed:
		return nil, unavailable(s.address, errors.New("it has been closed"))
	default:
		return dial(ctx, s.address)
	}
}

func (s *Server) release(ctx context.Context, session session) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	reusable := session.leave(ctx)
	s.mutex.Lock()
	reusable = reusable && !s.closed
	if reusable {
		s.idle = append(s.idle, session)
	}
	s.mutex.Unlock()
	if !reusable {
		session.close()
	}
}

// use lends work a session. Any login may end its own other sessions, so one
// query can break the connection of the next. Work that loses its connection
// therefore runs once more, alone: if it does so again while the server still
// answers, the fault is its own. A conflict is never the work's fault.
func (s *Server) use(ctx context.Context, work func(session) error) error {
	return s.useInTurn(ctx, s.turns, work)
}

func (s *Server) useInTurn(ctx context.Context, queue *semaphore.Weighted, work func(session) error) error {
	err := s.attempt(ctx, queue, 1, work)
	if err != nil && !isRejection(err) && ctx.Err() == nil {
		err = s.attempt(ctx, queue, s.size, work)
	}
	for pause := firstPause; errors.Is(err, errConflict) && pause <= lastPause; pause *= 4 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		err = s.attempt(ctx, queue, s.size, work)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errConflict):
		return unavailable(s.address, err)
	case err == nil, isRejection(err), errors.Is(err, ErrUnavailable):
		return err
	}
	answers := func(session session) error { return session.run(ctx, s.address.vendor.version, nil) }
	if s.attempt(ctx, queue, s.size, answers) != nil {
		return unavailable(s.address, err)
	}
	return fmt.Errorf("%w: %s", errBrokeConnection, err.Error())
}

func (s *Server) attempt(ctx context.Context, queue *semaphore.Weighted, turns int64, work func(session) error) error {
	if err := queue.Acquire(ctx, turns); err != nil {
		return err
	}
	defer queue.Release(turns)
	if turns == s.size {
		s.closeIdle()
	}
	session, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	err = work(session)
	if err == nil || isRejection(err) && !isAbandoned(err) {
		s.release(ctx, session)
		return err
	}
	abort(ctx, session)
	session.close()
	return err
}

func abort(ctx context.Context, session session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	session.abort(ctx)
}

// soleStatement only names the verdict on untrusted SQL: what protects
// the data is the login, and the session's read-only transaction.
func soleStatement(sql string, dialect dataset.Dialect) (string, error) {
	statements := sqlparse.Split(sql, dialect)
	switch {
	case strings.ContainsRune(sql, 0):
		return "", errNUL
	case len(statements) == 0:
		return "", ErrEmpty
	case len(statements) > 1:
		return "", errSecondStatement
	}
	return statements[0], nil
}

func (s *Server) enter(ctx context.Context, session session, schema string, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, enterTimeout)
	defer cancel()
	if err := session.enter(ctx, schema, timeout); err != nil {
		return unavailable(s.address, err)
	}
	return nil
}

// query runs untrusted SQL in a transaction of its own.
func (s *Server) query(ctx context.Context, schema, sql string, limits Limits) (*Result, error) {
	statement, err := soleStatement(sql, s.Dialect())
	if err != nil {
		return nil, err
	}
	limits = limits.withDefaults()
	var result *Result
	err = s.use(ctx, func(session session) (err error) {
		if err := s.enter(ctx, session, schema, limits.Timeout); err != nil {
			return err
		}
		result, err = queryWithin(ctx, session, statement, limits)
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func queryWithin(ctx context.Context, session session, sql string, limits Limits) (*Result, error) {
	deadline := time.Now().Add(limits.Timeout)
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	result := &Result{Rows: [][]dataset.Value{}}
	add := collect(result, limits)
	var overflow error
	columns, err := session.query(limited, sql, func(row []dataset.Value) error {
		overflow = add(row)
		if overflow != nil {
			// Otherwise the driver would read the rest of the rows.
			cancel()
		}
		return overflow
	})
	result.Columns, result.Float32, result.forms = columns.names, columns.narrow, columns.forms
	switch {
	case overflow != nil:
		return nil, rejection{overflow}
	// The server's own timer starts after ours. MySQL's can end a SLEEP with no error.
	case !time.Now().Before(deadline):
		return nil, rejection{timedOut(limits.Timeout)}
	default:
		return result, err
	}
}

// serverTimeout is the timeout in whole milliseconds, within the range that servers take.
func serverTimeout(timeout time.Duration) int64 {
	return min(timeout.Milliseconds()+1, 1<<31-1)
}
