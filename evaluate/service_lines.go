package evaluate

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"textsql/ingest"
	"textsql/internal/jsonlines"
)

const (
	// MaxRequestBytes bounds one line of Serve's input.
	MaxRequestBytes = 16 << 20
	// patience is how long a request keeps its place, among the answers and at the cores. After that it is slow.
	patience = 20 * time.Millisecond
	// maxSlowRequests bounds the threads and the memory. Beyond it, the input waits.
	maxSlowRequests = 256
	// flushDelay lets the answers to a batch share their writes.
	flushDelay = 2 * time.Millisecond
)

// Unscored stands in place of a verdict where a line is bad or its database cannot be read.
const Unscored Verdict = "unscored"

// A reply is one line of Serve's output.
type reply struct {
	ID json.RawMessage `json:"id"`
	Response
	Error string `json:"error,omitempty"`
	// Line counts from 1, and is given where there is no id.
	Line int `json:"line,omitempty"`
}

// Serve answers each line of JSON in input with one in output, until input ends. The
// answers come in order, except that the others pass a slow one. docs/python.md has the fields.
func (s *Service) Serve(ctx context.Context, input io.Reader, output io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := newOutbox(output, stop)
	defer out.close()
	done := make(chan error, 1)
	// Nothing can interrupt a read.
	go func() { done <- s.answerAll(ctx, bufio.NewReaderSize(input, 64<<10), out) }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		return errors.Join(err, context.Cause(ctx))
	}
}

func (s *Service) answerAll(ctx context.Context, input *bufio.Reader, out *outbox) error {
	var running sync.WaitGroup
	defer running.Wait()
	for number := 1; ctx.Err() == nil; number++ {
		line, err := readLine(input)
		if number == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if len(line) > MaxRequestBytes || len(bytes.TrimSpace(line)) > 0 {
			turn := out.nextTurn()
			running.Go(func() {
				slow := time.AfterFunc(patience, func() { out.pass(turn) })
				defer slow.Stop()
				answer := s.answerLine(ctx, line, number)
				if ctx.Err() != nil {
					out.close() // The answer may only say that its query was stopped.
				}
				out.deliver(turn, answer)
			})
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// readLine keeps only so much of a line as shows that it is too long.
func readLine(input *bufio.Reader) (line []byte, err error) {
	for {
		part, err := input.ReadSlice('\n')
		if len(line) <= MaxRequestBytes {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func (s *Service) answerLine(ctx context.Context, line []byte, number int) *reply {
	id, request, err := parseRequest(line)
	answer := &reply{ID: id}
	if err == nil {
		answer.Response, err = s.Score(ctx, request)
	}
	if err != nil {
		answer.Error = shorten(err.Error(), 4*reasonLength)
		answer.Response = Response{Verdict: Unscored, Reason: answer.Error}
	}
	if id == nil {
		answer.Line = number
	}
	return answer
}

func parseRequest(line []byte) (id json.RawMessage, request Request, err error) {
	if len(line) > MaxRequestBytes {
		return nil, request, fmt.Errorf("the line is longer than the limit of %d MiB", MaxRequestBytes>>20)
	}
	var fields struct {
		ID           json.RawMessage `json:"id"`
		DatabaseID   json.RawMessage `json:"db_id"`
		Schema       json.RawMessage `json:"schema"`
		Gold         any             `json:"gold"`
		Alternatives []string        `json:"alternatives"`
		Prediction   any             `json:"prediction"`
	}
	// A null prediction is no answer, but a misspelled field must not pass for one.
	fields.Prediction = struct{}{}
	err = json.Unmarshal(line, &fields)
	id = bytes.ToValidUTF8(fields.ID, []byte("\ufffd"))
	if len(id) == 0 {
		id = nil
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return id, request, fmt.Errorf("the request's %s cannot be a JSON %s", mistyped.Field, mistyped.Value)
	} else if ok {
		return id, request, errors.New("the line is not a JSON object")
	} else if err != nil {
		return id, request, fmt.Errorf("the line is not JSON: %w", err)
	}
	var isText bool
	if request.Prediction, isText = fields.Prediction.(string); !isText && fields.Prediction != nil {
		return id, request, errors.New("the request needs a prediction, as text or null")
	}
	golds, isList := fields.Gold.([]any)
	if !isList || len(golds) == 0 {
		golds = []any{fields.Gold}
	}
	for _, gold := range golds {
		sql, isText := gold.(string)
		if !isText {
			return id, request, errors.New("the request needs a gold, as text or a list of texts")
		}
		request.Golds = append(request.Golds, sql)
	}
	request.Golds = append(request.Golds, fields.Alternatives...)
	request.DatabaseID = strings.TrimSpace(gjson.ParseBytes(fields.DatabaseID).String())
	switch schema := gjson.ParseBytes(fields.Schema); {
	case schema.IsArray():
		request.Schema = ingest.ListedStatements(fields.Schema)
	case schema.Type == gjson.String || schema.Type == gjson.Null:
		request.Schema = schema.Str
	case schema.IsObject():
		return id, request, errors.New("the request's schema cannot be a JSON object")
	default:
		return id, request, fmt.Errorf("the request's schema cannot be a JSON %s", strings.ToLower(schema.Type.String()))
	}
	return id, request, nil
}

// An outbox admits requests as fast as the cores answer them, and writes the answers.
type outbox struct {
	// quick has a token for each request that is neither answered nor slow, and open for each that is not answered.
	quick, open chan struct{}
	fail        func(error)

	mutex   sync.Mutex
	writer  *bufio.Writer
	encoder *json.Encoder
	// queue has the turns in order, from the first that is neither answered nor slow.
	queue            []*turn
	flushDue, closed bool
}

// A turn is a request's place among the answers.
type turn struct {
	reply *reply
	// ready says that the turn need not be waited for, and gone that it has left the queue.
	ready, gone bool
}

func newOutbox(output io.Writer, fail func(error)) *outbox {
	// Some only wait for a gold that another is running. More would each open a connection, for no gain.
	quick := 2 * runtime.GOMAXPROCS(0)
	writer := bufio.NewWriterSize(output, 64<<10)
	return &outbox{
		quick: make(chan struct{}, quick), open: make(chan struct{}, quick+maxSlowRequests),
		fail: fail, writer: writer, encoder: jsonlines.NewEncoder(writer),
	}
}

func (o *outbox) nextTurn() *turn {
	o.open <- struct{}{}
	o.quick <- struct{}{}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	next := new(turn)
	o.queue = append(o.queue, next)
	return next
}

// pass lets later requests go ahead of a slow one.
func (o *outbox) pass(slow *turn) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.advance(slow)
}

func (o *outbox) deliver(answered *turn, answer *reply) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	<-o.open
	answered.reply = answer
	if answered.gone {
		o.write(answer)
	}
	o.advance(answered)
}

func (o *outbox) advance(ready *turn) {
	if !ready.ready {
		ready.ready = true
		<-o.quick
	}
	for len(o.queue) > 0 && o.queue[0].ready {
		first := o.queue[0]
		o.queue = o.queue[1:]
		first.gone = true
		if first.reply != nil {
			o.write(first.reply)
		}
	}
	if len(o.queue) == 0 {
		o.flush()
	} else if !o.flushDue {
		o.flushDue = true
		time.AfterFunc(flushDelay, func() {
			o.mutex.Lock()
			defer o.mutex.Unlock()
			o.flushDue = false
			o.flush()
		})
	}
}

func (o *outbox) write(answer *reply) {
	if !o.closed {
		o.check(o.encoder.Encode(answer))
	}
}

func (o *outbox) flush() {
	if !o.closed {
		o.check(o.writer.Flush())
	}
}

func (o *outbox) check(err error) {
	if err != nil {
		o.fail(err)
	}
}

// close ends the output after a whole line.
func (o *outbox) close() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.flush()
	o.closed = true
}
