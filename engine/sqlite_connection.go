package engine

/*
#cgo LDFLAGS: -lm
// Go links each cgo package alone once, to list its imports, and SQLite is in another package.
#cgo linux LDFLAGS: -ldl -Wl,--unresolved-symbols=ignore-in-object-files
#cgo darwin LDFLAGS: -Wl,-undefined,dynamic_lookup
#include <stdlib.h>
#include "sqlite_bridge.h"
*/
import "C"

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	_ "github.com/mattn/go-sqlite3" // compiles and links SQLite

	"textsql/dataset"
)

// A connection is one SQLite handle, used by one goroutine at a time.
type connection struct {
	bridge *C.bridge_connection
	// state is how the files stood when the connection was made.
	state fileState
	// isBuilder says that its database is an open transaction of build.
	isBuilder bool
	// isSpare lets close keep it for another build.
	isSpare bool
}

// A sqliteError is SQLite's own error.
type sqliteError struct {
	code    int
	message string
}

func (e sqliteError) Error() string { return e.message }

// isStatementError tells a statement that SQLite rejects from a file that it cannot read.
func isStatementError(err error) bool {
	var failure sqliteError
	return errors.As(err, &failure) && failure.code == C.SQLITE_ERROR
}

// isFileError reports a failure that is the fault of the file or the disk, whatever the query.
func isFileError(err error) bool {
	failure, ok := errors.AsType[sqliteError](err)
	return ok && slices.Contains([]int{C.SQLITE_IOERR, C.SQLITE_CORRUPT, C.SQLITE_FULL, C.SQLITE_CANTOPEN, C.SQLITE_NOTADB}, failure.code)
}

// A library is one copy of SQLite. The zero library is the one that is compiled in.
type library struct{ loaded *C.bridge_library }

func (l library) functions() *C.bridge_library { return cmp.Or(l.loaded, &C.bridge_own_library) }
func (l library) version() string              { return C.GoString(C.bridge_version(l.functions())) }

var fullTextLibrary = sync.OnceValues(func() (library, error) {
	if loaded := C.bridge_full_text_library(); loaded != nil {
		return library{loaded}, nil
	}
	return library{}, errors.New("it has an FTS5 table: install SQLite's shared library, 3.37 or later (libsqlite3-0), or build textsql with -tags sqlite_fts5")
})

// cString lends text to C for the length of one call.
func cString(text string) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00")))
}

func connect(library library, uri string, mode C.int) (*connection, error) {
	c := &connection{bridge: (*C.bridge_connection)(C.calloc(1, C.sizeof_bridge_connection))}
	c.bridge.library = library.functions()
	if err := c.failure(C.bridge_open(c.bridge, cString(uri), mode)); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func connectReadOnly(uri string) (*connection, error) { return connect(library{}, uri, 0) }
func connectScratch() (*connection, error)            { return connect(library{}, ":memory:", 1) }

// spareBuilders are empty again. Opening a connection costs as much as building a small database.
var spareBuilders = make(chan *connection, 64)

func connectBuilder() (*connection, error) {
	select {
	case builder := <-spareBuilders:
		return builder, nil
	default:
	}
	builder, err := connectScratch()
	if err != nil {
		return nil, err
	}
	builder.isBuilder = true
	// Most tables have a few rows at most, and each takes a whole page.
	if err := builder.execute("PRAGMA temp_store = MEMORY; PRAGMA page_size = 1024"); err != nil {
		builder.close()
		return nil, err
	}
	return builder, nil
}

func (c *connection) close() {
	if c.isSpare && C.bridge_clear(c.bridge) == C.SQLITE_OK {
		c.isSpare = false
		select {
		case spareBuilders <- c:
			return
		default:
		}
	}
	C.bridge_close(c.bridge)
}

func (c *connection) failure(code C.int) error {
	if code == C.SQLITE_OK {
		return nil
	}
	return sqliteError{int(code), C.GoString(C.bridge_message(c.bridge))}
}

// supervise runs work until it ends, the timeout passes or ctx is cancelled.
// SQLite cannot be interrupted inside one function call, such as a search of a
// huge string, so the caller is not made to wait for it: the connection is then
// lost to the caller, and closes itself when the work has stopped.
func (c *connection) supervise(ctx context.Context, timeout time.Duration, work func() error) (lost bool, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	deadline := time.NewTimer(timeout)
	defer deadline.Stop()
	select {
	case err = <-done:
		return false, err
	case <-ctx.Done():
		err = ctx.Err()
	case <-deadline.C:
		err = timedOut(timeout)
	}
	C.bridge_stop(c.bridge)
	go func() {
		<-done
		c.close()
	}()
	return true, err
}

// execute runs a trusted script, on a connection that has not yet run a query.
func (c *connection) execute(script string) error {
	if strings.ContainsRune(script, 0) {
		return errNUL
	}
	return c.failure(C.bridge_execute(c.bridge, cString(script)))
}

// build runs an untrusted script, on a connection from connectBuilder.
func (c *connection) build(script string) error {
	if strings.ContainsRune(script, 0) {
		return errNUL
	}
	switch code := C.bridge_build(c.bridge, cString(script), C.bridge_limits{heap: untrustedBytes, steps: untrustedSteps}); code {
	case C.BRIDGE_FORBIDDEN:
		return fmt.Errorf("%w: they may not reach a file, roll back, or make anything temporary or virtual", ErrRefused)
	case C.BRIDGE_TOO_MANY_STEPS:
		return fmt.Errorf("%w: they need more than %d million steps", ErrTooLarge, untrustedSteps/1_000_000)
	case C.SQLITE_NOMEM, C.SQLITE_TOOBIG:
		return fmt.Errorf("%w: they need more than %d MiB of memory", ErrTooLarge, untrustedBytes>>20)
	default:
		return c.failure(code)
	}
}

func (c *connection) inTransaction() bool { return C.sqlite3_get_autocommit(c.bridge.database) == 0 }

// scan runs an untrusted statement, and gives visit its rows a batch at a time.
// If steps is not 0, it ends with the rows found within that many steps of
// SQLite's virtual machine.
func (c *connection) scan(sql string, limits Limits, steps int64, visit func(batch) error) (columns []string, err error) {
	if strings.ContainsRune(sql, 0) {
		return nil, errNUL
	}
	defer trim(&c.bridge.cells)
	defer trim(&c.bridge.text)
	limits.Memory = cmp.Or(max(limits.Memory, 0), C.BRIDGE_HEAP_LIMIT)
	bounds := C.bridge_limits{heap: C.int64_t(limits.Memory), rows: C.int64_t(limits.Rows), bytes: C.int64_t(limits.Bytes), steps: C.int64_t(steps)}
	for code := C.bridge_query(c.bridge, cString(sql), bounds); ; code = C.bridge_next(c.bridge) {
		if code != C.SQLITE_OK && code != C.BRIDGE_MORE {
			return nil, c.queryFailure(code, limits)
		}
		rows := batch{width: int(c.bridge.width), cells: c.unpack()}
		if columns == nil {
			for _, name := range rows.cells[:rows.width] {
				columns = append(columns, strings.Clone(asText(name)))
			}
			rows.cells = rows.cells[rows.width:]
		}
		if err := visit(rows); err != nil {
			C.bridge_finish(c.bridge)
			return nil, err
		}
		if code == C.SQLITE_OK {
			return columns, nil
		}
	}
}

func (c *connection) queryFailure(code C.int, limits Limits) error {
	switch code {
	case C.BRIDGE_EMPTY:
		return ErrEmpty
	case C.BRIDGE_NOT_A_QUERY:
		return errNotAQuery
	case C.BRIDGE_SECOND_STATEMENT:
		return errSecondStatement
	case C.BRIDGE_PLACEHOLDER:
		return errors.New("the query has a placeholder, such as ? or :name, in place of a value")
	case C.BRIDGE_TOO_MANY_ROWS:
		return limits.tooManyRows()
	case C.BRIDGE_TOO_MANY_BYTES:
		return limits.tooManyBytes()
	case C.SQLITE_NOMEM, C.SQLITE_TOOBIG:
		return fmt.Errorf("%w: the query needs more than %d MiB of memory", ErrTooLarge, limits.Memory>>20)
	default:
		return c.failure(code)
	}
}

// trim keeps an idle connection from holding the memory of a large result.
func trim(buffer *C.bridge_buffer) {
	if buffer.capacity > 64<<10 {
		C.free(unsafe.Pointer(buffer.data))
		*buffer = C.bridge_buffer{}
	}
}

// unpack copies the last batch out of C. Its strings share one allocation.
func (c *connection) unpack() []dataset.Value {
	cells := unsafe.Slice((*C.bridge_cell)(unsafe.Pointer(c.bridge.cells.data)), c.bridge.cells.length/C.sizeof_bridge_cell)
	text := string(unsafe.Slice((*byte)(unsafe.Pointer(c.bridge.text.data)), c.bridge.text.length))
	var kinds [C.SQLITE_NULL + 1]int
	for _, cell := range cells {
		kinds[cell.kind]++
	}
	integers := newSlab[int64](kinds[C.SQLITE_INTEGER])
	floats := newSlab[float64](kinds[C.SQLITE_FLOAT])
	texts := newSlab[string](kinds[C.SQLITE_TEXT])
	values := make([]dataset.Value, len(cells))
	for i, cell := range cells {
		switch cell.kind {
		case C.SQLITE_INTEGER:
			values[i] = integers.box(int64(cell.bits))
		case C.SQLITE_FLOAT:
			values[i] = floats.box(math.Float64frombits(uint64(cell.bits)))
		case C.SQLITE_TEXT:
			values[i] = texts.box(text[cell.bits:][:cell.length])
		case C.SQLITE_BLOB:
			values[i] = []byte(text[cell.bits:][:cell.length])
		}
	}
	return values
}

// insert runs a statement with width placeholders once for each row.
func (c *connection) insert(sql string, width int, rows [][]dataset.Value) error {
	cells := make([]C.bridge_cell, 0, width*len(rows))
	// Never nil, which SQLite would bind as NULL in place of an empty string.
	text := make([]byte, 1, 256)
	for i, row := range rows {
		if len(row) != width {
			return fmt.Errorf("row %d has %d values, not %d", i+1, len(row), width)
		}
		for _, value := range row {
			cell := C.bridge_cell{bits: C.int64_t(len(text))}
			switch value := value.(type) {
			case nil:
				cell.kind = C.SQLITE_NULL
			case int64:
				cell.kind, cell.bits = C.SQLITE_INTEGER, C.int64_t(value)
			case float64:
				cell.kind, cell.bits = C.SQLITE_FLOAT, C.int64_t(math.Float64bits(value))
			case string:
				cell.kind, cell.length = C.SQLITE_TEXT, C.int32_t(len(value))
				text = append(text, value...)
			case []byte:
				cell.kind, cell.length = C.SQLITE_BLOB, C.int32_t(len(value))
				text = append(text, value...)
			default:
				return fmt.Errorf("row %d holds a %T: a value is nil, int64, float64, string or []byte", i+1, value)
			}
			cells = append(cells, cell)
		}
	}
	return c.failure(C.bridge_insert(c.bridge, cString(sql), unsafe.SliceData(cells), C.int64_t(len(rows)), (*C.char)(unsafe.Pointer(&text[0]))))
}

// image returns the bytes that the database would have as a file.
func (c *connection) image() ([]byte, error) {
	var size C.sqlite3_int64
	data := C.sqlite3_serialize(c.bridge.database, cString("main"), &size, 0)
	if data == nil && size != 0 {
		return nil, fmt.Errorf("%w: the database does not fit in memory", ErrTooLarge)
	}
	defer C.sqlite3_free(unsafe.Pointer(data))
	return bytes.Clone(unsafe.Slice((*byte)(data), size)), nil
}

// load replaces the database with a read-only copy of image.
func (c *connection) load(image []byte) error {
	return c.failure(C.bridge_load(c.bridge, unsafe.Pointer(unsafe.SliceData(image)), C.int64_t(len(image))))
}
