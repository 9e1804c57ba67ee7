// Package hashkey lets a number stand for a text, in tables that may have millions.
package hashkey

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"
)

var seed = maphash.MakeSeed()

// Quick differs from run to run, so it must never reach an output or decide an order.
func Quick[T comparable](value T) uint64 { return maphash.Comparable(seed, value) }

// Stable is the same in every run.
func Stable(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}
