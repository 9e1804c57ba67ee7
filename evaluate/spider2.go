package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/internal/progress"
)

var errNeedsGoldResults = errors.New("the rule spider2 compares with gold results, and so is only for eval on Spider 2.0")

// loadStandards reads the gold results' index, if the data set has one, and refuses what needs gold queries.
func (e *evaluation) loadStandards() (err error) {
	e.standards, err = e.source.Standards()
	switch {
	case err != nil:
		return err
	case e.standards == nil && e.Rule == Spider2:
		return options.Mistake{Err: errNeedsGoldResults}
	case e.standards != nil && (e.Rule != Spider2 || len(e.Engines) > 0 || e.Witnesses > 0 || e.Timings > 0):
		return options.Mistakef("the golds of Spider 2.0 are results and not queries, so it takes no --engine, --witnesses or --ves, and no rule but spider2")
	}
	return nil
}

func needsRunning(prediction dataset.Prediction) bool {
	return prediction.ResultFile == "" && (prediction.SQL != "" || slices.ContainsFunc(prediction.Candidates, func(sql string) bool { return sql != "" }))
}

// checkRunnable refuses, before any query runs, the SQL that has no database here.
func (e *evaluation) checkRunnable(examples []dataset.Example, systems []dataset.System) error {
	var run []dataset.Example
	for _, system := range systems {
		var ids, warehouses []string
		for i, prediction := range system.Predictions {
			switch warehouse := ingest.Warehouse(examples[i].ID); {
			case !needsRunning(prediction):
			case warehouse == "":
				run = append(run, examples[i])
			default:
				ids = append(ids, examples[i].ID)
				warehouses = append(warehouses, warehouse)
			}
		}
		if len(ids) > 0 {
			slices.Sort(warehouses)
			return fmt.Errorf("%s has SQL for %s, which textsql cannot run (%s: %s). Give each result as ID.csv, or score the others with --split sqlite",
				system.Name, strings.Join(slices.Compact(warehouses), " and "), counted(len(ids), "question"), shorten(strings.Join(ids, ", "), cellLength))
		}
	}
	return e.checkDatabases(run)
}

// judgeResults fills in the records of a data set whose golds are results.
func (e *evaluation) judgeResults(ctx context.Context) error {
	bar := progress.New(e.Progress, "scoring", len(e.run.Examples))
	defer bar.Close()
	var versions sync.Mutex
	return forEach(ctx, e.Workers, len(e.run.Examples), func(ctx context.Context, position int) error {
		defer bar.Add(1)
		example := e.run.Examples[position]
		judge := resultJudge{evaluation: e, standard: e.standards[example.ID]}
		if err := judge.readGolds(); err != nil {
			return err
		}
		if e.Previews && len(judge.golds) > 0 {
			example.GoldResult = newPreview(judge.golds[0].Result)
		}
		if slices.ContainsFunc(e.predictions, func(predictions []dataset.Prediction) bool { return needsRunning(predictions[position]) }) {
			database, err := e.source.OpenDatabase(ctx, example.DatabaseID)
			if err != nil {
				return err
			}
			defer database.Close()
			judge.run = func(sql string) (execution, error) { return e.judge(Spider2).run(ctx, database, sql) }
			versions.Lock()
			e.run.Provenance.Engines[string(database.Dialect())] = database.Version()
			versions.Unlock()
		}
		for s, system := range e.run.Systems {
			if err := judge.score(&system.Records[position], e.predictions[s][position]); err != nil {
				return err
			}
		}
		return nil
	})
}

// A resultJudge holds the answers to one question against its gold results.
type resultJudge struct {
	*evaluation
	standard ingest.Standard
	// golds end before the first one that the official scorer fails on, as its search does. Failure says why.
	golds   []*frame
	failure string
	run     func(sql string) (execution, error)
}

func (j *resultJudge) readGolds() error {
	j.failure = "there is no gold result"
	for _, gold := range j.standard.Results {
		header, rows, err := ingest.ReadResultFile(gold.Path)
		if err != nil {
			return fmt.Errorf("the gold result %s: %w", gold.Path, err)
		}
		if gold.Unlisted || slices.ContainsFunc(gold.Required, func(position int) bool { return position < 0 || position >= len(header) }) {
			j.failure = "the required columns do not fit " + filepath.Base(gold.Path)
			break
		}
		j.golds = append(j.golds, newFrame(header, rows))
	}
	return nil
}

func (j *resultJudge) score(record *Record, prediction dataset.Prediction) error {
	var outcome Outcome
	var err error
	if prediction.ResultFile != "" {
		outcome, err = j.checkFile(prediction.ResultFile)
	} else {
		outcome, _, err = j.checkSQL(prediction.SQL)
	}
	if err != nil {
		return err
	}
	record.Verdict = outcome.Verdict
	record.Reason = outcome.Reason
	record.Vacuous = outcome.Vacuous
	record.EX = new(outcome.Verdict == Match)
	record.AgainstResult = true
	record.explainSilence(prediction)
	if j.Previews && outcome.Result != nil {
		record.Result = newPreview(outcome.Result)
		if outcome.gold.position > 0 {
			record.Rows = &ComparedRows{outcome.gold.position, newPreview(outcome.gold.result), record.Result}
		}
	}
	if len(prediction.Candidates) == 0 {
		return nil
	}
	return record.vote(prediction.Candidates, func(sql string) (Candidate, bool, error) {
		outcome, ran, err := j.checkSQL(sql)
		return Candidate{SQL: sql, Usable: ran.result != nil, Result: ran.result}, outcome.Verdict == Match, err
	})
}

func (j *resultJudge) checkFile(path string) (Outcome, error) {
	header, rows, err := ingest.ReadResultFile(path)
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Outcome{Verdict: NoAnswer, Reason: "there is no " + filepath.Base(path)}, nil
	case unreadable:
		return Outcome{}, err
	case err != nil:
		return Outcome{Verdict: Failed, Reason: filepath.Base(path) + ": " + err.Error()}, nil //nolint:nilerr // A malformed result is a verdict.
	}
	return j.compare(newFrame(header, rows)), nil
}

func (j *resultJudge) checkSQL(sql string) (Outcome, execution, error) {
	if strings.TrimSpace(sql) == "" {
		return Outcome{Verdict: NoAnswer, Reason: noSQL}, execution{}, nil
	}
	ran, err := j.run(sql)
	if err != nil {
		return Outcome{}, ran, err
	} else if ran.failure != nil {
		return ran.failed(), ran, nil //nolint:nilerr // A query that fails is a verdict.
	}
	return j.compare(frameOf(ran.result)), ran, nil
}

// compare accepts a result that has, among any others, each required column of some gold.
func (j *resultJudge) compare(predicted *frame) Outcome {
	outcome := Outcome{Verdict: GoldError, Reason: j.failure}
	vectors := predicted.vectors(nil, j.standard.Ordered)
	for position, gold := range j.golds {
		reason := j.difference(gold, j.standard.Results[position].Required, vectors)
		// A gold with as many rows says more about what is wrong.
		nearer := outcome.gold == nil || len(outcome.gold.result.Rows) != len(predicted.Rows) && len(gold.Rows) == len(predicted.Rows)
		if reason != "" && !nearer {
			continue
		}
		outcome = Outcome{Verdict: Mismatch, Reason: reason, Result: predicted.Result, gold: &reference{execution: execution{result: gold.Result}, position: position}}
		if reason == "" {
			outcome.Verdict = Match
			outcome.Vacuous = len(gold.Rows) == 0
			break
		}
	}
	return outcome
}

func (j *resultJudge) difference(gold *frame, required []int, predicted [][]vectorCell) string {
	if rows := len(predicted[0]); rows != len(gold.Rows) {
		return fmt.Sprintf("returns %s, the gold %d", counted(rows, "row"), len(gold.Rows))
	}
	for i, wanted := range gold.vectors(required, j.standard.Ordered) {
		if !slices.ContainsFunc(predicted, func(vector []vectorCell) bool { return slices.EqualFunc(wanted, vector, vectorCell.equals) }) {
			if len(required) > 0 {
				i = required[i]
			}
			return "no column has the values of the gold's " + cmp.Or(shorten(gold.Columns[i], cellLength), fmt.Sprint("column ", i+1))
		}
	}
	return ""
}
