package torch_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

func TestOperators(t *testing.T) {
	torchtest.Run(t, func() error {
		x := torch.FromFloats([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
		top, _ := x.TopK(1)
		for name, c := range map[string]struct {
			got  *torch.Tensor
			want []float32
		}{
			"matmul":         {torch.Call("matmul", x, x.T()), []float32{14, 32, 32, 77}},
			"numbers":        {x.Mul(2).Add(0.5).Sum(), []float32{45}},
			"dimension":      {x.Mean(1), []float32{2, 5}},
			"strided read":   {x.T(), []float32{1, 4, 2, 5, 3, 6}},
			"keyword":        {torch.Call("add.Tensor", x, x, -2).Rows([]int{1}), []float32{-4, -5, -6}},
			"optional list":  {torch.Call("index.Tensor", x, []*torch.Tensor{nil, torch.FromInts([]int{2})}), []float32{3, 6}},
			"list result":    {torch.Cat(1, x.Split(1, 1, 2)[1], top), []float32{2, 3, 3, 5, 6, 6}},
			"mask":           {torch.Call("masked_fill.Scalar", x.Select(0, 0), torch.FromBools([]bool{true, false, true}), 9), []float32{9, 2, 9}},
			"half precision": {x.To(torch.BFloat16).Max(), []float32{6}},
			"cross entropy":  {torch.CrossEntropy(torch.Zeros(torch.Float32, torch.CPU, 2, 2), []int{0, 1}), []float32{1.386294}},
		} {
			torchtest.Near(t, name, c.got.Floats(), c.want, 1e-6)
		}
		return nil
	})
}

func TestMistakesAreErrors(t *testing.T) {
	torchtest.Require(t)
	for want, mistake := range map[string]func(x *torch.Tensor){
		"cannot be multiplied": func(x *torch.Tensor) { torch.Call("matmul", x, x) },
		"no_such_operator":     func(x *torch.Tensor) { torch.Call("no_such_operator", x) },
		"other is missing":     func(x *torch.Tensor) { torch.Call("add.Tensor", x) },
		"too many":             func(x *torch.Tensor) { torch.Call("relu", x, x) },
		"Expected Tensor":      func(x *torch.Tensor) { torch.Call("add.Tensor", x, "text") },
		"out of range":         func(x *torch.Tensor) { x.Rows([]int{7}) },
		"do not fill":          func(*torch.Tensor) { torch.FromInts([]int{1}, 2) },
		"inside the gradient": func(x *torch.Tensor) {
			torch.Custom([]*torch.Tensor{x.RequireGrad()},
				func() (outputs, saved []*torch.Tensor) { return []*torch.Tensor{x.Sum()}, nil },
				func(_, _ []*torch.Tensor) []*torch.Tensor { torch.Fail("inside the gradient"); return nil })[0].Backward()
		},
	} {
		before := torch.LiveTensors()
		err := torch.Run(func() error { mistake(torch.Ones(torch.Float32, torch.CPU, 2, 3)); return nil })
		if failure := new(torch.Error); !errors.As(err, &failure) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if leaked := torch.LiveTensors() - before; leaked != 0 {
			t.Errorf("%s: %d tensors leaked", want, leaked)
		}
	}
}

func TestScopesFreeWhatDoesNotLeaveThem(t *testing.T) {
	torchtest.Run(t, func() error {
		before := torch.LiveTensors()
		var kept *torch.Tensor
		view := torch.Scoped(func() *torch.Tensor {
			x := torch.FromInts([]int{1, 2, 3})
			kept = x.Add(1).Keep()
			return x.Narrow(0, 1, 2)
		})
		if live := torch.LiveTensors() - before; live != 2 || !slices.Equal(view.Ints(), []int{2, 3}) || kept.Sum().Float() != 9 {
			t.Errorf("%d tensors live, view %v", live, view.Ints())
		}
		kept.Free()
		return nil
	})
}

func TestRunIsConcurrentAndReentrant(t *testing.T) {
	torchtest.Require(t)
	var group sync.WaitGroup
	for number := range 8 {
		group.Go(func() {
			var got float64
			err := torch.Run(func() error {
				x := torch.FromInts([]int{number})
				return torch.Run(func() error { got = x.Mul(2).Float(); return nil })
			})
			if err != nil || got != float64(2*number) {
				t.Errorf("got %v, %v for %d", got, err, number)
			}
		})
	}
	group.Wait()
}

func TestRecomputeGivesTheSameGradients(t *testing.T) {
	torchtest.Run(t, func() error {
		weight, input := torch.Normal(1, 4, 4).RequireGrad(), torch.Normal(1, 8, 4)
		layer := func(inputs []*torch.Tensor) []*torch.Tensor {
			return []*torch.Tensor{torch.Call("dropout", torch.Call("matmul", inputs[0], weight).Sigmoid(), 0.5, true), inputs[0].Mul(3)}
		}
		gradient := func(apply func([]*torch.Tensor) []*torch.Tensor) []float32 {
			torch.Seed(1)
			weight.SetGrad(nil)
			apply(apply([]*torch.Tensor{input})[:1])[0].Sum().Backward()
			return append(weight.Grad().Floats(), torch.Normal(1, 1).Floats()...)
		}
		recomputed := gradient(func(inputs []*torch.Tensor) []*torch.Tensor { return torch.Recompute(inputs, layer) })
		torchtest.Near(t, "gradient and next random number", recomputed, gradient(layer), 0)
		torch.NoGrad(func() {
			if weight.Mul(2).RequiresGrad() {
				t.Error("NoGrad recorded an operation")
			}
		})
		return nil
	})
}

func TestOptions(t *testing.T) {
	for _, bad := range []torch.Options{{Device: "gpu"}, {Device: "cuda:x"}, {DType: "int4"}, {Threads: -1}} {
		if bad.Check() == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
	torchtest.Require(t)
	if _, err := (torch.Options{Device: "cuda:99"}).Apply(); err == nil || !strings.Contains(err.Error(), "not available") {
		t.Errorf("got %v for a GPU that is not there", err)
	}
}

func TestInspect(t *testing.T) {
	for _, c := range []struct{ root, given, minor, want string }{
		{".", ".", "11", "2.11.0"},
		{".", "lib", "11", "2.11.0"},
		{"lib/python3.12/site-packages/torch", ".", "9", "2.9.0"},
		{".", ".", "1", "2.7 or later"},
		{".", ".", "", "headers"},
		{"elsewhere", ".", "11", "no libtorch"},
	} {
		folder := filepath.Join(t.TempDir(), "my [torch]")
		header := "#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR " + c.minor + "\n#define TORCH_VERSION_PATCH 0\n"
		for _, name := range []string{"lib/libtorch_cpu.so", "lib/libtorch_cpu.dylib", "include/torch/headeronly/version.h"} {
			path := filepath.Join(folder, c.root, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(header), 0o666)); err != nil {
				t.Fatal(err)
			}
		}
		installation, err := torch.Inspect(filepath.Join(folder, c.given))
		if err == nil && installation.Version != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %+v, %v", c, installation, err)
		}
	}
}
