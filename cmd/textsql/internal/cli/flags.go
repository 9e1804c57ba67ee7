package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/options"
	"textsql/internal/provenance"
)

// addOptions gives a command a flag for each option that the structs declare.
func addOptions(command *cobra.Command, structs ...any) {
	command.Flags().AddFlagSet(options.Flags(structs...))
}

// addOnly is addOptions for a command that has a use for only some of them.
func addOnly(command *cobra.Command, declaration any, names ...string) {
	flags := options.Flags(declaration)
	for _, name := range names {
		command.Flags().AddFlag(flags.Lookup(name))
	}
}

// A parsedFlag is checked while the arguments are read, which makes a bad value a usage error.
type parsedFlag[T any] struct {
	value *T
	parse func(string) (T, error)
}

func (f parsedFlag[T]) Set(text string) (err error) {
	*f.value, err = f.parse(text)
	return err
}

func (f parsedFlag[T]) String() string { return fmt.Sprint(*f.value) }

func (parsedFlag[T]) Type() string { return "string" }

// An optionalNumber tells 0 from a flag that was not given.
type optionalNumber struct{ value **float64 }

func (optionalNumber) Type() string { return "float" }

func (n optionalNumber) Set(text string) error {
	number, err := strconv.ParseFloat(text, 64)
	*n.value = &number
	return err
}

func (n optionalNumber) String() string {
	if *n.value == nil {
		return ""
	}
	return fmt.Sprint(**n.value)
}

// registerTimeout adds --timeout, the deadline of one query.
func registerTimeout(flags *pflag.FlagSet, timeout *time.Duration) {
	*timeout = engine.DefaultTimeout
	flags.Var(parsedFlag[time.Duration]{timeout, parseTimeout}, "timeout", "the `time` that one query may take, such as 500ms or 2m; a bare number is seconds")
}

func parseTimeout(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, errors.New("give a time above 0, such as 30s")
	}
	return timeout, nil
}

// promptFlags are the flags of every command that writes a prompt.
type promptFlags struct {
	noEvidence, descriptions bool
}

func (f *promptFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.noEvidence, "no-evidence", false, "leave the evidence out of the prompt")
	command.Flags().BoolVar(&f.descriptions, "descriptions", false, "put the columns' descriptions in the prompt")
}

// connectEngine opens the server of an --engine flag, which the caller closes.
// It returns nil for the dataset's own files.
func connectEngine(ctx context.Context, name string) (*engine.Server, error) {
	if dialect, _ := dataset.ParseDialect(name); name == "" || dialect == dataset.SQLite {
		return nil, nil
	} else if !engine.IsURL(name) {
		return nil, errNoEngine
	}
	return engine.Connect(ctx, name)
}

var errNoEngine = usageError{errors.New("--engine takes a server's URL, or sqlite for the dataset's own files")}

const operationalAnnotation = "operational"

// markOperational names flags that change no answer, such as a limit on
// concurrency. They are not recorded, and a run may resume with other values.
func markOperational(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Annotations = map[string][]string{operationalAnnotation: nil}
	}
}

// newProvenance records a command with the value of every flag, defaults included.
func newProvenance(command *cobra.Command, seed int64) dataset.Provenance {
	options := map[string]string{}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			value = strings.Join(list.GetSlice(), ",")
		}
		if value != "" && flag.Name != "help" && flag.Name != "out" {
			options[flag.Name] = value
		}
	})
	return provenance.New(strings.TrimPrefix(command.CommandPath(), command.Root().Name()+" "), options, seed)
}
