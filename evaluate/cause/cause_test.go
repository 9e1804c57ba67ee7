package cause_test

import (
	"cmp"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/evaluate/cause"
	"textsql/internal/testcases"
)

func TestServersNameWhatIsUnknown(t *testing.T) {
	for message, want := range map[string]cause.Cause{
		"ERROR: function year(date) does not exist (SQLSTATE 42883)":      cause.UnknownName,
		"Error 1305 (42000): FUNCTION db.strftime does not exist":         cause.UnknownName,
		"ERROR: operator does not exist: text > integer (SQLSTATE 42883)": cause.Invalid,
	} {
		if got := cause.OfFailure(&dataset.Schema{}, cause.Query{SQL: "SELECT 1", Dialect: dataset.SQLite}, message); got != want {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}

func TestCauses(t *testing.T) {
	schema := &dataset.Schema{Tables: []dataset.Table{
		{Name: "author", Columns: []dataset.Column{{Name: "id"}, {Name: "name"}}},
		{Name: "book", Columns: []dataset.Column{{Name: "id"}, {Name: "title"}, {Name: "price"}, {Name: "author_id"}}},
	}}
	for _, c := range testcases.Read(t, "testdata/causes.txt") {
		written, sql, _ := strings.Cut(c.Input, " | ")
		var golds []cause.Query
		for gold := range strings.SplitSeq(written, " ; ") {
			golds = append(golds, cause.Query{SQL: gold, Dialect: c.From})
		}
		answer := cause.Query{SQL: sql, Dialect: c.To}
		if got := cmp.Or(cause.OfFailure(schema, answer, ""), cause.Find(schema, answer, golds...)); string(got) != c.Want {
			t.Errorf("%s: got %s, want %s", c.Place, got, c.Want)
		}
	}
}
