package train

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// A childJob is a counting run in a process of its own.
type childJob struct {
	Out     string
	Dropout float64
	// KillAt, unless 0, is the step in which the process is killed.
	KillAt int
}

const childVariable = "TEXTSQL_TEST_CHILD_JOB"

func (j childJob) options(t testing.TB) Options {
	options := countingOptions(t)
	options.Out, options.LoRADropout, options.CheckpointEvery = j.Out, j.Dropout, time.Nanosecond
	return options
}

// command runs the job in this test binary, by way of the given test, which must begin with runChild.
func (j childJob) command(t *testing.T, variables ...string) *exec.Cmd {
	job, err := json.Marshal(j)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=5m")
	command.Env = append(append(os.Environ(), variables...), childVariable+"="+string(job))
	return command
}

// runChild does the job, and reports true, if this process was started for one.
func runChild(t *testing.T) bool {
	var job childJob
	if json.Unmarshal([]byte(os.Getenv(childVariable)), &job) != nil {
		return false
	}
	mustCount(t, job.options(t), func(c *countingTask) {
		c.beforePass = func(u *Update) {
			if job.KillAt > 0 && u.Step == job.KillAt {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}
		}
	})
	return true
}

func TestARunKilledAtAnyMomentResumesToTheSameResult(t *testing.T) {
	if runChild(t) {
		return
	}
	straight, killed := childJob{Out: t.TempDir(), Dropout: 0.1}, childJob{Out: t.TempDir(), Dropout: 0.1}
	mustCount(t, straight.options(t), nil)
	// Each sitting is killed as soon as the log grows: in an update, a validation, a checkpoint or the final saving.
	logSize := func() int64 {
		if info, err := os.Stat(filepath.Join(killed.Out, metricsFile)); err == nil {
			return info.Size()
		}
		return 0
	}
	whole, err := os.Stat(filepath.Join(straight.Out, metricsFile))
	if err != nil {
		t.Fatal(err)
	}
	for _, share := range []float64{0.01, 0.3, 0.6, 0.95} {
		command := killed.command(t)
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); float64(logSize()) < share*float64(whole.Size()) && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	if logSize() == 0 {
		t.Fatal("the killed processes made no progress")
	}
	mustCount(t, killed.options(t), nil)
	sameRun(t, killed.Out, straight.Out)
}

// runRanks runs one process for each job, as a launcher would, and returns what each printed and how it ended.
func runRanks(t *testing.T, jobs ...childJob) (outputs []bytes.Buffer, failures []error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	loopback := "lo"
	if runtime.GOOS == "darwin" {
		loopback = "lo0"
	}
	outputs = make([]bytes.Buffer, len(jobs))
	var commands []*exec.Cmd
	for rank, job := range jobs {
		command := job.command(t, "RANK="+strconv.Itoa(rank), "WORLD_SIZE="+strconv.Itoa(len(jobs)),
			"MASTER_ADDR=127.0.0.1", "MASTER_PORT="+strconv.Itoa(port), "GLOO_SOCKET_IFNAME="+loopback)
		command.Stdout, command.Stderr = &outputs[rank], &outputs[rank]
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		commands = append(commands, command)
	}
	for _, command := range commands {
		failures = append(failures, command.Wait())
	}
	return outputs, failures
}

func TestTwoProcessesEqualOneAndSurviveADeath(t *testing.T) {
	if runChild(t) {
		return
	}
	alone, leader := childJob{Out: t.TempDir()}, childJob{Out: t.TempDir()}
	mustCount(t, alone.options(t), nil)
	// The follower has a folder of its own, as on a machine that shares no disk.
	follower := childJob{Out: t.TempDir(), KillAt: 5}
	outputs, failures := runRanks(t, leader, follower)
	if failures[0] == nil || !strings.Contains(outputs[0].String(), "another process of the job has stopped") {
		t.Fatalf("after a peer's death the leader ended with %v:\n%s\n%s", failures[0], &outputs[0], &outputs[1])
	}
	follower.KillAt = 0
	if outputs, failures = runRanks(t, leader, follower); failures[0] != nil || failures[1] != nil {
		t.Fatalf("%v:\n%s\n%s", failures, &outputs[0], &outputs[1])
	}
	torchtest.Near(t, "parameters", trainedValues(t, leader.Out), trainedValues(t, alone.Out), 1e-4)
	got, want := loggedMetrics(t, leader.Out), loggedMetrics(t, alone.Out)
	for _, name := range []string{"loss", "gradient_norm", "examples"} {
		column := func(lines []Metrics) (values []float32) {
			for _, line := range lines {
				values = append(values, float32(line[name]))
			}
			return values
		}
		torchtest.Near(t, name, column(got), column(want), 1e-4)
	}
}

func TestAnIncompleteLaunchIsExplained(t *testing.T) {
	options := countingOptions(t)
	t.Setenv("SLURM_STEP_NUM_TASKS", "2")
	t.Setenv("MASTER_ADDR", "")
	for rank, want := range map[string]string{"2": "below the size", "1": "MASTER_ADDR"} {
		t.Setenv("SLURM_PROCID", rank)
		if _, err := count(t.Context(), options, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestMemoryIsFlatOver500Steps(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the resident size is read from /proc")
	}
	options := countingOptions(t)
	options.Epochs, options.BatchSize, options.CheckpointEvery = 51, 1, 200*time.Millisecond
	tensors, megabytes := map[int]int{}, map[int]float64{}
	mustCount(t, options, func(c *countingTask) {
		c.decoder.Checkpointing = true
		c.beforePass = func(u *Update) {
			if u.Step == 100 || u.Step == 500 {
				debug.FreeOSMemory()
				var size, pages float64
				content, _ := os.ReadFile("/proc/self/statm")
				if _, err := fmt.Sscan(string(content), &size, &pages); err != nil {
					t.Error(err)
				}
				tensors[u.Step], megabytes[u.Step] = torch.LiveTensors(), pages*float64(os.Getpagesize())/1e6
			}
		}
	})
	if growth := megabytes[500] - megabytes[100]; tensors[500] != tensors[100] || growth > 3 {
		t.Errorf("tensors %v, megabytes %v", tensors, megabytes)
	}
	t.Log(megabytes)
}
