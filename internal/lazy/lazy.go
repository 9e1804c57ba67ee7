// Package lazy keeps values that are made when they are first asked for.
package lazy

import "sync"

// A Map holds one value for each key. The zero Map is empty, and safe for concurrent use.
type Map[Key comparable, Value any] struct{ entries sync.Map }

type entry[Value any] struct {
	mutex sync.Mutex
	value Value
	made  bool
}

// Get returns the key's value, and calls build if there is none yet. Only callers
// with the same key wait for that. A failure is not kept, so that one caller's
// cancellation is not the next one's answer.
func (m *Map[Key, Value]) Get(key Key, build func() (Value, error)) (Value, error) {
	stored, known := m.entries.Load(key)
	if !known {
		stored, _ = m.entries.LoadOrStore(key, new(entry[Value]))
	}
	e := stored.(*entry[Value])
	e.mutex.Lock()
	defer e.mutex.Unlock()
	var err error
	if !e.made {
		e.value, err = build()
		e.made = err == nil
	}
	return e.value, err
}

// Clear forgets every value.
func (m *Map[Key, Value]) Clear() { m.entries.Clear() }

// Values yields the values that have been made, in any order. No Get may run meanwhile.
func (m *Map[Key, Value]) Values(yield func(Value) bool) {
	for _, stored := range m.entries.Range {
		if e := stored.(*entry[Value]); e.made && !yield(e.value) {
			return
		}
	}
}
