package evaluate

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"textsql/dataset"
	"textsql/internal/progress"
)

// A Retention says what a run of more than BatchRecords records keeps of its texts and rows.
type Retention int

// The retentions. Under all but KeepInMemory, such a run's records and examples hold only what summaries and slices need.
const (
	KeepInMemory Retention = iota
	// KeepOnDisk puts the rest in a temporary file, from which Write and WriteRecords take it.
	KeepOnDisk
	// KeepScores drops the rest.
	KeepScores
)

// BatchRecords is the most records that are scored in one go. A larger run is scored in batches.
const BatchRecords = 50_000

// scoreInBatches scores size examples at a time, and keeps of each only what the retention asks for.
func (e *evaluation) scoreInBatches(ctx context.Context, examples []dataset.Example, targets []*target, size int) error {
	var spooled *spool
	if e.Retention == KeepOnDisk {
		var err error
		if spooled, err = newSpool(len(e.run.Systems)); err != nil {
			return err
		}
	}
	count, predictions := len(examples), e.predictions
	bar := progress.New(e.Progress, "scoring", count)
	defer bar.Close()
	e.Progress, e.predictions = nil, make([][]dataset.Prediction, len(predictions))
	scores := newTally(len(e.run.Systems))
	for from, to := 0, 0; from < count; from = to {
		to = min(from+size, count)
		// A dialogue is judged as a whole.
		for to < count && examples[to].Turn > 1 {
			to++
		}
		for s := range predictions {
			e.predictions[s] = predictions[s][from:to]
		}
		if err := e.score(ctx, examples[from:to], targets); err != nil {
			return err
		}
		if err := scores.add(e.run); err != nil {
			return err
		}
		if spooled != nil {
			if err := spooled.add(e.run); err != nil {
				return fmt.Errorf("cannot keep the records in the temporary folder (set TMPDIR to another): %w", err)
			}
		}
		if e.ownsInputs {
			clear(examples[from:to])
			for _, scored := range e.predictions {
				clear(scored)
			}
		}
		bar.Add(to - from)
	}
	// The records take the place of the inputs, which only the caller can still hold.
	e.predictions = nil
	debug.FreeOSMemory()
	scores.fill(e.run)
	e.run.spool = spooled
	return nil
}

// A tally holds scores without texts. Most are alike, so each kind is kept once.
type tally struct {
	exampleKinds map[string]*Example
	recordKinds  map[string]*Record
	examples     []*Example
	indexes      []int
	records      [][]tallied
}

type tallied struct {
	kind *Record
	cost dataset.Cost
}

// newTally reserves no room: it grows as the inputs shrink.
func newTally(systems int) *tally {
	return &tally{exampleKinds: map[string]*Example{}, recordKinds: map[string]*Record{}, records: make([][]tallied, systems)}
}

func (t *tally) add(batch *Run) error {
	for position, example := range batch.Examples {
		kind, err := intern(t.exampleKinds, Example{
			DatabaseID: example.DatabaseID, Turn: example.Turn, Difficulty: example.Difficulty, Hardness: example.Hardness,
			Features: example.Features, GoldLinks: example.GoldLinks,
		})
		if err != nil {
			return err
		}
		t.examples, t.indexes = append(t.examples, kind), append(t.indexes, example.Index)
		for s, system := range batch.Systems {
			record := &system.Records[position]
			kind, err := intern(t.recordKinds, record.scores())
			if err != nil {
				return err
			}
			t.records[s] = append(t.records[s], tallied{kind, record.Cost})
		}
	}
	return nil
}

// scores returns the record without what is particular to its example.
func (r *Record) scores() Record {
	bare := *r
	bare.Example, bare.Index, bare.Cost = nil, 0, dataset.Cost{}
	bare.Prediction, bare.Reason, bare.StrictReason, bare.EMReason, bare.WitnessReason, bare.Counterexample = "", "", "", "", "", ""
	bare.Result, bare.Rows, bare.StrictRows, bare.WitnessRows = nil, nil, nil, nil
	return bare
}

func intern[T any](kinds map[string]*T, value T) (*T, error) {
	key, err := json.Marshal(&value)
	if err == nil && kinds[string(key)] == nil {
		kinds[string(key)] = &value
	}
	return kinds[string(key)], err
}

func (t *tally) fill(run *Run) {
	run.Examples = t.examples
	for s, entries := range t.records {
		records := make([]Record, len(entries))
		for i, entry := range entries {
			records[i] = *entry.kind
			records[i].Example, records[i].Index, records[i].Cost = t.examples[i], t.indexes[i], entry.cost
		}
		run.Systems[s].Records = records
	}
}

// A spool holds the lines of a run's files. Its file has no name, so nothing is left behind.
type spool struct {
	file     *os.File
	end      int64
	examples []section
	// records is parallel to the run's systems.
	records [][]section
}

type section struct{ start, end int64 }

func newSpool(systems int) (*spool, error) {
	file, err := os.CreateTemp("", "textsql-run-")
	if err != nil {
		return nil, err
	}
	return &spool{file: file, records: make([][]section, systems)}, os.Remove(file.Name())
}

func (s *spool) add(batch *Run) error {
	if err := s.append(&s.examples, batch.writeExamples); err != nil {
		return err
	}
	for i := range batch.Systems {
		one := Run{Examples: batch.Examples, Systems: batch.Systems[i : i+1]}
		if err := s.append(&s.records[i], one.WriteRecords); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) append(sections *[]section, write func(io.Writer) error) error {
	if err := write(s.file); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	*sections, s.end = append(*sections, section{s.end, end}), end
	return err
}

func (s *spool) copy(writer io.Writer, sections []section) error {
	for _, section := range sections {
		if _, err := io.Copy(writer, io.NewSectionReader(s.file, section.start, section.end-section.start)); err != nil {
			return err
		}
	}
	return nil
}
