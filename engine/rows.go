package engine

import (
	"unsafe"

	"textsql/dataset"
)

// A rowVisitor is given each row of a result in turn, and may keep or change it.
type rowVisitor = func(row []dataset.Value) error

// A batch holds consecutive rows end to end.
type batch struct {
	width int
	cells []dataset.Value
}

func (b batch) each(visit rowVisitor) error {
	for start := 0; start < len(b.cells); start += b.width {
		if err := visit(b.cells[start : start+b.width : start+b.width]); err != nil {
			return err
		}
	}
	return nil
}

func joinBatches(batches []batch) [][]dataset.Value {
	count := 0
	for _, batch := range batches {
		count += len(batch.cells) / batch.width
	}
	rows := make([][]dataset.Value, 0, count)
	for _, batch := range batches {
		for cells := batch.cells; len(cells) > 0; cells = cells[batch.width:] {
			rows = append(rows, cells[:batch.width:batch.width])
		}
	}
	return rows
}

// A slab turns many cells of one type into Values with one allocation. Go's own
// conversion allocates for each, which costs more than SQLite takes to find it.
type slab[T int64 | float64 | string] struct{ free []T }

func newSlab[T int64 | float64 | string](size int) slab[T] { return slab[T]{make([]T, size)} }

// An interface value is a type and a pointer to data that never changes.
type interfaceWords struct{ kind, data unsafe.Pointer }

func (s *slab[T]) box(cell T) dataset.Value {
	var zero T
	value := dataset.Value(zero)
	s.free[0] = cell
	(*interfaceWords)(unsafe.Pointer(&value)).data = unsafe.Pointer(&s.free[0])
	s.free = s.free[1:]
	return value
}

// rowBytes is a row's size as Limits counts it.
func rowBytes(row []dataset.Value) int64 {
	size := 16 * len(row)
	for _, cell := range row {
		blob, _ := cell.([]byte)
		size += len(asText(cell)) + len(blob)
	}
	return int64(size)
}

// collect returns a visitor that adds rows to result, within the limits.
func collect(result *Result, limits Limits) rowVisitor {
	size := int64(0)
	return func(row []dataset.Value) error {
		if len(result.Rows) == limits.Rows {
			return limits.tooManyRows()
		}
		size += rowBytes(row)
		if size > limits.Bytes {
			return limits.tooManyBytes()
		}
		result.Rows = append(result.Rows, row)
		return nil
	}
}
