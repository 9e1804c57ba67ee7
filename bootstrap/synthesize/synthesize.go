// Package synthesize writes pairs of question and SQL for a database that has none.
//
// A query comes from one of three sources: a recipe of our own, an example of another data set that
// is moved onto the database, or a team's log. Its constants are drawn from a sample of the rows.
// One set of rules words the queries of all three. A pair stays if its query runs and passes the audit.
package synthesize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/internal/jsonlines"
	"textsql/internal/options"
	"textsql/internal/parallel"
	"textsql/internal/progress"
	"textsql/internal/provenance"
	"textsql/model/llm"
	"textsql/predict"
)

// Options set up Run. Start from DefaultOptions.
type Options struct {
	// Out may be empty, and the pairs are then only returned.
	Out     string `option:"out,operational" help:"the JSON Lines <file> to write; - is standard output"`
	Count   int    `option:"count,positive" help:"write <N> pairs"`
	Seed    int    `option:"seed,signed" help:"another seed gives other pairs"`
	Like    string `option:"like,input" help:"move the pairs of this <dataset> onto the database, and follow its mix of queries"`
	Queries string `option:"queries,input" help:"word the queries in this <file>, such as a log, and make variants of them"`
	// Dataset says how Like is read. Its Fields also apply to Queries.
	Dataset  ingest.Options
	Limits   engine.Limits
	Deadline time.Duration `option:"deadline,positive" help:"the <time> after which no more queries are tried, and what was found is written"`

	// LLM names a model that rewords the questions. Model, if set, is asked in its place.
	LLM     llm.Options `option:"-"`
	Model   predict.LanguageModel
	NoCache bool `option:"no-cache,operational" help:"neither read nor store replies"`
	// Progress may be nil.
	Progress io.Writer
}

// DefaultOptions returns the defaults of the flags.
func DefaultOptions() Options {
	return Options{Count: 2000, Limits: engine.Limits{Timeout: 10 * time.Second}, Deadline: 5 * time.Minute, LLM: llm.DefaultOptions()}
}

// An Origin says where a pair's query or its question came from.
type Origin string

// The origins. No query is FromModel, and no question FromQueries.
const (
	FromRules   Origin = "rules"
	FromLike    Origin = "like"
	FromQueries Origin = "queries"
	FromModel   Origin = "model"
)

// A Pair is one line of the data set.
type Pair struct {
	DatabaseID string `json:"db_id"`
	Question   string `json:"question"`
	SQL        string `json:"sql"`
	// Origin is that of the query, and Wording that of the question.
	Origin  Origin `json:"origin"`
	Wording Origin `json:"wording"`
}

// Skipped is a logged statement that gave no pair.
type Skipped struct{ SQL, Reason string }

// A Result holds the pairs, and says what they cover.
type Result struct {
	Pairs []Pair
	// Shapes counts the values of Shape.
	Shapes int
	// Columns counts those of the tables that have rows, and UsedColumns those of them that a query names.
	Columns, UsedColumns int
	// Logged counts the statements of Queries that gave a pair.
	Logged  int
	Skipped []Skipped
	// Warnings also say why there are fewer pairs than were asked for.
	Warnings []string
}

// Worded counts the questions of one origin.
func (r *Result) Worded(by Origin) int {
	return len(those(r.Pairs, func(pair Pair) bool { return pair.Wording == by }))
}

// Write writes the pairs as JSON Lines.
func (r *Result) Write(out io.Writer) error { return jsonlines.Write(out, parallel.Values(r.Pairs)) }

func (o *Options) usesModel() bool {
	return o.Model != nil || o.LLM.Model != "" || o.LLM.Server.URL != ""
}

func (o *Options) check() error {
	switch extension := strings.ToLower(filepath.Ext(o.Out)); {
	case o.Count < 1 || o.Deadline <= 0:
		return options.Mistakef("--count and --deadline must be above 0")
	case slices.Contains([]string{".csv", ".tsv", ".parquet", ".xlsx"}, extension):
		return options.Mistakef("the pairs are written as JSON Lines, not as %s: end --out with .jsonl", extension)
	case o.usesModel() && o.Model == nil:
		return cmp.Or(options.Check(o), o.LLM.Check())
	}
	return options.Check(o)
}

// Run writes pairs for a SQLite file, or for the database at a server's URL. It only reads.
func Run(ctx context.Context, location string, o Options) (*Result, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	databases, id, err := ingest.OpenSingle(location)
	if err != nil {
		return nil, err
	}
	defer databases.Close()
	database, err := databases.OpenDatabase(ctx, id)
	if err != nil {
		return nil, err
	}
	defer database.Close()
	schema, err := databases.Schema(ctx, id)
	if err != nil {
		return nil, err
	}
	j := &job{Options: &o, database: database, catalog: newCatalog(schema, database.Dialect()), inputs: databases.Inputs(id)}
	if err := j.readInputs(ctx, location); err != nil {
		return nil, err
	}
	if err := j.search(ctx); err != nil {
		return nil, err
	}
	if o.usesModel() {
		if err := o.reword(ctx, j.result.Pairs, database, schema); err != nil {
			return nil, err
		}
	}
	if o.Out == "" {
		return &j.result, nil
	}
	return &j.result, provenance.WriteFile(o.Out, func(out io.Writer) (dataset.Provenance, error) { return j.write(ctx, out) })
}

type job struct {
	*Options
	database engine.Database
	catalog  *catalog
	inputs   []string
	like     *modelSet
	log      []string
	result   Result
}

func (j *job) warnf(format string, arguments ...any) {
	j.result.Warnings = append(j.result.Warnings, fmt.Sprintf(format, arguments...))
}

func (j *job) readInputs(ctx context.Context, location string) (err error) {
	if j.Queries != "" {
		j.inputs = append(j.inputs, j.Queries)
		reading := ingest.Options{Databases: []string{location}, Fields: j.Dataset.Fields, FieldsOptional: j.Like != ""}
		if j.log, err = readLog(ctx, j.Queries, j.database.Dialect(), reading); err != nil {
			return err
		}
	}
	if j.Like == "" {
		return atomicfile.CheckNotInput(j.Out, j.inputs...)
	}
	reading := j.Dataset
	reading.QuestionsNeeded, reading.FieldsOptional = true, j.Queries != ""
	source, err := ingest.Open(ctx, j.Like, reading)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.CheckOutput(j.Out, j.inputs...); err != nil {
		return err
	}
	j.inputs = append(j.inputs, source.Catalog.Inputs()...)
	if j.like, err = readModelSet(ctx, source, j.catalog, j.catalog.schema.ID, j.Seed); err == nil && j.like.excluded > 0 {
		j.warnf("%d examples of %s are on this database, and were not used", j.like.excluded, j.Like)
	}
	return err
}

func (j *job) search(ctx context.Context) error {
	id := j.catalog.schema.ID
	limited, cancel := context.WithTimeout(ctx, j.Deadline)
	defer cancel()
	unread, err := j.catalog.sample(limited, j.database, j.Limits)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return fmt.Errorf("the tables of %s could not be sampled within --deadline %v", id, j.Deadline)
	} else if err != nil {
		return err
	}
	if len(unread) > 0 {
		j.warnf("%d tables could not be read, such as %s", len(unread), unread[0])
	}
	if len(j.catalog.study().filled) == 0 {
		return errors.New(strings.Join(append([]string{"the database " + id + " has no rows, and every pair must find some"}, j.result.Warnings...), "; "))
	}
	s := newSearch(j.catalog, j.database, j.Options)
	s.like, j.result.Columns = j.like, len(s.unused)
	bar := progress.New(j.Progress, "writing pairs", j.Count)
	defer bar.Close()
	j.result.Skipped, err = s.wordLog(limited, j.log)
	if err == nil && j.log != nil && s.log == nil {
		return fmt.Errorf("no statement of %s gives a pair; the first, %.60q: %s", j.Queries, j.log[0], j.result.Skipped[0].Reason)
	}
	if err == nil {
		bar.Add(len(s.pairs))
		err = s.fill(limited, bar.Add)
	}
	if err != nil && (ctx.Err() != nil || limited.Err() == nil) {
		return err
	}
	return j.conclude(s, err != nil)
}

func (j *job) conclude(s *search, isLate bool) error {
	r := &j.result
	r.Pairs, r.Shapes, r.UsedColumns, r.Logged = s.pairs, len(s.shapes), r.Columns-len(s.unused), s.logged
	if timeouts := s.timeouts.Load(); timeouts > 0 {
		j.warnf("%d queries took longer than --timeout and were left out, so another run may give other pairs", timeouts)
	}
	cause := "the database " + s.schema.ID + " is too small"
	if isLate {
		cause = fmt.Sprintf("--deadline %v is too short", j.Deadline)
	} else if j.like != nil {
		cause += ", or " + j.Like + " has too few queries that fit it,"
	}
	switch {
	case len(s.pairs) == 0:
		return fmt.Errorf("%s for any pair", cause)
	case !s.isDone():
		j.warnf("%s for %d pairs: only %d were found", cause, j.Count, len(s.pairs))
	}
	return nil
}

func (j *job) write(ctx context.Context, out io.Writer) (record dataset.Provenance, err error) {
	values := options.Values(j.Options)
	if j.usesModel() {
		values = options.Values(j.Options, &j.LLM)
	}
	record = provenance.New("synthesize", values, int64(j.Seed))
	record.Engines = map[string]string{string(j.database.Dialect()): j.database.Version()}
	if record.Inputs, err = provenance.Hash(ctx, j.inputs...); err != nil {
		return record, err
	}
	return record, j.result.Write(out)
}
