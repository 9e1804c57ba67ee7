package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"textsql/internal/atomicfile"
)

// isStandardOutput reports whether an --out is absent, a dash or a link such as /dev/stdout.
func isStandardOutput(out string) bool {
	return out == "" || out == "-" || atomicfile.LinksTo(out, os.Stdout)
}

// writeOutput sends a result to the file out, whole or not at all, or to standard output.
func writeOutput(command *cobra.Command, out string, write func(io.Writer) error) error {
	if isStandardOutput(out) {
		return write(command.OutOrStdout())
	}
	return atomicfile.Write(out, write)
}
