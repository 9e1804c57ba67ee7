package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A vendor lists how one kind of server differs from the others.
type vendor struct {
	dialect dataset.Dialect
	port    string
	dial    func(context.Context, address) (session, error)
	// privileges names what the session's login can do beyond reading.
	privileges func(context.Context, session) ([]string, error)

	// hasSnapshots is true where dial returns a snapshotSession.
	hasSnapshots bool
	// caselessParameters is true where the driver reads a URL's parameters in any case.
	caselessParameters bool
	// schemasAreDatabases is true where the copies lie beside the URL's database, not in it.
	schemasAreDatabases bool
	// ownSchemaMayBeEmpty is true where a database may keep all its tables in further schemas, which queries then name.
	ownSchemaMayBeEmpty bool

	// version asks for the server's version. The queries about its tables are in a catalog.
	version string

	// What a migration needs.
	columnTypes func(*TablePlan) []string
	// tableOptions, if set, gives what follows the columns of CREATE TABLE.
	tableOptions func(*TablePlan) string
	// begin and commit surround a database's copy, where a transaction can hold DDL.
	begin, commit string
	// lock waits for the lock named by the string %[1]s, and returns 1. Unlock frees it, where commit does not.
	lock, unlock string
	// createSchema creates schema %[1]s, and analyze gathers statistics on table %[1]s.
	createSchema []string
	analyze      string
	// caseSensitiveTables asks for 1 if a table is found by one spelling only.
	caseSensitiveTables string
	// exactNames is true where a quoted name always is.
	exactNames bool
	// keyRebuildsTable is true where adding a primary key after the load would write every row again.
	keyRebuildsTable bool
	// qualifiesIndexes is true where an index would otherwise belong to the user who migrates.
	qualifiesIndexes bool
	// ignoresTrailingSpace is true where 'a' = 'a ', and emptyIsNull where '' IS NULL.
	ignoresTrailingSpace, emptyIsNull bool
	// findLogin returns a row if the login named by the string %[1]s exists.
	findLogin string
	// setLogin gives the statements that create a login, or set its password if it exists.
	setLogin func(reader login, exists bool) []string
	// grant gives the statements that let a login read a schema.
	grant func(ctx context.Context, server session, schema string, tables []string, reader string) ([]string, error)
	// loginAdvice tells a person how to make a safe login.
	loginAdvice string
}

// A session is one connection to a server. An error that is neither a
// rejection nor the visitor's own means that the connection is lost.
type session interface {
	// run sends one of this package's own statements. Visit may be nil.
	run(ctx context.Context, sql string, visit rowVisitor) error
	// enter prepares for one untrusted query, with unqualified names leading
	// to schema or, if that is empty, to the URL's own.
	enter(ctx context.Context, schema string, timeout time.Duration) error
	// query runs that query, if the server finds it to be one.
	query(ctx context.Context, sql string, visit rowVisitor) (heading, error)
	// leave undoes enter and all that the query did, and reports whether it could.
	leave(ctx context.Context) bool
	// abort stops the server's work on a query that nobody waits for any longer.
	abort(ctx context.Context)
	// load adds rows, whose cells have their columns' kinds, to a table.
	load(ctx context.Context, schema string, table *TablePlan, rows rowSource) error
	close()
}

// A heading describes the columns of a Result.
type heading struct {
	names  []string
	narrow []int
	forms  map[int]form
}

// add takes no form for a type whose values have one spelling.
func (h *heading) add(name string, isFloat32 bool, spelling form) {
	if isFloat32 {
		h.narrow = append(h.narrow, len(h.names))
	}
	if spelling != nil {
		if h.forms == nil {
			h.forms = map[int]form{}
		}
		h.forms[len(h.names)] = spelling
	}
	h.names = append(h.names, name)
}

// A rowSource gives a table's rows to visit.
type rowSource func(visit rowVisitor) error

// A rejection is a server's answer to a statement, or our verdict on one.
type rejection struct{ error }

func (r rejection) Unwrap() error { return r.error }

func isRejection(err error) bool { return errors.As(err, new(rejection)) }

// isAbandoned reports whether the server may still be at work on the query.
func isAbandoned(err error) bool { return errors.Is(err, ErrTimeout) || errors.Is(err, ErrTooLarge) }

var errBrokeConnection = errors.New("the query broke its own connection")

// errConflict marks a statement that the server gave up because of other sessions' work. It is no rejection.
var errConflict = errors.New("a conflict with other work on the server")

func conflict(message string) error { return fmt.Errorf("%w: %s", errConflict, message) }

func refusal(message string) error { return rejection{fmt.Errorf("%w: %s", ErrRefused, message)} }

// about fills a name into a catalog query.
func (v *vendor) about(query, name string) string {
	return fmt.Sprintf(query, sqlparse.QuoteString(name, v.dialect))
}

// fetch returns all rows of one of this package's own queries.
func fetch(ctx context.Context, server session, sql string) ([][]dataset.Value, error) {
	var rows [][]dataset.Value
	err := server.run(ctx, sql, func(row []dataset.Value) error {
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// fetchTexts returns the first column of such a query.
func fetchTexts(ctx context.Context, server session, sql string) ([]string, error) {
	rows, err := fetch(ctx, server, sql)
	return firstTexts(rows), err
}

func firstTexts(rows [][]dataset.Value) []string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = asText(row[0])
	}
	return texts
}

// fetchValue returns the first cell of such a query, or nil.
func fetchValue(ctx context.Context, server session, sql string) (dataset.Value, error) {
	rows, err := fetch(ctx, server, sql)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0][0], err
}

func runAll(ctx context.Context, server session, statements ...string) error {
	for _, statement := range statements {
		if statement == "" {
			continue
		}
		if err := server.run(ctx, statement, nil); err != nil {
			return err
		}
	}
	return nil
}

// parseNumber reads a decimal. One written without a point is an integer if it fits, and
// so is a whole one that a float would round. NaN, which is no Value, stays text, and so does
// a whole number whose last digits neither can hold, such as a SIM card's.
func parseNumber(text string) dataset.Value {
	const exactFloats = 1 << 53
	whole, fraction, hasPoint := strings.Cut(text, ".")
	integer, err := strconv.ParseInt(whole, 10, 64)
	isWhole := strings.Trim(fraction, "0") == ""
	if err == nil && (!hasPoint || max(integer, -integer) > exactFloats && isWhole) {
		return integer
	}
	value := parseFloat(text)
	if number, isFloat := value.(float64); isFloat && isWhole && errors.Is(err, strconv.ErrRange) && strconv.FormatFloat(number, 'f', -1, 64) != whole {
		return whole
	}
	return value
}

func parseFloat(text string) dataset.Value {
	if number, err := strconv.ParseFloat(text, 64); err == nil && text != "NaN" {
		return number
	}
	return text
}

func truth(value bool) int64 {
	if value {
		return 1
	}
	return 0
}
