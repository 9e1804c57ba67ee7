package train

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"textsql/internal/provenance"
	"textsql/model/torch"
)

// A Result says how far a run has come.
type Result struct {
	// Finished is false if the run paused at its time limit.
	Finished   bool `json:"finished"`
	Steps      int  `json:"steps"`
	TotalSteps int  `json:"total_steps"`
	// Seconds is the time spent on updates, over all sittings.
	Seconds float64 `json:"seconds"`
	// Loss is a running mean over the last twenty updates or so.
	Loss float64 `json:"loss"`
	// Validation scores the model that was kept, which is the one after ValidationStep updates.
	Validation     Metrics `json:"validation,omitempty"`
	ValidationStep int     `json:"validation_step,omitempty"`
	// Folder holds the model. It is empty in all processes but the first.
	Folder string `json:"-"`
}

// A loop is a run in progress. All processes make the same updates; the first
// one, the leader, also validates and writes.
type loop struct {
	Options
	task Task
	Description
	group     *torch.Group
	optimizer *optimizer
	folder    *runFolder // the leader's
	monitor   *monitor

	state
	notes map[int][]float32
	// budget is the most tokens of a pass with several examples.
	budget int
	best   *torch.Tensor // the parameters at the best validation; kept
}

// state is what a checkpoint holds besides tensors.
type state struct {
	Result
	LastValidated int   `json:"last_validated"`
	LogBytes      int64 `json:"log_bytes"`
}

// Fit trains a task's parameters, or goes on doing so, and writes the model to options.Out.
// The task's model is made after options.Prepare, and opened to training by options.MakeTrainable.
func Fit(ctx context.Context, task Task, options Options) (Result, error) {
	if err := options.Check(); err != nil {
		return Result{}, err
	}
	options.Hardware.DType = cmp.Or(options.Hardware.DType, "auto")
	l := &loop{Options: options, task: task, notes: map[int][]float32{}}
	err := torch.Run(func() error { return l.run(ctx) })
	return l.Result, err
}

func (l *loop) run(ctx context.Context) (err error) {
	l.Description = l.task.Describe()
	if len(l.Lengths) == 0 {
		return errors.New("there are no examples to train on")
	}
	l.budget = cmp.Or(l.PassTokens, l.FittingTokens, PassBudget(l.Weights.Device))
	l.TotalSteps = l.Epochs * l.stepsInEpoch()
	if l.MaxSteps > 0 {
		l.TotalSteps = min(l.TotalSteps, l.MaxSteps)
	}
	if l.optimizer, err = newOptimizer(slices.Concat(l.Weights.Trainable(), l.Extra), l.Options); err != nil {
		return err
	}
	defer l.optimizer.release()
	defer func() { l.best.Free() }()
	record, err := l.newRecord(ctx)
	if err != nil {
		return err
	}
	if l.group, err = torch.JoinGroup(l.Weights.Device); err != nil {
		return err
	}
	defer l.group.Leave()
	if l.group.Rank == 0 {
		if record.Base, err = provenance.Hash(ctx, l.Weights.Files...); err != nil {
			return err
		}
		if l.folder, err = openRunFolder(l.Options, record); err != nil {
			return err
		}
		defer l.folder.close()
		if err := l.resume(); err != nil {
			return err
		}
	}
	l.followLeader(record.Identity)
	if l.Finished {
		return nil
	}
	return l.train(ctx)
}

func (l *loop) stepsInEpoch() int { return (len(l.Lengths) + l.BatchSize - 1) / l.BatchSize }

// followLeader gives every process the leader's state, so that only the leader needs the folder.
func (l *loop) followLeader(identity map[string]string) {
	if l.group.Size == 1 {
		return
	}
	type shared struct {
		State    state
		Notes    map[int][]float32
		Identity string
	}
	own := shared{l.state, l.notes, fmt.Sprint(identity)}
	leader := exchange(l.group, own)[0]
	if leader.Identity != own.Identity {
		torch.Fail("process %d has other options or examples than the first", l.group.Rank)
	}
	if l.group.Rank != 0 {
		l.state, l.Folder = leader.State, ""
		maps.Copy(l.notes, leader.Notes)
	}
	for _, tensor := range append([]*torch.Tensor{l.optimizer.firstMoment, l.optimizer.secondMoment}, l.optimizer.values...) {
		l.group.Broadcast(tensor)
	}
}

// exchange returns every process's value, by rank.
func exchange[T any](group *torch.Group, value T) []T {
	if group.Size == 1 {
		return []T{value}
	}
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(value)
	values := make([]T, group.Size)
	for rank, message := range group.Gather(buffer.Bytes()) {
		err = errors.Join(err, gob.NewDecoder(bytes.NewReader(message)).Decode(&values[rank]))
	}
	if err != nil {
		torch.Fail("cannot exchange results between processes: %w", err)
	}
	return values
}

func (l *loop) train(ctx context.Context) error {
	if l.folder != nil {
		l.monitor = newMonitor(l.Progress, l.Result, l.Weights.Placement)
		defer l.monitor.close()
	}
	// Whatever goes wrong in an update does so before the parameters change, so the run can be saved as it stands.
	first := l.Steps
	if err := torch.Run(func() error { return l.iterate(ctx) }); err != nil {
		if l.Steps > first {
			err = errors.Join(err, l.checkpoint())
		}
		return err
	}
	l.Finished = l.Steps == l.TotalSteps
	if l.folder == nil {
		return nil
	}
	save := func(folder string) error { return l.task.Save(ctx, folder) }
	if !l.Finished {
		l.Folder = filepath.Join(l.Out, snapshotFolder)
		return errors.Join(l.checkpoint(), l.folder.snapshot(save))
	}
	if l.best != nil {
		l.optimizer.setValues(l.best)
	}
	l.Folder = l.Out
	if err := l.folder.finish(save, l.Result); err != nil {
		// Room on the disk may be all that is lacking, and then the work need not be lost.
		l.Finished = false
		return errors.Join(err, l.checkpoint())
	}
	return nil
}

func (l *loop) iterate(ctx context.Context) error {
	started, saved := time.Now(), time.Now()
	var plan [][]int
	for paused := false; ; {
		if err := l.validateIfDue(ctx); err != nil || paused || l.Steps == l.TotalSteps {
			return err
		}
		if time.Since(saved) >= cmp.Or(l.CheckpointEvery, 5*time.Minute) {
			if err := l.checkpoint(); err != nil {
				return err
			}
			saved = time.Now()
		}
		epoch, place := l.Steps/l.stepsInEpoch(), l.Steps%l.stepsInEpoch()
		if plan == nil || place == 0 {
			plan = epochPlan(l.Options, l.Lengths, epoch)
		}
		u := &Update{Step: l.Steps, Epoch: epoch, Seen: epoch * len(l.Lengths), Examples: plan[place], seed: l.Seed, Notes: l.notes, NewNotes: map[int][]float32{}}
		for _, earlier := range plan[:place] {
			u.Seen += len(earlier)
		}
		err := torch.Run(func() (err error) {
			paused, err = l.step(ctx, u, started)
			return err
		})
		if err != nil {
			return err
		}
	}
}

// A contribution is one process's part of an update, less the gradient.
type contribution struct {
	Metrics   Metrics
	Notes     map[int][]float32
	OutOfTime bool
}

func (l *loop) step(ctx context.Context, u *Update, started time.Time) (outOfTime bool, err error) {
	began := time.Now()
	own, err := l.accumulate(ctx, u)
	if err != nil {
		return false, err
	}
	l.group.Sum(l.optimizer.gradient)
	metrics := Metrics{}
	parts := exchange(l.group, contribution{own, u.NewNotes, l.TimeLimit > 0 && time.Since(started) >= l.TimeLimit})
	for _, part := range parts {
		metrics.add(part.Metrics)
		outOfTime = outOfTime || part.OutOfTime
	}
	rate, norm := l.rate(u.Step, l.TotalSteps), l.optimizer.gradientNorm()
	if !finite(metrics["loss"] + norm) {
		return false, fmt.Errorf("training diverged at step %d (loss %g, gradient norm %g): start again with a lower learning rate", u.Step+1, metrics["loss"], norm)
	}
	l.optimizer.apply(u.Step, rate, norm)
	for _, part := range parts {
		maps.Copy(l.notes, part.Notes)
	}
	l.Steps++
	l.Seconds += time.Since(began).Seconds()
	l.Loss += (metrics["loss"] - l.Loss) / float64(min(l.Steps, 20))
	if l.folder == nil {
		return outOfTime, nil
	}
	l.monitor.stepped(l.Result)
	metrics.add(Metrics{"epoch": float64(u.Epoch + 1), "learning_rate": rate, "gradient_norm": norm, "seconds": l.Seconds})
	return outOfTime, l.log(metrics)
}

func (l *loop) validateIfDue(ctx context.Context) error {
	due := l.Steps%cmp.Or(l.ValidateEvery, l.stepsInEpoch()) == 0 || l.Steps == l.TotalSteps
	if !due || l.Steps == l.LastValidated || l.folder == nil {
		return nil
	}
	var metrics Metrics
	err := torch.Run(func() (err error) {
		torch.NoGrad(func() { metrics, err = l.task.Validate(ctx) })
		return err
	})
	if err != nil || len(metrics) == 0 {
		return err
	}
	if _, known := metrics[l.KeepBest]; !known && l.KeepBest != "" {
		return fmt.Errorf("no validation metric is named %s: there are %v", l.KeepBest, slices.Sorted(maps.Keys(metrics)))
	}
	// A metric that is undefined on these examples has no place in JSON.
	maps.DeleteFunc(metrics, func(_ string, value float64) bool { return !finite(value) })
	if l.improves(metrics) {
		l.Validation, l.ValidationStep = metrics, l.Steps
		if l.KeepBest != "" {
			l.best.Free()
			l.best = l.optimizer.copyValues().Keep()
		}
	}
	l.LastValidated = l.Steps
	l.monitor.validated(l.Steps, metrics)
	logged := Metrics{}
	for name, value := range metrics {
		logged["validation_"+name] = value
	}
	return l.log(logged)
}

// improves lets the later model win a tie.
func (l *loop) improves(metrics Metrics) bool {
	old, hadOld := l.Validation[l.KeepBest]
	value, hasValue := metrics[l.KeepBest]
	if strings.HasSuffix(l.KeepBest, "loss") {
		old, value = -old, -value
	}
	return !hadOld || hasValue && value >= old
}

func (l *loop) log(metrics Metrics) error {
	metrics["step"] = float64(l.Steps)
	written, err := l.folder.log(metrics)
	l.LogBytes += written
	return err
}

func (m Metrics) add(other Metrics) {
	for name, value := range other {
		m[name] += value
	}
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
