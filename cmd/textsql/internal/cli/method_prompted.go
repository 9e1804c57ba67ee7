package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/model/llm"
	"textsql/predict"
	"textsql/retriever"
)

func init() {
	for style, summary := range map[predict.Style]string{
		predict.DialectStyle:   "a language model writes SQLAlchemy code, which is compiled for the engine (Dialect-SQL)",
		predict.DirectStyle:    "a language model writes the engine's SQL; takes the flags of dialect too",
		predict.TranspileStyle: "a language model writes one dialect, which is translated; takes the flags of dialect too",
	} {
		methods[string(style)] = method{summary, func(flags *pflag.FlagSet) methodOpener { return registerPrompted(flags, style) }}
	}
}

type promptedFlags struct {
	modelFlags
	prompt                                predict.PromptOptions
	pool, template, demonstrationDialect  string
	noHard, noRegeneration, allowOwnSplit bool
}

func registerPrompted(flags *pflag.FlagSet, style predict.Style) methodOpener {
	f := &promptedFlags{prompt: predict.DefaultPromptOptions(style), template: predict.DefaultTemplate, demonstrationDialect: "target"}
	f.register(flags)
	flags.StringVar(&f.pool, "pool", "", "the `file` of demonstrations from bootstrap (default: only the five seeds)")
	flags.BoolVar(&f.noHard, "no-hard", false, "show only easy demonstrations")
	flags.BoolVar(&f.allowOwnSplit, "allow-same-split", false, "also show demonstrations from the data set that is being answered, which gives its answers away")
	flags.IntVar(&f.prompt.Attempts, "attempts", f.prompt.Attempts, "the most replies to ask for until one runs")
	flags.BoolVar(&f.noRegeneration, "no-regeneration", false, "the same as --attempts 1")
	flags.IntVar(&f.prompt.Samples, "samples", 1, "get this many answers, and take one with the commonest result")
	if style == predict.DialectStyle {
		return f.open
	}
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true }) // The help shows them once.
	flags.StringVar(&f.template, "template", f.template, "the prompt: dialect-sql, gpt, sqlcoder, llama, or a `file`")
	flags.StringVar(&f.demonstrationDialect, "demo-dialect", f.demonstrationDialect, "the demonstrations' `dialect`: target for the one asked for, or sqlite")
	if style == predict.TranspileStyle {
		flags.Var(parsedFlag[dataset.Dialect]{&f.prompt.SourceDialect, dataset.ParseDialect}, "source-dialect", "the `dialect` that the model writes")
	}
	return f.open
}

func (f *promptedFlags) resolve(job *methodJob) (err error) {
	f.prompt.K, f.prompt.SQLiteDemonstrations = f.k, f.demonstrationDialect == "sqlite"
	if f.noRegeneration {
		f.prompt.Attempts = 1
	}
	if f.demonstrationDialect != "target" && !f.prompt.SQLiteDemonstrations {
		return usageErrorf("--demo-dialect must be target or sqlite")
	} else if err := f.prompt.Check(); err != nil {
		return usageError{err}
	} else if err := f.check(); err != nil {
		return err
	}
	var isFile bool
	if f.prompt.Template, isFile, err = predict.LoadTemplate(f.template); isFile {
		job.inputs = append(job.inputs, f.template)
	}
	return err
}

// An ownedMethod closes, with the method, what it was given.
type ownedMethod struct {
	*predict.Prompted
	release []func()
}

func (m *ownedMethod) Close() (err error) {
	if m.Prompted != nil {
		err = m.Prompted.Close()
	}
	for _, release := range m.release {
		release()
	}
	return err
}

func (f *promptedFlags) open(ctx context.Context, job *methodJob) (_ predict.Method, err error) {
	if err := f.resolve(job); err != nil {
		return nil, err
	}
	method := &ownedMethod{}
	defer func() {
		if err != nil {
			method.Close()
		}
	}()
	var model *llm.Client
	if !f.dryRun {
		if model, err = f.openModel(ctx, job.stderr); err != nil {
			return nil, err
		}
		job.inputs = append(job.inputs, model.Inputs()...)
		method.release = append(method.release, model.Close, func() {
			if usage := model.Usage(); usage.Replies+usage.Cached > 0 {
				fmt.Fprintf(job.stderr, "The model gave %v.\n", usage)
			}
		})
	}
	index, err := f.openIndex(ctx, job, method)
	if err != nil {
		return nil, err
	}
	if method.Prompted, err = predict.NewPrompted(model, index, job.catalog, f.prompt); err == nil && f.dryRun {
		job.done = true
		err = f.printEstimate(ctx, job.stdout, method.Prompted, job.requests, f.prompt.Samples)
	}
	return method, err
}

func (f *promptedFlags) openIndex(ctx context.Context, job *methodJob, owner *ownedMethod) (*retriever.Index, error) {
	entries, err := f.readPool(ctx, job)
	if err != nil || !f.prompt.Retrieves() {
		return nil, err
	}
	finder := f.lexical()
	if !f.dryRun && (len(entries) > 0 || f.name != automaticRetriever) {
		var release func()
		if finder, release, err = f.openRetriever(ctx, job.stderr, f.options.Server); err != nil {
			return nil, err
		}
		owner.release = append(owner.release, release)
	}
	queries := make([]retriever.Query, len(job.requests))
	for i, request := range job.requests {
		queries[i] = request.Query()
	}
	if err := finder.Prepare(ctx, queries); err != nil {
		return nil, err
	}
	return finder.Index(ctx, append(entries, demopool.Seeds()...))
}

// readPool returns the entries that may be shown.
func (f *promptedFlags) readPool(ctx context.Context, job *methodJob) ([]demopool.Entry, error) {
	if f.pool == "" {
		return nil, nil
	}
	entries, err := demopool.Read(ctx, f.pool)
	if err != nil {
		return nil, err
	}
	job.inputs = append(job.inputs, f.pool)
	if !f.prompt.Retrieves() && f.k > 0 {
		fmt.Fprintln(job.stderr, "warning: the template has no {demonstrations}, so the pool is not used")
	}
	entries = slices.DeleteFunc(entries, func(entry demopool.Entry) bool { return f.noHard && entry.Hard })
	if job.source == nil || f.allowOwnSplit {
		return entries, nil
	}
	split, err := job.source.Whole()
	kept := demopool.Without(entries, split)
	if len(kept) < len(entries) {
		fmt.Fprintf(job.stderr, "note: %d of %d demonstrations are left out, since they have a question or a gold of %s\n", len(entries)-len(kept), len(entries), job.source.Name)
	}
	return kept, err
}
