package sqlparse

import (
	"testing"

	"textsql/dataset"
)

func TestANameIsQuotedWhereItsEngineWouldMisreadIt(t *testing.T) {
	for text, want := range map[string]string{ // in the order of dataset.Dialects
		"age": "----q", "AGE": "-q---", "Age": "-q--q", "_1": "-----", "order": "qqqqq", "a b": "qqqqq", "é": "qqqqq",
	} {
		for i, dialect := range dataset.Dialects {
			if quoted := NameIn(text, dialect).Quote != 0; quoted != (want[i] == 'q') {
				t.Errorf("%s on %s: quoted is %t", text, dialect, quoted)
			}
		}
	}
}
