// Package llmtest gives tests model servers on loopback: a scripted one, and llama.cpp with a small real model.
package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"textsql/internal/testenv"
)

// A Request is one that the server got.
type Request struct {
	Path, Prompt string
	Header       http.Header
	Body         gjson.Result
	// Number counts the server's requests from 0.
	Number int
}

// Question returns the last question of a prompt, without its evidence.
func (r Request) Question() string {
	question, _, _ := strings.Cut(r.Prompt[strings.LastIndex(r.Prompt, "Question: ")+len("Question: "):], "\n")
	question, _, _ = strings.Cut(question, " Hint: ")
	return question
}

// A Response is a chat completion of Text, unless it has a Body.
type Response struct {
	Text         string
	FinishReason string
	// PromptTokens is a third of the prompt's bytes if 0.
	PromptTokens int

	Status int
	Header http.Header
	Body   string
	// Torn ends the connection in the middle of the body.
	Torn bool
}

// Fenced is a reply that holds one block of code.
func Fenced(language, code string) Response {
	return Response{Text: "Here it is.\n```" + language + "\n" + code + "\n```"}
}

// Failure is an error as OpenAI reports it.
func Failure(status int, message string) Response {
	return Response{Status: status, Body: fmt.Sprintf(`{"error": {"message": %q}}`, message)}
}

// A Server answers as its script says.
type Server struct {
	URL string

	mutex    sync.Mutex
	requests []Request
}

// Start serves until the test ends. The script may be called by several goroutines at once.
func Start(t testing.TB, script func(Request) Response) *Server {
	s := &Server{}
	listener := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		content, err := io.ReadAll(in.Body)
		if err != nil {
			return // The client was killed.
		} else if !json.Valid(content) {
			t.Errorf("the request is not JSON: %s", content)
		}
		request := Request{Path: in.URL.Path, Header: in.Header, Body: gjson.ParseBytes(content)}
		request.Prompt = request.Body.Get("messages.@reverse.0.content").Str
		s.mutex.Lock()
		request.Number = len(s.requests)
		s.requests = append(s.requests, request)
		s.mutex.Unlock()
		script(request).write(out, request)
	}))
	t.Cleanup(listener.Close)
	s.URL = listener.URL + "/v1"
	return s
}

// Requests returns those so far.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

func (r Response) write(out http.ResponseWriter, request Request) {
	if r.Body == "" {
		text, _ := json.Marshal(r.Text)
		r.Body = fmt.Sprintf(`{"choices": [{"message": {"role": "assistant", "content": %s}, "finish_reason": %q}], "usage": {"prompt_tokens": %d, "completion_tokens": %d}}`,
			text, cmp.Or(r.FinishReason, "stop"), cmp.Or(r.PromptTokens, len(request.Prompt)/3), len(r.Text)/3)
	}
	for name, values := range r.Header {
		out.Header()[name] = values
	}
	out.Header().Set("Content-Length", fmt.Sprint(len(r.Body)))
	out.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	if r.Torn {
		r.Body = r.Body[:len(r.Body)/2]
	}
	io.WriteString(out, r.Body) //nolint:errcheck // The client may be gone.
}

// RealModel is the model of StartReal.
const RealModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// StartReal runs llama.cpp on RealModel until the test ends, and returns its base URL.
func StartReal(t testing.TB) string {
	t.Helper()
	program := testenv.Variable(t, "TEXTSQL_LLAMA_SERVER", "llama.cpp's llama-server")
	weights := realWeights(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	var log strings.Builder
	server := exec.Command(program, "--model", weights, "--host", "127.0.0.1", "--port", fmt.Sprint(address.Port), "--ctx-size", "2048", "--parallel", "1", "--threads", "1",
		// conda-forge's build has no instructions for half precision.
		"--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32")
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() { _ = server.Wait(); close(ended) }()
	t.Cleanup(func() { _ = server.Process.Kill(); <-ended })
	for {
		if response, err := http.Get(fmt.Sprintf("http://%s/health", address)); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return fmt.Sprintf("http://%s/v1", address)
			}
		}
		select {
		case <-ended:
			t.Fatalf("llama-server ended:\n%s", &log)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func realWeights(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(cache, "textsql-test-model.gguf")
	if _, err := os.Stat(path); err == nil {
		return path
	}
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		t.Fatal(err)
	}
	script := filepath.Join(strings.TrimSpace(string(root)), "scripts", "write_gguf.py")
	if output, err := exec.Command(testenv.Python(t), script, testenv.Model(t, RealModel), path).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return path
}
