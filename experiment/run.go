package experiment

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gofrs/flock"

	"textsql/internal/atomicfile"
	"textsql/reports"
)

// The entries of an experiment's folder.
const (
	markerFile   = ".textsql-experiment"
	stepsFolder  = "steps"
	runsFolder   = "runs"
	reportFolder = "report"
)

// blocker returns why a step cannot run, if that is known before anything has.
func (s *step) blocker() string {
	blocker := s.obstacle
	for _, need := range s.needs {
		blocker = cmp.Or(blocker, need.blocker())
	}
	return blocker
}

// status is the word for a step in the plan.
func (p *Plan) status(s *step) string {
	waiting := func(user *step) bool { return user.migration == s && !user.finished && user.blocker() == "" }
	switch {
	case s.blocker() != "":
		return "blocked"
	case s.finished, s.kind == migrateStep && !slices.ContainsFunc(p.steps, waiting):
		return "done"
	case s.state.Seconds > 0 && s.state.Output == "":
		return "resume"
	}
	return "run"
}

// Write lists the steps and what will become of each, with their command lines if asked.
func (p *Plan) Write(writer io.Writer, commands bool) error {
	table := tabwriter.NewWriter(writer, 0, 0, 2, ' ', 0)
	counts, blockers := map[string]int{}, []string{}
	for _, s := range p.steps {
		status := p.status(s)
		counts[status]++
		if blocker := s.blocker(); blocker != "" && !slices.Contains(blockers, blocker) {
			blockers = append(blockers, blocker)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", status, s.name, s.summary)
		if commands {
			fmt.Fprintf(table, "\t\t%s\n", s.command.shown())
		}
	}
	fmt.Fprintf(table, "Cells: %d. Steps: %d to run, %d done, %d blocked. Output: %s\n",
		len(p.cells), counts["run"]+counts["resume"], counts["done"], counts["blocked"], p.Out)
	for _, blocker := range blockers {
		fmt.Fprintf(table, "blocked: %s\n", blocker)
	}
	return table.Flush()
}

// A Result is what a run of a plan has left.
type Result struct {
	// Ran counts the steps that were started, the report among them.
	Ran int
	// Problems has a line for each cell that failed, and each table or figure that could not be made.
	Problems []string
	// Tables is the experiment's tables, as text for a terminal.
	Tables string
	// Page is the path of the HTML report.
	Page string
}

// Run does the steps that are not done, then the report. A step that fails
// fails its cells and no others; the error is for what stops the whole run.
func (p *Plan) Run(ctx context.Context, progress io.Writer) (*Result, error) {
	if err := atomicfile.CheckFolder(p.Out, markerFile); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.Out, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(p.Out, markerFile))
	// An error comes from a file system without locks, as clusters have, and is no reason to stop.
	if locked, err := lock.TryLock(); err == nil && !locked {
		return nil, fmt.Errorf("another run is writing to %s", p.Out)
	}
	defer lock.Close()

	r := &runner{Plan: p, progress: progress, migrated: map[string]*step{}}
	for _, s := range p.steps {
		if s.kind == migrateStep {
			continue
		}
		if err := r.advance(ctx, s); err != nil {
			return nil, err
		}
	}
	if err := r.report(ctx); err != nil {
		return nil, err
	}
	r.result.Page = filepath.Join(p.Out, reportFolder, reports.PageFile)
	return &r.result, nil
}

type runner struct {
	*Plan
	progress io.Writer
	result   Result
	// migrated holds the last migration to each server in this run.
	migrated map[string]*step
}

// advance leaves a step either finished or with a failure.
func (r *runner) advance(ctx context.Context, s *step) error {
	for _, need := range s.needs {
		s.failure = cmp.Or(s.failure, need.failure)
	}
	// A step that it needs may have run again and made just what it made before.
	if s.failure = cmp.Or(s.failure, s.obstacle); s.failure != "" || s.upToDate() {
		s.finished = s.failure == ""
		if s.finished && s.state.Logs == "" {
			return s.save() // so that the next commit is noticed
		}
		return nil
	}
	if err := r.migrate(ctx, s); err != nil || s.failure != "" {
		return err
	}
	// Work that started from other inputs cannot be resumed.
	if !slices.Equal(s.state.Needs, s.needsNow()) && s.state.FormatVersion != 0 {
		if err := s.discard(); err != nil {
			return err
		}
	}
	s.state.Needs, s.state.Output = s.needsNow(), ""
	if err := r.execute(ctx, s); err != nil || s.failure != "" {
		return err
	}
	if paused := kinds[s.kind].paused; paused != "" {
		if _, err := os.Stat(filepath.Join(s.folder, paused)); err == nil {
			s.failure = s.kind + " has paused at its time limit: run the experiment again to go on"
			return nil
		}
	}
	var err error
	if s.state.Output, err = digestOf(ctx, s.output()); err != nil {
		s.failure = s.kind + ": " + err.Error()
		return ctx.Err()
	}
	s.finished = true
	return s.save()
}

// migrate prepares the server that a step is about to use. What a server holds
// can change behind the experiment's back, so this is never remembered between runs.
func (r *runner) migrate(ctx context.Context, user *step) error {
	s := user.migration
	if s == nil {
		return nil
	}
	server := s.command.Flags[len(s.command.Flags)-1].Value
	if r.migrated[server] != s && s.failure == "" {
		r.migrated[server] = s
		if err := r.execute(ctx, s); err != nil {
			return err
		}
	}
	user.failure = s.failure
	return nil
}

// execute runs a step's command, and keeps what it prints.
func (r *runner) execute(ctx context.Context, s *step) error {
	s.state.Command = s.command.shown()
	if err := s.save(); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(s.folder, outputFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Fprintf(r.progress, "%s  %s\n", s.name, s.summary)
	r.result.Ran++
	started, messages := time.Now(), &tail{}
	err = r.tool.Run(ctx, r.home, s.command, log, io.MultiWriter(log, r.progress, messages))
	s.state.Seconds += time.Since(started).Seconds()
	if err != nil {
		s.failure = s.kind + ": " + cmp.Or(messages.complaint(), err.Error())
	}
	return errors.Join(ctx.Err(), s.save())
}

// A tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(text []byte) (int, error) {
	const most = 8 << 10
	t.kept = append(t.kept, text...)
	t.kept = t.kept[max(0, len(t.kept)-most):]
	return len(text), nil
}

// complaint returns the first line of the tool's last error message.
func (t *tail) complaint() string {
	const prefix = "\ntextsql: "
	text := append([]byte("\n"), t.kept...)
	start := bytes.LastIndex(text, []byte(prefix))
	if start < 0 {
		return ""
	}
	line, _, _ := strings.Cut(string(text[start+len(prefix):]), "\n")
	return line
}
