package predict

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"textsql/dataset"
	"textsql/internal/progress"
	"textsql/internal/provenance"
)

// RunOptions say where a run goes and how it was set up.
type RunOptions struct {
	Out     string `option:"out,operational" help:"the JSON Lines <file> to write"`
	Restart bool   `option:"restart,operational" help:"discard an unfinished run instead of resuming it"`
	// Provenance is stored beside Out. An unfinished run resumes only if it had
	// the same options and inputs. Dataset fills it in.
	Provenance dataset.Provenance
	// Progress gets a bar if it is a terminal and, from Dataset, notes and warnings.
	Progress io.Writer

	// declared are the structs that Provenance's options come from, if they are known.
	declared []any
}

// A Result is a finished run.
type Result struct {
	// Answers are parallel to the requests.
	Answers []Answer
	// Resumed counts the answers that an earlier, unfinished run had given.
	Resumed int
	// DryRun is the report of a dry run, which has no answers.
	DryRun string
}

// Run answers the requests, whose indexes must differ. Answers are appended to
// Out.partial as they come, from which a stopped run resumes; Out itself
// appears only when it is complete, with the answers in the requests' order.
func Run(ctx context.Context, method Method, requests []Request, options RunOptions) (*Result, error) {
	if info, err := os.Stat(options.Out); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it exists and is not a plain file", options.Out)
	}
	journal, err := openJournal(options.Out, journalHeader{journalVersion, options.Provenance, digest(requests), options.declared}, options.Restart)
	if err != nil {
		return nil, err
	}
	defer journal.close()
	pending := slices.DeleteFunc(slices.Clone(requests), func(request Request) bool {
		_, answered := journal.answers[request.Index]
		return answered
	})
	if err := answerAll(ctx, method, pending, journal, options.Progress); err != nil {
		if len(journal.answers) == 0 {
			// With nothing to keep, it would only stand in the way of corrected options.
			_ = os.Remove(journal.path)
			return nil, err
		}
		return nil, fmt.Errorf("%w\n%d of %d answers are kept in %s: run the same command to resume", err, len(journal.answers), len(requests), journal.path)
	}
	result := &Result{Resumed: len(requests) - len(pending), Answers: make([]Answer, len(requests))}
	for i, request := range requests {
		result.Answers[i] = journal.answers[request.Index].Answer
	}
	err = provenance.WriteFile(options.Out, func(out io.Writer) (dataset.Provenance, error) {
		return options.Provenance, journal.copyAnswers(out, requests)
	})
	if err != nil {
		return nil, err
	}
	return result, os.Remove(journal.path)
}

// answerAll takes answers in any order, so that a slow one holds up no other.
func answerAll(ctx context.Context, method Method, requests []Request, journal *journal, terminal io.Writer) error {
	bar := progress.New(terminal, "predicting", len(requests))
	defer bar.Close()
	pace := method.Pace()
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(max(pace.Concurrency, 1))
	for batch := range slices.Chunk(requests, max(pace.Batch, 1)) {
		group.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			answers, err := Ask(running, method, batch...)
			if err != nil {
				return err
			}
			bar.Add(len(batch))
			return journal.append(answers)
		})
	}
	return group.Wait()
}

// Ask calls a method once, and fills in what it leaves to its caller.
func Ask(ctx context.Context, method Method, requests ...Request) ([]Answer, error) {
	start := time.Now()
	answers, err := method.Answer(ctx, requests)
	if err != nil {
		return nil, err
	} else if len(answers) != len(requests) {
		return nil, fmt.Errorf("the method gave %d answers to %d questions", len(answers), len(requests))
	}
	share := time.Since(start).Seconds() / float64(len(requests))
	for i, request := range requests {
		answer := &answers[i]
		// Such a failure may be the cancellation's doing, and must not be kept as the model's.
		if answer.Error != "" && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		answer.Index, answer.DatabaseID = request.Index, request.DatabaseID
		answer.Attempts, answer.Seconds = cmp.Or(answer.Attempts, 1), cmp.Or(answer.Seconds, share)
	}
	return answers, nil
}
