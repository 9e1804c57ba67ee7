package ingest

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"textsql/dataset"
)

// Options say where a dataset's databases are and which examples to take. The
// zero value takes every example and looks beside the question file.
type Options struct {
	// Databases are folders, SQLite files or server URLs, searched in order and
	// before the folders beside the question file.
	Databases []string
	// Tables is a JSON file, in Spider's layout, with the schemas of absent databases.
	Tables string
	// Dialect is that of the golds; empty means the benchmark's own, else SQLite.
	Dialect dataset.Dialect
	// OnlyDatabases keeps the examples with one of these db_ids.
	OnlyDatabases []string
	// Limit keeps the first so many of those; 0 keeps all.
	Limit int
	// Shard keeps one part of what the other options select.
	Shard Shard
	// TiedGolds adds the golds of BIRD's dev_tied_append.json as alternatives.
	TiedGolds bool
	// QuestionsNeeded refuses an example without a question, as all those of a gold file are.
	QuestionsNeeded bool
	// GoldsOptional accepts questions without golds, for a job that needs none.
	GoldsOptional bool
	// PredictionField is the field, or dotted path, that holds the answers in prediction files; empty means that it is worked out.
	PredictionField string
	// Input is read for the prediction file "-"; nil means standard input.
	Input io.Reader
}

// A Shard is every Count-th selected example, starting with the one at Index.
// Taking turns keeps shards even where slow databases come in runs. The zero
// value is the whole selection.
type Shard struct{ Index, Count int }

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

// String returns "i/n", or "" for the zero value.
func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func (s Shard) holds(position int) bool { return s.Count == 0 || position%s.Count == s.Index }

func (o Options) check() error {
	if o.Limit < 0 {
		return fmt.Errorf("the limit %d is negative", o.Limit)
	}
	if o.Shard != (Shard{}) {
		_, err := ParseShard(o.Shard.String())
		return err
	}
	return nil
}
