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
	carries := r.createsTables || s.carriesSchemas && r.has(fieldSchema)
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
	case isOurs || s.rows.has(id) || s.search(id).Missing:
	case s.describesFile(id, statements, digest):
		return id, "", nil
	default:
		s.warnf("%s: some rows have tables or columns that the database of their db_id lacks, so they run on their own schema", s.Path)
		id = variantID(id, digest)
	}
	id, err = s.rows.add(id, statements, digest)
	return id, statements, err
}

// describesFile reports whether statements say nothing that the database of their db_id lacks, as a prompt for it does.
func (s *Source) describesFile(id, statements string, digest uint64) bool {
	if s.Locate(id).IsURL() {
		return true
	}
	key := [2]uint64{hashkey.Quick(id), digest}
	if known, found := s.rows.onFile.Load(key); found {
		return known == true
	}
	describes := true
	// Where either cannot be read, the job goes to the database, and reports what is wrong with that.
	if memory, err := engine.BuildUntrusted(s.ctx, statements); err == nil {
		defer memory.Close()
		part, partErr := memory.Schema(s.ctx)
		whole, wholeErr := s.Schema(s.ctx, id)
		describes = partErr != nil || wholeErr != nil || IsPartOf(part, whole)
	}
	s.rows.onFile.Store(key, describes)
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
		if count++; err != nil || count > searched || !record.has(fieldSchema) {
			return
		}
		if record.createsTables || record.ranks[fieldSchema] == mappedRank {
			s.carriesSchemas = true
			return
		}
	}
}
