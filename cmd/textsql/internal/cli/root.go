// Package cli is the command line. It parses flags, calls the library and prints.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"textsql/internal/options"
	"textsql/internal/version"
	"textsql/reports"
)

// commands holds a constructor for each subcommand; each file adds its own.
var commands []func() *cobra.Command

// Run executes one command line and returns its exit status: 0 when the job
// ran, 1 when it could not, 2 for a usage error, and 3 when the gate of compare fails.
func Run(ctx context.Context, arguments []string, stdout, stderr io.Writer) int {
	followLifeline()
	root := &cobra.Command{
		Use:           "textsql",
		Short:         "Build text-to-SQL training data, score models and write paper tables",
		Example:       "  textsql demo\n  textsql eval spider/dev.json predictions/*.sql",
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Cobra rejects bad commands, flags and argument counts before any job starts.
	started := false
	for _, build := range commands {
		root.AddCommand(markStart(build(), &started))
	}
	root.SetArgs(arguments)
	results := &checkedWriter{Writer: stdout}
	root.SetOut(results)
	root.SetErr(stderr)
	addBuiltInCommands(root, &started)

	command, err := root.ExecuteContextC(ctx)
	if results.err != nil {
		err, started = cmp.Or(err, results.err), true
	}
	switch {
	case err == nil:
		return 0
	case !started || errors.As(err, new(options.Mistake)):
		fmt.Fprintf(stderr, "textsql: %v\nSee '%s --help'.\n", err, command.CommandPath())
		return 2
	case errors.Is(err, reports.ErrGateFailed):
		fmt.Fprintf(stderr, "textsql: %v\n", err)
		return 3
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "textsql: interrupted")
		return 1
	default:
		fmt.Fprintf(stderr, "textsql: %v\n", err)
		return 1
	}
}

// addBuiltInCommands adds cobra's help and completion, which come without
// examples, and answer an unknown topic or shell with status 0.
func addBuiltInCommands(root *cobra.Command, started *bool) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  textsql help eval"
			command.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			markStart(command, started).Example = "  source <(textsql completion bash)"
			for _, shell := range command.Commands() {
				shell.Example = "  " + shell.CommandPath()
			}
		}
	}
}

// markStart makes command and its subcommands set started when their job begins.
func markStart(command *cobra.Command, started *bool) *cobra.Command {
	if job := command.RunE; job != nil {
		command.RunE = func(command *cobra.Command, arguments []string) error {
			*started = true
			return job(command, arguments)
		}
	} else {
		// Left alone, cobra answers a group's unknown subcommand with help and status 0.
		command.Args = cobra.NoArgs
		command.RunE = func(*cobra.Command, []string) error { return options.Mistakef("a subcommand is needed") }
	}
	for _, child := range command.Commands() {
		markStart(child, started)
	}
	return command
}
