package heap

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

func TestTheLimitFollowsWhatIsInUseAndEnds(t *testing.T) {
	usual := debug.SetMemoryLimit(-1)
	held := make([]byte, 64<<20)
	runtime.GC()
	release := Restrain(1 << 20)
	for debug.SetMemoryLimit(-1) == usual {
		time.Sleep(time.Millisecond)
	}
	if limit := debug.SetMemoryLimit(-1); limit <= int64(len(held)) || limit >= 2*int64(len(held)) {
		t.Errorf("the limit is %d with %d bytes in use", limit, len(held))
	}
	runtime.KeepAlive(held)
	release()
	release()
	if limit := debug.SetMemoryLimit(-1); limit != usual {
		t.Errorf("the limit is left at %d", limit)
	}
}
