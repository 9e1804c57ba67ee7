// Package bootstrap grows a pool of verified demonstrations from a training
// set: Algorithm 1 of Dialect-SQL, after a conversion that needs no model.
//
// Code enters the pool only if it gives the gold's result under the strict rule.
// Where the gold finds nothing, the two must also agree on generated databases where it does.
package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"slices"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/ingest"
	"textsql/internal/parallel"
	"textsql/internal/progress"
	"textsql/orm"
	"textsql/predict"
)

// Options say how examples are verified.
type Options struct {
	// RequestOptions shape a model's prompts and bound each query. With a Server, code must give the gold's rows there too.
	predict.RequestOptions
	// Progress gets a bar if it is a terminal and, from Run, notes and warnings.
	Progress io.Writer
}

// A Job brings one data set into one pool. Call Convert or Screen, then Grow if there is a model.
type Job struct {
	Options
	source   *ingest.Source
	pool     *demopool.Pool
	verifier *verifier
	examples []dataset.Example
	keys     []demopool.Key // of examples

	covered  map[demopool.Key]bool
	failures map[demopool.Key]demopool.Failure
	poolSize int
}

// NewJob reads the selected examples, and sees which of them the pool has.
func NewJob(ctx context.Context, source *ingest.Source, pool *demopool.Pool, options Options) (*Job, error) {
	selection, err := source.Load()
	if err != nil {
		return nil, err
	}
	j := &Job{Options: options, source: source, pool: pool, examples: selection.Examples, failures: map[demopool.Key]demopool.Failure{}}
	for _, example := range j.examples {
		key := demopool.KeyOf(example)
		j.keys = append(j.keys, key)
		if source.Locate(example.DatabaseID).Missing {
			j.failures[key] = demopool.Failure{Cause: NoDatabase, Reason: "the database " + example.DatabaseID + " was not found"}
		}
	}
	entries, err := pool.Entries(ctx)
	if err != nil {
		return nil, err
	}
	j.cover(entries)
	j.verifier = newVerifier(source, options.Server, options.Limits)
	return j, nil
}

// Close releases the databases. The source and the pool stay open.
func (j *Job) Close() { j.verifier.close() }

func (j *Job) cover(entries []demopool.Entry) {
	j.covered = make(map[demopool.Key]bool, len(entries))
	for i := range entries {
		j.covered[entries[i].Key()] = true
	}
	j.poolSize = len(entries)
}

func (j *Job) note(v verdict) {
	key := demopool.KeyOf(v.example)
	if v.entry == nil {
		j.failures[key] = v.failure
	} else if !j.covered[key] {
		j.covered[key] = true
		j.poolSize++
	}
}

// hopeless says that no code could be verified for an example.
func hopeless(cause string) bool {
	return cause == NoDatabase || cause == GoldFails || cause == NoProof
}

// Pending returns the examples that the pool lacks and might yet get, each once.
func (j *Job) Pending() []dataset.Example {
	var pending []dataset.Example
	seen := map[demopool.Key]bool{}
	for i, key := range j.keys {
		if !j.covered[key] && !seen[key] && !hopeless(j.failures[key].Cause) {
			pending = append(pending, j.examples[i])
			seen[key] = true
		}
	}
	return pending
}

// Convert turns each gold into code by rule, and adds what is verified.
func (j *Job) Convert(ctx context.Context) error {
	return j.pass(ctx, "converting", demopool.Converted, func(c *checker, example dataset.Example) (string, error) {
		return c.classes.FromSQL(example.SQL, c.database.Dialect())
	})
}

// Screen only finds the examples for which no code could be verified, so that no model is paid for them.
func (j *Job) Screen(ctx context.Context) error {
	return j.pass(ctx, "running the golds", "", func(*checker, dataset.Example) (string, error) {
		return "", errors.New("no model has answered it yet")
	})
}

// Import verifies the code that the data set's own file holds under "code" or,
// as in Dialect-SQL's released pools, "query", and adds what passes.
func (j *Job) Import(ctx context.Context) error {
	var code []string
	for snippet, err := range j.source.Snippets(j.source.Path) {
		if err != nil {
			return err
		}
		code = append(code, snippet.Code)
	}
	return j.pass(ctx, "verifying", demopool.Imported, func(_ *checker, example dataset.Example) (string, error) {
		if example.Index >= len(code) {
			return "", nil
		}
		return orm.Dedent(code[example.Index]), nil
	})
}

const (
	// batchSize is the most examples that share an open database.
	batchSize = 64
	// storedTogether spreads the cost of a transaction over entries that are quickly made again.
	storedTogether = 1024
)

// pass verifies, for each pending example, the code that write gives.
func (j *Job) pass(ctx context.Context, description, author string, write func(*checker, dataset.Example) (string, error)) error {
	pending := j.Pending()
	bar := progress.New(j.Progress, description, len(pending))
	defer bar.Close()
	work := func(ctx context.Context, batch []dataset.Example) ([]verdict, error) {
		checker, err := j.verifier.open(ctx, batch[0].DatabaseID)
		if err != nil {
			return nil, err
		}
		defer checker.close()
		verdicts := make([]verdict, len(batch))
		for i, example := range batch {
			code, obstacle := write(checker, example)
			if verdicts[i], err = checker.verify(ctx, example, code); err != nil {
				return nil, err
			} else if obstacle != nil && verdicts[i].failure.Cause == NoCode {
				verdicts[i].failure.Reason = obstacle.Error()
			}
			bar.Add(1)
		}
		return verdicts, nil
	}
	for verdicts, err := range parallel.Batches(parallel.Flatten(parallel.Map(ctx, 0, byDatabase(pending), work)), storedTogether) {
		if err != nil {
			return err
		}
		var entries []demopool.Entry
		for _, v := range verdicts {
			j.note(v)
			if v.entry != nil {
				v.entry.Author = author
				entries = append(entries, *v.entry)
			}
		}
		if err := j.pool.Add(ctx, entries...); err != nil {
			return err
		}
	}
	return nil
}

func byDatabase(examples []dataset.Example) iter.Seq2[[]dataset.Example, error] {
	groups := map[string][]dataset.Example{}
	for _, example := range examples {
		groups[example.DatabaseID] = append(groups[example.DatabaseID], example)
	}
	var batches [][]dataset.Example
	for _, id := range slices.Sorted(maps.Keys(groups)) {
		batches = slices.AppendSeq(batches, slices.Chunk(groups[id], batchSize))
	}
	return parallel.Values(batches)
}

// A Status is how far the job has come. It counts a repeated example each time.
type Status struct {
	// Round is 0 before any model has been asked.
	Round    int `json:"round"`
	Examples int `json:"examples"`
	// Runnable counts the examples whose database is there and whose gold runs.
	Runnable int `json:"runnable"`
	Covered  int `json:"covered"`
	// Coverage is Covered as a fraction of Runnable.
	Coverage float64 `json:"coverage"`
	// Pool counts its entries, of any origin.
	Pool int `json:"pool"`
}

// Status returns the job's present state.
func (j *Job) Status() Status {
	status := Status{Examples: len(j.examples), Pool: j.poolSize}
	for _, key := range j.keys {
		if j.covered[key] {
			status.Covered++
		}
		if cause := j.failures[key].Cause; j.covered[key] || cause != NoDatabase && cause != GoldFails {
			status.Runnable++
		}
	}
	status.Coverage = float64(status.Covered) / float64(max(status.Runnable, 1))
	return status
}

// A Failure is an example that the pool lacks, with the latest reason.
type Failure struct {
	Index      int    `json:"index"`
	DatabaseID string `json:"db_id"`
	Question   string `json:"question"`
	SQL        string `json:"sql"`
	demopool.Failure
}

// Failures lists the examples that the pool lacks, in the data set's order.
func (j *Job) Failures() []Failure {
	var failures []Failure
	for i, example := range j.examples {
		if key := j.keys[i]; !j.covered[key] {
			failures = append(failures, Failure{example.Index, example.DatabaseID, example.Question, example.SQL, j.failures[key]})
		}
	}
	return failures
}

// ByCause groups failures, the commonest cause first.
func ByCause(failures []Failure) [][]Failure {
	groups := map[string][]Failure{}
	for _, failure := range failures {
		groups[failure.Cause] = append(groups[failure.Cause], failure)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []Failure) int {
		return cmp.Or(len(b)-len(a), cmp.Compare(a[0].Cause, b[0].Cause))
	})
}
