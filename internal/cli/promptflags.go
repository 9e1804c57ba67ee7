package cli

import "github.com/spf13/cobra"

// promptFlags are the flags of every command that writes a prompt.
type promptFlags struct {
	noEvidence, descriptions bool
}

func (f *promptFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.noEvidence, "no-evidence", false, "leave the evidence out of the prompt")
	command.Flags().BoolVar(&f.descriptions, "descriptions", false, "put the columns' descriptions in the prompt")
}
