// Package testcases reads the files under testdata that hold one SQL case a line.
package testcases

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"textsql/dataset"
)

// A Case is a line "Input ==> Want", or only "Input" where Want is the same.
type Case struct {
	// Place is the file and line.
	Place string
	// From and To come from the last line of the form [from] or [from > to].
	From, To    dataset.Dialect
	Input, Want string
}

// Read returns a file's cases. Empty lines and those that start with # are skipped.
func Read(t testing.TB, path string) []Case {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []Case
	from, to := dataset.SQLite, dataset.SQLite
	for index, line := range strings.Split(string(content), "\n") {
		switch {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			dialects := strings.Split(strings.Trim(line, "[]"), " > ")
			from, to = dataset.Dialect(dialects[0]), dataset.Dialect(dialects[len(dialects)-1])
		default:
			input, want, differs := strings.Cut(line, " ==> ")
			if !differs {
				want = input
			}
			cases = append(cases, Case{fmt.Sprintf("%s:%d", path, index+1), from, to, input, want})
		}
	}
	if len(cases) == 0 {
		t.Fatalf("%s has no cases", path)
	}
	return cases
}
