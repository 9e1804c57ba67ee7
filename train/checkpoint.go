package train

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"textsql/model"
	"textsql/model/torch"
)

// checkpoint saves the run in one file, which replaces the last one whole or not at all.
func (l *loop) checkpoint() error {
	if l.folder == nil {
		return nil
	}
	// The log must reach the disk first, because the checkpoint says how long it is.
	if err := l.folder.logFile.Sync(); err != nil {
		return err
	}
	stateText, err := json.Marshal(l.state)
	if err != nil {
		return err
	}
	return torch.Run(func() error {
		var spans []int // an example and the length of its note, for each note
		var notes []float32
		for _, example := range slices.Sorted(maps.Keys(l.notes)) {
			spans = append(spans, example, len(l.notes[example]))
			notes = append(notes, l.notes[example]...)
		}
		tensors := []model.Parameter{
			{Name: "note_spans", Tensor: torch.FromInts(spans)}, {Name: "notes", Tensor: torch.FromFloats(notes)},
			{Name: "parameters", Tensor: l.optimizer.copyValues()},
			{Name: "first_moment", Tensor: l.optimizer.firstMoment}, {Name: "second_moment", Tensor: l.optimizer.secondMoment},
		}
		if l.best != nil {
			tensors = append(tensors, model.Parameter{Name: "best_parameters", Tensor: l.best})
		}
		return model.WriteTensors(filepath.Join(l.Out, checkpointFile), tensors, map[string]string{"state": string(stateText)})
	})
}

// resume takes up what the folder holds: a finished run, a checkpoint or nothing.
func (l *loop) resume() error {
	if result := l.folder.record.Result; result != nil {
		l.Result, l.Folder = *result, l.Out
		return nil
	}
	if err := torch.Run(l.restore); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot resume: %w; --restart starts again", err)
	}
	return l.folder.openLog(l.LogBytes)
}

func (l *loop) restore() error {
	tensors, metadata, err := model.ReadTensors(filepath.Join(l.Out, checkpointFile))
	if err != nil {
		return err
	}
	tensor := func(name string) *torch.Tensor {
		if tensors[name] == nil {
			torch.Fail("%s lacks %s", checkpointFile, name)
		}
		return tensors[name]
	}
	l.optimizer.setValues(tensor("parameters"))
	l.optimizer.firstMoment.CopyFrom(tensor("first_moment"))
	l.optimizer.secondMoment.CopyFrom(tensor("second_moment"))
	l.best = tensors["best_parameters"].Keep()
	notes, start := tensor("notes"), 0
	for span := range slices.Chunk(tensor("note_spans").Ints(), 2) {
		l.notes[span[0]] = notes.Narrow(0, start, span[1]).Floats()
		start += span[1]
	}
	return json.Unmarshal([]byte(metadata["state"]), &l.state)
}
