package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"textsql/experiment"
)

// Tool lets an experiment check and run the commands of this package.
type Tool struct{}

// Check implements [experiment.Tool].
func (Tool) Check(line experiment.Command) (experiment.Marks, error) {
	command := new(cobra.Command)
	for _, build := range commands {
		command.AddCommand(build())
	}
	for _, word := range line.Words {
		choices := command.Commands()
		i := slices.IndexFunc(choices, func(choice *cobra.Command) bool { return choice.Name() == word })
		if i < 0 {
			var names []string
			for _, choice := range choices {
				names = append(names, choice.Name())
			}
			return experiment.Marks{}, &experiment.FlagError{Name: "method", Err: fmt.Errorf("unknown %s method %q: use %s", command.Name(), word, strings.Join(names, ", "))}
		}
		command = choices[i]
	}

	name := strings.Join(line.Words, " ")
	if command.Name() == "predict" {
		var method string
		if i := slices.IndexFunc(line.Flags, func(flag experiment.Flag) bool { return flag.Name == "method" }); i >= 0 {
			method = line.Flags[i].Value
		}
		if _, err := addMethod(command, method); err != nil {
			return experiment.Marks{}, &experiment.FlagError{Name: "method", Err: err}
		}
		name += " --method " + method
	}
	return experiment.CheckFlags(name, command.Flags(), line.Flags)
}

// Run implements [experiment.Tool]. Each step gets a process of its own, so that
// one that crashes or is killed for memory fails alone, and gives back its GPU.
func (Tool) Run(ctx context.Context, folder string, line experiment.Command, stdout, stderr io.Writer) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	process := exec.CommandContext(ctx, program, line.Line()...)
	process.Dir, process.Stdout, process.Stderr = folder, stdout, stderr
	// Outside the terminal's group it gets Ctrl-C once, from here: twice would kill it before it has saved.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return process.Process.Signal(os.Interrupt) }
	return runOnLifeline(process)
}
