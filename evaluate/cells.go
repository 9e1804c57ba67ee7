package evaluate

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	"textsql/dataset"
)

type row = []dataset.Value

// sameCell is Python's equality, in which 1 equals 1.0, widened by tolerance.
func sameCell(a, b dataset.Value, tolerance float64) bool {
	switch cell := a.(type) {
	case int64:
		if _, isFloat := asFloat(b); isFloat {
			return sameNumber(b, a, tolerance)
		}
	case float64, single:
		return sameNumber(a, b, tolerance)
	case []byte:
		other, ok := b.([]byte)
		return ok && bytes.Equal(cell, other)
	}
	return a == b
}

func sameRow(a, b row, tolerance float64) bool {
	return slices.EqualFunc(a, b, func(a, b dataset.Value) bool { return sameCell(a, b, tolerance) })
}

// sameList compares rows position by position.
func sameList(a, b []row, tolerance float64) bool {
	if len(a) > 0 && len(a) == len(b) && &a[0] == &b[0] {
		return true
	}
	return slices.EqualFunc(a, b, func(a, b row) bool { return sameRow(a, b, tolerance) })
}

// A hasher gives equal cells equal hashes. Equality within a tolerance is not
// transitive, so all numbers in a stretch of overlapping neighbourhoods share a
// hash, and a match of hashes is always confirmed on the cells.
type hasher struct{ stretches []stretch }

type stretch struct{ low, high float64 }

var hashSeed = maphash.MakeSeed()

func newHasher(tolerance float64, tables ...[]row) hasher {
	if tolerance == 0 {
		return hasher{}
	}
	var reaches []stretch
	for _, rows := range tables {
		for _, cells := range rows {
			for _, cell := range cells {
				if number, ok := asFloat(cell); ok && !math.IsNaN(number) && !math.IsInf(number, 0) {
					reaches = append(reaches, neighbourhood(cell, tolerance))
				}
			}
		}
	}
	slices.SortFunc(reaches, func(a, b stretch) int { return cmp.Compare(a.low, b.low) })
	stretches := reaches[:0]
	for _, reach := range reaches {
		if last := len(stretches) - 1; last >= 0 && reach.low <= stretches[last].high {
			stretches[last].high = max(stretches[last].high, reach.high)
		} else {
			stretches = append(stretches, reach)
		}
	}
	return hasher{stretches}
}

// Tags keep values of different types apart.
const (
	tagNull uint64 = iota + 1
	tagInteger
	tagFloat
	tagStretch
	tagBlob
)

func (h hasher) cell(cell dataset.Value) uint64 {
	if number, ok := asNumber(cell); ok && len(h.stretches) > 0 {
		at, _ := slices.BinarySearchFunc(h.stretches, number, func(s stretch, number float64) int { return cmp.Compare(s.high, number) })
		if at < len(h.stretches) && h.stretches[at].low <= number {
			return mix(tagStretch, uint64(at))
		}
	}
	switch cell := cell.(type) {
	case int64:
		return mix(tagInteger, uint64(cell))
	case single:
		return h.cell(float64(cell))
	case float64:
		if whole, ok := asInteger(cell); ok {
			return mix(tagInteger, uint64(whole))
		} else if math.IsNaN(cell) {
			return tagFloat
		}
		return mix(tagFloat, math.Float64bits(cell))
	case string:
		return maphash.String(hashSeed, cell)
	case []byte:
		return mix(tagBlob, maphash.Bytes(hashSeed, cell))
	}
	return mix(tagNull, 0)
}

// cells appends the hash of each cell of a row.
func (h hasher) cells(hashes []uint64, cells row) []uint64 {
	for _, cell := range cells {
		hashes = append(hashes, h.cell(cell))
	}
	return hashes
}

// mix folds value into state with the finaliser of SplitMix64.
func mix(state, value uint64) uint64 {
	x := (state+1)*0x9e3779b97f4a7c15 + value
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// distinctRows keeps the first of each set of exactly equal rows, in order.
func distinctRows(rows []row) []row {
	if len(rows) < 2 {
		return rows
	}
	return distinctBy(rows, len(rows[0]))
}

// distinctBy is distinctRows on the first width columns.
func distinctBy(rows []row, width int) []row {
	hashes := make([]uint64, len(rows))
	for i, cells := range rows {
		for _, cell := range cells[:width] {
			hashes[i] = mix(hashes[i], hasher{}.cell(cell))
		}
	}
	repeats, count := make([]bool, len(rows)), 0
	var first hashed
	for i, next := range sortHashes(hashes) {
		if i == 0 || next.hash != first.hash {
			first = next
		} else if repeats[next.position] = sameRow(rows[first.position][:width], rows[next.position][:width], 0); repeats[next.position] {
			count++
		}
	}
	if count == 0 {
		return rows
	}
	kept := make([]row, 0, len(rows)-count)
	for i, cells := range rows {
		if !repeats[i] {
			kept = append(kept, cells)
		}
	}
	return kept
}

// A hashed is the hash of a row or a cell, with its position.
type hashed struct {
	hash     uint64
	position int
}

func compareHash(entry hashed, hash uint64) int { return cmp.Compare(entry.hash, hash) }

// sortHashes is stable. Hashes are spread evenly, so counting their leading
// bits leaves only a few to compare, which takes linear time.
func sortHashes(hashes []uint64) []hashed {
	width := max(bits.Len(uint(len(hashes)))-1, 0)
	next := make([]int32, 1<<width+1)
	for _, hash := range hashes {
		next[hash>>(64-width)+1]++
	}
	for i := range next[1:] {
		next[i+1] += next[i]
	}
	sorted := make([]hashed, len(hashes))
	for position, hash := range hashes {
		place := &next[hash>>(64-width)]
		sorted[*place] = hashed{hash, position}
		*place++
	}
	start := int32(0)
	for _, end := range next {
		if end-start > 1 {
			slices.SortFunc(sorted[start:end], func(a, b hashed) int {
				if a.hash == b.hash {
					return a.position - b.position
				}
				return cmp.Compare(a.hash, b.hash)
			})
		}
		start = end
	}
	return sorted
}

// cutRun splits off the leading entries that have the hash.
func cutRun(sorted []hashed, hash uint64) (run, rest []hashed) {
	end := 0
	for end < len(sorted) && sorted[end].hash == hash {
		end++
	}
	return sorted[:end], sorted[end:]
}
