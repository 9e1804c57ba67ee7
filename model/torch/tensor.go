package torch

import (
	"slices"
	"strconv"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Tensor is a reference to a libtorch tensor. As an argument, nil is None.
type Tensor struct {
	handle uintptr
	depth  int // of the scope that owns it
}

// description is the struct of that name in bridge.cpp.
var description struct {
	shape                          *int
	rank, dtype, gpu, requiresGrad int
	data                           *byte
}

func (t *Tensor) describe() []int {
	purego.SyscallN(bridge.describe, t.live(), uintptr(unsafe.Pointer(&description)))
	return unsafe.Slice(description.shape, description.rank)
}

// Shape returns the size of each dimension.
func (t *Tensor) Shape() []int { return slices.Clone(t.describe()) }

// Size returns the size of one dimension; -1 is the last.
func (t *Tensor) Size(dimension int) int {
	shape := t.describe()
	if dimension < 0 {
		dimension += len(shape)
	}
	return shape[dimension]
}

// Count returns the number of elements.
func (t *Tensor) Count() int { return product(t.describe()) }

func product(shape []int) int {
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

// DType returns the type of the elements.
func (t *Tensor) DType() DType {
	t.describe()
	return DType(description.dtype)
}

// Device returns where the elements are.
func (t *Tensor) Device() Device {
	t.describe()
	if description.gpu < 0 {
		return CPU
	}
	return Device("cuda:" + strconv.Itoa(description.gpu))
}

// Memory returns the bytes of a contiguous tensor on the CPU without copying
// them. They may be read and written until the tensor is freed.
func (t *Tensor) Memory() []byte {
	count := t.Count()
	if count > 0 && description.data == nil {
		Fail("only a contiguous tensor on the CPU has readable memory")
	}
	return unsafe.Slice(description.data, count*DType(description.dtype).Size())
}

func elements[T any](t *Tensor) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.Memory()))), t.Count())
}

func from[T any](values []T, dtype DType, shape []int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	if product(shape) != len(values) {
		Fail("%d values do not fill the shape %v", len(values), shape)
	}
	tensor := Empty(dtype, CPU, shape...)
	copy(elements[T](tensor), values)
	return tensor
}

// FromFloats copies values into a tensor on the CPU; without a shape, a vector.
func FromFloats(values []float32, shape ...int) *Tensor { return from(values, Float32, shape) }

// FromInts is FromFloats for an Int64 tensor.
func FromInts(values []int, shape ...int) *Tensor { return from(values, Int64, shape) }

// FromBools is FromFloats for a Bool tensor.
func FromBools(values []bool, shape ...int) *Tensor { return from(values, Bool, shape) }

func read[T any](t *Tensor, dtype DType) (values []T) {
	Scope(func() { values = slices.Clone(elements[T](t.Detach().On(CPU).To(dtype).Contiguous())) })
	return values
}

// Floats copies the elements out, in row-major order.
func (t *Tensor) Floats() []float32 { return read[float32](t, Float32) }

// Ints copies the elements out, in row-major order.
func (t *Tensor) Ints() []int { return read[int](t, Int64) }

// Float returns the value of a tensor that has one element.
func (t *Tensor) Float() float64 {
	values := read[float64](t, Float64)
	if len(values) != 1 {
		Fail("a tensor of shape %v is not one number", t.Shape())
	}
	return values[0]
}
