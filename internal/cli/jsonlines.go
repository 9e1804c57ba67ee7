package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"textsql/internal/atomicfile"
)

// writeJSONLines writes records to the file out, or to standard output if that is empty, and shows each to count.
func writeJSONLines[T any](command *cobra.Command, out string, records iter.Seq2[T, error], count func(T)) error {
	write := func(writer io.Writer) error {
		buffer := bufio.NewWriterSize(writer, 64<<10)
		encoder := json.NewEncoder(buffer)
		encoder.SetEscapeHTML(false)
		for record, err := range records {
			if err != nil {
				return err
			}
			count(record)
			if err := encoder.Encode(record); err != nil {
				return err
			}
		}
		return buffer.Flush()
	}
	if out == "" {
		return write(command.OutOrStdout())
	}
	return atomicfile.Write(out, write)
}
