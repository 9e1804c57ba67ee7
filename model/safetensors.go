package model

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"textsql/internal/atomicfile"
	"textsql/model/torch"
)

// A safetensors file is the length of a JSON header, the header, and the tensors' bytes.
const (
	maxHeaderBytes = 100_000_000 // the format's own limit
	metadataKey    = "__metadata__"
)

var storedTypes = [...]string{
	torch.Uint8: "U8", torch.Int32: "I32", torch.Int64: "I64", torch.Float16: "F16",
	torch.Float32: "F32", torch.Float64: "F64", torch.Bool: "BOOL", torch.BFloat16: "BF16",
}

// A storedTensor is an entry of a header.
type storedTensor struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`

	path  string
	start int64 // of the file's data
}

func (s storedTensor) dtype() (torch.DType, bool) {
	for dtype, name := range storedTypes {
		if name != "" && name == s.DType {
			return torch.DType(dtype), true
		}
	}
	return 0, false
}

// count is a float so that no shape can overflow it.
func (s storedTensor) count() float64 {
	count := 1.0
	for _, size := range s.Shape {
		count *= float64(size)
	}
	return count
}

func readHeader(path string) (entries map[string]storedTensor, metadata map[string]string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	entries, metadata, err = parseHeader(file, info.Size(), path)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return entries, metadata, nil
}

func parseHeader(file io.Reader, size int64, path string) (entries map[string]storedTensor, metadata map[string]string, err error) {
	var length int64
	if binary.Read(file, binary.LittleEndian, &length) != nil || length < 0 || length > min(maxHeaderBytes, size-8) {
		return nil, nil, errors.New("it is not a safetensors file (a clone made without Git LFS holds only pointers)")
	}
	var header map[string]json.RawMessage
	if err := json.NewDecoder(io.LimitReader(file, length)).Decode(&header); err != nil {
		return nil, nil, fmt.Errorf("its header is damaged: %w", err)
	}
	entries = make(map[string]storedTensor, len(header))
	for name, text := range header {
		entry := storedTensor{path: path, start: 8 + length}
		var target any = &entry
		if name == metadataKey {
			target = &metadata
		}
		if err := json.Unmarshal(text, target); err != nil {
			return nil, nil, fmt.Errorf("its header is damaged at %s: %w", name, err)
		}
		if name == metadataKey {
			continue
		}
		dtype, known := entry.dtype()
		switch begin, end := entry.Offsets[0], entry.Offsets[1]; {
		case !known:
			return nil, nil, fmt.Errorf("%s has the type %s, which is not supported: use a model that is not quantised", name, entry.DType)
		case begin < 0 || end < begin || float64(end-begin) != entry.count()*float64(dtype.Size()):
			return nil, nil, fmt.Errorf("the shape and the size of %s disagree", name)
		case end > size-entry.start:
			return nil, nil, errors.New("the file is cut short")
		}
		entries[name] = entry
	}
	return entries, metadata, nil
}

// read returns the tensor on the CPU, in its stored type.
func (s storedTensor) read() *torch.Tensor {
	dtype, _ := s.dtype()
	tensor := torch.Empty(dtype, torch.CPU, s.Shape...)
	file, err := os.Open(s.path)
	if err == nil {
		defer file.Close()
		_, err = file.ReadAt(tensor.Memory(), s.start+s.Offsets[0])
	}
	if err != nil {
		torch.Fail("cannot read %s: %w", s.path, err)
	}
	return tensor
}

// ReadTensors reads a safetensors file onto the CPU. Call it inside torch.Run.
func ReadTensors(path string) (tensors map[string]*torch.Tensor, metadata map[string]string, err error) {
	entries, metadata, err := readHeader(path)
	if err != nil {
		return nil, nil, err
	}
	tensors = make(map[string]*torch.Tensor, len(entries))
	for name, entry := range entries {
		tensors[name] = entry.read()
	}
	return tensors, metadata, nil
}

// WriteTensors writes a safetensors file, whole or not at all. Metadata may be nil.
func WriteTensors(path string, tensors []Parameter, metadata map[string]string) error {
	return torch.Run(func() error {
		return writeTensors(path, tensors, metadata, func(tensor Parameter) *torch.Tensor { return tensor.Tensor })
	})
}

// writeTensors asks for each tensor's value only when its turn comes, so that computed values are never all in memory.
func writeTensors(path string, tensors []Parameter, metadata map[string]string, value func(Parameter) *torch.Tensor) error {
	allMetadata := map[string]string{"format": "pt"} // transformers looks for this
	for key, text := range metadata {
		allMetadata[key] = text
	}
	entries := map[string]any{metadataKey: allMetadata}
	var offset int64
	for _, tensor := range tensors {
		end := offset + tensor.bytes()
		entries[tensor.Name] = storedTensor{DType: storedTypes[tensor.Tensor.DType()], Shape: append([]int{}, tensor.Tensor.Shape()...), Offsets: [2]int64{offset, end}}
		offset = end
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	for len(header)%8 != 0 {
		header = append(header, ' ')
	}
	return atomicfile.Write(path, func(writer io.Writer) error {
		_, err := writer.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...))
		for index := 0; index < len(tensors) && err == nil; index++ {
			torch.Scope(func() { _, err = writer.Write(value(tensors[index]).Detach().On(torch.CPU).Contiguous().Memory()) })
		}
		return err
	})
}
