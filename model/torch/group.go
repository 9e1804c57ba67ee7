package torch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ebitengine/purego"
)

// groupTimeout is how long a process waits for a silent peer. It must outlast
// a validation. A peer whose process has died is noticed at once.
const groupTimeout = 30 * time.Minute

// A Group is the processes that a launcher has started for one job. All must
// call its methods in the same order, inside Run. A lone process is a group of one.
type Group struct {
	Rank, Size int
}

// launch is what a launcher's variables say.
type launch struct {
	Group
	host string
	port int
}

// readLaunch reads torchrun's variables, or else those of a step of Slurm's srun. A batch
// script's own process has SLURM_NTASKS too, but is alone, so that is not the one to read.
func readLaunch() (l launch, err error) {
	size, rank := os.Getenv("WORLD_SIZE"), cmp.Or(os.Getenv("RANK"), os.Getenv("SLURM_PROCID"))
	size = cmp.Or(size, os.Getenv("SLURM_STEP_NUM_TASKS"), "1")
	if size == "1" {
		return launch{Group: Group{0, 1}}, nil
	}
	var sizeErr, rankErr error
	l.Size, sizeErr = strconv.Atoi(size)
	l.Rank, rankErr = strconv.Atoi(rank)
	if sizeErr != nil || rankErr != nil || l.Rank < 0 || l.Rank >= l.Size {
		return l, fmt.Errorf("RANK is %q and WORLD_SIZE is %q: the rank must be a number from 0 to below the size", rank, size)
	}
	l.host = os.Getenv("MASTER_ADDR")
	if l.host == "" {
		return l, fmt.Errorf("this is one of %d processes, but MASTER_ADDR does not name the first one's machine", l.Size)
	}
	port, err := strconv.ParseUint(cmp.Or(os.Getenv("MASTER_PORT"), "29500"), 10, 16)
	if l.port = int(port); err != nil {
		return l, fmt.Errorf("MASTER_PORT is not a port: %w", err)
	}
	return l, nil
}

// Leads reports whether this process is alone, or the first of its job.
func Leads() bool {
	l, err := readLaunch()
	return err != nil || l.Rank == 0
}

// JoinGroup meets the other processes, if there are any: over NCCL for tensors
// on a GPU, and otherwise over Gloo.
func JoinGroup(device Device) (*Group, error) {
	l, err := readLaunch()
	if err != nil || l.Size == 1 {
		return &l.Group, err
	}
	library, err := buildGroup(device)
	if err != nil {
		return nil, err
	}
	// Torchrun runs the meeting point itself, and keeps it when it restarts the processes.
	serve := l.Rank == 0 && os.Getenv("TORCHELASTIC_USE_AGENT_STORE") != "True"
	prefix := "textsql/" + os.Getenv("TORCHELASTIC_RESTART_COUNT")
	network, _, _ := strings.Cut(os.Getenv("GLOO_SOCKET_IFNAME"), ",")
	err = Run(func() error {
		_, err := purego.Dlopen(library, purego.RTLD_LAZY|purego.RTLD_LOCAL)
		if err == nil {
			Do("textsql_group::join", l.host, l.port, serve, prefix, l.Rank, l.Size, network, int(groupTimeout.Seconds()))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot meet the other processes at %s port %d: %w", l.host, l.port, err)
	}
	return &l.Group, nil
}

func buildGroup(device Device) (string, error) {
	installation, err := Installed()
	if err != nil {
		return "", err
	}
	gloo, err := glooFlags(installation)
	if err != nil {
		return "", err
	}
	if device != CPU {
		library, err := installation.build(context.Background(), "group", os.Stderr, ncclFlags(installation, gloo)...)
		if err == nil {
			return library, nil
		}
		fmt.Fprintf(os.Stderr, "warning: using Gloo, which is slower between GPUs, because NCCL is not at hand: %v\n", err)
	}
	return installation.build(context.Background(), "group", os.Stderr, gloo...)
}

func glooFlags(installation Installation) ([]string, error) {
	cache, err := cacheFolder()
	if err != nil {
		return nil, err
	}
	// See the notes on missing headers in group.cpp.
	headers := filepath.Join(cache, "include")
	for _, name := range []string{
		"gloo/algorithm.h", "gloo/context.h", "gloo/common/error.h", "gloo/rendezvous/store.h", "gloo/transport/device.h", "nv/target",
	} {
		path := filepath.Join(headers, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666)); err != nil {
			return nil, err
		}
	}
	return []string{"-I", headers, "-isystem", filepath.Join(installation.Root, "include/torch/csrc/api/include"), "-O0"}, nil
}

// ncclFlags finds CUDA's and NCCL's headers, which come with PyTorch's wheels, with conda's packages or with the toolkit.
func ncclFlags(installation Installation, gloo []string) []string {
	flags := slices.Concat(gloo, []string{"-DUSE_C10D_NCCL", "-ltorch_cuda", "-lc10_cuda"})
	for _, pattern := range []string{
		filepath.Join(installation.Root, "../nvidia/*/include"), filepath.Join(installation.Root, "targets/*/include"),
		filepath.Join(cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda"), "include"),
		// NVIDIA's wheels lack the folder crt, which Triton's has.
		filepath.Join(installation.Root, "../triton/backends/nvidia/include"),
	} {
		folders, _ := filepath.Glob(pattern)
		for _, folder := range folders {
			flags = append(flags, "-isystem", folder)
		}
	}
	return flags
}

func (g *Group) collective(name string, tensor *Tensor) {
	if g.Size == 1 {
		return
	}
	if err := Run(func() error { Do("textsql_group::"+name, tensor); return nil }); err != nil {
		Fail("another process of the job has stopped; start all again to resume (%w)", err)
	}
}

// Sum replaces a contiguous tensor with its sum over all processes.
func (g *Group) Sum(tensor *Tensor) { g.collective("sum", tensor) }

// Broadcast replaces a contiguous tensor with the first process's.
func (g *Group) Broadcast(tensor *Tensor) { g.collective("broadcast", tensor) }

// Gather returns every process's message, by rank.
func (g *Group) Gather(message []byte) (messages [][]byte) {
	Scope(func() {
		lengths := make([]int, g.Size)
		lengths[g.Rank] = len(message)
		summed := FromInts(lengths)
		g.Sum(summed)
		lengths = summed.Ints()
		// Each process fills its own part of a row of zeros, so the sum is all the parts.
		all := Zeros(Uint8, CPU, int(summed.Sum().Float()))
		parts := all.Split(0, lengths...)
		copy(parts[g.Rank].Memory(), message)
		g.Sum(all)
		for _, part := range parts {
			messages = append(messages, slices.Clone(part.Memory()))
		}
	})
	return messages
}

// Leave closes the connections to the other processes.
func (g *Group) Leave() {
	if g.Size > 1 {
		Do("textsql_group::leave")
	}
}
