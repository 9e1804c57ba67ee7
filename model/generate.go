package model

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"textsql/model/torch"
)

// A Generator is a model that Generate can drive.
type Generator interface {
	// Start reads the prompts, one for each row, and returns the logits
	// [rows, vocabulary] of the first token of each answer.
	Start(prompts [][]int32) (Decoding, *torch.Tensor)
}

// A Decoding is a Generator's state for one batch. Each call has a scope of
// its own, so it keeps what it needs later, as a Cache does.
type Decoding interface {
	// Step appends one token to each row, and returns the logits of the next.
	Step(tokens []int32) *torch.Tensor
	// Select makes row i what row rows[i] was. Rows may be dropped or repeated.
	Select(rows []int)
	// Free releases the state's tensors.
	Free()
}

// A reviser is a Decoding that can also take tokens back, and read several at once.
type reviser interface {
	// revise keeps the first kept[i] tokens of row i's answer, and appends tokens[i].
	// It returns the logits after each new token, row by row.
	revise(kept []int, tokens [][]int32) *torch.Tensor
}

// GenerateOptions choose how answers are searched for. Without Temperature or Beams the search is greedy.
type GenerateOptions struct {
	// MaxTokens is the most tokens of an answer, its stop token included.
	MaxTokens int
	// Stop lists the tokens that end an answer, such as Weights.StopTokens.
	Stop []int32
	// Complete, unless nil, ends an answer early by returning true.
	Complete func(prompt int, answer []int32) bool
	// Allow, unless nil, returns the tokens that may come next, or none to allow all.
	Allow func(prompt int, answer []int32) []int32
	// Guide, unless nil, keeps each answer within a language. It needs a Stop token.
	Guide *Guide

	// Temperature above 0 samples: among the TopK likeliest tokens, and among those
	// the fewest whose probabilities add up to TopP. Zero lifts either limit.
	Temperature float64
	TopK        int
	TopP        float64
	// Seed and a prompt's tokens fix its sample, whatever else is in the call.
	// A prompt that is given several times gets a new sample each time, and is read once.
	Seed uint64

	// Beams above 1 searches that many answers at once, as transformers does by default.
	Beams int
	// BeamMargin, unless 0, drops a beam whose log-probability is that far below the best
	// beam's or answer's. Where the model is sure, the search then costs little more than a greedy one.
	BeamMargin float64

	// BatchSize is the most prompts decoded together; 0 means 32.
	BatchSize int
	// Progress, unless nil, is told how many more prompts have their answer.
	Progress func(prompts int)
}

// An Answer is what a model wrote after a prompt.
type Answer struct {
	// Tokens leaves out the stop token.
	Tokens []int32
	// Cut says that the answer reached MaxTokens before its end.
	Cut bool
	// LogProbability is the sum over the tokens, and Score, which ranks answers, their mean. Only beam search sets them.
	LogProbability, Score float64
	// Others are the runners-up of a beam search, best first.
	Others []Answer
}

const (
	defaultBatchSize = 32
	// cachedTokens bounds a batch's cache, to about 2 GB for a 7B model.
	cachedTokens = 32 << 10
)

// A hypothesis is an unfinished answer: one row of the batch.
type hypothesis struct {
	prompt         int
	tokens         []int32
	logProbability float64
	parent         int // its row in the step before
	// A step reads the last token, and with it the unread ones before it and a draft after it. Each has a line of logits.
	unread int
	draft  []int32
	guidance
}

func (h hypothesis) extended(row int, token int32) hypothesis {
	h.tokens = append(slices.Clip(h.tokens), token)
	h.parent, h.unread = row, 0
	return h
}

// A search picks each row's next tokens. It records the answers that end, and returns the hypotheses that go on.
type search func(rows []hypothesis, logits *torch.Tensor) []hypothesis

type generation struct {
	GenerateOptions
	prompts [][]int32
	answers []Answer
	// streams has a stream of random numbers for each prompt, when sampling.
	streams []*rand.Rand
	// revises says that the model's decoding is a reviser.
	revises bool
	// written holds the latest answers, for drafts.
	written []int32
}

// Generate answers each prompt. The hooks of options run on the compute goroutine.
func Generate(ctx context.Context, model Generator, prompts [][]int32, options GenerateOptions) ([]Answer, error) {
	switch {
	case options.MaxTokens < 1:
		return nil, errors.New("the most tokens to generate must be at least 1")
	case !(options.Temperature >= 0) || options.TopK < 0 || !(options.TopP >= 0 && options.TopP <= 1) || options.BatchSize < 0:
		return nil, errors.New("temperature, top-k and batch size cannot be negative, and top-p lies between 0 and 1")
	case options.Beams > 1 && options.Temperature > 0:
		return nil, errors.New("beam search and sampling exclude each other")
	case options.Guide != nil && (len(options.Stop) == 0 || len(options.Guide.Languages) != len(prompts)):
		return nil, errors.New("a guide needs a stop token, and a language for each prompt")
	}
	g := &generation{GenerateOptions: options, prompts: prompts, answers: make([]Answer, len(prompts))}
	advance := g.greedy
	if g.Beams > 1 {
		advance = g.beamSearch()
	} else if g.Temperature > 0 {
		advance = g.sampling()
	}
	for _, batch := range g.batches() {
		err := torch.Run(func() (err error) {
			torch.NoGrad(func() { err = g.decode(ctx, model, batch, advance) })
			return err
		})
		if err != nil {
			return nil, err
		}
		if g.Progress != nil {
			g.Progress(len(batch))
		}
	}
	return g.answers, nil
}

// batches groups prompts of like length. The longest come first, so that a lack of memory shows at once.
func (g *generation) batches() [][]int {
	order := countFrom(0, len(g.prompts))
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(len(g.prompts[b])-len(g.prompts[a]), slices.Compare(g.prompts[a], g.prompts[b]))
	})
	var batches [][]int
	for len(order) > 0 {
		fitting := max(1, cachedTokens/max(1, len(g.prompts[order[0]])*max(1, g.Beams)))
		size := min(len(order), fitting, cmp.Or(g.BatchSize, defaultBatchSize))
		batches = append(batches, order[:size])
		order = order[size:]
	}
	return batches
}

func (g *generation) decode(ctx context.Context, model Generator, batch []int, advance search) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, prompts := make([]hypothesis, len(batch)), make([][]int32, len(batch))
	for row, prompt := range batch {
		rows[row], prompts[row] = hypothesis{prompt: prompt, guidance: g.startGuidance(prompt)}, g.prompts[prompt]
	}
	decoding, logits := model.Start(prompts)
	defer decoding.Free()
	_, g.revises = decoding.(reviser)
	for ctx.Err() == nil {
		before := len(rows)
		torch.Scope(func() { rows = seat(advance(rows, logits)) })
		logits.Free()
		if len(rows) == 0 {
			break
		}
		parents := make([]int, len(rows))
		for row, h := range rows {
			parents[row] = h.parent
		}
		logits = torch.Scoped(func() *torch.Tensor {
			if !slices.Equal(parents, countFrom(0, before)) {
				decoding.Select(parents)
			}
			return g.step(decoding, rows)
		})
	}
	return ctx.Err()
}

// step has the model read the last token of each row and, where that pays, a draft of the next ones.
func (g *generation) step(decoding Decoding, rows []hypothesis) *torch.Tensor {
	kept, tokens := make([]int, len(rows)), make([][]int32, len(rows))
	for row, h := range rows {
		if g.revises && g.Beams <= 1 && g.Allow == nil {
			rows[row].draft = g.draft(h, draftsInStep/len(rows))
		}
		kept[row] = len(h.tokens) - 1 - h.unread
		tokens[row] = slices.Concat(h.tokens[kept[row]:], rows[row].draft)
	}
	if g.revises {
		return decoding.(reviser).revise(kept, tokens)
	}
	return decoding.Step(slices.Concat(tokens...))
}

// seat orders hypotheses so that as many as possible stay in their parent's row, where their cache already is.
func seat(hypotheses []hypothesis) []hypothesis {
	rows := make([]hypothesis, len(hypotheses))
	var waiting []hypothesis
	for _, h := range hypotheses {
		if h.parent < len(rows) && rows[h.parent].tokens == nil {
			rows[h.parent] = h
		} else {
			waiting = append(waiting, h)
		}
	}
	for row := range rows {
		if rows[row].tokens == nil {
			rows[row], waiting = waiting[0], waiting[1:]
		}
	}
	return rows
}

// restrict gives the tokens that Allow rules out a score of minus infinity.
func (g *generation) restrict(rows []hypothesis, scores *torch.Tensor) *torch.Tensor {
	if g.Allow == nil {
		return scores
	}
	for row, h := range rows {
		if allowed := g.Allow(h.prompt, h.tokens); len(allowed) > 0 {
			line, indices := scores.Select(0, row), torch.FromInts(Indices(allowed)).On(scores.Device())
			kept := line.IndexSelect(0, indices)
			torch.Do("fill_.Scalar", line, math.Inf(-1))
			torch.Do("index_copy_", line, 0, indices, kept)
		}
	}
	return scores
}

// ending returns h as an answer, if its last token ends it.
func (g *generation) ending(h hypothesis) (answer Answer, ended bool) {
	last := len(h.tokens) - 1
	switch {
	case slices.Contains(g.Stop, h.tokens[last]):
		return Answer{Tokens: h.tokens[:last]}, true
	case g.Complete != nil && g.Complete(h.prompt, h.tokens):
		return Answer{Tokens: h.tokens}, true
	}
	return Answer{Tokens: h.tokens, Cut: true}, len(h.tokens) >= g.MaxTokens
}
