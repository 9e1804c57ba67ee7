package ingest

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"textsql/dataset"
)

// asOnWindows adds a byte-order mark and CRLF. It reports false unless content is plain Unix text.
func asOnWindows(content string) (string, bool) {
	plain := utf8.ValidString(content) && !strings.ContainsAny(content, "\r\ufeff") && !strings.HasPrefix(content, "PAR1") && len(content) < headBytes/2
	return "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n"), plain
}

// Any question file gives an error or numbered examples, the same ones when saved on Windows.
func FuzzQuestionFile(f *testing.F) {
	var table bytes.Buffer
	check(f, parquet.Write(&table, []exampleRow{{DatabaseID: "d", Question: "q", SQL: "SELECT 1", Alternatives: []string{"SELECT 2"}}}))
	f.Add(table.String())
	f.Add("Title\n\nquestion;sql;db_id\nq;\"SELECT {a, b}\nFROM t GROUP BY {}\";d\n;;\n")
	f.Add(`[{"question": "q", "query": ["SELECT 1", "SELECT 2"], "db_id": "d", "evidence": NaN}]`)
	f.Add("SELECT 1\td\nSELECT 2\td\n\nSELECT 3\te\n")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		read := func(content string) []dataset.Example {
			source, err := Open(t.Context(), write(t, folder, "questions", content), Options{})
			if err != nil {
				return nil
			}
			examples, err := source.Whole()
			if err != nil {
				return nil
			}
			return examples
		}
		examples := read(content)
		for i, example := range examples {
			if example.Index != i || example.DatabaseID == "" || !utf8.ValidString(example.Question+strings.Join(example.Golds(), " ")) {
				t.Fatalf("example %d is %#v", i, example)
			}
		}
		if saved, plain := asOnWindows(content); plain {
			expect(t, "saved on Windows", read(saved), examples)
		}
	})
}

// Any prediction file gives an error or one answer for each example, the same ones when saved on Windows.
func FuzzPredictionFile(f *testing.F) {
	f.Add("SELECT 1\td\n\n")
	f.Add(`{"1": null, "0": "SELECT 1\t----- bird -----\td"}`)
	f.Add(`{"index": 1, "sql": "SELECT 1", "link_scores": {"t.a": 0.5}}` + "\n" + `{"index": 0, "error": "none"}`)
	f.Add("index,sql\n0,\"Here:\n```sql\nSELECT 1\n```\"\n1,\n")
	selection := &Selection{Examples: []dataset.Example{{DatabaseID: "d"}, {Index: 1, DatabaseID: "e"}}, Total: 2}
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		system, err := ReadPredictions(write(t, folder, "system", content), selection)
		if err == nil {
			expect(t, "indexes", convert(system.Predictions, func(p dataset.Prediction) int { return p.Index }), []int{0, 1})
		}
		if saved, plain := asOnWindows(content); plain {
			again, _ := ReadPredictions(write(t, folder, "system", saved), selection)
			expect(t, "saved on Windows", again, system)
		}
	})
}

func TestADamagedParquetFileIsAnError(t *testing.T) {
	var table bytes.Buffer
	row := exampleRow{DatabaseID: "d", Question: "q", SQL: "SELECT 1", Alternatives: []string{"SELECT 2"}}
	check(t, parquet.Write(&table, []exampleRow{row, row}))
	folder, caught := t.TempDir(), 0
	for i := range 32 { // the first page's header
		damaged := bytes.Clone(table.Bytes())
		damaged[i] ^= 0x10
		if err := loadError(t, write(t, folder, "questions.parquet", string(damaged)), Options{}); err != nil && strings.Contains(err.Error(), "damaged") {
			caught++
		}
	}
	if caught == 0 {
		t.Error("no change made the library panic, so catchDamage may be needless now")
	}
}
