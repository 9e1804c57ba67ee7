package ingest

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"textsql/dataset"
)

func init() {
	register(Benchmark{
		Name:       dataset.BIRD,
		Rule:       "bird",
		Metrics:    []string{"soft_f1"},
		recognises: isBIRD,
		dialect:    dialectInName,
	})
}

func isBIRD(file questionFile) bool {
	if file.format == formatLines { // Only its surroundings tell whose a gold file is.
		return strings.HasPrefix(strings.ToLower(stem(file.path)), "mini_dev") ||
			file.hasTablesFile("dev_tables.json") || file.hasTablesFile("train_tables.json")
	}
	return file.hasKeys("SQL", "evidence", "db_id")
}

// dialectInName reads names such as mini_dev_mysql and mini_dev_postgresql_gold.
func dialectInName(file questionFile) dataset.Dialect {
	for _, word := range strings.FieldsFunc(stem(file.path), func(r rune) bool { return strings.ContainsRune("_-. ", r) }) {
		if dialect, err := dataset.ParseDialect(word); err == nil {
			return dialect
		}
	}
	return ""
}

// tiedFile is where BIRD gives a second gold for questions whose first cuts a tie.
const tiedFile = "dev_tied_append.json"

type tiedKey struct{ database, id string }

func (s *Source) readTiedGolds() error {
	path := filepath.Join(filepath.Dir(s.Path), tiedFile)
	if s.Dialect != dataset.SQLite {
		return fmt.Errorf("the tied golds of %s are written for SQLite, and those of %s for %s", tiedFile, s.Path, s.Dialect.Title())
	}
	text, err := openText(path)
	if err != nil {
		return inFile(path, err)
	}
	defer text.Close()
	s.tied = map[tiedKey][]string{}
	for gold, err := range jsonRecords(text) {
		if err == nil && (!gold.has(fieldID) || !gold.has(fieldSQL)) {
			err = errors.New("expected records with question_id, db_id and SQL")
		}
		if err != nil {
			return inFile(path, err)
		}
		key := tiedKey{gold.values[fieldDatabase], gold.values[fieldID]}
		s.tied[key] = append(s.tied[key], gold.values[fieldSQL])
	}
	s.opened = append(s.opened, path)
	return nil
}
