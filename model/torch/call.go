package torch

import (
	"math"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Values cross the bridge as 64-bit words: a tag, then its payload. bridge.cpp has the same list.
const (
	tagNone = iota
	tagTensor
	tagInt
	tagFloat
	tagBool
	tagString
	tagInts
	tagTensors
	tagDevice
)

// These are global because only the compute goroutine uses them, and so that
// they stay put while libtorch holds their addresses.
var (
	operators map[string]uintptr
	words     []int64
	exchange  struct {
		first *int64
		count int
	}
)

// Call runs an operator and returns its first result, or nil if that is None.
//
// The name is the one in ATen's native_functions.yaml, with its overload:
// "add.Tensor", "topk", "mkldnn::_linear_pointwise". An argument is nil, *Tensor,
// []*Tensor, int, []int, float64, bool, string, DType or Device; keywords go by position too.
// A number may stand for a tensor, and arguments left out take their defaults.
func Call(name string, arguments ...any) *Tensor {
	results := invoke(name, arguments)
	if len(results) == 2 && results[0] == tagTensor {
		return adopt(uintptr(results[1]))
	}
	tensors := adoptAll(results)
	if len(tensors) == 0 {
		Fail("%s returns no tensor", name)
	}
	return tensors[0]
}

// CallAll is Call for an operator that returns several tensors or a list of them.
func CallAll(name string, arguments ...any) []*Tensor { return adoptAll(invoke(name, arguments)) }

// CallInt is Call for an operator that returns an integer or a Boolean.
func CallInt(name string, arguments ...any) int {
	results := invoke(name, arguments)
	if len(results) != 2 || results[0] != tagInt {
		adoptAll(results)
		Fail("%s returns no integer", name)
	}
	return int(results[1])
}

// Do is Call for an operator that works in place.
func Do(name string, arguments ...any) {
	for _, result := range CallAll(name, arguments...) {
		result.Free()
	}
}

func adoptAll(results []int64) []*Tensor {
	var tensors []*Tensor
	for ; len(results) > 0; results = results[2:] {
		if results[0] == tagTensor {
			tensors = append(tensors, adopt(uintptr(results[1])))
		}
	}
	return tensors
}

func invoke(name string, arguments []any) []int64 {
	if len(scopes) == 0 {
		panic("torch: " + name + " was called outside Run")
	}
	operator := findOperator(name)
	words = words[:0]
	for _, argument := range arguments {
		encode(argument)
	}
	exchange.first, exchange.count = unsafe.SliceData(words), len(words)
	status, _, _ := purego.SyscallN(bridge.call, operator, uintptr(unsafe.Pointer(&exchange)))
	check(name, status)
	return unsafe.Slice(exchange.first, exchange.count)
}

func findOperator(name string) uintptr {
	if operator, ok := operators[name]; ok {
		return operator
	}
	base, overload, _ := strings.Cut(name, ".")
	if !strings.Contains(base, "::") {
		base = "aten::" + base
	}
	var operator uintptr
	status, _, _ := purego.SyscallN(bridge.find, uintptr(unsafe.Pointer(unsafe.StringData(base+"\x00"))),
		uintptr(unsafe.Pointer(unsafe.StringData(overload+"\x00"))), uintptr(unsafe.Pointer(&operator)))
	check(name, status)
	if operators == nil {
		operators = map[string]uintptr{}
	}
	operators[name] = operator
	return operator
}

func check(name string, status uintptr) {
	if status == 0 {
		return
	}
	if fault := backwardFault; fault != nil {
		backwardFault = nil
		panic(fault)
	}
	message := make([]byte, status)
	purego.SyscallN(bridge.message, uintptr(unsafe.Pointer(&message[0])))
	// Some messages go on to list every kernel of the operator.
	cause, _, _ := strings.Cut(strings.TrimSpace(string(message[:status-1])), "\n\n")
	Fail("%s: %s", strings.TrimPrefix(name, "textsql::"), cause)
}

func encode(argument any) {
	switch value := argument.(type) {
	case nil:
		words = append(words, tagNone)
	case *Tensor:
		if value == nil {
			words = append(words, tagNone)
		} else {
			words = append(words, tagTensor, int64(value.live()))
		}
	case []*Tensor:
		words = append(words, tagTensors, int64(len(value)))
		for _, tensor := range value {
			var handle uintptr
			if tensor != nil {
				handle = tensor.live()
			}
			words = append(words, int64(handle))
		}
	case int:
		words = append(words, tagInt, int64(value))
	case DType:
		words = append(words, tagInt, int64(value))
	case float64:
		words = append(words, tagFloat, int64(math.Float64bits(value)))
	case bool:
		words = append(words, tagBool, 0)
		if value {
			words[len(words)-1] = 1
		}
	case []int:
		words = append(words, tagInts, int64(len(value)))
		for _, number := range value {
			words = append(words, int64(number))
		}
	case string:
		encodeText(tagString, value)
	case Device:
		encodeText(tagDevice, string(value))
	default:
		Fail("an operator cannot take a %T", argument)
	}
}

func encodeText(tag int64, text string) {
	words = append(words, tag, int64(len(text)))
	for index := range len(text) {
		words = append(words, int64(text[index]))
	}
}
