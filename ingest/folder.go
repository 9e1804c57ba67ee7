package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/atomicfile"
	"textsql/internal/parallel"
	"textsql/internal/version"
)

// The files of a stored dataset. The manifest is written last and marks the folder as whole.
const (
	manifestFile  = "textsql-dataset.json"
	examplesFile  = "examples.parquet"
	schemasFile   = "schemas.parquet"
	folderVersion = 1
)

type manifest struct {
	FormatVersion int               `json:"format_version"`
	ToolVersion   string            `json:"tool_version"`
	Name          string            `json:"name"`
	Benchmark     dataset.Benchmark `json:"benchmark"`
	Dialect       dataset.Dialect   `json:"dialect"`
	// Total counts the examples of the original file, to which indexes refer.
	Total int `json:"total"`
	// Databases are the folders and files in which databases were found; never a URL.
	Databases []string `json:"databases"`
	// Implied is the db_id of a set that has only one.
	Implied string `json:"implied_db_id,omitempty"`
	// GoldResults is the folder of a set whose golds are results.
	GoldResults string `json:"gold_results,omitempty"`
}

type exampleRow struct {
	Index        int64    `parquet:"index"`
	ID           string   `parquet:"id"`
	DatabaseID   string   `parquet:"db_id,dict"`
	Question     string   `parquet:"question"`
	Evidence     string   `parquet:"evidence"`
	SQL          string   `parquet:"sql"`
	Alternatives []string `parquet:"alternatives,list"`
	Difficulty   string   `parquet:"difficulty,dict"`
	Turn         int32    `parquet:"turn"`
	LastTurn     bool     `parquet:"last_turn"`
	Earlier      []string `parquet:"earlier_questions,list"`
	Schema       string   `parquet:"schema"`
	Reasoning    string   `parquet:"reasoning"`
}

// A Summary counts what WriteFolder stored.
type Summary struct {
	Examples, Schemas int
	// SchemaOnly lists the db_ids whose database is absent.
	SchemaOnly []string
}

// WriteFolder stores the selected examples and their schemas, with example
// values and descriptions, as Parquet in a folder that Open reads. Databases
// are not copied: the folder records where they are.
func (s *Source) WriteFolder(ctx context.Context, path string) (Summary, error) {
	if err := s.CheckOutput(filepath.Join(path, examplesFile)); err != nil {
		return Summary{}, err
	}
	var summary Summary
	err := atomicfile.WriteFolder(path, manifestFile, func(folder string) error {
		stored := manifest{
			FormatVersion: folderVersion, ToolVersion: version.Version,
			Name: s.Name, Benchmark: s.Benchmark, Dialect: s.Dialect, Implied: s.implied,
		}
		err := writeParquet(filepath.Join(folder, examplesFile), func(write func(exampleRow) error) (err error) {
			scanErr := s.scanRows(func(e Row, position int) bool {
				stored.Total++
				if position < 0 || !s.options.Shard.holds(position) {
					return true
				}
				summary.Examples++
				err = write(exampleRow{int64(e.Index), e.ID, e.DatabaseID, e.Question, e.Evidence, e.SQL, e.Alternatives, e.Difficulty, int32(e.Turn), e.LastTurn, e.Earlier, e.Statements, e.Reasoning})
				return err == nil
			})
			return errors.Join(scanErr, err)
		})
		if err != nil {
			return err
		}
		if s.stored != nil {
			stored.Total = s.stored.Total
		}
		ids, err := s.DatabaseIDs()
		if err != nil {
			return err
		}
		summary.Schemas = len(ids)
		summary.SchemaOnly = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !s.Locate(id).Missing })
		if err := s.writeSchemas(ctx, filepath.Join(folder, schemasFile), ids); err != nil {
			return err
		}
		if stored.Databases, err = s.rootsHolding(ids); err != nil {
			return err
		}
		if stored.GoldResults, err = s.goldFolder(); err != nil {
			return err
		}
		return atomicfile.WriteJSON(filepath.Join(folder, manifestFile), stored)
	})
	return summary, err
}

func (c *Catalog) writeSchemas(ctx context.Context, path string, ids []string) error {
	return writeParquet(path, func(write func(schemaRow) error) error {
		for schema, err := range parallel.Map(ctx, 0, parallel.Values(ids), c.SampledSchema) {
			if err == nil {
				err = write(newSchemaRow(schema))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Catalog) rootsHolding(ids []string) ([]string, error) {
	paths := []string{}
	for _, root := range c.roots {
		holds := func(id string) bool { _, found := root.locate(id); return found }
		if engine.IsURL(root.path) || !slices.ContainsFunc(ids, holds) {
			continue
		}
		path, err := filepath.Abs(root.path)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func writeParquet[Row any](path string, fill func(write func(Row) error) error) error {
	return atomicfile.Write(path, func(file io.Writer) error {
		// A row group is held in memory until it is whole.
		writer := parquet.NewGenericWriter[Row](file, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<16))
		err := fill(func(row Row) error {
			_, err := writer.Write([]Row{row})
			return err
		})
		if err != nil {
			return err
		}
		return writer.Close()
	})
}

func (s *Source) openFolder() error {
	path := filepath.Join(s.Path, manifestFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("this folder was not written by ingest: name the question file in it, such as dev.json")
	} else if err != nil {
		return err
	}
	s.stored = &manifest{}
	if err := json.Unmarshal(content, s.stored); err != nil {
		return fmt.Errorf("%s is damaged: %w", manifestFile, err)
	}
	if s.stored.FormatVersion != folderVersion {
		return fmt.Errorf("the folder has format version %d, and this textsql reads version %d", s.stored.FormatVersion, folderVersion)
	}
	s.Name, s.Benchmark, s.Dialect, s.implied = s.stored.Name, s.stored.Benchmark, s.stored.Dialect, s.stored.Implied
	s.file = filepath.Join(s.Path, examplesFile)
	if s.stored.GoldResults != "" {
		s.options.GoldsOptional = true
		s.opened = append(s.opened, s.stored.GoldResults)
	}
	for _, location := range s.stored.Databases {
		if isFile(location) {
			s.roots = append(s.roots, root{path: location})
		}
		s.addFolder(location)
	}
	schemas := filepath.Join(s.Path, schemasFile)
	// They outrank a tables file that happens to lie beside the databases, but not one that was named.
	rank := 0
	if s.options.Tables != "" {
		rank = 1
	}
	s.listings = slices.Insert(s.listings, rank, storedListing(schemas))
	s.opened = append(s.opened, path, schemas)
	return nil
}

func storedListing(path string) listing {
	load := sync.OnceValues(func() (map[string]schemaRow, error) {
		var rows []schemaRow
		err := catchDamage(func() (err error) {
			rows, err = parquet.ReadFile[schemaRow](path)
			return err
		})
		if err != nil {
			return nil, inFile(path, err)
		}
		byID := map[string]schemaRow{}
		for _, row := range rows {
			byID[row.ID] = row
		}
		return byID, nil
	})
	return func(id string) (*dataset.Schema, error) {
		rows, err := load()
		if row, found := rows[id]; found {
			return row.schema(), nil
		}
		return nil, err
	}
}
