package ingest

import (
	"errors"
	"path/filepath"
	"strings"

	"textsql/dataset"
)

// recognise works out which benchmark the question file belongs to, and adds
// the databases and schema files that its publisher puts around it.
func (s *Source) recognise() error {
	first, format, err := s.firstRecord()
	if err != nil {
		return err
	}
	if format == formatLines {
		if s.dialogues, err = holdsDialogues(s.file); err != nil {
			return err
		}
	}
	s.fieldNames = first.names
	s.addSurroundings(filepath.Dir(s.file), stem(s.file))
	file := questionFile{path: s.file, format: format, first: first, tablesFiles: s.tablesFiles}
	benchmark := benchmarkOf(file)
	s.Benchmark = benchmark.Name
	s.Name = s.shortName()
	if !first.has(fieldDatabase) {
		s.implied = s.soleDatabase()
	}
	if benchmark.dialect != nil {
		s.Dialect = benchmark.dialect(file)
	}
	if benchmark.addSideFiles != nil {
		benchmark.addSideFiles(s)
	}
	if benchmark.check != nil {
		return benchmark.check(s)
	}
	return nil
}

func (s *Source) firstRecord() (*record, format, error) {
	text, err := openText(s.file)
	if err != nil {
		return nil, 0, err
	}
	defer text.Close()
	text.fields = s.fields
	switch head := string(text.head()); {
	case strings.HasPrefix(head, "SQLite format 3\x00"):
		return nil, 0, errors.New("this is a database, not a file of questions")
	case strings.HasPrefix(head, "\x1f\x8b"):
		return nil, 0, errors.New("this is an archive: unpack it")
	case strings.HasPrefix(head, "\xd0\xcf\x11\xe0"):
		return nil, 0, errors.New("this is an .xls workbook, or one with a password: save it as .xlsx without a password")
	}
	layout := text.format(s.questionHeader())
	if text.isZip() {
		// A sheet's rows are those of a CSV file.
		layout = formatCSV
	}
	for first, err := range s.records() {
		if err == nil && first.has(fieldDatabase) {
			_, err = s.example(first, 0)
		}
		return first, layout, err
	}
	return nil, 0, errors.New("the file has no examples")
}

// shortName keeps the folder's name where it tells variants apart, as in "spider-syn/dev".
func (s *Source) shortName() string {
	if s.Benchmark == dataset.Custom {
		return stem(s.file)
	}
	family := string(s.Benchmark)
	if path, err := filepath.Abs(s.file); err == nil {
		if folder := strings.ToLower(filepath.Base(filepath.Dir(path))); strings.HasPrefix(folder, family) {
			family = folder
		}
	}
	return family + "/" + stem(s.file)
}
