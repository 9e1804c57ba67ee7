package train

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"textsql/model/torch"
)

// accumulate adds the gradient of this process's share of an update. A pass that runs out
// of memory may have added a part of its own, so the whole update begins again, in smaller passes.
func (l *loop) accumulate(ctx context.Context, u *Update) (Metrics, error) {
	l.Weights.Training = true
	defer func() { l.Weights.Training = false }()
	for {
		metrics, failed, err := l.runPasses(ctx, u)
		if err == nil || !strings.Contains(err.Error(), "out of memory") {
			return metrics, err
		}
		if !l.makeRoom(failed) {
			return nil, fmt.Errorf("%w\none example of %d tokens does not fit: use shorter examples, gradient checkpointing or a smaller model", err, l.Lengths[failed[0]])
		}
		torch.Do("zero_", l.optimizer.gradient)
	}
}

// runPasses returns, with an error, the examples of the pass that failed.
func (l *loop) runPasses(ctx context.Context, u *Update) (metrics Metrics, failed []int, err error) {
	torch.Seed(randomStream(l.Seed, dropoutStream, u.Step, l.group.Rank).Uint64())
	metrics = Metrics{}
	for _, examples := range passes(u.Examples, l.Lengths, l.group.Rank, l.group.Size, l.budget) {
		if err := ctx.Err(); err != nil {
			return nil, examples, err
		}
		err := torch.Run(func() error {
			loss, parts := l.task.Loss(u, examples)
			loss.Backward()
			metrics.add(parts)
			metrics["loss"] += loss.Float()
			return nil
		})
		if err != nil {
			return nil, examples, err
		}
	}
	return metrics, nil, nil
}

// makeRoom reports whether it has changed something, so that a pass which did not fit now may.
func (l *loop) makeRoom(examples []int) bool {
	tokens := 0
	for _, example := range examples {
		tokens += l.Lengths[example]
	}
	if len(examples) == 1 {
		return l.Economize != nil && l.Economize(tokens)
	}
	l.budget = tokens * 3 / 4
	l.monitor.say("a pass of %d tokens ran out of memory: going on with passes of up to %d", tokens, l.budget)
	return true
}

// passes takes one process's share of an update, and splits it into forward passes of up to budget tokens.
func passes(examples, lengths []int, rank, processes, budget int) [][]int {
	examples = slices.Clone(examples)
	sortByLength(examples, lengths)
	var all [][]int
	tokens := 0
	for index := rank; index < len(examples); index += processes {
		length := lengths[examples[index]]
		tokens += length
		if all == nil || tokens > budget {
			all = append(all, nil)
			tokens = length
		}
		all[len(all)-1] = append(all[len(all)-1], examples[index])
	}
	return all
}
