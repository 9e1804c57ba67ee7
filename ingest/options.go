package ingest

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/internal/options"
)

// Options say where a dataset's databases are and which examples to take. The
// zero value takes every example and looks beside the question file.
type Options struct {
	// Databases are folders, SQLite files or server URLs, searched in order and
	// before the folders beside the question file.
	Databases []string `option:"databases,input" help:"a <folder> of databases, a SQLite file or a server's URL (repeatable)"`
	// Tables is a JSON file, in Spider's layout, with the schemas of absent databases.
	Tables string `option:"tables,input" help:"a tables JSON <file> with the schemas of absent databases"`
	// Dialect is that of the golds; empty means that of the server in Databases, else the benchmark's own, else SQLite.
	Dialect dataset.Dialect `option:"dialect" help:"the <dialect> of the golds (default: that of the server in --databases, else the benchmark's own, else sqlite)"`
	// Fields are pairs such as "sql=answer", which name the fields of a file whose names are not the usual ones.
	Fields []string `option:"field" help:"<ROLE=NAME>: the field that holds question, sql, db_id, evidence, schema, id, difficulty or reasoning (repeatable)"`
	// FieldsOptional passes over those of Fields that the file lacks, for a job on files of several layouts.
	FieldsOptional bool
	// OnlyDatabases keeps the examples with one of these db_ids.
	OnlyDatabases []string `option:"only-db" help:"take only the examples with this <db_id> (repeatable)"`
	// Split keeps one of the splits that the file itself names.
	Split string `option:"split" help:"take only this <split> of a text2sql-data file or of Spider 2.0, such as test or query-test"`
	// Limit keeps the first so many of those; 0 keeps all.
	Limit int `option:"limit" help:"take only the first <N> examples"`
	// Shard keeps one part of what the other options select.
	Shard Shard `option:"shard" help:"take part <i/n> of the examples, with i from 0"`
	// TiedGolds adds the golds of BIRD's dev_tied_append.json as alternatives.
	TiedGolds bool `option:"tied-golds" help:"also accept the golds in BIRD's dev_tied_append.json"`
	// QuestionsNeeded refuses an example without a question, as all those of a gold file are.
	QuestionsNeeded bool
	// GoldsOptional accepts questions without golds, for a job that needs none.
	GoldsOptional bool
	// DatabasesOptional accepts examples without a db_id, for a job that needs none.
	DatabasesOptional bool
	// PredictionField is the field, or dotted path, that holds the answers in prediction files; empty means that it is worked out.
	PredictionField string `option:"prediction-field" help:"the <field>, or dotted path, that holds the answers (default: worked out)"`
	// Input is read for the prediction file "-"; nil means standard input.
	Input io.Reader
}

// SelectionOptions names the options that every job on a data set takes.
var SelectionOptions = []string{"databases", "tables", "dialect", "field", "only-db", "split", "limit", "tied-golds"}

// A Shard is every Count-th selected example, starting with the one at Index.
// Taking turns keeps shards even where slow databases come in runs. The zero
// value is the whole selection.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShard reads "i/n", where i counts from 0.
func ParseShard(text string) (Shard, error) {
	left, right, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(left))
	count, countErr := strconv.Atoi(strings.TrimSpace(right))
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return Shard{}, fmt.Errorf("the shard %q is not i/n with i from 0 to n-1", text)
	}
	return Shard{index, count}, nil
}

// Set reads a shard as ParseShard does.
func (s *Shard) Set(text string) (err error) {
	*s, err = ParseShard(text)
	return err
}

// String returns "i/n", or "" for the zero value.
func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func (s Shard) holds(position int) bool { return s.Count == 0 || position%s.Count == s.Index }

func (o Options) takesDatabase(id string) bool {
	return len(o.OnlyDatabases) == 0 || slices.ContainsFunc(o.OnlyDatabases, func(name string) bool { return namesDatabase(name, id) })
}

// namesDatabase reports whether name is a db_id, or the name that it was declared with.
func namesDatabase(name, id string) bool { return name == id || name == DeclaredID(id) }

func (o Options) check() error {
	if err := options.Check(&o); err != nil {
		return err
	}
	if o.Shard != (Shard{}) {
		_, err := ParseShard(o.Shard.String())
		return err
	}
	return nil
}
