package cli

import (
	"io"
	"iter"

	"github.com/spf13/cobra"

	"textsql/internal/atomicfile"
	"textsql/internal/jsonlines"
)

// writeJSONLines writes records to the file out, or to standard output if that is empty, and shows each to count.
func writeJSONLines[T any](command *cobra.Command, out string, records iter.Seq2[T, error], count func(T)) error {
	write := func(writer io.Writer) error {
		return jsonlines.Write(writer, func(yield func(T, error) bool) {
			for record, err := range records {
				if err == nil {
					count(record)
				}
				if !yield(record, err) {
					return
				}
			}
		})
	}
	if out == "" {
		return write(command.OutOrStdout())
	}
	return atomicfile.Write(out, write)
}
