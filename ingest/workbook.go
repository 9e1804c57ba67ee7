package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/xuri/excelize/v2"
)

// maxWorkbookBytes bounds a workbook once it is unzipped, since it is held in memory.
const maxWorkbookBytes = 256 << 20

func (t *textFile) isZip() bool { return bytes.HasPrefix(t.head(), []byte("PK\x03\x04")) }

// workbookRecords yields the rows of every visible sheet that has a header of
// questions. A cell is read as the sheet shows it, as in a CSV file saved from it.
func (s *Source) workbookRecords() iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		var sheets []string
		var records []*record
		err := catchDamage(func() error {
			book, err := excelize.OpenFile(s.file, excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes})
			if err != nil {
				return fmt.Errorf("not a whole .xlsx workbook of at most %d MiB unzipped (%w): unpack it, or save the sheet as CSV", maxWorkbookBytes>>20, err)
			}
			defer book.Close()
			if book.SheetCount == 0 {
				return errors.New("this is an archive, and no .xlsx workbook: unpack it, or save the sheet as CSV")
			}
			for _, sheet := range book.GetSheetList() {
				if visible, _ := book.GetSheetVisible(sheet); !visible {
					continue
				}
				rows, err := s.sheetRecords(book, sheet, s.questionHeader())
				if err != nil {
					return fmt.Errorf("sheet %q: %w", sheet, err)
				}
				if len(rows) > 0 {
					sheets = append(sheets, sheet)
					records = append(records, rows...)
				} else if questions, _ := s.sheetRecords(book, sheet, naming(fieldQuestion)); len(questions) > 0 {
					s.warnf("%s: the sheet %q is left out, since it has questions but no column sql (or query)", s.Path, sheet)
				}
			}
			if len(sheets) == 0 {
				return fmt.Errorf("no visible sheet has rows below a header that names question and sql (or query); the sheets are %s", listed(book.GetSheetList()))
			}
			return nil
		})
		if err != nil {
			return err
		}
		if len(sheets) > 1 {
			s.warnf("%s has questions on several sheets, which are read in order: %s", s.Path, listed(sheets))
		}
		for _, row := range records {
			if !emit(row) {
				break
			}
		}
		return nil
	})
}

// sheetRecords returns nothing for a sheet without the wanted header, such as one of notes.
func (s *Source) sheetRecords(book *excelize.File, sheet string, wanted headerTest) (records []*record, _ error) {
	rows, err := book.Rows(sheet)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found *header
	for number := 1; rows.Next() && (found != nil || number <= titleLines); number++ {
		cells, err := rows.Columns()
		switch {
		case err != nil:
			return nil, err
		case len(cells) == 0:
		case found != nil:
			row := found.newRow(number)
			row.unit = fmt.Sprintf("sheet %q, row", sheet)
			if found.fill(row, cells) {
				records = append(records, row)
			}
		default:
			candidate := &header{line: number}
			candidate.name(cells, s.fields)
			if wanted(candidate) {
				found = candidate
				if err := found.checkRepeats(); err != nil {
					return nil, err
				}
			}
		}
	}
	return records, rows.Error()
}
