package predict

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"textsql/dataset"
)

// scripted answers each question with its own index, after calling before.
type scripted struct {
	Lexical
	pace   Pace
	before func(Request) error
}

func (s scripted) Pace() Pace { return s.pace }

func (s scripted) Answer(_ context.Context, requests []Request) ([]Answer, error) {
	answers := make([]Answer, len(requests))
	for i, request := range requests {
		if err := s.before(request); err != nil {
			return nil, err
		}
		answers[i].SQL, answers[i].PromptTokens = fmt.Sprint("SELECT ", request.Index), 2
	}
	return answers, nil
}

func numbered(count int) []Request {
	requests := make([]Request, count)
	for i := range requests {
		requests[i].Example = dataset.Example{Index: 10 * i, DatabaseID: "d"}
	}
	return requests
}

func failingAt(index int) scripted {
	return scripted{pace: Pace{Batch: 2}, before: func(request Request) error {
		if request.Index == index {
			return errors.New("down")
		}
		return nil
	}}
}

func TestASlowAnswerHoldsUpNoOther(t *testing.T) {
	requests, last := numbered(50), make(chan struct{})
	method := scripted{pace: Pace{Concurrency: 2}, before: func(request Request) error {
		switch request.Index {
		case 0:
			<-last
		case 490:
			close(last)
		}
		return nil
	}}
	result, err := Run(t.Context(), method, requests, RunOptions{Out: filepath.Join(t.TempDir(), "out.jsonl")})
	if err != nil {
		t.Fatal(err)
	}
	for i, answer := range result.Answers {
		if answer.Index != 10*i || answer.SQL != fmt.Sprint("SELECT ", 10*i) || answer.Attempts != 1 || answer.DatabaseID != "d" {
			t.Errorf("answer %d is %+v", i, answer)
		}
	}
}

func TestARunResumesFromAJournalCutAnywhere(t *testing.T) {
	options, requests := RunOptions{Out: filepath.Join(t.TempDir(), "out.jsonl")}, numbered(5)
	if _, err := Run(t.Context(), failingAt(40), requests, options); err == nil {
		t.Fatal("the failure was lost")
	}
	if _, err := os.Stat(options.Out); err == nil {
		t.Fatal("an unfinished run left an output")
	}
	journal, err := os.ReadFile(options.Out + journalSuffix)
	if err != nil {
		t.Fatal(err)
	}
	for cut := len(journal); cut >= 0; cut -= 17 {
		if err := os.WriteFile(options.Out+journalSuffix, journal[:cut], 0o666); err != nil {
			t.Fatal(err)
		}
		var asked atomic.Int32
		result, err := Run(t.Context(), scripted{before: func(Request) error { asked.Add(1); return nil }}, requests, options)
		if err != nil {
			t.Fatal(err)
		}
		kept := max(0, strings.Count(string(journal[:cut]), "\n")-1)
		written, _ := os.ReadFile(options.Out)
		if result.Resumed != kept || int(asked.Load()) != 5-kept || result.Answers[0].PromptTokens != 2 || strings.Count(string(written), `"sql":"SELECT`) != 5 {
			t.Errorf("cut at %d: %d resumed, %d asked, wrote %s", cut, result.Resumed, asked.Load(), written)
		}
		if _, err := os.Stat(options.Out + journalSuffix); err == nil {
			t.Error("a finished run left its journal")
		}
	}
}

func TestOtherQuestionsNeedARestart(t *testing.T) {
	options, requests := RunOptions{Out: filepath.Join(t.TempDir(), "out.jsonl")}, numbered(5)
	if _, err := Run(t.Context(), failingAt(40), requests, options); err == nil {
		t.Fatal("the failure was lost")
	}
	requests[1].Question = "another"
	if _, err := Run(t.Context(), failingAt(-1), requests, options); err == nil || !strings.Contains(err.Error(), "other questions") {
		t.Errorf("got %v", err)
	}
	options.Restart = true
	if result, err := Run(t.Context(), failingAt(-1), requests, options); err != nil || result.Resumed != 0 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestARunResumesAfterAnUpgrade(t *testing.T) {
	options, requests := RunOptions{Out: filepath.Join(t.TempDir(), "out.jsonl")}, numbered(5)
	options.Provenance.Version = "1.0"
	if _, err := Run(t.Context(), failingAt(40), requests, options); err == nil {
		t.Fatal("the failure was lost")
	}
	options.Provenance.Version = "1.1"
	if result, err := Run(t.Context(), failingAt(-1), requests, options); err != nil || result.Resumed != 4 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestASecondRunOnOneFileIsRefused(t *testing.T) {
	options := RunOptions{Out: filepath.Join(t.TempDir(), "out.jsonl")}
	var second error
	method := scripted{before: func(Request) error {
		_, second = Run(t.Context(), Lexical{}, nil, options)
		return nil
	}}
	if _, err := Run(t.Context(), method, numbered(1), options); err != nil || second == nil || !strings.Contains(second.Error(), "another run") {
		t.Errorf("first %v, second %v", err, second)
	}
}
