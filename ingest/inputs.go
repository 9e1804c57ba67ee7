package ingest

import (
	"path/filepath"
	"slices"

	"textsql/internal/atomicfile"
)

// DatabaseIDs lists the db_ids of the selected examples, in the order of their first use.
func (s *Source) DatabaseIDs() ([]string, error) {
	if s.databaseIDs.Load() == nil {
		for _, err := range s.Examples() {
			if err != nil {
				return nil, err
			}
		}
	}
	return slices.Clone(*s.databaseIDs.Load()), nil
}

// Inputs lists the files behind the selected examples, whether or not they
// have been read. A fault in the question file leaves out the databases; reading the examples reports it.
func (s *Source) Inputs() []string {
	ids, _ := s.DatabaseIDs()
	return s.Catalog.Inputs(ids...)
}

// Inputs lists the question and tables files, and for each db_id its database and
// the files that describe it. The list is sorted, and holds no URL.
func (c *Catalog) Inputs(ids ...string) []string {
	inputs := slices.Clone(c.opened)
	for _, id := range ids {
		if c.rows.has(id) {
			continue
		}
		inputs = append(inputs, c.Locate(id).files()...)
		inputs = append(inputs, c.descriptionFiles(id)...)
		for _, benchmark := range benchmarks {
			if path := c.schemaFile(benchmark, id); path != "" {
				inputs = append(inputs, path)
			}
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// Files lists the question and tables files, the databases of the selected examples, and the folders of
// descriptions beside those. Their digest names an experiment's steps, so unlike Inputs the set can never grow.
func (s *Source) Files() ([]string, error) {
	ids, err := s.DatabaseIDs()
	files := slices.Clone(s.opened)
	for _, id := range ids {
		databases := s.Locate(id).files()
		files = append(files, databases...)
		if len(databases) == 0 {
			continue
		}
		if descriptions := filepath.Join(filepath.Dir(databases[0]), descriptionsFolder); isFolder(descriptions) {
			files = append(files, descriptions)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), err
}

// CheckOutput refuses a path that is a question file, a tables file, a database
// that an example may ask for, or one of the other given files.
func (c *Catalog) CheckOutput(path string, others ...string) error {
	inputs := slices.Concat(c.opened, others)
	for _, id := range []string{stem(path), filepath.Base(filepath.Dir(path))} {
		inputs = append(inputs, c.search(id).files()...)
	}
	return atomicfile.CheckNotInput(path, inputs...)
}
