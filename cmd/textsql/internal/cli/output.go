package cli

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"textsql/internal/atomicfile"
	"textsql/internal/jsonlines"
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

// writeJSONLines is writeOutput for records.
func writeJSONLines[T any](command *cobra.Command, out string, records iter.Seq2[T, error]) error {
	return writeOutput(command, out, func(writer io.Writer) error { return jsonlines.Write(writer, records) })
}

// observed shows each value to see as it passes.
func observed[T any](values iter.Seq2[T, error], see func(T)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for value, err := range values {
			if err == nil {
				see(value)
			}
			if !yield(value, err) {
				return
			}
		}
	}
}

// A checkedWriter keeps its first error, so that a result which a full disk
// has swallowed fails the command, whichever line printed it.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	count, err := w.Writer.Write(data)
	w.err = cmp.Or(w.err, err)
	return count, err
}

// printWarnings comes after the job, because a source reads its files as they are needed.
func printWarnings(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(command.ErrOrStderr(), "warning:", warning)
	}
}

// printable escapes control characters, but for the allowed ones, so that a
// model's or a database's text cannot drive the terminal or reorder a line.
func printable(text, allowed string) string {
	var out strings.Builder
	for _, character := range text {
		if (unicode.IsControl(character) || unicode.Is(unicode.Bidi_Control, character)) && !strings.ContainsRune(allowed, character) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(character), "'"))
		} else {
			out.WriteRune(character)
		}
	}
	return out.String()
}
