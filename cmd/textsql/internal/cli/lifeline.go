package cli

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// A lifeline is a pipe from run to a step, to which nothing is written. The system
// closes it when run ends, even by a signal that run cannot catch.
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
	process.Env = append(process.Environ(), lifelineVariable+"=1")
	return process.Run()
}

// followLifeline kills this process's group, if it is a step, once its run has gone.
// A step resumes after a kill, and one that lingered could meet the next run in its folder.
func followLifeline() {
	if os.Getenv(lifelineVariable) == "" {
		return
	}
	os.Unsetenv(lifelineVariable)
	syscall.CloseOnExec(lifelineDescriptor)
	go func() {
		if _, err := io.Copy(io.Discard, os.NewFile(lifelineDescriptor, "lifeline")); err == nil {
			_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
		}
	}()
}
