package torch

import "github.com/ebitengine/purego"

// kept is the depth of a tensor that no scope owns.
const kept = -1

var (
	scopes    [][]*Tensor // what each open scope has owned, outermost first
	liveCount int
)

// adopt gives a handle from the bridge to the innermost scope.
func adopt(handle uintptr) *Tensor {
	if handle == 0 {
		return nil
	}
	liveCount++
	tensor := &Tensor{handle: handle}
	tensor.moveTo(len(scopes) - 1)
	return tensor
}

func (t *Tensor) moveTo(depth int) {
	t.depth = depth
	scopes[depth] = append(scopes[depth], t)
}

// Scope calls work and then frees the tensors that it made. What autograd has
// saved for a backward pass lives on for as long as it is needed.
func Scope(work func()) {
	depth := len(scopes)
	scopes = append(scopes, nil)
	defer func() {
		for _, tensor := range scopes[depth] {
			if tensor.depth == depth {
				tensor.Free()
			}
		}
		scopes = scopes[:depth]
	}()
	work()
}

// Scoped is Scope for work that has a result, which passes to the enclosing scope.
func Scoped(work func() *Tensor) (result *Tensor) {
	Scope(func() { result = work().Escape() })
	return result
}

// ScopedAll is Scoped for several results.
func ScopedAll(work func() []*Tensor) (results []*Tensor) {
	Scope(func() {
		results = work()
		for _, result := range results {
			result.Escape()
		}
	})
	return results
}

// Escape passes t from the innermost scope to the one around it. A tensor
// that the innermost scope does not own stays where it is.
func (t *Tensor) Escape() *Tensor {
	if t != nil && t.depth == len(scopes)-1 {
		if t.depth == 0 {
			Fail("a tensor cannot escape from Run: use Keep")
		}
		t.moveTo(t.depth - 1)
	}
	return t
}

// Keep takes t out of its scope, so that it lasts until Free, across calls of Run.
func (t *Tensor) Keep() *Tensor {
	if t != nil {
		t.depth = kept
	}
	return t
}

// Share returns a second reference to t, owned by the innermost scope. Either
// can be freed while the other stays.
func (t *Tensor) Share() *Tensor {
	if t == nil {
		return nil
	}
	return adopt(t.shareHandle())
}

func (t *Tensor) shareHandle() uintptr {
	handle, _, _ := purego.SyscallN(bridge.share, t.live())
	return handle
}

// Free releases t now. Views of it stay valid. Freeing nil, or twice, does nothing.
func (t *Tensor) Free() {
	if t == nil || t.handle == 0 {
		return
	}
	handle := t.handle
	t.handle = 0
	liveCount--
	purego.SyscallN(bridge.free, handle)
}

func (t *Tensor) live() uintptr {
	if t == nil || t.handle == 0 {
		panic("torch: use of a tensor that is nil or whose scope has ended")
	}
	return t.handle
}

// LiveTensors counts the tensors that have not been freed, for tests of leaks.
func LiveTensors() int { return liveCount }
