package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/internal/provenance"
	"textsql/methods/prompted"
	"textsql/retriever"
)

// ImportOptions say which examples go into which pool.
type ImportOptions struct {
	Options
	Dataset ingest.Options
	Pool    string `option:"pool" help:"the pool's <file>, which is made if it is absent"`
	// Outputs are files that the caller will write. The job is refused if one is the pool or an input.
	Outputs []string
}

// RunOptions set up Run. Start from DefaultRunOptions.
type RunOptions struct {
	ImportOptions
	// Loop gets its Model and its Retriever from Models.
	Loop      Loop
	Models    prompted.ModelOptions
	NoLLM     bool `option:"no-llm" help:"only convert the golds by rule"`
	NoConvert bool `option:"no-convert" help:"only ask the model, as the paper does"`
}

// DefaultRunOptions returns the paper's settings, without a model.
func DefaultRunOptions() RunOptions {
	paper := prompted.DefaultOptions()
	return RunOptions{Loop: Loop{K: paper.K, Attempts: paper.Attempts, Rounds: 5}, Models: paper.ModelOptions}
}

// ConvertsOnly reports whether no model is named or wanted.
func (o RunOptions) ConvertsOnly() bool {
	named := o.Models.Model != nil || o.Models.LLM.Model != "" || o.Models.LLM.Server.URL != ""
	return o.NoLLM || !named && !o.NoConvert && !o.Models.DryRun
}

func (o RunOptions) check() error {
	switch {
	case o.Pool == "":
		return options.Mistakef("--pool is needed")
	case o.NoLLM && (o.NoConvert || o.Models.DryRun):
		return options.Mistakef("--no-llm excludes --no-convert and --dry-run")
	case o.Loop.Rounds < 1 || o.Loop.Attempts < 1:
		return options.Mistakef("--rounds and --attempts must be at least 1")
	}
	if err := options.Check(&o); err != nil || o.ConvertsOnly() {
		return err
	}
	if _, err := o.Loop.promptOptions(1).ResolvedLayout(); err != nil {
		return err
	}
	return o.Models.Check()
}

// A Result says how a pool covers a data set.
type Result struct {
	Status   Status
	Failures []Failure
	// Stop is empty if no model was asked.
	Stop Stop
	// DryRun is the report of a dry run, which leaves the pool as it is.
	DryRun string
}

// Import verifies the code in the file at path, and adds what passes to the pool.
func Import(ctx context.Context, path string, o ImportOptions) (*Result, error) {
	record := provenance.New("pool import", options.Values(&o), 0)
	return o.withJob(ctx, path, record, func(job *Job, _ *Result) error { return job.Import(ctx) })
}

// Run grows the pool from the data set at path: by conversion and then, if there is one, by a model.
func Run(ctx context.Context, path string, o RunOptions) (*Result, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Models.DryRun {
		// The prompts depend on the converted golds, so these go into a copy of the pool.
		scratch, err := os.MkdirTemp("", "textsql")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(scratch)
		copied := filepath.Join(scratch, "pool.db")
		if err := copyPool(ctx, o.Pool, copied); err != nil {
			return nil, err
		}
		o.Pool, o.Outputs = copied, nil
	}
	record := provenance.New("bootstrap", options.Values(&o), int64(o.Models.LLM.Seed))
	return o.withJob(ctx, path, record, func(job *Job, result *Result) (err error) {
		if o.NoConvert {
			err = job.Screen(ctx)
		} else {
			err = job.Convert(ctx)
		}
		switch {
		case err != nil:
		case o.Models.DryRun:
			result.DryRun, err = o.estimate(ctx, job)
		case o.ConvertsOnly():
			err = o.Loop.report(job.Status())
		default:
			result.Stop, err = o.grow(ctx, job)
		}
		return err
	})
}

// withJob opens the data set and the pool for work, and stores in the pool the record of the run.
func (o ImportOptions) withJob(ctx context.Context, path string, record dataset.Provenance, work func(*Job, *Result) error) (*Result, error) {
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	o.Dataset.QuestionsNeeded = true
	source, err := ingest.Open(ctx, path, o.Dataset)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if !source.ShipsDatabases() {
		return nil, fmt.Errorf("%s comes with no database, so nothing can be verified: give --databases", path)
	}
	disconnect, err := o.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer disconnect()
	if o.Server != nil {
		if err := source.CheckServer(ctx, o.Server); err != nil {
			return nil, err
		}
	}
	pool, err := demopool.Create(ctx, o.Pool) // It refuses any other file, and so every input.
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	// Only now is the pool sure to exist, and so to be known under any other name.
	for _, output := range o.Outputs {
		if err := source.CheckOutput(output, o.Pool); err != nil {
			return nil, err
		}
	}
	job, err := NewJob(ctx, source, pool, o.Options)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	if record.Inputs, err = provenance.Hash(ctx, source.Inputs()...); err != nil {
		return nil, err
	}
	if err := pool.NoteRun(ctx, record); err != nil {
		return nil, err
	}
	result := &Result{}
	err = work(job, result)
	for _, warning := range source.Warnings() {
		fmt.Fprintln(o.Progress, "warning:", warning)
	}
	if err != nil {
		return nil, err
	}
	result.Status = job.Status()
	result.Failures = job.Failures()
	return result, nil
}

func copyPool(ctx context.Context, from, to string) error {
	entries, err := demopool.Read(ctx, from)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	pool, err := demopool.Create(ctx, to)
	if err != nil {
		return err
	}
	defer pool.Close()
	return pool.Add(ctx, entries...)
}

func (o RunOptions) grow(ctx context.Context, job *Job) (Stop, error) {
	model, release, err := o.Models.OpenModel(ctx, job.Progress)
	if err != nil {
		return "", err
	}
	defer release()
	o.Loop.Model = model
	if o.Loop.Retriever, err = o.Models.Retriever.Open(ctx, o.Models.LLM, job.Progress); err != nil {
		return "", err
	}
	defer o.Loop.Retriever.Close()
	stop, err := job.Grow(ctx, o.Loop)
	if err != nil {
		return "", fmt.Errorf("%w\nwhat is finished is kept in %s: run the same command to resume", err, o.Pool)
	}
	return stop, nil
}

func (o RunOptions) estimate(ctx context.Context, job *Job) (string, error) {
	entries, err := job.pool.Entries(ctx)
	if err != nil {
		return "", err
	}
	index, err := retriever.New(retriever.Options{Mask: o.Models.Retriever.Mask}).Index(ctx, append(entries, demopool.Seeds()...))
	if err != nil {
		return "", err
	}
	method, err := prompted.New(nil, index, job.source.Catalog, o.Loop.promptOptions(1))
	if err != nil {
		return "", err
	}
	defer method.Close()
	requests, err := job.Requests(ctx)
	if err != nil {
		return "", err
	}
	return method.Estimate(ctx, requests, o.Models.LLM.Budget)
}
