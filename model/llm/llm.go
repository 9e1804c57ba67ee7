// Package llm gets text from a language model, on an OpenAI-compatible server or
// on our own runtime, with a cache of replies and a cap on spending.
package llm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"textsql/internal/options"
	"textsql/model"
	"textsql/model/torch"
)

// A Request is one user message.
type Request struct {
	Prompt string
	// System, unless empty, is a system message that comes before it.
	System string
	// Sample tells requests with one prompt apart: each number is a new draw, and is cached by itself.
	Sample int
	// Language, unless nil, is what a local model must keep to. A server's model writes freely.
	Language Language
}

// A Language is one whose replies can be cached.
type Language interface {
	model.Language
	// Identity is equal for languages that allow the same texts.
	Identity() string
}

// A Reply is what the model said, and what that took.
type Reply struct {
	// Text leaves out any reasoning.
	Text string `json:"text"`
	// Cut says that the text stops at the limit on tokens, or at a content filter.
	Cut              bool    `json:"cut,omitempty"`
	PromptTokens     int     `json:"prompt_tokens"`
	CompletionTokens int     `json:"completion_tokens"`
	Seconds          float64 `json:"seconds"`
	// PromptCut says that the server counted far fewer tokens than the prompt has.
	PromptCut bool `json:"prompt_cut,omitempty"`
}

// ErrTooLong says that a prompt does not fit into the model's context.
var ErrTooLong = errors.New("the prompt is too long for the model")

// Options choose a model and how it is used.
type Options struct {
	Model    string `option:"llm,input" alias:"model" help:"the <model>: its name on the server or, without --base-url, a Hugging Face id or a folder"`
	Server   ServerOptions
	Hardware torch.Options
	Sampling
	Budget Budget
	// Cache is a folder. Open keeps no replies where it is empty; a command takes CacheFolder.
	Cache string `option:"cache,operational" help:"the <folder> for replies and embeddings (default: textsql in the user's cache folder)"`
	// AllowCutPrompts takes a reply with PromptCut, which is otherwise ErrTooLong.
	AllowCutPrompts bool `option:"allow-cut-prompts,operational" help:"take a reply even if the server counts far fewer tokens than the prompt has"`
	// Warn, unless nil, is told once of each thing that may spoil the answers.
	Warn func(message string)
}

// Sampling holds the options that decide a reply. Its JSON is part of the key of every cached reply.
type Sampling struct {
	Temperature *float64 `option:"temperature" help:"the sampling temperature (default: the server's; 0.6 for a local model)"`
	TopP        *float64 `option:"top-p" help:"sample among the likeliest tokens up to this probability (default: the server's; 0.9 for a local model)"`
	MaxTokens   int      `option:"max-new-tokens" help:"the most tokens of a reply, reasoning included; 0 sets no limit"`
	Seed        int      `option:"seed,signed" help:"another seed gives other samples; one that is not 0 is also sent to the server"`
	Fields      string   `option:"request-fields" help:"a <JSON> object of further fields for each request"`
}

// DefaultOptions returns the defaults of the flags.
func DefaultOptions() Options {
	return Options{
		Server: ServerOptions{
			KeyVariable: "OPENAI_API_KEY", Concurrency: DefaultConcurrency, Timeout: DefaultTimeout, Retries: DefaultRetries, MaxTokensField: "auto",
		},
		Hardware: torch.Options{Device: "auto", DType: "auto"},
		Sampling: Sampling{MaxTokens: 2048},
	}
}

// Check reports options that cannot work. It needs no model.
func (o Options) Check() error {
	switch {
	case o.Model == "":
		return options.Mistakef("--llm is needed: a model's name on the server at --base-url, or a local model")
	case o.TopP != nil && !(*o.TopP > 0 && *o.TopP <= 1):
		return options.Mistakef("--top-p lies above 0 and up to 1")
	case o.Fields != "" && o.Server.URL == "":
		return options.Mistakef("--request-fields needs --base-url")
	case o.Budget.Cost > 0 && (o.Budget.PromptPrice == 0 || o.Budget.CompletionPrice == 0):
		return options.Mistakef("--max-cost needs --prompt-price and --completion-price")
	}
	_, fieldsErr := o.extraFields()
	if err := cmp.Or(options.Check(&o), fieldsErr, o.Server.check(), o.Hardware.Check()); err != nil {
		return options.Mistake{Err: err}
	}
	return nil
}

// A backend is a model without cache or budget.
type backend interface {
	// complete is also given the prompt's estimated tokens.
	complete(ctx context.Context, request Request, estimate int) (Reply, error)
	close()
}

// A Client is an open model. It is safe for concurrent use.
type Client struct {
	options  Options
	backend  backend
	identity string
	inputs   []string
	cache    replyCache
	ledger   ledger
	flights  singleflight.Group

	warnOfCut, warnOfPromptCut sync.Once
}

// Open loads a local model, or prepares for a server, which it does not yet call.
func Open(ctx context.Context, options Options) (*Client, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	client := &Client{options: options, ledger: ledger{Budget: options.Budget}}
	var model string
	var err error
	if client.cache, err = openReplyCache(options.Cache); err != nil {
		return nil, err
	}
	if options.Server.URL != "" {
		chat := newChat(options)
		client.backend, model = chat, chat.url+" "+options.Model
	} else {
		local, err := openLocal(ctx, options)
		if err != nil {
			return nil, fmt.Errorf("%w\nwithout --base-url, --llm names a local model", err)
		}
		client.backend, model, client.inputs = local, local.Identity, local.Files
	}
	sampling, err := json.Marshal(options.Sampling)
	client.identity = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %s", model, sampling)))
	return client, err
}

// Name returns the model as the user named it.
func (c *Client) Name() string { return c.options.Model }

// Identity is equal for clients of one model with the same Sampling.
func (c *Client) Identity() string { return c.identity }

// Inputs lists a local model's files.
func (c *Client) Inputs() []string { return c.inputs }

// Concurrency is the number of calls of Complete that are worth making at once.
func (c *Client) Concurrency() int { return c.options.Server.concurrency() }

// Usage returns what the client has spent.
func (c *Client) Usage() Usage { return c.ledger.usage() }

// Close frees a local model, or a server's connections.
func (c *Client) Close() { c.backend.close() }

// Complete returns the model's reply. An error is never the model's answer: it
// is a cancellation, ErrBudget, ErrTooLong, or a failure that retries did not cure.
func (c *Client) Complete(ctx context.Context, request Request) (Reply, error) {
	key := c.key(request)
	// Data sets repeat questions, and equal requests at one time would both miss the cache.
	shared, err, _ := c.flights.Do(key, func() (any, error) { return c.fetch(ctx, key, request) })
	if err != nil {
		return Reply{}, err
	}
	reply := shared.(Reply)
	if reply.Cut {
		c.warn(&c.warnOfCut, "a reply was cut off after %d tokens, by its limit or a content filter; a model that reasons may need a larger --max-new-tokens", reply.CompletionTokens)
	}
	if reply.PromptCut {
		c.warn(&c.warnOfPromptCut, "the server counted %d tokens in a prompt of about %d, so it may have cut the prompt: raise its context size, or lower --k",
			reply.PromptTokens, EstimateTokens(request.System+request.Prompt))
	}
	return reply, nil
}

// key names a request's reply in the cache.
func (c *Client) key(request Request) string {
	identity := c.identity
	if request.System != "" {
		identity += fmt.Sprintf(" system %q", request.System)
	}
	if request.Language != nil && c.options.Server.URL == "" {
		identity += fmt.Sprintf(" guide %q", request.Language.Identity())
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %d %s", identity, request.Sample, request.Prompt)))
}

func (c *Client) fetch(ctx context.Context, key string, request Request) (Reply, error) {
	if reply, found := c.cache.read(key); found && (!reply.PromptCut || c.options.AllowCutPrompts) {
		c.ledger.countCached()
		return reply, nil
	}
	// Tokenizers differ, so a prompt is given half as much again as is expected of it.
	estimate := EstimateTokens(request.System + request.Prompt)
	held := tokens{estimate * 3 / 2, cmp.Or(c.options.MaxTokens, unboundedReply)}
	if err := c.ledger.reserve(ctx, held); err != nil {
		return Reply{}, err
	}
	reply, err := c.backend.complete(ctx, request, estimate)
	c.ledger.settle(held, tokens{reply.PromptTokens, reply.CompletionTokens}, err == nil)
	if err != nil {
		return Reply{}, err
	}
	if reply.PromptCut && !c.options.AllowCutPrompts {
		return Reply{}, fmt.Errorf("%w: the server counted %d tokens in a prompt of about %d, so it has cut the prompt; raise its context size or lower --k, or give --allow-cut-prompts if it only miscounts",
			ErrTooLong, reply.PromptTokens, estimate)
	}
	reply.Text = strings.TrimSpace(AfterReasoning(reply.Text))
	return reply, c.cache.write(key, reply)
}

func (c *Client) warn(once *sync.Once, format string, arguments ...any) {
	if c.options.Warn != nil {
		once.Do(func() { c.options.Warn(fmt.Sprintf(format, arguments...)) })
	}
}
