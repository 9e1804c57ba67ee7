package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"textsql/bootstrap"
	"textsql/demopool"
	"textsql/internal/parallel"
	"textsql/internal/percent"
	"textsql/predict"
)

func init() { commands = append(commands, bootstrapCommand) }

type bootstrapFlags struct {
	verifyFlags
	model            modelFlags
	prompt           promptFlags
	loop             bootstrap.Loop
	pool, log        string
	noLLM, noConvert bool
}

func bootstrapCommand() *cobra.Command {
	var f bootstrapFlags
	command := &cobra.Command{
		Use:   "bootstrap DATASET --pool FILE [--llm MODEL --base-url U] [--no-llm]",
		Short: "Grow a pool of verified demonstrations",
		Long: `Grow a pool of questions with SQLAlchemy code that gives their gold's result.
Golds are first converted by rule; with --llm, a model is then asked for the rest, in rounds.
A run that was stopped resumes when the same command is run again.`,
		Example: `  textsql bootstrap spider/train_spider.json --pool pool.db --no-llm
  textsql bootstrap spider/train_spider.json --pool pool.db --llm gpt-4o --base-url https://api.openai.com/v1`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.register(command)
	f.dataset.registerShard(command)
	f.prompt.register(command)
	flags := command.Flags()
	f.model.register(flags)
	flags.StringVar(&f.pool, "pool", "", "the pool's `file`, which is made if it is absent")
	flags.BoolVar(&f.noLLM, "no-llm", false, "only convert the golds by rule")
	flags.BoolVar(&f.noConvert, "no-convert", false, "only ask the model, as the paper does")
	flags.IntVar(&f.loop.Rounds, "rounds", 5, "the most rounds")
	flags.IntVar(&f.loop.Attempts, "attempts", predict.DefaultPromptOptions(predict.DialectStyle).Attempts, "the most replies to ask for in a round until one runs")
	flags.StringVar(&f.log, "log", "", "write the coverage after each round to this JSON Lines `file`")
	return command
}

func (f *bootstrapFlags) check() error {
	named := f.model.options.Model != "" || f.model.options.Server.URL != ""
	switch {
	case f.pool == "":
		return usageErrorf("--pool is needed")
	case f.noLLM && (f.noConvert || f.model.dryRun):
		return usageErrorf("--no-llm excludes --no-convert and --dry-run")
	case f.log != "" && filepath.Clean(f.log) == filepath.Clean(f.failures):
		return usageErrorf("--log and --failures must be two files")
	case f.loop.Rounds < 1 || f.loop.Attempts < 1:
		return usageErrorf("--rounds and --attempts must be at least 1")
	}
	if f.noLLM = f.noLLM || !named && !f.noConvert && !f.model.dryRun; f.noLLM {
		return nil
	}
	return f.model.check()
}

func (f *bootstrapFlags) run(command *cobra.Command, arguments []string) error {
	if err := f.check(); err != nil {
		return err
	}
	ctx := command.Context()
	f.options.NoEvidence, f.options.Descriptions, f.loop.K = f.prompt.noEvidence, f.prompt.descriptions, f.model.k
	var history []bootstrap.Status
	f.loop.Report = func(status bootstrap.Status) error {
		if !f.noLLM {
			fmt.Fprintf(command.OutOrStdout(), "round %d: %d covered (%s)\n", status.Round, status.Covered, percent.Of(status.Coverage))
		}
		if history = append(history, status); f.log == "" {
			return nil
		}
		return writeJSONLines(command, f.log, parallel.Values(history))
	}
	if f.model.dryRun {
		scratch, err := os.MkdirTemp("", "textsql")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		if f.pool, err = copyPool(ctx, f.pool, filepath.Join(scratch, "pool.db")); err != nil {
			return err
		}
		f.log, f.failures = "", ""
	}
	return f.withJob(command, arguments[0], f.pool, f.log, func(job openJob) error {
		first := job.Convert
		if f.noConvert {
			first = job.Screen
		}
		if err := job.noteRun(command, f.model.options.Seed); err != nil {
			return err
		} else if err := first(ctx); err != nil {
			return err
		}
		var err error
		switch {
		case f.model.dryRun:
			return f.estimate(ctx, command.OutOrStdout(), job)
		case f.noLLM:
			err = f.loop.Report(job.Status())
		default:
			err = f.grow(command, job)
		}
		if err == nil {
			printOutcome(command.OutOrStdout(), f.pool, job.Job)
		}
		return err
	})
}

// copyPool lets a dry run convert golds, on which its prompts depend, and leave the pool as it is.
func copyPool(ctx context.Context, from, to string) (string, error) {
	entries, err := demopool.Read(ctx, from)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	pool, err := demopool.Create(ctx, to)
	if err != nil {
		return "", err
	}
	defer pool.Close()
	return to, pool.Add(ctx, entries...)
}

func (f *bootstrapFlags) grow(command *cobra.Command, job openJob) (err error) {
	ctx, stderr := command.Context(), command.ErrOrStderr()
	if f.loop.Model, err = f.model.openModel(ctx, stderr); err != nil {
		return err
	}
	defer f.loop.Model.Close()
	var release func()
	if f.loop.Retriever, release, err = f.model.openRetriever(ctx, stderr, f.model.options.Server); err != nil {
		return err
	}
	defer release()
	stop, err := job.Grow(ctx, f.loop)
	fmt.Fprintf(stderr, "The model gave %v.\n", f.loop.Model.Usage())
	if err != nil {
		return fmt.Errorf("%w\nwhat is finished is kept in %s: run the same command to resume", err, f.pool)
	}
	fmt.Fprintf(command.OutOrStdout(), "Stopped: %s.\n", stop)
	return nil
}

func (f *bootstrapFlags) estimate(ctx context.Context, out io.Writer, job openJob) error {
	entries, err := job.pool.Entries(ctx)
	if err != nil {
		return err
	}
	index, err := f.model.lexical().Index(ctx, append(entries, demopool.Seeds()...))
	if err != nil {
		return err
	}
	options := predict.DefaultPromptOptions(predict.DialectStyle)
	options.K = f.loop.K
	method, err := predict.NewPrompted(nil, index, job.source.Catalog, options)
	if err != nil {
		return err
	}
	defer method.Close()
	requests, err := job.Requests(ctx)
	if err != nil {
		return err
	}
	return f.model.printEstimate(ctx, out, method, requests, 1)
}
