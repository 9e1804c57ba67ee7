package ingest

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/hashkey"
)

// Statements returns the SQL that builds the database of a db_id that rows carry, and "" for any other.
// A catalog knows such a database once an example on it has been read.
func (c *Catalog) Statements(id string) (string, error) { return c.rows.statements(id) }

// Fault says why the statements of a database that rows carry fail. Its
// schema is then empty. It returns nil for a sound one, and for any other db_id.
func (c *Catalog) Fault(ctx context.Context, id string) error {
	if !c.rows.has(id) {
		return nil
	}
	found, err := c.rows.describe(ctx, id, true)
	return cmp.Or(err, found.fault)
}

// isDataSet tells, among the places that the user names for databases, a data set that has them.
func isDataSet(location string) bool {
	extension := strings.ToLower(filepath.Ext(location))
	return isFile(location) && slices.Contains([]string{".jsonl", ".json", ".parquet", ".csv", ".xlsx"}, extension)
}

// addDataSet adds the databases of a data set, for a job that reads none itself.
func (c *Catalog) addDataSet(path string) error {
	source, err := c.open(context.Background(), path, Options{GoldsOptional: true})
	if err == nil {
		_, err = source.DatabaseIDs()
	}
	return err
}

// placeRow returns the db_id of an example whose record may carry its database, and the statements if it does.
func (s *Source) placeRow(r *record, id string) (_, statements string, err error) {
	isOurs := s.stored != nil || s.joined != nil
	carries := r.createsTables || s.carriesSchemas && (r.has(fieldSchema) || id == "")
	if isOurs {
		carries = r.values[fieldSchema] != ""
	}
	if !carries {
		return id, "", nil
	}
	statements = cmp.Or(r.values[fieldSchema], "-- The row has no schema.")
	digest := hashkey.Stable(statements)
	switch {
	case id == "":
		id = variantID(UnnamedID, digest)
	case isOurs || s.rows.has(id):
	case s.describesKnown(id, statements, digest):
		return id, "", nil
	case !s.search(id).Missing:
		s.warnf("%s: some rows have tables or columns that the database of their db_id lacks, so they run on their own schema", s.Path)
		id = variantID(id, digest)
	}
	id, err = s.rows.add(id, statements, digest)
	return id, statements, err
}

// describesKnown reports whether statements only describe the database that their db_id has anyway, as a prompt for it does.
func (s *Source) describesKnown(id, statements string, digest uint64) bool {
	key := [2]uint64{hashkey.Quick(id), digest}
	if known, found := s.rows.describing.Load(key); found {
		return known == true
	}
	location := s.search(id)
	if location.IsURL() {
		return true
	}
	if location.Missing {
		if listed, _ := s.ListedSchema(id); listed == nil {
			return false
		}
	}
	// A prompt's layout need not be SQL that runs. One that runs is better than a schema alone.
	memory, err := engine.BuildUntrusted(s.ctx, statements)
	describes := err != nil
	if err == nil {
		defer memory.Close()
	}
	if err == nil && !location.Missing {
		part, partErr := memory.Schema(s.ctx)
		whole, wholeErr := s.Schema(s.ctx, id)
		// The job will report a file that cannot be read.
		describes = partErr != nil || wholeErr != nil || IsPartOf(part, whole)
	}
	s.rows.describing.Store(key, describes)
	return describes
}

// IsPartOf reports whether whole has every table and column of part.
func IsPartOf(part, whole *dataset.Schema) bool {
	return !slices.ContainsFunc(part.Tables, func(table dataset.Table) bool {
		other := whole.Table(table.Name)
		return other == nil || slices.ContainsFunc(table.Columns, func(column dataset.Column) bool { return other.Column(column.Name) == nil })
	})
}

// findSchemas sets carriesSchemas if one of the first records creates a table.
func (s *Source) findSchemas() {
	const searched = 100
	count := 0
	for record, err := range s.records() {
		count++
		if err != nil || count > searched || !record.has(fieldSchema) {
			return
		}
		if record.createsTables || record.ranks[fieldSchema] == mappedRank {
			s.carriesSchemas = true
			return
		}
	}
}
