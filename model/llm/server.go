package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"
)

// ServerOptions say where an OpenAI-compatible server is, and how hard it may be driven.
type ServerOptions struct {
	// URL is what comes before /chat/completions.
	URL string `option:"base-url" help:"an OpenAI-compatible server's <URL>, such as https://api.openai.com/v1"`
	// Key, where it is empty, is read from KeyVariable.
	Key         string
	KeyVariable string `option:"api-key-env,operational" help:"the environment <variable> that holds the server's key"`
	// Concurrency and Timeout take their defaults where they are 0, and the rates are then unlimited.
	Concurrency       int           `option:"concurrency,operational" help:"the most requests in flight"`
	Timeout           time.Duration `option:"request-timeout,operational,positive" help:"the <time> that one request may take"`
	RequestsPerMinute int           `option:"requests-per-minute,operational" help:"a limit on the rate of requests"`
	TokensPerMinute   int           `option:"tokens-per-minute,operational" help:"a limit on the rate of tokens, counting each prompt and --max-new-tokens"`
	Retries           int           `option:"retries,operational" help:"how often to repeat a request after a 429, a 5xx or a broken connection"`
	MaxTokensField    string        `option:"max-tokens-field,operational" help:"the request's <field> for --max-new-tokens: max_tokens, max_completion_tokens, or auto to try them in turn"`
}

// At returns the same settings for another URL. The key stays behind if it is that of another server.
func (o ServerOptions) At(address string) ServerOptions {
	if o.URL != "" && origin(o.URL) != origin(address) {
		o.Key, o.KeyVariable = "", ""
	}
	o.URL = address
	return o
}

func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Scheme + "://" + parsed.Host
}

// The defaults of ServerOptions and of their flags.
const (
	DefaultConcurrency = 16
	DefaultTimeout     = 10 * time.Minute
	DefaultRetries     = 8
)

const (
	firstBackOff   = 250 * time.Millisecond
	longestBackOff = time.Minute
	// longestPause bounds the Retry-After that is waited for. Beyond it the run stops, and can be resumed.
	longestPause = 15 * time.Minute
	// maxBodyBytes is far above any reply or batch of embeddings.
	maxBodyBytes = 64 << 20
	// shortestKey tells a secret from a placeholder such as EMPTY, which may also be a word of a reply.
	shortestKey = 8
)

func (o ServerOptions) concurrency() int { return cmp.Or(o.Concurrency, DefaultConcurrency) }

func (o ServerOptions) check() error {
	address, err := url.Parse(o.URL)
	switch {
	case min(o.Concurrency, o.RequestsPerMinute, o.TokensPerMinute, o.Retries) < 0 || o.Timeout < 0:
		return errors.New("limits on requests must not be negative")
	case !strings.Contains(" auto max_tokens max_completion_tokens ", " "+cmp.Or(o.MaxTokensField, "auto")+" "):
		return errors.New("--max-tokens-field must be auto, max_tokens or max_completion_tokens")
	case o.URL == "":
		return nil
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("a model server's URL starts with http:// or https://, as in http://localhost:8000/v1")
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return errors.New("a model server's URL takes no login or query: put the key in the variable that --api-key-env names")
	}
	return nil
}

// A server sends requests within their limits, and repeats those that fail for a passing reason.
type server struct {
	ServerOptions
	url              string
	client           *openai.Client
	http             *http.Client
	slots            chan struct{}
	requests, tokens *rate.Limiter
	// reached is set by the first response. Until then a refused connection is likelier a wrong URL than a restart.
	reached atomic.Bool

	mutex       sync.Mutex
	pausedUntil time.Time
}

func newServer(options ServerOptions) *server {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, options.concurrency()
	options.Key = strings.TrimSpace(cmp.Or(options.Key, os.Getenv(options.KeyVariable)))
	s := &server{
		ServerOptions: options,
		url:           strings.TrimSuffix(strings.TrimRight(options.URL, "/"), "/chat/completions"),
		slots:         make(chan struct{}, options.concurrency()),
		requests:      perMinute(options.RequestsPerMinute),
		tokens:        perMinute(options.TokensPerMinute),
		http: &http.Client{
			Transport: transport,
			Timeout:   cmp.Or(options.Timeout, DefaultTimeout),
			// A redirect would take the key, and the user's schema, to a server that they did not name.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	config := openai.DefaultConfig(options.Key)
	config.BaseURL, config.HTTPClient = s.url, s
	s.client = openai.NewClientWithConfig(config)
	return s
}

// perMinute spreads its allowance evenly, since providers also count over shorter times.
func perMinute(count int) *rate.Limiter {
	if count == 0 {
		return rate.NewLimiter(rate.Inf, 1)
	}
	return rate.NewLimiter(rate.Limit(count)/60, max(1, count/60))
}

func (s *server) close() { s.http.CloseIdleConnections() }

// fieldsKey finds, in a request's context, a JSON object to merge into its body.
// The types of go-openai drop zero values, such as a temperature of 0, and know no server's own fields.
type fieldsKey struct{}

// A statusError is a response that holds no result.
type statusError struct {
	status        int
	code, message string
	retryAfter    time.Duration
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%d %s: %s", e.status, http.StatusText(e.status), e.message)
}

// Do implements openai.HTTPDoer.
func (s *server) Do(request *http.Request) (*http.Response, error) {
	if fields, _ := request.Context().Value(fieldsKey{}).([]byte); len(fields) > len("{}") {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		body = bytes.Join([][]byte{fields[:len(fields)-1], body[1:]}, []byte(","))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, err
	}
	s.reached.Store(true)
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxBodyBytes))
	if err != nil {
		return nil, fmt.Errorf("cannot read the response: %w", err)
	}
	if len(s.Key) >= shortestKey {
		body = bytes.ReplaceAll(body, []byte(s.Key), []byte("(the key)"))
	}
	// Gateways report the failure of the model behind them with status 200.
	if response.StatusCode != http.StatusOK || reportsFailure(body) {
		return nil, &statusError{response.StatusCode, gjson.GetBytes(body, "error.code").Str, describeFailure(body), retryAfter(response.Header)}
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func reportsFailure(body []byte) bool {
	has := func(path string) bool { return gjson.GetBytes(body, path).Type != gjson.Null }
	return has("error") || has("0.error") || has("choices.0.error") || gjson.GetBytes(body, "object").Str == "error"
}

func describeFailure(body []byte) string {
	message := string(body)
	for _, path := range []string{"error.message", "0.error.message", "choices.0.error.message", "error", "message", "detail"} {
		if field := gjson.GetBytes(body, path); field.Type == gjson.String {
			message = strings.TrimSpace(field.Str + " " + gjson.GetBytes(body, "error.code").Str)
			break
		}
	}
	// Quoting keeps a server's text from driving the terminal.
	return fmt.Sprintf("%.500q", message)
}

func retryAfter(header http.Header) time.Duration {
	// OpenAI's own clients read the finer header first.
	value, unit := header.Get("Retry-After-Ms"), time.Millisecond
	if value == "" {
		value, unit = header.Get("Retry-After"), time.Second
	}
	if count, err := strconv.ParseFloat(value, 64); err == nil && count >= 0 {
		return time.Duration(min(count, 1e9) * float64(unit))
	} else if moment, err := http.ParseTime(value); err == nil {
		return time.Until(moment)
	}
	return 0
}

// call runs send, which is expected to use so many tokens, until it succeeds or cannot.
func (s *server) call(ctx context.Context, tokens int, send func() error) error {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for tries := 1; ; tries++ {
		if err := s.awaitTurn(ctx, tokens); err != nil {
			return err
		}
		err := send()
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		wait, passing := s.backOff(err, tries)
		if !passing || tries > s.Retries {
			return s.explain(err, tries)
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (s *server) awaitTurn(ctx context.Context, tokens int) error {
	if err := s.requests.Wait(ctx); err != nil {
		return err
	}
	for ; tokens > 0 && s.TokensPerMinute > 0; tokens -= s.tokens.Burst() {
		if err := s.tokens.WaitN(ctx, min(tokens, s.tokens.Burst())); err != nil {
			return err
		}
	}
	for {
		s.mutex.Lock()
		wait := time.Until(s.pausedUntil)
		s.mutex.Unlock()
		if wait <= 0 {
			return nil
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// backOff says whether a failure may pass, and how long to wait for that.
func (s *server) backOff(err error, tries int) (wait time.Duration, passing bool) {
	wait = min(longestBackOff, firstBackOff<<min(tries-1, 10))
	wait = wait/2 + rand.N(wait) //nolint:gosec // It only spreads the retries.
	failure, answered := errors.AsType[*statusError](err)
	switch {
	case !answered && !s.reached.Load() && !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET):
		return wait, tries < 3
	case !answered:
		return wait, true
	case failure.tooLong(), failure.retryAfter > longestPause, strings.Contains(failure.message, "insufficient_quota"):
		return 0, false
	}
	passing = failure.status >= 500 || failure.status == http.StatusOK || failure.status == http.StatusRequestTimeout ||
		failure.status == http.StatusConflict || failure.status == http.StatusTooManyRequests
	if passing && failure.retryAfter > 0 {
		// The limit is on the key, so every request waits.
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if until := time.Now().Add(failure.retryAfter); until.After(s.pausedUntil) {
			s.pausedUntil = until
		}
	}
	return wait, passing
}

// rejects reports whether the fault may lie in the request's content.
func (e *statusError) rejects() bool {
	return e.status == http.StatusOK || e.status/100 == 4 && e.status != http.StatusTooManyRequests
}

// tooLongPhrases are the words of OpenAI, vLLM, llama.cpp, Anthropic, SGLang, Gemini, TGI and Bedrock.
var tooLongPhrases = []string{
	"context_length", "context length", "context size", "context window", "maximum model length", "prompt is too long",
	"exceeds the maximum allowed length", "exceeds the maximum number of tokens", "`max_new_tokens` must be <=",
	"`inputs` must have less than", "input is too long",
}

func (e *statusError) tooLong() bool {
	message := strings.ToLower(e.message)
	return e.rejects() && slices.ContainsFunc(tooLongPhrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

func (s *server) explain(err error, tries int) error {
	if failure, answered := errors.AsType[*statusError](err); answered {
		switch {
		case failure.tooLong():
			return fmt.Errorf("%w: the server at %s says %w; raise its context size, or lower --k or --max-new-tokens", ErrTooLong, s.url, err)
		case failure.status == http.StatusUnauthorized || failure.status == http.StatusForbidden:
			err = fmt.Errorf("%w; check the key in the variable that --api-key-env names", err)
		case failure.status == http.StatusNotFound:
			err = fmt.Errorf("%w; check the model's name, and whether the URL should end in /v1", err)
		case failure.status/100 == 3:
			err = fmt.Errorf("%w; redirects are not followed, so give the final URL", err)
		case failure.retryAfter > longestPause:
			err = fmt.Errorf("%w; it asks for a pause of %v", err, failure.retryAfter.Round(time.Second))
		}
	}
	if tries > 1 {
		return fmt.Errorf("the model server at %s failed %d times: %w", s.url, tries, err)
	}
	return fmt.Errorf("the model server at %s failed: %w", s.url, err)
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
