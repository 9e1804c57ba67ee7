package torch

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/cpu"

	"textsql/internal/options"
)

// A DType is a type of element, numbered as in c10::ScalarType.
type DType int

// The element types in use.
const (
	Uint8    DType = 0
	Int32    DType = 3
	Int64    DType = 4
	Float16  DType = 5
	Float32  DType = 6
	Float64  DType = 7
	Bool     DType = 11
	BFloat16 DType = 15
)

var dtypes = [...]struct {
	name string
	size int
}{
	Uint8: {"uint8", 1}, Int32: {"int32", 4}, Int64: {"int64", 8}, Float16: {"float16", 2},
	Float32: {"float32", 4}, Float64: {"float64", 8}, Bool: {"bool", 1}, BFloat16: {"bfloat16", 2},
}

// Size returns the bytes of one element.
func (d DType) Size() int { return dtypes[d].size }

// String returns PyTorch's name for the type.
func (d DType) String() string { return dtypes[d].name }

// A Device is "cpu" or "cuda:N".
type Device string

// CPU is the main processor.
const CPU Device = "cpu"

func (d Device) hasBFloat16() bool {
	if d == CPU {
		return cpu.X86.HasAVX512BF16 || cpu.X86.HasAMXBF16
	}
	const ampere = 8
	generation, known := d.generation()
	return !known || generation >= ampere
}

// generation asks NVIDIA's driver for the major number of a card's compute capability. Libtorch has no operator for it.
func (d Device) generation() (major int32, known bool) {
	driver, err := purego.Dlopen("libcuda.so.1", purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return 0, false
	}
	var start func(flags uint32) int32
	var find func(card *int32, index int32) int32
	var read func(value *int32, attribute, card int32) int32
	purego.RegisterLibFunc(&start, driver, "cuInit")
	purego.RegisterLibFunc(&find, driver, "cuDeviceGet")
	purego.RegisterLibFunc(&read, driver, "cuDeviceGetAttribute")
	const computeCapabilityMajor = 75
	index, _ := strconv.Atoi(strings.TrimPrefix(string(d), "cuda:"))
	var card int32
	known = start(0) == 0 && find(&card, int32(index)) == 0 && read(&major, computeCapabilityMajor, card) == 0
	return major, known
}

// GPUs returns the number of CUDA devices that libtorch can use.
func GPUs() int { return CallInt("textsql::gpu_count") }

// HasOneDNN reports whether libtorch has oneDNN's kernels for this x86 processor.
func HasOneDNN() bool { return cpu.X86.HasAVX2 && CallInt("textsql::has_onednn") != 0 }

// A Placement says where a model computes, and in what precision.
type Placement struct {
	Device Device
	DType  DType
}

// String names the device and the type, and says so if a GPU was to be expected.
func (p Placement) String() string {
	text := fmt.Sprintf("%s in %s", p.Device, p.DType)
	if installation, err := Installed(); err == nil && installation.CUDA && p.Device == CPU {
		text += ", though libtorch is built for CUDA"
	}
	return text
}

// Options are a user's choices of hardware. The zero value chooses everything automatically.
type Options struct {
	Device  string `option:"device,operational" help:"where a local model computes: auto (the default), cpu, cuda or cuda:N"`
	DType   string `option:"dtype" help:"its precision: fp32, bf16, or auto for bf16 where the hardware has it"`
	Threads int    `option:"threads,operational" help:"its CPU threads (default one for each core)"`
}

// Check reports a misspelt option. It needs no runtime.
func (o Options) Check() error {
	index, numbered := strings.CutPrefix(o.Device, "cuda:")
	if _, err := strconv.ParseUint(index, 10, 7); numbered && err != nil ||
		!numbered && o.Device != "" && o.Device != "auto" && o.Device != "cpu" && o.Device != "cuda" {
		return options.Mistakef("unknown device %q: use auto, cpu, cuda or cuda:N", o.Device)
	}
	if _, known := o.dtype(CPU); !known {
		return options.Mistakef("unknown dtype %q: use auto, fp32 or bf16", o.DType)
	}
	if o.Threads < 0 {
		return options.Mistakef("the number of threads cannot be %d", o.Threads)
	}
	return nil
}

func (o Options) dtype(device Device) (dtype DType, known bool) {
	switch o.DType {
	case "fp32", "float32":
		return Float32, true
	case "bf16", "bfloat16":
		return BFloat16, true
	case "", "auto":
		// Emulated bf16 is several times slower than fp32.
		if device.hasBFloat16() {
			return BFloat16, true
		}
		return Float32, true
	}
	return 0, false
}

// Apply starts the runtime, sets its threads and resolves the automatic choices.
func (o Options) Apply() (placement Placement, err error) {
	if err := o.Check(); err != nil {
		return placement, err
	}
	err = Run(func() (err error) {
		if o.Threads > 0 {
			SetThreads(o.Threads)
		}
		if placement.Device, err = o.device(GPUs()); err != nil {
			return err
		}
		// Otherwise every process of a job would also take memory on the first GPU.
		Do("textsql::set_device", placement.Device)
		placement.DType, _ = o.dtype(placement.Device)
		return nil
	})
	return placement, err
}

func (o Options) device(gpus int) (Device, error) {
	if o.Device == "cpu" || gpus == 0 && !strings.HasPrefix(o.Device, "cuda") {
		return CPU, nil
	}
	if gpus == 0 {
		return "", fmt.Errorf("the device %s is not available: libtorch sees no GPU (`textsql doctor` shows whether it was built for CUDA)", o.Device)
	}
	// Each process of a launcher takes its own GPU, unless it is shown only that one.
	rank, _ := strconv.Atoi(cmp.Or(os.Getenv("LOCAL_RANK"), os.Getenv("SLURM_LOCALID")))
	index := rank % gpus
	if number, numbered := strings.CutPrefix(o.Device, "cuda:"); numbered {
		index, _ = strconv.Atoi(number)
		if index >= gpus {
			return "", fmt.Errorf("the device %s is not available: libtorch sees %d GPUs", o.Device, gpus)
		}
	}
	return Device("cuda:" + strconv.Itoa(index)), nil
}
