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
	"sync"

	"golang.org/x/sync/singleflight"

	"textsql/model/torch"
)

// A Request is one user message.
type Request struct {
	Prompt string
	// Sample tells requests with one prompt apart: each number is a new draw, and is cached by itself.
	Sample int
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
	// Model is a name on the server or, without Server.URL, a Hugging Face id or a folder.
	Model    string
	Server   ServerOptions
	Hardware torch.Options
	Sampling
	Budget Budget
	// Cache is a folder; empty means none.
	Cache string
	// AllowCutPrompts takes a reply with PromptCut, which is otherwise ErrTooLong.
	AllowCutPrompts bool
	// Warn, unless nil, is told once of each thing that may spoil the answers.
	Warn func(message string)
}

// Sampling holds the options that decide a reply.
type Sampling struct {
	// Temperature and TopP are the server's own where nil.
	Temperature, TopP *float64
	// MaxTokens bounds a reply, reasoning included. Zero leaves that to the server.
	MaxTokens int
	Seed      int
	// Fields is a JSON object of further fields for a server's requests.
	Fields string
}

// Check reports options that cannot work. It needs no model.
func (o Options) Check() error {
	switch {
	case o.Model == "":
		return errors.New("--llm is needed: a model's name on the server at --base-url, or a local model")
	case o.Temperature != nil && !(*o.Temperature >= 0), o.TopP != nil && !(*o.TopP > 0 && *o.TopP <= 1):
		return errors.New("--temperature must not be negative, and --top-p lies above 0 and up to 1")
	case o.MaxTokens < 0:
		return errors.New("--max-new-tokens must not be negative")
	case o.Fields != "" && o.Server.URL == "":
		return errors.New("--request-fields needs --base-url")
	}
	_, err := o.extraFields()
	return cmp.Or(err, o.Server.check(), o.Budget.check(), o.Hardware.Check())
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
	key := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %d %s", c.identity, request.Sample, request.Prompt)))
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
			reply.PromptTokens, EstimateTokens(request.Prompt))
	}
	return reply, nil
}

func (c *Client) fetch(ctx context.Context, key string, request Request) (Reply, error) {
	if reply, found := c.cache.read(key); found && (!reply.PromptCut || c.options.AllowCutPrompts) {
		c.ledger.countCached()
		return reply, nil
	}
	// Tokenizers differ, so a prompt is given half as much again as is expected of it.
	estimate := EstimateTokens(request.Prompt)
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
	reply.Text = withoutReasoning(reply.Text)
	return reply, c.cache.write(key, reply)
}

func (c *Client) warn(once *sync.Once, format string, arguments ...any) {
	if c.options.Warn != nil {
		once.Do(func() { c.options.Warn(fmt.Sprintf(format, arguments...)) })
	}
}
