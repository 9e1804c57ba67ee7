package sqlparse

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits on a query, all far above real use.
const (
	MaxLength = 4 << 20 // bytes
	MaxDepth  = 400     // nested parentheses, subqueries and prefix operators
	// MaxOperators counts infix operators, joins and set operations. A chain of
	// them is read in a loop, but makes a tree that is as deep as it is long.
	MaxOperators = 100_000
)

// ErrLimit is wrapped by the error for a query past a limit.
var ErrLimit = errors.New("query past a limit")

// An Error is a fault at one place in a query.
type Error struct {
	// Offset counts bytes from 0. Line and Column count from 1, the latter in
	// characters; they are 0 where the text is not known, as in Resolve.
	Offset, Line, Column int
	Message              string
	cause                error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

func (e *Error) Unwrap() error { return e.cause }

// Locate sets the line and the column from the text of the query, and returns the error.
func (e *Error) Locate(text string) *Error {
	before := text[:min(e.Offset, len(text))]
	e.Line = strings.Count(before, "\n") + 1
	e.Column = utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return e
}

// fail abandons a parse or a resolution; catch turns that into a returned error.
func fail(offset int, format string, arguments ...any) {
	panic(&Error{Offset: offset, Message: fmt.Sprintf(format, arguments...)})
}

func failAtLimit(offset int, format string, arguments ...any) {
	panic(&Error{Offset: offset, Message: fmt.Sprintf(format, arguments...), cause: ErrLimit})
}

func catch(err *error, text string) {
	switch caught := recover().(type) {
	case nil:
	case *Error:
		if text != "" {
			caught = caught.Locate(text)
		}
		*err = caught
	default:
		panic(caught)
	}
}

// excerpt quotes text for a message, shortened if it is long.
func excerpt(text string) string {
	if utf8.RuneCountInString(text) > 40 {
		return fmt.Sprintf("%.40q...", text)
	}
	return fmt.Sprintf("%q", text)
}
