package llm

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrBudget says that the next request might cost more than is left.
var ErrBudget = errors.New("the budget is spent")

// unboundedReply is what is set aside for a reply that has no limit.
const unboundedReply = 8192

// A Budget caps what one client spends. Cached replies are free. Zero means no cap.
type Budget struct {
	Tokens          int     `option:"max-total-tokens,operational" help:"stop before this run uses more tokens"`
	Cost            float64 `option:"max-cost,operational" help:"stop before this run costs more, at the two prices"`
	PromptPrice     float64 `option:"prompt-price,operational" help:"the price of a million prompt tokens"`
	CompletionPrice float64 `option:"completion-price,operational" help:"the price of a million completion tokens"`
}

// Price returns the cost of so many tokens.
func (b Budget) Price(prompt, completion int) float64 {
	return (float64(prompt)*b.PromptPrice + float64(completion)*b.CompletionPrice) / 1e6
}

func (b Budget) allows(t tokens) bool {
	return (b.Tokens == 0 || t.prompt+t.completion <= b.Tokens) && (b.Cost == 0 || b.Price(t.prompt, t.completion) <= b.Cost)
}

// Usage is what a client has spent.
type Usage struct {
	// Replies were paid for, and Cached ones were not.
	Replies, Cached                int
	PromptTokens, CompletionTokens int
	Cost                           float64
}

func (u Usage) String() string {
	text := fmt.Sprintf("%d new replies (%d prompt and %d completion tokens", u.Replies, u.PromptTokens, u.CompletionTokens)
	if u.Cost > 0 {
		text += fmt.Sprintf(", costing %.4f", u.Cost)
	}
	return text + fmt.Sprintf(") and %d from the cache", u.Cached)
}

type tokens struct{ prompt, completion int }

func (t tokens) plus(other tokens) tokens {
	return tokens{t.prompt + other.prompt, t.completion + other.completion}
}

// A ledger sets aside the most that a request may cost before it is sent, so
// that many requests in flight cannot pass the cap together.
type ledger struct {
	Budget

	mutex           sync.Mutex
	spent, held     tokens
	replies, cached int
	// settled is closed when a request ends, if any other waits for that.
	settled chan struct{}
}

// reserve fails only once nothing is in flight, so that no paid reply is abandoned.
func (l *ledger) reserve(ctx context.Context, most tokens) error {
	for {
		l.mutex.Lock()
		if l.allows(l.spent.plus(l.held).plus(most)) {
			l.held = l.held.plus(most)
			l.mutex.Unlock()
			return nil
		}
		if l.settled == nil {
			l.settled = make(chan struct{})
		}
		idle, spent, settled := l.held == tokens{}, l.spent, l.settled
		l.mutex.Unlock()
		if idle {
			return fmt.Errorf("%w: %d tokens are used, and the next request may take %d", ErrBudget, spent.prompt+spent.completion, most.prompt+most.completion)
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *ledger) settle(held, used tokens, answered bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.held, l.spent = l.held.plus(tokens{-held.prompt, -held.completion}), l.spent.plus(used)
	if answered {
		l.replies++
	}
	if l.settled != nil {
		close(l.settled)
		l.settled = nil
	}
}

func (l *ledger) countCached() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.cached++
}

func (l *ledger) usage() Usage {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return Usage{l.replies, l.cached, l.spent.prompt, l.spent.completion, l.Price(l.spent.prompt, l.spent.completion)}
}
