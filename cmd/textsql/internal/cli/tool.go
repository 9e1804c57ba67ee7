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
	"github.com/spf13/pflag"

	"textsql/experiment"
	"textsql/internal/options"
)

// Tool lets an experiment check and run the commands of this package.
type Tool struct{}

// operationalFlags change how a command works but not what it makes. A method marks its own.
var operationalFlags = []string{"workers", "threads", "device", "checkpoint-every", "time-limit", "pass-tokens"}

// Check implements [experiment.Tool].
func (Tool) Check(line experiment.Command) ([]string, error) {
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
			return nil, &experiment.FlagError{Name: "method", Err: fmt.Errorf("unknown %s method %q: use %s", command.Name(), word, strings.Join(names, ", "))}
		}
		command = choices[i]
	}

	name, flags := strings.Join(line.Words, " "), command.Flags()
	if command.Name() == "predict" {
		var method string
		if i := slices.IndexFunc(line.Flags, func(flag experiment.Flag) bool { return flag.Name == "method" }); i >= 0 {
			method = line.Flags[i].Value
		}
		if _, err := addMethod(command, method); err != nil {
			return nil, &experiment.FlagError{Name: "method", Err: err}
		}
		name += " --method " + method
	}
	operational := slices.Clone(operationalFlags)
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, marked := flag.Annotations[operationalAnnotation]; marked || options.Has(flag, options.Operational) {
			operational = append(operational, flag.Name)
		}
	})
	return operational, setFlags(name, flags, line.Flags)
}

func setFlags(owner string, flags *pflag.FlagSet, given []experiment.Flag) error {
	for i, flag := range given {
		known := flags.Lookup(flag.Name)
		if known == nil {
			var names []string
			flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
			return &experiment.FlagError{Name: flag.Name, Err: fmt.Errorf("unknown key %q for %s: use %s", flag.Name, owner, strings.Join(names, ", "))}
		}
		// The flag would quietly keep only the last value.
		if _, takesList := known.Value.(pflag.SliceValue); !takesList && slices.ContainsFunc(given[:i], func(earlier experiment.Flag) bool { return earlier.Name == flag.Name }) {
			return &experiment.FlagError{Name: flag.Name, Err: fmt.Errorf("%s takes one value: to try several, make it an axis of the grid", flag.Name)}
		}
		if err := flags.Set(flag.Name, flag.Value); err != nil {
			return &experiment.FlagError{Name: flag.Name, Err: err}
		}
	}
	return nil
}

// DatasetFiles implements [experiment.Tool].
func (Tool) DatasetFiles(ctx context.Context, path string, given []experiment.Flag) ([]string, error) {
	var f datasetFlags
	command := new(cobra.Command)
	f.register(command)
	if err := setFlags("a dataset, besides path", command.Flags(), given); err != nil {
		return nil, err
	}
	source, err := f.open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return source.Files()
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
