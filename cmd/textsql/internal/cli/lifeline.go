package cli

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// A lifeline is a pipe from run to a step, or from Python to a command, to which nothing is
// written. The system closes it when that parent ends, even by a signal that cannot be caught.
// The variable holds the pipe's descriptor.
const (
	lifelineVariable   = "TEXTSQL_LIFELINE"
	lifelineDescriptor = 3 // the first of a process's ExtraFiles
)

// runOnLifeline runs a step's process, which ends if this one does.
func runOnLifeline(process *exec.Cmd) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	defer ours.Close()
	process.ExtraFiles = []*os.File{theirs}
	process.Env = append(process.Environ(), lifelineVariable+"="+strconv.Itoa(lifelineDescriptor))
	return process.Run()
}

// followLifeline kills this process's group, if it has a lifeline, once its parent has gone.
// A step resumes after a kill, and one that lingered could meet the next run in its folder.
func followLifeline() {
	descriptor, err := strconv.Atoi(os.Getenv(lifelineVariable))
	if err != nil {
		return
	}
	os.Unsetenv(lifelineVariable)
	syscall.CloseOnExec(descriptor)
	go func() {
		if _, err := io.Copy(io.Discard, os.NewFile(uintptr(descriptor), "lifeline")); err == nil {
			_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
		}
	}()
}
