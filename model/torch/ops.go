package torch

// The operators below are named, and behave, as in PyTorch. An operand of type
// any is a *Tensor, an int or a float64. Call reaches the operators not listed.

// Empty returns a tensor whose elements are not set.
func Empty(dtype DType, device Device, shape ...int) *Tensor {
	return Call("empty.memory_format", shape, dtype, nil, device)
}

// Full returns a tensor whose elements are all value.
func Full(value float64, dtype DType, device Device, shape ...int) *Tensor {
	return Call("full", shape, value, dtype, nil, device)
}

// Zeros returns a tensor of zeros.
func Zeros(dtype DType, device Device, shape ...int) *Tensor { return Full(0, dtype, device, shape...) }

// Ones returns a tensor of ones.
func Ones(dtype DType, device Device, shape ...int) *Tensor { return Full(1, dtype, device, shape...) }

// Normal draws Float32 values on the CPU, so that a seed gives the same ones for every device.
func Normal(deviation float64, shape ...int) *Tensor {
	return Call("normal.float_float", 0.0, deviation, shape)
}

// Uniform is Normal for values between -bound and bound.
func Uniform(bound float64, shape ...int) *Tensor {
	tensor := Empty(Float32, CPU, shape...)
	Do("uniform_", tensor, -bound, bound)
	return tensor
}

// Cat joins tensors along a dimension that they have.
func Cat(dimension int, tensors ...*Tensor) *Tensor {
	if len(tensors) == 1 {
		return tensors[0].Share()
	}
	return Call("cat", tensors, dimension)
}

// Stack joins tensors along a new dimension.
func Stack(dimension int, tensors ...*Tensor) *Tensor { return Call("stack", tensors, dimension) }

// Copies and conversions. To and On copy only if they must.

func (t *Tensor) To(dtype DType) *Tensor   { return Call("to.dtype", t, dtype) }
func (t *Tensor) On(device Device) *Tensor { return Call("to.device", t, device, t.DType()) }
func (t *Tensor) Detach() *Tensor          { return Call("detach", t) }
func (t *Tensor) Clone() *Tensor           { return Call("clone", t) }
func (t *Tensor) Contiguous() *Tensor      { return Call("contiguous", t) }
func (t *Tensor) CopyFrom(source *Tensor)  { Do("copy_", t, source) }

// Shapes and views.

func (t *Tensor) Reshape(shape ...int) *Tensor        { return Call("reshape", t, shape) }
func (t *Tensor) Transpose(first, second int) *Tensor { return Call("transpose.int", t, first, second) }
func (t *Tensor) T() *Tensor                          { return Call("t", t) }
func (t *Tensor) Unsqueeze(dimension int) *Tensor     { return Call("unsqueeze", t, dimension) }
func (t *Tensor) Squeeze(dimension int) *Tensor       { return Call("squeeze.dim", t, dimension) }
func (t *Tensor) Select(dimension, index int) *Tensor { return Call("select.int", t, dimension, index) }

func (t *Tensor) Narrow(dimension, start, length int) *Tensor {
	return Call("narrow", t, dimension, start, length)
}

// Split cuts t into pieces of the given sizes. Its gradient costs one copy of t, where Narrow's costs one for each piece.
func (t *Tensor) Split(dimension int, sizes ...int) []*Tensor {
	return CallAll("split_with_sizes", t, sizes, dimension)
}

// Indexing.

func (t *Tensor) IndexSelect(dimension int, indices *Tensor) *Tensor {
	return Call("index_select", t, dimension, indices)
}

// Rows returns the given indices of the first dimension.
func (t *Tensor) Rows(indices []int) *Tensor {
	return Scoped(func() *Tensor { return t.IndexSelect(0, FromInts(indices).On(t.Device())) })
}

func (t *Tensor) Gather(dimension int, indices *Tensor) *Tensor {
	return Call("gather", t, dimension, indices)
}

// Arithmetic.

func (t *Tensor) Add(other any) *Tensor { return Call("add.Tensor", t, other) }
func (t *Tensor) Sub(other any) *Tensor { return Call("sub.Tensor", t, other) }
func (t *Tensor) Mul(other any) *Tensor { return Call("mul.Tensor", t, other) }
func (t *Tensor) Div(other any) *Tensor { return Call("div.Tensor", t, other) }
func (t *Tensor) Abs() *Tensor          { return Call("abs", t) }
func (t *Tensor) Log() *Tensor          { return Call("log", t) }

// Activations.

func (t *Tensor) Sigmoid() *Tensor                 { return Call("sigmoid", t) }
func (t *Tensor) ReLU() *Tensor                    { return Call("relu", t) }
func (t *Tensor) SiLU() *Tensor                    { return Call("silu", t) }
func (t *Tensor) GELU() *Tensor                    { return Call("gelu", t) }
func (t *Tensor) GELUTanh() *Tensor                { return Call("gelu", t, "tanh") }
func (t *Tensor) Softmax(dimension int) *Tensor    { return Call("softmax.int", t, dimension) }
func (t *Tensor) LogSoftmax(dimension int) *Tensor { return Call("log_softmax.int", t, dimension) }

// Reductions. With no dimension given, Sum and Mean cover all.

func (t *Tensor) Sum(dimensions ...int) *Tensor  { return Call("sum.dim_IntList", t, dimensions) }
func (t *Tensor) Mean(dimensions ...int) *Tensor { return Call("mean.dim", t, dimensions) }
func (t *Tensor) Max() *Tensor                   { return Call("max", t) }
func (t *Tensor) ArgMax(dimension int) *Tensor   { return Call("argmax", t, dimension) }

// TopK returns the k largest values along the last dimension, largest first.
func (t *Tensor) TopK(k int) (values, indices *Tensor) {
	results := CallAll("topk", t, k)
	return results[0], results[1]
}

// reduceBySum is at::Reduction::Sum.
const reduceBySum = 2

// CrossEntropy returns the summed loss of logits [rows, classes] for one target a row.
func CrossEntropy(logits *Tensor, targets []int) *Tensor {
	return Scoped(func() *Tensor {
		return Call("cross_entropy_loss", logits.To(Float32), FromInts(targets).On(logits.Device()), nil, reduceBySum)
	})
}

// BinaryCrossEntropy returns the summed loss of a vector of logits for targets between 0 and 1.
func BinaryCrossEntropy(logits *Tensor, targets []float32) *Tensor {
	return Scoped(func() *Tensor {
		return Call("binary_cross_entropy_with_logits", logits.To(Float32), FromFloats(targets).On(logits.Device()), nil, nil, reduceBySum)
	})
}
