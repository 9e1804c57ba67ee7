package llm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"textsql/internal/testenv"
	"textsql/model"
	"textsql/model/llm/llmtest"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

func open(t *testing.T, server *llmtest.Server, options Options) *Client {
	t.Helper()
	if options.Server.URL = server.URL; options.Model == "" {
		options.Model = "some-model"
	}
	client, err := Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func ask(t *testing.T, client *Client, prompt string, sample int) Reply {
	t.Helper()
	reply, err := client.Complete(t.Context(), Request{Prompt: prompt, Sample: sample})
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// askMany sends different prompts at once.
func askMany(ctx context.Context, client *Client, count int) []error {
	failures := make([]error, count)
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { _, failures[i] = client.Complete(ctx, Request{Prompt: fmt.Sprint("question ", i)}) })
	}
	group.Wait()
	return failures
}

func numbered(request llmtest.Request) llmtest.Response {
	return llmtest.Response{Text: fmt.Sprint("reply ", request.Number)}
}

func TestRequestHoldsExactlyWhatWasAskedFor(t *testing.T) {
	server := llmtest.Start(t, numbered)
	ask(t, open(t, server, Options{}), "a", 0)
	// The name is one that go-openai would refuse these options for.
	seeded := open(t, server, Options{Model: "o3-mini", Sampling: Sampling{Temperature: new(0.0), MaxTokens: 7, Seed: 1, Fields: `{"top_k": 0}`}})
	ask(t, seeded, "a", 0)
	ask(t, seeded, "a", 1)
	requests := server.Requests()
	if got := requests[0].Body.Get("[temperature,top_p,seed,max_tokens]").Raw; got != "[]" || requests[0].Header.Get("Authorization") != "" {
		t.Errorf("the plain request has %s and the header %v", got, requests[0].Header)
	}
	if got := requests[1].Body.Get("[temperature,max_tokens,top_k,model]").Raw; got != `[0,7,0,"o3-mini"]` {
		t.Errorf("got %s", got)
	}
	if seed := requests[1].Body.Get("seed"); !seed.Exists() || seed.Int() == requests[2].Body.Get("seed").Int() {
		t.Errorf("a retry needs another seed than %v", seed)
	}
}

func TestMaxTokensField(t *testing.T) {
	for _, c := range []struct {
		rejected, chosen string
		requests         int
		works            bool
	}{
		{"max_tokens", "auto", 3, true},
		{"max_tokens", "max_completion_tokens", 2, true},
		{"max_completion_tokens", "auto", 2, true},
		{"max_tokens", "max_tokens", 2, false},
	} {
		server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
			if request.Body.Get(c.rejected).Exists() || request.Body.Get("[max_tokens,max_completion_tokens]").Raw != "[9]" {
				return llmtest.Failure(400, "Unsupported parameter: '"+c.rejected+"'")
			}
			return numbered(request)
		})
		client := open(t, server, Options{Sampling: Sampling{MaxTokens: 9}, Server: ServerOptions{MaxTokensField: c.chosen, Retries: 3}})
		for sample := range 2 {
			if _, err := client.Complete(t.Context(), Request{Prompt: "a", Sample: sample}); (err == nil) != c.works {
				t.Errorf("%+v: %v", c, err)
			}
		}
		if got := len(server.Requests()); got != c.requests {
			t.Errorf("%+v: %d requests", c, got)
		}
	}
}

func TestFailures(t *testing.T) {
	for name, c := range map[string]struct {
		first llmtest.Response
		// complaint is empty where a retry cures the failure.
		complaint string
	}{
		"429":           {first: llmtest.Failure(429, "slow down")},
		"500":           {first: llmtest.Failure(500, "oops")},
		"gateway page":  {first: llmtest.Response{Status: 502, Body: "<html>"}},
		"torn body":     {first: llmtest.Response{Text: "SELECT", Torn: true}},
		"200 with HTML": {first: llmtest.Response{Body: "<html>"}},
		"200 and error": {first: llmtest.Failure(200, "upstream failed")},
		"no choices":    {first: llmtest.Response{Body: `{"choices": []}`}},
		"aborted":       {first: llmtest.Response{Text: "SELECT", FinishReason: "abort"}},
		"overloaded":    {first: llmtest.Response{Text: "SELECT", FinishReason: "insufficient_system_resource"}},
		"long ms pause": {llmtest.Response{Status: 429, Body: "{}", Header: http.Header{"Retry-After-Ms": {"3600000"}}}, "1h0m"},
		"401":           {llmtest.Failure(401, "who?\x1b[2J"), "--api-key-env"},
		"404":           {llmtest.Failure(404, "no such model"), "no such model"},
		"no credit":     {llmtest.Response{Status: 429, Body: `{"error": {"message": "pay", "code": "insufficient_quota"}}`}, "pay"},
		"long pause":    {llmtest.Response{Status: 429, Body: "{}", Header: http.Header{"Retry-After": {"86400"}}}, "24h"},
		"SGLang":        {llmtest.Failure(400, "Input length (9000 tokens) exceeds the maximum allowed length (8192 tokens)"), ErrTooLong.Error()},
		"Gemini":        {llmtest.Response{Status: 400, Body: `[{"error": {"message": "The input token count exceeds the maximum number of tokens allowed"}}]`}, ErrTooLong.Error()},
		"TGI":           {llmtest.Failure(422, "`inputs` tokens + `max_new_tokens` must be <= 4096"), ErrTooLong.Error()},
		"200, too long": {llmtest.Failure(200, "the maximum context length is 4096"), ErrTooLong.Error()},
		"200, bare":     {llmtest.Response{Body: `{"object": "error", "message": "it exceeds the maximum allowed length"}`}, ErrTooLong.Error()},
		"token rate":    {first: llmtest.Failure(429, "this exceeds the maximum number of tokens per minute")},
		"too long":      {llmtest.Failure(400, "This model's maximum context length is 4096; lower max_tokens"), ErrTooLong.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
				if request.Number == 0 {
					return c.first
				}
				return numbered(request)
			})
			reply, err := open(t, server, Options{Server: ServerOptions{Retries: 1}}).Complete(t.Context(), Request{Prompt: "a"})
			if c.complaint == "" && (err != nil || reply.Text != "reply 1") {
				t.Errorf("got %+v, %v", reply, err)
			} else if c.complaint != "" && (err == nil || !strings.Contains(err.Error(), c.complaint) || strings.Contains(err.Error(), "\x1b")) {
				t.Errorf("got %+v, %v", reply, err)
			}
		})
	}
}

func TestRepliesAsServersGiveThem(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		body   string
		want   Reply
	}{
		"refusal":  {200, `{"choices": [{"message": {"content": null, "refusal": "No."}}], "usage": {"completion_tokens": 2}}`, Reply{CompletionTokens: 2}},
		"filtered": {400, `{"error": {"message": "filtered", "code": "content_filter"}}`, Reply{Cut: true}},
		"flagged":  {400, `{"error": {"message": "flagged", "code": "invalid_prompt"}}`, Reply{Cut: true}},
		"no room":  {400, `{"error": {"message": "max_tokens or model output limit was reached", "code": null}}`, Reply{Cut: true, CompletionTokens: 99}},
		"reasoning in the total alone": {
			200, `{"choices": [{"message": {"content": "x"}}], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 62}}`,
			Reply{Text: "x", CompletionTokens: 61},
		},
		"reasoning in a field": {
			200, `{"choices": [{"message": {"content": null, "reasoning": "SELECT"}, "finish_reason": "length"}], "usage": {"completion_tokens": 99}}`,
			Reply{Cut: true, CompletionTokens: 99},
		},
		"reasoning in a part": {
			200, `{"choices": [{"message": {"content": [{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "x"}]}, "finish_reason": "model_length"}]}`,
			Reply{Text: "x", Cut: true, CompletionTokens: 1},
		},
	} {
		server := llmtest.Start(t, func(llmtest.Request) llmtest.Response { return llmtest.Response{Status: c.status, Body: c.body} })
		got := ask(t, open(t, server, Options{Sampling: Sampling{MaxTokens: 99}}), "a", 0)
		if got.Seconds, got.PromptTokens = 0, 0; got != c.want || len(server.Requests()) != 1 {
			t.Errorf("%s: got %+v in %d requests", name, got, len(server.Requests()))
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		if request.Number == 0 {
			return llmtest.Response{Status: 429, Body: "{}", Header: http.Header{"Retry-After": {"1"}}}
		}
		return numbered(request)
	})
	start := time.Now()
	if ask(t, open(t, server, Options{Server: ServerOptions{Retries: 1}}), "a", 0); time.Since(start) < time.Second {
		t.Errorf("it waited only %v", time.Since(start))
	}
}

func TestLimitsOnRequests(t *testing.T) {
	t.Parallel()
	var inFlight atomic.Int32
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		if count := inFlight.Add(1); count > 3 {
			t.Errorf("%d requests in flight", count)
		}
		time.Sleep(5 * time.Millisecond)
		inFlight.Add(-1)
		return numbered(request)
	})
	// Each allows 20 requests at once, and then 20 a second.
	for _, limits := range []ServerOptions{{RequestsPerMinute: 1200}, {TokensPerMinute: 1200 * 100}} {
		limits.Concurrency = 3
		start := time.Now()
		if err := errors.Join(askMany(t.Context(), open(t, server, Options{Server: limits, Sampling: Sampling{MaxTokens: 100}}), 30)...); err != nil {
			t.Fatal(err)
		} else if time.Since(start) < 450*time.Millisecond {
			t.Errorf("%+v: 30 requests took only %v", limits, time.Since(start))
		}
	}
}

func TestCache(t *testing.T) {
	server, cache := llmtest.Start(t, numbered), t.TempDir()
	first := open(t, server, Options{Cache: cache})
	paid := ask(t, first, "a", 0)
	again := open(t, server, Options{Cache: cache, Budget: Budget{Tokens: 1}})
	if got := ask(t, again, "a", 0); got != paid || again.Usage() != (Usage{Cached: 1}) {
		t.Errorf("got %+v for %+v, at %v", got, paid, again.Usage())
	}
	ask(t, first, "a", 1)
	ask(t, first, "b", 0)
	for _, other := range []Options{{Model: "other"}, {Sampling: Sampling{Temperature: new(0.0)}}, {Sampling: Sampling{Seed: 1}}} {
		other.Cache = cache
		ask(t, open(t, server, other), "a", 0)
	}
	if got := len(server.Requests()); got != 6 {
		t.Errorf("%d requests, want one for each of the 6 different ones", got)
	}
}

func TestKeyGoesOnlyToItsServer(t *testing.T) {
	const key = "sk-not-a-real-key"
	elsewhere, cache := llmtest.Start(t, numbered), t.TempDir()
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		switch echo := request.Header.Get("Authorization"); request.Prompt {
		case "redirect":
			return llmtest.Response{Status: 307, Body: "{}", Header: http.Header{"Location": {elsewhere.URL + "/chat/completions"}}}
		case "refuse":
			return llmtest.Failure(401, echo)
		default:
			return llmtest.Response{Text: echo}
		}
	})
	client := open(t, server, Options{Cache: cache, Server: ServerOptions{Key: key + "\n"}})
	for _, prompt := range []string{"redirect", "refuse"} {
		if _, err := client.Complete(t.Context(), Request{Prompt: prompt}); err == nil || strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", prompt, err)
		}
	}
	if reply := ask(t, client, "echo", 0); reply.Text != "Bearer (the key)" || len(elsewhere.Requests()) > 0 {
		t.Errorf("the reply is %q, and the other server got %d requests", reply.Text, len(elsewhere.Requests()))
	}
	_ = filepath.WalkDir(cache, func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); strings.Contains(path+string(content), key) {
			t.Errorf("%s holds the key", path)
		}
		return nil
	})
}

func TestBudgetHoldsWithManyRequestsInFlight(t *testing.T) {
	server := llmtest.Start(t, func(llmtest.Request) llmtest.Response {
		return llmtest.Response{Text: strings.Repeat("x", 3*47), PromptTokens: 3}
	})
	for _, budget := range []Budget{{Tokens: 1000}, {Cost: 1, PromptPrice: 1000, CompletionPrice: 1000}} {
		client := open(t, server, Options{Budget: budget, Sampling: Sampling{MaxTokens: 100}})
		for _, err := range askMany(t.Context(), client, 40) {
			if err != nil && !errors.Is(err, ErrBudget) {
				t.Fatal(err)
			}
		}
		// Each takes 50, and one is sent while 103 are left.
		if usage := client.Usage(); usage.Replies != 18 || usage.PromptTokens+usage.CompletionTokens != 900 {
			t.Errorf("%+v: %v", budget, usage)
		}
	}
}

func TestCutPromptIsRecordedAndWarnedOfOnce(t *testing.T) {
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		return llmtest.Response{Text: "ok", PromptTokens: min(512, len(strings.Fields(request.Prompt)))}
	})
	var warnings []string
	client := open(t, server, Options{AllowCutPrompts: true, Warn: func(message string) { warnings = append(warnings, message) }})
	for _, words := range []int{400, 1000, 2000} {
		if reply := ask(t, client, strings.Repeat("word ", words), 0); reply.PromptCut != (words > 512) || reply.PromptTokens != min(512, words) {
			t.Errorf("%d words: %+v", words, reply)
		}
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "512") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestReasoningIsLeftOut(t *testing.T) {
	for text, want := range map[string]string{
		"<think>SELECT 1</think>\nSELECT 2": "SELECT 2",
		"SELECT 1, perhaps</think>SELECT 2": "SELECT 2",
		"<think>```sql\nSELECT 1\n``` or":   "",
		"SELECT '<think>'":                  "SELECT '<think>'",
	} {
		if got := strings.TrimSpace(AfterReasoning(text)); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for complaint, options := range map[string]Options{
		"http://":        {Server: ServerOptions{URL: "localhost:8000"}},
		"no login":       {Server: ServerOptions{URL: "http://me:secret@localhost/v1"}},
		"JSON object":    {Server: ServerOptions{URL: "http://localhost"}, Sampling: Sampling{Fields: "[1]"}},
		"--prompt-price": {Budget: Budget{Cost: 5}},
	} {
		options.Model = "m"
		if err := options.Check(); err == nil || !strings.Contains(err.Error(), complaint) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q, got %v", complaint, err)
		}
	}
}

// only is the language of one text.
type only string

func (o only) Identity() string { return string(o) }

func (o only) Finish(text string, _ bool) (model.Ending, bool) {
	rest, begins := strings.CutPrefix(string(o), text)
	return model.Ending{Text: rest}, begins
}

func TestLocalModel(t *testing.T) {
	torchtest.Require(t)
	client, err := Open(t.Context(), Options{
		Model: testenv.Model(t, llmtest.RealModel), Hardware: torch.Options{Device: "cpu", DType: "fp32", Threads: 1},
		Sampling: Sampling{Temperature: new(0.0), MaxTokens: 10}, Cache: t.TempDir(),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	var group sync.WaitGroup
	for country, capital := range map[string]string{"France": "Paris", "Italy": "Rome"} {
		group.Go(func() {
			reply, err := client.Complete(t.Context(), Request{Prompt: "What is the capital of " + country + "?"})
			if err != nil || !strings.Contains(reply.Text, capital) || reply.PromptTokens == 0 {
				t.Errorf("%s: %+v, %v", country, reply, err)
			}
		})
	}
	group.Wait()
	// The cache must not give the guided request the free one's reply.
	if reply, err := client.Complete(t.Context(), Request{Prompt: "What is the capital of Italy?", Language: only("Milan")}); reply.Text != "Milan" || reply.Cut {
		t.Errorf("guided: %+v, %v", reply, err)
	}
	if _, err := client.Complete(t.Context(), Request{Prompt: strings.Repeat("word ", 9000)}); !errors.Is(err, ErrTooLong) {
		t.Errorf("a prompt past the context: %v", err)
	}
}

func TestCutPromptIsAnErrorEvenFromTheCache(t *testing.T) {
	server := llmtest.Start(t, func(llmtest.Request) llmtest.Response { return llmtest.Response{Text: "ok", PromptTokens: 512} })
	prompt, cache := strings.Repeat("word ", 2000), t.TempDir()
	ask(t, open(t, server, Options{Cache: cache, AllowCutPrompts: true}), prompt, 0)
	if _, err := open(t, server, Options{Cache: cache}).Complete(t.Context(), Request{Prompt: prompt}); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestRejectedSeedAndUnreadChoicesAreNotSent(t *testing.T) {
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		if request.Body.Get("seed").Exists() {
			return llmtest.Failure(400, `Unknown name "seed": Cannot find field.`)
		}
		return numbered(request)
	})
	client := open(t, server, Options{Sampling: Sampling{Seed: 1, Fields: `{"n": 8}`}})
	for sample := range 8 {
		ask(t, client, "a", sample)
	}
	if requests := server.Requests(); len(requests) != 9 || requests[8].Body.Get("n").Exists() {
		t.Errorf("%d requests, the last of them %s", len(requests), requests[len(requests)-1].Body)
	}
}
