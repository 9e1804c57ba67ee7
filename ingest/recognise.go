package ingest

import (
	"errors"
	"path/filepath"
	"slices"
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
	folder, name := filepath.Dir(s.file), stem(s.file)
	parent := filepath.Join(folder, "..")
	s.addSurroundings(folder, name)
	s.Benchmark = s.benchmarkOf(first, format)
	s.Name = s.shortName()
	if !first.has(fieldDatabase) {
		s.implied = s.soleDatabase()
	}

	switch {
	case s.Benchmark == dataset.BIRD:
		s.Dialect = dialectInName(name)
	case s.Benchmark == dataset.KaggleDBQA: // Its questions lie in examples/.
		s.addSurroundings(parent, name)
	case s.Benchmark == dataset.MIMICSQL:
		if s.implied == "" {
			s.implied = mimicID
		}
		s.listings = append(s.listings, mimicListing)
	case slices.Contains(first.names, "query_category") && slices.Contains(first.names, "db_name"): // defog's sql-eval
		if s.Dialect, err = dataset.ParseDialect(first.values[fieldDialect]); err != nil {
			s.Dialect = dataset.Postgres // Its originals have no db_type.
		}
		s.addFolder(filepath.Join(parent, "defog_data"))
	}
	return nil
}

func (s *Source) firstRecord() (*record, format, error) {
	text, err := openText(s.file)
	if err != nil {
		return nil, 0, err
	}
	defer text.Close()
	switch head := string(text.head()); {
	case strings.HasPrefix(head, "SQLite format 3\x00"):
		return nil, 0, errors.New("this is a database, not a file of questions")
	case strings.HasPrefix(head, "PK\x03\x04"), strings.HasPrefix(head, "\x1f\x8b"):
		return nil, 0, errors.New("this is an archive or a workbook: unpack it, or save the sheet as CSV")
	}
	for first, err := range s.records() {
		if err == nil && first.has(fieldDatabase) {
			_, err = s.example(first, 0)
		}
		return first, text.format(s.questionHeader()), err
	}
	return nil, 0, errors.New("the file has no examples")
}

func (s *Source) benchmarkOf(first *record, format format) dataset.Benchmark {
	has := func(name string) bool { return slices.Contains(first.names, name) }
	near := func(name string) bool {
		return slices.ContainsFunc(s.tablesFiles, func(path string) bool { return filepath.Base(path) == name })
	}
	name := strings.ToLower(stem(s.file))
	switch {
	case format == formatCSV:
		return dataset.Custom
	case format == formatLines: // Only its surroundings tell whose a gold file is.
		if strings.HasPrefix(name, "mini_dev") || near("dev_tables.json") || near("train_tables.json") {
			return dataset.BIRD
		} else if near("tables.json") {
			return dataset.Spider
		}
	case has("question_refine"):
		return dataset.MIMICSQL
	case has("SQL") && has("evidence") && has("db_id"):
		return dataset.BIRD
	case has("query_toks") && slices.Contains(kaggleDatabases, first.values[fieldDatabase]):
		return dataset.KaggleDBQA
	case has("query_toks") || has("SpiderSynQuestion"):
		return dataset.Spider
	case has("query") && has("db_id"):
		if strings.Contains(name, "spider") || isFile(filepath.Join(filepath.Dir(s.file), "tables.json")) {
			return dataset.Spider
		}
	}
	return dataset.Custom
}

// kaggleDatabases tell KaggleDBQA from Spider, whose record layout it shares.
var kaggleDatabases = []string{
	"GeoNuclearData", "GreaterManchesterCrime", "Pesticide", "StudentMathScore",
	"TheHistoryofBaseball", "USWildFires", "WhatCDHipHop", "WorldSoccerDataBase",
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

// dialectInName reads names such as mini_dev_mysql and mini_dev_postgresql_gold.
func dialectInName(name string) dataset.Dialect {
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("_-. ", r) }) {
		if dialect, err := dataset.ParseDialect(word); err == nil {
			return dialect
		}
	}
	return ""
}
