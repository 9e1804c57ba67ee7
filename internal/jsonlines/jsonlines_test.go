package jsonlines

import (
	"errors"
	"strings"
	"testing"

	"textsql/internal/parallel"
)

func TestWriteKeepsOperatorsReadable(t *testing.T) {
	var text strings.Builder
	if err := Write(&text, parallel.Values([]string{"a < b", "c\nd"})); err != nil || text.String() != "\"a < b\"\n\"c\\nd\"\n" {
		t.Errorf("got %q, %v", text.String(), err)
	}
}

func TestWriteReturnsTheErrorOfItsValues(t *testing.T) {
	failure := errors.New("unreadable")
	if err := Write(new(strings.Builder), func(yield func(int, error) bool) { yield(0, failure) }); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
