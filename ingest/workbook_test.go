package ingest

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

type testSheet struct {
	name string
	rows [][]any
}

func writeWorkbook(t *testing.T, sheets ...testSheet) string {
	t.Helper()
	book := excelize.NewFile()
	for _, sheet := range sheets {
		_, err := book.NewSheet(sheet.name)
		check(t, err)
		for i, row := range sheet.rows {
			check(t, book.SetSheetRow(sheet.name, fmt.Sprint("B", i+1), &row))
		}
		check(t, book.SetSheetVisible(sheet.name, sheet.name != "Hidden"))
	}
	path := filepath.Join(t.TempDir(), "questions.xlsx")
	check(t, book.SaveAs(path))
	return path
}

func TestAWorkbookReadsAsItsCSV(t *testing.T) {
	header := []any{"ID", "Database", "Question ", "Gold SQL"}
	source, got := load(t, writeWorkbook(t,
		testSheet{"Notes", [][]any{{"Ask before you edit"}}},
		testSheet{"Sales", [][]any{{"Our questions"}, {}, header, {1, "shop", "How many cafés?", "SELECT 1,\n2"}, {}, {2.0, "shop", "Which?", "SELECT 2", "checked"}}},
		testSheet{"Ideas", [][]any{{"question", "answer"}, {"Why?", "SELECT 8"}}},
		testSheet{"Hidden", [][]any{header, {9, "shop", "Old?", "SELECT 9"}}},
		testSheet{"Stock", [][]any{{"sql", "question", "db_id", "id"}, {"SELECT 3", "Where?", "depot", 1234567}}},
	), Options{})
	_, want := load(t, write(t, t.TempDir(), "questions.csv",
		"id,db_id,question,sql\n1,shop,How many cafés?,\"SELECT 1,\n2\"\n2,shop,Which?,SELECT 2\n1234567,depot,Where?,SELECT 3\n"), Options{})
	expect(t, "examples", got.Examples, want.Examples)
	expect(t, "the sheets are named", strings.Contains(strings.Join(source.Warnings(), ""), "Sales, Stock"), true)
	expect(t, "a sheet left out is named", strings.Contains(strings.Join(source.Warnings(), ""), `"Ideas" is left out`), true)
}

func TestABadWorkbookIsRefused(t *testing.T) {
	expectError(t, loadError(t, writeWorkbook(t, testSheet{"Notes", [][]any{{"a", "b"}}}), Options{}), "no visible sheet", "Notes")
	lacking := testSheet{"Sales", [][]any{{}, {"db_id", "question", "sql"}, {"shop", "Who?", "SELECT 1"}, {}, {"", "Which?", "SELECT 2"}}}
	expectError(t, loadError(t, writeWorkbook(t, lacking), Options{}), `sheet "Sales", row 5`, "no db_id")

	file, err := os.Create(filepath.Join(t.TempDir(), "large.xlsx"))
	check(t, err)
	archive := zip.NewWriter(file)
	_, err = archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", UncompressedSize64: maxWorkbookBytes + 1})
	check(t, err)
	check(t, archive.Close())
	check(t, file.Close())
	expectError(t, loadError(t, file.Name(), Options{}), "256 MiB", "unzip size exceeds")
}
