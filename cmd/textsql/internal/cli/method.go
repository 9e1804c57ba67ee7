package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"textsql/internal/options"
	"textsql/predict"
)

// methods holds the choices of --method; each method_NAME.go adds its own.
var methods = map[string]method{
	"lexical": {
		summary:  "scores schema items by the words that they share with the question; no model and no SQL",
		defaults: func() predict.MethodOptions { return &predict.Lexical{} },
	},
}

// A method is one way for predict and ask to answer.
type method struct {
	summary  string
	defaults func() predict.MethodOptions
	// extends names a method all of whose flags this one has, so that the help shows them once.
	extends string
	// implied gives the further flags that the given ones stand for. It may be nil.
	implied func(given map[string]string) []string
}

func methodNames() []string { return slices.Sorted(maps.Keys(methods)) }

// addMethod gives a command the flags of one method, and returns the options that they write into.
func addMethod(command *cobra.Command, name string) (predict.MethodOptions, error) {
	chosen, known := methods[name]
	if !known {
		return nil, options.Mistakef("--method must be one of %s", strings.Join(methodNames(), ", "))
	}
	declared := chosen.defaults()
	addOptions(command, declared)
	return declared, nil
}

// runWithMethod sets the job of a command that has --method and takes so many arguments.
// The command parses its own line, since which flags it has depends on the method.
func runWithMethod(command *cobra.Command, count int, job func(*cobra.Command, predict.MethodOptions, []string) error) {
	command.Flags().Lookup("method").Usage += ": " + strings.Join(methodNames(), ", ")
	command.Long += "\n" + methodsHelp()
	command.DisableFlagParsing = true
	command.RunE = func(command *cobra.Command, line []string) error {
		declared, err := parseWithMethod(command, line)
		if err != nil {
			return err
		}
		arguments := command.Flags().Args()
		if err := cobra.ExactArgs(count)(command, arguments); err != nil {
			return options.Mistake{Err: err}
		}
		return job(command, declared, arguments)
	}
}

// parseWithMethod reads a line twice: for --method, and then with that method's flags.
func parseWithMethod(command *cobra.Command, line []string) (predict.MethodOptions, error) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	all.AddFlagSet(command.Flags())
	for _, name := range methodNames() {
		all.AddFlagSet(options.Flags(methods[name].defaults()))
	}
	given := map[string]string{}
	err := all.ParseAll(line, func(flag *pflag.Flag, value string) error {
		given[flag.Name] = value
		return nil
	})
	if err != nil {
		return nil, options.Mistake{Err: err}
	}
	if given["help"] == "true" {
		return nil, pflag.ErrHelp
	}
	declared, err := addMethod(command, given["method"])
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if command.Flags().Lookup(name) == nil {
			return nil, options.Mistakef("--%s does not apply to --method %s", name, given["method"])
		}
	}
	if implied := methods[given["method"]].implied; implied != nil {
		line = append(implied(given), line...)
	}
	if err := command.Flags().Parse(line); err != nil {
		return nil, options.Mistake{Err: err}
	}
	return declared, nil
}

func methodsHelp() string {
	var help strings.Builder
	for _, name := range methodNames() {
		method := methods[name]
		flags := options.Flags(method.defaults())
		help.WriteString("\n--method " + name + ": " + method.summary)
		if method.extends != "" {
			help.WriteString("; takes the flags of " + method.extends + " too")
			options.Flags(methods[method.extends].defaults()).VisitAll(func(shared *pflag.Flag) {
				flags.Lookup(shared.Name).Hidden = true
			})
		}
		help.WriteString("\n" + flags.FlagUsages())
	}
	return help.String()
}
