package cli

import (
	"io"
	"iter"

	"github.com/spf13/cobra"

	"textsql/internal/jsonlines"
)

// writeJSONLines writes records as writeOutput does, and shows each to count.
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
	return writeOutput(command, out, write)
}
