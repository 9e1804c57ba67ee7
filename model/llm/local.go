package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"textsql/internal/lazy"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
)

const (
	// The paper's sampling, which is Llama 3.1's default.
	localTemperature, localTopP = 0.6, 0.9
	// gatheringTime lets callers that start together share a batch.
	gatheringTime = 20 * time.Millisecond
)

// A local is a decoder on our own runtime. It answers the requests that wait for it in batches.
type local struct {
	model.Fingerprint
	decoder   *model.Decoder
	tokenizer *tokenizer.Tokenizer
	frame     tokenizer.Frame
	sampling  Sampling
	spelling  *model.Spelling // made for the first guided request
	// systemFrames holds the frame of each system message.
	systemFrames lazy.Map[string, tokenizer.Frame]

	// generating is held by the caller that runs a batch, and guards the waiters' results.
	generating sync.Mutex
	mutex      sync.Mutex
	waiting    []*waiter
}

type waiter struct {
	prompt   []int32
	sample   int
	language model.Language

	done  bool
	reply Reply
	err   error
}

func openLocal(ctx context.Context, options Options) (*local, error) {
	placement, err := options.Hardware.Apply()
	if err != nil {
		return nil, err
	}
	repository, err := hub.Open(ctx, options.Model)
	if err != nil {
		return nil, err
	}
	l := &local{sampling: options.Sampling}
	if l.tokenizer, err = tokenizer.Load(ctx, repository); err != nil {
		return nil, err
	}
	if l.frame, err = l.tokenizer.ChatFrame(ctx, ""); err != nil && !errors.Is(err, tokenizer.ErrNoChatTemplate) {
		return nil, err
	}
	if l.decoder, err = model.Load(ctx, repository, placement, model.NewDecoder); err != nil {
		return nil, err
	}
	if l.Fingerprint, err = l.decoder.Fingerprint(ctx, repository, "adapter_model.safetensors", "tokenizer_config.json", "chat_template.jinja"); err == nil {
		err = l.decoder.Freeze()
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *local) close() { l.decoder.Close() }

func (l *local) encode(ctx context.Context, request Request) ([]int32, error) {
	if l.frame == (tokenizer.Frame{}) {
		if request.System != "" {
			request.Prompt = request.System + "\n\n" + request.Prompt
		}
		return l.tokenizer.Wrap(l.tokenizer.EncodeText(request.Prompt).IDs), nil
	}
	frame := l.frame
	if request.System != "" {
		var err error
		frame, err = l.systemFrames.Get(request.System, func() (tokenizer.Frame, error) { return l.tokenizer.ChatFrame(ctx, request.System) })
		if err != nil {
			return nil, err
		}
	}
	return slices.Concat(l.tokenizer.Encode(frame.BeforeUser).IDs, l.tokenizer.EncodeText(request.Prompt).IDs, l.tokenizer.Encode(frame.BeforeAnswer).IDs), nil
}

func (l *local) complete(ctx context.Context, request Request, _ int) (Reply, error) {
	prompt, err := l.encode(ctx, request)
	if err != nil {
		return Reply{}, err
	}
	own := &waiter{prompt: prompt, sample: request.Sample, language: request.Language}
	if len(own.prompt) >= l.decoder.MaxPositions {
		return Reply{}, fmt.Errorf("%w: it has %d tokens, and the model reads %d; lower --k", ErrTooLong, len(own.prompt), l.decoder.MaxPositions)
	}
	l.mutex.Lock()
	l.waiting = append(l.waiting, own)
	l.mutex.Unlock()
	time.Sleep(gatheringTime)

	l.generating.Lock()
	defer l.generating.Unlock()
	if !own.done {
		l.generate(ctx, l.take(own.sample))
	}
	return own.reply, own.err
}

// take removes the waiters with one sample number, which can share a seed.
func (l *local) take(sample int) (batch []*waiter) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, func(w *waiter) bool {
		if w.sample == sample {
			batch = append(batch, w)
		}
		return w.sample == sample
	})
	return batch
}

func (l *local) generate(ctx context.Context, batch []*waiter) {
	prompts := make([][]int32, len(batch))
	languages := make([]model.Language, len(batch))
	for i, w := range batch {
		prompts[i], languages[i] = w.prompt, w.language
		if w.language != nil && l.spelling == nil {
			l.spelling = model.NewSpelling(l.tokenizer.Pieces())
		}
	}
	options := model.GenerateOptions{
		MaxTokens: cmp.Or(l.sampling.MaxTokens, unboundedReply),
		Stop:      l.decoder.StopTokens(),
		Complete: func(prompt int, answer []int32) bool {
			return len(prompts[prompt])+len(answer) >= l.decoder.MaxPositions
		},
		Temperature: *cmp.Or(l.sampling.Temperature, new(localTemperature)),
		TopP:        *cmp.Or(l.sampling.TopP, new(localTopP)),
		Seed:        uint64(l.sampling.seedOf(batch[0].sample)),
	}
	if after := l.tokenizer.Encode(l.frame.AfterAnswer).IDs; len(after) > 0 {
		options.Stop = append(options.Stop, after[len(after)-1])
	}
	if len(options.Stop) > 0 {
		options.Guide = &model.Guide{Spelling: l.spelling, Languages: languages, Positions: l.decoder.MaxPositions}
	}
	start := time.Now()
	answers, err := model.Generate(ctx, l.decoder, prompts, options)
	for i, w := range batch {
		w.done, w.err = true, err
		if err == nil {
			w.reply = Reply{
				Text: l.tokenizer.Decode(answers[i].Tokens, true), Cut: answers[i].Cut || options.Complete(i, answers[i].Tokens),
				PromptTokens: len(w.prompt), CompletionTokens: len(answers[i].Tokens), Seconds: time.Since(start).Seconds() / float64(len(batch)),
			}
		}
	}
}
