package jolt

import (
	"testing"

	"textsql/dataset"
	"textsql/internal/testcases"
)

func TestCanonicalSQL(t *testing.T) {
	pets := &dataset.Schema{Tables: []dataset.Table{
		{Name: "Pet", Columns: []dataset.Column{{Name: "Name"}, {Name: "age"}}},
		{Name: "owner", Columns: []dataset.Column{{Name: "name"}, {Name: "city"}}},
	}}
	for _, c := range testcases.Read(t, "testdata/canonical.txt") {
		if got := canonical(c.Input, pets, c.From); got != c.Want {
			t.Errorf("%s: got %s", c.Place, got)
		}
	}
}
