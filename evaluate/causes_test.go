package evaluate

import (
	"testing"

	"textsql/dataset"
	"textsql/evaluate/cause"
)

func TestWhatARuleForgivesIsNoCause(t *testing.T) {
	schema := &dataset.Schema{Tables: []dataset.Table{{Name: "t", Columns: []dataset.Column{{Name: "a"}, {Name: "b"}}}}}
	const gold = "SELECT DISTINCT a FROM t WHERE b >= 5 ORDER BY a"
	for _, test := range []struct {
		answer     string
		byEX, byEM cause.Cause
	}{
		{"SELECT DISTINCT a FROM t WHERE b >= 6 ORDER BY b", cause.Values, cause.Order},
		{"SELECT DISTINCT a FROM t WHERE b > = value ORDER BY b", cause.Values, cause.Order},
		{"SELECT DISTINCT a FROM t WHERE b >= 6 ORDER BY a", cause.Values, cause.Other},
		{"SELECT a FROM t WHERE b >= 5 ORDER BY a", cause.Other, cause.Other},
	} {
		record := Record{Example: &Example{Gold: gold}, Prediction: test.answer, Verdict: Mismatch, EM: new(false)}
		byEM := record.findCause(schema, dataset.SQLite, Spider)
		record.Engine = dataset.SQLite
		record.EX = new(false)
		if byEX := record.findCause(schema, dataset.SQLite, Spider); byEX != test.byEX || byEM != test.byEM {
			t.Errorf("%s: got %s with a database, and %s without", test.answer, byEX, byEM)
		}
	}
}
