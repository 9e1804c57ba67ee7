package prompted

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/internal/options"
	"textsql/model/llm"
	"textsql/predict"
	"textsql/retriever"
)

// ModelOptions choose the language model and the retriever. Package bootstrap takes them too.
type ModelOptions struct {
	// Model, if set, is asked in place of the one that LLM names. It stays the caller's to close.
	Model     predict.LanguageModel
	LLM       llm.Options
	Retriever retriever.Choice
	NoCache   bool `option:"no-cache,operational" help:"neither read nor store replies"`
	DryRun    bool `option:"dry-run" help:"estimate the tokens and show the first prompt; ask no model"`
}

// Check reports options that cannot work. It needs no model.
func (o ModelOptions) Check() error {
	if o.Model != nil {
		return o.Retriever.Check()
	}
	return cmp.Or(o.LLM.Check(), o.Retriever.Check())
}

// OpenModel returns the language model, and what frees it and tells log what it has cost.
func (o ModelOptions) OpenModel(ctx context.Context, log io.Writer) (model predict.LanguageModel, release func(), err error) {
	if o.Model != nil {
		return o.Model, func() {}, nil
	}
	o.LLM.Warn = func(message string) { fmt.Fprintln(log, "warning:", message) }
	if o.NoCache {
		o.LLM.Cache = ""
	} else if o.LLM.Cache, err = o.LLM.CacheFolder(); err != nil {
		return nil, nil, err
	}
	client, err := llm.Open(ctx, o.LLM)
	if err != nil {
		return nil, nil, err
	}
	return client, func() {
		client.Close()
		if usage := client.Usage(); usage.Replies+usage.Cached > 0 {
			fmt.Fprintf(log, "The model gave %v.\n", usage)
		}
	}, nil
}

// Options are those of Dialect-SQL. Start from DefaultOptions.
type Options struct {
	ModelOptions
	PromptOptions
	Pool           string `option:"pool,input" help:"the <file> of demonstrations from bootstrap (default: only the five seeds)"`
	NoHard         bool   `option:"no-hard" help:"show only easy demonstrations"`
	AllowSameSplit bool   `option:"allow-same-split" help:"also show demonstrations from the data set that is being answered, which gives its answers away"`
	NoRegeneration bool   `option:"no-regeneration" help:"the same as --attempts 1"`
}

// DirectOptions are those of the baseline that asks for the engine's SQL.
type DirectOptions struct {
	Options
	DemonstrationDialect string `option:"demo-dialect" help:"the demonstrations' <dialect>: target for the one asked for, or sqlite"`
}

// TranspileOptions are those of the baseline that asks for one dialect, and translates it.
type TranspileOptions struct {
	DirectOptions
	WrittenDialect dataset.Dialect `option:"source-dialect" help:"the <dialect> that the model writes"`
}

// DefaultOptions returns the paper's settings, without a model.
func DefaultOptions() *Options {
	return &Options{
		ModelOptions:  ModelOptions{LLM: llm.DefaultOptions(), Retriever: retriever.DefaultChoice()},
		PromptOptions: DefaultPromptOptions(DialectStyle),
	}
}

// DefaultDirectOptions returns the paper's settings, without a model.
func DefaultDirectOptions() *DirectOptions {
	o := &DirectOptions{Options: *DefaultOptions(), DemonstrationDialect: "target"}
	o.Style, o.TemplateName = DirectStyle, DefaultTemplate
	return o
}

// DefaultTranspileOptions returns the paper's settings, without a model.
func DefaultTranspileOptions() *TranspileOptions {
	o := &TranspileOptions{DirectOptions: *DefaultDirectOptions(), WrittenDialect: dataset.SQLite}
	o.Style = TranspileStyle
	return o
}

// Open implements predict.MethodOptions.
func (o TranspileOptions) Open(ctx context.Context, job *predict.Job) (predict.Method, error) {
	o.SourceDialect = o.WrittenDialect
	return o.DirectOptions.Open(ctx, job)
}

// Open implements predict.MethodOptions.
func (o DirectOptions) Open(ctx context.Context, job *predict.Job) (predict.Method, error) {
	if o.DemonstrationDialect != "target" && o.DemonstrationDialect != "sqlite" {
		return nil, options.Mistakef("--demo-dialect must be target or sqlite")
	}
	o.SQLiteDemonstrations = o.DemonstrationDialect == "sqlite"
	return o.Options.Open(ctx, job)
}

// Open implements predict.MethodOptions.
func (o Options) Open(ctx context.Context, job *predict.Job) (predict.Method, error) {
	if o.NoRegeneration {
		o.Attempts = 1
	}
	method, err := New(nil, nil, job.Catalog, o.PromptOptions)
	if err != nil {
		return nil, err
	}
	o.PromptOptions = method.options // They now have the template.
	method.inputs = o.Inputs()
	method.prices = o.LLM.Budget
	if err := o.equip(ctx, job, method); err != nil {
		method.Close()
		return nil, err
	}
	if !o.DryRun {
		return method, nil
	}
	defer method.Close()
	report, err := method.Estimate(ctx, job.Requests, o.LLM.Budget)
	return predict.DryRun{Report: report}, err
}

// equip gives a method its model and its demonstrations.
func (o Options) equip(ctx context.Context, job *predict.Job, method *Method) error {
	if err := o.ModelOptions.Check(); err != nil {
		return err
	}
	log := cmp.Or(job.Log, io.Discard)
	if !o.DryRun {
		model, release, err := o.OpenModel(ctx, log)
		if err != nil {
			return err
		}
		method.model = model
		method.releases = append(method.releases, release)
		if local, readsFiles := model.(predict.FileReader); readsFiles {
			method.inputs = append(method.inputs, local.Inputs()...)
		}
	}
	var entries []demopool.Entry
	var err error
	if o.Pool != "" {
		method.inputs = append(method.inputs, o.Pool)
		entries, err = o.readPool(ctx, job, log)
	}
	if err != nil || !o.Retrieves() {
		return err
	}
	// Neither an estimate nor a choice among the five seeds is worth loading a model.
	if o.DryRun || len(entries) == 0 && o.Retriever.Model == retriever.Automatic {
		o.Retriever.Model, o.Retriever.URL = retriever.BM25, ""
	}
	finder, err := o.Retriever.Open(ctx, o.LLM, log)
	if err != nil {
		return err
	}
	method.releases = append(method.releases, finder.Close)
	if err := finder.Prepare(ctx, Queries(job.Requests...)); err != nil {
		return err
	}
	method.demonstrations, err = finder.Index(ctx, append(entries, demopool.Seeds()...))
	return err
}

// readPool returns the entries that may be shown: none that gives away an answer of the job's data set.
func (o Options) readPool(ctx context.Context, job *predict.Job, log io.Writer) ([]demopool.Entry, error) {
	entries, err := demopool.Read(ctx, o.Pool)
	if err != nil {
		return nil, err
	}
	if !o.Retrieves() && o.K > 0 {
		fmt.Fprintln(log, "warning: the template has no {demonstrations}, so the pool is not used")
	}
	entries = slices.DeleteFunc(entries, func(entry demopool.Entry) bool { return o.NoHard && entry.Hard })
	if job.Source == nil || o.AllowSameSplit {
		return entries, nil
	}
	split, err := job.Source.Whole()
	if err != nil {
		return nil, err
	}
	kept := demopool.Without(entries, split)
	if len(kept) < len(entries) {
		fmt.Fprintf(log, "note: %d of %d demonstrations are left out, since they have a question or a gold of %s\n", len(entries)-len(kept), len(entries), job.Source.Name)
	}
	return kept, nil
}
