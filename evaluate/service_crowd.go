package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"textsql/engine"
)

// A crowd is the queries that run at once. With more of them than cores, each gets only a share
// of one. Its deadline counts that share, so that a verdict does not depend on the neighbours.
type crowd struct{ running atomic.Int64 }

// deadlineSteps is how often the share is looked at within one deadline.
const deadlineSteps = 16

// spend waits until a query has had a core for timeout.
func (c *crowd) spend(ctx context.Context, timeout time.Duration) {
	for step := timeout/deadlineSteps + 1; timeout > 0; {
		stretch := max(1, float64(c.running.Load())/float64(runtime.GOMAXPROCS(0)))
		select {
		case <-ctx.Done():
			return
		case <-time.After(step):
			timeout -= time.Duration(float64(step)/stretch) + 1
		}
	}
}

// A crowded database runs its queries in a crowd.
type crowded struct {
	engine.Database
	crowd *crowd
}

func (c crowded) Query(ctx context.Context, sql string, limits engine.Limits) (*engine.Result, error) {
	c.crowd.running.Add(1)
	defer c.crowd.running.Add(-1)
	timeout := cmp.Or(limits.Timeout, engine.DefaultTimeout)
	limits.Timeout = math.MaxInt64
	limited, stop := context.WithCancel(ctx)
	defer stop()
	// Nearly every query ends within the first step, and so needs no goroutine to watch it.
	first := timeout / deadlineSteps
	watch := time.AfterFunc(first, func() {
		c.crowd.spend(limited, timeout-first)
		stop()
	})
	defer watch.Stop()
	result, err := c.Database.Query(limited, sql, limits)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return nil, fmt.Errorf("%w after %v", engine.ErrTimeout, timeout)
	}
	return result, err
}
