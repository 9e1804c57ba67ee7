package lazy

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
)

func TestAValueIsMadeOnceAndAFailureIsNotKept(t *testing.T) {
	var values Map[string, int]
	for _, key := range []string{"retried", "failed"} {
		if _, err := values.Get(key, func() (int, error) { return -1, context.Canceled }); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	builds := 0
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got, err := values.Get("retried", func() (int, error) { builds++; return builds, nil }); got != 1 || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	group.Wait()
	if got := slices.Collect(values.Values); !slices.Equal(got, []int{1}) {
		t.Errorf("the values are %v", got)
	}
}
