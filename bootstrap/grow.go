package bootstrap

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/internal/progress"
	"textsql/labels"
	"textsql/methods/prompted"
	"textsql/model/llm"
	"textsql/predict"
	"textsql/retriever"
)

// A Loop is the part of a job that asks a model.
type Loop struct {
	Model     predict.LanguageModel
	Retriever *retriever.Retriever
	K         int `option:"k" short:"k" help:"the number of demonstrations"`
	Attempts  int `option:"attempts" help:"the most replies to ask for in a round until one runs"`
	Rounds    int `option:"rounds" help:"the most rounds"`
	labels.Layout
	// Report, unless nil, is told how things stand after each round, those of an earlier run included.
	Report func(Status) error
}

// modelName is recorded as the author of the model's entries.
func (l Loop) modelName() string {
	if model, named := l.Model.(interface{ Name() string }); named {
		return model.Name()
	}
	return fmt.Sprintf("%T", l.Model)
}

func (l Loop) modelIdentity() string {
	if model, known := l.Model.(interface{ Identity() string }); known {
		return model.Identity()
	}
	return l.modelName()
}

func (l Loop) promptOptions(round int) prompted.PromptOptions {
	options := prompted.DefaultPromptOptions(prompted.DialectStyle)
	options.Layout = l.Layout
	options.K = l.K
	options.Attempts = l.Attempts
	options.FirstSample = (round - 1) * l.Attempts
	return options
}

func (l Loop) report(status Status) error {
	if l.Report == nil {
		return nil
	}
	return l.Report(status)
}

// A Stop is the reason for which the loop ended.
type Stop string

// The reasons.
const (
	Complete   Stop = "no example is left to try"
	NoGain     Stop = "the last round added nothing"
	RoundLimit Stop = "the round limit is reached"
	OverBudget Stop = "the budget is spent; run the command again to go on"
)

// Grow runs the rounds of Algorithm 1. Every result is stored as it comes, so the
// same loop, started again, passes over what is done and goes on where it stopped.
func (j *Job) Grow(ctx context.Context, loop Loop) (Stop, error) {
	stop, err := j.runRounds(ctx, loop)
	if err != nil {
		return "", err
	}
	// Other jobs may have covered what this one could not.
	entries, err := j.pool.Entries(ctx)
	j.cover(entries)
	return stop, err
}

func (j *Job) runRounds(ctx context.Context, loop Loop) (Stop, error) {
	name, last := j.name(loop), Status{}
	for number := 1; number <= loop.Rounds; number++ {
		round, err := j.pool.BeginRound(ctx, name, number)
		if err != nil {
			return "", err
		}
		all, err := j.pool.Entries(ctx)
		if err != nil {
			return "", err
		}
		// An earlier run may have gone further. The job is put back to where this round began, and told of its results.
		j.cover(round.Entries)
		if number == 1 {
			last = j.Status()
			if err := loop.report(last); err != nil {
				return "", err
			}
		}
		if len(j.Pending()) == 0 {
			return Complete, nil
		}
		err = j.runRound(ctx, loop, round, number, all)
		overBudget := errors.Is(err, llm.ErrBudget)
		if err != nil && !overBudget {
			return "", err
		}
		status := j.Status()
		status.Round = number
		switch err := loop.report(status); {
		case err != nil:
			return "", err
		case overBudget:
			return OverBudget, nil
		case len(j.Pending()) == 0:
			return Complete, nil
		case status.Covered == last.Covered:
			return NoGain, nil
		}
		last = status
	}
	return RoundLimit, nil
}

// name identifies the work, so that another model or data set starts at round 1.
func (j *Job) name(loop Loop) string {
	hash := sha256.New()
	fmt.Fprintln(hash, loop.modelIdentity(), loop.Retriever.Identity(), loop.K, loop.Attempts, j.NoEvidence, j.Descriptions)
	if loop.Layout != (labels.Layout{}) {
		layout, _ := loop.promptOptions(1).ResolvedLayout() // Asking reports any fault.
		fmt.Fprintf(hash, "%q\n", []string{string(layout.Template), string(layout.SchemaFormat), string(layout.Values), layout.System})
	}
	if j.Server != nil {
		fmt.Fprintln(hash, j.Server.Dialect())
	}
	for _, key := range j.keys {
		hash.Write(key[:])
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// Requests returns the pending examples as a model is asked them.
func (j *Job) Requests(ctx context.Context) ([]predict.Request, error) {
	return predict.Requests(ctx, j.source.Catalog, j.source.Dialect, j.Pending(), j.RequestOptions)
}

func (j *Job) runRound(ctx context.Context, loop Loop, round *demopool.Round, number int, all []demopool.Entry) error {
	stored := map[demopool.Key]*demopool.Entry{}
	for i := range all {
		stored[all[i].Key()] = &all[i]
	}
	examples := j.Pending()
	requests, err := j.Requests(ctx)
	if err != nil {
		return err
	}
	var tasks []task
	var asked []predict.Request
	for i, example := range examples {
		key := demopool.KeyOf(example)
		if failure, tried := round.Failures[key]; tried {
			j.note(verdict{example: example, failure: failure})
		} else if stored[key] != nil {
			j.note(verdict{example: example, entry: stored[key]})
		} else {
			tasks = append(tasks, task{example, requests[i]})
			asked = append(asked, requests[i])
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	index, err := loop.Retriever.Index(ctx, slices.Concat(round.Entries, demopool.Seeds()))
	if err == nil {
		err = loop.Retriever.Prepare(ctx, prompted.Queries(asked...))
	}
	if err != nil {
		return err
	}
	method, err := prompted.New(loop.Model, index, j.source.Catalog, loop.promptOptions(number))
	if err != nil {
		return err
	}
	defer method.Close()
	bar := progress.New(j.Progress, fmt.Sprint("round ", number), len(tasks))
	defer bar.Close()
	return j.askAll(ctx, method, tasks, func(verdicts []verdict) error {
		var entries []demopool.Entry
		var failures []demopool.Failure
		for _, v := range verdicts {
			j.note(v)
			if v.entry != nil {
				v.entry.Author = loop.modelName()
				v.entry.Round = number
				v.entry.Hard = len(round.Entries) > 0
				entries = append(entries, *v.entry)
			} else if v.failure.Cause != TooLong { // That cost nothing, and the next run may find the server's context larger.
				failures = append(failures, v.failure)
			}
		}
		bar.Add(len(verdicts))
		// What is finished is stored even after Ctrl-C.
		return round.Record(context.WithoutCancel(ctx), entries, failures)
	})
}

// A task keeps the example whole, since its request may lack the evidence.
type task struct {
	example dataset.Example
	request predict.Request
}

// askAll works on many tasks at once. It hands store the verdicts that have come in while store last ran.
func (j *Job) askAll(ctx context.Context, method predict.Method, tasks []task, store func([]verdict) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	verdicts, verifying := make(chan verdict, len(tasks)), make(chan struct{}, runtime.GOMAXPROCS(0))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(method.Pace().Concurrency)
	var askErr, storeErr error
	go func() {
		defer close(verdicts)
		for _, task := range tasks {
			group.Go(func() error {
				if err := running.Err(); err != nil {
					return err
				}
				answers, err := predict.Ask(running, method, task.request)
				if errors.Is(err, llm.ErrTooLong) {
					verdicts <- failed(task.example, TooLong, err.Error(), "")
					return nil
				} else if err != nil {
					return err
				}
				verifying <- struct{}{}
				defer func() { <-verifying }()
				// Not under running: an answer that is paid for is judged even if another request has failed.
				v, err := j.verifyAnswer(ctx, task.example, answers[0])
				if err == nil {
					verdicts <- v
				}
				return err
			})
		}
		askErr = group.Wait()
	}()
	for first := range verdicts {
		batch := []verdict{first}
		for len(verdicts) > 0 {
			batch = append(batch, <-verdicts)
		}
		if storeErr == nil {
			if storeErr = store(batch); storeErr != nil {
				cancel()
			}
		}
	}
	return cmp.Or(storeErr, askErr)
}

func (j *Job) verifyAnswer(ctx context.Context, example dataset.Example, answer predict.Answer) (verdict, error) {
	if answer.Code == "" {
		return failed(example, NoCode, answer.Error, ""), nil
	}
	checker, err := j.verifier.open(ctx, example.DatabaseID)
	if err != nil {
		return verdict{}, err
	}
	defer checker.close()
	return checker.verify(ctx, example, answer.Code)
}
