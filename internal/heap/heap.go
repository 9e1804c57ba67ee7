// Package heap keeps the memory of a job near what it really holds.
package heap

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Lean is a target that keeps the whole process under a gigabyte.
const Lean = 850 << 20

// Restrain has garbage collected before the runtime's memory passes target bytes, where
// it would wait for the heap to double. If more than that is in use, the target follows
// it upwards, so that the collector never runs without pause. Release ends it.
func Restrain(target int64) (release func()) {
	usual := debug.SetMemoryLimit(-1)
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer debug.SetMemoryLimit(usual)
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for {
			metrics.Read(live)
			inUse := int64(live[0].Value.Uint64())
			debug.SetMemoryLimit(min(usual, max(target, inUse+inUse/16)))
			select {
			case <-done:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		watcher.Wait()
	})
}
