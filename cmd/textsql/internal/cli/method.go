package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"textsql/ingest"
	"textsql/internal/options"
	"textsql/predict"
)

// methods holds the choices of --method; each method_NAME.go adds its own.
var methods = map[string]method{}

// A method is one way for predict and ask to answer.
type method struct {
	summary string
	// register declares the method's flags on a set of its own, so methods may
	// give one name different defaults, and returns what opens the method.
	register func(flags *pflag.FlagSet) methodOpener
}

type methodOpener func(ctx context.Context, job *methodJob) (predict.Method, error)

// declaredMethod is a method whose flags come from its typed options.
func declaredMethod(summary string, defaults func() predict.MethodOptions) method {
	return method{summary, func(flags *pflag.FlagSet) methodOpener {
		declared := defaults()
		flags.AddFlagSet(options.Flags(declared))
		return func(ctx context.Context, job *methodJob) (predict.Method, error) {
			opened, err := declared.Open(ctx, &predict.Job{
				Catalog: job.catalog, Requests: job.requests, Source: job.source, Selection: job.selection, Descriptions: job.descriptions, Log: job.stderr,
			})
			if reader, reads := opened.(predict.FileReader); reads && err == nil {
				job.inputs = append(job.inputs, reader.Inputs()...)
			}
			return opened, err
		}
	}}
}

// A methodJob tells a method about the work that it is opened for.
type methodJob struct {
	stdout, stderr io.Writer
	catalog        *ingest.Catalog
	// requests are all the questions of the job, answered already or not.
	requests []predict.Request
	// source and selection are what the requests were made from; ask has neither.
	source    *ingest.Source
	selection *ingest.Selection
	// descriptions says whether the requests' schemas keep their descriptions.
	descriptions bool
	// inputs are the files of the data set or database. A method appends those
	// that its answers depend on: a run resumes only while their contents stay.
	inputs []string
	// done is set by a method that has done all there is to do, as in a dry run. No question is then asked.
	done bool
}

func (f *answerFlags) job(command *cobra.Command, catalog *ingest.Catalog, requests []predict.Request) *methodJob {
	ids := map[string]bool{}
	for _, request := range requests {
		ids[request.DatabaseID] = true
	}
	return &methodJob{
		stdout: command.OutOrStdout(), stderr: command.ErrOrStderr(), catalog: catalog,
		requests: requests, descriptions: f.prompt.descriptions, inputs: catalog.Inputs(slices.Collect(maps.Keys(ids))...),
	}
}

// methodFlags gives a command --method and the flags of every method.
type methodFlags struct {
	name  string
	given [][2]string // flag and value, held until the method is known
}

// A heldValue passes what the command line gives for one flag to methodFlags.
type heldValue struct {
	flags      *methodFlags
	name, kind string
}

func (v heldValue) String() string { return "" }
func (v heldValue) Type() string   { return v.kind }
func (v heldValue) Set(value string) error {
	v.flags.given = append(v.flags.given, [2]string{v.name, value})
	return nil
}

func (f *methodFlags) register(command *cobra.Command) {
	names := slices.Sorted(maps.Keys(methods))
	command.Flags().StringVar(&f.name, "method", "", "how to answer: "+strings.Join(names, ", "))
	var help strings.Builder
	for _, name := range names {
		own := pflag.NewFlagSet(name, pflag.ContinueOnError)
		methods[name].register(own)
		fmt.Fprintf(&help, "\n--method %s: %s\n%s", name, methods[name].summary, own.FlagUsages())
		own.VisitAll(func(flag *pflag.Flag) {
			if command.Flags().Lookup(flag.Name) == nil {
				command.Flags().AddFlag(&pflag.Flag{
					Name: flag.Name, Shorthand: flag.Shorthand, NoOptDefVal: flag.NoOptDefVal, Hidden: true,
					Value: heldValue{f, flag.Name, flag.Value.Type()},
				})
			}
		})
	}
	command.Long += "\n" + help.String()
}

// choose returns the chosen method's opener, and the options that decide its answers.
func (f *methodFlags) choose() (methodOpener, map[string]string, error) {
	chosen, known := methods[f.name]
	if !known {
		return nil, nil, usageErrorf("--method must be one of %s", strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
	}
	own := pflag.NewFlagSet(f.name, pflag.ContinueOnError)
	open := chosen.register(own)
	for _, given := range f.given {
		if own.Lookup(given[0]) == nil {
			return nil, nil, usageErrorf("--%s does not apply to --method %s", given[0], f.name)
		}
		if err := own.Set(given[0], given[1]); err != nil {
			return nil, nil, usageError{err}
		}
	}
	values := map[string]string{"method": f.name}
	own.VisitAll(func(flag *pflag.Flag) {
		if _, operational := flag.Annotations[operationalAnnotation]; !operational && !options.Has(flag, options.Operational) {
			values[flag.Name] = flag.Value.String()
		}
	})
	return open, values, nil
}
