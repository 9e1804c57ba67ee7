package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sashabaranov/go-openai"
)

// A chat is a model behind a server's /chat/completions.
type chat struct {
	*server
	model    string
	sampling Sampling
	// newerField is set where the server wants max_completion_tokens.
	newerField atomic.Bool
	// unseeded is set where the server rejects a seed.
	unseeded atomic.Bool
}

func newChat(options Options) *chat {
	c := &chat{server: newServer(options.Server), model: options.Model, sampling: options.Sampling}
	c.newerField.Store(c.MaxTokensField == "max_completion_tokens")
	return c
}

// extraFields reads Fields.
func (s Sampling) extraFields() (map[string]any, error) {
	var given map[string]json.RawMessage
	if json.Unmarshal([]byte(cmp.Or(s.Fields, "{}")), &given) != nil {
		return nil, errors.New(`--request-fields must be a JSON object, such as {"reasoning_effort": "low"}`)
	}
	fields := map[string]any{}
	for name, value := range given {
		if name == "model" || name == "messages" || name == "stream" {
			return nil, fmt.Errorf("--request-fields cannot set %q", name)
		}
		fields[name] = value
	}
	// Each sample is a request of its own, so further choices would be paid for and never read.
	delete(fields, "n")
	return fields, nil
}

// seedOf gives each sample a seed of its own, in the range that every server takes.
func (s Sampling) seedOf(sample int) int {
	hash := fnv.New32a()
	fmt.Fprint(hash, s.Seed, sample)
	return int(hash.Sum32() & math.MaxInt32)
}

func (c *chat) fields(sample int, newerField, unseeded bool) ([]byte, error) {
	fields, err := c.sampling.extraFields()
	if err != nil {
		return nil, err
	}
	set := func(name string, value any, wanted bool) {
		if wanted && fields[name] == nil {
			fields[name] = value
		}
	}
	set("temperature", c.sampling.Temperature, c.sampling.Temperature != nil)
	set("top_p", c.sampling.TopP, c.sampling.TopP != nil)
	set("seed", c.sampling.seedOf(sample), c.sampling.Seed != 0 && !unseeded)
	set("max_tokens", c.sampling.MaxTokens, c.sampling.MaxTokens > 0 && !newerField)
	set("max_completion_tokens", c.sampling.MaxTokens, c.sampling.MaxTokens > 0 && newerField)
	return json.Marshal(fields)
}

func (c *chat) complete(ctx context.Context, request Request, estimate int) (reply Reply, err error) {
	err = c.call(ctx, estimate+c.sampling.MaxTokens, func() (err error) {
		reply, err = c.sendAsAccepted(ctx, request)
		return err
	})
	reply.PromptCut = reply.PromptTokens > 0 && reply.PromptTokens < estimate*2/3
	if err == nil && reply.PromptTokens <= 0 {
		reply.PromptTokens = estimate
	}
	return reply, err
}

// sendAsAccepted sends a request again without a field of ours that the server rejects, and remembers what worked.
func (c *chat) sendAsAccepted(ctx context.Context, request Request) (Reply, error) {
	newerField, unseeded := c.newerField.Load(), c.unseeded.Load()
	for {
		reply, err := c.send(ctx, request, newerField, unseeded)
		failure, answered := errors.AsType[*statusError](err)
		switch {
		case err == nil:
			c.newerField.CompareAndSwap(false, newerField)
			c.unseeded.CompareAndSwap(false, unseeded)
			return reply, nil
		case !answered || !failure.rejects() || failure.tooLong():
			return reply, err
		case !newerField && c.MaxTokensField != "max_tokens" && strings.Contains(failure.message, "max_tokens"):
			newerField = true
		case !unseeded && c.sampling.Seed != 0 && strings.Contains(strings.ToLower(failure.message), "seed"):
			unseeded = true
		default:
			return reply, err
		}
	}
}

// send leaves PromptTokens as the server reports it.
func (c *chat) send(ctx context.Context, request Request, newerField, unseeded bool) (Reply, error) {
	fields, err := c.fields(request.Sample, newerField, unseeded)
	if err != nil {
		return Reply{}, err
	}
	messages := []openai.ChatCompletionMessage{
		{Role: openai.ChatMessageRoleSystem, Content: request.System},
		{Role: openai.ChatMessageRoleUser, Content: request.Prompt},
	}
	if request.System == "" {
		messages = messages[1:]
	}
	start := time.Now()
	response, err := c.client.CreateChatCompletion(context.WithValue(ctx, fieldsKey{}, fields), openai.ChatCompletionRequest{Model: c.model, Messages: messages})
	// These errors concern one prompt and would come back in every run, so they count as the finish reasons that they stand for.
	switch failure, _ := errors.AsType[*statusError](err); {
	case failure == nil || failure.status != http.StatusBadRequest:
	case failure.code == "content_filter", failure.code == "invalid_prompt":
		return Reply{Cut: true, Seconds: time.Since(start).Seconds()}, nil
	case strings.Contains(failure.message, "output limit was reached"):
		return Reply{Cut: true, Seconds: time.Since(start).Seconds(), CompletionTokens: cmp.Or(c.sampling.MaxTokens, unboundedReply)}, nil
	}
	if err != nil {
		return Reply{}, err
	} else if len(response.Choices) == 0 {
		return Reply{}, errors.New("its response holds no reply")
	}
	choice, cut := response.Choices[0], false
	switch choice.FinishReason {
	case "error", "abort", "insufficient_system_resource": // gateways, vLLM, DeepSeek
		return Reply{}, fmt.Errorf("it gave the reply up (%s)", choice.FinishReason)
	case openai.FinishReasonLength, openai.FinishReasonContentFilter, "model_length": // The last is Mistral's.
		cut = true
	}
	text := choice.Message.Content
	for _, part := range choice.Message.MultiContent {
		text += part.Text
	}
	// Gemini and xAI count reasoning in the total alone.
	written := max(response.Usage.CompletionTokens, response.Usage.TotalTokens-response.Usage.PromptTokens, 0)
	return Reply{
		Text:         text,
		Cut:          cut,
		Seconds:      time.Since(start).Seconds(),
		PromptTokens: response.Usage.PromptTokens,
		// A server that reports no usage must not slip past the budget.
		CompletionTokens: cmp.Or(written, EstimateTokens(choice.Message.ReasoningContent+text)),
	}, nil
}
