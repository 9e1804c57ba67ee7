package orm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/orm/internal/python"
	"textsql/sqlparse"
	"textsql/transpile"
)

// The limits on one piece of code, all far above real use.
const (
	// MaxLength counts bytes.
	MaxLength = 256 << 10
	// MaxSteps counts the expressions evaluated, the items copied, the nodes of the query and every 16 bytes of text.
	MaxSteps = 500_000
	// MaxDepth bounds the nesting of the query.
	MaxDepth = 300
)

// An Error is a fault at one place in the code, worded so that its author can repair it.
type Error struct {
	// Line and Column count from 1, the latter in characters.
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Compiled is the query that a piece of code builds.
type Compiled struct {
	// Query has SQLite's meaning, or on a server's own database that server's. It has not been resolved.
	Query *sqlparse.Query
	// Warnings mark code that SQLAlchemy accepts but that does not do what it
	// seems to, such as conditions joined by Python's "and". Query follows SQLAlchemy.
	Warnings []*Error
	meaning  *meaning
}

// SQL writes the query for an engine, through the database's transpiler where it has SQLite's meaning.
// Code on a server's own database has a meaning on that server alone.
func (c *Compiled) SQL(ctx context.Context, transpiler *transpile.Transpiler, target dataset.Dialect) (string, error) {
	switch {
	case !c.meaning.native:
		return transpiler.Query(ctx, c.Query, target)
	case target != c.meaning.dialect:
		return "", fmt.Errorf("%w on %s: the code is for a %s database's own types", transpile.ErrUnsupported, target.Title(), c.meaning.dialect.Title())
	}
	return sqlparse.Print(c.Query, target), nil
}

// Compile returns the query that the code assigns to stmt or, failing that, the
// last one that it builds. Its error is an *Error.
func (m *Model) Compile(code string) (compiled *Compiled, err error) {
	defer catch(func(fault python.Fault) { err = locate(code, fault) })
	if len(code) > MaxLength {
		python.Fail(0, "the code is longer than %d bytes", MaxLength)
	}
	in := newInterpreter(m)
	in.evaluate(python.Parse(code))
	compiled = &Compiled{Query: in.lower(in.answer()), meaning: m.meaning}
	for _, warning := range in.warnings {
		compiled.Warnings = append(compiled.Warnings, locate(code, warning))
	}
	return compiled, nil
}

// catch, when deferred, hands a fault to report.
func catch(report func(python.Fault)) {
	switch caught := recover().(type) {
	case nil:
	case python.Fault:
		report(caught)
	default:
		panic(caught)
	}
}

func locate(code string, fault python.Fault) *Error {
	before := code[:min(fault.Offset, len(code))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Message: fault.Message}
}

// An interpreter runs one piece of code.
type interpreter struct {
	*meaning
	model     *Model
	variables map[string]value
	// last is the latest query that a statement assigned or evaluated.
	last value
	// offset is the place in the code that a fault is reported at.
	offset  int32
	steps   int
	aliases int
	// lists counts the lists around the value at hand.
	lists    int
	warnings []python.Fault
}

func newInterpreter(model *Model) *interpreter {
	return &interpreter{meaning: model.meaning, model: model, variables: map[string]value{}}
}

func (in *interpreter) fail(format string, arguments ...any) {
	python.Fail(int(in.offset), format, arguments...)
}

func (in *interpreter) warn(message string) {
	const most = 10
	warning := python.Fault{Offset: int(in.offset), Message: message}
	if len(in.warnings) < most && !slices.Contains(in.warnings, warning) {
		in.warnings = append(in.warnings, warning)
	}
}

func (in *interpreter) spend(steps int) {
	in.steps += steps
	if in.steps > MaxSteps {
		in.fail("the code takes more than %d steps", MaxSteps)
	}
}

// spendOn charges for making or copying text.
func (in *interpreter) spendOn(text string) string {
	in.spend(len(text) / 16)
	return text
}

func (in *interpreter) sqlName(text string) sqlparse.Name { return sqlparse.NameIn(text, in.dialect) }

func (in *interpreter) answer() value {
	if stmt, assigned := in.variables["stmt"]; assigned {
		return stmt
	}
	if in.last == nil {
		in.fail("the code builds no query; assign a select() to stmt")
	}
	return in.last
}

// suggest names the candidate that a mistaken name probably means, or else lists a few.
func suggest(name string, candidates []string) string {
	const most = 30
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	for _, candidate := range candidates {
		if fold(candidate) == fold(name) {
			return "did you mean " + candidate + "?"
		}
	}
	if len(candidates) > most {
		candidates = append(candidates[:most:most], "...")
	}
	if len(candidates) == 0 {
		return "there are none"
	}
	return "there are " + strings.Join(candidates, ", ")
}
