package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"textsql/internal/provenance"
)

// newProvenance records a command with the value of every flag, defaults included.
func newProvenance(command *cobra.Command, seed int64) provenance.Record {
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
