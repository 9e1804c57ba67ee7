// Package parallel spreads a stream of work over goroutines, in order and in
// bounded memory.
package parallel

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

type result[T any] struct {
	value T
	err   error
}

// Map yields work's result for each input, in the order of the inputs. It runs
// up to workers calls at once, or one for each core if workers is 0, and reads
// about twice that many inputs ahead. The first error in input order ends the
// sequence. When a loop over it ends, for any reason, all calls have returned.
func Map[In, Out any](ctx context.Context, workers int, inputs iter.Seq2[In, error], work func(context.Context, In) (Out, error)) iter.Seq2[Out, error] {
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	return func(yield func(Out, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()

		queue := make(chan chan result[Out], 2*workers)
		slots := make(chan struct{}, workers)
		running.Go(func() {
			defer close(queue)
			for input, err := range inputs {
				pending := make(chan result[Out], 1)
				if !send(ctx, slots, struct{}{}) || !send(ctx, queue, pending) {
					return
				}
				if err != nil {
					pending <- result[Out]{err: err}
					return
				}
				running.Go(func() {
					value, err := work(ctx, input)
					pending <- result[Out]{value, err}
					<-slots
				})
			}
		})
		for pending := range queue {
			if next := <-pending; !yield(next.value, next.err) || next.err != nil {
				return
			}
		}
		// A cancelled run must not pass for a complete one.
		if err := ctx.Err(); err != nil {
			var none Out
			yield(none, err)
		}
	}
}

func send[T any](ctx context.Context, channel chan<- T, value T) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case channel <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// Batches groups inputs into slices of size elements; the last may be shorter.
func Batches[T any](inputs iter.Seq2[T, error], size int) iter.Seq2[[]T, error] {
	return WeighedBatches(inputs, size, func(T) int { return 1 })
}

// WeighedBatches groups inputs into slices that end once their weight reaches limit.
func WeighedBatches[T any](inputs iter.Seq2[T, error], limit int, weigh func(T) int) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var batch []T
		weight := 0
		for input, err := range inputs {
			if err != nil {
				yield(nil, err)
				return
			}
			batch = append(batch, input)
			if weight += weigh(input); weight >= limit {
				if !yield(batch, nil) {
					return
				}
				batch, weight = make([]T, 0, len(batch)), 0
			}
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}

// Flatten undoes Batches.
func Flatten[T any](batches iter.Seq2[[]T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for batch, err := range batches {
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, value := range batch {
				if !yield(value, nil) {
					return
				}
			}
		}
	}
}

// Values makes a slice an input of Map or Batches.
func Values[T any](values []T) iter.Seq2[T, error] {
	return Flatten(func(yield func([]T, error) bool) { yield(values, nil) })
}
