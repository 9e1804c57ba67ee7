package ingest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/atomicfile"
	"textsql/internal/hashkey"
	"textsql/internal/provenance"
)

// The files beside the question files of a Join. The manifest is written last, and marks the folder as whole.
const (
	joinManifestFile = "textsql-prepared.json"
	linksFolder      = "database"
	joinVersion      = 1
)

type joinManifest struct {
	FormatVersion int             `json:"format_version"`
	Dialect       dataset.Dialect `json:"dialect"`
	// HasSchemas says that schemasFile holds those of the databases that are no files.
	HasSchemas bool `json:"has_schemas,omitempty"`
	// Links are the symbolic links to the files of databases, by their paths in the folder.
	Links []string `json:"links,omitempty"`
}

// A JoinedRow is a line of a Join's question file. Every line has every text,
// because Hugging Face's datasets takes a file's columns from its start.
type JoinedRow struct {
	ID           string   `json:"id"`
	DatabaseID   string   `json:"db_id"`
	Question     string   `json:"question"`
	Earlier      []string `json:"earlier_questions,omitempty"`
	Evidence     string   `json:"evidence"`
	SQL          string   `json:"sql"`
	Alternatives []string `json:"alternatives,omitempty"`
	Difficulty   string   `json:"difficulty"`
	Reasoning    string   `json:"reasoning"`
	Schema       string   `json:"schema"`
	Source       string   `json:"source"`
	SourceIndex  int      `json:"source_index"`
}

// A Join makes one data set of the rows of several, in which each db_id means one
// database. Its folder needs no option to be read. It is not safe for concurrent use.
type Join struct {
	sources []*Source
	// owners gives the identity of the database that has a name, by the hash of the folded name.
	owners map[uint64]uint64
	// known holds the databases that no row carries, and used those of them that have been named.
	known map[joinOrigin]*joinedDatabase
	used  []*joinedDatabase
	// files gives the first file that was seen with a folded name.
	files map[string]string
	// ids gives the position of the first source that had an example's id, by the id's hash.
	ids map[uint64]int32
}

type joinOrigin struct {
	source *Source
	id     string
}

type joinedDatabase struct {
	joinOrigin
	identity uint64
	name     string
}

// NewJoin refuses sources whose golds are in different dialects.
func NewJoin(sources []*Source) (*Join, error) {
	for _, source := range sources {
		if source.Dialect != sources[0].Dialect {
			return nil, fmt.Errorf("the golds of %s are for %s, and those of %s for %s: one data set has one dialect",
				sources[0].Path, sources[0].Dialect.Title(), source.Path, source.Dialect.Title())
		}
	}
	return &Join{sources: sources, owners: map[uint64]uint64{}, known: map[joinOrigin]*joinedDatabase{}, files: map[string]string{}, ids: map[uint64]int32{}}, nil
}

// Identify returns a number that the rows on one database share, in whichever source they are. It is the same in every run.
func (j *Join) Identify(ctx context.Context, source *Source, row Row) (uint64, error) {
	if row.Statements != "" {
		return hashkey.Stable(row.Statements), nil
	}
	origin := joinOrigin{source, row.DatabaseID}
	if j.known[origin] == nil {
		content, err := j.distinguish(ctx, origin)
		if err != nil {
			return 0, err
		}
		j.known[origin] = &joinedDatabase{joinOrigin: origin, identity: hashkey.Stable(foldName(origin.id) + "\x00" + content)}
	}
	return j.known[origin].identity, nil
}

// distinguish returns what tells a database from others of its name. Files are read only where two have one name.
func (j *Join) distinguish(ctx context.Context, origin joinOrigin) (string, error) {
	files := origin.source.Locate(origin.id).files()
	if len(files) == 0 {
		schema, err := origin.source.Schema(ctx, origin.id)
		if err != nil {
			return "", fmt.Errorf("%s: %w", origin.source.Path, err)
		}
		content, err := json.Marshal(schema.Tables)
		return string(content), err
	}
	name := foldName(origin.id)
	if j.files[name] == "" || j.files[name] == files[0] {
		j.files[name] = files[0]
		return "", nil
	}
	first, err := contentOf(ctx, j.files[name])
	if err != nil {
		return "", err
	}
	own, err := contentOf(ctx, files[0])
	if own == first {
		return "", err
	}
	return own, err
}

func contentOf(ctx context.Context, database string) (content string, _ error) {
	hashed, err := provenance.Hash(ctx, append([]string{database}, engine.WriteAheadLogs([]string{database})...)...)
	for _, file := range hashed {
		content += file.SHA256
	}
	return content, err
}

// Add returns the line of a row that has been identified. Its database keeps its db_id, unless another has that.
func (j *Join) Add(source *Source, row Row, identity uint64) JoinedRow {
	name, isNew := j.claim(row.DatabaseID, identity)
	if database := j.known[joinOrigin{source, row.DatabaseID}]; isNew && database != nil {
		database.name = name
		j.used = append(j.used, database)
	}
	return JoinedRow{
		ID: j.exampleID(source, row.ID), DatabaseID: name, Question: row.Question, Earlier: row.Earlier, Evidence: row.Evidence, SQL: row.SQL, Alternatives: row.Alternatives,
		Difficulty: row.Difficulty, Reasoning: row.Reasoning, Schema: row.Statements, Source: source.Path, SourceIndex: row.Index,
	}
}

// exampleID keeps apart the ids of sources that each count from 0, since predictions are paired by them.
func (j *Join) exampleID(source *Source, id string) string {
	if id == "" || len(j.sources) == 1 {
		return id
	}
	key, position := hashkey.Quick(id), int32(slices.Index(j.sources, source))
	if first, taken := j.ids[key]; taken && first != position {
		return fmt.Sprintf("%s#%d", id, position+1)
	}
	j.ids[key] = position
	return id
}

func (j *Join) claim(name string, identity uint64) (_ string, isNew bool) {
	for ; ; name = variantID(name, identity) {
		key := hashkey.Quick(foldName(name))
		owner, taken := j.owners[key]
		if !taken {
			j.owners[key] = identity
		}
		if !taken || owner == identity {
			return name, !taken
		}
	}
}

// WriteFolder lets fill add rows and write the named files into a scratch folder. It then links the rows'
// databases there, and moves all to path. It replaces an earlier output, but no input and no other file.
func (j *Join) WriteFolder(ctx context.Context, path string, names, otherInputs []string, fill func(folder string) error) error {
	for _, name := range append([]string{schemasFile}, names...) {
		for _, source := range j.sources {
			if err := source.CheckOutput(filepath.Join(path, name), otherInputs...); err != nil {
				return err
			}
		}
	}
	earlier, err := readJoinManifest(path)
	if err != nil {
		return err
	}
	written := joinManifest{FormatVersion: joinVersion, Dialect: j.sources[0].Dialect}
	err = atomicfile.WriteFolder(path, joinManifestFile, func(folder string) error {
		if err := fill(folder); err != nil {
			return err
		}
		if err := j.writeDatabases(ctx, folder, &written); err != nil {
			return err
		}
		if err := checkReplaces(path, written, earlier); err != nil {
			return err
		}
		return atomicfile.WriteJSON(filepath.Join(folder, joinManifestFile), written)
	})
	if err != nil || earlier == nil {
		return err
	}
	// A link that stayed could stand in for a database that now has only a schema.
	stale := slices.DeleteFunc(earlier.Links, func(name string) bool {
		return slices.Contains(written.Links, name) || !isLink(filepath.Join(path, name))
	})
	if earlier.HasSchemas && !written.HasSchemas {
		stale = append(stale, schemasFile)
	}
	return atomicfile.RemoveFiles(path, stale...)
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// checkReplaces refuses to put a link or the schemas in the place of a file that is the user's.
func checkReplaces(path string, written joinManifest, earlier *joinManifest) error {
	names := slices.Clone(written.Links)
	if written.HasSchemas && (earlier == nil || !earlier.HasSchemas) {
		names = append(names, schemasFile)
	}
	for _, name := range names {
		if target := filepath.Join(path, name); isFile(target) && !isLink(target) {
			return fmt.Errorf("%s is in the way of the output: move it, or choose another folder", target)
		}
	}
	return nil
}

func (j *Join) writeDatabases(ctx context.Context, folder string, written *joinManifest) error {
	var schemas []schemaRow
	for _, database := range j.used {
		source := database.source
		files := source.Locate(database.id).files()
		// Descriptions in a tables file would be lost with a link alone.
		listed, err := source.ListedSchema(database.id)
		if err != nil {
			return err
		}
		if len(files) == 0 || listed != nil && hasDescriptions(listed) {
			schema, err := source.SampledSchema(ctx, database.id)
			if err != nil {
				return err
			}
			row := newSchemaRow(schema)
			row.ID = database.name
			schemas = append(schemas, row)
		}
		if len(files) == 0 {
			continue
		}
		links := map[string]string{database.name + ".sqlite": files[0]}
		for _, file := range source.descriptionFiles(database.id) {
			links[filepath.Join(descriptionsFolder, filepath.Base(file))] = file
		}
		for name, file := range links {
			name = filepath.Join(linksFolder, database.name, name)
			if err := link(file, folder, name); err != nil {
				return err
			}
			written.Links = append(written.Links, name)
		}
	}
	slices.Sort(written.Links)
	written.HasSchemas = len(schemas) > 0
	if !written.HasSchemas {
		return nil
	}
	return writeParquet(filepath.Join(folder, schemasFile), func(write func(schemaRow) error) error {
		for _, row := range schemas {
			if err := write(row); err != nil {
				return err
			}
		}
		return nil
	})
}

func hasDescriptions(schema *dataset.Schema) bool {
	return slices.ContainsFunc(schema.Tables, func(table dataset.Table) bool {
		return slices.ContainsFunc(table.Columns, func(column dataset.Column) bool { return column.Description != "" })
	})
}

// link points at the file itself, so that it outlasts an earlier output through which the file was found.
func link(file, folder, name string) (err error) {
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	if file, err = filepath.EvalSymlinks(file); err != nil {
		return err
	}
	path := filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.Symlink(file, path)
}

// readJoinManifest returns nil for a folder that has none.
func readJoinManifest(folder string) (*joinManifest, error) {
	path := filepath.Join(folder, joinManifestFile)
	if !isFile(path) {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	manifest := &joinManifest{}
	if err := json.Unmarshal(content, manifest); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if manifest.FormatVersion != joinVersion {
		return nil, fmt.Errorf("%s has format version %d, and this textsql reads version %d", path, manifest.FormatVersion, joinVersion)
	}
	return manifest, nil
}

// findJoin takes the dialect and the schemas from the folder of a file whose lines a Join wrote.
func (s *Source) findJoin() (err error) {
	if !slices.Contains(s.fieldNames, "source_index") {
		return nil
	}
	folder := filepath.Dir(s.file)
	if s.joined, err = readJoinManifest(folder); s.joined == nil {
		return err
	}
	s.Dialect = s.joined.Dialect
	// The links come before --databases, where a db_id may be another input's database.
	s.roots = slices.Insert(s.roots, 0, root{path: filepath.Join(folder, linksFolder), folder: listFolder(filepath.Join(folder, linksFolder))})
	if s.joined.HasSchemas {
		schemas := filepath.Join(folder, schemasFile)
		s.listings = slices.Insert(s.listings, 0, storedListing(schemas))
		s.opened = append(s.opened, schemas)
	}
	return nil
}
