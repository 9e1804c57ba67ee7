package predict

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/internal/provenance"
)

// Options say what Dataset answers, and where the answers go.
type Options struct {
	// Method is the name under which the method is recorded.
	Method  string `option:"method" help:"how to answer"`
	Dataset ingest.Options
	RequestOptions
	RunOptions
}

// Dataset answers the questions of the data set at path, as Run does. It records the
// options, the inputs and the engine, and resumes only a run whose options and inputs were the same.
func Dataset(ctx context.Context, path string, methodOptions MethodOptions, o Options) (*Result, error) {
	if o.Out == "" {
		return nil, options.Mistakef("--out is needed: a file, beside which a stopped run keeps its answers")
	}
	o.Dataset.QuestionsNeeded = true
	o.Dataset.GoldsOptional = true
	source, err := ingest.Open(ctx, path, o.Dataset)
	if err != nil {
		return nil, err
	}
	defer source.Close()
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
	job, err := o.newJob(ctx, source)
	if err != nil {
		return nil, err
	}
	inputs := source.Inputs()
	o.declared = []any{&o, methodOptions}
	values := options.Values(o.declared...)

	method, err := job.Open(ctx, methodOptions)
	if err != nil {
		return nil, err
	}
	defer method.Close()
	if dryRun, isDry := method.(DryRun); isDry {
		return &Result{DryRun: dryRun.Report}, nil
	}
	if reader, readsFiles := method.(FileReader); readsFiles {
		inputs = append(inputs, reader.Inputs()...)
	}
	if o.Provenance, err = newProvenance(ctx, values, inputs, job.Requests); err != nil {
		return nil, err
	}
	// An input may be a folder, whose files only the record lists.
	for _, input := range o.Provenance.Inputs {
		inputs = append(inputs, input.Path)
	}
	if err := source.CheckOutput(o.Out, inputs...); err != nil {
		return nil, err
	}
	return Run(ctx, method, job.Requests, o.RunOptions)
}

func (o Options) newJob(ctx context.Context, source *ingest.Source) (job Job, err error) {
	job = Job{Catalog: source.Catalog, Source: source, Descriptions: o.Descriptions, Log: o.Progress}
	if job.Log == nil {
		job.Log = io.Discard
	}
	if job.Selection, err = source.Load(); err != nil {
		return job, err
	}
	if job.Requests, err = Requests(ctx, source.Catalog, source.Dialect, job.Selection.Examples, o.RequestOptions); err != nil {
		return job, fmt.Errorf("%s: %w", source.Path, err)
	}
	for _, warning := range source.Warnings() {
		fmt.Fprintln(job.Log, "warning:", warning)
	}
	return job, nil
}

func newProvenance(ctx context.Context, values map[string]string, inputs []string, requests []Request) (record dataset.Provenance, err error) {
	seed, _ := strconv.ParseInt(values["seed"], 10, 64) // 0 for a method that declares none
	record = provenance.New("predict", values, seed)
	if record.Engines, err = Engines(ctx, requests); err != nil {
		return record, err
	}
	record.Inputs, err = provenance.Hash(ctx, inputs...)
	return record, err
}
