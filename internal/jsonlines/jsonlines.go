// Package jsonlines writes one JSON value a line.
package jsonlines

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
)

// NewEncoder returns an encoder that leaves < > and & as they are, since SQL is full of them.
func NewEncoder(writer io.Writer) *json.Encoder {
	encoder := json.NewEncoder(writer)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Write writes values up to their first error, and returns that.
func Write[T any](writer io.Writer, values iter.Seq2[T, error]) error {
	buffered := bufio.NewWriterSize(writer, 64<<10)
	encoder := NewEncoder(buffered)
	for value, err := range values {
		if err == nil {
			err = encoder.Encode(value)
		}
		if err != nil {
			return err
		}
	}
	return buffered.Flush()
}
