// Package arena hands out short-lived values from a block that is used again.
// Without it, allocation is a third of the time that compiling a snippet takes.
package arena

const blockSize = 256

// An Arena's zero value is ready for use.
type Arena[T any] struct {
	block []T
	used  int
}

// Make returns count zero values. Appending to them copies them.
func (a *Arena[T]) Make(count int) []T {
	if a.used+count > len(a.block) {
		if count > blockSize {
			return make([]T, count)
		}
		a.block, a.used = make([]T, blockSize), 0
	}
	a.used += count
	return a.block[a.used-count : a.used : a.used]
}

// New returns a pointer to a copy of value.
func (a *Arena[T]) New(value T) *T {
	slot := &a.Make(1)[0]
	*slot = value
	return slot
}

// Copy returns a copy of values.
func (a *Arena[T]) Copy(values []T) []T {
	slots := a.Make(len(values))
	copy(slots, values)
	return slots
}

// Reset takes back all that was handed out, none of which may be used afterwards.
func (a *Arena[T]) Reset() {
	clear(a.block[:a.used])
	a.used = 0
}
