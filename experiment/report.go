package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"textsql/evaluate"
	"textsql/internal/atomicfile"
	"textsql/internal/version"
	"textsql/predict"
	"textsql/reports"
)

// A reportState remembers what the report was made from, and what it said.
type reportState struct {
	FormatVersion int `json:"format_version"`
	// Inputs and Output are digests.
	Inputs   string   `json:"inputs"`
	Output   string   `json:"output"`
	Tables   string   `json:"tables"`
	Problems []string `json:"problems,omitempty"`
}

func (c *cell) failure() string {
	for _, s := range c.steps {
		if s.failure != "" {
			return s.failure
		}
	}
	return ""
}

// report writes the runs and the report, unless they are up to date.
func (r *runner) report(ctx context.Context) error {
	inputs, err := json.Marshal([]any{version.Version, r.title, r.tables, r.figures, r.reported})
	if err != nil {
		return err
	}
	parts := []string{string(inputs)}
	for _, cell := range r.cells {
		parts = append(parts, cell.name(), cell.failure())
		for _, s := range cell.steps {
			parts = append(parts, s.name, s.state.Output)
		}
	}
	path := filepath.Join(r.Out, stepsFolder, reportStep+".json")
	outputs := []string{filepath.Join(r.Out, runsFolder), filepath.Join(r.Out, reportFolder)}
	var remembered reportState
	if content, err := os.ReadFile(path); err != nil || json.Unmarshal(content, &remembered) != nil {
		remembered = reportState{}
	}
	output, err := digestOf(ctx, outputs...)
	if err != nil || remembered.FormatVersion != formatVersion || remembered.Inputs != digestOfText(parts) || remembered.Output != output {
		fmt.Fprintln(r.progress, reportStep)
		r.result.Ran++
		if remembered, err = r.writeReport(ctx); err != nil {
			return err
		}
		remembered.FormatVersion, remembered.Inputs = formatVersion, digestOfText(parts)
		if remembered.Output, err = digestOf(ctx, outputs...); err != nil {
			return err
		}
		if err := atomicfile.WriteJSON(path, remembered); err != nil {
			return err
		}
	}
	r.result.Tables, r.result.Problems = remembered.Tables, remembered.Problems
	return nil
}

func (r *runner) writeReport(ctx context.Context) (state reportState, err error) {
	entries, logs, err := r.collect()
	if err != nil {
		return state, err
	}
	for _, cell := range r.cells {
		if failure := cell.failure(); failure != "" {
			state.Problems = append(state.Problems, cell.name()+": "+failure)
		}
	}
	entries = append(slices.Clone(r.reported), entries...)
	report, shown := &reports.Report{Entries: entries}, len(r.tables)
	if len(r.tables) == 0 {
		if report, err = reports.Standard(entries, logs, reports.TableSpec{}); err != nil {
			return state, err
		}
		shown = 1
	}
	report.Title = cmp.Or(r.title, report.Title, filepath.Base(r.Out))
	for i, spec := range r.tables {
		spec.Name = cmp.Or(spec.Name, fmt.Sprint("table-", i+1))
		if table, err := spec.Build(entries); err != nil {
			state.Problems, shown = append(state.Problems, spec.Name+": "+err.Error()), shown-1
		} else {
			report.Tables = append(report.Tables, table)
		}
	}
	for i, spec := range r.figures {
		spec.Name = cmp.Or(spec.Name, fmt.Sprint("figure-", i+1))
		if figure, err := spec.Build(entries, logs); err != nil {
			state.Problems = append(state.Problems, spec.Name+": "+err.Error())
		} else {
			report.Figures = append(report.Figures, figure)
		}
	}
	var text strings.Builder
	if err := reports.WriteTables(&text, reports.Text, report.Tables[:shown]...); err != nil {
		return state, err
	}
	state.Tables = text.String()
	return state, report.WriteFolder(ctx, filepath.Join(r.Out, reportFolder))
}

// collect returns an entry for each cell, in order, and the log of each step
// that has one. It also writes each cell's run with its labels, for the report command.
func (r *runner) collect() ([]*reports.Entry, []*reports.Log, error) {
	var runs []*evaluate.Run
	for _, cell := range r.cells {
		if cell.failure() != "" {
			continue
		}
		run, err := evaluate.ReadRun(cell.step(evalStep).output())
		if err != nil {
			return nil, nil, fmt.Errorf("%w; delete %s to score it again", err, cell.step(evalStep).folder)
		}
		system := &run.Systems[0]
		system.Name, system.Labels = cell.labels[reports.LabelSystem], cell.labels
		for i := range system.Records {
			system.Records[i].System = system.Name
		}
		runs = append(runs, run)
	}
	if err := r.writeRuns(runs); err != nil {
		return nil, nil, err
	}

	logs, byStep, err := r.readLogs()
	if err != nil {
		return nil, nil, err
	}
	var entries []*reports.Entry
	measured := reports.Entries(runs...)
	for _, cell := range r.cells {
		if failure := cell.failure(); failure != "" {
			entries = append(entries, &reports.Entry{Labels: cell.labels, Failure: r.withoutFolders(failure)})
			continue
		}
		if measured[0].Values, err = cell.values(byStep); err != nil {
			return nil, nil, err
		}
		entries, measured = append(entries, measured[0]), measured[1:]
	}
	return entries, logs, nil
}

// withoutFolders shortens the paths in a message that goes into a table.
func (r *runner) withoutFolders(message string) string {
	const separator = string(filepath.Separator)
	return strings.NewReplacer(r.Out+separator, "", r.home+separator, "").Replace(message)
}

// writeRuns replaces the runs of an earlier grid, so that runs/* is always this one.
func (r *runner) writeRuns(runs []*evaluate.Run) error {
	folder := filepath.Join(r.Out, runsFolder)
	earlier, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range earlier {
		// Only an experiment labels its runs and names them so; any other is the user's.
		path := filepath.Join(folder, entry.Name())
		number, name, _ := strings.Cut(entry.Name(), "-")
		run, err := evaluate.ReadRun(path)
		if err != nil || len(run.Systems) != 1 || run.Systems[0].Labels == nil || name != runName(run) || strings.Trim(number, "0123456789") != "" {
			continue
		}
		if err := atomicfile.RemoveFiles(path, evaluate.RunFiles("")...); err != nil {
			return err
		}
	}
	// A run's folder may still hold a user's files, for which Write would refuse it.
	scratch, err := os.MkdirTemp(r.Out, ".runs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for i, run := range runs {
		name := fmt.Sprintf("%0*d-%s", len(fmt.Sprint(len(runs))), i+1, runName(run))
		if err := run.Write(scratch); err != nil {
			return err
		}
		if err := atomicfile.MoveFiles(scratch, filepath.Join(folder, name), evaluate.ManifestFile); err != nil {
			return err
		}
	}
	return os.MkdirAll(folder, 0o777)
}

func runName(run *evaluate.Run) string {
	return fmt.Sprintf("%.100s", reports.Slug((&cell{labels: run.Systems[0].Labels}).name()))
}

// readLogs labels each log as the first cell that needs its step, less the
// labels in which the cells of that system that share the step differ. Its
// data set is the one that the step learned from.
func (r *runner) readLogs() (logs []*reports.Log, byStep map[*step]*reports.Log, err error) {
	byStep = map[*step]*reports.Log{}
	for _, cell := range r.cells {
		for _, s := range cell.steps {
			if kinds[s.kind].log == "" || !s.finished {
				continue
			}
			if byStep[s] == nil {
				if byStep[s], err = reports.ReadLog(filepath.Join(s.folder, kinds[s.kind].log), maps.Clone(cell.labels)); err != nil {
					return nil, nil, err
				}
				logs = append(logs, byStep[s])
			}
			if labels := byStep[s].Labels; labels[reports.LabelSystem] == cell.labels[reports.LabelSystem] {
				maps.DeleteFunc(labels, func(label, value string) bool { return cell.labels[label] != value })
				labels[reports.LabelDataset] = s.dataset
			}
		}
	}
	return logs, byStep, nil
}

// values returns the numbers that a cell's steps recorded: train.seconds and the
// like, the last value of each field of a log, and the mean of each detail of the answers.
func (c *cell) values(logs map[*step]*reports.Log) (map[string]float64, error) {
	values := map[string]float64{}
	for _, s := range c.steps {
		if log := logs[s]; log != nil {
			for _, line := range log.Lines {
				for name, value := range line {
					values[s.kind+"."+name] = value
				}
			}
		}
		values[s.kind+".seconds"] = s.state.Seconds
	}
	made := c.step(predictStep)
	if made == nil {
		return values, nil
	}
	file, err := os.Open(made.output())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sums, counts := map[string]float64{}, map[string]float64{}
	for decoder := json.NewDecoder(file); decoder.More(); {
		var answer predict.Answer
		if err := decoder.Decode(&answer); err != nil {
			return nil, fmt.Errorf("%s: %w", made.output(), err)
		}
		for name, detail := range answer.Details {
			if number, ok := detail.(float64); ok {
				sums[name] += number
				counts[name]++
			}
		}
	}
	for name, sum := range sums {
		values[predictStep+"."+name] = sum / counts[name]
	}
	return values, nil
}
