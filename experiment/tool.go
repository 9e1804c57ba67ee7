package experiment

import (
	"context"
	"io"
	"slices"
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

// A Tool knows the commands. Package cli provides the real one.
type Tool interface {
	// Check reads a command's flags as running it would, and names those that
	// cannot change its result. A mistake in a flag is a *FlagError.
	Check(command Command) (operational []string, err error)
	// DatasetFiles lists the files behind a question file under the flags that
	// select from it. A mistake in a flag is a *FlagError.
	DatasetFiles(ctx context.Context, path string, flags []Flag) ([]string, error)
	// Run executes a command with folder as its working directory.
	Run(ctx context.Context, folder string, command Command, stdout, stderr io.Writer) error
}

// A FlagError is a mistake in the flag of that Name.
type FlagError struct {
	Name string
	Err  error
}

func (e *FlagError) Error() string { return e.Err.Error() }
func (e *FlagError) Unwrap() error { return e.Err }
