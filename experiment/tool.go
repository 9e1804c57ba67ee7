package experiment

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"textsql/internal/options"
)

// A Command is one of the tool's command lines.
type Command struct {
	// Words name the command, such as train jolt.
	Words     []string
	Arguments []string
	Flags     []Flag
}

// A Flag is a flag's name, without dashes, and one value.
type Flag struct{ Name, Value string }

// Line returns the command as a program's arguments.
func (c Command) Line() []string {
	line := slices.Concat(c.Words, c.Arguments)
	for _, flag := range c.Flags {
		line = append(line, "--"+flag.Name+"="+flag.Value)
	}
	return line
}

// A Tool knows the commands. The textsql program provides its own.
type Tool interface {
	// Check reads a command's flags as running it would, and says how they bear
	// on its result. A mistake in a flag is a *FlagError.
	Check(command Command) (Marks, error)
	// Run executes a command with folder as its working directory.
	Run(ctx context.Context, folder string, command Command, stdout, stderr io.Writer) error
}

// Marks name the flags that count otherwise than by their text.
type Marks struct {
	// Operational flags cannot change a result.
	Operational []string
	// Inputs may name a file, a folder or an earlier step's output, whose contents then count.
	Inputs []string
}

// CheckFlags sets the given flags in a command's declared ones, and returns the marks of those.
func CheckFlags(commandName string, declared *pflag.FlagSet, given []Flag) (Marks, error) {
	var marks Marks
	var names []string
	declared.VisitAll(func(flag *pflag.Flag) {
		names = append(names, flag.Name)
		if options.Has(flag, options.Operational) {
			marks.Operational = append(marks.Operational, flag.Name)
		} else if options.Has(flag, options.Input) {
			marks.Inputs = append(marks.Inputs, flag.Name)
		}
	})
	for _, flag := range given {
		known := declared.Lookup(flag.Name)
		if known == nil {
			return marks, &FlagError{flag.Name, fmt.Errorf("unknown key %q for %s: use %s", flag.Name, commandName, strings.Join(names, ", "))}
		}
		// The flag would quietly keep only the last value.
		if known.Changed && !options.Has(known, options.Repeatable) {
			return marks, &FlagError{flag.Name, fmt.Errorf("%s takes one value: to try several, make it an axis of the grid", flag.Name)}
		}
		if err := declared.Set(flag.Name, flag.Value); err != nil {
			return marks, &FlagError{flag.Name, err}
		}
	}
	return marks, nil
}

// A FlagError is a mistake in the flag of that Name.
type FlagError struct {
	Name string
	Err  error
}

func (e *FlagError) Error() string { return e.Err.Error() }
func (e *FlagError) Unwrap() error { return e.Err }
