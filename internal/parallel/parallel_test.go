package parallel

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func endless(read *atomic.Int64) func(func(int, error) bool) {
	return func(yield func(int, error) bool) {
		for i := 0; yield(i, nil); i++ {
			read.Add(1)
		}
	}
}

func TestMapKeepsOrderAndBounds(t *testing.T) {
	const workers = 4
	var read, active atomic.Int64
	want := 0
	for got, err := range Map(t.Context(), workers, endless(&read), func(_ context.Context, i int) (int, error) {
		defer active.Add(-1)
		if active.Add(1) > workers {
			return 0, errors.New("too many calls at once")
		}
		time.Sleep(time.Duration(i*7%5) * 100 * time.Microsecond)
		return i, nil
	}) {
		if err != nil || got != want {
			t.Fatalf("got %d, %v; want %d", got, err, want)
		}
		if ahead := int(read.Load()) - got; ahead > 2*workers+2 {
			t.Fatalf("read %d inputs ahead", ahead)
		}
		if want++; want == 200 {
			break
		}
	}
	if active.Load() != 0 {
		t.Error("calls outlived the loop")
	}
}

func TestMapEndsAtTheFirstError(t *testing.T) {
	broken := errors.New("broken")
	var errs []error
	for _, err := range Map(t.Context(), 3, endless(new(atomic.Int64)), func(_ context.Context, i int) (int, error) {
		if i >= 2 {
			return 0, broken
		}
		return i, nil
	}) {
		errs = append(errs, err)
	}
	if !slices.Equal(errs, []error{nil, nil, broken}) {
		t.Errorf("errors %v", errs)
	}
}

func TestMapReportsCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range Map(ctx, 2, endless(new(atomic.Int64)), func(_ context.Context, i int) (int, error) { return i, nil }) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("ended with %v", last)
	}
}

func TestInputErrorsPassThrough(t *testing.T) {
	broken := errors.New("broken")
	inputs := func(yield func(int, error) bool) { _ = yield(1, nil) && yield(0, broken) }
	var last error
	for _, last = range Flatten(Map(t.Context(), 2, Batches(inputs, 5), func(_ context.Context, batch []int) ([]int, error) { return batch, nil })) {
	}
	if !errors.Is(last, broken) {
		t.Errorf("ended with %v", last)
	}
}

func TestWeighedBatches(t *testing.T) {
	var got [][]int
	for batch := range WeighedBatches(Values([]int{1, 2, 9, 5, 1}), 5, func(i int) int { return i }) {
		got = append(got, batch)
	}
	if !slices.EqualFunc(got, [][]int{{1, 2, 9}, {5}, {1}}, slices.Equal) {
		t.Errorf("batches %v", got)
	}
}
