// Package torch runs libtorch from Go, through a small C++ bridge that is
// compiled on the user's machine and loaded on first use.
//
// All tensor work happens inside Run, on one locked goroutine: libtorch keeps
// its gradient mode and its OpenMP team per thread. Operations return no error.
// A failure unwinds to Run, which returns it.
//
// A tensor belongs to the innermost Scope (or Run) in which it was made, and
// is freed when that ends, unless Scoped returns it or Keep takes it out.
package torch

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/ebitengine/purego"
)

// bridge holds the addresses of the functions in bridge.cpp.
var bridge struct {
	start, isComputeThread, message, find, call, describe, share, free uintptr
}

var (
	starting sync.Mutex
	jobs     chan func() // nil until the runtime has started
)

// An Error is a failure inside Run: libtorch refused an operation, or Fail was called.
type Error struct{ cause error }

func (e *Error) Error() string { return e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// Fail ends the enclosing Run with an error. The format is that of fmt.Errorf.
func Fail(format string, arguments ...any) {
	panic(&Error{fmt.Errorf(format, arguments...)})
}

// Run calls job on the compute goroutine, in a scope of its own, and waits for
// it. It is safe for concurrent use, and a job may itself call Run; but a job
// must not wait for another goroutine that calls Run.
func Run(job func() error) error {
	if err := start(installedBridge); err != nil {
		return err
	}
	if inside, _, _ := purego.SyscallN(bridge.isComputeThread); inside != 0 {
		return guard(job)
	}
	var err error
	finished := make(chan any)
	jobs <- func() {
		// A fault of the program, unlike an Error, goes on as a panic in the caller.
		defer func() {
			if fault := recover(); fault != nil {
				finished <- fmt.Sprintf("%v\n\n%s", fault, debug.Stack())
			}
			close(finished)
		}()
		err = guard(job)
	}
	if fault := <-finished; fault != nil {
		panic(fault)
	}
	return err
}

func guard(job func() error) (err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *Error:
			err = fault
		default:
			panic(fault)
		}
	}()
	Scope(func() { err = job() })
	return err
}

func installedBridge() (string, error) {
	installation, err := Installed()
	if err != nil {
		return "", err
	}
	return installation.build(context.Background(), "bridge", os.Stderr)
}

// start loads the bridge and starts the compute goroutine, once.
func start(locate func() (string, error)) error {
	starting.Lock()
	defer starting.Unlock()
	if jobs != nil {
		return nil
	}
	path, err := locate()
	if err != nil {
		return err
	}
	queue, loaded := make(chan func()), make(chan error)
	go func() {
		runtime.LockOSThread()
		err := load(path)
		if loaded <- err; err != nil {
			return
		}
		for job := range queue {
			job()
		}
	}()
	if err := <-loaded; err != nil {
		return fmt.Errorf("cannot load the tensor runtime: %w", err)
	}
	jobs = queue
	return nil
}

func load(path string) error {
	library, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	for name, address := range map[string]*uintptr{
		"start": &bridge.start, "is_compute_thread": &bridge.isComputeThread, "error": &bridge.message, "find": &bridge.find,
		"call": &bridge.call, "describe": &bridge.describe, "share": &bridge.share, "free": &bridge.free,
	} {
		if *address, err = purego.Dlsym(library, "textsql_"+name); err != nil {
			return err
		}
	}
	purego.SyscallN(bridge.start, purego.NewCallback(runBackward), purego.NewCallback(releaseBackward))
	return guard(func() error {
		// Go knows a container's CPU limit; libtorch does not.
		SetThreads(min(Threads(), runtime.GOMAXPROCS(0)))
		return nil
	})
}

// Threads returns the number of threads that an operation on the CPU may use.
func Threads() int { return CallInt("textsql::threads") }

// SetThreads sets the number of threads that an operation on the CPU may use.
func SetThreads(count int) { Do("textsql::set_threads", count) }

// Seed seeds the random numbers of every device.
func Seed(seed uint64) { Do("textsql::seed", int(seed)) }

// RandomState returns the state of a device's random number generator.
func RandomState(device Device) *Tensor { return Call("textsql::random_state", device) }

// SetRandomState restores what RandomState returned.
func SetRandomState(device Device, state *Tensor) { Do("textsql::set_random_state", device, state) }
