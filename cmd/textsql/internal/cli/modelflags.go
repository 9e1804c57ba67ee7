package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"textsql/model/llm"
	"textsql/predict"
)

// modelFlags are the flags of every command that prompts a language model.
type modelFlags struct {
	options llm.Options
	retrievalFlags
	noCache, dryRun bool
}

func (f *modelFlags) register(flags *pflag.FlagSet) {
	o := &f.options
	flags.StringVar(&o.Model, "llm", "", "the `model`: its name on the server or, without --base-url, a Hugging Face id or a folder")
	flags.StringVar(&o.Model, "model", "", "the same as --llm")
	flags.StringVar(&o.Server.URL, "base-url", "", "an OpenAI-compatible server's `URL`, such as https://api.openai.com/v1")
	flags.Var(optionalNumber{&o.Temperature}, "temperature", "the sampling temperature (default: the server's; 0.6 for a local model)")
	flags.Var(optionalNumber{&o.TopP}, "top-p", "sample among the likeliest tokens up to this probability (default: the server's; 0.9 for a local model)")
	flags.IntVar(&o.MaxTokens, "max-new-tokens", 2048, "the most tokens of a reply, reasoning included; 0 sets no limit")
	flags.StringVar(&o.Server.MaxTokensField, "max-tokens-field", "auto", "the request's `field` for that limit: max_tokens, max_completion_tokens, or auto to try them in turn")
	flags.IntVar(&o.Seed, "seed", 0, "another seed gives other samples; one that is not 0 is also sent to the server")
	flags.StringVar(&o.Fields, "request-fields", "", "a `JSON` object of further fields for each request")
	flags.IntVar(&o.Server.Concurrency, "concurrency", llm.DefaultConcurrency, "the most requests in flight")
	flags.IntVar(&o.Server.RequestsPerMinute, "requests-per-minute", 0, "a limit on the rate of requests")
	flags.IntVar(&o.Server.TokensPerMinute, "tokens-per-minute", 0, "a limit on the rate of tokens, counting each prompt and --max-new-tokens")
	o.Server.Timeout = llm.DefaultTimeout
	flags.Var(parsedFlag[time.Duration]{&o.Server.Timeout, parseTimeout}, "request-timeout", "the `time` that one request may take")
	flags.IntVar(&o.Server.Retries, "retries", llm.DefaultRetries, "how often to repeat a request after a 429, a 5xx or a broken connection")
	flags.IntVar(&o.Budget.Tokens, "max-total-tokens", 0, "stop before this run uses more tokens")
	flags.Float64Var(&o.Budget.Cost, "max-cost", 0, "stop before this run costs more, at the two prices")
	flags.Float64Var(&o.Budget.PromptPrice, "prompt-price", 0, "the price of a million prompt tokens")
	flags.Float64Var(&o.Budget.CompletionPrice, "completion-price", 0, "the price of a million completion tokens")
	flags.BoolVar(&o.AllowCutPrompts, "allow-cut-prompts", false, "take a reply even if the server counts far fewer tokens than the prompt has")
	flags.BoolVar(&f.noCache, "no-cache", false, "neither read nor store replies")
	flags.BoolVar(&f.dryRun, "dry-run", false, "estimate the tokens and show the first prompt; ask no model")
	f.retrievalFlags.register(flags)
	markOperational(flags, "max-tokens-field", "concurrency", "requests-per-minute", "tokens-per-minute", "request-timeout", "retries",
		"max-total-tokens", "max-cost", "prompt-price", "completion-price", "no-cache", "allow-cut-prompts")
}

func (f *modelFlags) check() error {
	f.options.Hardware = f.hardware
	if err := f.options.Check(); err != nil {
		return usageError{err}
	}
	return f.retrievalFlags.check()
}

func (f *modelFlags) openModel(ctx context.Context, stderr io.Writer) (_ *llm.Client, err error) {
	options := f.options
	options.Server.Key = os.Getenv(f.keyVariable)
	options.Warn = func(message string) { fmt.Fprintln(stderr, "warning:", message) }
	if !f.noCache {
		if options.Cache, err = f.cacheFolder(); err != nil {
			return nil, err
		}
	}
	return llm.Open(ctx, options)
}

// typicalReply is about the tokens of a fenced query from a model that does not reason.
const typicalReply = 100

// printEstimate ends a dry run in which each request is asked so many times if every first attempt runs.
func (f *modelFlags) printEstimate(ctx context.Context, out io.Writer, method *predict.Prompted, requests []predict.Request, times int) error {
	prompts := 0
	for i, request := range requests {
		prompt, err := method.Prompt(ctx, request)
		if err != nil {
			return err
		} else if i == 0 {
			fmt.Fprintf(out, "The first prompt:\n\n%s\n\n", printable(prompt, "\n\t"))
		}
		prompts += times * llm.EstimateTokens(prompt)
	}
	count := times * len(requests)
	fmt.Fprintf(out, "Dry run: no model was asked. One attempt at each question takes\n  requests           %d\n  prompt tokens      about %d\n  completion tokens  about %d, more for a model that reasons\n",
		count, prompts, count*typicalReply)
	if cost := f.options.Budget.Price(prompts, count*typicalReply); cost > 0 {
		fmt.Fprintf(out, "  cost               about %.2f\n", cost)
	}
	return nil
}
