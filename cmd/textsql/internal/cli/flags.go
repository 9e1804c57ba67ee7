package cli

import (
	"github.com/spf13/cobra"

	"textsql/internal/options"
)

// addOptions gives a command a flag for each option that the structs declare.
func addOptions(command *cobra.Command, structs ...any) {
	command.Flags().AddFlagSet(options.Flags(structs...))
}

// addOnly is addOptions for a command that has a use for only some of them.
func addOnly(command *cobra.Command, declaration any, names ...string) {
	command.Flags().AddFlagSet(options.Only(declaration, names...))
}
